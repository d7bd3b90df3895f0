"""Tie a metric's arguments to the predictions behind them, and get their intervals."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from sklearn.metrics import log_loss, make_scorer

from .._pilots.outputs import Outputs
from .._pilots.scorer import Scorer, usual_scorer
from .._schemes.split import Split
from .._scores.predictions import Predictions
from .._scores.ranking import Ranking
from .._table.dataset import Dataset
from .events import RECENT, Call, Fit, Fold, Score, Splitting, grouped
from .tables import Rows, UnknownError, as_numbers

STOPPING = "eval_set", "eval_X", "eval_y", "X_val", "y_val", "validation_data"
# A metric's two arguments, on each fold.
Answers = Sequence[tuple[Any, Any]]


def merit(values: Any, name: str = "") -> np.ndarray:
    """Give each column a number that is larger if a step prefers it."""
    values = np.nan_to_num(np.atleast_2d(values).astype(float))
    values = np.abs(values) if name == "coef_" else values
    return values.sum(axis=0) * (-1 if name == "ranking_" else 1)


def read_scorer(scoring: Any, model: Any) -> Scorer:
    """Name a scoring. A model's own is guessed, and checked by the scores it gives."""
    is_own = scoring is None or "Passthrough" in type(scoring).__name__
    return usual_scorer(model) if is_own else Scorer.of(scoring, model)


def response(scorer: Scorer, model: Any, X: Any) -> Any:
    """Give the output that a scorer would pass to its metric."""
    taken: dict[int, Any] = {}
    options = {k: v for k, v in scorer.options.items() if k == "pos_label"}
    metric = lambda y, output, **_: len(taken.setdefault(0, output))  # noqa: E731
    make_scorer(metric, response_method=scorer.methods, **options)(model, X, None)
    return taken[0]


def as_scoring(score: Score) -> Any:
    """Give a scorer that asks a model for the kind of output that the metric got."""
    scorer, y, output = score.scorer, score.folds[-1].y, score.folds[-1].output
    if not (output and scorer.metric) or len({*output.hashes}) <= len({*y.hashes}):
        return scorer.function
    methods = "predict_proba", "decision_function", "predict"
    options = {"greater_is_better": scorer.sign > 0, "response_method": methods}
    return make_scorer(scorer.metric, **options, **scorer.options)


def folds_of(fit: Fit, made: Splitting, y: Any, output: Any, respond: Any) -> list:
    X, folds = fit.X, made.folds if y and made.n_rows == len(y) else ()
    return [
        Fold(y.take(b), output and output.take(b), fit, X.take(a), X.take(b), respond)
        for a, b in folds
    ]


def read_scores(events: list[Any]) -> list[Score]:
    scores, predictions, splittings = [], [], []
    for event in events:
        if isinstance(event, Call) and event.method.startswith(("predict", "decision")):
            predictions.append(event)
        elif isinstance(event, Splitting):
            splittings.append(event)
        elif isinstance(event, Score):
            # The recorded one stays as it is, for the next audit.
            folds = [*map(replace, event.folds)]
            scores.append(score := replace(event, folds=folds, faults=[]))
            pair = score.folds[0].y, score.folds[0].output
            # The arguments may be swapped.
            ways = (_tied(a, b, predictions, splittings) for a, b in (pair, pair[::-1]))
            if not score.fit and (found := next(filter(None, ways), None)):
                score.folds, score.splitting = found
    for loop in grouped((s for s in scores if s.splitting), lambda s: s.place):
        _count_repeats(loop)
    # A report or a curve stands for a score only if the script computed no other.
    known = {(s.rows, s.fit): s for s in scores if np.isnan(s.value)}
    known |= {(s.rows, s.fit): s for s in scores if not np.isnan(s.value)}
    for score in (s for s in known.values() if np.isnan(s.value)):
        with suppress(ValueError):
            y, output = map(np.concatenate, zip(*answers(score, score), strict=True))
            score.value = cast(Any, score.scorer.metric)(y, output)
    return [score for score in scores if not np.isnan(score.value)]


