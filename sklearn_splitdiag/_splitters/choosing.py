"""The one path from a splitter's options and data to its splits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._diagnosis.diagnosing import DistanceTest, diagnose
from .._diagnosis.forward import diagnose_forward
from .._diagnosis.result import Diagnosis
from .._exceptions import warn
from .._limits import check_choice, check_draws
from .._permutation.settings import Settings, Stream, as_random_state
from .._schemes.building import build_scheme, cut_in_order
from .._schemes.forward import Timeline
from .._schemes.given import GivenSplit, match_split
from .._schemes.holdout import Holdout
from .._schemes.layout import Layout, Pair, Parts
from .._schemes.strata import read_stratify
from .._table.keys import read_time
from .._table.reading import Inputs, read_table
from .criteria import CRITERIA

_CHOSEN = (
    "This split was chosen by criterion={!r}, so its p-value describes it and is no "
    "longer a test."
)


@dataclass(eq=False, repr=False, kw_only=True)
class Options:
    """How splits are chosen, in every diagnosed splitter."""

    criterion: str = "lambda"
    n_candidates: int = 100
    stratify: Any = None
    use_target: bool = True
    alpha: float = 0.05
    n_simulations: int = 999
    columns: Any = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool = False


@dataclass(frozen=True, eq=False)
class Chosen:
    """Splits, with the test that chose them."""

    test: DistanceTest
    splits: list[Parts]
    remarks: tuple[str, ...] = ()

    def pairs(self) -> Iterator[Pair]:
        """Yield the training and the test rows of each holdout, or of each fold."""
        rng = self.test.settings.rng(Stream.ORDER)
        for parts in self.splits:
            yield from self.test.scheme.layout.pairs(parts, rng)

    def diagnoses(self) -> list[Diagnosis]:
        scheme = self.test.scheme
        given = (
            GivenSplit(scheme.layout.labels_of(parts), scheme) for parts in self.splits
        )
        return [d for split in given for d in diagnose(self.test, split, self.remarks)]


@dataclass(frozen=True, eq=False)
class ChosenByTime:
    """The one forward split, with what it takes to test it when asked."""

    splits: list[Parts]
    diagnose: Callable[[], Diagnosis]

    def pairs(self) -> Iterator[Pair]:
        return ((parts[0], parts[-1]) for parts in self.splits)

    def diagnoses(self) -> list[Diagnosis]:
        return [self.diagnose()]


def choose_by_time(
    options: Options, data: Inputs, time: Any, cut: Callable[[Timeline], Parts]
) -> ChosenByTime:
    check_choice("criterion", options.criterion, tuple(CRITERIA))
    for option, is_set in (
        ("stratify", options.stratify is not None and options.stratify is not False),
        (f"criterion={options.criterion!r}", options.criterion != Options.criterion),
    ):
        if is_set:
            raise ValueError(
                f"{option} cannot be used with time=: the latest rows are held out, so "
                "there is no choice among splits. Leave one of the two out."
            )
    settings, times = _settings(options, options.random_state), read_time(time, data)
    data.require_rows()
    table = read_table(
        data, options.columns, use_target=options.use_target, allow_text_only=True
    )
    parts = cut(Timeline(times, data.coded_groups))
    remarks: tuple[str, ...] = ()
    if data.groups is not None and (left := data.n_rows - sum(map(len, parts))):
        remarks = (f"Rows on neither side: {left:,}. Tested groups leave training.",)
    sides = parts[0], parts[-1]
    test = partial(
        diagnose_forward, data, table, times, settings, sides=sides, remarks=remarks
    )
    return ChosenByTime([parts], test)


def _settings(options: Options, state: Any) -> Settings:
    return Settings.of(
        options.alpha,
        options.n_simulations,
        state,
        options.n_jobs,
        options.verbose,
        peek=True,
    )


def choose(
    options: Options,
    data: Inputs,
    lay_out: Callable[[int], Layout],
    n_splits: int = 1,
    *,
    shuffle: bool = True,
    takes_arrays: bool = False,
) -> Chosen:
    check_choice("criterion", options.criterion, tuple(CRITERIA))
    check_draws("n_candidates", options.n_candidates)
    check_draws("n_splits", n_splits)
    state = as_random_state(options.random_state)
    settings = _settings(options, state)
    data.require_rows()
    layout = lay_out(data.n_rows)
    by = read_stratify(options.stratify, data, takes_arrays=takes_arrays)
    groups = data.coded_groups
    # Paths or ids without y leave nothing to compare, but can follow strata or groups.
    lacks_target = data.y is None or not options.use_target
    table = read_table(
        data,
        options.columns,
        use_target=options.use_target,
        allow_text_only=lacks_target and (by is not None or groups is not None),
    )
    criterion = CRITERIA[options.criterion]

    if not shuffle:
        if by is not None:
            raise ValueError(
                "A split with shuffle=False cannot be stratified. Leave stratify "
                "out, or use shuffle=True."
            )
        parts = cut_in_order(layout, groups)
        layout = Holdout.of_sides(data.n_rows, *map(len, parts))
        split = match_split(layout, layout.labels_of(parts), None, groups)
        test = DistanceTest(criterion.statistic, table, split.scheme, settings)
        _warn_if_failed(test, split)
        return Chosen(test, [parts])

    test = DistanceTest(
        criterion.statistic, table, build_scheme(layout, by, groups), settings
    )
    remarks = (*layout.notes, _CHOSEN.format(options.criterion))
    return Chosen(
        test, criterion.choose(test, state, n_splits, options.n_candidates), remarks
    )


def _warn_if_failed(test: DistanceTest, split: GivenSplit) -> None:
    verdict = test.verdict(split)
    if not verdict.passed:
        warn(
            f"With shuffle=False only one split exists, and it fails the "
            f"{test.name!r} test (p = {verdict.pvalue:.3g}): the last rows differ "
            "from the first. It is returned as it is. Use shuffle=True, unless the "
            "order is meant to be kept. If it is the order of time, pass time=."
        )
