"""What the results that give a score share: what it means, and how that is shown."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .._display.charts import interval_text
from .._display.plots import plot_figure
from .._display.report import Report, ResultWithPage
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


def shown(rows: Iterable[Any], metric: str) -> np.ndarray:
    """Give lines of a value and its ends or NaN, with an error as a positive number."""
    lines = np.array([row if np.ndim(row) else (row, *_NONE) for row in rows], float)
    return lines if metric_words(metric)[1] > 0 else 0.0 - lines[:, [0, 2, 1]]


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

    @property
    def _words(self) -> str:
        return metric_words(self._measure)[0]

    @abstractmethod
    def _headline(self) -> str: ...

    @abstractmethod
    def _figure(self) -> Figure:
        """Give the figure that `plot` draws by default."""

    @abstractmethod
    def _models(self) -> pd.DataFrame:
        """Give each model's row on the first scoring, by name, best first."""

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
            title = self._headline().replace(". Expect ", ".\nExpect ")
            return plot_figure(self._figure(), ax, title)
        figures = {"models": self._expectations()} | self._further_figures()
        check_choice("For this result, kind", kind, tuple(figures))
        return plot_figure(figures[kind], ax)

    def _texts(self, *rows: Any) -> list[str]:
        """Spell numbers, with their ends if they have any, all to the same digits."""
        return interval_text(shown(rows, self._measure))

    def _model_rows(self) -> list[tuple[Any, ...]]:
        return list(self._models()[ESTIMATES].head(_SHOWN).itertuples(name=None))

    def _intervals(self, title: str, rows: Sequence[Any], ruled: Any = None) -> Figure:
        """Draw lines of a label, a value and its ends. The baseline is ruled."""
        label, value = ruled or (f"baseline: {self._guess}", self.baseline)
        numbers = shown([*(row[1:] for row in rows), value], self._measure)
        lines = [(row[0], *own) for row, own in zip(rows, numbers, strict=False)]
        reference = None
        if not np.isnan(value):
            reference = f"{label} ({interval_text(numbers)[-1]})", numbers[-1, 0]
        x_label = f"{self._words}, with {level(self.confidence)} intervals"
        return intervals(title, lines, x_label=x_label, reference=reference)

    def _expectations(self) -> Figure:
        return self._intervals("What to expect", self._model_rows())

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
        own, theirs = self._texts(best, self.baseline)
        is_ahead = best["estimate"] > self.baseline and own.split()[0] != theirs
        return f"{'may be' if is_ahead else 'is'} no better than {self._guess}", theirs

    def _against_reference(self) -> str:
        """End a headline with how any reference compares, if that can be told."""
        if self.calibration is not None and self.calibration.loc["slope", "high"] < 0:
            return " The probabilities run against y, and may be the other class's."
        table = self._models().reindex(columns=DIFFERENCES).dropna()
        gaps = table.loc[[name not in self._reference for name in table.index]]
        if not self._reference or gaps.empty:
            return ""
        name, gap, low, high = next(gaps.itertuples())
        verdict = "is better than" if low > 0 else "cannot be told apart from"
        verdict = "is worse than" if high < 0 else verdict
        subject = f"The best candidate, {name!r}," if len(gaps) > 1 else repr(name)
        return (
            f" {subject} {verdict} the reference, {self._reference[0]!r}: "
            f"the paired difference in {self._words} is "
            f"{self._texts((gap, low, high))[0]}."
        )

    def _ending(self) -> str:
        """Say if the baseline is not beaten, and how any reference compares."""
        ending = ""
        if self.beats_baseline is False:
            ending = " That {}, which gives {}.".format(*self._against_baseline())
        return ending + self._against_reference()

    def _meaning(self) -> Iterator[str]:
        if self.beats_baseline:
            theirs = self._against_baseline()[1]
            yield f"It beats the baseline of {self._guess}, which gives {theirs}."
        models, parts = self._models().index, self._values("segments calibration")
        given = " and ".join(name for name, part in parts.items() if part is not None)
        if len(models) > 1 and given:
            verb = "is" if given == "calibration" else "are"
            yield f"The {given} {verb} given for {models[0]} alone."
        if (table := self.segments) is None:
            return
        weak = table if self._is_searched else table[table["difference_high"] < 0]
        if len(weak):
            worst = weak.sort_values("score").iloc[0]
            rest = worst["score"] - worst["difference"]
            own, others = self._texts(worst[["score", "low", "high"]], rest)
            count = f", the worst of {len(weak)} such segments" * (len(weak) > 1)
            yield (
                f"It does worse on {worst['segment']}{count}: {own}, against {others} "
                "on the other rows."
            )
        elif self._is_searched or table["difference"].notna().any():
            verb = "was found to be" if self._is_searched else "is clearly"
            yield f"No segment {verb} worse than the other rows."

    def _report_of(self, figure: Figure, tables: list[Figure], **parts: Any) -> Report:
        """Add what the score means to its first figure and its tables."""
        if (table := self.segments) is not None and len(table):
            scores = self._texts(*table[["score", "low", "high"]].to_numpy())
            gaps = self._texts(*table[DIFFERENCES].to_numpy())
            counts = map("{:,}".format, table["rows"])
            rows = zip(table["segment"], counts, scores, gaps, strict=True)
            header = ["segment", "rows", self._words, "against the other rows"]
            tables = [*tables, cells("", header, rows)]
        return Report(
            headline=self._headline(),
            figures=[figure, *self._further_figures().values()],
            tables=tables,
            sections={"Methods": self.methods} if self.methods else {},
            notes=self.notes,
            **parts,
        )

    def _model_cells(self, parts: dict[str, Any], has_estimates: bool = True) -> Figure:
        """List the models under each metric, given their rows by name."""
        names = self._models().index
        base, rows = (self._reference or names)[0], []
        for metric, part in parts.items():
            part = part[[k < _SHOWN or name == base for k, name in enumerate(names)]]
            gaps, ends = (part[own].to_numpy() for own in (DIFFERENCES, ESTIMATES))
            # One call, so that all of a scoring's figures have the same digits.
            texts = interval_text(shown([*part["score"], *ends, *gaps], metric))
            for k, name in enumerate(part.index):
                score, estimate, gap = texts[k :: len(part)]
                gap += ", too close to call" * bool(gaps[k, 1] <= 0 <= gaps[k, 2])
                gap = "" if name == base else gap
                rows.append([name, metric_words(metric)[0], score, estimate, gap])
        if len(names) > _SHOWN:
            rows.append([f"{len(names) - _SHOWN:,} more are in .table", *[""] * 4])
        against = f"against {base if self._reference else 'the best model'}"
        header = ["model", "scoring", "reported", "estimate", against]
        width = 3 if not has_estimates else len(header) - (len(names) == 1)
        return cells("", header[:width], [row[:width] for row in rows])

    def _values(self, names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names.split()}

    def _to_dict(self) -> dict[str, Any]:
        table = self.calibration
        calibration = {"calibration": None if table is None else table.to_dict("index")}
        meaning = self._values("methods baseline beats_baseline segments") | calibration
        return self._values("scoring confidence leaks notes") | meaning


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
        reasons = (_REASONS.get(f.kind, "the split leaks") for f in self._findings)
        return " and ".join(dict.fromkeys(reasons)) or "the search for leaks failed"

    def _rows(self) -> str:
        """Name the rows that the estimate is for."""
        return self._new_rows["name"] if self._new_rows else "new rows"

    def _condition(self) -> str:
        conditions = () if self.leaks is None else self.leaks.conditions
        if self._sides_differ:
            conditions = ("the test rows differ from training on purpose", *conditions)
        return f", if {' and '.join(conditions)}" if conditions else ""

    def _report_with(self, lines: list[str], tables: list[Figure]) -> Report:
        """An unsound result says nothing of what its score means."""
        on_new = self._new_rows["lines"] if self._new_rows else []
        parts = {"sound": self.sound, "findings": self._findings}
        report = self._report_of(self._expectations(), tables, **parts)
        if self.sound:
            return replace(report, lines=[*lines, *self._meaning(), *on_new])
        # The second line on the new rows speaks of the estimate.
        return replace(report, lines=on_new[:1], figures=(), tables=tables)

    def _to_dict(self) -> dict[str, Any]:
        keys = "n_rows", "outside_share", "shifted_columns"
        new_rows = self._new_rows and {key: self._new_rows[key] for key in keys}
        findings = [
            {"kind": each.kind, "column": each.column, "message": each.message}
            for each in self._findings
        ]
        shared = super()._to_dict() | self._values("corrected sound")
        return shared | {"findings": findings, "new_rows": new_rows}
