"""A counting job as shards, which Dask schedules and retries."""

import secrets
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ._command import Command, warn

if TYPE_CHECKING:
    from distributed import Client as Client
else:
    Client = Any

_SHARDS_PER_THREAD = 8
"""Enough to even out unequal shards and workers, and to lose little with a worker."""
_FEWEST_SHARDS = 16
_MERGE_FLAGS = ("csv", "plot", "output", "expect")


def answer(command: Command, client: Client | None, shards: int | None) -> dict[str, Any]:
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
