"""Chains that are built once, frames, and studies."""

import doctest
import pickle
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from statemill import markov

STATES = ["good", "worn", "failed"]
WEAR = pd.DataFrame([[0.9, 0.08, 0.02], [0.1, 0.7, 0.2], [0, 0, 1]], index=STATES, columns=STATES)
MEAN = Fraction(190, 11)


def mean(
    chain: object, start: object = "good", target: object = "failed", **more: object
) -> object:
    return markov.solve(
        chain, start=start, target=target, exact=True, quiet=True, **more
    ).mean_steps


def test_labels_name_states_and_other_whole_numbers_are_positions() -> None:
    assert mean(WEAR[STATES[::-1]]) == mean(WEAR, 0, 2) == mean(WEAR.reset_index(drop=True)) == MEAN
    assert mean(WEAR.set_axis([1, 2, 3]).set_axis([1.0, 2.0, 3.0], axis=1), 1, 3) == MEAN
    edges = WEAR.stack().rename_axis(["from", "to"]).reset_index(name="probability")
    assert mean(edges) == MEAN
    renamed = edges.set_axis(["a", "b", "c"], axis=1)
    assert mean(renamed, columns={"from": "a", "to": "b", "probability": "c"}) == MEAN


def test_a_crosstab_may_have_margins_and_lack_its_absorbing_row() -> None:
    now = np.repeat(STATES[:2], 100)
    later = np.repeat(STATES * 2, [90, 8, 2, 10, 70, 20])
    assert mean(pd.crosstab(now, later, margins=True), normalize=True) == MEAN
    assert mean(pd.crosstab(now, later, margins=True, normalize="index")) == MEAN


def test_fractions_stay_exact() -> None:
    p = Fraction(123456789011, 999999999989)
    assert mean([[1 - p, p], [0, 1]], 0, 1) == 1 / p
    assert (
        mean(pd.DataFrame([[1 - p, p], [0, 1]], index=["a", "b"], columns=["a", "b"]), "a", "b")
        == 1 / p
    )


def test_rewards_and_starts_go_by_label_or_by_position() -> None:
    chain = markov.Chain(WEAR)
    for rewards in [pd.Series({"worn": 1, "good": 11}), {"good": 11, 1: 1}, [11, 1, 0]]:
        solution = markov.solve(chain, start="good", target="failed", rewards=rewards, exact=True)
        assert solution.mean_reward == Fraction(1690, 11)
    assert mean(chain, {"good": 0.5, "failed": 0.5}) == mean(chain, [0.5, 0, 0.5]) == MEAN / 2
    with pytest.raises(ValueError, match="no state `Good`"):
        mean(chain, rewards={"Good": 1})


def test_a_chain_outlives_its_file_and_travels(examples: Path, tmp_path: Path) -> None:
    model = tmp_path / "pumps.sm"
    model.write_text((examples / "pumps.sm").read_text())
    chain = markov.Chain(model, const={"repair_hours": 48, "crews": 1}, rewards="cost")
    with pytest.raises(ValueError, match=r"input|\.sm"):
        markov.describe(chain, dot=model)
    model.unlink()
    copy = pickle.loads(pickle.dumps(chain))
    assert (len(copy), copy.is_continuous, copy.states[0]) == (5, True, "up=4")
    solution = markov.solve(chain, target="down", within=0.5)
    assert (
        pickle.loads(pickle.dumps(solution))
        == solution
        == markov.solve(copy, target="down", within=0.5)
    )
    assert markov.solve(chain, target="down", const={"crews": 2}).mean_time > solution.mean_time
    with pytest.raises(ValueError, match="normalize"):
        markov.describe(chain, normalize=True)


def test_the_examples_in_the_docstrings_hold() -> None:
    results = doctest.testmod(markov)
    assert results.attempted > 12 and not results.failed


def test_a_chain_gives_back_its_matrix() -> None:
    assert markov.Chain(WEAR).matrix.toarray().tolist() == WEAR.to_numpy().tolist()
    generator = [[-3, 1, 2], [4, -4, 0], [0, 0, 0]]
    assert markov.Chain(generator, rates=True).matrix.toarray().tolist() == generator


