"""Read any `scoring` that `cross_validate` takes, as scorers of one number each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..._pilots.scorer import Scorer, call_with_target, final_estimator


class Key(NamedTuple):
    """Names a scorer. `name` is None if it is the only one, as in scikit-learn."""

    name: str | None
    tunes: bool = False


def read_scorings(scoring: Any, model: Any, tunes: bool = False) -> dict[Key, Scorer]:
    if isinstance(scoring, list | tuple | set):
        names = sorted(scoring, key=str) if isinstance(scoring, set) else scoring
        if not all(isinstance(name, str) for name in names):
            raise ValueError(
                f"A list of scorings must hold names; got {scoring!r}. Pass callables "
                "in a dict, each under a name of your choice."
            )
        scoring = {name: name for name in names}
    if not isinstance(scoring, Mapping):
        return {Key(None, tunes): Scorer.of(scoring, model)}
    if not scoring:
        raise ValueError("scoring is empty. Name a scoring, or pass None.")
    return {Key(name, tunes): Scorer.of(one, model) for name, one in scoring.items()}


@dataclass(frozen=True)
class _Entry:
    """One number of a scorer that returns a dict."""

    function: Callable[..., Any]
    name: str

    def __call__(self, model: Any, X: Any, y: Any = None, **params: Any) -> float:
        return call_with_target(self.function, model, X, y=y, **params)[self.name]


def entries(
    key: Key, scorer: Scorer, model: Any, X: Any, y: Any, params: dict[str, Any]
) -> dict[Key, Scorer]:
    """Split a callable by the keys of its dict. Only a call shows if it returns one."""
    if key.name is None and scorer.metric is None and not scorer.is_own:
        scores = call_with_target(scorer.function, model, X, y=y, **params)
        if isinstance(scores, Mapping):
            return {
                Key(name, key.tunes): Scorer(_Entry(scorer.function, name), name)
                for name in scores
            }
    return {key: scorer}


def identity(scorer: Scorer, model: Any) -> Any:
    """Give what is equal for two models only if their scores mean the same."""
    if scorer.is_own:
        return type(final_estimator(model)).score
    if scorer.metric is None:
        return scorer.function
    return scorer.metric, scorer.sign, repr(scorer.options)
