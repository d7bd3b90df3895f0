"""Clusters of siblings, which stand in for the entities that no column names.

Rows are linked to their nearest, and clusters are merged along those links until few
links leave them. Time and memory grow about as the rows do.
"""

import numpy as np
from scipy import sparse
from scipy.stats import special_ortho_group

from ..._statistics.neighbours import compact_blocks, nearest
from ..._table.components import components
from .moran import Links
from .similarity import Similarity

_LINKS = 8
# Up to this many rows, each is compared with all others.
_EXACT_ROWS = 8000
# Past that, with those in its block, for several random partitions into blocks.
_BLOCK_ROWS, _PARTITIONS = 512, 10
# Two clusters merge if this share of the smaller one's links lead to the other.
_LEAST_SHARE = 0.03
# Enough for five folds of two.
_LEAST_CLUSTERS = 10

# Each row's nearest others, and how near they are: the higher, the nearer.
Nearest = tuple[np.ndarray, np.ndarray]


def clusters(
    similarity: Similarity, siblings: Links, y: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Number clusters of similar rows. `siblings` shows how close they lie.

    Siblings that share exact traits are found best by the similarity, and those that
    differ by noise by plain distance. The one whose links agree more in y is taken.
    """
    n_rows, points = len(similarity), similarity.normal_scores()
    gaps = np.subtract(*points[siblings.pairs.T])
    # Columns count by how little siblings differ in them.
    points /= np.abs(gaps).mean(axis=0) + np.float32(0.05)
    if n_rows <= _EXACT_ROWS:
        parts = np.array_split(np.arange(n_rows), 1 + n_rows // _BLOCK_ROWS)
        others, scores = zip(
            *(similarity.nearest(p, _LINKS) for p in parts), strict=True
        )
        close, distances = nearest(points, points, _LINKS, own=np.arange(n_rows))
        options = [(np.vstack(others), np.vstack(scores)), (close, -distances)]
    else:
        options = _nearly_nearest(similarity, points, rng)
    best = min(
        options, key=lambda each: np.square(y[:, None] - y[each[0][:, :2]]).mean()
    )
    return _merged(_affinities(*best))


def _nearly_nearest(
    similarity: Similarity, points: np.ndarray, rng: np.random.Generator
) -> list[Nearest]:
    """Give each row's nearest, in both ways, among those that ever share its block."""
    everyone = np.arange(len(points))
    none = np.empty((len(points), 0), dtype=np.int32)
    similar = close = none, none.astype(np.float32)
    for _ in range(_PARTITIONS):
        rotation = special_ortho_group.rvs(points.shape[1], random_state=rng)
        found = np.empty((len(points), _LINKS), dtype=np.int32)
        scores, distances = np.empty((2, *found.shape), dtype=np.float32)
        for block in compact_blocks(points @ np.float32(rotation), 1, _BLOCK_ROWS):
            inside, places = points[block], np.arange(len(block))
            others, distances[block] = nearest(inside, inside, _LINKS, own=places)
            found[block] = block[others]
        for part in np.array_split(everyone, 1 + len(points) // _EXACT_ROWS):
            scores[part] = similarity.between(part[:, None], found[part])
        similar = _best_of(similar, (found, scores))
        close = _best_of(close, (found, -distances))
    return [similar, close]


def _best_of(known: Nearest, new: Nearest) -> Nearest:
    is_known = (new[0][:, :, None] == known[0][:, None, :]).any(axis=2)
    others = np.hstack([known[0], new[0]])
    scores = np.hstack([known[1], np.where(is_known, -np.inf, new[1])])
    kept = np.arange(len(others))[:, None], np.argsort(-scores, axis=1)[:, :_LINKS]
    return others[kept], scores[kept]


def _affinities(others: np.ndarray, scores: np.ndarray) -> sparse.csr_array:
    """Weigh links by their rank, so that a row's nearest count most."""
    n_rows, count = others.shape
    # Strangers fall short of a row's best score by over half of its size.
    is_likely = scores >= scores[:, :1] - np.abs(scores[:, :1]) / 2
    weights = is_likely / np.arange(1, count + 1, dtype=np.float32)
    cells = weights.ravel(), others.ravel(), np.arange(0, others.size + 1, count)
    links = sparse.csr_array(cells, shape=(n_rows, n_rows))
    return links + links.T


def _merged(affinities: sparse.csr_array) -> np.ndarray:
    """Merge clusters that are each other's best partners, until none is left."""
    n_rows = affinities.shape[0]
    codes, sizes = np.arange(n_rows), np.ones(n_rows)
    volumes, graph = affinities.sum(axis=1), sparse.triu(affinities, 1).tocoo()
    while True:
        ends = np.array([graph.row, graph.col])
        allowed = (
            (ends[0] != ends[1])
            & (graph.data >= _LEAST_SHARE * volumes[ends].min(axis=0))
            & (sizes[ends].sum(axis=0) <= n_rows / _LEAST_CLUSTERS)
        )
        if not allowed.any():
            return codes
        pairs = ends[:, allowed]
        strengths = graph.data[allowed] / volumes[pairs].prod(axis=0)
        # Ties would merge whole chains at once.
        strengths = strengths * (1 + 1e-6 * np.sin(np.arange(len(strengths))))
        best = np.zeros(len(sizes))
        for end in pairs:
            np.maximum.at(best, end, strengths)
        merged = components(
            len(sizes), *pairs[:, (best[pairs] == strengths).all(axis=0)]
        )
        codes, ends = merged[codes], merged[ends]
        sizes, volumes = np.bincount(merged, sizes), np.bincount(merged, volumes)
        cells = graph.data, (ends.min(axis=0), ends.max(axis=0))
        graph = sparse.csr_array(cells, shape=(len(sizes),) * 2).tocoo()
