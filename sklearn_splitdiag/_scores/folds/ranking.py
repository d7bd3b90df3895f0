"""Rank the models, and give each score with its interval and its paired difference."""

from collections.abc import Hashable, Mapping
from math import comb

import numpy as np
import pandas as pd

from .assessment import ModelFolds
from .luck import contenders, luck_of_best


def score_table(
    ranked: Mapping[Hashable, ModelFolds],
    scorings: list[str],
    confidence: float,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Give a row for each scoring and model. The best model must come first."""
    best, lines = next(iter(ranked.values())), []
    luck = _luck_of_choice(list(ranked.values()), scorings, rng)
    # Any pair might have been the one shown, so the level is Bonferroni's over all.
    for_pairs = 1 - (1 - confidence) / max(comb(len(ranked), 2), 1)
    for scoring in scorings:
        of_best = best.expected(scoring) - luck[scoring]
        for name, one in ranked.items():
            final, expected = one.final[scoring], one.expected(scoring)
            # A close second has been about as lucky, and cannot end above the best.
            is_capped = one is best or scoring == scorings[0]
            own_luck = max(expected - of_best, 0) if is_capped else 0
            estimate = final.possible(expected - own_luck)
            low, high = final.interval(confidence, one.luck.get(scoring, 0) + own_luck)
            gap, down, up = expected - best.expected(scoring), 0.0, 0.0
            if one is not best:
                down, up = final.reach_from(best.final[scoring], for_pairs)
            result, without_search = one.results[scoring], one.without_search(scoring)
            if result.is_spoilt_by_pooling:
                estimate = low = high = gap = np.nan
            lines.append(
                {
                    "model": name,
                    "scoring": scoring,
                    "score": one.reported.get(scoring, result.score),
                    "estimate": estimate,
                    "low": min(low, estimate),
                    "high": max(high, estimate),
                    "difference": gap,
                    "difference_low": gap - down,
                    "difference_high": gap + up,
                    "plain": one.reported.get(scoring, result.plain),
                    "without_search": without_search,
                    "without_choice": final.possible(without_search - own_luck),
                }
            )
    return pd.DataFrame(lines)


def _luck_of_choice(
    ranked: list[ModelFolds], scorings: list[str], rng: np.random.Generator
) -> dict[str, float]:
    first = scorings[0]
    levels = {s: np.array([one.expected(s) for one in ranked]) for s in scorings}
    near = contenders(levels[first], 0, ranked[0].final[first])
    return luck_of_best(
        {s: [ranked[k].final[s] for k in near] for s in scorings},
        {s: levels[s][near] for s in scorings},
        lambda errors: np.argmax(levels[first][near] + errors[first], axis=1),
        rng,
    )
