// The histogram of a function over a range of inputs. Every input is evaluated, but a thread takes
// a run of neighbours, and a run whose least and greatest values share a bin costs one addition.
#include "functions.cuh"

constexpr u64 NO_INPUT = ~0ull;

enum Mark { ZERO, ONE, NOT_A_NUMBER, INFINITE, BELOW, ABOVE, MARK_COUNT };

using Output = First;
// What values are compared and binned in. Floats will do when scaling them is exact.
using Number = Real<SCALES_FLOATS>;
using Key = Bits<Output>;

// A number that rises with the value.
__device__ inline Key key_of(Output value) {
    const Key bits = to_bits(value);
    if (IS_FLOAT<Output> && (bits & SIGN_BIT<Output>))
        return ~bits;
    return IS_SIGNED<Output> ? bits ^ SIGN_BIT<Output> : bits;
}

struct Bins {
    u32 count;
    Number low, high, scale;
    u32* shared;
    u64* global;

    __device__ bool contains(Number value) const {
        return value >= low && value < high;
    }

    __device__ u32 bin_of(Number value) const {
        if (SCALES_FLOATS)
            return u32(value * scale);
        return min(u32((value - low) * count / (high - low)), count - 1);
    }

    __device__ void add(u32 bin, u32 amount) const {
        if (SHARED_BINS > 0)
            atomicAdd(&shared[bin], amount);
        else
            atomicAdd(&global[bin], amount);
    }
};

// The least key so far, and an input at most one run before the first one that gives it.
struct Least {
    Key key = ~Key(0);
    u32 input = 0;
    bool is_set = false;

    __device__ void note(Key candidate, u32 candidate_input) {
        if (candidate < key || !is_set)
            *this = {candidate, candidate_input, true};
    }

    // Writes the block's least key and its first input. `flip` is what the keys were XORed with.
    __device__ void reduce(const Functions& functions, Key flip, u64* key_and_input) {
        __shared__ u64 block_key, block_input;
        __syncthreads();
        if (threadIdx.x == 0)
            block_key = block_input = NO_INPUT;
        __syncthreads();
        const u64 warp_key = Key(~warp_max<Key>(~key));
        if (lane_index() == 0)
            atomicMin(&block_key, warp_key);
        __syncthreads();
        if (is_set && key == block_key) {
            while ((key_of(functions.first(input)) ^ flip) != key)
                input++;
            atomicMin(&block_input, input);
        }
        __syncthreads();
        if (threadIdx.x == 0) {
            key_and_input[0] = block_key ^ flip;
            key_and_input[1] = block_input;
        }
    }
};

// What one thread has seen. Its inputs come in rising order.
struct Counts {
    Functions functions;
    Bins bins;
    Marked marked[MARK_COUNT];
    Least least, greatest; // the second holds inverted keys

    // Counts `amount` inputs from `first` on, whose values have the marks and bin of `value`.
    __device__ void count(Number value, u32 first, u32 amount) {
        const bool marks[MARK_COUNT] = {value == 0,   value == 1,       isnan(value),
                                        isinf(value), value < bins.low, value >= bins.high};
#pragma unroll
        for (u32 mark = 0; mark < MARK_COUNT; mark++)
            marked[mark].note(marks[mark], first, amount);
        if (bins.contains(value))
            bins.add(bins.bin_of(value), amount);
    }

    __device__ void count_one_by_one(u32 first, u32 amount) {
#pragma unroll 1
        for (u32 offset = 0; offset < amount; offset++) {
            const Output value = functions.first(first + offset);
            count(value, first + offset, 1);
            if (value == value) {
                least.note(key_of(value), first + offset);
                greatest.note(~key_of(value), first + offset);
            }
        }
    }