def _count_repeats(loop: list[Score]) -> None:
    """A model that is scored again on reshuffled folds is no rival of itself."""
    seen: dict[Hashable, dict[bytes, int]] = defaultdict(dict)
    folds = [score.folds[0].y.positions.tobytes() for score in loop]
    for score, own in zip(loop, folds, strict=True) if len({*folds}) > 1 else ():
        fit: Any = score.fit
        model = re.sub(r"random_state=\d+|\s", "", repr((fit.model, score.settings)))
        earlier = seen[model, fit.X.table.key]
        score.repeat = earlier.setdefault(own, len(earlier))


def _tied(y: Any, output: Any, predictions: list[Call], splittings: list) -> Any:
    """Find the predictions that a metric got, be they converted or put together."""
    for calls, made in _candidates(output, predictions, splittings):
        tests = [test for _, test in made.folds] if len(calls) > 1 else [None]
        if convert := _conversion(calls, output, tests):
            respond = partial(_converted, convert, calls[0].method)
            if own := calls[0].splitting:
                return folds_of(calls[0].fit, own, y, output, respond), own
            return [
                Fold(y.take(rows), output.take(rows), c.fit, c.fit.X, c.X, respond)
                for c, rows in zip(calls, tests, strict=True)
            ], made
    return None


def _converted(convert: Callable[[Any], Any], method: str, model: Any, X: Any) -> Any:
    return convert(getattr(model, method)(X))


def _candidates(output: Rows, predictions: list[Call], splittings: list) -> Iterator:
    """Give single predictions, and then a loop's with the rows that they fill."""
    alike = [call for call in predictions[::-1] if len(call.output) == len(output)]
    same = [call for call in alike if call.output.table.key == output.table.key]
    yield from (([call], None) for call in same[:1] + alike[: 2 * RECENT])
    for place in dict.fromkeys(call.place for call in predictions[::-1][:RECENT]):
        calls = [call for call in predictions[::-1] if call.place == place]
        totals = np.cumsum([len(call.output) for call in calls])
        if len(output) in totals[1:]:
            calls = calls[np.searchsorted(totals, len(output)) :: -1]
            sizes = [len(call.output) for call in calls]
            in_turn = Splitting(place, output.time, len(output), in_turns(sizes))
            for made in (*splittings[::-1][:RECENT], in_turn):
                has_sizes = [len(test) for _, test in made.folds] == sizes
                if has_sizes and made.n_rows == len(output):
                    yield calls, made


def in_turns(sizes: Sequence[int]) -> list:
    rows = np.arange(sum(sizes))
    return [(np.delete(rows, r), r) for r in np.split(rows, np.cumsum(sizes)[:-1])]


def _conversion(calls: list[Call], scored: Rows, tests: list) -> Any:
    """Learn how predictions became a metric's argument: by a column, a cut or a map."""
    if len(calls) == 1 and calls[0].output.table.key == scored.table.key:
        return np.asarray
    if any(r.table.kept is not None for r in (scored, *(c.output for c in calls))):
        return None
    given = np.concatenate([_matrix(call.output.data) for call in calls])
    target = np.concatenate([_matrix(scored.take(rows).data) for rows in tests])
    if np.array_equal(as_numbers(given), as_numbers(target)):
        return np.asarray
    width = given.shape[1] if target.shape[1] == 1 else 0
    readers = [partial(np.take, indices=j, axis=1) for j in range(width)[::-1][:RECENT]]
    for read in readers + [partial(np.argmax, axis=1)] * (width > 1):
        order = np.argsort(x := as_numbers(read(given))[:, 0], kind="stable")
        x, values = x[order], target[order, 0]
        t = as_numbers(values)[:, 0]
        steps = np.diff(t) * ~np.isclose(t[1:], t[:-1], atol=0)
        # Each of a few labels takes one stretch of the predictions.
        is_map = np.count_nonzero(steps) < len(np.unique(t)) < len(t) / 2
        is_function = steps.any() and not steps[np.diff(x) == 0].any()
        if is_function and (is_map or (steps >= 0).all() or (steps <= 0).all()):
            if np.array_equal(x, t):
                return lambda new, read=read: read(_matrix(new))
            return partial(_looked_up, read, x, values)
    return None


