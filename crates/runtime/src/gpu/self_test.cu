// Shows that a GPU, its driver and the compiler work together.
#include "prelude.cuh"

extern "C" __global__ void __launch_bounds__(WARP_SIZE) add_lanes(u32* sum) {
    atomicAdd(sum, lane_index());
}