def test_chosen_rewards_are_never_passed_over_for_the_first() -> None:
    model = """dtmc module m x : bool; [] true -> (x'=true); endmodule
        rewards "a" true : 1; endrewards rewards "b" true : 2; endrewards"""
    assert markov.check(model, "R=? [ F x ]", rewards="a")[0].value == 1
    with pytest.raises(ValueError, match='R{"b"}'):
        markov.check(model, "R=? [ F x ]", rewards="b")


def test_a_chain_warns_once() -> None:
    with pytest.warns(UserWarning, match="absorbing"):
        chain = markov.Chain(WEAR.iloc[:2])
    with warnings.catch_warnings(action="error"):
        description = markov.describe(chain)
    assert description.stationary_series.to_dict() == {"good": 0, "worn": 0, "failed": 1}
    assert "absorbing" in description.warnings[0]


def test_a_verdict_is_false_unless_it_holds() -> None:
    likely, unlikely = 'P>=0.9 [ F "failed" ]', 'P>=0.9 [ F<=2 "failed" ]'
    assert markov.check(WEAR, [likely, 'P=? [ G "good" ]'], start="good")
    assert not markov.check(WEAR, [likely, unlikely], start="good")
    assert markov.simulate(WEAR, property=likely, start="good", seed=1)
    assert not markov.simulate(WEAR, property=[likely, unlikely], start="good", seed=1)
    assert not markov.simulate(WEAR, property=likely, start="good", trials=3, seed=1)


def test_what_trials_cannot_know_is_left_open() -> None:
    test = 'T<=30 [ F "failed" ]'
    with pytest.raises(ValueError, match="reward_range"):
        markov.simulate(WEAR, property=test, start="good")
    assert markov.simulate(WEAR, property=test, start="good", reward_range=(0, 1000), seed=1)
    cut = markov.simulate(
        WEAR, start="good", target="failed", max_steps=5, trace="good", within=8, points=3, seed=1
    )
    assert cut.steps.high == np.inf
    assert np.isnan(cut.trace["good"].quantiles[2]).all()
    assert cut.trace["good"].low[2] < np.linalg.matrix_power(WEAR, 8)[0, 0]


def test_studies_are_frames(examples: Path, tmp_path: Path) -> None:
    constants = {"repair_hours": np.array([24, 48.5]), "crews": 1, "T": "0:500:1000"}
    results = markov.check(
        examples / "pumps.sm",
        'P=? [ F<=T "down" ]',
        const=constants,
        csv=tmp_path / "risk.csv",
        plot=tmp_path / "risk.svg",
    )
    frame = results.to_frame()
    saved = pd.read_csv(tmp_path / "risk.csv", float_precision="round_trip")
    columns = ["repair_hours", "T", "value"]
    assert frame[columns].to_numpy().tolist() == saved[columns].to_numpy().tolist()
    assert frame["T"].tolist() == [0, 500, 1000] * 2
    assert "T=500" in (tmp_path / "risk.svg").read_text()

    by_year = markov.solve(WEAR, start="all", target="failed", within=range(1, 4)).to_frame()
    table = by_year.pivot(index="start", columns="within", values="within_probability")
    assert table.loc[STATES, 3].tolist() == pytest.approx(np.linalg.matrix_power(WEAR, 3)[:, 2])

    trials = markov.simulate(
        WEAR, start="good", property='P=? [ F<=K "failed" ]', const={"K": [1, 3]}, seed=1
    ).to_frame()
    truth = table.loc["good", [1, 3]].tolist()
    assert trials["hit_probability_estimate"].tolist() == pytest.approx(truth, abs=0.004)


def test_a_generator_has_its_vector_and_its_paths() -> None:
    generator = np.array([[-1, 1], [3, -3]])
    with pytest.raises(ValueError, match="rates=True"):
        markov.describe(generator)
    assert markov.describe(generator, rates=True).stationary_vector == pytest.approx([0.75, 0.25])
    [path] = markov.walk(generator, rates=True, start=0, within=5, seed=1)
    assert len(path.times) == len(path.states) > 1 and 0 < path.times[-1] <= 5


def test_a_chain_comes_back_from_unaligned_buffers() -> None:
    buffers: list[pickle.PickleBuffer] = []
    data = pickle.dumps(markov.Chain([[0.75, 0.25], [0, 1]]), 5, buffer_callback=buffers.append)
    assert buffers
    shifted = [memoryview(b"\0" + buffer.raw())[1:] for buffer in buffers]
    assert markov.solve(pickle.loads(data, buffers=shifted), start=0, target=1).mean_steps == 4
