"""From the rows' contributions to an estimate's error, to its interval."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

# The blend and its slope are fitted to the test units, and so use up some of their
# freedom. That matters only with few groups, and was checked on the benchmark's panels.
_FITTED_TERMS = 2


@dataclass(frozen=True)
class Scale:
    """Turns a loss into a score. A loss is at least 0, and a share at most 1."""

    offset: float
    factor: float
    power: float = 1.0
    is_share: bool = False

    def times(self, sign: float) -> "Scale":
        return replace(self, offset=sign * self.offset, factor=sign * self.factor)

    def score(self, loss: float) -> float:
        return float(self.offset + self.factor * loss**self.power) + 0.0

    def slope(self, loss: float) -> float:
        return self.factor * self.power * (loss or 1.0) ** (self.power - 1)


@dataclass(frozen=True, eq=False)
class Contributions:
    """What each pooled row adds to the error of an estimate.

    `noise` holds the covariance between training rows whose pilots learnt from each
    other. It is None where no pilot is used.
    """

    rows: np.ndarray
    noise: np.ndarray | None = None

    def times(self, factor: float) -> "Contributions":
        noise = None if self.noise is None else factor * self.noise
        return Contributions(factor * self.rows, noise)

    def less(self, other: "Contributions") -> "Contributions":
        if other.noise is None:
            return Contributions(self.rows - other.rows, self.noise)
        own = 0 if self.noise is None else self.noise
        return Contributions(self.rows - other.rows, own - other.noise)


class Units:
    """The rows, groups or blocks that count as independent, training rows first."""

    def __init__(self, codes: np.ndarray, n_train: int, name: str) -> None:
        self.name, self.n_train = name, n_train
        self.train, self.test = (
            np.unique(side, return_inverse=True)[1]
            for side in np.split(codes, [n_train])
        )
        self.shares = np.bincount(self.test) / len(self.test)

    def __len__(self) -> int:
        return len(self.shares)

    @property
    def freedom(self) -> float:
        """The test side's degrees of freedom. Units of unequal size count for fewer."""
        return max(1 / float(self.shares @ self.shares) - 1, 1.0)


@dataclass(frozen=True)
class Uncertainty:
    """An error's variance and degrees of freedom, and the most that one unit adds.

    `least` is the least standard error of a share: that of one wrong row.
    """

    variance: float
    freedom: float
    most_up: float
    most_down: float
    least: float = 0.0

    @classmethod
    def of(cls, parts: Contributions, units: Units, least: float) -> "Uncertainty":
        # One wrong unit may be one wrong row or all its rows: take the geometric mean.
        least *= (len(units.test) / len(units)) ** 0.5
        if len(units) == 1:
            return cls(np.inf, 1.0, 0.0, 0.0, least)
        train, test = np.split(parts.rows, [units.n_train])
        train, test = np.bincount(units.train, train), np.bincount(units.test, test)
        # A unit draws the mean toward itself, by its share of the rows.
        of_test, of_train = float(test @ (test / (1 - units.shares))), 0.0
        freedom = units.freedom
        if parts.noise is not None:
            noise = np.bincount(units.train, parts.noise)
            of_train = float(train @ train + noise @ noise)
            of_test *= len(units) / (len(units) - _FITTED_TERMS)
            if of_train:
                # Welch and Satterthwaite's rule, in shares so that nothing overflows.
                share = of_test / (of_test + of_train)
                freedom = 1 / (share**2 / freedom + (1 - share) ** 2 / len(train))
        both = np.append(train, test)
        up, down = float(both.max(initial=0)), -float(both.min(initial=0))
        return cls(of_test + of_train, freedom, up, down, least)

    def rescaled(self, variance_ratio: float) -> "Uncertainty":
        """Give the uncertainty that more or fewer rows of the same kind would have."""
        variance, up, down, least = (
            variance_ratio * value
            for value in (self.variance, self.most_up, self.most_down, self.least)
        )
        freedom = max(self.freedom / variance_ratio, 1.0)
        return Uncertainty(variance, freedom, up, down, least)

    def quantile(self, confidence: float) -> float:
        return float(stdtrit(self.freedom, (1 + confidence) / 2))

    def of_difference(self, scale: Scale, confidence: float) -> list[float]:
        """Give how far a difference's interval reaches down and up, as for a score."""
        t, error = self.quantile(confidence), max(self.variance**0.5, self.least)
        return [
            t * error + most / 2 if scale.is_share else t * np.hypot(error, most) + most
            for most in (self.most_down, self.most_up)
        ]

    def of_score(self, loss: float, scale: Scale, confidence: float) -> list[float]:
        """Give the lower and the upper end of the interval around a loss's score."""
        t = self.quantile(confidence)
        if self.variance == np.inf:
            ends = 0.0, 1.0 if scale.is_share else np.inf
        else:
            ends = self._of_share(loss, t) if scale.is_share else self._of_loss(loss, t)
        return sorted(map(scale.score, (min(ends[0], loss), max(ends[1], loss))))

    def _of_share(self, share: float, t: float) -> tuple[float, float]:
        """Wilson's interval, with the continuity correction of half a unit."""
        least = min(self.least, 0.5)
        inside = np.clip(share, least, 1 - least)
        # This is t² over the number of coin flips that have the same variance.
        pull = t * t * max(self.variance, least * least) / (inside * (1 - inside))

        def end(p: float, side: int) -> float:
            root = np.sqrt(pull * p * (1 - p) + pull * pull / 4)
            return float(np.clip((p + pull / 2 + side * root) / (1 + pull), 0, 1))

        low, high = share - self.most_down / 2, share + self.most_up / 2
        return end(low, -1) if low > 0 else 0.0, end(high, 1) if high < 1 else 1.0

    def _of_loss(self, loss: float, t: float) -> tuple[float, float]:
        """Work on the log scale, and allow for one more unit as bad as the worst.

        A sample that lacks the rare large losses has both a low mean and a low
        variance. Fay and Feuer guard weighted counts against that in the same way.
        """
        if loss <= 0:
            return 0.0, 0.0
        worse, error = loss + self.most_up, self.variance**0.5
        with np.errstate(over="ignore"):
            high = worse * np.exp(t * np.hypot(error, self.most_up) / worse)
        return float(loss * np.exp(-t * error / loss)), float(high)
