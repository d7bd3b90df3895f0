"""Dates that are stored as whole numbers, such as 20210127 or 27012021."""

import re

import numpy as np

YEAR_FIRST = "%Y%m", "%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"
# As numbers, these are not in the order of time.
YEAR_LAST = (
    "%m%Y",
    *(
        f"{date}{rest}"
        for date in ("%d%m", "%m%d")
        for rest in ("%y", "%Y", "%Y%H%M", "%Y%H%M%S")
    ),
)
# Each field's NumPy unit, the next larger one, and the number that it counts from.
_FIELDS = {
    "m": ("M", "Y", 1),
    "d": ("D", "M", 1),
    "H": ("h", "D", 0),
    "M": ("m", "h", 0),
    "S": ("s", "m", 0),
}
# Databases give the last of these years to what has not ended.
_FIRST_YEAR, _LAST_YEAR, _OPEN_YEAR = 1800, 2199, 9999
_LONGEST_SPAN_OF_SHORT_YEARS = 45 * 365 * 86_400
# So many values rule out most layouts, whatever the length of the column.
_FIRST_VALUES = 50


def digit_dates(values: np.ndarray, layouts: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Give seconds since 1970 under each layout that all values fit. NaN stays NaN."""
    present = ~np.isnan(values)
    numbers = values[present]
    if not len(numbers) or not 10_000 < numbers.min() < numbers.max() < 1e14:
        return {}
    found = {}
    for layout in layouts:
        may_fit = _read_digits(numbers[:_FIRST_VALUES], layout) is not None
        if may_fit and (seconds := _read_digits(numbers, layout)) is not None:
            found[layout] = np.full(len(values), np.nan)
            found[layout][present] = seconds
    return found


def year_last_dates(values: np.ndarray) -> dict[str, np.ndarray]:
    """Read dates whose year comes last, unless it may as well come first."""
    if digit_dates(values, YEAR_FIRST):
        return {}
    # Days that are taken for years spread the dates over decades.
    spans = map(_span, digit_dates(values, ("%y%m%d",)).values())
    longest = min(spans, default=np.inf)
    return {
        layout: seconds
        for layout, seconds in digit_dates(values, YEAR_LAST).items()
        if _span(seconds) < longest and not _may_be_counter(values, seconds, layout)
    }


def _span(seconds: np.ndarray) -> float:
    return float(np.nanmax(seconds) - np.nanmin(seconds))


def _may_be_counter(values: np.ndarray, seconds: np.ndarray, layout: str) -> bool:
    """Whether numbers may fit a layout by chance, as 10325 to 11325 fit "%m%d%y".

    A counter's last digits run through every "year". Numbers that are in the order of
    their dates do no harm, and are taken for dates only if they have eight digits.
    """
    present = ~np.isnan(values)
    numbers, seconds = values[present], seconds[present]
    if "%y" in layout and np.ptp(seconds) > _LONGEST_SPAN_OF_SHORT_YEARS:
        return True
    if "%d" in layout and "%Y" in layout and np.ptp(numbers // 10_000):
        return False
    return bool((np.diff(seconds[np.argsort(numbers)]) >= 0).all())


def _read_digits(numbers: np.ndarray, layout: str) -> np.ndarray | None:
    """Give seconds since 1970, or None unless every number is a real moment."""
    rest, fields = numbers.astype(np.int64), {}
    if (rest != numbers).any():
        return None
    for letter in reversed(re.findall("%(.)", layout)):
        rest, fields[letter] = np.divmod(rest, 10_000 if letter == "Y" else 100)
    # Two digits mean 1969 to 2068, as in `strptime`.
    years = fields["Y"] if "Y" in fields else (fields["y"] - 1969) % 100 + 1969
    is_year = (years >= _FIRST_YEAR) & (years <= _LAST_YEAR) | (years == _OPEN_YEAR)
    if rest.any() or not is_year.all():
        return None
    moments = (years - 1970).astype("M8[Y]")
    for letter, (unit, larger, first) in _FIELDS.items():
        later = moments + np.asarray(fields.get(letter, first) - first, f"m8[{unit}]")
        # A field that is out of range, as on 31 April, carries over.
        if (later.astype(f"M8[{larger}]") != moments).any():
            return None
        moments = later
    return moments.astype(np.int64).astype(float)
