"""What all splitters share."""

from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from .._permutation.settings import as_random_state
from .._schemes.base import generator_from
from .._schemes.split import Split
from .._storage import Stored


class Splitter(Stored, BaseCrossValidator):
    """It is no `BaseEstimator`: `get_params` breaks `LassoCV`.

    `split` makes all splits before it returns, since joblib work between the yields
    of a generator would hang `cross_validate`.
    """

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Give the number of splits. The arguments are ignored."""
        return getattr(self, "n_splits", 1)

    def _roles(self, split: Split) -> dict[str, Any]:
        """Give the time, place or groups that cut a split, as fields of a `Dataset`."""
        return {}


class SplitterWithGroups(Splitter):
    """Asks for `groups` by itself when metadata routing is on."""

    __metadata_request__split = {"groups": True}  # noqa: RUF012


def generator(random_state: Any) -> np.random.Generator:
    return generator_from(as_random_state(random_state))
