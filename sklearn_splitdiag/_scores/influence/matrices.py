"""The targets and a model's outputs as the formulas take them: rows × columns."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..._pilots.outputs import Outputs
from ..._table.containers import as_columns
from .metrics import Output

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
        numbers = pd.to_numeric(values.ravel(), errors="coerce").astype(float)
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
    return values if keeps_type else values.astype(float)
