"""Rows as points, read from the table's own columns, which are never copied whole."""

import numpy as np

from ..._statistics.neighbours import highest_scoring
from ..._table.model import Column
from .matches import places_among

_SAMPLE_ROWS = 5000
_HUGE = 1e150


class Points:
    """Centred rows. `scale` turns each column into standard units."""

    def __init__(self, columns: list[Column], rng: np.random.Generator) -> None:
        self.columns, self.n_rows = columns, len(columns[0].values)
        self.values = [_as_numbers(column, rng) for column in columns]
        self.centre = np.zeros(len(columns))
        self.sample = self.at(
            np.arange(0, self.n_rows, 1 + self.n_rows // _SAMPLE_ROWS)
        )
        self.centre = self.sample.mean(axis=0)
        self.sample -= self.centre
        spread = self.sample.std(axis=0)
        # A rare value may have escaped the sample.
        for place in np.flatnonzero(spread == 0):
            spread[place] = self.values[place].std() or 1
        self.scale = 1 / np.clip(spread, 1 / _HUGE, _HUGE)

    def at(self, rows: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        """Give the points of an array of rows, with the columns on a last axis."""
        places = np.arange(len(self.values)) if columns is None else columns
        cells = np.array([self.values[place][rows] for place in places])
        cells = np.moveaxis(cells.reshape(len(places), *rows.shape), 0, -1)
        return np.clip(cells, -_HUGE, _HUGE, out=cells) - self.centre[places]

    def neighbours(
        self,
        queries: np.ndarray,
        reference: np.ndarray,
        weights: np.ndarray,
        count: int,
    ) -> np.ndarray:
        """Give each query's nearest other rows of the reference, nearest first."""
        # A product with this is the squared distance, less the query's own length.
        own = np.vstack([(self.at(queries) * weights).T, np.full(len(queries), -0.5)])

        def scores(block: slice) -> np.ndarray:
            points = self.at(reference[block]) * weights
            return (
                np.column_stack([points, np.einsum("ij,ij->i", points, points)]) @ own
            )

        sizes = len(reference), len(queries), count
        places = places_among(queries, reference)
        return reference[highest_scoring(scores, *sizes, own=places)[0]]


def _as_numbers(column: Column, rng: np.random.Generator) -> np.ndarray:
    """Number levels at random. Missing and infinite values go past the others."""
    values = column.values
    if column.has_levels:
        codes = column.codes()
        return rng.permutation(codes.max() + 1)[codes].astype(float)
    if (finite := np.isfinite(values)).all():
        return values
    present = values[finite] if finite.any() else np.zeros(1)
    step = 2 * (present.std() or 1) * np.where(values > 0, 1, -1)
    return np.where(finite, values, present.mean() + step)
