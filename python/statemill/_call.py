"""What every call has besides its job: settings, a checkpoint, a cluster, warnings and progress."""

import os
import sys
import time
import warnings
from collections.abc import Callable, Container, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

if TYPE_CHECKING:
    from typing_extensions import TypeIs

    from ._cluster import Cluster

File: TypeAlias = str | os.PathLike[str]
Count: TypeAlias = int | float | str
"""Such as 1000, 1e9 or "2^40"."""
Progress: TypeAlias = tuple[int, int | None, str]
"""The work that is done, all the work if that is known, and what it counts."""

_Result = TypeVar("_Result")

_QUIET_SECONDS = 1.0
"""A job that ends sooner shows no progress."""
_REDRAW_SECONDS = 0.25
_PLAIN = {bool, int, float, str}
_NAMING_STATES = ("from_", "target")
"""An empty list of these is a slip, and must not mean the default."""


class Settings(TypedDict, total=False):
    """The keywords that every job takes. `quiet` hides progress and warnings."""

    device: str
    threads: int
    instruction_set: str
    quiet: bool


class Call:
    """The native code reads its attributes, and calls its methods on the calling thread."""

    def __init__(
        self,
        settings: Mapping[str, Any] | None = None,
        known: type = Settings,
        *,
        csv: File | None = None,
        plot: File | None = None,
        checkpoint: File | None = None,
        cluster: "Cluster | None" = None,
    ) -> None:
        """`settings` may have the keys of `known`, of which the call takes those of `Settings`."""
        self.settings = picked(settings, Settings.__annotations__) if settings else {}
        for name in settings or ():
            if name not in known.__annotations__:
                raise TypeError(f"unexpected keyword argument {name!r}")
        self._is_quiet = self.settings.pop("quiet", False)
        self.exhibits = (csv, plot)
        self.checkpoint = checkpoint
        self.cluster = cluster
        if cluster is not None:
            cluster.settings = self.settings
        self._start = time.monotonic()
        self._next_draw = self._start + _QUIET_SECONDS
        self._width = 0

    def warn(self, message: str) -> None:
        if not self._is_quiet:
            self.end()
            warn(message)

    def watch(self, progress: Progress | None) -> None:
        """Called many times a second. To raise is to cancel the job."""
        now = time.monotonic()
        if progress is None or now < self._next_draw or self._is_quiet or not _has_audience():
            return
        done, total, unit = progress
        share = f"{done / total:.0%}, " if total else ""
        self._draw(f"{share}{done:,} {unit} in {now - self._start:.0f} s")
        self._next_draw = now + _REDRAW_SECONDS

    def end(self) -> None:
        if self._width:
            self._draw("")

    def _draw(self, line: str) -> None:
        print(f"\r{line:{self._width}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._width = len(line)


def _has_audience() -> bool:
    """Whether standard error is a terminal or a notebook's cell, and not a log."""
    is_in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return is_in_notebook or (sys.stderr is not None and sys.stderr.isatty())


def keeping_partial(run: Callable[[], Any], result: Callable[[Any], _Result]) -> _Result:
    """The `result` of what `run` answers. If Ctrl-C leaves a partial answer, that gets one too."""
    try:
        return result(run())
    except KeyboardInterrupt as interrupt:
        if "partial" in vars(interrupt):
            vars(interrupt)["partial"] = result(vars(interrupt)["partial"])
        raise


def warn(message: str) -> None:
    """Warns at the user's own line."""
    level = 1
    while Path(sys._getframe(level).f_code.co_filename).parent == Path(__file__).parent:
        level += 1
    warnings.warn(message, stacklevel=level + 1)


def fields(**keywords: Any) -> dict[str, Any]:
    """The fields of a job, as plain values. `None` leaves one at its default."""
    given = {}
    for name, value in keywords.items():
        if value is not None:
            given[name.rstrip("_")] = plain = value if type(value) in _PLAIN else _plain(value)
            if name in _NAMING_STATES and plain == []:
                raise ValueError(f"{name} must name a state")
    return given


def picked(keywords: Mapping[str, Any], names: Container[str]) -> dict[str, Any]:
    """The `fields` of those `keywords` that have one of the `names`."""
    return fields(**{name: value for name, value in keywords.items() if name in names})


def _plain(value: Any) -> Any:
    match value:
        case np.floating():
            # As it prints, so that a float32 of 0.1 is 0.1.
            return float(str(value))
        case np.generic() | np.ndarray() if value.ndim == 0:
            return value.item()
        case None | int() | float() | str():
            return value
        case os.PathLike():
            return os.fspath(value)
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if np.iterable(value) else str(value)


def is_file(value: object) -> "TypeIs[File]":
    return isinstance(value, str | os.PathLike)


def whole_numbers(values: ArrayLike, dtype: DTypeLike, what: str) -> NDArray[Any]:
    """`values` in C order and aligned, as `dtype`, which must hold them all."""
    given = np.asarray(values)
    with np.errstate(invalid="ignore"):
        converted = np.require(given, dtype, ["C", "A"])
    if not np.can_cast(given.dtype, converted.dtype) and not np.array_equal(converted, given):
        raise ValueError(f"{what} must be whole numbers from 0 to {np.iinfo(converted.dtype).max}")
    return converted
