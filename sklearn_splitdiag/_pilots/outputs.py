"""A fitted model's outputs on some rows, recorded so that scorers can be replayed."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils import get_tags

from .._exceptions import describe, ignoring_warnings
from .._table.containers import count_rows, take_rows
from .._table.stacking import stack_rows
from .scorer import (
    Scorer,
    final_estimator,
    has_plain_score,
    known_classes,
    usual_scorer,
)

_METHODS = "predict", "predict_proba", "predict_log_proba", "decision_function"
# Rows enough to see what kind of output a model gives.
_CHECKED = 100


class CannotPredict(ValueError):
    """The model itself failed, which no other scoring would mend."""


def copy_of(X: Any) -> Any:
    """Give what a model may write to. Containers without `copy` are immutable."""
    return X.copy() if hasattr(X, "copy") else X


class StandIn:
    """Answers for a model on the rows X. What is not yet recorded, it records."""

    def __init__(self, model: Any, X: Any, responses: dict[str, Any]) -> None:
        self._model, self._X, self._responses = model, X, responses

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # A user's scorer may ask what kind of model it has.
        return type(self._model)

    def __sklearn_tags__(self) -> Any:
        # scikit-learn 1.6 looks for this on the class.
        return get_tags(self._model)

    def __getitem__(self, step: Any) -> Any:
        return self._model[step]

    def __getattr__(self, name: str) -> Any:
        if name not in self._responses:
            found = getattr(self._model, name)
            if name not in _METHODS:
                return found

        def respond(X: Any, *more: Any, **options: Any) -> Any:
            if X is not self._X or more or options:
                return getattr(self._model, name)(X, *more, **options)
            if name not in self._responses:
                try:
                    self._responses[name] = getattr(self._model, name)(copy_of(X))
                except Exception as error:
                    raise CannotPredict(f"Its {name} gave {describe(error)}") from error
            return self._responses[name]

        respond.__name__ = name
        return respond


class Description:
    """What scikit-learn's scorers ask of a model, apart from its outputs."""

    def __init__(self, model: Any, classes: Any = None) -> None:
        self.tags = get_tags(model) if hasattr(model, "__sklearn_tags__") else None
        classes = known_classes(model) if classes is None else classes
        if classes is not None:
            self.classes_ = classes

    @classmethod
    def of_classes(cls, classes: Any) -> "Description":
        """Describe a classifier or, without classes, a regressor."""
        return cls(DummyRegressor() if classes is None else DummyClassifier(), classes)

    def __sklearn_tags__(self) -> Any:
        return self.tags


def _by_target(method: str, response: Any) -> bool:
    """Whether this is a list with the chances of each of several targets."""
    return isinstance(response, list) and method != "predict"


def _take(method: str, response: Any, rows: np.ndarray) -> Any:
    if _by_target(method, response):
        return [target[rows] for target in response]
    return take_rows(response, rows)


def _stack(method: str, parts: Sequence[Any]) -> Any:
    if _by_target(method, parts[0]):
        return [np.concatenate(target) for target in zip(*parts, strict=True)]
    return (sparse.vstack if sparse.issparse(parts[0]) else np.concatenate)(parts)


