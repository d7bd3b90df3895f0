"""Run a score's chain of steps again with clones, as it was or with faults mended."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, train_test_split

from .events import Call, Fit, Fold, Score, fresh, last_step
from .lineage import Lineage, Source, top
from .scores import STOPPING, merit
from .tables import Rows, UnknownError, hash_rows

# The folds that resampled rows are cut into anew. One such share stops a booster.
_FOLDS = 5
# Rounding may differ in a few rows.
_NEARLY_ALL = 0.99
_UNSEEN = "the table was changed on its way by code that cannot be replayed"


class Sides(NamedTuple):
    X: Any
    X_test: Any
    y: Any
    y_test: Any


def _refit(fit: Fit, X: Any, y: Any, rows: Any = None, method: str = "fit") -> Any:
    """Give a clone that was fitted from the same random state, and what that gave."""
    np.random.set_state(fit.state)  # noqa: NPY002
    model, options = fresh(fit.model), {}
    for name, value in fit.options.items():
        is_by_row = isinstance(value, Rows)
        options[name] = value.take(rows).data if is_by_row else deepcopy(value)
    return model, getattr(model, method)(*[X, y][: 1 + (y is not None)], **options)


def _made(call: Call, X: Any, y: Any, other: Any) -> tuple[Any, Any]:
    """Fit a step on X, and give its output for X and for another table."""
    first = call.method if call.method.startswith("fit") else "fit"
    step, output = _refit(call.fit, X, y, method=first)
    apply = getattr(step, call.method.removeprefix("fit_"))
    return apply(X) if first == "fit" else output, apply(other)


def _repeats(call: Call, y: Any) -> bool:
    own, other = _made(call, call.fit.X.data, y, call.X.data)
    again = own if call.method.startswith("fit") else other
    return np.mean(hash_rows(again) == call.output.hashes) > _NEARLY_ALL


def reads_y(call: Call) -> bool:
    """A signature does not show whether a step reads y, so give it another order."""
    if call.fit.y is None or call.fit.merits.keys() - {"get_support"}:
        return call.fit.y is not None
    try:
        y = call.fit.y.data
        # In place, or pandas would put the rows back by their index.
        getattr(y, "iloc", y)[:] = np.random.default_rng(0).permutation(np.asarray(y))
        return not _repeats(call, y)
    except Exception:
        return True


def as_scored(fit: Fit, settings: Any) -> Fit:
    """Put a candidate, or else the winner, in the place of its search."""
    if not (settings := settings or fit.settings):
        return fit
    model = fresh(fit.model.estimator).set_params(**clone(settings, safe=False))
    options = {name: value for name, value in fit.options.items() if name != "groups"}
    return replace(fit, model=model, options=options)


def replay(score: Score, faults: Any, lineage: Lineage) -> Iterator[Any]:
    """Give each fold's fitted model with its sides. Resampled rows are cut anew."""
    is_resampled = any(fault.kind == "resampling" for fault in faults)
    for fold in score.folds[:1] if is_resampled else score.folds:
        yield from _replay(fold, score.settings, faults, lineage)


def _replay(fold: Fold, settings: Any, faults: Any, lineage: Lineage) -> Iterator[Any]:
    fit, train, test, y = fold.fit, fold.train, fold.test, fold.y
    if not (fit and fit.y and train and test and fold.respond):
        raise UnknownError("the run does not show how the model was fitted and scored")
    kinds = {fault.kind: fault.fit for fault in faults}
    if "training_rows" in kinds:
        found = lineage.shared(test, train)
        # The larger side can better spare the rows.
        if len(test) > len(train):
            test, y = (rows.take(np.flatnonzero(found < 0)) for rows in (test, y))
        else:
            train = train.take(np.setdiff1d(np.arange(len(train)), found))
    sides = Sides(train.data, test.data, fit.y.take(train.chosen).data, y.data)
    if not faults:
        # A replay leaves out what was rescaled by hand, so the check must too.
        X, X_test = (_unscaled(rows, lineage) for rows in (train, test))
        sides = sides._replace(X=X, X_test=X_test)
    cuts: Any = [None]
    if sampler := kinds.get("resampling"):
        cuts = StratifiedKFold(_FOLDS, shuffle=True, random_state=0)
        cuts = cuts.split(sampler.X.hashes, sampler.y.data)
    blamed = {fault.fit for fault in faults}
    # A search runs again only if it saw the test rows.
    fit = next((each for each in blamed if each.settings), as_scored(fit, settings))
    for cut in cuts:
        new = _Chain(lineage, blamed, cut).rebuilt(sides, train, test)
        on_test = not faults and len(test) in map(len, fit.stops)
        yield _refit(*_stopping(fit, new, train.chosen, on_test))[0], new


def _unscaled(rows: Rows, lineage: Lineage) -> Any:
    sources = (s for s in lineage.sources(rows, np.inf) if not s.link.is_exact)
    made = [(s, s.call.output.take(s.link.rows[rows.positions]).data) for s in sources]
    return _assembled(rows.data, made) if made else rows.data


