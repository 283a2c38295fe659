"""A call as the command that it mirrors."""

import json
import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native

if TYPE_CHECKING:
    from typing_extensions import TypeIs

File: TypeAlias = str | os.PathLike[str]
Count: TypeAlias = int | float | str
"""Such as 1000, 1e9 or "2^40"."""

_PAIR_SEPARATORS = {"size": "x", "picture_size": "x", "range": ".."}


class Settings(TypedDict, total=False):
    """The keywords that every job takes."""

    device: str
    threads: int
    instruction_set: str


@dataclass
class Command:
    """It holds only plain values, so that it can travel to another machine."""

    words: list[str]
    flags: dict[str, Any]
    operands: list[str] = field(default_factory=list)
    arrays: object = None
    """What stands in for the first operand's file."""
    files: dict[str, bytes] = field(default_factory=dict)
    """Contents that are used in place of the files with these names."""

    @classmethod
    def of(cls, words: str, parameters: Mapping[str, Any], *operands: str) -> Self:
        """Every one of a function's `parameters` is a flag, except its `operands` and `client`."""
        others = (*operands, "client", "shards", "settings")
        flags = {name: value for name, value in parameters.items() if name not in others}
        return cls(words.split(), flags | parameters.get("settings", {}))

    def execute(self) -> _native.Outcome:
        flags = [text for name, value in self.flags.items() for text in _spell(name, value)]
        arguments = [*self.words, "--json", *flags, "--", *self.operands]
        try:
            return _native.run(arguments, _aligned(self.arrays), self.files)
        except ValueError as error:
            if str(error).startswith("unexpected argument"):
                raise TypeError(str(error)) from None
            raise

    def run(self) -> _native.Outcome:
        outcome = self.execute()
        warn(outcome.warnings)
        return outcome

    def answers(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.run().output.splitlines()]


def warn(messages: list[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=2)


def is_file(value: object) -> "TypeIs[File]":
    return isinstance(value, str | os.PathLike)


def whole_numbers(values: ArrayLike, dtype: DTypeLike, what: str) -> NDArray[Any]:
    """`values` in C order as `dtype`, which must hold them all."""
    given = np.asarray(values)
    with np.errstate(invalid="ignore"):
        converted = np.ascontiguousarray(given, dtype)
    if not np.array_equal(converted, given):
        raise ValueError(f"{what} must be whole numbers from 0 to {np.iinfo(converted.dtype).max}")
    return converted


def _aligned(arrays: object) -> object:
    """An array that came over a network lies wherever its message put it."""
    if isinstance(arrays, tuple):
        return tuple(map(_aligned, arrays))
    return np.require(arrays, requirements=["C", "A"]) if isinstance(arrays, np.ndarray) else arrays


def _spell(name: str, value: Any) -> Iterator[str]:
    flag = "--" + name.rstrip("_").replace("_", "-")
    if value is None or isinstance(value, bool | np.bool_):
        yield from [flag] if value else []
    elif isinstance(value, Mapping):
        yield from (f"{flag}={key}={_text(item)}" for key, item in value.items())
    elif name == "inputs" and isinstance(value, range):
        if value.step != 1:
            raise ValueError("inputs must be a range with a step of 1")
        yield f"{flag}={value.start}..{value.stop}"
    elif is_file(value) or not np.iterable(value):
        yield f"{flag}={_text(value)}"
    elif name in _PAIR_SEPARATORS:
        yield f"{flag}={_PAIR_SEPARATORS[name].join(map(_text, value))}"
    else:
        items = [f"{flag}={_text(item)}" for item in value]
        if not items and name in ("from_", "target"):
            raise ValueError(f"{name} must name a state")
        yield from items


def _text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return os.fspath(value) if is_file(value) else str(value)


def devices() -> dict[str, Any]:
    """The CPU, the GPUs and the kernel compiler that were found, and how to get what is missing."""
    return Command(["devices"], {}).answers()[0]
