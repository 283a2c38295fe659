"""`statemill.markov.fit`: from observed sequences to a chain."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _markov_inputs as _inputs
from ._call import Call, File, Settings, is_file
from ._markov_inputs import Layout, State
from ._native import fit as _native
from ._results import Record, Run


class Fit(Record):
    """The observed steps, as rows of source, target and count. Other jobs take it as a chain."""

    sequences: int
    steps: int
    states: list[str]
    counts: NDArray[np.int64]
    used_columns: dict[str, str]
    ignored_columns: list[str]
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
    sequences: File | Iterable[Iterable[State]] | Iterable[float],
    *,
    header: bool | None = None,
    output: File | None = None,
    **settings: Unpack[Layout],
) -> Fit:
    """Makes a chain from a file, a DataFrame, sequences of states, or one sequence of numbers."""
    layout = _inputs.layout({**settings, "header": header})
    of_tables = Layout.__annotations__.keys() - Settings.__annotations__.keys()
    call = Call({name: value for name, value in settings.items() if name not in of_tables})  # type: ignore[arg-type]
    copies: dict[Path, bytes] = {}
    if _inputs.is_frame(sequences):
        copies[Path("the frame")] = _inputs.frame_as_table(sequences)
        layout = {"header": True, "separator": "comma"} | layout
    elif not is_file(sequences):
        copies[Path("the sequences")] = _inputs.observations(sequences)
    path: Any = next(iter(copies), sequences)
    return Fit._from_json(_native.fit(call, {"layout": layout}, path, copies, output))


fit.__module__ = "statemill.markov"
