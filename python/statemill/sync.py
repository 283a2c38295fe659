"""Synchronizing automata: which word sends every state to the same one?

Automata are given in one of these forms:

- a file of tables, DOT or KISS, or the text of one;
- a table of targets of shape (states, letters), or a batch of shape (count, states, letters);
- a DataFrame whose index names the states, and whose columns name the letters;
- a deterministic machine of AALpy;
- a list of tables, frames or machines, which may differ in size.

In a table, `None` or a masked entry is a transition that is not defined.
"""

import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _cluster
from . import _sync_inputs as _inputs
from ._call import Call, Count, File, Settings, fields, keeping_partial, picked
from ._cluster import Client
from ._display import Plotted, Tabular, html_table
from ._native import sync as _native
from ._results import Record, Report
from ._sync_inputs import Machine, Symbols

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "Census",
    "Drawing",
    "Homing",
    "Response",
    "Sample",
    "Solution",
    "Solutions",
    "Verification",
    "census",
    "generate",
    "homing",
    "sample",
    "solve",
    "verify",
]


Automata: TypeAlias = File | ArrayLike | Machine | Sequence[ArrayLike | Machine]
Names: TypeAlias = Hashable | Iterable[Hashable]
_MOST_SHOWN = 101


class Drawing(Settings, total=False):
    """The keywords of every job that reads automata. They settle what a DOT file leaves in doubt.

    `labels` says whether "a | b" and "a-c" are sets of letters or single ones, and `lone_nodes`
    what a node is that has no edge and is drawn unlike the states.
    """

    labels: Literal["sets", "literal"]
    lone_nodes: Literal["states", "notes"]


class Solution(Record):
    """What was found for one automaton. It is true if it has a word.

    The letters of a word are numbers for a table, and otherwise the machine's own inputs.
    """

    states: int
    synchronizing: bool | None
    length: int | None
    word: list[Hashable] | None
    final_state: str | None
    shortest: bool
    lower_bound: int | None
    unmergeable: tuple[str, str] | None
    stopped: str | None

    def __bool__(self) -> bool:
        return self.word is not None


class Solutions(Report):
    """A summary of all the automata, and a sequence of the solutions that were kept."""

    total: int
    non_synchronizing: int
    unknown: int
    unproven: int
    histogram: dict[int, int]
    mean_length: float | None
    _lengths: NDArray[np.int64]
    _indices: NDArray[np.int64]
    _json: bytes
    """The solutions, one after another."""
    _ends: NDArray[np.int64]
    _symbols: dict[int, Symbols]

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The length of each solution's word, or -1 if it has none."""
        return self._lengths

    @property
    def indices(self) -> NDArray[np.int64]:
        """The place of each solution's automaton among all, from 0."""
        return self._indices

    def __len__(self) -> int:
        return len(self._ends)

    @overload
    def __getitem__(self, place: int) -> Solution: ...
    @overload
    def __getitem__(self, place: slice) -> list[Solution]: ...
    def __getitem__(self, place: int | slice) -> Solution | list[Solution]:
        if isinstance(place, slice):
            return [self[each] for each in range(len(self))[place]]
        place = range(len(self))[place]
        answer = json.loads(self._json[self._ends[place - 1] if place else 0 : self._ends[place]])
        symbols = self._symbols.get(int(self._indices[place]), {})
        return Solution._from_json(answer, word=_in_symbols(answer["word"], symbols))

    def __iter__(self) -> Iterator[Solution]:
        return (self[place] for place in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Solutions) and super().__eq__(other) and self._json == other._json

    def to_frame(self) -> "pd.DataFrame":
        """A row for each solution that was kept, under the place of its automaton."""
        import pandas as pd

        rows = [solution._answer() for solution in self]
        frame = pd.DataFrame(rows, index=self.indices, columns=[*Solution.__annotations__])
        return frame.astype({"length": "Int64", "lower_bound": "Int64"})

    def _repr_html_(self) -> str:
        caption = f"{self.total:,} automata, {self.non_synchronizing:,} without a reset word"
        if not len(self):
            return html_table(caption, _columns(self.histogram))
        shown = self[:_MOST_SHOWN]
        titles = ("states", "synchronizing", "length", "shortest", "word")
        columns = {title: [getattr(one, title) for one in shown] for title in titles}
        return html_table(caption, {"automaton": self.indices[: len(shown)], **columns})


def _columns(histogram: dict[int, int]) -> dict[str, list[int]]:
    return {"length": [*histogram], "automata": [*histogram.values()]}


