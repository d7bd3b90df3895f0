"""What happened to one side's numbers: a cut, a function, or values written over."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import stats

from ..._diagnosis import catalogue
from ..._diagnosis.catalogue import NEXT_VALUES, exact_value, spell_value, thinned
from ..._display.words import number
from ..._statistics.ranks import occurrences, ranks_of
from ..checks.counts import candidate_steps, is_multiple
from . import cause
from .cause import CLEAR, COMMON, RARE, Cause, SortedSides, are_alike, distance

# A change is estimated to about this share of its size, so ties may miss by as much.
_SLACK = 0.1
# The share of a side that must be back among the other's very values, for a proof.
_ON_GRID = 0.25
# Growth over a table's span seldom passes this factor, and most units differ by more.
_DRIFT = 5
# A KS distance that populations seldom reach, and that inches or pounds do.
_PARTED = 0.8
# What each less simple change must gain in fit, in KS distances that chance allows.
_SIMPLER = 0.06
# The gap between a few rows in other units and the rest, as a ratio.
_FAR = 1.5
_SAME_SIGN = "Use the same sign convention in all rows."
# More values than this that one side lacks are a pattern, such as groups, and no code.
_MOST_CODES = 3
# In standard deviations: a mean that was rounded, or taken before some rows were lost.
_NEAR = 0.005
# On many rows a smaller ratio of shares is significant too, but is no fill or rounding.
_COMMONER = 1.5


def cut(sample: SortedSides) -> Cause | None:
    """Find sides that meet without overlapping."""
    ours, theirs, column = sample.ours, sample.theirs, sample.column
    # Across a cut the values go on as closely as on either side of it.
    ends = np.unique(ours)[:NEXT_VALUES], np.unique(theirs)[-NEXT_VALUES:]
    span = min(filter(None, map(np.ptp, ends)), default=np.inf)
    if (
        not 0 <= ours[0] - theirs[-1] <= span
        or len(ours) + len(theirs) < 2 * NEXT_VALUES
        or min(np.mean(ours > theirs[-1]), np.mean(theirs < ours[0])) < 0.5
        # They may meet at zero because one mirrors the other.
        or (theirs[-1] <= 0 <= ours[0] and are_alike(ours, -theirs[::-1]))
    ):
        return None
    remedy = "Shuffle before splitting, unless extrapolation is what you want to test."
    if sample.side == "test" and not column.is_target:
        remedy += f" If this column is the time, pass time={column.name!r}."
    return Cause(
        "cut",
        f"{sample.name} is at least {spell_value(column, ours[0])} in all "
        f"{sample.side} rows and at most {spell_value(column, theirs[-1])} in all "
        f"{sample.other} rows: the table was sorted or cut by this column.",
        remedy,
    )


def known_function(sample: SortedSides) -> Cause | None:
    """Find a side that a scaler or a logarithm was applied to, and not to the other."""
    ours, theirs = sample.ours, sample.theirs
    if len(ours) < NEXT_VALUES or sample.column.offset:
        return None
    # As from percentages to fractions, which `linear_change` says better.
    power = _power_of_ten(ours.std() / theirs.std())
    if distance(ours, theirs) < _PARTED / 2 or are_alike(ours, theirs * power):
        return None
    for how, changed in (
        ("standardised", (theirs - theirs.mean()) / theirs.std()),
        ("scaled from 0 to 1", (theirs - theirs[0]) / np.ptp(theirs)),
        *(("log-transformed", log(theirs)) for log in (np.log1p, np.log, np.log10)),
    ):
        spread, is_log = changed.std(), how == "log-transformed"
        if 0.5 < ours.std() / spread < 2 and are_alike(ours, changed, _SLACK * spread):
            return Cause(
                "logarithm" if is_log else "factor",
                f"{sample.name} looks {how} in {sample.side} rows, and not in "
                f"{sample.other} rows: probably only one side got "
                f"{'the logarithm' if is_log else 'a scaler'}.",
                "Transform both sides alike, inside the pipeline.",
                step=f"{sample.side} {how}",
            )
    return None


class _Change(NamedTuple):
    """Our values are theirs times `factor`, plus `shift`."""

    factor: float = 1.0
    shift: float = 0.0

    def undone(self, values: np.ndarray) -> np.ndarray:
        return ((values - self.shift) / self.factor)[:: int(np.sign(self.factor))]


def _power_of_ten(ratio: float) -> float:
    return float(np.power(10, np.rint(np.log10(ratio))))


def _roundings(value: float) -> list[float]:
    return [float(f"{value:{digits}}") for digits in (".1g", ".2g", ".3g")]


def _changes(sample: SortedSides) -> Iterator[_Change]:
    """Yield the changes to try, the simplest first."""
    ours, theirs = thinned(sample.ours), thinned(sample.theirs)
    has_scale = not sample.column.offset and ours.any() and theirs.any()
    middle = partial(stats.trim_mean, proportiontocut=COMMON)
    # On a grid of values, one of these pairs gives the very change.
    twins = [[stats.mode(ours).mode, stats.mode(theirs).mode]]
    twins += [[sample.ours[end], sample.theirs[end]] for end in (0, -1)]
    if has_scale:
        size = middle(np.abs(ours[ours != 0])) / middle(np.abs(theirs[theirs != 0]))
        yield from map(_Change, (-1, _power_of_ten(size)))
    shifts = _roundings(middle(ours) - middle(theirs)) + [a - b for a, b in twins]
    yield from (_Change(shift=shift) for shift in shifts)
    if has_scale:
        steps = (np.diff(np.unique(side)) for side in (sample.ours, sample.theirs))
        twins.append([each.min(initial=np.inf) for each in steps])
        yield from map(_Change, _roundings(size) + [np.divide(*t) for t in twins])
        scale = ours.std() / theirs.std()
        yield _Change(scale, ours.mean() - scale * theirs.mean())


def linear_change(sample: SortedSides) -> Cause | None:
    """Find the shift, factor or sign whose undoing makes the sides alike."""
    ours, theirs = sample.ours, sample.theirs
    spread, usual = thinned(theirs).std(), cause.usual_distance(ours, theirs)
    if sample.side != "test" or len(ours) < NEXT_VALUES or not 0 < spread < np.inf:
        return None
    tiny = 1e-6 * spread

    def seen(values: np.ndarray, times: int = 1) -> float:
        return float(np.mean(occurrences(theirs, thinned(values), tiny) >= times))

    def strays(values: np.ndarray, slack: float = 0) -> int:
        """Count the values outside the other side's range."""
        return int(np.sum((values < theirs[0] - slack) | (values > theirs[-1] + slack)))

    # Ids that are moved by a whole number also land on other ids, but not all do.
    proof = max(seen(ours) + _ON_GRID, (1 - _SLACK / 2) * seen(theirs, times=2))
    changes = [c for c in _changes(sample) if c.factor and np.isfinite(c).all()]
    misfits = [
        distance(undone, theirs, tiny) / usual + _SIMPLER * i - (seen(undone) > proof)
        for i, undone in enumerate(change.undone(ours) for change in changes)
    ]
    change = changes[int(np.argmin(misfits))] if changes else _Change()
    undone, before = change.undone(ours), distance(ours, theirs, tiny)
    slack = tiny + _SLACK * min(np.abs(ours - undone).mean(), spread)
    is_proven = seen(undone) > proof
    if (
        not (is_proven or before > usual)
        or distance(undone, theirs, slack) > max(usual, _SLACK * before)
        or seen(undone) < seen(ours) - _ON_GRID
        or sample.evidence(strays(undone, slack))[0] > CLEAR
    ):
        return None
    # Picking rows cannot carry them out of the range, as a change does.
    brought_back = sample.evidence(max(strays(ours) - strays(undone), 0))[0] > CLEAR
    # Another population can, so a moderate factor must also part the two sides.
    is_moderate = 1 / _DRIFT < change.factor < _DRIFT
    is_plausible = is_moderate and change.factor != 1 and before < _PARTED
    is_guess = not (is_proven or (brought_back and not is_plausible))
    if is_guess and is_moderate:
        return None
    name, fact, remedy = _describe(sample, change)
    doubt = " If there is no such fault, the test rows were picked by this column."
    remedy += doubt if is_guess else ""
    return Cause(name, fact, remedy, is_guess=is_guess, could_be_drift=is_moderate)


