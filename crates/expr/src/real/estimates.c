// The library functions of doubles without branches or calls, so that the bounds of a reference are
// vector code throughout. Each is within a few units in the last place, where 32 are allowed, and
// has IEEE 754's zeros, infinities and NaNs. The polynomials are Chebyshev fits.
//
// A function of two results takes a constant that says which is wanted. What they share is done
// once.

#define LN2_LOW 0x1.abc9e3b39803fp-56
#define LN10_LOW (-0x1.f48ad494ea3e9p-53)
#define PI_2_LOW 0x1.1a62633145c07p-54
#define THIRD_LOW 0x1.5555555555555p-56
// Adding this rounds to a whole number, and leaves that in the low bits.
#define WHOLE 0x1.8p52

double cubic(double x, double a, double b, double c, double d) {
    return fma(fma(d, x, c), x * x, fma(b, x, a));
}

// The low word of the product of two numbers of two words each.
double product_low(double a, double a_low, double b, double b_low) {
    return fma(a, b_low, fma(a_low, b, fma(a, b, -(a * b))));
}

double negated_if(bool condition, double number) {
    return as_double(as_uint64(number) ^ (condition ? 1ull << 63 : 0));
}

// Exponentials. x + low is so many halvings, and a rest of at most half of ln 2.

// Its low bits are their number plus twice the bias of an exponent.
double halvings(double x) {
    return fma(x, M_LOG2E, WHOLE + 2046);
}

// The exponential of the rest, less 1.
double expm1_of_rest(double x, double low) {
    double whole = halvings(x) - (WHOLE + 2046);
    double r = fma(whole, -M_LN2, x) + fma(whole, -LN2_LOW, low);
    double r4 = (r * r) * (r * r);
    double p = fma(fma(0x1.1f736615821b6p-29, r, 0x1.af4e0af32cc23p-26), r, 0x1.27e4db3020f74p-22);
    p = fma(p, r4,
            cubic(r, 0x1.6c16c16c162a8p-10, 0x1.a01a01abed10fp-13, 0x1.a01a01a6eb8e1p-16,
                  0x1.71de022180565p-19));
    p = fma(p, r4, cubic(r, 0.5, 0x1.5555555555557p-3, 0x1.5555555555556p-5, 0x1.11111111100d2p-7));
    return fma(p, r * r, r);
}

double clamped(double x, double least, double greatest) {
    double raised = x < least ? least : x;
    return greatest < raised ? greatest : raised;
}

double exp_of(double x, double low) {
    double near = clamped(x, -746, 710);
    // The power of two has two factors, so that the last alone overflows or underflows.
    uint64_t half = as_uint64(fma(near, M_LOG2E / 2, WHOLE + 1023));
    double first = as_double(half << 52);
    double second = as_double(as_uint64(halvings(near)) - half << 52);
    // Some processors are slow to underflow.
    return fma(expm1_of_rest(near, x == near ? low : 0), first, first) * (x < -746 ? 0 : second);
}

double exp_of_product(double a, double a_low, double b, double b_low) {
    return exp_of(a * b, product_low(a, a_low, b, b_low));
}

double estimate_exp(double x) {
    return exp_of(x, 0);
}

double estimate_exp2(double x) {
    return exp_of_product(x, 0, M_LN2, LN2_LOW);
}

double estimate_exp10(double x) {
    return exp_of_product(x, 0, M_LN10, LN10_LOW);
}

// An eighth of exp(x) - 1, which is finite for as long as sinh is.
double eighth_expm1(double x) {
    double near = clamped(x, -40, 711);
    double power = as_double(as_uint64(halvings(near)) - 1026 << 52);
    return fma(power, expm1_of_rest(near, 0), power - 0.125);
}

double estimate_expm1(double x) {
    return copysign(8 * eighth_expm1(x), x);
}

double estimate_sinh(double x) {
    double eighth = eighth_expm1(fabs(x));
    return copysign(fma(4, eighth, 0.5 * eighth / (eighth + 0.125)), x);
}

double estimate_cosh(double x) {
    double eighth = eighth_expm1(fabs(x)) + 0.125;
    return fma(4, eighth, 0.0625 / eighth);
}

double estimate_tanh(double x) {
    double eighth = eighth_expm1(20 < fabs(x) ? 40 : 2 * fabs(x));
    return copysign(eighth / (eighth + 0.25), x);
}

// Logarithms. x is a power of two times (1 + s) / (1 - s), whose logarithm is 2 artanh(s).

// The power of two of a positive finite x, or else what its other factor exceeds 1 by.
double split(double x, bool wants_power) {
    bool is_subnormal = x < DBL_MIN;
    uint64_t bits = as_uint64(is_subnormal ? x * 0x1p64 : x);
    uint64_t moved = bits + ((1024ull << 52) - as_uint64(M_SQRT1_2));
    if (wants_power)
        return as_double(moved >> 52 | as_uint64(0x1p52)) -
               (is_subnormal ? 0x1p52 + 1088 : 0x1p52 + 1024);
    return as_double((moved & (1ull << 52) - 1) + as_uint64(M_SQRT1_2)) - 1;
}

