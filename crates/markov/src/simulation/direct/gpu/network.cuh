// A trial whose variables and rates are in memory, as in network/. A step finds only those rates
// again that it can change, and picks the next entry in a tree of their sums.
//
//     entry = the leaf at which the sums before it pass draw * total
//     assign the entry's targets
//     for each entry that reads one of them: find its rate, and the sums above it
#pragma once

// One use of a shape of rates or of effects.
struct Instance {
    u32 shape, first_parameter;
};

struct NetworkEntry {
    Instance rate, effect;
    u32 first_span, end_span;
};

// Three levels of the binary tree. A rate is negated if its entry leaves the state as it is.
struct alignas(16) SumBlock {
    double parts[8];
};

struct NetworkTables {
    const NetworkEntry* entries;
    const u64 *rate_parameters, *effect_parameters;
    const u32* spans; // the start and the end of each in `dependents`
    const u32* dependents;
    const SumBlock* first_sums;
    const i32* first_counts;
    SumBlock* sums; // lane after lane, as are the counts
    i32* counts;
    u64 first_movers;
};

// The blocks of a level, of which the first has the rates.
__device__ constexpr u32 blocks_in(u32 level) {
    return ((level == 0 ? ENTRIES : blocks_in(level - 1)) + 7) / 8;
}

__device__ constexpr u32 levels_from(u32 level) {
    return blocks_in(level) <= 1 ? 1 : 1 + levels_from(level + 1);
}

__device__ constexpr u32 first_block(u32 level) {
    return level == 0 ? 0 : first_block(level - 1) + blocks_in(level - 1);
}

constexpr u32 LEVELS = levels_from(0);
constexpr u32 BLOCKS = first_block(LEVELS);

struct Pairs {
    double sums[4];

    __device__ Pairs(const SumBlock& block) {
#pragma unroll
        for (u32 pair = 0; pair < 4; pair++)
            sums[pair] = add(fabs(block.parts[2 * pair]), fabs(block.parts[2 * pair + 1]));
    }

    __device__ double half(u32 side) const {
        return add(sums[2 * side], sums[2 * side + 1]);
    }
    __device__ double total() const {
        return add(half(0), half(1));
    }
};

// Whether `target` lies on the right, which it then counts from.
__device__ inline bool is_right(double left, double right, double& target) {
    const bool is_right = left <= target && right > 0;
    target = is_right ? subtract(target, left) : target;
    return is_right;
}

__device__ inline u32 pick_in(const SumBlock& block, double& target) {
    const Pairs pairs(block);
    const bool half = is_right(pairs.half(0), pairs.half(1), target);
    const bool pair = is_right(half ? pairs.sums[2] : pairs.sums[0],
                               half ? pairs.sums[3] : pairs.sums[1], target);
    const auto part = [&](u32 side) {
        const double* parts = block.parts + side;
        return fabs(half ? (pair ? parts[6] : parts[4]) : (pair ? parts[2] : parts[0]));
    };
    return 4 * half + 2 * pair + is_right(part(0), part(1), target);
}

struct Mixture {
    const NetworkTables& tables;
    SumBlock* sums;
    i32* counts;
    u32& movers; // the entries that can lead to another state

    __device__ Mixture(const NetworkTables& tables, u32& movers)
        : tables(tables), sums(tables.sums + thread_index() * BLOCKS),
          counts(tables.counts + thread_index() * VARIABLES), movers(movers) {}

    __device__ void reset() {
        for (u32 block = 0; block < BLOCKS; block++)
            sums[block] = tables.first_sums[block];
        for (u32 variable = 0; variable < VARIABLES; variable++)
            counts[variable] = tables.first_counts[variable];
        movers = tables.first_movers;
    }

    __device__ Prospect look(double draw) const {
        const SumBlock top = sums[BLOCKS - 1];
        const double total = Pairs(top).total();
        double target = multiply(draw, total);
        u32 place = pick_in(top, target);
        place = pick_below<LEVELS - 1>(place, target);
        return {counts, total, i32(place), movers > 0};
    }

    template <u32 LEVEL>
    __device__ u32 pick_below(u32 place, double& target) const {
        if constexpr (LEVEL == 0) {
            return place;
        } else {
            constexpr u32 FIRST = first_block(LEVEL - 1);
            const SumBlock block = sums[FIRST + place];
            return pick_below<LEVEL - 1>(8 * place + pick_in(block, target), target);
        }
    }

    // Takes the sum of `block` up the tree, as far as the `next` one will not.
    template <u32 LEVEL>
    __device__ void refresh(u32 block, u32 next) {
        if constexpr (LEVEL + 1 < LEVELS) {
            constexpr u32 FIRST = first_block(LEVEL), ABOVE = first_block(LEVEL + 1);
            if (block == next)
                return;
            const SumBlock own = sums[FIRST + block];
            sums[ABOVE + block / 8].parts[block % 8] = Pairs(own).total();
            refresh<LEVEL + 1>(block / 8, next / 8);
        }
    }

    __device__ void find_rates(u32 start, u32 end) {
        for (u32 place = start; place < end; place++) {
            const u32 entry = tables.dependents[place];
            const Instance law = tables.entries[entry].rate;
            const double rate =
                rate_of(law.shape, tables.rate_parameters + law.first_parameter, counts);
            double& kept = sums[entry / 8].parts[entry % 8];
            movers += (rate > 0) - (kept > 0);
            kept = rate;
            refresh<0>(entry / 8, place + 1 < end ? tables.dependents[place + 1] / 8 : ~0u);
        }
    }

    // Returns whether the step was sound.
    __device__ bool fire(u32 number, const Draws& draws) {
        const NetworkEntry entry = tables.entries[number];
        const u64* parameters = tables.effect_parameters + entry.effect.first_parameter;
        if (!assign(entry.effect.shape, parameters, counts, draws))
            return false;
        for (u32 span = entry.first_span; span < entry.end_span; span++)
            find_rates(tables.spans[2 * span], tables.spans[2 * span + 1]);
        return true;
    }
};
