"""Markov chains: how likely is a state, and how long does it take?

A chain is a file, "nokotan", or a dense or SciPy sparse matrix whose rows are the sources. A
matrix's states are its row numbers, and `rewards` may then be an array with one for each.
"""

import csv as _csv
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path as _Path
from typing import Any, Protocol, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._cluster import Client
from ._command import Command, Count, File, Settings, is_file, split_answer
from ._results import Record, Run

__all__ = [
    "Check",
    "Description",
    "Fit",
    "Mean",
    "Path",
    "Proportion",
    "Race",
    "Reading",
    "Simulation",
    "Solution",
    "StepBin",
    "check",
    "describe",
    "fit",
    "race",
    "simulate",
    "solve",
    "walk",
]


class _Sparse(Protocol):
    def tocoo(self) -> Any: ...


Chain: TypeAlias = "File | Fit | _Sparse | ArrayLike"
State: TypeAlias = str | int
Quantity: TypeAlias = float | Fraction
"""A fraction if the job was `exact`, or if the value is out of a float's range."""


class Reading(Settings, total=False):
    """The keywords of every job that reads a chain."""

    const: Mapping[str, float | str]
    labels: File
    rewards: File | ArrayLike
    normalize: bool
    transpose: bool
    max_memory: Count


class Solution(Record):
    """Each value is within `relative_error` of the truth."""

    hit_probability: Quantity
    mean_steps: Quantity
    variance_steps: Quantity
    within: int | None
    within_probability: Quantity | None
    mean_visits: Quantity | None
    mean_reward: Quantity | None
    relative_error: float
    states: int
    transitions: int
    run: Run


class Proportion(Record):
    """An estimate with its Clopper-Pearson interval."""

    estimate: float
    low: float
    high: float


class Mean(Record):
    """A mean with its interval. Only counts have a least and a greatest."""

    mean: float
    low: float | None
    high: float | None
    standard_deviation: float | None
    min: int | None
    max: int | None


class StepBin(Record):
    """The hits that took from `first` to `last` steps."""

    first: int
    last: int
    hits: int


class Simulation(Record):
    """What the trials did."""

    trials: int
    hits: int
    misses: int
    censored: int
    hit_probability: Proportion
    steps: Mean | None
    visits: Mean | None
    reward: Mean | None
    distribution: list[StepBin] | None
    precision_reached: bool | None
    total_steps: int
    max_steps: int
    confidence: float
    seed: int
    seed_version: int
    run: Run


class Check(Record):
    """The value of one property, or its range over several initial states."""

    property: str
    name: str | None
    value: Quantity | bool | None
    range: tuple[Quantity, Quantity] | None
    relative_error: float
    states: int
    transitions: int
    warnings: list[str]
    run: Run


class Description(Record):
    """A chain's classes, and where it stays in the long run."""

    states: int
    transitions: int
    recurrent_classes: list[list[str]]
    periods: list[int]
    transient_classes: list[list[str]]
    absorbing: list[str]
    stationary: dict[str, Quantity] | None
    class_distributions: list[list[Quantity]]
    relative_error: float
    run: Run


class Path(Record):
    """The states of one trial."""

    states: list[str]
    hit: bool
    seed: int
    seed_version: int
    run: Run


class Race(Record):
    """The first run that reached the target."""

    runs: int | None
    steps: int | None
    failed_runs: int
    end: str
    seed: int
    seed_version: int
    run: Run


