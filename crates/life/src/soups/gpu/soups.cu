// Runs soups in a window of one size until they settle, and counts their ash. A block has one soup.
//
// The soup goes to and fro between registers, where it runs, and a list of cells, where its ships
// are taken out and it is moved to the middle of the window. It has settled when the window repeats
// within a fence that all its ships are leaving. Whatever cannot be proved so is left to the host.
#include "ash.cuh"
#include "sowing.cuh"
#include "window.cuh"

// The first four leave a soup to the host, except that a larger window may take it. `REASONS` in
// launch.rs has them in this order.
enum class Verdict { Outgrown, TooOld, Crowded, Strayed, Running, Settled };

__shared__ Verdict shared_verdict;

constexpr u32 HEADER_WORDS = 4;
constexpr u32 SHIP_WORDS = sizeof(Ship) / sizeof(u32);

__device__ inline void copy_words(u32* target, const u32* source, u32 count) {
    for (u32 i = lane_index(); i < count; i += WARP_SIZE)
        target[i] = source[i];
}

__device__ inline void resume(const Evolution& job, Waiting waiting) {
    const u32* words = job.source.words + waiting.start;
    const u32 cell_count = words[2];
    const u32 front = HEADER_WORDS + SHIP_WORDS * words[3];
    copy_words(reinterpret_cast<u32*>(&soup), words, front);
    copy_words(soup.cells, words + front, min(cell_count, MAX_CELLS));
}

// Makes the next soup the block's own. Its number is NONE if there is no other.
__device__ inline void take_soup(const Evolution& job) {
    const Queue& source = job.source;
    const u32 place = reserve(&source.progress->taken, 1u);
    if (place >= (source.waiting ? source.progress->added : job.soups))
        return publish(soup.number, NONE);
    const Waiting waiting = source.waiting ? source.waiting[place] : Waiting{place, NONE};
    if (waiting.start == NONE)
        sow(job.sowing, waiting.number);
    else
        resume(job, waiting);
}

// If its state is not whole or finds no room, the soup will start again from its seed.
__device__ inline void hand_on(const Evolution& job) {
    const Queue& larger = job.larger;
    Waiting waiting = {soup.number, NONE};
    if (soup.cell_count <= MAX_CELLS) {
        const u32 front = HEADER_WORDS + SHIP_WORDS * soup.ship_count;
        const u64 start = reserve(&larger.progress->words_used, u64(front + soup.cell_count));
        if (start + front + soup.cell_count <= job.queue_words) {
            copy_words(larger.words + start, reinterpret_cast<const u32*>(&soup), front);
            copy_words(larger.words + start + front, soup.cells, soup.cell_count);
            waiting.start = start;
        }
    }
    if (lane_index() == 0)
        larger.waiting[atomicAdd(&larger.progress->added, 1u)] = waiting;
}

// Puts the frame around the listed cells, with the ships that are too near to be fenced off.
__device__ inline Verdict place_frame(const Evolution& job) {
#pragma unroll 1
    while (soup.cell_count > 0 && soup.cell_count <= MAX_CELLS) {
        const Rect bounds = find_outermost().bounds();
        Frame placed;
#pragma unroll
        for (u32 axis = 0; axis < 2; axis++) {
            const i32 side = axis == 0 ? WIDTH : HEIGHT;
            const i32 spare = side - (bounds.high[axis] - bounds.low[axis] + 1);
            if (spare < 2 * (PASS + ROOM_TO_GROW))
                return Verdict::Outgrown;
            placed.corner[axis] = bounds.low[axis] - spare / 2;
            // A ship that is put back may lie a little outside.
            if (placed.corner[axis] < 64 || placed.corner[axis] + side > COORDINATES - 64)
                return Verdict::Strayed;
            placed.fence.low[axis] = placed.corner[axis] + PASS;
            placed.fence.high[axis] = placed.corner[axis] + side - 1 - PASS;
        }
        const u32 too_near = fence_off_ships(bounds, placed.fence);
        if (too_near == NONE) {
            publish(frame, placed);
            return Verdict::Running;
        }
        put_back(job, too_near);
    }
    return soup.cell_count == 0 ? Verdict::Settled : Verdict::Outgrown;
}

// Fingerprints of earlier checks, one in each lane. Half the lanes have the last few, and the
// others reach further back.
struct Past {
    u32 fingerprint = 0;
    u32 generation = NONE;

