"""The audit's checks. Each is a function that yields what it compares."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..._diagnosis.catalogue import LOOK_AT_EXTREMES, LOOK_AT_MISSING, LOOK_AT_VALUE
from ..contrast import PREPARED_APART, Pooled, Prepared
from . import counts, quantiles, relations


class Check(NamedTuple):
    """Every check costs the others some power. One whose faults leave overwhelming
    evidence therefore sets `chance`, and counts only what fewer than that share of
    row-wise splits give. That leaves most of alpha to the biases that are faint.
    """

    contrasts: Callable[[Pooled], Iterable[Prepared]]
    title: str = ""
    chance: float | None = None


# Four extreme rows that all lie in a test fifth have a chance of 0.0016. A relation
# that is broken in half of those rows leaves less evidence than such a fault.
_FEW_ROWS, _RELATED = 0.003, 0.01
# A join repeats many rows, and five pairs that are all tested have a chance of 1e-7.
_JOINED = 0.001

CHECKS = {
    "copies": Check(counts.copies, "Copies"),
    "repeats": Check(counts.repeats, "Repeated test rows", _JOINED),
    "missing": Check(counts.missing, "Missing values"),
    "unseen": Check(counts.unseen, "New levels"),
    "levels": Check(counts.levels, "A changed share"),
    "distribution": Check(quantiles.distribution, "Another distribution", _FEW_ROWS),
    "location": Check(quantiles.location, "Higher or lower values"),
    "spread": Check(quantiles.spread, "Another spread"),
    "relation": Check(relations.relation, "A changed relation", _RELATED),
    "target": Check(relations.target, "A changed relation to the features", _RELATED),
    "outliers": Check(relations.outliers, "Another share of outlying rows", _FEW_ROWS),
    "extremes": Check(quantiles.extremes, "Extreme values on one side", _FEW_ROWS),
    "spikes": Check(counts.spikes, "A value that one side has more often", _FEW_ROWS),
    "rounding": Check(counts.rounding, "Other rounding", _FEW_ROWS),
    "bands": Check(
        quantiles.bands, "A range of values that one side has more often", _FEW_ROWS
    ),
    "corners": Check(relations.corners, "A changed relation", _FEW_ROWS),
}
# What a check's finding does to the score, and what to do. "" stands for all others.
HARMS = {
    "copies": "The model has seen these rows, so the score is too high.",
    "repeats": "Some rows count several times, so the score is less certain than it "
    "looks.",
    "missing": "One side lacks more values than the other, so the score may not hold "
    "for rows like the training rows.",
    "unseen": "The model is scored on levels that it has never seen.",
    "levels": "The test rows are another mix than the training rows, and the score "
    "holds for that mix.",
    "extremes": "A column's extreme values lie on one side, so the score may misjudge "
    "them.",
    "rounding": PREPARED_APART,
    "": "The test rows seem to come from another population, so the score may not hold "
    "for rows like the training rows.",
}
REMEDIES = {
    "copies": "Remove the duplicates, and then split again.",
    "repeats": "Look for a join or a resampling that repeated them. If the split keeps "
    "equal rows together on purpose, pass its groups.",
    "missing": LOOK_AT_MISSING,
    "unseen": "Stratify by this column, or see that the model copes with new levels.",
    "levels": "If the shares should be equal, look at how each side was chosen, or "
    "split again with stratify= on this column.",
    "extremes": LOOK_AT_EXTREMES,
    "spikes": LOOK_AT_VALUE,
    "rounding": "Check that both sides are rounded in the same way.",
    "": "If the sides should be alike, look at how each was chosen and prepared, or "
    "shuffle the rows and split again.",
}
