"""Markov chains: how likely is a state, and how long does it take?

A chain is a `Chain`, or anything that one is made of: a file, the pasted text of one, "nokotan",
a `Fit`, a frame that holds an edge list, or a dense, sparse or labelled matrix whose rows are the
sources. Without labels a matrix's states are its row numbers.
"""

import os
from builtins import property as _property
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from fractions import Fraction
from pathlib import Path as _Path
from typing import TYPE_CHECKING, Any, Generic, Protocol, Self, TypeAlias, TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _cluster
from . import _markov_inputs as _inputs
from . import _markov_processes as _processes
from ._call import Call, Count, File, Settings, fields, is_file, picked
from ._cluster import Client
from ._display import Plotted, Tabular, html_table
from ._markov_fit import Fit, fit
from ._markov_inputs import Layout, State
from ._native import markov as _native
from ._results import Record, Report

if TYPE_CHECKING:
    import pandas as pd
    import scipy.sparse

__all__ = [
    "Chain",
    "Check",
    "Description",
    "Fit",
    "Layout",
    "Mean",
    "Path",
    "Proportion",
    "Race",
    "Reading",
    "Results",
    "Series",
    "Simulation",
    "Solution",
    "StepBin",
    "Test",
    "TimeBin",
    "Trace",
    "check",
    "describe",
    "fit",
    "race",
    "simulate",
    "solve",
    "walk",
]


class _Sparse(Protocol):
    def tocoo(self) -> Any: ...


_Source: TypeAlias = "Chain | File | Fit | _Sparse | _processes.Transitions | ArrayLike"
Quantity: TypeAlias = float | Fraction
"""A fraction if the job was `exact`, or if the value is out of a float's range."""
_Result = TypeVar("_Result", bound=Record)


class Reading(Layout, total=False):
    """The keywords of every job that reads a chain.

    `check` and `simulate` take several values of a constant: a list, or "0.1:0.1:0.5".
    A `policy` makes a chain of a decision process.
    """

    const: Mapping[str, float | str | Iterable[float]]
    labels: File
    policy: "File | pd.DataFrame"
    rewards: File | Sequence[File] | Mapping[State, float] | ArrayLike
    rates: bool
    normalize: bool
    transpose: bool
    max_memory: Count


class Results(Plotted, Tabular, list[_Result], Generic[_Result]):
    """The results of a study. They are false if any of them is, or if there are none."""

    def __init__(self, results: Iterable[_Result] = (), chart: object = None) -> None:
        super().__init__(results)
        self._kept_chart = chart

    @property
    def _chart(self) -> object:
        return self._kept_chart

    def __bool__(self) -> bool:
        return len(self) > 0 and all(self)

    def rows(self) -> list[dict[str, Any]]:
        """Flat dictionaries, with the constants first. A key that no result has is left out."""
        rows = [_flat(result) for result in self]
        keys = dict.fromkeys(key for row in rows for key, value in row.items() if value is not None)
        return [{key: row.get(key) for key in keys} for row in rows]

    def _columns(self) -> dict[str, list[Any]]:
        rows = self.rows()
        return {key: [row[key] for row in rows] for key in (rows[0] if rows else ())}

    def _repr_html_(self) -> str:
        return html_table(f"{len(self):,} results", self._columns())


def _flat(result: Record) -> dict[str, Any]:
    answer = result._answer()
    row = dict(answer.pop("constants", None) or {})
    answer.pop("trace", None)
    for key, value in answer.items():
        if isinstance(value, Record):
            row |= {f"{key}_{part}": item for part, item in value._answer().items()}
        elif value != []:
            row[f"{key}_" if key in row else key] = value
    return row


class Solution(Report):
    """Each value is within `relative_error` of the truth."""

    start: str | None
    hit_probability: Quantity
    mean_steps: Quantity
    variance_steps: Quantity
    mean_time: Quantity | None
    variance_time: Quantity | None
    within: int | None
    within_time: float | None
    within_probability: Quantity | None
    mean_visits: Quantity | None
    mean_reward: Quantity | None
    relative_error: float
    absolute_error: float | None
    states: int
    transitions: int


