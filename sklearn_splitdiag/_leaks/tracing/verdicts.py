"""Turn what moved into findings and notes."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..._display.words import counted, number, quote_columns, spell
from ..._findings.figures import Figure, chart, series
from ..._findings.finding import Finding
from .cuts import Cuts
from .matching import UnmatchedRows, are_equal, are_numbers, rescaling, tolerance
from .runs import Movement, Output, Runs

_IN_A_PIPELINE = (
    "Compute it without the target, or in a step of a Pipeline, such as scikit-learn's "
    "TargetEncoder, which is fitted on the training rows alone."
)
# Labels repeat at least this often. The ranks of a measurement do not.
_ROWS_PER_LABEL = 5


def reselected(
    runs: Runs, shuffled: Output, moved: Iterable[Hashable]
) -> list[Hashable]:
    """Give the columns that are chosen differently once the targets are shuffled."""
    own, theirs = runs.base.columns, shuffled.columns
    swapped = [
        name
        for name in moved
        if _passes_input(runs, runs.base, name) and _passes_input(runs, shuffled, name)
    ]
    gone = [name for name in own if name not in theirs]
    return [*gone, *swapped] or [name for name in theirs if name not in own]


def _passes_input(runs: Runs, output: Output, name: Hashable) -> bool:
    """Whether a returned column is a feature of the table, as arrays do not say."""
    values, rows = output.column(name), output.rows
    return rows.max() < runs.n_rows and any(
        are_equal(feature[rows[:2]], values[:2]).all()
        and are_equal(feature[rows], values).all()
        for own, feature in runs.inputs.items()
        if own not in runs.targets
    )


def selection_finding(names: list[Hashable]) -> Finding:
    return Finding(
        kind="selection",
        title="Columns chosen by the target",
        columns=tuple(names),
        size=1.0,
        harm="The columns are chosen for their fit to the target, test rows included, "
        "so a score will be too high.",
        fact="When the targets were shuffled, the choice changed for these columns "
        f"of the output: {quote_columns(names)}.",
        remedy="Put the selector in a Pipeline, where it sees the training rows alone.",
    )


def is_harmless(runs: Runs, name: Hashable) -> bool:
    """Whether a column only changes its scale, or the numbers of its labels."""
    movements, values = runs.movements[name], runs.column(name)
    verdicts = {movement.is_rescaled for movement in movements}
    if True in verdicts and False not in verdicts:
        return True
    if any(movement.alteration.hidden == "target" for movement in movements):
        return False
    assert runs.times is not None
    rows = runs.base.rows
    # A label that first comes after a cut shifts the codes of many rows before it.
    if all(movement.is_renumbered for movement in movements) and _are_label_codes(
        values, runs.times[rows]
    ):
        return True
    if verdicts != {None}:
        return False
    # Too few values moved to tell, so look for a scaler in the column itself.
    allowed = tolerance(values, runs.precision)
    return _is_centred(values, allowed) or (
        rows.max() < runs.n_rows
        and any(
            rescaling(values, cells[rows], allowed) for cells in runs.inputs.values()
        )
    )


def _is_centred(values: np.ndarray, allowed: float) -> bool:
    return are_numbers(values) and abs(np.nanmean(values)) < allowed


def _are_label_codes(values: np.ndarray, times: np.ndarray) -> bool:
    """Whether a column numbers a few labels without holes, and is no countdown."""
    codes, levels = pd.factorize(values, sort=True)
    return bool(
        1 < len(levels) <= len(values) / _ROWS_PER_LABEL
        and (np.diff(levels) == 1).all()
        and (np.diff(codes[np.argsort(times)]) > 0).any()
    )


def rows_finding(runs: Runs, labels: pd.Index, cuts: Cuts | None) -> Finding:
    alteration, rows = max(runs.exchanges, key=lambda exchange: len(exchange[1]))
    n_dropped = int((~runs.returned()[: runs.n_rows]).sum())
    return Finding(
        kind="target",
        title="Rows chosen by the target",
        size=max(n_dropped, 1) / runs.n_rows,
        harm="The code keeps or drops rows by their target, which cannot be done to "
        "new rows, so a score on those that it keeps will not hold for them.",
        fact=f"It drops {counted(n_dropped, 'row')} of {runs.n_rows:,}. When "
        f"{alteration.words}, {counted(len(rows), 'row')} came or went, such as "
        f"{_place(rows[0], labels, cuts).rstrip(',')}.",
        remedy="Split first, and drop training rows only. In a cross-validation, put "
        "that step in an imbalanced-learn Pipeline.",
    )


def column_finding(
    runs: Runs, name: Hashable, labels: pd.Index, cuts: Cuts | None
) -> Finding:
    """Say what a column reads, with the run that shows it best."""
    own, later = (
        [m for m in runs.movements[name] if m.alteration.hidden == hidden]
        for hidden in ("target", "future")
    )
    kind, shown = "target", (own or later)[0]
    if cuts is None:
        reads, remedy = "reads the target", _IN_A_PIPELINE
    else:
        reads = "reads a target that is not yet known"
        remedy = "Shift the target within each series first, by at least the horizon."
        if later:
            furthest = max(later, key=lambda movement: _reach(movement, cuts)[1])
            steps, length = _reach(furthest, cuts)
            # A window looks a few steps ahead, and a mean of all rows much further.
            is_far = steps > len(cuts.moments) / 2
            ahead = f"at least {_length(length, steps, cuts)} ahead"
            reads = f"reads its own row's target, and looks {ahead}"
            remedy = (
                "Compute it from earlier rows alone: shift(), then a trailing window."
            )
            if not (own and is_far):
                kind, shown = "future", furthest
                reads = reads if own else f"looks {ahead}"
    movements = own if kind == "target" else later
    share = sum(m.n_moved for m in movements) / runs.n_tested[kind]
    return Finding(
        kind=kind,
        title=f"A column that reads the {kind}",
        columns=(name,),
        size=max(share, 1 / runs.n_rows),
        harm=f"{_subject(name)} {reads}, so a score that uses it will be too high.",
        fact=f"When {shown.alteration.words}, {_example(shown, labels, cuts)}.",
        remedy=remedy,
        figures=tuple(_figures(name, shown, cuts)),
    )


def _subject(name: Hashable) -> str:
    return f"`{name}`" if isinstance(name, str) else f"Column `{name}`"


def _reach(movement: Movement, cuts: Cuts) -> tuple[int, float]:
    """Give the steps and the time from the first row that moved to the first hidden."""
    assert movement.alteration.cut is not None
    start, end = cuts.steps[movement.rows[0]], movement.alteration.cut + 1
    return int(end - start), float(cuts.moments[end] - cuts.moments[start])


def _length(length: float, steps: int, cuts: Cuts) -> str:
    in_steps = f"{counted(steps, 'step')} of `{cuts.time.name}`"
    if cuts.time.kind == "number":
        return in_steps if length == steps else f"{in_steps} ({number(length)} in all)"
    spelled = "1 day" if length == 86_400 else spell("duration", length)
    return f"{spelled} ({in_steps})"


def _place(row: int, labels: pd.Index, cuts: Cuts | None) -> str:
    place = f"row {labels[[row]].tolist()[0]}" if row < len(labels) else "a new row"
    if cuts is not None and isinstance(labels, pd.DatetimeIndex):
        place = f"the row at {cuts.spell(cuts.steps[row])}"
    elif cuts is not None:
        place += f", at {cuts.spell(cuts.steps[row])},"
    return place


def _example(movement: Movement, labels: pd.Index, cuts: Cuts | None) -> str:
    old, new = (_cell(values[0], False) for values in (movement.before, movement.after))
    if old == new:
        old, new = (
            _cell(values[0], True) for values in (movement.before, movement.after)
        )
    return f"{_place(movement.rows[0], labels, cuts)} went from {old} to {new}"


def _cell(value: Any, in_full: bool) -> str:
    if pd.isna(value):
        return "missing"
    if isinstance(value, str):
        return repr(value)
    return f"{value:.12g}" if in_full else number(value)


def _figures(name: Hashable, movement: Movement, cuts: Cuts | None) -> Iterator[Figure]:
    if not are_numbers(movement.before, movement.after):
        return
    # The first row is the example, which may lie far from the others.
    rows, before, after, moved = (
        values[1:] if movement.moved[1:].any() else values
        for values in (movement.rows, movement.before, movement.after, movement.moved)
    )
    x = rows if cuts is None else cuts.moments[cuts.steps[rows]] + cuts.time.offset
    gone = moved & pd.isna(after)
    yield chart(
        f"{_subject(name)} moved when {movement.alteration.words}",
        [
            series("as given", x, before, role="train"),
            series("moved to", x[moved], after[moved], role="mark"),
            series("became missing", x[gone], before[gone], role="test"),
        ],
        x_label="row" if cuts is None else str(cuts.time.name),
        y_label=str(name),
        x_kind="number" if cuts is None else cuts.time.kind,
    )


def notes(
    runs: Runs, harmless: list[Hashable], others: list[Hashable]
) -> Iterator[str]:
    for names, text in (
        (
            runs.unstable,
            "Not judged, as they differ between two calls on the same table: {}. Fix "
            "their random seed.",
        ),
        (
            runs.returned_targets,
            "The output holds the target, {}. Keep it from the model's features.",
        ),
        (
            harmless,
            "Scaled or numbered with the help of all rows: {}. That hardly changes a "
            "score. In a Pipeline, the step would see the training rows alone.",
        ),
        (
            others,
            "Computed from other rows' features: {}. That seldom changes a score, "
            "unless the rows are in time order. If they are, pass time=.",
        ),
    ):
        if names:
            yield text.format(quote_columns(names))
    if runs.samples_rows:
        yield (
            "Other rows come back at each call, so it was not judged whether the "
            "target chooses them. Fix the random seed."
        )
    for alteration, error in runs.failures[:1]:
        is_unmatched = isinstance(error, UnmatchedRows)
        reason = "its rows need key=" if is_unmatched else f"it raised {error!r}"
        yield f"The code could not be tested when {alteration.words}: {reason}."
