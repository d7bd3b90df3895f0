"""Cross-validation that trains on the past and tests on what follows."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from .._display.fold_plots import plot_folds
from .._limits import check_draws
from .._schemes.forward import Timeline, row_order
from .._storage import Stored
from .._table.model import Column
from .._table.reading import Inputs
from .._table.times import has_zone, read_time
from .holdouts import DiagnosedTrainTestSplit


@dataclass(eq=False, repr=False)
class ForwardSplit(Stored, BaseCrossValidator):
    """Consecutive test windows, each with the rows before it for training.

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
        Dates, periods, ISO 8601 text or numbers such as years. None means row order.
    test_size : int, float or duration, default=None
        The length of each window. By default ``n_rows // (n_splits + 1)`` rows.
    gap : int, float or duration, default=0
        How much is left out just before the first row of each window.
    max_train_size : int, float or duration, default=None
        Makes training slide, with at most this length. By default it expands.
    label_end : column name or position, or index level name, default=None
        When each row's target became known. Training keeps only the rows for which
        that is before the first test row's time.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_splitdiag import ForwardSplit
    >>> X = pd.DataFrame({"date": pd.date_range("2023-01-01", "2023-12-31")})
    >>> cv = ForwardSplit(3, time="date", test_size="1M", gap="7D")
    >>> [(len(train), len(test)) for train, test in cv.split(X)]
    [(266, 31), (297, 30), (327, 31)]
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    n_splits: int = 5
    _: KW_ONLY
    time: Any = None
    test_size: Any = None
    gap: Any = 0
    max_train_size: Any = None
    label_end: Any = None

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Iterate over the training and test rows of each fold, earliest first.

        Parameters
        ----------
        X : table
            The features, with the `time` and `label_end` columns.
        y : array-like, default=None
            Not used.
        groups : array-like, default=None
            Each row's group. Groups in a test window are left out of its training.

        Returns
        -------
        iterator of (train, test)
            Row positions, in time order.
        """
        return iter(self._folds(self._timeline(Inputs.whole(X, y, groups))))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Give the number of splits. The arguments are ignored."""
        return self.n_splits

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
        timeline = self._timeline(Inputs.whole(X, y, groups))
        time = timeline.time
        if time.kind == "date":
            since = (time.values * 1e6).astype("timedelta64[us]")
            places = time.origin.tz_localize(None).as_unit("us").to_datetime64() + since
        elif time.kind == "duration":
            places = time.values / 86_400
        else:
            places = time.values + time.offset
        label = f"{time.name}{' (days)' * (time.kind == 'duration')}"
        return plot_folds(places, self._folds(timeline), label, ax)

    def _time(self, data: Inputs) -> Column:
        if self.time is None:
            return row_order(data.n_rows)
        return read_time(self.time, data, takes_arrays=False)

    def _timeline(self, data: Inputs) -> Timeline:
        time = self._time(data)
        if self.label_end is None:
            return Timeline(time, data.coded_groups)
        if self.time is None:
            raise ValueError(
                "label_end is compared with each row's time. Pass time= as well."
            )
        known = read_time(self.label_end, data, takes_arrays=False, option="label_end")
        if known.kind != time.kind:
            raise ValueError(
                f"label_end {known.name!r} holds {known.kind}s, but time {time.name!r} "
                f"holds {time.kind}s. Give the moment at which each target became "
                "known, in the terms of time."
            )
        if time.kind == "date" and has_zone(self.time, data, "time") != has_zone(
            self.label_end, data, "label_end"
        ):
            raise ValueError(
                f"Of time {time.name!r} and label_end {known.name!r}, one has a time "
                "zone and the other has none. Give both one, with tz_localize."
            )
        return Timeline(time, data.coded_groups, known)

    def _folds(self, timeline: Timeline) -> list[tuple[np.ndarray, np.ndarray]]:
        n_splits = check_draws("n_splits", self.n_splits)
        return timeline.folds(n_splits, self.test_size, self.gap, self.max_train_size)


def time_of(splitter: Any, data: Inputs) -> Column | None:
    """Give the time that a splitter cuts along, or None if it does not cut so."""
    if isinstance(splitter, DiagnosedTrainTestSplit) and splitter.time is not None:
        return read_time(splitter.time, data)
    if isinstance(splitter, ForwardSplit):
        return splitter._time(data)
    return None
