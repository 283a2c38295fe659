"""Times statemill beside each peer that is installed, on one core, and checks that they agree.

Build with `cargo build --release` first. The plain C loops need `cc`; QuantEcon and Storm come
from `pip install quantecon stormpy`.
"""

import argparse
import os
import re
import resource
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from timing import (
    Statemill,
    absolute_path,
    argument_parser,
    print_header,
    print_row,
    require_agreement,
    timed,
)

HERE = Path(__file__).resolve().parent
# Each of Golly's patterns with its quickest algorithm, and the power of two of its generations.
GOLLY_PATTERNS = [
    ("metapixel-galaxy.mc.gz", "HashLife", 20),
    ("metacatacryst.mc", "HashLife", 30),
    ("Turing-Machine-3-state.rle", "HashLife", 24),
    ("gemini.mc.gz", "HashLife", 16),
    ("pi.mc.gz", "HashLife", 26),
    ("linear-propagator-p237228340.mc.gz", "HashLife", 22),
    ("demonoid-c512-hashlife-friendly.mc.gz", "HashLife", 20),
    ("primes.mc", "RuleLoader", 20),
    ("Langtons-Loops.rle", "RuleLoader", 16),
    ("Goucher-replicator.mc.gz", "RuleLoader", 20),
    ("Devore-rep.rle", "RuleLoader", 20),
    ("R500-alien-bug.rle", "Larger than Life", 5),
]
PRISM_MODELS = [
    ("nand/nand.prism", "N=40,K=1", "P=? [ F s=4 & z/N<0.1 ]"),
    ("crowds/crowds.prism", "TotalRuns=5,CrowdSize=15", "P=? [ F observe0>1 ]"),
    ("brp/brp.prism", "N=64,MAX=5", "P=? [ F s=5 ]"),
    ("herman/herman.15.prism", "", 'R=? [ F "stable" ]'),
]
# States, automata, synchrowords' configuration and our method.
LARGE_AUTOMATA = [
    (100, 40, "exact", "exact"),
    (200, 10, "exact", "exact"),
    (300, 5, "exact", "exact"),
    (1000, 10, "eppstein", "greedy"),
    (1000, 10, "beam", "beam"),
]
C_FLAGS = ["-O3", "-march=native", "-ffp-contract=off"]
# The job, its loop in C, our command, the key of the number that both find, and its tolerance.
PLAIN_LOOPS = [
    (
        "Sync, 3e6 automata of 12 states",
        "plain_sync",
        "sync sample --states 12 --count 3e6 --seed 1",
        "mean_length",
        0.01,
    ),
    (
        "Sweep, pytorch-cpu's histogram",
        "plain_histogram",
        "sweep histogram pytorch-cpu",
        "zeros",
        0,
    ),
    (
        "Sweep, every pair of bfloat16",
        "plain_bfloat16",
        "sweep compare --arguments 'bfloat16 a, bfloat16 b' --expect differ"
        " 'bf16(a / b)' 'bf16(a * bf16(1 / b))'",
        "differ",
        0,
    ),
    (
        "Sweep, error of glibc's expf",
        "plain_error",
        "sweep error --library libm.so.6 --symbol expf --reference 'exp((double)as_float(x))'",
        "max_ulp",
        0,
    ),
]


@dataclass(frozen=True)
class Row:
    """Both times are for the same work."""

    job: str
    peer: str
    theirs: float
    ours: float
    note: str = ""


