"""More test rows that copy training rows than the table's duplicates explain."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._display.words import percent
from ..._statistics.counting import RowSets
from ..._statistics.zscores import Seen
from ..contrast import Contrast, Prepared
from ..finding import Finding, Sides
from ..pooled import Pooled, row_hashes


@dataclass(frozen=True, eq=False)
class Copies(Contrast):
    sets: RowSets
    two_sided = False

    def describe(self, sides: Sides, z: float) -> Finding:
        copied = sides.in_sets(self.sets, sides.tested(self.sets) < self.sets.sizes)
        count = int(copied.sum())
        share = count / len(sides.test)
        fact = (
            f"{count:,} test rows ({percent(share)}) are copies of training rows, "
            "more than the table's duplicates would give by chance."
        )
        return Finding(
            share, fact, "Remove the duplicates, and then split again.", copied
        )


def contrasts(pooled: Pooled) -> Iterator[Prepared]:
    """Find the rows that are equal, but for any id that tells all rows apart."""
    columns = [
        column
        for column in pooled.table.dense_columns
        if not (
            column.is_integer
            and column in pooled.amounts
            and pooled.amounts[column].n_distinct == pooled.table.n_rows
        )
    ]
    if columns:
        codes = pd.factorize(row_hashes(columns))[0]
        repeated = np.bincount(codes) > 1
        if repeated.any():
            sets = RowSets.of_codes(
                np.where(repeated, repeated.cumsum() - 1, -1)[codes]
            )
            yield Copies(sets), Seen, sets
