"""The one path from a splitter's options and data to its splits, by a criterion."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import partial
from itertools import chain, islice
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .._diagnosis.holdout import DistanceTest, diagnose_holdout, diagnose_parts
from .._diagnosis.result import Diagnosis
from .._exceptions import SplitError, warn
from .._limits import check_choice, check_draws
from .._permutation.settings import Settings, Stream, as_random_state
from .._permutation.simulation import simulate
from .._schemes.building import build_scheme, cut_in_order
from .._schemes.given import part_labels, random_scheme
from .._schemes.layout import Layout, Pair, Parts
from .._schemes.split import Split
from .._schemes.strata import read_stratify
from .._schemes.weighted import WeightedScheme
from .._table.containers import check_rows
from .._table.dataset import Dataset
from .._table.inputs import Inputs
from .._table.lookup import require_names
from .balancing import Balancer

_CHOSEN = (
    "This split was chosen by criterion={!r}, so its p-value describes it and is no "
    "longer a test."
)
_LAST_ROWS_DIFFER = (
    "The score on this split may mislead: with shuffle=False the last rows are tested, "
    "and they differ from the first (p = {:.3g}). Use shuffle=True, unless the order "
    "is meant to be kept. If it is the order of time, pass time=."
)
_WORST_FOLDS = "Each fold is compared with the worst folds of random partitions."
# Takes the test, the first candidate of each split, the stream of further
# candidates, and how many candidates a split may use.
Chooser = Callable[[DistanceTest, list[Parts], Iterator[Parts], int], Iterator[Parts]]


@dataclass(eq=False, repr=False, kw_only=True)
class Options:
    """How splits are chosen, in every diagnosed splitter."""

    criterion: str = "lambda"
    n_candidates: int = 100
    stratify: Any = None
    sample_weight: Any = None
    use_target: bool = True
    alpha: float = 0.05
    n_simulations: int = 999
    columns: Any = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool = False

    # Values for each row cannot follow the rows into nested folds, as names do.
    _takes_arrays: ClassVar[bool] = True

    @classmethod
    def _among(cls, arguments: dict[str, Any]) -> Self:
        """Take the options from a function's arguments, which have the same names."""
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.init})


class Chosen(NamedTuple):
    """Splits, the two sides of each holdout or fold, and their tests on demand."""

    splits: list[Parts]
    pairs: Iterator[Pair]
    diagnose: Callable[[], list[Diagnosis]]


def read_arrays(
    options: Options, arrays: tuple[Any, ...], groups: Any, time: Any = None
) -> Dataset:
    """Read X and y, which come first, and check the other arrays."""
    if not arrays:
        raise ValueError(
            "At least one array is required: pass X, and y if there is one."
        )
    X, y = (*arrays, None)[:2]
    if not options._takes_arrays:
        require_names(options.sample_weight, Inputs.whole(X), "sample_weight")
    roles = {"groups": groups, "time": time, "weights": options.sample_weight}
    dataset = Dataset.read(
        X, y, columns=options.columns, use_target=options.use_target, **roles
    )
    for number, array in enumerate(arrays[2:], start=3):
        if array is not None:
            check_rows(array, f"array {number}", dataset.n_rows, "X")
    check_choice("criterion", options.criterion, tuple(CRITERIA))
    dataset.inputs.require_rows()
    return dataset


def take_forward(options: Options, dataset: Dataset, parts: Parts) -> Chosen:
    """Take the one split along time, with what it takes to test it when asked."""
    _refuse_choices(options, "time=", criterion=options.criterion != Options.criterion)
    settings = _settings(options, options.random_state)
    remarks: tuple[str, ...] = ()
    if dataset.groups is not None and (left := dataset.n_rows - sum(map(len, parts))):
        remarks = (f"Rows on neither side: {left:,}. Tested groups leave training.",)
    # Read now, so that the caller's later edits do not reach the diagnosis.
    _ = dataset.table
    split = Split(dataset, parts[0], parts[-1])
    test = partial(diagnose_holdout, split, "lambda", settings, remarks=remarks)
    return Chosen([parts], iter([(split.train, split.test)]), lambda: [test()])


def _refuse_choices(options: Options, reason: str, *, criterion: bool = False) -> None:
    """Refuse the options that choose among splits, where there is only one."""
    for option, is_set in (
        ("stratify", options.stratify is not None and options.stratify is not False),
        ("sample_weight", options.sample_weight is not None),
        (f"criterion={options.criterion!r}", criterion),
    ):
        if is_set:
            raise ValueError(
                f"{option} cannot be used with {reason}: the last rows are held out, "
                "so there is no choice among splits. Leave one of the two out."
            )


def _settings(options: Options, state: Any) -> Settings:
    test = options.alpha, options.n_simulations
    return Settings.of(*test, state, options.n_jobs, options.verbose, peek=True)


def choose(
    options: Options, dataset: Dataset, layout: Layout, n_splits: int = 1
) -> Chosen:
    check_draws("n_candidates", options.n_candidates)
    check_draws("n_splits", n_splits)
    state, groups = as_random_state(options.random_state), dataset.groups
    settings, takes_arrays = _settings(options, state), options._takes_arrays
    by = read_stratify(options.stratify, dataset.as_passed, takes_arrays=takes_arrays)
    # Paths or ids without y leave nothing to compare, but can follow other options.
    lacks_target = dataset.inputs.y is None or not options.use_target
    is_guided = any(option is not None for option in (by, groups, dataset.weights))
    table = dataset.table if lacks_target and is_guided else dataset.compared_table
    chooser, statistic = CRITERIA[options.criterion]

    if not getattr(options, "shuffle", True):
        _refuse_choices(options, "shuffle=False")
        split = Split(dataset, *cut_in_order(layout, groups))
        test = DistanceTest(statistic, table, random_scheme(split), settings)
        if not (verdict := test.judge(part_labels(split))).passed:
            warn(_LAST_ROWS_DIFFER.format(verdict.pvalue))
        return _tested_by(test, [(split.train, split.test)])

    scheme = build_scheme(layout, by, groups, dataset.weights)
    test = DistanceTest(statistic, table, scheme, settings)
    # All first candidates come first, so that split i can be scikit-learn's i-th.
    candidates = scheme.candidates(state)
    firsts = list(islice(candidates, n_splits))
    splits = list(chooser(test, firsts, candidates, options.n_candidates))
    if isinstance(scheme, WeightedScheme):
        scheme.warn_of_misses(splits)
    remarks = [_WORST_FOLDS] if layout.is_partition else []
    return _tested_by(test, splits, *remarks, _CHOSEN.format(options.criterion))


def _tested_by(test: DistanceTest, splits: list[Parts], *remarks: str) -> Chosen:
    layout, rng = test.scheme.layout, test.settings.rng(Stream.ORDER)

    def diagnose() -> list[Diagnosis]:
        labels = map(layout.labels_of, splits)
        return [d for own in labels for d in diagnose_parts(test, own, remarks)]

    pairs = (pair for parts in splits for pair in layout.pairs(parts, rng))
    return Chosen(splits, pairs, diagnose)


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


# Each criterion's way to pick splits, and the statistic that then describes them.
CRITERIA: dict[str, tuple[Chooser, str]] = {
    "lambda": (first_to_pass, "lambda"),
    "ks": (least_of_many, "ks"),
    "balanced": (balance, "lambda"),
}
