"""The code in a cure, spelled so that it runs on the caller's kind of table."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._findings.finding import Change, Finding
from .._table.containers import is_frame
from .._table.dataset import Dataset
from .folds import N_FOLDS
from .rows import LEAST_ROWS

BY_FOUND_GROUPS = Change(
    keywords={"groups": "find_groups(X, y)"},
    setup=["from sklearn_splitdiag import find_groups"],
)
# The lines that open a piece of code.
_HEADS = "#", "import ", "from "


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
    others = f"[i for i in range(X.shape[1]) if i not in {names!r}]"
    return (matrix := _as_matrix(X)) and f"{matrix}[:, {others}]"


@dataclass(frozen=True)
class Call:
    """The options of the user's `audit_score`, apart from those at their defaults.

    If the folds are searches' own, `searches` has the code that gives each a new cv.
    """

    options: Mapping[str, Any] = field(default_factory=dict)
    searches: Sequence[str] = ()


def with_code(
    findings: Iterable[Finding], dataset: Dataset, call: Call | None
) -> list[Finding]:
    """Spell each change as code. In a `call`, it includes the changes before it."""
    findings, earlier, table = list(findings), Change(), "X"
    own = [f.change for f in findings if f.change not in (None, BY_FOUND_GROUPS)]
    # Taking a column out of an array would move those that other code points to.
    if call is not None and len(own) > 1 and not is_frame(dataset.as_passed.X[0]):
        table = "kept"
    for place, finding in enumerate(findings):
        if (change := finding.change) is None:
            continue
        remedy = finding.remedy
        if call is not None:
            if call.searches and change.keywords:
                remedy = f"The search has its own folds, so give it new ones. {remedy}"
            earlier = change = Change(
                keywords={**earlier.keywords, **change.keywords},
                drop=[*(earlier.drop if table != "X" else ()), *change.drop],
                setup=list(dict.fromkeys([*earlier.setup, *change.setup])),
            )
        code = _spell(change, dataset, call or Call(), table if change.drop else "X")
        findings[place] = replace(finding, remedy=remedy, code=code)
    return findings


def _spell(change: Change, dataset: Dataset, call: Call, table: str) -> str:
    lines, keywords = list(change.setup), dict(change.keywords)
    if change.drop:
        if (X := without_columns(dataset.as_passed.X[0], [*change.drop])) is None:
            return ""
        lines.append(f"{table} = {X}")
    if "cv" in keywords:
        lines.append(f"cv = {keywords.pop('cv')}")
    is_holdout = len(dataset.inputs.sizes) > 1
    data, taking_out = _features_and_y(dataset)
    if finds_groups := keywords.get("groups") == BY_FOUND_GROUPS.keywords["groups"]:
        keywords["groups"] = f"find_groups({data})"
    if finds_groups or (is_holdout and keywords):
        lines += taking_out
    if not is_holdout:
        lines += _audit_again(change, keywords, dataset, call, table)
    elif keywords:
        sides = "X_train, X_test" + ", y_train, y_test" * (dataset.inputs.y is not None)
        lines = [
            "# X is the whole table, before it was split.",
            "from sklearn_splitdiag import diagnosed_train_test_split",
            *lines,
            f"{sides} = diagnosed_train_test_split({data}, {_listed(keywords)})",
        ]
    return "\n".join(sorted(lines, key=lambda line: not line.startswith(_HEADS)))


def _features_and_y(dataset: Dataset) -> tuple[str, list[str]]:
    """Name the features and y, with the lines that take them out of one table."""
    X, roles = dataset.as_passed.X[0], dataset.roles
    y = "" if dataset.inputs.y is None else ", y"
    kept_out = "target", "groups", "sample_weight"
    if not (hidden := [name for role in kept_out for name in roles.get(role, ())]):
        return f"X{y}", []
    lines = [f"features = {without_columns(X, hidden)}"]
    if targets := roles.get("target"):
        values = ", ".join(str(column_of(X, name)) for name in targets)
        lines.append(f"y = {values if len(targets) == 1 else f'list(zip({values}))'}")
    return f"features{y}", lines


def _audit_again(
    change: Change, keywords: dict[str, str], dataset: Dataset, call: Call, table: str
) -> list[str]:
    """Spell the user's own call, with the folds that the change asks for."""
    options, X = dict(call.options), dataset.as_passed.X[0]
    if not is_frame(X) and change.drop:
        for role in options.keys() & dataset.roles.keys():
            moved = [k - sum(d < k for d in change.drop) for k in dataset.roles[role]]  # type: ignore[operator]
            options[role] = moved if len(moved) > 1 else moved[0]
    passed = {name: _source(name, value) for name, value in options.items()}
    lines = ["from sklearn_splitdiag import audit_score"]
    if change.keywords:
        # Without cv, the audit draws the folds that suit its groups and time.
        passed.pop("cv", None)
        passed |= keywords
        if call.searches:
            if "cv" not in change.keywords:
                lines += _own_folds(passed, dataset)
            lines += call.searches
        elif "cv" in change.keywords:
            passed["cv"] = "cv"
    elif (cv := _splitter_source(options.get("cv"))) is not None:
        lines.append(f"from sklearn.model_selection import {cv.partition('(')[0]}")
        passed["cv"] = cv
    if own := [k for k in options if passed.get(k) == k and k not in change.keywords]:
        lines.append(f"# As you passed them: {', '.join(own)}.")
    if "groups" in keywords and "groups" in dataset.roles and is_frame(X):
        # The column that held the groups must still be kept from the model.
        table = without_columns(X, dataset.roles["groups"]) or table
    data = table if "target" in options or dataset.inputs.y is None else f"{table}, y"
    arguments = ", ".join(filter(None, [f"model, {data}", _listed(passed)]))
    return [*lines, f"audit_score({arguments})"]


def _own_folds(passed: Mapping[str, str], dataset: Dataset) -> list[str]:
    """Make folds for a search. Outer folds would not do: it would tune on the leak."""
    if "time" not in passed:
        return [
            "from sklearn.model_selection import GroupKFold",
            f"cv = GroupKFold({N_FOLDS}, shuffle=True, random_state=0)",
        ]
    imports, time = "from sklearn_splitdiag import ForwardSplit", passed["time"]
    if time in map(repr, dataset.as_passed.names):
        return [imports, f"cv = ForwardSplit(time={time})"]
    cv = f"list(ForwardSplit(time=0).split(pd.DataFrame({{0: {time}}})))"
    return ["import pandas as pd", imports, f"cv = {cv}"]


def _source(name: str, value: Any) -> str:
    """Spell a plain value as it is, and any other as a variable named as its option."""
    if isinstance(value, np.generic):
        value = value.item()
    parts = [value]
    # A long list has a value for each row.
    if isinstance(value, list | tuple | set | dict) and len(value) < LEAST_ROWS:
        parts = list(value.values() if isinstance(value, dict) else value)
    is_plain = all(type(part) in (str, int, float, bool, type(None)) for part in parts)
    return repr(value) if is_plain else name


def _splitter_source(cv: Any) -> str | None:
    """Spell one of scikit-learn's splitters, if it holds only plain values."""
    if not type(cv).__module__.startswith("sklearn.model_selection"):
        return None
    source = " ".join(repr(cv).split())
    return source if source.count("(") == 1 else None


def _listed(keywords: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in keywords.items())
