"""Cross-validate models once: their ranking, and what their fits must tell the user."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import Pipeline

from .._display.words import counted
from .._exceptions import quote
from .._findings.finding import Finding
from .._pilots.scorer import Scorer
from . import remarks
from .fitting import Fitted, Request, fit_folds
from .new_rows import NewRows
from .predictions import Predictions, subject_of
from .ranking import Ranking
from .searches import any_search, splits_by_groups
from .seen import check_stopping_rows


def evaluate(
    models: Mapping[Any, Any],
    request: Request,
    confidence: float,
    rng: np.random.Generator,
    *,
    blanked: Sequence[Hashable] = (),
    settings: Mapping[Hashable, list[Any]] | None = None,
) -> "Evaluation":
    """Fit each model once on each fold, and say what score to expect of it.

    `blanked` names the columns that are constant in X, and must be so in X_new.
    `settings` is for a second run, and has any that each search must keep to.
    """
    splits, new_rows = request.splits, None
    if request.X_new is not None:
        tests = [split.test for split in splits]
        new_rows = NewRows(splits[0].dataset, tests, request.X_new, rng, blanked)
        request = replace(request, X_new=new_rows.X)
    fitted = {}
    for name, model in models.items():
        kept = None if settings is None else settings.get(name, [])
        fitted[name] = fit_folds(model, subject_of(name, models), request, kept)
    predictions = Predictions(splits, {k: one.candidates for k, one in fitted.items()})
    if request.scoring is None:
        require_one_meaning(predictions, models)
    move = new_rows.move if new_rows else None
    ranking = Ranking(predictions, confidence, rng, move, request.reference)
    return Evaluation(request, ranking, fitted, new_rows)


def require_one_meaning(predictions: Predictions, models: Mapping[Any, Any]) -> None:
    """Refuse to rank models by their own scores, if those measure different things."""
    meanings = {}
    for name, (taken, *_) in predictions.models.items():
        scorer = taken[scoring := next(filter(None, taken))][0].scorer
        # A search's function is told by its identity, which a worker's copy lacks.
        own = getattr(any_search(models[name]), "scoring", None)
        function = (Scorer.of(own, None).metric or own) if callable(own) else None
        meanings[name] = scoring, scorer.meaning(models[name]), function
    if len(set(meanings.values())) > 1:
        raise ValueError(
            "The models cannot be ranked by their own scores, which measure different "
            f"things: {quote(meanings)} give {quote(m[1] for m in meanings.values())}. "
            "Pass one scoring for all."
        )


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Models that were fitted on folds, and ranked."""

    request: Request
    ranking: Ranking
    fitted: dict[Hashable, Fitted]
    new_rows: NewRows | None = None

    @property
    def n_fits(self) -> int:
        return sum(one.n_fits for one in self.fitted.values())

    def reported(self, name: Hashable, scoring: str) -> float:
        """Give scikit-learn's own figure: a search's, or the mean of the folds."""
        mean = self.ranking.entries[name][scoring].tested.score
        return self.fitted[name].reported.get(scoring, mean)

    @property
    def folds(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"fold": k, "model": name, "n_train": len(s.train), "n_test": len(s.test)}
            | {
                key: one.tested.scores[k]
                for key, one in self.ranking.entries[name].items()
            }
            for name in self.fitted
            for k, s in enumerate(self.request.splits)
        )

    @cached_property
    def _remarks(self) -> list[Finding | str]:
        return [one for name in self.ranking.entries for one in self._remarks_on(name)]

    @property
    def findings(self) -> list[Finding]:
        found = (one for one in self._remarks if isinstance(one, Finding))
        return list({finding.message: finding for finding in found}.values())

    @property
    def obstacle(self) -> str:
        """Says why these fits give no estimate, or is empty."""
        if any(found.kind == "early_stopping" for found in self.findings):
            return "Every fold stops on test rows, so none shows the true score."
        obstacles = dict.fromkeys(one.obstacle for one in self.fitted.values())
        return " ".join(obstacles).strip()

    @property
    def notes(self) -> list[str]:
        own = (one for one in self._remarks if isinstance(one, str))
        return [*remarks.notes(self.ranking), *own]

    @property
    def methods(self) -> list[str]:
        is_nested = self.fitted[self.ranking.best].is_nested
        nested = ["The search was repeated within each fold (nested folds)."]
        return [*nested * is_nested, *remarks.methods(self.ranking)]

    def _remarks_on(self, name: Hashable) -> Iterator[Finding | str]:
        one, predictions = self.fitted[name], self.ranking.predictions
        subject, dataset = one.subject, predictions.dataset
        for scoring, entry in self.ranking.entries[name].items():
            yield from remarks.undefined(entry.tested, scoring, subject)
        if one.stopped_early:
            params = self.request.params
            yield from check_stopping_rows(predictions, params, one.model, subject)
        if any_search(one.model) is not None:
            yield from self._remarks_on_search(name, one)
        if dataset.weights is not None and one.model is not None:
            yield (
                f"The weights weigh the score, and {subject} was fitted with them."
                if one.weighs_fit
                else f"The weights weigh the score, but {subject} was fitted without "
                "them, since its fit does not take or request sample_weight."
            )

    def _remarks_on_search(
        self, name: Hashable, one: Fitted
    ) -> Iterator[Finding | str]:
        search = f"The search of {one.subject}".removesuffix(" of the model")
        predictions = self.ranking.predictions
        if one.chose_a_failure:
            yield Finding(
                kind="undefined",
                title="The search picks a setting that fails",
                harm=f"{search} reports no real score. The estimate is for its best "
                "setting that works.",
                fact="Its error_score beats the scores of the settings that work.",
                remedy="Leave error_score at NaN.",
            )
        elif one.settings and np.isnan((taken := self.ranking.settings[name][0]).score):
            yield Finding(
                kind="undefined",
                title="The search could not rank its settings",
                harm=f"{search} tunes nothing: it takes its first setting, and the "
                "estimate is for that one.",
                fact=remarks.why_undefined(taken),
                remedy="Give the search larger folds, or a scoring that single rows "
                "have, such as 'neg_mean_squared_error' or 'accuracy'.",
            )
        if one.reads_y is None:
            yield (
                "It could not be checked whether the steps before the search learn "
                "from y. If they do, put the whole pipeline inside the search."
            )
        elif one.reads_y:
            yield Finding(
                kind="selection",
                title="Steps that learn from y before the search",
                harm=f"The best_score_ of {one.subject} is too high. The estimate fits "
                "every step within the folds.",
                fact="A step that comes before the search in the pipeline learns from "
                "y or resamples by it, on all rows, before the search cuts its folds.",
                remedy="Put the whole pipeline inside the search, not the search "
                "inside the pipeline.",
            )
        if one.failures:
            yield (
                f"{search} did not judge {len(one.failures):,} of its "
                f"{counted(len(one.failures) + len(one.settings), 'setting')}, which "
                f"failed. {Counter(one.failures).most_common(1)[0][0]}."
            )
        if one.obstacle or not one.is_nested:
            return
        yield (
            f"{search} was run again inside each of the "
            f"{counted(len(predictions.splits), 'fold')}, which took "
            f"{counted(one.n_fits, 'fit')}. A grid or a randomized search needs only "
            "one run if you give the folds to the search, and no cv to audit_score."
        )
        groups, inner = predictions.dataset.groups, any_search(one.model)
        is_forward = predictions.is_forward or isinstance(inner.cv, TimeSeriesSplit)
        # A search's own folds were searched for leaks already.
        is_judged = self.request.tunes
        recur = groups and len(groups[1]) < len(groups[0])
        if recur and not (is_forward or is_judged or splits_by_groups(inner)):
            yield Finding(
                kind="column",
                title="Inner folds that ignore the groups",
                harm=f"{search} favours settings that memorise groups, so the model "
                "may do worse on new groups than it could.",
                fact="Its inner folds put rows of one group on both sides.",
                remedy="Give the search cv=GroupKFold(5). The groups then reach it.",
                columns=tuple(predictions.dataset.roles.get("groups", ())),
            )


def describe_model(model: Any) -> str:
    """Name a model by its steps, and by the search that tunes it."""
    if isinstance(model, Pipeline):
        steps = (step for _, step in model.steps if step not in (None, "passthrough"))
        return ", then ".join(map(describe_model, steps))
    name = type(model).__name__
    if any_search(model) is None or not hasattr(model, "estimator"):
        return name
    return f"{describe_model(model.estimator)}, tuned by {name}"
