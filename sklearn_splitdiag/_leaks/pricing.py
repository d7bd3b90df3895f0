"""What leaks cost the user's model, and the rank that this gives them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from .._findings.finding import Finding
from .._schemes.split import Split
from .closing import ClosedSplits, close_leaks
from .kind import LeakSearch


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
        if np.isnan((price := self.price(both)).losses).any():
            return leaks[0].rank()
        cost = price.rise_from(self.price(others))
        if leaks[0].rank(cost=cost) != "note":
            return leaks[0].rank()
        # Closing may score other and easier rows, so compare on the common ones too.
        before, after = self.closed(others), self.closed(both)
        common = np.intersect1d(_tested(before), _tested(after))
        earlier, later = self._on(common, others), self._on(common, both)
        return leaks[0].rank(cost=later.rise_from(earlier))

    def _on(self, rows: np.ndarray, leaks: tuple[Finding, ...]) -> Price:
        """Score only some of the test rows, with these leaks closed."""
        if np.isin(_tested(closed := self.closed(leaks)), rows).all():
            return self.price(leaks)
        sides = [(train, test[np.isin(test, rows)]) for train, test in closed.splits]
        sides = [(train, test) for train, test in sides if len(test)]
        return self.measure(replace(closed, splits=sides)) if sides else Price()


def _tested(closed: ClosedSplits) -> np.ndarray:
    return np.concatenate([test for _, test in closed.splits])


def without_harmless_findings(search: LeakSearch, pricer: Pricer) -> LeakSearch:
    """Make notes of the findings, if closing them all costs the model next to nothing.

    They go together, since each of two leaks may hide what the other is worth.
    """
    found = search.findings
    if not found or any(each.rank(cost=0) != "note" for each in found):
        return search
    if pricer.rank(found, ()) != "note":
        return search
    return replace(search, findings=(), harmless=found)


def with_conditions_priced(search: LeakSearch, pricer: Pricer) -> LeakSearch:
    """Give each condition its score, or make it a note if it costs next to nothing."""
    found = (*search.findings, *search.harmless)
    cheap = [c for c in search.conditions if pricer.rank([c], found) == "note"]
    if len(cheap) > 1 and pricer.rank(cheap, found) != "note":
        # Each stands in for the others, so they have one price.
        bundles = [[c] for c in search.conditions if c not in cheap] + [cheap]
        cheap = []
    else:
        bundles = [[c] for c in search.conditions if c not in cheap]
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
