"""Test rows that share an entity, such as a patient, with training rows."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from ..._display.words import percent
from ..._findings.finding import Change, Finding
from ..._schemes.split import Split
from ..._statistics.ranks import Ranks
from ..._table.dataset import Dataset
from ..._table.model import Column
from ..._table.times import is_evenly_spread, words_of
from ..columns import Dummies, is_named_as_id, is_whole, members, sample_rows
from ..kind import EXAMPLE_PAIRS, Cure, Evidence, Outcome
from ..rows import Rows, pairs_across, table_rows
from ..shared import usable_rows
from ..snippets import BY_FOUND_GROUPS, column_of
from .held_out import are_neighbours, held_out, mates, share_code, unless_excused
from .moran import FOLDS, PILOT_ROWS, Line, additive_residuals, plain_residuals

# Each costs a fit of the pilot.
_MOST_CANDIDATES = 24
# Fewer values are a plain category, such as low, middle and high.
_LEAST_VALUES = 5
# Few categories have this many values, or half as many with equal numbers of rows.
_MANY_VALUES = 40
# Species, weekdays and classes have traits too, but seldom this many values.
_FEW_VALUES = 8
# A value on this many times the usual number of rows is a default, such as "unknown".
_TIMES_USUAL = 20
# A column is a trait of an entity if the entity's other rows explain this much of it.
_TRAIT = 0.4
# On a curve, the rows of the next values still share most of a row's error.
_LEFT_BEYOND = 0.6
# A sample of a long table takes no more rows of one value, and so has many values.
_MOST_ROWS_OF_ONE = 200
# The values of these come round again, however many they are.
_RECURRING = re.compile("region|category|type|grade|year|mo?n?th|week|day|h(ou)?r|time")


@dataclass(frozen=True, eq=False)
class Entity:
    """A column whose values give y away, with each row's code for it, or -1."""

    column: Column
    codes: np.ndarray
    line: Line
    # Whether new rows will have new values. If not, it may be a plain category.
    is_certain: bool

    @property
    def n_values(self) -> int:
        return len(_sizes(self.codes))

    def codes_of_dataset(self, split: Split) -> np.ndarray:
        """Code the entity on all rows, those of other folds and copies too."""
        rows = split.dataset.derived(table_rows)
        columns = (*rows.features, *rows.text)
        values = next(c.values for c in columns if c.name == self.column.name)
        defaults = pd.unique(self.column.values[self.codes < 0])
        return np.where(np.isin(values, defaults), -1, pd.factorize(values)[0])


def _candidates(dataset: Dataset, rows: Rows) -> list[tuple[Column, np.ndarray]]:
    """Give the columns that could name an entity, likeliest first, with their codes."""
    clocks = [c for c in dataset.clocks if c.is_certain or c.is_named]
    taken = [*(n for c in clocks for n in c.parts), *dataset.roles.get("coords", ())]
    moments = [pd.factorize(c.column.values[rows.positions])[0] for c in clocks]
    # A sample turns down a long column of measurements without sorting all of it.
    some = sample_rows(np.arange(len(rows)), 2 * PILOT_ROWS, np.random.default_rng(0))
    columns = sorted(
        (c for c in (*rows.text, *rows.dense) if c.name not in taken),
        key=lambda c: (not is_named_as_id(c), not c.has_levels, not is_whole(c)),
    )
    found = (
        (column, codes)
        for column in columns[: _MOST_CANDIDATES**2]
        if (_is_label(column) or not np.diff(np.sort(column.values[some])).all())
        and (codes := _repeated_values(column)) is not None
        and not any(_is_set_by(each, column, codes) for each in moments)
    )
    return list(islice(found, _MOST_CANDIDATES))


def _is_set_by(moments: np.ndarray, column: Column, codes: np.ndarray) -> bool:
    """Whether a column follows from the time, as a price index does."""
    if 2 * moments.max() > len(moments) or not is_nested(moments, codes):
        return False
    # Each id may have a date of its own, such as that of signing up.
    return not (is_code(column) and is_nested(codes, moments))


