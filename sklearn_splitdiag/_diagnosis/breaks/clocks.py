"""Know the columns that only tell the time. Their turn of a year is no break."""

import numpy as np

from ..._schemes.earlier_cuts import EarlierCuts

# Leaves room for rounding, but for no series with noise of its own.
_SAME_AS_TIME = 0.9999
# The other steps are turns, as in one month of twelve.
_AT_ONE_PACE = 0.85
# Counters skip weekends and empty months.
_BY_ONE, _LONGEST_SKIP = 0.6, 12


@np.errstate(all="ignore")
def follows_clock(
    values: np.ndarray, cuts: EarlierCuts, varies_within_dates: bool
) -> bool:
    """Whether a column, in time order, is a function of the clock or the calendar."""
    rows = np.flatnonzero(~np.isnan(values))
    values, times = values[rows], cuts.times[rows]
    if abs(np.corrcoef(values, times)[0, 1]) > _SAME_AS_TIME:
        return True
    if varies_within_dates:
        return False
    counted = np.diff(times) > 0
    if cuts.gap:
        counted &= np.diff(rows < cuts.n_train) == 0
    steps, waits = np.diff(values)[counted], np.diff(times)[counted]
    if not steps.any():
        return False
    is_whole = bool((values == values.round()).all())
    return _keeps_pace(steps / waits) or (
        is_whole and (_counts(steps) or _is_packed_date(values, steps))
    )


def _keeps_pace(speeds: np.ndarray) -> bool:
    """As the day of the year does, or the days left until Christmas."""
    usual = np.median(speeds)
    at_pace = np.abs(speeds - usual) < 0.01 * abs(usual)
    return bool(at_pace.mean() >= _AT_ONE_PACE)


def _counts(steps: np.ndarray) -> bool:
    """As months and hours do: up by one, and now and then back to the start."""
    rises = steps[steps > 0]
    return bool(
        len(rises) >= 2 * np.sum(steps < 0)
        and rises.max() <= _LONGEST_SKIP
        and np.mean(rises == 1) >= _BY_ONE
    )


def _is_packed_date(values: np.ndarray, steps: np.ndarray) -> bool:
    """As 202312 and 20231231 are, whose last digits are a month, a week or a day."""
    last_digits = values % 100
    return bool(
        1e5 <= values[0] <= values[-1] < min(1e8, 2 * values[0])
        and steps.min() >= 0
        and 1 <= last_digits.min() <= last_digits.max() <= 53
    )
