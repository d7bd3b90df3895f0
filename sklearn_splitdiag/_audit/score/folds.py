"""The folds that a score is audited on: the user's own, or five that suit the rows."""

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import model_selection as selection
from sklearn.base import is_classifier
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, StratifiedKFold

from ..._diagnosis.catalogue import SplitChecks
from ..._display.words import counted
from ..._exceptions import ignoring_warnings
from ..._findings.finding import Finding
from ..._leaks.folds import N_FOLDS, fixed_folds
from ..._leaks.kind import Cure
from ..._limits import DRAWS
from ..._permutation.settings import Settings, as_random_state
from ..._schemes.building import build_scheme
from ..._schemes.forward import Timeline, aligned_time, row_order
from ..._schemes.layout import Folds, Pair
from ..._schemes.spatial import count_sites, places_to_predict, spatial_folds
from ..._schemes.split import Split
from ..._schemes.strata import read_stratify
from ..._scores.searches import any_search, last_step_prefix, queries_of, requests
from ..._table.containers import as_columns
from ..._table.dataset import Dataset
from ..._table.groups import combinations
from ..._table.lookup import read_labels_of
from ..._table.places import read_places
from ..._table.stacking import stack_rows
from ..permuted import MANY_ROWS
from ..verdict import check_splits

# Random folds fail by chance. Those that fail this often in a row have a reason.
_MOST_DRAWS = 3
# If no group holds a thousandth of the rows, none can tilt a fold.
_MANY_GROUPS = 1000
_STRATIFIED = (
    StratifiedKFold,
    selection.RepeatedStratifiedKFold,
    selection.StratifiedShuffleSplit,
    selection.StratifiedGroupKFold,
)
# Those that draw at random, unless `shuffle` is False.
_RANDOM = *_STRATIFIED, KFold, RepeatedKFold, ShuffleSplit, selection.GroupKFold


@dataclass(frozen=True, eq=False)
class CheckedFolds:
    """Splits, their verdict, and their description: "5 shuffled folds"."""

    splits: list[Split]
    checks: SplitChecks
    description: str
    were_redrawn: bool = False
    are_random: bool = False

    @cached_property
    def seedless(self) -> list[Split]:
        """The splits or, if a seed drew them, others like them that the table fixes."""
        return fixed_folds(self.splits) if self.are_random else self.splits

    def disorder_in_time(self) -> list[Finding]:
        """Give folds that train on the future a cure, even if y shows no sign of it."""
        if (time := self.splits[0].dataset.time) is None:
            return []
        cure = Cure(time=time.values, holds_for="later rows")
        found = (each for each in self.checks.findings if each.kind == "time")
        return [replace(each, cure=lambda: cure, symptoms=()) for each in found]


def own_cv(models: Mapping[Hashable, Any]) -> Any:
    """Give the folds that the searches among the models tune on, if they agree."""
    searches = [s for s in map(any_search, models.values()) if s is not None]
    for search in searches:
        if isinstance(search.cv, Iterator):
            # A generator can be read once. Its list leaves the search able to run.
            search.cv = list(search.cv)
    cvs = [N_FOLDS if search.cv is None else search.cv for search in searches]
    with np.printoptions(threshold=sys.maxsize):
        spelt = (repr((type(cv), getattr(cv, "__dict__", cv))) for cv in cvs)
        return cvs[0] if len(cvs) == 1 or len(set(spelt)) == 1 else None


def implied_groups(model: Any, X: Any, cv: Any, params: Mapping[str, Any]) -> Any:
    """Give the groups that `params` holds for the splitter, or a ranker's queries."""
    is_for_splitter = cv is None or requests(cv, "split", "groups")
    for key, value in params.items():
        is_named = key in ("groups", f"{last_step_prefix(model)}groups")
        # With routing, a splitter may ask for its groups under another name.
        if (is_named and is_for_splitter) or requests(cv, "split", key):
            return value
    return queries_of(model, X)


def group_labels(dataset: Dataset) -> Any:
    """Give the user's own labels, since splitters sort them."""
    if (names := dataset.roles.get("groups")) is None:
        return dataset.inputs.groups and stack_rows(dataset.inputs.groups, "groups")
    if len(names) > 1:
        return dataset.groups and dataset.groups[0]
    return np.asarray(dict(as_columns(dataset.as_passed.X[0], "X"))[names[0]])


