// Whether one of some images lies inside one of some preimages. meeting.rs is the same on the CPU.
#pragma once
#include "set.cuh"

// With fewer sets than this on a side, trying all pairs takes less time than slicing.
constexpr u32 FEWEST_TO_SLICE = 192;
// Each lane has 32 of the preimages that are sliced together.
constexpr u32 SLICED_SETS = 32 * WARP_SIZE;

struct Level {
    Set* sets;
    u32 count;
    u32 extreme_size; // of the least image, or of the greatest preimage
};

struct MeetingMemory {
    u32 slices[HAS_SLICES ? STATES : 1][WARP_SIZE];
    u32 starts[HAS_SLICES ? STATES + 1 : 1];
};

__device__ inline bool try_all_pairs(const Level& images, const Level& preimages) {
    // A thread holds several preimages, so that it loads each image once for them all.
    constexpr u32 HELD = STATES > 40 && !HAS_SLICES ? 8 : 1;
    bool is_inside = false;
    for (u32 first = threadIdx.x; first < preimages.count; first += HELD * BLOCK_SIZE) {
        Set outside[HELD];
#pragma unroll
        for (u32 held = 0; held < HELD; held++) {
            const u32 place = first + held * BLOCK_SIZE;
            outside[held] = place < preimages.count ? ~preimages.sets[place] : Set::all();
        }
        for (u32 place = 0; place < images.count; place++) {
            const Set image = images.sets[place];
            if (image.size() <= preimages.extreme_size)
#pragma unroll
                for (u32 held = 0; held < HELD; held++)
                    is_inside |= (image & outside[held]).is_empty();
        }
    }
    return is_inside;
}

// Copies the preimages that have at least `least` states, the largest first. Returns their number.
__device__ inline u32 sort_by_size(MeetingMemory& memory, const Level& preimages, u32 least,
                                   Set* sorted) {
    for (u32 size = threadIdx.x; size <= STATES; size += BLOCK_SIZE)
        memory.starts[size] = 0;
    __syncthreads();
    for (u32 place = threadIdx.x; place < preimages.count; place += BLOCK_SIZE)
        if (const u32 size = preimages.sets[place].size(); size >= least)
            atomicAdd(&memory.starts[size], 1);
    __syncthreads();
    for (u32 size = preimages.extreme_size, larger = 0; threadIdx.x == 0 && size >= least; size--) {
        const u32 count = memory.starts[size];
        memory.starts[size] = larger;
        larger += count;
    }
    __syncthreads();
    for (u32 place = threadIdx.x; place < preimages.count; place += BLOCK_SIZE)
        if (const Set set = preimages.sets[place]; set.size() >= least)
            sorted[atomicAdd(&memory.starts[set.size()], 1)] = set;
    __syncthreads();
    return memory.starts[least];
}

__device__ inline void slice(MeetingMemory& memory, const Set* sets, u32 count) {
    for (u32 place = threadIdx.x; place < SLICED_SETS; place += BLOCK_SIZE) {
        const Set set = place < count ? sets[place] : Set{};
#pragma unroll
        for (u32 first = 0; first < STATES; first += WARP_SIZE) {
            // Five exchanges of ever smaller quarters transpose 32 x 32 bits.
            u32 bits = set.words[first / 64] >> first % 64, mask = ~0u;
#pragma unroll
            for (u32 width = 16; width > 0; width /= 2) {
                mask ^= mask << width;
                const u32 other = __shfl_xor_sync(ALL_LANES, bits, width);
                bits = lane_index() & width ? (bits & ~mask) | (other >> width & mask)
                                            : (bits & mask) | (other << width & ~mask);
            }
            if (first + lane_index() < STATES)
                memory.slices[first + lane_index()][place / WARP_SIZE] = bits;
        }
    }
    __syncthreads();
}

// Eight members, a byte each, which nearly always rule an image out. The last one repeats.
__device__ inline u64 lowest_members(Set set) {
    u64 members = 0;
    u32 member = 0;
#pragma unroll
    for (u32 place = 0; place < 8; place++) {
        member = set.is_empty() ? member : set.take();
        members |= u64(member) << 8 * place;
    }
    return members;
}

// Whether one of the lane's sliced preimages holds an image. None has more than `most` states.
__device__ inline bool try_slices(const MeetingMemory& memory, const Level& images, u32 most) {
    bool is_inside = false;
    for (u32 first = threadIdx.x - lane_index(); first < images.count; first += BLOCK_SIZE) {
        const bool is_image = first + lane_index() < images.count;
        const Set own = is_image ? images.sets[first + lane_index()] : Set{};
        u32 fitting = __ballot_sync(ALL_LANES, is_image && own.size() <= most);
        const u64 own_members = fitting != 0 ? lowest_members(own) : 0;
        for (; fitting != 0; fitting &= fitting - 1) {
            const u64 members = __shfl_sync(ALL_LANES, own_members, __ffs(fitting) - 1);
            u32 mask = ~0u;
#pragma unroll
            for (u32 place = 0; place < 8; place++)
                mask &= memory.slices[members >> 8 * place & 255][lane_index()];
            if (mask == 0)
                continue;
            for (Set rest = images.sets[first + __ffs(fitting) - 1]; mask != 0 && !rest.is_empty();)
                mask &= memory.slices[rest.take()][lane_index()];
            is_inside |= mask != 0;
        }
    }
    return is_inside;
}

__device__ inline bool meet(MeetingMemory& memory, const Level& images, const Level& preimages,
                            Set* spare) {
    const bool may_fit = images.extreme_size <= preimages.extreme_size;
    if (!HAS_SLICES || !may_fit || min(images.count, preimages.count) < FEWEST_TO_SLICE)
        return __syncthreads_or(may_fit && try_all_pairs(images, preimages));
    const u32 count = sort_by_size(memory, preimages, images.extreme_size, spare);
    for (u32 first = 0; first < count; first += SLICED_SETS) {
        slice(memory, spare + first, count - first);
        if (__syncthreads_or(try_slices(memory, images, spare[first].size())))
            return true;
    }
    return false;
}
