"""Hash rows, so that equal rows can be found without comparing them."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .._table.model import Column

# SplitMix64's multiplier and increment.
_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
# A sparse matrix's columns are salted from here, apart from the dense ones.
_FIRST_SPARSE_SALT = 2**30


def hash_cells(values: np.ndarray, salt: int | np.ndarray) -> np.ndarray:
    """Hash each value with its column's number, so that a row's hash is their sum."""
    hashes = _mix(_bits(values))
    hashes += (np.array(salt, dtype=np.uint64, ndmin=1) + np.uint64(1)) * _INCREMENT
    return _mix(hashes)


def hash_rows(
    columns: Sequence[Column], matrix: sparse.sparray | None = None
) -> np.ndarray:
    """Give equal rows, and in practice only those, equal hashes.

    Column i adds ``hash_cells(column.values, i)``. Subtract that to leave it out.
    """
    n_rows = len(columns[0].values) if matrix is None else matrix.shape[0]
    hashes = np.zeros(n_rows, dtype=np.uint64)
    for salt, column in enumerate(columns):
        hashes += hash_cells(column.values, salt)
    if matrix is not None:
        rows = matrix.tocsr()
        cells = hash_cells(rows.data, rows.indices + _FIRST_SPARSE_SALT)
        cells[rows.data == 0] = 0
        hashes += np.diff(np.append(np.uint64(0), cells.cumsum())[rows.indptr])
    return hashes


def sample_by_content(columns: Sequence[Column], size: int) -> np.ndarray:
    """Choose and order rows by their values alone, wherever in the table they lie."""
    keys = np.zeros(len(columns[0].values), dtype=np.uint64)
    for column in columns:
        keys += _bits(column.values)
        _mix(keys)
    last = min(size, len(keys)) - 1
    rows = np.argpartition(keys, last)[: last + 1]
    return rows[np.argsort(keys[rows])]


def _bits(values: np.ndarray) -> np.ndarray:
    # Adding zero gives -0.0 the bits of 0.0, and all NaNs are given one pattern.
    numbers = np.add(values, 0.0, dtype=np.float64)
    numbers[np.isnan(numbers)] = np.nan
    return numbers.view(np.uint64)


def _mix(bits: np.ndarray) -> np.ndarray:
    """Scramble in place, one to one. The shifts carry the high bits down."""
    bits ^= bits >> np.uint64(32)
    bits *= _MULTIPLIER
    bits ^= bits >> np.uint64(29)
    return bits
