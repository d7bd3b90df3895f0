"""Cross-validation that trains on the past and tests on what follows."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

from .._display.plots import plot_folds
from .._limits import check_draws
from .._schemes.forward import Timeline, aligned_time, row_order
from .._schemes.layout import Pair
from .._schemes.split import Split
from .._table.dataset import Dataset
from .._table.groups import Groups, combinations
from .._table.lookup import read_labels_of
from .._table.model import Column
from .._table.times import has_zone, read_time
from .base import SplitterWithGroups


@dataclass(eq=False, repr=False)
class ForwardSplit(SplitterWithGroups):
    """Test windows along time, each with the rows before it for training.

    It cuts by date, where `TimeSeriesSplit` cuts by row number. Rows may be unsorted
    and irregular, and one date is never on both sides.

    Each size is an integer of rows, a float share of all rows, or a duration: a string
    such as ``"12h"``, ``"28D"`` or ``"3M"`` (calendar months), a timedelta or a pandas
    offset. Rows and shares are rounded to whole dates.

    Parameters
    ----------
    n_splits : int, default=5
        The number of test windows. The last ends with the latest row.
    time : column name or position, or index level name, default=None
        Dates, periods, text that reads only one way, or numbers such as years. None
        means row order.
    test_size : int, float or duration, default=None
        The length of each window. By default ``n_rows // (n_splits + 1)`` rows.
    step : int, float or duration, default=None
        How far each window ends after the one before. By default it is `test_size`, so
        that windows follow each other. With a shorter step they overlap.
    gap : int, float or duration, default=0
        How much is left out just before the first row of each window.
    max_train_size : int, float or duration, default=None
        Makes training slide, with at most this length. By default it expands.
    label_end : column name or position, or index level name, default=None
        When each row's target became known. Training keeps only the rows for which
        that is before the first test row's time.
    series : column names or positions, or index level names, default=None
        Cuts each series, such as a shop's, by itself: all sizes count its own rows,
        back from its own last one. Where series end at different times, one may then
        be trained on rows that are later than another's test rows.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_splitdiag import ForwardSplit
    >>> X = pd.DataFrame({"date": pd.date_range("2023-01-01", "2023-12-31")})
    >>> cv = ForwardSplit(3, time="date", test_size="1M", gap="7D")
    >>> [(len(train), len(test)) for train, test in cv.split(X)]
    [(266, 31), (297, 30), (327, 31)]
    """

    n_splits: int = 5
    _: KW_ONLY
    time: Any = None
    test_size: Any = None
    step: Any = None
    gap: Any = 0
    max_train_size: Any = None
    label_end: Any = None
    series: Any = None

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        """Iterate over the training and test rows of each fold, earliest first.

        Parameters
        ----------
        X : table
            The features, with the columns that the options name.
        y : array-like, default=None
            Not used.
        groups : array-like, default=None
            Each row's group. Groups in a test window are left out of its training.

        Returns
        -------
        iterator of (train, test)
            Row positions, in time order.
        """
        return iter(self._folds(Dataset.read(X, y, groups=groups))[1])

    def plot(self, X: Any, y: Any = None, groups: Any = None, *, ax: Any = None) -> Any:
        """Draw each fold's training and test rows along time.

        Parameters
        ----------
        X, y, groups
            As for `split`.
        ax : matplotlib Axes, default=None
            Where to draw. By default, on a new figure.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> import pandas as pd
        >>> from sklearn_splitdiag import ForwardSplit
        >>> X = pd.DataFrame({"date": pd.date_range("2023-01-01", "2023-12-31")})
        >>> ax = ForwardSplit(time="date", test_size="1M", gap="7D").plot(X)
        """
        time, folds = self._folds(Dataset.read(X, y, groups=groups))
        places, label = time.values + time.offset, str(time.name)
        if time.kind == "date":
            since = (time.values * 1e6).astype("timedelta64[us]")
            places = time.origin.tz_localize(None).as_unit("us").to_datetime64() + since
        elif time.kind == "duration":
            places, label = time.values / 86_400, f"{label} (days)"
        return plot_folds(places, folds, label, ax)

    def _roles(self, split: Split) -> dict[str, Any]:
        time = self._time(split.dataset)
        if self.series is not None:
            time = aligned_time(time, self._series(split.dataset)[0], [split.test])
        return {"time": time}

    def _folds(self, dataset: Dataset) -> tuple[Column, list[Pair]]:
        n_splits = check_draws("n_splits", self.n_splits)
        time = self._time(dataset)
        timeline = Timeline(time, dataset.groups, self._label_end(dataset, time))
        sizes = self.test_size, self.gap, self.max_train_size, self.step
        if self.series is None:
            return time, timeline.folds(n_splits, *sizes)
        return time, timeline.folds_by_series(self._series(dataset), n_splits, *sizes)

    def _series(self, dataset: Dataset) -> Groups:
        return combinations(read_labels_of(self.series, dataset.as_passed, "series"))

    def _time(self, dataset: Dataset) -> Column:
        if self.time is None:
            return row_order(dataset.n_rows)
        return read_time(self.time, dataset.as_passed, takes_arrays=False)

    def _label_end(self, dataset: Dataset, time: Column) -> Column | None:
        if self.label_end is None:
            return None
        if self.time is None:
            raise ValueError(
                "label_end is compared with each row's time. Pass time= as well."
            )
        X = dataset.as_passed
        known = read_time(self.label_end, X, takes_arrays=False, option="label_end")
        if known.kind != time.kind:
            raise ValueError(
                f"label_end {known.name!r} holds {known.kind}s, but time {time.name!r} "
                f"holds {time.kind}s. Give the moment at which each target became "
                "known, in the terms of time."
            )
        zones = (has_zone(name, X) for name in (self.time, self.label_end))
        if time.kind == "date" and len(set(zones)) > 1:
            raise ValueError(
                f"Of time {time.name!r} and label_end {known.name!r}, one has a time "
                "zone and the other has none. Give both one, with tz_localize."
            )
        return known
