"""Take the luck of the test rows out of a loss, with a control variate."""

from dataclasses import dataclass

import numpy as np

from .._pilots.predictions import Predictions
from .intervals import Contributions
from .mimics import Mimic, mimic_amounts, mimic_chances, mimic_scores
from .scorers import Metric

# Five weights are well known from this many rows.
_BLEND_ROWS = 5000
# A part of the noise gives the slope. The whole would flatten a bounded metric.
_STEP = 0.3


@dataclass(frozen=True, eq=False)
class Estimated:
    """A loss, with its error's parts. `control` is the mimic's output on all rows.

    `table_share` is the part of the variance that falls with the rows of both sides.
    """

    loss: float
    parts: Contributions
    control: np.ndarray | None = None
    table_share: float = 0.0


def plain(metric: Metric, y: np.ndarray, output: np.ndarray) -> Estimated:
    """Measure the test rows, which are the last of `y`, alone."""
    loss, influence = metric.measure(y[-len(output) :], output)
    rows = np.append(np.zeros(len(y) - len(output)), influence / len(output))
    return Estimated(loss, Contributions(rows))


def _fit_mimic(
    metric: Metric, y: np.ndarray, output: np.ndarray, pilots: np.ndarray
) -> Mimic:
    some = slice(None, None, 1 + len(output) // _BLEND_ROWS)
    given = pilots[-len(output) :][some], output[some].astype(float)
    if metric.output == "amounts":
        # A linear pilot can run wild on one odd row, where the model may well not.
        both = np.vstack([y, output])
        blend, low, high = mimic_amounts(*given), both.min(axis=0), both.max(axis=0)
        return lambda rows: np.clip(blend(rows), low, high)
    are_chances = output.min() >= 0 and np.allclose(output.sum(axis=1), 1)
    is_linear = metric.output == "ranks" and not are_chances
    return mimic_scores(*given) if is_linear else mimic_chances(*given)


def corrected(
    metric: Metric, y: np.ndarray, output: np.ndarray, pilots: Predictions
) -> Estimated | None:
    """Subtract the luck that a mimic of the model had. Give None if it tells nothing.

    The mimic's loss is known on the test rows and on all rows, and the gap is its luck.
    """
    n, m = len(y), len(output)
    loss, influence = metric.measure(y[-m:], output)
    if influence.std() <= 1e-12 * loss or loss == 0:
        return None
    values = pilots.values if metric.output == "ranks" else pilots.values + pilots.lean
    mimic = _fit_mimic(metric, y, output, values)
    control = mimic(values)
    on_test, tested = metric.measure(y[-m:], control[-m:])
    on_all, overall = metric.measure(y, control)
    if tested @ influence <= 0:
        return None
    # A steeper slope is mostly chance, and would magnify a wild training row.
    slope = min(float(tested @ influence / (tested @ tested)), 1.0)
    # The test rows are a part of the table, which bounds the loss on all of it.
    most = 1 - (1 - loss) * m / n if metric.scale.is_share else np.inf
    estimate = float(np.clip(loss - slope * (on_test - on_all), loss * m / n, most))

    rows, unexplained = slope * overall / n, (influence - slope * tested) / m
    of_table = rows @ rows
    rows[-m:] += unexplained
    # Each training row's pilots learnt from the others, so two rows' losses share a
    # term. Its variance is that of the change which the pilots' noise makes.
    up, down = (
        metric.measure(y, mimic(values + step * pilots.noise))[1]
        for step in (_STEP, -_STEP)
    )
    noise = slope * (up - down)[:-m] / (2 * _STEP * n)
    of_table += noise @ noise
    share = float(of_table / (of_table + unexplained @ unexplained))
    return Estimated(estimate, Contributions(rows, noise), control, share)
