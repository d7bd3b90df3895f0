"""The words of an audit's verdict, and what checks and leaks would say twice."""

from collections.abc import Sequence

from .._findings.finding import Finding, name_findings
from .._leaks.result import Leaks

# The kind of leak that says all that a check's finding does.
_TOLD_BY = {"copies": "copies", "groups": "column", "time": "time"}


def not_told_by(leaks: Leaks | None, findings: Sequence[Finding]) -> list[Finding]:
    """Leave copies, shared groups and shuffled time to the leak that tells of them."""
    kinds = set() if leaks is None else set(leaks.findings["kind"])
    return [found for found in findings if _TOLD_BY.get(found.kind) not in kinds]


def headline(
    findings: Sequence[Finding], leaks: Leaks | None, caveat: str, is_forward: bool
) -> str:
    """Give the verdict on a holdout, from the findings of its checks and its leaks."""
    findings = not_told_by(leaks, findings)
    differs = f"the audit found {name_findings(findings)}" if findings else ""
    if leaks is not None and leaks.found:
        leaking = f"the split leaks through {name_findings(leaks._findings)}"
        return f"Not sound: {', and '.join(filter(None, [leaking, differs]))}."
    if [found.cause for found in findings] == ["resampled"]:
        return (
            "The split fails the audit, but only as it must if the training rows were "
            "resampled."
        )
    if findings:
        return f"Not sound: {differs}."
    if leaks is not None and not leaks.is_complete:
        return "Not shown to be sound: the search for leaks failed."
    alike = "nothing changes suddenly" if is_forward else "the sides look alike"
    if caveat:
        alike = "the sides could hardly be compared"
    if leaks is None or not leaks.kinds:
        return f"The split passes the audit: {alike}. Leaks were not looked for."
    verdict = "Looks sound"
    if leaks.conditions:
        verdict += f", if {' and '.join(leaks.conditions)}"
    return f"{verdict}: no leak was found, {'but' if caveat else 'and'} {alike}."
