"""Folds whose test rows lie as far from training as a map lies from the sample.

This is k-fold nearest neighbour distance matching (kNNDM; Linnenbrink et al. 2024).
All distances are Euclidean, between points such as those of `Dataset.points`.
"""

import heapq
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from itertools import islice

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, ward
from scipy.optimize import nnls
from scipy.spatial import ConvexHull, KDTree
from scipy.stats import qmc, wasserstein_distance

from .._exceptions import SplitError
from .._table.dataset import Dataset
from .._table.places import is_stray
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
# Up to this many folds, a tree for each costs less than building trees twice over.
_TREES_AT_ONCE = 8
# The mean distance from so many places to the sample is good to about 1%.
N_PLACES = 4000
# An axis with less than this share of the longest one's spread is rounding.
_FLAT = 1e-7


def nearest_distances(points: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Give each query's distance to its nearest point."""
    return rough_tree(points).query(queries)[0]


def rough_tree(points: np.ndarray) -> KDTree:
    """Make a tree that is quick to build, since it will answer few queries."""
    return KDTree(points, leafsize=64, compact_nodes=False, balanced_tree=False)


class _Sites:
    """Measures among some rows. It counts each place once: ties make trees slow.

    With `side`, distances run to the places as rounded to a grid of that side.
    """

    def __init__(self, points: np.ndarray, side: float = 0.0) -> None:
        located = np.round(points / side) * side if side else points
        self.points, numbers = points, _number_distinct_rows(located)
        places = np.empty((numbers.max() + 1, points.shape[1]))
        places[numbers] = located
        # Trees are built and asked faster with places that are in a tree's order.
        order = rough_tree(places).indices
        self.places, self.of_row = places[order], np.argsort(order)[numbers]

    def distances(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Give each of some rows' distance to the nearest of the others."""
        is_used = np.zeros(len(self.places), dtype=bool)
        is_used[self.of_row[others]] = True
        return nearest_distances(self.places.compress(is_used, 0), self.points[rows])


def count_sites(points: np.ndarray) -> int:
    return int(_number_distinct_rows(points).max()) + 1


def spatial_folds(
    points: np.ndarray,
    places: np.ndarray,
    n_splits: int,
    rng: np.random.Generator,
    groups: np.ndarray | None = None,
    buffer: float | None = None,
) -> list[Pair]:
    """Give the training and test rows of the folds that best match a map's `places`.

    Every row is tested once, and numbered `groups` stay whole. Rows within `buffer`
    of a test row leave training.
    """
    sites = _Sites(points)
    wanted = nearest_distances(sites.places, places[_sample(len(places), rng)])
    measured = _sample(len(points), rng)
    measured = measured[np.argsort(sites.of_row[measured])]
    units = np.arange(len(points)) if groups is None else groups
    candidates = [_deal(units, rng.permutation(units.max() + 1), n_splits)]
    found = cache(lambda i: _distances_to_other_folds(sites, candidates[i], measured))
    goal, reach, bounds = wanted.mean(), found(0).mean(), {}
    # Where random folds are hard enough already, clusters can only be further off.
    if reach >= goal:
        candidates.append(_interleaved_folds(points, units, n_splits, rng))
    if buffer or reach < goal:
        # This grid has small trees, and alters no distance by over half of the goal.
        may_skip = buffer is None and len(sites.places) > _MOST_CLUSTERED
        grid = _Sites(points, goal / np.sqrt(points.shape[1])) if may_skip else sites
        is_far = 2 * len(grid.places) < len(sites.places)
        for folds in _clustered_folds(points, groups, n_splits, rng):
            number = len(candidates)
            candidates.append(folds)
            rough = _distances_to_other_folds(grid, folds, measured) if is_far else 0
            if is_far := (least := np.mean(rough) - goal / 2) > goal:
                # A mismatch is no less than the gap between the mean distances.
                bounds[number] = least - goal
            elif found(number).mean() < goal / 2:
                # Smaller clusters bring the folds nearer still.
                break
    # Folds that are too far are at least no leak, as those that part the sites are.
    is_far_too_near = reach < _FAR_TOO_NEAR * goal
    numbers = list(range(len(candidates)))
    if is_far_too_near and len(numbers) > 1:
        del numbers[0]
    elif is_far_too_near and (count := len(sites.places)) < n_splits:
        raise SplitError(
            f"The rows lie at only {count} places, so {n_splits} folds cannot each "
            f"hold out one. Use at most {count} folds."
        )
    # A candidate whose bound is worse than another's mismatch is never measured.
    mismatches: dict[int, float] = {}
    for i in sorted(numbers, key=lambda i: bounds.get(i, 0)):
        if bounds.get(i, 0) <= min(mismatches.values(), default=np.inf):
            mismatches[i] = wasserstein_distance(found(i), wanted)
    ranked = sorted(mismatches, key=lambda i: (mismatches[i], i))
    pairs = _best_buffered(sites, [candidates[i] for i in ranked], buffer)
    # Shuffled, because `learning_curve` takes prefixes of the training rows.
    return [(rng.permutation(train), test) for train, test in pairs]


class Patches:
    """Cuts a dataset's map into clusters. All folds share one, by `Dataset.derived`."""

    def __init__(self, dataset: Dataset) -> None:
        self.points = np.asarray(dataset.points)
        self.sites = _Sites(self.points)
        self._known: dict[tuple[int, float], np.ndarray] = {}

    def like(self, train: np.ndarray, test: np.ndarray) -> np.ndarray | None:
        """Number clusters that, held out at random, make splits like a given one.

        Test rows then lie about as far from training as the given ones do. A split
        that ignores place gets None.
        """
        measured = test[_sample(len(test), np.random.default_rng(0))]
        given = self.sites.distances(measured, train)
        # Rounded, so that folds of much the same size share their distances.
        share = 1 / round((len(train) + len(test)) / min(len(train), len(test)))
        share = share if len(test) <= len(train) else 1 - share
        mismatches = {}

        def is_far_enough(level: int) -> bool:
            found = self._distances(level, share)
            mismatches[level] = wasserstein_distance(found, given)
            return bool(found.mean() >= given.mean())

        if is_far_enough(0):
            return None
        least = round(1 / min(share, 1 - share))
        n_levels = sum(clusters.max() + 1 >= least for clusters in self._levels)
        bisect_left(range(1, n_levels + 1), True, key=is_far_enough)
        best = min(mismatches, key=mismatches.__getitem__)
        return self._levels[best - 1].astype(np.intp) if best else None

    @cached_property
    def _levels(self) -> list[np.ndarray]:
        """Ever coarser clusters, as levels 1 and up. Level 0 is single rows."""
        n_rows, rng = len(self.points), np.random.default_rng(0)
        every = _clusterings(self.points, None, 2, _COARSE_STEP, rng)
        narrow = (c.astype(np.min_scalar_type(c.max() + 1)) for c in every)
        return [clusters for clusters in narrow if clusters.max() + 1 < n_rows][::-1]

    def _distances(self, level: int, share: float) -> np.ndarray:
        """Hold out clusters at random, and give their rows' distances to the rest."""
        if (level, share) not in self._known:
            points, rng = self.points, np.random.default_rng(level)
            clusters = self._levels[level - 1] if level else np.arange(len(points))
            sizes, found = np.bincount(clusters), []
            # Few clusters make very different splits, so several are pooled.
            for _ in range(int(np.clip(200 // len(sizes), 1, 8))):
                order = rng.permutation(len(sizes))
                misses = np.abs(sizes[order].cumsum()[:-1] - share * len(points))
                held = np.isin(clusters, order[: misses.argmin() + 1])
                measured = np.flatnonzero(held)[_sample(held.sum(), rng)]
                found.append(self.sites.distances(measured, np.flatnonzero(~held)))
            self._known[level, share] = np.concatenate(found)
        return self._known[level, share]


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
        # The cells of ever finer grids go on where Ward's clusters end.
        side, count = np.ptp(sites, axis=0).max() / np.sqrt(_MOST_CLUSTERED), least
        while count * _STEP < len(sites):
            cells = _number_distinct_rows(sites // side)
            if cells.max() + 1 >= count * _STEP:
                count = cells.max() + 1
                yield cells[site_of_row]
            side /= np.sqrt(_COARSE_STEP)
        yield site_of_row


def _number_distinct_rows(points: np.ndarray) -> np.ndarray:
    """Number the distinct rows in sorted order."""
    numbers = np.unique(points[:, 0], return_inverse=True)[1]
    for axis in points.T[1:] if numbers.max() + 1 < len(points) else ():
        ranks = np.unique(axis, return_inverse=True)[1]
        numbers = np.unique(numbers * len(points) + ranks, return_inverse=True)[1]
    return numbers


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
    centres, sizes = _centres(points, units), np.bincount(units)
    tree, count = KDTree(centres), min(_NEIGHBOURS + 1, len(centres))
    order = rng.permutation(len(sizes))
    turn_of = np.argsort(order)
    # Each unit's neighbours, by their turns. In the tree's order, queries are quicker.
    neighbours = np.empty((len(sizes), count), dtype=np.int32)
    nearest = tree.query(centres[tree.indices], count)[1]
    neighbours[turn_of[tree.indices]] = turn_of[nearest]
    is_earlier = neighbours < np.arange(len(sizes))[:, None]
    earlier = iter(neighbours[is_earlier].data)
    # A set of folds is the bits of an integer, which keeps this loop quick.
    members = lru_cache(lambda bits: [f for f in range(n_splits) if bits >> f & 1])
    not_full, filled = (1 << int(n_splits)) - 1, [0] * n_splits
    folds: list[int] = []
    counts = is_earlier.sum(axis=1).tolist()
    for size, n_earlier in zip(sizes[order].tolist(), counts, strict=True):
        free = not_full
        for other in islice(earlier, n_earlier):
            free = free & ~(1 << folds[other]) or free
        folds.append(fold := min(members(free), key=filled.__getitem__))
        filled[fold] += size
        if filled[fold] * n_splits >= len(points):
            not_full ^= 1 << fold
    return np.array(folds, dtype=np.min_scalar_type(n_splits))[turn_of[units]]


def _deal(clusters: np.ndarray, order: np.ndarray, n_splits: int) -> np.ndarray:
    """Give each cluster in turn to the smallest fold, starting with the large ones."""
    sizes = np.bincount(clusters)
    large = np.where(2 * n_splits * sizes > len(clusters), sizes, 0)
    order = order[np.argsort(-large[order], kind="stable")]
    folds = np.empty(len(sizes), dtype=np.min_scalar_type(n_splits))
    if not np.ptp(sizes):
        folds[order] = np.arange(len(sizes)) % n_splits
        return folds[clusters]
    filled, dealt = [(0, fold) for fold in range(n_splits)], []
    for size in sizes[order].tolist():
        rows, fold = filled[0]
        heapq.heapreplace(filled, (rows + size, fold))
        dealt.append(fold)
    folds[order] = dealt
    return folds[clusters]


def _distances_to_other_folds(
    sites: _Sites, folds: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Give each of some rows' distance to the nearest row of another fold."""
    distances = np.full(len(rows), np.inf)
    # Two folds' numbers differ in some digit, so a search for each finds them all.
    while folds.any():
        folds, digits = np.divmod(folds, _TREES_AT_ONCE)
        for digit in range(digits.max() + 1):
            asked = np.flatnonzero(digits[rows] != digit)
            found = sites.distances(rows[asked], np.flatnonzero(digits == digit))
            distances[asked] = np.minimum(distances[asked], found)
    return distances


def _best_buffered(
    sites: _Sites, ranked: list[np.ndarray], buffer: float | None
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
                is_far = sites.distances(train, test) > buffer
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


def map_grid(points: np.ndarray, on_sphere: bool = False) -> np.ndarray:
    """Spread places evenly over the hull of the points, in the points' own terms.

    With `on_sphere`, points are vectors from the globe's centre. If no hemisphere
    holds them all, the places cover the globe.
    """
    if not on_sphere:
        return _over_hull(points)
    radius = np.linalg.norm(points[0])
    directions = points / radius
    # The pole is the hull's nearest spot to the origin, unless the hull holds that.
    system = np.vstack([directions.T, np.ones(len(directions))])
    pole = nnls(system, np.array([0.0, 0.0, 0.0, 1.0]))[0] @ directions
    if (length := np.linalg.norm(pole)) <= 1e-6:
        heights, turns = _over_unit_cube(2).T
        z, longitude = 2 * heights - 1, 2 * np.pi * turns
        across = np.sqrt(1 - z * z)
        return radius * np.c_[across * np.cos(longitude), across * np.sin(longitude), z]
    pole /= length
    tangents = np.linalg.svd(pole[None])[2][1:]
    # Lambert's azimuthal projection keeps areas, so an even spread stays even.
    stretch = np.sqrt(2 / (1 + directions @ pole))
    flat = _over_hull(directions @ tangents.T * stretch[:, None])
    squares = np.square(flat).sum(axis=1, keepdims=True)
    sideways = np.sqrt(1 - squares / 4) * flat @ tangents
    return radius * (sideways + (1 - squares / 2) * pole)


def _over_unit_cube(n_axes: int) -> np.ndarray:
    # Unlike a square grid, Halton's points cannot line up with a gridded sample.
    return qmc.Halton(n_axes, scramble=False).random(N_PLACES)


def _over_hull(points: np.ndarray) -> np.ndarray:
    centre = points.mean(axis=0)
    _, spreads, axes = np.linalg.svd(points - centre, full_matrices=False)
    axes = axes[spreads > _FLAT * spreads[0]]
    if not len(axes):
        return points[:1]
    turned = (points - centre) @ axes.T
    low, extent = turned.min(axis=0), np.ptp(turned, axis=0)
    places = _over_unit_cube(len(axes))
    if len(axes) > 1:
        for face in ConvexHull((turned - low) / extent).equations:
            places = places[places @ face[:-1] + face[-1] <= 0]
    return (low + places * extent) @ axes + centre


def places_to_predict(dataset: Dataset) -> np.ndarray:
    """Give the places that the user named, or else the whole map."""
    if dataset.places is not None:
        return dataset.places
    points = np.asarray(dataset.points)
    return map_grid(points[~is_stray(points)], dataset.degrees)
