"""The one renderer: a result's verdict, findings and notes, as text and as HTML."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape

from .._exceptions import quote
from .._findings.figures import Figure
from .._findings.finding import Finding
from . import html
from .words import counted

# What fits on a screen. A page has them all.
_SHOWN_FINDINGS, _SHOWN_SYMPTOMS = 10, 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Report:
    """What a result says, in the order of reading.

    `sound` colours the headline, and is None where there is no verdict. `tables` are
    `cells`. Only HTML has the `figures`, and the `sections` of text by their titles.
    """

    headline: str
    sound: bool | None = None
    lines: Sequence[str] = ()
    figures: Sequence[Figure] = ()
    tables: Sequence[Figure] = ()
    findings: Sequence[Finding] = ()
    sections: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def text(self) -> str:
        lines = [self.headline, *self.lines]
        lines += map(_aligned, self.tables)
        for place, finding in enumerate(self.findings[:_SHOWN_FINDINGS], 1):
            lines += _finding_lines(place, finding)
        if others := self.findings[_SHOWN_FINDINGS:]:
            columns = quote([finding.column for finding in others], 8)
            lines.append(f"{len(others):,} more are in .findings, on {columns}.")
        lines += [f"Note: {note}" for note in dict.fromkeys(self.notes)]
        return "\n".join(lines)

    def fragment(self) -> str:
        return html.fragment(self._body(_SHOWN_FINDINGS))

    def page(self) -> str:
        return html.page(self.headline, self._body(None))

    def _body(self, most: int | None) -> str:
        names = [name for finding in self.findings for name in finding.columns]
        tone = {True: " holds", False: " fails", None: ""}[self.sound]
        lines = "".join(f"<p>{html.sentence(line, names)}</p>" for line in self.lines)
        parts = [
            f'<div class="verdict{tone}"><h1>{html.sentence(self.headline, names)}</h1>'
            f"{lines}</div>",
            *(
                html.figure(each, is_main=True)
                for each in (*self.figures, *self.tables)
            ),
            *(_section(*each) for each in enumerate(self.findings[:most], 1)),
        ]
        if most is not None and len(self.findings) > most:
            parts.append(f"<p>{len(self.findings) - most:,} more are in .findings.</p>")
        parts += [
            html.section(title, f"<p>{html.sentence(text, names)}</p>")
            for title, text in self.sections.items()
        ]
        if self.notes:
            notes = html.items(map(html.sentence, dict.fromkeys(self.notes)))
            parts.append(html.section("Notes", notes))
        return "".join(parts)


def _aligned(table: Figure) -> str:
    rows = [table["header"], *table["rows"]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(f"  {'  '.join(map(str.ljust, r, widths))}".rstrip() for r in rows)


def _label(finding: Finding) -> str:
    name = finding.cause or finding.kind
    return name if math.isnan(finding.pvalue) else f"{name}, p = {finding.pvalue:.3g}"


def _symptoms(finding: Finding) -> list[Finding]:
    distinct = {symptom.fact: symptom for symptom in finding.symptoms}
    return [symptom for fact, symptom in distinct.items() if fact != finding.fact]


def _finding_lines(place: int, finding: Finding) -> list[str]:
    said = " ".join(filter(None, [finding.harm, finding.fact, finding.remedy]))
    lines = [f"{place}. [{_label(finding)}] {said}"]
    lines += [f"       {line}" for line in finding.code.splitlines()]
    symptoms = _symptoms(finding)
    lines += [f"   - {symptom.fact}" for symptom in symptoms[:_SHOWN_SYMPTOMS]]
    if (more := len(symptoms) - _SHOWN_SYMPTOMS) > 0:
        lines.append(f"   - and {more:,} more")
    return lines


def _section(place: int, finding: Finding) -> str:
    names = [name for each in (finding, *finding.symptoms) for name in each.columns]

    def evidence(found: Finding) -> str:
        label = f"<small>({escape(_label(found))})</small>"
        return f"{html.sentence(found.fact, names)} {label}"

    body = f"<p>{html.sentence(finding.harm, names)} {evidence(finding)}</p>"
    if finding.remedy:
        body += f'<p class="remedy">{html.sentence(finding.remedy, names)}</p>'
    if finding.code:
        body += f"<pre><code>{escape(finding.code)}</code></pre>"
    if symptoms := _symptoms(finding):
        body += (
            f"<details><summary>{counted(len(symptoms), 'symptom')}</summary>"
            f"{html.items(map(evidence, symptoms))}</details>"
        )
    title = finding.title or (finding.cause or finding.kind).capitalize()
    if finding.columns:
        title += f": {finding.column}"
    figures = "".join(map(html.figure, finding.figures))
    return html.section(f"{place}. {title}", f"<div>{body}</div>{figures}")
