"""One time for series that are each cut at times of their own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .._table.model import Column


def aligned_time(
    time: Column, series: np.ndarray, tests: Sequence[np.ndarray]
) -> Column:
    """Move each series along time, so that each fold's tests all start together."""
    starts = [pd.Series(time.values[t]).groupby(series[t]).min() for t in tests]
    cuts = np.sort(pd.concat(starts, axis=1).sort_index().to_numpy(), axis=1)
    values, common = np.empty(len(series)), cuts.max(axis=0)
    order = np.argsort(series, kind="stable")
    members = np.split(order, np.bincount(series).cumsum()[:-1])
    for own, rows in zip(cuts, members, strict=True):
        inside = np.clip(time.values[rows], own[0], own[-1])
        values[rows] = np.interp(inside, own, common) + (time.values[rows] - inside)
    return replace(time, values=values)
