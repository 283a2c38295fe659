"""Compiles a CUDA file in the current folder to kernels.so, given NVRTC's options."""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMPILER = [os.environ.get("CXX", "g++"), "-std=c++17", "-nostdinc", "-w", "-I.", "-xc++"]
FLAGS = [
    *["-O1", "-march=native", "-fno-strict-aliasing", "-fno-math-errno", "-fmax-errors=5"],
    # Fuse multiplies and adds, as NVRTC does.
    *["-ffp-contract=fast", "-fexpensive-optimizations"],
    # Modules share no symbols, and can be unloaded.
    *["-shared", "-fPIC", "-fvisibility=hidden", "-fno-gnu-unique", "-nostdlib"],
]
LINE_MARKER_OR_KERNEL = re.compile(
    r'^# \d+ "(?P<file>.*)"|__launch_bounds__\s*\((?P<bounds>[^;{]*?)\)\s*(?P<name>\w+)\s*\(',
    re.MULTILINE,
)


def exports(preprocessed: str) -> Iterator[str]:
    """The lines that make each kernel known to the driver."""
    file = ""
    for match in LINE_MARKER_OR_KERNEL.finditer(preprocessed):
        if match["name"]:
            yield f'EMULATOR_EXPORT("{file}", {match["name"]}, {match["bounds"]})\n'
        else:
            file = Path(match["file"]).name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    parser.add_argument("file")
    parser.add_argument("--include-path", action="append", default=[])
    options, _ = parser.parse_known_args()
    compiler = [*COMPILER, *(f"-I{folder}" for folder in options.include_path)]
    preprocessed = subprocess.check_output([*compiler, "-E", options.file], text=True)
    includes = f'#include "{HERE}/builtins.h"\n#include "{options.file}"\n'
    unit = includes + "".join(exports(preprocessed))
    libraries = [f"-L{os.environ['EMULATOR_HOME']}/driver", "-lcuda", "-lgcc"]
    command = [*compiler, *FLAGS, "-", *libraries, "-o", "kernels.so"]
    subprocess.run(command, input=unit, text=True, check=True)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)
