"""Results as HTML, with no script and nothing to fetch. All users' text is escaped."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from . import text
from .charts import chart

if TYPE_CHECKING:
    from .._results.audit import Audit
    from .._results.comparison import SplitterComparison
    from .._results.profiles import Profile

_NOTEBOOK_COLUMNS = 10

# Colours follow the surrounding text, so that a dark notebook stays legible.
_STYLE = """<style>
.splitdiag{font:15px/1.45 system-ui,sans-serif;max-width:62rem;overflow-wrap:anywhere}
.splitdiag .verdict{border-left:6px solid #2e8b57;padding:.1rem .9rem;margin:1rem 0}
.splitdiag .fails{border-color:#d55e00}
.splitdiag h1{font-size:1.35rem;margin:.3rem 0}
.splitdiag h2{font-size:1.05rem;margin:0 0 .4rem}
.splitdiag p{margin:.3rem 0}
.splitdiag section{border-top:1px solid #8886;padding:.8rem 0;break-inside:avoid}
.splitdiag .pair{display:flex;flex-wrap:wrap;gap:.5rem 1.5rem}
.splitdiag ul{flex:1 1 22rem;margin:0;padding-left:1.1rem}
.splitdiag li{margin-bottom:.4rem}
.splitdiag figure{flex:0 1 340px;margin:0}
.splitdiag small,.splitdiag figcaption{font-size:.8rem;opacity:.8}
.splitdiag small{white-space:nowrap}
.splitdiag svg{width:100%;font-size:10.5px;fill:currentColor}
.splitdiag rect.train{fill:#999}
.splitdiag rect.test{fill:#1f77b4}
.splitdiag path{fill:none;stroke-width:2}
.splitdiag path.train{stroke:#999;stroke-width:3.5}
.splitdiag path.test{stroke:#1f77b4}
.splitdiag path.axis{stroke:#8888;stroke-width:1}
.splitdiag path.gap{stroke:#d55e00;stroke-dasharray:3 2}
.splitdiag i{display:inline-block;width:1.1em;height:.5em;background:#999}
.splitdiag i.test{background:#1f77b4}
</style>"""


def _items(items: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{item}</li>' for item in items)}</ul>"


def _section(title: object, body: str) -> str:
    heading = f"<h2>{escape(str(title))}</h2>"
    return f'<section>{heading}<div class="pair">{body}</div></section>'


def _notes(notes: tuple[str, ...]) -> str:
    return _section("Notes", _items(map(escape, notes))) if notes else ""


def _figure(profile: "Profile") -> str:
    if profile["kind"] == "category":
        caption = "Share of rows in the levels that differ most."
    else:
        caption = "Share of rows up to each value; the dashes mark the widest gap."
        if any(profile["missing"]):
            train, test = map(text.percent, profile["missing"])
            caption += f" Missing: {train} of training and {test} of test rows."
    key = '<i class="train"></i> training <i class="test"></i> test'
    return (
        f"<figure>{chart(profile)}<figcaption>{key}<br>{caption}</figcaption></figure>"
    )


def _finding(found: pd.Series) -> str:
    label = f"{found.check}, p = {found.pvalue:.3g}"
    return f"{escape(found.message)} <small>({label})</small>"


def _audit_body(audit: "Audit", most: int | None) -> str:
    by_column: dict[object, list[str]] = {}
    for found in audit.findings.itertuples():
        by_column.setdefault(found.column, []).append(_finding(found))
    profiles = {profile["name"]: profile for profile in audit._profiles}
    parts = [
        f'<div class="verdict{"" if audit.passed else " fails"}">'
        f"<h1>{text.audit_headline(audit)}</h1><p>{text.audit_scope(audit)}</p>"
        f"<p>{escape(text.audit_blame(audit))}</p></div>"
    ]
    for name, messages in list(by_column.items())[:most]:
        figure = _figure(profiles[name]) if name in profiles else ""
        title = "Whole rows" if name is None else name
        parts.append(_section(title, _items(messages) + figure))
    if most is not None and len(by_column) > most:
        parts.append(f"<p>to_html() shows {len(by_column) - most:,} more columns.</p>")
    if not audit.passed:
        rows = escape(", ".join(map(str, audit.influential_rows)))
        parts.append(_section("Test rows that add most to Λ", f"<p>{rows}</p>"))
    return f'<div class="splitdiag">{"".join(parts)}{_notes(audit.notes)}</div>'


def audit_fragment(audit: "Audit") -> str:
    return _STYLE + _audit_body(audit, _NOTEBOOK_COLUMNS)


def audit_page(audit: "Audit") -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        '<meta name="color-scheme" content="light dark">'
        f"<title>Split audit: {'passed' if audit.passed else 'failed'}</title>{_STYLE}"
        '</head><body style="max-width:62rem;margin:auto;padding:1rem">'
        f"{_audit_body(audit, None)}</body></html>\n"
    )


def comparison_fragment(comparison: "SplitterComparison") -> str:
    table = comparison.table.to_html(float_format=text.number, escape=True)
    headline = text.comparison_headline(comparison)
    return f"<div><p>{headline}</p>{table}{_items(map(escape, comparison.notes))}</div>"
