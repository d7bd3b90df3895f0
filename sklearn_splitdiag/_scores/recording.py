"""A scorer that records what it scores, while scikit-learn fits, routes and picks."""

import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from sklearn import get_config
from sklearn.metrics import check_scoring
from sklearn.utils import metadata_routing as routing

from .._exceptions import describe
from .._pilots.outputs import Outputs, StandIn, copy_of, record
from .._pilots.scorer import Scorer, call_with_target
from .searches import WEIGHTS, count_fits
from .seen import stopped_early

# The one more score under which scikit-learn files each record's number.
KEY = "splitdiag_record"
# By run, what takes each record as it reaches this process.
_RECEIVERS: dict[str, Callable[[float, "Record"], None]] = {}

# Whether a search picks by the scorer, and its name. A single one has none.
Name = tuple[bool, str | None]


@dataclass(frozen=True, eq=False)
class Record:
    """What is kept of one fit. `failure` is the error that left it no outputs."""

    outputs: dict[Name, Outputs] = field(default_factory=dict)
    n_fits: int = 1
    stopped_early: bool = False
    failure: str = ""


class _Number(float):
    """A record's number. Its pickle carries the record back from a worker."""

    parts: tuple[str, Record]

    def __new__(cls, value: float, run: str, found: Record) -> "_Number":
        self = super().__new__(cls, value)
        self.parts = run, found
        if run in _RECEIVERS:
            _RECEIVERS[run](value, found)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _Number, (float(self), *self.parts)


@dataclass(frozen=True, eq=False)
class Recorder:
    """Scores by all of `scorers`, and asks the model for each output once."""

    estimator: Any
    scorers: Mapping[Name, Scorer]
    # Other tables that each fit predicts too, by name.
    elsewhere: Mapping[str, Any] = field(default_factory=dict)
    error_score: Any = "raise"
    run: str = field(default_factory=lambda: uuid.uuid4().hex)

    @contextmanager
    def receiving(self, bar: Any) -> Iterator[dict[float, Record]]:
        """Collect the records by their numbers, and count them on a progress bar."""
        records: dict[float, Record] = {}

        def receive(number: float, found: Record) -> None:
            bar.update(number not in records)
            records[number] = found

        _RECEIVERS[self.run] = receive
        try:
            yield records
        finally:
            del _RECEIVERS[self.run]

    def get_metadata_routing(self) -> Any:
        scorers = {
            f"scorer_{k}": check_scoring(self.estimator) if one.is_own else one.function
            for k, one in enumerate(self.scorers.values())
        }
        mapping = routing.MethodMapping().add(caller="score", callee="score")
        router = routing.MetadataRouter(owner="audit_score")
        return router.add(method_mapping=mapping, **scorers)

    def __call__(
        self, model: Any, X: Any, y: Any = None, sample_weight: Any = None, **more: Any
    ) -> dict[str, float]:
        params = more | ({} if sample_weight is None else {WEIGHTS: sample_weight})
        try:
            routed = self._routed(model, params)
            outputs = record_scorings(model, X, y, self.scorers, routed, self.elsewhere)
            found = Record(outputs, count_fits(model), stopped_early(model))
        except Exception as error:
            if self.error_score == "raise":
                raise
            found = Record(failure=describe(error))
        # A scorer that returns a dict and fails has no names, here as in scikit-learn.
        scores = dict.fromkeys(self.scorers, self.error_score) if found.failure else {}
        for name, one in found.outputs.items():
            is_forgiven = one.problem and self.error_score != "raise"
            scores[name] = self.error_score if is_forgiven else one.score
        named = {name or "score": one for (picks, name), one in scores.items() if picks}
        # A float holds 52 bits exactly.
        return named | {KEY: _Number(uuid.uuid4().int % 2**52, self.run, found)}

    def _routed(self, model: Any, params: dict[str, Any]) -> dict[Name, Any]:
        """Give each scorer the keywords that it requests or, without routing, takes."""
        if not get_config()["enable_metadata_routing"]:
            return {
                name: params if params and scorer.takes_weights(model) else {}
                for name, scorer in self.scorers.items()
            }
        routed = routing.process_routing(self, "score", **params)
        return {
            name: routed[f"scorer_{k}"]["score"] for k, name in enumerate(self.scorers)
        }


def record_scorings(
    model: Any,
    X: Any,
    y: Any,
    scorers: Mapping[Name, Scorer],
    params: Mapping[Name, Any],
    elsewhere: Mapping[str, Any],
) -> dict[Name, Outputs]:
    """Record each scorer, or each number of a single one that returns a dict."""
    responses: dict[str, Any] = {}
    stand_in, found = StandIn(model, X, responses), {}
    others = {key: StandIn(model, table, {}) for key, table in elsewhere.items()}
    for (picks, name), scorer in scorers.items():
        entries, own = {name: scorer}, params[picks, name]
        if name is None and scorer.metric is None and not scorer.is_own:
            # Only a call shows whether it returns a dict.
            trial = StandIn(model, rows := copy_of(X), responses)
            scores = call_with_target(scorer.function, trial, rows, y=y, **own)
            if isinstance(scores, Mapping):
                entries = {key: replace(scorer, name=key, entry=key) for key in scores}
        for key, entry in entries.items():
            found[picks, key] = record(stand_in, y, entry, own, others)
    return found
