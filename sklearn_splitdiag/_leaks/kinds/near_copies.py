"""Test rows that are slightly altered training rows."""

from collections.abc import Hashable, Iterator
from dataclasses import astuple, replace

import numpy as np

from ..._table.containers import is_frame
from ..clusters import clusters_if_any
from ..duplicates import one_of_each
from ..families import LEAST_REFERENCE_ROWS, beyond_chance, near_copy_families
from ..finding import EXAMPLE_PAIRS, Finding, Remedy, Search
from ..rows import Rows, is_whole, some
from ..spaces import Matches, Space, spaces

_QUERIES = 500
# Sifting compares every row with all others.
_MOST_SIFTED = 20_000


def look(search: Search) -> Iterator[Finding]:
    rows, rng = search.rest, search.rng
    train, test = np.flatnonzero(~rows.is_test), np.flatnonzero(rows.is_test)
    if len(train) < LEAST_REFERENCE_ROWS or len(test) < 3:
        search.notes.append(
            "Too few distinct rows to judge near copies: that takes "
            f"{LEAST_REFERENCE_ROWS} training rows and 3 test rows."
        )
        return
    # A row that equals a training row by chance is in line with whatever that one is.
    test = test[~np.isin(rows.positions[test], search.twinned)]
    if not len(queries := np.sort(some(test, _QUERIES, rng))):
        return
    found = [
        (space, matches)
        for space in spaces(rows, rng)
        if (matches := _across(space, queries, rows, rng))
    ]
    if not found:
        if rows.balance.of_training and len(rows) <= _MOST_SIFTED:
            search.rest = _without_interpolated(rows, rng)
        if rows.balance.of_table and not search.findings and _hides_lines(rows):
            search.notes.append(
                "The classes are of equal size, and nearly all columns are whole "
                "numbers, in which resampling can leave no trace. If the table was "
                "resampled before the split, the score is too high."
            )
        return
    space, matches = max(found, key=lambda entry: np.sum(entry[1].partners >= 0))
    touched = np.any([matches.partners >= 0 for _, matches in found], axis=0)
    shown = np.sort(some(np.flatnonzero(matches.partners >= 0), EXAMPLE_PAIRS, rng))
    # A bare list of texts has no column to speak of.
    name = space.name if is_frame(search.X) or rows.features else None
    has_lines = (matches.in_line >= 0).any()
    if has_lines:
        search.findings[:] = [f for f in search.findings if not f.may_be_interpolation]

    def close(remedy: Remedy) -> None:
        for space, matches in found:
            families, is_between = near_copy_families(rows, space, matches)
            real = np.flatnonzero(~is_between)
            kept = np.zeros(len(remedy.kept), dtype=bool)
            kept[rows.positions[real[one_of_each(families[real], rng)]]] = True
            remedy.kept &= kept
        # The closest of siblings pass for copies, and the others would still leak.
        left = rows.where(remedy.kept[rows.positions]).labelled
        if not has_lines and (codes := clusters_if_any(left, rng)) is not None:
            remedy.group(left, codes)

    yield Finding(
        kind="near_copies",
        column=name,
        share=float(touched.mean()) * len(test) / search.rows.is_test.sum(),
        evidence=_evidence(space, matches, name),
        affected="every row that is not made from one that the model has seen",
        # No groups cure interpolation: each made-up row ties two real ones together.
        cure="Split first, and resample the training side alone: "
        "SMOTE().fit_resample(X_train, y_train)."
        if has_lines
        else "Split first and alter the training side alone, or split with "
        "groups=find_groups(X, y).",
        pairs=rows.positions[
            np.column_stack([queries[shown], matches.partners[shown]])
        ],
        close=close,
    )


def _without_interpolated(rows: Rows, rng: np.random.Generator) -> Rows:
    """Take out the rows that were made up in training, or they pass for siblings."""
    train, kept = np.flatnonzero(~rows.is_test), np.ones(len(rows), dtype=bool)
    for space in spaces(rows, rng):
        sampled = beyond_chance(space.matches(some(train, _QUERIES, rng), train))
        if sampled is not None and (sampled.in_line >= 0).any():
            kept &= rows.is_test | ~near_copy_families(rows, space, sampled)[1]
    return rows.where(kept)


def _hides_lines(rows: Rows) -> bool:
    numbers = [column for column in rows.features if column.kind == "number"]
    return 0 < len(numbers) <= 1 + sum(map(is_whole, numbers))


def _across(
    space: Space, queries: np.ndarray, rows: Rows, rng: np.random.Generator
) -> Matches | None:
    """Match test rows with training rows, if more match than chance allows."""
    train, asked = np.flatnonzero(~rows.is_test), queries
    if rows.balance.of_table and len(queries) < _QUERIES:
        # Training rows too can show which class was made up.
        asked = np.r_[queries, some(train, _QUERIES - len(queries), rng)]
    close, in_line, is_between = (
        each[: len(queries)] for each in astuple(space.matches(asked, train))
    )
    if rows.balance.of_training:
        # The lines are then between training rows, and only pass by test rows.
        in_line, is_between = np.full(len(queries), -1), np.zeros_like(is_between)
    matches = beyond_chance(Matches(close, in_line, is_between))
    if matches is None or space.name is not None or (matches.in_line >= 0).any():
        return matches
    # A series that has wandered off seems close to the few training rows at its
    # edge, until its own side joins the crowd.
    is_close = space.matches(queries, np.arange(len(rows))).close >= 0
    return beyond_chance(replace(matches, close=np.where(is_close, matches.close, -1)))


def _evidence(space: Space, matches: Matches, name: Hashable) -> str:
    if space.name is not None:
        place = "" if name is None else f" in column {name!r}"
        return (
            f"have a text{place} that is a training row's, or nearly: it "
            "shares most of its runs of four characters with that one, and far fewer "
            "with others."
        )
    if (matches.in_line >= 0).any():
        return (
            "lie exactly on a straight line with two training rows, as SMOTE and "
            "other interpolation leave them."
        )
    return (
        "are all but equal to a training row: far closer to it than the spacing of "
        "the rows around them allows by chance."
    )
