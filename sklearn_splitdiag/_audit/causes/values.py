"""Values that were written over others: codes, fills, caps and round numbers."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._diagnosis.sentinels import CODES, NEXT_VALUES, SPIKE
from ..._findings.finding import Finding
from ..._statistics.ranks import ranks_of
from ..checks.rounding import candidate_steps, is_multiple
from ..sides import exact_value, spell_difference
from .cause import (
    ALIKE,
    SortedSides,
    are_alike,
    cause_finding,
    count_rows,
    distance,
    occurrences,
    quantiles,
)

# Bounds on z. A value is named at a chance of 1 in 500, as four rows on a fifth have.
_RARE = 3.5
_CLEAR = 4.5
# More values than this that one side lacks are a pattern, such as groups, and no code.
_MOST_CODES = 3
# In standard deviations: a mean that was rounded, or taken before some rows were lost.
_NEAR = 0.005
# The share of a side from which a value can be a kind of row, as a zero balance is.
_COMMON = 0.1


def single_precision(sample: SortedSides) -> Finding | None:
    """Find a side whose repeated values are the other's, but for a cast to float32."""
    ours, theirs = quantiles(sample.ours), sample.theirs
    single = theirs.astype(np.float32).astype(float)
    before, after = (np.mean(occurrences(t, ours) > 0) for t in (theirs, single))
    if (ours.astype(np.float32) != ours).any() or after < before + _COMMON:
        return None
    return cause_finding(
        "rounding",
        f"{sample.name} has the {sample.other} values in {sample.side} rows, but only "
        "to seven digits: probably that side went through float32.",
        "Keep both sides at one precision. Most models will not notice.",
        step=f"{sample.side} single precision",
    )


def rounding(sample: SortedSides) -> Finding | None:
    column = sample.column
    # Zero is a multiple of everything, and a pile of zeros has other causes.
    ours, theirs = (s[s != -column.offset] for s in (sample.ours, sample.theirs))
    if len(np.unique(quantiles(theirs))) < 8:
        return None
    # Values that are a thousand times too large are round too.
    ours = ours[np.abs(ours - np.median(theirs)) <= 2 * np.ptp(theirs)]
    if not len(ours):
        return None
    sample = replace(sample, ours=ours, theirs=theirs)
    best, best_z = 0.0, _CLEAR
    for step in candidate_steps(column, theirs).tolist():
        round_ours, round_theirs = (
            s[is_multiple(column, s, step)] for s in (ours, theirs)
        )
        values, counts = np.unique(round_ours, return_counts=True)
        if len(values) < 2:
            continue
        # Without the value that is most in excess, which may be a fill or a cap.
        others = occurrences(round_theirs, values)
        spike = np.argmax(counts / len(ours) - others / len(theirs))
        rest = len(round_ours) - counts[spike], len(round_theirs) - others[spike]
        if (z := sample.evidence(*rest)[0]) >= best_z:
            best, best_z = step, z
    # Rounding moves no value by more than a step, whereas a factor does.
    if not best or distance(ours, theirs, best) > ALIKE * sample.noise:
        return None
    # Two grids of one step are a shift.
    if is_multiple(column, theirs - theirs[0] + best - column.offset, best).all():
        return None
    is_round = is_multiple(column, column.values, best)
    size = spell_difference(column, best)
    shares = [is_multiple(column, side, best).mean() for side in (ours, theirs)]
    if shares[0] < 1.25 * shares[1]:
        return None
    return cause_finding(
        "rounding",
        f"{sample.name} is a multiple of {size} in {shares[0]:.0%} of {sample.side} "
        f"rows and {shares[1]:.0%} of {sample.other} rows: probably rounded to steps "
        f"of {size}.",
        "Restore the full precision, or round both sides alike.",
        is_round & sample.on_side,
    )


class _End(NamedTuple):
    """Our last value: each side's rows at it, and their rows beyond it."""

    limit: float
    is_high: bool
    ours: int
    theirs: int
    beyond: int


def cap(sample: SortedSides) -> Finding | None:
    ours, theirs, ends = sample.ours, sample.theirs, []
    for limit, is_high in ((ours[0], False), (ours[-1], True)):
        at_limit, others = (int(occurrences(side, limit)) for side in (ours, theirs))
        beyond = int(np.sum(theirs > limit if is_high else theirs < limit))
        piled = at_limit / len(ours) - others / len(theirs)
        z = sample.evidence(at_limit, others)[0], -sample.evidence(0, beyond)[0]
        # The pile must be about the rows that are lacking beyond it.
        if (
            at_limit < len(ours)
            and 0.4 < piled * len(theirs) / max(beyond, 1e-9) < 2.5
            and min(z) > 2
            and np.hypot(*z) > _CLEAR
            and (theirs[0] < limit if is_high else theirs[-1] > limit)
        ):
            ends.append(_End(limit, is_high, at_limit, others, beyond))
    low = max((end.limit for end in ends if not end.is_high), default=-np.inf)
    high = min((end.limit for end in ends if end.is_high), default=np.inf)
    if not ends or not are_alike(ours, theirs.clip(low, high)):
        return None
    limits = " and ".join(exact_value(sample.column, end.limit) for end in ends)
    further = " and ".join("higher" if end.is_high else "lower" for end in ends)
    return cause_finding(
        "cap",
        f"{sample.name} stops at {limits} in "
        f"{count_rows(sum(end.ours for end in ends), sample.side)}, while {further} "
        f"values occur in {count_rows(sum(end.beyond for end in ends), sample.other)}: "
        f"probably capped (clipped) at {limits}.",
        "Remove the cap, or apply the same one to both sides inside the pipeline.",
        np.isin(sample.column.values, [low, high]) & sample.on_side,
        is_corrupt=True,
        is_guess=all(end.theirs > _COMMON * len(theirs) for end in ends),
    )


