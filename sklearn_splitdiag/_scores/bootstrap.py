"""Resample the test units, for a scorer of which nothing is known."""

import warnings
from collections.abc import Sequence
from functools import wraps
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtrit

from .._table.containers import take_rows
from .intervals import Units
from .scorers import Scorer

_RESPONSES = "predict", "predict_proba", "predict_log_proba", "decision_function"
# Small test sets get the most. Large ones have smooth scores, and costly resamples.
_RESAMPLES, _ROWS_IN_ALL = (200, 999), 500_000


class _Replay:
    """Stands in for a model, and looks up its predictions for the current resample."""

    def __init__(self, model: Any, X: Any) -> None:
        self._model, self._X = model, X
        self._known: dict[str, Any] = {}
        self._resample: tuple[Any, Any] = None, None

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # A user's scorer may ask what kind of model it has.
        return type(self._model)

    def __getitem__(self, step: Any) -> Any:
        return self._model[step]

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._model, name)
        if name not in _RESPONSES:
            return found

        @wraps(found)
        def respond(X: Any, *more: Any, **options: Any) -> Any:
            resampled, rows = self._resample
            if X is not resampled or more or options:
                return found(X, *more, **options)
            if name not in self._known:
                self._known[name] = found(self._X)
            known = self._known[name]
            if isinstance(known, list) and name != "predict":
                return [target[rows] for target in known]
            return take_rows(known, rows)

        return respond


def resample_scores(
    scorer: Scorer,
    models: Sequence[Any],
    X: Any,
    y: Any,
    units: Units,
    rng: np.random.Generator,
) -> np.ndarray:
    """Score all models on the same resamples: those that have a score × models."""
    order, sizes = np.argsort(units.test, kind="stable"), np.bincount(units.test)
    starts, replays = sizes.cumsum() - sizes, [_Replay(model, X) for model in models]
    count = np.clip(_ROWS_IN_ALL // len(order), *_RESAMPLES) if len(units) > 1 else 0
    scores = np.full((count, len(models)), np.nan)
    with warnings.catch_warnings():
        # A resample may lack a class. The scorer has had its say on the real rows.
        warnings.simplefilter("ignore")
        for own in scores:
            drawn = rng.integers(len(sizes), size=len(sizes))
            taken = sizes[drawn]
            first = np.repeat(starts[drawn] - (taken.cumsum() - taken), taken)
            rows = order[first + np.arange(len(first))]
            resampled = take_rows(X, rows), None if y is None else take_rows(y, rows)
            for position, replay in enumerate(replays):
                replay._resample = resampled[0], rows
                try:
                    own[position] = scorer(replay, *resampled)
                except ValueError:
                    break
    return scores[np.isfinite(scores).all(axis=1)]


def _reach(units: Units, confidence: float) -> float:
    """Give Student's quantile, and undo the bootstrap's shrinking of few units."""
    t = stdtrit(units.freedom, (1 + confidence) / 2)
    return float(t * np.sqrt(len(units) / (len(units) - 1)))


def percentile_interval(
    score: float, resampled: np.ndarray, units: Units, confidence: float
) -> list[float]:
    """Give Hesterberg's expanded percentile interval. It stays in the score's range."""
    if len(resampled) < 2:
        return [-np.inf, np.inf]
    tail = ndtr(-_reach(units, confidence))
    low, high = np.quantile(resampled, [tail, 1 - tail], method="weibull")
    return [min(float(low), score), max(float(high), score)]


def reach_of_difference(
    resampled: np.ndarray, units: Units, confidence: float
) -> float:
    """Use the standard error: the far percentiles of many pairs are too few to read."""
    if len(resampled) < 2:
        return np.inf
    return _reach(units, confidence) * float(resampled.std(ddof=1))
