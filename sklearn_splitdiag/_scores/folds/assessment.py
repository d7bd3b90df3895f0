"""Cross-validate one model, or repeat a search on its own folds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn import clone

from ..._permutation.workers import Workers
from ..new_rows import NewRows
from .fitting import Fitter, FoldFit, advice_on_failure, unsuited
from .intervals import CrossValidated, OnNewRows
from .luck import contenders, luck_of_best
from .metadata import Metadata
from .scorings import Key, read_scorings
from .searches import (
    Candidates,
    any_search,
    choose,
    count_fits,
    own_search,
    reads_y_before_search,
)
from .tested_rows import TestedRows


@dataclass(frozen=True, eq=False)
class Request:
    """What all models are evaluated on."""

    X: Any
    y: Any
    tested: TestedRows
    new_rows: NewRows | None
    scoring: Any
    params: Mapping[str, Any]
    tunes_on_these_folds: bool
    confidence: float
    rng: np.random.Generator
    workers: Workers


@dataclass(frozen=True, eq=False)
class Tuning:
    """What a search on its own folds came to. `failures` has each one's error.

    `best` is the setting that it takes. If it took that on other folds, one that is
    `better` on these may exist.
    """

    n_settings: int
    best: dict[str, Any]
    tied: list[dict[str, Any]]
    failures: list[str]
    by: CrossValidated
    better: dict[str, Any] | None


@dataclass(frozen=True, eq=False)
class ModelFolds:
    """One model's results by the name of each scoring, the deciding one first.

    `reported` holds a `best_score_` that took a run of its own, as it is not the mean
    of these folds. `final` has the results for X_new, if given, and else the same ones.
    """

    model: Any
    subject: str
    results: dict[str, CrossValidated]
    n_fits: int
    weighs_fit: bool
    luck: dict[str, float] = field(default_factory=dict)
    tuning: Tuning | None = None
    reported: dict[str, float] = field(default_factory=dict)
    final: Mapping[str, CrossValidated] = field(default_factory=dict)
    # Whether steps before a search read y, and so see the search's test rows.
    reads_y: bool = False

    @property
    def is_nested(self) -> bool:
        return self.tuning is None and any_search(self.model) is not None

    def without_search(self, scoring: str) -> float:
        result = self.results[scoring]
        if not (luck := self.luck.get(scoring)):
            return result.plain
        return min(result.plain, result.possible(result.centre - luck))

    def expected(self, scoring: str) -> float:
        """Give the estimate, as it would be if this were the only model."""
        shift = self.final[scoring].centre - self.results[scoring].centre
        return self.without_search(scoring) + shift


def assess(
    model: Any, subject: str, request: Request, picked: dict[str, Any] | None = None
) -> ModelFolds:
    tunes = request.tunes_on_these_folds
    if tunes and own_search(model) is not None:
        found = _assess_search(model, subject, request, picked)
    else:
        found = _assess_whole(model, subject, request)
        if tunes and found.is_nested:
            reads_y = reads_y_before_search(model, request.tested.X, request.params)
            found = replace(found, reads_y=reads_y)
    differs_from_own_run = found.reads_y or found.is_nested
    if tunes and differs_from_own_run and not _asks_other(any_search(model), request):
        found = _with_own_run(found, request)
    final, new = found.results, request.new_rows
    if new is not None:
        final = {name: OnNewRows(result, new) for name, result in final.items()}
    return replace(found, final=final)


def _asks_other(search: Any, request: Request) -> bool:
    """Whether the scoring asked for is not the one that the search goes by."""
    return request.scoring not in (None, search.scoring)


def _assess_whole(model: Any, subject: str, request: Request) -> ModelFolds:
    scorers = read_scorings(request.scoring, model)
    (fits,), metadata = _fit(Candidates.whole(model), scorers, subject, request)
    results = _named(_results(fits, request), subject)
    n_fits = sum(fit.n_fits for fit in fits)
    return ModelFolds(model, subject, results, n_fits, metadata[0].weighs_fit)


def _fit(
    candidates: Candidates, scorers: Any, subject: str, request: Request
) -> tuple[list[list[FoldFit]], list[Metadata]]:
    dataset, search = request.tested.dataset, candidates.search
    metadata = [
        Metadata.of(estimator, scorers, request.params, dataset, candidates.prefix)
        for estimator in candidates.estimators
    ]
    fitter = Fitter(
        subject,
        candidates.estimators,
        metadata,
        scorers,
        request.X,
        request.y,
        dataset.n_rows,
        advice_on_failure(dataset),
        request.new_rows and request.new_rows.X,
    )
    workers = request.workers
    if search is not None:
        fitter = replace(
            fitter,
            forgives=search.error_score != "raise",
            scores_training=callable(search.refit) and search.return_train_score,
        )
        workers = replace(workers, n_jobs=workers.n_jobs or search.n_jobs)
    return fitter.fit_all(request.tested.splits, workers), metadata


def _results(fits: list[FoldFit], request: Request) -> dict[Key, CrossValidated]:
    """Gather one candidate's folds, by scorer."""
    return {
        key: CrossValidated([fit.scored[key] for fit in fits], request.tested)
        for key in fits[0].scored
    }


