"""The format version that every stored object carries."""

import math
from typing import Any

import numpy as np

# Format 1 is release 0.1.0, whose pickles hold no version.
FORMAT_VERSION = 2


class Stored:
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
        vars(self).update(state)


def plain(value: Any) -> Any:
    """Give names, numbers and their containers as valid JSON."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return [plain(part) for part in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)
