"""Match the rows that feature code returns to the table's, and compare their cells."""

from collections.abc import Hashable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from ..._exceptions import quote
from ..._table import containers
from ..._table.altering import dense, index_columns, is_numbered, plain_columns

Columns = Mapping[Hashable, Any]
Names = list[Hashable]
Times = np.ndarray | None
# Sums taken in another order differ in their last digits, and variances in more.
_ROUNDING_STEPS, _SHARE_OF_SPREAD = 100, 1e-6
_labels = pd.MultiIndex.from_arrays


class Alteration(NamedTuple):
    """The rows that are `kept`, and whose cell each row takes in some columns.

    A `watched` row that moves has read what was `hidden`. `words` go after "when".
    `cut` is the step of time that the watched rows end with.
    """

    words: str
    hidden: Literal["target", "future", ""] = ""
    kept: np.ndarray | None = None
    donors: Mapping[Hashable, np.ndarray] = {}
    watched: np.ndarray | bool = True
    cut: int = 0
    # Honest code may refuse a table with holes in it, so its failure is only a note.
    may_fail: bool = False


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

    def __init__(self, given: Columns, keys: Names, first: Any, times: Times) -> None:
        parts = [given[key] for key in keys or given]
        self.keys, self.labels, self.times = keys, _labels(parts), times
        self.subject = f"a value of {quote(keys)}" if keys else "an index label"
        # Each copy of a numbered table is numbered afresh.
        self.is_renumbered = not (keys or parts[1:]) and is_numbered(pd.Index(parts[0]))
        returned = self._parts(first, plain_columns(first))
        is_new = self.labels.get_indexer(_labels(returned)) < 0
        for level, (own, theirs) in enumerate(zip(parts, returned, strict=True)):
            if times is not None and is_new.any() and _are_times(own, theirs, times):
                self.labels = self.labels.append(_labels(returned)[is_new].unique())
                added = self.labels[len(own) :].get_level_values(level)
                self.times = np.r_[times, added - own[0] + times[0]]
                return
        if is_new.any():
            raise UnmatchedRows(f"some have {self.subject} that data does not hold")

    def rows(self, table: Any, columns: Columns, alteration: Alteration) -> np.ndarray:
        rows = self.labels.get_indexer(_labels(self._parts(table, columns)))
        if self.is_renumbered and (kept := alteration.kept) is not None:
            rows = np.append(kept, -1)[np.minimum(rows, len(kept))]
        if np.bincount(rows[rows >= 0]).max(initial=0) > 1:
            raise UnmatchedRows(f"some have {self.subject} in common")
        return rows

    def _parts(self, table: Any, columns: Columns) -> list[np.ndarray]:
        levels = index_columns(table)
        keyed = [dense({**levels, **columns}[key]) for key in self.keys]
        return keyed or list(levels.values())


class ByPosition:
    """Matches rows by position, if columns that come back do not say otherwise."""

    def __init__(self, inputs: Columns, times: Times, n_rows: int) -> None:
        self.inputs, self.times, self.n_rows = inputs, times, n_rows
        self.is_certain = False

    def rows(self, table: Any, columns: Columns, alteration: Alteration) -> np.ndarray:
        kept = np.arange(self.n_rows) if alteration.kept is None else alteration.kept
        count, when = containers.count_rows(table, "X"), f"when {alteration.words}"
        if count != len(kept):
            raise UnmatchedRows(f"{count:,} came back for {len(kept):,} {when}")
        # The numbers of an array's columns, or of a fresh index, name nothing.
        returned = {**index_columns(table), **columns}
        names = [n for n in self.inputs if isinstance(n, str) and n in returned]
        donors = alteration.donors
        given = {n: self.inputs[n][donors.get(n, slice(None))][kept] for n in names}
        same = [given[n] for n in names if are_equal(given[n], returned[n]).all()]
        if identify_rows(same):
            self.is_certain = True
        elif moved := [n for n in names if is_rearranged(given[n], returned[n])]:
            raise UnmatchedRows(f"{moved[0]!r} came back in another order {when}")
        return kept


