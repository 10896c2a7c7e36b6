"""Columns of Python objects as typed arrays. What no type holds exactly is a `ValueError`."""

from __future__ import annotations

import datetime
import decimal
import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_EXACT_IN_A_FLOAT = 2**53


def objects(cells: Sequence[Any]) -> Array:
    """One item for each cell, even where the cells are arrays."""
    return np.fromiter(cells, dtype=object, count=len(cells))


def find_missing(cells: Array) -> Array:
    """NaN is a value among numbers. Among other things it is how pandas writes an empty cell."""
    is_nan = np.array([isinstance(cell, float) and math.isnan(cell) for cell in cells], dtype=bool)
    is_null = np.array([cell is None or type(cell).__name__ in ("NAType", "NaTType") for cell in cells], dtype=bool)
    are_numbers = all(isinstance(cell, numbers.Number) for cell in cells[~is_null])
    return is_null if are_numbers else is_null | is_nan


def typed(cells: Sequence[Any]) -> Array:
    """Single values as one array. Text stays objects."""
    types = set(map(type, cells))

    def are(*wanted: Any) -> bool:
        return bool(types) and all(issubclass(found, wanted) for found in types)

    if are(str):
        return objects(cells)
    if are(bytes):
        return objects([cell.decode() for cell in cells])
    if are(datetime.date, datetime.timedelta, np.datetime64, np.timedelta64):
        return np.array([*map(_time, cells)])
    if are(bool, np.bool_):
        return np.array(cells, dtype=bool)
    if are(numbers.Integral):
        whole = [*map(int, cells)]
        if not (0 <= min(whole) <= max(whole) < 2**64 or -(2**63) <= min(whole) <= max(whole) < 2**63):
            raise ValueError("its integers do not fit 64 bits")
        return np.array(whole, dtype=np.int64 if max(whole) < 2**63 else np.uint64)
    if types and not are(numbers.Number, np.bool_, type(None)):
        raise ValueError(f"it holds {' and '.join(sorted(found.__name__ for found in types))}")
    if any(isinstance(cell, numbers.Integral) and abs(int(cell)) > _EXACT_IN_A_FLOAT for cell in cells):
        raise ValueError("it mixes floats with integers that a float would round")
    plain = (math.nan if cell is None else float(cell) if isinstance(cell, decimal.Decimal) else cell for cell in cells)
    return np.array([*plain])


def joined(cells: Sequence[Any]) -> Array:
    """The items of all the arrays, one after another. A null among them is NaN."""
    filled = [cell for cell in cells if len(cell)]
    dtypes = {getattr(cell, "dtype", np.dtype(object)) for cell in filled}
    if len(dtypes) == 1 and np.dtype(object) not in dtypes:
        return np.concatenate(filled, axis=None)
    return typed([item for cell in filled for item in np.array(cell, dtype=object).flat])


def _time(cell: Any) -> Any:
    if hasattr(cell, "to_numpy"):
        return cell.to_numpy()
    if isinstance(cell, datetime.datetime) and cell.tzinfo is not None:
        cell = cell.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    return np.timedelta64(cell) if isinstance(cell, datetime.timedelta | np.timedelta64) else np.datetime64(cell)
