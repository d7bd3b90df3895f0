"""Turn what moved into findings and notes."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..._display.words import counted, number, quote_columns, spell
from ..._findings.figures import Figure, chart, series
from ..._findings.finding import Finding
from .cuts import Cuts
from .matching import Names, UnmatchedRows, are_equal, are_numbers, rescaling
from .runs import Movement, Output, Runs

_IN_A_PIPELINE = (
    "Compute it without the target, or in a step of a Pipeline, such as scikit-learn's "
    "TargetEncoder, which is fitted on the training rows alone."
)
_NOTES = (
    "Not judged, as they differ between two calls on the same table: {}. Fix their "
    "random seed.",
    "The output holds the target, {}. Keep it from the model's features.",
    "Scaled or numbered with the help of all rows: {}. That hardly changes a score. In "
    "a Pipeline, the step would see the training rows alone.",
    "Computed from other rows' features: {}. That seldom changes a score, unless the "
    "rows are in time order. If they are, pass time=.",
)
# Labels repeat at least this often. The ranks of a measurement do not.
_ROWS_PER_LABEL = 5


def reselected(runs: Runs, shuffled: Output, moved: Iterable[Hashable]) -> Names:
    """Give the columns that are chosen differently once the targets are shuffled."""
    own, theirs = runs.base.columns, shuffled.columns
    features = [values for n, values in runs.inputs.items() if n not in runs.targets]

    def is_feature(output: Output, name: Hashable) -> bool:
        """Whether a returned column is one of the table's, as arrays do not say."""
        values, rows = output.column(name), output.rows
        alike = (f for f in features if are_equal(f[rows[:2]], values[:2]).all())
        is_own = not output.returned[runs.n_rows :].any()
        return is_own and any(are_equal(f[rows], values).all() for f in alike)

    swapped = [n for n in moved if is_feature(runs.base, n) and is_feature(shuffled, n)]
    gone = [name for name in own if name not in theirs]
    return [*gone, *swapped] or [name for name in theirs if name not in own]


def selection_finding(names: Names) -> Finding:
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
    movements, values = runs.movements[name], runs.base.column(name)
    verdicts = {movement.is_rescaled for movement in movements}
    if True in verdicts and False not in verdicts:
        return True
    if any(movement.alteration.hidden == "target" for movement in movements):
        return False
    assert runs.times is not None
    rows, allowed = runs.base.rows, runs.allowed[name]
    # A label that first comes after a cut shifts the codes of many rows before it.
    is_renumbered = all(movement.is_renumbered for movement in movements)
    if is_renumbered and _are_label_codes(values, runs.times[rows]):
        return True
    if verdicts != {None}:
        return False
    # Too few values moved to tell, so look for a scaler in the column itself.
    inputs = runs.inputs.values() if rows.max() < runs.n_rows else ()
    is_centred = abs(np.nanmean(values)) < allowed
    return is_centred or any(rescaling(values, own[rows], allowed) for own in inputs)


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
    n_dropped = int((~runs.base.returned[: runs.n_rows]).sum())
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
    own = [m for m in runs.movements[name] if m.alteration.hidden == "target"]
    later = [m for m in runs.movements[name] if m.alteration.hidden == "future"]
    shown, reads, remedy = (own or later)[0], "reads the target", _IN_A_PIPELINE
    if cuts and later:
        furthest = max(later, key=lambda movement: _reach(movement, cuts)[0])
        length, steps = _reach(furthest, cuts)
        reads = "reads its own row's target, and " * bool(own)
        reads += f"looks at least {_length(length, steps, cuts)} ahead"
        remedy = "Compute it from earlier rows alone: shift(), then a trailing window."
        # A window looks a few steps ahead, and a mean of all rows much further.
        if not own or steps <= len(cuts.moments) / 2:
            shown = furthest
    elif cuts:
        reads = "reads a target that is not yet known"
        remedy = "Shift the target within each series first, by at least the horizon."
    kind, old, new = shown.alteration.hidden, shown.before[0], shown.after[0]
    n_moved = sum(m.n_moved for m in (own if kind == "target" else later))
    in_full = _cell(old, False) == _cell(new, False)
    return Finding(
        kind=kind,
        title=f"A column that reads the {kind}",
        columns=(name,),
        size=max(n_moved / runs.n_tested[kind], 1 / runs.n_rows),
        harm=f"{_subject(name)} {reads}, so a score that uses it will be too high.",
        fact=f"When {shown.alteration.words}, {_place(shown.rows[0], labels, cuts)} "
        f"went from {_cell(old, in_full)} to {_cell(new, in_full)}.",
        remedy=remedy,
        figures=tuple(_figures(name, shown, cuts)),
    )


def _subject(name: Hashable) -> str:
    return f"`{name}`" if isinstance(name, str) else f"Column `{name}`"


def _reach(movement: Movement, cuts: Cuts) -> tuple[float, int]:
    """Give the time and the steps from the first row that moved to the first hidden."""
    start, end = cuts.steps[movement.rows[0]], movement.alteration.cut + 1
    return float(cuts.moments[end] - cuts.moments[start]), int(end - start)


def _length(length: float, steps: int, cuts: Cuts) -> str:
    in_steps = f"{counted(steps, 'step')} of `{cuts.time.name}`"
    if cuts.time.kind == "number":
        return in_steps if length == steps else f"{in_steps} ({number(length)} in all)"
    spelled = "1 day" if length == 86_400 else spell("duration", length)
    return f"{spelled} ({in_steps})"


def _place(row: int, labels: pd.Index, cuts: Cuts | None) -> str:
    place = f"row {labels[[row]].tolist()[0]}" if row < len(labels) else "a new row"
    if cuts is None:
        return place
    at = f"at {cuts.spell(cuts.steps[row])}"
    return f"the row {at}" if labels.dtype.kind == "M" else f"{place}, {at},"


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
    shown = movement.rows, movement.before, movement.after, movement.moved
    skip = int(movement.moved[1:].any())
    rows, before, after, moved = (values[skip:] for values in shown)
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


def notes(runs: Runs, harmless: Names, others: Names) -> Iterator[str]:
    columns = runs.unstable, runs.returned_targets, harmless, others
    for text, names in zip(_NOTES, columns, strict=True):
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
