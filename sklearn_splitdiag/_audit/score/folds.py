"""The folds that a score is audited on: the user's own, or five that suit the rows."""

import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import (
    KFold,
    RepeatedStratifiedKFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
    check_cv,
)

from ..._display.words import counted
from ..._permutation.settings import Settings
from ..._schemes.building import build_scheme
from ..._schemes.folds import Folds
from ..._schemes.forward import Timeline
from ..._schemes.layout import Pair
from ..._schemes.map_grid import map_grid
from ..._schemes.spatial import spatial_folds
from ..._schemes.split import Split
from ..._schemes.strata import read_stratify
from ..._scores.folds import any_search
from ..._table.dataset import Dataset
from ..._table.stacking import stack_rows
from ..outcome import SplitChecks
from ..verdict import check_splits

_N_FOLDS = 5
# Random folds fail by chance. Those that fail this often in a row have a reason.
_MOST_DRAWS = 3
_STRATIFIED = (
    StratifiedKFold,
    RepeatedStratifiedKFold,
    StratifiedShuffleSplit,
    StratifiedGroupKFold,
)


@dataclass(frozen=True, eq=False)
class CheckedFolds:
    """Splits, their verdict, and their description: "5 shuffled folds"."""

    splits: list[Split]
    checks: SplitChecks
    description: str
    were_redrawn: bool = False


def own_cv(models: Mapping[Hashable, Any]) -> Any:
    """Give the folds that the searches among the models tune on, if they agree."""
    searches = [s for s in map(any_search, models.values()) if s is not None]
    cvs = [_N_FOLDS if search.cv is None else search.cv for search in searches]
    return cvs[0] if len(set(map(repr, cvs))) == 1 else None


def given_folds(
    cv: Any, model: Any, dataset: Dataset, settings: Settings
) -> CheckedFolds:
    """Read `cv` as scikit-learn does, so that the user's own number is audited."""
    splitter = check_cv(cv, dataset.y, classifier=is_classifier(model))
    groups = dataset.inputs.groups and stack_rows(dataset.inputs.groups, "groups")
    if "groups" in dataset.roles:
        groups = dataset.groups and dataset.groups[0]
    with warnings.catch_warnings():
        # The search for leaks says so, with what it means for the score.
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        pairs = splitter.split(_table_for(splitter, dataset), dataset.y, groups)
        pairs = _positions(pairs, dataset.n_rows)
    stratify = isinstance(splitter, _STRATIFIED) or getattr(splitter, "stratify", None)
    splits = _splits(dataset, pairs, stratify)
    is_shuffled = getattr(splitter, "shuffle", False)
    description = counted(len(splits), "shuffled fold" if is_shuffled else "fold")
    if hasattr(splitter, "cv") and not hasattr(cv, "split"):
        description += " that were passed"
    else:
        description += f" of {type(splitter).__name__}"
    return CheckedFolds(splits, check_splits(splits, settings), description)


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
    model: Any,
    dataset: Dataset,
    settings: Settings,
    random_state: np.random.RandomState,
    X_new: Any,
) -> CheckedFolds:
    """Draw folds that suit the rows, and draw again if chance makes them unfair."""
    if dataset.time is not None:
        n_later = len(np.unique(dataset.time.values)) - 1
        pairs = Timeline(dataset.time).folds(
            int(np.clip(n_later, 1, _N_FOLDS)), None, 0, None
        )
        splits = _splits(dataset, pairs, None)
        description = counted(len(splits), "forward fold")
        return CheckedFolds(splits, check_splits(splits, settings), description)
    has_classes = isinstance(
        check_cv(_N_FOLDS, dataset.y, classifier=is_classifier(model)), StratifiedKFold
    )
    stratify = has_classes and dataset.points is None
    name, draw = _random_folds(dataset, stratify, random_state, X_new)
    n_draws, passed = 0, False
    while not passed and n_draws < _MOST_DRAWS:
        splits = _splits(dataset, draw(), stratify)
        checks = check_splits(splits, settings)
        n_draws, passed = n_draws + 1, checks.passed
    description = f"{len(splits)} {name}{', stratified' if stratify else ''} folds"
    return CheckedFolds(splits, checks, description, n_draws > 1)


def _random_folds(
    dataset: Dataset, stratify: bool, random_state: np.random.RandomState, X_new: Any
) -> tuple[str, Callable[[], Iterable[Pair]]]:
    groups, points = dataset.groups, dataset.points
    if groups is None and points is None:
        kind = StratifiedKFold if stratify else KFold
        splitter = kind(_N_FOLDS, shuffle=True, random_state=random_state)
        return "shuffled", lambda: splitter.split(np.empty(dataset.n_rows), dataset.y)
    rng = np.random.default_rng(random_state.randint(2**31))
    if groups is not None and len(groups[1]) == 1:
        raise ValueError("groups has one value, so no group can be held out.")
    n_folds = _N_FOLDS if groups is None else min(_N_FOLDS, len(groups[1]))
    if points is not None:
        places, codes = _places(dataset, points, X_new), groups and groups[0]
        return "spatial", lambda: spatial_folds(
            points, places, n_folds, rng, groups=codes
        )
    layout = Folds.of(dataset.n_rows, n_folds)
    by = read_stratify(stratify, dataset.inputs, takes_arrays=False)
    with warnings.catch_warnings():
        # The user asked for no sizes, so uneven groups call for no action.
        warnings.filterwarnings("ignore", "Whole groups cannot give")
        candidates = build_scheme(layout, by, groups).candidates(random_state)
    return "grouped", lambda: layout.pairs(next(candidates), rng)


def _places(dataset: Dataset, points: np.ndarray, X_new: Any) -> np.ndarray:
    """Give the places to predict: those of `X_new`, or else the whole map."""
    names = dataset.roles.get("coords")
    if X_new is None or names is None:
        return map_grid(points, dataset.degrees)
    new = Dataset.read(X_new, coords=names, degrees=dataset.degrees)
    return np.asarray(new.points)