// The series of 2 artanh(s) from its third term on, over s^5, where z is s^2.
double artanh_tail(double z) {
    return fma(cubic(z, 0x1.3b1395c880b88p-3, 0x1.1118c9ee6ddf1p-3, 0x1.df7c5bc488f61p-4,
                     0x1.e032e4f5a5cc8p-4),
               (z * z) * (z * z),
               cubic(z, 0x1.999999999999ap-2, 0x1.2492492492522p-2, 0x1.c71c71c6ea871p-3,
                     0x1.745d177aad03ep-3));
}

// The logarithm of that other factor. 2s is the excess less its product with s.
double log_of_factor(double x) {
    double excess = split(x, false);
    double s = excess / (2 + excess);
    return fma(s, fma(s * s, fma(s * s, artanh_tail(s * s), 2.0 / 3), -excess), excess);
}

// A word of the logarithm, as finely as a power needs it.
double log_word(double x, bool wants_low) {
    double power = split(x, true), excess = split(x, false);
    double inverse = 1 / (2 + excess);
    double s = excess * inverse;
    double s_low = fma(-s, excess, fma(-2, s, excess)) * inverse;
    double z = s * s;
    double second = s * z * (2.0 / 3);
    double low = fma(s * z * z, artanh_tail(z), fma(power, LN2_LOW, 2 * s_low * (1 + z)));
    low += fma(power, M_LN2, -(power * M_LN2));
    double high = power * M_LN2 + 2 * s;
    low += power * M_LN2 - high + 2 * s;
    double cube_low = product_low(z, fma(s, s, -z), s, 0);
    low += product_low(s * z, cube_low, 2.0 / 3, 2 * THIRD_LOW) + (high - (high + second) + second);
    high += second;
    return wants_low ? high - (high + low) + low : high + low;
}

// `logarithm` if x is positive and finite.
double in_domain(double x, double logarithm) {
    return x > 0 ? (x < INFINITY ? logarithm : x) : x == 0 ? -INFINITY : NAN;
}

double estimate_log(double x) {
    return in_domain(x, fma(split(x, true), M_LN2, log_of_factor(x)));
}

double estimate_log2(double x) {
    return in_domain(x, fma(log_of_factor(x), M_LOG2E, split(x, true)));
}

double estimate_log10(double x) {
    return in_domain(x, fma(split(x, true), 0x1.34413509f79ffp-2, log_of_factor(x) * M_LOG10E));
}

double estimate_log1p(double x) {
    double rest = log_of_factor(1 + x) + sum_error(1, x) / (1 + x);
    return copysign(in_domain(1 + x, fma(split(1 + x, true), M_LN2, rest)), x);
}

double estimate_asinh(double x) {
    double size = fabs(x);
    bool is_vast = size > 0x1p60;
    double near = size + size * size / (1 + sqrt(fma(size, size, 1)));
    return copysign(estimate_log1p(is_vast ? size : near) + (is_vast ? M_LN2 : 0), x);
}

double estimate_acosh(double x) {
    bool is_vast = x > 0x1p60;
    double near = x - 1 + sqrt((x - 1) * (x + 1));
    return x < 1 ? NAN : estimate_log1p(is_vast ? x : near) + (is_vast ? M_LN2 : 0);
}

double estimate_atanh(double x) {
    return copysign(0.5 * estimate_log1p(2 * fabs(x) / (1 - fabs(x))), x);
}

// Powers and roots.

double power_of_size(double x, double y, double y_low) {
    double high = in_domain(fabs(x), log_word(fabs(x), false));
    return exp_of_product(high, log_word(fabs(x), true), y, y_low);
}

double estimate_pow(double x, double y) {
    double size = fabs(x) == 1 & (x == 1 | y == y) | y == 0 ? 1 : power_of_size(x, y, 0);
    bool is_whole = floor(y) == y;
    if (x<0 & x> - INFINITY & !is_whole)
        return NAN;
    return negated_if(is_negative(x) & is_whole & floor(0.5 * y) != 0.5 * y, size);
}

double estimate_cbrt(double x) {
    return copysign(power_of_size(x, 1.0 / 3, THIRD_LOW), x);
}

double estimate_rcbrt(double x) {
    return copysign(power_of_size(x, -1.0 / 3, -THIRD_LOW), x);
}

double estimate_rsqrt(double x) {
    return 1 / sqrt(x);
}

