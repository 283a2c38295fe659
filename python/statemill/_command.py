"""A call as the command that it mirrors."""

import json
import os
import secrets
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from . import _native
from ._call import Count as Count
from ._call import File as File
from ._call import Settings as Settings
from ._call import is_file as is_file
from ._call import whole_numbers as whole_numbers
from ._cluster import Client

_PAIR_SEPARATORS = {"size": "x", "picture_size": "x", "range": ".."}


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


_SHARDS_PER_THREAD = 8
"""Enough to even out unequal shards and workers, and to lose little with a worker."""
_FEWEST_SHARDS = 16
_MERGE_FLAGS = ("csv", "plot", "output", "expect")


def split_answer(command: Command, client: Client | None, shards: int | None) -> dict[str, Any]:
    """Runs `command` here, or else on the workers of `client`."""
    if client is None:
        return command.answers()[0]
    flags = dict(command.flags)
    if flags.get("checkpoint") is not None:
        raise ValueError(
            "a job takes a client or a checkpoint: Dask repeats the shards that it loses"
        )
    if flags.get("seed", 0) is None:
        flags["seed"] = secrets.randbits(32)
    merge = Command(["merge"], {name: flags.pop(name, None) for name in _MERGE_FLAGS}, ["parts"])
    if "distribution" in flags and (merge.flags["csv"] or merge.flags["plot"]):
        flags["distribution"] = True
    if flags.get("precision") is not None:
        # When it stops depends on all the trials before.
        shards = 1
    else:
        # A worker runs one shard on each of its threads.
        flags.setdefault("threads", 1)
    if shards is None:
        shards = max(_FEWEST_SHARDS, _SHARDS_PER_THREAD * sum(client.nthreads().values()))
    if shards < 1:
        raise ValueError("a job needs at least 1 shard")
    job = client.submit(_unchanged, _Parcel(replace(command, flags=flags)), pure=False)
    names = [f"{number}/{shards}" for number in range(1, shards + 1)]
    futures = client.map(_count, names, parcel=job, key="-".join(command.words), pure=False)
    try:
        parts = client.gather(futures)
    finally:
        client.cancel([job, *futures])
    warn(parts[0][1])
    merge.files["parts"] = b"".join(output for output, _ in parts)
    return merge.answers()[0]


class _Parcel:
    """Dask takes a dataclass apart in search of tasks, and leaves this whole."""

    def __init__(self, command: Command) -> None:
        self.command = command


def _unchanged(parcel: _Parcel) -> _Parcel:
    """As a task's result, the job travels to each worker once, and outlives any of them."""
    return parcel


def _count(shard: str, parcel: _Parcel) -> tuple[bytes, list[str]]:
    command = parcel.command
    outcome = replace(command, flags=command.flags | {"shard": shard}).execute()
    return outcome.output, outcome.warnings
