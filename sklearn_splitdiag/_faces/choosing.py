"""The one path from a splitter's options and data to its splits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._exceptions import warn
from .._limits import check_choice, check_draws
from .._results.diagnosing import diagnose, verdicts
from .._results.diagnosis import Diagnosis
from .._schemes.building import GivenSplit, build_scheme, cut_in_order, match_split
from .._schemes.layout import Layout, Parts
from .._schemes.strata import read_stratify
from .._selection.criteria import CRITERIA
from .._simulation.engine import Settings, Stream, as_random_state
from .._simulation.judge import Judge
from .._table.reading import Data, read_table

if TYPE_CHECKING:
    from .splitters import DiagnosedSplitter

_CHOSEN = (
    "This split was chosen by criterion={!r}, so its p-value describes it and is no "
    "longer a test."
)
_WORST_FOLD = "Each fold is compared with the worst folds of random partitions."


@dataclass(frozen=True, eq=False)
class Chosen:
    """Splits, with the judge that chose them."""

    judge: Judge
    splits: list[Parts]
    remarks: tuple[str, ...] = ()

    def pairs(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the training and the test rows of each holdout, or of each fold."""
        if self.judge.scheme.layout.kind != "folds":
            yield from ((train, test) for train, test in self.splits)
            return
        (folds,) = self.splits
        rng = self.judge.settings.rng(Stream.ORDER)
        for number, test in enumerate(folds):
            # Shuffled, because `learning_curve` takes prefixes of the training rows.
            yield (
                rng.permutation(np.concatenate(folds[:number] + folds[number + 1 :])),
                test,
            )

    def diagnoses(self) -> list[Diagnosis]:
        scheme = self.judge.scheme
        given = (
            GivenSplit(scheme.layout.labels_of(parts), scheme) for parts in self.splits
        )
        return [d for split in given for d in diagnose(self.judge, split, self.remarks)]


def choose(
    options: "DiagnosedSplitter",
    data: Data,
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
    settings = Settings.of(
        options.alpha,
        options.n_simulations,
        state,
        options.n_jobs,
        options.verbose,
        peek=True,
    )
    data.require_rows()
    table = read_table(data, options.columns, use_target=options.use_target)
    layout = lay_out(data.n_rows)
    by = read_stratify(options.stratify, data, takes_arrays=takes_arrays)
    groups = data.coded_groups
    criterion = CRITERIA[options.criterion]

    if not shuffle:
        if by is not None:
            raise ValueError(
                "A split with shuffle=False cannot be stratified. Leave stratify "
                "out, or use shuffle=True."
            )
        parts = cut_in_order(layout, groups)
        layout = Layout.of_sides(data.n_rows, *map(len, parts))
        split = match_split(layout, layout.labels_of(parts), None, groups)
        judge = Judge(criterion.statistic, table, split.scheme, settings)
        _warn_if_failed(judge, split)
        return Chosen(judge, [parts])

    judge = Judge(
        criterion.statistic, table, build_scheme(layout, by, groups), settings
    )
    remarks = (_WORST_FOLD,) * (layout.kind == "folds") + (
        _CHOSEN.format(options.criterion),
    )
    return Chosen(
        judge, criterion.choose(judge, state, n_splits, options.n_candidates), remarks
    )


def _warn_if_failed(judge: Judge, split: GivenSplit) -> None:
    (verdict,) = verdicts(judge, split)
    if not verdict.passed:
        warn(
            f"With shuffle=False only one split exists, and it fails the "
            f"{judge.name!r} test (p = {verdict.pvalue:.3g}): the last rows differ "
            "from the first. It is returned as it is. Use shuffle=True, unless the "
            "order is meant to be kept."
        )
