"""Gather the flags by cause, so that each is reported once with its symptoms."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np

from .._statistics.histograms import quantile_cuts
from .._table.model import Column
from .causes.cause import Cause
from .checks.order import IN_ORDER
from .checks.relation import Pair, correlation
from .checks.target import predictions
from .flags import Blame, Flag

# These say what happened, where other checks only show that something did.
_TELLING = ("copies", "repeats", "order", "unseen", "missing")
# Checks whose marked rows are the fault itself, rather than a kind of row.
_OF_ROWS = ("copies", "repeats", "missing", "unseen")
_OF_CAUSE = {
    "sentinel": ("spikes", "extremes"),
    "filled-in value": ("spikes",),
    "cap": ("spikes", "extremes"),
    "rounding": ("rounding",),
}
# A difference is explained if less than this z, or half of it, is left.
_EXPLAINED = 3.0
# Each fault is compared with this many stronger ones, at a pass over the rows each.
_MOST_ROOTS = 10
# Columns with this rank correlation cannot move apart by a choice of rows.
_CLOSE = 0.85


@dataclass(eq=False)
class Fault:
    """One cause. Its first flag leads, and the others are its symptoms."""

    flags: list[Flag]
    cause: Cause | None = None
    columns: set[Hashable] = field(default_factory=set)
    # Other columns that the same step spoilt.
    alike: list[Hashable] = field(default_factory=list)

    @property
    def lead(self) -> Flag:
        return self.flags[0]

    @property
    def name(self) -> str:
        return self.lead.check if self.cause is None else self.cause.name

    @property
    def step(self) -> str:
        return "" if self.cause is None else self.cause.step

    @property
    def marked(self) -> np.ndarray | None:
        """The rows that are at fault, where it lies in some rows."""
        if self.cause is not None:
            return self.cause.marked
        return self.lead.finding.scores if self.name in _OF_ROWS else None

    @property
    def follows_order(self) -> bool:
        """Whether the split was made on this column, which moves all related ones."""
        return self.name in ("order", "cut", "held-out groups")

    @property
    def is_certain(self) -> bool:
        return self.follows_order or (
            self.cause is not None and not self.cause.is_guess
        )

    @property
    def size(self) -> float:
        # By membership, since a name may be NaN.
        return max(
            flag.size for flag in self.flags if flag.column in {self.lead.column}
        )


def _fault(flags: list[Flag], cause: Cause | None) -> Fault:
    if cause is not None and cause.rules_out_order:
        flags = [flag for flag in flags if flag.check != "order"] or flags
    elif ordered := [flag for flag in flags if flag.check == "order"]:
        # A split in order is one fault, however many checks of the column it trips.
        signal = replace(ordered[0].signal, pvalue=flags[0].signal.pvalue)
        return Fault([replace(ordered[0], signal=signal)], None, {flags[0].column})
    leading = (*_OF_CAUSE.get(cause.name if cause else "", ()), *_TELLING)

    def place(flag: Flag) -> tuple[float, bool, float]:
        return flag.signal.pvalue, flag.check not in leading, -abs(flag.signal.z)

    return Fault(sorted(flags, key=place), cause, {flags[0].column})


def _strata(column: Column, blame: Blame) -> np.ndarray:
    if column not in blame.pooled.amounts:
        return column.codes()
    ranks = blame.pooled.amounts[column]
    edges = ranks.value_at(np.maximum(quantile_cuts(ranks.bounds), 1) - 1)
    return np.searchsorted(np.unique(edges), column.values)


def _has_same_rows(root: Fault, fault: Fault) -> bool:
    """Whether two columns have the same thing wrong in the same rows."""
    ours, theirs = root.marked, fault.marked
    if root.name != fault.name or ours is None or theirs is None:
        return False
    return bool(np.sum(ours & theirs) > 0.8 * np.sum(ours | theirs))


def _are_close(root: Fault, fault: Fault, blame: Blame) -> bool:
    """Whether the two columns are all but the same quantity."""
    first, second = (
        blame.pooled.amounts.get(blame.pooled.table.column(f.lead.column))
        for f in (root, fault)
    )
    train = blame.sides.train
    return bool(
        first
        and second
        and abs(correlation(first.scores[train], second.scores[train])) > _CLOSE
    )


def _explains(root: Fault, fault: Fault, blame: Blame) -> bool:
    """Whether a fault's difference is only what the root's would bring about."""
    sides, scores, table = blame.sides, fault.lead.finding.scores, blame.pooled.table
    if _has_same_rows(root, fault) or (root.follows_order and fault.follows_order):
        return True
    if root.step and root.step == fault.step:
        return True
    if fault.name == "repeats" and root.is_certain:
        # Natural duplicates lose their training twins when the test rows are changed.
        return root.marked is None or bool(root.marked[scores].mean() > 0.5)
    if root.name == "repeats":
        # Repeats make every chance difference look larger.
        return not fault.is_certain and fault.name != "copies"
    if root.follows_order:
        if fault.cause is not None:
            return fault.cause.is_guess or fault.cause.could_be_drift
        is_grouped = root.name == "held-out groups"
        return fault.name != "copies" and (is_grouped or fault.name != "missing")
    if fault.is_certain or fault.name == "copies":
        return False
    if root.lead.column is None or root.lead.is_relation:
        return False
    is_plain = not root.is_certain and not {root.name, fault.name} & set(_TELLING)
    if is_plain and fault.lead.column is not None and _are_close(root, fault, blame):
        return True
    if root.cause and root.cause.is_corrupt and root.cause.marked is not None:
        left = np.where(
            root.cause.marked, scores[sides.train].mean(dtype=float), scores
        )
    else:
        # What training rows with the root's values have, taken off every row.
        strata = _strata(table.column(root.lead.column), blame)
        centred = scores - scores[sides.train].mean(dtype=float)
        sums, counts = (
            np.bincount(strata[sides.train], weights, strata.max() + 1)
            for weights in (centred[sides.train], None)
        )
        left = centred - (sums / np.maximum(counts, 1))[strata]
    before, after = (abs(sides.difference(each)) for each in (scores, left))
    return after < before / 2 or (
        abs(sides.z(left)) < _EXPLAINED and after < 0.8 * before
    )


def _needs_features(flag: Flag, faulty: set[Hashable], blame: Blame) -> bool:
    """Whether a target keeps to its prediction from the sound features alone."""
    pair, sides = flag.signal.contrast, blame.sides
    assert isinstance(pair, Pair)
    features = blame.pooled.table.features
    sound = [column for column in features if column.name not in faulty]
    if len(sound) in (0, len(features)):
        return not sound
    (fit,) = predictions(sound, [pair.first])
    test, train = (
        correlation(pair.first.scores[r], fit.scores[r])
        for r in (sides.test, sides.train)
    )
    gaps = pair.first.scores.astype(float) - fit.scores
    return max(abs(test - train) / sides.noise, abs(sides.z(gaps))) < _EXPLAINED


def gather(flags: list[Flag], blame: Blame) -> list[Fault]:
    """Give the faults, largest effect first."""
    by_column: dict[Hashable, list[Flag]] = {}
    for flag in flags:
        cause = blame.causes.get(flag.column)
        is_twin = (
            cause is not None
            and cause.partner is not None
            and cause.partner in by_column
        )
        key = cause.partner if cause and is_twin else flag.column
        by_column.setdefault((flag.check,) if key is None else key, []).append(flag)
    faults = [
        _fault(own, blame.causes.get(own[0].column)) for own in by_column.values()
    ]
    for fault in faults:
        if fault.cause is not None and fault.cause.partner is not None:
            fault.columns.add(fault.cause.partner)

    def precedence(fault: Fault) -> tuple[float, ...]:
        is_sorted = fault.name in ("order", "cut") and fault.size >= IN_ORDER
        is_vague = fault.lead.check == "outliers"
        only_target = all(flag.check == "target" for flag in fault.flags)
        strength = max(
            abs(flag.signal.z)
            for flag in fault.flags
            if flag.is_relation == fault.lead.is_relation
        )
        return (
            not is_sorted,
            fault.name != "held-out groups",
            not fault.follows_order,
            is_vague or only_target,
            not fault.is_certain,
            fault.name != "repeats",
            -strength,
        )

    roots: list[Fault] = []
    for fault in sorted(faults, key=precedence):
        root = _root_of(fault, roots, blame)
        if root is None:
            if fault.cause is None and all(flag.is_relation for flag in fault.flags):
                fault.cause = next(
                    filter(None, map(blame.misalignment, fault.flags)), None
                )
            if fault.lead.is_relation and fault.cause is None:
                fault.columns.update(fault.lead.signal.names)
            roots.append(fault)
            continue
        root.flags += fault.flags
        root.columns |= fault.columns
        root.alike += [fault.lead.column] * bool(root.step and root.step == fault.step)
        has_moved = any(not f.is_relation and f.column is not None for f in fault.flags)
        if has_moved and root.cause is not None and root.cause.is_guess:
            # Related columns have moved with it, so rows were picked and not altered.
            root.cause = None
    return sorted(roots, key=lambda fault: -fault.size)


def _root_of(fault: Fault, roots: list[Fault], blame: Blame) -> Fault | None:
    lead, rivals = fault.lead, roots[:_MOST_ROOTS]
    if lead.check == "outliers":
        return next(
            (root for root in rivals if _explains(root, fault, blame)), None
        ) or next(iter(roots), None)
    if not fault.is_certain and all(flag.is_relation for flag in fault.flags):
        for root in roots:
            if root.columns.intersection(lead.signal.names):
                return root
        faulty = set().union(*(root.columns for root in roots))
        if lead.check == "target" and roots and _needs_features(lead, faulty, blame):
            return next((root for root in roots if root.lead.column is not None), None)
    return next((root for root in rivals if _explains(root, fault, blame)), None)
