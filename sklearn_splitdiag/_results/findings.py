"""Say what a probe found: an effect in the column's own terms, and a remedy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._exceptions import quote
from .._rendering.text import percent, spell
from .._statistics.counting import RowSets
from .._statistics.probes import Probe, Scored, distinct_share
from .._table.model import Column
from .._table.notes import folded
from .profiles import profile

_SECONDS_PER_DAY = 86_400
# A KS distance that puts most test rows on one stretch of an id or a date.
_IN_ORDER = 0.45

_RESPLIT = "Split again at random, unless the difference is intended."
_STRATIFY = "Unless this is intended, split again with stratify= on this column."
_MOVED = f"Check its units on both sides. {_STRATIFY}"
_SAME_SOURCE = "Check that both sides were collected and cleaned in the same way."
_SAME_UNITS = "Check that both sides use the same units, rounding and preprocessing."
_ALIGNED = "Check that no join, sort or shuffle has misaligned the rows."


@dataclass(frozen=True)
class Finding:
    effect: float
    fact: str
    remedy: str


@dataclass(frozen=True, eq=False)
class Sides:
    """The row positions of the two sides."""

    train: np.ndarray
    test: np.ndarray

    def shares(self, marked: np.ndarray) -> tuple[float, str]:
        """Give test's share less training's, and both in words."""
        test, train = marked[self.test].mean(), marked[self.train].mean()
        words = f"{percent(test)} of test rows and {percent(train)} of training rows"
        return float(test - train), words

    def finite(self, column: Column) -> list[np.ndarray]:
        """Give the finite values of the test side, then of the training side."""
        sides = column.values[self.test], column.values[self.train]
        kept = (side[np.isfinite(side)] for side in sides)
        return [side if len(side) else np.array([np.nan]) for side in kept]

    def tested(self, sets: RowSets) -> np.ndarray:
        mask = np.zeros((len(self.train) + len(self.test), 1), dtype=np.uint8)
        mask[self.test] = 1
        return sets.count(mask)[:, 0]


def _value(column: Column, value: float) -> str:
    return spell(column.kind, value + column.offset)


def _amount(column: Column, amount: float) -> str:
    return spell("duration" if column.kind == "date" else column.kind, amount)


def _missing(column: Column, probe: Probe, sides: Sides, z: float) -> Finding:
    effect, words = sides.shares(np.isnan(column.values))
    return Finding(effect, f"`{column.name}` is missing in {words}.", _SAME_SOURCE)


def _level(column: Column, probe: Probe, sides: Sides, z: float) -> Finding:
    effect, words = sides.shares(column.values == probe.detail)
    fact = f"`{column.name}` is {_label(column, probe.detail)!r} in {words}."
    return Finding(effect, fact, _respellings(column, sides) or _STRATIFY)


def _label(column: Column, level: int) -> object:
    label = column.levels[level]
    return label.item() if isinstance(label, np.generic) else label


def _level_counts(column: Column, sides: Sides) -> list[np.ndarray]:
    return [
        np.bincount(side[~np.isnan(side)].astype(np.intp), minlength=len(column.levels))
        for side in (column.values[sides.test], column.values[sides.train])
    ]


def _new_level(column: Column, probe: Probe, sides: Sides, z: float) -> Finding:
    test, train = _level_counts(column, sides)
    new = np.flatnonzero(train == 0)
    labels = (_label(column, level) for level in new[np.argsort(-test[new])])
    share = test[new].sum() / len(sides.test)
    fact = (
        f"`{column.name}` has a level that training lacks in {percent(share)} of test "
        f"rows: {quote(labels)}."
    )
    remedy = (
        "Stratify by this column, or make sure that the model copes with new levels."
    )
    return Finding(share, fact, _respellings(column, sides) or remedy)


def _respellings(column: Column, sides: Sides) -> str:
    """Name the levels of one side that the other spells differently, if any."""
    test, train = _level_counts(column, sides)
    if test.all() and train.all():
        return ""
    in_training: dict[str, list[int]] = {}
    for level in np.flatnonzero(train).tolist():
        in_training.setdefault(folded(column.levels[level]), []).append(level)
    pairs = [
        f"{_label(column, level)!r} in test and {_label(column, twin)!r} in training"
        for level in np.flatnonzero(test).tolist()
        for twin in in_training.get(folded(column.levels[level]), ())
        if not (train[level] and test[twin])
    ]
    if not pairs:
        return ""
    return (
        f"Levels of `{column.name}` differ only in case, spacing or accents: "
        f"{'; '.join(pairs[:3])}. Spell them alike on both sides."
    )


def _new_value(column: Column, probe: Probe, sides: Sides, z: float) -> Finding:
    sets = probe.detail
    new = sets.sizes * (sides.tested(sets) == sets.sizes)
    example = column.values[sets.rows[sets.bounds[new.argmax()]]]
    share = new.sum() / len(sides.test)
    fact = (
        f"`{column.name}` has a repeated value that training lacks in {percent(share)} "
        f"of test rows, such as {_value(column, example)}."
    )
    return Finding(share, fact, f"{_SAME_UNITS} If rows come in groups, pass them.")


def _distance(column: Column, probe: Probe, sides: Sides, z: float) -> Finding:
    summary = profile(column, sides.train, sides.test)
    at, train, test = (summary[key][summary["gap"]] for key in ("at", "train", "test"))
    distance = abs(test - train)
    fact = (
        f"`{column.name}` is {'present and ' * column.has_missing}at most "
        f"{spell(column.kind, at)} in {percent(test)} of test rows and "
        f"{percent(train)} of training rows (KS distance {distance:.2g})."
    )
    return Finding(distance, fact, _RESPLIT)


def shows_order(column: Column, distance: float) -> bool:
    """Whether a column is an id or a date, with the test rows mostly in one stretch."""
    return distance >= _IN_ORDER and (
        column.kind == "date" or (column.is_integer and distinct_share(column) >= 0.9)
    )


def in_order(column: Column, distance: float) -> Finding:
    return Finding(
        distance,
        f"`{column.name}` shows that the split follows the order of the rows: its "
        f"values tell test rows from training rows (KS distance {distance:.2g}).",
        "Shuffle before splitting, unless the test rows are meant to be the latest.",
    )


def _location(column: Column, probe: Probe, sides: Sides, z: float) -> Finding:
    values = sides.finite(column)
    means, medians = ([f(side) for side in values] for f in (np.mean, np.median))
    words = ("later", "earlier") if column.kind == "date" else ("higher", "lower")
    mean, median = (
        " against ".join(_value(column, value) for value in pair)
        for pair in (means, medians)
    )
    fact = (
        f"`{column.name}` tends to be {words[z < 0]} in test rows than in training "
        f"rows: mean {mean}, median {median}."
    )
    unit = 1 if column.kind == "number" else _SECONDS_PER_DAY
    return Finding((means[0] - means[1]) / unit, fact, _MOVED)


def _spread(column: Column, probe: Probe, sides: Sides, z: float) -> Finding:
    test, train = (side.std() for side in sides.finite(column))
    # The probe goes by ranks in the table, which a side's own spread can belie.
    link = ":" if (z < 0) == (test < train) else ", despite a"
    fact = (
        f"`{column.name}` lies at the table's extremes {'less' if z < 0 else 'more'} "
        f"often in test rows than in training rows{link} standard deviation of "
        f"{_amount(column, test)} against {_amount(column, train)}."
    )
    return Finding(test / train if train else np.inf, fact, _tail_remedy(z))


def _tails(column: Column, probe: Probe, sides: Sides, z: float) -> Finding:
    outer = (column.values < probe.detail[0]) | (column.values > probe.detail[1])
    low, high = (_value(column, bound) for bound in probe.detail)
    fact = (
        f"`{column.name}` is {'narrower' if z < 0 else 'wider'} in test rows: it lies "
        f"outside {low} to {high} in {sides.shares(outer)[1]}."
    )
    return Finding(_spread(column, probe, sides, z).effect, fact, _tail_remedy(z))


def _tail_remedy(z: float) -> str:
    looks = "good" if z < 0 else "bad"
    return f"The test score may look too {looks}. {_MOVED}"


def _named(scored: Scored) -> str:
    name = f"`{scored.column.name}`"
    if scored.level is None:
        return name
    return f"{name} being {_label(scored.column, scored.level)!r}"


def _pair(column: Column, probe: Probe) -> tuple[Scored, Scored, str]:
    """Put the blamed member first, and name the other."""
    first, second, _ = probe.detail
    if probe.check == "target":
        return first, second, "its linear prediction from the features"
    if first.column is not column:
        first, second = second, first
    return first, second, _named(second)


def _correlation(first: Scored, second: Scored, rows: np.ndarray) -> float:
    a, b = (each.scores[rows].astype(float) for each in (first, second))
    spread = a.std() * b.std()
    return float(np.mean((a - a.mean()) * b) / spread) if spread else 0.0


def _agreement(column: Column, probe: Probe, sides: Sides, z: float) -> Finding:
    first, second, other = _pair(column, probe)
    test, train = (_correlation(first, second, r) for r in (sides.test, sides.train))
    fact = (
        f"{_named(first)} keeps {'more' if z < 0 else 'less'} closely to {other} in "
        f"test rows than in training rows: rank correlation {test:.2f} against "
        f"{train:.2f}."
    )
    return Finding(test - train, fact, _RESPLIT if z < 0 else _ALIGNED)


def _offset(column: Column, probe: Probe, sides: Sides, z: float) -> Finding:
    first, second, other = _pair(column, probe)
    gap = first.scores.astype(float) - probe.detail[2] * second.scores.astype(float)
    shift = gap[sides.test].mean() - gap[sides.train].mean()
    words = ("higher", "lower") if first.level is None else ("commoner", "rarer")
    fact = (
        f"{_named(first)} is {words[int(shift < 0)]} in test rows than {other} "
        f"suggests, by {abs(shift):.2g} standard deviations of its normal score."
    )
    return Finding(shift, fact, _SAME_UNITS)


def _leverage(probe: Probe, sides: Sides, z: float) -> Finding:
    effect, words = sides.shares(probe.detail)
    fact = (
        f"The test side has too {'few' if z < 0 else 'many'} outlying rows: the most "
        f"outlying fifth of the table holds {words}."
    )
    return Finding(
        effect, fact, _RESPLIT if z < 0 else f"See influential_rows. {_RESPLIT}"
    )


def _copies(probe: Probe, sides: Sides, z: float) -> Finding:
    tested = sides.tested(probe.detail)
    count = int(tested[tested < probe.detail.sizes].sum())
    share = count / len(sides.test)
    fact = (
        f"{count:,} test rows ({percent(share)}) are copies of training rows, more "
        "than the table's duplicates would give by chance."
    )
    return Finding(share, fact, "Remove the duplicates, and then split again.")


_OF_COLUMN: dict[str, Callable[[Column, Probe, Sides, float], Finding]] = {
    "missing": _missing,
    "new level": _new_level,
    "level": _level,
    "distance": _distance,
    "new value": _new_value,
    "location": _location,
    "spread": _spread,
    "tails": _tails,
    "agreement": _agreement,
    "offset": _offset,
    "target agreement": _agreement,
    "target offset": _offset,
}


def describe(column: Column | None, probe: Probe, sides: Sides, z: float) -> Finding:
    """Describe a probe's reading `z`, for the column that is blamed."""
    if column is None:
        return {"copies": _copies, "leverage": _leverage}[probe.kind](probe, sides, z)
    with np.errstate(over="ignore", invalid="ignore"):
        return _OF_COLUMN[probe.kind](column, probe, sides, z)
