"""The metrics that have a formula, and y and the outputs as the formulas take them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import metrics as sk

from .._pilots.outputs import Outputs
from .._pilots.scorer import Scorer
from .._table.containers import as_columns
from . import formulas
from .uncertainty import Scale

Output = Literal["numbers", "labels", "chances", "ranks"]
Options = dict[str, Any]
Classes = list[Any]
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


def coded_output(response: Any, kind: Output, classes: list[Any]) -> np.ndarray | None:
    """Give a model's response in the columns of the coded targets."""
    values = as_matrix(response)
    if kind in ("numbers", "labels"):
        return coded(values, kind, classes)
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        return None
    if kind == "ranks" and values.shape[1] == 1:
        values = values * np.array([-1.0, 1.0])
    # The log loss is clipped at the precision that the chances come in.
    keeps_type = kind == "chances" and values.dtype.kind == "f"
    return values if keeps_type else values.astype(float, copy=False)


def _all_rows(y: np.ndarray, output: np.ndarray) -> np.ndarray:
    return np.ones((len(y), 1))


def _classes(y: np.ndarray, output: np.ndarray) -> np.ndarray:
    return y[:, y.any(axis=0)]


def _counted_by_f(share: float, k: int, y: np.ndarray, output: np.ndarray) -> Any:
    return share * y[:, [k]] + (1 - share) * output[:, [k]]


@dataclass(frozen=True)
class Metric:
    """A metric as a loss of one kind of `output`.

    A share is made of rates. `counted` marks the rows of each, as a column, and
    `wrong_row` is how far one wrong row moves the loss, times the rows of its rate.
    """

    name: str
    output: Output
    formula: formulas.Formula
    scale: Scale
    wrong_row: float = 0.0
    counted: Callable[[np.ndarray, np.ndarray], np.ndarray] = _all_rows
    # Whether it is right on average in a sample of any size, as ROC AUC is.
    is_unbiased: bool = False

    @property
    def is_by_class(self) -> bool:
        """Whether a rare class may weigh as much as a common one."""
        return self.counted is not _all_rows


_ACCURACY = Metric("accuracy", "labels", formulas.error_rate, _SHARE, 1)


def _error(kind: str, formula: formulas.Formula, power: float = 1.0) -> Metric:
    return Metric(f"{kind} error", "numbers", formula, Scale(0, 1, power))


def _balanced_accuracy(options: Options, classes: Classes) -> Metric:
    formula, wrong_row = formulas.balanced_error_rate, 1 / len(classes)
    return Metric("balanced accuracy", "labels", formula, _SHARE, wrong_row, _classes)


def _brier(options: Options, classes: Classes) -> Metric:
    scale = Scale(0, 1 if len(classes) == 2 else 2, is_share=True)
    return Metric("Brier score", "chances", formulas.brier, scale, 0.5)


def _f_score(
    name: str, recall_share: float, options: Options, classes: Classes
) -> Metric | None:
    average, positive = options.get("average", "binary"), options.get("pos_label", 1)
    formula = partial(formulas.f_score, recall_share)
    wrong_row = max(recall_share, 1 - recall_share)
    if average == "micro":
        return replace(_ACCURACY, name=f"micro {name}")
    if average != "binary":
        over_all = partial(formulas.one_against_rest, formula, average)
        name, wrong_row = f"{average} {name}", min(2 * wrong_row, 1) / len(classes)
        return Metric(name, "labels", over_all, _SHARE, wrong_row, _classes)
    if positive not in classes:
        return None
    k = classes.index(positive)
    of_class = partial(formulas.of_one_class, formula, k)
    counted = partial(_counted_by_f, recall_share, k)
    if positive != 1:
        name = f"{name} of class {positive!r}"
    return Metric(name, "labels", of_class, _SHARE, wrong_row, counted)


def _f_beta(options: Options, classes: Classes) -> Metric | None:
    beta = options["beta"]
    return _f_score(f"F{beta:g}", 1 - 1 / (1 + beta**2), options, classes)


def _ranking(
    name: str, formula: formulas.Formula, options: Options, classes: Classes
) -> Metric | None:
    # A row that is ranked wrongly seldom passes all rows of the other class.
    wrong_row, is_auc = 0.5 / len(classes), formula is formulas.auc
    if len(classes) == 2:
        positive = classes[1] if is_auc else options.get("pos_label", 1)
        if positive not in classes:
            return None
        formula = partial(formulas.of_one_class, formula, classes.index(positive))
    else:
        average = options.get("average", "macro")
        name = f"{average} {name}"
        formula = partial(formulas.one_against_rest, formula, average)
        if options.get("multi_class") == "ovo":
            name = f"one-vs-one {name}"
            formula = partial(formulas.one_against_one, average)
    return Metric(name, "ranks", formula, _SHARE, wrong_row, _classes, is_auc)


def mean_mark(y: Any, marks: Any, sample_weight: Any = None) -> float:
    """The metric of rows that carry their own scores. It ignores y."""
    return float(np.average(marks, weights=sample_weight))


def mean_share(y: Any, marks: Any, sample_weight: Any = None) -> float:
    """The same for marks from 0 to 1, which are their distance from a y of 1."""
    return mean_mark(y, marks, sample_weight)


_METRICS: dict[Any, Metric | Callable[[Options, Classes], Metric | None]] = {
    sk.mean_squared_error: _error("mean squared", formulas.squared_error),
    sk.root_mean_squared_error: _error("root mean squared", formulas.root_error, 0.5),
    sk.mean_absolute_error: _error("mean absolute", formulas.absolute_error),
    sk.r2_score: Metric("R2", "numbers", formulas.unexplained_variance, Scale(1, -1)),
    mean_share: Metric("mean mark", "numbers", formulas.absolute_error, _SHARE, 1),
    sk.log_loss: Metric("log loss", "chances", formulas.log_loss, Scale(0, 1)),
    sk.accuracy_score: _ACCURACY,
    sk.balanced_accuracy_score: _balanced_accuracy,
    sk.brier_score_loss: _brier,
    sk.recall_score: partial(_f_score, "recall", 1.0),
    sk.precision_score: partial(_f_score, "precision", 0.0),
    sk.f1_score: partial(_f_score, "F1", 0.5),
    sk.fbeta_score: _f_beta,
    sk.roc_auc_score: partial(_ranking, "ROC AUC", formulas.auc),
    sk.average_precision_score: partial(
        _ranking, "average precision", formulas.average_precision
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
