"""One thing that is wrong, be it found by a check or by a search for leaks."""

import math
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from .._schemes.split import Split
from .figures import Figure

# Rows whose labels a result keeps.
_STORED_ROWS = 1000
# The fields that refer to the table, which no result keeps.
_OF_THE_TABLE = "rows", "pairs", "evidence", "cure"
# Findings that a headline names.
_NAMED = 3
# A leak that adds less to the loss moves a score by less than other folds would.
NEGLIGIBLE_COST = 0.03

# "demonstrated": test labels reached the model, or the split breaks what the user
# declared. "evident": the table shows it beyond doubt. "possible": only the user knows.
Certainty = Literal["demonstrated", "evident", "possible"]
Rank = Literal["finding", "condition", "note", "accepted"]


@dataclass(frozen=True, kw_only=True)
class Change:
    """A remedy as what to change in the user's own call, each part as Python source.

    `keywords` may set "groups", "time" and "cv". `drop` names columns to take out of X,
    and `setup` has the lines that must run first, such as imports.
    """

    keywords: Mapping[str, str] = field(default_factory=dict)
    drop: Sequence[Hashable] = ()
    setup: Sequence[str] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    """What happened (`fact`), what it does to the score (`harm`), and the `remedy`.

    `kind` is the check or the kind of leak, and `cause` the likeliest reason, if one
    shows. `size` is about the share of rows at fault, and `effect` the difference in
    the check's own unit. `code` is the remedy as Python, which a result spells from
    `change` if there is one. `rows` are positions in the dataset, and `pairs` has lines
    of a test row and a training row.

    A leak that is only possible has a `condition`, which completes "The score holds
    if": "`vis` is known when you predict".

    `evidence` is for the resolver, and `cure` says how to close a leak. A result keeps
    neither, and keeps rows by their labels: see `detached`.
    """

    kind: str
    fact: str
    harm: str = ""
    remedy: str = ""
    code: str = ""
    change: Change | None = None
    certainty: Certainty = "evident"
    condition: str = ""
    title: str = ""
    cause: str | None = None
    columns: tuple[Hashable, ...] = ()
    size: float = math.nan
    effect: float = math.nan
    pvalue: float = math.nan
    figures: tuple[Figure, ...] = ()
    symptoms: tuple["Finding", ...] = ()
    rows: np.ndarray | None = None
    pairs: np.ndarray | None = None
    evidence: Any = None
    cure: Any = None
    train_labels: list[Any] = field(default_factory=list)
    test_labels: list[Any] = field(default_factory=list)

    @property
    def column(self) -> Hashable:
        """The column to blame, or None for whole rows."""
        return self.columns[0] if self.columns else None

    @property
    def name(self) -> str:
        """The finding within a sentence: "a code for missing (`age`)"."""
        title = self.title or self.cause or self.kind
        title = title[:1].lower() + title[1:]
        is_named = not self.columns or f"`{self.column}`" in title
        return title if is_named else f"{title} (`{self.column}`)"

    @property
    def message(self) -> str:
        prose = " ".join(filter(None, [self.harm, self.fact, self.remedy]))
        return f"{prose}\n{self.code}" if self.code else prose

    def rank(self, accepted: Collection[Hashable] = (), cost: float = math.nan) -> Rank:
        """Decide what may be said of a leak.

        The user vouches for the `accepted` columns. `cost` is the share by which the
        model's loss rises when the leak is closed, where that was measured.
        """
        if self.certainty == "demonstrated":
            return "finding"
        if self.columns and all(name in accepted for name in self.columns):
            return "accepted"
        if cost < NEGLIGIBLE_COST:
            return "note"
        return "finding" if self.certainty == "evident" else "condition"

    def detached(self, split: Split | None = None) -> "Finding":
        """Give the finding as a result keeps it: with nothing that holds the table."""
        kept: dict[str, Any] = dict.fromkeys(_OF_THE_TABLE)
        if split is not None and self.rows is not None:
            for name, side in (("train", split.is_train), ("test", split.is_test)):
                rows = self.rows[side[self.rows]][:_STORED_ROWS]
                kept[f"{name}_labels"] = split.dataset.labels(rows)
        symptoms = tuple(symptom.detached() for symptom in self.symptoms)
        return replace(self, symptoms=symptoms, **kept)

    def to_state(self) -> dict[str, Any]:
        """Give built-in values, so that a pickle names no private class."""
        state = vars(self) | {"symptoms": [each.to_state() for each in self.symptoms]}
        return {k: v for k, v in state.items() if k not in (*_OF_THE_TABLE, "change")}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Finding":
        symptoms = tuple(map(cls.from_state, state.get("symptoms", ())))
        return replace(cls(**state), symptoms=symptoms)


# Picks, from the findings that stand so far, the one that explains another.
Explanation = Callable[[Finding, Sequence[Finding]], Finding | None]


def resolve(
    findings: Iterable[Finding],
    precedence: Callable[[Finding], Any],
    explanation: Explanation,
) -> list[Finding]:
    """Report each cause once, with the findings that it explains as its symptoms.

    They go by `precedence`, least first, and each stands unless an earlier explains it.
    """
    standing: list[Finding] = []
    for finding in sorted(findings, key=precedence):
        if (root := explanation(finding, standing)) is None:
            standing.append(finding)
            continue
        symptoms = (*root.symptoms, replace(finding, symptoms=()), *finding.symptoms)
        standing[standing.index(root)] = replace(root, symptoms=symptoms)
    return standing


def name_findings(findings: Sequence[Finding]) -> str:
    """Name the first few findings: "a code for missing (`age`), copies and 2 more"."""
    names = [found.name for found in findings[:_NAMED]]
    if len(findings) > _NAMED:
        names.append(f"{len(findings) - _NAMED:,} more")
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
