"""One calibrated verdict on a holdout, or on all the folds of a cross-validation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from statistics import fmean

import numpy as np

from .._diagnosis.breaks import out_of_order, search_breaks
from .._diagnosis.catalogue import MOST_CLASSES, SplitChecks, exact_value, new_sentinels
from .._display.words import first_few, percent, quote_columns
from .._exceptions import quote
from .._findings.finding import Change, Finding
from .._leaks.rows import is_evened_out
from .._limits import MIN_ROWS
from .._permutation.settings import Settings, Stream
from .._permutation.workers import one_blas_thread
from .._schemes import given
from .._schemes.earlier_cuts import EarlierCuts
from .._schemes.forward import row_order
from .._schemes.split import Split
from .._table.model import Column
from .causes import find_causes
from .causes.mismatches import LEAST_GROUPS
from .checks.relations import predictions
from .contrast import ColumnScores, Pooled, share_figure, z_score
from .explanation import NOTED, kept, with_rows
from .permuted import MANY_ROWS, check_against_random

# A fault of the splitter shows in most folds, and each fold that is judged costs power.
_MOST_FOLDS = 20
# The test for breaks keeps to alpha where training holds this share of the rows.
_LEAST_HISTORY = 0.45
# These rows show a shift of an eighth of a standard deviation in one fold of five.
_SAMPLED_ROWS = 10_000
# A second look at the same rows gets this part of alpha.
_SECOND_LOOK = 0.1
# Shares this close were made equal.
_BALANCED = 0.01
# Resampling has no part in these, so they stand as they were found.
_UNTOUCHED = ("groups", "copies", "time")


def check_splits(
    splits: Sequence[Split], settings: Settings, tolerance: float = 0.0
) -> SplitChecks:
    """Check folds, or one split within `tolerance`. Up to `alpha` fail by chance."""
    notes = splits[0].dataset.compared_table.notes
    if len(splits) > 1:
        checks = _check_folds(splits, settings)
        return replace(checks, notes=(*notes, *checks.notes))
    checks = _check_holdout(splits[0], settings, tolerance)
    untested = islice(_untested_classes(splits[0]), 2 * NOTED)
    return replace(checks, notes=(*notes, *checks.notes, *untested))


def _check_folds(splits: Sequence[Split], settings: Settings) -> SplitChecks:
    if (time := splits[0].dataset.time) is not None:
        return _check_forward(splits, time, settings)
    for time in (row_order(splits[0].dataset.n_rows), splits[0].forward_time):
        if time is not None and all(s.is_forward_in(time.values) for s in splits):
            return _check_forward(splits, time, settings)
    places = np.unique(np.linspace(0, len(splits) - 1, _MOST_FOLDS).round().astype(int))
    chosen = [splits[place] for place in places]
    are_blocks = all(map(_is_one_block, chosen))
    sampled = [] if are_blocks else _sampled(chosen, settings)
    if sampled and (checks := _check_random(sampled, settings)).passed:
        rows = f"on {sampled[0].dataset.n_rows:,} of the rows"
        return replace(checks, compared_with=f"{checks.compared_with}, {rows}")
    checks = _check_random(chosen, settings)
    if checks.passed:
        return checks
    fold = int(places[checks.fold])
    where = f"In fold {fold + 1} of {len(splits)}: "
    findings = [_prefixed(where, found) for found in checks.findings]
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
    some, sampled = dataset.take(rows), []
    for split in splits:
        sides = (np.flatnonzero(on[rows]) for on in (split.is_train, split.is_test))
        by = split.stratify and split.stratify.take(rows)
        sampled.append(Split(some, next(sides), next(sides), by))
    return sampled if all(len(s.test) > 1 and len(s.train) for s in sampled) else []


def _check_random(splits: list[Split], settings: Settings) -> SplitChecks:
    """Compare each fold's test rows with all other rows, trained on or not."""
    groups = splits[0].dataset.groups
    # Folds that ignore the groups are judged as the row-wise folds that they are.
    if groups is not None and all(split.holds_out_groups for split in splits):
        return _check_units(splits, groups[0], settings)
    checks = _check_units(splits, None, settings)
    if not checks.passed:
        checks = _check_held_out(splits, settings) or checks
    shared = fmean(len(given.shared_group_rows(s)[1]) / len(s.test) for s in splits)
    note = (
        f"The folds ignore the groups: {percent(shared)} of test rows belong to a "
        "group that is in training too, so the score may be too high for new groups. "
        "Use GroupKFold."
    )
    return replace(checks, groups_note=note if shared else "")


