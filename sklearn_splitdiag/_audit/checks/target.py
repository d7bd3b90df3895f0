"""A target that keeps more or less closely to its linear prediction from X."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve

from ..._table.coding import code_columns
from ..contrast import Prepared
from ..pooled import (
    Pooled,
    Ranks,
    Scored,
    level_scores,
)
from .relation import Agreement, Offset

# Each class of each target is two more contrasts, which cost time and power.
_MOST_CLASSES = 8
_MOST_TARGETS = 32
_PREDICTION = "its linear prediction from the features"


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    table = pooled.table
    targets: list[Scored] = []
    for column in table.targets[:_MOST_TARGETS]:
        if column.has_levels:
            targets += level_scores(column, _MOST_CLASSES)
        elif column.values_differ:
            targets.append(Scored(column, pooled.amounts[column].scores))
    if not targets or not table.features:
        return
    X = code_columns(table.features, table.n_rows).matrix
    y = np.column_stack([target.scores for target in targets]).astype(float)
    ridge = (1 + X.shape[1]) * np.eye(X.shape[1])
    slopes = solve(X.T @ X + ridge, X.T @ y, assume_a="pos")
    for target, predicted in zip(targets, (X @ slopes).T, strict=True):
        fit = Scored(target.column, Ranks(predicted.round(9)).scores)
        for kind in (Agreement, Offset):
            yield kind(target, fit, second_name=_PREDICTION).prepared()
