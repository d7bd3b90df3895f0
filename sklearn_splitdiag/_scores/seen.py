"""Has the model seen the test rows, in its fit or when it chose where to stop?"""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import poisson
from sklearn import metrics
from sklearn.base import clone, is_regressor
from sklearn.pipeline import Pipeline

from .._exceptions import describe, ignoring_warnings
from .._findings.figures import intervals
from .._findings.finding import Finding
from .._leaks.columns import sample_rows
from .._pilots.guesses import pilot_features
from .._pilots.models import FOREST, LINEAR
from .._pilots.outputs import copy_of
from .._pilots.scorer import final_estimator, is_a, known_classes
from .._schemes.split import Split
from .._statistics.neighbours import hash_rows
from .._table.coding import code_columns
from .._table.containers import take_rows
from .._table.dataset import Dataset
from .metrics import as_matrix, coded
from .predictions import Predictions
from .searches import preparing_steps

# Rows of a side that are enough to show a plain case, and trees enough for a yardstick.
_ROWS, _TREES = 3000, 8
# A gap in standard errors that is beyond chance.
_PLAIN = 3.0
# The model's error over the pilots', below which a refit is worth its time.
_SUSPECT, _SUSPECT_IF_LONG, _LONG = 0.9, 0.5, 5000
# Seen rows lie near the start of the way from a refit's training error to its test
# error. A model that has learnt from more rows, none of them these, lies past halfway.
_NEAR_TRAINING = 0.35
# One distance is "far less" than another from this ratio on.
_FAR = 10
# Each booster's keyword for predicting with its first rounds, and its metrics' names.
_ROUNDS = {
    "xgboost": "iteration_range",
    "lightgbm": "num_iteration",
    "catboost": "ntree_end",
}
_LOSSES = {
    "logloss$|^multiclass$": metrics.log_loss,
    "^auc$": lambda y, p: metrics.roc_auc_score(y, as_matrix(p)[:, -1]),
    "^(m|binary_|multi_)?error$": lambda y, p: np.mean(y != p.argmax(axis=1)),
    "^accuracy$": lambda y, p: np.mean(y == p.argmax(axis=1)),
    "^rmse$": metrics.root_mean_squared_error,
    "^l2$": metrics.mean_squared_error,
    "^(l1|mae)$": metrics.mean_absolute_error,
}


def _gap(errors: np.ndarray, others: np.ndarray, *, paired: bool = False) -> float:
    """Give how many standard errors the first mean lies above the second."""
    variance = errors.var() / len(errors) + others.var() / len(others)
    if paired:
        variance = np.var(errors - others) / len(errors)
    return float((errors.mean() - others.mean()) / (np.sqrt(variance) + 1e-300))


