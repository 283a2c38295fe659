"""Cellular automata: what does a pattern become?"""

import json
import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._command import Command, Count, File, Settings, is_file, whole_numbers
from ._results import Record, Run

__all__ = ["BoundingBox", "Identity", "Universe", "identify", "run"]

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
    _outcome: _native.Outcome

    @cached_property
    def cells(self) -> NDArray[np.uint8]:
        """The states by row and column: of the whole grid, or else of the bounding box."""
        return self._outcome.cells()

    @property
    def origin(self) -> tuple[int, int]:
        """The x and y of `cells[0, 0]`."""
        return self._outcome.origin()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.cells.copy() if copy else self.cells, dtype)

    def __eq__(self, other: object) -> bool:
        is_alike = isinstance(other, Universe) and super().__eq__(other)
        return is_alike and np.array_equal(self.cells, np.asarray(other))

    def _repr_png_(self) -> bytes:
        return self._outcome.png(_NOTEBOOK_PIXELS)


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


Pattern: TypeAlias = File | Universe | ArrayLike
Size: TypeAlias = tuple[int, int] | int | str


def run(
    pattern: Pattern | None = None,
    generations: Count = 0,
    *,
    random: float | str | None = None,
    seed: int | None = None,
    rule: str | None = None,
    size: Size | None = None,
    edges: str | None = None,
    engine: str | None = None,
    max_memory: Count | None = None,
    output: File | Sequence[File] | None = None,
    population: File | Sequence[File] | None = None,
    every: Count | None = None,
    picture_size: Size | None = None,
    frames: int | None = None,
    delay: int | None = None,
    checkpoint: File | None = None,
    **settings: Unpack[Settings],
) -> Universe:
    """Runs a pattern file, an array of states, an earlier run, or cells of density `random`.

    An array lies on the unbounded plane, unless `edges` is "dead" or "wrap": then it is the grid.
    `size` is the width and the height.
    """
    outcome = _command("life run", locals()).run()
    return Universe._from_json(json.loads(outcome.output), _outcome=outcome)


def identify(
    pattern: Pattern | None = None,
    generations: Count | None = None,
    *,
    random: float | str | None = None,
    seed: int | None = None,
    rule: str | None = None,
    size: Size | None = None,
    edges: str | None = None,
    engine: str | None = None,
    max_memory: Count | None = None,
    **settings: Unpack[Settings],
) -> Identity:
    """Tells a still life, an oscillator or a spaceship, by searching `generations` generations."""
    return Identity._from_json(_command("life identify", locals()).answers()[0])


def _command(words: str, parameters: dict[str, Any]) -> Command:
    command, pattern = Command.of(words, parameters, "pattern"), parameters["pattern"]
    if is_file(pattern):
        command.operands = [os.fspath(pattern)]
    elif isinstance(pattern, Universe):
        command.operands, command.arrays = ["the run"], pattern._outcome
    elif pattern is not None:
        cells = whole_numbers(pattern, np.uint8, "the states of cells")
        if cells.ndim != 2:
            raise ValueError(f"cells must be an array of rows, not of shape {cells.shape}")
        command.operands, command.arrays = ["the cells"], cells
        if str(parameters["edges"]).lower() in ("dead", "wrap") and parameters["size"] is None:
            command.flags["size"] = cells.shape[::-1]
    return command
