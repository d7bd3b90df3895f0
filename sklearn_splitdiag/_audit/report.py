"""An audit as text and as HTML: the verdict, the leaks, then each cause's entry."""

from dataclasses import dataclass
from html import escape
from typing import Any

from .._display import html
from .._display.profiles import Profile
from .._display.words import with_notes
from .._exceptions import quote
from .._leaks.result import Leaks, leak_sections
from .outcome import Entry, Symptom

# What fits on a screen. The page has them all.
_SHOWN_ENTRIES, _SHOWN_SYMPTOMS = 10, 3


def _label(found: Symptom, cause: str | None = None) -> str:
    return f"{cause or found['check']}, p = {found['pvalue']:.3g}"


def _symptoms(entry: Entry) -> list[Symptom]:
    distinct = {found["fact"]: found for found in entry["findings"]}
    return [found for fact, found in distinct.items() if fact != entry["fact"]]


@dataclass(frozen=True, eq=False)
class Report:
    passed: bool
    evidence: str
    against: str
    entries: list[Entry]
    leaks: Leaks | None
    profiles: tuple[Profile, ...]
    influential_rows: list[Any]
    notes: tuple[str, ...]

    def _leaked(self) -> list[Any]:
        return [] if self.leaks is None else list(self.leaks.findings.itertuples())

    def _causes(self) -> list[Entry]:
        """Leave the copies to the leak that tells of them."""
        told = {"copies"} & {leak.kind for leak in self._leaked()}
        return [e for e in self.entries if e["findings"][0]["check"] not in told]

    def _all_notes(self) -> tuple[str, ...]:
        own = () if self.leaks is None else self.leaks.notes
        return tuple(dict.fromkeys([*self.notes, *own]))

    def headline(self) -> str:
        if not self.passed:
            leaks = ", and it leaks" * bool(self._leaked())
            return f"Not sound: the split fails the audit ({self.evidence}){leaks}."
        if self._leaked():
            return (
                "Not sound: the split leaks, though its sides look alike "
                f"({self.evidence})."
            )
        if self.leaks is None or not self.leaks.kinds:
            return (
                f"The split passes the audit ({self.evidence}). Leaks were not looked "
                "for."
            )
        return (
            f"Looks sound: the split passes the audit ({self.evidence}), and no leak "
            "was found."
        )

    def scope(self) -> str:
        subject = "Nothing else stands" if self._leaked() else "Nothing stands"
        return f"{subject if self.passed else 'It stands'} out among {self.against}."

    def text(self) -> str:
        lines = [self.headline()]
        lines += [f"Leak [{leak.kind}]: {leak.message}" for leak in self._leaked()]
        lines.append(self.scope())
        entries = self._causes()
        for place, entry in enumerate(entries[:_SHOWN_ENTRIES], 1):
            label = _label(entry["findings"][0], entry["cause"])
            lines.append(
                f"{place}. [{label}] {entry['fact']} {entry['remedy']}".strip()
            )
            symptoms = _symptoms(entry)
            lines += [f"   - {found['fact']}" for found in symptoms[:_SHOWN_SYMPTOMS]]
            if (more := len(symptoms) - _SHOWN_SYMPTOMS) > 0:
                lines.append(f"   - and {more:,} more in .findings")
        if others := [entry["column"] for entry in entries[_SHOWN_ENTRIES:]]:
            lines.append(
                f"{len(others):,} more are in .findings and in .to_html(), on "
                f"{quote(others, 8)}."
            )
        return with_notes(lines, self._all_notes())

    def _entry(self, entry: Entry, names: list[Any]) -> str:
        def sentence(found: Symptom, fact: str) -> str:
            return f"{html.sentence(fact, names)} <small>({_label(found)})</small>"

        body = f"<p>{sentence(entry['findings'][0], entry['fact'])}</p>"
        if entry["remedy"]:
            body += f'<p class="remedy">{html.sentence(entry["remedy"], names)}</p>'
        if symptoms := _symptoms(entry):
            items = html.items(sentence(found, found["fact"]) for found in symptoms)
            count = f"{len(symptoms):,} symptom{'s' * (len(symptoms) > 1)}"
            body += f"<details><summary>{count}</summary>{items}</details>"
        return f"<div>{body}</div>"

    def _html(self, most: int | None) -> str:
        entries, leaked = self._causes(), self._leaked()
        charts = {profile["name"]: profile for profile in self.profiles}
        names = list(charts)
        # A leak's message ends with its cure.
        steps = [f"The leak: {leak.message.rsplit('. ', 1)[-1]}" for leak in leaked]
        steps += [
            entry["remedy"]
            if entry["column"] is None
            else f"`{entry['column']}`: {entry['remedy']}"
            for entry in entries[: _SHOWN_SYMPTOMS * 2]
            if entry["remedy"]
        ]
        to_do = html.items(html.sentence(step, names) for step in steps)
        parts = [
            f'<div class="verdict{" fails" * (bool(leaked) or not self.passed)}">'
            f"<h1>{self.headline()}</h1><p>{self.scope()}</p>"
            f"{f'<h2>What to do</h2>{to_do}' * bool(steps)}</div>",
            "" if self.leaks is None else leak_sections(self.leaks),
        ]
        for place, entry in enumerate(entries[:most], 1):
            subject = "Whole rows" if entry["column"] is None else entry["column"]
            title = (
                f"{place}. {subject}: {entry['cause'] or entry['findings'][0]['check']}"
            )
            shown = dict.fromkeys(found["column"] for found in entry["findings"])
            figures = [html.figure(charts.pop(n)) for n in shown if n in charts]
            parts.append(
                html.section(title, self._entry(entry, names) + "".join(figures[:most]))
            )
        if most is not None and len(entries) > most:
            parts.append(f"<p>to_html() shows {len(entries) - most:,} more.</p>")
        if not self.passed and self.influential_rows:
            rows = escape(", ".join(map(str, self.influential_rows)))
            parts.append(html.section("Test rows that add most to Λ", f"<p>{rows}</p>"))
        return "".join(parts) + html.notes(self._all_notes())

    def fragment(self) -> str:
        return html.fragment(self._html(_SHOWN_ENTRIES))

    def page(self) -> str:
        is_sound = self.passed and not self._leaked()
        title = f"Split audit: {'looks sound' if is_sound else 'not sound'}"
        return html.page(title, self._html(None))
