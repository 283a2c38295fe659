#include "lanes.h"

#include <bit>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

// Saves the running fiber's stack pointer in `*from`, and resumes the fiber whose pointer is `to`.
// `swapcontext` would make a system call each time.
extern "C" void switch_fiber(void** from, void* to);
asm(R"(
    .pushsection .text
    .hidden switch_fiber
    .globl switch_fiber
switch_fiber:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
    .popsection
)");

namespace emulator {

__thread Place place;

namespace {

constexpr unsigned WARP_SIZE = 32;
constexpr unsigned MAX_LANES = 1024;
constexpr unsigned SAVED_REGISTERS = 6;
// The odd end keeps the tops of the stacks from sharing a set of the cache.
constexpr size_t STACK_BYTES = (128 << 10) + 320;
// What a kernel gets where CUDA leaves a value undefined.
constexpr uint64_t GARBAGE = 0xa5a5a5a5a5a5a5a5;

struct Lane {
    void* stack;
    Exchange kind;
    unsigned mask;
    unsigned source;
    uint64_t value;
    uint64_t result;
};

// A live lane is in one of the other four sets.
struct Warp {
    Lane lanes[WARP_SIZE];
    unsigned live;
    unsigned ready;
    unsigned exchanging;
    unsigned converging;
    unsigned at_barrier;
};

struct Block {
    const Launch& launch;
    Warp warps[MAX_LANES / WARP_SIZE] = {};
    void* scheduler = nullptr;
    unsigned votes = 0;
};

[[gnu::tls_model("initial-exec")]] __thread Block* block;

template <class Visit>
void for_each_lane(unsigned set, Visit visit) {
    for (; set != 0; set &= set - 1)
        visit(std::countr_zero(set));
}

template <class Test>
unsigned lanes_where(const Warp& warp, unsigned set, Test test) {
    unsigned found = 0;
    for_each_lane(set, [&](unsigned i) { found |= unsigned(test(warp.lanes[i])) << i; });
    return found;
}

Warp& own_warp() {
    return block->warps[place.thread.x / WARP_SIZE];
}

Lane& own_lane() {
    return own_warp().lanes[place.thread.x % WARP_SIZE];
}

unsigned own_bit() {
    return 1u << place.thread.x % WARP_SIZE;
}

// Makes a ready lane of the running warp the running one, and returns its stack.
void* choose_lane(Warp& warp) {
    const unsigned next =
        block->launch.is_reversed ? std::bit_width(warp.ready) - 1 : std::countr_zero(warp.ready);
    place.thread.x += next - place.thread.x % WARP_SIZE;
    return warp.lanes[next].stack;
}

// Moves the running lane to the set `waiting`, and returns its result once it is ready again.
uint64_t wait_in(unsigned& waiting) {
    Warp& warp = own_warp();
    Lane& lane = own_lane();
    waiting |= own_bit();
    warp.ready &= ~own_bit();
    switch_fiber(&lane.stack, warp.ready != 0 ? choose_lane(warp) : block->scheduler);
    return lane.result;
}

[[noreturn]] void lane_main() {
    block->launch.kernel.call(block->launch.arguments);
    own_warp().live &= ~own_bit();
    unsigned ended = 0;
    wait_in(ended);
    std::abort();
}

void deliver(Warp& warp, unsigned group, Exchange kind) {
    const auto has_voted = [](const Lane& lane) { return lane.value != 0; };
    const unsigned ballot = kind == Exchange::Ballot ? lanes_where(warp, group, has_voted) : 0;
    for_each_lane(group, [&](unsigned i) {
        Lane& lane = warp.lanes[i];
        const auto matches = [&](const Lane& other) { return other.value == lane.value; };
        if (kind == Exchange::Shuffle)
            lane.result = group >> lane.source & 1 ? warp.lanes[lane.source].value : GARBAGE;
        else
            lane.result = kind == Exchange::Ballot ? ballot : lanes_where(warp, group, matches);
    });
}

// Finishes each exchange for which all lanes have come.
void release_exchanges(Warp& warp) {
    for (unsigned left = warp.exchanging; left != 0;) {
        const Lane& first = warp.lanes[std::countr_zero(left)];
        const unsigned group = lanes_where(warp, left, [&](const Lane& lane) {
            return lane.kind == first.kind && lane.mask == first.mask;
        });
        left &= ~group;
        if (group == (first.mask & warp.live)) {
            deliver(warp, group, first.kind);
            warp.exchanging &= ~group;
            warp.ready |= group;
        }
    }
}

// Runs a warp until none of its lanes can go on without the other warps.
void run_warp(unsigned number) {
    Warp& warp = block->warps[number];
    place.thread.x = number * WARP_SIZE;
    while (warp.ready != 0) {
        switch_fiber(&block->scheduler, choose_lane(warp));
        release_exchanges(warp);
        deliver(warp, warp.converging, Exchange::Match);
        warp.ready |= warp.converging;
        warp.converging = 0;
    }
    if (warp.exchanging != 0)
        fault("waits for a lane of its warp that never comes");
}

void start_lanes(unsigned count) {
    static thread_local const auto stacks =
        std::make_unique_for_overwrite<char[]>(MAX_LANES * STACK_BYTES);
    for (unsigned i = 0; i < count; i++) {
        // The stack looks as if `switch_fiber` had been called just before `lane_main` was.
        void** const top = reinterpret_cast<void**>(&stacks[i * STACK_BYTES] + STACK_BYTES) - 2;
        *top = reinterpret_cast<void*>(lane_main);
        Warp& warp = block->warps[i / WARP_SIZE];
        warp.lanes[i % WARP_SIZE].stack = top - SAVED_REGISTERS;
        warp.live |= 1u << i % WARP_SIZE;
        warp.ready = warp.live;
    }
}

// Lets the lanes at the barrier go on. Returns whether there were any.
bool release_barrier() {
    bool is_any = false;
    for (Warp& warp : block->warps) {
        for_each_lane(warp.at_barrier, [&](unsigned i) { warp.lanes[i].result = block->votes; });
        is_any |= warp.at_barrier != 0;
        warp.ready = warp.at_barrier;
        warp.at_barrier = 0;
    }
    block->votes = 0;
    return is_any;
}

void run_block(const Launch& launch) {
    const unsigned warps = (launch.block_size + WARP_SIZE - 1) / WARP_SIZE;
    std::memset(launch.shared_memory, GARBAGE & 0xff, launch.shared_bytes);
    start_lanes(launch.block_size);
    do {
        for (unsigned i = 0; i < warps; i++)
            run_warp(launch.is_reversed ? warps - 1 - i : i);
    } while (release_barrier());
}

[[gnu::constructor]] void name_stray_accesses() {
    std::signal(SIGSEGV, [](int signal) {
        if (block != nullptr)
            fault("reaches outside its memory");
        std::signal(signal, SIG_DFL);
    });
}

} // namespace

unsigned long long exchange(Exchange kind, unsigned mask, unsigned long long value,
                            unsigned source) {
    if (!(mask & own_bit()))
        fault("is missing from its own mask");
    Lane& lane = own_lane();
    lane.kind = kind;
    lane.mask = mask;
    lane.value = value;
    lane.source = source;
    return wait_in(own_warp().exchanging);
}

unsigned converged_lanes() {
    own_lane().value = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
    return wait_in(own_warp().converging);
}

unsigned barrier(bool vote) {
    block->votes += vote;
    return wait_in(own_warp().at_barrier);
}

void fault(const char* what) {
    std::fprintf(stderr, "emulator: %s: thread %u of block %u %s\n", block->launch.kernel.name,
                 place.thread.x, place.block.x, what);
    std::abort();
}

void run(const Launch& launch) {
    Block running{launch};
    block = &running;
    place = {.block_size = {launch.block_size, 1, 1}, .grid_size = {launch.blocks, 1, 1}};
    for (unsigned i = 0; i < launch.blocks; i++) {
        place.block.x = launch.is_reversed ? launch.blocks - 1 - i : i;
        run_block(launch);
    }
    block = nullptr;
}

} // namespace emulator
