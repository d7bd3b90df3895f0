"""Test rows that share an entity, such as a patient, with training rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._display.words import percent
from ..._findings.finding import Finding
from ..._schemes.split import Split
from ..._statistics.ranks import Ranks
from ..._table.model import Column
from ..columns import Dummies, is_named_as_id, is_whole, last_word, members, sample_rows
from ..kind import EXAMPLE_PAIRS, Condition, Cure, Evidence, Outcome
from ..rows import Rows, table_rows
from ..snippets import FOUND_GROUPS, column_of, split_again
from .candidates import (
    candidates,
    is_balanced,
    is_label,
    is_nested,
    is_quantity,
    links_by_value,
    nesting,
    value_sizes,
)
from .held_out import held_out, unless_excused
from .moran import (
    LEAST_HARM,
    Agreement,
    Links,
    agreement,
    crosses,
    ends_at_links,
    share_code,
)
from .places import are_neighbours
from .residuals import FOLDS, PILOT_ROWS, AdditivePilot, pilot_of

# From this many values on, new rows will surely bring new ones. From the smaller
# numbers on, they will if the table looks so, or if the name says so.
_MANY_VALUES, _VALUES_IF_LIKELY, _VALUES_IF_NAMED = 40, 8, 5
# A column is a trait of an entity if rows of the entity explain this much of it.
_TRAIT = 0.4
_MOST_ROWS_OF_ONE = 200
_MOST_CONDITIONS = 2
_CATEGORY_NAME = re.compile("region|category|type|kind|grade|level")


@dataclass(frozen=True, eq=False)
class Entity:
    """A column whose values give y away, with each row's code for it, or -1."""

    column: Column
    codes: np.ndarray
    links: Links
    agreement: Agreement
    # Whether new rows will have new values. If not, it may be a plain category.
    is_certain: bool
    # Whether it is a quantity, such as a height, that only stands in for an id.
    is_trait: bool

    @property
    def n_values(self) -> int:
        return len(value_sizes(self.codes))

    def codes_of_dataset(self, split: Split) -> np.ndarray:
        """Code the entity on all rows, those of other folds and copies too."""
        rows = split.dataset.derived(table_rows)
        columns = (*rows.features, *rows.text)
        values = next(c.values for c in columns if c.name == self.column.name)
        defaults = pd.unique(self.column.values[self.codes < 0])
        return np.where(np.isin(values, defaults), -1, pd.factorize(values)[0])


def entities_of(split: Split) -> list[Entity]:
    """Give the entities that give y away, strongest first, each for a new cause."""
    pilot, rng = split.derived(pilot_of), np.random.default_rng(0)
    rows, known = pilot.rows, []
    if split.dataset.groups is not None:
        known.append(split.dataset.groups[0][rows.positions])
    waiting, found = candidates(split.dataset, rows), []
    while passing := [e for c in waiting if (e := _tested(*c, known, pilot, rng))]:
        best = max(passing, key=lambda e: (e.is_certain, e.agreement.explained))
        # A trait of an entity predicts as well as its id does. The id comes first.
        best = max(
            (
                each
                for each in passing
                if each is best
                or (
                    is_nested(each.codes, best.codes)
                    and each.is_certain >= best.is_certain
                    and each.agreement.explained >= best.agreement.explained / 2
                )
            ),
            key=_likeness_to_id,
        )
        found.append(best)
        known.append(best.codes)
        waiting = [(each.column, each.codes) for each in passing if each is not best]
    return [
        entity
        for entity in found
        if not are_neighbours(split.dataset, rows.positions[entity.links.pairs])
    ]


def _likeness_to_id(entity: Entity) -> tuple[bool, int, bool, bool]:
    column = entity.column
    return is_named_as_id(column), entity.n_values, column.has_levels, is_whole(column)


