"""The score of the best guess without X, and whether a model beats it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._exceptions import ignoring_warnings
from .._pilots.outputs import Outputs
from .._schemes.split import Split
from .._table.dataset import Dataset
from .intervals import FEW_ROWS, Score
from .metrics import as_matrix, class_codes
from .predictions import LEAST_WINDOWS, why_no_table
from .uncertainty import Uncertainty, difference

# Rows enough to choose among guesses, and to know a column that lags y.
_ROWS = 2000
# Errors that weigh one side more, or in proportion, have such a best constant.
_QUANTILES = 0.01, 0.05, 0.1, 0.25, 0.75, 0.9, 0.95, 0.99
# A column holds the last y if it agrees with it this well.
_AGREEMENT = 0.95
# A line through a random walk beats its last value by this factor in 3% of forecasts.
_BEYOND_LUCK = 5


@dataclass(frozen=True, eq=False)
class Guess:
    """`words` complete "no better than". A series `drifts` off a value once learnt."""

    words: str
    score: Score
    drifts: bool = False


def find_guesses(score: Score) -> list[Guess]:
    """List the guesses that the model must beat, best first, if its scoring has any."""
    first, has_y = score.folds[0], score.predictions.dataset.y is not None
    are_arrays = all(isinstance(one, np.ndarray) for one in first.responses.values())
    if not (has_y and first.is_poolable and are_arrays):
        return []
    with ignoring_warnings():
        guesses = [_constant(score), *_last_known(score)]
        guesses = [guess for guess in guesses if np.isfinite(guess.score.centre)]
        return sorted(guesses, key=lambda guess: -guess.score.plain)


def beats(score: Score, guess: Guess, luck: float, confidence: float) -> bool:
    """Whether a gain is clear, even with the `luck` of the model's pick taken out."""
    other, drifts = guess.score, guess.drifts
    gain = score.centre - luck - other.centre
    if score.of_ranks:
        # A tied ranking has no error of its own, and this interval allows for chance.
        return score.interval(confidence, luck)[0] > other.centre
    if not drifts and gain > score.reach_from(other, confidence)[0]:
        return True
    # A series wanders off its last known value for good, so only long stretches count.
    units = score.predictions.blocks(LEAST_WINDOWS) if drifts else score.units
    own, theirs = score.measure(units).at(score.centre - luck), other.measure(units)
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


def _quantile(share: float, y: np.ndarray, weights: np.ndarray) -> Any:
    y = y.astype(float)
    if share == 0.5 and not np.ptp(weights):
        return np.median(y, axis=0)
    return np.quantile(y, share, axis=0, weights=weights, method="inverted_cdf")


def _rules(like: Outputs, y: np.ndarray) -> dict[str, Any]:
    """Give each guess by its words: a value, or a function of y and the weights."""
    if like.classes is not None and y.shape[1] == 1:
        labels = pd.Series(y[:, 0]).value_counts().index.tolist()
        # The commonest class is best for accuracy, and a rare one may be for F1.
        labels = [*labels[:FEW_ROWS], labels[-1]]
        words = [f'"{c}"' if isinstance(c, str) else c for c in labels]
        return {f"always saying {w}": c for w, c in zip(words, labels, strict=True)}
    is_like_y = y[0].size * like.n_rows == like.responses["predict"].size
    if y.dtype.kind not in "biuf" or not is_like_y:
        # It predicts something other than y, such as a risk.
        return {"one value for all rows": 0.0}
    rules: dict[str, Any] = {
        "mean": lambda y, weights: np.average(y, axis=0, weights=weights),
        "median": partial(_quantile, 0.5),
        **{f"{q:.0%} quantile": partial(_quantile, q) for q in _QUANTILES},
    }
    return {f"always saying the {name}": rule for name, rule in rules.items()}


