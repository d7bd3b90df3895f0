"""Siblings that no column names: alike in many columns, and in their residuals."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from ...._pilots.smooth import Basis, Fit, rank_shares, residuals_by_fold
from .residuals import Agreement, entity_effects, tamed
from .rows import Rows, some, take
from .similarity import Similarity

# With fewer columns, siblings cannot be told from a surface that bends.
LEAST_COLUMNS = 3
_PILOT_ROWS = 3000
_NULL_ROWS = 600
_CLOSEST = 3
# Set between the harmful panels and the tables of independent rows in the benchmark.
_LEAST_CORRELATION, _LEAST_INFORMED, _LEAST_SUM = 0.38, 0.14, 0.66
# The share of y's variance that they must explain falls as that sum rises.
_SUMS, _LEAST_EXPLAINED = (0.66, 0.8, 1.0, 1.3), (0.05, 0.035, 0.02, 0.003)
# The least clumping is three standard errors above the zero of independent columns.
# It rises where the edge of a neighbourhood agrees by these shares of what its middle
# does, as on a smooth surface.
_EDGE_SHARES, _LEAST_CLUMPING = (0.4, 0.55, 0.7), (0.07, 0.22, 0.9)
# It rises as well where they explain little.
_EXPLAINED, _CLUMPING_IF_LITTLE = (0.015, 0.04), (0.2, 0.07)
_LEAST_Z = 5.0


@dataclass(frozen=True, eq=False)
class Relatives:
    """Some rows with their closest others, and the residuals of all of them."""

    # Lines of a row and its closest others, closest first.
    sets: np.ndarray
    # From a pilot that saw neither the row nor its neighbourhood.
    residuals: np.ndarray
    # From a pilot that saw all but the row itself. Smooth signal is gone from these.
    informed: np.ndarray
    # The mean residual at the edge of the neighbourhood.
    edge: np.ndarray

    def where(self, kept: np.ndarray) -> "Relatives":
        return Relatives(
            self.sets[kept], self.residuals[kept], self.informed[kept], self.edge[kept]
        )

    @cached_property
    def agreement(self) -> Agreement:
        return _with_closest(self.residuals)


def _with_closest(residuals: np.ndarray) -> Agreement:
    """Compare with the closest row, or the closest few if entities are that large."""
    own, others = residuals[:, 0], residuals[:, 1:]
    options = Agreement.of(own, others[:, 0]), Agreement.of(own, others.mean(axis=1))
    return max(options, key=lambda agreement: agreement.correlation)


class Siblings:
    """A similarity fitted to a table, and what its nearest rows say about y."""

    def __init__(self, rows: Rows, rng: np.random.Generator) -> None:
        self.rows, self.rng = rows, rng
        # Each query is compared with every row, so a long table gets fewer.
        self.n_queries = 600 if len(rows) <= 20_000 else 300
        self.reach = int(np.clip(len(rows) // 20, 8, 48))
        self.plain = Similarity.of(rows.inputs, rng)
        guides = some(np.arange(len(rows)), self.n_queries // 2, rng)
        near = self.plain.neighbours(guides, min(30, 2 * self.reach))[0]
        sample, sets, _ = self._sample(np.column_stack([guides, near]))
        basis = Basis.additive(take(rows.inputs, sample), len(sample))
        residuals = residuals_by_fold(basis, rows.y[sample], np.arange(len(sample)) % 5)
        guided = self.plain.guided_by(sample[sets], residuals[sets])
        self.similarity = guided.sharpened(guides[: self.n_queries // 4])

    def _sample(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give the sets' rows with a random sample, the sets in it, and that sample."""
        drawn = some(np.arange(len(self.rows)), _PILOT_ROWS, self.rng)
        sample = np.union1d(drawn, sets)
        return sample, np.searchsorted(sample, sets), np.isin(sample, drawn)

    def relatives(self, queries: np.ndarray, entities: list[np.ndarray]) -> Relatives:
        sets = np.column_stack(
            [queries, self.similarity.neighbours(queries, self.reach)[0]]
        )
        sample, places, drawn = self._sample(sets)
        y = self.rows.y[sample]
        basis = Basis.additive(take(self.rows.inputs, sample), len(sample))
        if entities:
            errors = residuals_by_fold(basis, y, np.arange(len(y)) % 5)
            y = y - entity_effects(
                errors, [codes[self.rows.positions[sample]] for codes in entities]
            )
        fit = Fit(basis.with_interactions(y, self.rng), y, drawn)
        closest = np.s_[:, : 1 + _CLOSEST]
        residuals = fit.residuals_without(places)
        informed = fit.residuals_without(places[closest].reshape(-1, 1))
        shape = residuals[closest].shape
        own, informed = (
            tamed(r.reshape(-1, y.shape[1])).reshape(shape)
            for r in (residuals[closest], informed)
        )
        return Relatives(
            sets[closest],
            own,
            informed,
            tamed(residuals[:, -(self.reach // 4) :].mean(axis=1)),
        )

    def give_y_away(self, relatives: Relatives, strictness: float = 1.0) -> bool:
        """Whether the relatives share their residuals, and do so as siblings."""
        agreement, informed = relatives.agreement, _with_closest(relatives.informed)
        total = agreement.correlation + informed.correlation
        explained = float(np.interp(total, _SUMS, _LEAST_EXPLAINED))
        if not (
            agreement.reaches(_LEAST_CORRELATION, _LEAST_Z, explained)
            and informed.correlation >= _LEAST_INFORMED
            and total >= _LEAST_SUM
        ):
            return False
        at_edge = Agreement.of(relatives.residuals[:, 0], relatives.edge).correlation
        least = max(
            np.interp(at_edge / agreement.correlation, _EDGE_SHARES, _LEAST_CLUMPING),
            np.interp(agreement.explained, _EXPLAINED, _CLUMPING_IF_LITTLE),
        )
        return any(value >= strictness * least for value in self.clumping())

    def clumping(self) -> Iterator[float]:
        """How much closer rows are to their nearest than in a table without clumps.

        That table has the same columns and rank correlations. The unit is its step in
        similarity from the nearest row to the edge of the neighbourhood.
        """
        bins, rng = self.plain.bins, self.rng
        sample = bins[some(np.arange(len(bins)), 5000, rng)].astype(float)
        normal = np.array([ndtri(rank_shares(column)) for column in sample.T])
        normal /= np.maximum(np.linalg.norm(normal, axis=1, keepdims=True), 1e-12)
        variances, directions = np.linalg.eigh(normal @ normal.T)
        mixing = (directions * np.sqrt(np.maximum(variances, 0))).astype(np.float32)
        # A small table's null is noisy, and cheap to draw again.
        smooth = [
            _smoothed(bins, mixing, rng) for _ in range(max(_NULL_ROWS // len(bins), 1))
        ]
        queries = some(np.arange(len(bins)), self.n_queries, rng)
        for similarity in (self.plain, self.similarity):
            real = similarity.neighbours(queries, self.reach)[1].mean(axis=0)
            null = np.vstack(
                [
                    replace(similarity, bins=each).neighbours(queries, self.reach)[1]
                    for each in smooth
                ]
            )
            excess = real - null.mean(axis=0)
            # Fitted weights pick out any dense region, which raises the edge as well.
            edge = 0 if similarity is self.plain else excess[-1]
            if (step := np.mean(null[:, 0] - null[:, -1])) > 0:
                yield float((excess[0] - edge) / step)


def _smoothed(
    bins: np.ndarray, mixing: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Deal each column's bins anew, in the order of correlated normal draws."""
    drawn = mixing @ rng.standard_normal(bins.T.shape, dtype=np.float32)
    smooth = np.empty_like(bins)
    for position, column in enumerate(drawn):
        smooth[np.argsort(column), position] = np.sort(bins[:, position], kind="stable")
    return smooth
