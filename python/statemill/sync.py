"""Synchronizing automata: which word sends every state to the same one?

Automata are a file of tables or DOT, one table of shape (states, letters), or a batch of shape
(count, states, letters).
"""

import json
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _cluster, _native
from ._cluster import Client
from ._command import Command, Count, File, Settings, is_file, whole_numbers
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

Automata: TypeAlias = File | ArrayLike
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
    _outcome: _native.Outcome

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        """The length of each solution's word, or -1 if it has none."""
        return self._outcome.lengths()

    @cached_property
    def indices(self) -> NDArray[np.int64]:
        """The place of each solution's automaton among all, from 0."""
        return self._outcome.indices()

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, place: int) -> Solution:
        return Solution._from_json(json.loads(self._outcome.solution(range(len(self))[place])))

    def __iter__(self) -> Iterator[Solution]:
        return (self[place] for place in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Solutions) and super().__eq__(other) and list(self) == list(other)


class Sample(Record):
    """The shortest reset lengths of random automata."""

    states: int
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
    up_to: str
    strongly_connected: bool
    total: int
    non_synchronizing: int
    histogram: dict[int, int]
    mean_length: float | None
    slowest: NDArray[np.uint32]
    run: Run


class Homing(Record):
    """A shortest input whose outputs tell which state a Mealy machine ends in."""

    states: int
    exists: bool | None
    length: int | None
    word: list[int | str] | None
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
    outcome = _command("sync solve", locals()).run()
    return Solutions._from_json(json.loads(outcome.output), _outcome=outcome)


def sample(
    states: int,
    count: Count | None = None,
    *,
    seed: int | None = None,
    csv: File | None = None,
    plot: File | None = None,
    checkpoint: File | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Settings],
) -> Sample:
    """Draws two-letter automata, here or on the Dask cluster of `client`."""
    return Sample._from_json(_cluster.answer(Command.of("sync sample", locals()), client, shards))


def census(
    states: int,
    *,
    up_to: str | None = None,
    strongly_connected: bool = False,
    output: File | None = None,
    csv: File | None = None,
    plot: File | None = None,
    checkpoint: File | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Settings],
) -> Census:
    """Solves all two-letter automata of one size, here or on the Dask cluster of `client`."""
    return Census._from_json(_cluster.answer(Command.of("sync census", locals()), client, shards))


def homing(
    automata: File,
    *,
    from_: Names | None = None,
    time_limit: float | None = None,
    max_memory: Count | None = None,
    **settings: Unpack[Settings],
) -> Homing:
    """Finds a shortest homing sequence of the one Mealy machine in a DOT file."""
    return Homing._from_json(_only_answer(_command("sync homing", locals())))


def verify(
    automata: Automata,
    word: Names,
    *,
    from_: Names | None = None,
    **settings: Unpack[Settings],
) -> Verification:
    """Applies a word to one automaton."""
    command = _command("sync verify", locals())
    command.flags["word"] = [word] if isinstance(word, str | int) else list(word) or [""]
    return Verification._from_json(_only_answer(command))


def generate(
    series: str,
    states: int,
    *,
    letters: int = 2,
    count: Count | None = None,
    seed: int | None = None,
) -> NDArray[np.uint32]:
    """A batch of "random" automata, or of the one of the "cerny" or "wielandt" series."""
    command = Command.of("sync generate", locals(), "series")
    command.operands = [series]
    tables = [line for line in command.run().output.splitlines() if not line.startswith(b"#")][1::2]
    return np.fromstring(b" ".join(tables), np.uint32, sep=" ").reshape(-1, states, letters)


def _only_answer(command: Command) -> dict[str, Any]:
    answers = command.answers()
    if len(answers) != 1:
        raise ValueError(f"this takes one automaton, not {len(answers)}")
    return answers[0]


def _command(words: str, parameters: dict[str, Any]) -> Command:
    command, automata = Command.of(words, parameters, "automata"), parameters["automata"]
    if is_file(automata):
        command.operands = [os.fspath(automata)]
        return command
    tables = whole_numbers(automata, np.uint32, "targets")
    if tables.ndim not in (2, 3) or not tables.size:
        raise ValueError(f"a table must have the shape (states, letters), not {tables.shape}")
    command.operands, command.arrays = ["the tables"], tables if tables.ndim == 3 else tables[None]
    return command
