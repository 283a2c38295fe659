"""Sweeps of NumPy callables and of C files, in typed arguments."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from statemill import sweep


def test_a_ufunc_is_proved_correctly_rounded() -> None:
    result = sweep.error(np.sqrt, reference="sqrt(as_float(x))", inputs=(1.0, 1.01), exact=True)
    assert result.correctly_rounded
    assert result.inputs == 83_887
    assert result.assumed_signature == "sqrt(float) giving float32"
    assert pickle.loads(pickle.dumps(result)) == result


def test_halves_come_and_go_as_float16() -> None:
    result = sweep.error(
        lambda a, b: a * (1 / b),
        reference=lambda a, b: a.astype(np.float64) / b,
        arguments="half a, half b",
        inputs=range(0x3E013C00, 0x3E014000),
    )
    a, b = np.float16(1.501), np.arange(0x3C00, 0x4000, dtype=np.uint16).view(np.float16)
    wrong = a * (1 / b) != a / b
    assert (result.output_type, result.misrounded) == ("half", wrong.sum())
    assert result.first_misrounded is not None
    assert result.witnesses[result.first_misrounded] == {"a": a, "b": b[wrong][0]}


def test_samplers_and_hashes_get_integers() -> None:
    die = sweep.histogram(lambda x: x % 6, inputs=range(6000), distinct=True)
    assert die.counts.tolist() == [1000] * 6
    assert die.collision is not None
    assert die.collision.inputs == (0, 6)
    hashed = sweep.avalanche(lambda x: x ^ x >> 3, bits=10)
    assert np.array_equal(hashed.counts, sweep.avalanche("x ^ x >> 3", bits=10).counts)
    assert hashed.counts[3].nonzero()[0].tolist() == [0, 3]
    compared = sweep.compare("x", lambda x: x + 1, arguments="uint8_t x")
    assert (compared.differ, compared.differences[0].values) == (256, (0, 1))


def test_a_callable_that_fails_ends_the_sweep() -> None:
    def fails_late(x: Any) -> Any:
        if x[-1] > 100_000:
            raise KeyError("late")
        return x

    with pytest.raises(KeyError, match="late"):
        sweep.histogram(fails_late)
    with pytest.raises(ValueError, match="one value for each input"):
        sweep.histogram(np.sum)
    with pytest.raises(ValueError, match="complex"):
        sweep.histogram(lambda x: x * 1j)


def test_a_c_file_is_compiled_and_never_overwritten(tmp_path: Path) -> None:
    path = tmp_path / "third.c"
    path.write_text("float third(float v) { return v / 3; }")
    result = sweep.error(
        c=path, function="third", reference="as_float(x) / 3", rounding="up", inputs="1f..1.01f"
    )
    assert (result.exact, result.misrounded) == (True, 0)
    with pytest.raises(ValueError, match="input and an output"):
        sweep.histogram(c=path, function="third", csv=path)
    with pytest.raises(ValueError, match="onse"):
        sweep.histogram("curand", expect="onse == 0")
