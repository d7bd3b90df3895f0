"""The package's warning and error, and how messages quote names."""

import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ._storage import PicklesByName


class SplitWarning(PicklesByName, UserWarning):
    """Warns of something about a split that calls for action.

    Examples
    --------
    >>> import warnings
    >>> from sklearn_splitdiag import SplitWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", SplitWarning)
    """


class SplitError(PicklesByName, ValueError):
    """Raised when a split or a batch is refused.

    Examples
    --------
    >>> from sklearn_splitdiag import SplitError
    >>> issubclass(SplitError, ValueError)
    True
    """


def warn(message: str) -> None:
    """Issue a `SplitWarning` that points at the first caller outside the package."""
    package = os.path.dirname(__file__) + os.sep
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, SplitWarning, stacklevel=level)


@contextmanager
def ignoring_warnings(pattern: str = "") -> Iterator[None]:
    """Hide warnings. Unlike `catch_warnings`, no other thread can make this last."""
    filters: Any = warnings.filters
    filters.insert(0, entry := ("ignore", re.compile(pattern), Warning, None, 0))
    try:
        yield
    finally:
        with suppress(ValueError):
            filters.remove(entry)


def as_raised(error: BaseException) -> BaseException:
    """Undo the rewording that blames `cross_validate` for a model's parameter."""
    is_reworded = "parameter of cross_validate" in str(error)
    return (error.__cause__ or error) if is_reworded else error


def describe(error: BaseException) -> str:
    error = as_raised(error)
    return f"{type(error).__name__}: {str(error).strip().rstrip('.')}"


def quote(names: Iterable[object], most: int = 5) -> str:
    """List the first few names, quoted, and count the others."""
    names = list(names)
    shown = ", ".join(repr(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