def _check_units(
    splits: list[Split], units: np.ndarray | None, settings: Settings
) -> SplitChecks:
    tested = (s.test if units is None else np.unique(units[s.test]) for s in splits)
    if all(len(each) == 1 for each in tested):
        # Leaving one row or group out at a time makes no choice that could be unfair.
        return SplitChecks(alpha=settings.alpha)
    whole = [replace(split, train=np.flatnonzero(~split.is_test)) for split in splits]
    schemes = [given.scheme_of_units(split, units) for split in whole]
    return check_against_random(whole, schemes, settings, 0)


def _check_held_out(splits: list[Split], settings: Settings) -> SplitChecks | None:
    """Judge folds that hold out some columns' values whole, as they would groups."""
    table = splits[0].dataset.table
    columns = [
        column
        for column in (*table.features, *table.text)
        if (column.has_levels or column.is_integer)
        and 2 * column.codes().max() < table.n_rows
        and all(split.holds_out(column.values) for split in splits)
        and (column.codes().max() + 1 >= LEAST_GROUPS or not splits[0].covers_table)
    ]
    if not columns:
        return None
    coarsest = min(columns, key=lambda column: column.codes().max())
    units, names = coarsest.codes(), quote_columns(c.name for c in columns)
    if all(not np.isin(units[s.test], units[~s.is_test]).any() for s in splits):
        note = (
            f"The folds keep each value of `{coarsest.name}` on one side, so the score "
            "holds for new values. Pass it as groups=, to allow for that in intervals."
        )
        checks = _check_units(splits, units, settings)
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
    codes = [_prefixed(where, each) for each in findings if each.cause == "sentinel"]
    if not (ordered := [each for each in findings if each.cause != "sentinel"]):
        return codes
    dataset, lead = splits[0].dataset, ordered[0]
    has_classes = [y.holds_classes for y in dataset.table.targets] == [True]
    splitter = "StratifiedKFold" if has_classes else "KFold"
    splitter = splitter if dataset.groups is None else "GroupKFold"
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
        if dataset.groups is None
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
    splits: Sequence[Split], time: Column, settings: Settings
) -> SplitChecks:
    """Judge the later folds as one forward split, and the others by what is certain."""
    dataset, times = splits[0].dataset, time.values
    for fold, split in enumerate(splits):
        if not split.is_forward_in(times) and (found := out_of_order(split, time)):
            fact = f"In fold {fold + 1} of {len(splits)}: {found.fact}"
            unordered = [replace(found, fact=fact, size=1.0)]
            checks = SplitChecks(alpha=settings.alpha, fold=fold)
            return _with_certain(checks, unordered, split, settings)
    splits = sorted(splits, key=lambda split: times[split.test].min())
    start = np.quantile(times, _LEAST_HISTORY, method="lower")
    later = [s for s in splits if times[s.test].min() >= start] or splits[-1:]
    timed = replace(dataset, time=time) if dataset.time is None else dataset
    tested = np.flatnonzero(np.any([split.is_test for split in later], axis=0))
    checks = _check_holdout(Split(timed, later[0].train, tested), settings, 0)
    if not (earlier := splits[: len(splits) - len(later)]):
        return checks
    early = np.flatnonzero(np.any([split.is_test for split in earlier], axis=0))
    first = Split(dataset, splits[0].train, early)
    flagged = {symptom.column for symptom in checks.symptoms}
    codes = [found for found in new_sentinels(first) if found.column not in flagged]
    return _with_certain(checks, codes, first, settings)


def _check_holdout(split: Split, settings: Settings, tolerance: float) -> SplitChecks:
    split = split.without_unused_rows()
    checks = _check_sides(split, settings, tolerance)
    return _as_resampled(checks, split, settings, tolerance) or checks


def _check_sides(split: Split, settings: Settings, tolerance: float) -> SplitChecks:
    if isinstance(scheme := split.scheme, EarlierCuts):
        search = search_breaks(split, settings, tolerance)
        breaks = [replace(each, size=min(each.size, 1.0)) for each in search.findings]
        if breaks and not search.verdict.violation:
            breaks = list(_with_causes(breaks, split))
        return replace(search, findings=kept(breaks, split))
    checks = check_against_random([split], [scheme], settings, tolerance)
    design = scheme, given.part_labels(split), settings.alpha
    caveat = given.too_few_splits(*design)
    notes = [note for note in given.scheme_notes(*design) if note != caveat]
    checks = replace(checks, notes=(*notes, *checks.notes), caveat=caveat)
    # Where few splits exist, only what no choice of rows explains can be found.
    codes = new_sentinels(split) if caveat and checks.passed else ()
    return _with_certain(checks, [*_shared_groups(split), *codes], split, settings)


