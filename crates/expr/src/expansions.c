// The operators that no device has, in terms of those that all have. bounding.rs and format.rs
// define and explain them. A `bool` parameter is always a constant, so it costs nothing.

bool is_negative(double number) {
    return (int64_t)as_uint64(number) < 0;
}

double end(bool is_low, double nearest, double excess, bool is_exact) {
    bool is_within = is_low ? excess >= 0 : excess <= 0;
    bool grows = is_negative(nearest) ^ !is_low;
    bool may_move = grows ? fabs(nearest) < INFINITY : fabs(nearest) > 0;
    uint64_t moved = as_uint64(nearest) + (grows ? 1ll : -1ll);
    return may_move & !is_exact & !is_within ? as_double(moved) : nearest;
}

bool is_special(double number) {
    return number == 0 | isinf(number);
}

double unless_tiny(double number, double excess) {
    return fabs(number) < UNDERFLOW ? NAN : excess;
}

// What the sum of two doubles lacks of the exact one.
double sum_error(double a, double b) {
    double of_b = a + b - a;
    return (a - (a + b - of_b)) + (b - of_b);
}

double sum(bool is_low, double a, double b) {
    return end(is_low, a + b, sum_error(a, b), isinf(a) | isinf(b));
}

double product(bool is_low, double a, double b) {
    double excess = unless_tiny(a * b, fma(a, b, -(a * b)));
    return end(is_low, a * b, excess, is_special(a) | is_special(b));
}

double quotient(bool is_low, double a, double b) {
    double remainder = fma(-(a / b), b, a);
    double excess = unless_tiny(a, unless_tiny(a / b, b < 0 ? -remainder : remainder));
    return end(is_low, a / b, excess, is_special(a) | is_special(b));
}

double root(bool is_low, double a) {
    return end(is_low, sqrt(a), unless_tiny(a, fma(-sqrt(a), sqrt(a), a)), is_special(a));
}

double library(bool is_low, double result, double least, double greatest) {
    double size = DBL_MAX < fabs(result) ? DBL_MAX : fabs(result);
    double inner = size * (1 - LIBRARY_ERROR) - UNDERFLOW;
    double outer = size * (1 + LIBRARY_ERROR) + UNDERFLOW;
    inner = inner < least ? least : inner;
    outer = outer > greatest ? greatest : outer;
    return copysign(is_negative(result) ^ !is_low ? outer : inner, result);
}

double inside(bool is_low, double low, double high) {
    double end = is_low ? low + 0.0 : -(0.0 - high);
    uint64_t is_outward = as_uint64(end) >> 63 ^ !is_low;
    return low < high ? as_double(as_uint64(end) - is_outward | 1) : low;
}

double is_void(double low, double high) {
    return low > high | isnan(low) ^ isnan(high) | low == -INFINITY & high == INFINITY;
}

// The numbers of a grid. Its fields are constants in these four functions.

double gap(double number) {
    double binade = as_double(as_uint64(number) & 0x7ffull << 52);
    binade = binade > LEAST_BINADE ? binade : LEAST_BINADE;
    return (binade < GREATEST_BINADE ? binade : GREATEST_BINADE) * EPSILON;
}

double density(double number) {
    return as_double((2046ull << 52) - as_uint64(gap(number)));
}

bool reaches(double number) {
    return fabs(number) - GREATEST < GREATEST_BINADE * EPSILON;
}

// `rounding` is the place of the mode in `Rounding`.
double round_to_grid(double number, int rounding) {
    if (EPSILON == DBL_EPSILON)
        return number;
    if (EPSILON == FLT_EPSILON && rounding == 0)
        return (float)number;
    double gaps = number * density(number);
    double whole = rounding == 0   ? rint(gaps)
                   : rounding == 1 ? ceil(gaps)
                   : rounding == 2 ? floor(gaps)
                                   : trunc(gaps);
    bool is_inward = rounding == 0   ? 0
                     : rounding == 1 ? number < 0
                     : rounding == 2 ? number > 0
                                     : 1;
    double rounded = whole * gap(number) + ZERO;
    double past = is_inward & isfinite(number) ? GREATEST : OVERFLOW;
    if (fabs(rounded) > GREATEST)
        rounded = copysign(past, number);
    if (LEAST > 0)
        return number > 0 ? (rounded < LEAST ? LEAST : rounded) : NAN;
    return !isnan(FOR_NAN) && isnan(number) ? FOR_NAN : rounded;
}

// The numbers of a format. Its parameters are constants here too.

float narrow_double(double number) {
    return round_to_grid(number, 0);
}

float narrow(float number) {
    uint32_t bits = as_uint(number);
    if (LEAST > 0)
        return narrow_double(number);
    if (BIAS == 127) {
        uint32_t raised = bits + 0x7fff + (bits >> 16 & 1);
        return isnan(number) ? number : as_float(raised & 0xffff0000);
    }
    // Adding a number whose last place is the format's does the rounding.
    float binade = as_float(bits & 0x7f800000);
    binade = binade > (float)LEAST_BINADE ? binade : (float)LEAST_BINADE;
    binade = binade < (float)GREATEST_BINADE ? binade : (float)GREATEST_BINADE;
    float offset = binade * (float)(EPSILON / FLT_EPSILON);
    float size = fabsf(number) + offset - offset;
    float rounded = copysignf(size > (float)GREATEST ? (float)OVERFLOW : size, number);
    if (!signbit(ZERO))
        rounded += 0.0f;
    return !isnan(FOR_NAN) && isnan(number) ? (float)FOR_NAN : rounded;
}

uint32_t widen(uint32_t bits) {
    if (LEAST > 0) {
        bits &= 0xff;
        return bits == 0 ? 1 << 22 : bits == 0xff ? 0x7fc00000 : bits << 23;
    }
    if (BIAS == 127)
        return bits << 16;
    uint32_t size = bits & (1 << WIDTH - 1) - 1;
    uint32_t moved = size << 23 - FRACTION_BITS;
    uint32_t widened = moved + (127 - BIAS << 23);
    if ((int)widened > (int)as_uint((float)GREATEST))
        widened = moved | 0x7f800000;
    if (size < 1 << FRACTION_BITS)
        widened = as_uint(size * (float)(LEAST_BINADE * EPSILON));
    if (!signbit(ZERO) && (bits & (1 << WIDTH) - 1) == 1 << WIDTH - 1)
        widened = 0x7fc00000;
    return widened | bits << 32 - WIDTH & 0x80000000;
}

// The bits of a number of the format. A NaN takes what fits of the bits of its `source`.
uint32_t encode(float number, uint32_t source) {
    uint32_t bits = as_uint(number) & 0x7fffffff;
    uint32_t all_ones = (1 << WIDTH - 1) - 1;
    uint32_t size = (bits >> 23 - FRACTION_BITS) - (127 - BIAS << FRACTION_BITS);
    if (LEAST > 0)
        return isnan(number) ? 0xff : size;
    if (BIAS != 127 && fabsf(number) < (float)LEAST_BINADE)
        size = (int)(fabsf(number) * (float)(1 / (LEAST_BINADE * EPSILON)));
    if (!signbit(ZERO) && isnan(number))
        return all_ones + 1;
    if (!isfinite(number))
        size = all_ones >> FRACTION_BITS << FRACTION_BITS;
    if (isnan(number)) {
        uint32_t payload = (source & 0x7fffff | 0x400000) >> 23 - FRACTION_BITS;
        size = isinf(OVERFLOW) ? size | payload : all_ones;
    }
    return size | (isnan(number) ? source : as_uint(number)) >> 31 << WIDTH - 1;
}
