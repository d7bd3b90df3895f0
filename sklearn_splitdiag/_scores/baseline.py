"""The score of the best guess without X, and whether a model beats it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._exceptions import ignoring_warnings
from .._pilots.outputs import Outputs
from .._schemes.split import Split
from .._table.dataset import Dataset
from .intervals import FEW_ROWS, Score, moved_to
from .metrics import as_matrix, class_codes
from .predictions import LEAST_WINDOWS
from .uncertainty import Uncertainty, difference

# Rows enough to choose among guesses, and to know a column that lags y.
_ROWS = 2000
# Errors that weigh one side more, or in proportion, have such a best constant.
_QUANTILES = 0.01, 0.05, 0.1, 0.25, 0.75, 0.9, 0.95, 0.99
# A column holds the last y if it agrees with it this well.
_AGREEMENT = 0.95
# A line through a random walk beats its last value by this factor in 3% of forecasts.
_BEYOND_LUCK = 5

# From the y and the weights that are known, one guess.
Rule = Callable[[np.ndarray, np.ndarray], Any]


@dataclass(frozen=True, eq=False)
class Baseline:
    """`guess` completes "no better than": 'always saying "good"'."""

    score: float = np.nan
    guess: str = ""
    is_beaten: bool | None = None
    folds: np.ndarray | None = None


def find_baseline(
    score: Score, luck: float, confidence: float, has_X: bool
) -> Baseline:
    """A model must beat each guess, even with the `luck` of its pick taken out."""
    first = score.folds[0]
    are_arrays = all(isinstance(one, np.ndarray) for one in first.responses.values())
    if score.predictions.dataset.y is None or not (first.is_poolable and are_arrays):
        return Baseline()
    with ignoring_warnings():
        guesses = [*_constant(score), *_last_known(score, has_X)]
        guesses = [each for each in guesses if np.isfinite(each[1].centre)]
        if not guesses:
            return Baseline()
        words, best, _ = max(guesses, key=lambda each: each[1].plain)
        is_beaten = all(_beats(score, luck, confidence, *each[1:]) for each in guesses)
    # It is averaged over the folds, or pooled, as the model's own score is.
    is_mean = score.plain == score.score and np.isfinite(best.score)
    return Baseline(
        best.score if is_mean else best.centre, words, bool(is_beaten), best.scores
    )


def _beats(
    score: Score, luck: float, confidence: float, guess: Score, drifts: bool
) -> bool:
    gain = score.centre - luck - guess.centre
    if score.known and score.known.metric.output == "ranks":
        # A tied ranking has no error of its own, and this interval allows for chance.
        return score.interval(confidence, luck)[0] > guess.centre
    # A series wanders off its last known value for good, so only long stretches count.
    units = score.predictions.blocks(LEAST_WINDOWS) if drifts else score.units
    if not drifts and gain > score.reach_from(guess, confidence)[0]:
        return True
    own, theirs = (
        moved_to(score.measure(units), score.centre - luck),
        guess.measure(units),
    )
    gap = difference(own, theirs)
    if own.loss > 0 and theirs.loss > 0 and not own.scale.is_share:
        # A poor guess has errors of all sizes, so a ratio tells more than a gap.
        influence = own.influence / own.loss - theirs.influence / theirs.loss
        gain = np.log(theirs.loss / own.loss)
        is_one_forecast = len(score.folds) == 1 and not score.predictions.dataset.groups
        if drifts and (is_one_forecast or gain > np.log(_BEYOND_LUCK)):
            return gain > np.log(_BEYOND_LUCK)
        gap = replace(gap, influence=influence, rise=0.0, fall=0.0)
    elif not drifts:
        return False
    return gain > Uncertainty.of(gap, units).reach(gap.scale, confidence)[0]


def _saying(like: Outputs, values: Any, shares: Any = None) -> Outputs:
    """Give the outputs of a model that predicts these values, with these chances."""
    responses = {}
    for method, own in like.responses.items():
        given = {"predict": values, "predict_proba": shares}.get(method)
        given = np.asarray(0.0 if given is None else given)
        if method == "predict" and given.size == own.size:
            given = given.reshape(own.shape)
        responses[method] = np.array(np.broadcast_to(given, own.shape))
    return replace(like, responses=responses, elsewhere={}, is_scored=False)


def _known(split: Split) -> tuple[np.ndarray, np.ndarray]:
    """Give y and the weights of the training rows or, without any, the test rows."""
    rows, dataset = split.train if len(split.train) else split.test, split.dataset
    weights = np.ones(len(rows)) if dataset.weights is None else dataset.weights[rows]
    return dataset.derived(_targets)[rows], weights


def _targets(dataset: Dataset) -> np.ndarray:
    return as_matrix(dataset.y)


def _label(label: Any, y: np.ndarray, weights: np.ndarray) -> Any:
    return label


def _quantile(share: float, y: np.ndarray, weights: np.ndarray) -> Any:
    if share == 0.5 and not np.ptp(weights):
        return np.median(y.astype(float), axis=0)
    return np.quantile(
        y.astype(float), share, axis=0, weights=weights, method="inverted_cdf"
    )


def _rules(like: Outputs, y: np.ndarray) -> dict[str, Rule]:
    if like.classes is not None and y.shape[1] == 1:
        labels = pd.Series(y[:, 0]).value_counts().index.tolist()
        # The commonest class is best for accuracy, and a rare one may be for F1.
        labels = list(dict.fromkeys([*labels[:FEW_ROWS], labels[-1]]))
        words = (f'"{c}"' if isinstance(c, str) else c for c in labels)
        return {
            f"always saying {w}": partial(_label, c)
            for w, c in zip(words, labels, strict=True)
        }
    if (
        y.dtype.kind not in "biuf"
        or y[0].size * like.n_rows != like.responses["predict"].size
    ):
        # It predicts something other than y, such as a risk.
        return {"one value for all rows": partial(_label, 0.0)}
    rules: dict[str, Rule] = {
        "always saying the mean": lambda y, w: np.average(y, axis=0, weights=w),
        "always saying the median": partial(_quantile, 0.5),
    }
    return rules | {
        f"always saying the {q:.0%} quantile": partial(_quantile, q) for q in _QUANTILES
    }


def _constant(score: Score) -> Iterator[tuple[str, Score, bool]]:
    """Choose a rule by the first fold's known rows. Each fold learns its value."""
    like, predictions = score.folds[0], score.predictions
    is_ranked = score.known is not None and score.known.metric.output == "ranks"

    def guess(like: Outputs, rule: Any, y: np.ndarray, weights: np.ndarray) -> Outputs:
        shares: Any = None
        if "predict_proba" in like.responses and like.classes is not None:
            # Folds' own shares would make a ranking of their rows, once pooled.
            shares = np.ones(len(like.classes))
            if not is_ranked:
                codes = class_codes(y, list(like.classes))
                shares = np.bincount(codes + 1, weights, len(shares) + 1)[1:]
            shares = shares / shares.sum()
        return _saying(like, rule and rule(y, weights), shares)

    words, rule = (
        "a random order" if is_ranked else "always giving the classes' shares",
        None,
    )
    if "predict" in like.responses:
        y, weights = _known(predictions.splits[0])
        rules = _rules(like, y)
        # Even steps through the sorted y keep its shares, and its mean, nearly exact.
        order = np.argsort(y[:, 0])
        steps = (np.arange(_ROWS) + 0.5) / _ROWS * weights.sum()
        sample = y[order[np.searchsorted(weights[order].cumsum(), steps)]]
        trial = replace(like.take(np.arange(_ROWS) % like.n_rows), weights=None)
        targets = sample[:, 0] if sample.shape[1] == 1 else sample
        scores = [
            guess(trial, one, sample, np.ones(_ROWS)).scored(targets).score
            for one in rules.values()
        ]
        # Of equal guesses, the first is the plainest.
        best = np.isclose(scores, np.fmax.reduce(scores), rtol=1e-9).argmax()
        words, rule = list(rules.items())[best]
    folds = [
        guess(fold, rule, *_known(split))
        for fold, split in zip(score.folds, predictions.splits, strict=True)
    ]
    yield words, Score(predictions, folds), False


