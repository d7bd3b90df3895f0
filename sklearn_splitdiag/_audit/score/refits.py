"""Fit the user's models again with leaks closed: for the estimate, and for prices."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..._exceptions import describe, ignoring_warnings
from ..._findings.finding import Finding
from ..._leaks.closing import (
    ClosedSplits,
    Price,
    Pricer,
    close_leaks,
    with_conditions_priced,
    without_harmless_findings,
)
from ..._leaks.kind import LeakSearch
from ..._schemes.split import Split
from ..._scores.evaluation import Evaluation, evaluate
from ..._scores.intervals import Score
from ..._scores.searches import seeded
from ..._table.model import Column
from .folds import CheckedFolds


class Refits:
    """The models and their reported run, and a count of all further fits."""

    def __init__(self, models: Mapping[Any, Any], reported: Evaluation) -> None:
        self.models, self.reported, self.n_fits = models, reported, 0
        self.seeded = {name: seeded(model) for name, model in models.items()}
        self._settings = {name: one.settings for name, one in reported.fitted.items()}
        self._prices: dict[Hashable, Price] = {}
        splits = reported.request.splits
        self._keep(close_leaks([], splits), reported)

    def weigh(
        self, search: LeakSearch, folds: CheckedFolds, X_new: Any
    ) -> tuple[LeakSearch, ClosedSplits | None, Evaluation | None]:
        """Rank the leaks by their price, and close those that stay findings.

        Give the run that the estimate comes from too, unless there can be none.
        """
        if self.reported.obstacle:
            return search, ClosedSplits(reason=self.reported.obstacle), None
        disorder = folds.disorder_in_time()
        closed, expected = self.close([*search.findings, *disorder], X_new)
        if disorder or not (search.findings or search.conditions):
            return search, closed, expected
        pricer = Pricer(folds.seedless, self.price)
        # No other folds would make a trifle of a leak that doubles the loss.
        if expected and self._of(expected).rise_from(self._of(self.reported)) < 1:
            search = without_harmless_findings(search, pricer)
        if closed and not search.findings:
            closed, expected = None, self.reported
            if X_new is not None:
                as_reported = close_leaks([], folds.splits)
                expected = self._run(self.models, as_reported, self._settings, X_new)
        return with_conditions_priced(search, pricer), closed, expected

    def close(
        self, leaks: Sequence[Finding], X_new: Any = None
    ) -> tuple[ClosedSplits | None, Evaluation | None]:
        """Close leaks on the user's splits, and fit again unless that is impossible."""
        if not leaks:
            return None, self.reported
        if (closed := close_leaks(leaks, self.reported.request.splits)).reason:
            return closed, None
        # The user's search picks by its own folds, unless it must lose a column.
        settings = {} if closed.blanked and not closed.recomputes else self._settings
        try:
            expected = self._run(self.models, closed, settings, X_new)
        except ValueError as error:
            return ClosedSplits(
                reason="The model fails once the leak is closed, so follow the remedy "
                f"and run this again. {describe(error.__cause__ or error)}."
            ), None
        self._keep(closed, expected)
        return closed, expected

    def price(self, closed: ClosedSplits) -> Price:
        """Score each model, or the setting that its search picked, on these splits."""
        if (key := _key(closed)) not in self._prices:
            picks = {name: own[:1] for name, own in self._settings.items()}
            try:
                with ignoring_warnings():
                    self._prices[key] = self._of(self._run(self.seeded, closed, picks))
            except ValueError:
                self._prices[key] = Price()
        return self._prices[key]

    def _keep(self, closed: ClosedSplits, run: Evaluation) -> None:
        """Let a run serve as a price too, unless a model drew its own seed."""
        if all(self.seeded[name] is model for name, model in self.models.items()):
            self._prices[_key(closed)] = self._of(run)

    def _of(self, run: Evaluation) -> Price:
        ranking = run.ranking
        losses = [
            _loss(ranking.entries[name][scoring].tested)
            for name in self.models
            for scoring in ranking.scorings
        ]
        return Price(float(ranking.table["estimate"].iloc[0]), np.array(losses))

    def _run(
        self,
        models: Mapping[Hashable, Any],
        closed: ClosedSplits,
        settings: Mapping[Hashable, list[Any]],
        X_new: Any = None,
    ) -> Evaluation:
        """Fit on the closed splits, with the groups and time that they respect."""
        ranking = self.reported.ranking
        dataset = ranking.predictions.dataset
        if closed.groups is not None:
            inputs = replace(dataset.inputs, groups=(closed.groups,))
            dataset = replace(dataset, inputs=inputs)
        if closed.time is not None:
            dataset = replace(dataset, time=Column("time", "number", closed.time))
        request = replace(
            self.reported.request,
            X=closed.X_for if closed.recomputes else closed.X,
            splits=[Split(dataset, np.sort(a), np.sort(b)) for a, b in closed.splits],
            X_new=X_new,
            keeps_models=False,
        )
        options: dict[str, Any] = {"blanked": closed.blanked, "settings": settings}
        run = evaluate(models, request, ranking.confidence, ranking.rng, **options)
        self.n_fits += run.n_fits
        return run


def _key(closed: ClosedSplits) -> Hashable:
    sides = (np.sort(rows).tobytes() for pair in closed.splits for rows in pair)
    return frozenset(closed.blanked), len(closed.recomputes), *map(hash, sides)


def _loss(score: Score) -> float:
    """Give the distance from a perfect score, or NaN if that is not known."""
    scale, scorer = score.measured.scale, score.folds[0].scorer
    if not scale.is_replayed:
        return abs(score.centre - scale.score(0))
    if not getattr(scorer.metric, "__module__", "").startswith("sklearn.metrics"):
        return np.nan
    # scikit-learn's errors are 0 at best, and its other scores 1.
    loss = (scorer.sign > 0) - score.centre
    return loss if loss >= 0 else np.nan
