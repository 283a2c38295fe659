"""`statemill.markov.fit`: from observed sequences to a chain."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _markov_inputs as _inputs
from ._call import Call, File, fields, is_file
from ._markov_inputs import Layout, State
from ._native import markov as _native
from ._results import Record, Run

_TIMES = ("datetime64", "datetime", "date", "period", "timedelta64")


class Fit(Record):
    """The observed steps, as rows of source, target and count. Other jobs take it as a chain."""

    sequences: int
    steps: int
    states: list[str]
    counts: NDArray[np.int64]
    used_columns: dict[str, str]
    ignored_columns: list[str]
    warnings: list[str]
    run: Run

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The transition matrix, in the order of `states`. A state that was never left stays."""
        counts = np.zeros((len(self.states),) * 2)
        counts[self.counts[:, 0], self.counts[:, 1]] = self.counts[:, 2]
        counts += np.diag(~counts.any(axis=1))
        counts /= counts.sum(axis=1, keepdims=True)
        return counts

    def _edge_list(self) -> bytes:
        totals = np.bincount(self.counts[:, 0], self.counts[:, 2])
        edges = (
            (self.states[a], self.states[b], f"{count}/{totals[a]:.0f}")
            for a, b, count in self.counts.tolist()
        )
        return _inputs.table(("from", "to", "probability"), edges)


def fit(
    sequences: File | Iterable[Iterable[State | None]] | Iterable[State | float | None],
    *,
    strings: Literal["words", "letters"] | None = None,
    header: bool | None = None,
    gaps: Literal["break", "step"] | None = None,
    dates: Literal["dmy", "mdy", "ymd"] | None = None,
    output: File | None = None,
    **settings: Unpack[Layout],
) -> Fit:
    """Counts the steps in observed sequences, and gives the chain that makes them most likely.

    `sequences` is a file, a DataFrame, a list of sequences, or one sequence such as a Series or an
    array. A missing or masked value breaks a sequence, and an index of times orders a Series.
    A plain list of strings needs `strings`: "words" takes each for a state, and "letters" for a
    sequence. Unevenly spaced times need `gaps`: "break" ends a sequence at each gap, and "step"
    counts it as a step. `output` saves the chain as an edge list.

    >>> from statemill import markov
    >>> weather = markov.fit(["sun", "sun", "rain", "sun"], strings="words")
    >>> weather.states, weather.matrix.tolist()
    (['sun', 'rain'], [[0.5, 0.5], [1.0, 0.0]])
    """
    if strings not in (None, "words", "letters"):
        raise ValueError(f'strings must be "words" or "letters", not {strings!r}')
    layout = _inputs.layout({**settings, "header": header})
    call = Call(settings, Layout)
    copies: dict[Path, bytes] = {}
    if not is_file(sequences):
        name = "the frame" if _inputs.is_frame(sequences) else "the sequences"
        copies[Path(name)] = _table(sequences, strings)
        layout = {"header": True, "separator": "comma"} | layout
    path: Any = next(iter(copies), sequences)
    job = fields(layout=layout, gaps=gaps, dates=dates)
    return Fit._from_json(_native.fit(call, job, path, copies, output))


def _table(given: Any, strings: str | None) -> bytes:
    """Observations as a table with a header."""
    if _inputs.is_frame(given):
        return _frame(given)
    items = list(given.values() if isinstance(given, Mapping) else given)
    if isinstance(given, set | frozenset):
        raise TypeError("a set has no order, so it is no sequence")
    if any(map(_inputs.is_several, items)) or _are_letters(given, items, strings):
        sequences = items
    elif hasattr(given, "to_frame") and hasattr(given, "index"):
        return _frame(given.to_frame("state").assign(state=[*map(_cell, items)]))
    else:
        sequences = [items]
    rows = ((n, _cell(state)) for n, sequence in enumerate(sequences) for state in sequence)
    return _inputs.table(("sequence", "state"), rows)


def _are_letters(given: Any, items: list[Any], strings: str | None) -> bool:
    """Whether each string is a sequence. Those of an array or a Series are its states."""
    if strings is not None or hasattr(given, "dtype"):
        return strings == "letters"
    long = next((item for item in items if isinstance(item, str) and len(item) > 1), None)
    if long is not None:
        raise ValueError(
            f"{long!r} may be a state or a sequence of letters; "
            'say strings="words" or strings="letters"'
        )
    return False


def _frame(frame: Any) -> bytes:
    """An index is a column if it has a name, or holds times."""
    index = frame.index
    if index.nlevels == 1 and index.inferred_type in _TIMES:
        frame = frame.rename_axis("timestamp")
    return str(frame.to_csv(index=any(frame.index.names), na_rep="NA")).encode()


def _cell(state: Any) -> str:
    if state is None or state is np.ma.masked:
        return "NA"
    return _inputs.text(state) if isinstance(state, float | np.floating) else str(state)


fit.__module__ = "statemill.markov"
