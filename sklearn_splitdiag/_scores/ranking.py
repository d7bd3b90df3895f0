"""Rank the models, take the luck out of the best, and pair their differences."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from .._exceptions import quote
from .intervals import Score
from .predictions import Candidate, Predictions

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


@dataclass(frozen=True, eq=False)
class Entry:
    """One model under one scoring.

    `final` is `tested`, unless it was moved to other rows. `luck` is that of the
    model's own search.
    """

    tested: Score
    final: Score
    luck: float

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
        self.scoring = self.scorings[0]
        self.settings: dict[Hashable, list[Score]] = {}
        self.tied: dict[Hashable, list[int]] = {}
        entries = {}
        for name, settings in predictions.models.items():
            entries[name] = self._entries(name, settings, move)
        order = sorted(entries, key=lambda name: -entries[name][self.scoring].expected)
        self.entries, self.reference = (
            {name: entries[name] for name in order},
            reference,
        )
        luck = self._luck_of_choice()
        # Without its luck, the best candidate may fall behind the reference.
        order.sort(key=lambda name: -luck[self.scoring][name][1])
        self.entries = {name: entries[name] for name in order}
        self.best, self.leader = order[0], entries[order[0]][self.scoring]
        self.table = self._table(luck)

    def _entries(
        self, name: Hashable, settings: Sequence[Candidate], move: Any
    ) -> dict[str, Entry]:
        keys = [None, *self.scorings] if None in settings[0] else self.scorings
        # A scoring that is listed twice is measured once.
        made = {
            id(f): Score(self.predictions, f) for one in settings for f in one.values()
        }
        scores = {key: [made[id(one[key])] for one in settings] for key in keys}
        subject = (
            "the model" if len(self.predictions.models) == 1 else f"model {name!r}"
        )
        for scoring in self.scorings:
            _require_score(scores[scoring][0], scoring, subject)
        final = {s: move(scores[s][0]) if move else scores[s][0] for s in self.scorings}
        levels = {
            key: np.array(
                [s.centre if key and np.isnan(s.score) else s.score for s in of]
            )
            for key, of in scores.items()
        }
        luck = luck_of_picking(scores, levels, self.rng)
        if None in scores:
            self.settings[name] = taken, *_ = scores[None]
            near = [k for k in _contenders(scores[None], levels[None], 0) if k]
            # Any of them might have won, so the level is Bonferroni's over all of them.
            level = 1 - (1 - self.confidence) / max(len(near), 1)
            self.tied[name] = [
                k
                for k in sorted(near, key=lambda k: -levels[None][k])
                if levels[None][k] + scores[None][k].reach_from(taken, level)[1]
                >= taken.score
            ]
        return {
            s: Entry(
                scores[s][0],
                final[s],
                luck[keys[0] if scores[s] == scores[keys[0]] else s][0],
            )
            for s in self.scorings
        }

    def _luck_of_choice(self) -> dict[str, dict[Hashable, tuple[float, float]]]:
        """Give each model's luck and its estimate, by scoring."""
        names = [k for k in self.entries if k is None or k != self.reference] or [
            self.reference
        ]
        entries = {s: [self.entries[name][s] for name in names] for s in self.scorings}
        luck = luck_of_picking(
            {s: [entry.final for entry in of] for s, of in entries.items()},
            {s: np.array([one.expected for one in of]) for s, of in entries.items()},
            self.rng,
        )
        found: dict[str, Any] = {scoring: {} for scoring in self.scorings}
        for scoring, own in found.items():
            of_candidates, most = dict(zip(names, luck[scoring], strict=True)), np.inf
            for name, of in self.entries.items():
                taken = of_candidates.get(name, 0.0)
                estimate = of[scoring].final.possible(of[scoring].expected - taken)
                if scoring == self.scoring and name in of_candidates:
                    # Rounding must not put a close second first.
                    estimate = most = min(estimate, most)
                own[name] = taken, estimate
        return found

    def _table(self, luck: Mapping[str, Mapping[Hashable, Any]]) -> pd.DataFrame:
        """Give a row for each scoring and model, from `score` to `estimate`."""
        base, count = self.reference, len(self.entries) - 1
        if base is None:
            # Any pair might have been the one shown.
            base, count = self.best, comb(len(self.entries), 2)
        for_pairs, lines = 1 - (1 - self.confidence) / max(count, 1), []
        for scoring in self.scorings:
            best, of_best = self.entries[base][scoring], luck[scoring][base][1]
            for name, (own, estimate) in ((k, luck[scoring][k]) for k in self.entries):
                final = (entry := self.entries[name][scoring]).final
                low, high = final.interval(self.confidence, entry.luck + own)
                gap, reach = entry.expected - best.expected, np.zeros(2)
                if entry is not best:
                    reach = final.reach_from(best.final, for_pairs)
                scale = final.measured.scale
                most = abs(scale.factor) if scale.is_share else np.inf
                ends = np.clip(gap + reach * [-1, 1], -most, most)
                figures = [
                    *_inside(estimate, low, high),
                    *_inside(estimate - of_best, *ends),
                ]
                if entry.tested.is_spoilt_by_pooling:
                    figures = [np.nan] * len(figures)
                lines.append([name, scoring, entry.tested.score, *figures])
        columns = ["model", "scoring", "score", *ESTIMATES, *DIFFERENCES]
        table = pd.DataFrame(lines, columns=columns)
        # Keys such as 1 and 0.5 keep their types.
        return table.assign(model=pd.Series([line[0] for line in lines], dtype=object))


def check_reference(reference: Hashable, models: Mapping[Any, Any]) -> None:
    if reference is not None and reference not in list(models):
        raise ValueError(
            f"reference must name one of the models, {quote(models)}; got "
            f"{reference!r}."
        )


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


def _inside(value: float, low: float, high: float) -> tuple[float, float, float]:
    return value, min(low, value), max(high, value)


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
    deciding, luck = (
        next(iter(scores)),
        {k: np.zeros(len(v)) for k, v in levels.items()},
    )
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
        sums = [np.bincount(batches, m.scale.slope(m.loss) * m.influence) for m in of]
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