def _describe(sample: SortedSides, change: _Change) -> tuple[str, str, str]:
    (factor, shift), name, column = change, sample.name, sample.column
    units = "Convert both sides to the same units."
    if factor == -1:
        fact = f"{name} is mirrored in test rows: probably its sign is flipped."
        return "sign", fact, _SAME_SIGN
    if factor == 1:
        words = ("later", "earlier") if column.kind == "date" else ("higher", "lower")
        fact = (
            f"{name} is about {catalogue.spell_difference(column, abs(shift))} "
            f"{words[int(shift < 0)]} in test rows than in training rows, with the "
            "same shape: probably a constant shift."
        )
        remedy = "Look for an offset, a baseline or a centring that only one side got."
        return "shift", fact, remedy
    if not shift:
        return "factor", _other_units(name, factor, "in test rows"), units
    fact = (
        f"{name} in test rows is like {factor:.3g} times its training values, "
        f"{'plus' if shift > 0 else 'less'} {abs(shift):.3g}: probably other units, or "
        "one side was standardised."
    )
    return "factor", fact, f"{units} Fit any scaler inside the pipeline."


def _other_units(name: str, factor: float, where: str) -> str:
    return (
        f"{name} is about {number(_roundings(max(factor, 1 / factor))[-1])} times "
        f"{'larger' if factor > 1 else 'smaller'} than usual {where}: probably other "
        f"units, a factor of {number(factor)}."
    )


