"""Groups that keep related rows on one side."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._permutation.settings import as_random_state
from .._permutation.workers import Workers, one_blas_thread
from .._table.reading import Inputs, read_table
from .clusters import clusters_if_any
from .duplicates import Duplicates, one_of_each
from .entities import candidates, entity_without_y, find_entities
from .families import LEAST_REFERENCE_ROWS, beyond_chance, joined, near_copy_families
from .finding import LEAST_ROWS
from .kinds.target import restating_columns
from .rows import Rows, some
from .spaces import spaces

_QUERIES = 500


def find_groups(
    X: Any,
    y: Any = None,
    *,
    columns: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> np.ndarray:
    """Number the groups of rows that belong together, for any ``groups=``.

    It uses the column that names an entity, if there is one, and joins copies, near
    copies and siblings. Siblings are clustered, which only approximates their true
    source: prefer a real id. No groups can undo SMOTE: resample after the split.

    Parameters
    ----------
    X : table
        All rows, before any split.
    y : array-like, default=None
        The target. Without it siblings cannot be found, and an entity is known only
        by its name or by the traits that its rows share.
    columns, n_jobs, random_state, verbose
        See :ref:`shared-options`. The search runs on one core.

    Returns
    -------
    ndarray of int
        One number for each row, from 0. A row that stands alone has its own.

    See Also
    --------
    find_leaks : Says whether a split needs these groups.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_splitdiag import find_groups
    >>> X, y = load_diabetes(return_X_y=True)
    >>> rows = [*range(442), *range(100)]
    >>> groups = find_groups(X[rows], y[rows], random_state=0)
    >>> len(set(groups)), bool(groups[0] == groups[442])
    (442, True)
    """
    workers = Workers(n_jobs, bool(verbose))
    rng = np.random.default_rng(as_random_state(random_state).randint(2**31, size=4))
    data = Inputs.whole(X, y)
    data.require_rows()
    rows = Rows.of(read_table(data, columns, allow_text_only=True), data.n_rows)
    groupings = []
    with np.errstate(all="ignore"), one_blas_thread():
        for own, codes in workers.progress(
            "Finding groups", None, _groupings(rows, rng)
        ):
            groupings.append(np.full(len(rows), -1))
            groupings[-1][own.positions] = codes
    return joined(len(rows), groupings)


def _groupings(
    rows: Rows, rng: np.random.Generator
) -> Iterator[tuple[Rows, np.ndarray]]:
    """Yield some rows, and codes that those of them which belong together share."""
    whole = rows
    duplicates, everywhere = Duplicates(rows), np.ones(len(rows), dtype=bool)
    excess = duplicates.excess(everywhere, everywhere, rng)
    if excess or duplicates.are_rare:
        # Holding out one class of a crowded cell would teach the model the other.
        is_crowded = excess and excess.is_crowded
        yield rows, duplicates.cells() if is_crowded else duplicates.families
        rows = rows.where(one_of_each(duplicates.families, rng))
    if len(rows) <= LEAST_REFERENCE_ROWS:
        return

    has_near_copies, has_lines, everyone = False, False, np.arange(len(rows))
    distinct = np.ones(len(rows), dtype=bool)
    for space in spaces(rows, rng):
        sampled = space.matches(some(everyone, _QUERIES, rng), everyone)
        if matches := beyond_chance(sampled):
            families = near_copy_families(rows, space, matches)[0]
            yield rows, families
            distinct &= one_of_each(families, rng)
            has_near_copies = True
            has_lines |= bool((matches.in_line >= 0).any())

    if not rows.targets or len(rows.labelled) < LEAST_ROWS or not rows.labelled.y.any():
        if (codes := entity_without_y(rows)) is not None:
            yield rows, codes
        return
    rows = rows.without(list(restating_columns(rows.labelled, rng)))
    # Crossed entities would link all rows, so the strongest alone is used.
    entity = next(find_entities(rows.labelled, candidates(rows.labelled), rng), None)
    if entity is not None and (entity.outranks_copies or not has_near_copies):
        yield whole, entity.codes_on(whole)
    elif not has_lines:
        rows = rows.where(distinct).labelled
        if (codes := clusters_if_any(rows, rng)) is not None:
            yield rows, codes
