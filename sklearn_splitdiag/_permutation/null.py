"""p-values and thresholds from simulated values."""

import numpy as np

# Values this close, relatively, differ only by rounding and count as tied.
_TIE_TOLERANCE = 1e-10


def _reach(values: np.ndarray) -> np.ndarray:
    """Give the largest value that ties with each one."""
    return values * (1 + _TIE_TOLERANCE * np.sign(values))


def _count_at_least(pool: np.ndarray, values: np.ndarray | float) -> np.ndarray:
    return len(pool) - np.searchsorted(np.sort(_reach(pool)), values)


class Null:
    """Ranks an observed split among simulated ones, by one statistic or several.

    `simulated` is splits × families. The least of several p-values is calibrated on
    the simulations' own least, by Westfall and Young's method. The observed split
    joins the others, so that all are ranked alike. Equal ranks are told apart by size.
    """

    def __init__(self, simulated: np.ndarray, observed: np.ndarray) -> None:
        self.pool = np.vstack([simulated, observed])
        keys = [self._keys(family, column) for family, column in enumerate(self.pool.T)]
        self.worst = np.sort(np.min(keys, axis=0))

    def _keys(self, family: int, values: np.ndarray) -> np.ndarray:
        """Order by rank within the family, then by size. Smaller is worse."""
        rank = _count_at_least(self.pool[:, family], values)
        return rank - np.arctan(values / 100) / np.pi

    def adjusted(self, family: int, values: np.ndarray) -> np.ndarray:
        """Give adjusted p-values, for values up to the family's observed one."""
        keys = self._keys(family, values) + _TIE_TOLERANCE
        return np.searchsorted(self.worst, keys, side="right") / len(self.worst)

    @property
    def pvalue(self) -> float:
        observed = enumerate(self.pool[-1, :, None])
        return float(min(self.adjusted(family, value)[0] for family, value in observed))

    @property
    def values(self) -> np.ndarray:
        """The first family's simulated values, read-only."""
        values = self.pool[:-1, 0].copy()
        values.flags.writeable = False
        return values

    def threshold(self, alpha: float) -> float:
        """Give the value that a lone family exceeds exactly when `pvalue <= alpha`."""
        possible = np.arange(1, len(self.pool) + 1) / len(self.pool)
        return float(np.sort(_reach(self.values))[-np.count_nonzero(possible <= alpha)])
