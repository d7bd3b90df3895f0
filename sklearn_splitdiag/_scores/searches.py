"""Recognise a search for settings, and what its model's `fit` must be given."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn import clone, get_config
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GroupKFold, PredefinedSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._pilots.outputs import copy_of
from .._table.containers import column_names, count_rows, take_rows
from .._table.dataset import Dataset
from .metrics import as_matrix

_SPACES = "param_grid", "param_distributions", "search_spaces"
WEIGHTS = "sample_weight"
# Enough of a step's output to show that it changed.
_COMPARED_ROWS = 20


def any_search(model: Any) -> Any:
    """Give the search that a model is, or that its pipeline ends in, or None."""
    if isinstance(model, Pipeline):
        return any_search(model[-1])
    searches = hasattr(model, "cv") and any(hasattr(model, name) for name in _SPACES)
    return model if searches and not isinstance(model, FrozenEstimator) else None


def last_step_prefix(model: Any) -> str:
    """Give the prefix by which a pipeline passes a keyword to its final estimator."""
    if not isinstance(model, Pipeline):
        return ""
    return f"{model.steps[-1][0]}__{last_step_prefix(model[-1])}"


def with_last_step(model: Any, last: Any) -> Any:
    """Clone a model, with `last` in place of its final estimator."""
    name = last_step_prefix(model).removesuffix("__")
    return clone(model).set_params(**{name: last}) if name else last


def with_setting(model: Any, setting: Mapping[str, Any]) -> Any:
    """Clone a model, with its search replaced by one setting of what that tunes."""
    tuned = clone(any_search(model).estimator)
    return with_last_step(model, tuned.set_params(**clone(setting, safe=False)))


def seeded(model: Any) -> Any:
    """Give a model whose fits repeat: itself, if it has no seed that is left open."""
    options = model.get_params().items() if hasattr(model, "get_params") else ()
    seeds = {k: 0 for k, v in options if k.endswith("random_state") and v is None}
    return clone(model).set_params(**seeds) if seeds else model


def count_fits(fitted: Any) -> int:
    """Count the fits that went into a fitted model, a search's inner ones included."""
    results = getattr(search := any_search(fitted), "cv_results_", {})
    return 1 + len(results.get("mean_fit_time", ())) * getattr(search, "n_splits_", 0)


def for_outer_folds(model: Any, dataset: Dataset, n_folds: int) -> Any:
    """Clone a model, so that any search in it can run on a part of the rows."""
    search = any_search(model := clone(model))
    if getattr(search, "refit", True) is False:
        names = search.scoring
        has_several = isinstance(names, list | tuple | set | dict)
        search.set_params(refit=next(iter(names)) if has_several else True)
    if n_folds and isinstance(search.cv, list | tuple | PredefinedSplit):
        # Those positions are the whole table's.
        count = max(n_folds, 2)
        search.set_params(cv=count if dataset.groups is None else GroupKFold(count))
    return model


def preparing_steps(model: Any) -> list[Any]:
    """Give the steps of a pipeline that come before its final estimator."""
    if not isinstance(model, Pipeline):
        return []
    own = [step for _, step in model.steps[:-1] if hasattr(step, "fit")]
    return own + preparing_steps(model[-1])


def check_preparation(model: Any, X: Any, y: Any) -> tuple[bool | None, Any]:
    """Say whether the steps before a search read y, and give them fitted on all rows.

    A signature does not show that, but a shuffled y does. None means that the steps
    cannot be fitted alone, or give something else at every fit.
    """
    steps = preparing_steps(model)
    if not steps or any(hasattr(step, "fit_resample") for step in steps):
        return bool(steps), None
    head = seeded(clone(make_pipeline(*steps, "passthrough")))
    rows, rng = np.arange(count_rows(X, "X")), np.random.default_rng(0)

    def output(steps: Any, order: np.ndarray) -> pd.DataFrame:
        target = None if y is None else take_rows(y, order)
        made = steps.fit_transform(copy_of(X), target)
        return pd.DataFrame(as_matrix(take_rows(made, rows[:_COMPARED_ROWS])))

    def changes(order: np.ndarray) -> bool:
        try:
            pd.testing.assert_frame_equal(output(clone(head), order), own)
        except Exception:
            return True
        return False

    try:
        own = output(head, rows)
    except Exception:
        return None, None
    # One shuffle may choose the same few columns by chance.
    reads_y = y is not None and any(changes(rng.permutation(rows)) for _ in range(2))
    return None if reads_y and changes(rows) else reads_y, head


def queries_of(model: Any, X: Any) -> Any:
    """Give the column `qid`, in which XGBoost's ranker reads each row's query."""
    has_queries = type(model).__name__.endswith("Ranker")
    has_queries = has_queries and "qid" in (column_names(X) or ())
    return np.asarray(X["qid"]) if has_queries else None


def requests(consumer: Any, method: str, name: str) -> bool:
    return bool(get_routing_for_object(consumer).consumes(method, [name]))


def splits_by_groups(search: Any) -> bool:
    return search is not None and requests(search.cv, "split", "groups")


def fit_params(
    model: Any, scorer: Any, params: Mapping[str, Any], weights: Any, groups: Any
) -> tuple[dict[str, Any], bool]:
    """Add the groups and the weights where they are taken. Say if the weights are."""
    params, keyword, has_weights = dict(params), None, weights is not None
    if get_config()["enable_metadata_routing"]:
        offered = params if groups is None else {"groups": groups} | params
        params = {
            key: value
            for key, value in offered.items()
            if requests(model, "fit", key)
            or requests(scorer, "score", key)
            # The groups were for the splitter, whose folds are listed already.
            or not (key == "groups" or value is groups)
        }
        keyword = WEIGHTS if has_weights and requests(model, "fit", WEIGHTS) else None
    else:
        if groups is not None and splits_by_groups(any_search(model)):
            params.setdefault(f"{last_step_prefix(model)}groups", groups)
        keyword = _weights_keyword(model) if has_weights else None
    return ({keyword: weights} if keyword else {}) | params, bool(keyword)


def _weights_keyword(model: Any) -> str | None:
    """Give the keyword under which `fit` takes weights, without metadata routing."""
    if isinstance(model, Pipeline):
        # Resampled rows no longer match their weights.
        if any(hasattr(step, "fit_resample") for _, step in model.steps):
            return None
        keyword = _weights_keyword(model[-1])
        return keyword and f"{model.steps[-1][0]}__{keyword}"
    # Searches and TransformedTargetRegressor pass any keyword on.
    if any_search(model) is not None:
        return _weights_keyword(model.estimator)
    if getattr(model, "regressor", None) is not None:
        return _weights_keyword(model.regressor)
    # A model that is made of others takes weights only if all of them do.
    members = [member for _, member, *_ in getattr(model, "estimators", ())]
    takes = bool(members) or has_fit_parameter(model, WEIGHTS)
    members += [getattr(model, name, None) for name in ("estimator", "final_estimator")]
    inner = (_weights_keyword(one) for one in members if hasattr(one, "fit"))
    return WEIGHTS if takes and all(each == WEIGHTS for each in inner) else None
