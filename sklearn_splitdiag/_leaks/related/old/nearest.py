"""Nearest rows by any score, found block by block: no n x n matrix is ever held."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

# Scores held at once. This bounds the memory of every search.
_BLOCK_CELLS = 2**20


def nearest(
    scores: Callable[[slice], np.ndarray], n_rows: int, n_queries: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Give each query's `count` best rows and their scores, best first.

    `scores` gives the scores of a block of rows, as rows x queries.
    """
    step = max(_BLOCK_CELLS // n_queries, 2 * count)
    count = min(count, n_rows)
    block = np.ascontiguousarray(scores(slice(0, min(step, n_rows))).T)
    rows = np.argpartition(block, -count, axis=1)[:, -count:]
    best = np.take_along_axis(block, rows, axis=1)
    for start in range(step, n_rows, step):
        block = scores(slice(start, min(start + step, n_rows)))
        # Few rows beat the best so far, and finding them is cheaper than a selection.
        row, query = np.divmod(np.flatnonzero(block > best.min(axis=1)), n_queries)
        if not len(query):
            continue
        order = np.argsort(query, kind="stable")
        row, query = row[order], query[order]
        place = np.arange(len(query)) - np.searchsorted(query, query)
        more = np.full((n_queries, place.max() + 1), -np.inf, dtype=best.dtype)
        more_rows = np.zeros(more.shape, dtype=rows.dtype)
        more[query, place], more_rows[query, place] = block[row, query], start + row
        best, rows = np.hstack([best, more]), np.hstack([rows, more_rows])
        kept = np.argpartition(best, -count, axis=1)[:, -count:]
        best, rows = (np.take_along_axis(a, kept, axis=1) for a in (best, rows))
    order = np.argsort(-best, axis=1, kind="stable")
    return np.take_along_axis(rows, order, axis=1), np.take_along_axis(
        best, order, axis=1
    )


def without_self(block: np.ndarray, rows: slice, places: np.ndarray) -> np.ndarray:
    """Keep each query from being its own neighbour. `places` are their row numbers."""
    own = np.flatnonzero((places >= rows.start) & (places < rows.stop))
    block[places[own] - rows.start, own] = -np.inf
    return block


def compact_blocks(points: Any, weights: Any, most: int) -> Iterator[np.ndarray]:
    """Part the rows into blocks of at most `most`, keeping similar rows together."""
    n_rows = points.shape[0]
    if sparse.issparse(points):
        # Rows with much the same entries mostly have the same least hashed column.
        hashed = np.append(points.indices.astype(np.int64) * 2654435761 % 2**31, 0)
        order = np.argsort(
            np.minimum.reduceat(hashed, points.indptr[:-1]), kind="stable"
        )
        yield from map(np.sort, np.array_split(order, -(-n_rows // most)))
        return
    pending = [np.arange(n_rows)]
    while pending:
        rows = pending.pop()
        if len(rows) <= most:
            yield np.sort(rows)
            continue
        spread = points[rows[:: 1 + len(rows) // 1000]].std(axis=0) * weights
        order = np.argsort(points[rows, spread.argmax()], kind="stable")
        pending += np.array_split(rows[order], 2)
