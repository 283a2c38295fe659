// The exact sum and the range of the finite values.
#include "exact_sum.cuh"
#include "functions.cuh"

// The bits of a double, changed to rise with it. None is zero.
__device__ inline u64 rising_key(double value) {
    return value < 0 ? ~to_bits(value) : to_bits(value) | SIGN_BIT<double>;
}

struct Arguments {
    Functions functions;
    // The key of the negated least value, the key of the greatest, and the sum's digits.
    u64* totals;
};

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) survey(const Arguments job) {
    ExactSum sum;
    double pending = 0;
    double greatest = -from_bits<double>(0x7ffull << 52);
    double negated_least = greatest;
    job.functions.for_each_input([&](u32 x) {
        const double value = job.functions.first(x);
        if (isfinite(value)) {
            greatest = max(greatest, value);
            negated_least = max(negated_least, -value);
            // A double holds the terms for as long as it need not round.
            const double total = add(pending, value);
            const bool is_exact = total - value == pending && total - pending == value;
            if (!is_exact)
                sum.add(pending);
            pending = is_exact ? total : value;
        }
        return true;
    });
    sum.add(pending);
    sum.add_atomically_to(job.totals + 2);
    const u64 keys[] = {warp_max(rising_key(negated_least)), warp_max(rising_key(greatest))};
    if (lane_index() < 2)
        atomicMax(&job.totals[lane_index()], lane_index() == 0 ? keys[0] : keys[1]);
}
