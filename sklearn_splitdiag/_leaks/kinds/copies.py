"""Test rows that repeat training rows, as after oversampling."""

from collections.abc import Iterator

import numpy as np

from ..._display.words import percent
from ..duplicates import LEAST_SHARE, Duplicates, one_of_each
from ..finding import EXAMPLE_PAIRS, Finding, Remedy, Search
from ..rows import some


def _of_one_class(classes: np.ndarray | None, rows: np.ndarray) -> bool:
    return classes is not None and np.ptp(classes[rows]) == 0


def look(search: Search) -> Iterator[Finding]:
    rows, rng = search.rows, search.rng
    duplicates = Duplicates(rows)
    families, everywhere = duplicates.families, np.ones(len(rows), dtype=bool)
    touched = np.flatnonzero(duplicates.has_equal(~rows.is_test) & rows.is_test)
    search.twinned = touched
    share = len(touched) / rows.is_test.sum()
    excess = duplicates.excess(rows.is_test, ~rows.is_test, rng)
    # Copies within one side are no leak, but later kinds would take them for one.
    if excess is not None or duplicates.excess(everywhere, everywhere, rng):
        search.rest = rows.where(one_of_each(families, rng))
    if excess is None:
        if len(touched):
            reason = "too few to be a leak"
            if share >= LEAST_SHARE and len(touched) > 2:
                reason = "no more than this table's few distinct rows explain"
            search.notes.append(
                f"Test rows that equal a training row: {len(touched):,} "
                f"({percent(share)}), which is {reason}."
            )
        return

    originals = np.empty(len(rows), dtype=int)
    originals[families[~rows.is_test]] = np.flatnonzero(~rows.is_test)
    shown = np.sort(some(touched, EXAMPLE_PAIRS, rng))
    chance = f"chance would give about {excess.expected:.0%}."
    evidence = f"repeat a training row, where {chance}"
    if excess.is_crowded:
        evidence = (
            "repeat a training row. Many would by chance, but in one class "
            f"{excess.observed:.0%} of the unusual rows do, against "
            f"{excess.expected:.0%} in another, as after oversampling."
        )
    elif excess.label is not None:
        evidence = (
            f"repeat a training row. In one class {excess.observed:.0%} of the "
            f"distinct rows do, where {chance}"
        )
    if not excess.is_crowded and _of_one_class(rows.classes, touched):
        evidence += " All are of one class, as after oversampling."
    kept = np.zeros(len(rows), dtype=bool)
    kept[search.rest.positions] = True

    def close(remedy: Remedy) -> None:
        if excess.is_crowded:
            # Dropping natural repeats too would change the table.
            remedy.group(rows, duplicates.cells())
        else:
            remedy.kept &= kept

    yield Finding(
        kind="copies",
        share=share,
        evidence=evidence,
        affected="every row that the model has not seen",
        cure="Split first and resample the training side alone, or split with "
        "groups=find_groups(X, y).",
        may_be_interpolation=excess.is_crowded,
        pairs=np.column_stack([shown, originals[families[shown]]]),
        close=close,
    )