def given_folds(
    cv: Any, model: Any, dataset: Dataset, settings: Settings
) -> CheckedFolds:
    """Read `cv` as scikit-learn does, so that the user's own number is audited."""
    splitter = selection.check_cv(cv, dataset.y, classifier=is_classifier(model))
    rows = _table_for(splitter, dataset), dataset.y, group_labels(dataset)
    # The search for leaks says so, with what it means for the score.
    with ignoring_warnings("The groups parameter is ignored"):
        if hasattr(splitter, "get_n_splits"):
            DRAWS.check(splitter.get_n_splits(*rows), "cv")
        pairs = _positions(splitter.split(*rows), dataset.n_rows)
    stratify = isinstance(splitter, _STRATIFIED) or getattr(splitter, "stratify", None)
    dataset, notes = _with_series_aligned(splitter, dataset, pairs)
    dataset = _with_row_order(dataset, pairs)
    splits = _splits(dataset, pairs, stratify)
    is_shuffled = getattr(splitter, "shuffle", False)
    description = counted(len(splits), "shuffled fold" if is_shuffled else "fold")
    if hasattr(splitter, "cv") and not hasattr(cv, "split"):
        description += " that were passed"
    else:
        description += f" of {type(splitter).__name__}"
    is_random = type(splitter) in _RANDOM and getattr(splitter, "shuffle", True)
    are_random = is_random and len(splits) > 1 and splits[0].covers_table
    checks = _checked(splits, settings, are_random=are_random)
    checks = replace(checks, notes=checks.notes + notes)
    return CheckedFolds(splits, checks, description, are_random=are_random)


def _checked(splits: list[Split], settings: Settings, are_random: bool) -> SplitChecks:
    """Trust a shuffle of many rows or groups: only chance could fail it, by little."""
    dataset, is_trusted = splits[0].dataset, are_random
    is_trusted &= dataset.time is None and dataset.points is None
    is_trusted &= N_FOLDS * min(len(split.test) for split in splits) >= MANY_ROWS
    if is_trusted and dataset.groups is not None:
        is_small = np.bincount(dataset.groups[0]).max() * _MANY_GROUPS <= dataset.n_rows
        is_trusted = is_small and all(split.holds_out_groups for split in splits)
    if is_trusted:
        return SplitChecks(alpha=settings.alpha, notes=dataset.compared_table.notes)
    return check_splits(splits, settings)


def _with_row_order(dataset: Dataset, pairs: list[Pair]) -> Dataset:
    """Take the order of the rows for time, if the folds do and no column tells it."""
    if len(pairs) == 1 or not all(a.max() < b.min() for a, b in pairs):
        return dataset
    if any(time.is_certain for time in dataset.clocks):
        return dataset
    return replace(dataset, time=row_order(dataset.n_rows))


def _with_series_aligned(
    splitter: Any, dataset: Dataset, pairs: list[Pair]
) -> tuple[Dataset, tuple[str, ...]]:
    """Judge a splitter that cuts each series by itself by each series' own time."""
    series, time = getattr(splitter, "series", None), dataset.time
    if series is None or time is None:
        return dataset, ()
    if all(time.values[a].max() < time.values[b].min() for a, b in pairs):
        return dataset, ()
    codes = combinations(read_labels_of(series, dataset.as_passed, "series"))[0]
    note = (
        "The series are cut at different times, so some training rows are later than "
        "other series' test rows. If the series share shocks, such as holidays, the "
        "score is too high: leave series= out."
    )
    aligned = aligned_time(time, codes, [test for _, test in pairs])
    return replace(dataset, time=aligned), (note,)


def _table_for(splitter: Any, dataset: Dataset) -> Any:
    """Give the splitter the model's X, unless it names a column that X has lost."""
    options = [
        name
        for option in vars(splitter).values()
        for name in (option if isinstance(option, list) else [option])
        if isinstance(name, str)
    ]
    names_one = any(set(names) & set(options) for names in dataset.roles.values())
    return dataset.as_passed.X[0] if names_one else dataset.X


