"""Pieces of HTML, with no script and nothing to fetch. All users' text is escaped."""

import re
from collections.abc import Iterable
from html import escape

from .._findings.figures import Figure
from .charts import as_chart, legend, svg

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
.splitdiag .verdict h2{margin:.7rem 0 .3rem}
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
.splitdiag svg{width:100%;font-size:10.5px;fill:currentColor}
.splitdiag circle.train{fill:#999}
.splitdiag circle.test{fill:#1f77b4}
.splitdiag circle.mark{fill:#d55e00}
.splitdiag path{fill:none;stroke-width:2}
.splitdiag path.train{stroke:#999;stroke-width:3.5}
.splitdiag path.test{stroke:#1f77b4}
.splitdiag path.axis{stroke:#8888;stroke-width:1}
.splitdiag path.mark{stroke:#d55e00;stroke-dasharray:3 2}
.splitdiag i{display:inline-block;width:1.1em;height:.5em;background:#999}
.splitdiag i.test{background:#1f77b4}
.splitdiag i.mark{background:#d55e00}
</style>"""


def sentence(text: str, names: Iterable[object] = ()) -> str:
    """Escape a message, and set what stands between backticks as code.

    `names` are the columns that it may quote, which can hold backticks themselves.
    """
    odd = sorted({str(name) for name in names if "`" in str(name)}, key=len)
    pattern = "|".join([*map(re.escape, reversed(odd)), "[^`]+"])
    pieces = [*map(escape, re.split(f"`({pattern})`", text))]
    pieces[1::2] = [f"<code>{piece}</code>" for piece in pieces[1::2]]
    return "".join(pieces)


def items(entries: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{item}</li>' for item in entries)}</ul>"


def section(title: object, body: str) -> str:
    heading = f"<h2>{escape(str(title))}</h2>"
    return f'<section>{heading}<div class="pair">{body}</div></section>'


def _table(cells: Figure) -> str:
    def line(tag: str, row: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>"

    rows = "".join(line("td", row) for row in cells["rows"])
    return (
        f'<div class="scrolls"><table>{line("th", cells["header"])}{rows}</table></div>'
    )


def figure(shown: Figure, is_main: bool = False) -> str:
    """Draw any `Figure`, with its caption."""
    if shown.get("type") == "cells":
        body, style, key = _table(shown), "cells", ""
    else:
        shown = as_chart(shown)
        body, style = svg(shown), "main" if is_main else "small"
        key = " ".join(
            f'<i class="{layer["role"]}"></i> {escape(layer["name"])}'
            for layer in legend(shown)
        )
    title = "" if shown["title"] == shown.get("x_label") else sentence(shown["title"])
    caption = "<br>".join(filter(None, [key, title]))
    return f'<figure class="{style}">{body}<figcaption>{caption}</figcaption></figure>'


def fragment(body: str) -> str:
    """Wrap a result's HTML for a notebook."""
    return f'{_STYLE}<div class="splitdiag">{body}</div>'


def page(title: str, body: str) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        '<meta name="color-scheme" content="light dark">'
        f"<title>{escape(title)}</title>{_STYLE}"
        '</head><body style="max-width:62rem;margin:auto;padding:1rem">'
        f'<div class="splitdiag">{body}</div></body></html>\n'
    )
