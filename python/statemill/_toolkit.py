"""The NVRTC that `statemill[cuda]` installs."""

from importlib.util import find_spec
from pathlib import Path

from . import _native


def announce() -> None:
    """Tells the native code where it is, if it is there."""
    spec = find_spec("nvidia")
    for root in spec and spec.submodule_search_locations or []:
        if any(Path(root, "cu13", "lib").glob("libnvrtc.so*")):
            _native.bundle_toolkit(str(Path(root, "cu13")))
