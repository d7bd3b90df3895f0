"""The checks of one split, against the other splits of its scheme."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .._diagnosis.breaks.search import search_breaks
from .._diagnosis.sentinels import new_sentinels
from .._display.words import percent
from .._exceptions import quote
from .._findings.finding import Finding
from .._findings.resolver import resolve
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
from .causes import MOST_COLUMNS, causes_despite_drift
from .contrast import share_figure
from .outcome import EARLIER_CUTS, SplitChecks
from .permuted import check_against_random
from .pooled import Pooled
from .resampling import as_resampled
from .wording import kept, with_cause, with_rows


def check_holdout(split: Split, settings: Settings, tolerance: float) -> SplitChecks:
    split = split.without_unused_rows()
    check = partial(_check, tolerance=tolerance)
    return as_resampled(check(split, settings), split, settings, check)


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
        f"{quote(values, 10)}.",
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
    causes: dict[Hashable, Finding] = {}
    if columns:
        with one_blas_thread():
            pooled = split.dataset.derived(Pooled)
            causes = causes_despite_drift(columns[:MOST_COLUMNS], pooled, split)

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
