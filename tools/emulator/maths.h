// CUDA's maths. What IEEE 754 defines has the GPU's bits; the rest has those of the host's library.
#pragma once

namespace emulator {

// The bits of `value` as another type, cut or filled with zeros.
template <class To, class From>
To reinterpret(From value) {
    To result{};
    __builtin_memcpy(&result, &value, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return result;
}

// Hides a value from the compiler, which then neither fuses nor moves the operations around it.
template <class T>
T opaque(T value) {
    asm volatile("" : "+x"(value));
    return value;
}

// The rounding field of x86's MXCSR register.
enum Rounding : unsigned { rn = 0, rd = 1 << 13, ru = 2 << 13, rz = 3 << 13 };

template <Rounding ROUNDING, class Operation, class... Numbers>
auto rounded(Operation operation, Numbers... numbers) {
    if constexpr (ROUNDING == rn)
        return opaque(operation(opaque(numbers)...));
    const unsigned control = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(control | ROUNDING);
    const auto result = opaque(operation(opaque(numbers)...));
    __builtin_ia32_ldmxcsr(control);
    return result;
}

} // namespace emulator

// Each function is there for doubles, for floats with an `f`, and for floats without it.
#define EMULATOR_FROM_LIBM(name, parameters, arguments)                                            \
    extern "C" double name parameters(double);                                                     \
    extern "C" float name##f parameters(float);                                                    \
    inline float name parameters(float) {                                                          \
        return name##f arguments;                                                                  \
    }
#define EMULATOR_ONE(T) (T a)
#define EMULATOR_TWO(T) (T a, T b)
#define EMULATOR_THREE(T) (T a, T b, T c)
#define EMULATOR_SCALING(T) (T a, int b)
#define EMULATOR_UNARY(name) EMULATOR_FROM_LIBM(name, EMULATOR_ONE, (a))
#define EMULATOR_BINARY(name) EMULATOR_FROM_LIBM(name, EMULATOR_TWO, (a, b))

// clang-format off
EMULATOR_UNARY(fabs) EMULATOR_UNARY(sqrt) EMULATOR_UNARY(cbrt) EMULATOR_UNARY(logb)
EMULATOR_UNARY(floor) EMULATOR_UNARY(ceil) EMULATOR_UNARY(trunc) EMULATOR_UNARY(round)
EMULATOR_UNARY(rint) EMULATOR_UNARY(nearbyint)
EMULATOR_UNARY(exp) EMULATOR_UNARY(exp2) EMULATOR_UNARY(exp10) EMULATOR_UNARY(expm1)
EMULATOR_UNARY(log) EMULATOR_UNARY(log2) EMULATOR_UNARY(log10) EMULATOR_UNARY(log1p)
EMULATOR_UNARY(sin) EMULATOR_UNARY(cos) EMULATOR_UNARY(tan)
EMULATOR_UNARY(asin) EMULATOR_UNARY(acos) EMULATOR_UNARY(atan)
EMULATOR_UNARY(sinh) EMULATOR_UNARY(cosh) EMULATOR_UNARY(tanh)
EMULATOR_UNARY(asinh) EMULATOR_UNARY(acosh) EMULATOR_UNARY(atanh)
EMULATOR_UNARY(erf) EMULATOR_UNARY(erfc) EMULATOR_UNARY(tgamma) EMULATOR_UNARY(lgamma)
EMULATOR_BINARY(fmin) EMULATOR_BINARY(fmax) EMULATOR_BINARY(fdim) EMULATOR_BINARY(copysign)
EMULATOR_BINARY(fmod) EMULATOR_BINARY(remainder) EMULATOR_BINARY(nextafter)
EMULATOR_BINARY(pow) EMULATOR_BINARY(hypot) EMULATOR_BINARY(atan2)
EMULATOR_FROM_LIBM(fma, EMULATOR_THREE, (a, b, c))
EMULATOR_FROM_LIBM(ldexp, EMULATOR_SCALING, (a, b))
EMULATOR_FROM_LIBM(scalbn, EMULATOR_SCALING, (a, b));
// clang-format on

#define isnan __builtin_isnan
#define isinf __builtin_isinf
#define isfinite __builtin_isfinite
#define signbit __builtin_signbit

// Operands are converted as for an addition, and a NaN loses to a number.
template <class A, class B, class T = decltype(A() + B())>
T min(A a, B b) {
    return T(b) < T(a) || a != a ? T(b) : T(a);
}

template <class A, class B, class T = decltype(A() + B())>
T max(A a, B b) {
    return T(b) > T(a) || a != a ? T(b) : T(a);
}

template <class T>
T abs(T a) {
    return a <= 0 ? 0 - a : a;
}

#define EMULATOR_FUNCTION(name, Result, parameters, value)                                         \
    inline Result name parameters {                                                                \
        return value;                                                                              \
    }
EMULATOR_FUNCTION(rsqrtf, float, (float a), 1 / sqrt(double(a)))
EMULATOR_FUNCTION(rsqrt, double, (double a), 1 / sqrt(a))
EMULATOR_FUNCTION(__frsqrt_rn, float, (float a), rsqrtf(a))
EMULATOR_FUNCTION(__fdividef, float, (float a, float b), 1 / b * a)
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __powf powf

#define EMULATOR_CAST(name, From, To)                                                              \
    EMULATOR_FUNCTION(name, To, (From a), emulator::reinterpret<To>(a))
EMULATOR_CAST(__int_as_float, int, float)
EMULATOR_CAST(__uint_as_float, unsigned, float)
EMULATOR_CAST(__float_as_int, float, int)
EMULATOR_CAST(__float_as_uint, float, unsigned)
EMULATOR_CAST(__longlong_as_double, long long, double)
EMULATOR_CAST(__double_as_longlong, double, long long)
EMULATOR_CAST(__double2loint, double, int)
EMULATOR_FUNCTION(__double2hiint, int, (double a), __double_as_longlong(a) >> 32)
EMULATOR_FUNCTION(__hiloint2double, double, (int high, unsigned low),
                  __longlong_as_double(static_cast<unsigned long long>(high) << 32 | low))

// Defines NAME_rn, NAME_rd, NAME_ru and NAME_rz.
#define EMULATOR_ROUNDED(name, parameters, value, ...)                                             \
    EMULATOR_ROUNDED_AS(rn, name, parameters, value, __VA_ARGS__)                                  \
    EMULATOR_ROUNDED_AS(rd, name, parameters, value, __VA_ARGS__)                                  \
    EMULATOR_ROUNDED_AS(ru, name, parameters, value, __VA_ARGS__)                                  \
    EMULATOR_ROUNDED_AS(rz, name, parameters, value, __VA_ARGS__)
#define EMULATOR_ROUNDED_AS(rounding, name, parameters, value, ...)                                \
    template <class = void>                                                                        \
    auto name##_##rounding parameters {                                                            \
        return emulator::rounded<emulator::rounding>([] parameters { return value; },              \
                                                     __VA_ARGS__);                                 \
    }
#define EMULATOR_ARITHMETIC(prefix, T)                                                             \
    EMULATOR_ROUNDED(prefix##add, (T a, T b), a + b, a, b)                                         \
    EMULATOR_ROUNDED(prefix##sub, (T a, T b), a - b, a, b)                                         \
    EMULATOR_ROUNDED(prefix##mul, (T a, T b), (a * b), a, b)                                       \
    EMULATOR_ROUNDED(prefix##div, (T a, T b), a / b, a, b)                                         \
    EMULATOR_ROUNDED(prefix##rcp, (T a), 1 / a, a)                                                 \
    EMULATOR_ROUNDED(prefix##sqrt, (T a), sqrt(a), a)
EMULATOR_ARITHMETIC(__f, float)
EMULATOR_ARITHMETIC(__d, double)
EMULATOR_ROUNDED(__fmaf, (float a, float b, float c), fmaf(a, b, c), a, b, c)
EMULATOR_ROUNDED(__fma, (double a, double b, double c), fma(a, b, c), a, b, c)
EMULATOR_ROUNDED(__double2float, (double a), float(a), a)
