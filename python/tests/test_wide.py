"""Sweeps of more than 32 bits, samples, and searches for constants."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from statemill import sweep


def test_each_argument_has_its_own_inputs() -> None:
    result = sweep.compare(
        "a / b",
        lambda a, b: a * (np.float32(1) / b),
        arguments="float a, float b",
        inputs={"a": (3.0, 3.00001), "b": (1.5, 1.5001)},
    )

    def floats(start: float, end: float) -> np.ndarray:
        bits = np.array([start, end], np.float32).view(np.uint32)
        return np.arange(*bits, dtype=np.uint32).view(np.float32)

    a, b = np.meshgrid(floats(3.0, 3.00001), floats(1.5, 1.5001))
    assert result.exhaustive
    assert (result.inputs, result.differ) == (a.size, np.count_nonzero(a / b != a * (1 / b)))


def test_a_range_of_a_float_is_refused() -> None:
    with pytest.raises(ValueError, match="values or bits"):
        sweep.compare(
            "a", "b", arguments="float a, float b", inputs={"a": range(9), "b": (1.0, 2.0)}
        )


def test_samples_of_doubles_prove_nothing() -> None:
    result = sweep.error(np.sqrt, reference="sqrt(v)", arguments="double v", samples=1000, seed=1)
    assert not result.exhaustive
    assert result.misrounded == 0
    assert not result.correctly_rounded
    assert 0.49 < result.max_ulp.error <= 0.5
    assert pickle.loads(pickle.dumps(result)) == result


def test_known_cases_are_tried(tmp_path: Path) -> None:
    cases = tmp_path / "cases.txt"
    cases.write_text("123456789012345\n")
    functions = ["n", "n == 123456789012345 ? 0 : n"]
    assert sweep.compare(*functions, arguments="uint64_t n", samples=100, seed=1).differ == 0
    result = sweep.compare(
        *functions, arguments="uint64_t n", samples=100, seed=1, inputs_from=cases
    )
    assert result.differ == 1
    assert result.witnesses[result.first_difference] == {"n": 123456789012345}


def test_the_least_of_the_best_constants_wins() -> None:
    result = sweep.compare(
        "x / 7", "x * K >> 11", inputs=range(200), vary={"K": range(400)}, minimize="differ"
    )
    x = np.arange(200)
    wrong = [np.count_nonzero(x // 7 != x * constant >> 11) for constant in range(400)]
    assert (result.best, result.differ) == ({"K": np.argmin(wrong)}, min(wrong))
    assert result.candidates == 400


def test_rises_and_falls_are_counted() -> None:
    result = sweep.histogram("x % 10", inputs=range(100), monotonic=True)
    assert (result.rises, result.falls) == (90, 9)