class Proportion(Record):
    """An estimate with its Clopper-Pearson interval."""

    estimate: float
    low: float
    high: float


class Mean(Record):
    """A mean with its interval. Only counts have a least and a greatest.

    The interval of a reward or a time is `approximate` unless a trial's value has a known range.
    """

    mean: float
    low: float | None
    high: float | None
    standard_deviation: float | None
    approximate: bool | None
    min: int | None
    max: int | None


class StepBin(Record):
    """The hits that took from `first` to `last` steps."""

    first: int
    last: int
    hits: int


class TimeBin(Record):
    """The hits at a time from `start` to just before `end`."""

    start: float
    end: float
    hits: int


class Test(Record):
    """Whether a property with a bound holds, or None if the bound lies in the interval."""

    __test__ = False

    holds: bool | None
    error: float

    def __bool__(self) -> bool:
        return self.holds is True


class Series(Record):
    """One variable of a trace. `quantiles` has a row for each time and a column for each share.

    Where a quantile depends on trials that were cut off, it is NaN, and so they are all floats.
    """

    name: str
    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    standard_deviation: NDArray[np.float64]
    quantiles: NDArray[np.int64 | np.float64]

    @classmethod
    def _from_json(cls, json: dict[str, Any], **more: Any) -> Self:
        is_whole = all(None not in row for row in json["quantiles"])
        quantiles = np.array(json["quantiles"], np.int64 if is_whole else np.float64)
        return super()._from_json(json, quantiles=quantiles, **more)


class Trace(Plotted, Report):
    """Some variables over time. `trace["x"]` is the series of x.

    `paths` has the values of the trials that were kept, as trials by times by series. They are NaN
    from where `max_steps` has cut a trial off.
    """

    constants: dict[str, float | bool] | None
    times: NDArray[np.float64]
    trials: NDArray[np.int64]
    shares: list[float]
    series: list[Series]
    paths: NDArray[np.float64] | None
    is_continuous: bool
    confidence: float
    seed: int
    seed_version: int
    _chart: Any

    def __getitem__(self, name: str) -> Series:
        return {series.name: series for series in self.series}[name]

    def to_frame(self) -> "pd.DataFrame":
        """A pandas DataFrame with the rows and columns of the trace's CSV."""
        import pandas

        def columns(series: Series) -> dict[str, Any]:
            clock = "time" if self.is_continuous else "step"
            numbers = ("mean", "low", "high", "standard_deviation")
            return (
                {clock: self.times, "variable": series.name, "trials": self.trials}
                | {title: getattr(series, title) for title in numbers}
                | {f"q{100 * p:.12g}": series.quantiles[:, n] for n, p in enumerate(self.shares)}
            )

        frames = [pandas.DataFrame(columns(series)) for series in self.series]
        return pandas.concat(frames, ignore_index=True)


class Simulation(Plotted, Report):
    """What the trials did. It is false if it has a test that fails or is undecided."""

    constants: dict[str, float | bool] | None
    property: str | None
    name: str | None
    test: Test | None
    trials: int
    hits: int
    misses: int
    censored: int
    hit_probability: Proportion
    steps: Mean | None
    time: Mean | None
    visits: Mean | None
    reward: Mean | None
    distribution: list[StepBin] | None
    time_distribution: list[TimeBin] | None
    trace: Trace | None
    precision_reached: bool | None
    total_steps: int
    max_steps: int
    confidence: float
    seed: int
    seed_version: int
    _chart: Any

    def __bool__(self) -> bool:
        return self.test is None or bool(self.test)


