"""Test rows that repeat training rows, as after oversampling."""

from collections.abc import Iterator

import numpy as np

from ..._display.words import counted, percent
from ..._findings.figures import Figure, intervals
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..columns import sample_rows
from ..copies.chance import Excess
from ..copies.exact import copy_families, leaking_copies, originals_of
from ..kind import EXAMPLE_PAIRS, Cure, Evidence, Outcome
from ..rows import table_rows
from ..snippets import FOUND_GROUPS, RESAMPLE_AFTER_SPLITTING, split_again

_MOST_NATURAL = 0.03


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    if (copies := split.derived(leaking_copies)) is None:
        return
    dataset, excess = split.dataset, copies.excess
    families, classes = (
        dataset.derived(copy_families),
        dataset.derived(table_rows).classes,
    )
    share = len(copies.rows) / split.is_test.sum()
    in_training = np.empty(len(families), dtype=int)
    in_training[families[split.train]] = split.train
    shown = np.sort(sample_rows(copies.rows, EXAMPLE_PAIRS, rng))

    is_hidden = excess is not None and excess.among_natural_repeats
    is_one_class = classes is not None and np.ptp(classes[copies.rows]) == 0
    fact = _fact(len(copies.rows), share, excess)
    remedy = "Drop the duplicates, or keep them on one side:"
    code = split_again(dataset, FOUND_GROUPS)
    if is_hidden or (is_one_class and excess is not None):
        fact += " The table was probably oversampled before it was split."
        remedy, code = RESAMPLE_AFTER_SPLITTING, ""

    def cure() -> Cure:
        # Keeping one of each would leave too few of the rows that are common by nature.
        natural = share if excess is None else excess.natural
        if max(natural, np.bincount(families).max() / len(families)) > _MOST_NATURAL:
            return Cure(
                impossible="The copies cannot be told from rows that repeat by nature. "
                "Run this again on the table as it was before rows were added."
            )
        originals = originals_of(families, np.random.default_rng(0))
        return Cure(originals=originals, holds_for="new rows")

    yield Finding(
        kind="copies",
        title="Copies",
        size=share,
        harm="The model is tested on rows that it was trained on, so the score is too "
        "high for new rows.",
        fact=fact,
        remedy=remedy,
        code=code,
        figures=(_figure(share, excess),),
        rows=copies.rows,
        pairs=np.column_stack([shown, in_training[families[shown]]]),
        # Interpolation between equal rows leaves the same trace.
        evidence=Evidence(explained_by=("near_copies",) if is_hidden else ()),
        cure=cure,
    )


def _fact(count: int, share: float, excess: Excess | None) -> str:
    fact = f"{counted(count, 'test row')} ({percent(share)}) equal a training row"
    if excess is None:
        return f"{fact}, far more than a random split of this table would give."
    observed, expected = percent(excess.observed), percent(excess.expected)
    if excess.among_natural_repeats:
        return (
            f"{fact}. Many would by chance, but {observed} of one class's unusual rows "
            f"do, against {expected} of another's."
        )
    if excess.label is None:
        return f"{fact}, where chance would give {expected}."
    return f"{fact}. In one class {observed} do, where chance would give {expected}."


def _figure(share: float, excess: Excess | None) -> Figure:
    shares = {"equal a training row": share, "do not": 1 - share}
    if excess is not None and excess.among_natural_repeats:
        shares = {"one class": excess.observed, "another class": excess.expected}
    elif excess is not None:
        shares = {"this split": excess.observed, "by chance": excess.expected}
    rows = [
        (label, round(100 * value, 1), np.nan, np.nan)
        for label, value in shares.items()
    ]
    x_label = "% of test rows" if excess is None else "% of distinct test rows"
    return intervals("Test rows that equal a training row", rows, x_label=x_label)
