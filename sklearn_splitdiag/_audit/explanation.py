"""Decide which of the checks' findings explains which, and tell each cause once.

Until `_told`, a finding is its leading check's, with the other checks' as symptoms.
After that, its symptoms are all of its checks' findings, the leading one first.
"""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._display.charts import profile
from .._display.words import first_few, quote_columns
from .._findings.finding import Finding, resolve
from .._schemes.split import Split
from .._statistics.zscores import quantile_cuts
from .causes.cause import Cause
from .causes.mismatches import out_of_step
from .checks import CHECKS
from .checks.quantiles import IN_ORDER
from .checks.relations import Closeness, ColumnPair, predictions
from .contrast import Pooled, difference, standard_error, z_score

# Checks whose marked rows are the fault itself, rather than a kind of row. They say
# what happened, where other checks only show that something did.
_OF_ROWS = ("copies", "repeats", "missing", "unseen")
_OF_CAUSE = {
    "sentinel": ("spikes", "extremes"),
    "filled-in value": ("spikes",),
    "cap": ("spikes", "extremes"),
    "rounding": ("rounding",),
}
# These causes change all of a column's values, and show best in them.
_OF_ALL_VALUES = ("shift", "factor", "sign", "logarithm")
# These are the easiest to read, so they lead unless another is so many times stronger.
_PLAIN, _PLAINER = ("location", "levels"), 1.5
# A difference is explained if less than this z, or half of it, is left.
_EXPLAINED = 3.0
# Each finding is compared with this many stronger ones, at a pass over the rows each.
_MOST_ROOTS = 10
# Two sets of rows that overlap by this share are the same, as are two differences.
_SAME = 0.8
# In standard deviations: half of what is by convention a small effect.
_TINY = 0.1
# A rare level that grows by more than this ratio is no trifle, however few its rows.
_TINY_RATIO = 1.25
# As many rows as a reader will look up, and as many columns or classes as are noted.
_NAMED_ROWS, NOTED = 8, 5
_POSITION = re.compile(r"`(\d+)`")


class Reading(NamedTuple):
    """What a check's contrast reads on a split, and its adjusted p-value.

    As a finding's evidence it has the value of each row whose mean differs between the
    sides, and what happened to its column.
    """

    contrast: Any
    check: str
    z: float
    pvalue: float
    scores: Any = None
    cause: Cause = Cause()


def explain(findings: list[Finding], split: Split) -> list[Finding]:
    """Give the findings that stand, largest first, with the others as symptoms."""
    by_column: dict[Hashable, list[Finding]] = {}
    for found in findings:
        key = found.column if found.columns else (found.kind,)
        partner = found.evidence.cause.partner
        by_column.setdefault(partner if partner in by_column else key, []).append(found)
    vague, leading = _vague_kinds(split, findings), map(_leading, by_column.values())
    roots = resolve(leading, partial(_precedence, vague), partial(_root, split, vague))
    told = (_told(_with_misalignment(split, root), split) for root in roots)
    return sorted(told, key=lambda found: -found.size)


def _members(found: Finding) -> tuple[Finding, ...]:
    return found, *found.symptoms


def _of_own_column(found: Finding) -> list[Finding]:
    # By membership, since a name may be NaN.
    return [each for each in _members(found) if each.column in {found.column}]


def _is_relation(found: Finding) -> bool:
    return isinstance(found.evidence.contrast, ColumnPair)


def _cause(found: Finding) -> Cause:
    """Give a finding's cause. A guess falls if other columns have moved with it."""
    moved = {each.column for each in found.symptoms if not _is_relation(each)}
    falls = found.evidence.cause.is_guess and moved - {None, found.column}
    return Cause() if falls else found.evidence.cause


def _name(found: Finding) -> str:
    return _cause(found).name or found.kind


def _marked(found: Finding) -> np.ndarray | None:
    """Mark the rows that are at fault, where the fault lies in some rows."""
    return found.evidence.scores if _name(found) in _OF_ROWS else _cause(found).marked


def _follows_order(found: Finding) -> bool:
    """Whether the split was made on this column, which moves all related ones."""
    return _name(found) in ("order", "cut", "held-out groups")


def _is_certain(found: Finding) -> bool:
    cause = _cause(found)
    return _follows_order(found) or bool(cause.name and not cause.is_guess)


def _size(found: Finding) -> float:
    return max(each.size for each in _of_own_column(found))


def _with_cause(found: Finding, cause: Cause) -> Finding:
    return replace(found, evidence=found.evidence._replace(cause=cause))


