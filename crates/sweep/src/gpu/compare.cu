// The inputs on which two functions differ.
#include "functions.cuh"

enum Equality { WORDS, INTEGERS, REALS, REALS_WITH_ONE_ZERO };

__device__ inline bool are_equal(First first, Second second) {
    if constexpr (EQUALITY == WORDS) {
        return u32(first) == u32(second);
    } else if constexpr (EQUALITY == INTEGERS) {
        return u64(first) == u64(second);
    } else {
        // Two floats need no doubles, which most GPUs are slow at.
        constexpr bool ARE_FLOATS =
            IS_FLOAT<First> && IS_FLOAT<Second> && sizeof(First) + sizeof(Second) == 8;
        const Real<ARE_FLOATS> a = first;
        const Real<ARE_FLOATS> b = second;
        return (EQUALITY == REALS ? to_bits(a) == to_bits(b) : a == b) || (a != a && b != b);
    }
}

struct Arguments {
    Functions functions;
    u64* total;
    // Whether threads stop once they cannot find the first difference.
    u32 only_first;
};

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) compare(const Arguments job) {
    Marked differences;
    job.functions.for_each_input([&](u32 x) {
        differences.note(!are_equal(job.functions.first(x), job.functions.second(x)), x);
        return !job.only_first || differences.count == 0;
    });
    differences.add_to(job.total);
}
