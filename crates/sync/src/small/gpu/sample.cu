// The reset lengths of the random automata `first_index + offset`, for offsets below `count`.
// packed.rs draws the same ones on the CPU.
#include "philox.cuh"
#include "schedule.cuh"

// The next digit of a binary fraction that is written in base STATES.
__device__ inline u32 take_digit(u32& high, u32& low) {
    const u64 low_product = u64(low) * STATES;
    const u64 product = u64(high) * STATES + (low_product >> 32);
    low = u32(low_product);
    high = u32(product);
    return product >> 32;
}

struct RandomAutomata {
    u64 seed, first_index;
    u32 count;

    __device__ u32 size() const {
        return count;
    }

    template <class Visit>
    __device__ void draw(u32 offset, Visit visit) const {
        constexpr u32 TARGETS_PER_DRAW = 8;
        uint4 block;
#pragma unroll
        for (u32 state = 0; state < STATES; state++) {
            if (state % TARGETS_PER_DRAW == 0)
                block = random_block(Stream::Automata, seed, first_index + offset,
                                     state / TARGETS_PER_DRAW);
            visit(state, take_digit(block.x, block.y), take_digit(block.z, block.w));
        }
    }

    __device__ void record(u32, u32 length, const Counts& counts) const {
        counts.add(length, 1);
    }
};

extern "C" __global__ void __launch_bounds__(WARP_SIZE)
    sample_by_lanes(const Scheduled<RandomAutomata> job) {
    search_by_lanes(job.supply, job.lists);
}

extern "C" __global__ void __launch_bounds__(WARP_SIZE)
    sample_by_warps(const Scheduled<RandomAutomata> job) {
    search_by_warps(job.supply, job.lists);
}