def _tested(
    column: Column,
    codes: np.ndarray,
    known: list[np.ndarray],
    pilot: AdditivePilot,
    rng: np.random.Generator,
) -> Entity | None:
    """Test whether a column says more of y than the `known` entities do."""
    rows, linked = pilot.rows, codes
    for inner in known:
        if nesting(inner, codes) > 0.5:
            # The rows of one patient are one piece of evidence about their hospital.
            linked = np.where(_one_of_each(inner, rng), linked, -1)
    sample = np.arange(len(rows)) if pilot.is_short else _whole_entities(linked, rng)
    in_sample = np.full(len(rows), -1)
    in_sample[sample] = linked[sample]
    links = links_by_value(in_sample, rng, is_ordered=not is_label(column))
    # Rows that resampling has made up share their originals' values, but are no leak.
    if rows.balance.of_training:
        links = links.of_rows(rows.is_test[links.rows])
    if not len(links := links.between(known)):
        return None
    turns = rng.permutation(codes.max() + 1)[codes[sample]]
    folds = np.where(codes[sample] < 0, sample, turns) % FOLDS
    # A number stays in the pilot, which takes any smooth effect that it has.
    without = [column.name] if is_label(column) else []
    found = agreement(pilot.residuals(sample, folds, without), links)

    sizes = value_sizes(codes)
    # The fewer the values, the likelier a plain category, whose effect is no leak.
    least_harm = max(LEAST_HARM, 1 / len(sizes))
    if not (found.is_leak(rng, least_harm) and ends_at_links(found.residuals, links)):
        return None
    # A quantity stands in for an id only if it is a trait that hardly a row lacks.
    is_trait = is_quantity(column, codes, rows)
    if is_trait and (found.harm < _TRAIT or sizes[sizes > 1].sum() < 0.9 * len(rows)):
        return None
    # After SMOTE, the values that repeat are those of the real rows.
    if rows.balance.of_training and not (is_label(column) or is_whole(column)):
        return None
    is_certain = has_new_values(column, codes, links, rows)
    return Entity(column, codes, links, found, is_certain, is_trait)


