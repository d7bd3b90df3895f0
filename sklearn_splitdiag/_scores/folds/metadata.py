"""Decide which of `params`, the weights and the groups reach `fit` and each scorer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils import metadata_routing as routing
from sklearn.utils.validation import has_fit_parameter

from ..._pilots.scorer import Scorer
from ..._table.containers import take_rows
from ..._table.dataset import Dataset
from .scorings import Key
from .searches import any_search

WEIGHTS = "sample_weight"
# From this release on, a search gives the weights of its `fit` to its scorer too.
_SEARCHES_WEIGH_SCORES = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 7)


@dataclass(frozen=True)
class Metadata:
    """The keywords of one estimator's `fit` and of each scorer, for all rows."""

    fit: dict[str, Any]
    scorers: dict[Key, dict[str, Any]]
    weighs_fit: bool

    @classmethod
    def of(
        cls,
        model: Any,
        scorers: Mapping[Key, Scorer],
        params: Mapping[str, Any],
        dataset: Dataset,
        search_prefix: str = "",
    ) -> "Metadata":
        routes = sklearn.get_config()["enable_metadata_routing"]
        if routes:
            fit, of_scorers = _routed(model, scorers, params)
        else:
            weighs = _SEARCHES_WEIGH_SCORES and any(key.tunes for key in scorers)
            given = params.get(search_prefix + WEIGHTS) if weighs else None
            weights = {} if given is None else {WEIGHTS: given}
            fit, of_scorers = dict(params), dict.fromkeys(scorers, weights)
        if (groups := dataset.groups) is not None:
            if routes and _requests(model, "fit", "groups"):
                fit["groups"] = groups[1][groups[0]]
            elif splits_by_groups(any_search(model)):
                fit[f"{last_step_prefix(model)}groups"] = groups[0]
        keyword = None
        if dataset.weights is not None:
            weights = {WEIGHTS: dataset.weights}
            of_scorers = {key: own | weights for key, own in of_scorers.items()}
            if routes:
                keyword = WEIGHTS if _requests(model, "fit", WEIGHTS) else None
            else:
                keyword = _weights_keyword(model)
            if keyword:
                fit = {keyword: dataset.weights} | fit
        return cls(fit, of_scorers, keyword is not None)


def _requests(consumer: Any, method: str, name: str) -> bool:
    return bool(routing.get_routing_for_object(consumer).consumes(method, [name]))


def splits_by_groups(search: Any) -> bool:
    return search is not None and _requests(search.cv, "split", "groups")


def _routed(
    model: Any, scorers: Mapping[Key, Scorer], params: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[Key, dict[str, Any]]]:
    """Route as `cross_validate` does."""
    router = routing.MetadataRouter(owner="audit_score")
    to_fit, to_score = (
        routing.MethodMapping().add(caller="fit", callee=method)
        for method in ("fit", "score")
    )
    router.add(estimator=model, method_mapping=to_fit)
    names = {key: f"scorer_{number}" for number, key in enumerate(scorers)}
    for key, scorer in scorers.items():
        function = check_scoring(model) if scorer.is_own else scorer.function
        router.add(**{names[key]: function}, method_mapping=to_score)
    routed = routing.process_routing(router, "fit", **params)
    of_scorers = {key: dict(routed[name]["score"]) for key, name in names.items()}
    return dict(routed["estimator"]["fit"]), of_scorers


def last_step_prefix(model: Any) -> str:
    """Give the prefix by which a pipeline passes a keyword to its final estimator."""
    if not isinstance(model, Pipeline):
        return ""
    return f"{model.steps[-1][0]}__{last_step_prefix(model[-1])}"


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


def of_rows(params: Mapping[str, Any], rows: np.ndarray, n_rows: int) -> dict[str, Any]:
    """Cut down the keywords that have a value for each row, and leave the others."""

    def is_by_row(value: Any) -> bool:
        if isinstance(value, list | tuple):
            return len(value) == n_rows
        return tuple(getattr(value, "shape", ()))[:1] == (n_rows,)

    return {k: take_rows(v, rows) if is_by_row(v) else v for k, v in params.items()}
