"""Brute-force answers about finite-state systems, with the same bits on a GPU and on a CPU.

Each function mirrors the command of its name. Its keywords are that command's flags, which
`statemill COMMAND --help` explains, and the attributes of its result are the JSON keys.
"""

from . import _native, _toolkit, life, markov, sweep, sync
from ._call import Settings
from ._native import LimitError, devices
from ._results import Bits, Run

__all__ = ["Bits", "LimitError", "Run", "Settings", "devices", "life", "markov", "sweep", "sync"]
__version__ = _native.VERSION

_toolkit.announce()
