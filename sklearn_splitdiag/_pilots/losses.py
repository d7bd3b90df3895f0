"""How hard each row is to predict, by cheap models that never see that row."""

import numpy as np
import pandas as pd

from .._permutation.workers import Workers
from .._table.coding import N_COMPONENTS, code_columns, leading_components
from .._table.model import Table
from .models import FOREST, LINEAR, NEIGHBOURS

# Past this many targets, one summed loss is easier to balance than one for each.
_SEPARATE_TARGETS = 8
_PILOTS = LINEAR, NEIGHBOURS, FOREST


def _targets(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Code y, and give the 0/1 matrix that sums its columns' losses by target."""
    coded = code_columns(table.targets, table.n_rows)
    y = coded.matrix
    if y.shape[1] > N_COMPONENTS:
        y = leading_components(y)
    elif 0 < len(set(coded.sources)) <= _SEPARATE_TARGETS:
        owners = pd.factorize(pd.Series(coded.sources, dtype=object))[0]
        return y, np.eye(owners.max() + 1)[owners]
    return y, np.ones((y.shape[1], 1))


def row_losses(
    table: Table, units: np.ndarray, rng: np.random.Generator, workers: Workers
) -> np.ndarray:
    """Give each row's squared loss, by the mean and by each pilot: rows × losses."""
    y, by_target = _targets(table)
    X = code_columns(table.features, table.n_rows).matrix.astype(np.float32, order="C")
    losses = [y**2 @ by_target]
    if not X.size or not y.size:
        return losses[0]
    bounds = y.min(axis=0), y.max(axis=0)
    for pilot in workers.progress("Fitting pilot models", len(_PILOTS), _PILOTS):
        sums, counts = np.zeros(y.shape), np.zeros((len(y), 1))
        for rows, predicted in pilot.predictions(X, y, units, rng):
            errors = np.clip(predicted, *bounds) - y[rows]
            sums[rows] += errors if pilot.is_ensemble else errors**2
            counts[rows] += 1
        mean = sums / counts
        losses.append((mean**2 if pilot.is_ensemble else mean) @ by_target)
    return np.hstack(losses)
