"""Running programs against the clock, and printing the figures as Markdown."""

import argparse
import json
import math
import os
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Timed:
    output: str
    seconds: float
    megabytes: float
    core_seconds: float

    @property
    def answer(self) -> Any:
        return json.loads(self.output.splitlines()[-1])


def timed(*arguments: object, folder: Path | None = None) -> Timed:
    """The whole process: its time from start to end, and its peak memory."""
    start = time.perf_counter()
    words = [str(argument) for argument in arguments]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, cwd=folder) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"failed: {shlex.join(words)}")
    seconds = time.perf_counter() - start
    return Timed(output, seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


@dataclass(frozen=True)
class Statemill:
    path: Path
    flags: str = ""

    def __call__(self, line: str, *more: object) -> Timed:
        return timed(self.path, "--json", "--quiet", *shlex.split(f"{self.flags} {line}"), *more)


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    built = Path(__file__).parents[1] / "target/release/statemill"
    parser.add_argument(
        "--statemill", type=absolute_path, default=built, help="the command to time"
    )
    return parser


def absolute_path(text: str) -> Path:
    return Path(text).resolve()


def require_agreement(job: str, theirs: float, ours: float, tolerance: float = 0) -> None:
    if not math.isclose(theirs, ours, rel_tol=tolerance):
        raise SystemExit(f"{job}: the peer says {theirs}, and statemill {ours}")


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: object) -> None:
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)
