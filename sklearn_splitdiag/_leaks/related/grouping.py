"""Groups that keep related rows on one side."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._permutation.settings import as_random_state
from ..._permutation.workers import Workers, one_blas_thread
from ..._schemes.split import Split
from ..._table.dataset import Dataset
from ..._table.groups import components_of_codes
from ..rows import LEAST_ROWS
from ..shared import copy_groups, usable_rows, whole_table
from .entities import entities_of, entity_without_y, is_nested
from .siblings import find_siblings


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
        See :ref:`shared-options`. The search runs on one core, and its groups do not
        depend on the seed.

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
    as_random_state(random_state)
    dataset = Dataset.read(X, y, columns=columns)
    dataset.inputs.require_rows()
    split = dataset.derived(whole_table)
    with np.errstate(all="ignore"), one_blas_thread():
        groupings = workers.progress("Finding groups", None, _groupings(split))
        return components_of_codes(dataset.n_rows, groupings)


def _groupings(split: Split) -> Iterator[np.ndarray]:
    """Yield codes that rows which belong together share. -1 stands alone."""
    yield from copy_groups(split)
    rows = split.derived(usable_rows)
    if not rows.targets or len(rows) < LEAST_ROWS or not rows.y.any():
        if (named := entity_without_y(split.dataset)) is not None:
            yield named
    elif entities := [each for each in entities_of(split) if each.is_certain]:
        # Crossed entities would link all rows, so only those count that hold the first.
        for entity in entities:
            if is_nested(entities[0].codes, entity.codes):
                yield entity.codes_of_dataset(split)
    elif siblings := find_siblings(split):
        yield rows.spread(siblings.groups, split.dataset.n_rows)
