// Functions that C text may call, in terms of those in functions.rs. A shift count wraps here.

long lrint(double v) {
    return rint(v);
}

long lrintf(float v) {
    return rintf(v);
}

long llrint(double v) {
    return rint(v);
}

long llrintf(float v) {
    return rintf(v);
}

long lround(double v) {
    return round(v);
}

long lroundf(float v) {
    return roundf(v);
}

long llround(double v) {
    return round(v);
}

long llroundf(float v) {
    return roundf(v);
}

double scalbn(double v, int n) {
    return ldexp(v, n);
}

float scalbnf(float v, int n) {
    return ldexpf(v, n);
}

int ilogb(double v) {
    uint64_t bits = as_uint64(fabs(v));
    if (isinf(v))
        return INT_MAX;
    if (v == 0 || isnan(v))
        return INT_MIN;
    return bits >> 52 ? (int)(bits >> 52) - 1023 : -1011 - clz(bits);
}

int ilogbf(float v) {
    return ilogb(v);
}

double logb(double v) {
    return v == 0 ? -INFINITY : isfinite(v) ? (double)ilogb(v) : fabs(v);
}

float logbf(float v) {
    return logb(v);
}

// `frexp` stores the first and returns the second.
int frexp_exponent(double v) {
    return v != 0 && isfinite(v) ? ilogb(v) + 1 : 0;
}

double frexp_fraction(double v) {
    return ldexp(v, -frexp_exponent(v));
}

long expect(long value, long likely) {
    return value;
}

int parity(uint32_t v) {
    return popcount(v) & 1;
}

int parityll(uint64_t v) {
    return popcount(v) & 1;
}

int ffs(uint32_t v) {
    return v ? ctz(v) + 1 : 0;
}

int ffsll(uint64_t v) {
    return v ? ctz(v) + 1 : 0;
}

uint16_t bswap16(uint16_t v) {
    return v << 8 | v >> 8;
}

uint32_t bswap32(uint32_t v) {
    return rotl32(v & 0xff00ff00, 8) | rotr32(v & 0x00ff00ff, 8);
}

uint64_t bswap64(uint64_t v) {
    return (uint64_t)bswap32(v) << 32 | bswap32(v >> 32);
}

uint32_t bitreverse32(uint32_t v) {
    v = (v & 0x55555555) << 1 | v >> 1 & 0x55555555;
    v = (v & 0x33333333) << 2 | v >> 2 & 0x33333333;
    return bswap32((v & 0x0f0f0f0f) << 4 | v >> 4 & 0x0f0f0f0f);
}

uint32_t rotl32(uint32_t v, int n) {
    return v << n | v >> -n;
}

uint32_t rotr32(uint32_t v, int n) {
    return v >> n | v << -n;
}

uint64_t rotl64(uint64_t v, int n) {
    return v << n | v >> -n;
}

uint64_t rotr64(uint64_t v, int n) {
    return v >> n | v << -n;
}

int __mulhi(int a, int b) {
    return (int64_t)a * b >> 32;
}

uint32_t __umulhi(uint32_t a, uint32_t b) {
    return (uint64_t)a * b >> 32;
}

int __float_as_int(float v) {
    return as_uint(v);
}

int __float2int_rn(float v) {
    return rintf(v);
}

int __float2int_rz(float v) {
    return v;
}

int __float2int_rd(float v) {
    return floorf(v);
}

int __float2int_ru(float v) {
    return ceilf(v);
}

float __int2float_rn(int v) {
    return v;
}

float __uint2float_rn(uint32_t v) {
    return v;
}

float __fadd_rn(float a, float b) {
    return a + b;
}

float __fsub_rn(float a, float b) {
    return a - b;
}

float __fmul_rn(float a, float b) {
    return a * b;
}

float __fdiv_rn(float a, float b) {
    return a / b;
}

float __frcp_rn(float v) {
    return 1 / v;
}

float __fsqrt_rn(float v) {
    return sqrtf(v);
}

float __fmaf_rn(float a, float b, float c) {
    return fmaf(a, b, c);
}

float __saturatef(float v) {
    return v > 0 ? fminf(v, 1) : 0;
}

float __half2float(half v) {
    return (float)v;
}

float __bfloat162float(bfloat16 v) {
    return (float)v;
}

uint16_t __half_as_ushort(half v) {
    return *(uint16_t*)&v;
}

int16_t __half_as_short(half v) {
    return *(int16_t*)&v;
}

uint16_t __bfloat16_as_ushort(bfloat16 v) {
    return *(uint16_t*)&v;
}

int16_t __bfloat16_as_short(bfloat16 v) {
    return *(int16_t*)&v;
}