class Fit(Record):
    """The observed steps, as rows of source, target and count. Other jobs take it as a chain."""

    sequences: int
    steps: int
    states: list[str]
    counts: NDArray[np.int64]
    run: Run
    _edge_list: bytes

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The transition matrix, in the order of `states`. A state that was never left stays."""
        counts = np.zeros((len(self.states),) * 2)
        counts[self.counts[:, 0], self.counts[:, 1]] = self.counts[:, 2]
        counts += np.diag(~counts.any(axis=1))
        counts /= counts.sum(axis=1, keepdims=True)
        return counts


def solve(
    chain: Chain,
    *,
    start: State | None = None,
    target: State | Iterable[State] | None = None,
    property: str | None = None,
    within: Count | None = None,
    count_visits: State | None = None,
    exact: bool = False,
    max_operations: Count | None = None,
    **settings: Unpack[Reading],
) -> Solution:
    """Computes how likely the target is and how long it takes, with a bound on the error."""
    return Solution._from_json(_command("solve", locals()).answers()[0])


def simulate(
    chain: Chain,
    *,
    start: State | None = None,
    target: State | Iterable[State] | None = None,
    property: str | None = None,
    trials: Count | None = None,
    precision: float | None = None,
    max_steps: Count | None = None,
    seed: int | None = None,
    confidence: float | None = None,
    count_visits: State | None = None,
    distribution: bool = False,
    csv: File | None = None,
    plot: File | None = None,
    checkpoint: File | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Reading],
) -> Simulation:
    """Estimates the same from many trials, here or on the Dask cluster of `client`."""
    command = _command("simulate", locals())
    if client is not None:
        _pack_files(command)
    return Simulation._from_json(split_answer(command, client, shards))


def check(
    chain: Chain,
    property: str | Sequence[str] | None = None,
    *,
    properties: File | None = None,
    start: State | None = None,
    max_operations: Count | None = None,
    **settings: Unpack[Reading],
) -> list[Check]:
    """Computes the value of each property in the PRISM language, given inline or in a file."""
    return [Check._from_json(answer) for answer in _command("check", locals()).answers()]


def describe(
    chain: Chain,
    *,
    exact: bool = False,
    dot: File | None = None,
    max_operations: Count | None = None,
    **settings: Unpack[Reading],
) -> Description:
    """Finds the classes, periods, absorbing states and stationary distribution."""
    return Description._from_json(_command("describe", locals()).answers()[0])


def walk(
    chain: Chain,
    *,
    start: State | None = None,
    target: State | Iterable[State] | None = None,
    property: str | None = None,
    paths: Count | None = None,
    steps: Count | None = None,
    seed: int | None = None,
    **settings: Unpack[Reading],
) -> list[Path]:
    """Draws sample paths."""
    return [Path._from_json(answer) for answer in _command("walk", locals()).answers()]


def race(
    chain: Chain,
    *,
    start: State | None = None,
    target: State | Iterable[State] | None = None,
    property: str | None = None,
    max_steps: Count | None = None,
    max_runs: Count | None = None,
    seed: int | None = None,
    **settings: Unpack[Reading],
) -> Race:
    """Finds the first of many runs that reaches the target without coming back to the start."""
    return Race._from_json(_command("race", locals()).answers()[0])


def fit(
    sequences: File | Iterable[Iterable[State]],
    *,
    output: File | None = None,
    **settings: Unpack[Settings],
) -> Fit:
    """Makes a chain from a file of observations, or from sequences of states."""
    command = Command.of("markov fit", locals(), "sequences")
    if is_file(sequences):
        command.operands = [os.fspath(sequences)]
    else:
        rows = ((index, state) for index, sequence in enumerate(sequences) for state in sequence)
        command.operands = ["the sequences"]
        command.files["the sequences"] = _table(("sequence", "state"), rows)
    answer = command.answers()[0]
    names, counts = answer["states"], answer["counts"]
    totals = np.bincount([row[0] for row in counts], [row[2] for row in counts])
    edges = ((names[a], names[b], f"{count}/{totals[a]:.0f}") for a, b, count in counts)
    return Fit._from_json(answer, _edge_list=_table(("from", "to", "probability"), edges))


def _table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    _csv.writer(text).writerows([header, *rows])
    return text.getvalue().encode()


def _command(word: str, parameters: dict[str, Any]) -> Command:
    command, chain = Command.of(f"markov {word}", parameters, "chain"), parameters["chain"]
    if is_file(chain):
        command.operands = [os.fspath(chain)]
    elif isinstance(chain, Fit):
        command.operands, command.files["the fit"] = ["the fit"], chain._edge_list
    else:
        command.operands, command.arrays = ["the matrix"], _entries(chain)
    rewards = command.flags.get("rewards")
    if rewards is not None and not is_file(rewards):
        if command.arrays is None or np.shape(rewards) != np.shape(chain)[:1]:
            raise ValueError("an array of rewards needs a matrix with a row for each")
        command.flags["rewards"] = "the rewards"
        rows = enumerate(np.asarray(rewards, float).tolist())
        command.files["the rewards"] = _table(("state", "reward"), rows)
    return command


def _entries(matrix: Any) -> tuple[int, NDArray[np.uintp], NDArray[np.uintp], NDArray[np.float64]]:
    shape = np.shape(matrix)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"a transition matrix must be square, not of shape {shape}")
    if hasattr(matrix, "tocoo"):
        sparse = matrix.tocsr().tocoo()
        rows, columns, values = sparse.row, sparse.col, sparse.data
    else:
        dense = np.asarray(matrix, np.float64)
        rows, columns = dense.nonzero()
        values = dense[rows, columns]
    return shape[0], rows.astype(np.uintp), columns.astype(np.uintp), values.astype(np.float64)


def _pack_files(command: Command) -> None:
    """Workers need not see this machine's files."""
    chain = command.operands[0]
    beside = str(_Path(chain).with_suffix(".lab"))
    for name in (chain, beside, command.flags.get("labels"), command.flags.get("rewards")):
        if name is not None and os.path.isfile(name):
            command.files.setdefault(os.fspath(name), _Path(name).read_bytes())
