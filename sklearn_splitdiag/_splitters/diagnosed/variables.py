"""Each unit's balancing variables, whose sum over a balanced part is near zero.

They are two blocks of equal weight. One holds where the unit's rows lie in each column,
and the other how hard and how outlying they are.
"""

import numpy as np
from scipy import sparse

from ..._table.coding import common_levels, orthonormal_basis, standardise
from ..._table.model import Column, Table

# These bound the cost of a swap. Past them, columns are reduced and bins are coarser.
_MOST_COLUMNS = 500
_MOST_BINS = 4096
# A column that is nearly constant must not make its few odd rows weigh a lot.
_LEAST_VARIANCE = 0.1
# The most that one row may weigh, in standard deviations of a random part's sum.
_WILD = 1.5


def _bins(column: Column, count: int) -> np.ndarray:
    """Number a column's levels or quantile bins from 0, with missing values last."""
    if column.has_levels:
        return common_levels(column)
    ordered = np.sort(column.values)
    present = np.searchsorted(ordered, np.nan)
    edges = np.unique(ordered[np.arange(1, count + 1) * present // count - 1])
    if edges[0] == edges[-1] > ordered[0]:
        edges = np.append(ordered[np.searchsorted(ordered, edges[0]) - 1], edges)
    return np.searchsorted(edges, column.values)


def _capped(values: np.ndarray, n_tested: int) -> np.ndarray:
    """Cap the values that no choice of the other rows could make up for."""
    for _ in range(30):
        cap = values.mean() + _WILD * values.std() * np.sqrt(n_tested)
        if values.max() <= 1.01 * cap:
            break
        values = np.minimum(values, cap)
    return standardise(values.round(12))


class BalancingVariables:
    """Keeps the units' histograms sparse, and expands a few at a time."""

    def __init__(
        self, table: Table, units: np.ndarray, losses: np.ndarray, n_tested: int
    ) -> None:
        n = table.n_rows
        basis = orthonormal_basis(table.dense_columns, n).matrix
        leverage = n * np.einsum("ij,ij->i", basis, basis)
        columns = list(table.dense_columns)
        if len(columns) > _MOST_COLUMNS:
            leading = enumerate(basis.T[-_MOST_COLUMNS:])
            columns = [Column(i, "number", values) for i, values in leading]
            columns += table.targets[:_MOST_COLUMNS]
        del basis
        hard = np.column_stack(
            [_capped(v, n_tested) for v in (*losses.T, *np.sqrt(losses.T), leverage)]
        )
        hard *= (1 if losses.size else 0.5) / np.sqrt(hard.shape[1])

        count = int(np.clip(np.sqrt(n) / 2, 16, 128))
        count = max(4, min(count, _MOST_BINS // len(columns)))
        cells = np.empty((n, len(columns)), dtype=np.int32)
        shares: list[np.ndarray] = []
        weights, cumulative = [], []
        for position, column in enumerate(columns):
            codes = _bins(column, count)
            share = np.bincount(codes) / n
            cells[:, position] = codes + sum(map(len, shares))
            inside = share if column.has_levels else share.cumsum()
            variance = max(inside @ (1 - inside), _LEAST_VARIANCE)
            shares.append(share)
            weights.append(np.full(len(share), (variance * len(columns)) ** -0.5))
            cumulative.append(np.full(len(share), not column.has_levels))
        self.shares = np.concatenate(shares)
        self.weights = np.concatenate(weights)
        self.is_cumulative = np.concatenate(cumulative)
        self.sizes = np.bincount(units)
        self.counts = sparse.csr_array(
            (
                np.ones(cells.size, dtype=np.float32),
                cells.reshape(-1),
                np.arange(n + 1, dtype=np.int32) * len(columns),
            ),
            shape=(n, len(self.shares)),
        )
        self.hard = hard.astype(np.float32)
        if not np.array_equal(units, np.arange(n)):
            members = _summing(units, len(self.sizes))
            self.counts, self.hard = members @ self.counts, members @ self.hard

    def _expand(
        self, counts: np.ndarray, sizes: np.ndarray, hard: np.ndarray
    ) -> np.ndarray:
        excess = counts - sizes[:, None] * self.shares
        # A column's excesses sum to zero, so one running sum serves all columns.
        np.copyto(excess, excess.cumsum(axis=1), where=self.is_cumulative)
        excess *= self.weights
        return np.hstack([excess, hard], dtype=np.float32)

    def of_units(self, units: np.ndarray) -> np.ndarray:
        return self._expand(
            self.counts[units].toarray(), self.sizes[units], self.hard[units]
        )

    def of_parts(self, labels: np.ndarray, n_parts: int) -> np.ndarray:
        members = _summing(labels, n_parts)
        counts = (members @ self.counts).toarray()
        return self._expand(counts, members @ self.sizes, members @ self.hard)


def _summing(owners: np.ndarray, count: int) -> sparse.csr_array:
    """Make the matrix that sums rows by their owner."""
    ones, starts = np.ones(len(owners), dtype=np.float32), np.arange(len(owners) + 1)
    index = owners.astype(np.int32), starts.astype(np.int32)
    return sparse.csc_array((ones, *index), shape=(count, len(owners))).tocsr()
