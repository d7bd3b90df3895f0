"""The audit of a score: fit the folds, check them, close any leak, and estimate."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator

from ..._exceptions import describe
from ..._leaks.closing import ClosedSplits, close_leaks
from ..._leaks.kind import Condition, LeakSearch
from ..._leaks.result import make_leaks
from ..._leaks.search import check_leaks, search_leaks
from ..._permutation.settings import Settings, as_random_state, least_simulations
from ..._schemes.split import Split
from ..._scores.evaluation import Evaluation, evaluate
from ..._scores.fitting import Request
from ..._scores.uncertainty import check_confidence
from ..._table.dataset import Dataset
from ..._table.model import Column
from .folds import (
    default_folds,
    given_folds,
    group_labels,
    implied_groups,
    own_cv,
    with_places,
)
from .remedies import for_own_folds
from .result import ScoreAudit
from .summary import summarise

_N_SIMULATIONS = 999


def audit_score(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    target: Any = None,
    cv: Any = None,
    scoring: Any = None,
    groups: Any = None,
    time: Any = None,
    coords: Any = None,
    degrees: bool = False,
    sample_weight: Any = None,
    X_new: Any = None,
    params: Mapping[str, Any] | None = None,
    leaks: Any = True,
    confidence: float = 0.95,
    alpha: float = 0.05,
    columns: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> ScoreAudit:
    """Cross-validate a model, and say what it will really score on new rows.

    It gives scikit-learn's own score, and the score to expect once the luck of a
    search is taken out and any leak is closed, with an interval. The folds are fitted
    once. Only a leak makes it fit them again.

    Parameters
    ----------
    model : estimator or dict of estimators
        An estimator, a pipeline or a search. It is cloned, and never changed.
    X : table
        Whatever the model takes: a frame, an array, a sparse matrix or texts.
    y : array-like, default=None
        The target.
    target : column name, position or a list of them, default=None
        The column of X that holds the target. It takes the place of y.
    cv : int, splitter or list of (train, test), default=None
        As in ``cross_val_score``. None takes a search's own folds, or else five that
        suit the rows: forward with `time`, spatial with `coords`, grouped with
        `groups`, and otherwise shuffled. Around a search, these are outer folds.
    scoring : str, callable, list or dict, default=None
        As in ``cross_validate``. None takes the model's or the search's own.
    groups : column names or array-like, default=None
        What a new row will be new in, such as the patient. A named column is kept
        from the model.
    time : column name or array-like, default=None
        When each row was seen, if new rows will be later ones.
    coords : column names or array-like, default=None
        Where each row was seen, if new rows will be other places on the map.
    degrees : bool, default=False
        Whether `coords` are longitude then latitude, and not plain distances.
    sample_weight : column name or array-like, default=None
        Weighs the score, and the fit if the model takes weights. A named column is
        kept from the model.
    X_new : table, default=None
        The unlabelled rows that will be predicted. The estimate is then for those,
        on the assumption that y follows X there as it does here.
    params : dict, default=None
        Passed to the model's ``fit``, as in ``cross_validate``.
    leaks : bool or list of kinds, default=True
        Whether to look for leaks, or the kinds to look for.
    confidence : float, default=0.95
        How often the interval should hold the true score.
    alpha, columns, n_jobs, random_state, verbose
        See :ref:`shared-options`. `n_jobs` spreads the fits too.

    Returns
    -------
    ScoreAudit

    See Also
    --------
    audit_split : Judges a training and a test table, without a model.
    estimate_score : Gives an interval for a model that is already fitted.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_splitdiag import audit_score
    >>> X, y = load_diabetes(return_X_y=True)
    >>> report = audit_score(Ridge(0.1), X, y, scoring="r2", random_state=0)
    >>> report.sound, report.low < report.estimate < report.high
    (True, True)
    """
    models = _read_models(model)
    kinds, confidence = check_leaks(leaks), check_confidence(confidence)
    settings = _settings(alpha, random_state, n_jobs, verbose)
    rng, params = np.random.default_rng(settings.entropy), dict(params or {})
    first = next(iter(models.values()))
    _require_target(first, y, target)
    if columns is None and isinstance(X, list) and X and isinstance(X[0], Mapping):
        columns = pd.DataFrame
    is_own = cv is None and (cv := own_cv(models)) is not None
    # A splitter that goes by time or by place says what the new rows will be.
    if coords is None and getattr(cv, "coords", None) is not None:
        coords, degrees = cv.coords, getattr(cv, "degrees", False)
    dataset = Dataset.read(
        X,
        y,
        target=target,
        groups=implied_groups(first, X, cv, params) if groups is None else groups,
        time=getattr(cv, "time", None) if time is None else time,
        coords=coords,
        degrees=degrees,
        weights=sample_weight,
        columns=columns,
    )
    dataset.inputs.require_rows()
    dataset = with_places(dataset, cv, X_new)

    if cv is None:
        state = as_random_state(random_state)
        folds = default_folds(first, dataset, settings, state)
    else:
        folds = given_folds(cv, first, dataset, settings)
    splits, search = folds.splits, LeakSearch()
    dataset = splits[0].dataset
    if kinds:
        search = search_leaks(splits, kinds, settings.entropy, settings.workers)
    to_close = [*search.findings, *folds.disorder_in_time()]
    closed = close_leaks(to_close, splits, rng) if to_close else None

    request = Request(
        X=dataset.X,
        splits=splits,
        scoring=scoring,
        params=params,
        groups=group_labels(dataset),
        tunes=is_own,
        workers=settings.workers,
        X_new=None if closed else X_new,
    )
    reported = evaluate(models, request, confidence, rng)
    if reported.obstacle:
        closed = ClosedSplits(reason=reported.obstacle)
    expected = None if closed else reported
    if closed and not closed.reason:
        try:
            expected = _without_leaks(models, reported, closed, X_new)
        except ValueError as error:
            closed = ClosedSplits(
                reason="The model fails once the leak is closed, so follow the remedy "
                f"and run this again. {describe(error.__cause__ or error)}."
            )
    # A search's own folds can leak too, which only the models show.
    inner = [found for found in reported.findings if found.kind in kinds]
    search = replace(
        search,
        findings=[*search.findings, *inner],
        conditions=[*search.conditions, *_if_frozen(models)],
    )
    if is_own:
        folds, search = for_own_folds(folds, search, model)
    found = make_leaks(search, splits) if kinds else None
    return summarise(folds, found, closed, reported, expected)


def _read_models(model: Any) -> dict[Hashable, Any]:
    models = (
        dict(model) if isinstance(model, Mapping) else {type(model).__name__: model}
    )
    if not models:
        raise ValueError("model is an empty dict. Pass at least one estimator.")
    for each in models.values():
        if not hasattr(each, "fit"):
            raise TypeError(
                "The first argument must be an estimator, or a dict of them; got a "
                f"{type(each).__name__}. Call audit_score(model, X, y). To judge a "
                "split without a model, call audit_split(X_train, X_test)."
            )
        if isinstance(each, type):
            raise TypeError(f"model is a class. Pass an instance: {each.__name__}().")
    return models


def _if_frozen(models: Mapping[Hashable, Any]) -> list[Condition]:
    """State what no folds can test, if a part of a model is never fitted again."""
    parts = (
        part
        for model in models.values()
        for part in (model, *getattr(model, "get_params", dict)().values())
    )
    if not any(isinstance(part, FrozenEstimator) for part in parts):
        return []
    how = (
        "A FrozenEstimator is not fitted again in the folds. If it has seen these "
        "rows, the score is too high: pass the estimator that it wraps."
    )
    return [Condition("the frozen model was fitted on other rows", how)]


def _require_target(model: Any, y: Any, target: Any) -> None:
    if isinstance(y, str):
        raise TypeError(f"y must hold the values. To name a column, pass target={y!r}.")
    if y is None and target is None and (is_classifier(model) or is_regressor(model)):
        raise ValueError(
            "The model needs a target. Pass y, or name its column of X with target=."
        )


def _settings(alpha: float, random_state: Any, n_jobs: Any, verbose: bool) -> Settings:
    count = _N_SIMULATIONS
    if isinstance(alpha, float) and 0 < alpha < 1:
        count = max(count, least_simulations(alpha))
    return Settings.of(alpha, count, random_state, n_jobs, verbose)


def _without_leaks(
    models: Mapping[Hashable, Any],
    reported: Evaluation,
    closed: ClosedSplits,
    X_new: Any,
) -> Evaluation:
    """Fit again on the closed splits, with the groups and time that they respect."""
    dataset = reported.ranking.predictions.dataset
    if closed.groups is not None:
        inputs = replace(dataset.inputs, groups=(closed.groups,))
        dataset = replace(dataset, inputs=inputs)
    if closed.time is not None:
        dataset = replace(dataset, time=Column("time", "number", closed.time))
    request = replace(
        reported.request,
        X=closed.X_for if closed.recomputes else closed.X,
        splits=[Split(dataset, np.sort(a), np.sort(b)) for a, b in closed.splits],
        X_new=X_new,
    )
    # The user's search picks by its own folds, unless it must lose a column.
    picks_afresh = closed.blanked and not closed.recomputes
    settings = (
        {} if picks_afresh else {k: f.settings for k, f in reported.fitted.items()}
    )
    confidence, rng = reported.ranking.confidence, reported.ranking.rng
    return evaluate(
        models, request, confidence, rng, blanked=closed.blanked, settings=settings
    )