    // The generations since the window last had this fingerprint, or 0 if that is not known.
    __device__ u32 period_of(u32 now_fingerprint, u32 now, u32 check) {
        const bool is_same = generation != NONE && fingerprint == now_fingerprint;
        const u32 period = warp_min(is_same ? now - generation : NONE);
        constexpr u32 HALF = WARP_SIZE / 2;
        if (lane_index() == check % HALF ||
            (check % HALF == 0 && lane_index() == HALF + check / HALF % HALF)) {
            fingerprint = now_fingerprint;
            generation = now;
        }
        return period == NONE ? 0 : period;
    }
};

// Steps until the list must be looked at, which leaves the soup Running, or until it has settled.
// A fingerprint that comes back suggests a period, and the cells one period later prove it.
//
// A population that stays the same for `patience` checks suggests that only ships still move. The
// patience doubles each time, so that it comes to outlast any period.
__device__ inline Verdict watch(const Evolution& job, Window& window, u32& generation,
                                u32& patience) {
    Past past;
    u32 population = soup.cell_count;
    u32 due = 0;
    for (u32 quiet = 0, check = 0;; check++) {
        const u32 period = past.period_of(window.fingerprint(), generation, check);
        if (generation == due && period != 0 && !window.differs_from_snapshot())
            return Verdict::Settled;
        if (generation >= due && period != 0) {
            // The host takes this much longer to prove a period, and must be sure to do so too.
            if (period > CHECK_GENERATIONS && generation + 16 * period > job.max_generation)
                return Verdict::TooOld;
            window.take_snapshot();
            due = generation + period;
        } else if (generation >= due && quiet >= patience) {
            patience *= 2;
            return Verdict::Running;
        }
        if (generation + CHECK_GENERATIONS > job.max_generation)
            return Verdict::TooOld;
#pragma unroll 1
        for (u32 pass = 0; pass < CHECK_GENERATIONS / PASS; pass++) {
#pragma unroll UNROLL
            for (u32 step = 0; step < PASS; step++)
                window.step(step % 2);
            generation += PASS;
            // Only the host may call a soup an explosion.
            if (WIDTH * HEIGHT > MAX_POPULATION && generation % CROWD_INTERVAL == 0 &&
                window.population() > MAX_POPULATION)
                return Verdict::Crowded;
            if (window.has_passed_fence())
                return Verdict::Running;
        }
        const u32 before = population;
        population = window.population();
        quiet = population == before ? quiet + 1 : 0;
    }
}

// Finds the least period of a window that is its snapshot, and traces the next one.
__device__ inline void trace_period(Window& window) {
#pragma unroll 1
    for (u32 steps = 1, period = 0;; steps++) {
        window.step(steps % 2);
        if (period == 0 && !window.differs_from_snapshot())
            period = steps;
        if (period != 0)
            window.trace();
        if (steps + 1 == 2 * period)
            return;
    }
}

// Runs the listed cells for a while, and lists them again: those of every phase if they have
// settled.
__device__ inline Verdict run_window(const Evolution& job, u32& patience) {
    Window window(snapshot_of(job));
    window.load();
    u32 generation = soup.generation;
    const Verdict verdict = watch(job, window, generation, patience);
    if (verdict < Verdict::Running)
        return verdict;
    if (verdict == Verdict::Settled)
        trace_period(window);
    __syncthreads();
    if (threadIdx.x == 0) {
        soup.generation = generation;
        soup.cell_count = 0;
    }
    __syncthreads();
    window.list(verdict == Verdict::Settled);
    __syncthreads();
    return verdict;
}

__device__ inline Verdict settle(const Evolution& job) {
    u32 patience = QUIET_CHECKS;
#pragma unroll 1
    for (bool has_run = false;; has_run = true) {
        if (is_first_warp()) {
            if (has_run && soup.cell_count <= MAX_CELLS)
                take_ships(job);
            publish(shared_verdict, place_frame(job));
        }
        __syncthreads();
        const Verdict verdict =
            shared_verdict == Verdict::Running ? run_window(job, patience) : shared_verdict;
        if (verdict != Verdict::Running)
            return verdict;
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) settle_soups(const Evolution job) {
    for (;;) {
        if (is_first_warp())
            take_soup(job);
        __syncthreads();
        if (soup.number == NONE)
            return;
        Verdict verdict = settle(job);
        if (is_first_warp()) {
            if (verdict == Verdict::Settled && soup.cell_count > MAX_CELLS)
                verdict = Verdict::Outgrown;
            if (verdict == Verdict::Settled)
                count_ash(job, reinterpret_cast<u32*>(&snapshot_of(job)),
                          sizeof(Snapshot) / sizeof(u32));
            else if (verdict == Verdict::Outgrown && job.larger.waiting)
                hand_on(job);
            else
                reserve(&job.given_up[u32(verdict)], 1u);
        }
        __syncthreads();
    }
}