class Contest:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        forced = f"--instruction-set {options.instruction_set}" if options.instruction_set else ""
        self.statemill = Statemill(options.statemill, f"--device cpu --threads 1 {forced}")

    def bgolly(self, algorithm: str, pattern: Path, generations: int) -> tuple[float, float]:
        """Its seconds and its last population."""
        rules = f"{self.options.golly_patterns.parent}/Rules/"
        steps = f"-M 4000 -m {generations} -i {generations or 1}".split()
        run = timed(self.options.bgolly, "-a", algorithm, "-s", rules, *steps, pattern)
        return run.seconds, float(run.output.split()[-1].replace(",", ""))

    def soup(self) -> Iterator[Row]:
        soup, generations = self.scratch / "soup.rle", 500
        self.statemill("life run --random 0.5 --size 4096 --edges wrap --seed 1 -g 0 -o", soup)
        loading, _ = self.bgolly("QuickLife", soup, 0)
        seconds, population = self.bgolly("QuickLife", soup, generations)
        ours = self.statemill(f"life run -g {generations}", soup).answer
        require_agreement("soup", population, ours["population"])
        note = f"{ours['run']['rate']:.3g} updates/s"
        yield Row(
            "Life, 4096² torus, 500 generations",
            "bgolly",
            seconds - loading,
            ours["run"]["seconds"],
            note,
        )

    def open_soup(self) -> Iterator[Row]:
        soup, generations = self.scratch / "open.rle", 20_000
        self.statemill("life run --random 0.5 --size 1024 --edges unbounded --seed 1 -g 0 -o", soup)
        seconds, population = self.bgolly("QuickLife", soup, generations)
        ours = self.statemill(f"life run -g {generations}", soup)
        require_agreement("open soup", population, ours.answer["population"])
        job = "Life, 1024² soup on the open plane, 20,000 generations"
        yield Row(job, "bgolly", seconds, ours.seconds)

    def counting(self) -> Iterator[Row]:
        rabbits = next(self.options.golly_patterns.rglob("rabbits.*"))
        generations = 18_000
        theirs = timed(self.options.bgolly, "-m", generations, "-i", 1, rabbits)
        counts = self.scratch / "counts.csv"
        ours = self.statemill(f"life run -g {generations} --every 1 --population", counts, rabbits)
        population = float(theirs.output.split()[-1].replace(",", ""))
        require_agreement("rabbits", population, ours.answer["population"])
        yield Row("Life, rabbits, 18,000 counts", "bgolly", theirs.seconds, ours.seconds)

    def patterns(self) -> Iterator[Row]:
        for name, algorithm, power in GOLLY_PATTERNS:
            pattern = next(self.options.golly_patterns.rglob(name), None)
            if pattern is None:
                print(f"left out: {name}, which is not among the patterns", file=sys.stderr)
                continue
            seconds, population = self.bgolly(algorithm, pattern, 2**power)
            ours = self.statemill(f"life run -g 2^{power}", pattern)
            require_agreement(name, population, ours.answer["population"], 1e-5)
            job = f"{pattern.name.split('.')[0]}, 2^{power} generations"
            yield Row(job, f"bgolly, {algorithm}", seconds, ours.seconds)

    def simulation(self) -> Iterator[Row]:
        steps = 30_000_000
        theirs = timed(sys.executable, HERE / "with_quantecon.py", steps)
        seconds, hits = map(float, theirs.output.split())
        ours = self.statemill("markov simulate nokotan --trials 500000 --seed 1").answer
        require_agreement("nokotan", steps / hits - 1, ours["steps"]["mean"], 0.05)
        rate = ours["run"]["rate"]
        yield Row(
            "Markov, nokotan, 3e7 steps", "QuantEcon", seconds, steps / rate, f"{rate:.3g} steps/s"
        )

    def beside_storm(self, model: Path, constants: str, query: str) -> Row:
        theirs = timed(sys.executable, HERE / "with_storm.py", model, constants, query)
        seconds, value = map(float, theirs.output.split()[-2:])
        flags = ["--const", constants] if constants else []
        ours = self.statemill(
            "markov check", model, *flags, "--property", f'filter(max, {query}, "init")'
        )
        require_agreement(model.stem, value, ours.answer["value"], 1e-4)
        job = f"{model.stem} {constants}, {ours.answer['states']:,} states"
        memory = f"{ours.megabytes:.0f} MB against {theirs.megabytes:.0f}"
        return Row(job, "Storm, sound", seconds, ours.seconds, memory)

    def models(self) -> Iterator[Row]:
        for name, constants, query in PRISM_MODELS:
            model = next(self.options.prism_models.glob(f"*/{name}"))
            yield self.beside_storm(model, constants, query)

    def plain_c(self) -> Iterator[Row]:
        for job, name, line, key, tolerance in PLAIN_LOOPS:
            program = self.scratch / name
            timed("cc", *C_FLAGS, HERE / f"{name}.c", "-o", program, "-lm")
            theirs, ours = timed(program), self.statemill(line)
            value = ours.answer[key]
            value = value["error"] if isinstance(value, dict) else value
            require_agreement(job, float(theirs.output.split()[0]), value, tolerance)
            yield Row(job, "plain C", theirs.seconds, ours.seconds, f"{ours.megabytes:.0f} MB")

    def large_automata(self) -> Iterator[Row]:
        tables, results = self.scratch / "tables.txt", self.scratch / "results.txt"
        # Its beam search overflows the usual stack at 1000 states.
        _, largest_stack = resource.getrlimit(resource.RLIMIT_STACK)
        resource.setrlimit(resource.RLIMIT_STACK, (largest_stack, largest_stack))
        for states, count, configuration, method in LARGE_AUTOMATA:
            self.statemill(
                f"sync generate random --states {states} --count {count} --seed 1 -o", tables
            )
            command = f"./synchro -q -c configs/{configuration}.json".split()
            timed(*command, "-f", tables, "-o", results, folder=self.options.synchrowords)
            # Its own clock leaves out the compile that each size needs.
            text = results.read_text()
            seconds = sum(map(int, re.findall(r"\(\w+, (\d+)\)", text))) / 1000
            mean = statistics.mean(map(int, re.findall(r"\[\d+, (\d+)\]", text)))
            ours = self.statemill(f"sync solve --summary --method {method}", tables)
            if method == "exact":
                require_agreement(f"{states} states", mean, ours.answer["mean_length"], 1e-9)
            note = f"mean length {ours.answer['mean_length']:.1f} against {mean:.1f}"
            yield Row(
                f"Sync, {method}, {states} states, mean of {count}",
                "synchrowords",
                seconds / count,
                ours.seconds / count,
                note,
            )

    def rounds(self) -> list[tuple[Callable[[], Iterator[Row]], object, str]]:
        """Each with what it needs, and how to get that."""
        options = self.options
        golly = options.bgolly and options.golly_patterns, "--bgolly and --golly-patterns"
        storm = find_spec("stormpy") and options.prism_models, "stormpy and --prism-models"
        return [
            *((rows, *golly) for rows in (self.soup, self.open_soup, self.counting, self.patterns)),
            (self.simulation, find_spec("quantecon"), "quantecon"),
            (self.models, *storm),
            (self.large_automata, options.synchrowords, "--synchrowords"),
            (self.plain_c, shutil.which("cc"), "cc"),
        ]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--bgolly", type=absolute_path, default=shutil.which("bgolly"))
    parser.add_argument("--golly-patterns", type=absolute_path, help="Golly's Patterns folder")
    parser.add_argument("--prism-models", type=absolute_path, help="the QVBS folder benchmarks")
    parser.add_argument("--synchrowords", type=absolute_path, help="the folder of a built synchro")
    parser.add_argument("--instruction-set", help="force statemill to avx512, avx2 or portable")
    parser.add_argument("only", nargs="*", help="the rounds to run, such as soup")
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print_header("Job", "Peer", "Its seconds", "Ours", "Speed-up", "Notes")
    with tempfile.TemporaryDirectory() as scratch:
        for rows, is_there, need in Contest(options, Path(scratch)).rounds():
            if options.only and rows.__name__ not in options.only:
                continue
            if not is_there:
                print(f"left out: {rows.__name__}, which needs {need}", file=sys.stderr)
            for row in rows() if is_there else ():
                print_row(row.job, row.peer, row.theirs, row.ours, row.theirs / row.ours, row.note)


if __name__ == "__main__":
    main()
