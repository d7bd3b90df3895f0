"""A target that keeps more or less closely to its linear prediction from X."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._pilots.ridge import ridge_slopes
from ..._statistics.ranks import Ranks
from ..._table.coding import code_columns
from ..._table.model import Column
from ..contrast import Prepared
from ..pooled import ColumnScores, Pooled
from .relation import Closeness, Offset

# As for other relations.
CHANCE = 0.01
# Each class of each target is two more contrasts, which cost time and power.
_MOST_CLASSES = 8
_MOST_TARGETS = 32
_PREDICTION = "its linear prediction from the features"


def predictions(
    features: Sequence[Column], targets: Sequence[ColumnScores]
) -> Iterator[ColumnScores]:
    """Score each target's prediction by ridge regression on the pooled rows."""
    X = code_columns(features, len(targets[0].scores)).matrix
    y = np.column_stack([target.scores for target in targets]).astype(float)
    slopes = ridge_slopes(X.T @ X, X.T @ y, 1 + X.shape[1])
    for target, predicted in zip(targets, (X @ slopes).T, strict=True):
        yield ColumnScores(target.column, Ranks(predicted.round(9)).normal_scores)


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    table = pooled.table
    columns = table.targets[:_MOST_TARGETS]
    targets = [t for column in columns for t in pooled.scores_of(column, _MOST_CLASSES)]
    if targets and table.features:
        fits = predictions(table.features, targets)
        for target, fit in zip(targets, fits, strict=True):
            for kind in (Closeness, Offset):
                yield kind(target, fit, second_name=_PREDICTION).prepared()
