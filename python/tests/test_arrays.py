"""Arrays in, arrays out, and ordinary exceptions."""

import _thread
import math
import pickle
import threading
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from statemill import life, markov, sweep, sync

GLIDER = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
RUIN = np.array([[1, 0, 0, 0], [0.5, 0, 0.5, 0], [0, 0.5, 0, 0.5], [0, 0, 0, 1]])


def test_a_torus_matches_numpy() -> None:
    start = cells = (np.random.default_rng(1).random((70, 37)) < 0.4).T
    for _ in range(9):
        total = sum(
            np.roll(cells, (y, x), (0, 1)).astype(int) for y in (-1, 0, 1) for x in (-1, 0, 1)
        )
        cells = (total == 3) | (cells & (total == 4))
    assert np.array_equal(life.run(start, 9, edges="wrap").cells, cells)
    assert np.array_equal(life.run(life.run(start, 4, edges="wrap"), 5), cells)


def test_a_glider_travels_and_shows_as_a_picture() -> None:
    far = life.run(GLIDER, "2^72")
    assert (far.cells.tolist(), far.origin) == (GLIDER, (2**70, 2**70))
    assert far._repr_png_().startswith(b"\x89PNG")
    assert life.identify(GLIDER).apgcode == "xq4_153"
    assert life.run([[1]], 1).cells.tolist() == [[0]]


@pytest.mark.parametrize(
    "matrix", [RUIN, RUIN.tolist(), sparse.csr_array(RUIN), sparse.coo_matrix(RUIN)]
)
def test_every_kind_of_matrix_is_a_chain(matrix: markov.Chain) -> None:
    assert markov.solve(matrix, start=1, target=3, exact=True).hit_probability == Fraction(1, 3)
    assert markov.solve(matrix, start=1, target=3).mean_steps == math.inf
    ends = markov.solve(matrix, start=1, target=[0, 3], rewards=[0, 3, 0, 0])
    assert (ends.mean_steps, ends.mean_reward) == pytest.approx((2, 4))


def test_a_fit_is_a_matrix_and_a_chain() -> None:
    fit = markov.fit([["a, b", "a, b", "c"], ["a, b", "c"]])
    assert fit.matrix.tolist() == [[1 / 3, 2 / 3], [0, 1]]
    with pytest.warns(UserWarning, match="absorbing"):
        assert markov.solve(fit, start="a, b", target="c", exact=True).mean_steps == Fraction(3, 2)


def test_a_batch_of_tables_gives_an_array_of_lengths() -> None:
    tables = sync.generate("random", 6, count=1e3, seed=1)
    solutions = sync.solve(tables)
    assert solutions.histogram == sync.sample(6, 1000, seed=1).histogram
    assert solutions.lengths.tolist() == [
        -1 if each.word is None else len(each.word) for each in solutions
    ]
    slow = sync.solve(tables, min_length=8)
    assert slow.indices.tolist() == np.flatnonzero(solutions.lengths >= 8).tolist()
    assert sync.verify(tables[slow.indices[-1]], slow[-1].word or []).synchronizes
    assert sync.solve(sync.census(4).slowest).lengths.tolist() == [9, 9]


def test_a_sweep_has_counts_witnesses_and_expectations() -> None:
    last = range(2**32 - 1000, 2**32)
    result = sweep.histogram("curand", inputs=last, bins=2, range=(-1, 3))
    assert result.counts.tolist() == [872, 128]
    assert "first_one=0xffffff80" in repr(result)
    assert pickle.loads(pickle.dumps(result)) == result != sweep.histogram("curand", inputs=last)
    assert sweep.histogram("-1.0f / x", inputs=range(9)).min == -math.inf
    with pytest.raises(AssertionError, match="0xffffff80"):
        sweep.histogram(preset="curand", inputs=last, expect="ones == 0")


def test_bad_input_raises(tmp_path: Path) -> None:
    for call, message in [
        (lambda: life.run([[0.5]], 1), "whole numbers"),
        (lambda: life.run([[2]], 1), "state 2"),
        (lambda: life.run(tmp_path / "missing.rle", 1), "missing.rle"),
        (lambda: markov.solve(RUIN[:3]), "square"),
        (lambda: markov.solve(RUIN.T, start=1, target=0), "transpose"),
        (lambda: sync.solve([[0, -1]]), "whole numbers"),
        (lambda: sync.solve([[[0, 0]], [[0, 1]]]), r"tables\[1\]: target 1"),
        (lambda: sweep.histogram("x +"), "column 4"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="thread"):
        sync.census(3, thread=1)
    with pytest.raises(RuntimeError, match="(?i)gpu"):
        sync.census(3, device="gpu:99")


def test_a_call_lets_other_threads_run_and_hears_ctrl_c() -> None:
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        sync.census(10, device="cpu")
