from pathlib import Path
from typing import Any

from .._call import Call, File

def fit(
    call: Call,
    keywords: dict[str, Any],
    path: File,
    copies: dict[Path, bytes],
    output: File | None,
) -> dict[str, Any]: ...
