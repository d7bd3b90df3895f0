"""What a run did, as it is recorded."""

import linecache
import os
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from .._pilots.scorer import Scorer
from .tables import Rows, UnknownError

_OWN = os.path.dirname(__file__) + os.sep
_PACKAGE = os.path.dirname(_OWN[:-1]) + os.sep
_LIBRARIES = "<frozen", "<timed", _PACKAGE, sysconfig.get_path("stdlib") + os.sep
_USUAL = "zero_division", "average='binary'"
# A loop's turns before the last few are found only by an exact match.
RECENT = 8


class Place(NamedTuple):
    """A line of the user's code. In a notebook, `file` is the cell."""

    file: str
    line: int
    source: str

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}, line {self.line}"


def caller(home: str) -> Place | None:
    """Give None in a library's own threads, and inside this package's audits."""
    frame, timed = cast(Any, sys._getframe()), 0
    while frame and (file := frame.f_code.co_filename) != home:
        if file.startswith(_PACKAGE) and not file.startswith(_OWN):
            return None
        if not (file.startswith(_LIBRARIES) or f"-packages{os.sep}" in file):
            break
        timed = timed or frame.f_lineno * file.startswith("<timed")
        frame = frame.f_back
    if frame is None:
        return None
    line, source = frame.f_lineno, linecache.getline(file, frame.f_lineno).strip()
    if source.startswith("get_ipython()"):
        # `%%time` compiles the rest of its cell apart.
        line, source = line + timed * ("run_cell_magic" in source), ""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    cell = shell and shell.compile.format_code_name(file)
    return Place(" ".join(cell) if cell else file, line, source)


@dataclass(eq=False)
class Fit:
    """A fit, or a function that ranks columns or draws rows."""

    place: Place
    name: str
    model: Any
    X: Rows
    y: Rows | None = None
    options: dict[str, Any] = field(default_factory=dict)
    # NumPy's global random state, just before the fit.
    state: Any = field(default_factory=np.random.get_state)
    # The tables that stopped it early.
    stops: list[Rows] = field(default_factory=list)
    # Rankings of the columns, by the attribute that gave them.
    merits: dict[str, np.ndarray] = field(default_factory=dict)
    # What a search chose.
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Splitting:
    """A split, or the folds that have been drawn, and any `tables` that were cut."""

    place: Place
    time: int
    n_rows: int
    folds: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)
    tables: list[Rows] = field(default_factory=list)


@dataclass(eq=False)
class Call:
    """What a step or a model made of X: out of fold, if there is a `splitting`."""

    fit: Fit
    method: str
    X: Rows
    output: Rows
    place: Place
    splitting: Splitting | None = None


@dataclass(eq=False)
class Fold:
    """A metric's two arguments, and what is known of where they came from."""

    y: Rows
    output: Rows | None
    fit: Fit | None = None
    train: Rows | None = None
    test: Rows | None = None
    # Gets the output from a fitted model and its test rows.
    respond: Callable[[Any, Any], Any] | None = None
    value: float = np.nan


@dataclass(eq=False)
class Score:
    """One model's score, on a holdout or over folds. A higher `value` is better."""

    place: Place
    time: int
    scorer: Scorer
    folds: list[Fold]
    value: float
    splitting: Splitting | None = None
    # What turns the value into the number that the script got.
    sign: int = 1
    # Those of a search's candidate. Only the winner counts as shown to the user.
    settings: dict[str, Any] | None = None
    is_shown: bool = True
    # How many other folds this line had already scored the same model on.
    repeat: int = 0
    # What the audit adds. `expected` and `price` are an estimate with its interval.
    faults: list[Any] = field(default_factory=list)
    expected: Any = (np.nan, np.nan, np.nan)
    price: Any = None
    rivals: int = 1
    luck: float = 0.0
    error: float = np.inf

    @property
    def found(self) -> list[Any]:
        return [each for each in self.faults if not each.doubt]

    @property
    def kinds(self) -> set[str]:
        return {each.kind for each in self.found}

    @property
    def fit(self) -> Fit | None:
        return self.folds[-1].fit

    @property
    def model(self) -> str:
        return self.fit.name if self.fit else "unknown"

    @property
    def scoring(self) -> str:
        named = [f"{k}={v!r}" for k, v in self.scorer.options.items() if np.isscalar(v)]
        named = [each for each in named if not each.startswith(_USUAL)]
        name = getattr(self.scorer.metric, "__name__", "score").removesuffix("_score")
        return f"{name}({', '.join(named)})" if named else name

    @cached_property
    def rows(self) -> Hashable:
        """Equal for scores on the same rows, whichever columns their models used."""
        y, test = self.folds[-1].y, self.folds[-1].test
        # Different rows may have the same y if that is sorted by class.
        is_sorted = np.count_nonzero(np.diff(y.table.hashes)) < RECENT
        X = test.table.key if test and is_sorted and not self.splitting else None
        n_rows = sum(len(fold.y) for fold in self.folds)
        return y.table.key, X, bool(self.splitting), self.repeat, n_rows


def grouped(scores: Iterable[Score], key: Callable[[Score], Hashable]) -> list:
    groups = defaultdict(list)
    for score in scores:
        groups[key(score)].append(score)
    return list(groups.values())


def last_step(model: Any) -> Any:
    model = vars(model).get("best_estimator_", model)
    return last_step(model.steps[-1][1]) if isinstance(model, Pipeline) else model


def unfitted(value: Any) -> Any:
    """Set a model's parameters aside, without running any of its code."""
    if (kind := type(value)) in (list, tuple):
        return kind(map(unfitted, value))
    if kind is dict:
        return {key: unfitted(part) for key, part in value.items()}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return deepcopy(value)
    if not hasattr(kind, "fit") or hasattr(kind, "__del__") or "Frozen" in str(kind):
        return value
    twin, parts = object.__new__(kind), vars(value).items()
    vars(twin).update((name, unfitted(v)) for name, v in parts if name[-1] != "_")
    return twin


def fresh(model: Any) -> Any:
    """Make a model anew from what `unfitted` set aside."""
    if type(model).__module__.startswith("catboost"):
        # It cannot always be cloned, and would write a folder of logs.
        return type(model)(**model.get_params() | {"allow_writing_files": False})
    # A network that a plain object holds may have been trained since.
    if not hasattr(model, "get_params") and any(map(callable, vars(model).values())):
        raise UnknownError(f"{type(model).__name__} cannot be cloned")
    return clone(model, safe=False)
