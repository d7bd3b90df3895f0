"""Clusters of siblings, which stand in for the entities that no column names."""

from dataclasses import replace

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from ...._pilots.smooth import Basis, residuals_by_fold
from .finding import LEAST_ROWS
from .nearest import compact_blocks
from .residuals import intraclass, tamed
from .rows import Rows, some, take
from .siblings import LEAST_COLUMNS, Siblings

# Linkage holds a square matrix of a block's rows.
_BLOCK_ROWS = 4000
# Clusters of 12 to 50 rows all gave a forest about its error on the true entities.
_CLUSTER_ROWS = 20
# They grow while they keep this share of their residuals' correlation, and this much.
_KEPT_AGREEMENT, _LEAST_AGREEMENT = 0.9, 0.35
# A step in the tree of this share of its height is no chance.
_CLEAR_GAP = 0.04
# Enough for five folds of two.
_LEAST_CLUSTERS = 10
# Below 1, so that a leak which was only just found still gets its groups.
_STRICTNESS = 0.7


def clusters_if_any(rows: Rows, rng: np.random.Generator) -> np.ndarray | None:
    """Number the rows' clusters, if siblings give y away. All rows have a y."""
    if (
        not rows.targets
        or len(rows) < LEAST_ROWS
        or not rows.y.any()
        or len(rows.inputs) < LEAST_COLUMNS
    ):
        return None
    siblings = Siblings(rows, rng)
    queries = some(np.arange(len(rows)), 2 * siblings.n_queries, rng)
    return (
        clusters(siblings)
        if siblings.give_y_away(siblings.relatives(queries, []), _STRICTNESS)
        else None
    )


def clusters(siblings: Siblings) -> np.ndarray:
    """Number clusters of similar rows, by average linkage."""
    rows, similarity = siblings.rows, siblings.similarity
    codes = np.zeros(len(rows), dtype=int)
    for block in compact_blocks(similarity.bins, similarity.weights, _BLOCK_ROWS):
        own, places = (
            replace(similarity, bins=similarity.bins[block]),
            np.arange(len(block)),
        )
        scores = own.against(places)(slice(0, len(block)))
        tree = hierarchy.linkage(
            squareform(scores.max() - scores, checks=False), "average"
        )
        basis = Basis.additive(take(rows.inputs, block), len(block))
        residuals = residuals_by_fold(basis, rows.y[block], places % 5)
        codes[block] = codes.max() + _cut(tree, tamed(residuals))
    return codes


def _cut(tree: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Cut the tree where entities plainly end, or where residuals stop agreeing."""
    n_rows, heights = len(residuals), tree[:, 2]
    counts = np.arange(n_rows - 1, 1, -1)
    gaps = np.diff(heights) * ((counts >= _LEAST_CLUSTERS) & (counts <= 0.9 * n_rows))
    if gaps.max() >= _CLEAR_GAP * np.ptp(heights) and gaps.argmax() > 0:
        return hierarchy.fcluster(tree, counts[gaps.argmax()], "maxclust")
    count = max(n_rows // _CLUSTER_ROWS, _LEAST_CLUSTERS)
    clusters = hierarchy.fcluster(tree, count, "maxclust")
    least = _KEPT_AGREEMENT * intraclass(clusters, residuals)[0]
    while (count := int(count / 1.3)) >= _LEAST_CLUSTERS:
        coarser = hierarchy.fcluster(tree, count, "maxclust")
        if intraclass(coarser, residuals)[0] < max(least, _LEAST_AGREEMENT):
            break
        clusters = coarser
    return clusters
