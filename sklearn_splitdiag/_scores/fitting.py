"""Have scikit-learn fit a model on the folds, and gather what was recorded."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import clone
from sklearn.base import is_classifier
from sklearn.model_selection import (
    GridSearchCV,
    ParameterGrid,
    RandomizedSearchCV,
    cross_validate,
)

from .._exceptions import describe, ignoring_warnings
from .._permutation.workers import Workers
from .._pilots.outputs import copy_of
from .._pilots.refits import indexable, is_pairwise
from .._pilots.scorer import read_scorings
from .._schemes.split import Split
from .._table.containers import take_rows
from . import searches
from .metrics import as_matrix
from .predictions import Candidate
from .recording import KEY, Record, Recorder
from .searches import any_search

# The result says these once, in place of a warning from each fold.
_UNDEFINED = (
    r"R\^2 score is not well-defined|Only one class|One or more of the \w+ scores"
)
# The first folds' models are kept until they test this many rows, or are this many.
KEPT_ROWS, _KEPT_MODELS = 1000, 40
_FAILED = Record(failure="The fit failed, and scikit-learn's warning has the error")


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    """What all models are fitted on. X may be a function of the training positions.

    If it `tunes`, the splits are a search's own, and else outer folds. `groups` are
    the user's own labels.
    """

    X: Any
    splits: Sequence[Split]
    scoring: Any = None
    params: Mapping[str, Any] = field(default_factory=dict)
    tunes: bool = False
    workers: Workers = field(default_factory=Workers)
    groups: Any = None
    X_new: Any = None
    reference: Any = None
    keeps_models: bool = False

    def fit_params(self, model: Any, scorer: Any) -> tuple[dict[str, Any], bool]:
        weights = self.splits[0].dataset.weights
        return searches.fit_params(model, scorer, self.params, weights, self.groups)


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    """One model's candidates, and what their fits showed.

    A search has the `settings` of its candidates, and the `failures` of its others.
    `reported` holds its own scores. `reads_y` is None if that could not be checked.
    """

    subject: str
    candidates: Sequence[Candidate]
    model: Any = None
    n_fits: int = 0
    weighs_fit: bool = False
    stopped_early: bool = False
    settings: list[dict[str, Any]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    reported: dict[str, float] = field(default_factory=dict)
    chose_a_failure: bool = False
    # The first folds' fitted models, if they were asked for and are no search's.
    estimators: list[Any] = field(default_factory=list)
    reads_y: bool | None = False
    # Why the candidates give no estimate, or nothing.
    obstacle: str = ""

    @property
    def is_nested(self) -> bool:
        return not self.settings and any_search(self.model) is not None


def fit_folds(
    model: Any, subject: str, request: Request, settings: list[Any] | None = None
) -> Fitted:
    """Fit a model on each fold. A search keeps to the first of any given `settings`."""
    try:
        fresh = clone(model)
    except RuntimeError as error:
        raise TypeError(
            f"There is no score, since {subject} cannot be copied. {error}. "
            "Pass that parameter as a tuple, or give it to fit with params=."
        ) from error
    dataset, search = request.splits[0].dataset, any_search(model)
    if search is None or not request.tunes:
        return _fit_whole(searches.for_outer_folds(model, dataset, 0), subject, request)
    X = request.X(np.arange(dataset.n_rows)) if callable(request.X) else request.X
    reads_y, head = searches.check_preparation(model, X, dataset.y)
    # A subclass may choose its candidates and its rows in any way.
    if type(search) in (GridSearchCV, RandomizedSearchCV) and not reads_y:
        found = _fit_search(fresh, head, subject, request, settings)
    else:
        found = _fit_nested(model, X if settings is None else None, subject, request)
    return replace(found, model=model, reads_y=reads_y)


def _fit_nested(model: Any, X: Any, subject: str, request: Request) -> Fitted:
    """Run a search inside each of its folds and, given X, as the user would too."""
    dataset, own = request.splits[0].dataset, clone(model)
    if X is not None:
        params, _ = request.fit_params(own, None)
        own.fit(copy_of(X), copy_of(dataset.y), **params)
    search = any_search(own)
    request = replace(request, scoring=request.scoring or any_search(model).scoring)
    try:
        nested = searches.for_outer_folds(model, dataset, len(request.splits))
        found = _fit_whole(nested, subject, request)
    except ValueError as error:
        if not hasattr(search, "best_params_"):
            raise
        # The user's own run has a score, so there is a report, without an estimate.
        # Any other error_score lets a setting that fails win.
        works = str(getattr(search, "error_score", np.nan)) in ("raise", "nan")
        winner = searches.with_setting(model, search.best_params_ if works else {})
        found = replace(
            _fit_whole(winner, subject, request),
            obstacle="The search fails within folds, so its luck cannot be taken out. "
            f"{describe(error.__cause__ or error)}.",
        )
    shown, reported = found.candidates[0], {}
    is_own = request.scoring == any_search(model).scoring
    if is_own and hasattr(search, "best_index_"):
        results = getattr(search, "cv_results_", {})
        reported = _reported(results, search.best_index_, shown)
    if is_own and hasattr(search, "best_score_"):
        reported[str(next(iter(shown)))] = float(search.best_score_)
    n_fits = found.n_fits + searches.count_fits(own) * (X is not None)
    return replace(found, reported=reported, n_fits=n_fits)


def _fit_whole(model: Any, subject: str, request: Request) -> Fitted:
    scorers = read_scorings(request.scoring, model)
    recorder = Recorder(model, {(False, key): one for key, one in scorers.items()})
    (records,), results, weighs_fit = _run(
        model, None, None, recorder, subject, request
    )
    first = getattr(any_search(model), "refit", None)
    return Fitted(
        model=model,
        subject=subject,
        candidates=[_candidate(records, False, first)],
        n_fits=sum(one.n_fits for one in records),
        weighs_fit=weighs_fit,
        stopped_early=records[0].stopped_early,
        estimators=results.get("estimator", []),
    )


def _fit_search(
    model: Any, head: Any, subject: str, request: Request, settings: list[Any] | None
) -> Fitted:
    search = any_search(model)
    refit, own, inner = search.refit, search.scoring, search.estimator
    if settings:
        grid = [{key: [value] for key, value in one.items()} for one in settings]
        search = GridSearchCV(
            inner, grid, error_score=search.error_score, n_jobs=search.n_jobs
        )
        model = searches.with_last_step(model, search)
    scorers = {(True, key): one for key, one in read_scorings(own, inner).items()}
    if asks_other := request.scoring not in (None, own):
        others = read_scorings(request.scoring, inner)
        scorers |= {(False, key): one for key, one in others.items()}
    search.return_train_score &= callable(refit)
    recorder = Recorder(inner, scorers, error_score=search.error_score)
    records, results, weighs_fit = _run(model, search, head, recorder, subject, request)

    failures = [next((r.failure for r in of if r.failure), "") for of in records]
    if all(failures):
        raise ValueError(f"Every setting of the search failed. {failures[0]}.")
    names = [name for picks, name in records[failures.index("")][0].outputs if picks]
    deciding = (refit if refit in names else names[0]) or "score"
    ranks = results[f"rank_test_{deciding}"]
    best = 0 if settings else int(refit(results) if callable(refit) else ranks.argmin())
    order = [
        k
        for k in sorted(range(len(ranks)), key=lambda k: (k != best, ranks[k]))
        if not failures[k]
    ]
    candidates = []
    for k in order:
        tuned = _candidate(records[k], True, refit)
        shown = _candidate(records[k], False, None) if asks_other else tuned
        candidates.append({None: next(iter(tuned.values())), **shown})
    return Fitted(
        subject=subject,
        candidates=candidates,
        n_fits=len(records) * len(records[0]),
        weighs_fit=weighs_fit,
        stopped_early=records[order[0]][0].stopped_early,
        settings=[results["params"][k] for k in order],
        failures=[failure for failure in failures if failure],
        reported={} if asks_other else _reported(results, best, candidates[0]),
        chose_a_failure=bool(failures[best]),
    )


def _candidate(records: list[Record], picks: bool, first: Any) -> dict[Any, Any]:
    """Gather one candidate's folds by the name of each scoring, `first` first."""
    names = [key for key in records[0].outputs if key[0] == picks]
    return {
        key[1] or records[0].outputs[key].scorer.name: [r.outputs[key] for r in records]
        for key in sorted(names, key=lambda key: key[1] != first)
    }


