"""The columns and index levels that tell the time."""

import re
from dataclasses import replace

import numpy as np

from ..._statistics.ranks import ranks_of
from ..._table.candidates import CandidateTime, candidate_times, index_levels
from ..._table.dataset import Dataset
from ..._table.model import Column
from ..columns import is_named_as_id, last_word
from ..rows import table_rows

_MOST_CLOCKS = 5
_TIME_NAME = re.compile(
    "t|ts|.*time(stamp)?|date|epoch|elapsed|m?s|sec(ond)?s?|day|step"
)
# A number with fewer values is a stage or a wave, such as the week of a trial.
_LEAST_MOMENTS = 50


def clocks(dataset: Dataset) -> list[CandidateTime]:
    """Give the time that the user named, or else whatever looks like one."""
    found = [
        replace(each, is_certain=each.is_certain or _is_no_id(each.column))
        for each in dataset.derived(candidate_times)
    ]
    if dataset.time is None and dataset.table.wide_sparse is None:
        names = [each.column.name for each in found]
        features = ((None, column) for column in dataset.derived(table_rows).features)
        found += [
            CandidateTime(column, level, is_certain=level is not None)
            for level, column in (*dataset.derived(index_levels), *features)
            if column.name not in names and _counts_time(column)
        ]
    return found[:_MOST_CLOCKS]


def _is_named_as_time(column: Column) -> bool:
    return bool(_TIME_NAME.fullmatch(last_word(column.name)))


def _is_no_id(column: Column) -> bool:
    """Whether a number of an epoch's size is a time, and not an entity's id."""
    if _is_named_as_time(column) or _ticks(column.values):
        return True
    is_unique = ranks_of(column).n_distinct > 0.9 * len(column.values)
    return is_unique and not is_named_as_id(column)


def _ticks(seconds: np.ndarray) -> bool:
    """Whether the first values lie whole minutes apart."""
    head = seconds[:_LEAST_MOMENTS]
    return bool(head.max() > 3600 and not (np.diff(head) % 60).any())


def _counts_time(column: Column) -> bool:
    """Whether a number is named as a time, or ticks by whole minutes in seconds."""
    if column.kind not in ("number", "duration"):
        return False
    return (_ticks(column.values) or _is_named_as_time(column)) and (
        ranks_of(column).n_distinct >= _LEAST_MOMENTS
    )


def name_of(clock: CandidateTime) -> str:
    return "the index" if clock.column.name is None else f"`{clock.column.name}`"
