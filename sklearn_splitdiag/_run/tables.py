"""Tables known by their content, since the steps between calls keep no identity."""

import math
from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._table.containers import as_columns, is_frame, take_rows

# Bytes of copies in all, of one table, and of the sample of a larger one.
_LIMIT, _LARGEST, _SAMPLE = 128_000_000, 32_000_000, 4_000_000
_LIMITS = "32 MB each, 128 MB in all"
# Cells that are hashed at once, so that hashing takes no memory to speak of.
_BLOCK = 500_000


class UnknownError(Exception):
    """The run cannot show something. The message says why, for the user."""


class Table:
    """A hash of each row, and a copy of the `kept` rows: all, a sample, or none."""

    def __init__(self, data: Any, hashes: np.ndarray, key: Hashable) -> None:
        self.hashes, self.key, self.width = hashes, key, _width(data)
        self.names = [*getattr(data, "columns", [getattr(data, "name", None)])]
        self.index: Any = getattr(data, "index", None)
        self.kept: np.ndarray | None = None
        if _bytes(data) > _LARGEST:
            # By content, so that a row's copies in other tables are kept with it.
            step = _bytes(data) // _SAMPLE | 1
            self.kept = np.flatnonzero(hashes % step == 0)[: 2 * len(self) // step]
        self.copy = data.copy() if self.kept is None else take_rows(data, self.kept)

    def __len__(self) -> int:
        return len(self.hashes)

    @cached_property
    def numbers(self) -> np.ndarray:
        """The copy as `as_numbers` gives it. A sparse one has no columns to show."""
        if sparse.issparse(self.copy):
            return np.empty((self.copy.shape[0], 0), dtype=np.float32)
        return as_numbers(self.copy)


@dataclass(frozen=True, eq=False)
class Rows:
    """Some of a table's rows, or all, as they were used at some `time` of the run."""

    table: Table
    time: int
    chosen: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.table if self.chosen is None else self.chosen)

    @property
    def width(self) -> int:
        return self.table.width

    def take(self, rows: Any) -> "Rows":
        chosen = rows if self.chosen is None else self.chosen[rows]
        return Rows(self.table, self.time, chosen)

    @property
    def positions(self) -> np.ndarray:
        return np.arange(len(self)) if self.chosen is None else self.chosen.astype(int)

    @property
    def hashes(self) -> np.ndarray:
        return self.table.hashes[self.positions]

    @property
    def data(self) -> Any:
        """A fresh copy, since a model may write to its input."""
        if self.table.kept is not None:
            raise UnknownError(f"its tables are past the limit on copies ({_LIMITS})")
        return take_rows(self.table.copy, self.positions)

    def sample(self) -> tuple[Any, np.ndarray]:
        """Give the rows that there is a copy of, and their places among these."""
        if (kept := self.table.kept) is None or not len(kept):
            return self.data, np.arange(len(self))
        _, own, at = np.intersect1d(kept, self.positions, return_indices=True)
        return take_rows(self.table.copy, own), at


class Store:
    """Keeps each table once, and copies up to a limit."""

    def __init__(self) -> None:
        self.tables: dict[Hashable, Table] = {}
        self.held: dict[Hashable, list[Table]] = defaultdict(list)
        self.sizes: dict[Hashable, int] = defaultdict(int)

    def add(self, data: Any, place: Hashable) -> Table | None:
        """Give None for what is no table. Nothing is consumed or computed."""
        if (data := _plain(data)) is None:
            return None
        hashes = hash_rows(data)
        names = tuple(data.columns) if isinstance(data, pd.DataFrame) else data.dtype
        key: Any = hash(hashes.tobytes()), type(data), data.shape, hash(names)
        if key in self.tables and self.tables[key].copy.shape[0]:
            return self.tables[key]
        self.tables[key] = table = Table(data, hashes, key[0])
        self.held[place].append(table)
        self.sizes[place] += _bytes(table.copy)
        while sum(self.sizes.values()) > _LIMIT:
            # A loop loses its early tables, and not the table that it draws them from.
            greediest = max(self.held, key=lambda k: self.sizes[k] * len(self.held[k]))
            oldest = self.held[greediest].pop(0)
            self.sizes[greediest] -= _bytes(oldest.copy)
            oldest.kept = np.arange(0)
            oldest.copy = take_rows(oldest.copy, oldest.kept)
            vars(oldest).pop("numbers", None)
        return table


