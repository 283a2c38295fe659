// Where a draw falls on the axis of one argument, whose numbers are in order. Parts store the seed
// alone, so none of this may change. sample.rs gives the constants.

// SplitMix64's output (Steele, Lea and Flood, 2014).
uint64_t mixed(uint64_t state) {
    state = (state ^ state >> 30) * 0xbf58476d1ce4e5b9;
    state = (state ^ state >> 27) * 0x94d049bb133111eb;
    return state ^ state >> 31;
}

// About `count` times `bits` over 2^64.
uint64_t share_of(uint64_t count, uint64_t bits) {
    uint64_t crossed =
        ((count >> 32) * (bits & 0xffffffff) >> 32) + ((count & 0xffffffff) * (bits >> 32) >> 32);
    return (count >> 32) * (bits >> 32) + crossed;
}

// Half the draws are from the whole axis. The others are moderate floats, or integers of any
// length. All those of a climb are within a random power of two of the `centre`.
uint64_t place(uint64_t start, uint32_t lane, uint64_t centre, uint64_t is_climb) {
    uint64_t bits = mixed(start + OFFSET + lane * STEP);
    uint64_t choice = bits * 0xd1342543de82ef95 >> 32;
    uint64_t first = 0, count = LAST + (LAST + 1 != 0);
    if (!IS_INTEGER && choice >= 0x80000000) {
        first = choice >= 0xc0000000 ? POSITIVE_FIRST : NEGATIVE_FIRST;
        count = choice >= 0xc0000000 ? POSITIVE_COUNT : NEGATIVE_COUNT;
    }
    if (is_climb || IS_INTEGER && choice >= 0x80000000) {
        uint64_t reach = ~0ull >> 63 - ((choice & 0x3fffffff) * DIGITS >> 30);
        first = centre - min(reach, centre);
        count = centre - first + min(reach, LAST - centre);
        count += count + 1 != 0;
    }
    return first + share_of(count, bits);
}
