"""Pick the contrasts that stand out, and put their findings in order."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .checks.relation import Agreement, Pair
from .contrast import Contrast
from .finding import Finding, Sides

# In standard deviations: half of what is by convention a small effect.
_TINY = 0.1
_IS_TINY = "The difference is real but tiny, and may well not matter."
# Causes, which come before their symptoms.
_CAUSES = ("copies", "order", "unseen", "missing")


@dataclass(frozen=True, eq=False)
class Flag:
    """A contrast that stands out, with the check that it is filed under."""

    check: str
    pvalue: float
    contrast: Contrast
    z: float


def _suspicion(contrasts: list[Contrast], z: np.ndarray) -> dict[Hashable, float]:
    """Weigh how far off each column is: by itself, and in all its relations."""
    own: dict[Hashable, float] = defaultdict(float)
    related: dict[Hashable, float] = defaultdict(float)
    for contrast, square in zip(contrasts, (z * z).tolist(), strict=True):
        if isinstance(contrast, Pair) and not contrast.second_name:
            for member in (contrast.first, contrast.second):
                related[member.column.name] += max(square - 2, 0)
        else:
            own[contrast.name] = max(own[contrast.name], square)
    return {name: own[name] + weight for name, weight in related.items()}


def find_flags(
    contrasts: list[Contrast],
    checks: list[str],
    z: np.ndarray,
    pvalues: np.ndarray,
    alpha: float,
) -> list[Flag]:
    """Keep the strongest contrast of each check and column, worst first."""
    flagged = np.flatnonzero(pvalues <= alpha)
    suspicion = _suspicion(contrasts, z) if len(flagged) else {}
    flags: dict[tuple[str, Hashable], Flag] = {}
    off_by_itself: set[Hashable] = set()
    for number in flagged[np.lexsort((-np.abs(z[flagged]), pvalues[flagged]))]:
        contrast, check = contrasts[number], checks[number]
        if not isinstance(contrast, Pair):
            off_by_itself.add(contrast.name)
        elif not contrast.second_name:
            if suspicion[contrast.second.column.name] > suspicion[contrast.name]:
                contrast = replace(
                    contrast, first=contrast.second, second=contrast.first
                )
            # A column that has moved also strays from its partners: that is no news.
            if isinstance(contrast, Agreement) and contrast.name in off_by_itself:
                continue
        flag = Flag(check, float(pvalues[number]), contrast, float(z[number]))
        flags.setdefault((check, contrast.name), flag)
    return list(flags.values())


def describe(flags: list[Flag], sides: Sides) -> list[tuple[Flag, Finding]]:
    described = []
    for flag in flags:
        with np.errstate(over="ignore", invalid="ignore"):
            finding = flag.contrast.describe(sides, flag.z)
        flag = replace(flag, check=finding.check or flag.check)
        size = abs(flag.z) * np.sqrt(1 / len(sides.train) + 1 / len(sides.test))
        if size < _TINY and flag.check not in ("copies", "unseen", "order"):
            finding = replace(finding, remedy=_IS_TINY)
        described.append((flag, finding))
    # A split in order is one fault, however many checks of the column it trips.
    ordered = {flag.contrast.name for flag, _ in described if flag.check == "order"}
    return sorted(
        (
            d
            for d in described
            if d[0].check == "order" or d[0].contrast.name not in ordered
        ),
        key=lambda d: (d[0].pvalue, d[0].check not in _CAUSES),
    )


def to_frame(rows: list[tuple[str, Hashable, float, float, str]]) -> pd.DataFrame:
    types = {
        "check": str,
        "column": object,
        "effect": float,
        "pvalue": float,
        "message": str,
    }
    return pd.DataFrame(
        {
            name: pd.Series([row[place] for row in rows], dtype=dtype)
            for place, (name, dtype) in enumerate(types.items())
        }
    )