def repeated_value(sample: SortedSides) -> Finding | None:
    ours, theirs = sample.ours, sample.theirs
    values, counts = np.unique(ours, return_counts=True)
    repeated = np.flatnonzero(counts > 2)
    # In a column of two values, more of one is only a changed share.
    if (
        not len(repeated)
        or theirs[0] == theirs[-1]
        or ranks_of(sample.column).n_distinct == 2
    ):
        return None
    others = occurrences(theirs, values[repeated])
    z = sample.evidence(counts[repeated], others)
    z *= counts[repeated] * len(theirs) > 1.8 * others * len(ours)
    # An ordinary value is one of many that chance could favour.
    clear = np.sqrt(_RARE**2 + 2 * np.log(len(values)))
    if np.count_nonzero(z > clear) > _MOST_CODES:
        return None
    for best in np.argsort(-z)[:_MOST_CODES]:
        at, is_shared = repeated[best], others[best] > 0
        value = values[at]
        usual = usual_value(sample, value)
        is_sentinel = not is_shared and _is_sentinel(sample, value)
        is_telling = is_sentinel or (not is_shared and usual.endswith(("zero", "mean")))
        beside = np.delete(counts[max(at - 3, 0) : at + 4], min(at, 3)).max(initial=0)
        if z[best] < (_RARE if is_telling else clear) or not (
            is_sentinel or usual or counts[at] >= SPIKE * beside
        ):
            continue
        if is_sentinel:
            return _sentinel(sample, value)
        rest = theirs[theirs != value]
        # A value is also absent from the test side if that side has changed.
        if (not is_shared and sample.side == "test") or (
            rest[0] < rest[-1] and are_alike(ours[ours != value], rest)
        ):
            # Rows that truly hold a common value may have been picked, or left out.
            is_guess = bool(is_shared or counts[at] > _COMMON * len(ours))
            return filled_in(sample, value, usual, is_guess=is_guess)
    return None


def _is_sentinel(sample: SortedSides, value: float) -> bool:
    """Whether a value looks like a code, or lies far from all the other side's."""
    if value + sample.column.offset == 0:
        return False
    theirs = np.unique(sample.theirs)
    end, further = (theirs[::-1] if value > theirs[-1] else theirs)[: 1 + NEXT_VALUES][
        [0, -1]
    ]
    # Among many values as far out, one that repeats is no code.
    far = sample.ours[(sample.ours - end) / (value - end) > 0.5]
    is_isolated = (
        len(theirs) > _MOST_CODES
        and (end - value) / (further - end) > 1
        and ((_MOST_CODES + 1) * occurrences(far, value) >= len(far))
    )
    return is_isolated or (
        sample.column.kind == "number" and value + sample.column.offset in CODES
    )


def usual_value(sample: SortedSides, value: float) -> str:
    """Name a value that imputers fill in, or give nothing."""
    if value + sample.column.offset == 0:
        return "zero"
    rest = sample.ours[sample.ours != value]
    samples = {sample.other: sample.theirs, sample.side: rest}
    samples["table's"] = np.append(sample.theirs, rest)
    slack = _NEAR * sample.theirs.std()
    for name, centre in (("mean", np.mean), ("median", np.median)):
        for side, values in samples.items():
            if len(values) and abs(centre(values) - value) <= slack:
                return f"the {side} {name}"
    return ""


def _seen(sample: SortedSides, value: float) -> tuple[str, np.ndarray]:
    counts = (int(occurrences(side, value)) for side in (sample.ours, sample.theirs))
    spelled = exact_value(sample.column, value)
    marked = (sample.column.values == value) & sample.on_side
    return f"{sample.name} is {spelled} in {sample.spell_counts(*counts)}", marked


def _sentinel(sample: SortedSides, value: float) -> Finding:
    seen, marked = _seen(sample, value)
    return cause_finding(
        "sentinel",
        f"{seen}: probably a code for missing (a sentinel).",
        f"Replace {exact_value(sample.column, value)} by a missing value on both "
        "sides.",
        marked,
        is_corrupt=True,
    )


def filled_in(sample: SortedSides, value: float, usual: str, **traits: Any) -> Finding:
    seen, marked = _seen(sample, value)
    traits.setdefault("marked", marked)
    return cause_finding(
        "filled-in value",
        f"{seen}: probably missing values filled in with {usual or 'a default'}.",
        "Restore the missing values, and impute both sides alike inside the pipeline.",
        is_corrupt=True,
        **traits,
    )
