"""Turn a judge's measurements of a split into a `Diagnosis`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._exceptions import quote
from .._schemes.batch import Batch, batches
from .._schemes.building import GivenSplit, count_splits
from .._simulation.engine import least_simulations
from .._simulation.judge import BLIND, Judge
from .diagnosis import Diagnosis
from .profiles import profile_columns

_PROFILED_COLUMNS = 500
_ALL_BUT_NEVER = 1e-4


@dataclass(frozen=True)
class Verdict:
    statistic: float
    threshold: float
    pvalue: float
    passed: bool


def verdicts(judge: Judge, split: GivenSplit) -> Iterator[Verdict]:
    """Test each held-out part against the null of the worst part."""
    alpha = judge.settings.alpha
    for value in judge.observe(split.labels).tolist():
        if split.shared_groups:
            yield Verdict(value, -np.inf, 1 / (1 + judge.settings.n_simulations), False)
        else:
            pvalue = judge.null.pvalue(value)
            yield Verdict(value, judge.null.threshold(alpha), pvalue, pvalue > alpha)


def shared_groups_message(split: GivenSplit) -> str:
    return (
        f"Groups on both sides: {quote(split.shared_groups, 10)}. They hold "
        f"{split.share_in_shared_groups:.1%} of the test rows. Split with groups=, so "
        "that each group stays on one side."
    )


def scheme_notes(split: GivenSplit, alpha: float) -> tuple[str, ...]:
    """Say how the random splits were made, and whether they are too few to reject."""
    notes = split.scheme.notes
    if split.scheme.unit_of_row is not None:
        notes += ("The random splits that it is compared with keep groups whole.",)
    needed = least_simulations(alpha) + 1
    if (possible := count_splits(split.scheme, split.labels, needed)) < needed:
        notes += (
            f"Only {possible} splits of this kind exist, too few for any to be rare at "
            f"alpha={alpha}. A pass says little.",
        )
    return notes


def _overlooked(
    judge: Judge, verdict: Verdict, batch: Batch, distances: pd.Series
) -> tuple[str, ...]:
    """Point out a KS distance that row-wise splits all but never give, in a pass."""
    if not verdict.passed or judge.scheme.unit_of_row is not None:
        return ()
    # Kolmogorov's tail, summed over the columns.
    scale = 1 / batch.n_test[0] + 1 / batch.n_train[0]
    bound = np.sqrt(scale * np.log(2 * len(distances) / _ALL_BUT_NEVER) / 2)
    if not (far := distances[distances > bound].nlargest(5)).size:
        return ()
    return (
        f"The KS distance is unusually large in {quote(far.index)}, which this test "
        "can miss. Run audit_split.",
    )


def diagnose(
    judge: Judge, split: GivenSplit, remarks: tuple[str, ...] = ()
) -> list[Diagnosis]:
    """Describe each held-out part of a split."""
    table, layout, alpha = judge.table, judge.scheme.layout, judge.settings.alpha
    notes = (
        *table.notes,
        *judge.statistic.notes,
        *scheme_notes(split, alpha),
        *remarks,
    )
    if split.shared_groups:
        notes = (shared_groups_message(split), *notes)
    if judge.is_blind:
        notes = (BLIND, *notes)
    null = judge.null.values
    null.flags.writeable = False
    results = []
    parts = batches(layout, split.labels[:, None])
    for verdict, batch in zip(verdicts(judge, split), parts, strict=True):
        train, test = batch.sides()
        distances = judge.kolmogorov.column_distances(batch, table.names)
        varying = distances[table.names.isin(judge.kolmogorov.names)]
        worst = varying.sort_values(ascending=False, kind="stable").index[
            :_PROFILED_COLUMNS
        ]
        results.append(
            Diagnosis(
                statistic_name=judge.name,
                statistic=verdict.statistic,
                threshold=verdict.threshold,
                pvalue=verdict.pvalue,
                passed=verdict.passed,
                alpha=alpha,
                n_train=len(train),
                n_test=len(test),
                null_distribution=null,
                column_distances=distances,
                notes=(*_overlooked(judge, verdict, batch, distances), *notes),
                _profiles=profile_columns(table, worst, train, test),
            )
        )
    return results
