"""What the tests against random splits and against earlier cuts share.

Both take their rows, codes and words from here, and give their verdict in one form.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._display.words import counted, spell
from .._findings.finding import Finding
from .._pilots.smooth import ridge_slopes
from .._schemes.batch import Batch
from .._schemes.split import Split
from .._statistics.kolmogorov import KolmogorovSmirnov
from .._statistics.ranks import occurrences, ranks_of
from .._table.model import Column

_NINES = [10**digits - 1 for digits in range(2, 11)]
_UNSIGNED = [
    *(nines + tail for nines in _NINES for tail in (0, 0.9, 0.99, 0.999)),
    *(nines - less for nines in _NINES[1:] for less in (1, 2)),
    *(nines // 9 * digit for nines in _NINES[1:] for digit in (7, 8)),
    *(np.iinfo(kind).max + more for kind in (np.int16, np.int32) for more in (0, 1)),
    *(np.iinfo(np.uint16).max, np.inf),
]
_SIGNED = np.outer([1, -1], _UNSIGNED).round(3)
# Such as -1, 99, 998, -9999, 8888 and 999.9, in double or in single precision.
CODES = np.union1d(np.append(_SIGNED, -1), _SIGNED.astype(np.float32))
# A value is isolated if the gap to the rest is wider than the next so many values
# span. In a long natural tail it is about a sixth as wide.
NEXT_VALUES = 10
# A default is this many times as common as any neighbour. Round prices are less.
_SPIKE = 4
# One or two rows may be outliers, whatever they hold.
FEWEST_ROWS = 3
# Each class of a target is compared by itself, at a cost in time and power.
MOST_CLASSES = 8
# Long samples are thinned to this many values, which resolves a share to 0.0001.
_QUANTILES = 10_000

PREDICTION = "its linear prediction from the features"
LOOK_AT_MISSING = "Check that both sides were collected and cleaned in the same way."
LOOK_AT_VALUE = "Check that both sides fill in and cap this column in the same way."
LOOK_AT_EXTREMES = "Look at those rows for caps, codes for missing, or other units."
SENTINEL = Finding(
    kind="distribution",
    cause="sentinel",
    title="A code for missing",
    harm="The model reads a code as a real value, which distorts the score.",
    fact="",
    remedy="Replace it by a missing value on both sides.",
)
EARLIER_CUTS = "earlier cuts of the series"


class Marked(NamedTuple):
    """Some rows of a column, and what holds of them: "is 0"."""

    rows: np.ndarray
    what: str


def equal_to(column: Column, value: Any) -> Marked:
    return Marked(column.values == value, f"is {exact_value(column, value)}")


def spell_value(column: Column, value: float) -> str:
    return spell(column.kind, value + column.offset)


def spell_difference(column: Column, amount: float) -> str:
    return spell("duration" if column.kind == "date" else column.kind, amount)


def exact_value(column: Column, value: float) -> str:
    """Write a value or a level so that it can be searched for."""
    if column.has_levels:
        label = column.levels[int(value)]
        return repr(label.item() if isinstance(label, np.generic) else label)
    if column.kind != "number":
        return spell_value(column, value)
    is_whole = float(value).is_integer()
    return f"{value + column.offset + 0.0:.10g}" if is_whole else f"{value:.6g}"


def as_effect(column: Column, difference: float) -> float:
    """Give a difference of means: in days, for dates and durations."""
    return float(difference) / (1 if column.kind == "number" else 86_400)


def thinned(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + len(values) // _QUANTILES]


def commonest(sizes: np.ndarray, most: int, least: float = 1) -> np.ndarray:
    large = np.flatnonzero(sizes >= least)
    return large[np.argsort(-sizes[large], kind="stable")[: max(most, 0)]]


def ks_distances(split: Split) -> pd.Series:
    """Give each column's KS distance. Numbers reuse their ranks, which is quicker."""
    table, n_train, n_test = split.dataset.table, len(split.train), len(split.test)
    numbers = {c for c in table.columns if c.values_differ and not c.has_levels}
    rest = tuple(column for column in table.columns if column not in numbers)
    others = KolmogorovSmirnov(replace(table, columns=rest))
    test, train = (on.view(np.uint8)[:, None] for on in (split.is_test, split.is_train))
    distances = others.column_distances(Batch(test, train), table.names)
    weights = n_train * split.is_test - n_test * split.is_train
    for column in numbers:
        ranks, place = ranks_of(column), table.names.get_loc(column.name)
        gaps = np.abs(weights[ranks.order].cumsum()[ranks.bounds[1:] - 1])
        distances.iloc[place] = gaps.max() / (n_train * n_test)
    return distances


