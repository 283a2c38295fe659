// The choices of one state and their outcomes, in the order of outcomes.rs and with its roundings.
#pragma once
#include "model.cuh"

// Commands are in the order of their groups, and within a group in that of their modules.
struct Command {
    u32 first_update, end_update;
    u32 first_changed, end_changed; // its places in `changed`
    u32 module_end, group_first, group_end;
    u32 action;
};

struct Model {
    const Command* commands;
    const u32* changed; // the words that commands may change
    const u64* tables;
};

// Some outcomes in the GPU's memory.
struct Outcomes {
    u64* states;
    double* weights;
    u64 count;
};

// An update that may happen.
struct Branch {
    Update update;
    u32 command;
};

class Choices {
  public:
    bool is_faulty = false;

    // A state that is not open has none.
    __device__ Choices(const Model& model, const u64* state, bool is_open)
        : model(model), state(state) {
        for (u32 word = 0; word < GUARD_WORDS; ++word) {
            const Guards guards = is_open ? test_guards(word, state, model.tables) : Guards{};
            enabled[word] = guards.enabled;
            is_faulty |= guards.fault != 0;
        }
    }

    // Calls `visit` with the first command and the number of choices of each group that has any.
    template <class Visit>
    __device__ void for_each_group(Visit visit) {
        for (u32 own = from(0); own < COMMANDS; own = from(model.commands[own].group_end)) {
            const u32 group = model.commands[own].group_first;
            const double ways = product(group, [](u32) { return 1u; });
            if (ways > 0)
                visit(group, ways);
        }
    }

    // The outcomes of all the choices of a group. This also looks for faults.
    __device__ double count_outcomes(u32 group) {
        return product(group, [&](u32 command) { return count_branches(command); });
    }

    // Writes those of all the choices of a group, or of the one with this number.
    __device__ u64 write(u32 group, const u64* number, double share, Outcomes outcomes) const {
        stay(share, outcomes);
        u64 rest = number ? *number : 0;
        const u32 group_end = model.commands[group].group_end;
        for (u32 module = group; module < group_end; module = model.commands[module].module_end) {
            u32 first = from(module), end = model.commands[module].module_end;
            if (number) {
                const u32 alternatives = sum(module, [](u32) { return 1u; });
                for (u32 skipped = rest % alternatives; skipped > 0; --skipped)
                    first = from(first + 1);
                rest /= alternatives;
                end = first + 1;
            }
            branch(first, end, outcomes);
        }
        return outcomes.count;
    }

    // Writes the one outcome that changes nothing.
    __device__ void stay(double weight, Outcomes& outcomes) const {
        for (u32 word = 0; word < WORDS; ++word)
            outcomes.states[word] = state[word];
        outcomes.weights[0] = weight;
        outcomes.count = 1;
    }

  private:
    const Model& model;
    const u64* state;
    u32 enabled[GUARD_WORDS];

    // The first enabled command from this one on, or COMMANDS.
    __device__ u32 from(u32 command) const {
        for (u32 word = command / 32; word < GUARD_WORDS; command = 32 * ++word)
            if (const u32 later = enabled[word] >> command % 32)
                return command + __ffs(later) - 1;
        return COMMANDS;
    }

    // Over the enabled commands of the module that starts with this command.
    template <class Weight>
    __device__ u32 sum(u32 module, Weight weight) const {
        u32 sum = 0;
        for (u32 own = from(module); own < model.commands[module].module_end; own = from(own + 1))
            sum += weight(own);
        return sum;
    }

    // Of those sums, over the modules of a group.
    template <class Weight>
    __device__ double product(u32 group, Weight weight) const {
        double product = 1;
        const u32 group_end = model.commands[group].group_end;
        for (u32 module = group; module < group_end; module = model.commands[module].module_end)
            product *= sum(module, weight);
        return product;
    }

    __device__ u32 count_branches(u32 command) {
        const Command& own = model.commands[command];
        u32 branches = 0;
        double total = 0;
        for (u32 number = own.first_update; number < own.end_update; ++number) {
            const Update update = evaluate(number, state, model.tables);
            const double weight = update.weight;
            const bool is_fit =
                IS_CONTINUOUS ? weight >= 0 && weight < MAX_WEIGHT : weight >= -EPSILON;
            is_faulty |= update.trouble != 0 || !is_fit;
            branches += weight > 0;
            total = __dadd_rn(total, weight);
        }
        is_faulty |= !IS_CONTINUOUS && !(fabs(total - 1) <= TOLERANCE);
        return branches;
    }

    __device__ double total_weight(const Command& command) const {
        double total = 0;
        for (u32 number = command.first_update; number < command.end_update; ++number)
            total = __dadd_rn(total, evaluate(number, state, model.tables).weight);
        return total;
    }

    // Replaces each outcome by one for each branch of some commands, which have at least one.
    // The last branch changes the outcomes themselves, and the others copies of them.
    __device__ void branch(u32 first, u32 end, Outcomes& outcomes) const {
        const u64 earlier = outcomes.count;
        Branch latest = {{}, COMMANDS};
        for (u32 command = first; command < end; command = from(command + 1)) {
            const Command& own = model.commands[command];
            const double scale = IS_CONTINUOUS ? 1 : total_weight(own);
            for (u32 number = own.first_update; number < own.end_update; ++number) {
                const Update update = evaluate(number, state, model.tables);
                if (!(update.weight > 0))
                    continue;
                if (latest.command != COMMANDS) {
                    copy_changed(latest, outcomes, earlier, outcomes.count);
                    outcomes.count += earlier;
                }
                latest = {update, command};
                latest.update.weight = update.weight / scale;
            }
        }
        copy_changed(latest, outcomes, earlier, 0);
    }

    __device__ void copy_changed(const Branch& branch, const Outcomes& outcomes, u64 count,
                                 u64 to) const {
        const Command& own = model.commands[branch.command];
        for (u64 outcome = 0; outcome < count; ++outcome, ++to) {
            outcomes.weights[to] = __dmul_rn(outcomes.weights[outcome], branch.update.weight);
            u64* const copy = outcomes.states + to * WORDS;
            const u64* const original = outcomes.states + outcome * WORDS;
            if (WORDS == 1) {
                *copy = *original ^ branch.update.flips[0];
                continue;
            }
            for (u32 word = 0; word < WORDS; ++word)
                copy[word] = original[word];
            for (u32 place = own.first_changed; place < own.end_changed; ++place)
                copy[model.changed[place]] ^= branch.update.flips[place - own.first_changed];
        }
    }
};
