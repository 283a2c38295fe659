"""Frames, series and arrays as observations and as chains."""

from typing import Any

import numpy as np
import pandas as pd
import pytest

from statemill import markov

DAYS = pd.to_datetime(["2024-01-05", "2024-01-04", "2024-01-03", "2024-01-02", "2024-01-01"])


def steps(fit: markov.Fit) -> list[str]:
    return sorted(f"{fit.states[a]}>{fit.states[b]}" for a, b, n in fit.counts for _ in range(n))


@pytest.mark.parametrize(
    "sequences",
    [
        pd.Series(["sun", "rain", None, "sun", "sun"]),
        pd.Series(["sun", "rain", pd.NA, "sun", "sun"], dtype="string"),
        pd.Series(["sun", "rain", None, "sun", "sun"], dtype="category"),
        pd.Series(["sun", "sun", pd.NaT, "rain", "sun"], index=DAYS),
        pd.DataFrame({"weather": ["sun", "rain", None, "sun", "sun"]}),
        pd.DataFrame({"weather": ["sun", "sun", None, "rain", "sun"]}, index=DAYS),
        np.ma.masked_equal(["sun", "rain", "?", "sun", "sun"], "?"),
        [["sun", "rain", pd.NaT, "sun"], ("sun", "sun")],
        {"May": ["sun", "rain"], "June": ["sun", "sun"]},
    ],
)
def test_words_stay_whole_and_a_missing_value_is_no_state(sequences: Any) -> None:
    assert steps(markov.fit(sequences)) == ["sun>rain", "sun>sun"]


def test_a_list_of_strings_needs_the_users_word() -> None:
    with pytest.raises(ValueError, match='strings="words"'):
        markov.fit(["ab", "ba"])
    assert steps(markov.fit(["ab", "ba"], strings="words")) == ["ab>ba"]
    assert steps(markov.fit(["ab", "ba"], strings="letters")) == ["a>b", "b>a"]
    assert steps(markov.fit(list("aba"))) == ["a>b", "b>a"]
    assert steps(markov.fit(np.array([3, 3, 7, np.nan, 7, 3]))) == ["3>3", "3>7", "7>3"]


def test_ids_and_gaps_need_the_users_word() -> None:
    log = pd.DataFrame({"pump": [1, 1, 2, 2], "date": DAYS[[0, 1, 1, 0]], "state": [*"baaa"]})
    with pytest.raises(ValueError, match="pump"):
        markov.fit(log)
    assert steps(markov.fit(log, columns={"id": "pump"})) == ["a>a", "a>b"]
    uneven = pd.Series([*"aba"], index=DAYS[[4, 3, 0]])
    with pytest.raises(ValueError, match='gaps="break"'):
        markov.fit(uneven)
    assert steps(markov.fit(uneven, gaps="break")) == ["a>b"]
    assert steps(markov.fit(uneven, gaps="step")) == ["a>b", "b>a"]


def test_a_frames_labels_are_matched_and_never_taken_for_positions() -> None:
    frame = pd.DataFrame([[0.25, 0.75], [1, 0]], index=[1, 2], columns=["2", "1"])
    assert markov.solve(frame, start=1, target=2).mean_steps == pytest.approx(4)
    with pytest.raises(ValueError, match="no state `0`"):
        markov.solve(frame, start=0, target=2)
    with pytest.raises(ValueError, match="no state `x`"):
        markov.solve(frame, start=1, target=2, rewards=pd.Series({"x": 1, "y": 2}))
    with pytest.raises(ValueError, match="2 numbers"):
        markov.solve(frame, start=1, target=2, rewards=pd.Series([1, 2], index=[1, 1]))


def test_totals_and_spellings_are_settled_by_keywords() -> None:
    counts = pd.DataFrame([[9, 1, 10], [2, 2, 4]], index=[*"ab"], columns=[*"abN"])
    with pytest.raises(ValueError, match='totals="N"'):
        markov.Chain(counts, normalize=True)
    assert markov.Chain(counts, normalize=True, totals="N").states == ["a", "b"]
    assert len(markov.Chain(markov.fit([["Up", "up", "Up"]], distinct_names=True))) == 2