def _named(
    results: dict[Key, CrossValidated], subject: str
) -> dict[str, CrossValidated]:
    """Name the results as the user sees them, and refuse any that has no number."""
    named = {}
    for key, result in results.items():
        name = key.name or result.folds[0].outputs.scorer.name
        if not np.isfinite(result.centre):
            problems = (fold.problem for fold in result.folds if fold.problem)
            raise unsuited(subject, name, next(problems, f"It gives {result.score}"))
        named[name] = result
    return named


def _with_own_run(found: ModelFolds, request: Request) -> ModelFolds:
    """Run the search as the user does, for its `best_score_`."""
    model, dataset = clone(found.model), request.tested.dataset
    params = Metadata.of(model, {}, request.params, dataset).fit
    model.fit(request.tested.X, request.y, **params)
    score = getattr(any_search(model), "best_score_", None)
    reported = {} if score is None else {next(iter(found.results)): float(score)}
    return replace(found, reported=reported, n_fits=found.n_fits + count_fits(model))


def _assess_search(
    model: Any, subject: str, request: Request, picked: dict[str, Any] | None
) -> ModelFolds:
    candidates = Candidates.of_search(model, request.tested.X, request.params, picked)
    search = candidates.search
    scorers = read_scorings(search.scoring, search.estimator, tunes=True)
    if asks_other := _asks_other(search, request):
        scorers |= read_scorings(request.scoring, search.estimator)
    fits, metadata = _fit(candidates, scorers, subject, request)
    failures = [next((f.failure for f in of if f.failure), "") for of in fits]
    if all(failures):
        raise ValueError(f"Every setting of the search failed. {failures[0]}.")
    keys = [*fits[failures.index("")][0].scored]
    # The scorer that decides comes first.
    keys.sort(key=lambda key: (not key.tunes, key.name != search.refit))
    figures = _figures(fits, keys, failures)
    best = leader = choose(candidates, figures)
    if picked is not None:
        best = [*map(repr, candidates.settings)].index(repr(picked))
    if failures[best]:
        raise ValueError(f"The search chose a setting that fails. {failures[best]}.")
    winner = _results(fits[best], request)
    shown = [key for key in keys if key.tunes != asks_other]
    results = _named({key: winner[key] for key in shown}, subject)

    near = contenders(figures[_figure(keys[0])].mean(axis=1), best, winner[keys[0]])
    if best != leader:
        # It has not won on these folds, so they hold no luck of it.
        near = near[:1]
    of_near = [winner, *(_results(fits[k], request) for k in near[1:])]
    rivals = {key: [own[key] for own in of_near] for key in keys}
    luck = _luck(candidates, figures, near, rivals, request.rng)
    tuning = Tuning(
        len(fits),
        candidates.settings[best],
        [candidates.settings[near[k]] for k in _tied(rivals[keys[0]], request)],
        [failure for failure in failures if failure],
        winner[keys[0]],
        None if best == leader else candidates.settings[leader],
    )
    return ModelFolds(
        model,
        subject,
        results,
        len(fits) * len(fits[0]),
        metadata[best].weighs_fit,
        {name: luck[key] for name, key in zip(results, shown, strict=True)},
        tuning,
        reads_y=candidates.reads_y,
    )


def _figure(key: Key) -> str:
    return f"test_{key.name or 'score'}"


def _figures(
    fits: list[list[FoldFit]], keys: list[Key], failures: list[str]
) -> dict[str, np.ndarray]:
    """Give what `cv_results_` is made of, each as candidates × folds."""
    own = [key for key in keys if key.tunes]
    names = [*map(_figure, own), *fits[failures.index("")][0].figures]
    values = np.full((len(names), len(fits), len(fits[0])), np.nan)
    for k, failure in enumerate(failures):
        for fold, fit in enumerate(() if failure else fits[k]):
            scores = [fit.scored[key].outputs.score for key in own]
            values[:, k, fold] = [*scores, *fit.figures.values()]
    return dict(zip(names, values, strict=True))


def _luck(
    candidates: Candidates,
    figures: dict[str, np.ndarray],
    near: np.ndarray,
    rivals: dict[Key, list[CrossValidated]],
    rng: np.random.Generator,
) -> dict[Key, float]:
    deciding = next(iter(rivals))

    def pick(errors: Mapping[Key, np.ndarray]) -> np.ndarray:
        if not callable(candidates.search.refit):
            standing = [rival.score for rival in rivals[deciding]]
            return np.argmax(standing + errors[deciding], axis=1)
        picked = []
        for draw in range(len(errors[deciding])):
            moved = {name: values.copy() for name, values in figures.items()}
            for key in (key for key in rivals if key.tunes):
                moved[_figure(key)][near] += errors[key][draw, :, None]
            picked.append(np.argmax(near == choose(candidates, moved)))
        return np.array(picked)

    levels = {key: np.array([one.centre for one in of]) for key, of in rivals.items()}
    return luck_of_best(rivals, levels, pick, rng)


def _tied(rivals: list[CrossValidated], request: Request) -> list[int]:
    """List the rivals that may be as good as the first, best first."""
    best, *others = rivals
    # Any of them might have won, so the level is Bonferroni's over all of them.
    confidence = 1 - (1 - request.confidence) / max(len(others), 1)
    tied = [
        k
        for k, rival in enumerate(others, 1)
        if rival.score + rival.reach_from(best, confidence)[1] >= best.score
    ]
    return sorted(tied, key=lambda k: -rivals[k].score)
