"""Entities, time and siblings, as kinds of leak."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...._findings.finding import Finding
from ...._schemes.split import Split
from ...kind import Cure, Evidence, Kind, Note, NotJudged, Outcome
from ...rows import split_rows
from ...shared import distinct_rows
from . import column, neighbours, time
from .finding import Finding as Found
from .finding import Remedy, Search
from .held_out import chosen_hold_out


def _searched(split: Split) -> Search:
    groups, rng = split.dataset.groups, np.random.default_rng(0)
    split = split.without_unused_rows()
    rows, rest = split.derived(split_rows), split.derived(distinct_rows)
    codes = groups and split.dataset.groups[0]
    search = Search(rows, rest, codes, rng, split.dataset.inputs.X[0])
    for module in (column, time, neighbours):
        search.findings.extend(module.look(search))
    return search


def _cure(found: Found, used: np.ndarray, n_rows: int) -> Cure:
    found.close(remedy := Remedy(np.ones(len(used), dtype=bool)))
    if remedy.time is not None:
        moments = np.full(n_rows, np.nan)
        moments[used] = remedy.time
        return Cure(time=moments, holds_for="later rows")
    groups = np.full(n_rows, -1)
    groups[used] = remedy.groups[0]
    return Cure(groups=groups, holds_for="new groups")


def _look(name: str, split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    search, used = split.derived(_searched), np.union1d(split.train, split.test)
    if name == "time" and not time.clocks(search.rows):
        yield NotJudged()
        yield from map(Note, time.unread_dates(search))
    for found in (found for found in search.findings if found.kind == name):
        if choice := chosen_hold_out(search):
            yield Note(f"Not counted, as {choice}: {found.message}")
            continue
        joins = found.explains if len(used) == split.dataset.n_rows else None
        yield Finding(
            kind=name,
            columns=() if found.column is None else (found.column,),
            size=found.share,
            fact=found.message,
            pairs=used[found.pairs],
            evidence=Evidence(
                strength=found.strength,
                joins=joins,
                explained_by=("near_copies",) if name == "neighbours" else (),
            ),
            cure=partial(_cure, found, used, split.dataset.n_rows),
        )


KINDS = [Kind(name, partial(_look, name)) for name in ("column", "time", "neighbours")]
