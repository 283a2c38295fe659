//! The text of a system's kernel.

use statemill_expr::cuda::{self, type_name};
use statemill_runtime::gpu::Source;

use crate::simulation::direct::network::{Network, Shape, Slot};
use crate::simulation::direct::step::{FIRST_DRAW, FIRST_GIVEN, GOES_ON, IS_FAULTY, Step};
use crate::simulation::direct::system::System;
use crate::simulation::gpu_tally::with_tally;
use crate::simulation::tally::VALUE_BITS;
use crate::tuning::COST_FOR_UNROLLING;

/// Room for `Lane` in `direct.cu`.
pub fn lane_words(step: &Step) -> usize {
    step.starts.len() + 3
}

/// With a `network`, `step` is the one that judges its picks.
pub fn source(system: &System, step: &Step, network: Option<&Network>) -> Source {
    let in_memory = network.map_or(0, |_| system.variables.len());
    let [rates, effects] = network.map_or([&[][..]; 2], |own| [&own.rates.list, &own.effects.list]);
    with_tally(cuda::add_operators(Source::new("direct.cu", include_str!("direct.cu"))))
        .header("step.cuh", definitions(step, in_memory) + &shape_definitions(rates, effects))
        .header("network.cuh", include_str!("network.cuh"))
        .constant("bool IS_NETWORK", network.is_some())
        .constant("u32 ENTRIES", network.map_or(1, |own| own.entries.len()))
        .constant("u32 VARIABLES", in_memory + 1)
        .constant("u32 DRAWS_PER_STEP", system.draws_per_step)
        .constant("u32 LANE_WORDS", lane_words(step))
        .constant("i32 TRACED_VALUES", step.traced_count)
        .constant("u32 VALUE_BITS", VALUE_BITS)
        .constant("i32 GOES_ON", GOES_ON)
        .constant("i32 IS_FAULTY", IS_FAULTY)
        .constant("bool IS_SHORT", cuda::cost(&step.expression) <= COST_FOR_UNROLLING)
}

/// The variables are the first `in_memory` columns, or else among the registers.
fn definitions(step: &Step, in_memory: usize) -> String {
    let types = Vec::from_iter(step.expression.types().map(type_name));
    let each =
        |count: usize, line: &dyn Fn(usize) -> String| String::from_iter((0..count).map(line));
    let registers =
        each(step.starts.len(), &|number| format!("    {} r{number};\n", types[number]));
    let starts = each(step.starts.len(), &|number| {
        format!("from_bits<{}>({:#x}u), ", types[number], step.starts[number].to_bits())
    });
    let fields =
        each(step.field_count, &|place| format!("    {} f{place};\n", types[step.field(place)]));
    let stores = each(step.field_count, &|place| {
        format!("    record[{place} * stride] = to_bits(step.f{place});\n")
    });
    let statements = cuda::definitions_over(&step.expression, &|column| match column {
        FIRST_DRAW.. => format!("draws[{}]", column - FIRST_DRAW),
        FIRST_GIVEN.. => {
            format!("prospect.{}", ["total", "entry", "can_move"][column - FIRST_GIVEN])
        }
        _ if column < in_memory => format!("prospect.counts[{column}]"),
        _ => format!("now.r{}", column - in_memory),
    });
    let counter = step.counter;
    format!(
        "struct Registers {{
{registers}}};

struct Step {{
    Registers next;
    i32 status;
    double leaves;
{fields}    i32 traced[TRACED_VALUES + 1];
}};

__device__ inline Registers first_registers() {{
    return {{{starts}}};
}}

__device__ inline u64 steps_of(const Registers& registers) {{
    return to_bits(registers.r{counter});
}}

__device__ __forceinline__ Step take_step(const Registers& now, const Draws& draws,
                                          const Prospect& prospect, const u64* __restrict__ tables) {{
{statements}}}

__device__ inline void write_record(const Step& step, u64* record, u64 stride) {{
{stores}}}
"
    )
}

/// A function for each shape of a network, and the two that choose among them.
fn shape_definitions(rates: &[Shape], effects: &[Shape]) -> String {
    let statements = |shape: &Shape| {
        cuda::definitions_over(&shape.expression, &|column| match shape.slots[column] {
            Slot::Variable(place) => format!("counts[parameters[{place}]]"),
            Slot::Constant(place, ty) => {
                format!("from_bits<{}>(parameters[{place}])", type_name(ty))
            }
            Slot::Draw(number) => format!("draws[{number}]"),
        })
    };
    let rate = |(number, shape)| format!("case {number}: {{\n{}}}\n", statements(shape));
    let effect = |(number, shape): (usize, &Shape)| {
        let types = shape.expression.types().map(type_name).enumerate();
        let members = String::from_iter(types.map(|(output, ty)| format!("{ty} o{output}; ")));
        let stores = (1..cuda::outputs(&shape.expression)).map(|output| {
            format!(
                "    counts[parameters[{}]] = effect.o{output};\n",
                shape.first_target + output - 1
            )
        });
        // The second type is for one that has just the first output.
        let (returned, goes_wrong) = match cuda::outputs(&shape.expression) {
            1 => ("i32", "effect"),
            _ => ("Effect", "effect.o0"),
        };
        format!(
            "case {number}: {{
    struct Effect {{ {members}}};
    const auto effect = [&]() -> {returned} {{\n{}}}();
{}    return !{goes_wrong};
}}\n",
            statements(shape),
            String::from_iter(stores)
        )
    };
    format!(
        "
__device__ inline double rate_of(u32 shape, const u64* __restrict__ parameters, const i32* counts) {{
switch (shape) {{
{}default: return 0;
}}
}}

__device__ inline bool assign(u32 shape, const u64* __restrict__ parameters, i32* counts, const Draws& draws) {{
switch (shape) {{
{}default: return false;
}}
}}
",
        String::from_iter(rates.iter().enumerate().map(rate)),
        String::from_iter(effects.iter().enumerate().map(effect))
    )
}
