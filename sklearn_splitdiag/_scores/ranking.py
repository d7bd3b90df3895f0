"""Rank the models, take the luck out of the best, and pair their differences."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from .._exceptions import quote
from .intervals import Score
from .predictions import Predictions

ESTIMATES = ["estimate", "low", "high"]
DIFFERENCES = ["difference", "difference_low", "difference_high"]
_DRAWS = 400
# Sums over this many batches of units show how the candidates' errors go together.
_MOST_BATCHES = 1024
# A candidate that is this many standard errors behind had no chance to be picked.
_OUT_OF_REACH = 3
_REMEDIES = {
    "pos_label": "Name the positive class, with make_scorer(..., pos_label=...).",
    "sample_weight": "Choose a scoring that takes sample_weight, or leave the weights "
    "out.",
    "": "Choose a scoring that suits the model and y, or test more rows at a time.",
}


@dataclass(eq=False)
class Entry:
    """One model under one scoring.

    `final` is `tested`, unless it was moved to other rows. `luck` is that of the
    model's own search. `estimate` also lacks that of being picked among the models.
    """

    tested: Score
    final: Score
    luck: float
    estimate: float = np.nan

    @property
    def without_search(self) -> float:
        tested = self.tested
        if not self.luck:
            return tested.plain
        return min(tested.plain, tested.possible(tested.centre - self.luck))

    @property
    def expected(self) -> float:
        """The estimate, as it would be if this were the only model."""
        return self.without_search + (self.final.centre - self.tested.centre)

    @property
    def optimism(self) -> float:
        """What the choice among the models takes off the estimate, if there is one."""
        return (self.expected - self.estimate) * (not self.tested.is_spoilt_by_pooling)


class Ranking:
    """All that follows from predictions alone. The models are listed best first.

    `move` may carry a model's score over to other rows. `settings` has each search's
    scores by the scoring that it picks by, and `tied` the places of those that may be
    as good as the first, best first. A `reference` is no candidate: differences are
    taken from it, and it adds no luck.
    """

    def __init__(
        self,
        predictions: Predictions,
        confidence: float,
        rng: np.random.Generator,
        move: Callable[[Score], Score] | None = None,
        reference: Hashable = None,
    ) -> None:
        self.predictions, self.confidence, self.rng = predictions, confidence, rng
        first, *others = (settings[0] for settings in predictions.models.values())
        self.scorings = [s for s in first if s and all(s in one for one in others)]
        self.scoring, self.reference = self.scorings[0], reference
        self.settings: dict[Hashable, list[Score]] = {}
        self.tied: dict[Hashable, list[int]] = {}
        entries = {name: self._entries(name, move) for name in predictions.models}
        order = sorted(entries, key=lambda name: -entries[name][self.scoring].expected)
        self._take_out_luck({name: entries[name] for name in order})
        # Without its luck, the best candidate may fall behind the reference.
        order.sort(key=lambda name: -entries[name][self.scoring].estimate)
        self.entries = {name: entries[name] for name in order}
        self.best, self.leader = order[0], entries[order[0]][self.scoring]
        self.table = self._table()

    def _entries(self, name: Hashable, move: Any) -> dict[str, Entry]:
        predictions, settings = self.predictions, self.predictions.models[name]
        keys = [None, *self.scorings] if None in settings[0] else self.scorings
        # A scoring that is listed twice is measured once.
        made = {id(f): Score(predictions, f) for one in settings for f in one.values()}
        scores = {key: [made[id(one[key])] for one in settings] for key in keys}
        levels = {k: np.array([_level(s, k) for s in of]) for k, of in scores.items()}
        for scoring in self.scorings:
            _require_score(scores[scoring][0], scoring, predictions.subject(name))
        final = {s: move(scores[s][0]) if move else scores[s][0] for s in self.scorings}
        luck = luck_of_picking(scores, levels, self.rng)
        if None in scores:
            self.settings[name] = scores[None]
            self.tied[name] = _tied(scores[None], levels[None], self.confidence)
        same = {s: keys[0] if scores[s] == scores[keys[0]] else s for s in final}
        return {s: Entry(scores[s][0], final[s], luck[same[s]][0]) for s in final}

    def _take_out_luck(self, entries: dict[Hashable, dict[str, Entry]]) -> None:
        """Give each model its estimate. They come best first."""
        picked = [of for k, of in entries.items() if k is None or k != self.reference]
        picked = picked or [entries[self.reference]]
        scores = {s: [of[s].final for of in picked] for s in self.scorings}
        levels = {s: np.array([of[s].expected for of in picked]) for s in self.scorings}
        for entry in (entry for of in entries.values() for entry in of.values()):
            entry.estimate = entry.final.possible(entry.expected)
        for s, luck in luck_of_picking(scores, levels, self.rng).items():
            for of, level in zip(picked, levels[s] - luck, strict=True):
                of[s].estimate = of[s].final.possible(level)
        # Rounding must not put a close second first.
        for ahead, behind in pairwise(of[self.scoring] for of in picked):
            behind.estimate = min(behind.estimate, ahead.estimate)

    def _table(self) -> pd.DataFrame:
        """Give a row for each scoring and model, from `score` to `estimate`."""
        base, count = self.reference, len(self.entries) - 1
        if base is None:
            # Any pair might have been the one shown.
            base, count = self.best, comb(len(self.entries), 2)
        lines = [
            [name, s, *self._figures(of[s], self.entries[base][s], count)]
            for s in self.scorings
            for name, of in self.entries.items()
        ]
        columns = ["model", "scoring", "score", *ESTIMATES, *DIFFERENCES]
        # Keys such as 1 and 0.5 keep their types.
        names = pd.Series([line[0] for line in lines], dtype=object)
        return pd.DataFrame(lines, columns=columns).assign(model=names)

    def _figures(self, entry: Entry, base: Entry, n_pairs: int) -> list[float]:
        final, scale = entry.final, entry.final.measured.scale
        low, high = final.interval(self.confidence, entry.luck + entry.optimism)
        ends = np.full(2, entry.expected - base.expected)
        if entry is not base:
            level = jointly(self.confidence, n_pairs)
            ends += final.reach_from(base.final, level) * [-1, 1]
        most = abs(scale.factor) * scale.most
        figures = _inside(entry.estimate, low, high)
        figures += _inside(entry.estimate - base.estimate, *ends.clip(-most, most))
        if entry.tested.is_spoilt_by_pooling:
            figures = [np.nan] * len(figures)
        return [entry.tested.score, *figures]


def jointly(confidence: float, count: int) -> float:
    """Give the level at which so many intervals hold together (Bonferroni)."""
    return 1 - (1 - confidence) / max(count, 1)


def _level(score: Score, scoring: str | None) -> float:
    """A search picks by the folds' mean. Elsewhere a missing one gives way."""
    return score.centre if scoring and np.isnan(score.score) else score.score


