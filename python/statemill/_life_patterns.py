"""Life's patterns as values, and all that a function takes in place of one."""

import operator
import os
import re
from functools import cached_property
from typing import Any, Literal, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._call import Call, File, whole_numbers
from ._native import life as native
from ._results import Record

NOTEBOOK_PIXELS = (640, 640)
_APGCODE = re.compile(r"x[spq]\d+_[0-9a-z_]+")
_LONGEST_SHOWN = 40
"""The most cells that a pattern's `repr` spells out."""


class BoundingBox(Record):
    """A rectangle of cells; `y` counts downwards."""

    x: int
    y: int
    width: int
    height: int


class _HasPattern(Protocol):
    @property
    def pattern(self) -> "Pattern": ...


class Pattern:
    """Cells at their places, with a rule. A pattern never changes: each method gives a new one.

    `source` is the text of a pattern file, a file's name, an apgcode, or an array of states. `rule`
    replaces the source's own rule. x grows to the right and y downwards.

    `|`, `&`, `-` and `^` combine two patterns as they do sets. Two patterns are equal if they have
    the same cells in the same places.

    >>> glider = Pattern("bo$2bo$3o!")
    >>> pair = glider | glider.flip().shift(12, 0)
    >>> pair.population
    10
    >>> print(pair.rle)
    #CXRLE Pos=0,0 Gen=0
    x = 13, y = 3, rule = B3/S23
    bo9bo$2bo7bo$3o7b3o!
    <BLANKLINE>
    """

    _native: native.Pattern

    def __init__(self, source: "PatternLike", rule: File | None = None) -> None:
        self._native = native.pattern(
            Call(), given(source), None if rule is None else os.fspath(rule)
        )

    @classmethod
    def _of(cls, inner: native.Pattern) -> Self:
        pattern = cls.__new__(cls)
        pattern._native = inner
        return pattern

    @property
    def rule(self) -> str:
        """The rule and any grid, as Golly writes them."""
        return self._native.rule()

    @property
    def population(self) -> int:
        """The number of cells that are not in state 0."""
        return int(self._measures[0])

    @property
    def bounding_box(self) -> BoundingBox | None:
        """The smallest rectangle that holds them, if there are any."""
        bounds = self._measures[1]
        return None if bounds is None else BoundingBox._from_json(bounds)

    @cached_property
    def _measures(self) -> tuple[int, dict[str, Any] | None]:
        return self._native.measures()

    @property
    def rle(self) -> str:
        """The text of an RLE file, with the position and the rule, to paste into Golly."""
        return self._native.rle()

    @property
    def cells(self) -> NDArray[np.uint8]:
        """The states within the bounding box, by row and column."""
        return self._native.states()

    def shift(self, right: int, down: int) -> Self:
        """The pattern moved by so many cells."""
        return self._of(self._native.shift(operator.index(right), operator.index(down)))

    def rotate(self, quarter_turns: int = 1) -> Self:
        """The pattern turned clockwise about the cell (0, 0)."""
        return self._of(self._native.rotate(operator.index(quarter_turns) % 4))

    def flip(self, axis: Literal["x", "y", "diagonal"] = "x") -> Self:
        """The mirror image in which x becomes -x, y becomes -y, or x and y change places."""
        return self._of(self._native.flip(axis))

    def __or__(self, other: "Pattern") -> Self:
        return self._combine("|", other)

    def __and__(self, other: "Pattern") -> Self:
        return self._combine("&", other)

    def __sub__(self, other: "Pattern") -> Self:
        return self._combine("-", other)

    def __xor__(self, other: "Pattern") -> Self:
        return self._combine("^", other)

    def _combine(self, sign: str, other: object) -> Self:
        if not isinstance(other, Pattern):
            raise TypeError(f"{sign} needs two patterns; life.Pattern(...) makes one")
        return self._of(self._native.combine(sign, other._native))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Pattern):
            return NotImplemented
        return self._measures == other._measures and self._native.same_as(other._native)

    def __hash__(self) -> int:
        return hash(repr(self._measures))

    def __bool__(self) -> bool:
        return self.population > 0

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.cells, dtype)

    def __repr__(self) -> str:
        if self.population > _LONGEST_SHOWN or self.bounding_box is None:
            return f"<Pattern of {self.population:,} cells in {self.rule}>"
        cells = self.rle.partition("\nx = ")[2].partition("\n")[2].partition("!")[0]
        corner = (self.bounding_box.x, self.bounding_box.y)
        return f"<Pattern {''.join(cells.split())}! at {corner} in {self.rule}>"

    def _repr_png_(self) -> bytes:
        return native.Cells.of(self._native).png(NOTEBOOK_PIXELS)


PatternLike: TypeAlias = Pattern | _HasPattern | File | ArrayLike
"""A pattern, the end of a run, or whatever `Pattern` takes."""


def given(source: PatternLike) -> dict[str, Any]:
    """`source` as the native code takes it."""
    source = getattr(source, "pattern", source)
    if isinstance(source, Pattern):
        return {"kind": "pattern", "value": source._native}
    if isinstance(source, os.PathLike):
        return {"kind": "file", "value": os.fspath(source)}
    if isinstance(source, str):
        return {"kind": _kind_of(source), "value": source}
    cells = whole_numbers(source, np.uint8, "the states of cells")  # type: ignore[arg-type]
    if cells.ndim != 2:
        raise ValueError(f"cells must be an array of rows, not of shape {cells.shape}")
    return {"kind": "array", "value": cells}


def _kind_of(text: str) -> str:
    """A file that exists comes first, and one line of cells must end as RLE does."""
    if "\n" in text:
        return "text"
    if os.path.exists(text):
        return "file"
    if _APGCODE.fullmatch(text.strip()):
        return "apgcode"
    return "text" if text.rstrip().endswith("!") else "file"
