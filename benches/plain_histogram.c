// The usual loop for a sampler's histogram, over all 2^32 inputs. Prints the number of zeros first.
#include <stdint.h>
#include <stdio.h>

enum { BINS = 1024 };

int main(void) {
    static uint64_t bins[BINS];
    uint64_t zeros = 0, ones = 0;
    float least = 1, greatest = 0;
    for (uint64_t x = 0; x <= UINT32_MAX; x++) {
        const float value = (float)((uint32_t)x & 0xffffff) * 0x1p-24f;
        zeros += value == 0;
        ones += value == 1;
        least = value < least ? value : least;
        greatest = value > greatest ? value : greatest;
        if (value >= 0 && value < 1)
            bins[(int)(value * BINS)]++;
    }
    printf("%lu %lu %a %a %lu\n", zeros, ones, least, greatest, bins[BINS - 1]);
}
