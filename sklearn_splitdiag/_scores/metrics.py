"""Metrics as losses, each with the influence of every row on it.

A loss is 0 for a perfect model. Its influence values sum to zero, and their mean over
any sample of the rows is, to first order, how far that sample's loss lies from it.

`y` and `output` are rows × columns. For classes, `y` holds 0/1 indicators and so does a
predicted label. A label that is only probable is given as the chance of each class.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

# A loss, and each row's influence on it.
Measured = tuple[float, np.ndarray]


def _mean(values: np.ndarray) -> Measured:
    mean = float(values.mean())
    return mean, values - mean


def _ratio(above: np.ndarray, below: np.ndarray) -> Measured:
    """Divide two means. 0 / 0 is 0."""
    scale = float(below.mean()) or 1.0
    ratio = float(above.mean()) / scale
    return ratio, (above - ratio * below) / scale


def _average(parts: Sequence[Measured], sizes: np.ndarray | None = None) -> Measured:
    """Average losses equally, or by the means of the columns of `sizes`."""
    losses = np.array([loss for loss, _ in parts])
    weights = np.ones(len(parts)) if sizes is None else sizes.mean(axis=0)
    mean = float(weights @ losses / weights.sum())
    influence = sum(w * part[1] for w, part in zip(weights, parts, strict=True))
    if sizes is not None:
        influence = influence + sizes @ (losses - mean)
    return mean, influence / weights.sum()


def squared_error(y: np.ndarray, output: np.ndarray) -> Measured:
    return _mean(np.square(y - output).mean(axis=1))


def squared_root_error(y: np.ndarray, output: np.ndarray) -> Measured:
    """Square the columns' mean root error. For one column that is squared error."""
    roots = [
        (loss**0.5, influence / (2 * loss**0.5 or 1))
        for loss, influence in map(_mean, np.square(y - output).T)
    ]
    root, influence = _average(roots)
    return root**2, 2 * root * influence


def absolute_error(y: np.ndarray, output: np.ndarray) -> Measured:
    return _mean(np.abs(y - output).mean(axis=1))


def unexplained_variance(y: np.ndarray, output: np.ndarray) -> Measured:
    """Give 1 - R²."""
    errors, spreads = np.square(y - output), np.square(y - y.mean(axis=0))
    return _average([*map(_ratio, errors.T, spreads.T)])


def log_loss(y: np.ndarray, output: np.ndarray) -> Measured:
    least = np.finfo(output.dtype).eps
    return _mean(-np.log(np.clip((y * output).sum(axis=1), least, 1 - least)))


def brier(y: np.ndarray, output: np.ndarray) -> Measured:
    """Give the Brier score on the scale from 0 to 1."""
    return _mean(np.square(y - output).sum(axis=1) / 2)


def error_rate(y: np.ndarray, output: np.ndarray) -> Measured:
    return _mean(1 - (y * output).sum(axis=1))


def balanced_error_rate(y: np.ndarray, output: np.ndarray) -> Measured:
    present = np.flatnonzero(y.any(axis=0))
    return _average([_ratio(y[:, k] * (1 - output[:, k]), y[:, k]) for k in present])


def _f1(actual: np.ndarray, predicted: np.ndarray) -> Measured:
    f1, influence = _ratio(2 * actual * predicted, actual + predicted)
    return 1 - f1, -influence


def _by_threshold(actual: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """Rank the distinct scores, and count the negative and positive rows at each."""
    ranks = np.unique(scores, return_inverse=True)[1]
    return ranks, np.bincount(ranks, 1 - actual), np.bincount(ranks, actual)


def _auc(actual: np.ndarray, scores: np.ndarray) -> Measured:
    """Give the share of misordered pairs, with DeLong's placement values."""
    ranks, negative, positive = _by_threshold(actual, scores)
    negatives_above = 1 - (negative.cumsum() - negative / 2) / negative.sum()
    positives_below = (positive.cumsum() - positive / 2) / positive.sum()
    loss = float(positive @ negatives_above / positive.sum())
    return loss, len(ranks) * np.where(
        actual > 0,
        (negatives_above[ranks] - loss) / positive.sum(),
        (positives_below[ranks] - loss) / negative.sum(),
    )


def _average_precision(actual: np.ndarray, scores: np.ndarray) -> Measured:
    ranks, negative, positive = _by_threshold(actual, scores)
    flagged = (negative + positive)[::-1].cumsum()[::-1]
    precision = positive[::-1].cumsum()[::-1] / flagged
    mean = float(positive @ precision / positive.sum())
    # A row has its own precision if it is positive, and enters that of all below it.
    weights = positive / flagged
    on_others = actual * weights.cumsum()[ranks] - (weights * precision).cumsum()[ranks]
    influence = actual * (precision[ranks] - mean) + on_others
    return 1 - mean, -influence * len(ranks) / positive.sum()


_OF_ONE_CLASS = {"f1": _f1, "auc": _auc, "average_precision": _average_precision}


def one_against_rest(
    metric: str, average: int | str, y: np.ndarray, output: np.ndarray
) -> Measured:
    """Give 1 - metric for the class with a given number, or averaged over classes."""
    measure = _OF_ONE_CLASS[metric]
    if isinstance(average, int):
        return measure(y[:, average], output[:, average])
    used = y.any(axis=0) | (output.any(axis=0) if metric == "f1" else False)
    parts = [measure(y[:, k], output[:, k]) for k in np.flatnonzero(used)]
    return _average(parts, y[:, used] if average == "weighted" else None)


def one_against_one(average: str, y: np.ndarray, output: np.ndarray) -> Measured:
    """Give 1 - Hand and Till's AUC, which is averaged over the pairs of classes."""
    pairs = list(combinations(np.flatnonzero(y.any(axis=0)), 2))
    weighted, rows_of = average == "weighted", [np.flatnonzero(k) for k in y.T]
    losses, weights, influence = [], [], np.zeros(len(y))
    for a, b in pairs:
        rows = np.append(rows_of[a], rows_of[b])
        loss, own = _average([_auc(y[rows, k], output[rows, k]) for k in (a, b)])
        losses.append(loss)
        weights.append(len(rows) / len(y) if weighted else 1)
        influence[rows] += weights[-1] * own * len(y) / len(rows) + weighted * loss
    mean = float(np.average(losses, weights=weights))
    return mean, (influence - influence.mean()) / sum(weights)