def _tied(scores: Sequence[Score], levels: np.ndarray, confidence: float) -> list[int]:
    near = [k for k in _contenders(scores, levels, 0) if k]
    # Any of them might have won, so the level is for all of them.
    level = jointly(confidence, len(near))
    highs = {k: levels[k] + scores[k].reach_from(scores[0], level)[1] for k in near}
    return sorted((k for k in near if highs[k] >= levels[0]), key=lambda k: -levels[k])


def check_reference(reference: Hashable, models: Mapping[Any, Any]) -> None:
    if reference is not None and reference not in list(models):
        wanted = f"reference must name one of the models, {quote(models)}"
        raise ValueError(f"{wanted}; got {reference!r}.")


def _require_score(score: Score, scoring: str, subject: str) -> None:
    """Refuse a scoring that has no value in any fold, nor on all of them together."""
    if np.isfinite(score.centre):
        return
    cause = next((f.problem for f in score.folds if f.problem), f"It is {score.score}")
    remedy = next(text for word, text in _REMEDIES.items() if word in cause)
    if remedy == _REMEDIES[""] and score.folds[0].scorer.metric is None:
        remedy = ""
    raise ValueError(
        f"There is no score, since {subject} cannot be scored by {scoring!r} on the "
        f"test rows. {cause}. {remedy}".strip()
    )


def _inside(value: float, low: float, high: float) -> list[float]:
    return [value, min(low, value), max(high, value)]


def _contenders(scores: Sequence[Score], levels: np.ndarray, best: int) -> np.ndarray:
    """List the candidates that might have done as well as one of them on other rows."""
    if len(scores) == 1 or np.isnan(levels[best]):
        return np.array([best])
    leader = scores[best]
    reach = _OUT_OF_REACH * (leader.centre - leader.interval(0.68)[0])
    return np.flatnonzero(levels >= levels[best] - reach)


def luck_of_picking(
    scores: Mapping[Any, Sequence[Score]],
    levels: Mapping[Any, np.ndarray],
    rng: np.random.Generator,
) -> dict[Any, np.ndarray]:
    """Give how far each candidate's level is too high, if the first scoring picks.

    Draw errors Z as the test rows would give them. The scores plus Z and the scores
    less Z are independent. So pick by the first, and the second is a fair score of the
    pick. To first order, that is picking on a bootstrap sample and scoring on the rows
    that it leaves out (Tsamardinos et al. 2018).
    """
    deciding = next(iter(scores))
    luck = {key: np.zeros(len(of)) for key, of in levels.items()}
    standing = levels[deciding]
    best = int(np.nan_to_num(standing, nan=-np.inf).argmax())
    if len(near := _contenders(scores[deciding], standing, best)) == 1:
        return luck
    units = scores[deciding][best].units
    measured = {key: [of[k].measure(units) for k in near] for key, of in scores.items()}
    replays = any(one.scale.is_replayed for of in measured.values() for one in of)
    batches = units.batches if replays else units.codes % _MOST_BATCHES
    normal = rng.standard_normal((_DRAWS // 2, batches.max() + 1))
    errors = {}
    for key, of in measured.items():
        sums = [np.bincount(batches, m.slope * m.influence) for m in of]
        errors[key] = np.vstack([normal, -normal]) @ np.nan_to_num(sums).T
    picked = np.argmax(standing[near] + errors[deciding], axis=1)
    # A pick that could not have been another has no luck, not even by rounding.
    if (near[picked] == best).all():
        return luck
    for key, error in errors.items():
        fair = levels[key][near][picked] - error[np.arange(_DRAWS), picked]
        luck[key][best] = np.fmax(levels[key][best] - fair.mean(), 0)
    # A close second has been about as lucky, and cannot end above the best.
    luck[deciding] = np.fmax(standing - (standing[best] - luck[deciding][best]), 0)
    return luck
