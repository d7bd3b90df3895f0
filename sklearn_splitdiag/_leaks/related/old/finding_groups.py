"""Groups that keep related rows on one side."""

from typing import Any

import numpy as np

from ...._permutation.settings import as_random_state
from ...._permutation.workers import Workers, one_blas_thread
from ...._schemes.split import Split
from ...._table.components import components_of_codes
from ...._table.dataset import Dataset
from ...rows import LEAST_ROWS, split_rows
from ...shared import copy_groups, usable_rows
from .clusters import clusters_if_any
from .entities import candidates, entity_without_y, find_entities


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
    Workers(n_jobs, bool(verbose))
    rng = np.random.default_rng(as_random_state(random_state).randint(2**31, size=4))
    dataset = Dataset.read(X, y, columns=columns)
    dataset.inputs.require_rows()
    split = Split(dataset, np.arange(dataset.n_rows), np.empty(0, dtype=int))
    with np.errstate(all="ignore"), one_blas_thread():
        groupings = copy_groups(split)
        whole, rows = split.derived(split_rows), split.derived(usable_rows)
        if not rows.targets or len(rows) < LEAST_ROWS or not rows.y.any():
            rows, codes = whole, entity_without_y(whole)
        elif entity := next(find_entities(rows, candidates(rows), rng), None):
            rows, codes = whole, entity.codes_on(whole)
        else:
            codes = clusters_if_any(rows, rng)
    if codes is not None:
        groupings.append(np.full(dataset.n_rows, -1))
        groupings[-1][rows.positions] = codes
    return components_of_codes(dataset.n_rows, groupings)
