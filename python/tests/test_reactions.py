"""SBML, the paths of a trace, and fractions from `check`."""

from fractions import Fraction
from pathlib import Path

import numpy as np

from statemill import markov


def test_paths_are_trials_by_times_by_species(examples: Path, tmp_path: Path) -> None:
    text, saved = (examples / "outbreak.xml").read_text(), tmp_path / "paths.csv"
    trace = markov.simulate(
        text, trace="all", within=30, points=4, trials=50, seed=1, save_paths=saved
    )
    assert trace.paths is not None and trace.paths.shape == (50, 4, 3)
    assert (trace.paths.sum(axis=2) == 200).all()
    np.testing.assert_allclose(trace.paths[:, :, 1].mean(axis=0), trace["ill"].mean)
    rows = np.loadtxt(saved, delimiter=",", skiprows=1)
    np.testing.assert_array_equal(rows[:, 2:].reshape(50, 4, 3), trace.paths)


def test_a_path_that_is_cut_off_ends_in_nan(examples: Path) -> None:
    trace = markov.simulate(
        examples / "gene.sm", trace="mrna", within=50, trials=9, paths=2, max_steps=5, seed=1
    )
    assert trace.paths is not None and len(trace.paths) == 2
    assert (trace.paths[:, 0] == 0).all() and np.isnan(trace.paths[:, -1]).all()


def test_exact_gives_a_fraction(examples: Path) -> None:
    bounded = 'P=? [ F{"transmissions"}<=8 "sent" ]'
    [result] = markov.check(examples / "retry.pm", bounded, exact=True)
    assert result.value == Fraction(19, 20) ** 8
