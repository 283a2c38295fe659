// The usual search for shortest reset words: breadth first over sets of states, with a table for
// each half of a set. Prints the mean length of 3e6 random automata with 12 states and 2 letters.
#include <stdint.h>
#include <stdio.h>

enum { STATES = 12, HALF = STATES / 2, SETS = 1 << STATES };

static uint32_t random_state(void) {
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (seed >> 32) * STATES >> 32;
}

// Returns 0 if there is no reset word. `stamp` must be new.
static int reset_length(uint32_t stamp) {
    static uint32_t seen[SETS];
    static uint16_t queue[SETS];
    uint16_t images[2][2][1 << HALF];
    for (int letter = 0; letter < 2; letter++)
        for (int half = 0; half < 2; half++) {
            uint16_t* table = images[letter][half];
            table[0] = 0;
            for (int size = 1; size < 1 << HALF; size *= 2) {
                const uint16_t target = 1 << random_state();
                for (int set = 0; set < size; set++)
                    table[size + set] = table[set] | target;
            }
        }
    int head = 0, tail = 0;
    seen[queue[tail++] = SETS - 1] = stamp;
    for (int length = 1; head < tail; length++)
        for (const int end = tail; head < end; head++)
            for (int letter = 0; letter < 2; letter++) {
                const uint16_t set = queue[head];
                const uint16_t image =
                    images[letter][0][set % (1 << HALF)] | images[letter][1][set >> HALF];
                if ((image & (image - 1)) == 0)
                    return length;
                if (seen[image] != stamp)
                    seen[queue[tail++] = image] = stamp;
            }
    return 0;
}

int main(void) {
    double letters = 0, words = 0;
    for (uint32_t stamp = 1; stamp <= 3000000; stamp++) {
        const int length = reset_length(stamp);
        letters += length;
        words += length > 0;
    }
    printf("%f\n", letters / words);
}
