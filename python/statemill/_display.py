"""How results show themselves in a notebook."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from itertools import islice

_MOST_ROWS = 100


@dataclass(frozen=True, repr=False)
class Plot:
    """A plot, which a notebook shows. `svg` is its text."""

    svg: str

    def _repr_svg_(self) -> str:
        return self.svg


def html_table(caption: str, columns: Mapping[str, Iterable[object]]) -> str:
    """The first rows of a table."""
    rows = [*islice(zip(*columns.values(), strict=True), _MOST_ROWS + 1)]
    rows[_MOST_ROWS:] = [("…",) * len(columns)] if len(rows) > _MOST_ROWS else []
    head = "".join(f"<th>{escape(title)}</th>" for title in columns)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    return f"<table><caption>{escape(caption)}</caption><tr>{head}</tr>{body}</table>"


def _cell(value: object) -> str:
    return f"<td>{escape(f'{value:,}' if type(value) is int else str(value))}</td>"
