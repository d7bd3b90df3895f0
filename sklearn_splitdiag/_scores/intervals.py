"""One candidate's score under one scoring, with its interval."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import chdtri
from scipy.stats import rankdata

from .._pilots.outputs import Outputs
from .metrics import as_matrix
from .predictions import Predictions
from .scored_rows import Formulated, ScoredRows
from .uncertainty import Measured, Uncertainty, Units, difference

# A row is tested in one fold and trained on in the others, so the folds' errors agree.
# That adds between none and all of the variance that the test rows show: about this
# share for a score, and more for a difference, in which the rows' own noise cancels.
# Groups are few, so each one moves the fits more than a row does.
_SHARED, _SHARED_BY_GROUPS, _SHARED_IN_DIFFERENCE = 0.1, 0.4, 0.6
# A fold's model lacks the rows that it is tested on, so its errors are larger than the
# final model's: by about this many standard errors, times the share that it lacks.
_PESSIMISM = 0.75
# A model that may keep less than this share of its error is still learning fast.
STEEP = 0.9
# With fewer rows, one of them moves a fold's score or a class's recall by over a tenth.
FEW_ROWS = 10
# Folds count as the units if they differ more than this seldom by chance.
_FOLDS_ALPHA = 0.01
# A row's absence moves a local model, such as a tree's leaf, more than the prior.
_TIMES_LACK = 2.5


class Score:
    """The folds' scores, and what each tested row adds to the error of their mean."""

    def __init__(self, predictions: Predictions, folds: Sequence[Outputs]) -> None:
        self.predictions, self.folds = predictions, list(folds)
        self._parts: dict[int, ScoredRows] = {}
        for k in (k for k, fold in enumerate(folds) if not fold.is_scored):
            self.folds[k] = self._part(k).outputs
        self.scores = np.array([fold.score for fold in self.folds])
        self.score = float(self.scores.mean())
        self.defined = np.flatnonzero(np.isfinite(self.scores)).tolist()
        self._measured: dict[Units, Measured] = {}

    def _part(self, k: int) -> ScoredRows:
        if k not in self._parts:
            y = self.predictions.y_of(self.predictions.splits[k].test)
            self._parts[k] = ScoredRows.of(self.folds[k], y)
        return self._parts[k]

    @cached_property
    def pooled(self) -> ScoredRows | None:
        """All test rows as one sample, if the folds' outputs can be pooled."""
        if len(self.folds) == 1:
            return self._part(0)
        outputs, rows = Outputs.stack(self.folds), self.predictions.stacked
        return ScoredRows.of(outputs, self.predictions.y_of(rows)) if outputs else None

    @cached_property
    def by_fold(self) -> list[ScoredRows]:
        """The folds that have a score, all by formula or all replayed."""
        parts = [self._part(k) for k in self.defined]
        are_alike = len({part.scale for part in parts}) == 1
        return parts if are_alike else [ScoredRows(part.replay) for part in parts]

    @property
    def values(self) -> np.ndarray | None:
        """The first kind of output on all tests, as rows × columns."""
        folds = [self.pooled.outputs] if self.pooled else self.folds
        parts = [next(iter(fold.responses.values()), None) for fold in folds]
        are_arrays = all(hasattr(part, "shape") for part in parts)
        return np.vstack([*map(as_matrix, parts)]) if are_arrays else None

    @property
    def known(self) -> Formulated | None:
        return self.pooled if isinstance(self.pooled, Formulated) else None

    @property
    def of_ranks(self) -> Formulated | None:
        """The pooled rows, if the metric only ranks them."""
        known = self.known
        return known if known and known.metric.output == "ranks" else None

    @property
    def metric(self) -> str:
        return self.pooled.name if self.pooled else self.folds[0].scorer.metric_name

    @cached_property
    def pools(self) -> bool:
        """Whether the pooled score is nearer to that on new rows than the mean is.

        In a small fold, R², RMSE, F1 and average precision are biased. But ROC AUC is
        not, a forecast is scored by its window, and an unknown metric may be a total.
        """
        sizes, known = self.predictions.sizes, self.known
        if self.pooled is None or len(self.folds) == 1:
            return self.pooled is not None
        if known and known.metric.is_unbiased:
            return bool(sizes[self.defined].sum() <= sizes.sum() / 2)
        are_small = bool(np.median(sizes) < FEW_ROWS)
        if known and self.of_ranks:
            are_small = known.y.sum(axis=0).min() < FEW_ROWS * len(sizes)
        is_biased = known is not None and not self.predictions.is_forward
        return are_small or is_biased or not np.isfinite(self.score)

    @cached_property
    def is_spoilt_by_pooling(self) -> bool:
        """Whether a pooled ranking shows which class each fit lacked, and not skill.

        A fit that tests a class has less of it to train on, and gives it less chance.
        """
        known, sizes = self.of_ranks, self.predictions.sizes
        if not (known and self.pools and len(sizes) > 1):
            return False
        centred = known.y - (shares := known.y.mean(axis=0))
        excess = np.add.reduceat(centred, sizes.cumsum() - sizes).repeat(sizes, axis=0)
        # How much less of a class was trained on for its own rows than for the others.
        spread = np.maximum(shares * (1 - shares), 1e-12)
        lack = (excess * centred).mean(axis=0) / spread / self.predictions.n_train
        if "predict_proba" not in known.outputs.responses:
            lack = lack / spread
        # Ties are left out, by winning them in both.
        nearly = known.loss_of(known.output + 1e-6 * lack * known.y)
        fully = known.loss_of(known.output + _TIMES_LACK * lack * known.y)
        return nearly - fully > 2 * Uncertainty.of(self.measured, self.units).error

    @cached_property
    def centre(self) -> float:
        """The score that the interval is laid around."""
        if self.pooled and self.pools and len(self.folds) > 1:
            return self.pooled.score
        return float(self.scores[self.defined].mean()) if len(self.defined) else np.nan

    def measure(self, units: Units) -> Measured:
        if units not in self._measured:
            self._measured[units] = self._measure(units)
        return self._measured[units]

    def _measure(self, units: Units) -> Measured:
        rows, places = self.pooled, self.predictions.places
        n_rows = len(self.predictions.rows)
        # Replaying is slow, so once serves all folds if it gives about their mean.
        once = None if self.pools or self.known else rows
        is_near = once and abs(once.score - self.score) <= self.scores.std() / 2
        if rows and (self.pools or is_near):
            whole = rows.measure(units, places)
            if len(self.folds) > 1 or not np.array_equal(places, np.arange(n_rows)):
                whole = Measured.average([whole], [places], n_rows)
            extremes = self._extremes(rows, whole.extremes)
            return replace(whole.at(self.centre), extremes=extremes)
        of_folds = np.split(places, self.predictions.sizes.cumsum())
        kept, parts = [of_folds[k] for k in self.defined], []
        mean = np.mean([fold.loss for fold in self.by_fold])
        for fold, positions in zip(self.by_fold, kept, strict=True):
            part = fold.measure(units, positions)
            # A fold's influence values sum to zero. What it differs by counts too.
            influence = part.influence + (part.loss - mean) * fold.shares()
            parts.append(replace(part, influence=influence))
        return Measured.average(parts, kept, n_rows)

    def _extremes(self, rows: ScoredRows, extremes: np.ndarray) -> np.ndarray:
        """Add the training rows' worst errors, which show more of a heavy tail."""
        seen, dataset = self.folds[0].elsewhere.get("train"), self.predictions.dataset
        if seen is None or not extremes.any():
            return extremes
        train = self.predictions.splits[0].train
        y, predicted = self.predictions.y_of(train), seen.responses["predict"]
        tested = rows.outputs.responses["predict"]
        own, theirs = (
            np.median(np.abs(as_matrix(targets).astype(float) - as_matrix(values)))
            for targets, values in ((y, predicted), (rows.replay.y, tested))
        )
        if own < theirs / 2:
            # It has memorised them, so it is kept to its range on the test rows.
            predicted = np.clip(predicted, np.min(tested, 0), np.max(tested, 0))
        weights = None if dataset.weights is None else dataset.weights[train]
        seen = replace(seen, responses=seen.responses | {"predict": predicted})
        more = rows.extremes_of(ScoredRows.of(replace(seen, weights=weights), y))
        # The worst of all rows is rarer than one in as many as were tested.
        return np.append(more, extremes) * (len(extremes) / dataset.n_rows) ** 0.25

    @cached_property
    def units(self) -> Units:
        """The kind of unit that gives the widest interval."""

        def width(units: Units) -> float:
            found = Uncertainty.of(self.measure(units), units)
            return found.quantile(0.95) * found.error

        kinds = self.predictions.kinds_of_unit
        units = max(kinds, key=width) if len(kinds) > 1 else kinds[0]
        measured = self.measure(units)
        if 1 < len(self.folds) < len(units) and not measured.scale.is_replayed:
            # Folds that were cut along something not passed show it by differing.
            folds = self.predictions.folds
            within, between = (Uncertainty.of(measured, u) for u in (units, folds))
            chance = chdtri(len(folds) - 1, _FOLDS_ALPHA) / max(len(folds) - 1, 1)
            if between.variance > chance * within.variance:
                return folds
        return units

    @property
    def measured(self) -> Measured:
        return self.measure(self.units)

    def possible(self, score: float) -> float:
        """Keep a score that was moved within what the metric can give."""
        inside = self.measured.at(score).score
        return score if np.isclose(inside, score, rtol=1e-6, atol=1e-15) else inside

    @cached_property
    def plain(self) -> float:
        """The folds' mean, unless it is missing or plainly off the pooled score."""
        if self.score == self.centre:
            return self.score
        error = Uncertainty.of(self.measured, self.units).error
        rounding = 1e-6 * max(abs(self.centre), abs(self.measured.scale.offset))
        reach = abs(self.measured.slope) * error + rounding
        return self.score if abs(self.score - self.centre) <= reach else self.centre

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """That of the test rows, before any allowance for folds or for a pick."""
        found = Uncertainty.of(self.measured, self.units)
        found = found.with_training(self.measured.of_training, len(self.units))
        if not self.of_ranks:
            return found
        # Welch and Satterthwaite's rule: the rarest class gives most of the error.
        counts = np.maximum(self._class_counts, 2)
        freedom = np.sum(1 / counts) ** 2 / np.sum(1 / counts**2 / (counts - 1))
        return replace(found, freedom=min(found.freedom, float(freedom)))

    def interval(self, confidence: float, luck: float = 0.0) -> tuple[float, float]:
        measured, found = self.measured.at(self.centre - luck), self.uncertainty
        scale, loss, error = measured.scale, measured.loss, found.error
        # The luck is an average, and this run's differs from it by most of its size.
        of_luck = (loss - self.measured.loss) ** 2 / 2 if luck else 0.0
        if len(self.folds) == 1:
            return found.plus(of_luck).around(loss, scale, confidence, measured.bounds)
        dataset = self.predictions.dataset
        are_equal = dataset.weights is None or not np.ptp(dataset.weights)
        if are_equal and self.units.name == "rows" and not scale.is_share:
            # The shared variance covers one more row like the worst, but no heavy tail.
            beyond = found.most_up - measured.influence.max()
            found = replace(found, most_up=max(beyond, measured.rise))
        if not (scale.is_share or scale.is_replayed) and 0 < error < np.inf and loss:
            untrained = 1 - self.predictions.n_train / dataset.n_rows
            loss *= np.exp(-_PESSIMISM * untrained * error / loss)

        def ends(share: float, loss: float = loss) -> tuple[float, float]:
            lacking = max(self._least_variance(share) - found.variance, 0)
            wider = found.plus(lacking + share * (found.variance + lacking) + of_luck)
            return wider.around(loss, scale, confidence, measured.bounds)

        least = _SHARED_BY_GROUPS if self.units.name == "groups" else _SHARED
        low, high = ends(least)
        if (known := self.of_ranks) and 0 < error < np.inf:
            # A ranking no better than chance was learnt from noise alone. Each pair of
            # rows then counts twice, once with each as the test row, which doubles the
            # variance.
            chance = known.loss_of(np.zeros_like(known.output))
            skills = [max(chance - measured.at(end).loss, 0) for end in (low, high)]
            shares = [max(least, 1 / (1 + (own / error / 2) ** 2)) for own in skills]
            low, high = ends(shares[0])[0], ends(shares[1])[1]
        if self.loss_of_refit < STEEP:
            refit = ends(_SHARED, measured.loss * self.loss_of_refit)
            return min(low, refit[0]), max(high, refit[1])
        return low, high

    def _least_variance(self, share: float) -> float:
        """Give Mann and Whitney's variance, as a few events may rank alike by luck."""
        known = self.known
        if not (known and known.metric.is_unbiased and share > _SHARED_BY_GROUPS):
            return 0.0
        ranks = rankdata(known.output[:, -1]) / len(known.y)
        counts = self._class_counts
        return share * ranks.var() * np.sum((2 / len(counts)) ** 2 / counts)

    @cached_property
    def _class_counts(self) -> np.ndarray:
        assert self.known
        counts = self.known.y.mean(axis=0) * len(self.predictions.rows)
        return counts[counts > 0]

    @cached_property
    def loss_of_refit(self) -> float:
        """Give the share of its error that a linear model may keep on all the rows.

        Least squares with p coefficients on n rows errs by n / (n - p) times the noise.
        Past n, further coefficients matter less again.
        """
        known = self.known
        if len(self.folds) == 1 or not known or known.metric.output != "numbers":
            return 1.0
        n, n_all = self.predictions.n_train, self.predictions.dataset.n_rows
        p = max(*(fold.n_coefficients for fold in self.folds), 1.0)
        p = min(p, n * n / p, STEEP * n)
        return float((1 - p / n) / (1 - p / n_all))

    def reach_from(self, other: "Score", confidence: float) -> np.ndarray:
        """Give how far down and up the interval of a paired difference reaches."""
        if self._predicts_as(other):
            return np.zeros(2)
        own, theirs = (s.measured.slope * s.measured.of_training for s in (self, other))
        reaches = []
        for units in {self.units, other.units}:
            gap = difference(self.measure(units), other.measure(units))
            found = Uncertainty.of(gap, units).with_training(own - theirs, len(units))
            if len(self.folds) > 1:
                found = found.plus(_SHARED_IN_DIFFERENCE * found.variance)
            reaches.append(found.reach(gap.scale, confidence))
        return np.max(reaches, axis=0)

    def _predicts_as(self, other: "Score") -> bool:
        influences = self.measured.influence, other.measured.influence
        if self.centre != other.centre or not np.array_equal(*influences):
            return False
        # Different classifiers often agree on every test row, as on a rare class.
        seen = [s.folds[0].elsewhere.get("train") for s in (self, other)]
        labels = [outputs.responses["predict"] for outputs in seen if outputs]
        agree = len(labels) == 2 and np.array_equal(*labels)
        return agree or not self.measured.of_labels


class Moved(Score):
    """The same folds, with the score and its error moved by what else is known."""

    def __init__(self, base: Score, move: Callable[[Units], Measured]) -> None:
        super().__init__(base.predictions, base.folds)
        self.pooled, self.units, self.move = base.pooled, base.units, move
        self.centre = self.measured.score

    def _measure(self, units: Units) -> Measured:
        return self.move(units)
