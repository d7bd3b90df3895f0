"""Test rows that are slightly altered training rows, or that lie between two."""

from collections.abc import Iterator

import numpy as np

from ..._display.words import percent
from ..._findings.figures import Figure, chart, series
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._table.components import components_of_codes
from ..._table.containers import is_frame
from ..columns import is_whole, sample_rows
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
from ..kind import EXAMPLE_PAIRS, Cure, Evidence, Note, NotJudged, Outcome
from ..rows import Rows
from ..shared import comparable_rows
from ..snippets import RESAMPLE_AFTER_SPLITTING, split_again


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
        if _could_hide_lines(rows) and split.derived(leaking_copies) is None:
            yield Note(
                "The classes are of equal size, and nearly all columns are whole "
                "numbers, in which resampling can leave no trace. If the table was "
                "resampled before the split, the score is too high."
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
        is_frame(split.dataset.inputs.X[0]) or rows.features
    )

    fact = "are far closer to one training row than to the others around it."
    remedy = (
        "If rows were augmented, split first and augment the training rows alone. "
        "Otherwise keep near copies on one side:"
    )
    code = split_again(split.dataset, "groups=find_groups(X, y)")
    if matches.has_lines:
        fact = "lie on a straight line with two training rows, as SMOTE leaves them."
        remedy, code = RESAMPLE_AFTER_SPLITTING, ""
    elif name is not None:
        place = f" in {name!r}" if is_named else ""
        fact = f"have a text{place} that is a training row's, or nearly."

    def cure() -> Cure:
        if any(each.has_lines for each in found.values()):
            # Those that are missed would still be scored as if they were real.
            return Cure(
                impossible="The rows that were made up cannot all be told from real "
                f"ones. {RESAMPLE_AFTER_SPLITTING}"
            )
        return Cure(
            originals=_originals(split, set(found)),
            holds_for="rows that are no near copies",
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
        figures=(_figure(matches),),
        rows=rows.positions[queries[touched]],
        pairs=rows.positions[np.column_stack([queries, matches.partners])[shown]],
        evidence=Evidence(explained_by=("overlap",)),
        cure=cure,
    )


def _originals(split: Split, names: set) -> np.ndarray:
    """Choose one row of each family of near copies, in the ways that showed some."""
    dataset, rng = split.dataset, np.random.default_rng(0)
    whole = Split(dataset, np.arange(dataset.n_rows), np.empty(0, dtype=int))
    rows = whole.derived(comparable_rows)
    groupings = [dataset.derived(copy_families)] if len(rows) < dataset.n_rows else []
    for space in spaces(rows, rng):
        if space.name in names:
            codes = np.full(dataset.n_rows, -1)
            codes[rows.positions] = near_copy_families(space, len(rows), False)[0]
            groupings.append(codes)
    return originals_of(components_of_codes(dataset.n_rows, groupings), rng)


def _could_hide_lines(rows: Rows) -> bool:
    numbers = [column for column in rows.features if column.kind == "number"]
    return rows.balance.of_table and 0 < len(numbers) <= 1 + sum(map(is_whole, numbers))


def _figure(matches: Matches) -> Figure:
    order = np.argsort(matches.nearness)
    x, y = np.linspace(0, 100, len(order)), matches.nearness[order]
    marked = matches.partners[order] >= 0
    name = "in line with two training rows" if matches.has_lines else "near copies"
    return chart(
        "How near each test row is to its nearest training row",
        [
            series("other test rows", x[~marked], y[~marked]),
            series(name, x[marked], y[marked], role="mark"),
        ],
        x_label="% of test rows, nearest first",
        y_label="distance, against its other neighbours'",
    )
