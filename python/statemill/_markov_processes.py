"""Decision processes as other packages hold them, and policies as frames."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd


class Transitions(NamedTuple):
    """A process as the native code takes it."""

    states: int
    places: tuple[NDArray[np.uintp], NDArray[np.uintp], NDArray[np.uintp]]
    """Each transition's state, action and next state."""
    numbers: tuple[NDArray[np.float64], NDArray[np.float64]]
    """Its probability and its reward."""


def _entries(matrix: Any) -> tuple[Any, Any, Any]:
    if hasattr(matrix, "tocoo"):
        sparse = matrix.tocoo()
        return sparse.row, sparse.col, sparse.data
    dense = np.asarray(matrix, float)
    rows, columns = dense.nonzero()
    return rows, columns, dense[rows, columns]


def _transitions(states: int, *columns: Any) -> Transitions:
    state, action, following = (np.ascontiguousarray(own, np.uintp) for own in columns[:3])
    probability, reward = (np.ascontiguousarray(own, np.float64) for own in columns[3:])
    return Transitions(states, (state, action, following), (probability, reward))


def of_quantecon(rewards: Any, transitions: Any, states: Any, actions: Any) -> Transitions:
    rewards = np.asarray(rewards, float)
    shape = np.shape(transitions)
    if (states is None) != (actions is None):
        raise ValueError("s_indices and a_indices go together")
    if states is None:
        if rewards.ndim != 2 or shape != (*rewards.shape, len(rewards)):
            raise ValueError(
                f"R of shape {rewards.shape} and Q of {shape} are not (n, m) and (n, m, n)"
            )
        states, actions = np.indices(rewards.shape).reshape(2, -1)
        rewards, transitions = rewards.ravel(), np.reshape(transitions, (-1, shape[-1]))
    elif len(shape) != 2 or {rewards.shape, np.shape(states), np.shape(actions)} != {shape[:1]}:
        raise ValueError("R, s_indices and a_indices need an entry for each row of the matrix Q")
    states, actions = np.asarray(states), np.asarray(actions)
    if min(states.min(), actions.min()) < 0:
        raise ValueError("s_indices and a_indices cannot be negative")
    rows, following, probability = _entries(transitions)
    is_feasible = rewards != -np.inf
    for row in np.setdiff1d(np.flatnonzero(is_feasible), rows)[:1]:
        raise ValueError(f"the action {actions[row]} leads nowhere from the state {states[row]}")
    for state in np.setdiff1d(np.arange(shape[-1]), states[is_feasible])[:1]:
        raise ValueError(f"the state {state} has no action with a finite reward")
    kept = is_feasible[rows]
    rows = rows[kept]
    columns = states[rows], actions[rows], following[kept], probability[kept], rewards[rows]
    return _transitions(shape[-1], *columns)


def of_mdptoolbox(transitions: Any, rewards: Any) -> Transitions:
    count, size = len(transitions), np.shape(transitions[0])[0]
    if any(np.shape(matrix) != (size, size) for matrix in transitions):
        raise ValueError("the transitions need a square matrix of one size for each action")
    is_by_transition = not hasattr(rewards, "tocoo") and np.ndim(rewards[0]) == 2
    if not is_by_transition:
        rewards = np.asarray(rewards.toarray() if hasattr(rewards, "tocoo") else rewards, float)
    shape = (len(rewards), *np.shape(rewards[0]))
    if shape not in [(size,), (size, count), (count, size, size)]:
        raise ValueError(f"rewards of shape {shape} are not (S,), (S, A) or (A, S, S)")
    parts = []
    for action, matrix in enumerate(transitions):
        state, following, probability = _entries(matrix)
        for empty in np.setdiff1d(np.arange(size), state)[:1]:
            raise ValueError(f"the action {action} leads nowhere from the state {empty}")
        if is_by_transition:
            own = rewards[action]
            reward = np.ravel(
                (own.tocsr() if hasattr(own, "tocsr") else np.asarray(own))[state, following]
            )
        else:
            reward = rewards[state] if rewards.ndim == 1 else rewards[state, action]
        parts.append((state, np.full(len(state), action), following, probability, reward))
    return _transitions(size, *map(np.concatenate, zip(*parts, strict=True)))


def policy_frame(titles: list[str], texts: list[str], cells: NDArray[np.uint32]) -> "pd.DataFrame":
    """A column of numbers or of truth values has that type."""
    import pandas

    def column(codes: NDArray[np.uint32]) -> Any:
        used, places = np.unique(codes, return_inverse=True)
        own = [texts[code] for code in used]
        if set(own) <= {"true", "false"}:
            return np.array([text == "true" for text in own])[places]
        is_whole = all(
            text.removeprefix("-").isdecimal() and len(text) < 19 and str(int(text)) == text
            for text in own
        )
        return np.array(own, np.int64 if is_whole else object)[places]

    return pandas.DataFrame(
        dict(zip(titles, map(column, cells.reshape(-1, len(titles)).T), strict=True))
    )
