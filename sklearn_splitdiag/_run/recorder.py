"""Record the outermost calls of a run, and change nothing about it."""

import inspect
import itertools
import threading
import weakref
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics

from .._exceptions import describe
from .._pilots.scorer import Scorer
from .._scores.seen import stopped_early
from .events import Call, Fit, Fold, Score, Splitting, caller, last_step, unfitted
from .scores import STOPPING, folds_of, merit, read_scorer, response
from .tables import Rows, Store
from .wrapping import LOSSES, SUMMARIES, Wrappers

# A handler yields once, for the result. If it returns before that, it does not know the
# call, and the calls within it count as outermost.
Handler = Generator[None, Any, None]


@dataclass
class _Scope:
    """A call in progress. One that `listens` keeps the folds and scores within it."""

    place: Any = None
    function: Any = None
    outer: Any = None
    listens: bool = False
    splitting: Any = None
    scores: list[Score] = field(default_factory=list)


class Recorder:
    """Its `events` are fits, calls, splits, scores, and the texts of its own errors."""

    def __init__(self, home: str) -> None:
        self.home, self.owner = home, threading.get_ident()
        self.events: list[Any] = []
        self.store, self.clock = Store(), itertools.count()
        self._scopes: dict[int, _Scope | None] = {}
        self._positions: dict[int, np.ndarray] = {}
        # By id, with a weak reference to tell when an id has passed to another object.
        self._known: dict[tuple[int, str], tuple[Any, Any]] = {}
        self.wrappers = Wrappers(self._observe, self._guard)

    def _guard(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Keep an error of ours from the script."""
        try:
            return work(*arguments)
        except StopIteration:
            pass
        except Exception as error:
            self.events.append(f"Recording failed with {describe(error)}.")
        return False

    @contextmanager
    def within(self, scope: _Scope | None = None) -> Iterator[None]:
        """Take the calls that this thread makes meanwhile for inner ones."""
        outer = self._scopes.get(thread := threading.get_ident())
        self._scopes[thread] = scope or _Scope()
        try:
            yield
        finally:
            self._scopes[thread] = outer

    def _observe(self, role: str, function: Any, args: Any, kwargs: Any) -> Any:
        __tracebackhide__ = True
        if (outer := self._scopes.get(threading.get_ident())) is None:
            is_helper = self._scopes.get(self.owner) is not None
            place = not is_helper and self._guard(caller, self.home)
        elif outer.listens and role != "score":
            place = role in ("metric", "split") and outer.place
        else:
            return function(*args, **kwargs)
        with self.within(scope := _Scope(place, function, outer)):
            if not place or role == "ignore":
                return function(*args, **kwargs)
            handler = self._handle(role, scope, args, kwargs)
            if self._guard(next, handler) is not False:
                result = function(*args, **kwargs)
                scope.listens = False
                self._guard(handler.send, result)
                made = role == "split" and scope.splitting
                return self._followed(result, made) if made else result
        return function(*args, **kwargs)

    def _handle(self, role: str, scope: _Scope, args: Any, kwargs: Any) -> Handler:
        """Give a handler the first three arguments, whatever their names."""
        names = [*inspect.signature(scope.function).parameters]
        given = dict(zip(names, args, strict=False)) | kwargs
        if role in ("holdout", "resample"):
            given = {"arrays": args, **kwargs}
        count = 2 + (role != "metric")
        leading = [given.pop(name, None) for name in [*names, "", ""][:count]]
        given = {name: value for name, value in given.items() if value is not None}
        yield from getattr(self, f"_{role}")(scope, given, *leading)

    def _rows(self, scope: _Scope, data: Any) -> Any:
        table = self.store.add(data, scope.place)
        return table and Rows(table, next(self.clock))

    def _remember(self, model: Any, fit: Fit | None, role: str = "fit") -> None:
        with suppress(TypeError):
            self._known[id(model), role] = weakref.ref(model), fit

    def _recall(self, model: Any, role: str = "fit") -> Any:
        reference, fit = self._known.get((id(model), role), (lambda: None, None))
        return fit if reference() is model else None

    def _begin(self, scope: _Scope, options: Any, model: Any, X: Any, y: Any) -> Any:
        """Set aside all that it takes to fit again, before a step can write to it."""
        if not (hasattr(model, "__dict__") and (X := self._rows(scope, X))):
            return None
        name, y = type(last_step(model)).__name__, self._rows(scope, y)
        fit = Fit(scope.place, name, unfitted(model), X, y)
        for name, value in options.items():
            if name in STOPPING:
                value = None
            elif getattr(value, "shape", ())[:1] == (len(X),):
                value = self._rows(scope, value)
            fit.options[name] = value
        return fit

    def _fit(self, scope: _Scope, given: Any, model: Any, X: Any, y: Any) -> Handler:
        self._remember(model, None)
        if not (fit := self._begin(scope, given, model, X, y)):
            return
        scope.listens = {"estimator", "cv", "refit"} <= vars(model).keys()
        result = yield
        fit.name = type(last := last_step(model)).__name__
        self.events.append(fit)
        for each in (model, vars(model).get("best_estimator_", model)):
            self._remember(each, fit)
        self._remember(last, fit, "importances")
        with suppress(ValueError, AttributeError):
            fit.merits["get_support"] = merit(last.get_support())
        for name in ("coef_", "scores_", "ranking_"):
            if isinstance(values := vars(last).get(name), np.ndarray):
                fit.merits[name] = merit(values, name)
        fit.stops = [r for X in _stopped_by(last, given) if (r := self._rows(scope, X))]
        if (method := scope.function.__name__) != "fit":
            is_pair = method == "fit_resample"
            self._call(scope, fit, method, fit.X, result[0] if is_pair else result)
        if scope.splitting and "best_index_" in vars(model):
            self._search(scope, fit, model)

    def _search(self, scope: _Scope, fit: Fit, search: Any) -> None:
        results, scorers, best = search.cv_results_, search.scorer_, search.best_index_
        scorers = scorers if isinstance(scorers, dict) else {"score": scorers}
        fit.settings = unfitted(search.best_params_)
        # Only the last round of a halving search is on the same rows.
        rounds = np.asarray(results.get("iter", [0] * len(results["params"])))
        for name in sorted(scorers, key=lambda name: name != search.refit):
            scorer = read_scorer(scorers[name], last_step(search))
            folds = [results[f"split{k}_test_{name}"] for k in range(search.n_splits_)]
            made = self._validated(scope, fit, scorer, np.transpose(folds))
            for k in (k for k in made if rounds[k] == rounds[best]):
                made[k].settings = unfitted(results["params"][k])
                made[k].is_shown = k == best
                self.events.append(made[k])

    def _validated(self, scope: _Scope, fit: Fit, scorer: Scorer, table: Any) -> Any:
        """Make a score of each row of folds' scores, with the outputs that gave it."""
        inner = (s for s in scope.scores if s.scorer.metric is scorer.metric)
        respond, splitting, made = partial(response, scorer), scope.splitting, {}
        bare, time = folds_of(fit, splitting, fit.y, None, respond), next(self.clock)
        for k in np.flatnonzero(np.isfinite(table).all(axis=1)) if bare else ():
            folds = [replace(f, value=v) for f, v in zip(bare, table[k], strict=True)]
            for f in folds:
                same = (s.folds[0] for s in inner if abs(s.value) == abs(f.value))
                f.output = next((g.output for g in same if len(g.y) == len(f.y)), None)
            made[k] = Score(fit.place, time, scorer, folds, table[k].mean(), splitting)
        return made

    def _validate(self, scope: _Scope, given: Any, model: Any, X: Any, y: Any) -> Any:
        fit = self._begin(scope, given.get("params", {}), model, X, y)
        scope.listens = True
        results = yield
        if not (fit and fit.y and scope.splitting):
            return
        if not isinstance(results, dict):
            self._call(scope, fit, given.get("method", "predict"), fit.X, results)
            self.events[-1].splitting = scope.splitting
            return
        scoring = given.get("scoring")
        for key in (key for key in results if key.startswith("test_")):
            name = key.removeprefix("test_")
            one = scoring[name] if isinstance(scoring, dict) else scoring
            one = name if isinstance(one, list | tuple | set) else one
            scorer, table = read_scorer(one, model), results[key][None]
            self.events += self._validated(scope, fit, scorer, table).values()

    def _call(self, scope: _Scope, fit: Fit, method: str, X: Rows, output: Any) -> None:
        if made := self._rows(scope, output):
            if made.table.index is None and len(made) == len(X):
                made.table.index = X.table.index
            self.events.append(Call(fit, method, X, made, scope.place))

    def _apply(self, scope: _Scope, given: Any, model: Any, X: Any, *_: Any) -> Handler:
        if (fit := self._recall(model)) and (X := self._rows(scope, X)):
            self._call(scope, fit, scope.function.__name__, X, (yield))

    def _importances(self, scope: _Scope, given: Any, model: Any, *_: Any) -> Handler:
        values = yield
        if (fit := self._recall(model, "importances")) and type(values) is np.ndarray:
            fit.merits[scope.function.__name__] = merit(values)

    def _score(self, scope: _Scope, given: Any, model: Any, X: Any, y: Any) -> Handler:
        if not (fit := self._recall(model)):
            return
        X, y, scope.listens = self._rows(scope, X), self._rows(scope, y), True
        value = yield
        if X and y and fit.y and np.ndim(value) == 0 and np.isfinite(value):
            scorer = read_scorer(None, model)
            fold = Fold(y, None, fit, fit.X, X, partial(response, scorer))
            for inner in (s for s in scope.scores if abs(s.value) == abs(value)):
                scorer = replace(inner.scorer, methods=scorer.methods)
                fold.output = inner.folds[0].output
            self.events.append(Score(scope.place, y.time, scorer, [fold], float(value)))

    def _metric(self, scope: _Scope, given: Any, y: Any, output: Any) -> Handler:
        value, output = (yield), given.pop("y_pred", output)
        name = SUMMARIES.get(scope.function.__name__, scope.function.__name__)
        if name != scope.function.__name__:
            # The score that it stands for is computed later, if it is needed.
            given = {k: given[k] for k in given.keys() & {"sample_weight"}}
            value = np.nan
        elif np.ndim(value) or not np.isfinite(value):
            return
        if "sample_weight" in given:
            given["sample_weight"] = np.array(given["sample_weight"], dtype=float)
        if (y := self._rows(scope, y)) and (output := self._rows(scope, output)):
            sign, metric = -1 if name.endswith(LOSSES) else 1, getattr(metrics, name)
            made = metrics.make_scorer(metric, greater_is_better=sign > 0, **given)
            parts = Scorer.of(made, None), [Fold(y, output)], sign * value
            scores = scope.outer.scores if scope.outer else self.events
            scores.append(Score(scope.place, y.time, *parts, sign=sign))

    def _split(self, scope: _Scope, given: Any, splitter: Any, X: Any, *_: Any) -> Any:
        result = yield
        if isinstance(result, Iterator) and X is not None:
            scope.splitting = Splitting(scope.place, next(self.clock), _count(X))
            if scope.outer:
                scope.outer.splitting = scope.splitting
            else:
                self.events.append(scope.splitting)

    def _followed(self, folds: Iterator[Any], splitting: Splitting) -> Iterator[Any]:
        """Note each fold as it is drawn, and no sooner."""
        while True:
            with self.within():
                if (fold := next(folds, None)) is None:
                    return
            self._guard(self._add_fold, splitting, fold)
            yield fold

    def _add_fold(self, splitting: Splitting, fold: Any) -> None:
        rows = np.arange(splitting.n_rows, dtype=np.min_scalar_type(splitting.n_rows))
        train, *_, test = (rows[side].copy() for side in fold)
        kept = (self._positions.setdefault(hash(s.tobytes()), s) for s in (train, test))
        splitting.folds.append((next(kept), next(kept)))

    def _holdout(self, scope: _Scope, given: Any, arrays: Any, *_: Any) -> Handler:
        scope.listens = True
        cut, rest = map(_count, (yield)[:2])
        if not (made := scope.splitting):
            made = Splitting(scope.place, next(self.clock), _count(arrays[0]))
            self._add_fold(made, (slice(cut), slice(cut, cut + rest)))
        made.tables = [rows for each in arrays if (rows := self._rows(scope, each))]
        self.events.append(made)

    def _rank(self, scope: _Scope, given: Any, *data: Any) -> Handler:
        result, model = (yield), None
        if isinstance(result, dict):
            result, data = result.get("importances_mean", ()), data[1:]
        else:
            model = partial(scope.function, **given)
        if X := self._rows(scope, data[0]):
            name, y = scope.function.__name__, self._rows(scope, data[1])
            self.events.append(Fit(scope.place, name, model, X, y))
            merits = merit(result[0] if isinstance(result, tuple) else result)
            self.events[-1].merits["function"] = merits

    def _resample(self, scope: _Scope, given: Any, arrays: Any, *rest: Any) -> Handler:
        yield
        if rest[0] is not False and arrays and (X := self._rows(scope, arrays[0])):
            self.events.append(Fit(scope.place, "resample", None, X))


def _count(data: Any) -> int:
    return data.shape[0] if hasattr(data, "shape") else len(data)


def _stopped_by(model: Any, options: dict[str, Any]) -> list[Any]:
    """Give the tables that chose when a model stops. Others were only reported on."""
    if not (names := [n for n in sorted(options) if n.endswith(STOPPING)]):
        return []
    sets, library = options[names[0]], type(model).__module__.partition(".")[0]
    if not (isinstance(sets, list) or ("eval_X" in names and type(sets) is tuple)):
        sets = [sets]
    stops = stopped_early(model) or "EarlyStopping " in repr(options.get("callbacks"))
    if library == "catboost":
        stops = any(map(model.get_all_params().get, ("use_best_model", "od_type")))
    tables = [each[0] if isinstance(each, tuple | list) else each for each in sets]
    # LightGBM stops on any of its sets, and the others on the last.
    return tables[0 if library == "lightgbm" else -1 :] if stops else []
