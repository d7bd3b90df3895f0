"""Move a measured loss from the rows that were scored to the new rows."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._display.words import counted, percent
from .._exceptions import quote
from .._leaks.columns import is_named_as_id, is_row_number, sample_rows
from .._permutation.workers import one_blas_thread
from .._pilots import guesses
from .._pilots.models import BOOSTING, FOREST, KERNEL, LINEAR, Pilot
from .._pilots.outputs import Outputs
from .._table import containers
from .._table.altering import holds_columns, with_cells_of, with_constant_columns
from .._table.coding import code_columns
from .._table.dataset import Dataset
from .._table.model import Column
from .._table.stacking import stack_rows
from .intervals import Moved, Score
from .metrics import as_matrix, classes_of, coded
from .scored_rows import ScoredRows
from .shift import largest_shifts, outside_the_table
from .uncertainty import Measured, Uncertainty, Units

# New rows that the model predicts, unless more were scored.
_NEW_ROWS = 5000
# Draws of y. A replayed scorer is called on them many times, and so gets fewer.
_DRAWS, _REPLAYED_DRAWS = 20_000, 5000
# No tested row is taken to stand for more new rows than this many times its share.
_MOST_ODDS = 50
_GOLDEN_RATIO = (5**0.5 - 1) / 2
# Fewer fits than the correction's, since no difference between the sides is measured.
_LINEAR, _FOREST = replace(LINEAR, fits=(2, 5)), replace(FOREST, fits=(9, 30))
_BOOSTING = replace(BOOSTING, n_folds=5, fits=(2, 5))
_PILOTS = _LINEAR, _FOREST, _BOOSTING, replace(KERNEL, n_folds=4, fits=(2, 4))
# The share of the rows, nearest in spread, from which a row borrows its error.
_DONORS = 0.1
# A pilot's chance below this is noise, and its logarithm would be more so.
_LEAST_CHANCE = 0.01
# From rows and a quantile for each, their y.
Draw = Callable[[np.ndarray, np.ndarray], np.ndarray]


class NewRows:
    """Unlabelled rows beside a table. `X` holds those that a model must predict.

    Pilots give a plausible y for the scored rows and for the new ones. The model's loss
    against that y differs between the two, and its real loss is moved by as much.
    """

    def __init__(
        self,
        dataset: Dataset,
        tests: Sequence[np.ndarray],
        X_new: Any,
        rng: np.random.Generator,
        blanked: Sequence[Hashable] = (),
    ) -> None:
        """Read X_new, beside a dataset whose folds scored the rows `tests`.

        The model was fitted with the `blanked` columns made constant.
        """
        if dataset.y is None:
            raise ValueError("X_new needs the table's y, to learn which rows are hard.")
        X, weights = _as_the_model_takes(X_new, dataset)
        tested, self.n_rows = np.unique(np.concatenate(tests)), len(weights)
        if self.n_rows > (most := max(_NEW_ROWS, len(tested))):
            sample = np.sort(sample_rows(np.arange(self.n_rows), most, rng))
            X, weights = containers.take_rows(X, sample), weights[sample]
        self.X = _like_the_tested(X, dataset, tests, blanked, rng)
        self.dataset, self.tested, self.weights = dataset, tested, weights
        new = dataset.n_rows + np.arange(len(weights))
        codes = guesses.unit_codes(dataset)
        units = np.append(codes, codes.max() + 1 + np.arange(len(new)))
        features, named = _columns_of_both(dataset, self.X, blanked)
        matrix = code_columns(features, len(units)).matrix.astype(np.float32, order="C")
        if not matrix.size:
            raise ValueError(
                "X_new cannot be compared with the table, since no column of X varies "
                "but for ids and the time. Leave X_new out."
            )
        compared = np.append(tested, new)
        with one_blas_thread():
            renumbered = np.unique(units[compared], return_inverse=True)[1]
            odds = _Pilots(matrix[compared], renumbered, rng).odds(compared >= new[0])
        self.shifts, self.has_names = largest_shifts(named, tested, new), bool(named)
        # The pilots smooth over a value that the tested rows all but lack.
        effects = [shift.design_effect(tested, new) for shift in self.shifts]
        effects.append(float(np.minimum(odds[len(tested) :], _MOST_ODDS).mean()))
        # How many times the variance grows when the tested rows stand for the new ones.
        self.design_effect = max(1.0, *effects)
        self.outside_share, self.findings = outside_the_table(named, codes, new, rng)
        self.pilots = _Pilots(matrix, units, rng)
        self._targets: dict[tuple[Any, ...], Draw] = {}
        self.description = f"the {counted(self.n_rows, 'row')} of X_new"
        self.methods = (
            f"The estimate was adjusted to {self.description} by a model of each row's "
            "loss, assuming that y given X is unchanged."
        )

    @property
    def lines(self) -> list[str]:
        """Say how the new rows differ, and what the estimate for them assumes."""
        shifted = "No column of X_new differs from the test rows by more than chance."
        if not self.has_names:
            shifted = "X_new has no plain columns in which to name a shift."
        elif texts := "; ".join(shift.text for shift in self.shifts):
            shifted = f"Columns that shifted most, in X_new against test rows: {texts}."
        if self.findings:
            return [shifted]
        share = percent(self.outside_share) if self.outside_share else "None"
        usual = ", and about as many test rows did" if self.outside_share > 0.1 else ""
        return [
            shifted,
            f"{share} of the new rows lie outside the table's range{usual}. The "
            "estimate assumes that y depends on X in new rows as it does in the "
            "table. Without their y, that cannot be checked.",
        ]

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "n_rows": self.n_rows,
            "outside_share": self.outside_share,
            "shifted_columns": [shift.column.name for shift in self.shifts],
        }

    def move(self, score: Score) -> Score:
        """Carry a score over to the new rows. Each fold predicts its share of them."""
        return Moved(score, partial(self._adjust, score))

    def _adjust(self, score: Score, units: Units) -> Measured:
        """Move the loss of the scored rows, given the outputs on the new rows.

        Only scored rows that are like the new ones vouch for the result, so its error
        is that of so few rows, and of the new rows' own y.
        """
        by_fold = [fold.elsewhere["new"] for fold in score.folds]
        shares = np.array_split(np.arange(len(self.weights)), len(by_fold))
        rows, positions = score.pooled, score.predictions.stacked
        outputs = Outputs.stack([*map(Outputs.take, by_fold, shares)])
        if rows is None or outputs is None:
            rows, outputs = score.by_fold[0], by_fold[k := score.defined[0]]
            positions = score.predictions.splits[k].test
        if rows.outputs.params:
            raise ValueError(
                "X_new cannot be scored, since scoring takes metadata for each row. "
                "Choose a scoring that needs only y and the predictions."
            )
        measured = score.measure(units)
        new = self.dataset.n_rows + np.arange(len(self.weights))
        before, spread = self._simulate(rows, rows.outputs, positions, rows.weights)
        after, new_spread = self._simulate(rows, outputs, new, self.weights)
        if not np.isfinite(before + after):
            if self.findings:
                # They lie outside the table, so the result promises nothing anyway.
                return measured
            raise ValueError(
                "X_new cannot be scored, since scoring has no value on rows like them. "
                "They may be nearly all of one class. Choose another scoring."
            )
        scale = measured.scale
        low, high = measured.bounds if scale.is_replayed else (0.0, scale.most)
        loss = measured.loss + after - before
        # A fall is in proportion, so that it cannot pass a perfect score.
        if np.isfinite(low) and after < before:
            loss = low + (measured.loss - low) * (after - low) / (before - low)
        once = rows.weights[np.unique(positions, return_index=True)[1]]
        growth = self.design_effect + _effective(once) / _effective(self.weights)
        factor = np.sqrt(growth) * (new_spread / spread if spread and new_spread else 1)
        return replace(
            measured,
            loss=float(np.clip(loss, low, high)),
            influence=measured.influence * factor,
            extremes=measured.extremes * factor,
            rise=measured.rise * growth,
            fall=measured.fall * growth,
        )

    @one_blas_thread()
    def _simulate(
        self, like: ScoredRows, outputs: Outputs, positions: np.ndarray, weights: Any
    ) -> tuple[float, float]:
        """Give the loss against plausible targets, and its standard error."""
        is_replayed = like.scale.is_replayed
        count = max(_REPLAYED_DRAWS if is_replayed else _DRAWS, len(like.weights))
        # Even steps through the rows and the quantiles leave little to chance.
        steps = (np.arange(count) + 0.5) / count
        rows = np.searchsorted(weights.cumsum() / weights.sum(), steps)
        y = self._draw(outputs, positions[rows], np.arange(count) * _GOLDEN_RATIO % 1)
        simulated = ScoredRows.of(replace(outputs.take(rows), weights=None), y)
        simulated = ScoredRows(simulated.replay) if is_replayed else simulated
        if simulated.scale != like.scale:
            return np.nan, np.nan
        units = Units(np.arange(count), "rows")
        measured = simulated.measure(units)
        is_total = is_replayed and like.replay.is_total
        loss = measured.loss * (len(like.weights) / count if is_total else 1)
        return loss, Uncertainty.of(measured, units).error

    def _draw(self, outputs: Outputs, rows: np.ndarray, quantiles: np.ndarray) -> Any:
        y = as_matrix(self.dataset.y)
        classes = classes_of(outputs, y)
        if (key := tuple(classes)) not in self._targets:
            known = coded(y, "labels" if classes else "numbers", classes)
            if known is None or (outputs.classes is not None and not classes):
                raise ValueError(
                    "X_new needs a y of numbers, or of one class for each row. Score "
                    "one target at a time, or leave X_new out."
                )
            self._targets[key] = (
                _drawing_classes(self.pilots, known, self.tested)
                if classes
                else _drawing_numbers(self.pilots, known)
            )
        drawn = self._targets[key](rows, quantiles)
        if classes:
            return np.array(classes)[drawn]
        return drawn[:, 0] if y.shape[1] == 1 else drawn


@dataclass(frozen=True, eq=False)
class _Pilots:
    """Predict rows that they never saw: those of the table, and then the new ones."""

    X: np.ndarray
    units: np.ndarray
    rng: np.random.Generator

    def predict(self, y: np.ndarray, pilots: tuple[Pilot, ...] = _PILOTS) -> np.ndarray:
        """Learn the y of the first rows, and give all rows × columns × pilots."""
        is_known = np.arange(len(self.X)) < len(y)
        padded = np.pad(y, ((0, len(self.X) - len(y)), (0, 0)))
        fits = [
            guesses.out_of_sample(p, self.X, padded, self.units, is_known, self.rng)
            for p in pilots
        ]
        return np.dstack(fits) + y.mean(axis=0)[:, None]

    def chances(self, y: np.ndarray, pilots: tuple[Pilot, ...] = _PILOTS) -> np.ndarray:
        """Give each row's chance of each class, from indicators of the first rows'."""
        fits = self.predict(y[:, 1:] if y.shape[1] == 2 else y, pilots)
        if y.shape[1] == 2:
            fits = np.hstack([1 - fits, fits])
        least = np.minimum(_LEAST_CHANCE, y.mean(axis=0) / 5 + 1e-9)[:, None]
        inputs = np.dstack([fits, np.log(np.maximum(fits, least))])
        sample = guesses.blend_rows(len(y))
        return guesses.blend_chances(inputs[sample], y[sample])(inputs)

    def numbers(self, y: np.ndarray, pilots: tuple[Pilot, ...] = _PILOTS) -> np.ndarray:
        fits, sample = self.predict(y, pilots), guesses.blend_rows(len(y))
        return guesses.blend_numbers(fits[sample], y[sample])(fits)

    def odds(self, is_second: np.ndarray) -> np.ndarray:
        """Give how much likelier each row is among the second of two sets of rows."""
        y = np.column_stack([~is_second, is_second]).astype(float)
        chances = self.chances(y, (_LINEAR, _FOREST)) / y.mean(axis=0)
        return chances[:, 1] / np.maximum(chances[:, 0], 1e-9)


def _drawing_classes(pilots: _Pilots, y: np.ndarray, tested: np.ndarray) -> Draw:
    """Draw classes by the pilots' chances, at the rates that the tested rows have."""
    chances = pilots.chances(y)
    # The other rows may have been resampled.
    counts = y[tested].sum(axis=0) + y.mean(axis=0)
    for _ in range(10):
        chances *= counts / np.maximum(chances[tested].sum(axis=0), 1e-12)
        chances /= chances.sum(axis=1, keepdims=True)
    cumulative = chances.cumsum(axis=1)[:, :-1]
    return lambda rows, quantiles: (cumulative[rows] < quantiles[:, None]).sum(axis=1)


