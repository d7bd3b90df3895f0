"""From a loss and its influence values, to an interval."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import stdtrit

# The worst rows, from which the weight of a loss's tail is judged.
TAIL_ROWS = 20
# The batches of units that a scorer is replayed on: a Hadamard matrix's order, less 1.
N_BATCHES = 63
# Set on squared errors of wages, visits and medical costs.
_LIGHT_TAIL, _TAIL_GROWTH = 0.3, 3
# A correction's blend and its slope use up this much of the test units' freedom.
_FITTED_TERMS = 2
Bounds = tuple[float, float]
_UNBOUNDED = -np.inf, np.inf


@dataclass(frozen=True)
class Scale:
    """Turns a loss into a score. A loss is at least 0, and a share at most 1.

    The loss of a replayed scorer is minus its score, and may have either sign.
    """

    offset: float
    factor: float
    power: float = 1.0
    is_share: bool = False
    is_replayed: bool = False

    @property
    def most(self) -> float:
        return 1.0 if self.is_share else np.inf

    def score(self, loss: float) -> float:
        return float(self.offset + self.factor * loss**self.power) + 0.0


@dataclass(frozen=True, eq=False)
class Measured:
    """A loss on some rows, and what each row adds to its error.

    A sample cannot show the rows that it lacks. So `rise` and `fall` say how far one
    more wrong or right row would move the loss, and `extremes` holds what the worst
    single rows carry of it, where a row's loss has no bound. Other rows may have 0.
    """

    loss: float
    scale: Scale
    influence: np.ndarray
    extremes: np.ndarray
    rise: float = 0.0
    fall: float = 0.0
    # Whether the outputs are labels, so that a row is either right or wrong.
    of_labels: bool = False
    # The least and the most that a replayed scorer's loss can be.
    bounds: Bounds = _UNBOUNDED
    # A corrected loss has two lines of values for the training units: their own
    # influence, and the term that they share as their pilots learnt from each other.
    of_training: Any = 0.0
    # The part of its variance that falls with the rows of both sides.
    table_share: float = 0.0

    @property
    def score(self) -> float:
        return self.scale.score(self.loss)

    @property
    def slope(self) -> float:
        """How far the score moves with the loss."""
        power = self.scale.power
        return self.scale.factor * power * (self.loss or 1.0) ** (power - 1)

    def at(self, score: float) -> "Measured":
        """Give the same influence values around another score."""
        scale = self.scale
        loss = (score - scale.offset) / scale.factor
        if not scale.is_replayed:
            loss = np.clip(loss, 0, scale.most) ** (1 / scale.power)
        return replace(self, loss=float(loss))

    @staticmethod
    def average(
        parts: Sequence["Measured"], positions: Sequence[np.ndarray], n_rows: int
    ) -> "Measured":
        """Average the scores of folds, whose rows have these positions in a table."""
        first, rows = parts[0], np.concatenate(positions)
        power = first.scale.power
        loss = np.mean([part.loss**power for part in parts]) ** (1 / power)
        mean = replace(first, loss=float(loss))
        factors = [part.slope / mean.slope / len(parts) for part in parts]

        def by_row(values: list[np.ndarray]) -> np.ndarray:
            scaled = map(np.multiply, factors, values)
            return np.bincount(rows, np.concatenate([*scaled]), n_rows)

        # One more row would be tested as often as the others are.
        tests_of_row = len(rows) / np.count_nonzero(np.bincount(rows))
        rise, fall = np.mean([(p.rise, p.fall) for p in parts], axis=0) / len(parts)
        lows, highs = zip(*(part.bounds for part in parts), strict=True)
        return replace(
            mean,
            influence=by_row([part.influence for part in parts]),
            extremes=by_row([part.extremes for part in parts]),
            rise=float(rise * tests_of_row),
            fall=float(fall * tests_of_row),
            bounds=(min(lows), max(highs)),
        )


class Units:
    """The rows, groups or blocks of time that count as independent."""

    def __init__(self, codes: np.ndarray, name: str, weights: Any = None) -> None:
        if name != "rows":
            codes = np.unique(codes, return_inverse=True)[1]
        self.codes, self.name, self.weights = codes, name, weights
        sizes = np.bincount(self.codes, weights)
        self.shares = sizes / sizes.sum()
        # The degrees of freedom. Units of unequal weight count for fewer.
        self.freedom = max(1 / float(self.shares @ self.shares) - 1, 1.0)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.shares))

    @cached_property
    def batches(self) -> np.ndarray:
        """Deal the units into the batches that a replayed scorer takes or leaves."""
        order = np.random.default_rng(0).permutation(len(self.shares))
        return order[self.codes] % N_BATCHES


@dataclass(frozen=True)
class Uncertainty:
    """An error's variance and degrees of freedom, and the most that one unit adds.

    `least` is the least standard error of a share: that of one wrong row. `excess` is
    how much of a heavy-tailed loss may come from the luck of a single row.
    """

    variance: float
    freedom: float
    most_up: float
    most_down: float
    least: float = 0.0
    excess: float = 0.0

    @classmethod
    def of(cls, measured: Measured, units: Units) -> "Uncertainty":
        # One wrong unit may be one wrong row or all its rows: take the geometric mean.
        unit_size = (len(units.codes) / len(units.shares)) ** 0.5
        rise, fall = unit_size * measured.rise, unit_size * measured.fall
        scale = measured.scale
        if len(units) == 1 or np.isnan(measured.influence).any():
            return cls(np.inf, 1.0, 0.0, 0.0)
        if are_batched := scale.is_replayed and len(units.shares) > N_BATCHES:
            units = Units(units.batches, units.name, units.weights)
        sums = np.bincount(units.codes, measured.influence)
        # A unit draws the mean toward itself, by its share of the rows.
        variance = float(sums @ (sums / (1 - units.shares)))
        up, down = (0, 0) if are_batched else (max(sums.max(), 0), max(-sums.min(), 0))
        if scale.is_share:
            variance = np.inf if rise == np.inf else variance
            return cls(variance, units.freedom, float(up), float(down), rise)
        worse, growth = _beyond_the_worst(measured.extremes, measured.loss)
        better, fall_growth = _beyond_the_worst(-measured.extremes, measured.loss)
        excess = max(up * (1 - 1 / growth), better * (1 - 1 / fall_growth))
        up = max(up, rise, worse)
        if scale.is_replayed:
            down = max(down, fall, better)
        return cls(variance, units.freedom, float(up), float(down), 0.0, float(excess))

    @property
    def error(self) -> float:
        return self.variance**0.5

    def plus(self, variance: float) -> "Uncertainty":
        return replace(self, variance=self.variance + variance)

    def with_training(self, of_training: Any, n_tested: int) -> "Uncertainty":
        """Add what the training units bring to the error, if the loss was corrected."""
        if not np.ndim(of_training):
            return self
        own, of_train = of_training[0], float(np.square(of_training).sum())
        of_test = self.variance * n_tested / (n_tested - _FITTED_TERMS)
        # Welch and Satterthwaite's rule, in shares so that nothing overflows.
        share = of_test / (of_test + of_train) if of_train else 1.0
        return replace(
            self,
            variance=of_test + of_train,
            freedom=1 / (share**2 / self.freedom + (1 - share) ** 2 / len(own)),
            most_up=max(self.most_up, float(own.max())),
            most_down=max(self.most_down, -float(own.min())),
        )

    def rescaled(self, ratio: float) -> "Uncertainty":
        """Give that of more or fewer such rows, with `ratio` times the variance."""
        scaled = {name: ratio * value for name, value in vars(self).items()}
        return Uncertainty(**scaled | {"freedom": max(self.freedom / ratio, 1)})

    def quantile(self, confidence: float) -> float:
        return float(stdtrit(self.freedom, (1 + confidence) / 2))

    def reach(self, scale: Scale, confidence: float) -> list[float]:
        """Give how far down and up an interval reaches, if it has no bounds to heed."""
        t, error = self.quantile(confidence), max(self.error, self.least)
        return [
            t * error + most / 2 if scale.is_share else t * np.hypot(error, most) + most
            for most in (self.most_down, self.most_up)
        ]

    def around(
        self, loss: float, scale: Scale, confidence: float, bounds: Bounds = _UNBOUNDED
    ) -> Bounds:
        """Give the lower and the upper end of the interval around a loss's score."""
        t = self.quantile(confidence)
        if scale.is_replayed:
            down, up = self.reach(scale, confidence)
            if np.isfinite(bounds).tolist() == [True, False] and up < np.inf:
                # It is an error, counted from a perfect score, and skewed as those are.
                up = max(up, bounds[0] + self._of_loss(loss - bounds[0], t)[1] - loss)
            ends = max(loss - down, bounds[0]), min(loss + up, bounds[1])
        elif self.variance == np.inf:
            ends = 0.0, scale.most
        else:
            ends = self._of_share(loss, t) if scale.is_share else self._of_loss(loss, t)
        low, high = sorted(map(scale.score, (min(ends[0], loss), max(ends[1], loss))))
        return low, high

    def _of_share(self, share: float, t: float) -> Bounds:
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

    def _of_loss(self, loss: float, t: float) -> Bounds:
        """Work on the log scale, and allow for one more unit as bad as the worst.

        A sample that lacks the rare large losses has both a low mean and a low
        variance. Fay and Feuer guard weighted counts against that in the same way.
        """
        worse, error = loss + self.most_up, self.error
        if worse <= 0:
            return 0.0, 0.0
        with np.errstate(over="ignore"):
            reach = t * np.hypot(error, self.most_up)
            high = worse * np.exp(reach / worse) if worse < np.inf else np.inf
        low = max(loss - self.excess, 0) * np.exp(-t * error / loss) if loss else 0.0
        return float(low), float(high)


