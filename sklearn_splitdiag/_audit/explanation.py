"""Decide which of the checks' findings explains which, so that each cause is told once.

Until `told`, a finding is its leading check's, with the other checks' as symptoms.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .._findings.finding import Finding, resolve
from .._schemes.split import Split
from .._statistics.zscores import quantile_cuts
from .._table.model import Column
from .causes.mismatches import out_of_step
from .checks.quantiles import IN_ORDER
from .checks.relations import Closeness, ColumnPair, predictions
from .contrast import WORDS, difference, standard_error, z_score
from .pooled import Pooled

# These say what happened, where other checks only show that something did.
_TELLING = ("copies", "repeats", "order", "unseen", "missing")
# Checks whose marked rows are the fault itself, rather than a kind of row.
_OF_ROWS = ("copies", "repeats", "missing", "unseen")
_OF_CAUSE = {
    "sentinel": ("spikes", "extremes"),
    "filled-in value": ("spikes",),
    "cap": ("spikes", "extremes"),
    "rounding": ("rounding",),
}
# These are the easiest to read, so they lead unless another is so many times stronger.
_PLAIN, _PLAINER = ("location", "levels"), 1.5
# A difference is explained if less than this z, or half of it, is left.
_EXPLAINED = 3.0
# Each finding is compared with this many stronger ones, at a pass over the rows each.
_MOST_ROOTS = 10
# Two sets of rows that overlap by this share are the same, as are two differences.
_SAME = 0.8


def members(found: Finding) -> tuple[Finding, ...]:
    return found, *found.symptoms


def _is_relation(found: Finding) -> bool:
    return isinstance(found.evidence.contrast, ColumnPair)


def cause_of(found: Finding) -> Finding | None:
    """Give a finding's cause. A guess falls if other columns have moved with it."""
    cause = found.evidence.cause
    if cause is None or not cause.evidence.is_guess:
        return cause
    moved = {each.column for each in found.symptoms if not _is_relation(each)}
    return None if moved - {None, found.column} else cause


def _name(found: Finding) -> str:
    return found.kind if (cause := cause_of(found)) is None else str(cause.cause)


def step_of(found: Finding) -> str:
    return "" if (cause := found.evidence.cause) is None else cause.evidence.step


def marked_rows(found: Finding) -> np.ndarray | None:
    """Mark the rows that are at fault, where the fault lies in some rows."""
    if (cause := cause_of(found)) is not None:
        return cause.evidence.marked
    return found.evidence.scores if found.kind in _OF_ROWS else None


def _follows_order(found: Finding) -> bool:
    """Whether the split was made on this column, which moves all related ones."""
    return _name(found) in ("order", "cut", "held-out groups")


def is_certain(found: Finding) -> bool:
    cause = cause_of(found)
    return _follows_order(found) or (cause is not None and not cause.evidence.is_guess)


def size_of(found: Finding) -> float:
    # By membership, since a name may be NaN.
    return max(each.size for each in members(found) if each.column in {found.column})


def _with_cause(found: Finding, cause: Finding | None) -> Finding:
    return replace(found, evidence=replace(found.evidence, cause=cause))


def _of_one_column(findings: list[Finding]) -> Finding:
    """Choose the finding that leads, from those of a column or of two swapped ones."""
    cause = findings[0].evidence.cause
    name = "" if cause is None else cause.cause
    if name in ("factor", "sign", "logarithm") and not (
        cause.evidence.is_guess or cause.evidence.could_be_drift
    ):
        # These part the sides' values in a way that no order of ids would.
        findings = [each for each in findings if each.kind != "order"] or findings
    elif ordered := [each for each in findings if each.kind == "order"]:
        # A split in order is one fault, however many checks of the column it trips.
        return replace(_with_cause(ordered[0], None), pvalue=findings[0].pvalue)
    leading = (*_OF_CAUSE.get(name, ()), *_TELLING)

    def place(found: Finding) -> tuple[float, bool, bool, float]:
        z = abs(found.evidence.z) * (_PLAINER if found.kind in _PLAIN else 1)
        is_share = found.title == WORDS["levels"][0]
        return found.pvalue, found.kind not in leading, not is_share, -z

    lead, *others = sorted(findings, key=place)
    return replace(_with_cause(lead, cause), symptoms=tuple(others))


def _blamed_columns(found: Finding) -> set[Hashable]:
    columns = {each.column for each in members(found)}
    if (cause := found.evidence.cause) is not None:
        return columns | ({cause.evidence.partner} - {None})
    return columns.union(found.evidence.contrast.names if _is_relation(found) else ())


def _strata(column: Column, pooled: Pooled) -> np.ndarray:
    if (ranks := pooled.ranks.get(column)) is None:
        return column.codes()
    edges = ranks.value_at(np.maximum(quantile_cuts(ranks.bounds), 1) - 1)
    return np.searchsorted(np.unique(edges), column.values)


def _has_same_rows(root: Finding, found: Finding) -> bool:
    """Whether two columns have the same thing wrong in the same rows."""
    ours, theirs = marked_rows(root), marked_rows(found)
    if _name(root) != _name(found) or ours is None or theirs is None:
        return False
    return bool(np.sum(ours & theirs) > _SAME * np.sum(ours | theirs))


