"""Metrics as losses, each with the influence of every row on it.

A loss is 0 for a perfect model. `w` holds the rows' weights, which sum to 1. A row's
influence is the change in the loss as weight moves to that row, per unit of weight.

`y` and `output` are rows × columns. For classes, `y` holds 0/1 indicators and so does a
predicted label. A label that is only probable is given as the chance of each class.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

# A loss, and each row's influence on it.
Loss = tuple[float, np.ndarray]
Formula = Callable[[np.ndarray, np.ndarray, np.ndarray], Loss]


def _mean(values: np.ndarray, w: np.ndarray) -> Loss:
    mean = float(w @ values)
    return mean, values - mean


def _ratio(above: np.ndarray, below: np.ndarray, w: np.ndarray) -> Loss:
    """Divide two means. 0 / 0 is 0."""
    scale = float(w @ below) or 1.0
    ratio = float(w @ above) / scale
    return ratio, (above - ratio * below) / scale


def _average(parts: Sequence[Loss]) -> Loss:
    losses, influences = zip(*parts, strict=True)
    return sum(losses) / len(parts), np.mean(influences, axis=0)


def squared_error(y: np.ndarray, output: np.ndarray, w: np.ndarray) -> Loss:
    return _mean(np.square(y - output).mean(axis=1), w)


def root_error(y: np.ndarray, output: np.ndarray, w: np.ndarray) -> Loss:
    """Square the columns' mean root error. For one column that is squared error."""
    means = (_mean(errors, w) for errors in np.square(y - output).T)
    roots = [(loss**0.5, own / (2 * loss**0.5 or 1)) for loss, own in means]
    root, influence = _average(roots)
    return root**2, 2 * root * influence


def absolute_error(y: np.ndarray, output: np.ndarray, w: np.ndarray) -> Loss:
    return _mean(np.abs(y - output).mean(axis=1), w)


def unexplained_variance(y: np.ndarray, output: np.ndarray, w: np.ndarray) -> Loss:
    """Give 1 - R²."""
    columns = zip(np.square(y - output).T, np.square(y - w @ y).T, strict=True)
    return _average([_ratio(errors, spreads, w) for errors, spreads in columns])


def log_loss(y: np.ndarray, output: np.ndarray, w: np.ndarray) -> Loss:
    least = np.finfo(output.dtype).eps
    return _mean(-np.log(np.clip((y * output).sum(axis=1), least, 1 - least)), w)


def brier(y: np.ndarray, output: np.ndarray, w: np.ndarray) -> Loss:
    """Give the Brier score on the scale from 0 to 1."""
    return _mean(np.square(y - output).sum(axis=1) / 2, w)


def error_rate(y: np.ndarray, output: np.ndarray, w: np.ndarray) -> Loss:
    return _mean(1 - (y * output).sum(axis=1), w)


def balanced_error_rate(y: np.ndarray, output: np.ndarray, w: np.ndarray) -> Loss:
    present = np.flatnonzero(w @ y)
    return _average([f_score(1, y[:, k], output[:, k], w) for k in present])


def f_score(
    recall_share: float, actual: np.ndarray, predicted: np.ndarray, w: np.ndarray
) -> Loss:
    """Give 1 - F. A `recall_share` of 1 is recall, 0 is precision, and 1/2 is F1."""
    counted = recall_share * actual + (1 - recall_share) * predicted
    hits, influence = _ratio(actual * predicted, counted, w)
    return max(1 - hits, 0.0), -influence


def _by_threshold(
    actual: np.ndarray, scores: np.ndarray, w: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Rank the distinct scores, and weigh the negative and positive rows at each."""
    ranks = np.unique(scores, return_inverse=True)[1]
    return ranks, np.bincount(ranks, w * (1 - actual)), np.bincount(ranks, w * actual)


def auc(actual: np.ndarray, scores: np.ndarray, w: np.ndarray) -> Loss:
    """Give the share of misordered pairs, with DeLong's placement values."""
    ranks, negative, positive = _by_threshold(actual, scores, w)
    negatives_above = (negative[::-1].cumsum()[::-1] - negative / 2) / negative.sum()
    positives_below = (positive.cumsum() - positive / 2) / positive.sum()
    loss = float(positive @ negatives_above / positive.sum())
    return loss, np.where(
        actual > 0,
        (negatives_above[ranks] - loss) / positive.sum(),
        (positives_below[ranks] - loss) / negative.sum(),
    )


def average_precision(actual: np.ndarray, scores: np.ndarray, w: np.ndarray) -> Loss:
    ranks, negative, positive = _by_threshold(actual, scores, w)
    flagged = (negative + positive)[::-1].cumsum()[::-1]
    flagged[flagged == 0] = 1
    precision = positive[::-1].cumsum()[::-1] / flagged
    mean = float(positive @ precision / positive.sum())
    # A row has its own precision if it is positive, and enters that of all below it.
    steps = positive / flagged
    on_others = actual * steps.cumsum()[ranks] - (steps * precision).cumsum()[ranks]
    influence = actual * (precision[ranks] - mean) + on_others
    return max(1 - mean, 0.0), -influence / positive.sum()


def of_one_class(
    formula: Formula, k: int, y: np.ndarray, output: np.ndarray, w: np.ndarray
) -> Loss:
    return formula(y[:, k], output[:, k], w)


def one_against_rest(
    formula: Formula, average: str, y: np.ndarray, output: np.ndarray, w: np.ndarray
) -> Loss:
    """Average a formula for one class over the classes, equally or by their sizes."""
    is_ranked = formula in (auc, average_precision)
    used = np.flatnonzero(w @ y if is_ranked else w @ (y + output))
    parts = [formula(y[:, k], output[:, k], w) for k in used]
    if average != "weighted":
        return _average(parts)
    losses, influences = map(np.array, zip(*parts, strict=True))
    sizes = w @ y[:, used]
    mean = float(sizes @ losses)
    return mean, sizes @ influences + y[:, used] @ (losses - mean)


def one_against_one(
    average: str, y: np.ndarray, output: np.ndarray, w: np.ndarray
) -> Loss:
    """Give 1 - Hand and Till's AUC, which is averaged over the pairs of classes."""
    is_weighted, rows_of = average == "weighted", [np.flatnonzero(k) for k in y.T]
    losses, sizes, influence = [], [], np.zeros(len(y))
    for a, b in combinations(np.flatnonzero(w @ y), 2):
        rows = np.append(rows_of[a], rows_of[b])
        both_ways = [auc(y[rows, k], output[rows, k], w[rows]) for k in (a, b)]
        loss, own = _average(both_ways)
        losses.append(loss)
        sizes.append(w[rows].sum() if is_weighted else 1)
        influence[rows] += sizes[-1] * own + (loss if is_weighted else 0)
    if not losses:
        return np.nan, influence
    mean = float(np.average(losses, weights=sizes))
    return mean, (influence - w @ influence) / sum(sizes)
