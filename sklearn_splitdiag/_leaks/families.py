"""Join linked rows into numbered groups."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .rows import Rows
from .spaces import MOST_CHANCE, Matches, Space

_QUERIES = 1000
_ROUNDS = 3
# A row is close only against a crowd of others.
LEAST_REFERENCE_ROWS = 20
# Of the rows that were looked at. Tables of independent rows stayed below these.
_LEAST_CLOSE, _LEAST_IN_LINE = 0.04, 0.015


def joined(n_rows: int, groupings: Iterable[np.ndarray]) -> np.ndarray:
    """Number the groups of rows that share a code in any grouping. -1 links nothing."""
    everyone = np.arange(n_rows)
    links = sparse.coo_array((n_rows, n_rows))
    for codes in groupings:
        leaders = np.zeros(codes.max() + 2, dtype=int)
        leaders[codes] = everyone
        ends = np.where(codes < 0, everyone, leaders[codes])
        links = links + sparse.coo_array(
            (np.ones(n_rows), (everyone, ends)), links.shape
        )
    return pd.factorize(connected_components(links, directed=False)[1])[0]


def beyond_chance(matches: Matches) -> Matches | None:
    """Keep the kinds of match that are too many for chance, if any is."""
    count = len(matches.close)
    chance = MOST_CHANCE * count
    least = max(_LEAST_CLOSE * count, chance + 2.5 * np.sqrt(chance) + 1.5)
    if np.sum(matches.in_line >= 0) >= max(_LEAST_IN_LINE * count, 3):
        return matches
    none = np.full(count, -1)
    return (
        Matches(matches.close, none, none >= 0)
        if np.sum(matches.close >= 0) >= least
        else None
    )


def near_copy_families(
    rows: Rows, space: Space, sampled: Matches
) -> tuple[np.ndarray, np.ndarray]:
    """Number each row's family of altered copies, and mark the interpolated rows."""
    everyone = np.arange(len(rows))
    partners, is_between = everyone.copy(), np.zeros(len(rows), dtype=bool)
    has_lines = (sampled.in_line >= 0).any()
    for block in space.blocks():
        # Interpolated rows hide the ends of other lines, until they are taken out.
        for _ in range(_ROUNDS if has_lines else 1):
            block = block[~is_between[block]]
            if len(block) <= LEAST_REFERENCE_ROWS:
                break
            for queries in np.array_split(block, -(-len(block) // _QUERIES)):
                matches = space.matches(queries, block)
                found = matches.close
                if has_lines:
                    # Linking both ends of each line would chain a whole class.
                    found = np.where(matches.is_between, matches.in_line, -1)
                    is_between[queries] = matches.is_between
                partners[queries] = np.where(found >= 0, found, queries)
    links = sparse.coo_array(
        (np.ones(len(rows)), (everyone, partners)), (len(rows),) * 2
    )
    return connected_components(links, directed=False)[1], is_between
