// How a kernel gets through a supply of two-letter automata. With few states lanes take nearly all,
// one each, and list the rest for whole warps.
//
// A Supply has `size()`, `draw(offset, visit)`, which calls `visit(state, target, target)` for each
// state, and `record(offset, length, counts)`.
#pragma once
#include "lane_search.cuh"
#include "warp_search.cuh"

// Lengths below this are counted in shared memory first.
constexpr u32 COMMON_LENGTHS = 32;

struct Queues {
    u32 lane_tickets, warp_tickets, deferred;
};

struct Lists {
    Queues* queues;
    u32* deferred;
    u16* far_queues;
    u64* totals;
};

template <class Supply>
struct Scheduled {
    Lists lists;
    Supply supply;
};

// A warp's share of the counts.
class Counts {
    u32* common; // slot 0 stands for no reset word, which is far commoner than length 0
    u64* totals;

  public:
    __device__ Counts(u32* common, u64* totals) : common(common), totals(totals) {
        common[lane_index()] = 0;
        __syncwarp();
    }

    __device__ void add(u32 length, u32 amount) const {
        if (length == NO_RESET_WORD || length - 1 < COMMON_LENGTHS - 1)
            atomicAdd(&common[length == NO_RESET_WORD ? 0 : length], amount);
        else
            atomicAdd(&totals[length], amount);
    }

    __device__ void flush() const {
        __syncwarp();
        atomicAdd(&totals[lane_index() == 0 ? NO_RESET_WORD : lane_index()], common[lane_index()]);
    }
};

__device__ inline u32 take_tickets(u32* tickets, u32 count) {
    return __shfl_sync(ALL_LANES, lane_index() == 0 ? atomicAdd(tickets, count) : 0, 0);
}

template <class Supply>
__device__ inline void search_by_lanes(const Supply& supply, const Lists& lists) {
    if constexpr (BY_LANES) {
        constexpr u32 OFFSETS_PER_TICKET = 256;
        const u32 count = supply.size();
        __shared__ LaneMemory memory;
        __shared__ u32 common[COMMON_LENGTHS];
        const Counts counts(common, lists.totals);
        LaneSearch search(memory);
        u32 offset = count, outcome = NO_RESET_WORD; // an idle lane with nothing to report
        u32 next = 0, ticket_end = 0;
        do {
            const u32 idle = __ballot_sync(ALL_LANES, outcome != STILL_SEARCHING);
            const u32 in_hand = ticket_end - next, rank = rank_in(idle);
            u32 next_offset = next + rank;
            next += __popc(idle);
            if (next > ticket_end) {
                const u32 ticket = take_tickets(&lists.queues->lane_tickets, OFFSETS_PER_TICKET);
                if (rank >= in_hand)
                    next_offset = ticket + rank - in_hand;
                next = ticket + __popc(idle) - in_hand;
                ticket_end = ticket + OFFSETS_PER_TICKET;
            }
            if (outcome != STILL_SEARCHING) {
                if (offset < count && outcome == GAVE_UP)
                    lists.deferred[atomicAdd(&lists.queues->deferred, 1)] = offset;
                else if (offset < count)
                    supply.record(offset, outcome, counts);
                offset = next_offset;
                if (offset < count) {
                    search.begin(supply, offset);
                    outcome = STILL_SEARCHING;
                }
            }
            const u32 patience = next < count ? WARP_SIZE - LANES_TO_RESTART : 0;
            while (__popc(__ballot_sync(ALL_LANES, outcome == STILL_SEARCHING)) > patience)
                if (outcome == STILL_SEARCHING)
                    outcome = search.advance();
        } while (__any_sync(ALL_LANES, offset < count));
        counts.flush();
    }
}

template <class Supply>
__device__ inline void search_by_warps(const Supply& supply, const Lists& lists) {
    // Drawing an automaton costs the warp as much as drawing one in each lane does.
    constexpr u32 AUTOMATA_PER_TICKET = BY_LANES ? 8 : WARP_SIZE;
    __shared__ WarpMemory memory;
    __shared__ u32 common[COMMON_LENGTHS];
    const Counts counts(common, lists.totals);
    WarpSearch<false> search{memory, lists.far_queues + u64(blockIdx.x) * SET_COUNT, nullptr};
    const u32 count = BY_LANES ? lists.queues->deferred : supply.size();
    for (u32 first;
         (first = take_tickets(&lists.queues->warp_tickets, AUTOMATA_PER_TICKET)) < count;) {
        const u32 taken = min(AUTOMATA_PER_TICKET, count - first);
        const u32 place = first + min(lane_index(), taken - 1),
                  offset = BY_LANES ? lists.deferred[place] : place;
        u64 own[2] = {};
        supply.draw(offset, [&](u32 state, u64 first, u64 second) {
            own[0] |= first << 4 * state;
            own[1] |= second << 4 * state;
        });
        u32 own_length = 0;
        for (u32 lane = 0; lane < taken; lane++) {
            const TwoLetters automaton(__shfl_sync(ALL_LANES, own[0], lane),
                                       __shfl_sync(ALL_LANES, own[1], lane));
            const u32 length = search.run(automaton).length;
            if (lane == lane_index())
                own_length = length;
        }
        if (lane_index() < taken)
            supply.record(offset, own_length, counts);
    }
    counts.flush();
}
