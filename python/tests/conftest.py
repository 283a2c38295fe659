import signal
from pathlib import Path

import pytest

# A shell's background jobs ignore Ctrl-C, and the tests that send it would never end there.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def examples() -> Path:
    return Path(__file__).parents[2] / "examples"
