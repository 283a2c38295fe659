"""Times the Markov solver beside SciPy and Storm on one core, and checks that they agree.

Each time is processor time from the file or model to the answer. It needs NumPy and SciPy; the rows
beside Storm need `pip install stormpy`, and one of them the cluster model of the Quantitative
Verification Benchmark Set.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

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
GRID = """dtmc const int N = 300;
module walk x : [0..N] init floor(N/3); y : [0..N] init floor(N/2);
  [] x>0 & x<N & y>0 & y<N -> .25:(x'=x+1) + .25:(x'=x-1) + .25:(y'=y+1) + .25:(y'=y-1);
endmodule"""
SURFER = """dtmc const int N = 100003;
module surfer v : [0..N-1];
  [] true -> 0.4:(v'=mod(v+1,N)) + 0.3:(v'=mod(7*v+3,N))
           + 0.2:(v'=mod(31*v+11,N)) + 0.1:(v'=floor(v/3));
endmodule"""


@dataclass(frozen=True)
class Task:
    title: str
    ours: list[object]
    key: str
    peer: str
    theirs: list[object]


def many_commands(count: int) -> str:
    """A table of states in one module, beside a counter of rounds."""
    rows = (
        f"[] s={s} & round<25 -> 0.5:(s'={s + 1}) + 0.499:(s'={min(s + 2, count)})"
        f" + 0.001:(round'=round+1) & (s'={s // 2});"
        for s in range(count)
    )
    return (
        f"dtmc module table s : [0..{count}]; round : [0..25];\n"
        + "\n".join(rows)
        + f"\n[] s={count} | round=25 -> true; endmodule rewards true : 1; endrewards"
    )


def write_random(path: Path, states: int) -> Path:
    """Each state leads to the next one and to four others."""
    random = np.random.default_rng(1)
    targets = random.integers(states, size=(states, 5))
    targets[:, 0] = (np.arange(states) + 1) % states
    shares = random.dirichlet([4] * 5, states)
    rows = np.column_stack([np.repeat(np.arange(states), 5), targets.ravel(), shares.ravel()])
    np.savetxt(path, rows, "%d,%d,%.17g", header="from,to,probability", comments="")
    return path


def write_dense(path: Path, states: int) -> Path:
    np.savetxt(path, np.random.default_rng(1).dirichlet([1] * states, states), delimiter=",")
    return path


def tasks(folder: Path, cluster: Path | None) -> Iterator[Task]:
    def checked(title: str, text: str, query: str, peer: str, *theirs: object) -> Task:
        (model := folder / "model.pm").write_text(text)
        theirs = theirs or ("with_storm.py", model, "", query)
        return Task(title, ["check", model, "--property", query], "value", peer, [*theirs])

    edge = "T=? [ F x=0 | x=N | y=0 | y=N ]"
    yield checked("Walk on a 300x300 grid", GRID, edge, "SciPy", "with_scipy.py", "grid", 300)
    share = "S=? [ v<1000 ]"
    title = "`S=?` on 100,003 states"
    yield checked(title, SURFER, share, "SciPy", "with_scipy.py", "surfer", 100003)
    path = write_random(folder / "random.csv", 100_000)
    theirs = ["with_scipy.py", "stationary", path]
    yield Task("`describe`, 1e5 random states", ["describe", path], "stationary", "SciPy", theirs)
    for title, write, states, peer, function in [
        ("Dense, 300 states", write_dense, 300, "NumPy", "dense_steps"),
        ("Dense, 1500 states", write_dense, 1500, "NumPy", "dense_steps"),
        ("Random sparse, 6000 states", write_random, 6000, "SciPy", "sparse_steps"),
    ]:
        path = write(folder / "chain.csv", states)
        ours = ["solve", path, "--start=1", "--target=0"]
        yield Task(title, ours, "mean_steps", peer, ["with_scipy.py", function, path])
    if find_spec("stormpy"):
        query = "R=? [ F s=4000 | round=25 ]"
        yield checked("A model with 4000 commands", many_commands(4000), query, "Storm")
        if cluster:
            query = 'P=? [ F<=2000 !"minimum" ]'
            ours = ["check", cluster, "--const=N=48", "--property", query]
            theirs = ["with_storm.py", cluster, "N=48", query]
            yield Task("cluster (N=48), `F<=2000`", ours, "value", "Storm", theirs)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--cluster", type=absolute_path, help="the path of cluster.prism")
    parser.add_argument("--only", default="", help="run the rows whose title has this")
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    statemill = Statemill(options.statemill, "--device cpu --threads 1")
    print_header("Job", "Peer", "Its seconds", "Ours", "Ratio", "Our bound", "Our MB, and its")
    with tempfile.TemporaryDirectory() as folder:
        for task in tasks(Path(folder), options.cluster):
            if options.only not in task.title:
                continue
            theirs = timed(sys.executable, HERE / str(task.theirs[0]), *task.theirs[1:])
            their_seconds, their_value = map(float, theirs.output.splitlines()[-1].split())
            ours = statemill("markov", *task.ours)
            seconds = ours.core_seconds
            value = ours.answer[task.key]
            value = value["0"] if isinstance(value, dict) else value
            require_agreement(task.title, their_value, value, 1e-5)
            memory = f"{ours.megabytes:.0f}, {theirs.megabytes:.0f}"
            bound = f"{ours.answer['relative_error']:.0e}"
            ratio = their_seconds / seconds
            print_row(task.title, task.peer, their_seconds, seconds, ratio, bound, memory)


if __name__ == "__main__":
    main()
