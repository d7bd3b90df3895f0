"""Run the audit's checks on a split, and turn what stands out into an `Audit`."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from .._schemes.batch import Batch
from .._schemes.building import GivenSplit
from .._simulation.engine import Settings, Stream, simulate
from .._simulation.judge import Judge
from .._simulation.null import JointNull
from .._simulation.workers import one_blas_thread
from .._statistics.battery import CHECKS, Battery, wire
from .._statistics.mahalanobis import Lambda
from .._statistics.probes import Probe
from .._table.model import Column, Table
from . import findings
from .audit import Audit
from .diagnosing import scheme_notes, shared_groups_message
from .findings import Finding, Sides
from .profiles import profile

_PILOT_SPLITS = 128
_MOST_FINDINGS = 1000
_INFLUENTIAL_ROWS = 10
# In standard deviations: half of what is by convention a small effect.
_TINY = 0.1
_IS_TINY = "The difference is real but tiny, and may well not matter."
# Causes, which come before their symptoms.
_CAUSES = ("copies", "order", "unseen", "missing")


@dataclass(frozen=True, eq=False)
class _Flag:
    """A probe that stands out, with the check and the column that it is filed under."""

    check: str
    column: Hashable
    pvalue: float
    probe: Probe
    z: float


def audit(
    table: Table, split: GivenSplit, settings: Settings, test_labels: pd.Index
) -> Audit:
    batch = Batch(split.labels[:, None])
    sides = Sides(*batch.sides())
    with one_blas_thread():
        leverage = Lambda(table).leverage
        probes, battery = wire(table, leverage)
    battery = _calibrate(battery, table, split, settings)
    judge = Judge("audit", table, split.scheme, settings, battery)
    null = JointNull(judge.simulated[:, 0], judge.observe(split.labels)[0])
    z = np.concatenate(list(battery.standardised(batch)))[:, 0]

    pvalues, check_pvalues = np.ones(len(probes)), {}
    checks = np.concatenate(battery.checks)
    for number in np.unique(checks):
        members = checks == number
        pvalues[members] = null.adjusted(number, np.abs(z[members]))
        check_pvalues[CHECKS[number]] = float(pvalues[members].min())
    flags = _flags(probes, z, pvalues, settings.alpha)
    described = _described(flags[:_MOST_FINDINGS], table, sides)
    rows = [
        (f.check, f.column, e.effect, f.pvalue, f"{e.fact} {e.remedy}")
        for f, e, _ in described
    ]
    if split.shared_groups:
        check_pvalues["groups"] = least = 1 / (1 + settings.n_simulations)
        message = shared_groups_message(split)
        rows.insert(0, ("groups", None, split.share_in_shared_groups, least, message))

    notes = [*table.notes, *scheme_notes(split, settings.alpha)]
    if len(flags) > _MOST_FINDINGS:
        notes.append(
            f"Of {len(flags):,} findings, the worst {_MOST_FINDINGS:,} are listed."
        )
    shown = {f.column: column for f, _, column in described if column is not None}
    flagged = dict.fromkeys([*shown, *(flag.column for flag in flags)])
    influential = np.argsort(-leverage[sides.test], kind="stable")[:_INFLUENTIAL_ROWS]
    pvalue = min(check_pvalues.values())
    return Audit(
        passed=pvalue > settings.alpha,
        pvalue=pvalue,
        alpha=settings.alpha,
        n_train=len(sides.train),
        n_test=len(sides.test),
        findings=_frame(rows),
        flagged_columns=[name for name in flagged if name is not None],
        influential_rows=test_labels[influential].tolist(),
        notes=tuple(notes),
        _n_simulations=settings.n_simulations,
        _check_pvalues=check_pvalues,
        _profiles=tuple(
            profile(column, sides.train, sides.test)
            for name, column in shown.items()
            if name is not None
        ),
    )


def _calibrate(
    battery: Battery, table: Table, split: GivenSplit, settings: Settings
) -> Battery:
    """Standardise the probes on splits of their own, so that the test stays exact."""
    chunks = simulate(
        split.scheme,
        battery.moments,
        _PILOT_SPLITS,
        settings,
        (Stream.SCALES,),
        n_columns=len(table.names),
        title="Calibrating the checks",
    )
    return battery.calibrated(np.sum(list(chunks), axis=0), _PILOT_SPLITS)


def _suspicion(probes: list[Probe], z: np.ndarray) -> dict[Column, float]:
    """Weigh how far off each column is: by itself, and in all its relations."""
    own: dict[Column, float] = defaultdict(float)
    related: dict[Column, float] = defaultdict(float)
    for probe, square in zip(probes, (z * z).tolist(), strict=True):
        if probe.check == "relation":
            for member in probe.detail[:2]:
                related[member.column] += max(square - 2, 0)
        elif probe.column is not None:
            own[probe.column] = max(own[probe.column], square)
    return {column: own[column] + weight for column, weight in related.items()}


def _flags(
    probes: list[Probe], z: np.ndarray, pvalues: np.ndarray, alpha: float
) -> list[_Flag]:
    """Keep the strongest probe of each check and column, worst first."""
    flagged = np.flatnonzero(pvalues <= alpha)
    suspicion = _suspicion(probes, z) if len(flagged) else {}
    flags: dict[tuple[str, Hashable], _Flag] = {}
    off_by_itself: set[Hashable] = set()
    for number in flagged[np.lexsort((-np.abs(z[flagged]), pvalues[flagged]))]:
        probe = probes[number]
        if probe.check == "relation":
            members = (member.column for member in probe.detail[:2])
            probe = replace(probe, column=max(members, key=suspicion.__getitem__))
        name = (
            probe.detail
            if probe.kind == "distance"
            else getattr(probe.column, "name", None)
        )
        # A column that has moved also strays from its partners: that is no news.
        if probe.kind == "agreement" and name in off_by_itself:
            continue
        if probe.check not in ("relation", "target"):
            off_by_itself.add(name)
        flag = _Flag(probe.check, name, float(pvalues[number]), probe, float(z[number]))
        flags.setdefault((probe.check, name), flag)
    return list(flags.values())


def _described(
    flags: list[_Flag], table: Table, sides: Sides
) -> list[tuple[_Flag, Finding, Column | None]]:
    described = list(map(partial(_describe, table, sides), flags))
    # A split in order is one fault, however many checks of the column it trips.
    ordered = {flag.column for flag, *_ in described if flag.check == "order"}
    return sorted(
        (d for d in described if d[0].check == "order" or d[0].column not in ordered),
        key=lambda d: (d[0].pvalue, d[0].check not in _CAUSES),
    )


def _describe(
    table: Table, sides: Sides, flag: _Flag
) -> tuple[_Flag, Finding, Column | None]:
    probe, column = flag.probe, flag.probe.column
    is_text = probe.kind == "distance" and column is not None
    if probe.kind == "distance" and column is None:
        column = table.column(flag.column)
    finding = findings.describe(column, probe, sides, flag.z)
    if (
        probe.kind == "distance"
        and column is not None
        and (is_text or findings.shows_order(column, finding.effect))
    ):
        ordered = findings.in_order(column, finding.effect)
        return replace(flag, check="order"), ordered, column
    size = abs(flag.z) * np.sqrt(1 / len(sides.train) + 1 / len(sides.test))
    if size < _TINY and flag.check not in ("copies", "unseen"):
        finding = replace(finding, remedy=_IS_TINY)
    return flag, finding, column


def _frame(rows: list[tuple[str, Hashable, float, float, str]]) -> pd.DataFrame:
    types = {
        "check": str,
        "column": object,
        "effect": float,
        "pvalue": float,
        "message": str,
    }
    return pd.DataFrame(
        {
            name: pd.Series([row[place] for row in rows], dtype=dtype)
            for place, (name, dtype) in enumerate(types.items())
        }
    )
