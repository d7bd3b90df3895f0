"""Which rows have which label, or belong to which class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isinf
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._exceptions import quote
from .._table.model import Column
from .layout import Layout


def count_pairs(first: np.ndarray, second: np.ndarray) -> sparse.csr_array:
    """Count the rows by two codes, such as group and class."""
    return sparse.csr_array((np.ones(len(first)), (first, second)))


@dataclass(frozen=True, eq=False)
class Labels:
    """A 0/1 matrix, rows × labels, with no empty column. `noun` is for messages."""

    matrix: sparse.csc_array
    names: np.ndarray
    noun: str = "labels"

    @classmethod
    def of_matrix(cls, matrix: Any, names: Sequence[object]) -> "Labels":
        matrix = sparse.csc_array(matrix, dtype=np.int32)
        used = np.flatnonzero(np.diff(matrix.indptr))
        return cls(matrix[:, used], np.fromiter(names, dtype=object)[used])

    @classmethod
    def of_sparse(cls, matrix: Any) -> "Labels | None":
        """Read a sparse matrix of 0 and 1, or give None."""
        matrix = sparse.csc_array(matrix, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        if (matrix.data != 1).any():
            return None
        return cls.of_matrix(matrix, range(matrix.shape[1]))

    @classmethod
    def of_indicators(cls, columns: Sequence[Column]) -> "Labels | None":
        """Read columns of 0 and 1, or give None. Missing cells are a further label."""
        members, names = [], []
        for column in columns:
            values = column.values
            if column.has_levels:
                if not set(column.levels[:3].tolist()) <= {0, 1}:
                    return None
                values = np.append(column.levels, np.nan).astype(float)[column.codes()]
            elif column.kind != "number" or column.origin:
                return None
            marked = np.flatnonzero(values != 0)
            is_missing = np.isnan(values[marked])
            if (values[marked[~is_missing]] != 1).any():
                return None
            members += [marked[~is_missing], marked[is_missing]]
            names += [column.name, f"{column.name} (missing)"]
        rows, bounds = np.concatenate(members), np.cumsum([0, *map(len, members)])
        entries = np.ones(len(rows), dtype=np.int32), rows, bounds
        shape = len(columns[0].values), len(names)
        return cls.of_matrix(sparse.csc_array(entries, shape=shape), names)

    @classmethod
    def of_classes(cls, columns: Sequence[Column]) -> "Labels":
        """Make a label of every class of each column. A missing value is no class."""
        blocks, names = [], []
        for column in columns:
            codes, values = pd.factorize(column.values, sort=True)
            blocks.append(count_pairs(np.arange(len(codes)), codes + 1)[:, 1:])
            if column.has_levels:
                names += column.levels[values.astype(int)].tolist()
            else:
                shift = column.origin if column.kind == "number" else 0
                names += [shift + (v if isinf(v) else int(v)) for v in values.tolist()]
        return replace(cls.of_matrix(sparse.hstack(blocks), names), noun="classes")

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.matrix.indptr)

    @property
    def per_row(self) -> np.ndarray:
        """Count each row's labels."""
        return np.bincount(self.matrix.indices, minlength=self.matrix.shape[0])

    @property
    def balanced_note(self) -> str:
        return (
            f"The {len(self.names):,} labels are stratified one by one, rarest first, "
            "since their combinations have too few rows."
        )

    def members(self, label: int) -> np.ndarray:
        return self.matrix.indices[slice(*self.matrix.indptr[label : label + 2])]

    def by_unit(self, unit_of_row: np.ndarray) -> sparse.csr_array:
        """Count each unit's rows with each label: units × labels."""
        cells = self.matrix.tocoo()
        shape = unit_of_row.max() + 1, len(self.names)
        entries = cells.data, (unit_of_row[cells.row], cells.col)
        return sparse.csr_array(entries, shape=shape)

    def of_units(self, unit_of_row: np.ndarray) -> "Labels":
        """Give each unit the labels that any of its rows has."""
        present = sparse.csc_array(self.by_unit(unit_of_row) > 0, dtype=np.int32)
        return replace(self, matrix=present)

    def untested_notes(self, layout: Layout, parts: np.ndarray) -> tuple[str, ...]:
        """Count the labels without a row in the held-out part that lacks the most."""
        held = self.by_unit(parts)[layout.held_out.start : layout.held_out.stop]
        fewest = np.diff(held.indptr).argmin()
        untested = self.names[held[[fewest]].toarray()[0] == 0]
        if not len(untested):
            return ()
        where = " in the part that lacks the most" if len(layout.held_out) > 1 else ""
        verb, them = ("has", "it") if len(untested) == 1 else ("have", "them")
        return (
            f"{len(untested):,} of the {len(self.names):,} {self.noun} {verb} no test "
            f"row{where}, so that score says nothing about {them}: {quote(untested)}. "
            f"Test more rows, or merge rare {self.noun}.",
        )
