// The usual loop that counts the pairs of bfloat16 numbers whose quotient a reciprocal changes.
#include <stdint.h>
#include <stdio.h>

typedef union {
    uint32_t bits;
    float value;
} Number;

static Number rounded(float value) {
    const Number number = {.value = value};
    const uint32_t raised = number.bits + 0x7fff + (number.bits >> 16 & 1);
    return (Number){value == value ? raised & 0xffff0000 : 0x7fc00000};
}

int main(void) {
    uint64_t differ = 0;
    for (uint32_t high = 0; high <= UINT16_MAX; high++) {
        uint32_t in_row = 0;
        for (uint32_t low = 0; low <= UINT16_MAX; low++) {
            const float a = (Number){high << 16}.value;
            const float b = (Number){low << 16}.value;
            in_row += rounded(a / b).bits != rounded(a * rounded(1 / b).value).bits;
        }
        differ += in_row;
    }
    printf("%lu\n", differ);
}