def _is_label(column: Column) -> bool:
    """Whether a column's values are names, whose order means nothing."""
    return column.has_levels or is_named_as_id(column)


def _repeated_values(column: Column) -> np.ndarray | None:
    """Number a column's values in order, if they repeat as ids do. Defaults get -1."""
    if column.kind in ("date", "duration"):
        return None
    codes = pd.factorize(column.values, sort=True)[0]
    if len(sizes := _sizes(codes)) < _LEAST_VALUES:
        return None
    is_rare = sizes <= max(len(codes) / _TIMES_USUAL, _TIMES_USUAL * np.median(sizes))
    repeats = sizes[is_rare & (sizes > 1)]
    # Measurements repeat now and then by chance, and names do not.
    least = len(codes) * (0.1 if _is_label(column) else _TRAIT)
    if len(repeats) < _LEAST_VALUES or repeats.sum() < least:
        return None
    return np.where(np.append(is_rare, False)[codes], codes, -1)


def _sizes(codes: np.ndarray) -> np.ndarray:
    sizes = np.bincount(codes + 1)[1:]
    return sizes[sizes > 0]


def _nesting(inner: np.ndarray, outer: np.ndarray) -> float:
    """Give the share of rows with one `inner` code that have one `outer` code too."""
    known = inner >= 0
    usual = np.empty(inner.max() + 1, dtype=outer.dtype)
    usual[inner[known]] = outer[known]
    repeats = known.sum() - len(_sizes(inner))
    return 1 - np.sum(usual[inner[known]] != outer[known]) / max(repeats, 1)


def is_nested(inner: np.ndarray, outer: np.ndarray) -> bool:
    # A few rows may be mistyped.
    return _nesting(inner, outer) >= 0.98


def is_code(column: Column) -> bool:
    """Whether values name something, unlike those of a quantity such as an area."""
    return _is_label(column) or (
        is_whole(column) and is_evenly_spread(pd.unique(column.values))
    )


def entities_of(split: Split) -> list[Entity]:
    """Give the entities that give y away, strongest first, each for a new cause."""
    rows, dataset = split.derived(usable_rows), split.dataset
    known = [] if dataset.groups is None else [dataset.groups[0][rows.positions]]
    if rows.is_resampled:
        # Rows that resampling has made up share their originals' values, on one side.
        known.append(rows.is_test * 1)
    waiting, found = _candidates(dataset, rows), []
    while passing := [e for c in waiting if (e := _tested(*c, known, rows))]:
        best = max(passing, key=lambda e: (e.is_certain, e.line.ties.explained))
        # A trait of an entity predicts as well as its id does. The id comes first.
        finer = [
            each
            for each in passing
            if each.is_certain >= best.is_certain
            and each.line.ties.explained >= best.line.ties.explained / 2
            and is_nested(each.codes, best.codes)
        ]
        found.append(best := max(finer, key=_likeness_to_id, default=best))
        known.append(best.codes)
        waiting = [(each.column, each.codes) for each in passing if each is not best]
    return [e for e in found if not are_neighbours(dataset, rows, mates(e.codes))]


def _likeness_to_id(entity: Entity) -> tuple[bool, int, bool, bool, str]:
    column = entity.column
    named, name = is_named_as_id(column), str(column.name)
    return named, entity.n_values, column.has_levels, is_code(column), name


def _tested(
    column: Column, codes: np.ndarray, known: list[np.ndarray], rows: Rows
) -> Entity | None:
    """Test whether a column says more of y than the `known` entities do."""
    is_label = _is_label(column)
    # The rows of one patient are one piece of evidence about their hospital.
    inner = max(known, key=lambda k: (_nesting(k, codes), -k.max()), default=None)
    # A number stays in the pilot, which takes any smooth effect that it has.
    without = [column.name] if is_label else []
    line, is_confirmed = shared_errors(rows, codes, without, inner)
    # The fewer the values, the likelier a plain category, whose effect is no leak.
    if line is None or (found := line.ties).harm < 1 / len(_sizes(codes)):
        return None
    # A curve that the pilot has missed is shared with the next values.
    beside = line.agreement(1, beyond=0).correlation
    if not is_label and beside > _LEFT_BEYOND * found.correlation:
        return None
    # A quantity stands in for an id only if it tells as much as a trait would.
    is_id = found.is_broad(found.places) and (is_code(column) or found.harm >= _TRAIT)
    is_certain = (is_label or is_id) and _has_new_values(column, codes, line, rows)
    # Where the pilots disagree, the user's own model can tell what the ids are worth.
    if not (is_confirmed or (is_certain and is_code(column))):
        return None
    return Entity(column, codes, line, is_certain and is_confirmed)