def _leading(findings: list[Finding]) -> Finding:
    """Choose the finding that leads, from those of a column or of two swapped ones."""
    cause = findings[0].evidence.cause
    if cause.name in _OF_ALL_VALUES and not (cause.is_guess or cause.could_be_drift):
        # These part the sides' values in a way that no order of ids would.
        findings = [each for each in findings if each.kind != "order"] or findings
    elif ordered := [each for each in findings if each.kind == "order"]:
        # A split in order is one fault, however many checks of the column it trips.
        return replace(_with_cause(ordered[0], Cause()), pvalue=findings[0].pvalue)
    telling = (*_OF_CAUSE.get(cause.name, ()), *_OF_ROWS)

    def place(found: Finding) -> tuple[float, bool, bool, float]:
        z = abs(found.evidence.z) * (_PLAINER if found.kind in _PLAIN else 1)
        is_share = found.title == CHECKS["levels"].title
        return found.pvalue, found.kind not in telling, not is_share, -z

    lead, *others = sorted(findings, key=place)
    return replace(_with_cause(lead, cause), symptoms=tuple(others))


def _vague_kinds(split: Split, findings: list[Finding]) -> set[str]:
    """Name the checks that any other finding would trip on this table."""
    repeats = next((each for each in findings if each.kind == "repeats"), None)
    if repeats is None:
        return {"outliers"}
    # Where training rows repeat as well, another population repeats other rows.
    trained = np.bincount(split.dataset.derived(Pooled).families[split.train])
    is_natural = trained[trained > 1].sum() / len(split.train) > repeats.effect / 2
    # Repeats alone would not even double a chance difference.
    moves = [abs(each.evidence.z) for each in findings if each.kind in _PLAIN]
    has_moved = max(moves, default=0) > 2 * _EXPLAINED
    return {"outliers", "repeats"} if is_natural and has_moved else {"outliers"}


def _precedence(vague: set[str], found: Finding) -> tuple[float, ...]:
    name, own = _name(found), _members(found)
    alike = (each for each in own if _is_relation(each) == _is_relation(found))
    return (
        not (name in ("order", "cut") and _size(found) >= IN_ORDER),
        name != "held-out groups",
        not _follows_order(found),
        found.kind in vague or all(each.kind == "target" for each in own),
        not _is_certain(found),
        name != "repeats",
        -max(abs(each.evidence.z) for each in alike),
    )


def _root(
    split: Split, vague: set[str], found: Finding, roots: Sequence[Finding]
) -> Finding | None:
    if not _is_certain(found) and all(map(_is_relation, _members(found))):
        pair, faulty = found.evidence.contrast, set()
        for root in roots:
            cause = root.evidence.cause
            faulty |= {cause.partner, *(each.column for each in _members(root))}
            if _is_relation(root) and not cause.name:
                faulty.update(root.evidence.contrast.names)
            if faulty.intersection(pair.names):
                return root
        if found.kind == "target" and roots and _needs_features(split, pair, faulty):
            return next((root for root in roots if root.columns), None)
    explaining = (r for r in roots[:_MOST_ROOTS] if _explains(split, r, found))
    return next(explaining, roots[0] if roots and found.kind in vague else None)


def _needs_features(split: Split, pair: ColumnPair, faulty: set[Hashable]) -> bool:
    """Whether a target keeps to its prediction from the sound features alone."""
    features = split.dataset.table.features
    sound = [column for column in features if column.name not in faulty]
    if len(sound) in (0, len(features)):
        return not sound
    pair = replace(pair, second=next(predictions(sound, [pair.first])))
    weakened = np.ptp(pair.correlations(split)) / standard_error(split)
    return max(weakened, abs(z_score(split, pair.gaps()))) < _EXPLAINED


def _has_same_rows(root: Finding, found: Finding) -> bool:
    """Whether two columns have the same thing wrong in the same rows."""
    ours, theirs = _marked(root), _marked(found)
    if _name(root) != _name(found) or ours is None or theirs is None:
        return False
    return bool(np.sum(ours & theirs) > _SAME * np.sum(ours | theirs))


def _has_same_step(root: Finding, found: Finding) -> bool:
    return root.evidence.cause.step == found.evidence.cause.step != ""


def _explains(split: Split, root: Finding, found: Finding) -> bool:
    """Whether a finding's difference is only what the root's would bring about."""
    name, cause, scores = _name(found), _cause(found), found.evidence.scores
    if _has_same_rows(root, found) or _has_same_step(root, found):
        return True
    if name == "copies":
        return False
    if name == "repeats" and _is_certain(root):
        # Natural duplicates lose their training twins when the test rows are changed.
        return (marked := _marked(root)) is None or bool(marked[scores].mean() > 0.5)
    if root.kind == "repeats":
        # Repeats make every chance difference look larger.
        return not _is_certain(found)
    if _follows_order(root):
        if cause.name:
            return _follows_order(found) or cause.is_guess or cause.could_be_drift
        return _name(root) == "held-out groups" or name != "missing"
    if _is_certain(found) or not root.columns or _is_relation(root):
        return False
    left = _without(split, root, scores)
    before, after = (abs(difference(split, each)) for each in (scores, left))
    return after < before * (_SAME if abs(z_score(split, left)) < _EXPLAINED else 0.5)