class _Lengths(Plotted, Tabular):
    """The table has the number of automata for each length of the shortest reset word."""

    histogram: dict[int, int]

    def _columns(self) -> dict[str, list[int]]:
        return _columns(self.histogram)


class Sample(_Lengths, Report):
    """The shortest reset lengths of random automata."""

    states: int
    letters: int
    total: int
    non_synchronizing: int
    histogram: dict[int, int]
    mean_length: float | None
    seed: int
    seed_version: int
    _chart: Any


class Census(_Lengths, Report):
    """The shortest reset lengths of all automata of one size, and a batch of the slowest."""

    states: int
    letters: int
    up_to: str
    strongly_connected: bool
    basic: bool
    irreducible: bool
    min_length: int | None
    total: int
    non_synchronizing: int
    histogram: dict[int, int]
    mean_length: float | None
    slowest: NDArray[np.uint32]
    tail: NDArray[np.uint32] | None
    """With `min_length`, a batch of all that counted, unless there are over a million."""
    _chart: Any


class Response(Record):
    """What a machine may answer to a homing sequence, and the state that it is then in."""

    outputs: list[Any]
    final_state: str


class Homing(Tabular, Report):
    """An input whose outputs tell which state a machine ends in. It is true if it has a word.

    The table has a row for each of its `responses`.
    """

    states: int
    exists: bool | None
    length: int | None
    word: list[Hashable] | None
    shortest: bool
    lower_bound: int
    stopped: str | None
    responses: list[Response]

    def __bool__(self) -> bool:
        return self.word is not None

    def _columns(self) -> dict[str, list[Any]]:
        return {
            "outputs": [response.outputs for response in self.responses],
            "final_state": [response.final_state for response in self.responses],
        }


class Verification(Report):
    """What a word does. It is true if the word resets the automaton."""

    synchronizes: bool
    length: int
    states: list[str]
    undefined_at: int | None

    def __bool__(self) -> bool:
        return self.synchronizes


def solve(
    automata: Automata,
    *,
    from_: Names | None = None,
    to: Hashable | None = None,
    method: str | None = None,
    beam_width: Count | None = None,
    summary: bool = False,
    min_length: int | None = None,
    output: File | None = None,
    time_limit: float | None = None,
    max_memory: Count | None = None,
    **settings: Unpack[Drawing],
) -> Solutions:
    """Finds a shortest reset word for each automaton.

    `from_` lists the states to bring together, if not all, and `to` names the state to bring them
    to. `method="greedy"` or `"beam"` gives a short word in thousands of states. At `time_limit`
    seconds or `max_memory` bytes, a search returns its best word with `shortest` false.
    `min_length` keeps only the automata whose word is at least that long, and `output` saves those
    that are kept. Without `min_length`, `summary=True` keeps only the histogram.

    >>> from statemill import sync
    >>> sync.solve([[1, 0], [2, 1], [0, 0]])[0].word
    [1, 0, 0, 1]
    """
    search = fields(
        from_=from_,
        to=None if to is None else str(to),
        method=method,
        beam_width=beam_width,
        time_limit=time_limit,
        max_memory=max_memory,
    )
    job = fields(search=search, min_length=min_length)
    keeps_solutions = not summary or min_length is not None
    call, source, symbols = _open(automata, settings)
    answer, kept = _native.solve(call, job, source, keeps_solutions, output)
    return Solutions._from_json(answer, _symbols=symbols, **kept)


def sample(
    states: int,
    count: Count | None = None,
    *,
    letters: int | None = None,
    seed: int | None = None,
    csv: File | None = None,
    plot: File | None = None,
    checkpoint: File | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Settings],
) -> Sample:
    """Draws `count` automata of up to 600 states, and counts their shortest reset lengths.

    Every target is drawn uniformly, and a `seed` gives the same automata on every device. `csv`
    and `plot` save the histogram, and `checkpoint` saves the progress. With `client`, the work is
    split into `shards` on a Dask cluster.

    >>> from statemill import sync
    >>> sync.sample(3, 1000, seed=1).histogram
    {1: 210, 2: 452, 3: 69, 4: 32}
    """
    cluster = _cluster.of(client, shards, _native.sample_part)
    call = Call(settings, csv=csv, plot=plot, checkpoint=checkpoint, cluster=cluster)
    job = fields(states=states, letters=letters, count=count, seed=seed)
    answer, chart = _native.sample(call, job)
    return Sample._from_json(answer, _chart=chart)


