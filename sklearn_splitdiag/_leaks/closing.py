"""Split a table again with its leaks closed, and rank them by what that costs."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import cycle, pairwise
from typing import Any

import numpy as np

from .._display.words import quote_columns
from .._findings.finding import Finding
from .._schemes.split import Split
from .._table.altering import (
    holds_columns,
    with_columns_replaced,
    with_constant_columns,
)
from .._table.dataset import Dataset
from .._table.groups import components_of_codes
from .folds import N_FOLDS, deal
from .kind import Cure, LeakSearch, Recompute
from .rows import chosen_originals, row_order

Sides = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False, kw_only=True)
class ClosedSplits:
    """X and its splits without the leaks, or else the `reason` why there are none.

    `groups` and `time` are what the splits now respect, with an entry for each row.
    """

    X: Any = None
    splits: Sequence[Sides] = ()
    groups: np.ndarray | None = None
    time: np.ndarray | None = None
    holds_for: str = ""
    reason: str = ""
    blanked: Sequence[Hashable] = ()
    recomputes: Sequence[Recompute] = ()

    @property
    def moves_rows(self) -> bool:
        """Whether the splits were drawn anew."""
        return self.groups is not None or self.time is not None

    @property
    def otherwise(self) -> str:
        """Say how the score was had: "without `vis`", "for new values of `ward`"."""
        without = f"without {quote_columns(self.blanked)}" if self.blanked else ""
        rows = f"for {self.holds_for}" if self.holds_for else ""
        return " and ".join(filter(None, [without, rows])) or "otherwise"

    def X_for(self, train: np.ndarray) -> Any:
        """Give X, with any column that reads y computed from these rows alone."""
        X = self.X
        for recompute in self.recomputes:
            X = with_columns_replaced(X, recompute(train))
        return X


def close_leaks(findings: Sequence[Finding], splits: Sequence[Split]) -> ClosedSplits:
    """Apply each finding's cure. The splits stay as they are unless one moves them."""
    dataset = splits[0].dataset
    with np.errstate(all="ignore"):
        cures = [cure for finding in findings for cure in _cures(finding)]
    if reasons := dict.fromkeys(cure.impossible for cure in cures if cure.impossible):
        return ClosedSplits(reason=" ".join(reasons))
    recomputes = [cure.recompute for cure in cures if cure.recompute is not None]
    blanked = [name for cure in cures for name in cure.blanked]
    changed = [*blanked, *(name for f in recomputes for name in f(splits[0].train))]
    names = [*map(dataset.name_in_X, changed)]
    if changed and (callable(dataset.columns) or not holds_columns(dataset.X, names)):
        reason = f"X does not hold {quote_columns(changed)} under that name."
        return ClosedSplits(reason=f"{reason} Take it out of X, and run this again.")

    sides, groups, time = _resplit(cures, splits)
    for cure in cures:
        if cure.originals is not None:
            originals = chosen_originals(cure.originals, dataset.derived(row_order))
            sides = [_without_copies(*each, originals) for each in sides]
    sides = [(train, test) for train, test in sides if len(train) and len(test)]
    if not sides:
        reason = "Too few rows are left to score once the leaks are closed."
        return ClosedSplits(reason=reason)
    blanked = names[: len(blanked)]
    # New entities are no copies anyway, so only they are named.
    named = [c for c in cures if c.groups is not None or c.time is not None] or cures
    return ClosedSplits(
        X=with_constant_columns(dataset.X, blanked) if blanked else dataset.X,
        blanked=blanked,
        splits=sides,
        groups=groups,
        time=time,
        holds_for=" and ".join(filter(None, dict.fromkeys(c.holds_for for c in named))),
        recomputes=[partial(_by_name_in_X, dataset, each) for each in recomputes],
    )


def _by_name_in_X(dataset: Dataset, recompute: Recompute, train: np.ndarray) -> dict:
    return {dataset.name_in_X(name): new for name, new in recompute(train).items()}


def _cures(finding: Finding) -> Iterator[Cure]:
    if finding.cure is None:
        reason = f"The {finding.kind!r} leak cannot be closed from the table."
        yield Cure(impossible=f"{reason} Follow its remedy, and run this again.")
        return
    yield (cure := finding.cure())
    if cure.originals is not None:
        # The closest of siblings pass for copies, and the others would still leak.
        yield from (each.cure() for each in finding.symptoms if each.cure is not None)


def _resplit(
    cures: Sequence[Cure], splits: Sequence[Split]
) -> tuple[list[Sides], np.ndarray | None, np.ndarray | None]:
    """Give new folds if a cure asks for groups or time, and those groups and time."""
    dataset, last = splits[0].dataset, splits[-1]
    groupings = [cure.groups for cure in cures if cure.groups is not None]
    timed = [cure for cure in cures if cure.time is not None]
    if not groupings and not timed:
        return [(split.train, split.test) for split in splits], None, None

    # What the user's splits held out must stay held out.
    if dataset.groups is not None and last.holds_out_groups:
        groupings.append(dataset.groups[0])
    forward = last.forward_time and splits[0].forward_time
    if not timed and forward is not None:
        timed = [Cure(time=forward.values)]
    share = len(last.test) / (len(last.train) + len(last.test))
    # New folds train on about as many rows as the user's, in at most twice the usual.
    most = np.clip(len(splits), N_FOLDS, 2 * N_FOLDS)
    n_folds = int(np.clip(round(1 / share), 2, most))

    everywhere = np.ones(dataset.n_rows, dtype=bool)
    masks, time = [(everywhere, everywhere)], None
    if timed:
        time, gap = timed[0].time, max(c.gap for c in timed if c.time is timed[0].time)
        assert time is not None
        starts = np.linspace(0.5, 1, n_folds + 1)[:-1] if splits[1:] else [1 - share]
        masks = list(_forward(time, gap, starts))
    if axes := _axes(groupings, dataset.n_rows):
        # Of crossed entities, a test row is new in each, and some rows sit a fold out.
        folds = np.array([deal(dataset, groups, n_folds) for groups in axes])
        masks = [
            (train & (folds != k).all(axis=0), test & (folds == k).all(axis=0))
            for k, (train, test) in zip(range(n_folds), cycle(masks))
        ]
    sides = [(np.flatnonzero(train), np.flatnonzero(test)) for train, test in masks]
    return sides, axes[0] if axes else None, time


