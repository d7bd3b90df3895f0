"""A column that all but restates y."""

from collections.abc import Iterator

import numpy as np

from ..._exceptions import quote
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..kind import Cure, Outcome
from ..shared import restatements
from ..snippets import without_columns


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    if not (found := split.derived(restatements)):
        return
    names = list(found)
    fact = f"{names[0]!r} {found[names[0]]}."
    if len(names) > 1:
        fact += f" The same goes for {quote(names[1:])}."
    code = without_columns(split.dataset.inputs.X[0], names)
    yield Finding(
        kind="target",
        title="A column that gives y away",
        columns=tuple(names),
        size=1.0,
        harm="The score is too high for any prediction made before that is known.",
        fact=fact,
        remedy="Leave it out.",
        code=f"X = {code}" if code else "",
        cure=lambda: Cure(blanked=names),
    )