def tail_index(extremes: np.ndarray) -> float:
    """Give the least that Hill's index of the losses' tail can well be.

    It is about 0.3 for squared normal errors. From 1/2 up the losses have no variance,
    and from 1 up no mean.
    """
    if not (count := min(len(extremes) // 10, TAIL_ROWS)) or not extremes.any():
        return 0.0
    worst = -np.sort(np.partition(-extremes, count)[: count + 1])
    if (count := len(worst := worst[worst > 0]) - 1) < 2:
        return 0.0
    logs, few = np.log(worst), min(count, TAIL_ROWS // 4)
    # A cluster of equal losses far above the others is no tail.
    index = min(logs[:-1].mean() - logs[-1], 2 * (logs[:few].mean() - logs[few]))
    return float(index * (1 - count**-0.5))


def _beyond_the_worst(extremes: np.ndarray, loss: float) -> tuple[float, float]:
    """Give how far a row worse than any seen would move the loss, and the growth."""
    growth = np.exp(_TAIL_GROWTH * np.clip(tail_index(extremes) - _LIGHT_TAIL, 0, 1))
    worst = float(extremes.max(initial=0))
    return worst * growth - min(worst, abs(loss) / len(extremes)), growth


def check_confidence(confidence: Any) -> float:
    if not isinstance(confidence, Real) or not 0 < float(confidence) < 1:
        raise ValueError(
            "confidence must be a number between 0 and 1, such as 0.95; got "
            f"{confidence!r}."
        )
    return float(confidence)


def difference(measured: Measured, other: Measured) -> Measured:
    """Pair two scores row by row. The `loss` of the result is their difference."""
    influence = measured.slope * measured.influence - other.slope * other.influence
    # Scores that rank the rows nearly alike differ by far less than one wrong row.
    rise = max(measured.rise, measured.fall) if measured.of_labels else 0.0
    is_replayed = measured.scale.is_replayed or other.scale.is_replayed
    is_share = measured.scale.is_share and not is_replayed
    scale = Scale(0, abs(measured.scale.factor), 1, is_share, is_replayed)
    gap = measured.score - other.score
    return Measured(gap, scale, influence, np.zeros(len(influence)), rise, rise)
