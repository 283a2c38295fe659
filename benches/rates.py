"""Prints the rate of each kind of job on the GPU, and on one core with each instruction set."""

from pathlib import Path

from timing import Statemill, argument_parser, print_header, print_row

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
# The rule, the kind of grid, its side on a GPU, and its generations there. One core takes 4096².
# It skips what has settled, so its soups are young.
RULES = {
    "Life, torus": ("B3/S23", "T{0},{0}", 65536, 8000),
    "Life, dead edges": ("B3/S23", "P{0},{0}", 16364, 80000),
    "Life, Klein bottle": ("B3/S23", "K{0}*,{0}", 32768, 16000),
    "HighLife": ("B36/S23", "T{0},{0}", 32768, 16000),
    "Day & Night": ("B3678/S34678", "T{0},{0}", 32768, 8000),
    "Von Neumann, B2/S013V": ("B2/S013V", "T{0},{0}", 32768, 16000),
    "Hexagonal, B2/S34H": ("B2/S34H", "T{0},{0}", 32768, 16000),
    "B03/S23": ("B03/S23", "T{0},{0}", 32768, 8000),
    "Isotropic, tlife": ("B3/S2-i34q", "T{0},{0}", 32768, 8000),
    "Generations, Brian's Brain": ("/2/3", "T{0},{0}", 32768, 16000),
    "WireWorld": ("WireWorld", "T{0},{0}", 32768, 8000),
    "LifeHistory": ("LifeHistory", "T{0},{0}", 32768, 4000),
    "Larger than Life, Bosco": ("R5,C0,M1,S34..58,B34..45,NM", "T{0},{0}", 16384, 8000),
}
# The command, and the end of it for a GPU and for one core.
COUNTS = {
    "Soups": ("life search --root k_statemill --soups", "5e6", "2e4"),
    "Markov, nokotan": ("markov simulate nokotan --trials", "1e9", "2e5"),
    "Markov, gene.sm, direct": (
        f"markov simulate {EXAMPLES}/gene.sm --property 'R=? [ C<=100 ]' --trials",
        "2e7",
        "2e4",
    ),
    "Sync, 8 states": ("sync sample --states 8 --count", "1e10", "3e6"),
    "Sync, 12 states": ("sync sample --states 12 --count", "2e9", "1e6"),
    "Sync, 16 states": ("sync sample --states 16 --count", "5e8", "1e6"),
    "Sweep, pytorch-cpu": ("sweep histogram pytorch-cpu --inputs", "..2^32", "..2^30"),
    "Sweep, scattered": (
        "sweep histogram '(float)(x * 2654435761u >> 8) * 0x1p-24f' --inputs",
        "..2^32",
        "..2^28",
    ),
}


def jobs() -> dict[str, tuple[str, str]]:
    """The command of each for a GPU and for one core."""
    soup = "life run --random 0.5 --rule {}:{} -g {}"
    life = {
        name: (
            soup.format(rule, grid.format(side), steps),
            soup.format(rule, grid.format(4096), 480),
        )
        for name, (rule, grid, side, steps) in RULES.items()
    }
    return life | {
        name: (f"{line} {gpu}", f"{line} {cpu}") for name, (line, gpu, cpu) in COUNTS.items()
    }


def main() -> None:
    path = argument_parser(__doc__).parse_args().statemill
    found = Statemill(path)("devices").answer
    devices = {"GPU": "--device gpu"} if found["gpus"] else {}
    for name in found["cpu"]["instruction_sets"]:
        if name != "portable":
            devices[name] = f"--device cpu --threads 1 --instruction-set {name}"
    print_header("Per second", *devices)
    for name, (on_gpu, on_cpu) in jobs().items():
        runs = (
            Statemill(path, flags)(on_gpu if device == "GPU" else on_cpu)
            for device, flags in devices.items()
        )
        print_row(name, *(run.answer["run"]["rate"] for run in runs))


if __name__ == "__main__":
    main()
