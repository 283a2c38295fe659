"""Synchronizing automata: which word sends every state to the same one?

Automata are a file of tables, DOT or KISS, one table of shape (states, letters), a batch of shape
(count, states, letters), or a deterministic machine of AALpy. In a table, `None` or a masked entry
is a transition that is not defined.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeAlias, Unpack, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _cluster
from ._call import Call, Count, File, Settings, fields, is_file, whole_numbers
from ._cluster import Client
from ._native import sync as _native
from ._results import Record, Run

__all__ = [
    "Census",
    "Homing",
    "Sample",
    "Solution",
    "Solutions",
    "Verification",
    "census",
    "generate",
    "homing",
    "sample",
    "solve",
    "verify",
]


@runtime_checkable
class Machine(Protocol):
    """A DFA, a Mealy machine or a Moore machine of AALpy."""

    states: Sequence[Any]
    initial_state: Any


Automata: TypeAlias = File | ArrayLike | Machine
Names: TypeAlias = str | int | Iterable[str | int]


class Solution(Record):
    """What was found for one automaton. Letters are numbers, or the names in a DOT file."""

    states: int
    synchronizing: bool | None
    length: int | None
    word: list[int | str] | None
    shortest: bool
    lower_bound: int | None
    unmergeable: tuple[str, str] | None
    stopped: str | None


class Solutions(Record):
    """A summary of all the automata, and a sequence of the solutions that were kept."""

    total: int
    non_synchronizing: int
    unknown: int
    unproven: int
    histogram: dict[int, int]
    mean_length: float | None
    run: Run
    _lengths: NDArray[np.int64]
    _indices: NDArray[np.int64]
    _json: bytes
    """The solutions, one after another."""
    _ends: NDArray[np.int64]

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The length of each solution's word, or -1 if it has none."""
        return self._lengths

    @property
    def indices(self) -> NDArray[np.int64]:
        """The place of each solution's automaton among all, from 0."""
        return self._indices

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, place: int) -> Solution:
        place = range(len(self))[place]
        start = self._ends[place - 1] if place else 0
        return Solution._from_json(json.loads(self._json[start : self._ends[place]]))

    def __iter__(self) -> Iterator[Solution]:
        return (self[place] for place in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Solutions) and super().__eq__(other) and self._json == other._json


class Sample(Record):
    """The shortest reset lengths of random automata."""

    states: int
    letters: int
    total: int
    non_synchronizing: int
    histogram: dict[int, int]
    mean_length: float | None
    seed: int
    seed_version: int
    run: Run


class Census(Record):
    """The shortest reset lengths of all automata of one size, and a batch of the slowest."""

    states: int
    letters: int
    up_to: str
    strongly_connected: bool
    basic: bool
    irreducible: bool
    min_length: int | None
    total: int
    non_synchronizing: int
    histogram: dict[int, int]
    mean_length: float | None
    slowest: NDArray[np.uint32]
    tail: NDArray[np.uint32] | None
    """With `min_length`, a batch of all that counted, unless there are over a million."""
    run: Run


class Homing(Record):
    """A shortest input whose outputs tell which state a machine ends in."""

    states: int
    exists: bool | None
    length: int | None
    word: list[int | str] | None
    shortest: bool
    lower_bound: int
    stopped: str | None
    run: Run


class Verification(Record):
    """What a word does."""

    synchronizes: bool
    length: int
    states: list[str]
    undefined_at: int | None
    run: Run


def solve(
    automata: Automata,
    *,
    from_: Names | None = None,
    method: str | None = None,
    beam_width: Count | None = None,
    summary: bool = False,
    min_length: int | None = None,
    output: File | None = None,
    time_limit: float | None = None,
    max_memory: Count | None = None,
    **settings: Unpack[Settings],
) -> Solutions:
    """Finds a reset word for each automaton. With `summary`, none is kept but by `min_length`."""
    search = fields(
        from_=from_,
        method=method,
        beam_width=beam_width,
        time_limit=time_limit,
        max_memory=max_memory,
    )
    job = fields(search=search, min_length=min_length)
    keeps_solutions = not summary or min_length is not None
    answer, kept = _native.solve(Call(settings), job, _source(automata), keeps_solutions, output)
    return Solutions._from_json(answer, **kept)


