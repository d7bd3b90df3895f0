"""Look for each kind of leak, and decide which findings explain which."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._exceptions import quote
from .._findings.finding import Finding, resolve
from .._permutation.workers import Workers, one_blas_thread
from .._schemes.split import Split
from .._table.dataset import Dataset
from .._table.matching import find_positions
from . import kinds
from .folds import stand_ins
from .kind import Evidence, Kind, LeakSearch, Note, NotJudged, Outcome
from .rows import LEAST_ROWS, LEAST_TEST_ROWS, table_rows
from .shared import usable_rows

# These explain whatever else is wrong with the columns that they name.
_OF_WHOLE_COLUMNS = {"target", "encoding"}
# What an entity that the user accepts may pass for.
_OF_RELATIVES = {"column", "near_copies", "neighbours"}


def _names() -> tuple[str, ...]:
    return tuple(dict.fromkeys(kind.name for kind in kinds.KINDS))


def check_leaks(leaks: Any) -> tuple[str, ...]:
    """Validate the option `leaks`, and give the kinds to look for: maybe none."""
    known = _names()
    if isinstance(leaks, bool | np.bool_):
        return known if leaks else ()
    named = [leaks] if isinstance(leaks, str) else leaks
    if pd.api.types.is_list_like(named) and not isinstance(named, dict):
        named = list(named)
        if all(isinstance(kind, str) and kind in known for kind in named):
            return tuple(kind for kind in known if kind in named)
    raise ValueError(
        "leaks must be True, False or a list of kinds, from "
        f"{quote(known, len(known))}; got {leaks!r}."
    )


def accepting(dataset: Dataset, accept: Any) -> Dataset:
    """Validate the option `accept`, and give the dataset with those columns marked."""
    if isinstance(accept, set | frozenset):
        accept = list(accept)
    if accept is None or (pd.api.types.is_list_like(accept) and not len(accept)):
        return dataset
    if isinstance(accept, bool | np.bool_):
        raise ValueError(
            f"accept must name columns of X, as in accept=['agent']; got {accept!r}. "
            "To look for no leaks at all, pass leaks=False."
        )
    if not (is_chosen := callable(dataset.columns)):
        dataset.as_passed.require_features("accept")
    names = list((dataset.table if is_chosen else dataset.as_passed).names)
    accepted = [names[place] for place in find_positions(names, accept, "accept")]
    return replace(dataset, roles=dataset.roles | {"accept": accepted})


def search_leaks(
    splits: Sequence[Split],
    wanted: Sequence[str],
    workers: Workers,
    raises: bool = False,
) -> LeakSearch:
    """Search a holdout, or all folds of a cross-validation together.

    It takes no seed, so one table and split get one verdict. Unless it `raises`,
    a kind that fails is listed as failed, and the others go on.
    """
    folds, accepted = stand_ins(splits), splits[0].accepted
    # A kind that is not wanted still runs if it comes earlier, to claim what it causes.
    last = max(map(_names().index, wanted), default=-1)
    turns = [kind for kind in kinds.KINDS if _names().index(kind.name) <= last]
    outcomes: list[tuple[str, Outcome]] = []
    failures: dict[str, Exception] = {}
    # Far values overflow and empty selections divide by zero. Neither passes a rule.
    with np.errstate(all="ignore"), one_blas_thread():
        for kind in workers.progress("Looking for leaks", len(turns), turns):
            try:
                outcomes += [(kind.name, outcome) for outcome in _look(kind, folds)]
            except Exception as error:
                if raises:
                    raise
                failures[kind.name] = error

    found = [f for _, f in outcomes if isinstance(f, Finding)]
    standing = resolve(found, _precedence, partial(_explanation, accepted))
    standing = [each for each in standing if each.kind in wanted]
    standing.sort(key=lambda f: -np.nan_to_num(f.size, nan=1) * _evidence(f).strength)
    findings = [each for each in standing if each.rank(accepted) == "finding"]
    reasons: dict[str, list[str]] = defaultdict(list)
    for name, outcome in outcomes:
        if name in wanted and isinstance(outcome, NotJudged):
            reasons[outcome.reason.rstrip(".")].append(name)
    unjudged = set(failures).union(*reasons.values()) - {f.kind for f in findings}
    reasons.pop("", None)
    failed = [name for name in failures if name in wanted]
    notes = [
        f"The search for {name!r} failed with {failures[name]!a}, so that leak was "
        "not ruled out. find_leaks shows where it fails."
        for name in failed
    ]
    notes += [
        f"{reason}, so these kinds were not looked for: {quote(names, len(names))}."
        for reason, names in reasons.items()
    ]
    notes += [n.text for name, n in outcomes if name in wanted and isinstance(n, Note)]
    return LeakSearch(
        findings=findings,
        kinds=[name for name in wanted if name not in unjudged],
        notes=list(dict.fromkeys(notes)),
        conditions=[each for each in standing if each.rank(accepted) == "condition"],
        skipped=[name for names in reasons.values() for name in names],
        failed=failed,
    )


def _look(kind: Kind, folds: list[Split]) -> list[Outcome]:
    """Run one kind. What several folds show is told once, by the worst of them."""
    if kind.needs_y and (reason := folds[0].derived(_why_y_cannot_judge)):
        return [NotJudged(reason)]
    rng = np.random.default_rng(0)
    if len(folds) == 1 or not kind.every_fold:
        return list(kind.look(folds[0], rng))
    outcomes = [outcome for fold in folds for outcome in kind.look(fold, rng)]
    findings = [outcome for outcome in outcomes if isinstance(outcome, Finding)]
    findings.sort(key=lambda f: (f.certainty != "possible", f.size))
    # One fold's leak overrules another's excuse.
    return [
        f if np.isnan(f.size) else replace(f, fact=f"In the worst fold: {f.fact}")
        for f in {f.columns: f for f in findings}.values()
    ] or outcomes


def _why_y_cannot_judge(split: Split) -> str:
    if split.dataset.inputs.y is None:
        return "No y was given"
    if not split.dataset.derived(table_rows).targets:
        return "y is constant or near-unique text"
    rows = split.derived(usable_rows)
    n_test = rows.is_test.sum()
    if len(rows) < LEAST_ROWS or min(n_test, len(rows) - n_test) < LEAST_TEST_ROWS:
        return (
            "There are too few distinct rows with a y (it takes "
            f"{LEAST_ROWS}, with {LEAST_TEST_ROWS} on each side)"
        )
    return "" if rows.y.any() else "y hardly varies"


def _evidence(finding: Finding) -> Evidence:
    return finding.evidence or Evidence()


def _precedence(finding: Finding) -> tuple[bool, float]:
    """Put a leak after all that could explain it. What is only possible comes last."""
    after = _evidence(finding).explained_by
    causes = [place + 0.5 for place, name in enumerate(_names()) if name in after]
    return finding.certainty == "possible", max([_names().index(finding.kind), *causes])


def _explanation(
    accepted: Sequence[Hashable], finding: Finding, standing: Sequence[Finding]
) -> Finding | None:
    pairs = np.empty((0, 2)) if finding.pairs is None else finding.pairs
    for root in standing:
        if root.rank(accepted) == "accepted" and finding.kind not in _OF_RELATIVES:
            continue
        joins, blames = _evidence(root).joins, finding.column in root.columns
        if (
            root.kind in _evidence(finding).explained_by
            or (len(pairs) and joins is not None and joins(*pairs.T).mean() > 0.5)
            or (blames and root.kind in _OF_WHOLE_COLUMNS - {finding.kind})
        ):
            return root
    return None
