from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._call import Call, File

_Fields: TypeAlias = dict[str, Any]
_Path: TypeAlias = File | None

UNDEFINED: int

def solve(
    call: Call,
    keywords: _Fields,
    automata: object,
    drawing: _Fields,
    keeps_solutions: bool,
    output: _Path,
) -> tuple[_Fields, _Fields]: ...
def homing(call: Call, keywords: _Fields, machine: object, drawing: _Fields) -> _Fields: ...
def verify(call: Call, keywords: _Fields, automaton: object, drawing: _Fields) -> _Fields: ...
def generate(call: Call, keywords: _Fields) -> NDArray[np.uint32]: ...
def sample(call: Call, keywords: _Fields, csv: _Path, plot: _Path) -> tuple[_Fields, object]: ...
def sample_part(call: Call, order: tuple[str, str]) -> str: ...
def census(
    call: Call, keywords: _Fields, output: _Path, csv: _Path, plot: _Path
) -> tuple[_Fields, object, NDArray[np.uint32], NDArray[np.uint32] | None]: ...
def census_part(call: Call, order: tuple[str, str]) -> str: ...
