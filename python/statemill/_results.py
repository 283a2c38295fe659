"""From an answer's JSON to a result with named attributes."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, fields
from fractions import Fraction
from functools import cache, partial
from types import NoneType, UnionType
from typing import Any, Self, Union, dataclass_transform, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from ._display import Tabular, html_table

_LONGEST_SHOWN = 200


class Bits(int):
    """A bit pattern: an integer that shows in hexadecimal."""

    def __repr__(self) -> str:
        return f"{self:#010x}"


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Record:
    """Every subclass is a frozen dataclass. Two are equal if all but their `run` is."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, repr=False, eq=False)(cls)

    @classmethod
    def _from_json(cls, json: dict[str, Any], **more: Any) -> Self:
        record = object.__new__(cls)
        values = vars(record)
        for name, kind, convert in _converters(cls):
            value = json.get(name)
            is_ready = value is None or type(value) is kind or name in more
            values[name] = value if is_ready else convert(value)
        values.update(more)
        return record

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of an earlier release lacks the fields that came later."""
        for name, *_ in _converters(type(self)):
            vars(self)[name] = [] if name == "warnings" else None
        vars(self).update(state)

    def _answer(self) -> dict[str, Any]:
        names = (field.name for field in fields(self))  # type: ignore[arg-type]
        return {name: getattr(self, name) for name in names if name != "run" and name[0] != "_"}

    def _shown(self) -> dict[str, Any]:
        """The fields that have a value, with any warnings last."""
        answer = self._answer()
        answer["warnings"] = answer.pop("warnings", None) or None
        return {name: value for name, value in answer.items() if value is not None}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _comparable(self) == _comparable(other)

    def __repr__(self) -> str:
        shown = (f"{name}={_brief(value)}" for name, value in self._shown().items())
        return f"{type(self).__name__}({', '.join(shown)})"

    def _repr_html_(self) -> str:
        """Its fields, and then its picture or its table if it has one."""
        shown = self._shown()
        values = [
            value if isinstance(value, int | str) else _brief(value) for value in shown.values()
        ]
        html = html_table(type(self).__name__, {"field": shown, "value": values})
        if hasattr(self, "_repr_png_"):
            html += f'<img src="data:image/png;base64,{b64encode(self._repr_png_()).decode()}">'
        elif isinstance(self, Tabular):
            html += html_table("", self._columns(), most_rows=20)
        return html


class Run(Record):
    """Where a job ran and how long it took: all that may differ between two runs."""

    device: str
    hardware: str
    method: str | None
    seconds: float
    rate: float


class Report(Record):
    """A job's answer, with what should be known about it and how it was computed."""

    warnings: list[str]
    run: Run


def _find_converters(cls: type) -> list[tuple[str, Any, Callable[[Any], Any]]]:
    """Each field's name, its type without None, and what makes that of a value in JSON."""
    converters = []
    for name, kind in get_type_hints(cls).items():
        parts = [part for part in get_args(kind) if part is not NoneType]
        if get_origin(kind) in (Union, UnionType) and len(parts) == 1:
            kind = parts[0]
        convert: Callable[[Any], Any] = partial(_convert, kind)
        if kind == list[str]:
            convert = list
        elif isinstance(kind, type) and issubclass(kind, Record):
            convert = kind._from_json
        converters.append((name, kind, convert))
    return converters


_converters: Callable[[type], list[tuple[str, Any, Callable[[Any], Any]]]] = cache(_find_converters)


def _convert(kind: Any, value: Any) -> Any:
    origin, parts = get_origin(kind), [part for part in get_args(kind) if part is not NoneType]
    if value is None or kind is Any:
        return value
    if origin in (Union, UnionType):
        if len(parts) == 1:
            return _convert(parts[0], value)
        return _number(value, exact=Fraction in parts) if float in parts else value
    if origin is list:
        return [_convert(parts[0], item) for item in value]
    if origin is tuple:
        return tuple(_convert(part, item) for part, item in zip(parts, value, strict=True))
    if origin is dict:
        return {_convert(parts[0], key): _convert(parts[1], item) for key, item in value.items()}
    if origin in (np.ndarray, NDArray):
        # Before NumPy 2.5, `NDArray[T]` has already become `ndarray[shape, dtype[T]]`.
        return np.array(value, dtype=(get_args(parts[-1]) or parts)[0])
    if issubclass(kind, Record):
        return kind._from_json(value)
    return Bits(value, 16) if kind is Bits else kind(value)


def _number(value: Any, *, exact: bool) -> Any:
    """JSON has text for infinity, NaN, fractions and decimals out of a double's range."""
    if not isinstance(value, str):
        return value
    return Fraction(value) if exact and value[-1].isdigit() else float(value)


def _comparable(value: Any) -> Any:
    match value:
        case Record():
            return _comparable(list(value._answer().values()))
        case np.ndarray():
            return value.tolist()
        case dict():
            return {key: _comparable(item) for key, item in value.items()}
        case list() | tuple():
            return [_comparable(item) for item in value]
        case float():
            # So that NaN equals itself, and -0 differs from +0.
            return value.hex()
    return value


def _brief(value: Any) -> str:
    text = repr(value)
    if isinstance(value, np.ndarray) and "\n" in text:
        return f"<array of shape {value.shape}>"
    if isinstance(value, list | dict) and len(text) > _LONGEST_SHOWN:
        return f"<{type(value).__name__} of {len(value)}>"
    return text
