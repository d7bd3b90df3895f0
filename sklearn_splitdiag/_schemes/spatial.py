"""Folds whose test rows lie as far from training as a map lies from the sample.

This is k-fold nearest neighbour distance matching (kNNDM; Linnenbrink et al. 2024).
All distances are Euclidean, between points such as those of `Dataset.points`.
"""

import heapq
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial import KDTree
from scipy.stats import wasserstein_distance

from .._exceptions import SplitError
from .layout import Pair

# Ward's clustering holds all distances among its sites: 16 MB for this many.
_MOST_CLUSTERED = 2000
# Rows or places whose distances stand for those of all.
_MOST_MEASURED = 4000
# Each number of clusters that is tried is at most this many times the one before.
_STEP = 1.12
_COARSE_STEP = 1.5


def nearest_distances(points: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Give each query's distance to its nearest point."""
    return KDTree(points, balanced_tree=False).query(queries)[0]


def spatial_folds(
    points: np.ndarray,
    places: np.ndarray,
    n_splits: int,
    rng: np.random.Generator,
    *,
    groups: np.ndarray | None = None,
    buffer: float | None = None,
) -> list[Pair]:
    """Give the training and test rows of the folds that best match a map's `places`.

    Every row is tested once, and numbered `groups` stay whole. Rows within `buffer`
    of a test row leave training.
    """
    wanted = nearest_distances(points, places[_sample(len(places), rng)])
    measured = _sample(len(points), rng)
    units = np.arange(len(points)) if groups is None else groups
    at_random = _deal(units, rng.permutation(units.max() + 1), n_splits)
    found = _distances_to_other_folds(points, at_random, measured)
    # Where random folds are hard enough already, clusters can only be further off.
    is_even = found.mean() >= wanted.mean()
    ranked = [(0.0 if is_even else wasserstein_distance(found, wanted), at_random)]
    if buffer or not is_even:
        for folds in _clustered_folds(points, groups, n_splits, rng):
            found = _distances_to_other_folds(points, folds, measured)
            ranked.append((wasserstein_distance(found, wanted), folds))
            if found.mean() < wanted.mean() / 2:
                # Smaller clusters bring the folds nearer still.
                break
    ranked.sort(key=lambda candidate: candidate[0])
    pairs = _best_buffered(points, [folds for _, folds in ranked], buffer)
    # Shuffled, because `learning_curve` takes prefixes of the training rows.
    return [(rng.permutation(train), test) for train, test in pairs]


def clusters_like(
    points: np.ndarray, train: np.ndarray, test: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Number clusters of rows that, held out at random, make splits like a given one.

    Test rows then lie about as far from training as the given ones do. For a split
    that ignores place, each row is a cluster of its own.
    """
    given = nearest_distances(points[train], points[test[_sample(len(test), rng)]])
    share = len(test) / (len(train) + len(test))

    def mismatch(clusters: np.ndarray) -> float:
        sizes, found = np.bincount(clusters), []
        # Few clusters make very different splits, so several are pooled.
        for _ in range(int(np.clip(200 // len(sizes), 1, 8))):
            order = rng.permutation(len(sizes))
            misses = np.abs(sizes[order].cumsum()[:-1] - share * len(points))
            held = np.isin(clusters, order[: misses.argmin() + 1])
            queries = points[held][_sample(held.sum(), rng)]
            found.append(nearest_distances(points[~held], queries))
        return float(wasserstein_distance(np.concatenate(found), given))

    least = max(round(1 / min(share, 1 - share)), 2)
    clusterings = _clusterings(points, None, least, _COARSE_STEP, rng)
    return min([np.arange(len(points)), *clusterings], key=mismatch)


def _sample(count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(count, min(count, _MOST_MEASURED), replace=False)


def _centres(points: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    sums = [np.bincount(clusters, weights=axis) for axis in points.T]
    return np.column_stack(sums) / np.bincount(clusters)[:, None]


def _clusterings(
    points: np.ndarray,
    groups: np.ndarray | None,
    least: int,
    step: float,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """Number each row's cluster, for `least` clusters and up to one for each site."""
    located = points if groups is None else _centres(points, groups)[groups]
    by_site = pd.DataFrame(located).groupby(list(range(points.shape[1])), sort=True)
    site_of_row = by_site.ngroup().to_numpy()
    sites = _centres(located, site_of_row)
    if len(sites) < least:
        return
    shuffled = sites[rng.permutation(len(sites))]
    # Past the limit, a site goes with the nearest of those that are clustered.
    clustered = shuffled[:_MOST_CLUSTERED]
    tree, nearest = ward(clustered), KDTree(clustered).query(sites)[1]
    for count in _counts(least, len(clustered), step):
        clusters = fcluster(tree, count, "maxclust")[nearest]
        if clusters.max() >= least:
            yield pd.factorize(clusters)[0][site_of_row]
    for count in _counts(len(clustered), len(sites), _COARSE_STEP)[1:]:
        yield pd.factorize(KDTree(shuffled[:count]).query(sites)[1])[0][site_of_row]


def _counts(least: int, most: int, step: float) -> np.ndarray:
    n_steps = int(np.ceil(np.log(most / least) / np.log(step)))
    return np.unique(np.geomspace(least, most, n_steps + 1).round().astype(int))


def _clustered_folds(
    points: np.ndarray,
    groups: np.ndarray | None,
    n_splits: int,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """Deal clusters along the longest axis, so that each fold spans the map."""
    centred = points - points.mean(axis=0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1:]
    # A model that trains on under half of the rows is not the one that will be used.
    most_rows = len(points) * max(0.5, 1.3 / n_splits)
    for clusters in _clusterings(points, groups, n_splits, _STEP, rng):
        order = np.argsort(_centres(along, clusters)[:, 0], kind="stable")
        folds = _deal(clusters, order, n_splits)
        if np.bincount(folds).max() <= most_rows:
            yield folds


def _deal(clusters: np.ndarray, order: np.ndarray, n_splits: int) -> np.ndarray:
    """Give each cluster in turn to the smallest fold, starting with the large ones."""
    sizes = np.bincount(clusters)
    large = np.where(2 * n_splits * sizes > len(clusters), sizes, 0)
    order = order[np.argsort(-large[order], kind="stable")]
    filled, dealt = [(0, fold) for fold in range(n_splits)], []
    for size in sizes[order].tolist():
        rows, fold = filled[0]
        heapq.heapreplace(filled, (rows + size, fold))
        dealt.append(fold)
    folds = np.empty(len(sizes), dtype=np.min_scalar_type(n_splits))
    folds[order] = dealt
    return folds[clusters]


def _distances_to_other_folds(
    points: np.ndarray, folds: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Give each of some rows' distance to the nearest row of another fold."""
    distances = np.full(len(rows), np.inf)
    # Two folds' numbers differ in some bit, so a search for each bit finds them all.
    for bit in range(int(folds.max()).bit_length()):
        halves = (folds >> bit) & 1
        for half in (0, 1):
            asked = np.flatnonzero(halves[rows] == half)
            found = nearest_distances(points[halves != half], points[rows[asked]])
            distances[asked] = np.minimum(distances[asked], found)
    return distances


def _best_buffered(
    points: np.ndarray, ranked: list[np.ndarray], buffer: float | None
) -> list[Pair]:
    """Take the first folds in which the buffer spares half of the training rows.

    Failing that, take those in which it spares the most.
    """
    best, most_spared = [], 0.0
    for folds in ranked:
        pairs, spared = [], 1.0
        for fold in range(folds.max() + 1):
            train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            if buffer is not None:
                is_far = nearest_distances(points[test], points[train]) > buffer
                train, spared = train[is_far], min(spared, is_far.mean())
            if spared <= most_spared:
                break
            pairs.append((train, test))
        else:
            best, most_spared = pairs, spared
        if most_spared >= 0.5:
            break
    if not best:
        raise SplitError(
            "buffer leaves a fold without training rows, however the folds are made. "
            "Lower it. It is in the units of coords, or in kilometres with "
            "degrees=True."
        )
    return best
