"""Cellular automata: what does a pattern become?

Each function starts from a `Pattern`, from whatever `Pattern` takes, or from the end of a run. In
place of those, `random=` is the density of random cells, `soup=` is the seed of one of Catagolue's
soups with `symmetry=`, and `apgcode=` names an object.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _cluster
from ._call import Call, Count, File, Settings, fields, keeping_partial, picked
from ._cluster import Client
from ._display import Plotted, Tabular, html_table
from ._life_patterns import NOTEBOOK_PIXELS, BoundingBox, Pattern, PatternLike, given
from ._native import life as native
from ._results import Record, Report

__all__ = [
    "Ash",
    "BoundingBox",
    "Haul",
    "Identity",
    "LongestLived",
    "Pattern",
    "Start",
    "Universe",
    "Unsettled",
    "UnsettledSoup",
    "census",
    "identify",
    "run",
    "search",
]


class Universe(Plotted, Tabular, Report):
    """The end of a run. It shows as a picture in a notebook, and another run can start from it."""

    rule: str
    generations: int
    generation: int
    population: int
    bounding_box: BoundingBox | None
    stopped: str | None
    seed: int | None
    seed_version: int | None
    _cells: native.Cells
    _counts: list[list[int]] | None

    @cached_property
    def pattern(self) -> Pattern:
        """The cells that are not in state 0, at their places."""
        return Pattern._of(self._cells.pattern())

    @property
    def populations(self) -> NDArray[Any]:
        """The population at the start, after each `every=` generations, and at the end."""
        return np.array([population for _, population in self._require_counts()])

    def _columns(self) -> dict[str, list[int]]:
        generations, populations = map(list, zip(*self._require_counts(), strict=True))
        return {"generation": generations, "population": populations}

    @property
    def _chart(self) -> dict[str, Any]:
        line = [(float(generation), float(count)) for generation, count in self._require_counts()]
        return {
            "title": f"Population under {self.rule}",
            "axes": ("generation", "population"),
            "layers": [("", {"Line": line})],
            "is_logarithmic": False,
        }

    def _require_counts(self) -> list[list[int]]:
        if self._counts is None:
            raise ValueError("the run kept no populations; run it with every=1")
        return self._counts

    @cached_property
    def cells(self) -> NDArray[np.uint8]:
        """The states by row and column: of the whole grid, or else of the bounding box."""
        return self._cells.states()

    @property
    def origin(self) -> tuple[int, int]:
        """The x and y of `cells[0, 0]`."""
        return self._cells.origin()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.cells.copy() if copy else self.cells, dtype)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Universe):
            return False
        return super().__eq__(other) and self.pattern == other.pattern

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("cells", "pattern")
        }

    def _repr_png_(self) -> bytes:
        return self._cells.png(NOTEBOOK_PIXELS)


class Identity(Report):
    """What a pattern is, or what it turns into."""

    rule: str
    kind: str
    period: int | None
    displacement: tuple[int, int] | None
    apgcode: str | None
    settles_after: int | None
    population: int | None
    generations: int
    stopped: str | None


class Unsettled(Record):
    """What is known about a pattern that was not seen to settle.

    The `cause` is "linear-growth", which has a `period`, "replicator", "irregular-growth",
    "explosion", "generations" or "memory".
    """

    cause: str
    period: int | None
    generation: int
    population: int


class UnsettledSoup(Unsettled):
    """A soup that adds nothing to the census but what grows in it."""

    index: int


class LongestLived(Record):
    """The soup that took longest to settle."""

    index: int
    lifespan: int


class _Census(Tabular, Report):
    """The table has a row for each kind of object, the commonest first."""

    objects: int
    census: dict[str, int]
    names: dict[str, str]

    def _caption(self) -> str:
        return f"{self.objects:,} objects"

    def _columns(self) -> dict[str, list[Any]]:
        codes = sorted(self.census, key=lambda code: -self.census[code])
        return {
            "apgcode": codes,
            "name": [self.names.get(code, "") for code in codes],
            "count": [self.census[code] for code in codes],
            "share": [self.census[code] / self.objects for code in codes],
        }

    def _repr_html_(self) -> str:
        columns = self._columns()
        columns["share"] = [f"{share:.3g}" for share in columns["share"]]
        return html_table(self._caption(), columns)


class Ash(_Census):
    """What a pattern leaves: `census` has the number of objects with each apgcode."""

    rule: str
    lifespan: int | None
    population: int | None
    unsettled: Unsettled | None

    def _caption(self) -> str:
        if self.unsettled is not None:
            return f"The pattern did not settle: {self.unsettled.cause}"
        return f"{super()._caption()} after {self.lifespan:,} generations of {self.rule}"


class Haul(_Census):
    """What many soups leave. The seed of a random soup is `root` followed by its index."""

    rule: str
    symmetry: str
    root: str
    patterns: list[int]
    first: int
    soups: int
    generations: int
    find: list[str]
    samples: dict[str, list[int]]
    longest_lived: LongestLived | None
    unsettled_soups: int
    unsettled: list[UnsettledSoup]
    stopped: str | None
    _soups: native.Soups | None

    def soup(self, index: int) -> Pattern:
        """The soup with `index`, such as one of the `samples`."""
        job = fields(rule=self.rule, symmetry=self.symmetry)
        return Pattern._of((self._soups or native.Soups.of(Call(), job, [])).get(self.root, index))

    def _caption(self) -> str:
        soups = (
            f"{self.soups:,} soups of {'patterns' if self.patterns else self.root} in {self.rule}"
        )
        return f"{super()._caption()} from {soups}, with {self.unsettled_soups:,} unsettled"


Size: TypeAlias = tuple[int, int] | int | str
Patterns: TypeAlias = PatternLike | Sequence[PatternLike]


class Start(Settings, total=False):
    """The keywords of every job that runs one pattern."""

    random: float | str | None
    seed: int | None
    soup: str | None
    symmetry: str | None
    apgcode: str | None
    rule: File | None
    size: Size | None
    edges: str | None
    engine: str | None
    max_memory: Count | None


_OF_A_RUN = {"generations", *Start.__annotations__} - Settings.__annotations__.keys()


def run(
    pattern: PatternLike | None = None,
    generations: Count = 0,
    *,
    output: File | Sequence[File] | None = None,
    population: File | Sequence[File] | None = None,
    every: Count | None = None,
    picture_size: Size | None = None,
    viewport: BoundingBox | tuple[int, int, int, int] | str | None = None,
    margin: int | None = None,
    grid_lines: bool = False,
    follow: bool = False,
    one_period: bool = False,
    frames: int | None = None,
    delay: int | None = None,
    checkpoint: File | None = None,
    **settings: Unpack[Start],
) -> Universe:
    """Runs a pattern for some generations, and returns what it has become.

    `rule` is a notation, a name, a `.rule` file or the text of one. `size` is the width and the
    height of the grid. An array lies on the unbounded plane, unless `edges` is "dead" or "wrap":
    then it is the grid. `every` keeps the population after each so many generations. `output` saves
    the cells, a picture or a film, and a `viewport` is an x, a y, a width and a height.

    >>> glider = Pattern("bo$2bo$3o!")
    >>> run(glider, 4).pattern == glider.shift(1, 1)
    True
    >>> run("b2o$2o$bo!", 5, every=1).populations.tolist()
    [5, 6, 7, 9, 8, 9]
    """
    if isinstance(viewport, BoundingBox):
        viewport = (viewport.x, viewport.y, viewport.width, viewport.height)
    start, keywords = _start(pattern, {**settings, "generations": generations})
    saving = {
        "output": _paths(output),
        "population": _paths(population),
        "history": fields(every=every),
        "film": fields(
            picture_size=picture_size,
            viewport=viewport,
            margin=margin,
            grid_lines=grid_lines or None,
            follow=follow or None,
            one_period=one_period or None,
            frames=frames,
            delay=delay,
        ),
    }
    call = Call(settings, Start, checkpoint=checkpoint)
    summary, counts, cells = native.run(call, keywords, start, saving)
    return Universe._from_json(summary, _cells=cells, _counts=counts)


def identify(
    pattern: PatternLike | None = None,
    generations: Count | None = None,
    *,
    period: Count | None = None,
    **settings: Unpack[Start],
) -> Identity:
    """Tells a still life, an oscillator or a spaceship, by searching `generations` generations.

    With `period` it only checks that one, which HashLife makes quick for huge patterns.

    >>> found = identify("bo$2bo$3o!")
    >>> found.kind, found.period, found.displacement, found.apgcode
    ('spaceship', 4, (1, 1), 'xq4_153')
    >>> identify("bo$2bo$3o!", period=10**20).period
    4
    """
    start, keywords = _start(pattern, settings)
    search = fields(generations=generations, period=period)
    return Identity._from_json(native.identify(Call(settings, Start), keywords, start, search))


def census(
    pattern: PatternLike | None = None,
    generations: Count | None = None,
    *,
    output: File | Sequence[File] | None = None,
    **settings: Unpack[Start],
) -> Ash:
    """Counts the objects that a pattern leaves, if it settles within `generations`.

    `output` saves them as CSV or HTML.

    >>> ash = census("b2o$2o$bo!")
    >>> ash.lifespan, ash.census["xq4_153"]
    (1103, 6)
    """
    start, keywords = _start(pattern, settings)
    own = fields(generations=generations)
    return Ash._from_json(
        native.census(Call(settings, Start), keywords, start, own, _paths(output))
    )


def search(
    soups: Count | None = None,
    *,
    root: str | None = None,
    patterns: File | Sequence[Patterns] | None = None,
    find: str | Sequence[str] | None = None,
    first: Count | None = None,
    symmetry: str | None = None,
    rule: str | None = None,
    generations: Count | None = None,
    output: File | Sequence[File] | None = None,
    checkpoint: File | None = None,
    client: Client | None = None,
    shards: int | None = None,
    **settings: Unpack[Settings],
) -> Haul:
    """Counts the objects of many soups, here or on the Dask cluster of `client`.

    The seed of one of Catagolue's soups is `root` followed by its index. In their place, `patterns`
    takes a list of `Pattern`s or a file of RLEs. With a list of such lists or files, a soup is the
    union of one pattern from each, and the first one's number changes slowest.

    `find` names the objects whose `samples` are to be all their soups. `output` saves the census as
    CSV or HTML, or the samples as RLE.
    After Ctrl-C, the `KeyboardInterrupt` has the soups that this machine counted as its `partial`.

    >>> haul = search(100, root="k_statemill")
    >>> haul.objects, haul.census["xs4_33"]
    (2035, 622)
    >>> gliders = [Pattern("bo$2bo$3o!").shift(x, -9) for x in range(-16, 0)]
    >>> haul = search(patterns=[[Pattern("2o$2o!")], gliders], find="beehive")
    >>> haul.samples["xs6_696"]
    [3, 12]
    """
    cluster = _cluster.of(client, shards, native.search_part)
    call = Call(settings, checkpoint=checkpoint, cluster=cluster)
    job = fields(
        root=root,
        soups=soups,
        first=first,
        symmetry=symmetry,
        rule=rule,
        generations=generations,
        find=find,
    )
    lists = [] if patterns is None else _lists(patterns)
    source = native.Soups.of(Call(), job, lists)
    each = [one for some in lists for one in (some if isinstance(some, list) else [some])]
    inputs = [one["value"] for one in each if one["kind"] == "file"]
    return keeping_partial(
        lambda: native.search(call, source, inputs, _paths(output)),
        lambda json: Haul._from_json(json, _soups=source),
    )


def _lists(patterns: File | Sequence[Patterns]) -> list[dict[str, Any] | list[dict[str, Any]]]:
    """Each list of a search as the native code takes it. A flat list of patterns is one list."""
    if not isinstance(patterns, Iterable) or isinstance(patterns, str):
        return [given(patterns)]
    items: list[Any] = list(patterns)

    def is_list(item: object) -> bool:
        return isinstance(item, Iterable) and not isinstance(item, str | np.ndarray)

    def is_file(item: Any) -> bool:
        return isinstance(item, str | os.PathLike) and given(item)["kind"] == "file"

    if not any(is_list(item) or is_file(item) for item in items):
        return [[given(item) for item in items]]
    return [[given(one) for one in item] if is_list(item) else given(item) for item in items]


def _start(pattern: PatternLike | None, flags: Mapping[str, Any]) -> tuple[object, dict[str, Any]]:
    """The pattern as the native code takes it, and the other fields of the job."""
    keywords = picked(flags, _OF_A_RUN)
    named: dict[str, Any] = {
        key: keywords.pop(key) for key in ("soup", "apgcode") if key in keywords
    }
    if (pattern is not None) + ("random" in keywords) + len(named) != 1:
        raise ValueError("a run starts from either a pattern or random=, soup= or apgcode=")
    if "symmetry" in keywords and "soup" not in named:
        raise ValueError("symmetry= is the shape of a soup=")
    if not all(isinstance(text, str) for text in named.values()):
        raise TypeError("soup= and apgcode= must be text")
    if "soup" in named:
        soup = (named["soup"], str(keywords.pop("symmetry", "C1")))
        return {"kind": "soup", "value": soup}, keywords
    if named:
        return {"kind": "apgcode", "value": named["apgcode"]}, keywords
    if pattern is None:
        return None, keywords
    start = given(pattern)
    if start["kind"] == "array" and str(keywords.get("edges")).lower() in ("dead", "wrap"):
        keywords.setdefault("size", list(start["value"].shape[::-1]))
    return start, keywords


def _paths(files: File | Sequence[File] | None) -> list[File]:
    if files is None:
        return []
    return [files] if isinstance(files, str | os.PathLike) else list(files)