@dataclass(frozen=True, eq=False)
class Outputs:
    """All that one scorer needs of a fitted model on some rows, but their y.

    `responses` holds the outputs by the name of the model's method. `model` is only a
    `Description`, and X is None, unless the scorer wants more. `params` are its
    keywords that have a value for each row, and `constants` are its others. `problem`
    is the error that left no score. `elsewhere` has the same outputs on other rows.
    `chances` are those of the greater of two classes, whatever the scorer uses.
    """

    scorer: Scorer
    responses: dict[str, Any]
    model: Any
    n_rows: int
    X: Any = None
    weights: Any = None
    params: dict[str, Any] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)
    score: float = np.nan
    is_scored: bool = False
    problem: str = ""
    elsewhere: dict[str, "Outputs"] = field(default_factory=dict)
    n_coefficients: int = 0
    chances: Any = None

    @property
    def classes(self) -> Any:
        return known_classes(self.model)

    def _with(self, responses: dict[str, Any], n_rows: int, **rest: Any) -> "Outputs":
        """Give outputs of the same kind on other rows, as yet unscored."""
        unscored = replace(self, score=np.nan, is_scored=False)
        return replace(unscored, responses=responses, n_rows=n_rows, **rest)

    def take(self, rows: np.ndarray) -> "Outputs":
        return self._with(
            {m: _take(m, one, rows) for m, one in self.responses.items()},
            len(rows),
            X=None if self.X is None else take_rows(self.X, rows),
            weights=None if self.weights is None else self.weights[rows],
            params={key: take_rows(one, rows) for key, one in self.params.items()},
        )

    @staticmethod
    def stack(parts: Sequence["Outputs"]) -> "Outputs | None":
        """Pool the outputs of several fits, if they mean the same in each."""
        if len(parts) == 1:
            return parts[0]
        widths = {
            np.shape(p.X)[1:] if hasattr(p.X, "shape") else not p.X for p in parts
        }
        if len(widths) > 1 or not all(part.is_poolable for part in parts):
            return None
        if isinstance(parts[0].classes, np.ndarray):
            classes = np.unique(np.concatenate([part.classes for part in parts]))
            parts = [part._with_classes(classes) for part in parts]
        first, tables = parts[0], (part.X for part in parts)
        return first._with(
            {m: _stack(m, [p.responses[m] for p in parts]) for m in first.responses},
            sum(part.n_rows for part in parts),
            X=reduce(lambda a, b: a if a is None else stack_rows([a, b], "X"), tables),
            weights=_joined([part.weights for part in parts]),
            params={k: _joined([p.params[k] for p in parts]) for k in first.params},
        )

    @property
    def is_poolable(self) -> bool:
        if not isinstance(self.model, Description):
            return False
        # Each fit numbers its clusters in its own way.
        kind = getattr(self.model.tags, "estimator_type", None)
        is_of_clusters = ".cluster." in getattr(self.scorer.metric, "__module__", "")
        return not (kind in ("clusterer", "density_estimator") or is_of_clusters)

    def _with_classes(self, classes: np.ndarray) -> "Outputs":
        """Give the classes that this fit never saw no chance."""
        if len(classes) == len(self.classes):
            return self
        model, responses = copy.copy(self.model), dict(self.responses)
        model.classes_ = classes
        for method in responses.keys() - {"predict"}:
            known = responses[method]
            known = np.c_[-known, known] if known.ndim == 1 else known
            least = 0 if method == "predict_proba" else np.finfo(np.float32).min
            responses[method] = np.full((len(known), len(classes)), float(least))
            responses[method][:, np.searchsorted(classes, self.classes)] = known
        return replace(self, responses=responses, model=model)

    def replay(self, y: Any) -> float:
        X = np.arange(self.n_rows) if self.X is None else self.X
        # Unlike a metric, any other scorer has its hands on X.
        X = X if self.scorer.metric else copy_of(X)
        stand_in = StandIn(self.model, X, self.responses)
        return self.scorer(
            stand_in, X, y, self.weights, **self.params, **self.constants
        )

    def scored(self, y: Any) -> "Outputs":
        """Add the score, or the problem. Rows too few for a metric can still pool."""
        try:
            return replace(self, score=self.replay(y), is_scored=True, problem="")
        except Exception as error:
            is_own = self.scorer.is_own and not isinstance(self.model, Description)
            if is_own or isinstance(error, CannotPredict):
                raise
            return replace(self, score=np.nan, is_scored=True, problem=describe(error))

    @classmethod
    def given(cls, scorer: Scorer, method: str, values: Any, classes: Any) -> "Outputs":
        """Take what a model's `method` gave, where the model itself is not at hand."""
        n_rows = count_rows(values, "predictions")
        return cls(scorer, {method: values}, Description.of_classes(classes), n_rows)

    def on(self, stand_in: StandIn, name: str) -> "Outputs":
        """Record the same kinds of output on other rows, which need no y."""
        X = stand_in._X
        try:
            responses = {m: getattr(stand_in, m)(X) for m in self.responses}
        except CannotPredict as error:
            raise ValueError(f"The model cannot predict X_{name}. {error}") from error
        kept = None if self.X is None else X
        return self._with(responses, count_rows(X, "X"), X=kept, weights=None)


