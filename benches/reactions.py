"""Times Gillespie paths beside rebop's Python package, by the processor time of one core.

With --device gpu it gives paths a second for rings of several sizes instead.
"""

import resource
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Statemill, argument_parser, print_header, print_row, require_agreement

# A rate, the reactants and the products.
Reaction = tuple[float, list[str], list[str]]


@dataclass(frozen=True)
class Network:
    name: str
    start: dict[str, int]
    reactions: list[Reaction]
    end: float
    watched: str

    def text(self) -> str:
        """The same in PRISM's language. No reaction may have a reactant twice."""
        species = dict.fromkeys(name for _, used, made in self.reactions for name in used + made)
        lines = [f"{name} : int init {self.start.get(name, 0)};" for name in species]
        for rate, used, made in self.reactions:
            changes = {name: made.count(name) - used.count(name) for name in used + made}
            update = "&".join(f"({name}'={name}{by:+})" for name, by in changes.items() if by)
            guard = "&".join(f"{name}>0" for name in used)
            lines.append(f"[] {guard} -> {'*'.join([repr(rate), *used])} : {update};")
        return "\n".join(["ctmc module cell", *lines, "endmodule"])


def oscillator() -> Network:
    """That of Vilar, Kueh, Barkai and Leibler (PNAS 99, 2002)."""
    rules = """1 Da a > Dpa, 1 Dr a > Dpr, 50 Dpa > Da a, 100 Dpr > Dr a, 50 Da > Da Ma,
        0.01 Dr > Dr Mr, 500 Dpa > Dpa Ma, 50 Dpr > Dpr Mr, 50 Ma > Ma a, 5 Mr > Mr r,
        2 a r > c, 1 c > r, 10 Ma >, 0.5 Mr >, 1 a >, 0.2 r >"""
    sides = [[side.split() for side in rule.split(">")] for rule in rules.split(",")]
    reactions = [(float(left[0]), left[1:], right) for left, right in sides]
    return Network("Vilar's oscillator", {"Da": 1, "Dr": 1}, reactions, 200, "c")


def ring(size: int) -> Network:
    """1000 molecules, which each step round at the rate 1."""
    reactions = [(1.0, [f"x{n}"], [f"x{(n + 1) % size}"]) for n in range(size)]
    return Network(f"A ring of {size}", {"x0": 1000}, reactions, 100, f"x{100 % size}")


def simulated(statemill: Statemill, network: Network, paths: int) -> tuple[float, float, float]:
    """The processor's seconds for the whole command, the job's own seconds, and the last mean."""
    with TemporaryDirectory() as folder:
        model = Path(folder, "network.sm")
        model.write_text(network.text())
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        flags = f"--trace {network.watched} --within {network.end} --max-steps 1e9 --seed 1"
        answer = statemill(f"markov simulate {flags} --trials {paths}", model).answer
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return seconds, answer["run"]["seconds"], answer["trace"]["series"][0]["mean"][-1]


def with_rebop(network: Network, paths: int, sparse: bool) -> tuple[float, float]:
    """The seconds of one path, and the last mean."""
    import rebop

    model = rebop.Gillespie()
    for reaction in network.reactions:
        model.add_reaction(*reaction)
    start, total = time.process_time(), 0.0
    for seed in range(paths):
        path = model.run(
            network.start, network.end, 100, rng=seed, sparse=sparse, var_names=[network.watched]
        )
        total += float(path[network.watched][-1])
    return (time.process_time() - start) / paths, total / paths


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    options = parser.parse_args()
    if options.device == "gpu":
        print_header("Network", "Paths", "Paths a second")
        statemill = Statemill(options.statemill, "--device gpu")
        for size in (16, 50, 100, 101, 200, 1000):
            seconds = simulated(statemill, ring(size), 200_000)[1]
            print_row(ring(size).name, 200_000, 200_000 / seconds)
        return
    print_header("Network", "Paths", "rebop, ms a path", "statemill, ms a path", "Ratio")
    statemill = Statemill(options.statemill, "--device cpu --threads 1")
    for network, counts in ((oscillator(), (1, 16, 512)), (ring(700), (1, 512))):
        theirs, mean = min(with_rebop(network, 8, sparse) for sparse in (False, True))
        for paths in counts:
            seconds, _, ours = simulated(statemill, network, paths)
            ms = 1e3 * seconds / paths
            print_row(network.name, paths, 1e3 * theirs, ms, 1e3 * theirs / ms)
        require_agreement(network.name, mean, ours, 0.7)


if __name__ == "__main__":
    main()
