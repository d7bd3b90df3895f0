"""What `SplitDiagnostic` says of a batch: its score, and its shift."""

from .._display.words import STATISTIC_NAMES, worst_columns
from .._storage import Stored
from .result import Diagnosis


class _Score(Stored, float):
    """A p-value that also carries the statistic and its threshold."""

    statistic: float
    threshold: float

    @classmethod
    def of(cls, pvalue: float, statistic: float, threshold: float) -> "_Score":
        score = cls(pvalue)
        score.statistic, score.threshold = statistic, threshold
        return score

    @property
    def pvalue(self) -> float:
        return float(self)


def describe_shift(d: Diagnosis) -> str:
    return " ".join(
        [
            f"This batch of {d.n_test:,} rows differs from the training rows, by the "
            f"{STATISTIC_NAMES[d.statistic_name]} test (p = {d.pvalue:.3g}).",
            *worst_columns(d.column_distances),
            "Find the cause with audit(), and leave ids out with columns=. Up to "
            f"{100 * d.alpha:g}% of honest batches are flagged too: lower alpha for "
            "fewer.",
        ]
    )
