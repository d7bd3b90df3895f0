"""A sound split into training, validation and test rows."""

from functools import partial
from typing import Any

from ..._schemes.forward import Timeline
from ..._schemes.holdout import ThreeWay
from .choosing import Options, choose, choose_by_time
from .train_test_split import Size, read_arrays, slice_arrays


def diagnosed_train_val_test_split(
    *arrays: Any,
    val_size: Size = 0.1,
    test_size: Size = 0.2,
    groups: Any = None,
    time: Any = None,
    criterion: str = "lambda",
    n_candidates: int = 100,
    stratify: Any = None,
    sample_weight: Any = None,
    use_target: bool = True,
    alpha: float = 0.05,
    n_simulations: int = 999,
    columns: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> list[Any]:
    """Split arrays into a sound training, validation and test part.

    Each held-out part is compared with the training rows. The worse of the two
    p-values is calibrated on random three-way splits.

    Parameters
    ----------
    *arrays
        X, then y if there is one. Further arrays are only sliced.
    val_size : float or int, default=0.1
        A share of the whole table, or a number of rows.
    test_size : float or int, default=0.2
        Likewise.
    groups : array-like, default=None
        Each row's group. No group is put in two parts. With several columns,
        rows that share a value in any of them stay together.
    time : column name or position, index level name or array-like, default=None
        Tests the latest rows and validates on those before them. See
        `diagnosed_train_test_split`.
    criterion, n_candidates, stratify, sample_weight, use_target
        How the split is chosen: see :ref:`splitter-options`.
    alpha, n_simulations, columns, n_jobs, random_state, verbose
        See :ref:`shared-options`.

    Returns
    -------
    list
        The training, validation and test part of each array, in its own type.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_splitdiag import diagnosed_train_val_test_split
    >>> parts = diagnosed_train_val_test_split(load_iris().data, random_state=0)
    >>> [len(part) for part in parts]
    [105, 15, 30]
    """
    options = Options(
        criterion=criterion,
        n_candidates=n_candidates,
        stratify=stratify,
        sample_weight=sample_weight,
        use_target=use_target,
        alpha=alpha,
        n_simulations=n_simulations,
        columns=columns,
        n_jobs=n_jobs,
        random_state=random_state,
        verbose=verbose,
    )
    dataset = read_arrays(options, arrays, groups, time)
    sizes: dict[str, Any] = {"val_size": val_size, "test_size": test_size}
    if time is not None:
        by_time = choose_by_time(options, dataset, partial(Timeline.three_way, **sizes))
        return slice_arrays(arrays, by_time.splits[0])
    chosen = choose(options, dataset, partial(ThreeWay.of, **sizes), takes_arrays=True)
    return slice_arrays(arrays, chosen.splits[0])
