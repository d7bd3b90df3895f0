"""Test rows that share an entity, such as a patient, with training rows."""

from collections.abc import Hashable, Iterator

import numpy as np

from ...snippets import column_of
from .entities import Entity, candidates, find_entities, is_nested
from .finding import EXAMPLE_PAIRS, Finding, Remedy, Search
from .rows import Dummies, Rows, some


def look_at_groups(search: Search) -> Iterator[Finding]:
    """Groups that the user passed are entities, whatever they say of y."""
    if search.groups is not None and len(search.in_shared_groups):
        yield _shared_groups(search, search.groups)


def look(search: Search) -> Iterator[Finding]:
    yield from look_at_groups(search)
    rows = search.rest.labelled
    has_near_copies = any(found.kind == "near_copies" for found in search.findings)
    for entity in find_entities(rows, candidates(rows), search.rng):
        codes = entity.codes_on(search.rows)
        is_known = any(
            is_nested(e, codes) or is_nested(codes, e) for e in search.entities
        )
        is_copied = has_near_copies and not entity.outranks_copies
        if not is_known and not is_copied and _crosses(entity, codes, search.rows):
            yield _finding(search, entity.column.name, codes, entity)


def _claim_near_copies(search: Search, codes: np.ndarray) -> None:
    """Rows of one entity may be so alike that they passed for copies."""
    for found in [f for f in search.findings if f.kind == "near_copies"]:
        own, other = codes[found.pairs.T]
        if np.mean((own == other) & (own >= 0)) >= 0.8:
            search.findings.remove(found)


def _touched(codes: np.ndarray, rows: Rows) -> np.ndarray:
    seen = np.bincount(codes[~rows.is_test] + 1, minlength=codes.max() + 2) > 0
    return np.flatnonzero(rows.is_test & seen[codes + 1] & (codes >= 0))


def _crosses(entity: Entity, codes: np.ndarray, rows: Rows) -> bool:
    """Whether the entities, and what they say of y, reach across the split."""
    n_touched = len(_touched(codes, rows))
    if entity.is_label:
        return n_touched > 0 and (n_touched < 30 or entity.across.correlation > 0)
    # Different entities may have one trait by chance, and then y does not carry over.
    repeats = (np.bincount(codes + 1)[codes + 1] > 1) & (codes >= 0) & rows.is_test
    is_mixed = n_touched >= 0.7 * repeats.sum()
    return entity.across.reaches(0.7 * entity.correlation, 2 if is_mixed else 5)


def _shared_groups(search: Search, groups: np.ndarray) -> Finding:
    rows = search.rows
    same = [
        column.name
        for column in (*rows.text, *rows.features[:200])
        if is_nested(groups, codes := column.codes()) and codes.max() == groups.max()
    ]
    return _finding(search, same[0] if same else None, groups, None)


def _finding(
    search: Search, name: Hashable, codes: np.ndarray, entity: Entity | None
) -> Finding:
    rows = search.rows
    search.entities.append(codes)
    _claim_near_copies(search, codes)
    touched = search.in_shared_groups if entity is None else _touched(codes, rows)
    relatives = np.empty(codes.max() + 1, dtype=int)
    seen = np.flatnonzero(~rows.is_test & (codes >= 0))
    relatives[codes[seen]] = seen
    shown = np.sort(some(touched, EXAMPLE_PAIRS, search.rng))
    subject, groups = f"value of {name!r}", column_of(search.X, name)
    if isinstance(name, Dummies):
        subject, groups = (
            f"level of the one-hot columns {name[0]!r} to {name[-1]!r}",
            "find_groups(X, y)",
        )
        name = name[0]
    elif isinstance(name, int):
        subject = f"value of column {name}"
    # Missing and very common values name no entity, and must not be one group.
    if groups is None or (codes < 0).any():
        groups = "find_groups(X, y)"
    cure = "Split by it, and give the next audit groups_train= and groups_test="
    if entity is None:
        subject, groups, cure = "group", "groups", "Split by them"
        evidence = "are in a group that is also in training, by the groups passed."
    else:
        evidence = (
            f"share their {subject} with training rows. Rows with one value also "
            "share what the other columns miss of y (their residuals correlate by "
            f"{entity.correlation:.2f})."
        )

    def close(remedy: Remedy) -> None:
        remedy.groups.append(codes)

    return Finding(
        kind="column",
        column=name,
        share=len(touched) / rows.is_test.sum(),
        evidence=evidence,
        affected=f"rows with a new {subject}; it holds for those seen in training",
        cure=f"{cure}: diagnosed_train_test_split(X, y, groups={groups}).",
        strength=1.0 if entity is None else min(entity.explained, 0.99),
        pairs=np.column_stack([shown, relatives[codes[shown]]]),
        close=close,
        explains=lambda a, b: (codes[a] == codes[b]) & (codes[a] >= 0),
    )
