// How often flipping one input bit flips each output bit. Carry-save adders count in all 32 at
// once.
#include "functions.cuh"
#include "order.cuh"

constexpr u32 WORD_BITS = 32;
// A thread takes 2^LANE_BITS neighbouring pairs at a time, which leave one word of carries.
constexpr u32 GROUP = 1 << LANE_BITS;

struct Arguments {
    Functions functions;
    u64* row;
    Order order;
    // The bit of an index that the pairs differ in.
    u32 flipped;
};

struct Counter {
    u32 digits[LANE_BITS] = {};
    u32 groups[WORD_BITS] = {};

    // Adds the differences of 2^LEVEL pairs, and returns what is carried out of that many digits.
    template <u32 LEVEL, class Difference>
    __device__ u32 carry_from(u32 first, Difference difference) {
        if constexpr (LEVEL == 0) {
            return difference(first);
        } else {
            const u32 a = carry_from<LEVEL - 1>(first, difference);
            const u32 b = carry_from<LEVEL - 1>(first + (1 << (LEVEL - 1)), difference);
            const u32 old = digits[LEVEL - 1];
            digits[LEVEL - 1] = old ^ a ^ b;
            return (a & b) | (old & (a ^ b));
        }
    }

    template <class Difference>
    __device__ void add_group(Difference difference) {
        const u32 carry = carry_from<LANE_BITS>(0, difference);
#pragma unroll
        for (u32 bit = 0; bit < WORD_BITS; bit++)
            groups[bit] += carry >> bit & 1;
    }

    __device__ void add_to(u64* row) const {
#pragma unroll
        for (u32 bit = 0; bit < WORD_BITS; bit++) {
            u64 count = u64(groups[bit]) * GROUP;
#pragma unroll
            for (u32 digit = 0; digit < LANE_BITS; digit++)
                count += (digits[digit] >> bit & 1) << digit;
            const u64 sum = warp_sum(count);
            if (lane_index() == 0 && sum > 0)
                atomicAdd(&row[bit], sum);
        }
    }
};

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) avalanche(const Arguments job) {
    const Functions functions = job.functions;
    // Stored values are found by their index.
    const Order order = IS_STORED ? Order{0, WORD_BITS, ~0u} : job.order;
    const u32 flip = order.input(job.flipped);
    const u64 end_pair = functions.end_input / 2;
    Counter counter;
    for (u64 pair = functions.first_input / 2 + GROUP * thread_index(); pair < end_pair;
         pair += GROUP * thread_count()) {
        const u32 base = order.input(u32(pair) + (u32(pair) & ~(job.flipped - 1)));
        counter.add_group([&](u32 lane) {
            const u32 x = base | order.input(lane);
            return u32(functions.first(x)) ^ u32(functions.first(x | flip));
        });
    }
    counter.add_to(job.row);
}
