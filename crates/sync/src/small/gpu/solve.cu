// The first shortest reset word of each automaton in a list, a warp to an automaton.
#include "warp_search.cuh"

struct Entry {
    u32 first_map, letters, states;
};

struct Answer {
    u32 length, first_letter;
};

struct Arguments {
    const Entry* entries;
    const u64* maps;
    u16* far_queues;
    u32* origins;
    Answer* answers;
    u16* words;
    u32* letters_used;
    u32 count;
};

extern "C" __global__ void __launch_bounds__(WARP_SIZE) solve(const Arguments job) {
    __shared__ WarpMemory memory;
    const u64 own = u64(blockIdx.x) * SET_COUNT;
    WarpSearch<true> search{memory, job.far_queues + own, job.origins + own};
    for (u32 index = blockIdx.x; index < job.count; index += gridDim.x) {
        const Entry entry = job.entries[index];
        const Found found =
            search.run(ManyLetters{job.maps + entry.first_map, entry.letters, entry.states});
        if (lane_index() != 0)
            continue;
        const u32 length = found.length == NO_RESET_WORD ? 0 : found.length,
                  first = atomicAdd(job.letters_used, length);
        job.answers[index] = {found.length, first};
        // The origins lead back from the single state to the set of all states.
        for (u32 place = length, origin = found.origin; place-- > 0;) {
            job.words[first + place] = origin % entry.letters;
            if (place > 0)
                origin = search.origins[origin / entry.letters];
        }
    }
}