    __device__ void count_run(u32 first) {
        // Among values of one sign the bits are in order, rising or falling.
        Key least_bits = ~Key(0), greatest_bits = 0;
#pragma unroll UNROLL
        for (u32 offset = 0; offset < RUN_LENGTH; offset++) {
            const Key bits = to_bits(functions.first(first, offset));
            least_bits = min(least_bits, bits);
            greatest_bits = max(greatest_bits, bits);
        }
        const bool is_falling = IS_FLOAT<Output> && (least_bits & SIGN_BIT<Output>);
        const Output low = from_bits<Output>(is_falling ? greatest_bits : least_bits);
        const Output high = from_bits<Output>(is_falling ? least_bits : greatest_bits);
        const bool mixes_signs =
            IS_SIGNED<Output> && ((least_bits ^ greatest_bits) & SIGN_BIT<Output>);
        if (mixes_signs || (low != low) != (high != high))
            return count_one_by_one(first, RUN_LENGTH);
        if (low != low)
            return count(low, first, RUN_LENGTH);
        least.note(key_of(low), first);
        greatest.note(~key_of(high), first);
        count_between(low, high, first);
    }

    __device__ void count_between(Number low, Number high, u32 first) {
        const bool has_special = (low <= 0 && high >= 0) || (low <= 1 && high >= 1);
        if (has_special || !bins.contains(low) || !bins.contains(high)) {
            const bool is_outside = high < bins.low || low >= bins.high;
            if (low == high || (is_outside && !has_special && !isinf(low) && !isinf(high)))
                count(low, first, RUN_LENGTH);
            else
                count_one_by_one(first, RUN_LENGTH);
        } else if (bins.bin_of(low) == bins.bin_of(high)) {
            bins.add(bins.bin_of(low), RUN_LENGTH);
        } else {
#pragma unroll(UNROLL < 8 ? 1 : 8)
            for (u32 offset = 0; offset < RUN_LENGTH; offset++)
                bins.add(bins.bin_of(functions.first(first, offset)), 1);
        }
    }
};

struct Arguments {
    Functions functions;
    // histogram.rs describes the layout.
    u64* totals;
    double low;
    double high;
    u32 bin_count;
};

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) histogram(const Arguments job) {
    const auto [functions, totals, low, high, bin_count] = job;
    const u64 first_input = functions.first_input;
    const u64 end_input = functions.end_input;
    __shared__ u32 shared_bins[SHARED_BINS > 0 ? SHARED_BINS : 1];
    for (u32 bin = threadIdx.x; bin < min(bin_count, SHARED_BINS); bin += BLOCK_SIZE)
        shared_bins[bin] = 0;
    __syncthreads();
    u64* const extremes = totals + 2 * MARK_COUNT;
    u64* const global_bins = extremes + 4 * gridDim.x;
    Counts counts{
        functions,
        {bin_count, Number(low), Number(high), Number(bin_count / high), shared_bins, global_bins}};

    // Runs are aligned, so the compiler knows the low bits of each input. The ends may be partial.
    const u32 first_run = (first_input + RUN_LENGTH - 1) / RUN_LENGTH;
    const u32 end_run = end_input / RUN_LENGTH;
    const u64 head_end = min(u64(first_run) * RUN_LENGTH, end_input);
    const u64 tail_start = max(u64(end_run) * RUN_LENGTH, head_end);
    if (thread_index() == 0)
        counts.count_one_by_one(first_input, head_end - first_input);
    for (u32 run = first_run + u32(thread_index()); run < end_run; run += u32(thread_count()))
        counts.count_run(run * RUN_LENGTH);
    if (thread_index() == 0)
        counts.count_one_by_one(tail_start, end_input - tail_start);

#pragma unroll
    for (u32 mark = 0; mark < MARK_COUNT; mark++)
        counts.marked[mark].add_to(totals + 2 * mark);
    counts.least.reduce(counts.functions, 0, extremes + 4 * blockIdx.x);
    counts.greatest.reduce(counts.functions, ~Key(0), extremes + 4 * blockIdx.x + 2);
    for (u32 bin = threadIdx.x; bin < min(bin_count, SHARED_BINS); bin += BLOCK_SIZE)
        if (shared_bins[bin] > 0)
            atomicAdd(&global_bins[bin], shared_bins[bin]);
}
