"""Know a training side that was over- or undersampled, which is good practice.

Resampling changes the classes' shares, and through them every column that is related
to y. It leaves the commonest class a fair sample, so that class is checked by itself.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.stats import entropy

from .._display.words import percent
from .._limits import MIN_ROWS
from .._permutation.settings import Settings
from .._schemes.split import Split
from .._table.model import Column
from .outcome import SplitChecks
from .pooled import Pooled
from .sides import exact_value, z_score
from .wording import kept, prefixed

# Nobody resamples to change a class's odds by less.
_LEAST_ODDS_RATIO = 1.25
# A second look at the same rows gets this part of alpha.
_SECOND_LOOK = 0.1
# Shares this close were made equal.
_BALANCED = 0.01
_COMPARED_LEVELS = 8
# Resampling has no part in these, so they stand as they were found.
_OF_WHOLE_SPLIT = ("groups", "copies", "time")


def as_resampled(
    checks: SplitChecks,
    split: Split,
    settings: Settings,
    check: Callable[[Split, Settings], SplitChecks],
) -> SplitChecks:
    """Put one finding in the place of all that resampling explains, if it does."""
    targets, symptoms = split.dataset.table.targets, checks.symptoms
    if len(targets) != 1 or not targets[0].holds_classes or targets[0].has_missing:
        return checks
    (y,) = targets
    own = [each for each in symptoms if each.column in {y.name}]
    codes = y.codes()
    train, test = (
        np.bincount(codes[rows], minlength=codes.max() + 1) / len(rows)
        for rows in (split.train, split.test)
    )
    if not own or not _is_more_balanced(train, test):
        return checks
    is_common = codes == test.argmax()
    common = replace(
        split,
        train=split.train[is_common[split.train]],
        test=split.test[is_common[split.test]],
        stratify=None,
    )
    if is_common.sum() < MIN_ROWS or not _leads(y, checks, split):
        return checks
    alpha = settings.alpha
    if split.dataset.time is None:
        alpha = max(_SECOND_LOOK * alpha, 1 / (1 + settings.n_simulations))
    within = check(common.without_unused_rows(), replace(settings, alpha=alpha))
    # A class that differs too is another population, unless the shares are exact.
    is_unexplained = any(found.cause is None for found in within.findings)
    if is_unexplained and np.ptp(train) > _BALANCED:
        return checks

    def spelled(code: np.intp) -> str:
        return exact_value(y, y.values[np.argmax(codes == code)])

    grown = (train - test).argmax()
    fact = (
        f"Class {spelled(grown)} is {percent(train[grown])} of training rows and "
        f"{percent(test[grown])} of test rows. The training side was probably "
        "resampled."
    )
    lead = replace(own[0], fact=fact)
    resampled = replace(
        lead,
        cause="resampled",
        title="A resampled training side",
        harm="The score holds if the test rows have the classes' real shares, but "
        "predicted probabilities will be off.",
        remedy="If only the training rows were resampled, after the split, there is "
        "nothing to mend. If none were, split again with stratify=y.",
        size=float(abs(train - test).sum() / 2),
        symptoms=(lead,),
    )
    among = f"Among the rows of class {spelled(test.argmax())}: "
    others = [
        prefixed(among, f) for f in within.findings if f.kind not in _OF_WHOLE_SPLIT
    ]
    whole = [found for found in checks.findings if found.kind in _OF_WHOLE_SPLIT]
    findings = (*whole, *others, *kept([resampled], split))
    return replace(
        checks,
        findings=findings,
        notes=within.notes,
        further_columns=within.further_columns,
    )


def _is_more_balanced(train: np.ndarray, test: np.ndarray) -> bool:
    # A table that was sorted by y and then cut leaves a side without some class.
    if not train.all() or test.max() == 1 or entropy(train) <= entropy(test):
        return False
    before, after = test.max(), train[test.argmax()]
    return bool(before * (1 - after) >= _LEAST_ODDS_RATIO * after * (1 - before))


def _leads(y: Column, checks: SplitChecks, split: Split) -> bool:
    """Whether y has moved most. Rows that were picked by a feature move that more."""
    pooled = split.dataset.derived(Pooled)

    def shift(column: Column) -> float:
        scored = pooled.scores_of(column, _COMPARED_LEVELS)
        return max((abs(z_score(split, each.scores)) for each in scored), default=0)

    explained = {found.column for found in checks.findings if found.cause}
    flagged = {each.column for each in checks.symptoms} - explained
    features = [column for column in pooled.table.features if column.name in flagged]
    return all(shift(column) <= shift(y) for column in features)
