"""Censuses of patterns and of soups."""

from pathlib import Path

import numpy as np
import pytest

from statemill import life


def test_a_census_takes_cells_a_run_or_a_code() -> None:
    r_pentomino = np.array([[0, 1, 1], [1, 1, 0], [0, 1, 0]])
    ash = life.census(r_pentomino)
    assert (ash.lifespan, ash.population, ash.census["xq4_153"]) == (1103, 116, 6)
    assert ash.names["xq4_153"] == "glider"
    assert life.census(life.run(r_pentomino, 1000)).census == ash.census
    assert life.census(apgcode="xp15_4r4z4r4").census == {"xp15_4r4z4r4": 1}
    cut_short = life.census(r_pentomino, 1000).unsettled
    assert cut_short is not None
    assert cut_short.cause == "generations"


def test_a_find_can_be_replayed(tmp_path: Path) -> None:
    files = [tmp_path / "census.csv", tmp_path / "census.html"]
    haul = life.search(20, symmetry="D2_x", output=files, checkpoint=tmp_path / "saved")
    assert life.search(20, symmetry="D2_x", checkpoint=tmp_path / "saved") == haul
    for code, indices in haul.samples.items():
        assert code in life.census(soup=f"{haul.root}{indices[0]}", symmetry="D2_x").census
        assert all(code in file.read_text() for file in files)


def test_an_unsettled_soup_says_what_is_known() -> None:
    [soup] = life.search(1, root="k_statemill", first=80777).unsettled
    assert (soup.index, soup.cause, soup.period) == (80777, "linear-growth", 144)


def test_mistakes_are_named() -> None:
    with pytest.raises(ValueError, match="explosive"):
        life.search(rule="B2/S")
    with pytest.raises(ValueError, match="either"):
        life.census(soup="k_1", apgcode="xs4_33")
    with pytest.raises(ValueError, match="shape of a soup"):
        life.run(apgcode="xs4_33", symmetry="C1")
    with pytest.raises(ValueError, match="D8_4"):
        life.identify(soup="k_1", symmetry="D16")
