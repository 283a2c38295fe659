"""From arrays and frames to what the Markov engine reads."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from numbers import Number
from typing import Any, TypeAlias

import numpy as np

from ._call import Settings, fields, picked

State: TypeAlias = str | int
Labels = dict[Any, str]
"""A frame's labels in the order of its states, each with its state's name."""


class Layout(Settings, total=False):
    """The keywords of every job that reads a table. `columns` maps roles to titles."""

    columns: str | Mapping[str, str | int | None] | Sequence[str | int]
    separator: str
    sheet: str | int
    decimal: str
    totals: State | Sequence[State]
    distinct_names: bool


def layout(given: Mapping[str, Any]) -> dict[str, Any]:
    columns = given.get("columns")
    if isinstance(columns, Mapping):
        columns = [
            f"{role.rstrip('_')}={'none' if title is None else title}"
            for role, title in columns.items()
        ]
    if is_several(columns):
        columns = ",".join(map(str, columns or []))
    totals = given.get("totals")
    if totals is not None:
        totals = ",".join(map(str, totals)) or "none" if is_several(totals) else str(totals)
    others = ("separator", "decimal", "sheet", "header", "distinct_names")
    return fields(columns=columns, totals=totals, **picked(given, others))


def is_frame(value: object) -> bool:
    return hasattr(value, "columns") and hasattr(value, "to_csv")


def is_matrix(frame: Any) -> bool:
    """Whether a frame holds only numbers, and not the names of an edge list."""
    titles = {str(title).lower() for title in frame.columns} - set(map(str, frame.index))
    if {"from", "to"} <= titles or {"source", "target"} <= titles:
        return False
    values = frame.to_numpy()
    return bool(values.dtype != object or all(isinstance(cell, Number) for cell in values.flat))


def table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows(rows)
    return text.getvalue().encode()


def frame_as_table(frame: Any) -> bytes:
    """An index that has a name is a column."""
    return str(frame.to_csv(index=any(frame.index.names))).encode()


def matrix(given: Any) -> tuple[tuple[Any, ...], Labels]:
    """A matrix as the native code takes it, and its labels if it has any."""
    shape = np.shape(given)
    if len(shape) != 2 or (shape[0] != shape[1] and not is_frame(given)):
        raise ValueError(f"a transition matrix must be square, not of shape {shape}")
    if np.ma.is_masked(given):
        raise ValueError("a transition matrix may have no masked entries")
    entries = _entries(given)
    if not is_frame(given):
        names = [str(state) for state in range(shape[0])]
        return ((names, names, entries) if entries[-1] else (shape[0], entries)), {}
    rows = list(given.index)
    columns = list(given.columns)
    # One side may have been left to pandas to number. Any other names are matched, as in a file.
    if len(rows) == len(columns) and set(map(str, rows)).isdisjoint(map(str, columns)):
        positions = list(range(len(rows)))
        if positions in (rows, columns):
            rows = columns = columns if rows == positions else rows
    labels: Labels = {}
    for label in [*rows, *columns]:
        labels.setdefault(label, str(label))
    return ([labels[row] for row in rows], [labels[title] for title in columns], entries), labels


def _entries(given: Any) -> tuple[Any, Any, Any, list[str]]:
    if hasattr(given, "tocoo"):
        sparse = given.tocsr().tocoo()
        rows, columns, values = sparse.row, sparse.col, sparse.data
    else:
        dense = np.asarray(given)
        dense = dense if dense.dtype == object else dense.astype(np.float64, copy=False)
        rows, columns = dense.nonzero()
        values = dense[rows, columns]
    # A float stands for the simplest fraction that rounds to it, and needs no text.
    exact = values if values.dtype == object else []
    texts = ["" if isinstance(value, float) else str(value) for value in exact]
    return rows.astype(np.uintp), columns.astype(np.uintp), values.astype(np.float64), texts


def state(labels: Labels, given: Any) -> Any:
    """A label means its state, and a whole number a position if no label is a number."""
    if not labels or given is None:
        return given
    if given in labels:
        return labels[given]
    names = list(labels.values())
    text = str(given)
    is_position = text.isdecimal() and int(text) < len(names) and not any(map(str.isdecimal, names))
    return names[int(text)] if is_position else given


def by_state(labels: Labels, values: Any, names: Sequence[str]) -> list[tuple[str, float]]:
    """Numbers in a mapping, a series or an array, each with the name of its state."""
    if hasattr(values, "items"):
        known = set(names)
        pairs = [(str(state(labels, key)), float(value)) for key, value in values.items()]
        for name, count in Counter(name for name, _ in pairs).most_common(1):
            if count > 1:
                raise ValueError(f"the state {name!r} is given {count} numbers")
        is_numbered = [key for key, _ in values.items()] == list(range(len(pairs)))
        is_named = any(name in known for name, _ in pairs)
        if isinstance(values, Mapping) or is_named or not is_numbered:
            return pairs
    if np.shape(values) != (len(names),):
        raise ValueError(f"an array needs a number for each of the {len(names)} states")
    return list(zip(names, np.asarray(values, float).tolist(), strict=True))


def is_several(value: object) -> bool:
    return not isinstance(value, str) and bool(np.iterable(value))


def text(value: Any) -> str:
    """A constant or a horizon as its flag has it. A list ends in a comma."""
    if is_several(value):
        return "".join(f"{text(item)}," for item in value) or ","
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    is_whole = isinstance(value, float | np.floating | Fraction) and value % 1 == 0
    return str(int(value)) if is_whole and abs(value) < 2**63 else str(value)


def is_text(source: str) -> bool:
    """Whether it is a file's contents, and not its name."""
    return any(sign in source for sign in ("\n", "endmodule", '"jani-version"', "</sbml>"))
