"""Decision processes from arrays, and policies as frames."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray
from scipy import sparse

from statemill import markov

UPKEEP = Path(__file__).parents[2] / "examples" / "upkeep.csv"
DISCOUNTED = "Rmax=? [ Cdiscount=0.9 ]"


def best_value(moves: NDArray[np.float64], rewards: NDArray[np.float64]) -> float:
    """The first state's, from every policy. The axes are state, action and next state."""
    states = np.arange(len(moves))
    return max(
        np.linalg.solve(np.eye(len(moves)) - 0.9 * moves[states, own], rewards[states, own])[0]
        for own in itertools.product(range(moves.shape[1]), repeat=len(moves))
    )


@pytest.mark.parametrize("seed", range(3))
def test_every_form_of_arrays_gives_the_value_of_the_best_policy(seed: int) -> None:
    random = np.random.default_rng(seed)
    moves, rewards = random.dirichlet([0.5] * 4, (4, 3)), random.normal(size=(4, 3))
    by_action = moves.transpose(1, 0, 2)
    pairs = np.indices((4, 3)).reshape(2, -1)
    for process in [
        markov.Chain.from_quantecon(rewards, moves),
        markov.Chain.from_quantecon(
            rewards.ravel(), sparse.csr_array(moves.reshape(12, 4)), *pairs
        ),
        markov.Chain.from_mdptoolbox(by_action, rewards),
        markov.Chain.from_mdptoolbox(list(map(sparse.csr_matrix, by_action)), rewards),
        markov.Chain.from_mdptoolbox(by_action, np.repeat(rewards.T[..., None], 4, axis=2)),
    ]:
        (found,) = markov.check(process, DISCOUNTED, start=0, find_policy=True)
        assert found.value == pytest.approx(best_value(moves, rewards), rel=1e-9)
        (followed,) = markov.check(process, "R=? [ Cdiscount=0.9 ]", start=0, policy=found.policy)
        assert followed.value == pytest.approx(found.value, rel=1e-9)


def test_a_policy_is_a_frame_that_can_be_edited_and_followed(tmp_path: Path) -> None:
    saved = tmp_path / "plan.csv"
    (best,) = markov.check(
        UPKEEP, "Rmax=? [ S ]", start="good", find_policy=True, save_policy=saved
    )
    assert best.value == pytest.approx(75)
    assert best.policy.to_csv(index=False, lineterminator="\n") == saved.read_text()
    lazy = best.policy.assign(action=["run", "run", "run", "replace"])
    (followed,) = markov.check(UPKEEP, "R=? [ S ]", start="good", policy=lazy)
    assert followed.value == pytest.approx(1400 / 37)
    walk = {"start": "good", "target": "failed", "policy": lazy}
    assert markov.solve(UPKEEP, **walk).mean_steps == pytest.approx(17.5)
    assert markov.simulate(UPKEEP, trials=10_000, **walk).steps.mean == pytest.approx(17.5, rel=0.1)


def test_what_is_no_process_or_no_policy_is_refused() -> None:
    with pytest.raises(ValueError, match="needs a policy"):
        markov.simulate(UPKEEP, start="good", target="failed")
    with pytest.raises(ValueError, match="worn"):
        markov.check(UPKEEP, "R=? [ S ]", start="good", policy="state,action\ngood,run\n")
    with pytest.raises(ValueError, match="sum"):
        markov.Chain.from_mdptoolbox([[[0.5, 0.2], [0, 1]]], [1, 2])
