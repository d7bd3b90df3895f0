"""Swap units between the parts of a random split, until every part is typical."""

import numpy as np
from scipy import sparse

from .._permutation.settings import Settings, Stream
from .._permutation.workers import one_blas_thread
from .._pilots.losses import row_losses
from .._schemes.base import Scheme
from .._table.coding import common_levels, orthonormal_basis, standardise
from .._table.model import Column, Table

# Units offered by each of two parts: wider windows find better swaps, more slowly.
_WINDOW = 32, 64
# Rounds trade time against balance. Set on the yardstick's tables.
_MOST_PAIRINGS = 20
_LEAST_ROUNDS = 60
# A unit is swapped only if it weighs under this share of a random part's imbalance.
_FREE = 0.1
# These bound the cost of a swap. Past them, columns are reduced and bins are coarser.
_MOST_COLUMNS = 500
_MOST_BINS = 4096
# A column that is nearly constant must not make its few odd rows weigh a lot.
_LEAST_VARIANCE = 0.1
# The most that one row may weigh, in standard deviations of a random part's sum.
_WILD = 1.5


class Balancer:
    """Shrinks the parts' sums of the balancing variables, within the scheme."""

    def __init__(self, table: Table, scheme: Scheme, settings: Settings) -> None:
        self.scheme, self.settings = scheme, settings
        layout, rng = scheme.layout, settings.rng(Stream.BALANCE)
        units = scheme.to_rows(np.arange(len(scheme.strata)))
        with one_blas_thread():
            losses = np.empty((table.n_rows, 0))
            if table.targets:
                losses = row_losses(table, units, rng, settings.workers)
            self.variables = BalancingVariables(table, units, losses, layout.smallest)
        # Swaps would drive a unit that outweighs a whole part out of the small parts.
        # It stays where chance put it, which keeps its chance fair.
        n_units, share = len(scheme.strata), layout.smallest / layout.n_rows
        sample = self.variables.of_units(rng.permutation(n_units)[:1000])
        usual = np.square(sample).sum(axis=1).mean()
        self.heaviest = usual * max(2, _FREE * n_units * share * (1 - share))

    def __call__(self, numbered: tuple[int, np.ndarray]) -> np.ndarray:
        """Balance the split with a given number, and give its rows' new labels."""
        scheme, n_parts = self.scheme, len(self.scheme.layout.sizes)
        rng = self.settings.rng(Stream.BALANCE, numbered[0])
        labels = scheme.to_units(numbered[1]).copy()
        # Each part's units, in order of stratum, so that a window finds its partners.
        order = rng.permutation(len(labels))
        order = order[np.lexsort((scheme.strata[order], labels[order]))]
        seats = np.split(order, np.bincount(labels, minlength=n_parts).cumsum()[:-1])
        strata = [scheme.strata[units] for units in seats]
        filled = [part for part in range(n_parts) if len(seats[part])]
        totals = self.variables.of_parts(labels, n_parts)
        rounds = int(_LEAST_ROUNDS + np.sqrt(len(labels)) / 2)
        with one_blas_thread():
            for _ in range(rounds * min(len(filled) - 1, _MOST_PAIRINGS)):
                drawn = rng.choice(filled, 2, replace=False)
                a, b = sorted(drawn, key=lambda part: len(seats[part]))
                here, there = _windows(strata[a], strata[b], rng)
                if len(there):
                    first, second = seats[a][here], seats[b][there]
                    self._swap(first, second, labels, totals)
                    seats[a][here], seats[b][there] = first, second
        return scheme.to_rows(labels)

    def _swap(
        self,
        first: np.ndarray,
        second: np.ndarray,
        labels: np.ndarray,
        totals: np.ndarray,
    ) -> None:
        """Make the best swaps between two windows of units, while they help."""
        a, b = labels[first[0]], labels[second[0]]
        both = self.variables.of_units(np.append(first, second))
        ours, theirs = np.split(both, [len(first)])
        norms = np.einsum("ij,ij->i", both, both)
        norms = np.where(norms > self.heaviest, np.inf, norms)
        distances = norms[: len(ours), None] + norms[len(ours) :] - 2 * ours @ theirs.T
        distances[~self.scheme.allowed_swaps(labels, first, second)] = np.inf
        while True:
            imbalance = totals[a] - totals[b]
            change = distances - (ours @ imbalance)[:, None] + theirs @ imbalance
            i, j = divmod(int(change.argmin()), len(second))
            # Earlier swaps of groups may have used up the slack in the sizes.
            pair = first[[i]], second[[j]]
            if change[i, j] >= -1e-6 or not self.scheme.allowed_swaps(labels, *pair):
                return
            totals[a] += theirs[j] - ours[i]
            totals[b] -= theirs[j] - ours[i]
            labels[first[i]], labels[second[j]] = b, a
            first[i], second[j] = second[j], first[i]
            distances[i] = distances[:, j] = np.inf


def _windows(
    strata: np.ndarray, other_strata: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Pick a run of seats in one part, and seats of the same strata in another."""
    width, other_width = _WINDOW
    start = int(rng.integers(-width // 2, len(strata) - width // 2))
    start = max(0, min(start, len(strata) - width))
    here = np.arange(start, min(start + width, len(strata)))
    low = np.searchsorted(other_strata, strata[here[0]])
    count = np.searchsorted(other_strata, strata[here[-1]], side="right") - low
    return here, low + rng.choice(count, min(count, other_width), replace=False)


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
        traits = (*losses.T, *np.sqrt(losses.T), leverage)
        hard = np.column_stack([_capped(values, n_tested) for values in traits])
        hard *= (1 if losses.size else 0.5) / np.sqrt(hard.shape[1])

        count = int(np.clip(np.sqrt(n) / 2, 16, 128))
        count = max(4, min(count, _MOST_BINS // len(columns)))
        cells = np.empty((n, len(columns)), dtype=np.int32)
        shares, scales, n_bins = [], [], 0
        for position, column in enumerate(columns):
            codes = _bins(column, count)
            shares.append(share := np.bincount(codes) / n)
            cells[:, position], n_bins = codes + n_bins, n_bins + len(share)
            inside = share if column.has_levels else share.cumsum()
            variance = max(inside @ (1 - inside), _LEAST_VARIANCE)
            scales.append((variance * len(columns)) ** -0.5)
        widths, self.shares = list(map(len, shares)), np.concatenate(shares)
        self.weights = np.repeat(scales, widths)
        self.is_cumulative = np.repeat([not c.has_levels for c in columns], widths)
        starts = np.arange(n + 1, dtype=np.int32) * len(columns)
        entries = np.ones(cells.size, dtype=np.float32), cells.reshape(-1), starts
        self.counts = sparse.csr_array(entries, shape=(n, n_bins))
        self.sizes = np.bincount(units)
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
        counts = self.counts[units].toarray()
        return self._expand(counts, self.sizes[units], self.hard[units])

    def of_parts(self, labels: np.ndarray, n_parts: int) -> np.ndarray:
        members = _summing(labels, n_parts)
        counts = (members @ self.counts).toarray()
        return self._expand(counts, members @ self.sizes, members @ self.hard)


def _summing(owners: np.ndarray, count: int) -> sparse.csr_array:
    """Make the matrix that sums rows by their owner."""
    return sparse.eye_array(count, dtype=np.float32, format="csc")[:, owners].tocsr()
