"""Read `groups`: which rows belong together."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .kinds import read_labels
from .matching import match_columns

# Each row's group number, and the groups' labels.
Groups = tuple[np.ndarray, np.ndarray]


def read_groups(sides: Sequence[Any]) -> Groups:
    matched = match_columns(sides, "groups")
    if len(matched) != 1:
        raise ValueError(
            f"groups has {len(matched)} columns. Pass one label for each row, such as "
            "frame.groupby([...]).ngroup()."
        )
    codes, labels = read_labels("groups", matched[0][1])
    if (missing := np.flatnonzero(codes < 0)).size:
        raise ValueError(
            f"groups is missing for {missing.size:,} of the rows, first at position "
            f"{missing[0]}. Give each a label: a new one if the row stands alone."
        )
    return codes, labels
