"""Times the sync jobs whose method changes with their size, on one core."""

import tempfile
from pathlib import Path

from timing import Statemill, argument_parser, print_header, print_row, require_agreement

# States, and enough automata for about a second.
BATCHES = {16: 500_000, 17: 300_000, 24: 200_000, 32: 100_000, 48: 20_000, 64: 4000, 65: 4000}
BATCHES |= {100: 400, 128: 100, 129: 100, 200: 10}
PRIMES = [2, 3, 5, 7, 11, 13]


def counters() -> str:
    """Cycles that letter 0 turns. Letter 1 resets them, but only from their last states."""
    sink = sum(PRIMES)
    rows: list[str] = []
    for length in PRIMES:
        first = len(rows)
        for place in range(length):
            leave = sink if place == length - 1 else "-"
            rows.append(f"{first + (place + 1) % length} {leave} {first}")
    return "\n".join([f"3 {sink + 1}", *rows, f"{sink} {sink} {sink}"])


def main() -> None:
    path = argument_parser(__doc__).parse_args().statemill
    statemill = Statemill(path, "--device cpu --threads 1")
    with tempfile.TemporaryDirectory() as scratch:
        tables = Path(scratch) / "tables.txt"
        print_header("States", "Microseconds for each automaton of a file")
        for states, count in BATCHES.items():
            statemill(f"sync generate random --states {states} --count {count} --seed 1 -o", tables)
            print_row(states, statemill("sync solve --summary", tables).seconds / count * 1e6)

        print_header("Job", "Seconds")
        statemill("sync generate cerny --states 200 -o", tables)
        run = statemill("sync solve", tables)
        require_agreement("Černý", 199**2, run.answer["length"])
        print_row("Černý's automaton, 200 states", run.seconds)
        tables.write_text(counters())
        run = statemill("sync solve", tables)
        require_agreement("counters", 30_031, run.answer["length"])
        print_row("A partial automaton of 42 states, whose word has 30,031 letters", run.seconds)
        statemill("sync generate rystsov --states 24 -o", tables)
        run = statemill("sync solve", tables)
        require_agreement("Rystsov", 276, run.answer["length"])
        print_row("Rystsov's automaton, 24 states", run.seconds)
    print_row("The census of 7 states", statemill("sync census --states 7").seconds)
    print_row("Its tail from 27", statemill("sync census --states 7 --min-length 27").seconds)


if __name__ == "__main__":
    main()
