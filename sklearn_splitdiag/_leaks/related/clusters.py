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
_LEAST_SHARE = 0.04
# Enough for five folds of two.
_LEAST_CLUSTERS = 10


def clusters(
    similarity: Similarity, siblings: Links, rng: np.random.Generator
) -> np.ndarray:
    """Number clusters of similar rows. `siblings` shows how close they lie."""
    n_rows = len(similarity)
    if n_rows <= _EXACT_ROWS:
        parts = np.array_split(np.arange(n_rows), 1 + n_rows // _BLOCK_ROWS)
        found = [similarity.nearest(part, _LINKS) for part in parts]
        others, scores = map(np.vstack, zip(*found, strict=True))
    else:
        others, scores = _nearly_nearest(similarity, siblings, rng)
    return _merged(_affinities(others, scores))


def _nearly_nearest(
    similarity: Similarity, siblings: Links, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Give each row's nearest among those that share a block in any partition."""
    points = similarity.normal_scores()
    gaps = np.subtract(*points[siblings.pairs.T])
    # Columns count by how little siblings differ in them.
    points /= np.abs(gaps).mean(axis=0) + np.float32(0.05)
    everyone = np.arange(len(points))[:, None]
    best = np.empty((len(points), 0), dtype=np.int32)
    scores = np.empty(best.shape, dtype=np.float32)
    for _ in range(_PARTITIONS):
        rotation = special_ortho_group.rvs(points.shape[1], random_state=rng)
        found = np.empty((len(points), _LINKS), dtype=np.int32)
        own = np.empty(found.shape, dtype=np.float32)
        for block in compact_blocks(points @ np.float32(rotation), 1, _BLOCK_ROWS):
            inside, places = points[block], np.arange(len(block))
            found[block] = block[nearest(inside, inside, _LINKS, own=places)[0]]
        for part in np.array_split(everyone[:, 0], 1 + len(points) // _EXACT_ROWS):
            own[part] = similarity.between(part[:, None], found[part])
        own[(found[:, :, None] == best[:, None, :]).any(axis=2)] = -np.inf
        best, scores = np.hstack([best, found]), np.hstack([scores, own])
        kept = everyone, np.argsort(-scores, axis=1)[:, :_LINKS]
        best, scores = best[kept], scores[kept]
    return best, scores


def _affinities(others: np.ndarray, scores: np.ndarray) -> sparse.csr_array:
    """Weigh links by their rank, so that a row's nearest count most."""
    n_rows, count = others.shape
    # A score is the log odds of being siblings. Strangers get under half the best.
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
