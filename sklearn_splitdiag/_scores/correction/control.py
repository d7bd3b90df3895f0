"""Take the luck of the test rows out of a loss, with a control variate."""

from dataclasses import dataclass, replace

import numpy as np

from ..._pilots.blends import Blend, blend_chances, blend_numbers, blend_scores
from ..._pilots.predictions import Predictions
from ..influence import Measured
from ..influence.scored_rows import Formulated
from ..uncertainty import Uncertainty, Units

# Five weights are well known from this many rows.
_BLEND_ROWS = 5000
# A part of the noise gives the slope. The whole would flatten a bounded metric.
_STEP = 0.3
# The blend and its slope are fitted to the test units, and so use up some of their
# freedom. That matters only with few groups, and was checked on the benchmark's panels.
_FITTED_TERMS = 2


@dataclass(frozen=True, eq=False)
class Corrected:
    """A corrected loss, with the influence of the test rows and of the training rows.

    `of_training` has two lines: the rows' own influence, and the term that they share
    because their pilots learnt from each other. `table_share` is the part of the
    variance that falls with the rows of both sides.
    """

    measured: Measured
    of_training: np.ndarray
    table_share: float


def with_training_rows(
    tested: Uncertainty, units: Units, of_training: np.ndarray, codes: np.ndarray
) -> Uncertainty:
    """Add the training rows' part of the error to that of the test `units`."""
    own, shared = (np.bincount(codes, line) for line in of_training)
    of_train = float(own @ own + shared @ shared)
    of_test = tested.variance * len(units) / (len(units) - _FITTED_TERMS)
    # Welch and Satterthwaite's rule, in shares so that nothing overflows.
    share = of_test / (of_test + of_train) if of_train else 1.0
    n_units = len(np.unique(codes))
    return replace(
        tested,
        variance=of_test + of_train,
        freedom=1 / (share**2 / tested.freedom + (1 - share) ** 2 / n_units),
        most_up=max(tested.most_up, float(own.max())),
        most_down=max(tested.most_down, -float(own.min())),
    )


def _fit_mimic(tested: Formulated, y: np.ndarray, pilots: np.ndarray) -> Blend:
    """Blend the pilots of the test rows to give the model's outputs. It sees no y."""
    output, kind = tested.output, tested.metric.output
    sample = slice(None, None, 1 + len(output) // _BLEND_ROWS)
    given = pilots[sample], output[sample].astype(float)
    if kind == "numbers":
        # A linear pilot can run wild on one odd row, where the model may well not.
        both = np.vstack([y, output])
        blend, low, high = blend_numbers(*given), both.min(axis=0), both.max(axis=0)
        return lambda rows: np.clip(blend(rows), low, high)
    are_chances = output.min() >= 0 and np.allclose(output.sum(axis=1), 1)
    is_linear = kind == "ranks" and not are_chances
    return blend_scores(*given) if is_linear else blend_chances(*given)


def subtract_luck(
    tested: Formulated,
    measured: Measured,
    y: np.ndarray,
    pilots: Predictions,
    sides: tuple[np.ndarray, np.ndarray],
) -> Corrected | None:
    """Subtract the luck that a mimic of the model had. Give None if it tells nothing.

    The mimic's loss is known on the test rows and on all rows, and the gap is its luck.
    """
    (train, test), metric = sides, tested.metric
    n, m = len(y), len(test)

    def evaluate(y: np.ndarray, output: np.ndarray) -> tuple[float, np.ndarray]:
        return replace(tested, y=y, output=output).evaluate(np.ones(len(y)))

    loss, influence = measured.loss, measured.influence * m
    if influence.std() <= 1e-12 * loss or loss == 0:
        return None
    values = pilots.values if metric.output == "ranks" else pilots.values + pilots.lean
    mimic = _fit_mimic(tested, y, values[test])
    control = mimic(values)
    on_test, mimicked = evaluate(y[test], control[test])
    on_all, overall = evaluate(y, control)
    if mimicked @ influence <= 0:
        return None
    # A steeper slope is mostly chance, and would magnify a wild training row.
    slope = min(float(mimicked @ influence / (mimicked @ mimicked)), 1.0)
    # The test rows are a part of the table, which bounds the loss on all of it.
    most = 1 - (1 - loss) * m / n if metric.scale.is_share else np.inf
    estimate = float(np.clip(loss - slope * (on_test - on_all), loss * m / n, most))

    explained, unexplained = slope * overall / n, (influence - slope * mimicked) / m
    # Each training row's pilots learnt from the others, so two rows' losses share a
    # term. Its variance is that of the change which the pilots' noise makes.
    up, down = (
        evaluate(y, mimic(values + step * pilots.noise))[1] for step in (_STEP, -_STEP)
    )
    shared = slope * (up - down)[train] / (2 * _STEP * n)
    of_table = explained @ explained + shared @ shared
    # A row that is far off is so for the pilots too, and they have seen both sides.
    unseen = (m / n) ** 0.5
    moved = replace(
        measured,
        loss=estimate,
        influence=explained[test] + unexplained,
        extremes=measured.extremes * unseen,
        rise=measured.rise * (1 if measured.of_labels else unseen),
    )
    table_share = float(of_table / (of_table + unexplained @ unexplained))
    return Corrected(moved, np.array([explained[train], shared]), table_share)
