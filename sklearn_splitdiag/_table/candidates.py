"""The clocks whose values are dates."""

from .dataset import Dataset
from .times import Clock, read_clocks


def candidate_times(dataset: Dataset) -> list[Clock]:
    clocks = dataset.derived(read_clocks)
    return [c for c in clocks if c.is_certain or c.column.kind == "date"]
