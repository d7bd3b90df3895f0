"""Find the row of the table that each returned row was made for."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..._exceptions import quote
from ..._table import containers
from ..._table.altering import dense, index_columns, is_numbered
from .alterations import Alteration

Columns = Mapping[Hashable, Any]


class UnmatchedRows(ValueError):
    """The returned rows cannot be told apart, so nothing can be compared."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            "The rows that make_features returns cannot be matched to those of data: "
            f"{reason}. Pass key=, the name of a column that identifies each row, or a "
            "list such as key=['shop', 'date'], and keep it in the output."
        )


class ByLabel:
    """Matches rows by their `keys` or, if there are none, by their index.

    Rows that the `first` output adds at times of their own, as resampling does, are
    numbered after those of the table, and `times` is extended to them.
    """

    is_certain = True

    def __init__(
        self,
        parts: list[np.ndarray],
        keys: list[Hashable],
        first: tuple[Any, Columns],
        times: np.ndarray | None,
    ) -> None:
        self.keys, self.labels, self.times = keys, _labels(parts), times
        # Each copy of a numbered table is numbered afresh.
        self.is_renumbered = (
            not keys and len(parts) == 1 and is_numbered(pd.Index(parts[0]))
        )
        returned = self._parts(*first)
        is_new = self.labels.get_indexer(_labels(returned)) < 0
        for level, (own, theirs) in enumerate(zip(parts, returned, strict=True)):
            if times is not None and is_new.any() and _are_times(own, theirs, times):
                self.labels = self.labels.append(_labels(returned)[is_new].unique())
                added = self.labels[len(own) :].get_level_values(level)
                self.times = np.r_[times, added - own[0] + times[0]]
                return
        if is_new.any():
            raise UnmatchedRows(f"some have {self._subject} that data does not hold")

    def rows(self, table: Any, columns: Columns, alteration: Alteration) -> np.ndarray:
        rows = self.labels.get_indexer(_labels(self._parts(table, columns)))
        if self.is_renumbered and alteration.kept is not None:
            rows = np.append(alteration.kept, -1)[
                np.minimum(rows, len(alteration.kept))
            ]
        if np.bincount(rows[rows >= 0]).max(initial=0) > 1:
            raise UnmatchedRows(f"some have {self._subject} in common")
        return rows

    @property
    def _subject(self) -> str:
        return f"a value of {quote(self.keys)}" if self.keys else "an index label"

    def _parts(self, table: Any, columns: Columns) -> list[np.ndarray]:
        levels = index_columns(table)
        if not self.keys:
            return list(levels.values())
        return [dense({**levels, **columns}[key]) for key in self.keys]


class ByPosition:
    """Matches rows by position, if columns that come back do not say otherwise."""

    def __init__(self, inputs: Columns, times: np.ndarray | None, n_rows: int) -> None:
        self.inputs, self.times, self.n_rows = inputs, times, n_rows
        self.is_certain = False

    def rows(self, table: Any, columns: Columns, alteration: Alteration) -> np.ndarray:
        kept = np.arange(self.n_rows) if alteration.kept is None else alteration.kept
        if (count := containers.count_rows(table, "X")) != len(kept):
            raise UnmatchedRows(
                f"{count:,} came back for {len(kept):,} when {alteration.words}"
            )
        # The numbers of an array's columns, or of a fresh index, name nothing.
        returned = {**index_columns(table), **columns}
        names = [n for n in self.inputs if isinstance(n, str) and n in returned]
        given = {
            name: self.inputs[name][alteration.donors[name][kept]]
            if name in alteration.donors
            else self.inputs[name][kept]
            for name in names
        }
        same = [given[n] for n in names if are_equal(given[n], returned[n]).all()]
        if identify_rows(same):
            self.is_certain = True
        elif moved := [n for n in names if is_rearranged(given[n], returned[n])]:
            raise UnmatchedRows(
                f"{moved[0]!r} came back in another order when {alteration.words}"
            )
        return kept


def identify_rows(columns: list[np.ndarray]) -> bool:
    return any(pd.Index(values).is_unique for values in columns) or (
        len(columns) > 1 and _labels(columns).is_unique
    )


def are_equal(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (values == others) | (pd.isna(values) & pd.isna(others))


def is_rearranged(values: np.ndarray, others: np.ndarray) -> bool:
    """Whether two columns hold the same cells, in different orders."""
    if are_equal(values, others).all():
        return False
    codes = pd.factorize(np.r_[values, others], use_na_sentinel=False)[0]
    return np.array_equal(*np.sort(codes.reshape(2, -1)))


def _labels(columns: Iterable[np.ndarray]) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays(list(columns))


def _are_times(own: np.ndarray, returned: np.ndarray, times: np.ndarray) -> bool:
    if own.dtype == object or returned.dtype == object:
        return False
    return np.allclose(own - own[0], times - times[0], rtol=0, atol=1e-3)