def _joined(parts: Sequence[Any]) -> np.ndarray | None:
    return None if parts[0] is None else np.concatenate(parts)


def record(
    stand_in: StandIn,
    y: Any,
    scorer: Scorer,
    params: dict[str, Any],
    elsewhere: dict[str, StandIn],
) -> Outputs:
    """Score a fitted model, and keep what it takes to score any of the rows again.

    `params` are the scorer's keywords. `elsewhere` may name the "new" and the
    "train" rows, which are predicted too.
    """
    model, X, params = stand_in._model, stand_in._X, dict(params)
    scorer, weights = scorer.without_weights()
    n_rows, weights = count_rows(X, "X"), params.pop("sample_weight", weights)
    by_row = {k: v for k, v in params.items() if np.shape(v)[:1] == (n_rows,)}
    found = Outputs(
        scorer,
        stand_in._responses,
        model,
        n_rows,
        X,
        None if weights is None else np.asarray(weights, dtype=float),
        by_row,
        {k: v for k, v in params.items() if k not in by_row},
        n_coefficients=_count_coefficients(model),
    )
    if isinstance(model, Description) and scorer.metric is not None:
        # These outputs were given, so a formula may spare the scorer's time.
        getattr(stand_in, next(m for m in scorer.methods if hasattr(model, m)))(X)
    else:
        found = _by_named_metric(found, y)
    found = _without_the_model(found, y)
    has_values = "predict" in found.responses and not by_row
    names = [name for name in elsewhere if name == "new" or has_values]
    others = {name: found.on(elsewhere[name], name) for name in names}
    return replace(found, elsewhere=others, chances=_chances(stand_in, found.classes))


def _chances(stand_in: StandIn, classes: Any) -> np.ndarray | None:
    if not isinstance(classes, np.ndarray) or len(classes) != 2:
        return None
    try:
        chances = np.asarray(stand_in.predict_proba(stand_in._X))
    except (AttributeError, CannotPredict):
        return None
    # Two labels of each row are no two classes.
    return chances[:, 1] if np.allclose(chances[:_CHECKED].sum(axis=1), 1) else None


def _by_named_metric(found: Outputs, y: Any) -> Outputs:
    """Score, with the usual metric in place of the model's `score` if the two agree."""
    if not found.scorer.is_own or found.params or found.constants:
        return found.scored(y)
    if has_plain_score(found.model):
        return replace(found, scorer=usual_scorer(found.model)).scored(y)
    own = found.scored(y)
    try:
        with ignoring_warnings():
            guess = replace(found, scorer=usual_scorer(found.model)).scored(y)
    except (ValueError, TypeError, AttributeError):
        return own
    agrees = np.isclose(guess.score, own.score, atol=1e-6, equal_nan=not guess.problem)
    return replace(guess, score=own.score) if agrees else own


def _without_the_model(found: Outputs, y: Any) -> Outputs:
    """Drop the model, and then X, unless the scorer is seen to need them."""
    asked = [method for method in found.scorer.methods if method in found.responses]
    used = asked[:1] or found.responses
    found = replace(found, responses={m: found.responses[m] for m in used})
    described = replace(found, model=Description(found.model))
    if found.scorer.metric is not None:
        return replace(described, X=None)
    with ignoring_warnings():
        for smaller in (replace(described, X=None), described):
            again = smaller.scored(y)
            if repr((again.score, again.problem)) == repr((found.score, found.problem)):
                return smaller
    return found


def _count_coefficients(model: Any) -> int:
    """Count those in use for one target, if the model is linear."""
    coefficients = getattr(final_estimator(model), "coef_", None)
    if not isinstance(coefficients, np.ndarray):
        return 0
    return int(np.count_nonzero(np.atleast_2d(coefficients)[0]))