def _forward(time: np.ndarray, gap: float, shares: Any) -> Iterator[Sides]:
    """Cut after each share of the dated rows, and test up to the next cut."""
    moments = time[~np.isnan(time)]
    latest = moments[moments < moments.max()].max(initial=-np.inf)
    cuts = np.unique(np.quantile(moments, shares, method="lower").clip(max=latest))
    for cut, end in pairwise([*cuts, np.inf]):
        yield time <= cut - gap, (time > cut) & (time <= end)


def _axes(groupings: Sequence[np.ndarray], n_rows: int) -> list[np.ndarray]:
    """Join groupings into one, but for those that would link most rows together."""
    axes: list[np.ndarray] = []
    for codes in groupings:
        own = components_of_codes(n_rows, [codes])
        for place, axis in enumerate(axes):
            both = components_of_codes(n_rows, [axis, own])
            largest = [np.bincount(groups).max() for groups in (axis, own)]
            if np.bincount(both).max() <= max(n_rows / N_FOLDS, *largest):
                axes[place] = both
                break
        else:
            axes.append(own)
    return axes


def _without_copies(
    train: np.ndarray, test: np.ndarray, originals: np.ndarray
) -> Sides:
    """Let each row's copies train where it trains, and score none of them."""
    trains = np.bincount(train, minlength=len(originals))[originals] > 0
    joining = np.setdiff1d(np.flatnonzero(trains), train)
    return np.r_[train[trains[train]], joining], test[originals[test] == test]


@dataclass(frozen=True, eq=False)
class Price:
    """The score to quote, and how far each model and scoring is from a perfect one."""

    score: float = np.nan
    losses: np.ndarray | float = np.nan

    def rise_from(self, other: "Price") -> float:
        """Give the largest share by which a loss has risen. NaN if one is unknown."""
        rise = np.subtract(self.losses, other.losses)
        with np.errstate(all="ignore"):
            return float(np.max(np.where(rise == 0, 0, rise / other.losses)))


class Pricer:
    """Prices sets of leaks on some folds. `measure` scores the user's model."""

    def __init__(
        self, folds: Sequence[Split], measure: Callable[[ClosedSplits], Price]
    ) -> None:
        self.measure = measure
        self.closed = cache(lambda leaks: close_leaks(leaks, folds))
        self.price = cache(self._price)

    def _price(self, leaks: tuple[Finding, ...]) -> Price:
        closed = self.closed(leaks)
        return Price() if closed.reason else self.measure(closed)

    def rank(self, leaks: Sequence[Finding], others: tuple[Finding, ...]) -> str:
        """Rank leaks by what it costs to close them all, once the `others` are."""
        both = (*others, *leaks)
        if np.isnan((price := self.price(both)).losses).any() or (
            leaks[0].rank(cost=price.rise_from(self.price(others))) != "note"
        ):
            return leaks[0].rank()
        # Closing may score other and easier rows, so compare on the common ones too.
        common = np.intersect1d(self._tested(others), self._tested(both))
        earlier, later = self._on(common, others), self._on(common, both)
        return leaks[0].rank(cost=later.rise_from(earlier))

    def _tested(self, leaks: tuple[Finding, ...]) -> np.ndarray:
        return np.concatenate([test for _, test in self.closed(leaks).splits])

    def _on(self, rows: np.ndarray, leaks: tuple[Finding, ...]) -> Price:
        """Score only some of the test rows, with these leaks closed."""
        if np.isin(self._tested(leaks), rows).all():
            return self.price(leaks)
        closed = self.closed(leaks)
        sides = [(train, test[np.isin(test, rows)]) for train, test in closed.splits]
        sides = [(train, test) for train, test in sides if len(test)]
        return self.measure(replace(closed, splits=sides)) if sides else Price()


def without_harmless_findings(search: LeakSearch, pricer: Pricer) -> LeakSearch:
    """Make notes of the findings, if closing them all costs the model next to nothing.

    They go together, since each of two leaks may hide what the other is worth.
    """
    found = search.findings
    may_be_harmless = found and all(each.rank(cost=0) == "note" for each in found)
    if may_be_harmless and pricer.rank(found, ()) == "note":
        return replace(search, findings=(), harmless=found)
    return search


def with_conditions_priced(search: LeakSearch, pricer: Pricer) -> LeakSearch:
    """Give each condition its score, or make it a note if it costs next to nothing."""
    found = (*search.findings, *search.harmless)
    cheap = [c for c in search.conditions if pricer.rank([c], found) == "note"]
    bundles = [[c] for c in search.conditions if c not in cheap]
    if len(cheap) > 1 and pricer.rank(cheap, found) != "note":
        # Each stands in for the others, so they have one price.
        bundles, cheap = [*bundles, cheap], []
    otherwise = [
        (pricer.closed(tuple(bundle)).otherwise, pricer.price((*found, *bundle)).score)
        for bundle in bundles
    ]
    return replace(
        search,
        conditions=[each for each in search.conditions if each not in cheap],
        otherwise=[(words, score) for words, score in otherwise if np.isfinite(score)],
        harmless=[*search.harmless, *cheap],
    )
