"""From arrays, frames and AALpy's machines to what the sync engine reads."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ._call import is_file, whole_numbers
from ._native import sync as _native

Symbols: TypeAlias = dict[str, Hashable]
"""A machine's own inputs, by the names that the engine knows them by."""
_Listing: TypeAlias = tuple[list[Any], list[Any]]
"""A machine's states, each with its output, and its transitions."""


@runtime_checkable
class Machine(Protocol):
    """A DFA, a Mealy machine or a Moore machine of AALpy."""

    states: Sequence[Any]
    initial_state: Any


def source(given: Any) -> tuple[object, dict[int, Symbols]]:
    """Automata as the native code takes them, and by its place the symbols of each that has any."""
    if isinstance(given, str) and ("\n" in given or "->" in given and "{" in given):
        return given.encode(), {}
    if is_file(given):
        return given, {}
    if not _is_mixed_list(given):
        automaton, symbols = _one(given)
        return automaton, {0: symbols}
    if any(is_file(item) for item in given):
        raise TypeError("a list may hold tables and machines, but no files")
    automata = [_one(item) for item in given]
    if any(isinstance(one, np.ndarray) and len(one) > 1 for one, _ in automata):
        raise ValueError("each table in a list must have the shape (states, letters)")
    return [one for one, _ in automata], {n: own for n, (_, own) in enumerate(automata) if own}


def outputs(given: Any) -> Symbols:
    """A machine's own outputs, by the names that the engine knows them by."""
    shown = []
    for state in given.states if isinstance(given, Machine) else ():
        shown += [getattr(state, "output", None), *getattr(state, "output_fun", {}).values()]
    return {repr(output): output for output in shown}


def _is_mixed_list(given: Any) -> bool:
    """Whether this is a list of automata, and not the rows of one table."""
    if not isinstance(given, list | tuple) or not given:
        return False
    first = given[0]
    return isinstance(first, Machine) or is_file(first) or np.ndim(first) > 1


def _one(given: Any) -> tuple[object, Symbols]:
    if isinstance(given, Machine):
        return _machine(given)
    if hasattr(given, "columns") and not all(map(_is_numbered, (given.index, given.columns))):
        return _frame(given)
    return _tables(given), {}


def _is_numbered(labels: Any) -> bool:
    return list(labels) == list(range(len(labels)))


def _tables(given: Any) -> NDArray[np.uint32]:
    values = np.asarray(given)
    if hasattr(given, "isna"):
        is_gap = np.asarray(given.isna())
    elif values.dtype == object:
        is_gap = np.equal(values, np.array(None))
    else:
        is_gap = np.asarray(np.ma.getmask(given))
    has_gaps = np.any(is_gap)
    tables = whole_numbers(
        np.where(is_gap, 0, values) if has_gaps else values, np.uint32, "targets"
    )
    if tables.ndim not in (2, 3) or not tables.size:
        raise ValueError(f"a table must have the shape (states, letters), not {tables.shape}")
    if tables.max() == _native.UNDEFINED:
        raise ValueError(f"target {tables.max()} is out of range")
    if has_gaps:
        tables[is_gap] = _native.UNDEFINED
    return tables if tables.ndim == 3 else tables[None]


def _named(labels: Iterable[Hashable], what: str) -> Symbols:
    named: Symbols = {}
    for label in labels:
        if str(label) in named:
            raise ValueError(f"two {what} are called {str(label)!r}")
        named[str(label)] = label
    return named


def _frame(frame: Any) -> tuple[_Listing, Symbols]:
    """The index names the states, the columns name the letters, and each cell names a target."""
    states = _named(frame.index, "states")
    symbols = _named(frame.columns, "letters")
    names: dict[Any, str] = {label: name for name, label in states.items()}
    # Numbers are positions only if no state could be meant by one.
    if all(isinstance(label, str) and not label.isdecimal() for label in states.values()):
        names |= dict(enumerate(states))
    transitions = []
    rows = zip(states, frame.to_numpy(object), frame.isna().to_numpy(), strict=True)
    for state, targets, are_gaps in rows:
        for letter, target, is_gap in zip(symbols, targets, are_gaps, strict=True):
            name = names.get(target, str(target))
            if not is_gap and name not in states:
                raise ValueError(f"the target {target!r} of {state!r} is not in the frame's index")
            transitions += [] if is_gap else [(state, name, letter, None)]
    return ([(state, None) for state in states], transitions), symbols


def _machine(machine: Machine) -> tuple[_Listing, Symbols]:
    _named((state.state_id for state in machine.states), "states")
    states, transitions = [], []
    for state in machine.states:
        name = str(state.state_id)
        states.append((name, repr(state.output) if hasattr(state, "output") else None))
        outputs = getattr(state, "output_fun", None)
        for letter, target in state.transitions.items():
            if not hasattr(target, "state_id"):
                raise ValueError(f"the machine is not deterministic: see {name!r} on {letter!r}")
            output = None if outputs is None else repr(outputs.get(letter))
            transitions.append((name, str(target.state_id), str(letter), output))
    letters = {letter for state in machine.states for letter in state.transitions}
    return (states, transitions), _named(letters, "inputs")
