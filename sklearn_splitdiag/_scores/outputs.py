"""The targets and a model's outputs as numbers, rows × columns."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._table.containers import as_columns
from .._table.reading import Inputs
from .scorers import Metric

# Rows × columns of y, above which the five pilots' predictions pass a gigabyte.
_MOST_CELLS = 3 * 10**7


def _cells(values: Any) -> list[np.ndarray]:
    return [np.asarray(cells) for _, cells in as_columns(values, "y")]


class Targets:
    """The pooled y, read as amounts or as classes, whichever a metric takes it for."""

    def __init__(self, data: Inputs) -> None:
        self.n_train, self.columns = data.sizes[0], []
        if data.y is None or any(map(sparse.issparse, data.y)):
            return
        train, test = map(_cells, data.y)
        if len(train) != len(test):
            raise ValueError(
                f"y_train has {len(train)} columns, but y_test has {len(test)}. Give "
                "both the same columns."
            )
        for pair in zip(train, test, strict=True):
            kinds = ["text" if isinstance(c[0], str) else "numbers" for c in pair]
            if kinds[0] != kinds[1] and not any(pd.isna(c[0]) for c in pair):
                raise ValueError(
                    f"y_train holds {kinds[0]}, but y_test holds {kinds[1]}. Pass both "
                    "as the model was fitted on."
                )
        self.columns = [*map(np.concatenate, zip(train, test, strict=True))]

    @cached_property
    def _coded(self) -> tuple[np.ndarray, list[Any]]:
        if len(self.columns) == 1:
            codes, classes = pd.factorize(self.columns[0], sort=True)
            if codes.min() >= 0 and len(codes) * len(classes) <= _MOST_CELLS:
                return codes, classes.tolist()
        return np.empty(0, dtype=np.intp), []

    @property
    def classes(self) -> list[Any]:
        """The sorted labels. There are none unless y is one column of few enough."""
        return self._coded[1]

    @property
    def test_counts(self) -> np.ndarray:
        return np.bincount(self._coded[0][self.n_train :], minlength=len(self.classes))

    @cached_property
    def _indicators(self) -> np.ndarray | None:
        codes, classes = self._coded
        return _indicate(codes, len(classes)) if classes else None

    @cached_property
    def _amounts(self) -> np.ndarray | None:
        if not 0 < sum(map(len, self.columns)) <= _MOST_CELLS:
            return None
        numbers = [pd.to_numeric(column, errors="coerce") for column in self.columns]
        amounts = np.column_stack(numbers).astype(float)
        return amounts if np.isfinite(amounts).all() else None

    def matrix(self, metric: Metric) -> np.ndarray | None:
        return self._amounts if metric.output == "amounts" else self._indicators


def _indicate(codes: np.ndarray, count: int) -> np.ndarray:
    return (codes[:, None] == np.arange(count)).astype(float)


def response_method(model: Any, metric: Metric) -> str:
    return next((name for name in metric.methods if hasattr(model, name)), "")


def read_output(
    model: Any, X: Any, metric: Metric, targets: Targets
) -> np.ndarray | None:
    """Give what the metric is computed from, in the columns of the targets' matrix."""
    y, method = targets.matrix(metric), response_method(model, metric)
    if y is None or not method:
        return None
    raw = np.asarray(getattr(model, method)(X))
    raw = raw.reshape(len(raw), -1)
    if metric.output == "labels":
        # By Python's equality, since a model of nullable booleans predicts 0.0 and 1.0.
        places = {label: place for place, label in enumerate(targets.classes)}
        which, labels = pd.factorize(raw[:, 0], use_na_sentinel=False)
        codes = np.array([places.get(label, -1) for label in labels.tolist()])[which]
        return _indicate(codes, y.shape[1]) if codes.min() >= 0 else None
    if raw.dtype.kind not in "biuf":
        return None
    if metric.output == "ranks" and raw.shape[1] == 1:
        raw = raw * np.array([-1.0, 1.0])
    # The log loss is clipped at the precision that the chances come in.
    keeps_type = metric.output == "chances" and raw.dtype.kind == "f"
    fits = raw.shape[1] == y.shape[1] and np.isfinite(raw).all()
    return (raw if keeps_type else raw.astype(float)) if fits else None
