"""The formulas by which people encode a category, from its rows' y."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit


@dataclass(frozen=True, eq=False)
class Levels:
    """The size of each level, and the mean and variance of y in it and overall."""

    n: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    median: np.ndarray
    overall_mean: float
    overall_variance: float

    @classmethod
    def of(
        cls, codes: np.ndarray, y: np.ndarray, size: int, medians: bool = False
    ) -> "Levels":
        overall = y.mean()
        n, centred = np.bincount(codes, minlength=size), y - overall
        mean = np.bincount(codes, centred, size) / n
        variance = np.bincount(codes, centred**2, size) / n - mean**2
        median = np.full(size, np.nan)
        if medians:
            median = (
                pd.Series(y).groupby(codes).median().reindex(range(size)).to_numpy()
            )
        return cls(
            n, mean + overall, variance, median, overall, centred @ centred / len(y)
        )

    def take(self, levels: np.ndarray, n_merged: np.ndarray | int = 1) -> "Levels":
        mean, variance, median = (
            a[levels] for a in (self.mean, self.variance, self.median)
        )
        return replace(
            self,
            n=self.n[levels] / n_merged,
            mean=mean,
            variance=variance,
            median=median,
        )


@dataclass(frozen=True)
class Formula:
    """A level's mean, drawn to a `prior` by a `weight`, and put through a `link`."""

    words: str
    weight: Callable[[Levels], np.ndarray]
    link: str = ""
    prior: float | None = None

    def __call__(self, levels: Levels) -> tuple[np.ndarray, np.ndarray]:
        """Give each level's value, and how fast that changes with its mean."""
        prior = levels.overall_mean if self.prior is None else self.prior
        weight = self.weight(levels)
        centre = levels.median if self.words == "median" else levels.mean
        value = prior + weight * (centre - prior)
        if self.link == "log odds":
            return np.log(value / (1 - value)), weight / (value * (1 - value))
        return (np.log(value), weight / value) if self.link else (value, weight)


def _by_size(smoothing: float, levels: Levels) -> np.ndarray:
    return levels.n / (levels.n + smoothing)


def _by_variance(levels: Levels) -> np.ndarray:
    """The default of scikit-learn's TargetEncoder."""
    return 1 / (1 + levels.variance / (levels.n * levels.overall_variance))


def _by_sigmoid(middle: float, width: float, levels: Levels) -> np.ndarray:
    """That of category_encoders' TargetEncoder."""
    return expit((levels.n - middle) / width)


def usual_formulas(is_share: bool, smoothings: Sequence[float]) -> list[Formula]:
    links: list[tuple[str, float | None]] = [("", None)]
    if is_share:
        links += [("", 0.5), ("log odds", None), ("log odds", 0.5)]
    plain = partial(_by_size, 0)
    return [
        *(
            Formula(
                f"smoothed {link or 'mean'}" if m else link or "mean",
                partial(_by_size, m),
                link,
                prior,
            )
            for link, prior in links
            for m in smoothings
        ),
        Formula("smoothed mean", _by_variance),
        *(
            Formula("smoothed mean", partial(_by_sigmoid, *s))
            for s in ((20, 10), (1, 1))
        ),
        Formula("log of the mean", plain, "log"),
        Formula("median", plain),
    ]
