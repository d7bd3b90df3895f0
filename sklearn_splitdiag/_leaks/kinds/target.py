"""A column that all but restates y, or that is set in one of its classes only."""

from collections.abc import Hashable, Iterator

import numpy as np

from ..._display.words import quote_columns
from ..._findings.finding import Change, Finding
from ..._schemes.split import Split
from ..kind import Cure, Outcome
from ..restating import Restatement
from ..shared import restatements


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    restating = split.derived(restatements)
    alike: dict[tuple[bool, bool], list[Hashable]] = {}
    for name in sorted(restating, key=str):
        if name not in split.accepted:
            key = not restating[name].is_certain, restating[name].is_after_outcome
            alike.setdefault(key, []).append(name)
    return (_finding(alike[key], restating[alike[key][0]]) for key in sorted(alike))


def _finding(names: list[Hashable], found: Restatement) -> Finding:
    title, harm = "A column that restates y", "gives the answer away"
    if found.is_after_outcome:
        title = "A column that is filled in after the outcome"
        harm = "seems to be filled in only after the outcome"
    harm = (
        f"Column `{names[0]}` {harm}, so the score is too high for any prediction "
        "that is made before it is known."
    )
    fact, condition = f"It {found.fact}.", ""
    if len(names) > 1:
        fact += f" Much the same goes for {quote_columns(names[1:])}."
    if not found.is_certain:
        title = "A column that may give y away"
        harm = (
            f"If `{names[0]}` is known only after the outcome, the score is too high."
        )
        verb = "are" if len(names) > 1 else "is"
        condition = f"{quote_columns(names)} {verb} known when you predict"
    return Finding(
        kind="target",
        certainty="evident" if found.is_certain else "possible",
        condition=condition,
        title=title,
        columns=tuple(names),
        size=1.0,
        harm=harm,
        fact=fact,
        remedy="Unless it is known by then, leave it out.",
        change=Change(drop=names),
        figures=(found.figure,),
        cure=lambda: Cure(blanked=names),
    )
