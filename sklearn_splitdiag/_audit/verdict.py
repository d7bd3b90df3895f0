"""One calibrated verdict on a holdout, or on all the folds of a cross-validation."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from .._diagnosis.breaks import out_of_order
from .._diagnosis.catalogue import new_sentinels
from .._display.words import percent, quote_columns
from .._findings.finding import Change, Finding
from .._permutation.settings import Settings, Stream
from .._schemes.forward import row_order
from .._schemes.given import MixedScheme, scheme_of_units, shared_group_rows
from .._schemes.split import Split
from .._schemes.strata import StratifyBy
from .._table.model import Column
from .causes.mismatches import LEAST_GROUPS
from .holdout import check_holdout, spell_scheme, with_certain
from .outcome import SplitChecks
from .permuted import MANY_ROWS, check_against_random
from .wording import prefixed, untested_classes

# A fault of the splitter shows in most folds, and each fold that is judged costs power.
_MOST_FOLDS = 20
# The test for breaks keeps to alpha where training holds this share of the rows.
_LEAST_HISTORY = 0.45
# These rows show a shift of an eighth of a standard deviation in one fold of five.
_SAMPLED_ROWS = 10_000


def check_splits(
    splits: Sequence[Split], settings: Settings, tolerance: float = 0.0
) -> SplitChecks:
    """Check splits of one dataset. At most a share `alpha` of honest lists fails."""
    notes = splits[0].dataset.compared_table.notes
    if len(splits) > 1:
        checks = _check_folds(splits, settings, tolerance)
        return replace(checks, notes=(*notes, *checks.notes))
    checks = check_holdout(splits[0], settings, tolerance)
    return replace(checks, notes=(*notes, *checks.notes, *untested_classes(splits[0])))


def _check_folds(
    splits: Sequence[Split], settings: Settings, tolerance: float
) -> SplitChecks:
    if (time := splits[0].dataset.time) is not None:
        return _check_forward(splits, time, settings, tolerance)
    for time in (row_order(splits[0].dataset.n_rows), splits[0].forward_time):
        if time is not None and all(s.is_forward_in(time.values) for s in splits):
            return _check_forward(splits, time, settings, tolerance)
    places = np.unique(np.linspace(0, len(splits) - 1, _MOST_FOLDS).round().astype(int))
    chosen = [splits[place] for place in places]
    are_blocks = all(map(_is_one_block, chosen))
    if not are_blocks and (sampled := _sampled(chosen, settings)):
        checks = _check_random(sampled, settings, tolerance)
        if checks.passed:
            rows = (
                f"{checks.compared_with}, on {sampled[0].dataset.n_rows:,} of the rows"
            )
            return replace(checks, compared_with=rows)
    checks = _check_random(chosen, settings, tolerance)
    if checks.passed:
        return checks
    fold = int(places[checks.fold])
    where = f"In fold {fold + 1} of {len(splits)}: "
    findings = [prefixed(where, found) for found in checks.findings]
    if are_blocks:
        findings = _as_unshuffled(checks.findings, where, splits)
    return replace(checks, findings=tuple(findings), fold=fold)


def _sampled(splits: list[Split], settings: Settings) -> list[Split]:
    """Give a long table's folds on a random sample of its rows.

    The rows at each column's two ends are among them: codes for missing lie there.
    """
    dataset = splits[0].dataset
    if dataset.n_rows < MANY_ROWS or dataset.groups is not None:
        return []
    order = settings.rng(Stream.ORDER).permutation(dataset.n_rows)
    columns = dataset.table.columns
    # In proportion from each fold and stratum, so that stratified folds stay so.
    cells = np.sum([s.is_test.astype(int) << i for i, s in enumerate(splits)], axis=0)
    strata = [] if splits[0].stratify is None else splits[0].stratify.columns
    keys = [key[order] for key in (*(column.values for column in strata), cells)]
    chosen = [order[np.lexsort(keys)[:: dataset.n_rows // _SAMPLED_ROWS]]]
    for values in (column.values for column in columns if not column.has_levels):
        for end in (np.fmin.reduce(values), np.fmax.reduce(values)):
            rows = np.flatnonzero(values == end)
            # A commoner value is in the sample anyway.
            if len(rows) <= _SAMPLED_ROWS / len(columns):
                chosen.append(rows)
    rows = np.unique(np.concatenate(chosen))
    some = dataset.take(rows)
    sampled = []
    for split in splits:
        if (by := split.stratify) is not None:
            by = StratifyBy([c.take(rows) for c in by.columns].copy, by.is_table)
        sides = (np.flatnonzero(on[rows]) for on in (split.is_train, split.is_test))
        sampled.append(Split(some, next(sides), next(sides), by))
    return sampled if all(len(s.test) > 1 and len(s.train) for s in sampled) else []


def _check_random(
    splits: list[Split], settings: Settings, tolerance: float
) -> SplitChecks:
    """Compare each fold's test rows with all other rows, trained on or not."""
    groups, units = splits[0].dataset.groups, None
    shared = fmean(len(shared_group_rows(s)[1]) / len(s.test) for s in splits)
    # Folds that ignore the groups are judged as the row-wise folds that they are.
    if groups is not None and all(split.holds_out_groups for split in splits):
        units = groups[0]
    checks = _check_units(splits, units, settings, tolerance)
    if not checks.passed and units is None and (held := _held_out_columns(splits)):
        checks = _check_held_out(splits, held, settings, tolerance)
    note = (
        f"The folds ignore the groups: {percent(shared)} of test rows belong to a "
        "group that is in training too, so the score may be too high for new groups. "
        "Use GroupKFold."
    )
    return replace(checks, groups_note=note if shared else "")