def _plain(data: Any) -> Any:
    if sparse.issparse(data):
        data = data.tocsr()
    elif is_frame(data) and not isinstance(data, pd.DataFrame):
        data = pd.DataFrame({k: pd.Series(v).array for k, v in as_columns(data, "X")})
    elif isinstance(data, list | tuple) and data and isinstance(data[0], str):
        data = np.array(data, dtype=object)
    elif not isinstance(data, pd.DataFrame | pd.Series):
        is_array = isinstance(data, list | tuple) or hasattr(data, "__array__")
        if not is_array or hasattr(data, "compute"):
            return None
        try:
            data = np.asarray(data)
        except (TypeError, ValueError, RuntimeError):
            return None
    return data if data.ndim and all(data.shape) else None


def _width(data: Any) -> int:
    return math.prod(data.shape[1:])


def _bytes(data: Any) -> int:
    if sparse.issparse(data):
        return data.data.nbytes + data.indices.nbytes
    return getattr(data, "nbytes", data.size * np.dtype(float).itemsize)


def as_numbers(data: Any) -> np.ndarray:
    """Give a matrix in single precision, which casts and rounding errors leave alone.

    A text or a date becomes an arbitrary number, the same in every table.
    """
    if isinstance(data, pd.Series):
        return _column(data).reshape(-1, 1)
    if isinstance(data, np.ndarray):
        data = data.reshape(len(data), _width(data))
        if data.dtype.kind in "biuf":
            with np.errstate(all="ignore"):
                # Adding zero turns -0 into 0.
                return np.add(data, 0, dtype=np.float32)
        data = pd.DataFrame(data.tolist() if data.dtype.names else data, dtype=object)
    frame = pd.DataFrame(data)
    if all(isinstance(t, np.dtype) and t.kind in "biuf" for t in set(frame.dtypes)):
        return as_numbers(frame.to_numpy())
    return np.column_stack([_column(cells) for _, cells in frame.items()])


def _column(cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind in "biuf":
        return as_numbers(cells.to_numpy(float, na_value=np.nan))
    try:
        codes, levels = pd.factorize(cells)
    except TypeError:
        codes, levels = pd.factorize(cells.map(repr))
    values = np.asarray(levels)
    if values.dtype.kind in "Obiuf":
        with suppress(TypeError, ValueError, OverflowError):
            return as_numbers(np.append(values.astype(float), np.nan)[codes])
    hashes = pd.util.hash_array(values, categorize=False).astype(np.uint32)
    # Without its top bits, no pattern is a NaN.
    return np.append((hashes >> 2).view(np.float32), np.float32("nan"))[codes]


@cache
def _weights(count: int) -> np.ndarray:
    return np.random.PCG64(0).random_raw(count) | np.uint64(1)


def hash_rows(data: Any) -> np.ndarray:
    """Zeros add nothing, so a sparse row has the hash of its dense twin."""
    weights, step = _weights(_width(data)), _BLOCK // max(_width(data), 1) + 1
    if sparse.issparse(data):
        bits = as_numbers(data.data).ravel().view(np.uint32).astype(np.uint64)
        return sparse.csr_array((bits, data.indices, data.indptr), data.shape) @ weights
    rows = getattr(data, "iloc", data)
    blocks = (rows[i : i + step] for i in range(0, max(len(data), 1), step))
    return np.concatenate([as_numbers(b).view(np.uint32) @ weights for b in blocks])
