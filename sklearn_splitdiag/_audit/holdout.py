"""The checks of one split, against the other splits of its scheme."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .._diagnosis.breaks import search_breaks
from .._diagnosis.catalogue import MOST_CLASSES, exact_value, new_sentinels
from .._display.words import percent
from .._exceptions import quote
from .._findings.finding import Finding, resolve
from .._leaks.balance import is_evened_out
from .._limits import MIN_ROWS
from .._permutation.settings import Settings
from .._permutation.workers import one_blas_thread
from .._schemes.base import Scheme
from .._schemes.earlier_cuts import EarlierCuts
from .._schemes.given import (
    part_labels,
    scheme_notes,
    shared_group_rows,
    too_few_splits,
)
from .._schemes.split import Split
from .._table.model import Column
from .causes import MOST_COLUMNS, causes_despite_drift
from .checks.relations import predictions
from .contrast import share_figure, z_score
from .outcome import EARLIER_CUTS, SplitChecks
from .permuted import check_against_random
from .pooled import ColumnScores, Pooled
from .wording import kept, prefixed, with_cause, with_rows

# A second look at the same rows gets this part of alpha.
_SECOND_LOOK = 0.1
# Shares this close were made equal.
_BALANCED = 0.01
# Resampling has no part in these, so they stand as they were found.
_OF_WHOLE_SPLIT = ("groups", "copies", "time")


def check_holdout(split: Split, settings: Settings, tolerance: float) -> SplitChecks:
    split = split.without_unused_rows()
    checks = _check(split, settings, tolerance)
    return _as_resampled(checks, split, settings, tolerance) or checks


def _check(split: Split, settings: Settings, tolerance: float) -> SplitChecks:
    if isinstance(split.scheme, EarlierCuts):
        return _against_earlier_cuts(split, settings, tolerance)
    scheme, labels = split.scheme, part_labels(split)
    checks = check_against_random([split], scheme, settings, tolerance)
    caveat = too_few_splits(scheme, labels, settings.alpha)
    notes = [n for n in scheme_notes(scheme, labels, settings.alpha) if n != caveat]
    checks = replace(
        checks,
        notes=(*notes, *checks.notes),
        caveat=caveat,
        compared_with=spell_scheme(split, scheme, checks.n_simulations),
    )
    # Where few splits exist, only what no choice of rows explains can be found.
    codes = new_sentinels(split) if caveat and checks.passed else ()
    return with_certain(checks, [*_shared_groups(split), *codes], split, settings)


def with_certain(
    checks: SplitChecks, findings: list[Finding], split: Split, settings: Settings
) -> SplitChecks:
    """Add findings that need no test. They fail with the least p-value."""
    least = 1 / (1 + settings.n_simulations)
    certain = kept((replace(found, pvalue=least) for found in findings), split)
    return replace(
        checks,
        check_pvalues=checks.check_pvalues | {found.kind: least for found in certain},
        findings=(*certain, *checks.findings),
    )


def spell_scheme(split: Split, scheme: Scheme, count: int) -> str:
    units = ""
    if scheme.unit_of_row is not None:
        has_places = split.dataset.coords is not None
        units = " of whole areas" if has_places else " of whole groups"
    return f"{count:,} random splits{units}"


def _shared_groups(split: Split) -> Iterator[Finding]:
    values, rows = shared_group_rows(split)
    if not values:
        return
    share = len(rows) / len(split.test)
    marked = np.bincount(rows, minlength=split.dataset.n_rows) > 0
    yield Finding(
        kind="groups",
        title="Groups on both sides",
        harm="The model knows these groups, so the score may be too high for new ones.",
        fact=f"Groups on both sides hold {percent(share)} of the test rows: "
        f"{quote(values)}.",
        remedy="Split with groups=, so that each group stays on one side.",
        effect=share,
        size=share,
        figures=(share_figure(split, marked, "Tested in a group that is trained on"),),
    )


def _against_earlier_cuts(
    split: Split, settings: Settings, tolerance: float
) -> SplitChecks:
    search = search_breaks(split, settings, tolerance)
    breaks = [replace(found, size=min(found.size, 1.0)) for found in search.findings]
    if not search.verdict.violation:
        breaks = _with_causes(breaks, split)
    return SplitChecks(
        alpha=settings.alpha,
        check_pvalues=search.check_pvalues,
        findings=kept(breaks, split),
        notes=search.notes,
        n_simulations=settings.n_simulations,
        compared_with=EARLIER_CUTS,
        caveat=search.caveat,
        groups_note=search.groups_note,
    )


def _with_causes(breaks: list[Finding], split: Split) -> list[Finding]:
    """Name the causes, and put the breaks that have the same one under it."""
    dense = {column.name: column for column in split.dataset.table.columns}
    columns = [dense[each.column] for each in breaks if each.column in dense]
    with one_blas_thread():
        causes = causes_despite_drift(columns[:MOST_COLUMNS], split) if columns else {}

    def event(found: Finding) -> str:
        cause = causes.get(found.column)
        return found.fact if cause is None else cause.evidence.step or cause.fact

    def same_event(found: Finding, roots: Sequence[Finding]) -> Finding | None:
        return next((root for root in roots if event(root) == event(found)), None)

    findings = []
    for root in resolve(breaks, lambda found: -found.size, same_event):
        head = root
        if root.cause is None and (cause := causes.get(root.column)) is not None:
            head = with_rows(with_cause(root, cause), cause.evidence.marked, split)
        symptoms = (replace(root, symptoms=()), *root.symptoms)
        findings.append(replace(head, symptoms=symptoms))
    return findings


def _as_resampled(
    checks: SplitChecks, split: Split, settings: Settings, tolerance: float
) -> SplitChecks | None:
    """Put one finding in the place of all that a resampled training side explains.

    Resampling changes the classes' shares, and through them every column that is
    related to y. It leaves the commonest class a fair sample, so that is checked alone.
    """
    targets = split.dataset.table.targets
    if len(targets) != 1 or not (y := targets[0]).holds_classes or y.has_missing:
        return None
    own, codes = (
        [each for each in checks.symptoms if each.column in {y.name}],
        y.codes(),
    )
    sides = split.train, split.test
    counts = [np.bincount(codes[rows], minlength=codes.max() + 1) for rows in sides]
    train, test = (each / each.sum() for each in counts)
    is_common = codes == test.argmax()
    if not (own and is_evened_out(*counts) and is_common.sum() >= MIN_ROWS):
        return None
    if not _leads(y, checks, split) or _has_lost_relation(y, is_common, split):
        return None
    alpha = settings.alpha
    if split.dataset.time is None:
        alpha = max(_SECOND_LOOK * alpha, 1 / (1 + settings.n_simulations))
    common = Split(split.dataset, *(rows[is_common[rows]] for rows in sides))
    second_look = replace(settings, alpha=alpha)
    within = _check(common.without_unused_rows(), second_look, tolerance)
    # A class that differs too is another population, unless the shares are exact.
    if any(f.cause is None for f in within.findings) and np.ptp(train) > _BALANCED:
        return None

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
    findings = (
        *(found for found in checks.findings if found.kind in _OF_WHOLE_SPLIT),
        *(prefixed(among, f) for f in within.findings if f.kind not in _OF_WHOLE_SPLIT),
        *kept([resampled], split),
    )
    further = within.further_columns
    return replace(
        checks, findings=findings, notes=within.notes, further_columns=further
    )


def _leads(y: Column, checks: SplitChecks, split: Split) -> bool:
    """Whether y has moved most. Rows that were picked by a feature move that more."""
    pooled = split.dataset.derived(Pooled)

    def shift(column: Column) -> float:
        scored = pooled.scores_of(column, MOST_CLASSES)
        return max((abs(z_score(split, each.scores)) for each in scored), default=0)

    explained = {found.column for found in checks.findings if found.cause}
    flagged = {each.column for each in checks.symptoms} - explained
    features = [column for column in pooled.table.features if column.name in flagged]
    return all(shift(column) <= shift(y) for column in features)


def _has_lost_relation(y: Column, is_common: np.ndarray, split: Split) -> bool:
    """Whether the features part the classes clearly under half as far in testing.

    Resampling leaves that gap alone. Wrong test labels close or reverse it.
    """
    if not (features := split.dataset.table.features):
        return False
    (fit,) = predictions(features, [ColumnScores(y, is_common)])
    train, test = (
        [fit.scores[rows[is_common[rows] == side]].astype(float) for side in (1, 0)]
        for rows in (split.train, split.test)
    )
    before, after = (common.mean() - rare.mean() for common, rare in (train, test))
    error = np.sqrt(sum(1 / len(side) for side in test))
    return bool(np.sign(before) * after + 2 * error < abs(before) / 2)
