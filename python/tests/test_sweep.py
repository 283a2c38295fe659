"""Sweeps of NumPy callables and of C files, in typed arguments."""

import ctypes
import pickle
import subprocess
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
    path = tmp_path / "third"
    path.write_text("float third(float v) { return v / 3; }")
    result = sweep.error(
        c=path, function="third", reference="as_float(x) / 3", rounding="up", inputs="1f..1.01f"
    )
    assert (result.exact, result.misrounded) == (True, 0)
    with pytest.raises(ValueError, match="input and an output"):
        sweep.histogram(c=path, function="third", csv=path)
    with pytest.raises(ValueError, match="onse"):
        sweep.histogram("curand", expect="onse == 0")


def test_a_result_is_false_when_its_check_fails() -> None:
    assert sweep.compare("x + x", "2 * x", inputs=range(4))
    assert not sweep.compare("x", "x + 1", inputs=range(4))
    third = {"reference": "v / 3", "arguments": "half v"}
    assert sweep.error("f16(v / 3)", **third)
    assert not sweep.error("f16(v * f16(1.0 / 3))", **third)
    assert not sweep.error("f16(v / 3)", exact=False, **third)
    assert sweep.error("f16(v * f16(1.0 / 3))", expect="max_ulp.error < 2", **third)


def test_a_callable_reference_gets_doubles_and_proves_no_count() -> None:
    def square(v: Any) -> Any:
        return v * v - 1

    result = sweep.error(square, reference=square, inputs=(1.0, 1.01))
    assert result.max_ulp is not None
    assert (round(result.max_ulp.error), result.exact) == (2046, False)
    assert "not exact" in result.warnings[0]
    with pytest.raises(AssertionError, match="exact = false"):
        sweep.error(np.sqrt, reference=np.sqrt, inputs=(1.0, 1.01), expect="misrounded == 0")


def test_whole_numbers_are_values_of_a_stated_argument() -> None:
    assert sweep.histogram("v", arguments="half v", inputs=(0, 10)).inputs == 0x4900
    assert sweep.histogram("x", inputs=(0, 10)).inputs == 10
    with pytest.raises(ValueError, match="values or bits"):
        sweep.histogram("v", arguments="half v", inputs=range(10))


def test_a_checkpoint_never_answers_for_an_edited_callable(tmp_path: Path) -> None:
    few = {"arguments": "uint8_t x", "checkpoint": tmp_path / "saved", "quiet": True}
    assert sweep.compare(lambda x: x, "x", **few)
    assert not sweep.compare(lambda x: x + 1, "x", **few)
    assert sweep.compare(lambda x: x, "x", fingerprint="1", **few)
    with pytest.raises(ValueError, match="fingerprint"):
        sweep.compare(lambda x: x + 1, "x", fingerprint="2", **few)


def test_a_rebuilt_library_is_swept_anew_and_a_crash_is_an_exception(tmp_path: Path) -> None:
    library = tmp_path / "f.so"

    def compare(body: str) -> sweep.Comparison:
        # The static variable of an inline function keeps a C++ library from being unloaded.
        code = "inline int& n() { static int n; return n; }"
        code += f'extern "C" int f(int x) {{ n() = x; return {body}; }}'
        command = ["c++", "-shared", "-fPIC", "-xc++", "-", "-o", library]
        subprocess.run(command, input=code, text=True, check=True)
        ctypes.CDLL(str(library))
        return sweep.compare("x", library=library, symbol="f", signature="int(int)", inputs=(0, 99))

    assert compare("n()")
    assert compare("n() + 1").differ == 99
    with pytest.raises(ValueError, match="crashed .* at x = 0x0000002a"):
        compare("x == 42 ? *(volatile int*)0 : x")
