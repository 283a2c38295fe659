"""Life's results as values: pickled, compared, and packed from and to arrays."""

import _thread
import doctest
import pickle
import threading
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

from statemill import _life_patterns, life

R_PENTOMINO = [[0, 1, 1], [1, 1, 0], [0, 1, 0]]


@pytest.mark.parametrize("generations", [3, 500, "2^80"])
def test_a_universe_comes_back_from_a_pickle_and_goes_on(generations: int | str) -> None:
    end = life.run(R_PENTOMINO, generations)
    copy = pickle.loads(pickle.dumps(end))
    assert copy == end
    assert copy.origin == end.origin
    assert life.run(copy, 7) == life.run(end, 7)


def test_a_pickle_holds_bits_and_not_the_array() -> None:
    end = life.run(random=0.5, size=1000, edges="wrap", rule="/2/3", generations=2)
    cells = end.cells
    assert len(pickle.dumps(end)) < cells.size / 3
    assert np.array_equal(pickle.loads(pickle.dumps(end)).cells, cells)


def test_universes_with_one_summary_differ_by_their_cells() -> None:
    assert life.run([[1, 0], [0, 1]]) != life.run([[0, 1], [1, 0]])
    assert life.run(R_PENTOMINO, 99, engine="dense") == life.run(R_PENTOMINO, 99, engine="hashlife")


def test_any_array_of_states_is_kept_as_it_is() -> None:
    states = np.random.default_rng(1).integers(0, 200, (67, 131))
    for given in (states, states.T, states[::2, 1:], states > 99):
        assert np.array_equal(life.run(given, rule="/2/200", edges="dead").cells, given)


def test_a_start_is_a_pattern_or_a_density() -> None:
    with pytest.raises(ValueError, match="random="):
        life.run(generations=1)
    with pytest.raises(ValueError, match="random="):
        life.identify(R_PENTOMINO, random=0.5)
    with pytest.raises(ValueError, match='size="256x256"'):
        life.run(random=0.5)


def test_files_are_checked_before_the_run(tmp_path: Path) -> None:
    with pytest.raises(ValueError, match="plaintext"):
        life.run([[1, 1]], "2^100", rule="/2/3", output=tmp_path / "end.cells")
    with pytest.raises(ValueError, match="checkpoint="):
        life.run([[1]], checkpoint=tmp_path / "a", population=tmp_path / "a.csv")
    assert not list(tmp_path.iterdir())


def test_a_run_saves_counts_films_and_checkpoints(tmp_path: Path) -> None:
    table, film = tmp_path / "counts.csv", tmp_path / "run.gif"
    life.run(R_PENTOMINO, 2, population=table, every=1, output=[film], picture_size=(40, 30))
    assert table.read_text() == "generation,population\n0,5\n1,6\n2,7\n"
    assert film.read_bytes().startswith(b"GIF89a")
    first, second = (
        life.run(random=0.5, size=64, generations=9, checkpoint=tmp_path / "soup") for _ in range(2)
    )
    assert first == second


def test_a_pattern_is_the_same_from_every_source(tmp_path: Path) -> None:
    glider = life.Pattern("bo$2bo$3o!")
    (tmp_path / "glider.rle").write_text(glider.rle)
    for source in (glider, glider.rle, glider.cells, ".O\n..O\nOOO", tmp_path / "glider.rle"):
        assert life.Pattern(source) == glider
        assert life.run(source, 4).pattern == glider.shift(1, 1)
    assert life.identify(life.Pattern("xq4_153")).apgcode == "xq4_153"
    assert len({glider, pickle.loads(pickle.dumps(glider)), glider.shift(np.int8(1), 0)}) == 2
    assert repr(glider.shift(0, -7)) == "<Pattern bo$2bo$3o! at (0, -7) in B3/S23>"
    with pytest.raises(ValueError, match="No such file"):
        life.Pattern("missing.rle")


def test_patterns_turn_and_combine_as_arrays_and_sets_do() -> None:
    pattern = life.Pattern(states := [[1, 2, 0], [0, 1, 1]], rule="/2/3")
    assert np.array_equal(pattern.rotate(), np.rot90(states, -1))
    assert np.array_equal(pattern.flip("y"), np.flipud(states))
    moved = pattern.shift(9, 0)
    assert (pattern | moved) - moved == (pattern | moved) & pattern == pattern
    assert not pattern ^ pattern
    assert life.run(pattern | moved).rule == "/2/3"
    with pytest.raises(ValueError, match="cannot be combined"):
        pattern | life.Pattern("o!", rule="HighLife")


def test_a_note_is_a_warning_and_a_part_of_the_result() -> None:
    with pytest.warns(UserWarning, match="no `!`") as heard:
        end = life.run("x = 3, y = 1\n3o", 1)
    assert end.warnings == [str(warning.message) for warning in heard]


def test_choices_of_engine_go_to_the_log(caplog: pytest.LogCaptureFixture) -> None:
    with caplog.at_level("INFO", "statemill"):
        life.run(R_PENTOMINO, "2^60")
    assert "HashLife" in caplog.text


def test_a_search_takes_lists_and_files_of_patterns(tmp_path: Path) -> None:
    block = life.Pattern("2o$2o!")
    gliders = [life.Pattern("bo$2bo$3o!").shift(x, -9) for x in range(-16, 0)]
    haul = life.search(patterns=[[block], gliders], find=["glider"])
    assert (haul.soups, haul.patterns, haul.soup(3)) == (16, [1, 16], block | gliders[3])
    assert pickle.loads(pickle.dumps(haul)).soup(3) == haul.soup(3)
    assert life.search(patterns=[block | glider for glider in gliders]).census == haul.census
    file = tmp_path / "gliders.rle"
    file.write_text("".join(glider.rle for glider in gliders))
    assert life.search(patterns=[block, file], find="glider") == haul
    with pytest.raises(ValueError, match=r"gliders\.rle"):
        life.search(patterns=file, output=file)
    assert life.search(1, root="k_").soup(7) == life.run(soup="k_7").pattern


def test_an_interrupted_search_keeps_its_census(tmp_path: Path) -> None:
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt) as raised:
        life.search("1e12", output=tmp_path / "a.csv")
    part = vars(raised.value)["partial"]
    assert part.census == life.search(part.soups, root=part.root).census
    assert f'root="{part.root}" first={part.soups}' in raised.value.__notes__[0]
    assert [path.name for path in tmp_path.iterdir()] == ["a.partial.csv"]


@pytest.mark.parametrize("module", [life, _life_patterns])
def test_the_examples_in_the_docstrings(module: ModuleType) -> None:
    failed, attempted = doctest.testmod(module)
    assert attempted > 0 == failed


def test_a_census_shows_as_a_table() -> None:
    ash = life.census(R_PENTOMINO)
    assert ash.to_frame().iloc[0].tolist() == ["xs4_33", "block", 8, 8 / 25]
    assert "<td>xq4_153</td><td>glider</td><td>6</td>" in ash._repr_html_()
    assert "did not settle" in life.census(R_PENTOMINO, 9)._repr_html_()