class Seen:
    """Checks the fitted models of one holdout, on samples of both sides."""

    def __init__(self, split: Split, rng: np.random.Generator) -> None:
        self.split, self.rng, self.inputs = split, rng, split.dataset.inputs
        sides = split.train, split.test
        samples = [sample_rows(np.arange(len(side)), _ROWS, rng) for side in sides]
        self.X = [*map(take_rows, self.inputs.X, samples)]
        self.rows = np.concatenate([*map(np.take, sides, samples)])
        self.n_train, self._pilots = len(samples[0]), dict[Any, np.ndarray]()

    def check(self, model: Any, subject: str) -> Iterator[Finding | str]:
        """Yield findings, and a note for each check that could not run."""
        is_supervised = known_classes(model) is not None or is_a(model, is_regressor)
        checks = {
            "was fitted on": self._fitted_on,
            "stopped early on": self._stopped_on,
        }
        for what, check in checks.items() if is_supervised and self.inputs.y else ():
            try:
                with ignoring_warnings():
                    found = check(model, subject)
            except Exception as error:
                yield (
                    f"{subject} could not be checked for whether it {what} the test "
                    f"rows ({describe(error)}). Make sure that it has not seen them."
                )
            else:
                yield from filter(None, [found])

    @cached_property
    def _y(self) -> np.ndarray:
        return as_matrix(take_rows(self.split.dataset.y, self.rows))

    def _residuals(self, model: Any, classes: list[Any]) -> np.ndarray:
        """Give y less the predictions: for classes, the chances if it has any."""
        kind: Any = "labels" if classes else "numbers"
        if classes and hasattr(model, "predict_proba"):
            given: Any = np.vstack([model.predict_proba(copy_of(X)) for X in self.X])
        else:
            given = np.vstack([as_matrix(model.predict(copy_of(X))) for X in self.X])
            given = coded(given, kind, classes)
        if (y := coded(self._y, kind, classes)) is None or given is None:
            raise ValueError("y has values that the model does not predict")
        return y - given

    def _errors(self, residuals: np.ndarray, classes: list[Any]) -> list[np.ndarray]:
        # Chances are judged by Brier's score, and numbers so that no row rules.
        errors = (np.abs(residuals) ** (2 if classes else 1)).mean(axis=1)
        return np.split(errors, [self.n_train])

    def _errors_of_pilots(self, classes: list[Any], has_chances: bool) -> np.ndarray:
        """Give the test errors of the best of a few cheap models."""
        if (key := (*classes, has_chances)) not in self._pilots:
            y: Any = coded(self._y, "labels" if classes else "numbers", classes)
            features = self.split.dataset.derived(pilot_features)
            X = code_columns([c.take(self.rows) for c in features], len(y)).matrix
            X = X.astype(np.float32, order="C")
            seen = X[: self.n_train], y[: self.n_train], self.rng
            trees = [FOREST.fit(*seen)(X) for _ in range(_TREES)]
            fits = [LINEAR.fit(*seen)(X), np.mean(trees, axis=0)]
            if classes:
                sure = [np.eye(len(classes))[fit.argmax(axis=1)] for fit in fits]
                fits = fits + sure if has_chances else sure
            errors = (self._errors(y - fit, classes)[1] for fit in fits)
            self._pilots[key] = min(errors, key=np.mean)
        return self._pilots[key]

    def _is_suspect(
        self, model: Any, residuals: np.ndarray, classes: list[Any]
    ) -> bool:
        """Whether anything speaks against the model enough to pay for a refit."""
        on_train, on_test = self._errors(residuals, classes)
        last, n_train = final_estimator(model), len(self.split.train)
        if self.split.dataset.n_rows in _counts_of_rows(model):
            return True
        if _gap(on_test, on_train) > _PLAIN:
            return False
        if hasattr(last, "coef_"):
            # An intercept makes the residuals of the rows that were fitted sum to 0.
            own, both = (
                abs(r.sum(axis=0)).max() for r in (residuals[: self.n_train], residuals)
            )
            if own > _FAR * both and len(residuals) == self.split.dataset.n_rows:
                return True
            # So few coefficients cannot hold the rows' noise.
            if both > _FAR * own or _FAR * np.size(last.coef_) < n_train:
                return False
        pilots = self._errors_of_pilots(classes, hasattr(model, "predict_proba"))
        factor = _SUSPECT_IF_LONG if n_train > _LONG else _SUSPECT
        return _gap(factor * pilots, on_test, paired=True) > 2 - hasattr(last, "coef_")

    def _fitted_on(self, model: Any, subject: str) -> Finding | None:
        """A copy that gives the model's outputs shows which rows the model had.

        If none does, as without a seed, the copy of the training rows still shows what
        such a model does on rows that it has not seen.
        """
        has_classes = known_classes(model) is not None and self._y.shape[1] == 1
        classes = np.asarray(model.classes_).tolist() if has_classes else []
        if not self._is_suspect(model, own := self._residuals(model, classes), classes):
            return None

        def refitted(X: Any, y: Any) -> np.ndarray:
            return self._residuals(clone(model).fit(copy_of(X), copy_of(y)), classes)

        assert self.inputs.y is not None
        honest = refitted(self.inputs.X[0], self.inputs.y[0])
        if np.allclose(own, honest, rtol=0, atol=1e-6 * own.std()):
            return None
        on_train, on_test = self._errors(own, classes)
        seen, unseen = self._errors(honest, classes)
        way = unseen.mean() - seen.mean()
        is_near = on_test.mean() - seen.mean() < _NEAR_TRAINING * way
        is_plain = min(_gap(unseen, seen), _gap(unseen, on_test, paired=True)) > _PLAIN
        has_all = self.split.dataset.n_rows in _counts_of_rows(final_estimator(model))
        if not (has_all or (is_near and is_plain)):
            both = refitted(self.split.dataset.X, self.split.dataset.y)
            if _FAR * np.abs(own - both).mean() >= np.abs(own - honest).mean():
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

    def _stopped_on(self, model: Any, subject: str) -> Finding | None:
        """Compare a booster's stored validation scores with its test scores."""
        if not stopped_early(model) or self.inputs.y is None:
            return None
        X, y = copy_of(self.inputs.X[1]), as_matrix(self.inputs.y[1]).squeeze()
        while isinstance(model, Pipeline):
            X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
        model, predict = final_estimator(model), "predict"
        if known_classes(model) is not None:
            y, predict = np.searchsorted(model.classes_, y), "predict_proba"
        for name, scores in _validation_scores(model):
            losses = (f for key, f in _LOSSES.items() if re.search(key, name.lower()))
            if (loss := next(losses, None)) is None:
                raise ValueError(f"its metric {name!r} is not known here")
            tested = (loss(y, getattr(model, predict)(X, **to)) for to, _ in scores)
            pairs = zip(tested, scores, strict=True)
            if all(np.isclose(own, stored, rtol=1e-5) for own, (_, stored) in pairs):
                fact = f"Its stored validation {name} is exactly its {name} on them."
                return _stopping_finding(subject, fact)
        return None


def _counts_of_rows(model: Any) -> Iterator[float]:
    """Yield what a fitted model and its parts have stored of the rows' number."""
    for _, step in model.steps[:-1] if isinstance(model, Pipeline) else ():
        yield from _counts_of_rows(step)
    model = final_estimator(model)
    for name in ("n_samples_seen_", "n_samples_fit_", "shape_fit_"):
        yield np.ravel(getattr(model, name, 0))[0]
    for part in [model, *getattr(model, "estimators_", [])][:2]:
        if hasattr(part, "tree_"):
            yield part.tree_.weighted_n_node_samples[0]


