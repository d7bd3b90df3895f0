"""Values that were written over others: codes, fills, caps and round numbers."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from ..._diagnosis import catalogue
from ..._diagnosis.catalogue import FEWEST_ROWS, exact_value
from ..._findings.finding import Finding
from ..._statistics.ranks import occurrences, ranks_of
from ..checks.counts import candidate_steps, is_multiple
from .cause import (
    CLEAR,
    COMMON,
    RARE,
    CauseEvidence,
    SortedSides,
    are_alike,
    cause_finding,
    count_rows,
    thinned,
)

# More values than this that one side lacks are a pattern, such as groups, and no code.
_MOST_CODES = 3
# In standard deviations: a mean that was rounded, or taken before some rows were lost.
_NEAR = 0.005
# On many rows a smaller ratio of shares is significant too, but is no fill or rounding.
_COMMONER = 1.5


def single_precision(sample: SortedSides) -> Finding | None:
    """Find a side whose repeated values are the other's, but for a cast to float32."""
    ours, theirs = thinned(sample.ours), sample.theirs
    single = theirs.astype(np.float32).astype(float)
    before, after = (np.mean(occurrences(t, ours) > 0) for t in (theirs, single))
    if (ours.astype(np.float32) != ours).any() or after < before + COMMON:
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
    if len(np.unique(thinned(theirs))) < catalogue.NEXT_VALUES:
        return None
    # Values that are a thousand times too large are round too.
    ours = ours[np.abs(ours - np.median(theirs)) <= 2 * np.ptp(theirs)]
    sample = replace(sample, ours=ours, theirs=theirs)
    best, best_z = 0.0, CLEAR
    for step in candidate_steps(column, theirs).tolist():
        rounded = [side[is_multiple(column, side, step)] for side in (ours, theirs)]
        values, counts = np.unique(rounded[0], return_counts=True)
        if len(values) > 1:
            # Without the value that is most in excess, which may be a fill or a cap.
            others = occurrences(rounded[1], values)
            spike = np.argmax(counts / len(ours) - others / len(theirs))
            rest = len(rounded[0]) - counts[spike], len(rounded[1]) - others[spike]
            if (z := sample.evidence(*rest)[0]) >= best_z:
                best, best_z = step, z
    # Rounding moves no value by more than a step, whereas a factor does.
    if not best or not are_alike(ours, theirs, best):
        return None
    shares = [is_multiple(column, side, best).mean() for side in (ours, theirs)]
    # Two grids of one step are a shift.
    is_grid = is_multiple(column, theirs - theirs[0] + best - column.offset, best).all()
    if is_grid or shares[0] < _COMMONER * shares[1]:
        return None
    size = catalogue.spell_difference(column, best)
    return cause_finding(
        "rounding",
        f"{sample.name} is a multiple of {size} in {shares[0]:.0%} of {sample.side} "
        f"rows and {shares[1]:.0%} of {sample.other} rows: probably rounded to steps "
        f"of {size}.",
        "Restore the full precision, or round both sides alike.",
        is_multiple(column, column.values, best) & sample.on_side,
    )


def cap(sample: SortedSides) -> Finding | None:
    """Find a pile of rows at an end, about as large as what is lacking beyond it."""
    ours, theirs, limits = sample.ours, sample.theirs, [-np.inf, np.inf]
    for is_high, limit in enumerate(ours[[0, -1]] if ours[0] < ours[-1] else ()):
        at_limit, others = (int(occurrences(side, limit)) for side in (ours, theirs))
        beyond = int(np.sum(theirs > limit if is_high else theirs < limit))
        piled = (at_limit / len(ours) - others / len(theirs)) * len(theirs)
        z = sample.evidence(at_limit, others)[0], -sample.evidence(0, beyond)[0]
        is_clear = min(z) > 2 and np.hypot(*z) > CLEAR and beyond + others < len(theirs)
        if is_clear and abs(np.log(piled / beyond)) < 1:
            limits[is_high] = limit
    ends = {
        w: x for w, x in zip(("lower", "higher"), limits, strict=True) if np.isfinite(x)
    }
    if not ends or not are_alike(ours, capped := theirs.clip(limits[0], limits[1])):
        return None
    spelled = " and ".join(exact_value(sample.column, x) for x in ends.values())
    marked = np.isin(sample.column.values, [*ends.values()]) & sample.on_side
    return cause_finding(
        "cap",
        f"{sample.name} stops at {spelled} in {count_rows(marked.sum(), sample.side)}, "
        f"while {' and '.join(ends)} values occur in "
        f"{count_rows(np.sum(capped != theirs), sample.other)}: probably capped "
        f"(clipped) at {spelled}.",
        "Remove the cap, or apply the same one to both sides inside the pipeline.",
        marked,
        is_corrupt=True,
        # A pile that both sides have may be natural, and the rows beyond it the fault.
        is_guess=np.isin(theirs, limits).mean() > np.isin(ours, limits).mean() / 2,
    )