def ks_bound(n_first: int, n_second: int, chance: float, n_columns: int = 1) -> float:
    """Give the KS distance that random splits exceed so seldom, in any column."""
    scale = 1 / n_first + 1 / n_second
    return float(np.sqrt(scale * np.log(2 * max(n_columns, 1) / chance) / 2))


def linear_predictions(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Predict each column of y by ridge regression on all the rows, of both sides."""
    return X @ ridge_slopes(X.T @ X, X.T @ y, 1 + X.shape[1])


def is_code(column: Column, value: float, *, beyond_doubt: bool = False) -> bool:
    """Whether a value stands for missing: it looks like a code, or lies far out.

    With `beyond_doubt` it must do both, since no test says that it is on one side.
    """
    is_listed = column.kind == "number" and not column.origin and value in CODES
    count = int(np.sum(column.values == value))
    others = column.values[np.isfinite(column.values) & (column.values != value)]
    distinct, counts = np.unique(others, return_counts=True)
    if len(distinct) < 2 or value + column.offset == 0:
        return is_listed and not beyond_doubt
    place = int(np.searchsorted(distinct, value))
    end, further = (distinct[::-1] if place else distinct)[: 1 + NEXT_VALUES][[0, -1]]
    is_outside = place in (0, len(distinct))
    is_isolated = bool(is_outside and abs(value - end) > abs(further - end))
    if not beyond_doubt:
        return is_listed or (is_isolated and len(distinct) > FEWEST_ROWS)
    if abs(value) < _NINES[1]:
        # Shorter codes, such as -1 and 99, are often real.
        return is_listed and is_isolated and count >= FEWEST_ROWS
    is_spike = not is_outside and is_default(count, counts, place)
    return is_listed and (is_isolated or is_spike or value < 0 <= distinct[0])


def is_default(count: int, other_counts: np.ndarray, place: int) -> bool:
    """Whether a value is far commoner than those beside its place among the others."""
    beside = other_counts[max(place - FEWEST_ROWS, 0) : place + FEWEST_ROWS]
    return bool(count >= _SPIKE * beside.max(initial=0))


def code_fact(column: Column, value: float, where: str) -> str:
    spelled, reading = exact_value(column, value), "a code for missing (a sentinel)"
    if np.isinf(value):
        spelled, reading = "infinite", "a division by zero, or a code for missing"
    return f"`{column.name}` is {spelled} in {where}: probably {reading}."


def new_sentinels(split: Split) -> Iterator[Finding]:
    """Find the codes that only test rows hold. No drift explains even one of them."""
    for column in split.dataset.table.columns:
        if column.kind != "number":
            continue
        tested = column.values[split.test]
        for value in CODES[occurrences(np.sort(tested), CODES) > 0]:
            is_new = value not in column.values[split.train]
            if is_new and is_code(column, value, beyond_doubt=True):
                rows = split.test[tested == value]
                where = f"{counted(len(rows), 'test row')} and no training row"
                share, fact = len(rows) / len(tested), code_fact(column, value, where)
                found = replace(SENTINEL, columns=(column.name,), fact=fact)
                yield replace(found, effect=share, size=share, rows=rows)
                break


@dataclass(frozen=True, eq=False, kw_only=True)
class SplitChecks:
    """One verdict. There are `findings` exactly when it is a failure.

    `caveat` says why a pass would mean little. `groups_note` tells of groups on both
    sides where that is no failure, which a search for leaks tells too. `fold` is the
    position of the split that the findings describe.
    """

    alpha: float
    check_pvalues: dict[str, float] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    n_simulations: int = 0
    compared_with: str = ""
    caveat: str = ""
    groups_note: str = ""
    fold: int = 0
    # Flagged columns past the limit on findings.
    further_columns: tuple[Hashable, ...] = ()

    @property
    def pvalue(self) -> float:
        return min(self.check_pvalues.values(), default=1.0)

    @property
    def passed(self) -> bool:
        return self.pvalue > self.alpha

    @property
    def symptoms(self) -> list[Finding]:
        """Every check's own finding, whatever explains it."""
        return [symptom for found in self.findings for symptom in found.symptoms]