def shared_errors(
    rows: Rows, codes: np.ndarray, without: list[Hashable], known: np.ndarray | None
) -> tuple[Line | None, bool]:
    """Line up the rows by their codes, if those of one code share their errors.

    Say too whether they do so under a second, plainer pilot.
    """
    sample = np.arange(len(rows)) if len(rows) <= PILOT_ROWS else _whole_entities(codes)
    folds = np.where(codes[sample] < 0, sample, codes[sample]) % FOLDS
    residuals = additive_residuals(rows, sample, folds, without)
    sample = sample[codes[sample] >= 0]
    values, places = np.unique(codes[sample], return_inverse=True)
    if not (line := Line.of(residuals, sample, places, known)).ties.is_leak:
        return None, False
    # A few traits could fit any few entities.
    plain = plain_residuals(rows, sample, without, min(FOLDS, len(values) // 4))
    return line, replace(line, values=plain).ties.is_leak


def _whole_entities(codes: np.ndarray) -> np.ndarray:
    """Sample rows by entity, so that they keep their relatives."""
    rng, sizes = np.random.default_rng(0), np.bincount(codes + 1)[1:]
    order = np.flatnonzero(sizes > 1)
    # Values come in runs, so that each keeps the next ones too.
    runs = rng.permutation(len(order))[np.arange(len(order)) // FOLDS]
    order = order[np.argsort(runs, kind="stable")]
    taken = np.minimum(sizes[order], _MOST_ROWS_OF_ONE)
    count = np.searchsorted(taken.cumsum(), PILOT_ROWS)
    chance = np.zeros(len(sizes) + 1, dtype=np.float32)
    chance[order[:count]] = (taken / sizes[order])[:count]
    return np.flatnonzero(rng.random(len(codes), dtype=np.float32) < chance[codes])


def _has_new_values(column: Column, codes: np.ndarray, line: Line, rows: Rows) -> bool:
    """Whether new rows will have new values, unlike those of a region or a colour."""
    sizes = _sizes(codes)
    # Entities are often measured equally many times.
    is_balanced = 2 * np.bincount(sizes).max() >= len(sizes)
    many = max(_MANY_VALUES / (1 + is_balanced), sizes.mean())
    if _RECURRING.fullmatch(words_of(column.name)[-1]):
        return False
    if is_named_as_id(column) or len(sizes) >= many:
        return True
    # Fewer are entities if they are of like size, and have traits of their own.
    is_even = len(sizes) >= _FEW_VALUES and sizes.max() <= 2 * np.median(sizes)
    return is_even and _has_traits(column, line, rows)


def _has_traits(column: Column, line: Line, rows: Rows) -> bool:
    """Whether rows of one value agree in some other, finer number."""
    scores, n_values = np.zeros((len(rows), 1)), len(np.unique(line.places))
    for other in rows.inputs:
        if other is column or other.has_levels:
            continue
        ranks = Ranks(other.values[line.rows])
        scores[line.rows, 0] = ranks.normal_scores
        is_finer = ranks.n_distinct > n_values
        if is_finer and replace(line, values=scores).ties.harm >= _TRAIT:
            return True
    return False


def entity_without_y(dataset: Dataset) -> np.ndarray | None:
    """Find a column of ids by its name, or by a trait that its rows share."""
    rows = dataset.derived(table_rows)
    for column, codes in _candidates(dataset, rows):
        sample = _whole_entities(codes)
        line = Line.of(np.empty(0), sample, codes[sample], None)
        may_be_id = column.has_levels or is_evenly_spread(column.values)
        if _has_new_values(column, codes, line, rows) and (
            is_named_as_id(column) or (may_be_id and _has_traits(column, line, rows))
        ):
            return codes
    return None


def _shared_entities(split: Split) -> list[Entity]:
    """Give the entities that reach across the split."""
    is_test = split.derived(usable_rows).is_test
    return [
        entity
        for entity in split.derived(entities_of)
        if len(pairs_across(entity.codes, ~is_test, is_test))
        # Strangers may have one number by chance, and then y does not carry over.
        and (_is_label(entity.column) or entity.line.crosses(is_test))
    ]


def leaking_entities(split: Split) -> list[np.ndarray]:
    """Give the codes, on the usable rows, of the entities that are accounted for."""
    shared = split.derived(_shared_entities)
    return [e.codes for e in shared if e.is_certain or _accepted(e, split)]


def _accepted(entity: Entity, split: Split) -> list[Hashable]:
    """Name the accepted columns that fix the entity, whose values then recur too."""
    rows = split.derived(usable_rows)
    return [
        name
        for column in (*rows.text, *rows.features)
        for name in members(column.name)
        if name in split.accepted
        and (codes := _repeated_values(column)) is not None
        and is_nested(codes, entity.codes)
    ]


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    for entity in split.derived(_shared_entities):
        outcome = unless_excused(finding := _finding(entity, split, rng), split)
        if outcome is finding or entity.is_certain:
            yield outcome


def _finding(entity: Entity, split: Split, rng: np.random.Generator) -> Finding:
    column, name, found = entity.column, entity.column.name, entity.line.ties
    subject = f"column {name}" if isinstance(name, int) else f"`{name}`"
    groups = column_of(split.dataset.as_passed.X[0], name)
    if isinstance(name, Dummies):
        subject, groups = f"the one-hot columns `{name[0]}` to `{name[-1]}`", None
    codes = entity.codes_of_dataset(split)
    pairs = pairs_across(codes, split.is_train, split.is_test)
    share, new = len(pairs) / split.is_test.sum(), f"new values of {subject}"
    harm = f"A model can memorise y for each value of {subject}"
    if entity.is_certain and not is_code(column):
        groups, new = None, "rows from new sources"
        harm = f"A model can tell a row's source, such as a person, by {subject}"
    change = BY_FOUND_GROUPS if entity.is_certain else None
    # Missing values and defaults name no entity, and must not be one group.
    if groups and codes.min() >= 0:
        change = Change(keywords={"groups": groups})
    # Pupils are often held out from schools that stay: the table cannot tell.
    is_inner_held_out = split.derived(held_out)[1] is not None and not (
        split.holds_out_groups or is_named_as_id(column)
    )
    is_evident = entity.is_certain and not is_inner_held_out
    condition = f"new rows come from the same {entity.n_values:,} values of {subject}"
    title = f"Rows with the same {subject} share their errors"
    # Near copies keep the rarer values of their originals.
    is_own_cause = _is_label(column) or (is_code(column) and found.harm > _TRAIT)
    return Finding(
        kind="column",
        certainty="evident" if is_evident else "possible",
        condition="" if is_evident else condition,
        title="A shared entity",
        columns=tuple(_accepted(entity, split) or members(name))[:1],
        size=share,
        effect=found.harm,
        harm=f"{harm}, so the score is too high for {new}.",
        fact=f"For {percent(share)} of test rows, the same value of {subject} is in "
        f"training. Such rows give away {percent(found.harm)} of what the other "
        "columns leave unexplained.",
        remedy="If you will predict for new ones, keep the rows of each on one side, "
        "and pass the same groups to the next audit.",
        change=change,
        figures=(found.figure(title, "the other such rows"),),
        rows=pairs[:, 0],
        pairs=sample_rows(pairs, EXAMPLE_PAIRS, rng),
        evidence=Evidence(
            strength=min(found.explained, 0.99),
            joins=share_code(codes),
            explained_by=() if is_own_cause else ("near_copies",),
        ),
        cure=lambda: Cure(groups=codes, holds_for=new),
    )
