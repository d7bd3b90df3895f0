"""What happened to a whole side: a cut, a shift, a factor, a sign, a log."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import stats

from ..._diagnosis.sentinels import NEXT_VALUES
from ..._display.words import number
from ..._findings.finding import Finding
from ..sides import spell_difference, spell_value
from .cause import (
    ALIKE,
    SortedSides,
    are_alike,
    cause_finding,
    distance,
    occurrences,
    quantiles,
)

# Between common units: of time, bytes, miles, pounds, inches, feet and degrees.
_CONVERSIONS = np.array(
    [7, 12, 24, 60, 365, 3600, 1024, 1.609344, 2.20462, 2.54, 3.28084, 1.8]
)
CONVERSIONS = np.append(_CONVERSIONS, 1 / _CONVERSIONS)
# A change is estimated to about this share of its size, so ties may miss by as much.
_SLACK = 0.1
# The share of a side that must be back among the other's very values, for a proof.
_ON_GRID = 0.25
# The z of seven rows that all lie on a side with a fifth of the table.
_CLEAR = 4.5
# Growth over a table's span seldom passes this factor, and most units differ by more.
_DRIFT = 5
# A KS distance that no choice of rows is mistaken for.
_APART = 0.4
# One that populations seldom reach, and that inches or pounds do.
_PARTED = 0.8
UNITS = "Convert both sides to the same units."


def cut(sample: SortedSides) -> Finding | None:
    """Find sides that meet without overlapping."""
    ours, theirs = sample.ours, sample.theirs
    if (gap := ours[0] - theirs[-1]) < 0 or len(ours) + len(theirs) < 20:
        return None
    if theirs[-1] <= 0 <= ours[0] and are_alike(ours, -theirs[::-1]):
        # They meet at zero because one mirrors the other.
        return None
    # Across a cut the values go on as closely as on either side of it.
    spans = [
        np.ptp(np.unique(ours)[:NEXT_VALUES]),
        np.ptp(np.unique(theirs)[-NEXT_VALUES:]),
    ]
    if gap > min(filter(None, spans), default=np.inf):
        return None
    if min(np.mean(ours > theirs[-1]), np.mean(theirs < ours[0])) < 0.5:
        return None
    remedy = "Shuffle before splitting, unless extrapolation is what you want to test."
    if sample.side == "test" and not sample.column.is_target:
        remedy += f" If this column is the time, pass time={sample.column.name!r}."
    return cause_finding(
        "cut",
        f"{sample.name} is at least {spell_value(sample.column, ours[0])} in all "
        f"{sample.side} rows and at most {spell_value(sample.column, theirs[-1])} in "
        f"all {sample.other} rows: the table was sorted or cut by this column.",
        remedy,
    )


@dataclass(frozen=True)
class _Change:
    """Our values are theirs times `factor`, plus `shift`."""

    factor: float = 1.0
    shift: float = 0.0

    @property
    def is_moderate(self) -> bool:
        return 1 / _DRIFT < self.factor < _DRIFT

    def undone(self, values: np.ndarray) -> np.ndarray:
        return ((values - self.shift) / self.factor)[:: int(np.sign(self.factor))]


def _round(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _changes(sample: SortedSides) -> Iterator[tuple[float, _Change]]:
    """Yield changes to try, with handicaps in standard errors: simple ones lead."""
    ours, theirs = quantiles(sample.ours), quantiles(sample.theirs)

    def middle(values: np.ndarray) -> float:
        return float(stats.trim_mean(values, 0.1))

    shift = middle(ours) - middle(theirs)
    # On a grid of values, one of these pairs gives the very change.
    twins = [(stats.mode(ours).mode, stats.mode(theirs).mode)]
    twins += [(sample.ours[end], sample.theirs[end]) for end in (0, -1)]
    for digits in (1, 2, 3):
        yield 0.15 * digits, _Change(shift=_round(shift, digits))
    for our_value, their_value in twins:
        yield 0.4, _Change(shift=our_value - their_value)
    if sample.column.offset or not ours.any() or not theirs.any():
        return
    yield 0, _Change(factor=-1)
    size = middle(np.abs(ours[ours != 0])) / middle(np.abs(theirs[theirs != 0]))
    yield 0, _Change(factor=10.0 ** np.rint(np.log10(size)))
    for factor in CONVERSIONS[np.abs(np.log(CONVERSIONS / size)) < 0.1]:
        for digits in (6, 4, 3):
            yield 0.5, _Change(factor=_round(factor, digits))
    for digits in (1, 2):
        yield 0.45 + 0.15 * digits, _Change(factor=_round(size, digits))
    for our_value, their_value in twins:
        yield 0.9, _Change(factor=our_value / their_value)
    scale = ours.std() / theirs.std()
    yield 1.2, _Change(scale, ours.mean() - scale * theirs.mean())


def standardised(sample: SortedSides) -> Finding | None:
    """Find one side in standard units, or scaled from 0 to 1, and the other not."""
    ours, theirs = sample.ours, sample.theirs
    if len(ours) < 10 or sample.column.offset or distance(ours, theirs) < _APART:
        return None
    centre, spread = theirs.mean(), theirs.std()
    if are_alike(ours * 10.0 ** np.rint(np.log10(spread / ours.std())), theirs):
        # As from percentages to fractions, which `transform` says better.
        return None
    scalings = {
        "standardised": ours * spread + centre,
        "scaled from 0 to 1": ours * np.ptp(theirs) + theirs[0],
    }
    for how, undone in scalings.items():
        slack = _SLACK * spread
        if distance(undone, theirs, slack) < ALIKE * sample.noise and (
            0.5 < undone.std() / spread < 2
        ):
            return cause_finding(
                "factor",
                f"{sample.name} looks {how} in {sample.side} rows, and not in "
                f"{sample.other} rows: probably a scaler was applied to one side.",
                "Fit any scaler on the training rows, inside the pipeline.",
                step=f"{sample.side} {how}",
            )
    return None


def exact_transform(sample: SortedSides) -> Finding | None:
    """Find a change that took every value off the other side's grid.

    That looks like rounding, but moves no value onto another.
    """
    if occurrences(sample.theirs, quantiles(sample.ours)).any():
        return None
    return transform(sample, only_proven=True)


def transform(sample: SortedSides, *, only_proven: bool = False) -> Finding | None:
    ours, theirs, noise = sample.ours, sample.theirs, sample.noise
    spread = quantiles(theirs).std()
    if sample.side != "test" or len(ours) < 10 or not 0 < spread < np.inf:
        return None
    tiny = 1e-6 * spread

    def seen(values: np.ndarray) -> float:
        return float(np.mean(occurrences(theirs, quantiles(values), tiny) > 0))

    def proves(undone: np.ndarray) -> bool:
        # Ids that are moved by a whole number also land on other ids, but not all do.
        return seen(undone) > max(seen_before + _ON_GRID, 0.95 * repeated)

    def misfit(tried: tuple[float, _Change]) -> float:
        undone = tried[1].undone(ours)
        return distance(undone, theirs, tiny) / noise + tried[0] - 2 * proves(undone)

    def strays(values: np.ndarray, slack: float = 0) -> int:
        """Count the values outside the other side's range."""
        return int(np.sum((values < theirs[0] - slack) | (values > theirs[-1] + slack)))

    repeated = float(np.mean(occurrences(theirs, quantiles(theirs)) > 1))
    seen_before, before = seen(ours), distance(ours, theirs, tiny)
    usable = (
        c
        for c in _changes(sample)
        if c[1].factor and np.isfinite([c[1].factor, c[1].shift]).all()
    )
    change = min(usable, key=misfit, default=(0, _Change()))[1]
    undone = change.undone(ours)
    moved = np.abs(np.sort(quantiles(ours)) - quantiles(undone)).mean()
    slack = tiny + _SLACK * min(moved, spread)
    after, regained = distance(undone, theirs, slack), seen(undone) - seen_before
    is_proven = proves(undone)
    if (
        after > max(ALIKE * noise, 0.1 * before)
        or (only_proven and not is_proven)
        or not (is_proven or (before > 1.36 * noise and after < 0.4 * before))
        or regained < -_ON_GRID
        or sample.evidence(strays(undone, slack), 0)[0] > _CLEAR
    ):
        return None
    # Picking rows cannot carry them out of the range, as a change does.
    brought_back = sample.evidence(max(strays(ours) - strays(undone), 0), 0)[0]
    # Another population can, so a moderate factor must also part the two sides.
    is_plausible = change.is_moderate and change.factor != 1 and before < _PARTED
    is_clear = is_proven or (brought_back > _CLEAR and not is_plausible)
    return _describe(sample, change, not is_clear)


