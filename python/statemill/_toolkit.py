"""The NVRTC and the headers that `statemill[cuda]` or `statemill[cuda12]` installs."""

from importlib.util import find_spec
from pathlib import Path

from . import _native

# In the package `nvidia`, the wheels for CUDA 13 share a folder. Those for CUDA 12 each have one.
FOLDERS = ["cu13", "cuda_nvrtc", "cuda_runtime"]


def announce() -> None:
    """Tells the native code where they are, if they are there."""
    spec = find_spec("nvidia")
    roots = spec and spec.submodule_search_locations or []
    for toolkit in (Path(root, folder) for folder in FOLDERS for root in roots):
        if toolkit.is_dir():
            _native.bundle_toolkit(str(toolkit))
