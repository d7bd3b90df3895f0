"""Three rows on one straight line, which is the mark of SMOTE and of mixing rows."""

import numpy as np
from scipy import stats

from ..columns import is_whole
from .points import Points

_MOST_COLUMNS = 32
_MOST_ON_LINE = 0.03
# How far off the line a row may be, for the line's length, to get a closer look.
_TOLERANCE = 1e-4
# Rows on a grid line up too, but at simple fractions of the way.
_DENOMINATORS = np.arange(1, 61)
_UNDER_ONE = 1 - 1e-6
# Whole numbers lie between two rows by chance, but seldom strictly so in three columns.
_LEAST_INSIDE = 3
# A class's share of such rows, its ratio to another's, and the chance of that. Real
# tables that were balanced by dropping rows reached none of these together.
_LEAST_RATE, _TIMES_OTHER, _CHANCE = 0.08, 3.0, 0.01


def _rounding(values: np.ndarray) -> float:
    """Bound the rounding error of a column, which may have been kept as float32."""
    sample = values[:: 1 + len(values) // 1000]
    sample = sample[np.isfinite(sample)]
    is_single = np.array_equal(sample, sample.astype(np.float32))
    return float(np.abs(sample).max(initial=0) * (2e-7 if is_single else 1e-10))


class Segments:
    """The columns in which rows can show that they are exactly in line."""

    def __init__(
        self, points: Points, classes: np.ndarray | None, may_be_resampled: bool
    ) -> None:
        self.points, self.scale, self.classes = points, points.scale, classes
        table_columns = points.columns
        numbers = [i for i, c in enumerate(table_columns) if c.kind == "number"]
        numbers = numbers[:: 1 + len(numbers) // (8 * _MOST_COLUMNS)]
        whole = [i for i in numbers if is_whole(table_columns[i])]
        self.whole = np.array(whole[:_MOST_COLUMNS], dtype=int)
        columns = np.setdiff1d(numbers, whole).astype(int)
        columns = columns[:: 1 + len(columns) // (2 * _MOST_COLUMNS)]
        if len(columns):
            # Any three rows are in line in a column and its multiple.
            sample = points.sample[:, columns] * self.scale[columns]
            # Coarse ones come first: rows of one group are in line in x and x - mean.
            order = np.argsort([len(np.unique(v)) for v in sample.T], kind="stable")
            triangle = np.linalg.qr((sample - sample.mean(axis=0))[:, order], mode="r")
            sizes = np.abs(np.diag(triangle))
            columns = columns[order[: len(sizes)][sizes > 1e-3 * sizes.max()]]
        self.columns = columns
        # Two columns of fractions show the lines exactly.
        self.may_be_truncated = (
            may_be_resampled
            and len(columns) < 2
            and len(whole) + len(columns) >= _LEAST_INSIDE
        )
        self.rounding = np.array([_rounding(table_columns[i].values) for i in columns])

    def through(
        self, queries: np.ndarray, neighbours: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give a row in line with each query, or -1, and whether it is the middle."""
        if not self.may_be_truncated:
            return self._exactly_through(queries, neighbours)
        partners = self._between_truncated(queries, neighbours)
        partners[~self._in_suspect_class(queries, partners >= 0)] = -1
        return partners, partners >= 0

    def _between_truncated(
        self, queries: np.ndarray, neighbours: np.ndarray
    ) -> np.ndarray:
        """Give one of two rows of its class that each query lies between, or -1.

        imbalanced-learn casts its rows back to the table's integers, toward zero.
        """
        assert self.classes is not None
        first, second = np.triu_indices(neighbours.shape[1], 1)
        is_same_class = self.classes[neighbours] == self.classes[queries, None]
        columns = np.r_[self.whole, self.columns]
        is_same_class &= self._steps(queries[:, None], neighbours, columns).any(axis=2)
        # The part of the way from the first row to the second that all columns allow.
        start, stop = (
            np.zeros((len(queries), len(first))),
            is_same_class[:, first] * 1.0,
        )
        stop *= is_same_class[:, second]
        n_inside = np.zeros(stop.shape, dtype=int)
        roundings = np.r_[0 * self.whole, self.rounding]
        for column, rounding in zip(columns, roundings, strict=True):
            values = self.points.columns[column].values
            own, ends = values[queries, None], values[neighbours]
            low, high = own - rounding, own + rounding
            if column in self.whole:
                low, high = own - _UNDER_ONE * (own <= 0), own + _UNDER_ONE * (own >= 0)
            origin, step = ends[:, first], ends[:, second] - ends[:, first]
            stop[(step == 0) & (origin != own)] = 0
            n_inside += (own != origin) & (own != origin + step)
            bounds = np.where(step == 0, np.nan, [low - origin, high - origin] / step)
            start, stop = np.fmax(start, bounds.min(0)), np.fmin(stop, bounds.max(0))
        fits = (stop - start > 1e-12) & (n_inside >= _LEAST_INSIDE)
        partners = neighbours[np.arange(len(queries)), first[fits.argmax(axis=1)]]
        return np.where(fits.any(axis=1), partners, -1)

    def _in_suspect_class(self, queries: np.ndarray, found: np.ndarray) -> np.ndarray:
        """Mark the classes with far more rows found than another. Chance finds many."""
        assert self.classes is not None
        labels = self.classes[queries]
        seen, hits = np.bincount(labels), np.bincount(labels, found)
        # The class with the fewest found, of those that are large enough to tell.
        rates = hits / np.maximum(seen, 1)
        least = np.argmin(np.where(2 * seen >= seen.max(), rates, np.inf))
        pvalues = stats.hypergeom.sf(
            hits - 1, seen + seen[least], hits + hits[least], seen
        )
        is_suspect = (rates >= np.maximum(_LEAST_RATE, _TIMES_OTHER * rates[least])) & (
            pvalues * len(seen) ** 2 <= _CHANCE
        )
        return is_suspect[labels]

    def _exactly_through(
        self, queries: np.ndarray, neighbours: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        partners, is_between = (
            np.full(len(queries), -1),
            np.zeros(len(queries), dtype=bool),
        )
        if len(self.columns) < 2:
            return partners, is_between
        steps = (
            self._steps(queries[:, None], neighbours, self.columns)
            * self.scale[self.columns]
        )
        products = steps @ steps.transpose(0, 2, 1)
        first, second = np.triu_indices(neighbours.shape[1], 1)
        a, b, ab = (
            products[:, first, first],
            products[:, second, second],
            products[:, first, second],
        )
        longest = np.maximum(np.maximum(a, b), a + b - 2 * ab)
        shortest = np.minimum(np.minimum(a, b), a + b - 2 * ab)
        area = a * b - ab**2
        query, pair = np.nonzero(
            (area <= (_TOLERANCE * longest) ** 2) & (shortest > 1e-5 * longest)
        )
        one, other = neighbours[query, first[pair]], neighbours[query, second[pair]]
        a, b, ab, longest, shortest = (
            v[query, pair] for v in (a, b, ab, longest, shortest)
        )
        along, own = (ab / a)[:, None], queries[query]
        step = self._steps(own, one, self.columns)
        off = self._steps(own, other, self.columns) - along * step
        # The error in `along` is that of the column with the least precise step.
        error = (self.rounding * self.scale[self.columns]).max() / np.sqrt(a)[:, None]
        kept = (
            np.abs(off) <= (1 + np.abs(along)) * (self.rounding + error * np.abs(step))
        ).all(axis=1)
        kept &= np.count_nonzero(step, axis=1) >= 2
        multiples = np.sqrt(shortest / longest)[:, None] * _DENOMINATORS
        kept &= (np.abs(multiples - multiples.round()) > 1e-5 * _DENOMINATORS).all(
            axis=1
        )
        # Columns of integers are in line too, but for being rounded.
        off = self._steps(own, other, self.whole) - along * self._steps(
            own, one, self.whole
        )
        kept &= (np.abs(off) <= 1 + np.abs(along)).all(axis=1)
        if self.classes is not None:
            labels = self.classes[own]
            kept &= (self.classes[one] == labels) & (self.classes[other] == labels)
        # A line that holds many rows is a relation between columns, as of x and x * d.
        found = np.flatnonzero(kept)
        kept[found] = ~self._hold_many_rows(own[found], step[found])
        closer = np.where(a <= b, one, other)
        order = np.flatnonzero(kept)[np.argsort(-np.minimum(a, b)[kept])]
        partners[query[order]] = closer[order]
        is_between[query[kept & (ab < 0)]] = True
        return partners, is_between

    def _hold_many_rows(self, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        scale = self.scale[self.columns]
        sample = self.points.sample[:, self.columns] * scale
        sample = sample[:: 1 + len(sample) // 500]
        starts, directions = self.points.at(rows, self.columns) * scale, steps * scale
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        along = directions @ sample.T - (directions * starts).sum(axis=1, keepdims=True)
        squares = (
            (starts**2).sum(axis=1)[:, None]
            + (sample**2).sum(axis=1)
            - 2 * starts @ sample.T
        )
        on_line = (squares - along**2 <= 1e-9 * squares) & (squares > 1e-10)
        return on_line.sum(axis=1) >= max(_MOST_ON_LINE * len(sample), 12)

    def _steps(
        self, rows: np.ndarray, others: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        return self.points.at(others, columns) - self.points.at(rows, columns)
