"""What all calls share: keywords, errors, warnings, files and progress."""

import copy
import io
import pickle
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from aalpy import MealyMachine, MooreMachine

import statemill
from statemill import _call, sync


def test_a_keyword_takes_any_spelling_of_its_value() -> None:
    plain = sync.sample(5, 1024, seed=1)
    for count in ["2^10", 1024.0, np.int8(32) * np.int64(32), np.float32(1024), Fraction(1024)]:
        assert sync.sample(np.array(5), count, seed=np.uint8(1), threads=np.int32(1)) == plain


def test_errors_name_keywords_and_limits_have_their_own_kind() -> None:
    with pytest.raises(ValueError, match="^count: `1.5` is not a whole number"):
        sync.sample(5, 1.5)
    with pytest.raises(ValueError, match="^time_limit: `soon`"):
        sync.solve([[0]], time_limit="soon")
    with pytest.raises(ValueError, match="letters= and count= are for random"):
        sync.generate("cerny", 4, count=2)
    with pytest.raises(TypeError, match="strongly_conected"):
        sync.census(3, strongly_conected=False)
    with pytest.raises(statemill.LimitError) as raised:
        sync.generate("random", 10**5)
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), ValueError)


def test_a_warning_points_at_the_caller_unless_it_is_quiet(
    recwarn: pytest.WarningsRecorder,
) -> None:
    partial = [[1, None], [0, 0]]
    assert sync.solve(partial, quiet=True)[0].synchronizing is False
    assert not recwarn
    sync.solve(np.ma.masked_less([[1, -1], [0, 0]], 0))
    [warning] = recwarn
    assert "`0` has none on `1`" in str(warning.message)
    assert warning.filename == __file__


def test_solutions_travel() -> None:
    tables = sync.generate("random", 7, count=50, seed=1)
    solutions = sync.solve(tables)
    assert pickle.loads(pickle.dumps(solutions)) == solutions == copy.deepcopy(solutions)
    assert solutions != sync.solve(tables[::-1])


def test_an_output_is_never_an_input(tmp_path: Path) -> None:
    path = tmp_path / "tables.txt"
    path.write_text("1 1\n0\n")
    with pytest.raises(ValueError, match="both an input and an output"):
        sync.solve(path, min_length=5, output=path)
    with pytest.raises(ValueError, match="both the checkpoint and an output"):
        sync.census(3, csv=path, checkpoint=path)
    assert path.read_text() == "1 1\n0\n"


def test_a_job_without_a_seed_resumes_with_its_checkpoints(tmp_path: Path) -> None:
    first, second = (sync.sample(5, 100, checkpoint=tmp_path / "saved") for _ in range(2))
    assert first == second


def test_a_learned_machine_is_taken_as_it_is() -> None:
    machine = MealyMachine.from_state_setup(
        {"off": {"press": ("click", "on")}, "on": {"press": ("clack", "off")}}
    )
    assert sync.homing(machine).word == ["press"]
    assert sync.solve(machine)[0].unmergeable == ("off", "on")
    dial = MooreMachine.from_state_setup(
        {"a": (0, {"turn": "b"}), "b": (0, {"turn": "c"}), "c": (1, {"turn": "a"})}
    )
    assert sync.homing(dial).word == ["turn"]


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_shows_in_a_terminal(is_terminal: bool, monkeypatch: pytest.MonkeyPatch) -> None:
    class Screen(io.StringIO):
        def isatty(self) -> bool:
            return is_terminal

    monkeypatch.setattr(sys, "stderr", screen := Screen())
    monkeypatch.setattr(_call, "_QUIET_SECONDS", 0)
    sync.sample(16, 1e6, seed=1, device="cpu", threads=1)
    assert (" automata in " in screen.getvalue()) == is_terminal


def test_a_tail_is_a_batch_that_can_be_solved_and_saved(tmp_path: Path) -> None:
    census = sync.census(4, letters=3, min_length=8, output=tmp_path / "tail.dot")
    assert census.histogram == {8: 72, 9: 11}
    assert sync.solve(census.tail).histogram == census.histogram
    assert sync.solve(tmp_path / "tail.dot").histogram == census.histogram
    assert sync.census(4, min_length=10).slowest.shape == (0, 4, 2)
