"""The places at which a map will be predicted, when only the sample is known."""

import numpy as np
from scipy.optimize import nnls
from scipy.spatial import ConvexHull
from scipy.stats import qmc

from .._table.dataset import Dataset
from .._table.places import is_stray

# The mean distance from so many places to the sample is good to about 1%.
N_PLACES = 4000
# An axis with less than this share of the longest one's spread is rounding.
_FLAT = 1e-7


def map_grid(points: np.ndarray, on_sphere: bool = False) -> np.ndarray:
    """Spread places evenly over the hull of the points, in the points' own terms.

    With `on_sphere`, points are vectors from the globe's centre. If no hemisphere
    holds them all, the places cover the globe.
    """
    if not on_sphere:
        return _over_hull(points)
    radius = np.linalg.norm(points[0])
    directions = points / radius
    pole = _centre_of_smallest_cap(directions)
    if pole is None:
        return radius * _over_globe()
    tangents = np.linalg.svd(pole[None])[2][1:]
    # Lambert's azimuthal projection keeps areas, so an even spread stays even.
    stretch = np.sqrt(2 / (1 + directions @ pole))
    flat = _over_hull(directions @ tangents.T * stretch[:, None])
    squares = np.square(flat).sum(axis=1, keepdims=True)
    return radius * (
        np.sqrt(1 - squares / 4) * flat @ tangents + (1 - squares / 2) * pole
    )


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
        faces = ConvexHull((turned - low) / extent).equations
        for face in faces:
            places = places[places @ face[:-1] + face[-1] <= 0]
    return (low + places * extent) @ axes + centre


def _over_globe() -> np.ndarray:
    heights, turns = _over_unit_cube(2).T
    z, longitude = 2 * heights - 1, 2 * np.pi * turns
    across = np.sqrt(1 - z * z)
    return np.c_[across * np.cos(longitude), across * np.sin(longitude), z]


def _centre_of_smallest_cap(directions: np.ndarray) -> np.ndarray | None:
    """Point at the hull's nearest spot to the origin, unless the hull holds that."""
    system = np.vstack([directions.T, np.ones(len(directions))])
    nearest = nnls(system, np.array([0.0, 0.0, 0.0, 1.0]))[0] @ directions
    length = np.linalg.norm(nearest)
    return nearest / length if length > 1e-6 else None


def places_to_predict(dataset: Dataset) -> np.ndarray:
    """Give the places that the user named, or else the whole map."""
    if dataset.places is not None:
        return dataset.places
    points = np.asarray(dataset.points)
    return map_grid(points[~is_stray(points)], dataset.degrees)
