// One level of a breadth-first search with a bit for every set. A thread takes one set and one
// letter.
#include "config.cuh"

struct Arguments {
    const u32* images; // see `Letters` in mod.rs
    const u32* gaps;
    const u32* sets;
    u32* seen;
    u32* new_sets;
    u32* new_count;
    u32 letters, tasks;
};

__device__ inline u32 image_of(const Arguments& job, u32 set, u32 letter) {
    const u32* tables = job.images + letter / GROUP * 4 * 256 * GROUP + letter % GROUP;
    u32 image = 0;
#pragma unroll
    for (u32 byte = 0; byte < 4; byte++)
        image |= tables[(256 * byte + (set >> 8 * byte & 255)) * GROUP];
    return image;
}

extern "C" __global__ void __launch_bounds__(256) expand(const Arguments job) {
    const u32 task = thread_index(), letter = task % job.letters;
    if (task >= job.tasks)
        return;
    const u32 set = job.sets[task / job.letters], image = image_of(job, set, letter);
    const u32 bit = 1u << image % 32;
    u32* const word = &job.seen[image / 32];
    // Most images have been seen, which a plain read shows more cheaply.
    if (image == set || (set & job.gaps[letter]) != 0 || (*word & bit) != 0)
        return;
    if ((atomicOr(word, bit) & bit) == 0)
        job.new_sets[atomicAdd(job.new_count, 1)] = image;
}
