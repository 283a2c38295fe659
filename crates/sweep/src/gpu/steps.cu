// How often a function rises and falls from one input to the next.
#include "functions.cuh"

// A thread takes so many steps at a time, for which it evaluates one input more.
constexpr u32 RUN_LENGTH = 16;

struct Arguments {
    Functions functions;
    // The rises, and then the falls.
    u64* totals;
};

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) count_steps(const Arguments job) {
    const Functions functions = job.functions;
    const u64 last_input = functions.end_input - 1;
    Marked rises, falls;
    for (u64 first = functions.first_input + RUN_LENGTH * thread_index(); first < last_input;
         first += RUN_LENGTH * thread_count()) {
        const u32 end = min(first + RUN_LENGTH, last_input);
        First earlier = functions.first(first);
        for (u32 x = first; x < end; x++) {
            const First later = functions.first(x + 1);
            rises.note(earlier < later, x);
            falls.note(later < earlier, x);
            earlier = later;
        }
    }
    rises.add_to(job.totals);
    falls.add_to(job.totals + 2);
}
