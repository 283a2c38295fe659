// Runs soups in a window of one size until they settle, and counts their ash. A block has one soup.
//
// The soup goes to and fro between registers, where it runs, and a list of cells, where its ships
// are taken out and it is moved to the middle of the window. It has settled when the window repeats
// within a fence that all its ships are leaving. Whatever cannot be proved so is left to the host.
#include "window.cuh"

enum class Verdict { Running, Settled, Outgrown, GivenUp };

__shared__ Verdict shared_verdict;

constexpr u32 HEADER_WORDS = 4;
constexpr u32 SHIP_WORDS = sizeof(Ship) / sizeof(u32);

__device__ inline void sow(const Evolution& job, u32 number) {
    u32 count = 0;
    for (u32 first = 0; first < job.placement_count; first += WARP_SIZE) {
        const u32 place = first + lane_index();
        const Placement placement = job.placements[min(place, job.placement_count - 1)];
        const u32 word = job.hashes[8 * number + placement.bit / 32];
        const bool is_alive = place < job.placement_count && word << placement.bit % 32 >> 31;
        const u32 alive = __ballot_sync(ALL_LANES, is_alive);
        if (is_alive && count + rank_in(alive) < MAX_CELLS)
            soup.cells[count + rank_in(alive)] = placement.cell;
        count += __popc(alive);
    }
    if (lane_index() == 0) {
        soup.number = number;
        soup.generation = 0;
        soup.cell_count = count;
        soup.ship_count = 0;
    }
}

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
        sow(job, waiting.number);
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

// Steps until the list must be looked at, which leaves the soup Running, or until it has settled.
__device__ inline Verdict watch(const Evolution& job, Window& window, u32& generation) {
    u32 population = soup.cell_count;
    for (u32 quiet = 0; quiet < QUIET_SNAPSHOTS;) {
        if (generation + SNAPSHOT_GENERATIONS > job.max_generation)
            return Verdict::GivenUp;
#pragma unroll 1
        for (u32 pass = 0; pass < SNAPSHOT_GENERATIONS / PASS; pass++) {
#pragma unroll UNROLL
            for (u32 step = 0; step < PASS; step++)
                window.step(step % 2);
            generation += PASS;
            // Only the host may call a soup an explosion.
            if (WIDTH * HEIGHT > MAX_POPULATION && generation % CROWD_INTERVAL == 0 &&
                window.population() > MAX_POPULATION)
                return Verdict::GivenUp;
            if (window.has_passed_fence())
                return Verdict::Running;
        }
        const u32 before = population;
        population = window.population();
        if (population == before && !window.differs_from_snapshot())
            return Verdict::Settled;
        quiet = population == before ? quiet + 1 : 0;
        window.take_snapshot();
    }
    return Verdict::Running;
}

// Runs the listed cells for a while, and lists them again: those of every phase if they have
// settled.
__device__ inline Verdict run_window(const Evolution& job) {
    Window window;
    window.load();
    u32 generation = soup.generation;
    const Verdict verdict = watch(job, window, generation);
    if (verdict == Verdict::GivenUp)
        return verdict;
    __syncthreads();
    if (threadIdx.x == 0) {
        soup.generation = generation;
        soup.cell_count = 0;
    }
    __syncthreads();
#pragma unroll 1
    for (u32 phase = 0;; phase++) {
        window.list(phase > 0);
        if (verdict != Verdict::Settled)
            break;
        window.step(phase % 2);
        if (!window.differs_from_snapshot())
            break;
    }
    __syncthreads();
    return verdict;
}

__device__ inline Verdict settle(const Evolution& job) {
#pragma unroll 1
    for (bool has_run = false;; has_run = true) {
        if (is_first_warp()) {
            if (has_run && soup.cell_count <= MAX_CELLS)
                take_ships(job);
            publish(shared_verdict, place_frame(job));
        }
        __syncthreads();
        const Verdict verdict =
            shared_verdict == Verdict::Running ? run_window(job) : shared_verdict;
        if (verdict != Verdict::Running)
            return verdict;
    }
}

// The entries of a soup's common clusters. They are only counted when nothing can fail any more.
struct Bag {
    static constexpr u32 CAPACITY = sizeof(snapshot) / sizeof(u32);
    u32* entries;
    u32 count;

    // Any other cluster is shown to the host. Says whether there was room.
    __device__ bool add(const Evolution& job, u32 entry, u32 row) {
        if (entry != NONE && job.is_common[entry] && count < CAPACITY) {
            if (lane_index() == 0)
                entries[count] = entry;
            count++;
            return true;
        }
        const u32 place = reserve(job.sightings, 1u);
        if (place >= job.max_sightings)
            return false;
        job.sighted_shapes[WARP_SIZE * place + lane_index()] = row;
        if (lane_index() == 0)
            job.sighted_soups[place] = soup.number;
        return true;
    }
};

// The host drops what it was shown of a soup whose end is not set.
__device__ inline void count_ash(const Evolution& job) {
    Bag bag = {reinterpret_cast<u32*>(snapshot), 0};
#pragma unroll 1
    while (soup.cell_count > 0) {
        Cluster cluster;
        if (!find_cluster(soup.cells[0], 3, cluster))
            return;
        const u32 row = shape_of(cluster).row;
        if (!bag.add(job, look_up(job, row), row))
            return;
        remove_cluster(cluster);
    }
#pragma unroll 1
    for (u32 i = 0; i < soup.ship_count; i++) {
        const u32 entry = soup.ships[i].first_entry;
        if (!bag.add(job, entry, row_of_entry(job, entry)))
            return;
    }
    __syncwarp();
    for (u32 i = lane_index(); i < bag.count; i += WARP_SIZE)
        atomicAdd(&job.counts[bag.entries[i]], 1u);
    if (lane_index() == 0)
        job.ends[soup.number] = soup.generation + 1;
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) settle_soups(const Evolution job) {
    for (;;) {
        if (is_first_warp())
            take_soup(job);
        __syncthreads();
        if (soup.number == NONE)
            return;
        const Verdict verdict = settle(job);
        if (is_first_warp()) {
            if (verdict == Verdict::Settled && soup.cell_count <= MAX_CELLS)
                count_ash(job);
            else if (verdict != Verdict::GivenUp && job.larger.waiting)
                hand_on(job);
        }
        __syncthreads();
    }
}
