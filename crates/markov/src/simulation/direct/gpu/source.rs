//! The text of a system's kernel.

use statemill_expr::cuda::{self, type_name};
use statemill_runtime::gpu::Source;

use crate::simulation::direct::step::{FIRST_DRAW, GOES_ON, IS_FAULTY, Step};
use crate::simulation::gpu_tally::with_tally;
use crate::simulation::tally::VALUE_BITS;
use crate::tuning::COST_FOR_UNROLLING;

/// Room for `Lane` in `direct.cu`.
pub fn lane_words(step: &Step) -> usize {
    step.starts.len() + 3
}

pub fn source(step: &Step, draws_per_step: usize) -> Source {
    with_tally(cuda::add_operators(Source::new("direct.cu", include_str!("direct.cu"))))
        .header("step.cuh", definitions(step))
        .constant("u32 DRAWS_PER_STEP", draws_per_step)
        .constant("u32 LANE_WORDS", lane_words(step))
        .constant("i32 TRACED_VALUES", step.traced.len())
        .constant("u32 VALUE_BITS", VALUE_BITS)
        .constant("i32 GOES_ON", GOES_ON)
        .constant("i32 IS_FAULTY", IS_FAULTY)
        .constant("bool IS_SHORT", cuda::cost(&step.expression) <= COST_FOR_UNROLLING)
}

fn definitions(step: &Step) -> String {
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
    let statements = cuda::definitions_over(&step.expression, &|column| {
        column
            .checked_sub(FIRST_DRAW)
            .map_or(format!("now.r{column}"), |draw| format!("draws[{draw}]"))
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
                                          const u64* __restrict__ tables) {{
{statements}}}

__device__ inline void write_record(const Step& step, u64* record, u64 stride) {{
{stores}}}
"
    )
}
