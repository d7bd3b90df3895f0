"""The metrics that have a formula, as losses, each with every row's influence on it.

A loss is 0 for a perfect model. `w` holds the rows' weights, which sum to 1. A row's
influence is the change in the loss as weight moves to that row, per unit of weight.

`y` and `output` are rows × columns. For classes, `y` holds 0/1 indicators and so does a
predicted label. A label that is only probable is given as the chance of each class.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import metrics as sk

from .._pilots.outputs import Outputs
from .._pilots.scorer import Scorer
from .._table.containers import as_columns
from .uncertainty import Scale

Output = Literal["numbers", "labels", "chances", "ranks"]
Options = dict[str, Any]
Classes = list[Any]
# A loss, and each row's influence on it.
Loss = tuple[float, np.ndarray]
Formula = Callable[[np.ndarray, np.ndarray, np.ndarray], Loss]
_SHARE = Scale(1, -1, is_share=True)
# Rows × classes, above which the indicators take more memory than replaying does.
_MOST_CELLS = 3 * 10**7


def as_matrix(y: Any) -> np.ndarray:
    """Give the caller's y as rows × columns, whatever holds it."""
    if sparse.issparse(y):
        return y.toarray()
    if isinstance(y, np.ndarray):
        return y.reshape(len(y), -1)
    return np.column_stack([np.asarray(cells) for _, cells in as_columns(y, "y")])


def classes_of(outputs: Outputs, y: np.ndarray) -> list[Any]:
    """List a classifier's classes, then any others in y. Several targets have none."""
    if outputs.classes is None or y.shape[1] > 1:
        return []
    known = np.asarray(outputs.classes).tolist()
    return [*dict.fromkeys(known + pd.unique(y[:, 0]).tolist())]


def class_codes(labels: np.ndarray, classes: list[Any]) -> np.ndarray:
    """Give each label's place among the classes, or -1."""
    # By Python's equality, since a model of nullable booleans predicts 0.0 and 1.0.
    places = {label: place for place, label in enumerate(classes)}
    codes, distinct = pd.factorize(labels.ravel(), use_na_sentinel=False)
    return np.array([places.get(label, -1) for label in distinct.tolist()])[codes]


def coded(values: np.ndarray, kind: Output, classes: list[Any]) -> np.ndarray | None:
    """Give targets or predictions as numbers, or as indicators of the classes."""
    if kind == "numbers":
        numbers = np.asarray(pd.to_numeric(values.ravel(), errors="coerce"), float)
        return numbers.reshape(values.shape) if np.isfinite(numbers).all() else None
    if not 0 < len(values) * len(classes) <= _MOST_CELLS:
        return None
    codes = class_codes(values, classes)
    indicators = (codes[:, None] == np.arange(len(classes))).astype(float)
    return indicators if codes.min() >= 0 else None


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


def _of_class(formula: Formula, k: int) -> Formula:
    return lambda y, output, w: formula(y[:, k], output[:, k], w)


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


@dataclass(frozen=True)
class Metric:
    """A metric as a loss of one kind of `output`.

    A share is made of rates: one of all rows, unless `counted` marks the rows of each.
    `wrong_row` is how far one wrong row moves the loss, times the rows of its rate.
    """

    name: str
    output: Output
    formula: Formula
    scale: Scale
    wrong_row: float = 0.0
    counted: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    # Whether it is right on average in a sample of any size, as ROC AUC is.
    is_unbiased: bool = False

    @property
    def is_by_class(self) -> bool:
        """Whether a rare class may weigh as much as a common one."""
        return self.counted is not None

    def evaluate(self, y: np.ndarray, output: np.ndarray, weights: np.ndarray) -> Loss:
        """Give the loss, and each row's influence per unit of its share of weight."""
        with np.errstate(all="ignore"):
            return self.formula(y, output, weights / weights.sum())


def _classes(y: np.ndarray, output: np.ndarray) -> np.ndarray:
    return y[:, y.any(axis=0)]


_ACCURACY = Metric("accuracy", "labels", error_rate, _SHARE, 1)


def _error(kind: str, formula: Formula, power: float = 1.0) -> Metric:
    return Metric(f"{kind} error", "numbers", formula, Scale(0, 1, power))


def _balanced_accuracy(options: Options, classes: Classes) -> Metric:
    formula, wrong_row = balanced_error_rate, 1 / len(classes)
    return Metric("balanced accuracy", "labels", formula, _SHARE, wrong_row, _classes)


