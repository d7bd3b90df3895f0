"""Pick splits from a scheme's random ones, by one of the criteria."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np

from ..._diagnosis.distance_test import DistanceTest
from ..._exceptions import SplitError
from ..._permutation.settings import Stream
from ..._permutation.simulation import simulate
from ..._schemes.layout import Parts
from .balancing import Balancer

# Takes the test, the first candidate of each split, the stream of further
# candidates, and how many candidates a split may use.
Chooser = Callable[[DistanceTest, list[Parts], Iterator[Parts], int], Iterator[Parts]]


def first_to_pass(
    test: DistanceTest, firsts: list[Parts], more: Iterator[Parts], n_candidates: int
) -> Iterator[Parts]:
    alpha = test.settings.alpha
    for first in firsts:
        for parts in islice(chain([first], more), n_candidates):
            if test.passes(test.scheme.layout.labels_of(parts)):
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
    test: DistanceTest, firsts: list[Parts], more: Iterator[Parts], n_candidates: int
) -> Iterator[Parts]:
    layout, settings = test.scheme.layout, test.settings
    for number, parts in enumerate(firsts):
        least = test.observe(layout.labels_of(parts)).max()
        rivals = simulate(
            test.scheme,
            partial(_least, test.measure),
            n_candidates - 1,
            settings,
            (Stream.CANDIDATES, number),
            n_columns=test.n_columns,
            title=f"Comparing candidates for split {number + 1}",
        )
        for value, labels in rivals:
            if value < least:
                least = value
                parts = layout.parts_of(labels, settings.rng(Stream.ORDER, number))
        yield parts


def balance(
    test: DistanceTest, firsts: list[Parts], more: Iterator[Parts], n_candidates: int
) -> Iterator[Parts]:
    layout, settings = test.scheme.layout, test.settings
    if not test.table.dense_columns:
        yield from firsts
        return
    balanced = settings.workers.map(
        Balancer(test.table, test.scheme, settings),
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
        test: DistanceTest,
        random_state: np.random.RandomState,
        n_splits: int,
        n_candidates: int,
    ) -> list[Parts]:
        # All first candidates come first, so that split i can be scikit-learn's i-th.
        candidates = test.scheme.candidates(random_state)
        firsts = list(islice(candidates, n_splits))
        return list(self.chooser(test, firsts, candidates, n_candidates))


CRITERIA = {
    "lambda": Criterion(first_to_pass, "lambda"),
    "ks": Criterion(least_of_many, "ks"),
    "balanced": Criterion(balance, "lambda"),
}
