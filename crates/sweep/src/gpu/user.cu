// Stores the values of a user's device function. Our own names might be the user's too, so they
// are kept in a namespace. What the standard headers would declare comes next.

namespace statemill {
#include "expression.cuh"
#include "order.cuh"
#include "statemill_operands.cuh"
} // namespace statemill

namespace std {
using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned int;
using int64_t = long;
using uint64_t = unsigned long;
} // namespace std
using std::int16_t, std::int32_t, std::int64_t, std::int8_t;
using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

#define INT_MAX 0x7fffffff
#define INT_MIN (-INT_MAX - 1)
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT_MAX 0xffffffffu
#define UINT32_MAX UINT_MAX
#define FLT_EPSILON 0x1p-23f
#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define DBL_EPSILON 0x1p-52
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define M_E 2.718281828459045
#define M_LN2 0.6931471805599453
#define M_LOG2E 1.4426950408889634
#define M_PI 3.141592653589793
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476

#include "statemill_user.cuh"

namespace statemill {

// The only classes that pass as numbers are CUDA's narrow floats.
template <class T, bool IS_CLASS = __is_class(T)>
struct Number {
    // The plus widens a narrow integer.
    using Widened = decltype(+T());
    static constexpr bool IS_REAL = T(0.5) != T(0) && T(0.5) != T(1);
};

template <class T>
struct Number<T, true> {
    using Widened = float;
    static constexpr bool IS_REAL = true;
};

template <class T>
struct Number<const T&, false> : Number<T> {};

template <class Parameter, u32 PLACE>
__device__ inline auto operand(const u64* columns) {
    if constexpr (Number<Parameter>::IS_REAL)
        return Operand<PLACE>::number(columns, columns[0], 0);
    else
        return Operand<PLACE>::integer(columns, columns[0], 0);
}

// The type only puts the test off until a call is chosen.
template <class, u32 COUNT>
constexpr bool HAS_OPERANDS = OPERANDS == COUNT;

template <class Result, class A>
__device__ inline Result call(Result (*function)(A), const u64* columns) {
    static_assert(HAS_OPERANDS<Result, 1>,
                  "the function must have one parameter for each argument");
    return function(operand<A, 0>(columns));
}

template <class Result, class A, class B>
__device__ inline Result call(Result (*function)(A, B), const u64* columns) {
    static_assert(HAS_OPERANDS<Result, 2>, "a function of two numbers needs two typed arguments");
    return function(operand<A, 0>(columns), operand<B, 1>(columns));
}

using Result = decltype(call(STATEMILL_FUNCTION, nullptr));
using Stored = Number<Result>::Widened;

struct Description {
    u32 type_code;
    // What the result's type makes of a third, which tells a narrow format.
    float third;
};

struct Arguments {
    Stored* values;
    // Two for each input, unless the inputs are in `order`.
    const u64* columns;
    u32 has_columns;
    u32 first;
    u32 count;
    Order order;
};

__device__ inline void describe(Description* description) {
    constexpr u32 IS_WIDE = sizeof(Stored) == 8;
    description->type_code = IS_FLOAT<Stored> ? 4 + IS_WIDE : 2 * IS_WIDE + !IS_SIGNED<Stored>;
    description->third = float(Result(1.0f / 3));
}

} // namespace statemill

extern "C" __global__ void __launch_bounds__(1)
    statemill_type(statemill::Description* description) {
    statemill::describe(description);
}

extern "C" __global__ void __launch_bounds__(256) statemill_store(const statemill::Arguments job) {
    const unsigned offset = blockIdx.x * blockDim.x + threadIdx.x;
    if (offset < job.count) {
        statemill::u64 columns[] = {job.order.input(job.first + offset), 0};
        for (unsigned column = 0; column < 2 && job.has_columns; column++)
            columns[column] = job.columns[2 * offset + column];
        job.values[offset] = statemill::Stored(statemill::call(STATEMILL_FUNCTION, columns));
    }
}
