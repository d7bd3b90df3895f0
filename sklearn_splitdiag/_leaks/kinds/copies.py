"""Test rows that repeat training rows, exactly or nearly, as after oversampling."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._display.words import counted, percent
from ..._findings.figures import Figure, intervals
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._table.containers import is_frame
from ..._table.groups import components_of_codes
from ..by_class import share_by_class
from ..columns import is_whole
from ..copies.exact import MOST_NATURAL, EqualRows, copies_across, leaking_copies
from ..copies.near import NEIGHBOURS, NearCopies, are_many
from ..kind import EXAMPLE_PAIRS, Cure, Evidence, NotJudged, Outcome
from ..rows import class_with_excess
from ..shared import comparable_rows, copy_groups, near_copies_within, whole_table
from ..similarity import evenly
from ..snippets import BY_FOUND_GROUPS

# Without a y that copies would keep, honest tables have up to this share of near ones.
_SURE_WITHOUT_Y = 0.1
_NEAR_FACTS = {
    "close": "are far closer to one training row than to the others around it",
    "mirrored": "hold a training row's values in other columns, as (a, b) and (b, a)",
    "interpolated": "lie on a straight line between two rows, as SMOTE leaves them",
}
_MADE_UP_ROWS = (
    "Rows seem to have been made up, and cannot all be told from real ones. Run this "
    "again on the table as it was before resampling."
)
_RESAMPLE_AFTER_SPLITTING = (
    "Go back to the table as it was, split it, and resample the training rows alone. "
    "In a cross-validation, put the sampler in an imbalanced-learn Pipeline."
)


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    if (pairs := split.derived(leaking_copies)) is None:
        return
    equal, share = split.dataset.derived(EqualRows), len(pairs) / len(split.test)
    # There is none if repeats are few or natural, but the split puts too many across.
    excess, families = split.derived(copies_across), equal.families
    natural = share if excess is None else excess.natural
    is_resampled = excess is not None and excess.label is not None

    fact = f"{counted(len(pairs), 'test row')} ({percent(share)}) equal a "
    if excess is None:
        fact += "training row, far more than a random split of this table would give."
        shares = {"test rows": share, "others": 1 - share}
    elif is_resampled:
        fact += (
            f"training row. Of one class's unusual rows {percent(excess.observed)} "
            f"repeat, against {percent(excess.expected)} of another's, so the table "
            "was probably oversampled before it was split."
        )
        shares = {"one class": excess.observed, "another class": excess.expected}
    else:
        fact += f"training row, where chance would give {percent(excess.expected)}."
        shares = {"this table": excess.observed, "by chance": excess.expected}

    # People who choose as they did before repeat rows too, though not most rows.
    table = equal.excess or excess
    may_be_real = table and table.observed < 0.5 and natural > MOST_NATURAL
    may_be_real = may_be_real and excess and not is_resampled

    def cure() -> Cure:
        if may_be_real:
            return Cure(groups=families, holds_for="rows that repeat none")
        if max(natural, np.bincount(families).max() / len(families)) > MOST_NATURAL:
            return Cure(
                impossible="The copies cannot be told from rows that repeat by nature. "
                "Run this again on the table as it was before rows were added."
            )
        return Cure(originals=families, holds_for="new rows")

    # Interpolation between equal rows leaves the same trace.
    may_be_near = is_resampled and natural > MOST_NATURAL
    finding = Finding(
        kind="copies",
        title="Copies",
        certainty="possible" if may_be_real else "evident",
        condition="new rows repeat these as often as they repeat each other",
        size=share,
        harm="The model is tested on rows that it was trained on, so the score is too "
        "high for new rows.",
        fact=fact,
        remedy="Drop the duplicates, or keep them on one side:",
        change=BY_FOUND_GROUPS,
        figures=(_figure("Rows that equal another", shares),),
        rows=pairs[:, 0],
        pairs=evenly(pairs, EXAMPLE_PAIRS),
        evidence=Evidence(explained_by=("near_copies",) if may_be_near else ()),
        cure=cure,
    )
    yield _of_resampling(finding) if is_resampled else finding


def look_for_near(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    """Folds are cut from one table, which is searched once for all of them."""
    dataset = split.dataset
    table = split if len(dataset.inputs.sizes) > 1 else dataset.derived(whole_table)
    if len(rows := table.derived(comparable_rows)) <= NEIGHBOURS:
        yield NotJudged("There are too few distinct rows")
        return
    found = [
        (each, pairs, n_asked)
        for each in table.derived(near_copies_within)
        for pairs, n_asked in _across(each, rows.positions, split)
    ]
    if not found:
        yield from _if_not_resampled(dataset.derived(EqualRows))
        return
    near, pairs, n_asked = max(found, key=lambda each: len(each[1]) / each[2])
    share, fact = len(pairs) / n_asked, _NEAR_FACTS[near.how]
    # A bare list of texts has no column to speak of.
    is_named = near.name is not None and (
        is_frame(dataset.as_passed.X[0]) or rows.features
    )
    if near.name is not None:
        place = f" in `{near.name}`" if is_named else ""
        fact = f"have a text{place} that is a training row's, or nearly"
    figure = _figure("Near copies", {"test rows with one": share, "others": 1 - share})
    is_resampled = near.how == "interpolated"
    may_be_natural = not (rows.targets or is_resampled or near.name is not None)
    may_be_natural &= float(np.mean(near.partners >= 0)) < _SURE_WITHOUT_Y
    if rows.classes is not None and near.name is None:
        y, is_matched = rows.targets[0].take(near.queries), near.partners >= 0
        figure = share_by_class("Rows that are near copies", y, is_matched)
        marks = rows.classes[near.queries], is_matched, np.bincount(rows.classes)
        is_resampled |= bool(class_with_excess(*marks))

    def cure() -> Cure:
        if is_resampled:
            # Those that are missed would still be scored as if they were real.
            return Cure(impossible=_MADE_UP_ROWS)
        families = components_of_codes(dataset.n_rows, copy_groups(table))
        return Cure(originals=families, holds_for="new rows")

    finding = Finding(
        kind="near_copies",
        title="Interpolated rows" if near.how == "interpolated" else "Near copies",
        certainty="possible" if may_be_natural else "evident",
        condition="new rows will be as like these as these are like each other",
        columns=(near.name,) if is_named else (),
        size=share,
        harm="The model has all but seen some test rows, so the score is too high for "
        "new rows.",
        fact=f"{percent(share)} of test rows {fact}.",
        remedy="If rows were augmented, split first and augment the training rows "
        "alone. Otherwise keep near copies on one side:",
        change=BY_FOUND_GROUPS,
        figures=(figure,),
        rows=pairs[:, 0],
        pairs=evenly(pairs, EXAMPLE_PAIRS),
        evidence=Evidence(explained_by=("overlap",)),
        cure=cure,
    )
    yield _of_resampling(finding) if is_resampled else finding


def _across(
    near: NearCopies, positions: np.ndarray, split: Split
) -> Iterator[tuple[np.ndarray, int]]:
    """Yield the pairs that cross, and how many test rows were asked, if enough do."""
    is_matched = near.partners >= 0
    pairs = positions[np.column_stack([near.queries, near.partners])]
    is_asked = split.is_test[pairs[:, 0]]
    crosses = (is_matched & split.is_train[pairs[:, 1]])[is_asked]
    if crosses.any() and (
        2 * crosses.mean() >= is_matched.mean()
        or (near.how != "interpolated" and are_many(crosses))
    ):
        pairs = pairs[is_asked][crosses]
        yield pairs[np.argsort(pairs[:, 0])], len(crosses)


def _if_not_resampled(equal: EqualRows) -> Iterator[Finding]:
    """Ask, if the classes are as equal as a sampler leaves them in a coarse table."""
    rows = equal.rows
    if rows.classes is None or np.ptp(np.bincount(rows.classes)):
        return
    numbers = [column for column in rows.features if column.kind == "number"]
    n_whole = sum(map(is_whole, numbers))
    is_fine = len(numbers) - n_whole > 1 or rows.wide_sparse is not None
    if (n_whole or equal.n_repeats) and not is_fine and not equal.excess:
        yield Finding(
            kind="near_copies",
            title="Classes of equal size",
            certainty="possible",
            condition="the table was not oversampled before it was split",
            harm="If it was, the score is too high.",
            fact="The classes are of exactly equal size, and in columns as coarse as "
            "these oversampling can leave no trace.",
            remedy=_RESAMPLE_AFTER_SPLITTING,
            cure=lambda: Cure(impossible=_MADE_UP_ROWS),
        )


def _of_resampling(finding: Finding) -> Finding:
    return replace(finding, remedy=_RESAMPLE_AFTER_SPLITTING, change=None)


def _figure(title: str, shares: dict[str, float]) -> Figure:
    rows = [(name, round(100 * v, 1), np.nan, np.nan) for name, v in shares.items()]
    return intervals(title, rows, x_label="% of rows")
