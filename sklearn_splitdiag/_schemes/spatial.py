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
# Farther rows than these add little to a prediction.
_NEIGHBOURS = 8
# Random folds that lie at under this share of the map's distances are not used.
_FAR_TOO_NEAR = 0.1


def nearest_distances(points: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Give each query's distance to its nearest point."""
    return KDTree(points, balanced_tree=False).query(queries)[0]


def count_sites(points: np.ndarray) -> int:
    return int(_number_distinct_rows(points).max()) + 1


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
    ranked: list[tuple[float, np.ndarray]] = []

    def rank(folds: np.ndarray) -> float:
        found = _distances_to_other_folds(points, folds, measured)
        ranked.append((wasserstein_distance(found, wanted), folds))
        return float(found.mean())

    at_random = _deal(units, rng.permutation(units.max() + 1), n_splits)
    reach = rank(at_random)
    is_far_too_near = reach < _FAR_TOO_NEAR * wanted.mean()
    # Where random folds are hard enough already, clusters can only be further off.
    if is_even := reach >= wanted.mean():
        rank(_interleaved_folds(points, units, n_splits, rng))
    if buffer or not is_even:
        for folds in _clustered_folds(points, groups, n_splits, rng):
            if rank(folds) < wanted.mean() / 2:
                # Smaller clusters bring the folds nearer still.
                break
    # Folds that are too far are at least no leak, as those that part the sites are.
    if is_far_too_near and len(ranked) > 1:
        del ranked[0]
    elif is_far_too_near and (count := count_sites(points)) < n_splits:
        raise SplitError(
            f"The rows lie at only {count} places, so {n_splits} folds cannot each "
            f"hold out one. Use at most {count} folds."
        )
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
    site_of_row = _number_distinct_rows(located)
    sites = _centres(located, site_of_row)
    if len(sites) < least:
        return
    # Past the limit, a site goes with the nearest of those that are clustered.
    clustered = sites[rng.permutation(len(sites))[:_MOST_CLUSTERED]]
    tree, nearest = ward(clustered), KDTree(clustered).query(sites)[1]
    n_steps = int(np.log(len(clustered) / least) / np.log(step)) + 2
    for count in np.unique(np.geomspace(least, len(clustered), n_steps).round()):
        clusters = 1 + nearest
        # SciPy 1.14 stops one short of a cluster for each site.
        if count < len(clustered):
            clusters = fcluster(tree, count, "maxclust")[nearest]
        if clusters.max() >= least:
            yield pd.factorize(clusters)[0][site_of_row]
    if len(sites) > len(clustered):
        yield from (cells[site_of_row] for cells in _ever_finer_cells(sites, least))


def _ever_finer_cells(sites: np.ndarray, least: int) -> Iterator[np.ndarray]:
    """Number the cells of grids that are finer than Ward's clusters can be."""
    side, count = np.ptp(sites, axis=0).max() / np.sqrt(_MOST_CLUSTERED), least
    while count * _STEP < len(sites):
        cells = _number_distinct_rows(sites // side)
        if cells.max() + 1 >= count * _STEP:
            count = cells.max() + 1
            yield cells
        side /= np.sqrt(_COARSE_STEP)
    yield np.arange(len(sites))


def _number_distinct_rows(points: np.ndarray) -> np.ndarray:
    axes = list(range(points.shape[1]))
    return np.asarray(pd.DataFrame(points).groupby(axes).ngroup())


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


def _interleaved_folds(
    points: np.ndarray, units: np.ndarray, n_splits: int, rng: np.random.Generator
) -> np.ndarray:
    """Put neighbours in different folds.

    Random folds take some of a test row's neighbours out of training, and so overstate
    the error of a map that is predicted from an even sample.
    """
    centres, sizes = _centres(points, units), np.bincount(units).tolist()
    count = min(_NEIGHBOURS + 1, len(centres))
    neighbours = KDTree(centres).query(centres, count)[1]
    folds, filled = [-1] * len(sizes), [0] * n_splits
    for unit in rng.permutation(len(sizes)).tolist():
        free = [f for f in range(n_splits) if filled[f] * n_splits < len(points)]
        for other in neighbours[unit].tolist():
            if len(free) > 1 and folds[other] in free:
                free.remove(folds[other])
        folds[unit] = fold = min(free, key=filled.__getitem__)
        filled[fold] += sizes[unit]
    return np.array(folds, dtype=np.min_scalar_type(n_splits))[units]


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