def _describe(sample: SortedSides, change: _Change, is_guess: bool) -> Finding:
    factor, shift, name = change.factor, change.shift, sample.name
    compared = "in test rows than in training rows"
    if factor == -1:
        kind, remedy = "sign", "Use the same sign convention on both sides."
        fact = (
            f"{name} mirrors its training values in test rows: probably its sign is "
            "flipped."
        )
    elif factor == 1:
        kind = "shift"
        words = (
            ("later", "earlier")
            if sample.column.kind == "date"
            else ("higher", "lower")
        )
        fact = (
            f"{name} is about {spell_difference(sample.column, abs(shift))} "
            f"{words[int(shift < 0)]} {compared}, with the same shape: probably a "
            "constant shift."
        )
        remedy = "Look for an offset, a baseline or a centring that only one side got."
    elif not shift:
        kind, remedy = "factor", UNITS
        fact = (
            f"{name} is about {times(factor)} {compared}: probably other units, a "
            f"factor of {number(factor)}."
        )
    else:
        kind = "factor"
        fact = (
            f"{name} in test rows is like {factor:.3g} times its training values, "
            f"{'plus' if shift > 0 else 'less'} {abs(shift):.3g}: probably other "
            "units, or one side was standardised."
        )
        remedy = f"{UNITS} Fit any scaler on the training rows, inside the pipeline."
    if is_guess:
        remedy += (
            " If there is no such fault, the test rows were picked by this column."
        )
    return cause_finding(
        kind, fact, remedy, is_guess=is_guess, could_be_drift=change.is_moderate
    )


def times(factor: float) -> str:
    size = "larger" if factor > 1 else "smaller"
    return f"{number(max(factor, 1 / factor))} times {size}"


def logarithm(sample: SortedSides) -> Finding | None:
    ours, theirs = sample.ours, sample.theirs
    if len(ours) < 10 or distance(ours, theirs) < 0.5:
        return None
    for take in (np.log1p, np.log, np.log10):
        if np.isfinite(take(theirs[0])) and are_alike(ours, take(theirs)):
            return cause_finding(
                "logarithm",
                f"{sample.name} in {sample.side} rows looks like the logarithm of its "
                f"{sample.other} values.",
                "Transform both sides alike, inside the pipeline.",
            )
    return None
