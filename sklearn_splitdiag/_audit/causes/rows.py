"""A few rows outside all that the other side has: a sign, other units or infinity."""

import numpy as np

from ..._display.words import number
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._table.model import Column
from ..sides import spell_value, z_score
from .cause import SortedSides, cause_finding, count_rows
from .transforms import CONVERSIONS, UNITS, times

# The z of four rows that all lie on a side with a fifth of the table.
_RARE = 3.5
# The gap between such rows and the rest, as a ratio. Inches and pounds leave as much.
_FAR = 1.5
# More of a side than this share are a kind of row that the other side lacks, unless
# they are off by this factor.
_FEW, _HUGE = 0.1, 99


def infinity(column: Column, split: Split) -> Finding | None:
    marked = np.isinf(column.values)
    test, train = (int(marked[rows].sum()) for rows in (split.test, split.train))
    if bool(test) == bool(train) or abs(z_score(split, marked)) < _RARE:
        return None
    return cause_finding(
        "sentinel",
        f"`{column.name}` is infinite in {count_rows(test, 'test')} and "
        f"{count_rows(train, 'training')}: probably a division by zero, or a code for "
        "missing.",
        "Find the step that makes them, and treat both sides alike.",
        marked,
        is_corrupt=True,
    )


def sign(sample: SortedSides) -> Finding | None:
    column, theirs = sample.column, sample.theirs
    usual = 1 if theirs[0] >= 0 else -1
    flipped = -sample.ours[sample.ours * usual < 0]
    if (
        column.offset
        or theirs[0] < 0 < theirs[-1]
        or sample.evidence(len(flipped), 0)[0] < _RARE
        or not 0.1 < np.mean(theirs < np.median(flipped)) < 0.9
    ):
        return None
    return cause_finding(
        "sign",
        f"{sample.name} is {'negative' if usual > 0 else 'positive'} in "
        f"{sample.spell_counts(len(flipped), 0)}, at its usual size: probably the "
        "sign is flipped.",
        "Use the same sign convention in all rows.",
        column.values * usual < 0,
        is_corrupt=True,
    )


def _stand_apart(odd: np.ndarray, usual: np.ndarray) -> bool:
    """Whether a gap parts most of the logarithms from the usual ones' own tail."""
    nearest = np.sort(odd)[: 1 + len(odd) // 3]
    gap = np.diff(nearest, prepend=usual[-1]).max()
    return bool(gap > np.log(_FAR)) and len(np.unique(odd)) > 2


def _factor(odd: np.ndarray, usual: np.ndarray) -> float:
    """Find the change of units that explains large logarithms, or give 0."""
    power = np.log(10)
    powers = power * (
        np.rint((np.median(odd) - np.median(usual)) / power) - np.arange(3)
    )
    best, least = 0.0, 3.0
    for handicap, factors in ((0.0, powers), (1.5, np.log(CONVERSIONS))):
        for factor in factors[factors > 0]:
            # Only those that the factor would carry past the range can be seen.
            visible = usual[usual + factor > usual.max()]
            ranks = np.searchsorted(visible, odd - factor) / len(visible)
            # Undone, they must spread over the usual values, and not huddle among them.
            is_spread = len(odd) < 8 or ranks.std() > 0.12
            if is_spread and max(np.mean(ranks == 1), np.mean(ranks == 0)) < 0.3:
                misfit = abs(ranks.mean() - 0.5) * np.sqrt(12 * min(len(odd), 30))
                if misfit + handicap < least:
                    best, least = factor, misfit + handicap
    return best


def beyond_range(sample: SortedSides) -> Finding | None:
    column = sample.column
    if not column.offset and sample.theirs.any():
        for direction in (1, -1):
            sizes = direction * np.log(np.abs(column.values))
            known = np.isfinite(sizes)
            usual = np.sort(sizes[known & ~sample.on_side])
            marked = known & sample.on_side & (sizes > usual[-1])
            odd = sizes[marked]
            if (
                sample.evidence(len(odd), 0)[0] > _RARE
                and _stand_apart(odd, usual)
                and (factor := np.exp(direction * _factor(odd, usual))) != 1
                and (len(odd) <= _FEW * len(sample.ours) or factor**direction > _HUGE)
            ):
                return cause_finding(
                    "factor",
                    f"{sample.name} is about {times(factor)} than usual in "
                    f"{sample.spell_counts(len(odd), 0)}: probably other units, a "
                    f"factor of {number(factor)}.",
                    UNITS.replace("both sides", "all rows"),
                    marked,
                    is_corrupt=True,
                    could_be_drift=factor**direction < _HUGE,
                )
    low, high = sample.theirs[[0, -1]]
    marked = sample.on_side & (np.abs(column.values - (low + high) / 2) > high - low)
    count = int(marked.sum())
    # A tail that the other side has lost goes on from its range without a gap.
    is_tail = 2 * count < np.sum((sample.ours < low) | (sample.ours > high))
    if (
        sample.evidence(count, 0)[0] < _RARE
        or count > _FEW * len(sample.ours)
        or is_tail
    ):
        return None
    return cause_finding(
        "out of range",
        f"{sample.name} lies far outside {spell_value(column, low)} to "
        f"{spell_value(column, high)}, the {sample.other} range, in "
        f"{count_rows(count, sample.side)}.",
        "Look at those rows for codes or slips in entry.",
        marked,
        is_corrupt=True,
    )