def _explains(split: Split, root: Finding, found: Finding) -> bool:
    """Whether a finding's difference is only what the root's would bring about."""
    name, cause = _name(found), cause_of(found)
    if _has_same_rows(root, found) or (_follows_order(root) and _follows_order(found)):
        return True
    if step_of(root) and step_of(root) == step_of(found):
        return True
    if name == "repeats" and is_certain(root):
        # Natural duplicates lose their training twins when the test rows are changed.
        marked = marked_rows(root)
        return marked is None or bool(marked[found.evidence.scores].mean() > 0.5)
    if root.kind == "repeats":
        # Repeats make every chance difference look larger.
        return not is_certain(found) and name != "copies"
    if _follows_order(root):
        if cause is not None:
            return bool(cause.evidence.is_guess or cause.evidence.could_be_drift)
        is_grouped = _name(root) == "held-out groups"
        return name != "copies" and (is_grouped or name != "missing")
    if is_certain(found) or name == "copies" or not root.columns or _is_relation(root):
        return False
    left = _without(split, root, found.evidence.scores)
    before, after = (abs(difference(split, s)) for s in (found.evidence.scores, left))
    return after < before / 2 or (
        abs(z_score(split, left)) < _EXPLAINED and after < _SAME * before
    )


def _without(split: Split, root: Finding, scores: np.ndarray) -> np.ndarray:
    """Take out of the rows' scores what a root's rows, or its column, account for."""
    usual, cause = scores[split.train].mean(dtype=float), cause_of(root)
    if cause and cause.evidence.is_corrupt and cause.evidence.marked is not None:
        return np.where(cause.evidence.marked, usual, scores)
    pooled = split.dataset.derived(Pooled)
    strata, centred = _strata(pooled.table.column(root.column), pooled), scores - usual
    sums, counts = (
        np.bincount(strata[split.train], weights, strata.max() + 1)
        for weights in (centred[split.train], None)
    )
    return centred - (sums / np.maximum(counts, 1))[strata]


def _needs_features(split: Split, pair: ColumnPair, faulty: set[Hashable]) -> bool:
    """Whether a target keeps to its prediction from the sound features alone."""
    features = split.dataset.table.features
    sound = [column for column in features if column.name not in faulty]
    if len(sound) in (0, len(features)):
        return not sound
    (fit,) = predictions(sound, [pair.first])
    test, train = replace(pair, second=fit).correlations(split)
    gaps = pair.first.scores.astype(float) - fit.scores
    weakened = abs(test - train) / standard_error(split)
    return max(weakened, abs(z_score(split, gaps))) < _EXPLAINED


def _root_of(
    split: Split, vague: set[str], found: Finding, roots: Sequence[Finding]
) -> Finding | None:
    if not is_certain(found) and all(map(_is_relation, members(found))):
        pair, blamed = found.evidence.contrast, list(map(_blamed_columns, roots))
        for root, columns in zip(roots, blamed, strict=True):
            if columns.intersection(pair.names):
                return root
        faulty = set().union(*blamed)
        if found.kind == "target" and roots and _needs_features(split, pair, faulty):
            return next((root for root in roots if root.columns), None)
    explaining = (r for r in roots[:_MOST_ROOTS] if _explains(split, r, found))
    return next(explaining, roots[0] if roots and found.kind in vague else None)


def _vague_kinds(split: Split, findings: list[Finding]) -> set[str]:
    """Name the checks that any other finding would trip on this table."""
    repeats = next((each for each in findings if each.kind == "repeats"), None)
    sets = split.dataset.derived(Pooled).equal_rows
    if repeats is None or sets is None:
        return {"outliers"}
    # Where training rows repeat as well, another population repeats other rows.
    trained = sets.count(split.is_train.view(np.uint8)[:, None])
    is_natural = trained[trained > 1].sum() / len(split.train) > repeats.effect / 2
    # Repeats alone would not even double a chance difference.
    has_moved = any(
        each.kind in ("levels", "location") and abs(each.evidence.z) > 2 * _EXPLAINED
        for each in findings
    )
    return {"outliers", "repeats"} if is_natural and has_moved else {"outliers"}


def _precedence(vague: set[str], found: Finding) -> tuple[float, ...]:
    name, own = _name(found), members(found)
    is_sorted = name in ("order", "cut") and size_of(found) >= IN_ORDER
    alike = (each for each in own if _is_relation(each) == _is_relation(found))
    return (
        not is_sorted,
        name != "held-out groups",
        not _follows_order(found),
        found.kind in vague or all(each.kind == "target" for each in own),
        not is_certain(found),
        name != "repeats",
        -max(abs(each.evidence.z) for each in alike),
    )


def _with_misalignment(split: Split, root: Finding) -> Finding:
    """Name a column that only its relations flag, if its rows are out of step."""
    own = [each for each in members(root) if each.column in {root.column}]
    if root.evidence.cause is not None or not all(map(_is_relation, own)):
        return root
    pairs = (each.evidence.contrast for each in own)
    causes = (
        out_of_step(pair, split)
        for pair in pairs
        if isinstance(pair, Closeness) and pair.name == root.column
    )
    return _with_cause(root, next(filter(None, causes), None))


def explain(findings: list[Finding], split: Split) -> list[Finding]:
    """Give the findings that stand, largest first, with the others as symptoms."""
    by_column: dict[Hashable, list[Finding]] = {}
    for found in findings:
        key, cause = found.column if found.columns else (found.kind,), cause_of(found)
        if cause is not None and cause.evidence.partner in by_column:
            key = cause.evidence.partner
        by_column.setdefault(key, []).append(found)
    vague = _vague_kinds(split, findings)
    roots = resolve(
        map(_of_one_column, by_column.values()),
        partial(_precedence, vague),
        partial(_root_of, split, vague),
    )
    roots = [_with_misalignment(split, root) for root in roots]
    return sorted(roots, key=lambda root: -size_of(root))