def _one_of_each(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    order = rng.permutation(len(codes))
    chosen = np.empty(codes.max() + 2, dtype=int)
    chosen[codes[order]] = order
    return (codes < 0) | (chosen[codes] == np.arange(len(codes)))


def _whole_entities(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sample rows by entity, so that they keep their relatives."""
    sizes = np.bincount(codes + 1)[1:]
    order = rng.permutation(np.flatnonzero(sizes > 1))
    taken = np.minimum(sizes[order], _MOST_ROWS_OF_ONE)
    count = np.searchsorted(taken.cumsum(), PILOT_ROWS)
    chance = np.zeros(len(sizes) + 1, dtype=np.float32)
    chance[order[:count]] = (taken / sizes[order])[:count]
    return np.flatnonzero(rng.random(len(codes), dtype=np.float32) < chance[codes])


def has_new_values(column: Column, codes: np.ndarray, links: Links, rows: Rows) -> bool:
    """Whether new rows will have new values, unlike those of a region or a colour."""
    sizes = value_sizes(codes)
    if is_named_as_id(column):
        return len(sizes) >= _VALUES_IF_NAMED
    if len(sizes) >= max(_MANY_VALUES, sizes.mean() / 5):
        return True
    if len(sizes) < _VALUES_IF_LIKELY or _CATEGORY_NAME.fullmatch(
        last_word(column.name)
    ):
        return False
    # Entities are often measured equally many times, and have traits of their own.
    is_even = sizes.max() <= 2.5 * np.median(sizes)
    return is_balanced(codes) or (is_even and has_traits(column, links, rows))


def has_traits(column: Column, links: Links, rows: Rows) -> bool:
    """Whether rows of one value agree in some other, finer number."""
    sample = links.members
    n_values = len(pd.unique(column.values[sample]))
    scores = np.zeros((len(rows), 1))
    for other in rows.inputs:
        if other is column or other.has_levels:
            continue
        ranks = Ranks(other.values[sample])
        scores[sample, 0] = ranks.normal_scores
        if ranks.n_distinct > n_values and agreement(scores, links).harm >= _TRAIT:
            return True
    return False


def _shared_entities(split: Split) -> list[Entity]:
    """Give the entities that reach across the split."""
    rows, rng = split.derived(pilot_of).rows, np.random.default_rng(0)
    return [
        entity
        for entity in split.derived(entities_of)
        if len(_touched(entity.codes, ~rows.is_test, rows.is_test))
        # Strangers may have one number by chance, and then y does not carry over.
        and (
            is_label(entity.column)
            or crosses(entity.agreement.residuals, entity.links, rows.is_test, rng)
        )
    ]


def leaking_entities(split: Split) -> list[np.ndarray]:
    """Give the codes, on the usable rows, of the entities that have been blamed."""
    return [each.codes for each in split.derived(_shared_entities) if each.is_certain]


def _touched(
    codes: np.ndarray, is_train: np.ndarray, is_test: np.ndarray
) -> np.ndarray:
    seen = np.bincount(codes[is_train] + 1, minlength=codes.max() + 2) > 0
    return np.flatnonzero(is_test & seen[codes + 1] & (codes >= 0))


def look(split: Split, rng: np.random.Generator) -> Iterator[Outcome]:
    conditions = []
    for entity in split.derived(_shared_entities):
        if not entity.is_certain:
            conditions.append(_condition(entity, split))
            continue
        outcome = unless_excused(_finding(entity, split, rng), split)
        choice = split.derived(held_out)
        # Pupils are often held out from schools that stay: the table cannot tell.
        if isinstance(outcome, Finding) and not (
            choice is None or choice.were_passed or is_named_as_id(entity.column)
        ):
            conditions.append(_condition(entity, split))
        else:
            yield outcome
    yield from conditions[:_MOST_CONDITIONS]


def _subject(entity: Entity) -> str:
    name = entity.column.name
    if isinstance(name, Dummies):
        return f"the one-hot columns `{name[0]}` to `{name[-1]}`"
    return f"column {name}" if isinstance(name, int) else f"`{name}`"


def _spelled(entity: Entity, split: Split) -> str | None:
    """Spell the column as code, if it can serve as groups as it stands."""
    # Missing values and defaults name no entity, and must not be one group.
    if isinstance(entity.column.name, Dummies) or (entity.codes < 0).any():
        return None
    return column_of(split.dataset.inputs.X[0], entity.column.name)


def _condition(entity: Entity, split: Split) -> Condition:
    subject, groups = _subject(entity), _spelled(entity, split)
    return Condition(
        f"new rows come from the same {entity.n_values:,} values of {subject}",
        f"The score is too high for new values of {subject}, which accounts for "
        f"{percent(entity.agreement.harm)} of what the other columns leave "
        "unexplained. If you will meet new ones, split by it"
        + (f", with groups={groups}." if groups else "."),
    )


def _finding(entity: Entity, split: Split, rng: np.random.Generator) -> Finding:
    codes, subject = entity.codes_of_dataset(split), _subject(entity)
    touched = _touched(codes, split.is_train, split.is_test)
    share = len(touched) / split.is_test.sum()
    in_training = np.empty(codes.max() + 2, dtype=int)
    in_training[codes[split.train]] = split.train
    shown = np.sort(sample_rows(touched, EXAMPLE_PAIRS, rng))
    found, is_test = entity.agreement, split.derived(pilot_of).rows.is_test
    across = agreement(found.residuals, entity.links.across(is_test))
    title = f"Rows with the same {subject} share their errors"
    groups, new = _spelled(entity, split), f"new values of {subject}"
    harm = f"A model can memorise y for each value of {subject}, so the score is"
    if entity.is_trait:
        groups, new = None, "rows from new sources"
        harm = (
            f"A model can tell a row's source, such as a person, by {subject} "
            "and memorise its y, so the score is"
        )
    return Finding(
        kind="column",
        title="A shared entity",
        columns=tuple(members(entity.column.name)[:1]),
        size=share,
        effect=found.harm,
        harm=f"{harm} too high for {new}.",
        fact=f"For {percent(share)} of test rows, the same value of {subject} is in "
        f"training. Such rows give away {percent(found.harm)} of what the other "
        "columns leave unexplained.",
        remedy="If you will predict for new ones, keep the rows of each on one side, "
        "and pass the same groups to the next audit.",
        code=split_again(split.dataset, f"groups={groups}" if groups else FOUND_GROUPS),
        figures=(across.figure(title, "the same value in training"),)
        if len(across.links)
        else (),
        rows=touched,
        pairs=np.column_stack([shown, in_training[codes[shown]]]),
        evidence=Evidence(
            strength=min(found.explained, 0.99),
            joins=share_code(codes),
            # Near copies keep the rarer values of their originals.
            explained_by=()
            if is_label(entity.column)
            or (is_whole(entity.column) and found.harm > _TRAIT)
            else ("near_copies",),
        ),
        cure=lambda: Cure(groups=codes, holds_for=new),
    )