def _looked_up(read: Any, x: np.ndarray, values: np.ndarray, new: Any) -> np.ndarray:
    at = np.interp(as_numbers(read(_matrix(new)))[:, 0], x, np.arange(len(x)))
    return values[at.round().astype(int)]


def _matrix(data: Any) -> np.ndarray:
    return np.asarray(data).reshape(len(data), -1)


def answers(score: Score, like: Score) -> Answers:
    """Give the metric's arguments, if they were kept and on another score's folds."""
    with suppress(UnknownError):
        folds: Any = zip(score.folds, like.folds, strict=False)
        if all(a.output and np.array_equal(a.y.hashes, b.y.hashes) for a, b in folds):
            return [(f.y.data, f.output and f.output.data) for f in score.folds]
    return []


def rank(score: Score, candidates: Sequence[Answers]) -> Ranking:
    """Hand the engine some models' outputs on the same rows, under a score's metric."""
    if score.scorer.metric is None:
        raise UnknownError("its scorer is none of scikit-learn's")
    scorer, weights = score.scorer.without_weights()
    sign = {"greater_is_better": scorer.sign > 0}
    scorer = Scorer.of(make_scorer(scorer.metric, **sign, **scorer.options), None)
    ys = [np.asarray(y) for y, _ in candidates[0]]
    folds = score.splitting.folds if score.splitting else []
    if [len(test) for _, test in folds] != [*map(len, ys)]:
        folds = in_turns([*map(len, ys)])
    at = np.zeros(int(max(np.r_[fold].max() for fold in folds)) + 1, int)
    at[np.concatenate([test for _, test in folds])] = np.arange(sum(map(len, ys)))
    weights = weights if np.size(cast(Any, weights)) == len(at) else None
    dataset = Dataset.read(at[:, None], y := np.concatenate(ys)[at], weights=weights)
    splits = [Split(dataset, a.astype(int), b.astype(int)) for a, b in folds]
    is_of_classes = scorer.metric.__module__.endswith(("fication", "ranking"))
    classes = np.unique(y) if is_of_classes else None

    def outputs(split: Split, y: Any, answer: tuple[Any, Any]) -> Outputs:
        values = np.asarray(answer[1])
        if scorer.metric is log_loss and values.ndim == 1:
            # The engine's formula takes a column for each class.
            values = np.column_stack([1 - values, values])
        given = Outputs.given(scorer, "predict", values, classes)
        own = None if weights is None else weights[split.test]
        return replace(given, weights=own).scored(y)

    folded: Any = ([*map(outputs, splits, ys, each)] for each in candidates)
    predictions = Predictions(splits, {k: [{"score": f}] for k, f in enumerate(folded)})
    return Ranking(predictions, 0.95, np.random.default_rng(0))


def error_of(ranking: Ranking) -> float:
    """Give the best score's standard error."""
    return float(np.ptp(ranking.leader.tested.interval(0.68))) / 2


def luck_by_folds(scores: Sequence[Score]) -> float:
    """Without outputs, each fold is one row, whose error is how far it is behind."""
    values = np.array([[fold.value for fold in score.folds] for score in scores])
    errors = values.max() + np.ptp(values) - values
    scorer = Scorer.of("neg_mean_absolute_error", None)
    rows = [[(np.zeros(len(each)), each)] for each in errors]
    best = rank(replace(scores[0], scorer=scorer, splitting=None), rows).table.iloc[0]
    return best["score"] - best["estimate"]
