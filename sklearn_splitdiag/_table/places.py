"""Where rows are: plain coordinates, or degrees on the globe."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._exceptions import warn
from . import containers
from .inputs import Inputs
from .lookup import read_numbers

EARTH_RADIUS_KM = 6371.0088
# Past this, a hull has too many faces, and no place is near any other.
_MOST_AXES = 4
# More far rows than this share are a second region, and no slip.
_STRAY_SHARE = 0.01


def read_coords(coords: Any, degrees: bool, inputs: Inputs) -> np.ndarray | None:
    if coords is None:
        if degrees:
            raise ValueError("degrees=True describes coords. Pass coords= too.")
        return None
    values = read_numbers(coords, inputs, "coords")
    if values.shape[1] > _MOST_AXES:
        raise ValueError(
            f"coords has {values.shape[1]:,} columns, and the limit is {_MOST_AXES}. "
            "Name only those that locate a row, such as longitude and latitude."
        )
    if degrees:
        _check_degrees(values, "coords")
    if (far := np.flatnonzero(is_stray(on_sphere(values) if degrees else values))).size:
        warn(
            f"coords puts {far.size:,} of the rows far from all others, the first at "
            f"{values[far[0]].tolist()} in position {far[0]}. If that stands for an "
            "unknown place, correct it or drop the row: it can distort spatial folds."
        )
    return values


def is_stray(points: np.ndarray) -> np.ndarray:
    """Mark the few points that lie farther from the rest than the rest are wide."""
    low = np.quantile(points, _STRAY_SHARE, axis=0, method="higher")
    high = np.quantile(points, 1 - _STRAY_SHARE, axis=0, method="lower")
    outside = np.linalg.norm(points - np.clip(points, low, high), axis=1)
    is_far = outside > np.linalg.norm(high - low)
    return (
        is_far & (is_far.sum() <= 1 + _STRAY_SHARE * len(points)) & (high > low).any()
    )


def read_places(
    places: Any, names: Sequence[Hashable] | None, n_axes: int, degrees: bool
) -> np.ndarray:
    """Give the places of `predict_at` as points, from the columns that coords named."""
    if not (n_places := containers.count_rows(places, "predict_at")):
        raise ValueError("predict_at has no rows. Pass the places to predict, or None.")
    inputs = Inputs((places,), None, None, (n_places,))
    has_names = containers.is_frame(places) and set(names or [None]) <= {*inputs.names}
    if not has_names and len(inputs.names) != n_axes:
        raise ValueError(
            f"predict_at has {len(inputs.names):,} columns, but coords has {n_axes}. "
            "Pass a row for each place to predict, with its coordinates in that order."
        )
    values = read_numbers(names if has_names else places, inputs, "predict_at")
    if degrees:
        _check_degrees(values, "predict_at")
    return on_sphere(values) if degrees else values


def _check_degrees(coords: np.ndarray, option: str) -> None:
    if coords.shape[1] != 2:
        raise ValueError(
            f"With degrees=True, {option} is longitude then latitude; got "
            f"{coords.shape[1]} columns."
        )
    reach = np.abs(coords).max(axis=0)
    if reach[0] > 360 or reach[1] > 90:
        raise ValueError(
            f"With degrees=True, {option} is longitude then latitude, but its columns "
            f"reach {reach[0]:g} and {reach[1]:g}. Swap them or, if they are plain "
            "distances, leave degrees out."
        )


def on_sphere(coords: np.ndarray) -> np.ndarray:
    """Turn longitude and latitude into points in space, in kilometres."""
    longitude, latitude = np.radians(coords).T
    ring = np.cos(latitude)
    return EARTH_RADIUS_KM * np.column_stack(
        [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    )


def through_globe(kilometres: float) -> float:
    """Turn a distance along the surface into the straight one between its ends."""
    return 2 * EARTH_RADIUS_KM * np.sin(min(kilometres / EARTH_RADIUS_KM, np.pi) / 2)


def along_surface(straight: np.ndarray) -> np.ndarray:
    """Turn straight distances between points `on_sphere` into kilometres on it."""
    diameter = 2 * EARTH_RADIUS_KM
    return diameter * np.arcsin(np.minimum(straight / diameter, 1))
