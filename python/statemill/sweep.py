"""Sweeps: what does a function do on every one of its inputs?

A function is C text in the `uint32_t x` or in typed `arguments`, the name of a preset, a callable
of NumPy arrays, or is given by the keywords of `Code`. `library`, `c` and `cuda` run the code that
they name.

Without `arguments`, a callable gets `float32` in `compare` and `error` and for a range of floats,
and otherwise `uint32`. The result's `assumed_signature` says which. A callable reference gets
floating-point numbers as `float64`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _cluster
from ._call import Call, Count, File, Settings, fields, picked
from ._callable import OfArrays
from ._cluster import Client
from ._display import Plotted, Tabular
from ._native import sweep as _native
from ._results import Bits, Record, Report

__all__ = [
    "Avalanche",
    "BitPair",
    "Code",
    "Collision",
    "Comparison",
    "Difference",
    "Distance",
    "Errors",
    "ExponentError",
    "Histogram",
    "Margins",
    "Preset",
    "Subject",
    "Worst",
    "avalanche",
    "compare",
    "error",
    "histogram",
    "presets",
]

Value: TypeAlias = int | float
Span: TypeAlias = range | str | float | tuple[float, float]
"""Bits, as `range(1000)`, or floats, as `(1.0, 2.0)` without the end or "-1.0..=1.0" with it.

