"""Times statemill against itself: on more threads, on larger jobs, and from start to end."""

import os
import random
import statistics
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from timing import Statemill, argument_parser, print_header, print_row, timed

# Each has a place for its size, and the size that takes one core under a second.
JOBS = {
    "Life": ("life run --random 0.5 --edges wrap --seed 1 -g 320 --size 8192x{}", 16384),
    "Markov": ("markov simulate nokotan --seed 1 --trials {}", 150_000),
    "Sync": ("sync sample --states 12 --seed 1 --count {}", 1_500_000),
    "Sweep": ("sweep histogram '(float)(x * 2654435761u >> 8) * 0x1p-24f' --inputs ..{}", 2**28),
}
SMALL_JOBS = [
    "life run --random 1/3 --size 512x128 --edges wrap -g 1000",
    "markov simulate nokotan --trials 1000",
    "sync sample --states 8 --count 1000",
    "sweep histogram pytorch-cpu --inputs ..1e6",
]


def threads(path: Path) -> None:
    cores = len(os.sched_getaffinity(0))
    alone, together = (Statemill(path, f"--device cpu --threads {count}") for count in (1, cores))
    print_header("Engine", f"{cores} separate runs, per second", f"{cores} threads", "Share")
    for name, (line, size) in JOBS.items():
        with ThreadPoolExecutor(cores) as pool:
            runs = list(pool.map(alone, [line.format(4 * size)] * cores))
        separate = sum(run.answer["run"]["rate"] for run in runs)
        threaded = together(line.format(min(4 * size * cores, 2**32))).answer["run"]["rate"]
        print_row(name, separate, threaded, f"{threaded / separate:.0%}")


def sizes(path: Path) -> None:
    statemill = Statemill(path, "--device cpu")
    print_header("Engine", "Seconds", "At ten times the size", "MB", "At ten times the size")
    for name, (line, size) in JOBS.items():
        runs = [statemill(line.format(size * times)) for times in (1, 10)]
        print_row(
            name,
            *(run.answer["run"]["seconds"] for run in runs),
            *(round(run.megabytes) for run in runs),
        )


def chains(path: Path, devices: list[str]) -> None:
    print_header("Random chain, 4 successors", *(f"Steps/s on the {device}" for device in devices))
    for states in (10**3, 10**6):
        draw = random.Random(1)
        with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
            file.write("from,to,p\n")
            for state in range(states):
                targets = [(state + 1) % states, *draw.sample(range(states), 3)]
                file.writelines(f"{state},{to},0.{place + 1}\n" for place, to in enumerate(targets))
            file.flush()
            line = f"markov simulate {file.name} --start 0 --target {states // 2} --max-steps 1000"
            runs = (
                Statemill(path)(
                    f"{line} --device {device} --trials {10**7 if device == 'gpu' else 10**6}"
                )
                for device in devices
            )
            print_row(f"{states:,} states", *(run.answer["run"]["rate"] for run in runs))


def waits(path: Path, devices: list[str]) -> None:
    choices = [*devices, "auto"]
    longer = [
        line.format(size * times) for line, size in list(JOBS.values())[:3] for times in (10, 40)
    ]
    print_header("Seconds from start to end, median of 3", *choices)
    for line in SMALL_JOBS + (longer if "gpu" in devices else []):
        times = (
            [Statemill(path)(f"{line} --device {device}").seconds for _ in range(3)]
            for device in choices
        )
        print_row(f"`{line}`", *map(statistics.median, times))
    if "gpu" in devices:
        print_row("CUDA's own start-up", "", cuda_start_up(), "")


def cuda_start_up() -> float:
    """The seconds that a process spends on opening and closing a CUDA context, and nothing else."""
    idle = "from ctypes import *"
    opening = (
        f"{idle}; cuda = CDLL('libcuda.so.1'); assert cuda.cuInit(0) == 0; "
        "assert cuda.cuDevicePrimaryCtxRetain(byref(c_void_p()), 0) == 0"
    )
    return statistics.median(
        timed(sys.executable, "-c", opening).seconds - timed(sys.executable, "-c", idle).seconds
        for _ in range(5)
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("only", nargs="*", help="the tables to print, such as waits")
    options = parser.parse_args()
    path = options.statemill
    devices = ["cpu", "gpu"] if Statemill(path)("devices").answer["gpus"] else ["cpu"]
    tables: dict[str, Callable[[], None]] = {
        "threads": lambda: threads(path),
        "sizes": lambda: sizes(path),
        "chains": lambda: chains(path, devices),
        "waits": lambda: waits(path, devices),
    }
    for name in options.only or tables:
        tables[name]()


if __name__ == "__main__":
    main()