def _last_known(score: Score, has_X: bool) -> Iterator[tuple[str, Score, bool]]:
    """Guess each series' previous y if the model may know it, else its last trained."""
    predictions, dataset = score.predictions, score.predictions.dataset
    y = dataset.derived(_targets)
    has_time = dataset.time is not None or predictions.is_forward
    if not has_time or y.shape[1] > 1 or list(score.folds[0].responses) != ["predict"]:
        return
    series = np.zeros(len(y), int) if dataset.groups is None else dataset.groups[0]
    table = pd.DataFrame({"series": series, "time": predictions.time, "y": y[:, 0]})
    # Rows of one series and time have one value: their mean, or their first class.
    how = "mean" if score.folds[0].classes is None else "first"
    moments = table.groupby(["series", "time"])["y"].agg(how)
    previous = (
        moments.groupby("series")
        .shift()
        .reindex(pd.MultiIndex.from_frame(table[["series", "time"]]))
        .to_numpy()
    )
    lag = _lag(dataset, table, previous, len(moments)) if has_X else previous
    if lag is None and not all(len(split.train) for split in predictions.splits):
        lag = previous
    folds = []
    for fold, split in zip(score.folds, predictions.splits, strict=True):
        known = table.iloc[split.train]
        is_last = known["time"] == known.groupby("series")["time"].transform("max")
        values = pd.Series(series[split.test]).map(
            known[is_last].groupby("series")["y"].agg(how)
        )
        values = values if lag is None else pd.Series(lag[split.test]).fillna(values)
        # Where no y is known yet, the guess is the model's own, which decides nothing.
        values = np.where(
            values.isna(), as_matrix(fold.responses["predict"])[:, 0], values
        )
        guess = _saying(fold, values.astype(float if how == "mean" else y.dtype))
        folds.append(guess)
    words = "the last y of the training rows" if lag is None else "the previous y"
    yield f"repeating {words}", Score(predictions, folds), lag is None