Whole numbers, as `(0, 10)`, are values of the one argument in `arguments`, or else of `x`.
"""
Inputs: TypeAlias = Span | Mapping[str, Span]
"""One span, or a span for each of some arguments, as `{"a": (1.0, 2.0)}`."""
Function: TypeAlias = str | Callable[..., Any]
Witnesses: TypeAlias = dict[Bits, dict[str, Value]]
"""The typed arguments at each input that a result names."""


class Code(Settings, total=False):
    """The keywords of every sweep. A condition in `expect` that fails raises AssertionError.

    `vary` names constants of the expressions and their candidates, as `{"K": range(256)}`. The
    result is that of the `best` ones, which make its key `minimize` least.
    """

    arguments: str
    vary: Mapping[str, Span] | str | Sequence[str]
    minimize: str
    preset: str | Sequence[str]
    library: File | Sequence[File]
    symbol: str | Sequence[str]
    signature: str | Sequence[str]
    c: File | Sequence[File]
    cflags: str
    cuda: File
    function: str | Sequence[str]
    fast_math: bool
    expect: str | Sequence[str]
    checkpoint: File
    fingerprint: str


class Subject(Code, total=False):
    """The keywords of a sweep over a range of inputs.

    With `samples`, only the edges of the range and so many draws are tried, and the cases in the
    file `inputs_from`.
    """

    inputs: Inputs
    samples: Count
    seed: Count
    inputs_from: File


class Collision(Record):
    """The first two inputs that give one value."""

    inputs: tuple[Bits, Bits]
    value: Value


class Distance(Record):
    """How far the values are from their target distribution."""

    cdf: str | None
    kolmogorov: float
    total_variation: float
    unreached_below: float
    unreached_above: float
    expected: NDArray[np.float64] | None


class _Swept(Report):
    """How the inputs and the constants were chosen, and the arguments at each named input."""

    exhaustive: bool
    seed: int | None
    best: dict[str, Value]
    minimized: str | None
    candidates: int | None
    arguments: str | None
    witnesses: Witnesses

    def _shown(self) -> dict[str, Any]:
        """What was found comes first."""
        shown = super()._shown()
        own = {name: shown.pop(name, None) for name in [*_Swept.__annotations__, "warnings"]}
        return shown | {name: value for name, value in own.items() if value not in (None, {})}


class Histogram(Plotted, Tabular, _Swept):
    """Every input is in a bin, or counts as `below`, `above` or `nan`."""

    function: str
    device_maths: str | None
    assumed_signature: str | None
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
    collision: Collision | None
    mean: float | None
    rises: int | None
    first_rise: Bits | None
    falls: int | None
    first_fall: Bits | None
    distance: Distance
    range: tuple[float, float]
    bin_min: int
    bin_max: int
    counts: NDArray[np.int64]
    _chart: Any

    def _columns(self) -> dict[str, Any]:
        edges = np.linspace(*self.range, len(self.counts) + 1)
        return {"low": edges[:-1], "high": edges[1:], "count": self.counts}


class Difference(Record):
    """An input on which two functions differ."""

    input: Bits
    values: tuple[Value, Value]
    bits: tuple[Bits, Bits]


class Comparison(Tabular, _Swept):
    """The number of inputs on which two functions differ, and the first few.

    It is true if none was found, or if it met the conditions of `expect`.
    """

    functions: list[str]
    device_maths: str | None
    assumed_signature: str | None
    inputs: int
    differ: int
    first_difference: Bits | None
    differences: list[Difference]
    _met_conditions: bool

    def __bool__(self) -> bool:
        return self._met_conditions or self.differ == 0

    def _columns(self) -> dict[str, Any]:
        values = [difference.values for difference in self.differences]
        return {
            "input": [difference.input for difference in self.differences],
            "first": [first for first, _ in values],
            "second": [second for _, second in values],
        }


class Worst(Record):
    """A greatest error, and the lowest input that has it."""

    error: float
    input: Bits
    value: float
    reference: float


class Margins(Record):
    """How far each true worst error may be from the measured one. In an exact sweep they are 0."""

    max_ulp: float
    max_relative: float
    max_absolute: float


class ExponentError(Record):
    """The worst error over the floats of one sign and exponent."""

    negative: bool
    exponent: int
    max_ulp: float


class Errors(Plotted, Tabular, _Swept):
    """How far a function is from its reference.

    It is true if the function is proved correctly rounded, or if it met the conditions of `expect`.
    """

    function: str
    reference: str
    device_maths: str | None
    assumed_signature: str | None
    inputs: int
    output_type: str
    reference_type: str
    max_ulp: Worst | None
    max_relative: Worst | None
    max_absolute: Worst | None
    margins: Margins
    misrounded: int
    first_misrounded: Bits | None
    nan_mismatches: int
    first_nan_mismatch: Bits | None
    inf_mismatches: int
    first_inf_mismatch: Bits | None
    by_exponent: list[ExponentError]
    exact: bool
    rounding: str
    correctly_rounded: bool | None
    _met_conditions: bool
    _chart: Any

    def __bool__(self) -> bool:
        return self._met_conditions or bool(self.correctly_rounded)

    def _columns(self) -> dict[str, Any]:
        return {
            "sign": [-1 if binade.negative else 1 for binade in self.by_exponent],
            "exponent": [binade.exponent for binade in self.by_exponent],
            "max_ulp": [binade.max_ulp for binade in self.by_exponent],
        }


class BitPair(Record):
    """An input bit, an output bit, and the share of the inputs at which one flips the other."""

    input_bit: int
    output_bit: int
    probability: float


class Avalanche(Plotted, Tabular, _Swept):
    """`counts[i, j]` inputs flip output bit `j` when their bit `i` is flipped."""

    function: str
    device_maths: str | None
    assumed_signature: str | None
    bits: int
    inputs: int
    bias: float
    worst: BitPair
    distinct: int | None
    collision: Collision | None
    counts: NDArray[np.int64]
    _chart: Any

    def _columns(self) -> dict[str, Any]:
        inputs, outputs = np.indices(self.counts.shape).reshape(2, -1)
        shares = self.counts.ravel() / self.inputs
        return {"input_bit": inputs, "output_bit": outputs, "probability": shares}


class Preset(Report):
    """A library's sampler, and what it can return."""

    name: str
    formula: str
    source: str
    min: float
    max: float
    zeros: int
    ones: int
    distinct: int


