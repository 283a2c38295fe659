"""Results as a notebook shows them."""

import copy
import doctest
import pickle
from pathlib import Path

import numpy as np
import pytest

from statemill import _markov_fit, life, markov, sweep

COIN = [[0.5, 0.5], [0, 1]]


def test_the_examples_of_sweep_and_fit_hold() -> None:
    results = doctest.testmod(sweep)
    assert results.attempted >= 10 and not results.failed
    [example] = doctest.DocTestFinder().find(_markov_fit.fit, module=False)
    assert not doctest.DocTestRunner().run(example).failed


def test_an_error_plot_has_the_signed_error_at_each_sampled_input() -> None:
    errors = sweep.error("v / 3.0f", reference="v / 3", arguments="float v", inputs=(1.0, 1.01))
    inputs, plotted = np.array(errors._chart["layers"][0][1]["Dots"]).T
    thirds = inputs.astype(np.float32) / np.float32(3)
    assert len(set(inputs)) == 4096 and plotted.min() < -0.3 and plotted.max() > 0.3
    assert plotted == pytest.approx((thirds - inputs / 3) / np.spacing(thirds), abs=1e-6)
    assert "4,096 of the 83,887 inputs" in pickle.loads(pickle.dumps(errors)).plot().svg


def test_a_plot_takes_a_size(tmp_path: Path) -> None:
    counts = sweep.histogram("x % 4", inputs=range(100), bins=4, range=(0, 4))
    assert 'width="640" height="400"' in counts.plot(tmp_path / "a.svg", size=(640, 400)).svg
    assert counts.to_frame().to_numpy().tolist() == [[n, n + 1, 25] for n in range(4)]
    with pytest.raises(ValueError, match="not a size"):
        counts.plot(size=(1, 1))


def test_a_later_plot_is_the_one_that_the_job_would_save(tmp_path: Path) -> None:
    saved = tmp_path / "a.svg"
    markov.solve(COIN, start=0, target=1, within=range(5), plot=saved)
    assert markov.solve(COIN, start=0, target=1, within=range(5)).plot().svg == saved.read_text()
    life.run("3o$o!", 9, population=[saved])
    assert life.run("3o$o!", 9, every=1).plot().svg == saved.read_text()
    trials = markov.simulate(COIN, start=0, target=1, trials=99, seed=1, distribution=True)
    assert "until a hit" in trials.plot().svg
    with pytest.raises(ValueError, match="nothing to plot"):
        markov.simulate(COIN, start=0, target=1, trials=99, seed=1).plot()


def test_a_result_shows_its_fields_as_text() -> None:
    assert "x &lt; 2" in sweep.compare("x < 2", "x < 3", inputs=range(9))._repr_html_()
    assert "<img" in life.run("3o!", 1)._repr_html_()


def test_a_pickle_without_the_later_fields_opens() -> None:
    result = sweep.compare("x", "x", inputs=range(4))
    older = copy.copy(result)
    del vars(older)["warnings"]
    assert pickle.loads(pickle.dumps(older)) == result
    assert repr(result).startswith("Comparison(functions=")
