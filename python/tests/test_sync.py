"""Automata in the forms that a notebook has them."""

import _thread
import doctest
import pickle
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from statemill import sync

CERNY = pd.DataFrame({"a": [1, 2, 3, 0], "b": [0, 1, 2, 0]})


def test_the_examples_in_the_docstrings_hold() -> None:
    results = doctest.testmod(sync)
    assert results.attempted > 6 and not results.failed


def test_a_frame_names_its_states_and_letters() -> None:
    named = CERNY.rename(index=dict(enumerate("pqrs")))
    from_one = (CERNY + 1).set_index(CERNY.index + 1)
    for frame in CERNY[::-1], named, named.replace(dict(enumerate("pqrs")))[::-1], from_one:
        assert sync.solve(frame)[0].word == [*"baaabaaab"]
    assert sync.solve(CERNY.set_axis([1, 0], axis=1))[0].word == [0, 1, 1, 1, 0, 1, 1, 1, 0]
    assert sync.solve(pd.DataFrame({"a": [1, 1], "b": [np.nan, 0]}))[0].word == ["a"]
    with pytest.raises(ValueError, match="not in the frame's index"):
        sync.solve(CERNY[:3])


def test_a_word_comes_back_in_the_machines_own_symbols() -> None:
    one, two = (SimpleNamespace(state_id=name) for name in "12")
    one.transitions, two.transitions = {7: two, ("go", 1): two}, {7: one, ("go", 1): two}
    machine = SimpleNamespace(states=[one, two], initial_state=one)
    word = sync.solve(machine)[0].word
    assert word == [("go", 1)]
    assert sync.verify(machine, word) and not sync.verify(machine, [7])


def test_a_word_ends_in_the_state_that_was_asked_for() -> None:
    free, bound = sync.solve(CERNY)[0], sync.solve(CERNY, to=2)[0]
    assert (free.length, free.final_state, bound.length, bound.final_state) == (9, "0", 11, "2")


def test_a_homing_sequence_has_its_table_in_the_machines_own_outputs() -> None:
    one, two = (SimpleNamespace(state_id=name, output_fun={7: int(name)}) for name in "12")
    one.transitions, two.transitions = {7: two}, {7: one}
    table = sync.homing(SimpleNamespace(states=[one, two], initial_state=one)).to_frame()
    assert table.to_dict("list") == {"outputs": [[1], [2]], "final_state": ["2", "1"]}


def test_a_list_may_mix_sizes_and_be_sliced() -> None:
    solutions = sync.solve([sync.generate("cerny", 3)[0], CERNY, [[0], [1]], sync.generate("kari")])
    assert solutions.lengths.tolist() == [4, 9, -1, 25]
    assert [bool(solution) for solution in solutions[1:3]] == [True, False]
    assert solutions.to_frame().loc[1, "word"] == [*"baaabaaab"]


def test_a_drawing_in_doubt_takes_a_keyword() -> None:
    text = 'digraph { p -> q [label="a | b"]; q -> q [label=a]; q -> p [label=b] }'
    with pytest.raises(ValueError, match='labels="sets"'):
        sync.solve(text)
    assert sync.solve(text, labels="sets")[0].word == ["a"]
    with pytest.warns(UserWarning, match="defined transitions"):
        assert "defined transitions" in sync.solve(text, labels="literal").warnings[0]


def test_a_census_is_a_table_and_a_plot(tmp_path: Path) -> None:
    census = pickle.loads(pickle.dumps(sync.census(3, plot=tmp_path / "job.svg")))
    assert census.to_frame()["automata"].sum() + census.non_synchronizing == 74
    assert census.plot(tmp_path / "later.png").svg == (tmp_path / "job.svg").read_text()
    assert (tmp_path / "later.png").read_bytes().startswith(b"\x89PNG")
    assert "&lt;b&gt;" in sync.solve(CERNY.rename(columns={"b": "<b>"}))._repr_html_()


def test_an_interrupted_homing_search_keeps_its_word() -> None:
    targets = np.random.default_rng(1).integers(300, size=(300, 2))
    edges = (f'{a} -> {b} [label="{x}/0"];' for (a, x), b in np.ndenumerate(targets))
    threading.Timer(1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt) as raised:
        sync.homing("digraph {" + "".join(edges) + "}")
    found = vars(raised.value)["partial"]
    assert len(found.word) == found.length > found.lower_bound