double estimate_hypot(double x, double y) {
    double size = fabs(x) + fabs(y);
    double scale = size > 0x1p500 ? 0x1p-600 : size < 0x1p-500 ? 0x1p600 : 1;
    double root = sqrt(fma(x * scale, x * scale, (y * scale) * (y * scale)));
    return isinf(x) | isinf(y) ? INFINITY : root * as_double((2046ull << 52) - as_uint64(scale));
}

// Waves.

// Part 0 is the nearest whole number of quarter turns to a positive x, but for a multiple of 4.
// Parts 1 and 2 are the words of what is left, within 2^-103 of its size and 2^-150 (Payne and
// Hanek, 1983). x is a whole number times a power of two, for which the table has 208 bits of the
// quarter turns.
double quarter_turns(double x, int part) {
    double whole = as_double(as_uint64(x) & (1ull << 52) - 1 | as_uint64(0x1p52));
    int row = 4 * ((int)(as_uint64(x) >> 52) - 1022);
    double first = whole * TURNS[row];
    double second = whole * TURNS[row + 1];
    double third = whole * TURNS[row + 2];
    double coarse = fma(rint(0.25 * first), -4, first) + fma(whole, TURNS[row], -first);
    double fine = second - rint(second);
    double turns = rint(coarse + fine);
    double high = coarse - turns + fine;
    double second_low = fma(whole, TURNS[row + 1], -second);
    double middle = second_low + third;
    double tail = sum_error(second_low, third) +
                  fma(whole, TURNS[row + 3], fma(whole, TURNS[row + 2], -third));
    double low = sum_error(coarse - turns, fine) + sum_error(high, middle) + tail;
    if (x < 0.5)
        return part == 0   ? 0
               : part == 1 ? x * M_2_PI
                           : product_low(x, 0, M_2_PI, -0x1.6b01ec5417056p-55);
    return part == 0 ? turns + rint(second) : part == 1 ? high + middle + (x - x) : low;
}

// The sine of so many quarter `turns` and a small angle.
double sine(double turns, double angle, double low) {
    double z = angle * angle;
    double z4 = (z * z) * (z * z);
    double odd = fma(
        fma(fma(-0x1.ab179e142676cp-41, z, 0x1.61217eaffbfdbp-33), z, -0x1.ae64541251e39p-26), z4,
        cubic(z, -0x1.5555555555555p-3, 0x1.1111111111110p-7, -0x1.a01a01a019936p-13,
              0x1.71de3a5460533p-19));
    double even = fma(fma(-0x1.907d72466b4e3p-37, z, 0x1.1eeb68a5082edp-29), z4,
                      cubic(z, 0x1.5555555555555p-5, -0x1.6c16c16c16966p-10, 0x1.a01a019f4e7d9p-16,
                            -0x1.27e4fa179895cp-22));
    double start = fma(-0.5, z, 1);
    double of_sine = angle + fma(angle * z, odd, low * start);
    double of_cosine = start + fma(z * z, even, fma(-angle, low, fma(-0.5, z, 1 - start)));
    uint64_t quadrant = as_uint64(turns + WHOLE);
    return as_double(as_uint64(quadrant & 1 ? of_cosine : of_sine) ^ quadrant >> 1 << 63);
}

double sine_of_size(double x, double more_turns) {
    double size = fabs(x);
    double rest = quarter_turns(size, 1);
    double low = product_low(rest, quarter_turns(size, 2), M_PI_2, PI_2_LOW);
    return sine(quarter_turns(size, 0) + more_turns, size < 0.5 ? size : rest * M_PI_2,
                size < 0.5 ? 0 : low);
}

double estimate_sin(double x) {
    return negated_if(is_negative(x), sine_of_size(x, 0));
}

double estimate_cos(double x) {
    return sine_of_size(x, 1);
}

double estimate_tan(double x) {
    return estimate_sin(x) / estimate_cos(x);
}

double sine_of_half_turns(double x, double more_turns) {
    double turns = 2 * fma(rint(0.5 * fabs(x)), -2, fabs(x));
    double rest = turns - rint(turns);
    return sine(rint(turns) + more_turns, rest * M_PI_2, product_low(rest, 0, M_PI_2, PI_2_LOW)) +
           0.0;
}

double estimate_sinpi(double x) {
    return negated_if(is_negative(x), sine_of_half_turns(x, 0));
}

double estimate_cospi(double x) {
    return sine_of_half_turns(x, 1);
}

double estimate_tanpi(double x) {
    return estimate_sinpi(x) / estimate_cospi(x);
}

