"""Read the columns that identify rows: a key to hash, a series, or a pair's members."""

from datetime import date
from decimal import Decimal
from numbers import Integral
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from .groups import Groups, check_spellings, number_distinct, read_group_column
from .inputs import Inputs
from .lookup import (
    find_cells,
    is_one_name,
    refuse_subset_of_columns,
    require_names,
    require_present,
)


def read_labels_of(wanted: Any, inputs: Inputs, option: str) -> list[Groups]:
    """Number the values of each column or index level that an option names."""
    keys = [wanted] if is_one_name(wanted, inputs) else list(wanted)
    if not keys:
        raise ValueError(f"{option} is empty. Name at least one column of X.")
    if not all(is_one_name(key, inputs) for key in keys) or len(keys) >= inputs.n_rows:
        require_names(wanted, inputs, option)
    columns = dict(find_cells(key, inputs, option) for key in keys)
    return [
        read_group_column(f"{option} column {name!r}", sides)
        for name, sides in columns.items()
    ]


def read_key(key: Any, inputs: Inputs) -> tuple[np.ndarray, list[str]]:
    """Number the rows' keys, and spell each in the one way that is hashed."""
    require_names(key, inputs, "key")
    refuse_subset_of_columns(key, inputs, "key")
    name, (cells,) = find_cells(key, inputs, "key")
    subject = f"key column {name!r}"
    try:
        codes, levels = pd.factorize(cells)
    except TypeError as error:
        raise ValueError(
            f"{subject} holds {error}. Make it a column of text or whole numbers."
        ) from error
    if levels.dtype.kind in "iu":
        return _present(codes, [], inputs, subject), list(map(str, levels.tolist()))
    # As Python floats, float32 keys would not show that they have lost digits.
    as_stored = levels.dtype.kind == "f"
    values = np.asarray(levels) if as_stored else pd.Series(levels).tolist()
    spelled = [_spell_key(value, subject) for value in values]
    blank = [
        code
        for code, (text, value) in enumerate(zip(spelled, values, strict=True))
        if not (text if isinstance(value, bytes) else text.strip())
    ]
    _present(codes, blank, inputs, subject)
    # Cells that differ, such as 7 and "7", may be one key.
    merged, distinct = number_distinct(spelled)
    check_spellings(subject, distinct)
    return merged[codes], distinct


def _present(
    codes: np.ndarray, blank: list[int], inputs: Inputs, subject: str
) -> np.ndarray:
    require_present(np.isin(codes, [-1, *blank]), inputs, subject, "Give each a key.")
    return codes


def _spell_key(value: Any, subject: str) -> str:
    """Every stored `HashSplit` depends on these spellings: they may never change."""
    if isinstance(value, str | UUID):
        return str(value)
    if isinstance(value, bytes):
        text = value.decode("utf-8", "surrogateescape")
        # Arrow, polars and many databases hand a UUID over as its 16 bytes.
        is_uuid = len(value) == 16 and not text.isprintable()
        return str(UUID(bytes=value)) if is_uuid else text
    if isinstance(value, Integral | np.bool_):
        return str(int(value))
    if isinstance(value, Decimal) and value.is_finite():
        return str(int(value)) if value == int(value) else f"{value:f}".rstrip("0")
    if isinstance(value, float | np.floating):
        if not np.spacing(np.abs(value)) <= 1:
            raise ValueError(
                f"{subject} holds {value}, which as a float has lost its last digits. "
                "Read the column as integers or as text."
            )
        if value == int(value):
            return str(int(value))
        return np.format_float_positional(float(value))
    if isinstance(value, date | np.datetime64 | pd.Period):
        moment = pd.Timestamp(getattr(value, "start_time", value))
        in_utc = moment.tz_convert(None) if moment.tzinfo else moment
        return in_utc.isoformat().removesuffix("T00:00:00")
    raise ValueError(
        f"{subject} holds {type(value).__name__} objects, such as {value!r}, which "
        "have no lasting spelling. Make it a column of text or whole numbers."
    )
