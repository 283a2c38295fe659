"""Cellular automata: what does a pattern become?"""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _cluster
from ._call import Call, Count, File, Settings, fields, is_file, whole_numbers
from ._cluster import Client
from ._native import life as native
from ._results import Record, Run

__all__ = [
    "Ash",
    "BoundingBox",
    "Haul",
    "Identity",
    "LongestLived",
    "Universe",
    "Unsettled",
    "UnsettledSoup",
    "census",
    "identify",
    "run",
    "search",
]

_NOTEBOOK_PIXELS = (640, 640)


class BoundingBox(Record):
    """A rectangle of cells; `y` counts downwards."""

    x: int
    y: int
    width: int
    height: int


class Universe(Record):
    """The end of a run. It shows as a picture in a notebook, and another run can start from it."""

    rule: str
    generations: int
    generation: int
    population: int
    bounding_box: BoundingBox | None
    stopped: str | None
    seed: int | None
    seed_version: int | None
    run: Run
    _cells: native.Cells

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
        return super().__eq__(other) and self._cells.same_as(other._cells)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "cells"}

    def _repr_png_(self) -> bytes:
        return self._cells.png(_NOTEBOOK_PIXELS)


class Identity(Record):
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
    run: Run


class Unsettled(Record):
    """What is known about a pattern that was not seen to settle.

    The `cause` is "linear-growth", which has a `period`, "explosion", "generations" or "memory".
    """

    cause: str
    period: int | None
    generation: int
    population: int


class UnsettledSoup(Unsettled):
    """A soup that is left out of the census."""

    index: int


class LongestLived(Record):
    """The soup that took longest to settle."""

    index: int
    lifespan: int


class Ash(Record):
    """What a pattern leaves: `census` has the number of objects with each apgcode."""

    rule: str
    lifespan: int | None
    population: int | None
    objects: int
    census: dict[str, int]
    names: dict[str, str]
    unsettled: Unsettled | None
    run: Run


class Haul(Record):
    """What many soups leave. The seed of a soup is `root` followed by its index."""

    rule: str
    symmetry: str
    root: str
    first: int
    soups: int
    generations: int
    objects: int
    census: dict[str, int]
    names: dict[str, str]
    samples: dict[str, list[int]]
    longest_lived: LongestLived | None
    unsettled_soups: int
    unsettled: list[UnsettledSoup]
    run: Run


Pattern: TypeAlias = File | Universe | ArrayLike
Size: TypeAlias = tuple[int, int] | int | str


def run(
    pattern: Pattern | None = None,
    generations: Count = 0,
    *,
    random: float | str | None = None,
    seed: int | None = None,
    soup: str | None = None,
    symmetry: str | None = None,
    apgcode: str | None = None,
    rule: File | None = None,
    size: Size | None = None,
    edges: str | None = None,
    engine: str | None = None,
    max_memory: Count | None = None,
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
    **settings: Unpack[Settings],
) -> Universe:
    """Runs a pattern file, an array of states, an earlier run, or cells of density `random`.

    An array lies on the unbounded plane, unless `edges` is "dead" or "wrap": then it is the grid.
    `size` is the width and the height. In place of a pattern, `soup` is the seed of one of
    Catagolue's soups with `symmetry`, and `apgcode` names an object.
    `rule` is a notation, a name, or a `.rule` file or its
    text. A picture's `viewport` is an x, a y, a width and a height.
    """
    if isinstance(viewport, BoundingBox):
        viewport = (viewport.x, viewport.y, viewport.width, viewport.height)
    start, keywords = _start(
        pattern,
        random=random,
        seed=seed,
        soup=soup,
        symmetry=symmetry,
        apgcode=apgcode,
        rule=rule,
        size=size,
        edges=edges,
        engine=engine,
        max_memory=max_memory,
        generations=generations,
    )
    saving = {
        "output": _paths(output),
        "population": _paths(population),
        "history": fields(every=every),
        "film": fields(
            picture_size=picture_size,
            viewport=viewport,
            margin=margin,
            grid_lines=grid_lines,
            follow=follow,
            one_period=one_period,
            frames=frames,
            delay=delay,
        ),
    }
    summary, cells = native.run(Call(settings, checkpoint=checkpoint), keywords, start, saving)
    return Universe._from_json(summary, _cells=cells)