def histogram(
    expression: Function | None = None,
    *,
    bins: Count | None = None,
    range: tuple[float, float] | str | None = None,
    distinct: bool = False,
    mean: bool = False,
    monotonic: bool = False,
    cdf: str | None = None,
    csv: File | None = None,
    plot: File | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Subject],
) -> Histogram:
    """Counts a function's values in bins, with its zeros, ones, NaNs and extremes.

    The `bins` divide `range` evenly. `distinct` also counts the different values, `mean` adds them
    up exactly, and `cdf` names a distribution to measure them against. `monotonic` counts where
    they rise and fall. `csv` and `plot` save the counts.
    With `client`, the work is split into `shards` on a Dask cluster.

    >>> from statemill import sweep
    >>> sweep.histogram("x * x % 4", inputs=range(100), bins=4, range=(0, 4)).counts.tolist()
    [50, 50, 0, 0]
    """
    span = range if range is None or isinstance(range, str) else "..".join(map(str, range))
    job = fields(bins=bins, range=span, distinct=distinct, mean=mean, monotonic=monotonic, cdf=cdf)
    request = _request("histogram", job, [expression], settings)
    request.choices["has_range"] = range is not None
    return Histogram._from_json(_run(request, settings, client, shards, csv, plot))


def compare(
    first: Function | None = None,
    second: Function | None = None,
    *,
    across_devices: bool = False,
    ignore_zero_sign: bool = False,
    examples: int | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Subject],
) -> Comparison:
    """Finds the inputs on which two functions differ. The result is true if there are none.

    `across_devices` compares one expression on the CPU with itself on a GPU. `ignore_zero_sign`
    takes -0 for +0, and `examples` is the number of differences that are listed.

    >>> from statemill import sweep
    >>> sweep.compare("x / 3", "x * 171 >> 9", inputs=range(1000)).first_difference
    0x00000200
    """
    job = fields(ignore_zero_sign=ignore_zero_sign, examples=examples)
    request = _request("compare", job, [first, second], settings)
    request.choices["across_devices"] = bool(across_devices)
    request.choices["is_reversed"] = isinstance(first, str) and callable(second)
    return Comparison._from_json(_run(request, settings, client, shards))


def error(
    expression: Function | None = None,
    *,
    reference: Function | None = None,
    reference_library: File | None = None,
    reference_symbol: str | None = None,
    reference_signature: str | None = None,
    exact: bool | None = None,
    rounding: str | None = None,
    csv: File | None = None,
    plot: File | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Subject],
) -> Errors:
    """Finds a function's worst errors against a reference, which means real arithmetic.

    Misrounded values are counted exactly wherever that is possible. `exact=True` refuses a job
    where it is not, and `exact=False` trusts the reference as doubles compute it. `rounding` is
    the mode in which the values are judged. The plot shows the signed errors of a sample of the
    inputs; a sweep of a callable takes that sample only if `plot` is given.

    >>> from statemill import sweep
    >>> root = sweep.error("sqrtf(v)", reference="sqrt(v)", arguments="float v", inputs=(1.0, 1.01))
    >>> root.correctly_rounded, root.max_ulp.error < 0.5
    (True, True)
    """
    request = _request("error", fields(exact=exact, rounding=rounding), [expression], settings)
    request.reference = OfArrays(reference, _FLOAT, wide=True) if callable(reference) else None
    request.sources |= fields(
        reference=None if callable(reference) else reference,
        reference_library=reference_library,
        reference_symbol=reference_symbol,
        reference_signature=reference_signature,
    )
    return Errors._from_json(_run(request, settings, client, shards, csv, plot))


def avalanche(
    expression: Function | None = None,
    *,
    bits: int | None = None,
    distinct: bool = False,
    csv: File | None = None,
    plot: File | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Code],
) -> Avalanche:
    """Counts how often flipping each input bit of a hash flips each output bit.

    The hash has `bits` bits in and out. `distinct` also tells whether it is a bijection.

    >>> from statemill import sweep
    >>> sweep.avalanche("x ^ x >> 1", bits=3).counts.tolist()
    [[8, 0, 0], [8, 8, 0], [0, 8, 8]]
    """
    request = _request("avalanche", fields(bits=bits, distinct=distinct), [expression], settings)
    return Avalanche._from_json(_run(request, settings, client, shards, csv, plot))


