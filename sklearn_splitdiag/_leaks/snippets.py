"""The code in a cure, spelled so that it runs on the caller's kind of table."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._findings.finding import Change, Finding
from .._table.containers import is_frame
from .._table.dataset import Dataset

FOUND_GROUPS = "groups=find_groups(X, y)"
BY_FOUND_GROUPS = Change(
    keywords={"groups": "find_groups(X, y)"},
    setup=["from sklearn_splitdiag import find_groups"],
)
MADE_UP_ROWS = (
    "Rows seem to have been made up, and cannot all be told from real ones. Run this "
    "again on the table as it was before resampling."
)
RESAMPLE_AFTER_SPLITTING = (
    "Go back to the table as it was, split it, and resample the training rows alone. "
    "In a cross-validation, put the sampler in an imbalanced-learn Pipeline."
)


def _as_matrix(X: Any) -> str | None:
    """Spell X as something that takes `[:, columns]`, if that is what it is."""
    if sparse.issparse(X):
        return "X.tocsr()"
    return "X" if isinstance(X, np.ndarray) and X.ndim == 2 else None


def column_of(X: Any, name: Hashable) -> str | None:
    if is_frame(X) or getattr(getattr(X, "dtype", None), "names", None):
        return f"X[{name!r}]"
    if sparse.issparse(X):
        return f"X.tocsr()[:, [{name}]].toarray()"
    return _as_matrix(X) and f"X[:, {name}]"


def without_columns(X: Any, names: list[Hashable]) -> str | None:
    if is_frame(X):
        keyword = "columns=" if isinstance(X, pd.DataFrame) else ""
        return f"X.drop({keyword}{names!r})"
    matrix = _as_matrix(X)
    return matrix and (
        f"{matrix}[:, [i for i in range(X.shape[1]) if i not in {names!r}]]"
    )


def split_again(dataset: Dataset, option: str) -> str:
    """Spell the call that splits X and y by an option such as "groups=ids"."""
    data, sides, before = "X, y", "X_train, X_test, y_train, y_test", []
    if targets := dataset.roles.get("target"):
        # The caller has one table, and its target must not stay among the features.
        X, data = dataset.as_passed.X[0], "features, y"
        y = ", ".join(str(column_of(X, name)) for name in targets)
        y = y if len(targets) == 1 else f"list(zip({y}))"
        before = [f"{data} = {without_columns(X, targets)}, {y}"]
    elif dataset.inputs.y is None:
        data, sides = "X", "X_train, X_test"
    finds_groups = option == FOUND_GROUPS
    if finds_groups:
        option = f"groups=find_groups({data})"
    call, line = "audit_score", f"audit_score(model, {data}, {option})"
    if len(dataset.inputs.sizes) > 1:
        call = "diagnosed_train_test_split"
        line = f"{sides} = {call}({data}, {option})"
        before.insert(0, "# X is the whole table, before it was split.")
    names = f"{call}, find_groups" if finds_groups else call
    return "\n".join([f"from sklearn_splitdiag import {names}", *before, line])


@dataclass(frozen=True)
class Call:
    """The user's call of `audit_score`, with each option that was passed as source."""

    keywords: Mapping[str, str] = field(default_factory=dict)


def with_code(
    findings: Sequence[Finding], dataset: Dataset, call: Call
) -> list[Finding]:
    """Spell each finding's change as code."""
    return [
        replace(each, code=_spell(each.change, dataset)) if each.change else each
        for each in findings
    ]


def _spell(change: Change, dataset: Dataset) -> str:
    lines = list(change.setup)
    if change.drop and (X := without_columns(dataset.as_passed.X[0], [*change.drop])):
        lines.append(f"X = {X}")
    keywords = dict(change.keywords)
    if cv := keywords.pop("cv", None):
        lines.append(f"cv = {cv}")
    if options := ", ".join(f"{name}={value}" for name, value in keywords.items()):
        lines.append(split_again(dataset, options))
    return "\n".join(lines)