def _drawing_numbers(pilots: _Pilots, y: np.ndarray) -> Draw:
    """Draw the pilots' prediction, plus the error of a row that is about as hard."""
    scale = np.where(y.std(axis=0) == 0, 1, y.std(axis=0))
    standard = pilots.numbers((y - y.mean(axis=0)) / scale)
    centres = standard * scale + y.mean(axis=0)
    errors = y - centres[: len(y)]
    sizes = np.abs(errors / scale).mean(axis=1, keepdims=True)
    # Errors often grow with the prediction, or with its distance from the middle.
    X = np.hstack([pilots.X, standard, np.abs(standard - np.median(standard, axis=0))])
    pilots = replace(pilots, X=X.astype(np.float32, order="C"))
    spread = pilots.numbers(sizes, (_LINEAR, _FOREST, _BOOSTING))
    spread = spread.clip(max(np.quantile(spread, 0.02), sizes.mean() / 20, 1e-12))
    order = np.argsort(spread[: len(y), 0], kind="stable")
    errors = (errors / spread[: len(y)])[order]
    n_donors = max(int(_DONORS * len(y)), min(len(y), 30))
    places = np.searchsorted(spread[order, 0], spread[:, 0])
    first = np.clip(places - n_donors // 2, 0, len(y) - n_donors)

    def draw(rows: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        donors = first[rows] + (quantiles * n_donors).astype(np.intp)
        drawn = centres[rows] + spread[rows] * errors[donors]
        return np.clip(drawn, y.min(axis=0), y.max(axis=0))

    return draw


def _effective(weights: np.ndarray) -> float:
    """Give Kish's number of equal rows that weighted rows are worth."""
    return float(weights.sum() ** 2 / (weights @ weights))


def check_same_columns(tables: Any, arguments: tuple[str, str]) -> None:
    """Refuse two tables that one model cannot both take."""
    names, others = map(containers.column_names, tables)
    shapes, cause = [*map(containers.shape_of, tables, arguments)], ""
    if names is not None and others is not None:
        if absent := sorted({*names} ^ {*others}, key=str):
            cause = f"only one of them has {quote(absent)}"
    elif min(map(len, shapes)) > 1 and shapes[0][1:] != shapes[1][1:]:
        cause = f"their shapes are {shapes[0]} and {shapes[1]}"
    if cause:
        raise ValueError(
            f"There are different columns in {' and '.join(arguments)}: {cause}. Pass "
            "both as the model takes them."
        )


def _as_the_model_takes(X_new: Any, dataset: Dataset) -> tuple[Any, np.ndarray]:
    """Drop any target, groups and weights from X_new, and give the rows' weights."""
    if not (n_rows := containers.count_rows(X_new, "X_new")):
        raise ValueError("X_new has no rows. Pass at least one, or leave it out.")
    names = containers.column_names(X_new)
    weights: Any = np.ones(n_rows)
    shape = containers.shape_of(X_new, "X_new")[1:]
    if names is None and shape != containers.shape_of(dataset.X, "X")[1:]:
        is_whole = shape == containers.shape_of(dataset.as_passed.X[0], "X")[1:]
        names = list(range(shape[0])) if is_whole and shape else None
    roles = dataset.roles
    if weighted := [k for k in roles.get("sample_weight", ()) if k in (names or ())]:
        weights = Dataset.read(X_new, weights=weighted).weights
    others = [*roles.get("target", ()), *roles.get("groups", ()), *weighted]
    if present := [name for name in others if name in (names or ())]:
        X_new = Dataset.read(X_new, target=present).X
    check_same_columns((dataset.X, X_new), ("the table", "X_new"))
    own, theirs = (containers.column_names(X) for X in (dataset.X, X_new))
    if own and theirs and own != theirs:
        # Stacking matches the columns by name.
        both = stack_rows([containers.take_rows(dataset.X, np.arange(1)), X_new], "X")
        X_new = containers.take_rows(both, 1 + np.arange(n_rows))
    return X_new, weights


def _like_the_tested(
    X: Any,
    dataset: Dataset,
    tests: Sequence[np.ndarray],
    blanked: Sequence[Hashable],
    rng: np.random.Generator,
) -> Any:
    """Blank the new rows' columns, and date each fold's share as its own test rows.

    The pilots know no time, so a model's trend would count as its error. The folds
    already show what predicting ahead costs.
    """
    n_rows = containers.count_rows(X, "X_new")
    times = [*map(dataset.name_in_X, dataset.roles.get("time", ()))]
    if times and holds_columns(X, times):
        counts = map(len, np.array_split(np.arange(n_rows), len(tests)))
        rows = np.concatenate([*map(rng.choice, tests, counts)])
        X = with_cells_of(X, containers.take_rows(dataset.X, rows), times[0])
    if blanked:
        constant = with_constant_columns(dataset.X, blanked)
        constant = containers.take_rows(constant, np.zeros(n_rows, dtype=int))
        for name in blanked:
            X = with_cells_of(X, constant, name)
    return X


def _columns_of_both(
    dataset: Dataset, X: Any, blanked: Sequence[Hashable]
) -> tuple[list[Column], list[Column]]:
    """Read the table's rows and then the new ones: for the pilots, and by name.

    New rows have new times and new ids, and that is no shift.
    """
    columns = dataset.columns
    if isinstance(columns, list):
        columns = [*map(dataset.name_in_X, columns)]
    both = Dataset.of_sides((dataset.X, X), columns=columns)
    known, groups = np.arange(dataset.n_rows), dataset.groups
    times = [*map(dataset.name_in_X, dataset.roles.get("time", ()))]

    def is_feature(column: Column) -> bool:
        own = column.take(known)
        if groups and (is_named_as_id(own) or own.is_nested_in(groups[0])):
            return False
        is_id = is_named_as_id(own) and is_row_number(own)
        return not is_id and column.name not in (*times, *blanked)

    features = [*filter(is_feature, guesses.pilot_features(both))]
    return features, [column for column in features if column in both.table.columns]
