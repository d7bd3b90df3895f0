"""Count, for many splits at once, the masked rows in each of many sets of rows."""

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from .._schemes.batch import BYTE_MAX

# Large enough to hide NumPy's overhead, and small enough for the processor's cache.
BLOCK_CELLS, SETS_AT_ONCE = 2**18, 4096


class RowSets:
    """Sets of rows laid end to end: set i is `rows[bounds[i]:bounds[i + 1]]`."""

    def __init__(self, rows: np.ndarray, bounds: np.ndarray) -> None:
        self.rows = rows.astype(np.int32, copy=False)
        self.bounds = bounds
        # Pieces are short enough for their counts to fit in a byte.
        n_pieces = -(-np.diff(bounds) // BYTE_MAX)
        self.piece_bounds = np.append(0, np.cumsum(n_pieces))
        within = np.arange(n_pieces.sum()) - np.repeat(self.piece_bounds[:-1], n_pieces)
        starts = np.repeat(bounds[:-1], n_pieces) + BYTE_MAX * within
        self.pieces = np.append(starts, bounds[-1]).astype(np.int32)
        # The pieces of all rows end to end, and where each row's start.
        self._by_row: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def of_codes(cls, codes: np.ndarray) -> "RowSets":
        """Make one set of each code from 0 up. Negative codes are in none."""
        rows = np.flatnonzero(codes >= 0)
        bounds = np.append(0, np.cumsum(np.bincount(codes[rows])))
        return cls(rows[np.argsort(codes[rows], kind="stable")], bounds)

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.bounds)

    def _adder(
        self, n_rows: int, word: DTypeLike, *, by_row: bool = False
    ) -> sparse.sparray:
        """Make the matrix that sums each piece's rows: pieces × rows."""
        ones, shape = np.ones(len(self.rows), word), (len(self.pieces) - 1, n_rows)
        if not by_row:
            return sparse.csr_array((ones, self.rows, self.pieces), shape)
        if self._by_row is None:
            adder = self._adder(n_rows, np.uint8, by_row=False).tocsc()
            pieces = adder.indices.astype(np.min_scalar_type(shape[0]))
            self._by_row = pieces, adder.indptr
        pieces, starts = self._by_row
        return sparse.csc_array((ones, pieces.astype(np.int32), starts), shape)

    def running(self, mask: np.ndarray) -> np.ndarray:
        """Count the masked rows up to each bound: (sets + 1) × splits."""
        n_splits = mask.shape[1]
        # If they pair up, two splits share each word. Neither can carry.
        word, wide = (np.uint8, np.int32) if n_splits % 2 else (np.uint16, np.int64)
        # Where the sets hold most rows, the mask is read in order: jumping about in
        # one that outgrows the cache is several times slower.
        in_order = n_splits > 2 and 2 * len(self.rows) > len(mask)
        adder = self._adder(len(mask), word, by_row=in_order)
        totals = np.empty((len(self.pieces), n_splits), dtype=np.int32)
        totals[0] = 0
        totals[1:] = (adder @ mask.view(word)).view(np.uint8)
        np.cumsum(totals.view(wide), axis=0, dtype=wide, out=totals.view(wide))
        if len(self.piece_bounds) != len(totals) or not self.sizes.all():
            totals = totals.take(self.piece_bounds, axis=0)
        return totals

    def count(self, mask: np.ndarray) -> np.ndarray:
        """Count the masked rows in each set: sets × splits."""
        return np.diff(self.running(mask), axis=0)
