"""Test rows that are slightly altered training rows."""

from collections.abc import Hashable, Iterator

import numpy as np

from ..clusters import clusters_if_any
from ..duplicates import one_of_each
from ..families import LEAST_REFERENCE_ROWS, beyond_chance, near_copy_families
from ..finding import EXAMPLE_PAIRS, Finding, Remedy, Search
from ..rows import some
from ..spaces import Matches, Space, spaces

_QUERIES = 500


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
        if (matches := beyond_chance(space.matches(queries, train)))
    ]
    if not found:
        return
    space, matches = max(found, key=lambda entry: np.sum(entry[1].partners >= 0))
    touched = np.any([matches.partners >= 0 for _, matches in found], axis=0)
    shown = np.sort(some(np.flatnonzero(matches.partners >= 0), EXAMPLE_PAIRS, rng))
    # A bare list of texts has no column to speak of.
    name = space.name if search.is_frame or rows.features else None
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
