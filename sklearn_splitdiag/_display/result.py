"""What every result shares: printing, notebooks, pages, pickles and dicts."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from .._findings.finding import Finding
from .._storage import Stored, plain
from .report import Report


class Result(Stored, ABC):
    """A frozen dataclass, whose findings are `detached` and in a field `_findings`."""

    @abstractmethod
    def _report(self) -> Report:
        """Say what there is to print."""

    def _to_dict(self) -> dict[str, Any]:
        """Give the keys of `to_dict`. A later format gives its `format_version` too."""
        return {k: v for k, v in vars(self).items() if not k.startswith("_")}

    def __bool__(self) -> bool:
        return self._report().sound is not False

    def __repr__(self) -> str:
        return self._report().text()

    def _repr_html_(self) -> str:
        return self._report().fragment()

    def to_dict(self) -> dict[str, Any]:
        """Give the result as plain values that are valid JSON.

        Returns
        -------
        dict
            Its attributes, and a ``format_version``. See :ref:`stored-formats`.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn_splitdiag import audit_split
        >>> X = load_iris().data
        >>> audit_split(X[:120], X[120:]).to_dict()["passed"]
        False
        """
        return plain({"format_version": 1, **self._to_dict()})

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_findings" in state:
            state["_findings"] = [each.to_state() for each in state["_findings"]]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_findings" in vars(self):
            findings = map(Finding.from_state, vars(self)["_findings"])
            vars(self)["_findings"] = tuple(findings)


class ResultWithPage(Result):
    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Make one self-contained page, with a picture of each finding.

        Parameters
        ----------
        path : path, default=None
            Where to save the page, as UTF-8. By default it is only returned.

        Returns
        -------
        str

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn_splitdiag import audit_split
        >>> X = load_iris(as_frame=True).data
        >>> audit_split(X[:120], X[120:]).to_html()[:15]
        '<!DOCTYPE html>'
        """
        page = self._report().page()
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page
