"""What every result shares, and its one renderer, for text and for HTML.

All users' text is escaped.
"""

import math
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

from .._exceptions import quote
from .._findings.figures import Figure
from .._findings.finding import Finding
from .._storage import Stored, plain
from .charts import as_chart, legend, svg
from .words import counted

# What fits on a screen. A page has them all.
_SHOWN_FINDINGS, _SHOWN_SYMPTOMS = 10, 3
# Colours follow the surrounding text, so that a dark notebook stays legible.
_STYLE = """<style>
.splitdiag{font:15px/1.45 system-ui,sans-serif;max-width:62rem;overflow-wrap:anywhere}
.splitdiag .verdict{border-left:6px solid #888;padding:.1rem .9rem;margin:1rem 0}
.splitdiag .holds{border-color:#2e8b57}
.splitdiag .fails{border-color:#d55e00}
.splitdiag h1{font-size:1.35rem;margin:.3rem 0}
.splitdiag h2{font-size:1.05rem;margin:0 0 .4rem}
.splitdiag p{margin:.3rem 0}
.splitdiag section{border-top:1px solid #8886;padding:.8rem 0;break-inside:avoid}
.splitdiag .pair{display:flex;flex-wrap:wrap;gap:.5rem 1.5rem}
.splitdiag ul{flex:1 1 22rem;margin:0;padding-left:1.1rem}
.splitdiag .pair>div{flex:1 1 22rem;min-width:0}
.splitdiag .remedy{font-weight:600}
.splitdiag summary{cursor:pointer;opacity:.8;margin:.4rem 0}
.splitdiag code{background:#8882;border-radius:3px;padding:0 .2em}
.splitdiag li{margin-bottom:.4rem}
.splitdiag pre{background:#8882;border-radius:3px;padding:.5rem;white-space:pre-wrap}
.splitdiag pre code{background:none;padding:0}
.splitdiag figure{flex:0 1 340px;margin:0}
.splitdiag figure.main{max-width:480px;margin:1rem 0}
.splitdiag figure.cells{flex:1 1 100%;min-width:0;margin:.5rem 0}
.splitdiag .scrolls{overflow-x:auto}
.splitdiag table{border-collapse:collapse;font-size:.85rem;white-space:nowrap}
.splitdiag td,.splitdiag th{text-align:left;vertical-align:top;padding:.1rem .6rem}
.splitdiag tr{border-bottom:1px solid #8884}
.splitdiag small,.splitdiag figcaption{font-size:.8rem;opacity:.8}
.splitdiag small{white-space:nowrap}
.splitdiag svg{width:100%;font-size:10.5px;fill:currentColor;stroke-width:2}
.splitdiag .train{--colour:#999;stroke-width:3.5}
.splitdiag .test{--colour:#1f77b4}
.splitdiag .mark{--colour:#d55e00;stroke-dasharray:3 2}
.splitdiag .axis{--colour:#8888;stroke-width:1}
.splitdiag circle{fill:var(--colour)}
.splitdiag path{fill:none;stroke:var(--colour)}
.splitdiag i{display:inline-block;width:1.1em;height:.5em;background:var(--colour)}
</style>"""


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
        lines = [self.headline, *self.lines, *map(_aligned, self.tables)]
        for place, finding in enumerate(self.findings[:_SHOWN_FINDINGS], 1):
            lines += _finding_lines(place, finding)
        if others := self.findings[_SHOWN_FINDINGS:]:
            columns = quote([finding.column for finding in others], 8)
            lines.append(f"{len(others):,} more are in .findings, on {columns}.")
        lines += [f"Note: {note}" for note in dict.fromkeys(self.notes)]
        return "\n".join(lines)

    def page(self) -> str:
        """Give a page with no script and nothing to fetch."""
        return (
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width,initial-scale=1">'
            '<meta name="color-scheme" content="light dark">'
            f"<title>{escape(self.headline)}</title>{_STYLE}"
            '</head><body style="max-width:62rem;margin:auto;padding:1rem">'
            f"{self.body(len(self.findings))}</body></html>\n"
        )

    def body(self, most: int) -> str:
        names = [name for finding in self.findings for name in finding.columns]
        said = partial(_sentence, names=names)
        tone = {True: " holds", False: " fails", None: ""}[self.sound]
        verdict = f"<h1>{said(self.headline)}</h1>{_each('p', map(said, self.lines))}"
        parts = [f'<div class="verdict{tone}">{verdict}</div>']
        parts += [_figure(each, is_main=True) for each in (*self.figures, *self.tables)]
        parts += [_finding_html(*each) for each in enumerate(self.findings[:most], 1)]
        if len(self.findings) > most:
            parts.append(f"<p>{len(self.findings) - most:,} more are in .findings.</p>")
        for title, text in self.sections.items():
            parts.append(_section(title, f"<p>{said(text)}</p>"))
        if notes := _each("li", map(_sentence, dict.fromkeys(self.notes))):
            parts.append(_section("Notes", f"<ul>{notes}</ul>"))
        return f'<div class="splitdiag">{"".join(parts)}</div>'


