"""Cross-validation for a map that is predicted from sampled places."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np

from .._display.plots import plot_spatial_folds
from .._schemes.layout import Folds, Pair
from .._schemes.spatial import map_grid, nearest_distances, spatial_folds
from .._schemes.split import Split
from .._table.dataset import Dataset
from .._table.places import along_surface, read_coords, read_places, through_globe
from .base import SplitterWithGroups, generator


@dataclass(eq=False, repr=False)
class SpatialKFold(SplitterWithGroups):
    """Folds that are as hard to predict as the map that the model will fill in.

    When samples are clustered, random folds test each row next to a training row, and
    the score is far better than the map's. These folds hold out clusters of such a size
    that a test row is as far from training as a place on the map is from the sample
    (kNNDM; Linnenbrink et al. 2024). An even sample gets folds that interleave.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds. Every row is tested once, and folds may differ in size.
    coords : list of column names or positions, or array-like
        The columns of X that locate each row, or their values. Values cannot follow
        the rows into nested folds.
    degrees : bool, default=False
        If True, `coords` are longitude then latitude, and distances are kilometres on
        the globe. Otherwise they are plain distances, in one unit.
    predict_at : table, default=None
        The coordinates of the places to predict, in the terms of `coords`. A frame that
        has the columns named there may have others too. None means an even grid over
        the sample's convex hull, or over the globe if no hemisphere holds the sample.
    buffer : float, default=None
        Rows that are this near to a test row, or nearer, are left out of training. If
        that would take over half of a fold's training rows, larger clusters are used.
    random_state : int, RandomState or None, default=None
        Fixes the folds.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_splitdiag import SpatialKFold
    >>> X, site = make_blobs(200, centers=20, cluster_std=0.05, random_state=0)
    >>> train, test = next(SpatialKFold(5, coords=[0, 1], random_state=0).split(X))
    >>> len(set(site[test])) <= 6  # a random fold would test nearly all 20 sites
    True
    """

    n_splits: int = 5
    _: KW_ONLY
    coords: Any = None
    degrees: bool = False
    predict_at: Any = None
    buffer: float | None = None
    random_state: Any = None

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        """Iterate over the training and test rows of each fold.

        Parameters
        ----------
        X : table
            The features, with the columns of `coords`.
        y : array-like, default=None
            Not used.
        groups : array-like, default=None
            Each row's group. No group is put on two sides.

        Returns
        -------
        iterator of (train, test)
            Row positions. The training rows are in random order.
        """
        return iter(self._folds(X, y, groups)[2])

    def plot(self, X: Any, y: Any = None, groups: Any = None, *, ax: Any = None) -> Any:
        """Draw the folds on a map, and how well their distances match the map's.

        Parameters
        ----------
        X, y, groups
            As for `split`.
        ax : matplotlib Axes, or two of them, default=None
            Where to draw. By default, on a new figure.

        Returns
        -------
        ndarray of two matplotlib Axes

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> from sklearn_splitdiag import SpatialKFold
        >>> X, _ = make_blobs(200, centers=10, cluster_std=0.3, random_state=0)
        >>> axes = SpatialKFold(coords=[0, 1], random_state=0).plot(X)
        """
        dataset, places, folds = self._folds(X, y, groups)
        points = np.asarray(dataset.points)
        tested = [nearest_distances(points[a], points[b]) for a, b in folds]
        distances = [nearest_distances(points, places), np.concatenate(tested)]
        return plot_spatial_folds(
            np.asarray(dataset.coords),
            dataset.roles.get("coords"),
            [test for _, test in folds],
            *(map(along_surface, distances) if self.degrees else distances),
            degrees=self.degrees,
            ax=ax,
        )

    def _roles(self, split: Split) -> dict[str, Any]:
        coords = read_coords(self.coords, self.degrees, split.dataset.as_passed)
        return {"coords": coords, "degrees": self.degrees}

    def _folds(
        self, X: Any, y: Any, groups: Any
    ) -> tuple[Dataset, np.ndarray, list[Pair]]:
        """Give the sample, the places to predict, and the folds."""
        if self.coords is None:
            raise ValueError(
                "SpatialKFold needs coords=, the columns that locate each row, as in "
                'coords=["lon", "lat"] with degrees=True.'
            )
        buffer, degrees = self.buffer, self.degrees
        is_number = isinstance(buffer, Real) and not isinstance(buffer, bool)
        if buffer is not None and not (is_number and buffer >= 0):
            raise ValueError(
                f"buffer must be a distance of 0 or more; got {buffer!r}. It is in the "
                "units of coords, or in kilometres with degrees=True."
            )
        buffer = through_globe(buffer) if buffer and degrees else buffer
        dataset = Dataset.read(X, y, groups=groups, coords=self.coords, degrees=degrees)
        points, names = np.asarray(dataset.points), dataset.roles.get("coords")
        if self.predict_at is None:
            places = map_grid(points, degrees)
        else:
            n_axes = np.asarray(dataset.coords).shape[1]
            places = read_places(self.predict_at, names, n_axes, degrees)
        layout, codes = Folds.of(dataset.n_rows, self.n_splits), None
        if dataset.groups is not None:
            layout.check_groups(dataset.groups)
            codes = dataset.groups[0]
        rng = generator(self.random_state)
        folds = spatial_folds(points, places, self.n_splits, rng, codes, buffer)
        return dataset, places, folds
