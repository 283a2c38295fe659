"""Sweeps: what does a function do on every one of its 2^32 inputs?

A function is a C expression in the `uint32_t x`, or the name of a preset, or is given by the
keywords of `Subject`. `library` and `cuda` run the code that they name.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from ._cluster import Client
from ._command import Command, Count, File, Settings, split_answer
from ._results import Bits, Record, Run

__all__ = [
    "Comparison",
    "Difference",
    "Distance",
    "Errors",
    "ExponentError",
    "Histogram",
    "Preset",
    "Subject",
    "Worst",
    "compare",
    "error",
    "histogram",
    "presets",
]

Value: TypeAlias = int | float
Inputs: TypeAlias = range | str | int


class Subject(Settings, total=False):
    """The keywords of every sweep. A condition in `expect` that fails raises AssertionError."""

    preset: str | Sequence[str]
    library: File
    symbol: str | Sequence[str]
    signature: str
    cuda: File
    function: str | Sequence[str]
    fast_math: bool
    inputs: Inputs
    expect: str | Sequence[str]
    checkpoint: File


class Distance(Record):
    """How far the values are from their target distribution."""

    cdf: str | None
    kolmogorov: float
    total_variation: float
    unreached_below: float
    unreached_above: float
    expected: NDArray[np.float64] | None


class Histogram(Record):
    """Every input is in a bin, or counts as `below`, `above` or `nan`."""

    function: str
    device_maths: str | None
    inputs: int
    output_type: str
    zeros: int
    first_zero: Bits | None
    ones: int
    first_one: Bits | None
    nan: int
    first_nan: Bits | None
    inf: int
    first_inf: Bits | None
    below: int
    first_below: Bits | None
    above: int
    first_above: Bits | None
    min: Value | None
    min_bits: Bits | None
    min_input: Bits | None
    max: Value | None
    max_bits: Bits | None
    max_input: Bits | None
    distinct: int | None
    mean: float | None
    distance: Distance
    range: tuple[float, float]
    bin_min: int
    bin_max: int
    counts: NDArray[np.int64]
    run: Run


class Difference(Record):
    """An input on which two functions differ."""

    input: Bits
    values: tuple[Value, Value]
    bits: tuple[Bits, Bits]


class Comparison(Record):
    """The number of inputs on which two functions differ, and the first few."""

    functions: list[str]
    device_maths: str | None
    inputs: int
    differ: int
    first_difference: Bits | None
    differences: list[Difference]
    run: Run


class Worst(Record):
    """A greatest error, and the lowest input that has it."""

    error: float
    input: Bits
    value: float
    reference: float


class ExponentError(Record):
    """The worst error over the floats of one sign and exponent."""

    negative: bool
    exponent: int
    max_ulp: float


class Errors(Record):
    """How far a function is from its reference."""

    function: str
    reference: str
    device_maths: str | None
    inputs: int
    output_type: str
    reference_type: str
    max_ulp: Worst | None
    max_relative: Worst | None
    max_absolute: Worst | None
    misrounded: int
    first_misrounded: Bits | None
    nan_mismatches: int
    first_nan_mismatch: Bits | None
    inf_mismatches: int
    first_inf_mismatch: Bits | None
    by_exponent: list[ExponentError]
    run: Run


class Preset(Record):
    """A library's sampler, and what it can return."""

    name: str
    formula: str
    source: str
    min: float
    max: float
    zeros: int
    ones: int
    distinct: int
    run: Run


def histogram(
    expression: str | None = None,
    *,
    bins: Count | None = None,
    range: tuple[float, float] | str | None = None,
    distinct: bool = False,
    mean: bool = False,
    cdf: str | None = None,
    csv: File | None = None,
    plot: File | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Subject],
) -> Histogram:
    """Counts a function's values in bins, with its zeros, ones, NaNs and extremes."""
    return Histogram._from_json(_sweep("histogram", locals(), "expression"))


def compare(
    first: str | None = None,
    second: str | None = None,
    *,
    across_devices: bool = False,
    ignore_zero_sign: bool = False,
    examples: int | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Subject],
) -> Comparison:
    """Finds the inputs on which two functions differ."""
    return Comparison._from_json(_sweep("compare", locals(), "first", "second"))


def error(
    expression: str | None = None,
    *,
    reference: str,
    csv: File | None = None,
    plot: File | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Subject],
) -> Errors:
    """Finds a function's worst errors against a reference."""
    return Errors._from_json(_sweep("error", locals(), "expression"))


def presets(*, inputs: Inputs | None = None, **settings: Unpack[Settings]) -> list[Preset]:
    """Sweeps the sampler of each well-known library."""
    return [Preset._from_json(answer) for answer in Command.of("sweep presets", locals()).answers()]


def _sweep(word: str, parameters: dict[str, Any], *operands: str) -> dict[str, Any]:
    command = Command.of(f"sweep {word}", parameters, *operands)
    command.operands = [parameters[name] for name in operands if parameters[name] is not None]
    answer = split_answer(command, parameters["client"], parameters["shards"])
    for outcome in answer.get("expectations", []):
        if not outcome["holds"]:
            values = ", ".join(f"{key} = {value}" for key, value in outcome["values"].items())
            raise AssertionError(f"{outcome['condition']} fails, with {values}")
    return answer
