// 2^v for v from -126 up to 128, by a polynomial on the fraction.
#include <math.h>

static const float COEFFICIENTS[] = {1.8937541e-3f, 8.9495904e-3f, 5.5860337e-2f,
                                     2.4014182e-1f, 6.9315449e-1f, 9.9999990e-1f};

float rough_exp2(float v) {
    const float whole = floorf(v);
    float sum = 0;
    for (int term = 0; term < 6; term++)
        sum = sum * (v - whole) + COEFFICIENTS[term];
    return ldexpf(sum, (int)whole);
}
