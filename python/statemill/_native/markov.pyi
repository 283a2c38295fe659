from pathlib import Path
from typing import Any, TypeAlias, final

from .._call import Call, File

_Fields: TypeAlias = dict[str, Any]
_Path: TypeAlias = File | None
_Copies: TypeAlias = dict[Path, bytes]
_Outputs: TypeAlias = tuple[_Path, _Path]
_Amendment: TypeAlias = tuple[
    list[tuple[str, str]], _Path, list[str], list[tuple[str, float]] | None
]

@final
class Loaded:
    def copies(self) -> _Copies: ...
    def is_study(self) -> bool: ...

def load(
    call: Call,
    keywords: _Fields,
    given: object,
    amendments: tuple[bool, bool],
    copies: _Copies,
    keeps: bool,
) -> Loaded: ...
def amend(call: Call, loaded: Loaded, amendment: _Amendment, keeps: bool) -> Loaded: ...
def build(call: Call, loaded: Loaded) -> tuple[Loaded, int, int, bool]: ...
def states(call: Call, loaded: Loaded) -> list[str]: ...
def solve(
    call: Call, keywords: _Fields, loaded: Loaded, within: str | None, outputs: _Outputs
) -> list[_Fields]: ...
def simulate(
    call: Call,
    keywords: _Fields,
    tracing: _Fields,
    loaded: Loaded,
    asked: tuple[list[str], _Path, bool],
    outputs: _Outputs,
) -> list[_Fields]: ...
def simulate_part(call: Call, order: tuple[str, str], loaded: Loaded, is_direct: bool) -> str: ...
def check(
    call: Call,
    keywords: _Fields,
    loaded: Loaded,
    inline: list[str],
    file: _Path,
    outputs: _Outputs,
) -> list[_Fields]: ...
def describe(call: Call, keywords: _Fields, loaded: Loaded, dot: _Path) -> _Fields: ...
def walk(call: Call, keywords: _Fields, loaded: Loaded, is_direct: bool) -> list[_Fields]: ...
def race(call: Call, keywords: _Fields, loaded: Loaded) -> _Fields: ...
