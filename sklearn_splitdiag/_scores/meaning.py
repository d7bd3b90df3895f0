"""What a score means: against a baseline, by segment, and as probabilities."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from .._display.words import counted, metric_words
from .._findings.figures import Figure, chart, series
from .._table import containers
from .baseline import Baseline, find_baseline
from .calibration import Calibration, calibration_notes
from .metrics import as_matrix
from .ranking import Ranking
from .segments import Segment, segments_frame
from .weak_segments import find_weak_segments


class Meaning:
    """Of the best model on the first scoring. Leaky predictions beat no baseline."""

    def __init__(
        self,
        ranking: Ranking,
        by: list[Segment] | bool,
        *,
        is_honest: bool = True,
        has_X: bool = True,
    ) -> None:
        self.ranking, self.score, self.has_X = ranking, ranking.leader.tested, has_X
        score, confidence = self.score, ranking.confidence
        self.are_marks, self.by, self.notes = (
            score.metric == "mean mark",
            by,
            list[str](),
        )
        luck = np.nan_to_num(
            ranking.leader.expected - ranking.table["estimate"].iloc[0]
        )
        self.baseline = Baseline()
        if not self.are_marks:
            self.baseline = find_baseline(
                score, luck + ranking.leader.luck, confidence, has_X
            )
        self.is_beaten = self.baseline.is_beaten if is_honest else None
        self.segments = self._segments() if by else None
        self.figures = {"folds": self._folds_over_time()} if self._is_backtest else {}
        self.calibration = None
        if all(fold.chances is not None for fold in score.folds):
            found = Calibration(score)
            self.calibration, self.figures["calibration"] = (
                found.table(confidence),
                found.figure(),
            )
            # Whoever scores labels reads no probability.
            if "predict" not in score.folds[0].responses:
                self.notes += calibration_notes(self.calibration)

    def _segments(self) -> pd.DataFrame | None:
        score, confidence = self.score, self.ranking.confidence
        has_losses = (
            score.values is not None and score.predictions.dataset.y is not None
        )
        if score.pooled is None or (self.by is True and not has_losses):
            self.notes.append(
                "There are no segments, since this scoring cannot be taken apart by "
                "rows. Choose one that needs only y and one kind of prediction."
            )
            return None
        if isinstance(self.by, list):
            return segments_frame(score, self.by, confidence)
        table = segments_frame(
            score, find_weak_segments(score, confidence, self.ranking.rng), confidence
        )
        return table[table["difference"] < 0].sort_values("score", ignore_index=True)

    @property
    def _is_backtest(self) -> bool:
        return self.score.predictions.is_forward and len(self.score.folds) > 1

    def _folds_over_time(self) -> Figure:
        predictions, (words, sign) = (
            self.score.predictions,
            metric_words(self.score.metric),
        )
        time = predictions.dataset.time
        spans = [
            predictions.time[split.test] + (time.offset if time else 0)
            for split in predictions.splits
        ]
        layers = [
            series("", [span.min(), span.max()], [sign * value] * 2, style="line")
            for span, value in zip(spans, self.score.scores, strict=True)
        ]
        middles = [(span.min() + span.max()) / 2 for span in spans]
        layers.append(
            series("each fold, over its test rows", middles, sign * self.score.scores)
        )
        if self.baseline.folds is not None:
            layers.append(
                series(
                    f"baseline: {self.baseline.guess}",
                    middles,
                    sign * self.baseline.folds,
                    role="mark",
                )
            )
        labels = {"x_label": str(time.name) if time else "row", "y_label": words}
        return chart(
            "The folds over time",
            layers,
            x_kind=time.kind if time else "number",
            **labels,
        )

    def fields(self) -> dict[str, Any]:
        """Give the fields of a `ScoreResult`, but for `methods`."""
        return {
            "baseline": self.baseline.score,
            "beats_baseline": self.is_beaten,
            "segments": self.segments,
            "calibration": self.calibration,
            "predictions": self._predictions(),
            "_guess": self.baseline.guess,
            "_figures": self.figures,
            "_is_searched": self.by is True,
            "_reference": []
            if self.ranking.reference is None
            else [self.ranking.reference],
        }

    def _predictions(self) -> pd.DataFrame:
        predictions = self.score.predictions
        dataset, stacked = predictions.dataset, predictions.stacked
        order: Any = (
            np.argsort(stacked, kind="stable")
            if (np.diff(stacked) < 0).any()
            else slice(None)
        )
        # A holdout's test rows are all on its second side.
        labels = containers.row_labels(dataset.inputs.X[-1], "X")
        columns: dict[Any, Any] = {
            "row": labels[
                stacked[order] - (dataset.n_rows - len(labels))
            ].to_flat_index(),
            "fold": np.arange(len(predictions.sizes)).repeat(predictions.sizes)[order],
        }
        has_y = dataset.y is not None and not self.are_marks
        columns |= _columns(
            "y",
            as_matrix(predictions.y_of(stacked[order]))
            if has_y
            else np.full((len(stacked), 1), np.nan),
        )
        for name in predictions.models:
            folds = self.ranking.entries[name][self.ranking.scoring].tested.folds
            key = (
                "prediction"
                if name is None
                else f"model {name}"
                if name in ("row", "fold", "y")
                else name
            )
            if (
                all(fold.chances is not None for fold in folds)
                and "predict" not in folds[0].responses
            ):
                columns[key] = _joined([fold.chances for fold in folds])[order]
            elif (
                values := self.ranking.entries[name][self.ranking.scoring].tested.values
            ) is not None:
                columns |= _columns(key, values[order], folds[0].classes)
        return pd.DataFrame(columns, copy=False)

    def describe_rows(self) -> str:
        """Count the rows, events, columns and groups that the score rests on."""
        predictions = self.score.predictions
        dataset, classes = predictions.dataset, self.score.folds[0].classes
        rows = (
            predictions.rows
            if len(dataset.inputs.sizes) > 1
            else np.arange(dataset.n_rows)
        )
        words = counted(len(rows), "row" if dataset.weights is None else "weighted row")
        if isinstance(classes, np.ndarray) and dataset.y is not None:
            counts = pd.Series(as_matrix(predictions.y_of(rows))[:, 0]).value_counts()
            events = f"{len(classes):,} classes, the rarest of {counts.min():,} rows"
            if len(counts) == 2:
                (usual, others), (rare, count) = counts.items()
                events = (
                    f"{counted(count, 'event')} of class {rare}, {others:,} of {usual}"
                )
            words += f" ({events})"
        if (
            self.has_X
            and len(shape := containers.shape_of(dataset.inputs.X[0], "X")) > 1
        ):
            words += f" of {counted(int(np.prod(shape[1:])), 'column')}"
        if dataset.groups is not None:
            words += f" in {counted(len(np.unique(dataset.groups[0][rows])), 'group')}"
        return words

    def methods(self) -> Iterator[str]:
        if self.baseline.guess:
            yield f"The model was compared row by row with {self.baseline.guess}."
        if self.by is True:
            yield (
                "Weak segments were sought among rules of one or two columns, against "
                "shuffled losses, and the optimism of that search was removed."
            )
        elif self.by:
            yield "The segments' differences hold jointly (Bonferroni)."
        yield _software()


@cache
def _software() -> str:
    ours, theirs = version("sklearn-splitdiag"), version("scikit-learn")
    return f"The software was sklearn-splitdiag {ours} with scikit-learn {theirs}."


def _joined(parts: list[Any]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _columns(
    name: Any, values: np.ndarray, classes: Any = None
) -> dict[Any, np.ndarray]:
    if values.shape[1] == 1:
        return {name: values[:, 0]}
    is_by_class = isinstance(classes, np.ndarray) and len(classes) == values.shape[1]
    labels = classes if is_by_class else range(values.shape[1])
    return {
        f"{name}: {label}": column
        for label, column in zip(labels, values.T, strict=True)
    }