def sample(
    states: int,
    count: Count | None = None,
    *,
    letters: int | None = None,
    seed: int | None = None,
    csv: File | None = None,
    plot: File | None = None,
    checkpoint: File | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Settings],
) -> Sample:
    """Draws automata, here or on the Dask cluster of `client`."""
    cluster = _cluster.of(client, shards, _native.sample_part)
    call = Call(settings, checkpoint=checkpoint, cluster=cluster)
    job = fields(states=states, letters=letters, count=count, seed=seed)
    return Sample._from_json(_native.sample(call, job, csv, plot))


def census(
    states: int,
    *,
    letters: int | None = None,
    up_to: str | None = None,
    strongly_connected: bool = False,
    basic: bool = False,
    irreducible: bool = False,
    min_length: int | None = None,
    output: File | None = None,
    csv: File | None = None,
    plot: File | None = None,
    checkpoint: File | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Settings],
) -> Census:
    """Solves all automata of one size, or the slow ones, here or on the cluster of `client`."""
    cluster = _cluster.of(client, shards, _native.census_part)
    call = Call(settings, checkpoint=checkpoint, cluster=cluster)
    job = fields(
        states=states,
        letters=letters,
        up_to=up_to,
        strongly_connected=strongly_connected,
        basic=basic,
        irreducible=irreducible,
        min_length=min_length,
    )
    answer, slowest, tail = _native.census(call, job, output, csv, plot)
    return Census._from_json(answer, slowest=slowest, tail=tail)


def homing(
    automata: File | Machine,
    *,
    from_: Names | None = None,
    time_limit: float | None = None,
    max_memory: Count | None = None,
    **settings: Unpack[Settings],
) -> Homing:
    """Finds a shortest homing sequence of one Mealy or Moore machine."""
    job = fields(from_=from_, time_limit=time_limit, max_memory=max_memory)
    return Homing._from_json(_native.homing(Call(settings), job, _source(automata)))


def verify(
    automata: Automata,
    word: Names,
    *,
    from_: Names | None = None,
    **settings: Unpack[Settings],
) -> Verification:
    """Applies a word to one automaton."""
    job = fields(word=word, from_=from_)
    return Verification._from_json(_native.verify(Call(settings), job, _source(automata)))


def generate(
    series: str,
    states: int | None = None,
    *,
    letters: int = 2,
    count: Count | None = None,
    seed: int | None = None,
) -> NDArray[np.uint32]:
    """A batch of "random" automata, or of the one of "cerny", "wielandt", "kari" or "roman"."""
    job = fields(series=series, states=states, letters=letters, count=count, seed=seed)
    return _native.generate(Call(), job)


def _source(automata: Automata) -> object:
    if is_file(automata):
        return automata
    return _machine(automata) if isinstance(automata, Machine) else _tables(automata)


def _tables(given: Any) -> NDArray[np.uint32]:
    values = np.asarray(given)
    is_gap = np.equal(values, np.array(None)) if values.dtype == object else np.ma.getmask(given)
    has_gaps = np.any(is_gap)
    tables = whole_numbers(
        np.where(is_gap, 0, values) if has_gaps else values, np.uint32, "targets"
    )
    if tables.ndim not in (2, 3) or not tables.size:
        raise ValueError(f"a table must have the shape (states, letters), not {tables.shape}")
    if tables.max() == _native.UNDEFINED:
        raise ValueError(f"target {tables.max()} is out of range")
    if has_gaps:
        tables[is_gap] = _native.UNDEFINED
    return tables if tables.ndim == 3 else tables[None]


def _machine(machine: Machine) -> tuple[list[Any], list[Any]]:
    """Its states, each with its output, and its transitions."""
    if len({str(state.state_id) for state in machine.states}) < len(machine.states):
        raise ValueError("two states of the machine have one state_id")
    states, transitions = [], []
    for state in machine.states:
        name = str(state.state_id)
        states.append((name, repr(state.output) if hasattr(state, "output") else None))
        outputs = getattr(state, "output_fun", None)
        for letter, target in state.transitions.items():
            if not hasattr(target, "state_id"):
                raise ValueError(f"the machine is not deterministic: see {name!r} on {letter!r}")
            output = None if outputs is None else repr(outputs.get(letter))
            transitions.append((name, str(target.state_id), str(letter), output))
    return states, transitions
