"""Any expression's values, as NumPy arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from . import _arguments, _native
from ._arguments import Run, Spec

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Signal(NamedTuple):
    """One row for each sample of a signal, or for each change of a formula or its margin, or for each interval."""

    time: NDArray[np.float64]
    """Seconds on the run's clock, or rows."""
    values: NDArray[Any]
    """A formula's are masked where it is unknown, and a margin's are NaN there. Times are in seconds.

    Intervals give their durations.
    """
    stamps: NDArray[np.int64]
    """`time` exactly, in nanoseconds or rows."""
    fields: dict[str, NDArray[Any]]
    """The keys and named fields of intervals. A missing number is NaN, and a missing text is empty."""


def eval(expression: str, run: Run, *, spec: Spec | None = None, robustness: bool = False, **options: Any) -> Signal:
    """The values of a signal or a formula, which may use the `let`s of `spec`."""
    import numpy as np

    rules = None if spec is None else _arguments.rules(spec)
    rows = _native.eval(expression, _arguments.source(run), rules, _arguments.reading(options), robustness)
    values = _array(rows["values"], rows["unit"] if rows["kind"] == "time" else 1)
    if rows["kind"] == "truth":
        values = np.ma.masked_array(values == 1, mask=np.isnan(values))
    fields = {name: np.array(texts if is_text else [*map(_number, texts)]) for name, is_text, texts in rows["fields"]}
    # A total, or one field of each interval, is called `value`.
    return Signal(rows["stamps"] / rows["unit"], fields.pop("value", values), rows["stamps"], fields)


def _number(text: str) -> float:
    if text in ("true", "false"):
        return text == "true"
    return int(text) if text.lstrip("-").isdigit() else float(text or "nan")


def _array(values: Any, unit: int) -> NDArray[Any]:
    """Arrays of one shape are stacked. Others become an array of arrays."""
    import numpy as np

    if not isinstance(values, tuple):
        return np.asarray(values) if unit == 1 else np.asarray(values / unit)
    items, ends, widths = _array(values[0], unit), values[1], values[2]
    lengths = set(np.diff(ends, prepend=0).tolist())
    if len(lengths) == 1 and len(set(widths)) <= 1 and 0 not in lengths:
        return items.reshape(len(ends), -1, *widths[:1])
    ragged = np.empty(len(ends), dtype=object)
    for row, part in enumerate(np.split(items, ends)[:-1]):
        ragged[row] = part.reshape(-1, widths[row]) if widths and len(part) else part
    return ragged