def _stopping(fit: Fit, sides: Sides, rows: Any, on_test: bool) -> tuple:
    """Give a fit rows to stop on: the test rows, or else some training rows."""
    X, X_val, y, y_val = sides
    options = dict(fit.options)
    if names := sorted(name for name in options if name in STOPPING):
        if y_val is None or (fit.stops and not on_test):
            rows = np.arange(len(y)) if rows is None else rows
            cut = train_test_split(X, y, rows, test_size=1 / _FOLDS, random_state=0)
            X, X_val, y, y_val, rows, _ = cut
        values = (X_val, y_val) if names[1:] else ([(X_val, y_val)],)
        options |= zip(names, values, strict=True)
    return replace(fit, options=options), X, y, rows


def with_options(fit: Fit) -> Any:
    """Give a clone whose `fit` needs no more than X and y."""
    kind: Any = type(model := fresh(fit.model))

    def as_run(self: Any, X: Any, y: Any) -> Any:
        own, X, y, _ = _stopping(fit, Sides(X, None, y, None), None, False)
        options = {k: v for k, v in own.options.items() if not isinstance(v, Rows)}
        return kind.fit(self, X, y, **deepcopy(options))

    if fit.options:
        model.__class__ = type(kind.__name__, (kind,), {"fit": as_run})
    return model


class _Chain(NamedTuple):
    """Makes a model's tables again, with each step fitted on the training side."""

    lineage: Lineage
    blamed: set[Fit]
    cut: Any

    def rebuilt(self, sides: Sides, train: Rows, test: Rows) -> Sides:
        least = len(train) + len(test)
        steps = {source.call.fit for source, _ in self.lineage.upstream(test, least)}
        if self.blamed.isdisjoint(steps):
            return sides
        trained, tested = (self.lineage.sources(rows, least) for rows in (train, test))
        for source in (*tested, *trained):
            if source.call.method == "fit_resample":
                return self._resampled(source.call, sides, test)
        made = []
        for source in tested:
            columns = source.link.columns.keys()
            mate = next((s for s in trained if s.link.columns.keys() == columns), None)
            if mate is None:
                raise UnknownError(_UNSEEN)
            before, after = mate.inputs(train), source.inputs(test)
            new = sides._replace(X=before.data, X_test=after.data)
            made.append((source, _step(mate, new := self.rebuilt(new, before, after))))
        X, X_test = (_assembled(sides[k], [(s, m[k]) for s, m in made]) for k in (0, 1))
        return Sides(X, X_test, new.y, new.y_test)

    def _resampled(self, call: Any, sides: Sides, test: Rows) -> Sides:
        train, y = call.X, call.fit.y
        if test.width != train.width or {*np.ravel(y.data)} != {*np.ravel(sides.y)}:
            raise UnknownError(_UNSEEN)
        if call.fit in self.blamed:
            train, test = map(train.take, self.cut)
            sides = Sides(train.data, test.data, *(y.take(r).data for r in self.cut))
        else:
            sides = sides._replace(X=train.data, y=y.data)
        new = self.rebuilt(sides, train, test)
        X, y = _refit(call.fit, new.X, new.y, method="fit_resample")[1]
        return new._replace(X=X, y=y)


def _step(source: Source, sides: Sides) -> tuple[Any, Any]:
    """Fit a step on the training side, once a clone is seen to do as it did."""
    call, fit, name = source.call, source.call.fit, source.merit
    if not name:
        if not _repeats(call, fit.y and fit.y.data):
            raise UnknownError(f"a clone of {fit.name} does not give the same table")
        return _made(call, sides.X, fit.y and sides.y, sides.X_test)
    if name == "function":
        values = fit.model(sides.X, sides.y)
    else:
        values = getattr(last_step(_refit(fit, sides.X, fit.y and sides.y)[0]), name)
    merits = merit(values() if callable(values) else values, name)
    # It kept either all the columns that it used, or so many of the best.
    if (count := len(source.link.columns)) == np.count_nonzero(fit.merits[name]):
        count = int(np.count_nonzero(merits)) or 1
    X, X_test = (np.asarray(side)[:, top(merits, count)] for side in sides[:2])
    return X, X_test


def _assembled(old: Any, made: list[tuple[Source, Any]]) -> Any:
    """Put what the steps now make in place of the columns that they made before."""
    source, new = made[0]
    in_place = {j: j for j in range(source.call.output.width)}
    is_same = source.link.is_whole and source.link.columns == in_place
    if is_same and (type(new) is type(old) or sparse.issparse(old)):
        return new
    columns = {j: [c.array] for j, (_, c) in enumerate(pd.DataFrame(old).items())}
    for source, new in made:
        new = pd.DataFrame(new.toarray() if sparse.issparse(new) else new)
        parts, places = [c.array for _, c in new.items()], source.link.columns
        if len(parts) == source.call.output.width:
            columns |= {j: [parts[k]] for j, k in places.items()}
        else:
            columns |= {j: [] for j in places} | {min(places): parts}
    frame = pd.DataFrame(dict(enumerate(c for part in columns.values() for c in part)))
    if isinstance(old, pd.DataFrame) and frame.shape[1] == old.shape[1]:
        return frame.set_axis(old.columns, axis=1)
    return frame.to_numpy()