class Check(Report):
    """The value of one property, or its range over several initial states.

    It is false if the property is.
    """

    constants: dict[str, float | bool] | None
    property: str
    name: str | None
    value: Quantity | bool | None
    range: tuple[Quantity, Quantity] | None
    printed: dict[str, Quantity | bool] | None
    relative_error: float
    absolute_error: float | None
    states: int
    transitions: int
    choices: int | None
    _policy: Any

    def __bool__(self) -> bool:
        return self.value is not False

    @_property
    def policy(self) -> "pd.DataFrame":
        """A policy that achieves the value: each state's variables or name, and its action."""
        if self._policy is None:
            raise ValueError("only a check with find_policy=True has a policy")
        return _processes.policy_frame(*self._policy)


class Description(Report):
    """A chain's classes, and where it stays in the long run."""

    states: int
    transitions: int
    recurrent_classes: list[list[str]]
    periods: list[int]
    transient_classes: list[list[str]]
    absorbing: list[str]
    stationary: dict[str, Quantity] | None
    class_distributions: list[list[Quantity]]
    relative_error: float
    absolute_error: float | None

    @property
    def stationary_vector(self) -> NDArray[np.float64] | None:
        """The values of `stationary`, in the order of the states."""
        return None if self.stationary is None else np.array([*self.stationary.values()], float)

    @property
    def stationary_series(self) -> "pd.Series":
        """`stationary` as a pandas Series."""
        import pandas

        return None if self.stationary is None else pandas.Series(self.stationary)


class Path(Report):
    """The states of one trial."""

    states: list[str]
    times: NDArray[np.float64] | None
    hit: bool
    seed: int
    seed_version: int


class Race(Report):
    """The first run that reached the target."""

    runs: int | None
    steps: int | None
    failed_runs: int
    end: str
    seed: int
    seed_version: int


_READING = Reading.__annotations__.keys() - Settings.__annotations__.keys()
_AMENDING = {"const", "labels", "rewards", "policy", "max_memory"}


