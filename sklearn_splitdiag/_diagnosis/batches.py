"""The score that `SplitDiagnostic` gives a batch."""

from .._storage import Stored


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
