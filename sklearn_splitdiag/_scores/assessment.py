"""Score fitted models on one holdout, each with its interval."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._findings.finding import Finding
from .._leaks.result import Leaks, make_leaks
from .._leaks.search import check_leaks, search_leaks
from .._permutation.settings import Settings
from .._pilots.features import pilot_features
from .._pilots.outputs import Outputs, record_like
from .._schemes.given import shared_group_rows
from .._schemes.split import Split
from .._table.coding import code_columns
from .arguments import record_test_rows, sides_as_passed
from .correction import Corrected, Correction
from .correction.control import with_training_rows
from .correction.randomness import ALPHA, N_SIMULATIONS, find_difference
from .influence import Measured, ScoredRows, alike
from .influence.matrices import as_matrix
from .memorising import find_memorising
from .new_rows import NewRows
from .uncertainty import Uncertainty, Units, check_confidence, difference


@dataclass(frozen=True, eq=False)
class ModelScore:
    """One model's score, and the loss to expect of it.

    `refusal` says why a correction that was asked for was not made.
    """

    model: Any
    score: float
    rows: ScoredRows
    # One for each kind of unit, since a replayed scorer's influence depends on it.
    by_units: list[Measured]
    corrected: Corrected | None = None
    refusal: str = ""
    is_adjusted: bool = False

    @property
    def measured(self) -> Measured:
        return self.by_units[0]

    @property
    def estimate(self) -> float:
        return self.measured.score if self.corrected or self.is_adjusted else self.score

    def of_training(self) -> Any:
        """Give the training rows' influence on the score."""
        slope = self.measured.scale.slope(self.measured.loss)
        return slope * self.corrected.of_training if self.corrected else 0.0


