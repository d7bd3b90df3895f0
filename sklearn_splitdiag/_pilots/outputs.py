"""A fitted model's outputs on some rows, recorded so that scorers can be replayed."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags

from .._table.containers import count_rows, take_rows
from .scorer import Scorer, usual_scorer

_METHODS = "predict", "predict_proba", "predict_log_proba", "decision_function"


class _StandIn:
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
                self._responses[name] = getattr(self._model, name)(X)
            return self._responses[name]

        respond.__name__ = name
        return respond


class _Description:
    """What scikit-learn's scorers ask of a model, apart from its outputs."""

    def __init__(self, model: Any) -> None:
        self.tags = get_tags(model) if hasattr(model, "__sklearn_tags__") else None
        if hasattr(model, "classes_"):
            self.classes_ = model.classes_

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
    """What one scorer needs of a fitted model on some rows, and the score it gave.

    `responses` holds the outputs by the name of the model's method. `model` is kept
    only for a scorer that wants more of it. `params` are the scorer's keywords that
    have a value for each row, and `constants` are its others.
    """

    scorer: Scorer
    responses: dict[str, Any]
    description: _Description | None
    model: Any = None
    score: float = np.nan
    params: dict[str, Any] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)

    @property
    def classes(self) -> Any:
        """The model's `classes_`, or None."""
        return getattr(self.description or self.model, "classes_", None)

    def take(self, rows: np.ndarray) -> "Outputs":
        taken = {m: _take(m, response, rows) for m, response in self.responses.items()}
        params = {key: take_rows(values, rows) for key, values in self.params.items()}
        return replace(self, responses=taken, params=params, score=np.nan)

    def take_X(self, X: Any, rows: np.ndarray) -> Any:
        """Give some rows of X, unless the scorer cannot look at them."""
        return None if X is None or self.scorer.metric else take_rows(X, rows)

    @staticmethod
    def stack(parts: Sequence["Outputs"]) -> "Outputs":
        """Pool the outputs of several fits."""
        if isinstance(parts[0].classes, np.ndarray) and parts[0].description:
            classes = np.unique(np.concatenate([part.classes for part in parts]))
            parts = [part._with_classes(classes) for part in parts]
        first = parts[0]
        stacked = {
            method: _stack(method, [part.responses[method] for part in parts])
            for method in first.responses
        }
        params = {k: np.concatenate([p.params[k] for p in parts]) for k in first.params}
        return replace(first, responses=stacked, params=params, score=np.nan)

    def _with_classes(self, classes: np.ndarray) -> "Outputs":
        """Give the classes that this fit never saw no chance."""
        if len(classes) == len(self.classes):
            return self
        description, responses = copy.copy(self.description), {}
        setattr(description, "classes_", classes)  # noqa: B010
        for method, response in self.responses.items():
            responses[method] = response
            if method != "predict":
                known = np.c_[-response, response] if response.ndim == 1 else response
                least = 0 if method == "predict_proba" else np.finfo(np.float32).min
                responses[method] = np.full((len(known), len(classes)), float(least))
                responses[method][:, np.searchsorted(classes, self.classes)] = known
        return replace(self, responses=responses, description=description)

    def replay(self, X: Any, y: Any, weights: Any = None) -> float:
        """Score these outputs, which are those for the rows X."""
        stand_in = _StandIn(self.description or self.model, X, dict(self.responses))
        return self.scorer(stand_in, X, y, weights, **self.params, **self.constants)


def _behind_own_score(own: Scorer, stand_in: _StandIn, X: Any, y: Any) -> Scorer:
    """Give the usual scorer in place of the model's `score`, if the two agree."""
    with warnings.catch_warnings():
        # The scorer that is chosen warns when it is called for the score.
        warnings.simplefilter("ignore")
        score = own(stand_in, X, y)
        try:
            usual = usual_scorer(stand_in._model)
            guess = usual(stand_in, X, y)
        except (ValueError, TypeError, AttributeError):
            return own
    return usual if np.isclose(guess, score, atol=1e-6, equal_nan=True) else own


def record(
    model: Any,
    X: Any,
    y: Any,
    scorers: Sequence[Scorer],
    weights: Any = None,
    *,
    scores: bool = True,
    params: Sequence[dict[str, Any]] | None = None,
) -> list[Outputs]:
    """Score a fitted model by each scorer, and keep the outputs that each one used.

    Without `scores`, a scorer is called only where nothing else shows what it uses.
    `params` has each scorer's routed metadata, for these rows.
    """
    responses: dict[str, Any] = {}
    stand_in, recorded = _StandIn(model, X, responses), []
    n_rows = count_rows(X, "X")
    for scorer, given in zip(scorers, params or [{}] * len(scorers), strict=True):
        if scorer.is_own and not given:
            scorer = _behind_own_score(scorer, stand_in, X, y)
        methods = [method for method in scorer.methods if hasattr(model, method)]
        score = np.nan
        if scores or not methods:
            score = scorer(stand_in, X, y, weights, **given)
        used = {method: getattr(stand_in, method)(X) for method in methods[:1]}
        by_row = {k: v for k, v in given.items() if np.shape(v)[:1] == (n_rows,)}
        constants = {k: v for k, v in given.items() if k not in by_row}
        outputs = Outputs(
            scorer,
            used or dict(responses),
            _Description(model),
            score=score,
            params=by_row,
            constants=constants,
        )
        if not methods and not _replays_alike(outputs, X, y, weights):
            outputs = replace(outputs, description=None, model=model)
        recorded.append(outputs)
    return recorded


def _replays_alike(outputs: Outputs, X: Any, y: Any, weights: Any) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            score = outputs.replay(X, y, weights)
        except Exception:
            # The user's scorer has just worked on the real model.
            return False
    return bool(np.array_equal(score, outputs.score, equal_nan=True))


def record_like(outputs: Outputs, model: Any, X: Any) -> Outputs:
    """Record the same kinds of output on other rows, which need no y."""
    responses = {method: getattr(model, method)(X) for method in outputs.responses}
    return replace(outputs, responses=responses, score=np.nan)
