"""The audit of a score: fit the folds, check them, close any leak, and estimate."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator

from ..._findings.finding import Finding
from ..._leaks.kind import LeakSearch
from ..._leaks.result import make_leaks
from ..._leaks.search import accepting, check_leaks, search_leaks
from ..._leaks.snippets import Call, with_code
from ..._permutation.settings import Settings, least_simulations
from ..._scores.evaluation import evaluate
from ..._scores.fitting import Request
from ..._scores.ranking import check_reference
from ..._scores.searches import any_search, last_step_prefix
from ..._scores.segments import read_by
from ..._scores.uncertainty import check_confidence
from ..._table.dataset import Dataset
from .folds import (
    CheckedFolds,
    default_folds,
    given_folds,
    group_labels,
    implied_groups,
    own_cv,
    with_places,
)
from .refits import Refits
from .reliance import measure_reliance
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
    by: Any = None,
    reference: Hashable = None,
    leaks: Any = True,
    accept: Any = None,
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
    once. Only a leak or a condition makes it fit them again, to measure what that
    costs: see :ref:`ranks`.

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
    by : column names, array-like or True, default=None
        Segments to score apart, such as regions. A named column stays in X. True
        searches for weak segments.
    reference : key of the models, default=None
        The model that differences are taken from, such as the one in use. It is then
        no candidate. By default, the best.
    leaks : bool or list of kinds, default=True
        Whether to look for leaks, or the kinds to look for.
    accept : column names or positions, default=None
        Columns that you vouch for: they are known when you predict, and their values
        recur. They and the entities that they mark draw no finding or condition.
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
    options = _options_passed(locals())
    models = _read_models(model)
    kinds, confidence = check_leaks(leaks), check_confidence(confidence)
    settings = _settings(alpha, random_state, n_jobs, verbose)
    rng, params = np.random.default_rng(settings.entropy), dict(params or {})
    check_reference(reference, models)
    first = next(iter(models.values()))
    _require_target(first, y, target)
    if columns is None and isinstance(X, list) and X and isinstance(X[0], Mapping):
        columns = pd.DataFrame
    is_own = cv is None and (cv := own_cv(models)) is not None
    # A splitter that goes by time or by place says what the new rows will be.
    if coords is None and getattr(cv, "coords", None) is not None:
        coords, degrees = cv.coords, getattr(cv, "degrees", False)
        options |= {"coords": coords, "degrees": degrees}
    if time is None and getattr(cv, "time", None) is not None:
        time = options["time"] = cv.time
    dataset = Dataset.read(
        X,
        y,
        target=target,
        groups=implied_groups(first, X, cv, params) if groups is None else groups,
        time=time,
        coords=coords,
        degrees=degrees,
        weights=sample_weight,
        columns=columns,
    )
    dataset.inputs.require_rows()
    dataset = accepting(with_places(dataset, cv, X_new), accept)
    segments = read_by(by, dataset)

    if cv is None:
        folds = default_folds(first, dataset, settings, random_state)
    else:
        folds = given_folds(cv, first, dataset, settings)
    splits, dataset = folds.splits, folds.splits[0].dataset
    search = _search(folds, kinds, settings) if kinds else LeakSearch()
    request = Request(
        X=dataset.X,
        splits=splits,
        scoring=scoring,
        params=params,
        groups=group_labels(dataset),
        tunes=is_own,
        workers=settings.workers,
        # The new rows may lack what leaks, so only a closed run predicts them.
        X_new=None if search.findings or folds.disorder_in_time() else X_new,
        keeps_models=True,
        reference=reference,
    )
    reported = evaluate(models, request, confidence, rng)
    refits = Refits(models, reported)
    search, closed, expected = refits.weigh(search, folds, X_new)
    # A search's own folds can leak too, which only the models show.
    inner = [replace(found, certainty="demonstrated") for found in reported.findings]
    findings = [*search.findings, *(found for found in inner if found.kind in kinds)]
    conditions = [*search.conditions, *_if_frozen(models)]
    search = replace(search, findings=findings, conditions=conditions)
    call = Call(options, _giving_cv(model) if is_own else ())
    checks = tuple(with_code(folds.checks.findings, dataset, call))
    folds = replace(folds, checks=replace(folds.checks, findings=checks))
    found = make_leaks(search, splits, call) if kinds else None
    reliance = measure_reliance(reported, (expected or reported).ranking.best)
    n_fits = reported.n_fits + refits.n_fits + reliance.n_fits
    return summarise(
        folds, found, closed, reported, expected, reliance, n_fits, segments
    )


def _search(
    folds: CheckedFolds, kinds: Sequence[str], settings: Settings
) -> LeakSearch:
    """Search folds that no seed chose, and give examples that cross the user's own."""
    search = search_leaks(folds.seedless, kinds, settings.workers)

    def crossing(found: Finding) -> Finding:
        if found.pairs is None or not folds.are_random:
            return found
        test, train = found.pairs.T
        crosses = [
            np.isin(test, s.test) & ~np.isin(train, s.test) for s in folds.splits
        ]
        return replace(found, pairs=found.pairs[np.any(crosses, axis=0)])

    return replace(search, findings=[*map(crossing, search.findings)])


def _giving_cv(model: Any) -> list[str]:
    """Spell the lines that give each of the user's searches the folds `cv`."""
    named = {"model": model}
    if isinstance(model, Mapping):
        named = {f"model[{key!r}]": each for key, each in model.items()}
    return [
        f"{name}.set_params({last_step_prefix(each)}cv=cv)"
        for name, each in named.items()
        if any_search(each) is not None
    ]


def _options_passed(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Give the options that differ from their defaults, for a remedy to repeat."""
    return {
        name: value
        for name, default in (audit_score.__kwdefaults__ or {}).items()
        if type(value := arguments[name]) is not type(default) or value != default
    }


def _read_models(model: Any) -> dict[Hashable, Any]:
    models = model if isinstance(model, Mapping) else {type(model).__name__: model}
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
    return dict(models)


def _if_frozen(models: Mapping[Hashable, Any]) -> list[Finding]:
    """State what no folds can test, if a part of a model is never fitted again."""
    parts = (
        part
        for model in models.values()
        for part in (model, *getattr(model, "get_params", dict)().values())
    )
    if not any(isinstance(part, FrozenEstimator) for part in parts):
        return []
    frozen = Finding(
        kind="frozen",
        certainty="possible",
        condition="the frozen model was fitted on other rows",
        fact="A FrozenEstimator is not fitted again in the folds. If it has seen these "
        "rows, the score is too high: pass the estimator that it wraps.",
    )
    return [frozen]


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