def _lag(
    dataset: Dataset, table: pd.DataFrame, previous: np.ndarray, n_moments: int
) -> np.ndarray | None:
    """Give each row's previous y, if a column of X holds it."""
    if table["y"].dtype.kind not in "biuf":
        return None
    try:
        columns = [
            c.values + c.offset for c in dataset.table.features if c.kind == "number"
        ]
    except (ValueError, TypeError):
        return None
    if n_moments == len(table):
        # Its changes show a lag even if it was scaled, and tell it from an older one.
        rows = table.sort_values(["series", "time"]).index[-_ROWS:]
        changes = pd.Series(previous[rows], dtype=float).diff()
        agreements = (
            pd.Series(values[rows]).diff().corr(changes) for values in columns
        )
        return previous if any(abs(r) > _AGREEMENT for r in agreements) else None
    # With several unnamed series, a lag holds one of the values of the time before.
    step, y = table["time"].rank(method="dense"), table["y"].astype(float)
    if y.nunique() <= 2:
        return None
    known, rows = (
        pd.MultiIndex.from_arrays([step, y]),
        step.sort_values().index[-_ROWS:],
    )
    rows = rows[step[rows] > 1]

    def share(values: np.ndarray) -> float:
        return (
            pd.MultiIndex.from_arrays([step[rows] - 1, values[rows]]).isin(known).mean()
        )

    lags = [values for values in columns if share(values) > _AGREEMENT]
    return min(lags, key=lambda values: np.nanmean(np.abs(values - y)), default=None)