class Chain:
    """A chain that is built once, and can then be asked many questions.

    A job may still give it other `rewards`, `labels`, `policy` or `const`. A model's states
    are only found again for a constant that shapes them.

    >>> chain = Chain("from,to,probability\\nup,up,0.9\\nup,down,0.1\\ndown,up,1")
    >>> chain.states, chain.matrix.toarray().tolist()
    (['up', 'down'], [[0.9, 0.1], [1.0, 0.0]])
    """

    _loaded: _native.Loaded | None

    def __init__(self, source: _Source, **settings: Unpack[Reading]) -> None:
        self._read(source, settings, keeps=True)
        built = _native.build(Call(settings, Reading), self._source())
        self._loaded, self._size, self._transitions, self._is_continuous = built

    @classmethod
    def from_quantecon(
        cls, R: ArrayLike, Q: Any, s_indices: Any = None, a_indices: Any = None
    ) -> Self:
        """A decision process from the arrays of QuantEcon's `DiscreteDP`, in either of its forms.

        A reward of minus infinity marks an action that is not allowed. The discount factor goes
        into the property. A `DiscreteDP` itself will do for a chain too.

        >>> moves = [[[0.5, 0.5], [0, 1]], [[0, 1], [0, 1]]]
        >>> shop = Chain.from_quantecon([[5, 10], [-1, -np.inf]], moves)
        >>> round(check(shop, "Rmax=? [ Cdiscount=0.95 ]", start=0)[0].value, 4)
        -8.5714
        """
        return cls(_processes.of_quantecon(R, Q, s_indices, a_indices))

    @classmethod
    def from_mdptoolbox(cls, transitions: Any, reward: Any) -> Self:
        """A decision process from pymdptoolbox's arrays: a dense or sparse matrix for each action,
        and rewards of the shape (S,), (S, A) or (A, S, S).
        """
        return cls(_processes.of_mdptoolbox(transitions, reward))

    @property
    def states(self) -> list[str]:
        """The names of the states, in their order."""
        return _native.states(Call(), self._source())

    @property
    def matrix(self) -> "scipy.sparse.csr_array":
        """The transition matrix, or in continuous time the generator, as a SciPy sparse array."""
        from scipy import sparse

        rows, columns, numbers = _native.entries(Call(), self._source())
        if self.is_continuous:
            numbers[rows == columns] = 0
        matrix = sparse.csr_array((numbers, (rows, columns)), shape=(len(self), len(self)))
        return matrix - sparse.diags_array(matrix.sum(axis=1)) if self.is_continuous else matrix

    @property
    def transitions(self) -> int:
        """The number of transitions whose probability or rate is not 0."""
        return self._transitions

    @property
    def is_continuous(self) -> bool:
        """Whether its transitions have rates."""
        return self._is_continuous

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"Chain({len(self)} states, {self.transitions} transitions)"

    def __getstate__(self) -> dict[str, Any]:
        """It travels as what it was made of, and is built again where it is needed."""
        copies = self._copies if self._loaded is None else self._loaded.copies()
        return self.__dict__ | {"_loaded": None, "_copies": copies}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Arrays may arrive as unaligned views of a message, which the native code cannot read."""
        self.__dict__ = state | {"_recipe": deepcopy(state["_recipe"])}

    def _read(self, source: Any, settings: Mapping[str, Any], *, keeps: bool) -> None:
        given = {name: value for name, value in settings.items() if value is not None}
        call = Call(settings, Reading)
        if isinstance(source, Chain):
            for name in given.keys() & _READING - _AMENDING:
                raise ValueError(f"a Chain has been read already, so {name} must be given to it")
            self.__dict__ |= source.__dict__ | {"_loaded": source._source()}
        else:
            self._load(call, source, given, keeps)
        self._amend(call, given, keeps)

    def _load(self, call: Call, source: Any, given: Mapping[str, Any], keeps: bool) -> None:
        self._labels: _inputs.Labels = {}
        self._copies: dict[_Path, bytes] = {}
        if isinstance(source, Fit):
            self._copies = {_Path("the fit"): source._edge_list()}
            given = {"distinct_names": True, **given}
        elif _inputs.is_frame(source) and ("columns" in given or not _inputs.is_matrix(source)):
            self._copies = {_Path("the frame"): _inputs.frame_as_table(source)}
        elif isinstance(source, str) and _inputs.is_text(source):
            self._copies = {_Path("the text"): source.encode()}
        elif hasattr(source, "a_indices") and hasattr(source, "Q"):
            source = _processes.of_quantecon(source.R, source.Q, source.s_indices, source.a_indices)
        elif not (is_file(source) or isinstance(source, _processes.Transitions)):
            source, self._labels = _inputs.matrix(source)
        names = ("normalize", "transpose", "rates", "max_memory")
        reading = fields(layout=_inputs.layout(given), **picked(given, names))
        amended = ("labels" in given, "rewards" in given)
        self._recipe = (reading, next(iter(self._copies), source), amended)
        self._amendments: list[Any] = []
        self._loaded = _native.load(call, *self._recipe, self._copies, keeps)

    def _amend(self, call: Call, given: Mapping[str, Any], keeps: bool) -> None:
        constants = [(name, _inputs.text(value)) for name, value in given.get("const", {}).items()]
        rewards = given.get("rewards", [])
        files = [rewards] if is_file(rewards) else rewards
        listed = None
        if not (isinstance(files, list | tuple) and all(map(is_file, files))):
            files = []
            listed = _inputs.by_state(self._labels, rewards, self.states)
        policy = given.get("policy")
        if _inputs.is_frame(policy):
            policy = _inputs.frame_as_table(policy)
        elif isinstance(policy, str) and "\n" in policy:
            policy = policy.encode()
        names = [os.fspath(file) for file in files]
        amendment = (constants, given.get("labels"), names, listed, policy)
        if any(amendment):
            self._loaded = _native.amend(call, self._source(), amendment, keeps)
            self._amendments = [*self._amendments, amendment]

    def _source(self) -> _native.Loaded:
        """After a journey it is read again, and the first job that needs its states finds them."""
        if self._loaded is None:
            call = Call({"quiet": True})
            loaded = _native.load(call, *self._recipe, self._copies, True)
            for amendment in self._amendments:
                loaded = _native.amend(call, loaded, amendment, True)
            self._loaded = loaded
        return self._loaded

    def _question(
        self, start: Any, target: Any, property: str | None, count_visits: Any = None
    ) -> dict[str, Any]:
        shares = None
        if _inputs.is_several(start) and not (isinstance(start, tuple) and start in self._labels):
            shares = _inputs.by_state(self._labels, start, self.states)
            start = None
        is_one = (
            not _inputs.is_several(target) or isinstance(target, tuple) and target in self._labels
        )
        targets = [] if target is None else [target] if is_one else target
        names = [_inputs.state(self._labels, state) for state in targets]
        return fields(
            start=_inputs.state(self._labels, start),
            start_distribution=shares,
            target=None if target is None else names,
            property=property,
            count_visits=_inputs.state(self._labels, count_visits),
        )


def _open(source: _Source, settings: Mapping[str, Any], *, keeps: bool = False) -> Chain:
    """The chain of one job, whose states are left for the job to find."""
    chain = Chain.__new__(Chain)
    chain._read(source, settings, keeps=keeps)
    return chain


def _limits(settings: Reading, precision: float | None, operations: Count | None) -> dict[str, Any]:
    memory = settings.get("max_memory")
    return fields(precision=precision, max_memory=memory, max_operations=operations)


def solve(
    chain: _Source,
    *,
    start: State | Mapping[State, float] | ArrayLike | None = None,
    target: State | Iterable[State] | None = None,
    property: str | None = None,
    within: Count | Iterable[float] | None = None,
    count_visits: State | None = None,
    exact: bool = False,
    precision: float | None = None,
    max_operations: Count | None = None,
    csv: File | None = None,
    plot: File | None = None,
    **settings: Unpack[Reading],
) -> Solution | Results[Solution]:
    """Computes how likely the target is and how long it takes, with a bound on the error.

    Gives a `Solution`. With `start="all"`, or several values of `within`, it gives `Results` that
    have one for each. `start` may also be a distribution: a mapping, a Series or an array.

    `within` adds the probability of a hit within so many steps, or so much continuous time.
    `count_visits` and `rewards` add what a walk gathers on its way, and `exact` gives fractions.

    >>> wear = [[0.9, 0.1, 0], [0, 0.5, 0.5], [0, 0, 1]]
    >>> solution = solve(wear, start=0, target=2, within=2, exact=True)
    >>> solution.mean_steps, solution.within_probability
    (Fraction(12, 1), Fraction(1, 20))
    """
    opened, call = _open(chain, settings), Call(settings, Reading, csv=csv, plot=plot)
    question = opened._question(start, target, property, count_visits)
    job = fields(
        question=question, exact=exact, limits=_limits(settings, precision, max_operations)
    )
    horizons = None if within is None else _inputs.text(within)
    answers, chart = _native.solve(call, job, opened._source(), horizons)
    solutions = Results(map(Solution._from_json, answers), chart)
    return solutions if len(solutions) > 1 or _inputs.is_several(within) else solutions[0]


def simulate(
    chain: _Source,
    *,
    start: State | None = None,
    target: State | Iterable[State] | None = None,
    property: str | Sequence[str] | None = None,
    properties: File | None = None,
    direct: bool = False,
    trials: Count | None = None,
    precision: float | None = None,
    reward_range: tuple[float, float] | None = None,
    max_steps: Count | None = None,
    seed: int | None = None,
    confidence: float | None = None,
    count_visits: State | None = None,
    distribution: bool = False,
    trace: State | Sequence[State] | None = None,
    within: float | None = None,
    points: Count | None = None,
    quantiles: Iterable[float] | None = None,
    paths: Count | None = None,
    save_paths: File | None = None,
    csv: File | None = None,
    plot: File | None = None,
    checkpoint: File | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Reading],
) -> Simulation | Trace | Results[Simulation | Trace]:
    """Estimates from many trials what `solve` and `check` compute, here or on a Dask `client`.

    With `direct`, and always in continuous time, a model is compiled and none of its states are
    built. `trace` follows some variables up to the time `within`, and keeps the `paths` of so many
    trials. `save_paths` saves those, or else all, as CSV. `reward_range` is the least and the most
    that a trial can earn or take, which a test of R or T needs unless the model shows it.

    Gives a `Simulation`, or with a trace and no property a `Trace`. With a list or a file of
    properties, or several values of a constant, it gives `Results` that have one for each.

    >>> coin = "dtmc module m s : [0..2]; [] s=0 -> 0.25 : (s'=1) + 0.75 : (s'=2); endmodule"
    >>> found = simulate(coin, target="s=1", direct=True, precision=0.01, seed=1)
    >>> found.hit_probability.low < 0.25 < found.hit_probability.high
    True
    >>> assert simulate(coin, property="P<0.3 [ F s=1 ]", seed=1)
    """
    opened = _open(chain, settings, keeps=client is not None)
    is_study = opened._source().is_study()
    if is_study and client is not None:
        raise ValueError("several values of a constant cannot go with client=")
    cluster = _cluster.of(client, shards, _simulate_part, opened)
    call = Call(settings, Reading, csv=csv, plot=plot, checkpoint=checkpoint, cluster=cluster)
    traced: Any = [] if trace is None else trace if _inputs.is_several(trace) else [trace]
    tracing = fields(
        variables=[_inputs.state(opened._labels, name) for name in traced],
        within=within,
        points=points,
        paths=paths,
        quantiles=None if quantiles is None else [float(share) for share in quantiles],
    )
    job = fields(
        question=opened._question(start, target, None, count_visits),
        trials=trials,
        precision=precision,
        max_steps=max_steps,
        seed=seed,
        confidence=confidence,
        distribution=distribution,
        direct=direct,
        reward_range=None if reward_range is None else [float(end) for end in reward_range],
        trace=tracing,
    )
    inline = [property] if isinstance(property, str) else list(property or [])
    asked = (inline, properties)
    answers, chart, kept = _native.simulate(call, job, opened._source(), asked, save_paths)
    own_chart = None if is_study else chart
    points_found = zip(answers, kept, strict=True)
    results = Results((one for own in points_found for one in _estimates(*own, own_chart)), chart)
    is_list = is_study or properties is not None or _inputs.is_several(property)
    return results if is_list or len(results) > 1 else results[0]


def _estimates(
    answer: dict[str, Any], paths: NDArray[np.float64], chart: object
) -> list[Simulation | Trace]:
    """The results in one answer of a simulation."""
    shared = {name: answer.get(name) for name in ("constants", "warnings", "run")} | {
        "_chart": chart
    }
    if trace := answer["trace"]:
        shape = (-1, len(trace["times"]), len(trace["series"]))
        trace = Trace._from_json(trace | shared, paths=paths.reshape(shape) if paths.size else None)
    estimates: list[Simulation | Trace] = [
        Simulation._from_json(own | shared, trace=trace) for own in answer["estimates"]
    ]
    return estimates or [trace]


def _simulate_part(call: Call, order: tuple[str, str], chain: Chain) -> str:
    return _native.simulate_part(call, order, chain._source())


def check(
    chain: _Source,
    property: str | Sequence[str] | None = None,
    *,
    properties: File | None = None,
    start: State | None = None,
    exact: bool = False,
    find_policy: bool = False,
    save_policy: File | None = None,
    precision: float | None = None,
    max_operations: Count | None = None,
    csv: File | None = None,
    plot: File | None = None,
    **settings: Unpack[Reading],
) -> Results[Check]:
    """Computes the value of each property in the PRISM language, given inline or in a file.

    Gives a `Check` for each property, and for each value of a constant that has several. The
    results are false if a property is, so they can be asserted. A JANI file's own properties are
    the default, and can be picked by name. `exact` gives fractions. For a decision process,
    `find_policy` gives each result a `policy` that achieves it, and `save_policy` saves one as CSV.

    >>> part = '''ctmc const double rate;
    ... module m up : bool init true; [] up -> rate : (up'=false); [] !up -> 1 : (up'=true);
    ... endmodule'''
    >>> [round(one.value, 6) for one in check(part, "S=? [ up ]", const={"rate": [0.25, 1]})]
    [0.8, 0.5]
    >>> assert check(part, "S>0.75 [ up ]", const={"rate": 0.25})
    """
    opened, call = _open(chain, settings), Call(settings, Reading, csv=csv, plot=plot)
    inline = [property] if isinstance(property, str) else list(property or [])
    job = fields(
        start=_inputs.state(opened._labels, start),
        exact=exact,
        policy=find_policy,
        limits=_limits(settings, precision, max_operations),
    )
    asked = (inline, properties)
    answers, chart, policies = _native.check(call, job, opened._source(), asked, save_policy)
    pairs = zip(answers, policies, strict=True)
    return Results((Check._from_json(answer, _policy=own) for answer, own in pairs), chart)


def describe(
    chain: _Source,
    *,
    exact: bool = False,
    dot: File | None = None,
    precision: float | None = None,
    max_operations: Count | None = None,
    **settings: Unpack[Reading],
) -> Description:
    """Finds the classes, periods, absorbing states and stationary distribution.

    `exact` gives fractions, and `dot` saves a drawing of a small chain for Graphviz.

    >>> describe([[0.5, 0.5], [1, 0]], exact=True).stationary
    {'0': Fraction(2, 3), '1': Fraction(1, 3)}
    """
    opened, call = _open(chain, settings), Call(settings, Reading)
    job = fields(exact=exact, limits=_limits(settings, precision, max_operations))
    return Description._from_json(_native.describe(call, job, opened._source(), dot))


def walk(
    chain: _Source,
    *,
    start: State | None = None,
    target: State | Iterable[State] | None = None,
    property: str | None = None,
    direct: bool = False,
    paths: Count | None = None,
    trial: Count | None = None,
    steps: Count | None = None,
    within: float | None = None,
    seed: int | None = None,
    **settings: Unpack[Reading],
) -> list[Path]:
    """Draws sample paths, which are the trials of `simulate` from the number `trial` on.

    If a direct walk finds the model at fault, its last path ends there, with a warning.

    >>> walk([[0, 1], [1, 0]], start=0, steps=3)[0].states
    ['0', '1', '0', '1']
    """
    opened, call = _open(chain, settings), Call(settings, Reading)
    question = opened._question(start, target, property)
    job = fields(paths=paths, trial=trial, steps=steps, within=within, direct=direct, seed=seed)
    answers = _native.walk(call, job | {"question": question}, opened._source())
    return [Path._from_json(answer) for answer in answers]


def race(
    chain: _Source,
    *,
    start: State | None = None,
    target: State | Iterable[State] | None = None,
    property: str | None = None,
    max_steps: Count | None = None,
    max_runs: Count | None = None,
    seed: int | None = None,
    **settings: Unpack[Reading],
) -> Race:
    """Finds the first of many runs that reaches the target without coming back to the start.

    `end` says why the race stopped. `runs` is None unless that is "reached".

    >>> race("nokotan", seed=9).runs
    137
    """
    opened, call = _open(chain, settings), Call(settings, Reading)
    question = opened._question(start, target, property)
    job = fields(question=question, max_steps=max_steps, max_runs=max_runs, seed=seed)
    return Race._from_json(_native.race(call, job, opened._source()))
