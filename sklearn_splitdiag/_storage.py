"""How objects are pickled: with a format version, and under their top-level name."""

import math
import sys
from typing import Any, SupportsIndex

import numpy as np
import pandas as pd

# Format 1 is release 0.1.0, whose pickles hold no version. Format n is 0.n.0.
FORMAT_VERSION = 4
_PACKAGE = __name__.partition(".")[0]


def _new(name: str, *arguments: Any) -> Any:
    """Start to unpickle a public class. Pickles name this function: it must stay."""
    public = getattr(sys.modules[_PACKAGE], name)
    return public.__new__(public, *arguments)


_new.__module__ = _PACKAGE


class PicklesByName:
    """Leaves private modules free to move, and `__module__` true for `getsource`."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        name = type(self).__name__
        package = sys.modules[_PACKAGE]
        if name not in package.__all__ or getattr(package, name) is not type(self):
            return super().__reduce_ex__(protocol)
        if isinstance(self, BaseException):
            return _new, (name, *self.args), vars(self)
        return _new, (name,), self.__getstate__()


class Stored(PicklesByName):
    """Pickles with a version. Fields that an older format lacks have class defaults."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if (version := state.pop("_format_version", 1)) > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {version}, and this "
                f"release reads up to {FORMAT_VERSION}. Upgrade sklearn-splitdiag."
            )
        # Later formats have only added fields.
        if version <= 2:
            state = self._migrate(state, version)
        vars(self).update(state)

    @classmethod
    def _migrate(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Turn the fields of format 1 or 2 into today's."""
        return state


def plain(value: Any) -> Any:
    """Give names, numbers, results and their containers as valid JSON."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif isinstance(value, np.ndarray):
        value = value.tolist()
    elif isinstance(value, Stored):
        return value.to_dict()  # type: ignore[attr-defined]
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return [plain(part) for part in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)
