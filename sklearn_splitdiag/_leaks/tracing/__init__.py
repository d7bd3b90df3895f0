"""Run feature code on altered copies of a table, and see which of its columns move."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from itertools import product
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.base import clone

from ..._exceptions import quote
from ..._permutation.settings import as_random_state
from ..._schemes.durations import Duration, read_size
from ..._table import altering, containers
from ..._table.dataset import Dataset
from ..._table.matching import find_positions
from ..._table.model import Column
from ..kind import LeakSearch
from ..result import Leaks, make_leaks
from . import verdicts
from .cuts import Cuts, LastKnown, other_values
from .matching import Alteration, Columns, Names, are_numbers, identify_rows
from .runs import Output, Runs

__all__ = ["trace_leaks"]

# As the manual promises. Fitting a transformer may take four of them.
_MOST_CALLS, _FITTING_CALLS = 25, 4
# A transformer needs two rows to fit on, and two to be watched on.
_LEAST_ROWS = 4
# A choice of one column in two survives them all once in 64 times.
_SHUFFLES = 5


def trace_leaks(
    make_features: Any,
    data: Any,
    *,
    target: Any = None,
    time: Any = None,
    gap: Any = None,
    key: Any = None,
    random_state: Any = None,
) -> Leaks:
    """Name the columns of feature code that read the target or the future.

    It runs the code on copies of the table in which something that a row must not know
    has been changed. A column that then moves has read it. It takes at most 25 calls,
    and `data` is never changed.

    Parameters
    ----------
    make_features : callable or transformer
        Takes a table like `data`, target included, and returns features, as a frame or
        an array. A transformer is cloned and fitted on half of the rows, the earlier
        half with `time`, and is watched on the others.
    data : pandas or polars DataFrame
        The raw table. A few hundred rows of each series are enough.
    target : column name or list of them, default=None
        What the model predicts. Without `time`, a feature may use no row's target.
    time : column name or index level name, default=None
        Each row's time. A feature may then use any column of earlier rows, and all but
        the target of rows at the same time.
    gap : duration or number, default=None
        The forecast's horizon, such as ``"7D"``: targets less than that much earlier
        are unknown too. A number is in the units of `time` or, for dates, counts them.
    key : column name or list of them, default=None
        Identifies each row, in `data` and in the output. It is needed if the code sorts
        or drops rows and does not keep a pandas index.
    random_state : int, RandomState instance or None, default=None
        Makes the alterations repeatable.

    Returns
    -------
    Leaks
        Its `findings` have the kinds "target", "future" and "selection", and name
        columns of the output. `share` is that of the rows tested which moved. Code that
        drops rows by their target gets a "target" finding with no column.

    Raises
    ------
    ValueError
        If the returned rows cannot be matched to those of `data`.
    RuntimeError
        If `make_features` fails on an altered copy. It says what had been altered.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from sklearn_splitdiag import trace_leaks
    >>> sales = pd.DataFrame({"day": range(100), "sold": np.arange(100) ** 2 % 17})
    >>> def make_features(table):
    ...     return pd.DataFrame({
    ...         "last_week": table.sold.shift().rolling(7).mean(),
    ...         "smooth": table.sold.rolling(7, center=True).mean(),
    ...     })
    >>> leaks = trace_leaks(make_features, sales, target="sold", time="day")
    >>> leaks.findings[["kind", "column"]].values.tolist()
    [['future', 'smooth']]
    """
    targets, keys = _check_arguments(make_features, data, target, time, gap, key)
    rng = np.random.default_rng(as_random_state(random_state).randint(2**31))
    moments = None if time is None else Dataset.read(data, time=time).time
    last_known = _read_gap(gap, moments)
    times = None if moments is None else moments.values
    labels, most_calls = containers.row_labels(data, "data"), _MOST_CALLS
    if hasattr(make_features, "transform") and hasattr(make_features, "fit"):
        order = rng.permutation(len(data)) if times is None else times
        ranks = np.unique(order, return_inverse=True)[1]
        is_fitted = ranks < (ranks.max() + 1) // 2
        fitted, watched = np.flatnonzero(is_fitted), np.flatnonzero(~is_fitted)
        make_features = _fit(make_features, containers.take_rows(data, fitted), targets)
        data, labels = altering.altered_copy(data, watched, {}), labels[watched]
        times = None if times is None else times[watched]
        most_calls -= _FITTING_CALLS

    with np.errstate(all="ignore"):
        runs, others = Runs(make_features, data, targets, keys, times), []
        cuts = None if moments is None else Cuts(runs, moments, rng)
        chosen = _alter_targets(runs, cuts, last_known, rng) if targets else []
        if cuts:
            cuts.hide_future(most_calls - 1)
        else:
            kept = np.flatnonzero(rng.permutation(len(data)) % 2)
            half = Alteration("half of the rows were dropped", kept=kept, may_fail=True)
            others = list(runs.moved_rows(runs.run(half)))
        if runs.movements and not runs.matcher.is_certain:
            order = rng.permutation(len(data))
            words = "the rows were shuffled"
            mixed = runs.run(Alteration(words, kept=order, may_fail=True))
            runs.refuse_rearranged(mixed, "do not follow the order of its rows")
        moved = [n for n in runs.allowed if n in runs.movements and n not in chosen]
        harmless = [name for name in moved if verdicts.is_harmless(runs, name)]
    leaky = (name for name in moved if name not in harmless)
    findings = [verdicts.column_finding(runs, name, labels, cuts) for name in leaky]
    # A column that reads the target may well be what the rows are dropped by.
    if runs.exchanges and not any(finding.kind == "target" for finding in findings):
        findings.append(verdicts.rows_finding(runs, labels, cuts))
    if chosen:
        findings.insert(0, verdicts.selection_finding(chosen))
    others = [name for name in others if name not in {*moved, *chosen}]
    judged = {"target": targets, "future": cuts, "selection": targets}
    kinds = [kind for kind, applies in judged.items() if applies]
    notes = list(verdicts.notes(runs, harmless, others))
    skipped = ["target"] if runs.unstable or runs.samples_rows else []
    search = LeakSearch(findings=findings, kinds=kinds, notes=notes, skipped=skipped)
    return make_leaks(search)


def _check_arguments(
    make_features: Any, data: Any, target: Any, time: Any, gap: Any, key: Any
) -> tuple[Names, Names]:
    """Give the names of the targets and of the keys."""
    if containers.is_frame(make_features) and callable(data):
        raise TypeError("The function comes first: trace_leaks(make_features, data).")
    if np.ndim(target) and len(target) == len(data):
        raise TypeError(
            "target must name a column of data, and not hold its values. Put y in the "
            'table, as in trace_leaks(make_features, X.assign(y=y), target="y").'
        )
    if not callable(make_features) and not hasattr(make_features, "transform"):
        raise TypeError(
            "make_features must be a function of the table, or a transformer; got "
            f"{type(make_features).__name__}. For a table of features that is already "
            "made, call find_leaks. If a Pipeline ends in a model, pass pipe[:-1]."
        )
    if (names := containers.column_names(data)) is None:
        raise TypeError(
            f"data must be a pandas or polars DataFrame; got {type(data).__name__}. "
            "Put the features and the target in one frame."
        )
    if len(data) < _LEAST_ROWS:
        raise ValueError(f"data has {len(data)} rows. Pass {_LEAST_ROWS} or more.")
    if target is None and time is None:
        raise ValueError(
            "Pass target=, time= or both: they say what a row must not know."
        )
    if gap is not None and (time is None or target is None):
        raise ValueError("gap says when a target is known. Pass time= and target= too.")
    positions = [] if target is None else find_positions(names, target, "target")
    targets = [names[position] for position in positions]
    columns = {**altering.index_columns(data), **altering.plain_columns(data)}
    for name in targets:
        if pd.Series(columns[name]).nunique() < 2:
            raise ValueError(
                f"The target {name!r} has fewer than two values, so it cannot be "
                "altered. Pass rows whose targets differ."
            )
    keys = [] if key is None else key if isinstance(key, list) else [key]
    if absent := [name for name in keys if name not in columns]:
        raise ValueError(
            f"key names {quote(absent)}, which data does not hold. Its columns are "
            f"{quote(names, 8)}."
        )
    if keys and ({*keys} & {*targets} or not identify_rows([columns[n] for n in keys])):
        raise ValueError(
            f"key={key!r} must identify each row of data, without the target. Pass "
            "key= a list of columns that do, such as the series and the time."
        )
    return targets, keys


def _read_gap(gap: Any, time: Column | None) -> LastKnown:
    if time is None or gap is None:
        return lambda moment: moment
    if time.kind == "number" and isinstance(gap, Real) and float(gap) >= 0:
        return lambda moment: moment - float(gap) * (1 - 1e-9)
    if isinstance(gap, Real) and not isinstance(gap, Integral):
        raise ValueError(
            f"gap must be a duration such as '7D', or a count; got {gap!r}."
        )
    length = read_size("gap", gap, len(time.values), least=0)
    if isinstance(length, Duration):
        return lambda moment: (
            length.before(time, moment, as_window=True) + length.rounding(time)
        )
    moments = np.unique(time.values)
    earlier = np.r_[np.full(min(length, len(moments)), -np.inf), moments]
    return lambda moment: earlier[np.searchsorted(moments, moment)]


def _fit(transformer: Any, table: Any, targets: Names) -> Callable[[Any], Any]:
    """Fit a transformer, and give its `transform`, which gets the target if it can.

    Most transformers would treat the target as one more feature, so only those that
    fail without it see it in `fit`.
    """
    columns = dict(containers.as_columns(table, "X"))
    positions = [list(columns).index(name) for name in targets]
    y = pd.DataFrame(columns)[targets].squeeze(axis=1) if targets else None
    without_y = partial(altering.without_positions, positions=positions)
    try:
        fitted = clone(transformer, safe=False)
        fitted.fit(containers.snapshot(without_y(table)), y)
    except Exception:
        fitted = clone(transformer, safe=False)
        fitted.fit(containers.snapshot(table), y)
    try:
        fitted.transform(containers.snapshot(table))
    except Exception:
        return lambda copy: fitted.transform(without_y(copy))
    return fitted.transform


def _alter_targets(
    runs: Runs, cuts: Cuts | None, last_known: LastKnown, rng: Generator
) -> Names:
    """Record the columns that read a target. Give those that are chosen by it."""
    targets = {name: runs.inputs[name] for name in runs.targets}
    # A shuffle may leave a choice of columns as it was, and always leaves the mean.
    shuffles = [
        {name: _shuffled(y, rng) for name, y in targets.items()}
        for _ in range(2 if cuts else _SHUFFLES)
    ]
    change = {name: other_values(y, pd.notna(y), rng) for name, y in targets.items()}
    chosen: Names = []
    readers: dict[Hashable, np.ndarray] = {}
    for donors in (*shuffles, change):
        words = f"the targets were {'changed' if donors is change else 'shuffled'}"
        # With a time, a row may read earlier targets, so this only guides the cuts.
        output = runs.run(Alteration(words, "" if cuts else "target", donors=donors))
        readers |= (moved := runs.moved_rows(output))
        if donors is not change or not cuts:
            chosen += verdicts.reselected(runs, output, moved)
    if cuts:
        exchanged = np.flatnonzero(output.returned != runs.base.returned)
        echoes = _own_targets(runs, output, change, readers)
        cuts.hide_targets([*readers.values(), exchanged, *echoes], last_known)
    else:
        _fill_targets(runs, rng)
    # Columns that only a shuffle brings are named if no returned one gives way.
    return [n for n in runs.base.columns if n in chosen] or list(dict.fromkeys(chosen))


def _shuffled(values: np.ndarray, rng: Generator) -> np.ndarray:
    donors, present = np.arange(len(values)), np.flatnonzero(pd.notna(values))
    donors[present] = rng.permutation(present)
    return donors


def _own_targets(
    runs: Runs, output: Output, donors: Columns, names: Iterable[Hashable]
) -> Iterator[np.ndarray]:
    """Give the rows in which a column is their own target, and still if altered."""
    rows = np.flatnonzero((runs.base.returned & output.returned)[: runs.n_rows])
    for name, target in product((n for n in names if n in output.columns), donors):
        before, after = runs.base.column(name, rows), output.column(name, rows)
        if are_numbers(y := runs.inputs[target], before, after):
            yield rows[before == y[rows]]
            yield rows[(before == y[rows]) & (after == y[donors[target][rows]])]


def _fill_targets(runs: Runs, rng: Generator) -> None:
    """Record the columns that read whether their own row's target is missing."""
    gaps = {n: pd.isna(runs.inputs[n]) & runs.base.returned for n in runs.targets}
    if not (filled := np.any([*gaps.values()], axis=0)).any():
        return
    donors = {name: other_values(runs.inputs[name], gaps[name], rng) for name in gaps}
    words, blamed = "the missing targets were filled in", set(runs.movements)
    fill = Alteration(words, "target", donors=donors, watched=filled, may_fail=True)
    # A statistic of the labelled rows is honest, and moves in those rows too.
    for name, rows in runs.moved_rows(runs.run(fill)).items():
        if name not in blamed and not filled[rows].all():
            runs.movements.pop(name, None)