def _brier(options: Options, classes: Classes) -> Metric:
    scale = Scale(0, 1 if len(classes) == 2 else 2, is_share=True)
    return Metric("Brier score", "chances", brier, scale, 0.5)


def _f_metric(name: str, share: float, options: Options, classes: Classes) -> Any:
    """Give an F score with this `share` of recall, or None if its class is absent."""
    average, positive = options.get("average", "binary"), options.get("pos_label", 1)
    formula, wrong_row = partial(f_score, share), max(share, 1 - share)
    if average == "micro":
        return replace(_ACCURACY, name=f"micro {name}")
    if average != "binary":
        over_all = partial(one_against_rest, formula, average)
        name, wrong_row = f"{average} {name}", min(2 * wrong_row, 1) / len(classes)
        return Metric(name, "labels", over_all, _SHARE, wrong_row, _classes)
    if positive not in classes:
        return None
    k = classes.index(positive)

    def counted(y: np.ndarray, output: np.ndarray) -> np.ndarray:
        return share * y[:, [k]] + (1 - share) * output[:, [k]]

    name = name if positive == 1 else f"{name} of class {positive!r}"
    return Metric(name, "labels", _of_class(formula, k), _SHARE, wrong_row, counted)


def _f_beta(options: Options, classes: Classes) -> Metric | None:
    beta = options["beta"]
    return _f_metric(f"F{beta:g}", 1 - 1 / (1 + beta**2), options, classes)


def _ranking(name: str, formula: Formula, options: Options, classes: Classes) -> Any:
    # A row that is ranked wrongly seldom passes all rows of the other class.
    wrong_row, is_auc = 0.5 / len(classes), formula is auc
    if len(classes) == 2:
        positive = classes[1] if is_auc else options.get("pos_label", 1)
        if positive not in classes:
            return None
        formula = _of_class(formula, classes.index(positive))
    else:
        average = options.get("average", "macro")
        name = f"{average} {name}"
        formula = partial(one_against_rest, formula, average)
        if options.get("multi_class") == "ovo":
            name = f"one-vs-one {name}"
            formula = partial(one_against_one, average)
    return Metric(name, "ranks", formula, _SHARE, wrong_row, _classes, is_auc)


def mean_mark(y: Any, marks: Any, sample_weight: Any = None) -> float:
    """The metric of rows that carry their own scores. It ignores y."""
    return float(np.average(marks, weights=sample_weight))


def mean_share(y: Any, marks: Any, sample_weight: Any = None) -> float:
    """The same for marks from 0 to 1, which are their distance from a y of 1."""
    return mean_mark(y, marks, sample_weight)


_METRICS: dict[Any, Metric | Callable[[Options, Classes], Metric | None]] = {
    sk.mean_squared_error: _error("mean squared", squared_error),
    sk.root_mean_squared_error: _error("root mean squared", root_error, 0.5),
    sk.mean_absolute_error: _error("mean absolute", absolute_error),
    sk.r2_score: Metric("R2", "numbers", unexplained_variance, Scale(1, -1)),
    mean_share: Metric("mean mark", "numbers", absolute_error, _SHARE, 1),
    sk.log_loss: Metric("log loss", "chances", log_loss, Scale(0, 1)),
    sk.accuracy_score: _ACCURACY,
    sk.balanced_accuracy_score: _balanced_accuracy,
    sk.brier_score_loss: _brier,
    sk.recall_score: partial(_f_metric, "recall", 1.0),
    sk.precision_score: partial(_f_metric, "precision", 0.0),
    sk.f1_score: partial(_f_metric, "F1", 0.5),
    sk.fbeta_score: _f_beta,
    sk.roc_auc_score: partial(_ranking, "ROC AUC", auc),
    sk.average_precision_score: partial(
        _ranking, "average precision", average_precision
    ),
}
# Any other option, such as `max_fpr` or `labels`, makes another metric of it.
_KNOWN_OPTIONS = {"average", "pos_label", "beta", "multi_class", "zero_division"}


def recognise(scorer: Scorer, classes: Classes) -> Metric | None:
    """Give the metric that a scorer should be. It counts only if the scores agree."""
    found = next((m for known, m in _METRICS.items() if known is scorer.metric), None)
    if callable(found):
        found = found(scorer.options, classes) if len(classes) > 1 else None
    if found is None or {*scorer.options} - _KNOWN_OPTIONS:
        return None
    if scorer.sign > 0:
        return found
    scale = replace(found.scale, offset=-found.scale.offset, factor=-found.scale.factor)
    return replace(found, name=f"negative {found.name}", scale=scale)
