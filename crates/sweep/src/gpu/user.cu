// Stores the values of a user's device function. It includes none of our headers, whose names
// might be the user's too, and first declares what the standard headers would.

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

template <class Result, class Parameter>
__device__ Parameter parameter_of(Result (*)(Parameter));

template <class Result, class Parameter>
__device__ Parameter parameter_of(Result (*)(const Parameter&));

template <class T>
constexpr bool IS_FLOAT = T(0.5) != T(0) && T(0.5) != T(1);

using Parameter = decltype(parameter_of(STATEMILL_FUNCTION));
// The plus widens a narrow integer.
using Result = decltype(+STATEMILL_FUNCTION(Parameter()));

constexpr unsigned IS_WIDE = sizeof(Result) == 8;
constexpr unsigned TYPE_CODE =
    IS_FLOAT<Result> ? 4 + IS_WIDE : 2 * IS_WIDE + (Result(-1) > Result(0));

} // namespace statemill

extern "C" __global__ void __launch_bounds__(1) statemill_type(unsigned* code) {
    *code = statemill::TYPE_CODE;
}

extern "C" __global__ void __launch_bounds__(256)
    statemill_store(unsigned first, unsigned count, statemill::Result* values) {
    using statemill::Parameter;
    const unsigned offset = blockIdx.x * blockDim.x + threadIdx.x, x = first + offset;
    if (offset < count)
        values[offset] = STATEMILL_FUNCTION(
            statemill::IS_FLOAT<Parameter> ? Parameter(__uint_as_float(x)) : Parameter(x));
}
