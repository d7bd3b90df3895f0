"""What the results that give a score share: what it means, and how that is shown."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._display.charts import interval_text
from .._display.figures import plot_figure
from .._display.report import Report
from .._display.result import ResultWithPage
from .._display.words import level, metric_words
from .._findings.figures import Figure, cells, intervals
from .._findings.finding import Finding
from .._leaks.result import Leaks
from .._limits import check_choice
from .ranking import DIFFERENCES, ESTIMATES

# The models that a text or a figure lists. `table` has them all.
_SHOWN = 20
_NONE = math.nan, math.nan
_REASONS = {
    "seen": "the model was fitted on the test rows",
    "early_stopping": "the model stopped early on the test rows",
    "outside": "too many new rows lie outside the table",
}


def shown(rows: Any, metric: str) -> np.ndarray:
    """Give lines of a value and its two ends, with an error as a positive number."""
    rows = np.array(rows, dtype=float).reshape(-1, 3)
    return rows if metric_words(metric)[1] > 0 else 0.0 - rows[:, [0, 2, 1]]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScoreResult(ResultWithPage):
    """The defaults are those of the releases that measured none of this."""

    scoring: str
    confidence: float
    notes: tuple[str, ...]
    leaks: Leaks | None = None
    methods: str = ""
    baseline: float = math.nan
    beats_baseline: bool | None = None
    segments: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None
    predictions: pd.DataFrame | None = field(default=None, compare=False)
    _findings: tuple[Finding, ...] = ()
    # The baseline in words, the figures that need the rows, and any named reference.
    _guess: str = ""
    _figures: dict[str, Figure] | None = None
    _reference: Sequence[Hashable] = ()
    _is_searched: bool = False

    def __getstate__(self) -> dict[str, Any]:
        # The predictions are the user's data.
        return super().__getstate__() | {"predictions": None}

    @property
    def _measure(self) -> str:
        """The first scoring's metric, as the engine names it."""
        return self.scoring

    def _headline(self) -> str:
        raise NotImplementedError

    def _figure(self) -> Figure:
        """Give the figure that `plot` draws by default."""
        raise NotImplementedError

    def _models(self) -> pd.DataFrame:
        """Give each model's row on the first scoring, by name, best first."""
        raise NotImplementedError

    def plot(self, *, kind: str | None = None, ax: Any = None) -> Any:
        """Draw the score with its interval and the baseline, or what lies behind it.

        Parameters
        ----------
        kind : {"models", "segments", "folds", "calibration"}, default=None
            All the models with their intervals, a forest plot of the segments, a
            forecast's folds over time, or a reliability curve. By default, the way from
            the reported score to the estimate, or a comparison's differences.
        ax : matplotlib Axes, default=None
            Where to draw. By default, on a new figure.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> from sklearn_splitdiag import audit_predictions
        >>> y, chances = [0, 1, 1, 0, 1] * 20, [0.2, 0.9, 0.4, 0.6, 0.7] * 20
        >>> ax = audit_predictions(y, chances).plot(kind="calibration")
        """
        if kind is None:
            return plot_figure(
                self._figure(), ax, self._headline().replace(". Expect ", ".\nExpect ")
            )
        figures = {
            "models": self._intervals("What to expect", self._model_rows())
        } | self._further_figures()
        check_choice("For this result, kind", kind, tuple(figures))
        return plot_figure(figures[kind], ax)

    def _texts(self, rows: Any) -> list[str]:
        return interval_text(shown(rows, self._measure))

    def _named(self, text: str) -> str:
        """Put the metric's name before a number: "a log loss of 0.3"."""
        words, sign = metric_words(self._measure)
        return (
            f"{words} {text}"
            if sign > 0 and "mean" not in words
            else f"a {words} of {text}"
        )

    def _model_rows(self) -> list[tuple[Any, ...]]:
        return list(self._models()[ESTIMATES].head(_SHOWN).itertuples(name=None))

    def _intervals(self, title: str, rows: Sequence[Any], ruled: Any = None) -> Figure:
        """Draw lines of a label, a value and its ends. The baseline is ruled."""
        label, value = ruled or (f"baseline: {self._guess}", self.baseline)
        numbers = shown([*(row[1:] for row in rows), (value, *_NONE)], self._measure)
        lines = [(row[0], *own) for row, own in zip(rows, numbers, strict=False)]
        reference = (
            None
            if np.isnan(value)
            else (f"{label} ({interval_text(numbers)[-1]})", numbers[-1, 0])
        )
        x_label = (
            f"{metric_words(self._measure)[0]}, with {level(self.confidence)} intervals"
        )
        return intervals(title, lines, x_label=x_label, reference=reference)

    def _further_figures(self) -> dict[str, Figure]:
        figures = {}
        if self.segments is not None and len(self.segments):
            rows = [
                (f"{r.segment} (n={r.rows:,})", r.score, r.low, r.high)
                for r in self.segments.head(2 * _SHOWN).itertuples()
            ]
            overall = "all rows", self._models()["score"].iloc[0]
            figures["segments"] = self._intervals("The score by segment", rows, overall)
        return figures | (self._figures or {})

    def _against_baseline(self) -> tuple[str, str]:
        """Give the words for a model that does not beat the baseline, and its score."""
        best = self._models()[ESTIMATES].iloc[0]
        own, theirs = self._texts([best, (self.baseline, *_NONE)])
        is_ahead = best["estimate"] > self.baseline and own.split()[0] != theirs
        return f"{'may be' if is_ahead else 'is'} no better than {self._guess}", theirs

    def _short_of_baseline(self) -> str:
        """Give the sentence that ends a headline, if the baseline is not beaten."""
        if self.beats_baseline is not False:
            return ""
        return " That {}, which gives {}.".format(*self._against_baseline())

    def _meaning(self) -> Iterator[str]:
        if self.beats_baseline:
            theirs = self._against_baseline()[1]
            yield f"It beats the baseline of {self._guess}, which gives {theirs}."
        models = self._models().index
        if len(models) > 1 and not (self.segments is None and self.calibration is None):
            yield f"Segments and calibration are given for {models[0]} alone."
        if (table := self.segments) is None:
            return
        weak = table if self._is_searched else table[table["difference_high"] < 0]
        if not len(weak) and (self._is_searched or table["difference"].notna().any()):
            verb = "was found to be" if self._is_searched else "is clearly"
            yield f"No segment {verb} worse than the other rows."
        if not len(weak):
            return
        worst = weak.sort_values("score").iloc[0]
        own, others = self._texts(
            [
                worst[["score", "low", "high"]],
                (worst["score"] - worst["difference"], *_NONE),
            ]
        )
        count = "" if len(weak) == 1 else f", the worst of {len(weak)} such segments"
        yield (
            f"It does worse on {worst['segment']}{count}: {own}, against {others} on "
            "the other rows."
        )

    def _segment_cells(self) -> list[Figure]:
        if (table := self.segments) is None or not len(table):
            return []
        scores, gaps = (
            self._texts(table[names])
            for names in (["score", "low", "high"], DIFFERENCES)
        )
        rows = zip(
            table["segment"],
            map("{:,}".format, table["rows"]),
            scores,
            gaps,
            strict=True,
        )
        return [
            cells(
                "",
                [
                    "segment",
                    "rows",
                    metric_words(self._measure)[0],
                    "against the other rows",
                ],
                rows,
            )
        ]

    def _model_cells(
        self, parts: dict[str, pd.DataFrame], has_estimates: bool = True
    ) -> Figure:
        """List the models under each metric, given their rows by name."""
        names = self._models().index
        base, rows = (self._reference or names)[0], []
        for metric, part in parts.items():
            part = part[
                [k < _SHOWN or name == base for k, name in enumerate(part.index)]
            ]
            # One call, so that all of a scoring's figures have the same digits.
            figures = part.assign(none=np.nan)[
                ["score", "none", "none", *ESTIMATES, *DIFFERENCES]
            ]
            texts = np.reshape(interval_text(shown(figures, metric)), (-1, 3)).tolist()
            for row, (score, estimate, gap) in zip(
                part.itertuples(), texts, strict=True
            ):
                if row.Index == base:
                    gap = ""
                elif row.difference_low <= 0 <= row.difference_high:
                    gap += ", too close to call"
                rows.append([row.Index, metric_words(metric)[0], score, estimate, gap])
        if len(names) > _SHOWN:
            rows.append([f"{len(names) - _SHOWN:,} more are in .table", *[""] * 4])
        against = f"against {base if self._reference else 'the best model'}"
        header = ["model", "scoring", "reported", "estimate", against]
        width = 3 if not has_estimates else len(header) - (len(names) == 1)
        return cells("", header[:width], [row[:width] for row in rows])

    def _to_dict(self) -> dict[str, Any]:
        names = (
            "scoring confidence leaks notes methods baseline beats_baseline segments"
        )
        calibration = (
            None if self.calibration is None else self.calibration.to_dict("index")
        )
        return {name: getattr(self, name) for name in names.split()} | {
            "calibration": calibration
        }


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HoldoutResult(ScoreResult):
    """The defaults are those of release 0.2.0, which looked for nothing."""

    corrected: bool
    sound: bool = True
    _sides_differ: bool = False
    # The groups or blocks of time of the test side, in words.
    _units: str = ""
    # `NewRows.summary`, with its `name` and its `lines`.
    _new_rows: dict[str, Any] | None = None

    def _why_unsound(self) -> str:
        reasons = (
            _REASONS.get(each.kind, "the split leaks") for each in self._findings
        )
        return " and ".join(dict.fromkeys(reasons)) or "the search for leaks failed"

    def _rows(self) -> str:
        """Name the rows that the estimate is for."""
        return self._new_rows["name"] if self._new_rows else "new rows"

    def _condition(self) -> str:
        conditions = () if self.leaks is None else self.leaks.conditions
        if self._sides_differ:
            conditions = ("the test rows differ from training on purpose", *conditions)
        return f", if {' and '.join(conditions)}" if conditions else ""

    def _report_of(self, lines: list[str], tables: list[Figure]) -> Report:
        """An unsound result says nothing of what its score means."""
        sound, further = self.sound, self._further_figures().values()
        return Report(
            headline=self._headline(),
            sound=sound,
            lines=[*lines, *self._meaning()] * sound + self._lines_on_new_rows(),
            figures=[self._intervals("What to expect", self._model_rows()), *further]
            * sound,
            tables=tables + self._segment_cells() * sound,
            findings=self._findings,
            sections={"Methods": self.methods} if self.methods else {},
            notes=self.notes,
        )

    def _lines_on_new_rows(self) -> list[str]:
        lines = self._new_rows["lines"] if self._new_rows else []
        # The last speaks of the estimate, of which an unsound result says nothing.
        return lines if self.sound else lines[:1]

    def _to_dict(self) -> dict[str, Any]:
        new_rows = self._new_rows and {
            key: self._new_rows[key]
            for key in ("n_rows", "outside_share", "shifted_columns")
        }
        findings = [
            {"kind": each.kind, "column": each.column, "message": each.message}
            for each in self._findings
        ]
        shared = super()._to_dict() | {"corrected": self.corrected, "sound": self.sound}
        return shared | {"findings": findings, "new_rows": new_rows}