def _without(split: Split, root: Finding, scores: np.ndarray) -> np.ndarray:
    """Take out of the rows' scores what a root's rows, or its column, account for."""
    usual, cause = scores[split.train].mean(dtype=float), _cause(root)
    if cause.is_corrupt and cause.marked is not None:
        return np.where(cause.marked, usual, scores)
    column, centred = split.dataset.table.column(root.column), scores - usual
    if (ranks := split.dataset.derived(Pooled).ranks.get(column)) is None:
        strata = column.codes()
    else:
        edges = ranks.value_at(np.maximum(quantile_cuts(ranks.bounds), 1) - 1)
        strata = np.searchsorted(np.unique(edges), column.values)
    total = partial(np.bincount, strata[split.train], minlength=strata.max() + 1)
    return centred - (total(centred[split.train]) / np.maximum(total(), 1))[strata]


def _with_misalignment(split: Split, root: Finding) -> Finding:
    """Name a column that only its relations flag, if its rows are out of step."""
    own = _of_own_column(root)
    if root.evidence.cause.name or not all(map(_is_relation, own)):
        return root
    pairs = (each.evidence.contrast for each in own)
    close = (p for p in pairs if isinstance(p, Closeness) and p.name == root.column)
    causes = (out_of_step(pair, split) for pair in close)
    return _with_cause(root, next(filter(None, causes), Cause()))


def _told(root: Finding, split: Split) -> Finding:
    """Word a finding that stands."""
    cause, marked, head = _cause(root), _marked(root), replace(root, size=_size(root))
    if marked is not None and not cause.name:
        marked = marked & (split.is_test == (difference(split, marked) > 0))
    scores = (each.evidence.scores for each in _members(root))
    if not _is_certain(root) and all(_is_tiny(each, split) for each in scores):
        harm = "This difference is real but tiny, and will hardly move the score."
        remedy = "Set tolerance=0.05 to let such differences pass."
        head = replace(head, harm=harm, remedy=remedy)
    elif cause.name:
        head = cause.heading(head)
    alike = {each.column: None for each in root.symptoms if _has_same_step(root, each)}
    if others := quote_columns(name for name in alike if name not in {root.column}):
        head = replace(head, fact=f"{head.fact} The same goes for {others}.")
    head = with_rows(head, marked, split)
    # A cause's sentence says all that these two checks do.
    is_repeated = head.cause is None or root.kind in ("spikes", "rounding")
    lead = replace(root, fact=head.fact if is_repeated else root.fact, symptoms=())
    return replace(head, symptoms=(lead, *root.symptoms))


def _is_tiny(scores: np.ndarray, split: Split) -> bool:
    is_slight = abs(z_score(split, scores)) * standard_error(split) < _TINY
    if not is_slight or scores.dtype != bool:
        return is_slight
    rarer = scores if scores.mean() < 0.5 else ~scores
    low, high = sorted(rarer[rows].mean() for rows in (split.test, split.train))
    return bool(high < _TINY_RATIO * low)


def with_rows(found: Finding, marked: np.ndarray | None, split: Split) -> Finding:
    """Name the first few of the marked rows, and keep the positions of all."""
    if marked is None:
        return found
    fact = found.fact
    for side, rows in (("Test", split.test), ("Training", split.train)):
        if len(rows := rows[marked[rows]]):
            labels = split.dataset.labels(rows[:_NAMED_ROWS])
            fact += f" {side} rows: {first_few(labels, len(rows))}."
    return replace(found, fact=fact, rows=np.flatnonzero(marked))


def kept(findings: Iterable[Finding], split: Split) -> tuple[Finding, ...]:
    """Give each flagged column one figure, and let go of the table."""
    drawn: set[Hashable] = set()
    results, sides = [], (split.train, split.test)
    for found in findings:
        symptoms = found.symptoms or (found,)
        figures: list[Any] = []
        for each in symptoms:
            if each.column not in drawn and (each.columns or not figures):
                own = () if found.cause in _OF_ALL_VALUES else each.figures
                columns = map(split.dataset.table.column, each.columns)
                figures += own or [profile(column, *sides) for column in columns]
                drawn.update(each.columns)
        symptoms = tuple(replace(_with_terms(s, split), figures=()) for s in symptoms)
        found = replace(found, figures=tuple(figures), symptoms=symptoms)
        results.append(_with_terms(found, split).detached(split))
    return tuple(results)


def _terms(split: Split) -> dict[int, str]:
    vectoriser = getattr(split.dataset.columns, "__self__", None)
    terms = {i: term for term, i in getattr(vectoriser, "vocabulary_", {}).items()}
    return terms if len(terms) <= len(split.dataset.table.names) else {}


def _with_terms(found: Finding, split: Split) -> Finding:
    """Add the words to the positions, where `columns` is a vectoriser's method."""
    if not (terms := split.derived(_terms)):
        return found
    fact = _POSITION.sub(lambda m: f"{m[0]} ({terms.get(int(m[1]))!r})", found.fact)
    return replace(found, fact=fact)
