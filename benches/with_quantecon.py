"""Prints QuantEcon's seconds for a number of steps of the nokotan chain, and how often it ended."""

import sys
import time

import numpy as np
import quantecon

# It is fastest on paths that fit the cache.
PATH_STEPS = 100_000

onward = np.array([0.5, 1, 1, 0.5, 1, 0.5, 1, 0.25, 0.25, 0.5, 1, 0.5, 0])
matrix = np.diag(onward[:-1], 1)
matrix[:, 0] += 1 - onward
chain, draws = quantecon.MarkovChain(matrix), np.random.default_rng(1)
chain.simulate_indices(10, 0)
start = time.perf_counter()
hits = sum(
    np.count_nonzero(chain.simulate_indices(PATH_STEPS, 0, random_state=draws) == 12)
    for _ in range(int(sys.argv[1]) // PATH_STEPS)
)
print(time.perf_counter() - start, hits)