// The angle of a point above the axis, from the nearest multiple of an eighth of a turn.
double angle_of(double y, double x) {
    bool is_steep = y > fabs(x);
    double lesser = is_steep ? fabs(x) : y;
    double greater = is_steep ? y : fabs(x);
    bool is_diagonal = lesser > 0.41421356 * greater | lesser == INFINITY;
    double half = greater > 1 ? 0.5 : 1;
    double t = (is_diagonal ? (lesser - greater) * half : lesser) /
               (is_diagonal ? fma(lesser, half, greater * half) : greater);
    if (lesser == greater)
        t = 0;
    double z = t * t;
    double z4 = (z * z) * (z * z);
    double p = fma(fma(-0x1.3a27dd63a87fbp-6, z, 0x1.415ebcba13097p-5), z, -0x1.a09838b71958ap-5);
    p = fma(p, z4,
            cubic(z, -0x1.745d0b25982f2p-4, 0x1.3b1262bf324f7p-4, -0x1.10fa73c80576cp-4,
                  0x1.dfe60585952b0p-5));
    p = fma(p, z4,
            cubic(z, -0x1.5555555555555p-2, 0x1.9999999999349p-3, -0x1.2492492436016p-3,
                  0x1.c71c71852a359p-4));
    double turns = is_diagonal ? 0.5 : is_steep ? 1 : 0.0;
    if (is_negative(x))
        turns = 2 - turns;
    double rest = negated_if(is_steep ^ is_negative(x), fma(t * z, p, t));
    return fma(turns, M_PI_2, fma(turns, PI_2_LOW, rest));
}

double estimate_atan2(double y, double x) {
    return copysign(angle_of(fabs(y), x), y);
}

double estimate_atan(double x) {
    return estimate_atan2(x, 1);
}

double estimate_asin(double x) {
    return estimate_atan2(x, sqrt(fma(-x, x, 1)));
}

double estimate_acos(double x) {
    return angle_of(sqrt(fma(-x, x, 1)), x);
}

// Error functions.

// erfc of a number that is not negative, whose square has these two words.
double tail_of(double x, double square, double square_low) {
    double near = 28 < x ? 28 : x;
    double t = (near - 4) / (near + 4);
    double t4 = (t * t) * (t * t);
    double p =
        fma(fma(-0x1.f02a189e5e4d7p-30, t, -0x1.d4036c18ab7d1p-27), t, -0x1.08ab9bbff2e1dp-27);
    p = fma(p, t4,
            cubic(t, 0x1.43b6e4820b433p-22, -0x1.c05232c9ad675p-21, 0x1.0ce952a458d0fp-24,
                  0x1.eeef318c4f4bep-24));
    p = fma(p, t4,
            cubic(t, 0x1.3be0b8655d67fp-13, -0x1.996acf6627495p-16, -0x1.78a4f8a97503bp-17,
                  0x1.7fb7ec249f2c0p-18));
    p = fma(p, t4,
            cubic(t, -0x1.0962388312e20p-6, 0x1.49c671878d325p-8, -0x1.8d4a9e0a6a35ap-11,
                  -0x1.a1de7bdc20279p-13));
    p = fma(p, t4,
            cubic(t, -0x1.9ddb23c3e9779p-4, 0x1.7fee004df5ce8p-4, -0x1.0fb06dfe4858ap-4,
                  0x1.3079edfa18dfep-5));
    p = fma(p, t4,
            cubic(t, 0x1.3ba5916e9fd7fp+0, -0x1.1df1ad154a29cp-3, 0x1.f7f5df66fd92ap-7,
                  0x1.16ecefcfa60a7p-4));
    return p / fma(2, near, 1) * exp_of(-square, -square_low);
}

double erf_below_one(double x) {
    double z = x * x;
    double z4 = (z * z) * (z * z);
    double p = cubic(z, 0x1.b981d78881a3ap-20, -0x1.5c131500d3ec2p-23, 0x1.d76af6ca49295p-27,
                     -0x1.ac9585a44f06ap-31);
    p = fma(p, z4,
            cubic(z, 0x1.565bccfa44156p-8, -0x1.c02db0665e53dp-11, 0x1.f9a2be4f731a1p-14,
                  -0x1.f4ca838adb737p-17));
    return x * fma(p, z4,
                   cubic(z, 0x1.20dd750429b6dp+0, -0x1.812746b0379c1p-2, 0x1.ce2f21a040f66p-4,
                         -0x1.b82ce31203772p-6));
}

double complement(double x, double square, double square_low) {
    double tail = tail_of(fabs(x), square, square_low);
    return fabs(x) < 0.25 ? 1 - erf_below_one(x) : x < 0 ? 2 - tail : tail;
}

double estimate_erf(double x) {
    return fabs(x) < 1 ? erf_below_one(x)
                       : copysign(1 - tail_of(fabs(x), x * x, fma(x, x, -(x * x))), x);
}

double estimate_erfc(double x) {
    return complement(x, x * x, fma(x, x, -(x * x)));
}

double estimate_normcdf(double x) {
    return 0.5 * complement(x * -M_SQRT1_2, 0.5 * (x * x), 0.5 * fma(x, x, -(x * x)));
}
