"""Recognise a search for settings, and what its model's `fit` must be given."""

from collections.abc import Iterator, Mapping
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


def _steps_before_search(model: Any) -> Iterator[Any]:
    if isinstance(model, Pipeline):
        yield from (step for _, step in model.steps[:-1] if hasattr(step, "fit"))
        yield from _steps_before_search(model[-1])


def check_preparation(model: Any, X: Any, y: Any) -> tuple[bool | None, Any]:
    """Say whether the steps before a search read y, and give them fitted on all rows.

    A signature does not show that, but a shuffled y does. None means that the steps
    cannot be fitted alone, or give something else at every fit.
    """
    steps = list(_steps_before_search(model))
    if not steps or any(hasattr(step, "fit_resample") for step in steps):
        return bool(steps), None
    head = clone(make_pipeline(*steps, "passthrough"))
    unseeded = (key for key, value in head.get_params().items() if value is None)
    head.set_params(**{key: 0 for key in unseeded if key.endswith("random_state")})
    rows, rng = np.arange(count_rows(X, "X")), np.random.default_rng(0)

    def output(steps: Any, order: np.ndarray) -> pd.DataFrame:
        made = steps.fit_transform(
            copy_of(X), None if y is None else take_rows(y, order)
        )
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
    is_ranker = type(model).__name__.endswith("Ranker")
    return (
        np.asarray(X["qid"]) if is_ranker and "qid" in (column_names(X) or ()) else None
    )


def requests(consumer: Any, method: str, name: str) -> bool:
    return bool(get_routing_for_object(consumer).consumes(method, [name]))


def splits_by_groups(search: Any) -> bool:
    return search is not None and requests(search.cv, "split", "groups")


def fit_params(
    model: Any, scorer: Any, params: Mapping[str, Any], dataset: Dataset, groups: Any
) -> tuple[dict[str, Any], bool]:
    """Add the groups and the weights where they are taken. Say if the weights are."""
    added, keyword, prefix = {}, None, last_step_prefix(model)
    if get_config()["enable_metadata_routing"]:
        if requests(model, "fit", "groups") or requests(scorer, "score", "groups"):
            added["groups"] = groups
        else:
            # They were for the splitter, whose folds are listed already.
            params = {key: value for key, value in params.items() if key != "groups"}
        if dataset.weights is not None and requests(model, "fit", WEIGHTS):
            keyword = WEIGHTS
    else:
        if splits_by_groups(any_search(model)):
            added[f"{prefix}groups"] = groups
        keyword = None if dataset.weights is None else _weights_keyword(model)
    added |= {keyword: dataset.weights} if keyword else {}
    return {k: v for k, v in added.items() if v is not None} | dict(params), bool(
        keyword
    )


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
