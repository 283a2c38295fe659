// The usual loop for the worst error of the C library's expf, in ULP, over all 2^32 inputs.
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>

int main(void) {
    double worst = 0;
    for (uint64_t x = 0; x <= UINT32_MAX; x++) {
        const union {
            uint32_t bits;
            float value;
        } input = {x};
        const float value = expf(input.value);
        union {
            double value;
            uint64_t bits;
        } reference = {exp(input.value)}, binade = reference;
        if (!isfinite(value) || !isfinite((float)reference.value))
            continue;
        binade.bits &= 0x7ff0000000000000;
        const double ulp = (binade.value > FLT_MIN ? binade.value : FLT_MIN) * FLT_EPSILON;
        const double error = fabs(value - reference.value) / ulp;
        worst = error > worst ? error : worst;
    }
    printf("%.17g\n", worst);
}