class Result(Stored, ABC):
    """A frozen dataclass, whose findings are `detached` and in a field `_findings`."""

    @abstractmethod
    def _report(self) -> Report:
        """Say what there is to print."""

    def _to_dict(self) -> dict[str, Any]:
        """Give the keys of `to_dict`. A later format gives its `format_version` too."""
        return {k: v for k, v in vars(self).items() if not k.startswith("_")}

    def __bool__(self) -> bool:
        return self._report().sound is not False

    def __repr__(self) -> str:
        return self._report().text()

    def _repr_html_(self) -> str:
        return _STYLE + self._report().body(_SHOWN_FINDINGS)

    def to_dict(self) -> dict[str, Any]:
        """Give the result as plain values that are valid JSON.

        Returns
        -------
        dict
            Its attributes, and a ``format_version``. See :ref:`stored-formats`.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn_splitdiag import audit_split
        >>> X = load_iris().data
        >>> audit_split(X[:120], X[120:]).to_dict()["passed"]
        False
        """
        return plain({"format_version": 1, **self._to_dict()})

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_findings" in state:
            state["_findings"] = [each.to_state() for each in state["_findings"]]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_findings" in vars(self):
            findings = map(Finding.from_state, vars(self)["_findings"])
            vars(self)["_findings"] = tuple(findings)


class ResultWithPage(Result):
    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Make one self-contained page, with a picture of each finding.

        Parameters
        ----------
        path : path, default=None
            Where to save the page, as UTF-8. By default it is only returned.

        Returns
        -------
        str

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn_splitdiag import audit_split
        >>> X = load_iris(as_frame=True).data
        >>> audit_split(X[:120], X[120:]).to_html()[:15]
        '<!DOCTYPE html>'
        """
        page = self._report().page()
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page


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


def _finding_html(place: int, finding: Finding) -> str:
    names = [name for each in (finding, *finding.symptoms) for name in each.columns]

    def evidence(found: Finding) -> str:
        label = f"<small>({escape(_label(found))})</small>"
        return f"{_sentence(found.fact, names)} {label}"

    body = f"<p>{_sentence(finding.harm, names)} {evidence(finding)}</p>"
    if finding.remedy:
        body += f'<p class="remedy">{_sentence(finding.remedy, names)}</p>'
    if finding.code:
        body += f"<pre><code>{escape(finding.code)}</code></pre>"
    if symptoms := _symptoms(finding):
        body += f"<details><summary>{counted(len(symptoms), 'symptom')}</summary>"
        body += f"<ul>{_each('li', map(evidence, symptoms))}</ul></details>"
    title = finding.title or (finding.cause or finding.kind).capitalize()
    if finding.columns:
        title += f": {finding.column}"
    figures = "".join(map(_figure, finding.figures))
    return _section(f"{place}. {title}", f"<div>{body}</div>{figures}")


def _sentence(text: str, names: Iterable[object] = ()) -> str:
    """Escape a message, and set what stands between backticks as code.

    `names` are the columns that it may quote, which can hold backticks themselves.
    """
    odd = sorted({str(name) for name in names if "`" in str(name)}, key=len)
    pattern = "|".join([*map(re.escape, reversed(odd)), "[^`]+"])
    pieces = [*map(escape, re.split(f"`({pattern})`", text))]
    pieces[1::2] = [f"<code>{piece}</code>" for piece in pieces[1::2]]
    return "".join(pieces)


def _each(tag: str, pieces: Iterable[str]) -> str:
    return "".join(f"<{tag}>{piece}</{tag}>" for piece in pieces)


def _section(title: str, body: str) -> str:
    return f'<section><h2>{escape(title)}</h2><div class="pair">{body}</div></section>'


def _figure(shown: Figure, is_main: bool = False) -> str:
    """Draw any `Figure`, with its caption."""
    if shown.get("type") == "cells":
        rows = [_each("th", map(escape, shown["header"]))]
        rows += [_each("td", map(escape, row)) for row in shown["rows"]]
        body = f'<div class="scrolls"><table>{_each("tr", rows)}</table></div>'
        style, key = "cells", ""
    else:
        shown = as_chart(shown)
        body, style = svg(shown), "main" if is_main else "small"
        keys = ((layer["role"], escape(layer["name"])) for layer in legend(shown))
        key = " ".join(f'<i class="{role}"></i> {name}' for role, name in keys)
    title = "" if shown["title"] == shown.get("x_label") else _sentence(shown["title"])
    caption = "<br>".join(filter(None, [key, title]))
    return f'<figure class="{style}">{body}<figcaption>{caption}</figcaption></figure>'
