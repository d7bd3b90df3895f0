"""Which rows are altered copies of others, in any way of comparing them."""

from collections.abc import Iterator
from dataclasses import astuple, replace

import numpy as np

from ..._table.components import components
from ..columns import holds_prose, is_row_number, sample_rows
from ..rows import Rows
from .matches import Matches, Space
from .numbers import Numbers
from .texts import Terms, holds_long_texts

# Each query is compared with every row, so a long table gets fewer.
_QUERIES, _COMPARISONS = (200, 500), 25_000_000
# A row is close only against many others.
LEAST_REFERENCE_ROWS = 20
_MOST_TEXT_COLUMNS = 3
_ROUNDS = 3


def n_queries(n_rows: int) -> int:
    return int(np.clip(_COMPARISONS // n_rows, *_QUERIES))


def spaces(rows: Rows, rng: np.random.Generator) -> Iterator[Space]:
    """Give the ways in which these rows can be compared."""
    columns = [c for c in (*rows.text, *rows.features) if not is_row_number(c)]
    prose = [column for column in columns if holds_prose(column)]
    if len(columns) > 1:
        # Beside other columns, short or repeated text is a name, not the row's content.
        prose = [c for c in prose if c.kind == "text" and holds_long_texts(c)]
    if rows.wide_sparse is not None:
        yield Terms.of_matrix(rows.wide_sparse)
    elif dense := [column for column in columns if column.kind != "text"]:
        yield Numbers(rows, dense, rng)
    yield from map(Terms.of_text, prose[:_MOST_TEXT_COLUMNS])


def matches_across(
    space: Space, queries: np.ndarray, rows: Rows, rng: np.random.Generator
) -> Matches | None:
    """Match test rows with training rows, if more match than chance allows."""
    train, asked = np.flatnonzero(~rows.is_test), queries
    if rows.balance.of_table and (spare := n_queries(len(rows)) - len(queries)) > 0:
        # Training rows too can show which class was made up.
        asked = np.r_[queries, sample_rows(train, spare, rng)]
    every = Matches(*(a[: len(queries)] for a in astuple(space.matches(asked, train))))
    if rows.balance.of_training:
        # The lines are then between training rows, and only pass by test rows.
        every = Matches.without_lines(every.close, every.nearness)
    matches = every.beyond_chance()
    if matches is None or space.name is not None or matches.has_lines:
        return matches
    # A series that has wandered off seems close to the few training rows at its
    # edge, until its own side is among the neighbours.
    is_close = space.matches(queries, np.arange(len(rows))).close >= 0
    return replace(matches, close=np.where(is_close, matches.close, -1)).beyond_chance()


def matches_within(
    space: Space, among: np.ndarray, rng: np.random.Generator
) -> Matches | None:
    """Match a sample of some rows with the rest, if more match than chance allows."""
    queries = sample_rows(among, n_queries(len(among)), rng)
    return space.matches(queries, among).beyond_chance()


def near_copy_families(
    space: Space, n_rows: int, has_lines: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Number each row's family of altered copies, and mark the interpolated rows."""
    everyone = np.arange(n_rows)
    partners, is_between = everyone.copy(), np.zeros(n_rows, dtype=bool)
    for block in space.blocks():
        # Interpolated rows hide the ends of other lines, until they are taken out.
        for _ in range(_ROUNDS if has_lines else 1):
            block = block[~is_between[block]]
            if len(block) <= LEAST_REFERENCE_ROWS:
                break
            for queries in np.array_split(block, -(-len(block) // 1000)):
                matches = space.matches(queries, block)
                found = matches.close
                if has_lines:
                    # Linking both ends of each line would chain a whole class.
                    found = np.where(matches.is_between, matches.in_line, -1)
                    is_between[queries] = matches.is_between
                partners[queries] = np.where(found >= 0, found, queries)
    return components(n_rows, everyone, partners), is_between