class Assessment:
    """What all models and scorings of a split share: units, leaks and pilots."""

    def __init__(
        self,
        split: Split,
        *,
        confidence: Any = 0.95,
        correct: Any = False,
        leaks: Any = True,
        X_new: Any = None,
        random_state: Any = None,
    ) -> None:
        if not isinstance(correct, bool | np.bool_):
            raise ValueError(f"correct must be True or False; got {correct!r}.")
        self.split, self.confidence = split, check_confidence(confidence)
        self.train, self.test = sides_as_passed(split)
        self.dataset, self.kinds = self.split.dataset, check_leaks(leaks)
        self.settings = Settings.of(ALPHA, N_SIMULATIONS, random_state, None, False)
        self.correction = Correction(self.split, self.settings) if correct else None
        self.new_rows = None
        if X_new is not None:
            self.new_rows = NewRows.read(
                self.dataset, [self.split.test], X_new, self.rng(1)
            )

    def rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([*self.settings.entropy, purpose])

    @cached_property
    def leaks(self) -> Leaks | None:
        """The search for leaks, unless it is off or X is no table."""
        if not self.kinds or self.unreadable:
            return None
        splits, settings = [self.split], self.settings
        search = search_leaks(splits, self.kinds, settings.entropy, settings.workers)
        return make_leaks(search, splits)

    @cached_property
    def unreadable(self) -> str:
        """Says why X cannot be read as a table, or is empty."""
        try:
            _ = self.dataset.table
        except (ValueError, TypeError) as error:
            return str(error).split(". ")[0].rstrip(".")
        return ""

    @cached_property
    def difference(self) -> str:
        """Name the feature in which the sides differ most, if far beyond chance."""
        dataset = self.dataset
        # Later rows always differ, and shared groups are reported as a leak.
        if self.leaks is None or dataset.time or shared_group_rows(self.split)[0]:
            return ""
        features = dataset.derived(pilot_features)
        coded = code_columns(features, dataset.n_rows)
        if not coded.matrix.size:
            return ""
        return find_difference(features, coded, [], self.split, self.settings)

    def findings(self, models: Mapping[str, Any]) -> tuple[Finding, ...]:
        """Give all that makes the scores of these models, by subject, unsound."""
        seen = (
            find_memorising(self.split, model, subject, self.rng(2))
            for subject, model in models.items()
        )
        return (
            *filter(None, seen),
            *(() if self.leaks is None else self.leaks._findings),
            *(self.new_rows.findings if self.new_rows else ()),
        )

    def units(self, weights: np.ndarray | None) -> list[Units]:
        dataset, test = self.dataset, self.split.test
        groups = None if dataset.groups is None else dataset.groups[0][test]
        time = None if dataset.time is None else dataset.time.values[test]
        return Units.of(len(test), groups, time, weights)

    def score(
        self, models: Mapping[Hashable, Any], scoring: Any, subjects: list[str]
    ) -> dict[Hashable, ModelScore]:
        """Score all models in the same way, so that they can be compared in pairs."""
        X, y, weights = self.test
        recorded = [
            record_test_rows(model, scoring, X, y, weights, subject)
            for model, subject in zip(models.values(), subjects, strict=True)
        ]
        rows = alike([ScoredRows.of(outputs, y, X, weights) for outputs in recorded])
        return {
            name: self._score(model, outputs.score, own)
            for (name, model), outputs, own in zip(
                models.items(), recorded, rows, strict=True
            )
        }

    def _score(self, model: Any, score: float, rows: ScoredRows) -> ModelScore:
        by_units = [rows.measure(units) for units in self.units(rows.replay.weights)]
        if np.isnan(by_units[0].influence).any():
            raise ValueError(
                "scoring fails when the test rows are repeated or reordered, so it has "
                "no interval. If it holds values for the rows, such as weights, pass "
                "them as sample_weight_test=, or read them from X."
            )
        extremes = self._extremes(model, rows, by_units[0])
        by_units = [replace(measured, extremes=extremes) for measured in by_units]
        found = ModelScore(model, score, rows, by_units)
        if new := self.new_rows:
            try:
                outputs = record_like(rows.replay.outputs, model, new.X)
            except (ValueError, TypeError) as error:
                raise ValueError(
                    "The model cannot predict X_new. Prepare it as you did X_test. The "
                    f"model's error was: {error}"
                ) from error
            by_units = [new.adjust(m, rows, self.split.test, outputs) for m in by_units]
            found = replace(found, by_units=by_units, is_adjusted=True)
        if self.correction is None:
            return found
        if new:
            return replace(
                found, refusal="the estimate for X_new rests on the test rows"
            )
        if self.leaks is not None and self.leaks.found:
            return replace(found, refusal="the split leaks")
        corrected = self.correction.apply(model, rows, found.measured)
        if isinstance(corrected, str):
            return replace(found, refusal=corrected)
        return replace(found, by_units=[corrected.measured], corrected=corrected)

    def _extremes(self, model: Any, rows: ScoredRows, measured: Measured) -> np.ndarray:
        """Add the training rows' worst errors, which show more of a heavy tail."""
        tested = rows.replay.outputs
        if not measured.extremes.any() or "predict" not in tested.responses:
            return measured.extremes
        X, y, weights = self.train
        outputs = _as_if_unseen(record_like(tested, model, X), y, rows)
        extremes = ScoredRows.of(outputs, y, X, weights).extremes_among(rows)
        # The worst of all rows is rarer than one in as many as were tested.
        rarity = (len(self.split.test) / self.dataset.n_rows) ** 0.25
        return np.append(extremes, measured.extremes) * rarity

    def uncertainty(self, found: ModelScore) -> Uncertainty:
        """Give the uncertainty of a model's loss, by the units that make it widest."""
        pairs = zip(found.by_units, self.units(found.rows.replay.weights), strict=True)
        of_training = found.corrected.of_training if found.corrected else 0.0
        return max(
            (self._uncertainty(*pair, of_training) for pair in pairs),
            key=lambda each: sum(each.reach(found.measured.scale, self.confidence)),
        )

    def _uncertainty(
        self, measured: Measured, units: Units, of_training: Any
    ) -> Uncertainty:
        tested = Uncertainty.of(measured, units)
        if self.correction is None or not np.ndim(of_training):
            return tested
        codes = self.correction.codes[self.split.train]
        return with_training_rows(tested, units, of_training, codes)

    def interval(self, found: ModelScore) -> tuple[float, float]:
        measured = found.measured
        low, high = self.uncertainty(found).around(
            measured.loss, measured.scale, self.confidence, measured.bounds
        )
        return min(low, found.estimate), max(high, found.estimate)

    def difference_interval(
        self, found: ModelScore, best: ModelScore, confidence: float
    ) -> tuple[float, float]:
        """Give the interval of one model's estimate less another's."""
        if found is best or self._predict_alike(found, best):
            return 0.0, 0.0
        of_training = found.of_training() - best.of_training()
        gap, reaches = found.estimate - best.estimate, []
        units = self.units(found.rows.replay.weights)
        for own, other, kind in zip(found.by_units, best.by_units, units, strict=True):
            uncertainty = self._uncertainty(difference(own, other), kind, of_training)
            reaches.append(uncertainty.reach(own.scale, confidence))
        (down, up), scale = np.max(reaches, axis=0), found.measured.scale
        most = abs(scale.factor) if scale.is_share else np.inf
        return float(max(gap - down, -most)), float(min(gap + up, most))

    def _predict_alike(self, one: ModelScore, other: ModelScore) -> bool:
        if one.estimate != other.estimate or not np.array_equal(
            one.measured.influence, other.measured.influence
        ):
            return False
        if not one.measured.of_labels:
            return True
        # Different classifiers often agree on every test row, as on a rare class.
        return all(
            np.array_equal(one.model.predict(X), other.model.predict(X))
            for X, _, _ in (self.test, self.train)
        )


def _as_if_unseen(outputs: Outputs, y: Any, tested: ScoredRows) -> Outputs:
    """Keep a model that memorises its training rows to its range on the test rows."""
    predicted = outputs.responses["predict"]
    on_test = tested.replay.outputs.responses["predict"]
    errors = [
        np.median(np.abs(as_matrix(targets).astype(float) - as_matrix(values)))
        for targets, values in ((y, predicted), (tested.replay.y, on_test))
    ]
    if errors[0] < errors[1] / 2:
        predicted = np.clip(predicted, np.min(on_test, axis=0), np.max(on_test, axis=0))
    return replace(outputs, responses=outputs.responses | {"predict": predicted})