def _reported(
    results: Mapping[str, Any], best: int, shown: Candidate
) -> dict[str, float]:
    """Read a search's own scores. Only a single one goes by "score"."""
    names = [name for name in shown if name]
    keys = {
        n: f"mean_test_{n if f'mean_test_{n}' in results else 'score'}" for n in names
    }
    return {n: float(results[key][best]) for n, key in keys.items() if key in results}


def _run(
    model: Any,
    search: Any,
    head: Any,
    recorder: Recorder,
    subject: str,
    request: Request,
) -> tuple[list[list[Record]], dict[str, Any], bool]:
    """Give the records by candidate and fold, and what a search's results hold."""
    splits, workers = request.splits, request.workers
    dataset, total = splits[0].dataset, len(splits)
    if search is not None:
        search.set_params(cv=[], refit=False, n_jobs=workers.n_jobs or search.n_jobs)
        search.scoring = recorder
        total *= getattr(search, "n_iter", 0) or len(ParameterGrid(search.param_grid))
    params, weighs_fit = request.fit_params(model, recorder)
    tables, n_kept = [(request.X, splits)], 0
    if request.keeps_models and search is None:
        tested = np.cumsum([len(split.test) for split in splits[:_KEPT_MODELS]])
        n_kept = 1 + int(np.searchsorted(tested, KEPT_ROWS))
        parts = splits[:_KEPT_MODELS], splits[_KEPT_MODELS:]
        tables = [(request.X, part) for part in parts if part]
    if callable(request.X):
        tables = ((request.X(split.train), [split]) for split in splits)  # type: ignore[assignment]
    keys: list[Any] = []
    results, y = dict[str, Any](), indexable(dataset.y)
    # In threads, scikit-learn's tasks would leave each other's filters behind.
    with (
        warnings.catch_warnings(),
        ignoring_warnings(_UNDEFINED),
        workers.progress(f"Fitting {subject}", total) as bar,
        recorder.receiving(bar) as received,
    ):
        for X, own in tables:
            cv = [(split.train, split.test) for split in own]
            scorer = replace(recorder, elsewhere=_elsewhere(model, head, X, request))
            try:
                if search is None:
                    options = {"cv": cv, "scoring": scorer, "error_score": "raise"}
                    options |= {"params": params, "n_jobs": workers.n_jobs}
                    options["return_estimator"] = bool(n_kept and not keys)
                    found = cross_validate(model, indexable(X), y, **options)
                    keys += found[f"test_{KEY}"][:, None].tolist()
                    results.setdefault("estimator", found.pop("estimator", [])[:n_kept])
                    continue
                search.set_params(cv=cv, scoring=scorer)
                model.fit(indexable(X) if search is model else copy_of(X), y, **params)
            except Exception as error:
                raise ValueError(
                    f"There is no score, since {subject} failed on these folds. "
                    f"{describe(error)}.{_advice(model, error, request)}"
                ) from error
            results = {k: v for k, v in search.cv_results_.items() if KEY not in k}
            keys += [search.cv_results_[f"split{k}_test_{KEY}"] for k in range(len(cv))]
    records = [
        [received.get(key, _FAILED) for key in of] for of in zip(*keys, strict=True)
    ]
    if dataset.weights is not None:
        records = [[*map(_weighted, of, splits)] for of in records]
        results |= _weighted_results(records) if results else {}
    return records, results, weighs_fit