def _with_certain(
    checks: SplitChecks, findings: list[Finding], split: Split, settings: Settings
) -> SplitChecks:
    """Add findings that need no test. They fail with the least p-value."""
    least = 1 / (1 + settings.n_simulations)
    certain = kept((replace(found, pvalue=least) for found in findings), split)
    pvalues = checks.check_pvalues | {found.kind: least for found in certain}
    return replace(checks, check_pvalues=pvalues, findings=(*certain, *checks.findings))


def _prefixed(words: str, found: Finding) -> Finding:
    """Say of which rows a kept finding holds."""
    lead, *others = found.symptoms
    if lead.fact == found.fact:
        lead = replace(lead, fact=words + lead.fact)
    return replace(found, fact=words + found.fact, symptoms=(lead, *others))


def _untested_classes(split: Split) -> Iterator[str]:
    """Name the classes that a side lacks, however often chance does that."""
    for column in (y for y in split.dataset.table.targets if y.holds_classes):
        train, test = (np.unique(column.values[r]) for r in (split.train, split.test))
        for absent, side, outcome in (
            (np.setdiff1d(train, test), "test", "the score says nothing of"),
            (np.setdiff1d(test, train), "training", "no model can learn"),
        ):
            if names := [exact_value(column, v) for v in absent[~np.isnan(absent)]]:
                them = "that class" if len(names) == 1 else "those classes"
                yield (
                    f"No {side} row has `{column.name}` equal to "
                    f"{first_few(names[:NOTED], len(names))}, so {outcome} {them}. "
                    "Split with stratify=, or use cross-validation."
                )


def _shared_groups(split: Split) -> Iterator[Finding]:
    values, rows = given.shared_group_rows(split)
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


def _with_causes(breaks: list[Finding], split: Split) -> Iterator[Finding]:
    """Name the causes that no drift mimics, and put the breaks of each under it."""
    with one_blas_thread():
        causes = {
            name: cause
            for name, cause in find_causes((f.column for f in breaks), split).items()
            if not (cause.is_guess or cause.could_be_drift or cause.name == "cut")
            and (cause.marked is None or cause.marked[split.test].any())
        }
    by_event = defaultdict(list)
    for found in sorted(breaks, key=lambda found: -found.size):
        cause = causes.get(found.column)
        by_event[cause.step or cause.fact if cause else found.fact].append(found)
    for own in by_event.values():
        if (lead := own[0]).cause is None and (cause := causes.get(lead.column)):
            lead = with_rows(cause.heading(lead), cause.marked, split)
        yield replace(lead, symptoms=tuple(own))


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
    own = [each for each in checks.symptoms if each.column in {y.name}]
    codes, sides = y.codes(), (split.train, split.test)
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
    within = _check_sides(common.without_unused_rows(), second_look, tolerance)
    # A class that differs too is another population, unless the shares are exact.
    if any(f.cause is None for f in within.findings) and np.ptp(train) > _BALANCED:
        return None
    grown = (train - test).argmax()
    rare, usual = (exact_value(y, y.values[c][0]) for c in (codes == grown, is_common))
    fact = (
        f"Class {rare} is {percent(train[grown])} of training rows and "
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
    among = f"Among the rows of class {usual}: "
    findings = (
        *(found for found in checks.findings if found.kind in _UNTOUCHED),
        *(_prefixed(among, f) for f in within.findings if f.kind not in _UNTOUCHED),
        *kept([resampled], split),
    )
    checks = replace(checks, findings=findings, notes=within.notes)
    return replace(checks, further_columns=within.further_columns)


def _leads(y: Column, checks: SplitChecks, split: Split) -> bool:
    """Whether y has moved most. Rows that were picked by a feature move that more."""
    pooled = split.dataset.derived(Pooled)
    explained = {found.column for found in checks.findings if found.cause}
    flagged = {each.column for each in checks.symptoms} - explained
    columns = [y, *(each for each in pooled.table.features if each.name in flagged)]
    scored = [each for c in columns for each in pooled.scores_of(c, MOST_CLASSES)]
    return max(scored, key=lambda each: abs(z_score(split, each.scores))).column is y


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
