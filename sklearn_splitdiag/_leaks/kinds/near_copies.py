"""Test rows that are slightly altered training rows, or that lie between two."""

from collections.abc import Iterator

import numpy as np

from ..._display.words import percent
from ..._findings.figures import Figure, chart, series
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._table.components import components_of_codes
from ..._table.containers import is_frame
from ..._table.dataset import Dataset
from ..balance import is_of_one_class
from ..by_class import share_by_class
from ..columns import is_whole, sample_rows, take_columns
from ..copies.exact import (
    copy_families,
    leaking_copies,
    originals_of,
    repeated_test_rows,
)
from ..copies.matches import Matches
from ..copies.near import (
    LEAST_REFERENCE_ROWS,
    matches_across,
    n_queries,
    near_copy_families,
    spaces,
)
from ..kind import EXAMPLE_PAIRS, Condition, Cure, Evidence, NotJudged, Outcome
from ..rows import Rows, split_rows
from ..shared import comparable_rows, near_copies_within, whole_table
from ..snippets import FOUND_GROUPS, MADE_UP_ROWS, RESAMPLE_AFTER_SPLITTING, split_again


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    rows = split.derived(comparable_rows)
    test = np.flatnonzero(rows.is_test)
    if len(rows) - len(test) < LEAST_REFERENCE_ROWS or len(test) < 3:
        yield NotJudged("There are too few distinct rows")
        return
    # A row that equals a training row by chance is in line with whatever that one is.
    test = test[~np.isin(rows.positions[test], split.derived(repeated_test_rows))]
    if not len(queries := np.sort(sample_rows(test, n_queries(len(rows)), rng))):
        return
    found = {
        space.name: matches
        for space in spaces(rows, rng)
        if (matches := matches_across(space, queries, rows, rng))
    }
    if not found:
        if _could_hide_resampling(split):
            yield Condition(
                "the table was not oversampled before it was split",
                "The classes are of exactly equal size, and in columns as coarse as "
                "these oversampling can leave no trace. If it was done, the score is "
                f"too high. {RESAMPLE_AFTER_SPLITTING}",
            )
        return
    name = max(found, key=lambda name: np.sum(found[name].partners >= 0))
    matches = found[name]
    touched = np.any([each.partners >= 0 for each in found.values()], axis=0)
    share = float(touched.mean()) * len(test) / split.is_test.sum()
    shown = np.flatnonzero(matches.partners >= 0)
    shown = np.sort(sample_rows(shown, EXAMPLE_PAIRS, rng))
    # A bare list of texts has no column to speak of.
    is_named = name is not None and (
        is_frame(split.dataset.as_passed.X[0]) or rows.features
    )

    fact = "are far closer to one training row than to the others around it."
    remedy = (
        "If rows were augmented, split first and augment the training rows alone. "
        "Otherwise keep near copies on one side:"
    )
    code = split_again(split.dataset, FOUND_GROUPS)
    if matches.has_lines:
        fact = "lie on a straight line with two training rows, as SMOTE leaves them."
        remedy, code = RESAMPLE_AFTER_SPLITTING, ""
    elif name is not None:
        place = f" in `{name}`" if is_named else ""
        fact = f"have a text{place} that is a training row's, or nearly."

    def cure() -> Cure:
        labels = None if rows.classes is None else rows.classes[queries]
        if any(each.has_lines for each in found.values()) or (
            labels is not None
            and name is None
            and is_of_one_class(labels[touched], labels)
        ):
            # Those that are missed would still be scored as if they were real.
            return Cure(impossible=MADE_UP_ROWS)
        return Cure(
            originals=_originals(split.dataset, set(found)),
            holds_for="new rows",
        )

    yield Finding(
        kind="near_copies",
        title="Interpolated rows" if matches.has_lines else "Near copies",
        columns=(name,) if is_named else (),
        size=share,
        harm="The model has all but seen some test rows, so the score is too high for "
        "new rows.",
        fact=f"{percent(share)} of test rows {fact}",
        remedy=remedy,
        code=code,
        figures=_figures(matches, rows, queries),
        rows=rows.positions[queries[touched]],
        pairs=rows.positions[np.column_stack([queries, matches.partners])[shown]],
        evidence=Evidence(explained_by=("overlap",)),
        cure=cure,
    )


def has_any(dataset: Dataset) -> bool:
    """Whether the table holds near copies, which may then lie across any fold."""
    return any(dataset.derived(whole_table).derived(near_copies_within))


def _originals(dataset: Dataset, names: set) -> np.ndarray:
    """Choose one row of each family of near copies, in the ways that showed some."""
    rows, rng = (
        dataset.derived(whole_table).derived(comparable_rows),
        np.random.default_rng(0),
    )
    groupings = [dataset.derived(copy_families)] if len(rows) < dataset.n_rows else []
    for space in spaces(rows, rng):
        if space.name in names:
            families = near_copy_families(space, len(rows), has_lines=False)[0]
            groupings.append(rows.spread(families, dataset.n_rows))
    return originals_of(components_of_codes(dataset.n_rows, groupings), rng)


def _could_hide_resampling(split: Split) -> bool:
    """Whether the classes are as equal as a sampler leaves them, in a coarse table."""
    rows = split.derived(split_rows)
    if rows.classes is None or np.ptp(np.bincount(rows.classes)):
        return False
    numbers = [column for column in rows.features if column.kind == "number"]
    n_whole = sum(map(is_whole, numbers))
    is_coarse = n_whole or len(split.derived(repeated_test_rows))
    is_fine = len(numbers) - n_whole > 1 or rows.wide_sparse is not None
    return bool(is_coarse) and not is_fine and split.derived(leaking_copies) is None


def _figures(matches: Matches, rows: Rows, queries: np.ndarray) -> tuple[Figure, ...]:
    if matches.has_lines:
        if rows.classes is None:
            return ()
        (target,) = take_columns(rows.targets, queries)
        title = "Test rows in line with two training rows"
        return (share_by_class(title, target, matches.in_line >= 0),)
    order = np.argsort(matches.nearness)
    x, y = np.linspace(0, 100, len(order)), matches.nearness[order]
    marked = matches.partners[order] >= 0
    figure = chart(
        "How near each test row is to its nearest training row",
        [
            series("other test rows", x[~marked], y[~marked]),
            series("near copies", x[marked], y[marked], role="mark"),
        ],
        x_label="% of test rows, nearest first",
        y_label="distance, against its other neighbours'",
    )
    return (figure,)