def _elsewhere(model: Any, head: Any, X: Any, request: Request) -> dict[str, Any]:
    """Give the other rows that each fit predicts, as the scored estimator has them."""
    tables = {} if request.X_new is None else {"new": request.X_new}
    if len(request.splits) == 1 and not (is_pairwise(model) or is_classifier(model)):
        tables["train"] = take_rows(X, request.splits[0].train)
    return {
        k: head.transform(copy_of(one)) if head else one for k, one in tables.items()
    }


def _weighted(found: Record, split: Split) -> Record:
    """Score again with `sample_weight=`, which scikit-learn gives to no scorer."""
    weights, y = np.asarray(split.dataset.weights)[split.test], split.dataset.y
    y = None if y is None else take_rows(y, split.test)
    with ignoring_warnings(_UNDEFINED):
        outputs = {
            k: replace(one, weights=weights).scored(y)
            for k, one in found.outputs.items()
        }
    return replace(found, outputs=outputs)


def _weighted_results(records: list[list[Record]]) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for key in {key for of in records for one in of for key in one.outputs if key[0]}:
        name = f"test_{key[1] or 'score'}"
        scores = np.array(
            [
                [r.outputs[key].score if r.outputs else np.nan for r in of]
                for of in records
            ]
        )
        ranks = pd.Series(-scores.mean(axis=1)).rank(method="min", na_option="bottom")
        results |= {f"split{k}_{name}": fold for k, fold in enumerate(scores.T)}
        results[f"mean_{name}"] = scores.mean(axis=1)
        results[f"std_{name}"] = scores.std(axis=1)
        results[f"rank_{name}"] = ranks.to_numpy(int)
    return results


def _advice(model: Any, error: Exception, request: Request) -> str:
    """Say what to do, but only where the cause is known."""
    dataset, text = request.splits[0].dataset, str(error).lower()
    names = dataset.roles.get("time")
    if names and ("datetime" in text or "timestamp" in text):
        return (
            f" If it cannot read the column {names[0]!r}, move that to the index of X, "
            "where time= finds it too, or drop it and pass its values as time=."
        )
    if "early stopping" in text:
        return (
            " Let it stop on a part of each fold's training rows: see the recipe for "
            "early stopping in the manual."
        )
    if "class" in text and is_classifier(model):
        y = pd.DataFrame(as_matrix(dataset.y))
        if any(y.iloc[s.train].nunique().lt(y.nunique()).any() for s in request.splits):
            remedy = (
                "start testing later" if dataset.time else "shuffle or stratify them"
            )
            return f" The training rows of some folds lack a class, so {remedy}."
    return ""
