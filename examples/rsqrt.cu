// An inverse square root from a first guess in the bits and one step of Newton's method.
__device__ float rough_rsqrt(float value) {
    const float guess = __uint_as_float(0x5f3759dfu - (__float_as_uint(value) >> 1));
    return guess * (1.5f - 0.5f * value * guess * guess);
}
