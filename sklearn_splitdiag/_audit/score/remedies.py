"""Remedies for a search that brings its own folds, which no option here replaces."""

from dataclasses import replace
from typing import Any

from ..._findings.finding import Finding
from ..._leaks.kind import LeakSearch
from ..._scores.searches import any_search, last_step_prefix
from .folds import CheckedFolds

_OWN_FOLDS = "These folds are the search's own, so give the search the new cv."
_GROUPED = (
    "from sklearn.model_selection import GroupKFold\n"
    "cv = GroupKFold(5, shuffle=True, random_state=0)"
)
_IN_ORDER = (
    "If the order is that of groups such as patients, or of time, pass groups= or "
    "time=, and use GroupKFold or ForwardSplit. If not, shuffle the folds."
)


def for_own_folds(
    folds: CheckedFolds, search: LeakSearch, model: Any
) -> tuple[CheckedFolds, LeakSearch]:
    """Make each remedy that calls for other folds give them to the search."""
    checks = [_for_own_folds(found, model) for found in folds.checks.findings]
    leaks = [_for_own_folds(found, model) for found in search.findings]
    return (
        replace(folds, checks=replace(folds.checks, findings=tuple(checks))),
        replace(search, findings=leaks),
    )


def _for_own_folds(found: Finding, model: Any) -> Finding:
    lines, remedy = found.code.splitlines(), found.remedy
    setter = []
    if any_search(model) is not None:
        setter = [f"model.set_params({last_step_prefix(model)}cv=cv)"]
    if found.cause == "sorted table":
        lines, remedy = [*lines, *setter], _IN_ORDER
    elif found.kind == "space":
        lines += setter
    elif found.kind == "column" or "groups=" in found.code:
        lines = [*lines[:-1], _GROUPED, *setter, *lines[-1:]]
    elif "time=" in found.code:
        # Outer folds would not do: the search would still tune on the future.
        remedy += " Sort the rows by time, and cut them with TimeSeriesSplit."
        forward = "from sklearn.model_selection import TimeSeriesSplit"
        lines = [forward, "cv = TimeSeriesSplit(5)", *setter]
    else:
        return found
    return replace(found, remedy=f"{remedy} {_OWN_FOLDS}", code="\n".join(lines))
