"""Times the Markov solver on large components, beside SciPy, on one core.

Both sides go from a file or a model to the answer, and must agree.
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

# NumPy reads this as it loads.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import spsolve

from timing import (
    Statemill,
    Timed,
    argument_parser,
    print_header,
    print_row,
    require_agreement,
)

SIDE = 300
GRID = f"""dtmc
module walk
  x : [0..{SIDE}] init {SIDE // 3};
  y : [0..{SIDE}] init {SIDE // 2};
  [] !edge -> 0.25:(x'=x+1) + 0.25:(x'=x-1) + 0.25:(y'=y+1) + 0.25:(y'=y-1);
  [] edge -> true;
endmodule
formula edge = x=0 | x={SIDE} | y=0 | y={SIDE};
rewards true : 1; endrewards
"""
PAGES = 100_003
SURFER = f"""dtmc
module surfer
  v : [0..{PAGES - 1}];
  [] true -> 0.4:(v'=mod(v+1,{PAGES})) + 0.3:(v'=mod(7*v+3,{PAGES}))
    + 0.2:(v'=mod(31*v+11,{PAGES})) + 0.1:(v'=floor(v/3));
endmodule
"""


def grid_steps() -> float:
    inner = SIDE - 1
    line = sparse.diags([0.25, 0.25], [-1, 1], shape=(inner, inner))
    system = sparse.identity(inner**2) - sparse.kronsum(line, line)
    steps = spsolve(system.tocsc(), np.ones(inner**2)).reshape(inner, inner)
    return float(steps[SIDE // 3 - 1, SIDE // 2 - 1])


def stationary(matrix: sparse.spmatrix) -> NDArray[np.float64]:
    """By the power method, which has no bound on its error."""
    backward = matrix.T.tocsr()
    shares: NDArray[np.float64] = np.full(matrix.shape[0], 1 / matrix.shape[0])
    while True:
        earlier, shares = shares, backward @ shares
        if np.abs(shares - earlier).sum() < 1e-10:
            return shares


def surfer_share() -> float:
    pages = np.arange(PAGES)
    targets = np.concatenate([pages + 1, 7 * pages + 3, 31 * pages + 11, pages // 3]) % PAGES
    entries = (np.repeat([0.4, 0.3, 0.2, 0.1], PAGES), (np.tile(pages, 4), targets))
    return float(stationary(sparse.coo_matrix(entries))[:1000].sum())


def read_edges(path: Path) -> sparse.spmatrix:
    sources, targets, probabilities = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
    return sparse.csr_matrix((probabilities, (sources.astype(int), targets.astype(int))))


def steps_to_first_state(matrix: NDArray[np.float64] | sparse.spmatrix) -> float:
    """From the second state."""
    others = matrix.shape[0] - 1
    if isinstance(matrix, np.ndarray):
        return float(np.linalg.solve(np.eye(others) - matrix[1:, 1:], np.ones(others))[0])
    return float(spsolve((sparse.identity(others) - matrix[1:, 1:]).tocsc(), np.ones(others))[0])


def write_random_edges(path: Path, states: int) -> None:
    """Each state leads to the next, and to three at random."""
    random = np.random.default_rng(1)
    sources = np.arange(states)[:, None]
    quarter = states // 4
    jumps = 1 + quarter * np.arange(4) + random.integers(quarter, size=(states, 4)) * [0, 1, 1, 1]
    columns = [sources.repeat(4), (sources + jumps) % states, random.dirichlet([2] * 4, states)]
    table = np.column_stack([column.ravel() for column in columns])
    np.savetxt(path, table, "%d,%d,%.17g", header="from,to,probability", comments="")


def beside_scipy(job: str, peer: Callable[[], float], ours: Timed, value: float) -> None:
    start = time.perf_counter()
    theirs = peer()
    seconds = time.perf_counter() - start
    require_agreement(job, theirs, value, 1e-6)
    print_row(job, seconds, ours.seconds, seconds / ours.seconds)


def print_rows(statemill: Statemill, scratch: Path) -> None:
    model = scratch / "model.pm"
    for job, text, query, peer in [
        ("Walk on a 300x300 grid", GRID, "R=? [ F edge ]", grid_steps),
        ("`S=?` on 100,003 states", SURFER, "S=? [ v<1000 ]", surfer_share),
    ]:
        model.write_text(text)
        ours = statemill("markov check", model, "--property", query)
        beside_scipy(job, peer, ours, ours.answer["value"])

    table = scratch / "chain.csv"
    write_random_edges(table, 100_000)
    ours = statemill("markov describe", table)
    share = ours.answer["stationary"]["0"]
    beside_scipy("`describe`, 1e5 states", lambda: stationary(read_edges(table))[0], ours, share)

    def beside_solve(job: str, read: Callable[[], NDArray[np.float64]]) -> None:
        ours = statemill("markov solve --start 1 --target 0", table)
        beside_scipy(job, lambda: steps_to_first_state(read()), ours, ours.answer["mean_steps"])

    for states in [300, 1500]:
        rows = np.random.default_rng(1).dirichlet([1] * states, states)
        np.savetxt(table, rows, delimiter=",")
        beside_solve(f"Dense, {states} states", lambda: np.loadtxt(table, delimiter=","))
    write_random_edges(table, 6000)
    beside_solve("Random sparse, 6000 states", lambda: read_edges(table))


def main() -> None:
    path = argument_parser(__doc__).parse_args().statemill
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print_header("Job", "SciPy's seconds", "Ours", "Speed-up")
    with tempfile.TemporaryDirectory() as scratch:
        print_rows(Statemill(path, "--device cpu --threads 1"), Path(scratch))


if __name__ == "__main__":
    main()
