"""Report each cause once, with the findings that it explains as its symptoms."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from .finding import Finding

# Picks, from the findings that stand so far, the one that explains another.
Explanation = Callable[[Finding, Sequence[Finding]], Finding | None]


def resolve(
    findings: Iterable[Finding],
    precedence: Callable[[Finding], Any],
    explanation: Explanation,
) -> list[Finding]:
    """Go by `precedence`, least first. Each stands unless an earlier explains it."""
    standing: list[Finding] = []
    for finding in sorted(findings, key=precedence):
        if (root := explanation(finding, standing)) is None:
            standing.append(finding)
            continue
        symptoms = (*root.symptoms, replace(finding, symptoms=()), *finding.symptoms)
        standing[standing.index(root)] = replace(root, symptoms=symptoms)
    return standing