def identify_rows(columns: list[np.ndarray]) -> bool:
    return any(pd.Index(values).is_unique for values in columns) or (
        len(columns) > 1 and _labels(columns).is_unique
    )


def are_equal(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (values == others) | (pd.isna(values) & pd.isna(others))


def are_numbers(*columns: np.ndarray) -> bool:
    return all(values.dtype.kind in "iufb" for values in columns)


def tolerance(values: np.ndarray, precision: float) -> float:
    """Give the largest change in a column that rounding could explain."""
    if values.dtype.kind != "f" or not (finite := values[np.isfinite(values)]).size:
        return 0.0
    precision = max(precision, float(np.finfo(values.dtype).eps))
    finite = finite.astype(float)
    size, spread = np.abs(finite).mean(), np.abs(finite - finite.mean()).mean()
    return float(_ROUNDING_STEPS * precision * size + _SHARE_OF_SPREAD * spread)


def differ(before: np.ndarray, after: np.ndarray, allowed: float) -> np.ndarray:
    moved = ~are_equal(before, after)
    if allowed and are_numbers(before, after):
        moved[moved] = ~(np.abs(before[moved] - after[moved].astype(float)) <= allowed)
    return moved


def rescaling(before: np.ndarray, after: np.ndarray, allowed: float) -> bool | None:
    """Whether one increasing straight line takes all values to their new ones."""
    if not are_numbers(before, after):
        return False
    finite = np.isfinite(before)
    if not finite.any() or differ(before[~finite], after[~finite], 0).any():
        return False
    old, new = before[finite].astype(float), after[finite].astype(float)
    if np.ptp(old) <= allowed:
        return None if len(pd.unique(new)) == 1 else False
    if not np.isfinite(new).all():
        return False
    centred = old - old.mean()
    slope = centred @ new / (centred @ centred)
    misfit = np.abs(new - new.mean() - slope * centred).max()
    if slope <= 0 or misfit > allowed * (1 + slope):
        return False
    # Any two values lie on a line.
    between = (old > old.min() + allowed) & (old < old.max() - allowed)
    return not _is_count(old, new, slope) if between.any() else None


def _is_count(old: np.ndarray, new: np.ndarray, slope: float) -> bool:
    """Whether a column counts rows, or totals what is still to come."""
    if min(old.min(), new.min()) < 0:
        return False
    is_sorted = (np.diff(old) <= 0).all() or (np.diff(old) >= 0).all()
    is_total = is_sorted and np.isclose(slope, 1)
    return bool(is_total or not (np.r_[old, new] % 1).any())


def recodes(values: np.ndarray, target: np.ndarray) -> bool:
    """Whether a column is the target again, maybe logged, binned or relabelled."""
    pairs = pd.DataFrame({"target": target, "value": values}).dropna().drop_duplicates()
    rises = pairs.sort_values("target")["value"].is_monotonic_increasing
    are_labels = len(pairs) == 2 or not are_numbers(values, target)
    return pairs["target"].is_unique and (rises or are_labels)


def is_renumbering(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether whole numbers became others, one to one and in the same order."""
    if not are_numbers(before, after) or (np.r_[before, after] % 1 > 0).any():
        return False
    return np.array_equal(*(pd.factorize(v, sort=True)[0] for v in (before, after)))


def is_rearranged(values: np.ndarray, others: np.ndarray) -> bool:
    """Whether two columns hold the same cells, in different orders."""
    if are_equal(values, others).all():
        return False
    codes = pd.factorize(np.r_[values, others], use_na_sentinel=False)[0]
    return np.array_equal(*np.sort(codes.reshape(2, -1)))


def _are_times(own: np.ndarray, returned: np.ndarray, times: np.ndarray) -> bool:
    return are_numbers(own, returned) and np.ptp(own - times) <= 1e-3
