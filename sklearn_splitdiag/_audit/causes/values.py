"""Values that were written over others: codes, fills, caps and round numbers."""

import re
from dataclasses import replace

import numpy as np

from ..checks.extremes import NEXT_VALUES
from ..checks.rounding import candidate_steps, is_multiple
from ..finding import amount_of, exact_value
from .cause import (
    ALIKE,
    Cause,
    Sample,
    are_alike,
    count_rows,
    distance,
    occurrences,
    thinned,
)

_CODE = re.compile(
    r"-1|-?(9{2,}[789]?(\.9+)?|8{3,}|7{3,})|-?32767|-32768|65535|-?214748364[78]"
)
# Bounds on z. A value is named at a chance of 1 in 500, as four rows on a fifth have.
_RARE = 3.5
_CLEAR = 4.5
# More values than this that one side lacks are a pattern, such as groups, and no code.
_MOST_CODES = 3
# A default is this many times as common as any of its neighbours. Round prices are
# less.
_SPIKE = 4
# In standard deviations: a mean that was rounded, or taken before some rows were lost.
_NEAR = 0.005
# The share of a side from which a value can be a kind of row, as a zero balance is.
_COMMON = 0.1


def rounding(sample: Sample) -> Cause | None:
    column = sample.column
    # Zero is a multiple of everything, and a pile of zeros has other causes.
    ours, theirs = (s[s != -column.offset] for s in (sample.ours, sample.theirs))
    if len(np.unique(thinned(theirs))) < 8:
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
    is_round = is_multiple(column, column.values, best)
    size = amount_of(column, best)
    shares = [is_multiple(column, side, best).mean() for side in (ours, theirs)]
    if shares[0] < 1.25 * shares[1]:
        return None
    return Cause(
        "rounding",
        f"{sample.name} is a multiple of {size} in {shares[0]:.0%} of {sample.side} "
        f"rows and {shares[1]:.0%} of {sample.other} rows: probably rounded to steps "
        f"of {size}.",
        "Restore the full precision, or round both sides alike.",
        is_round & sample.on_side,
    )


def cap(sample: Sample) -> Cause | None:
    ours, theirs = sample.ours, sample.theirs
    for limit, is_high in ((ours[-1], True), (ours[0], False)):
        at_limit, others = (int(occurrences(side, limit)) for side in (ours, theirs))
        beyond = int(np.sum(theirs > limit if is_high else theirs < limit))
        piled = at_limit / len(ours) - others / len(theirs)
        # The pile must be about the rows that are lacking beyond it.
        if (
            at_limit < len(ours)
            and 0.4 < piled * len(theirs) / max(beyond, 1e-9) < 2.5
            and sample.evidence(at_limit, others)[0] > 2
            and sample.evidence(0, beyond)[0] < -2
            and (theirs[0] < limit if is_high else theirs[-1] > limit)
            and are_alike(ours, (np.minimum if is_high else np.maximum)(theirs, limit))
        ):
            value = exact_value(sample.column, limit)
            return Cause(
                "cap",
                f"{sample.name} stops at {value} in "
                f"{count_rows(at_limit, sample.side)}, while "
                f"{'higher' if is_high else 'lower'} values occur in "
                f"{count_rows(beyond, sample.other)}: probably capped (clipped) at "
                f"{value}.",
                "Remove the cap, or apply the same one to both sides inside the "
                "pipeline.",
                (sample.column.values == limit) & sample.on_side,
                is_corrupt=True,
                is_guess=others > _COMMON * len(theirs),
            )
    return None


def repeated_value(sample: Sample) -> Cause | None:
    ours, theirs = sample.ours, sample.theirs
    values, counts = np.unique(ours, return_counts=True)
    repeated = np.flatnonzero(counts > 2)
    if not len(repeated) or theirs[0] == theirs[-1]:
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
        is_code = not is_shared and _is_code(sample, value)
        is_telling = is_code or (not is_shared and usual.endswith(("zero", "mean")))
        beside = np.delete(counts[max(at - 3, 0) : at + 4], min(at, 3)).max(initial=0)
        if z[best] < (_RARE if is_telling else clear) or not (
            is_code or usual or counts[at] >= _SPIKE * beside
        ):
            continue
        if is_code:
            return _sentinel(sample, value)
        rest = theirs[theirs != value]
        if not is_shared or (
            rest[0] < rest[-1] and are_alike(ours[ours != value], rest)
        ):
            # Rows that truly hold a common value may have been picked, or left out.
            is_guess = bool(is_shared or counts[at] > _COMMON * len(ours))
            return replace(filled_in(sample, value, usual), is_guess=is_guess)
    return None


def _is_code(sample: Sample, value: float) -> bool:
    """Whether a value looks like a code, or lies far from all the other side's."""
    if value + sample.column.offset == 0:
        return False
    theirs = np.unique(sample.theirs)
    end, further = (theirs[::-1] if value > theirs[-1] else theirs)[: 1 + NEXT_VALUES][
        [0, -1]
    ]
    is_isolated = (end - value) / (further - end) > 1
    return is_isolated or bool(_CODE.fullmatch(exact_value(sample.column, value)))


def usual_value(sample: Sample, value: float) -> str:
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


def _seen(sample: Sample, value: float) -> tuple[str, np.ndarray]:
    counts = (int(occurrences(side, value)) for side in (sample.ours, sample.theirs))
    spelled = exact_value(sample.column, value)
    marked = (sample.column.values == value) & sample.on_side
    return f"{sample.name} is {spelled} in {sample.counted(*counts)}", marked


def _sentinel(sample: Sample, value: float) -> Cause:
    seen, marked = _seen(sample, value)
    return Cause(
        "sentinel",
        f"{seen}: probably a code for missing (a sentinel).",
        f"Replace {exact_value(sample.column, value)} by a missing value on both "
        "sides.",
        marked,
        is_corrupt=True,
    )


def filled_in(sample: Sample, value: float, usual: str) -> Cause:
    seen, marked = _seen(sample, value)
    return Cause(
        "filled-in value",
        f"{seen}: probably missing values filled in with {usual or 'a default'}.",
        "Restore the missing values, and impute both sides alike inside the pipeline.",
        marked,
        is_corrupt=True,
    )
