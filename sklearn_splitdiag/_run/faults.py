"""The ways in which a run lets test rows reach a model, and the words for each."""

import inspect
from collections.abc import Iterator
from itertools import product
from math import comb
from typing import Any, NamedTuple

import numpy as np

from .._findings.finding import Finding
from .events import Fit, Fold, Place, last_step
from .lineage import Lineage, Source
from .replay import reads_y

# Columns picked by hand may well lead a ranking, if there are fewer ways to pick them.
_LEAST_WAYS = 20
# The title, what the line did, and the remedy.
_WORDS = {
    "preparation": (
        "A step saw the test rows",
        "fitted %s on test rows, and the model used what it made or chose.",
        "Fit it on the training rows alone, or make it a step of a Pipeline.",
    ),
    "resampling": (
        "Rows were resampled before the split",
        "resampled the rows with %s before they were split.",
        "Split first, and resample only the training rows, or use imblearn's Pipeline.",
    ),
    "training_rows": (
        "The model was tested on its training rows",
        "fitted %s on rows that it was then tested on.",
        "Fit on the training rows alone, and on all rows only after the last score.",
    ),
    "early_stopping": (
        "The test rows stopped the training",
        "let the test rows choose when %s stops.",
        "Split validation rows off the training rows, and stop on those.",
    ),
    "reuse": (
        "The winner was picked on its test rows",
        "gave the best of %s scores on the same rows, and no fresh rows scored it.",
        "Choose on validation rows, and score the winner once, on other rows.",
    ),
}


class Fault(NamedTuple):
    """What touched a score. One in `doubt` counts only if it costs much."""

    place: Place
    finding: Finding
    fit: Any = None
    doubt: str = ""

    @property
    def kind(self) -> str:
        return self.finding.kind

    @property
    def cause(self) -> Any:
        """Equal for faults that one change mends."""
        if self.kind == "training_rows":
            return self.kind, self.fit.X.table.key
        if self.kind in _WORDS:
            return self.kind, self.place, self.kind == "preparation" and self.fit.name
        return self.kind, self.finding.column


def fault(kind: str, place: Place, name: str, *more: Any) -> Fault:
    title, did, cure = _WORDS[kind]
    found = Finding(kind=kind, title=title, fact=f"{place} {did % name}", remedy=cure)
    return Fault(place, found, *more)


def _of(kind: str, fit: Fit, doubt: str = "") -> Fault:
    name = type(fit.model).__name__ if fit.settings else fit.name
    return fault(kind, fit.place, name, fit, doubt)


def is_training_score(fold: Fold, lineage: Lineage) -> bool:
    """Whether the scored rows are the very rows of a fit, before or after any step."""
    if not (fold.test and fold.train):
        return any(f.y and f.y.table.key == fold.y.table.key for f in lineage.fits)
    return any(
        len(a) == len(b) == len(fold.test) and not np.setxor1d(a.hashes, b.hashes).size
        for a, b in product(*map(lineage.versions, (fold.test, fold.train)))
    )


def faults_of(fold: Fold, lineage: Lineage) -> Iterator[Fault]:
    if not (fold.test and fold.train):
        return
    test, train, fit = fold.test, fold.train, fold.fit
    least, is_resampled = len(test) + len(train), False
    choosers = {s.call.fit for s, _ in lineage.upstream(train, least) if s.merit}
    for source, inputs in lineage.upstream(test, least):
        step = source.call.fit
        if source.call.method == "fit_resample":
            is_resampled = True
            yield _of("resampling", step)
        # A step on the training rows alone may have chosen the same columns.
        elif source.merit and choosers - {step}:
            continue
        elif lineage.locate(inputs, step.X, least) is not None:
            yield _of("preparation", step, _doubt(source))
    if fit is None:
        return
    if not is_resampled and lineage.shared(test, train) is not None:
        yield _of("training_rows", fit)
    if any(lineage.shared(test, X) is not None for X in fit.stops):
        yield _of("early_stopping", fit)
    search = _search_behind(fit, lineage)
    if search and lineage.shared(test, search.X) is not None:
        is_in_folds = test.chosen is not None
        yield _of("preparation", search, "It only chose settings." * is_in_folds)


def _doubt(source: Source) -> str:
    if not reads_y(source.call):
        return "It saw no labels."
    ways = comb(source.call.X.width, len(source.link.columns))
    is_few = source.merit not in ("", "get_support") and ways < _LEAST_WAYS
    return "The columns may have been picked without it." * is_few


def _search_behind(fit: Fit, lineage: Lineage) -> Fit | None:
    """Find the last search whose winning settings a model has, unless by default."""
    searches = [f for f in lineage.fits if f.settings and f.name == fit.name]
    is_plain = hasattr(fit.model, "get_params") and not fit.settings
    if not is_plain or not (searches := [f for f in searches if f.X.time < fit.X.time]):
        return None
    model = last_step(fit.model)
    chosen = {k.rpartition("__")[-1]: v for k, v in searches[-1].settings.items()}
    own = {k.rpartition("__")[-1]: v for k, v in fit.model.get_params().items()}
    usual = {k: p.default for k, p in inspect.signature(type(model)).parameters.items()}
    has_all, is_usual = (
        all(repr(params.get(name)) == repr(value) for name, value in chosen.items())
        for params in (own, usual)
    )
    return searches[-1] if has_all and not is_usual else None
