"""From a run's events to its verdict: rank and price each fault, and take out luck."""

import sys
from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from .._audit import audit_score, find_leaks
from .._display.words import number
from .._exceptions import describe
from .._permutation.workers import Workers
from .._table.stacking import stack_rows
from .events import RECENT, Score, grouped
from .faults import Fault, fault, faults_of, is_training_score
from .lineage import Lineage
from .replay import as_scored, reads_y, replay, with_options
from .result import RunAudit, make_audit
from .scores import (
    answers,
    as_scoring,
    error_of,
    in_turns,
    luck_by_folds,
    rank,
    read_scores,
)
from .tables import UnknownError

_FIGURES = ["estimate", "low", "high"]
_NO_INTERVAL = np.array([0, np.nan, np.nan])
# Scores that are further behind get no interval, and had little chance to win.
_MOST_REPLAYS, _MOST_RIVALS = 20, 500
# What columns that were chosen by y may pass for.
_TRACES = ["selection", "encoding", "near_copies", "neighbours"]
_CHOOSING = "Those rows only served to choose."
_LATER = "Leave it for now: its cost shows only once the findings are mended."
_MEND_FIRST = "Mend the findings and run this again: they may hide other leaks."


def _latest_first(scores: list[Score], key: Callable[[Score], Hashable]) -> list:
    return sorted(grouped(scores, key), key=lambda group: -group[-1].time)


def _leading(scores: list[Score]) -> Score:
    """Give the best on the rows scored last, by the commonest metric or the first."""
    scores = [score for score in scores if score.rows == scores[-1].rows]
    scoring = Counter(score.scoring for score in scores).most_common(1)[0][0]
    return max((s for s in scores if s.scoring == scoring), key=lambda s: s.value)


