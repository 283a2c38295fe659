"""How results show themselves in a notebook."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any

from ._call import Call, File
from ._native import plot as _native

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Plot:
    """A plot, which a notebook shows. `svg` is its text."""

    svg: str

    def _repr_svg_(self) -> str:
        return self.svg


class Plotted:
    """A result that has the plot which the command's `--plot` saves."""

    if TYPE_CHECKING:

        @property
        def _chart(self) -> Any: ...

    def plot(self, path: File | None = None, *, size: tuple[int, int] | None = None) -> Plot:
        """A notebook shows the plot, and a .svg or .png `path` saves it. `size` is in pixels."""
        if self._chart is None:
            raise ValueError("there is nothing to plot without a range, a trace or a distribution")
        return Plot(_native.draw(Call(plot=path), self._chart, size and f"{size[0]}x{size[1]}"))


class Tabular:
    """A result that holds a table."""

    def _columns(self) -> Mapping[str, Iterable[Any]]:
        raise NotImplementedError

    def to_frame(self) -> "pd.DataFrame":
        """The table as a pandas DataFrame."""
        import pandas as pd

        return pd.DataFrame(self._columns())


def html_table(caption: str, columns: Mapping[str, Iterable[object]], most_rows: int = 100) -> str:
    """The first rows of a table."""
    rows = [*islice(zip(*columns.values(), strict=True), most_rows + 1)]
    rows[most_rows:] = [("…",) * len(columns)] if len(rows) > most_rows else []
    head = "".join(f"<th>{escape(title)}</th>" for title in columns)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    return f"<table><caption>{escape(caption)}</caption><tr>{head}</tr>{body}</table>"


def _cell(value: object) -> str:
    return f"<td>{escape(f'{value:,}' if type(value) is int else str(value))}</td>"