def _positions(pairs: Iterable[Any], n_rows: int) -> list[Pair]:
    rows = np.arange(n_rows)
    sides = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in pairs]
    if not sides:
        raise ValueError(
            "cv gives no folds. If it is a generator, it is used up: pass a list."
        )
    for fold, (train, test) in enumerate(sides, 1):
        if not len(train) or not len(test):
            raise ValueError(f"Fold {fold} has an empty side. Use fewer folds.")
        if shared := np.isin(test, train).sum():
            raise ValueError(
                f"Fold {fold} trains on {counted(shared, 'row')} that it also tests, "
                "so its score would be too high. Pass folds with distinct sides."
            )
    return sides


def _splits(dataset: Dataset, pairs: Iterable[Pair], stratify: Any) -> list[Split]:
    by = read_stratify(stratify, dataset.as_passed, takes_arrays=False)
    return [Split(dataset, train, test, by) for train, test in pairs]


def default_folds(
    model: Any, dataset: Dataset, settings: Settings, random_state: Any
) -> CheckedFolds:
    """Draw folds that suit the rows, and draw again if chance makes them unfair."""
    if dataset.time is not None:
        n_later = len(np.unique(dataset.time.values)) - 1
        n_folds = int(np.clip(n_later, 1, N_FOLDS))
        pairs = Timeline(dataset.time).folds(n_folds, None, 0, None)
        splits = _splits(dataset, pairs, None)
        description = counted(len(splits), "forward fold")
        return CheckedFolds(splits, check_splits(splits, settings), description)
    usual = selection.check_cv(N_FOLDS, dataset.y, classifier=is_classifier(model))
    stratify = isinstance(usual, StratifiedKFold) and dataset.points is None
    name, draw = _random_folds(dataset, stratify, as_random_state(random_state))
    n_draws, passed = 0, False
    while not passed and n_draws < _MOST_DRAWS:
        # A ranker needs its rows in the order of their queries.
        pairs = [(np.sort(train), np.sort(test)) for train, test in draw()]
        splits = _splits(dataset, pairs, stratify)
        checks = _checked(splits, settings, are_random=True)
        n_draws, passed = n_draws + 1, checks.passed
    description = f"{len(splits)} {name}{', stratified' if stratify else ''} folds"
    return CheckedFolds(splits, checks, description, n_draws > 1, name != "spatial")


def _random_folds(
    dataset: Dataset, stratify: bool, random_state: np.random.RandomState
) -> tuple[str, Callable[[], Iterable[Pair]]]:
    groups, points = dataset.groups, dataset.points
    if groups is None and points is None:
        kind = StratifiedKFold if stratify else KFold
        splitter = kind(N_FOLDS, shuffle=True, random_state=random_state)
        return "shuffled", lambda: splitter.split(np.empty(dataset.n_rows), dataset.y)
    rng = np.random.default_rng(random_state.randint(2**31))
    if groups is not None and len(groups[1]) == 1:
        raise ValueError("groups has one value, so no group can be held out.")
    n_folds = N_FOLDS if groups is None else min(N_FOLDS, len(groups[1]))
    if points is not None:
        n_folds = max(min(n_folds, count_sites(points)), 2)
        places, codes = dataset.derived(places_to_predict), groups and groups[0]
        return "spatial", lambda: spatial_folds(
            points, places, n_folds, rng, groups=codes
        )
    layout = Folds.of(dataset.n_rows, n_folds)
    by = read_stratify(stratify, dataset.inputs, takes_arrays=False)
    # The user asked for no sizes, so uneven groups call for no action.
    with ignoring_warnings("Whole groups cannot give"):
        candidates = build_scheme(layout, by, groups).candidates(random_state)
    return "grouped", lambda: layout.pairs(next(candidates), rng)


def with_places(dataset: Dataset, cv: Any, X_new: Any) -> Dataset:
    """Add the places to predict: those of `X_new`, or else the splitter's."""
    names, places = dataset.roles.get("coords"), getattr(cv, "predict_at", None)
    if dataset.coords is None:
        return dataset
    if X_new is not None and names is not None:
        new = Dataset.read(X_new, coords=names, degrees=dataset.degrees)
        return replace(dataset, places=new.points)
    if places is not None:
        places = read_places(places, names, dataset.coords.shape[1], dataset.degrees)
    return replace(dataset, places=places)