def repeated_value(sample: SortedSides) -> Finding | None:
    """Find a code for missing, or a value that missing ones were filled in with."""
    column, theirs = sample.column, sample.theirs
    # With the infinite values, which are codes.
    ours, others = (
        np.sort(column.values[on]) for on in (sample.on_side, ~sample.on_side)
    )
    values, counts = np.unique(ours[~np.isnan(ours)], return_counts=True)
    # In a column of two values, more of one is only a changed share.
    if theirs[0] == theirs[-1] or ranks_of(column).n_distinct == 2:
        return None
    shared = occurrences(others, values)
    is_common = counts * len(theirs) > _COMMONER * shared * len(sample.ours)
    z = sample.evidence(counts, shared) * is_common * (counts >= FEWEST_ROWS)
    # An ordinary value is one of many that chance could favour.
    clear = np.sqrt(RARE**2 + 2 * np.log(len(values)))
    # A fill leaves the other side's commonest value in place, where a shift moves it.
    mode, n_theirs = stats.mode(theirs)
    has_moved = not occurrences(ours, mode) and sample.evidence(0, n_theirs)[0] < -RARE
    if np.count_nonzero(z > clear) > _MOST_CODES:
        return None
    for at in [at for at in np.argsort(-z)[:_MOST_CODES] if z[at] >= RARE]:
        value, is_shared = values[at], shared[at] > 0
        if not is_shared and catalogue.is_code(column, value):
            evidence = CauseEvidence(column.values == value, is_corrupt=True)
            where = sample.spell_counts(counts[at])
            return catalogue.code_finding(column, value, where, evidence=evidence)
        usual, rest = usual_value(sample, value), theirs[theirs != value]
        is_telling = not is_shared and usual.endswith(("zero", "mean"))
        is_fill = usual or catalogue.is_default(counts[at], np.delete(counts, at), at)
        # A value is also absent from the test side if that side has changed.
        is_all = (not is_shared and sample.side == "test") or (
            rest[0] < rest[-1] and are_alike(sample.ours[sample.ours != value], rest)
        )
        if is_fill and is_all and not has_moved and (is_telling or z[at] >= clear):
            # Rows that truly hold a common value may have been picked, or left out.
            is_guess = bool(is_shared or counts[at] > COMMON * len(sample.ours))
            marked = (column.values == value) & sample.on_side
            return filled_in(sample, value, marked, is_guess=is_guess)
    return None


def usual_value(sample: SortedSides, value: float) -> str:
    """Name a value that imputers fill in, or give nothing."""
    if value + sample.column.offset == 0:
        return "zero"
    rest, slack = sample.ours[sample.ours != value], _NEAR * sample.theirs.std()
    samples = {sample.other: sample.theirs, sample.side: rest}
    samples["table's"] = np.append(sample.theirs, rest)
    for name, centre in (("mean", np.mean), ("median", np.median)):
        for side, values in samples.items():
            if len(values) and abs(centre(values) - value) <= slack:
                return f"the {side} {name}"
    return ""


def filled_in(
    sample: SortedSides, value: float, marked: np.ndarray, **traits: Any
) -> Finding:
    counts = (int(occurrences(side, value)) for side in (sample.ours, sample.theirs))
    return cause_finding(
        "filled-in value",
        f"{sample.name} is {exact_value(sample.column, value)} in "
        f"{sample.spell_counts(*counts)}: probably missing values filled in with "
        f"{usual_value(sample, value) or 'a default'}.",
        "Restore the missing values, and impute both sides alike inside the pipeline.",
        marked,
        is_corrupt=True,
        **traits,
    )
