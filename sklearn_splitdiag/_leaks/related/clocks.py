"""The columns and index levels that tell the time."""

from ..._table.dataset import Dataset
from ..._table.times import Clock, read_clocks


def clocks(dataset: Dataset) -> list[Clock]:
    found = dataset.derived(read_clocks)
    return [
        c for c in found if c.is_certain or (c.sureness == "possible" and c.is_named)
    ]


def name_of(clock: Clock) -> str:
    return "the index" if clock.column.name is None else f"`{clock.column.name}`"
