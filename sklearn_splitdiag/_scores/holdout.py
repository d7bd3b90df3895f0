"""A user's split: its independent units, and its pilots if the test rows are random."""

from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from .._exceptions import quote, warn
from .._permutation.settings import Settings
from .._permutation.workers import one_blas_thread
from .._pilots.predictions import Predictions, predict_rows
from .._schemes.given import match_split, sides_of
from .._schemes.strata import read_stratify
from .._table import containers
from .._table.coding import code_columns, standardise
from .._table.keys import read_time
from .._table.reading import Inputs
from . import randomness
from .features import read_features
from .intervals import Units
from .outputs import Targets

# With fewer on a side, a blend of five pilots would mostly fit chance.
_LEAST_ROWS, _LEAST_GROUPS = 20, 5
# The pilots' time grows with the classes or the columns of y.
_MOST_TARGETS = 64


class Holdout:
    """What all models and all scorings of one split share. Pilots are fitted once."""

    def __init__(
        self,
        data: Inputs,
        *,
        time: Any = None,
        stratify: Any = None,
        correct: bool = True,
        confidence: Any = 0.95,
        random_state: Any = None,
    ) -> None:
        if not isinstance(confidence, Real) or not 0 < float(confidence) < 1:
            raise ValueError(
                "confidence must be a number between 0 and 1, such as 0.95; got "
                f"{confidence!r}."
            )
        if not isinstance(correct, bool | np.bool_):
            raise ValueError(f"correct must be True or False; got {correct!r}.")
        _check_same_columns(*data.X)
        self.data, self.correct, self.confidence = data, correct, float(confidence)
        self.n_train, self.n_test = data.sizes
        self.X_test, self.y_test = data.X[1], data.y and data.y[1]
        self.targets = Targets(data)
        self.settings = Settings.of(
            randomness.ALPHA, randomness.N_SIMULATIONS, random_state, None, False
        )
        self.by = read_stratify(stratify, data, takes_arrays=True)
        self.times = None if time is None else read_time(time, data).values
        groups = data.coded_groups
        self.codes = np.arange(data.n_rows) if groups is None else groups[0]
        self.units = []
        if groups is not None or self.times is None:
            name = "rows" if groups is None else "groups"
            self.units.append(Units(self.codes, self.n_train, name))
        if self.times is not None:
            blocks = _blocks(self.times[self.n_train :])
            codes = np.append(np.zeros(self.n_train, dtype=np.intp), blocks)
            self.units.append(Units(codes, self.n_train, "blocks of time"))
        self._pilots: dict[int, Predictions | str] = {}

    def rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([*self.settings.entropy, purpose])

    @cached_property
    def shared_groups(self) -> list[Any]:
        if (groups := self.data.coded_groups) is None:
            return []
        train, test = np.split(self.codes, [self.n_train])
        return groups[1][np.intersect1d(train, test)].tolist()

    @property
    def refusal(self) -> str:
        """Says why no score on this split is corrected, or is empty."""
        units = self.units[0]
        if not self.correct:
            return "correct=False was passed"
        if self.times is not None:
            return "a split in time is no random sample of the table"
        if self.shared_groups:
            return "groups are on both sides, so this is no random split of groups"
        if min(self.data.sizes) < _LEAST_ROWS:
            return f"the correction needs {_LEAST_ROWS} rows on each side"
        if min(len(units), units.train.max() + 1) < _LEAST_GROUPS:
            return f"the correction needs {_LEAST_GROUPS} groups on each side"
        return ""

    def pilots(self, y: np.ndarray) -> Predictions | str:
        """Predict one of the targets' matrices, or say why that must not be used."""
        if id(y) not in self._pilots:
            with one_blas_thread():
                self._pilots[id(y)] = self.refusal or self._fit_pilots(y)
        return self._pilots[id(y)]

    def _fit_pilots(self, y: np.ndarray) -> Predictions | str:
        if y.shape[1] > _MOST_TARGETS:
            return f"y has more than {_MOST_TARGETS} classes or columns"
        if not np.ptp(y[: self.n_train], axis=0).all():
            return "y, or one of its classes, does not vary among the training rows"
        try:
            features = read_features(self.data)
            coded = code_columns(features, self.data.n_rows)
        except (ValueError, TypeError) as error:
            cause = str(error).split(". ")[0].rstrip(".")
            return f"the pilot models cannot read X as a table ({cause})"
        if not coded.matrix.size:
            return "X has no column that the pilot models can learn from"
        are_classes = bool(np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all())
        # Of two classes, one is the mirror image of the other.
        is_binary = are_classes and y.shape[1] == 2
        if is_binary or not are_classes:
            y = np.column_stack([*map(standardise, y.T[int(is_binary) :])])
        pilots = predict_rows(coded.matrix, y, self.codes, self.n_train, self.rng(0))
        split = match_split(*sides_of(self.data), self.by, self.data.coded_groups)
        residuals = y - y.mean(axis=0) - np.median(pilots.values, axis=2)
        if differs := randomness.find_difference(
            features, coded, y, residuals, split, self.settings
        ):
            return (
                "the test rows are no random sample of the table. They differ from the "
                f"training rows by far more than chance, most of all in {differs}. The "
                "interval is for new rows like the test rows. Find the cause with "
                "audit_split, and pass the groups or the time if the split was by them"
            )
        return pilots.mirrored() if is_binary else pilots

    def notes(self) -> list[str]:
        """Say what the intervals count as independent, and warn where that fails."""
        notes, faults = [], []
        for units in self.units:
            if len(units) == 1:
                faults.append(
                    f"The test side is a single {units.name.replace('s', '', 1)}, "
                    "which cannot show how much the score varies. Hold out more."
                )
            elif units.name != "rows":
                notes.append(
                    f"The interval counts the {len(units):,} {units.name} of the test "
                    "side as independent, not their rows."
                )
        if len(notes) == 2:
            notes.append("Of those two intervals, the wider is given.")
        if self.times is not None:
            train, test = np.split(self.times, [self.n_train])
            notes.append(
                "No interval covers a change that comes after the test period."
            )
            if early := np.count_nonzero(test < train.max()):
                notes.append(
                    f"{early:,} of the {self.n_test:,} test rows are older than the "
                    "last training row, so the score may be too high for future rows. "
                    "ForwardSplit holds out the latest."
                )
        elif self.shared_groups:
            faults.append(
                f"Groups on both sides: {quote(self.shared_groups)}. The score may be "
                "too high for new groups. Split with groups=, to keep each on one side."
            )
        for fault in faults:
            warn(fault)
        return [*faults, *notes]


def _check_same_columns(train: Any, test: Any) -> None:
    names = containers.column_names(train), containers.column_names(test)
    shapes = containers.shape_of(train, "X_train"), containers.shape_of(test, "X_test")
    if names[0] is not None and names[1] is not None:
        if absent := sorted({*names[0]} ^ {*names[1]}, key=str):
            raise ValueError(
                f"X_train and X_test have different columns: only one of them has "
                f"{quote(absent)}. Pass both as the model takes them."
            )
    elif min(map(len, shapes)) > 1 and shapes[0][1:] != shapes[1][1:]:
        raise ValueError(
            f"X_train and X_test have different columns: their shapes are {shapes[0]} "
            f"and {shapes[1]}. Pass both as the model takes them."
        )


def _blocks(times: np.ndarray) -> np.ndarray:
    """Cut the test rows into runs of time, only between distinct times.

    Few long blocks cost some width, and hold where errors stay alike for long.
    """
    count = int(np.clip(np.sqrt(len(times)) / 2, 5, 30))
    return np.searchsorted(np.sort(times), times) * count // len(times)