def _check_units(
    splits: list[Split], units: np.ndarray | None, settings: Settings, tolerance: float
) -> SplitChecks:
    tested = (s.test if units is None else np.unique(units[s.test]) for s in splits)
    if all(len(each) == 1 for each in tested):
        # Leaving one row or group out at a time makes no choice that could be unfair.
        return SplitChecks(alpha=settings.alpha)
    whole = [replace(split, train=np.flatnonzero(~split.is_test)) for split in splits]
    schemes = [scheme_of_units(split, units) for split in whole]
    checks = check_against_random(whole, MixedScheme(schemes), settings, tolerance)
    compared_with = spell_scheme(whole[0], schemes[0], checks.n_simulations)
    return replace(checks, compared_with=compared_with)


def _held_out_columns(splits: list[Split]) -> list[Column]:
    """Find the columns whose values every fold holds out whole, as it would groups."""
    table = splits[0].dataset.table
    return [
        column
        for column in (*table.features, *table.text)
        if (column.has_levels or column.is_integer)
        and 2 * column.codes().max() < table.n_rows
        and all(split.holds_out(column.values) for split in splits)
        and (column.codes().max() + 1 >= LEAST_GROUPS or not splits[0].covers_table)
    ]


def _check_held_out(
    splits: list[Split], columns: list[Column], settings: Settings, tolerance: float
) -> SplitChecks:
    coarsest = min(columns, key=lambda column: column.codes().max())
    units, names = coarsest.codes(), quote_columns(c.name for c in columns)
    if all(not np.isin(units[s.test], units[~s.is_test]).any() for s in splits):
        note = (
            f"The folds keep each value of `{coarsest.name}` on one side, so the score "
            "holds for new values. Pass it as groups=, to allow for that in intervals."
        )
        checks = _check_units(splits, units, settings, tolerance)
        return replace(checks, notes=(*checks.notes, note))
    caveat = (
        f"The folds hold out whole values of {names}, so their sides differ by design "
        "and were not compared."
    )
    return SplitChecks(alpha=settings.alpha, caveat=caveat)


