"""Names that are on their way out."""

from types import SimpleNamespace
from typing import Any

from .._schemes.split import Split
from .._table.dataset import Dataset
from .._table.reading import read_table
from .._table.times import read_time
from .breaks.search import search_breaks
from .holdout import diagnose_holdout


def read_forward(data: Any, time: Any, columns: Any, *refused: Any) -> Any:
    if any(each is not None and each is not False for each in refused):
        raise ValueError("stratify and estimator cannot be used with time=.")
    return read_table(data, columns), read_time(time, data)


def _split(data: Any, table: Any, time: Any, sides: Any) -> Split:
    vars(dataset := Dataset(inputs=data, as_passed=data, time=time))["table"] = table
    return Split(dataset, *sides) if sides else Split.holdout(dataset)


def judge_forward(
    data: Any, table: Any, time: Any, settings: Any, sides: Any = None
) -> Any:
    found = search_breaks(_split(data, table, time, sides), settings)
    verdict = found.verdict
    return SimpleNamespace(
        pvalue=verdict.pvalue,
        statistic=float(verdict.observed[0]),
        threshold=verdict.threshold,
        **vars(found),
    )


def diagnose_forward(
    data: Any,
    table: Any,
    time: Any,
    settings: Any,
    sides: Any = None,
    remarks: Any = (),
) -> Any:
    return diagnose_holdout(
        _split(data, table, time, sides), "", settings, remarks=remarks
    )
