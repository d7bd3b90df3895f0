"""Watch a script or a notebook, and audit the scores that it computes."""

import io
import random
import sys
from collections.abc import Hashable
from contextlib import ExitStack, redirect_stdout
from typing import Any, ClassVar, Self

import numpy as np
from pandas.api.types import is_list_like

from .._exceptions import ignoring_warnings
from .auditing import Auditor
from .recorder import Recorder
from .result import RunAudit

__all__ = ["RunAudit", "watch"]


class Run:
    """What `watch` gives. Watches that overlap share one recorder."""

    watching: ClassVar[list["Run"]] = []

    def __init__(self, accept: list[Hashable], home: str) -> None:
        self.accept, self.home, self.is_live = accept, home, False
        self.recorder: Recorder | None = None

    def __enter__(self) -> Self:
        if self.recorder is not None:
            raise RuntimeError("This watch has been used. Call watch() again.")
        shared = self.watching[0].recorder if self.watching else None
        self.recorder = shared or Recorder(self.home)
        self.span = slice(len(shared.events) if shared else 0, None)
        self.watching.append(self)
        return self

    def __exit__(self, *error: object) -> None:
        assert self.recorder is not None
        self.span = slice(self.span.start, len(self.recorder.events))
        self.watching.remove(self)
        if not self.watching:
            self.recorder.wrappers.remove()

    def audit(self, *, verbose: bool = False) -> RunAudit:
        """Audit what has run so far. `verbose` shows progress."""
        if self.recorder is None:
            raise RuntimeError("Nothing was watched. Use `with watch() as run:`.")
        events = self.recorder.events[self.span]
        with self.recorder.within(), ignoring_warnings(), ExitStack() as stack:
            # Replays print, and draw random numbers.
            stack.enter_context(redirect_stdout(io.StringIO()))
            stack.enter_context(np.errstate(all="ignore"))
            stack.callback(random.setstate, random.getstate())
            stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
            return Auditor(events, self.accept, verbose).audit(self.is_live)


def watch(*, accept: Any = None) -> Run:
    """Watch a block of code, to audit the scores that it computes.

    The code runs unchanged. Its fits, splits and metrics are recorded, with copies of
    up to 128 MB of tables, and leaving the block restores everything. See :doc:`run`.

    Parameters
    ----------
    accept : column name or list of them, default=None
        Columns that are known when predicting, and whose values recur.

    Returns
    -------
    context manager
        Its ``audit(verbose=False)`` gives a `RunAudit`, and may refit clones for it.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_splitdiag import watch
    >>> X, y = load_iris(return_X_y=True)
    >>> with watch() as run:
    ...     score = DecisionTreeClassifier().fit(X, y).score(X[::3], y[::3])
    >>> run.audit().findings["kind"].tolist()
    ['training_rows']
    """
    names = [*accept] if is_list_like(accept) else [accept] * (accept is not None)
    return Run(names, sys._getframe(1).f_code.co_filename)