class Auditor:
    def __init__(self, events: list[Any], accept: list[Any], verbose: bool) -> None:
        self.events, self.accept, self.workers = events, accept, Workers(None, verbose)
        self.errors = [event for event in events if isinstance(event, str)]
        self.lineage, self.replays = Lineage(events), dict[Hashable, list]()
        # What is said under the headline, and what is said last.
        self.lines, self.notes = list[str](), list[str]()
        # All scores, and those on held-out rows.
        self.scores, self.held = list[Score](), list[Score]()

    def each(self, title: str, items: list, work: Callable[[Any], None]) -> None:
        # A terminal wipes a bar off again. Elsewhere, only a long wait shows one.
        options = {"leave": False, "delay": 0 if sys.stderr.isatty() else 2}
        for item in self.workers.progress(title, len(items), items, **options):
            try:
                work(item)
            except Exception as error:
                self.errors.append(f"{title} failed with {describe(error)}.")

    def audit(self, is_live: bool) -> RunAudit:
        """`is_live` says that later cells may have mended earlier ones."""
        self.each("Reading the run", [self.events], self.trace)
        # A table's leaks are closed for its last score here, so the leading one ends.
        groups = _latest_first(self.held, lambda s: s.place)[::-1]
        lines = map(_leading, filter(None, [*groups, self.held]))
        tables = [*{s.fit.X.table: s for s in lines if s.fit and s.fit.y}.values()]
        self.each("Looking for leaks", tables[-RECENT // 2 :], self.search)
        for score in self.held * is_live:
            self.retire(score)
        rivals = [s for s in self.scores if s in self.held or not s.is_shown]
        rivals = _latest_first(rivals, lambda s: (s.rows, s.scoring))
        self.each("Taking out the luck", rivals, self.estimate)
        causes = {each.cause: None for score in self.held for each in score.faults}
        self.each("Weighing the faults", [*causes], self.weigh)
        lead = _leading(self.held) if self.held else None
        touched = [score for score in (lead, *self.held[::-1]) if score and score.found]
        self.each("Replaying", [*dict.fromkeys(touched)], self.price)
        self.each(
            "Judging reuse", _latest_first(self.held, lambda s: s.rows), self.reuse
        )
        found = {each.cause: each for s in self.held[::-1] for each in s.found}
        faults = sorted(found.values(), key=lambda each: each.place)
        shown = [score for score in self.scores if score.is_shown]
        return make_audit(shown, lead, faults, self.lines, self.errors, self.notes)

    def trace(self, events: list[Any]) -> None:
        self.scores, lineage = read_scores(events), self.lineage
        for score in (each for each in self.scores if each.is_shown):
            fold, (made, side) = score.folds[-1], lineage.split_of(score)
            last = self.held[-1] if self.held and not score.fit else None
            if not score.fit and made and made.tables:
                # The model was not seen, but the table that was split with its y was.
                X, sides = made.tables[0], made.folds[0]
                if side or not any(s[2] for s in lineage.sides_of(len(X), X.time)):
                    fold.train, fold.test = X.take(sides[0]), X.take(sides[side])
            elif last and last.fit and last.rows != score.rows:
                # With no prediction since, these are some of the last score's rows.
                since = [c for c in lineage.calls if last.time < c.X.time < score.time]
                if not since:
                    continue
            if score.splitting or not is_training_score(fold, lineage):
                ends = dict.fromkeys((score.folds[0], fold))
                found = [each for end in ends for each in faults_of(end, lineage)]
                found += last.faults if last and last.rows == score.rows else []
                score.faults = [*{each.cause: each for each in found}.values()]
                self.held.append(score)
        tested = {s.fit for s in self.held if "training_rows" not in s.kinds}
        for score in [s for s in self.held if s.faults]:
            # Beside a held-out score, one on some of a fit's rows is a training score.
            is_own = "training_rows" in score.kinds and score.fit in tested
            if is_own and self.lineage.split_of(score)[1] < 1:
                self.held.remove(score)
            elif self.is_confirmed(score):
                kept = (each for each in score.found if each.kind != "early_stopping")
                score.faults = [each._replace(doubt=_CHOOSING) for each in kept]

    def is_confirmed(self, score: Score) -> bool:
        """Whether a clean score on fresh rows follows this one, or is of its fit."""
        fit = score.fit
        old: Any = fit.X if fit and score.splitting else score.folds[-1].test
        clean = [s for s in self.held if s.rows != score.rows and not s.found]
        earlier = {s.rows for s in clean if s.time < score.time}
        later = [s for s in clean if s.time > score.time][-RECENT:]
        for other in later + [s for s in clean if fit and s.fit is fit]:
            new: Any = other.folds[-1].test
            shared = (self.lineage.shared(*pair) for pair in ((new, old), (old, new)))
            is_fresh = other.rows not in earlier
            if all(at is None for at in shared) if old and new else is_fresh:
                return True
        return False

    def retire(self, score: Score) -> None:
        """Drop a cell's score once a later cell has run it again, or mended it."""
        for other in self.held[self.held.index(score) :]:
            is_again = other.place[1:] == score.place[1:]
            is_mended = score.found and not other.found
            is_alike = other.model == score.model and (is_again or is_mended)
            if is_alike and other.place.file != score.place.file:
                # A clean one was still a candidate on its rows.
                score.is_shown = False
                self.held.remove(score)
                self.scores = [s for s in self.scores if s is not score or not s.found]
                return

    def search(self, score: Score) -> None:
        """Run the search for leaks on the tables that reached a model."""
        fold: Any = score.folds[-1]
        kinds = {each.kind for each in score.faults if each.doubt in ("", _CHOOSING)}
        steps = (source.call for source, _ in self.lineage.upstream(fold.test, np.inf))
        is_encoded = any(not call.fit.merits and reads_y(call) for call in steps)
        # What the run's own faults did to the tables would be found a second time.
        if kinds & {"resampling", "training_rows", is_encoded and "preparation"}:
            self.notes += [_MEND_FIRST] * bool(score.found)
            return
        try:
            X, y = self.lineage.sides(fold)
        except UnknownError as reason:
            self.notes.append(f"{score.place} was not searched for leaks: {reason}.")
            return
        # An accepted column may have been through `get_dummies`.
        names, coded = getattr(X[0], "columns", ()), tuple(f"{a}_" for a in self.accept)
        accept = [n for n in names if n in self.accept or str(n).startswith(coded)]
        leaks = find_leaks(*X, *y, accept=accept, random_state=0)
        if (leaks.found or leaks.conditions) and not score.found:
            # Whatever keeps a leak from being priced leaves it as it was found.
            with suppress(Exception):
                leaks = self.closed(score, X, y, accept)
        self.errors += leaks.notes[: not leaks.is_complete]
        self.notes += [n for n in leaks.notes if any(k in n for k in leaks._harmless)]
        self.lines += [f"That holds if {text}." for text in leaks.conditions]
        for case, value in leaks._otherwise:
            self.lines.append(f"Expect {number(score.scorer.sign * value)} {case}.")
        made = score.splitting or self.lineage.split_of(score)[0] or fold.fit
        drawn = [fit for fit in self.lineage.fits if fit.name == "resample"]
        drawn = [f for f in drawn if f.X.time < getattr(made, "time", fold.train.time)]
        traces = _TRACES if "preparation" in kinds else ["encoding"] * is_encoded
        found = [
            fault("resampling", drawn[-1].place, "resample")
            if drawn and each.kind == "copies"
            else Fault(made.place, replace(each, harm=f"{made.place}: {each.harm}"))
            for each in leaks._findings
            if each.kind not in traces
        ]
        for s in self.held:
            if s.place == score.place or (s.fit and s.fit.X.table is fold.fit.X.table):
                s.faults += found

    def closed(self, score: Score, X: Any, y: Any, accept: list[Any]) -> Any:
        """Let `audit_score` close the leaks, if its fits give the script's score."""
        fold: Any = score.folds[-1]
        error = error_of(self.checked(score))
        model = with_options(as_scored(fold.fit, score.settings))
        cv = in_turns([len(fold.train), len(fold.test)])[1:]
        X, y = stack_rows(X, "X"), np.concatenate(y)
        options: Any = {"scoring": as_scoring(score), "accept": accept}
        report = audit_score(model, X, y, cv=cv, random_state=0, **options)
        got = score.value if np.isnan(fold.value) else fold.value
        if not abs(report.score - got) <= 2 * error:
            raise UnknownError("its scorer does not give the score that the script got")
        if report.leaks:
            score.price = np.array([report.estimate, report.low, report.high])
        return report.leaks

    def replayed(self, score: Score, *faults: Fault) -> Any:
        fold: Any = score.folds[-1]
        key = score.fit, fold.test and fold.test.table, *(f.cause for f in faults)
        if key not in self.replays and len(self.replays) >= _MOST_REPLAYS:
            raise UnknownError(f"an audit stops at {_MOST_REPLAYS} replays")
        try:
            if key not in self.replays:
                self.replays[key] = [*replay(score, faults, self.lineage)]
            return [(s.y_test, fold.respond(m, s.X_test)) for m, s in self.replays[key]]
        except UnknownError:
            raise
        except Exception as error:
            raise UnknownError(f"its replay failed with {describe(error)}") from error

    def checked(self, score: Score) -> Any:
        """Replay a score as it was. A seedless model may miss by its own noise."""
        ranking = rank(score, [self.replayed(score)])
        if not abs(ranking.leader.tested.score - score.value) <= error_of(ranking):
            raise UnknownError("clones do not give the score that the script got")
        return ranking

    def estimate(self, group: list[Score]) -> None:
        """Give intervals to scores on the same rows, without the luck of the best."""
        best, *_ = group = sorted(group, key=lambda s: -s.value)
        known = {s: own for s in group[:_MOST_RIVALS] if (own := answers(s, best))}
        for score in group:
            score.expected, score.rivals = score.value + _NO_INTERVAL, len(group)
        try:
            outputs = [*known.values()]
            ranking = rank(best, outputs) if best in known else self.checked(best)
        except (UnknownError, ValueError) as reason:
            self.notes.append(f"{best.place} has no interval: {reason}.")
            return
        table, error = ranking.table.sort_values("model"), error_of(ranking)
        moves = table[_FIGURES].to_numpy() - table[["score"]].to_numpy()
        for score, move in zip(known if best in known else [best], moves, strict=True):
            score.expected, score.luck = score.value + move, max(-move[0], 0)
            score.error = error
        if best.splitting and len(known) < len(near := group[:_MOST_RIVALS]) > 1:
            rough = luck_by_folds([s for s in near if len(s.folds) == len(best.folds)])
            best.expected -= max(rough - best.luck, 0) * np.array([1, 1, 0])
            best.luck = max(rough, best.luck)
            self.notes.append(f"{best.place} shows its luck only in its folds' scores.")

    def weigh(self, cause: Hashable) -> None:
        """Count a fault in doubt only if mending it costs over a standard error."""
        touched = {s: f for s in self.held for f in s.faults if f.cause == cause}
        score = _leading([*touched])
        doubt = (own := touched[score]).doubt * all(f.doubt for f in touched.values())
        advice = _LATER if score.found else "It needs no change."
        if doubt and not score.found and not (score.settings and doubt == _CHOOSING):
            try:
                error, mended = error_of(self.checked(score)), self.replayed(score, own)
                cost = score.value - rank(score, [mended]).leader.tested.score
                if cost > error and own.kind == "preparation":
                    # An unsteady model's score moves that far by chance.
                    both = rank(score, [self.replayed(score), mended]).table
                    cost *= both["difference_high"].iloc[-1] < 0
                doubt = "" if cost > error else doubt
                advice = "A replay shows no clear cost, so it can stay as it is."
            except UnknownError as reason:
                advice = f"Its cost is not known: {reason}. {own.finding.remedy}"
        self.notes += [f"{own.finding.fact} {doubt} {advice}"] * bool(doubt)
        for score, each in touched.items():
            score.faults[score.faults.index(each)] = each._replace(doubt=doubt)
            if doubt == _CHOOSING:
                score.expected = _NO_INTERVAL * np.nan

    def price(self, score: Score) -> None:
        score.expected = _NO_INTERVAL * np.nan
        try:
            if score.price is None:
                if not all(each.fit for each in score.found):
                    raise UnknownError("the leak was not closed for this score")
                self.checked(score)
                mended = rank(score, [self.replayed(score, *score.faults)])
                score.price = mended.table[_FIGURES].to_numpy()[0]
            score.expected = score.price - [score.luck, score.luck, 0]
        except UnknownError as reason:
            if not any(str(reason) in note for note in self.notes):
                self.notes.append(f"{score.place} has no estimate: {reason}.")

    def reuse(self, scores: list[Score]) -> None:
        best = _leading(scores)
        if best.rivals > 1 and best.luck > best.error and not self.is_confirmed(best):
            best.faults.append(fault("reuse", best.place, f"{best.rivals:,}"))
