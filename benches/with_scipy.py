"""Prints the seconds that ten lines of NumPy or SciPy take on a chain, and their answer.

Arguments: the name of a function below, and its size or file. Imports are not timed.
"""

import sys
import time

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve


def grid(size: str) -> float:
    n = int(size) - 1
    line = sparse.diags_array([0.25, 0.25], offsets=[-1, 1], shape=(n, n))
    steps = spsolve((sparse.eye_array(n * n) - sparse.kronsum(line, line)).tocsc(), np.ones(n * n))
    return float(steps.reshape(n, n)[(n + 1) // 3 - 1, (n + 1) // 2 - 1])


def power_method(columns: sparse.csr_array) -> np.ndarray:
    shares = np.full(columns.shape[0], 1 / columns.shape[0])
    while True:
        shares, earlier = columns @ shares, shares
        if np.abs(shares - earlier).sum() < 1e-12:
            return np.asarray(shares)


def surfer(size: str) -> float:
    n = int(size)
    v = np.arange(n)
    targets = np.concatenate([(v + 1) % n, (7 * v + 3) % n, (31 * v + 11) % n, v // 3])
    columns = sparse.csr_array((np.repeat([0.4, 0.3, 0.2, 0.1], n), (targets, np.tile(v, 4))))
    return float(power_method(columns)[:1000].sum())


def edge_list(path: str) -> sparse.csr_array:
    sources, targets, shares = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
    return sparse.csr_array((shares, (sources.astype(int), targets.astype(int))))


def stationary(path: str) -> float:
    return float(power_method(edge_list(path).T.tocsr())[0])


def sparse_steps(path: str) -> float:
    inner = edge_list(path)[1:, 1:]
    size = inner.shape[0]
    return float(spsolve((sparse.eye_array(size) - inner).tocsc(), np.ones(size))[0])


def dense_steps(path: str) -> float:
    inner = np.loadtxt(path, delimiter=",")[1:, 1:]
    return float(np.linalg.solve(np.eye(len(inner)) - inner, np.ones(len(inner)))[0])


start = time.process_time()
answer = globals()[sys.argv[1]](sys.argv[2])
print(time.process_time() - start, answer)