def _is_one_block(split: Split) -> bool:
    """Whether the test rows are consecutive, in the table or within each class."""
    classes = [c for c in split.dataset.table.targets[:1] if c.holds_classes]
    for codes in (np.zeros(len(split.is_test), int), *(c.codes() for c in classes)):
        in_order = split.is_test[np.argsort(codes, kind="stable")]
        n_blocks = in_order[0] + np.count_nonzero(in_order[1:] > in_order[:-1])
        if n_blocks <= codes.max() + 1:
            return True
    return False


def _as_unshuffled(
    findings: Sequence[Finding], where: str, splits: Sequence[Split]
) -> list[Finding]:
    """Tell all that the order of the rows explains as one finding."""
    codes = [prefixed(where, each) for each in findings if each.cause == "sentinel"]
    if not (ordered := [each for each in findings if each.cause != "sentinel"]):
        return codes
    dataset, lead = splits[0].dataset, ordered[0]
    targets = dataset.table.targets
    has_classes = len(targets) == 1 and targets[0].holds_classes
    splitter = "StratifiedKFold" if has_classes else "KFold"
    if dataset.groups is not None:
        splitter = "GroupKFold"
    first, *others = (symptom for found in ordered for symptom in found.symptoms)
    # Other causes are read from one fold's values, which order alone can mimic.
    fact = (
        "The folds are blocks of consecutive rows, and the table is not in random "
        f"order. {where}{(lead if lead.cause == 'cut' else first).fact}"
    )
    setup = f"from sklearn.model_selection import {splitter}"
    cv = f"{splitter}({len(splits)}, shuffle=True, random_state=0)"
    unshuffled = replace(
        lead,
        cause="sorted table",
        title="Unshuffled folds of a sorted table",
        harm="Each fold is tested on rows unlike those it trains on, so the score is "
        "probably too low for a random new row.",
        fact=fact,
        remedy="If the order is that of time, or of groups such as patients, pass "
        "time= or groups= and leave cv out. If not, shuffle the folds."
        if splits[0].dataset.groups is None
        else "These folds ignore the groups that you passed. Use folds that hold them "
        "out, in a search's own cv too.",
        change=Change(keywords={"cv": cv}, setup=[setup]),
        symptoms=(replace(first, fact=fact), *others),
        figures=lead.figures[:1],
        train_labels=[],
        test_labels=[],
    )
    return [unshuffled, *codes]


def _check_forward(
    splits: Sequence[Split], time: Column, settings: Settings, tolerance: float
) -> SplitChecks:
    """Judge the later folds as one forward split, and the others by what is certain."""
    for fold, split in enumerate(splits):
        if not split.is_forward_in(time.values) and (
            found := out_of_order(split, time)
        ):
            fact = f"In fold {fold + 1} of {len(splits)}: {found.fact}"
            unordered = [replace(found, fact=fact, size=1.0)]
            checks = SplitChecks(alpha=settings.alpha, fold=fold)
            return with_certain(checks, unordered, split, settings)
    splits = sorted(splits, key=lambda split: time.values[split.test].min())
    start = np.quantile(time.values, _LEAST_HISTORY, method="lower")
    later = [s for s in splits if time.values[s.test].min() >= start] or splits[-1:]
    dataset = splits[0].dataset
    if dataset.time is None:
        dataset = replace(dataset, time=time)
    tested = np.unique(np.concatenate([split.test for split in later]))
    checks = check_holdout(Split(dataset, later[0].train, tested), settings, tolerance)
    if not (earlier := splits[: len(splits) - len(later)]):
        return checks
    early = np.unique(np.concatenate([split.test for split in earlier]))
    first = Split(splits[0].dataset, splits[0].train, early)
    flagged = {symptom.column for symptom in checks.symptoms}
    codes = [found for found in new_sentinels(first) if found.column not in flagged]
    return with_certain(checks, codes, first, settings)
