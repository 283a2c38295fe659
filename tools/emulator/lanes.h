// The threads of a kernel. Each is a fiber, which runs until it has to wait for others.
//
// Kernels include this too, so it needs no standard header.
#pragma once

namespace emulator {

// Where the running lane is in its launch.
struct Place {
    struct Index {
        unsigned x, y, z;
    } thread, block, block_size, grid_size;
};

[[gnu::tls_model("initial-exec")]] extern __thread Place place;

// What the lanes of a warp can do together.
enum class Exchange { Shuffle, Ballot, Match };

// Waits for the lanes in `mask`. Returns the `value` of lane `source`, or the lanes whose value is
// not zero, or those whose value is the same.
unsigned long long exchange(Exchange kind, unsigned mask, unsigned long long value,
                            unsigned source = 0);

// The lanes of this warp that have come to the same call.
unsigned converged_lanes();

// Waits for the whole block, and returns how many of its lanes voted true.
unsigned barrier(bool vote);

// Ends the process, saying which lane did `what`.
[[noreturn]] void fault(const char* what);

// What a compiled module exports for each kernel, as `emulated_NAME`.
struct Kernel {
    const char* name; // with its file, as in "walk.cu walk"
    unsigned block_size;
    unsigned long parameter_bytes;
    void (*call)(void** arguments);
};

struct Launch {
    const Kernel& kernel;
    void** arguments;
    unsigned blocks;
    unsigned block_size;
    // A GPU promises no order among blocks, warps or lanes, so tests should try two.
    bool is_reversed;
    void* shared_memory;
    unsigned long shared_bytes;
};

// Runs the blocks one after another, on this thread.
void run(const Launch& launch);

} // namespace emulator