def stopped_early(model: Any) -> bool:
    """Whether a fitted booster chose its number of rounds by validation rows."""
    model = final_estimator(model)
    if _library(model) == "lightgbm":
        return bool(getattr(model, "best_iteration_", 0))
    names = "best_iteration", "best_iteration_"
    has_best = any(getattr(model, name, None) is not None for name in names)
    return has_best or bool(getattr(model, "do_early_stopping_", False))


def _validation_scores(model: Any) -> Iterator[tuple[str, list[tuple[Any, float]]]]:
    """Yield each metric, with a few stored scores and how to predict at their rounds.

    One error rate may be met by chance, but not several.
    """
    stored = getattr(model, "validation_score_", [])
    if len(stored) and model.scoring == "loss" and model.loss == "log_loss":
        yield "logloss", [({}, -stored[-1])]
    if len(stored) and model.scoring == "loss" and model.loss == "squared_error":
        yield "l2", [({}, -2 * stored[-1])]
    if (library := _library(model)) not in _ROUNDS:
        return
    sets = [of for name, of in model.evals_result_.items() if name != "learn"]
    is_xgboost = library == "xgboost"
    best = model.best_iteration if is_xgboost else model.best_iteration_
    rounds = np.unique(np.linspace(1, max(best, 1), _FAR).astype(int)).tolist()
    firsts = {k: {_ROUNDS[library]: (0, k) if is_xgboost else k} for k in rounds}
    # XGBoost stops by its last set alone.
    for curves in sets[-1:] if is_xgboost else sets:
        for name, curve in curves.items():
            # LightGBM ranks by raw scores, some of which tie only as chances.
            raw = {"raw_score": True} if (library, name) == ("lightgbm", "auc") else {}
            yield name, [(first | raw, curve[k - 1]) for k, first in firsts.items()]


def _library(model: Any) -> str:
    names = (kind.__module__.partition(".")[0] for kind in type(model).__mro__)
    return next((name for name in names if name in _ROUNDS), "")


def _stopping_finding(subject: str, fact: str) -> Finding:
    return Finding(
        kind="early_stopping",
        title="Stopped early on the test rows",
        harm=f"{subject[0].upper()}{subject[1:]} chose its number of rounds on the "
        "test rows, so its score is too high.",
        fact=fact,
        remedy="Stop on rows that are set aside from the training rows: see the recipe "
        "for early stopping in the manual.",
    )


def check_stopping_rows(
    predictions: Predictions, params: Mapping[str, Any], model: Any, subject: str
) -> Iterator[Finding | str]:
    """Look for tested rows among those that `params` gives every fold to stop on."""
    dataset, tested = predictions.dataset, predictions.rows
    # A pipeline passes them on as they are, so their X may have been prepared by hand.
    are_prepared = bool(preparing_steps(model)) and not model.transform_input
    given = {key.rpartition("__")[2]: value for key, value in params.items()}
    sets: Any = given.get("eval_set") or []
    # CatBoost and LightGBM take a single pair too.
    sets = [sets] if sets and not isinstance(sets[0], tuple | list) else [*sets]
    for names in (("X_val", "y_val"), ("eval_X", "eval_y")):
        X, y = map(given.get, names)
        if isinstance(X, tuple) and isinstance(y, tuple):
            sets += zip(X, y, strict=True)
        elif X is not None:
            sets.append((X, y))
    for X, y in sets:
        count, problem = _count_among(dataset, tested, (dataset.X, X), (dataset.y, y))
        if not count and are_prepared:
            count, problem = _count_among(dataset, tested, (dataset.y, y), (None, None))
        if count:
            fact = f"{count:,} of the tested rows are among those that it stops on."
            yield _stopping_finding(subject, fact)
        elif problem:
            yield (
                f"The rows that {subject} stops on could not be compared with X "
                f"({problem}). Make sure that they are not among its rows."
            )


def _count_among(dataset: Dataset, tested: np.ndarray, *sides: Any) -> tuple[int, str]:
    """Count the tested rows on the second side, or say why that cannot be done."""
    try:
        table = Dataset.of_sides(*sides).table
    except (ValueError, TypeError, KeyError) as error:
        return 0, describe(error)
    hashes = hash_rows([*table.columns, *table.text], table.wide_sparse)
    own, theirs = np.split(hashes, [dataset.n_rows])
    _, family, sizes = np.unique(own, return_inverse=True, return_counts=True)
    unique = own[tested[sizes[family[tested]] == 1]]
    # Good and Turing's count of other rows that match a unique one by chance.
    chance = len(theirs) * (2 * (sizes == 2).sum() + 0.5) / len(own)
    if poisson.sf((count := np.isin(unique, theirs).sum()) - 1, chance) < 1e-3:
        return count, ""
    return 0, "too few rows can be told apart" * (2 * len(unique) < len(tested))