def identify(
    pattern: Pattern | None = None,
    generations: Count | None = None,
    *,
    random: float | str | None = None,
    seed: int | None = None,
    soup: str | None = None,
    symmetry: str | None = None,
    apgcode: str | None = None,
    rule: File | None = None,
    size: Size | None = None,
    edges: str | None = None,
    engine: str | None = None,
    max_memory: Count | None = None,
    **settings: Unpack[Settings],
) -> Identity:
    """Tells a still life, an oscillator or a spaceship, by searching `generations` generations."""
    start, keywords = _start(
        pattern,
        random=random,
        seed=seed,
        soup=soup,
        symmetry=symmetry,
        apgcode=apgcode,
        rule=rule,
        size=size,
        edges=edges,
        engine=engine,
        max_memory=max_memory,
    )
    search = fields(generations=generations)
    return Identity._from_json(native.identify(Call(settings), keywords, start, search))


def census(
    pattern: Pattern | None = None,
    generations: Count | None = None,
    *,
    random: float | str | None = None,
    seed: int | None = None,
    soup: str | None = None,
    symmetry: str | None = None,
    apgcode: str | None = None,
    rule: str | None = None,
    size: Size | None = None,
    edges: str | None = None,
    engine: str | None = None,
    max_memory: Count | None = None,
    output: File | Sequence[File] | None = None,
    **settings: Unpack[Settings],
) -> Ash:
    """Counts the objects that a pattern leaves, if it settles within `generations`.

    `output` saves them as CSV or HTML.
    """
    start, keywords = _start(
        pattern,
        random=random,
        seed=seed,
        soup=soup,
        symmetry=symmetry,
        apgcode=apgcode,
        rule=rule,
        size=size,
        edges=edges,
        engine=engine,
        max_memory=max_memory,
    )
    own = fields(generations=generations)
    return Ash._from_json(native.census(Call(settings), keywords, start, own, _paths(output)))


def search(
    soups: Count | None = None,
    *,
    root: str | None = None,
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
    """Counts the objects of Catagolue's soups, here or on the Dask cluster of `client`.

    `output` saves them as CSV or HTML.
    """
    cluster = _cluster.of(client, shards, native.search_part)
    call = Call(settings, checkpoint=checkpoint, cluster=cluster)
    job = fields(
        root=root, soups=soups, first=first, symmetry=symmetry, rule=rule, generations=generations
    )
    return Haul._from_json(native.search(call, job, _paths(output)))


def _start(pattern: Pattern | None, **given: Any) -> tuple[object, dict[str, Any]]:
    """The pattern as the native code takes it, and the other fields of the job."""
    if isinstance(given.get("rule"), os.PathLike):
        given["rule"] = os.fspath(given["rule"])
    keywords = fields(**given)
    named: dict[str, Any] = {
        key: keywords.pop(key) for key in ("soup", "apgcode") if key in keywords
    }
    if (pattern is not None) + ("random" in keywords) + len(named) != 1:
        raise ValueError("a run starts from either a pattern or random=, soup= or apgcode=")
    if "symmetry" in keywords and "soup" not in named:
        raise ValueError("symmetry= is the shape of a soup=")
    if not all(isinstance(text, str) for text in named.values()):
        raise TypeError("soup= and apgcode= must be text")
    if named:
        return {**named, "symmetry": str(keywords.pop("symmetry", "C1"))}, keywords
    if pattern is None:
        return None, keywords
    if is_file(pattern):
        return os.fspath(pattern), keywords
    if isinstance(pattern, Universe):
        return pattern._cells, keywords
    cells = whole_numbers(pattern, np.uint8, "the states of cells")
    if cells.ndim != 2:
        raise ValueError(f"cells must be an array of rows, not of shape {cells.shape}")
    if str(keywords.get("edges")).lower() in ("dead", "wrap"):
        keywords.setdefault("size", list(cells.shape[::-1]))
    return cells, keywords


def _paths(files: File | Sequence[File] | None) -> list[File]:
    if files is None:
        return []
    return [files] if isinstance(files, str | os.PathLike) else list(files)
