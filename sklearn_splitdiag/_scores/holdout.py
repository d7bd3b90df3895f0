"""Call fitted models on one holdout, and say whether their scores can be trusted."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from .._display.words import counted, metric_words
from .._exceptions import describe, quote, warn
from .._findings.finding import Finding
from .._leaks.result import Leaks, make_leaks
from .._leaks.search import accepting, check_leaks, search_leaks
from .._permutation.settings import Settings
from .._pilots.guesses import pilot_features
from .._pilots.outputs import Outputs, StandIn, record
from .._pilots.scorer import Scorer, known_classes
from .._schemes.given import shared_group_rows
from .._schemes.split import Split
from .._table.coding import code_columns
from .._table.containers import count_rows
from .._table.dataset import Dataset
from . import remarks
from .correction import Correction
from .evaluation import describe_model, require_one_meaning
from .intervals import Score
from .meaning import shared_fields
from .metrics import as_matrix
from .new_rows import NewRows, check_same_columns
from .predictions import Predictions, why_no_table
from .randomness import ALPHA, N_SIMULATIONS, find_difference
from .ranking import Ranking, check_reference
from .searches import queries_of
from .seen import Seen
from .segments import read_by
from .uncertainty import check_confidence

Pair = tuple[Any, Any]
Models = Mapping[Any, Any]


def read_holdout(
    model: Any, X: Pair, y: Pair, groups: Pair, weights: Pair, time: Any, stratify: Any
) -> Split:
    """Read a split as its model takes it. The training rows need no weights."""
    check_same_columns(X, ("X_train", "X_test"))
    if weights[0] is None and weights[1] is not None:
        weights = np.ones(count_rows(X[0], "X_train")), weights[1]
    if groups[0] is None and groups[1] is None:
        groups = queries_of(model, X[0]), queries_of(model, X[1])
    dataset = Dataset.of_sides(X, y, groups=groups, weights=weights, time=time)
    if dataset.inputs.y is not None:
        _check_same_targets(*map(as_matrix, y))
    return Split.holdout(dataset, stratify)


def _check_same_targets(train: np.ndarray, test: np.ndarray) -> None:
    if train.shape[1] != test.shape[1]:
        raise ValueError(
            f"y_train has {train.shape[1]} columns, but y_test has {test.shape[1]}. "
            "Give both the same columns."
        )
    for pair in zip(train[0], test[0], strict=True):
        kinds = ["text" if isinstance(value, str) else "numbers" for value in pair]
        if kinds[0] != kinds[1] and not any(map(pd.isna, pair)):
            raise ValueError(
                f"y_train holds {kinds[0]}, but y_test holds {kinds[1]}. Pass both as "
                "the model was fitted on."
            )


def _require_fitted(model: Any, subject: str) -> None:
    try:
        if isinstance(model, BaseEstimator) and hasattr(model, "fit"):
            check_is_fitted(model)
    except NotFittedError:
        raise NotFittedError(
            f"{subject} ({type(model).__name__}) is not fitted. Call its fit(X_train, "
            "y_train) first, or cross-validate it with audit_score(model, X, y)."
        ) from None


class Holdout:
    """What all models and scorings of a split share: its leaks and its pilots."""

    def __init__(
        self,
        split: Split,
        confidence: Any = 0.95,
        *,
        correct: Any = False,
        leaks: Any = True,
        accept: Any = None,
        by: Any = None,
        X_new: Any = None,
        random_state: Any = None,
    ) -> None:
        if not isinstance(correct, bool | np.bool_):
            raise ValueError(f"correct must be True or False; got {correct!r}.")
        split = replace(split, dataset=accepting(split.dataset, accept))
        self.split, self.confidence = split, check_confidence(confidence)
        self.refusals: dict[str, None] = {}
        self.by = read_by(by, split.dataset)
        self.dataset, self.kinds = split.dataset, check_leaks(leaks)
        self.settings = Settings.of(ALPHA, N_SIMULATIONS, random_state, None, False)
        self.correction = Correction(split, self.settings) if correct else None
        self.new_rows = None
        if X_new is not None:
            self.new_rows = NewRows(self.dataset, [split.test], X_new, self.rng(1))

    def rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([*self.settings.entropy, purpose])

    @cached_property
    def leaks(self) -> Leaks | None:
        """The search for leaks, unless it is off or X is no table."""
        if not self.kinds or why_no_table(self.dataset):
            return None
        search = search_leaks([self.split], self.kinds, self.settings.workers)
        return make_leaks(search, [self.split])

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

    def rank(self, models: Models, scoring: Any, reference: Any = None) -> Ranking:
        check_reference(reference, models)
        candidates: dict[Hashable, Any] = {}
        self.refusals = {}
        for name, model in models.items():
            outputs = self._record(model, scoring, _subject(name), len(models) > 1)
            candidates[name] = [{outputs.scorer.name: [outputs]}]
        predictions = Predictions([self.split], candidates)
        if scoring is None:
            require_one_meaning(predictions, models)
        return Ranking(predictions, self.confidence, self.rng(3), self._move, reference)

    def _record(self, model: Any, scoring: Any, subject: str, several: bool) -> Outputs:
        is_model = any(hasattr(model, name) for name in ("fit", "predict", "score"))
        if isinstance(model, type) or not is_model:
            raise TypeError(
                f"{subject} must be a fitted estimator or pipeline; got {type(model)}."
            )
        scorer, weights = Scorer.of(scoring, model), self.dataset.weights
        if weights is not None and "sample_weight" in scorer.options:
            raise ValueError(
                "scoring holds weights, and sample_weight_test is given too. Pass only "
                "sample_weight_test."
            )
        # Stacking may change a column's type, so the model gets what the user passed.
        (X_train, X), y = self.dataset.inputs.X, (self.dataset.inputs.y or [None])[-1]
        tables = {"new": self.new_rows.X} if self.new_rows else {}
        if several or known_classes(model) is None:
            tables["train"] = X_train
        elsewhere = {key: StandIn(model, table, {}) for key, table in tables.items()}
        params = {} if weights is None else {"sample_weight": weights[self.split.test]}
        try:
            found = record(StandIn(model, X, {}), y, scorer, params, elsewhere)
        except (ValueError, TypeError, AttributeError, KeyError, IndexError) as error:
            _require_fitted(model, subject)
            cause = describe(error)
            raise ValueError(f"{subject} cannot be scored. {cause}.") from error
        if found.problem:
            _require_fitted(model, subject)
        return found

    def _move(self, score: Score) -> Score:
        """Carry a score over to X_new, or take the luck of the test rows out."""
        if np.isnan(score.measured.influence).any():
            raise ValueError(
                "scoring fails when the test rows are repeated or reordered, so it has "
                "no interval. If it holds values for the rows, such as weights, pass "
                "them as sample_weight_test=, or read them from X."
            )
        if self.new_rows:
            score = self.new_rows.move(score)
        if self.correction is None:
            return score
        found: Score | str = "the estimate for X_new rests on the test rows"
        if not self.new_rows:
            found = "the split leaks" if self.leaks else self.correction.apply(score)
        if isinstance(found, Score):
            return found
        self.refusals[f"Not corrected: {found}."] = None
        return score

    def fields(self, models: Models, ranking: Ranking) -> dict[str, Any]:
        """Give the fields that `ScoreEstimate` and `ModelComparison` both have."""
        seen, leaks, new = Seen(self.split, self.rng(2)), self.leaks, self.new_rows
        score = ranking.leader.tested
        checks = [one for k in models for one in seen.check(models[k], _subject(k))]
        findings = [found for found in checks if isinstance(found, Finding)]
        findings += leaks._findings if leaks else ()
        findings += new.findings if new else ()
        sound = not findings and (leaks is None or leaks.is_complete)
        notes = [*self.refusals, *remarks.notes(ranking), *self._notes()]
        notes += [found for found in checks if isinstance(found, str)]
        if len(units := score.units) == 1:
            warn(next(note for note in notes if "are a single" in note))
        finals = (own[ranking.scoring].final for own in ranking.entries.values())
        methods = [
            f"The model ({describe_model(models[ranking.best])}) had been fitted on "
            f"{counted(len(self.split.train), 'row')}, and was scored by "
            f"{metric_words(score.metric)[0]} on {remarks.describe_rows(score)}.",
            *remarks.on_leaks(leaks, self.split.accepted),
        ]
        if corrected := any(np.ndim(final.measured.of_training) for final in finals):
            methods += ["The luck of the test rows was removed with a control variate."]
        methods += [*([new.methods] if new else ()), *remarks.methods(ranking)]
        return shared_fields(ranking, self.by, methods, notes, is_honest=sound) | {
            "corrected": corrected,
            "scoring": score.metric,
            "sound": sound,
            "leaks": leaks,
            "_findings": tuple(findings),
            "_sides_differ": bool(self.difference),
            "_units": "" if units.name == "rows" else f"{len(units):,} {units.name}",
            "_new_rows": new
            and new.summary | {"name": new.description, "lines": new.lines},
        }

    def _notes(self) -> Iterator[str]:
        split, leaks = self.split, self.leaks
        if leaks:
            return
        if self.difference:
            yield (
                "The score holds only for rows like the test rows, which differ from "
                "the training rows by far more than chance, most of all in "
                f"{self.difference}. If that is not intended, audit_split names the "
                "cause."
            )
        if (time := split.dataset.time) is not None:
            last = time.values[split.train].max()
            if early := np.count_nonzero(time.values[split.test] < last):
                yield (
                    f"{early:,} of the {len(split.test):,} test rows are older than "
                    "the last training row, so the score may be too high for future "
                    "rows. ForwardSplit holds out the latest."
                )
        elif shared := shared_group_rows(split)[0]:
            note = (
                f"Groups on both sides: {quote(shared)}. The score may be too high for "
                "new groups. Split with groups=, to keep each on one side."
            )
            warn(note)
            yield note
        if leaks is None and self.kinds:
            yield (
                "Leaks were not looked for, as X is no table "
                f"({why_no_table(self.dataset)}). Call find_leaks with columns=, a "
                "function that turns X into features."
            )
        elif leaks is not None and (leaks.conditions or not leaks.is_complete):
            yield from leaks.notes


def _subject(name: Hashable) -> str:
    return "The model" if name is None else f"Model {name!r}"
