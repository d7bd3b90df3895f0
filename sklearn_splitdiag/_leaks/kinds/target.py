"""A column that all but restates y, or that is filled in only after it."""

from collections.abc import Iterator

import numpy as np

from ..._display.names import quote_columns
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..kind import Cure, Outcome
from ..shared import restatements
from ..snippets import without_columns


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    restating = split.derived(restatements)
    for is_after in (False, True):
        names = [n for n, r in restating.items() if r.is_after_outcome == is_after]
        if names:
            yield _finding(split, names)


def _finding(split: Split, names: list) -> Finding:
    found = split.derived(restatements)[names[0]]
    title, harm = "A column that restates y", "gives the answer away"
    if found.is_after_outcome:
        title = "A column that is filled in after the outcome"
        harm = "seems to be filled in only after the outcome"
    fact = f"It {found.fact}."
    if len(names) > 1:
        fact += f" The same goes for {quote_columns(names[1:])}."
    code = without_columns(split.dataset.as_passed.X[0], names)
    return Finding(
        kind="target",
        title=title,
        columns=tuple(names),
        size=1.0,
        harm=f"Column `{names[0]}` {harm}, so the score is too high for any "
        "prediction that is made before it is known.",
        fact=fact,
        remedy="Unless it is known by then, leave it out" + (":" if code else "."),
        code=f"X = {code}" if code else "",
        figures=(found.figure,),
        cure=lambda: Cure(blanked=names),
    )
