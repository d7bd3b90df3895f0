"""Look for each kind of leak in turn, and decide which findings count."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._exceptions import quote
from .._permutation.workers import Workers, one_blas_thread
from .._table.containers import row_labels
from .._table.groups import shared_values
from .._table.model import Column, Table
from .._table.reading import Inputs
from .examples import side_by_side
from .finding import LEAST_ROWS, LEAST_TEST_ROWS, Finding, Search
from .held_out import chosen_hold_out
from .kinds import KINDS
from .kinds.time import clocks, unread_dates
from .result import Leaks
from .rows import Rows

Seed = int | Sequence[int]


def check_leaks(leaks: Any) -> tuple[str, ...]:
    """Validate the audit's `leaks`, and give the kinds to look for: maybe none."""
    if isinstance(leaks, bool | np.bool_):
        return tuple(KINDS) if leaks else ()
    named = [leaks] if isinstance(leaks, str) else leaks
    if pd.api.types.is_list_like(named) and not isinstance(named, dict):
        named = list(named)
        if all(isinstance(kind, str) and kind in KINDS for kind in named):
            return tuple(kind for kind in KINDS if kind in named)
    raise ValueError(
        "leaks must be True, False or a list of kinds, from "
        f"{quote(KINDS, len(KINDS))}; got {leaks!r}."
    )


def search_leaks(
    data: Inputs,
    table: Table,
    time: Column | None,
    kinds: Sequence[str],
    seed: Seed,
    workers: Workers,
) -> Leaks:
    """Search a split for the audit, which must go on whatever happens here."""
    try:
        return report(data, *run(data, table, time, kinds, seed, workers))
    except Exception as error:
        note = (
            f"The search for leaks failed ({error!a}), so none was ruled out. "
            "find_leaks shows where it fails."
        )
        return report(data, None, [], (), [note])


def run(
    data: Inputs,
    table: Table,
    time: Column | None,
    kinds: Sequence[str],
    seed: Seed,
    workers: Workers,
) -> tuple[Rows, list[Finding], tuple[str, ...], list[str]]:
    """Give the rows, the findings worst first, the kinds judged, and the notes."""
    groups = None if data.coded_groups is None else data.coded_groups[0]
    # Far values overflow and empty selections divide by zero. Neither passes a rule.
    with np.errstate(all="ignore"), one_blas_thread():
        rows = Rows.of(table, data.sizes[0], time)
        search = Search(rows, rows, groups, np.random.default_rng(seed), data.X[0])
        if data.coded_groups is not None:
            shared = shared_values(data.coded_groups, ~rows.is_test, rows.is_test)[1]
            search.in_shared_groups = np.flatnonzero(shared & rows.is_test)
        judged = []
        # An earlier kind runs even if it is not wanted, to claim what it causes.
        last = max(map(list(KINDS).index, kinds), default=-1)
        turns = list(KINDS)[: last + 1]
        obstacle = None
        for name in workers.progress("Looking for leaks", len(turns), turns):
            look = KINDS[name].look
            if KINDS[name].needs_y and (obstacle := _obstacle(search, data)):
                look = KINDS[name].look_without_y
            else:
                judged.append(name)
            for finding in look(search):
                search.findings.append(finding)
        if obstacle and (skipped := [k for k in kinds if k not in judged]):
            search.notes.insert(
                0, f"{obstacle}, so these kinds were not looked for: {quote(skipped)}."
            )
        if "time" in judged and not clocks(rows):
            judged.remove("time")
            search.notes += unread_dates(search) * ("time" in kinds)
        findings = [finding for finding in search.findings if finding.kind in kinds]
        if any(not KINDS[f.kind].always_counts for f in findings) and (
            choice := chosen_hold_out(search)
        ):
            search.notes += [
                f"Not counted, as {choice}: {finding.message}"
                for finding in findings
                if not KINDS[finding.kind].always_counts
            ]
            findings = [f for f in findings if KINDS[f.kind].always_counts]
    findings.sort(key=lambda finding: -finding.share * finding.strength)
    return rows, findings, tuple(k for k in kinds if k in judged), search.notes


def _obstacle(search: Search, data: Inputs) -> str | None:
    """Say why the kinds that need y cannot be judged."""
    if data.y is None:
        return "No y was given"
    if not search.rest.targets:
        return "y is constant or near-unique text"
    rows = search.rest.labelled
    if (
        len(rows) < LEAST_ROWS
        or not LEAST_TEST_ROWS <= rows.is_test.sum() <= len(rows) - LEAST_TEST_ROWS
    ):
        return (
            "There are too few distinct rows with a y to judge (it takes "
            f"{LEAST_ROWS}, with {LEAST_TEST_ROWS} on each side)"
        )
    if not rows.y.size or not rows.y.any():
        return "y hardly varies"
    return None


def report(
    data: Inputs,
    rows: Rows | None,
    findings: list[Finding],
    kinds: tuple[str, ...],
    notes: list[str],
) -> Leaks:
    n_train, n_test = data.sizes
    train, test = (row_labels(side, "X") for side in data.X)
    pairs = [
        (test[own - n_train], train[other], finding.kind)
        for finding in findings
        for own, other in finding.pairs.tolist()
    ]
    examples = [
        [
            {
                "rows": (str(test[own - n_train]), str(train[other])),
                "cells": side_by_side(rows, own, other, finding.column),
            }
            for own, other in finding.pairs[:2].tolist()
            if rows is not None
        ]
        for finding in findings
    ]
    return Leaks(
        found=bool(findings),
        findings=pd.DataFrame(
            {
                "kind": pd.Series([f.kind for f in findings], dtype=object),
                "column": pd.Series([f.column for f in findings], dtype=object),
                "share": pd.Series([f.share for f in findings], dtype=float),
                "message": pd.Series([f.message for f in findings], dtype=object),
            }
        ),
        pairs=pd.DataFrame(pairs, columns=["test_row", "train_row", "kind"]),
        kinds=kinds,
        n_train=n_train,
        n_test=n_test,
        notes=tuple(notes),
        _examples=examples,
    )
