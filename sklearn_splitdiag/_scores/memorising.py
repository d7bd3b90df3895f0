"""Was the model fitted on the test rows too?"""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone

from .._findings.figures import intervals
from .._findings.finding import Finding
from .._leaks.columns import sample_rows
from .._pilots.features import pilot_features
from .._pilots.models import FOREST, LINEAR
from .._schemes.split import Split
from .._table.coding import code_columns
from .._table.containers import take_rows
from .arguments import sides_as_passed
from .influence.matrices import as_matrix, coded

# Rows of a side that are enough to show a plain case, and trees enough for a yardstick.
_ROWS, _TREES = 3000, 8
# A gap in standard errors that is beyond chance, and one that is worth a refit.
_PLAIN, _LIKELY = 3.0, 2.0
# The model's error over the pilots', below which a refit is worth its time.
_SUSPECT, _SUSPECT_IF_LONG, _LONG = 0.9, 0.5, 5000
# Seen rows lie near the start of the way from a refit's training error to its test
# error. A model that has learnt from more rows, none of them these, lies past halfway.
_NEAR_TRAINING = 0.35


def _gap(errors: np.ndarray, others: np.ndarray, *, paired: bool = False) -> float:
    """Give how many standard errors the first mean lies above the second."""
    variance = errors.var() / len(errors) + others.var() / len(others)
    if paired:
        variance = np.var(errors - others) / len(errors)
    return float((errors.mean() - others.mean()) / (np.sqrt(variance) + 1e-300))


class _Errors:
    """How far predictions lie from y, on samples of both sides."""

    def __init__(self, split: Split, model: Any, rng: np.random.Generator) -> None:
        self.dataset, self.X, targets, rows = split.dataset, [], [], []
        for (X, y, _), side in zip(
            sides_as_passed(split), (split.train, split.test), strict=True
        ):
            sample = sample_rows(np.arange(len(side)), _ROWS, rng)
            self.X.append(take_rows(X, sample))
            targets.append(as_matrix(take_rows(y, sample)))
            rows.append(side[sample])
        y, self.rows, self.n_train = (
            np.vstack(targets),
            np.concatenate(rows),
            len(rows[0]),
        )
        has_classes = hasattr(model, "classes_") and y.shape[1] == 1
        self.classes = np.asarray(model.classes_).tolist() if has_classes else []
        self.has_chances = has_classes and hasattr(model, "predict_proba")
        self.y = coded(y, "labels" if has_classes else "numbers", self.classes)

    def _by_side(self, predicted: Any) -> list[np.ndarray]:
        # Chances are judged by Brier's score, and numbers so that no row rules.
        errors = (np.abs(self.y - predicted) ** (2 if self.classes else 1)).mean(axis=1)
        return np.split(errors, [self.n_train])

    def of_model(self, model: Any) -> list[np.ndarray]:
        if self.has_chances:
            return self._by_side(np.vstack([*map(model.predict_proba, self.X)]))
        kind: Any = "labels" if self.classes else "numbers"
        predicted = np.vstack([as_matrix(model.predict(X)) for X in self.X])
        return self._by_side(coded(predicted, kind, self.classes))

    def of_pilots(self, rng: np.random.Generator) -> np.ndarray:
        """Give the test errors of the best of a few cheap models."""
        assert self.y is not None
        features = [c.take(self.rows) for c in self.dataset.derived(pilot_features)]
        X = code_columns(features, len(self.rows)).matrix.astype(np.float32, order="C")
        seen = X[: self.n_train], self.y[: self.n_train]
        trees = [FOREST.fit(*seen, rng)(X) for _ in range(_TREES)]
        fits = [LINEAR.fit(*seen, rng)(X), np.mean(trees, axis=0)]
        if self.classes:
            sure = [np.eye(len(self.classes))[fit.argmax(axis=1)] for fit in fits]
            fits = fits + sure if self.has_chances else sure
        return min((self._by_side(fit)[1] for fit in fits), key=np.mean)


def find_memorising(
    split: Split, model: Any, subject: str, rng: np.random.Generator
) -> Finding | None:
    """Report a model that knows the test rows as well as it knows the training rows.

    An honest model may do that too, and far better than the pilots. So a copy is then
    fitted on the training rows, to show what such a model does on rows it has not seen.
    """
    try:
        if 0 < 10 * np.size(getattr(model, "coef_", ())) < len(split.train):
            # So few coefficients cannot hold the rows' noise.
            return None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            errors = _Errors(split, model, rng)
            on_train, on_test = errors.of_model(model)
            if _gap(on_test, on_train) > _PLAIN:
                return None
            suspect = _SUSPECT_IF_LONG if len(split.train) > _LONG else _SUSPECT
            if _gap(suspect * errors.of_pilots(rng), on_test, paired=True) < _LIKELY:
                return None
            X, y, _ = sides_as_passed(split)[0]
            seen, unseen = errors.of_model(clone(model).fit(X, y))
    except Exception:
        # Such a model predicts no y, or cannot be fitted from X and y alone.
        return None
    way = unseen.mean() - seen.mean()
    is_near = on_test.mean() - seen.mean() < _NEAR_TRAINING * way
    if (
        not is_near
        or min(_gap(unseen, seen), _gap(unseen, on_test, paired=True)) < _PLAIN
    ):
        return None
    means = {
        "This model, training rows": on_train.mean(),
        "This model, test rows": on_test.mean(),
        "Refitted, training rows": seen.mean(),
        "Refitted, test rows": unseen.mean(),
    }
    figure = intervals(
        "The model knows the test rows as it knows its training rows",
        [(label, mean, np.nan, np.nan) for label, mean in means.items()],
        x_label="mean error of the predictions",
    )
    return Finding(
        kind="seen",
        title="Fitted on the test rows",
        harm=f"{subject} has seen the test rows, so its score is too high.",
        fact=(
            f"Its mean error on them is {on_test.mean():.3g}, and that of a copy "
            f"fitted on the training rows alone is {unseen.mean():.3g}."
        ),
        remedy="Fit it on the training rows alone, and score it again:",
        code="model.fit(X_train, y_train)",
        figures=(figure,),
    )