def _constant(score: Score) -> Guess:
    """Choose a rule by the first fold's known rows. Each fold learns its value."""
    like, predictions = score.folds[0], score.predictions

    def known(split: Split) -> tuple[np.ndarray, np.ndarray]:
        """Give y and the weights of the training rows, or else of the test rows."""
        rows = split.train if len(split.train) else split.test
        given = split.dataset.weights
        weights = np.ones(len(rows)) if given is None else given[rows]
        return predictions.y.take(rows, axis=0), weights

    def guess(like: Outputs, rule: Any, y: np.ndarray, weights: np.ndarray) -> Outputs:
        shares: Any = None
        if "predict_proba" in like.responses and like.classes is not None:
            # Folds' own shares would make a ranking of their rows, once pooled.
            shares = np.ones(len(like.classes))
            if not score.of_ranks:
                codes = class_codes(y, list(like.classes))
                shares = np.bincount(codes + 1, weights, len(shares) + 1)[1:]
            shares = shares / shares.sum()
        return _saying(like, rule(y, weights) if callable(rule) else rule, shares)

    words = "a random order" if score.of_ranks else "always giving the classes' shares"
    rule = None
    if "predict" in like.responses:
        y, weights = known(predictions.splits[0])
        rules = _rules(like, y)
        # Even steps through the sorted y keep its shares, and its mean, nearly exact.
        order = np.argsort(y[:, 0])
        steps = (np.arange(_ROWS) + 0.5) / _ROWS * weights.sum()
        sample = y[order[np.searchsorted(weights[order].cumsum(), steps)]]
        trial = replace(like.take(np.arange(_ROWS) % like.n_rows), weights=None)
        targets = sample[:, 0] if sample.shape[1] == 1 else sample
        trials = (guess(trial, one, sample, np.ones(_ROWS)) for one in rules.values())
        scores = [one.scored(targets).score for one in trials]
        # Of equal guesses, the first is the plainest.
        best = np.isclose(scores, np.fmax.reduce(scores), rtol=1e-9).argmax()
        words, rule = list(rules.items())[best]
    pairs = zip(score.folds, predictions.splits, strict=True)
    folds = [guess(fold, rule, *known(split)) for fold, split in pairs]
    return Guess(words, Score(predictions, folds))


def _last_known(score: Score) -> Iterator[Guess]:
    """Guess each series' previous y if the model may know it, else its last trained."""
    predictions = score.predictions
    dataset, y = predictions.dataset, predictions.y
    has_time = dataset.time is not None or predictions.is_forward
    if not has_time or y.shape[1] > 1 or list(score.folds[0].responses) != ["predict"]:
        return
    series = np.zeros(len(y), int) if dataset.groups is None else dataset.groups[0]
    table = pd.DataFrame({"series": series, "time": predictions.time, "y": y[:, 0]})
    # Rows of one series and time have one value: their mean, or their first class.
    how = "mean" if score.folds[0].classes is None else "first"
    by_moment = table.groupby(["series", "time"])["y"]
    moments = by_moment.agg(how)
    previous = moments.groupby("series").shift().to_numpy()[by_moment.ngroup()]
    lag = _lag(dataset, table, previous, moments) if predictions.has_X else previous
    if lag is None and not all(len(split.train) for split in predictions.splits):
        lag = previous
    folds = []
    for fold, split in zip(score.folds, predictions.splits, strict=True):
        known = table.iloc[split.train]
        is_last = known["time"] == known.groupby("series")["time"].transform("max")
        last = known[is_last].groupby("series")["y"].agg(how)
        values = pd.Series(series[split.test]).map(last)
        values = values if lag is None else pd.Series(lag[split.test]).fillna(values)
        # Where no y is known yet, the guess is the model's own, which decides nothing.
        own = as_matrix(fold.responses["predict"])[:, 0]
        values = np.where(values.isna(), own, values)
        folds.append(_saying(fold, values.astype(float if how == "mean" else y.dtype)))
    words = "the last y of the training rows" if lag is None else "the previous y"
    if lag is None and how == "mean" and len(moments) < len(table):
        words = "the mean y of the last training time"
    yield Guess(f"repeating {words}", Score(predictions, folds), lag is None)


def _lag(dataset: Dataset, table: pd.DataFrame, previous: Any, moments: Any) -> Any:
    """Give each row's previous y if a column of X holds it, or else None."""
    if table["y"].dtype.kind not in "biuf" or why_no_table(dataset):
        return None
    columns = [column for column in dataset.table.features if column.kind == "number"]
    if len(moments) == len(table):
        # Its changes show a lag even if it was scaled, and tell it from an older one.
        rows = np.lexsort((table["time"], table["series"]))[-_ROWS:]
        changes = pd.Series(previous[rows], dtype=float).diff()
        agreements = (pd.Series(c.values[rows]).diff().corr(changes) for c in columns)
        return previous if any(abs(r) > _AGREEMENT for r in agreements) else None
    # With several unnamed series, a lag holds one of the values of the time before.
    step, y = table["time"].rank(method="dense"), table["y"].astype(float)
    if y.nunique() <= 2:
        return None
    known = pd.MultiIndex.from_arrays([step, y])
    rows = step.sort_values().iloc[-_ROWS:].loc[lambda late: late > 1].index

    def is_lag(values: np.ndarray) -> bool:
        pairs = pd.MultiIndex.from_arrays([step[rows] - 1, values[rows]])
        return pairs.isin(known).mean() > _AGREEMENT

    lags = filter(is_lag, (column.values + column.offset for column in columns))
    return min(lags, key=lambda values: np.nanmean(np.abs(values - y)), default=None)
