// The first shortest reset word of each automaton in a list, a warp to an automaton.
#include "warp_search.cuh"

struct Answer {
    u32 length;
    u32 letters[(MAX_LENGTH + 31) / 32]; // a bit each
};

// Follows the origins back from the single state to the set of all states.
__device__ inline void write_answer(Found found, const u32* origins, Answer& answer) {
    answer.length = found.length;
    if (found.length == NO_RESET_WORD)
        return;
    u32 origin = found.origin, letters = 0;
    for (u32 place = found.length; place-- > 0;) {
        letters = 2 * letters + origin % 2;
        if (place % 32 == 0)
            answer.letters[place / 32] = letters;
        if (place > 0)
            origin = origins[origin / 2];
    }
}

extern "C" __global__ void __launch_bounds__(WARP_SIZE)
    solve(const Automaton* automata, u32 count, u16* far_queues, u32* origins, Answer* answers) {
    __shared__ WarpMemory memory;
    const u64 own = u64(blockIdx.x) * SET_COUNT;
    WarpSearch<true> search{memory, far_queues + own, origins + own};
    for (u32 index = blockIdx.x; index < count; index += gridDim.x) {
        const Found found = search.run(automata[index]);
        if (lane_index() == 0)
            write_answer(found, search.origins, answers[index]);
    }
}