def census(
    states: int,
    *,
    letters: int | None = None,
    up_to: str | None = None,
    strongly_connected: bool = False,
    basic: bool = False,
    irreducible: bool = False,
    min_length: int | None = None,
    output: File | None = None,
    csv: File | None = None,
    plot: File | None = None,
    checkpoint: File | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Settings],
) -> Census:
    """Counts the shortest reset lengths of all automata of one size.

    `up_to` says which renamings make two automata one: "nothing", "states" or, by default,
    "states-and-letters". `strongly_connected`, `basic` and `irreducible` narrow the census, and
    `min_length` counts only the slow automata, which is much faster. `output` saves those, or else
    the slowest. The other keywords are as in `sample`.

    >>> from statemill import sync
    >>> sync.census(6, min_length=23).histogram
    {23: 2, 25: 2}
    """
    cluster = _cluster.of(client, shards, _native.census_part)
    call = Call(settings, csv=csv, plot=plot, checkpoint=checkpoint, cluster=cluster)
    job = fields(
        states=states,
        letters=letters,
        up_to=up_to,
        strongly_connected=strongly_connected,
        basic=basic,
        irreducible=irreducible,
        min_length=min_length,
    )
    answer, chart, slowest, tail = _native.census(call, job, output)
    return Census._from_json(answer, slowest=slowest, tail=tail, _chart=chart)


def homing(
    automata: File | Machine,
    *,
    from_: Names | None = None,
    time_limit: float | None = None,
    max_memory: Count | None = None,
    **settings: Unpack[Drawing],
) -> Homing:
    """Finds a shortest input whose outputs tell which state a Mealy or Moore machine ends in.

    `from_` lists the states that it may start in, if not all. At `time_limit` seconds or
    `max_memory` bytes, the search returns a greedy word with `shortest` false. After Ctrl-C, the
    `KeyboardInterrupt` has such a result as its `partial`.

    >>> from statemill import sync
    >>> lamp = 'digraph { off -> on [label="press/click"]; on -> off [label="press/clack"] }'
    >>> sync.homing(lamp).word
    ['press']
    >>> sync.homing(lamp).responses[0]
    Response(outputs=['click'], final_state='on')
    """
    job = fields(from_=from_, time_limit=time_limit, max_memory=max_memory)
    call, source, symbols = _open(automata, settings)

    def result(answer: dict[str, Any]) -> Homing:
        own = _inputs.outputs(automata)
        responses = [
            Response._from_json(one, outputs=_in_symbols(one["outputs"], own))
            for one in answer["responses"]
        ]
        word = _in_symbols(answer["word"], symbols.get(0, {}))
        return Homing._from_json(answer, word=word, responses=responses)

    return keeping_partial(lambda: _native.homing(call, job, source), result)


def verify(
    automata: Automata,
    word: Names,
    *,
    from_: Names | None = None,
    **settings: Unpack[Drawing],
) -> Verification:
    """Applies a word to one automaton, from all its states or from those in `from_`.

    The word is a list of letters, or a text such as "1001" or "coin push". The result is true if
    the word is defined in all those states, and sends them to one.

    >>> from statemill import sync
    >>> check = sync.verify(sync.generate("cerny", 3), "100")
    >>> bool(check), check.states
    (False, ['0', '2'])
    """
    call, source, symbols = _open(automata, settings)
    if symbols.get(0) and isinstance(word, Iterable) and not isinstance(word, str):
        word = [str(letter) for letter in word]
    job = fields(word=word, from_=from_)
    return Verification._from_json(_native.verify(call, job, source))


def generate(
    series: str,
    states: int | None = None,
    *,
    letters: int = 2,
    count: Count | None = None,
    seed: int | None = None,
) -> NDArray[np.uint32]:
    """Makes a batch of automata, indexed by automaton, state and letter.

    The `series` "random" gives `count` automata. The slow ones give one: "cerny", "wielandt",
    "rystsov", "kari", "roman", and those of Ananichev, Gusev and Volkov, which are "agv-b",
    "agv-d1", "agv-d2", "agv-e", "agv-f", "agv-g" and "agv-h".

    >>> from statemill import sync
    >>> sync.generate("cerny", 3).tolist()
    [[[1, 0], [2, 1], [0, 0]]]
    """
    job = fields(series=series, states=states, letters=letters, count=count, seed=seed)
    return _native.generate(Call(), job)


def _open(automata: Any, settings: Drawing) -> tuple[Call, object, dict[int, Symbols]]:
    given, symbols = _inputs.source(automata)
    return Call(settings, Drawing), (given, picked(settings, ("labels", "lone_nodes"))), symbols


def _in_symbols(word: list[Any] | None, symbols: Symbols) -> list[Hashable] | None:
    return word and [symbols.get(letter, letter) for letter in word]
