"""A loss with its influence values, and the scale that turns it into a score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

# The worst rows, from which the weight of a loss's tail is judged.
TAIL_ROWS = 20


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

    def times(self, sign: float) -> "Scale":
        return replace(self, offset=sign * self.offset, factor=sign * self.factor)

    def score(self, loss: float) -> float:
        return float(self.offset + self.factor * loss**self.power) + 0.0

    def slope(self, loss: float) -> float:
        return self.factor * self.power * (loss or 1.0) ** (self.power - 1)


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
    bounds: tuple[float, float] = (-np.inf, np.inf)

    @property
    def score(self) -> float:
        return self.scale.score(self.loss)

    @staticmethod
    def average(
        parts: Sequence["Measured"], positions: Sequence[np.ndarray], n_rows: int
    ) -> "Measured":
        """Average the scores of folds, whose rows have these positions in a table."""
        scale, rows = parts[0].scale, np.concatenate(positions)
        loss = np.mean([part.loss**scale.power for part in parts]) ** (1 / scale.power)
        factors = [scale.slope(p.loss) / scale.slope(loss) / len(parts) for p in parts]

        def by_row(values: list[np.ndarray]) -> np.ndarray:
            scaled = map(np.multiply, factors, values)
            return np.bincount(rows, np.concatenate([*scaled]), n_rows)

        # One more row would be tested as often as the others are.
        tests_of_row = len(rows) / len(np.unique(rows))
        rise, fall = np.mean([(p.rise, p.fall) for p in parts], axis=0) / len(parts)
        lows, highs = zip(*(part.bounds for part in parts), strict=True)
        return Measured(
            float(loss),
            scale,
            by_row([part.influence for part in parts]),
            by_row([part.extremes for part in parts]),
            float(rise * tests_of_row),
            float(fall * tests_of_row),
            parts[0].of_labels,
            (min(lows), max(highs)),
        )
