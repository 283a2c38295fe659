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
        const Real<ARE_FLOATS> a = first, b = second;
        return (EQUALITY == REALS ? to_bits(a) == to_bits(b) : a == b) || (a != a && b != b);
    }
}

// Counts the differences from `start` on. With `only_first`, threads stop once they cannot find the
// first.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    compare(SWEEP_PARAMETERS, u64 start, u32 only_first, u64* total) {
    const Functions functions = SWEEP_FUNCTIONS;
    Marked differences;
    functions.for_each_input(start, [&](u32 x) {
        differences.note(!are_equal(functions.first(x), functions.second(x)), x);
        return !only_first || differences.count == 0;
    });
    differences.add_to(total);
}
