from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from .._call import Call

_Fields: TypeAlias = dict[str, Any]

@final
class Cells:
    def same_as(self, other: Cells) -> bool: ...
    def origin(self) -> tuple[int, int]: ...
    def states(self) -> NDArray[np.uint8]: ...
    def png(self, size: tuple[int, int]) -> bytes: ...

def run(
    call: Call, keywords: _Fields, pattern: object, saving: _Fields
) -> tuple[_Fields, Cells]: ...
def identify(call: Call, keywords: _Fields, pattern: object, search: _Fields) -> _Fields: ...