def presets(*, inputs: Span | None = None, **settings: Unpack[Settings]) -> list[Preset]:
    """Sweeps the sampler of each well-known library, on all inputs or on those in `inputs`.

    >>> from statemill import sweep
    >>> {preset.name: preset.zeros for preset in sweep.presets(inputs=range(1000))}["curand"]
    0
    """
    answers = _native.presets(Call(settings), fields(inputs=_inputs_text(inputs)))
    return [Preset._from_json(answer) for answer in answers]


_FLOAT = "float v"
_OF_JOB = {"samples", "seed", "inputs_from", "minimize"}
_NOT_SOURCES = {*Settings.__annotations__, *_OF_JOB, "expect", "checkpoint", "fingerprint", "vary"}
_SOURCES = Code.__annotations__.keys() - _NOT_SOURCES


@dataclass
class _Request:
    """What the native code makes a job from, here or on a worker."""

    kind: str
    keywords: dict[str, Any]
    sources: dict[str, Any]
    choices: dict[str, Any]
    callables: list[OfArrays]
    reference: OfArrays | None = None


def _request(
    kind: str, job: dict[str, Any], functions: list[Function | None], settings: Mapping[str, Any]
) -> _Request:
    inputs = _inputs_text(settings.get("inputs"))
    takes_floats = kind in ("compare", "error") or (
        inputs is not None and _native.are_floats(inputs)
    )
    assumed = _FLOAT if takes_floats else "uint32_t x"
    texts = [text for text in functions if text is not None and not callable(text)]
    vary = settings.get("vary")
    constants = _named_texts(vary) if isinstance(vary, Mapping) else vary
    sources = fields(expressions=texts, vary=constants, **picked(settings, _SOURCES))
    callables = [OfArrays(function, assumed) for function in functions if callable(function)]
    given = settings.get("inputs")
    spans = given if isinstance(given, Mapping) else {"": given}
    ranges = [name for name, span in spans.items() if isinstance(span, range)]
    choices = fields(
        inputs=inputs, ranges=ranges, **picked(settings, {"fingerprint", "inputs_from"})
    )
    of_job = fields(**picked(settings, {"minimize"} if kind == "avalanche" else _OF_JOB))
    return _Request(kind, job | of_job, sources, choices, callables)


def _named_texts(spans: Mapping[str, Span]) -> list[str]:
    return [f"{name}={_inputs_text(span)}" for name, span in spans.items()]


def _inputs_text(inputs: Any) -> str | None:
    match inputs:
        case Mapping():
            return ",".join(_named_texts(inputs)) or None
        case range(step=1) if inputs.start >= 0:
            return f"{inputs.start:#x}..{inputs.stop:#x}"
        case range(step=1):
            return f"{inputs.start}..{inputs.stop}"
        case range():
            raise ValueError("inputs must be a range with a step of 1")
        case (start, end):
            return (
                f"{float(start).hex()}..{float(end).hex()}"
                if _has_float(start, end)
                else f"{start}..{end}"
            )
        case float() if inputs.is_integer():
            return str(int(inputs))
    return None if inputs is None else str(inputs)


def _has_float(*ends: object) -> bool:
    return any(isinstance(end, float | np.floating) for end in ends)


def _run(
    request: _Request,
    settings: Mapping[str, Any],
    client: Client | None,
    shards: int | None,
    csv: File | None = None,
    plot: File | None = None,
) -> dict[str, Any]:
    cluster = _cluster.of(client, shards, _native.sweep_part, request)
    known, checkpoint = Code if request.kind == "avalanche" else Subject, settings.get("checkpoint")
    call = Call(settings, known, csv=csv, plot=plot, checkpoint=checkpoint, cluster=cluster)
    expect = settings.get("expect") or []
    conditions = [expect] if isinstance(expect, str) else list(expect)
    (answer, chart), failure = _native.sweep(call, request, conditions)
    if failure:
        raise AssertionError(failure)
    return answer | {"_met_conditions": bool(conditions), "_chart": chart}
