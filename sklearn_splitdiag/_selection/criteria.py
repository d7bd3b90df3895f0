"""Pick splits from a scheme's random ones, by one of the criteria."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np

from .._exceptions import SplitError
from .._schemes.layout import Parts
from .._simulation.engine import Stream, simulate
from .._simulation.judge import Judge
from .balancing import Balancer

# Takes the judge, the first candidate of each split, the stream of further
# candidates, and how many candidates a split may use.
Chooser = Callable[[Judge, list[Parts], Iterator[Parts], int], Iterator[Parts]]


def first_to_pass(
    judge: Judge, firsts: list[Parts], more: Iterator[Parts], n_candidates: int
) -> Iterator[Parts]:
    alpha = judge.settings.alpha
    for first in firsts:
        for parts in islice(chain([first], more), n_candidates):
            if judge.pvalue(judge.scheme.layout.labels_of(parts)) > alpha:
                yield parts
                break
        else:
            raise SplitError(
                f"None of n_candidates={n_candidates} random splits passed the Lambda "
                f"test at alpha={alpha}. Raise n_candidates, or lower alpha."
            )


def _least(
    measure: Callable[[np.ndarray], np.ndarray], labels: np.ndarray
) -> tuple[float, np.ndarray]:
    worst_part = measure(labels).max(axis=1)
    return worst_part.min(), labels[:, worst_part.argmin()].copy()


def least_of_many(
    judge: Judge, firsts: list[Parts], more: Iterator[Parts], n_candidates: int
) -> Iterator[Parts]:
    layout, settings = judge.scheme.layout, judge.settings
    for number, parts in enumerate(firsts):
        least = judge.observe(layout.labels_of(parts)).max()
        rivals = simulate(
            judge.scheme,
            partial(_least, judge.measure),
            n_candidates - 1,
            settings,
            (Stream.CANDIDATES, number),
            n_columns=len(judge.table.names),
            title=f"Comparing candidates for split {number + 1}",
        )
        for value, labels in rivals:
            if value < least:
                least = value
                parts = layout.parts_of(labels, settings.rng(Stream.ORDER, number))
        yield parts


def balance(
    judge: Judge, firsts: list[Parts], more: Iterator[Parts], n_candidates: int
) -> Iterator[Parts]:
    layout, settings = judge.scheme.layout, judge.settings
    if not judge.table.dense_columns:
        yield from firsts
        return
    balanced = settings.workers.map(
        Balancer(judge.table, judge.scheme, settings),
        enumerate(map(layout.labels_of, firsts)),
        title="Balancing splits",
        total=len(firsts),
        is_small=len(firsts) == 1 or layout.n_rows < 5000,
    )
    for number, labels in enumerate(balanced):
        yield layout.parts_of(labels, settings.rng(Stream.ORDER, number))


@dataclass(frozen=True)
class Criterion:
    """How splits are picked, and the statistic that then describes them."""

    chooser: Chooser
    statistic: str

    def choose(
        self,
        judge: Judge,
        random_state: np.random.RandomState,
        n_splits: int,
        n_candidates: int,
    ) -> list[Parts]:
        # All first candidates come first, so that split i can be scikit-learn's i-th.
        candidates = judge.scheme.candidates(random_state)
        firsts = list(islice(candidates, n_splits))
        return list(self.chooser(judge, firsts, candidates, n_candidates))


CRITERIA = {
    "lambda": Criterion(first_to_pass, "lambda"),
    "ks": Criterion(least_of_many, "ks"),
    "balanced": Criterion(balance, "lambda"),
}