def some_flipped(sample: SortedSides) -> Cause | None:
    """Find rows with a sign that the other side never has, at its usual sizes."""
    column, theirs = sample.column, sample.theirs[sample.theirs != 0]
    usual = 1 if sample.theirs[0] >= 0 else -1
    flipped = np.sort(-sample.ours[sample.ours * usual < 0])
    if (
        column.offset
        or not len(theirs)
        or (theirs * usual < 0).any()
        or sample.evidence(len(flipped))[0] < RARE
        or not COMMON < np.mean(theirs < np.median(flipped)) < 1 - COMMON
    ):
        return None
    fact = (
        f"{sample.name} is {'negative' if usual > 0 else 'positive'} in "
        f"{sample.spell_counts(len(flipped))}, at its usual size: probably the sign is "
        "flipped."
    )
    marked = column.values * usual < 0
    return Cause("sign", fact, _SAME_SIGN, marked)


def _factor(odd: np.ndarray, usual: np.ndarray) -> float:
    """Find the change of units that explains sorted large logarithms, or give 1."""
    gaps = np.diff(odd[: 1 + len(odd) // 2], prepend=usual[-1])
    if gaps.max() < np.log(_FAR) or len(np.unique(odd)) <= 2:
        return 1.0
    estimate = np.median(odd) - np.median(usual)
    power = _power_of_ten(np.exp(estimate))
    for factor in (power, power / 10, _roundings(np.exp(estimate))[1]):
        # Only those that the factor would carry past the range can be seen.
        seen = usual[usual + np.log(factor) > usual[-1]] + np.log(factor)
        if len(seen) and are_alike(odd, seen, _SLACK * seen.std()):
            return factor
    return 1.0


def some_rescaled(sample: SortedSides) -> Cause | None:
    """Find rows that are too large or too small, by one factor."""
    column, values = sample.column, sample.column.values
    if column.offset or not sample.theirs.any():
        return None
    for direction in (1, -1):
        sizes = direction * np.log(np.abs(values))
        usual = np.sort(sizes[np.isfinite(sizes) & ~sample.on_side])
        marked = np.isfinite(sizes) & sample.on_side & (sizes > usual[-1])
        count, signs = int(marked.sum()), np.sign(values[marked])
        has_usual_sign = np.isin(signs, np.sign(sample.theirs)).all()
        if sample.evidence(count)[0] < RARE or not has_usual_sign:
            continue
        factor = _factor(np.sort(sizes[marked]), usual)
        # Many rows are a kind that the other side lacks, unless they are far off.
        is_huge = factor > 2 * _DRIFT**2
        if factor > 1 and (is_huge or count <= COMMON * len(sample.ours)):
            where = f"in {sample.spell_counts(count)}"
            fact = _other_units(sample.name, factor**direction, where)
            remedy = "Convert all rows to the same units."
            return Cause("factor", fact, remedy, marked, could_be_drift=not is_huge)
    return None


def out_of_range(sample: SortedSides) -> Cause | None:
    column, (low, high) = sample.column, sample.theirs[[0, -1]]
    marked = sample.on_side & (np.abs(column.values - (low + high) / 2) > high - low)
    count = int(marked.sum())
    # A tail that the other side has lost goes on from its range without a gap.
    is_tail = 2 * count < np.sum((sample.ours < low) | (sample.ours > high))
    if sample.evidence(count)[0] < RARE or count > COMMON * len(sample.ours) or is_tail:
        return None
    fact = (
        f"{sample.name} lies far outside {spell_value(column, low)} to "
        f"{spell_value(column, high)}, the {sample.other} range, in "
        f"{cause.count_rows(count, sample.side)}."
    )
    remedy = "Look at those rows for codes, other units or slips in entry."
    return Cause("out of range", fact, remedy, marked, could_be_drift=True)


def single_precision(sample: SortedSides) -> Cause | None:
    """Find a side whose repeated values are the other's, but for a cast to float32."""
    ours, theirs = thinned(sample.ours), sample.theirs
    single = theirs.astype(np.float32).astype(float)
    before, after = (np.mean(occurrences(t, ours) > 0) for t in (theirs, single))
    if (ours.astype(np.float32) != ours).any() or after < before + COMMON:
        return None
    return Cause(
        "rounding",
        f"{sample.name} has the {sample.other} values in {sample.side} rows, but only "
        "to seven digits: probably that side went through float32.",
        "Keep both sides at one precision. Most models will not notice.",
        step=f"{sample.side} single precision",
    )


def rounding(sample: SortedSides) -> Cause | None:
    column = sample.column
    # Zero is a multiple of everything, and a pile of zeros has other causes.
    ours, theirs = (s[s != -column.offset] for s in (sample.ours, sample.theirs))
    if len(np.unique(thinned(theirs))) < NEXT_VALUES:
        return None
    # Values that are a thousand times too large are round too.
    ours = ours[np.abs(ours - np.median(theirs)) <= 2 * np.ptp(theirs)]
    sample = sample._replace(ours=ours, theirs=theirs)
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
    return Cause(
        "rounding",
        f"{sample.name} is a multiple of {size} in {shares[0]:.0%} of {sample.side} "
        f"rows and {shares[1]:.0%} of {sample.other} rows: probably rounded to steps "
        f"of {size}.",
        "Restore the full precision, or round both sides alike.",
        is_multiple(column, column.values, best) & sample.on_side,
    )


def cap(sample: SortedSides) -> Cause | None:
    """Find a pile of rows at an end, about as large as what is lacking beyond it."""
    ours, theirs, limits = sample.ours, sample.theirs, [-np.inf, np.inf]
    ends = {}
    for is_high, limit in enumerate(ours[[0, -1]] if ours[0] < ours[-1] else ()):
        at_limit, others = (int(occurrences(side, limit)) for side in (ours, theirs))
        beyond = int(np.sum(theirs > limit if is_high else theirs < limit))
        pile = (at_limit / len(ours) - others / len(theirs)) * len(theirs)
        z = sample.evidence(at_limit, others)[0], -sample.evidence(0, beyond)[0]
        is_clear = min(z) > 2 and np.hypot(*z) > CLEAR and beyond + others < len(theirs)
        if is_clear and abs(np.log(pile / beyond)) < 1:
            limits[is_high] = ends["higher" if is_high else "lower"] = limit
    if not ends or not are_alike(ours, capped := theirs.clip(limits[0], limits[1])):
        return None
    spelled = " and ".join(exact_value(sample.column, x) for x in ends.values())
    marked = np.isin(sample.column.values, [*ends.values()]) & sample.on_side
    piled = cause.count_rows(marked.sum(), sample.side)
    lacking = cause.count_rows(np.sum(capped != theirs), sample.other)
    return Cause(
        "cap",
        f"{sample.name} stops at {spelled} in {piled}, while {' and '.join(ends)} "
        f"values occur in {lacking}: probably capped (clipped) at {spelled}.",
        "Remove the cap, or apply the same one to both sides inside the pipeline.",
        marked,
        # A pile that both sides have may be natural, and the rows beyond it the fault.
        is_guess=np.isin(theirs, limits).mean() > np.isin(ours, limits).mean() / 2,
    )


def repeated_value(sample: SortedSides) -> Cause | None:
    """Find a code for missing, or a value that missing ones were filled in with."""
    column, theirs, on_side = sample.column, sample.theirs, sample.on_side
    # With the infinite values, which are codes.
    ours, others = (np.sort(column.values[on]) for on in (on_side, ~on_side))
    values, counts = np.unique(ours[~np.isnan(ours)], return_counts=True)
    # In a column of two values, more of one is only a changed share.
    if theirs[0] == theirs[-1] or ranks_of(column).n_distinct == 2:
        return None
    shared = occurrences(others, values)
    is_common = counts * len(theirs) > _COMMONER * shared * len(sample.ours)
    z = sample.evidence(counts, shared) * is_common * (counts >= catalogue.FEWEST_ROWS)
    # An ordinary value is one of many that chance could favour.
    clear = np.sqrt(RARE**2 + 2 * np.log(len(values)))
    # A fill leaves the other side's commonest value in place, where a shift moves it.
    mode, n_theirs = stats.mode(theirs)
    has_moved = not occurrences(ours, mode) and sample.evidence(0, n_theirs)[0] < -RARE
    if np.count_nonzero(z > clear) > _MOST_CODES:
        return None
    for at in [at for at in np.argsort(-z)[:_MOST_CODES] if z[at] >= RARE]:
        is_shared, holds = shared[at] > 0, column.values == (value := values[at])
        if not is_shared and catalogue.is_code(column, value):
            fact = catalogue.code_fact(column, value, sample.spell_counts(counts[at]))
            return Cause("sentinel", fact, catalogue.SENTINEL.remedy, holds)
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
            return replace(filled_in(sample, value, holds & on_side), is_guess=is_guess)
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


def filled_in(sample: SortedSides, value: float, marked: np.ndarray) -> Cause:
    counts = (int(occurrences(side, value)) for side in (sample.ours, sample.theirs))
    return Cause(
        "filled-in value",
        f"{sample.name} is {exact_value(sample.column, value)} in "
        f"{sample.spell_counts(*counts)}: probably missing values filled in with "
        f"{usual_value(sample, value) or 'a default'}.",
        "Restore the missing values, and impute both sides alike inside the pipeline.",
        marked,
    )
