//! A model's guards and updates as the text of a kernel, and the table of its commands.

use std::fmt::Write;

use bytemuck::{Pod, Zeroable};
use statemill_expr::tree::{Arithmetic, Id};
use statemill_expr::{Type, cuda};
use statemill_runtime::Result;
use statemill_runtime::gpu::{Source, from_cuda};

use crate::explore::extent::Extent;
use crate::explore::programs::{FLIPS, changed_words, outputs};
use crate::model::Model;
use crate::model::commands::TOLERANCE;
use crate::model::lower::{Lowering, Term};
use crate::space::MAX_WEIGHT;
use crate::tuning::{NARROW_SLICE, SLICES_PER_LAUNCH};

pub const BLOCK_SIZE: usize = 256;
const PARAMETERS: &str = "const u64* state, const u64* tables";

#[from_cuda("commands.cuh")]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Command {}

pub struct Generated {
    pub source: Source,
    pub commands: Vec<Command>,
    pub changed: Vec<u32>,
    pub tables: Vec<u64>,
}

/// Functions of a state, with one that picks among them by their number.
#[derive(Default)]
struct Switch {
    bodies: Vec<String>,
}

impl Switch {
    fn add(&mut self, lowering: &Lowering, outputs: &[Id]) {
        let expression = lowering.builder.finish(outputs);
        self.bodies.push(cuda::definitions_over(&expression, &|word| format!("state[{word}]")));
    }

    fn text(&self, result: &str, name: &str) -> String {
        let mut text = format!("__device__ __noinline__ {result} {name}(u32 number, {PARAMETERS})");
        text += " {\n    switch (number) {\n";
        for (number, body) in self.bodies.iter().enumerate() {
            write!(text, "    case {number}: {{\n{body}    }}\n").expect("strings grow");
        }
        text + "    }\n    return {};\n}\n"
    }
}

impl Generated {
    pub fn new(model: &Model, extent: Extent) -> Result<Self> {
        let mut lowering = extent.lowering(model);
        let groups = extent.groups(model, &mut lowering)?;
        let (mut commands, mut changed, mut guards) = (Vec::new(), Vec::new(), Vec::new());
        let (mut updates, mut most_flips) = (Switch::default(), 1);
        for (action, group) in (0..).zip(&groups) {
            let group_first = commands.len() as u32;
            let group_end = group_first + group.modules.iter().flatten().count() as u32;
            for module in &group.modules {
                let module_end = (commands.len() + module.len()) as u32;
                for command in module {
                    let assignments = command.updates.iter().flat_map(|own| &own.assignments);
                    let words = changed_words(model, assignments);
                    commands.push(Command {
                        first_update: updates.bodies.len() as u32,
                        end_update: (updates.bodies.len() + command.updates.len()) as u32,
                        first_changed: changed.len() as u32,
                        end_changed: (changed.len() + words.len()) as u32,
                        module_end,
                        group_first,
                        group_end,
                        action,
                    });
                    for update in &command.updates {
                        let mut outputs = outputs(model, &mut lowering, update, &words);
                        for flips in &mut outputs[FLIPS..] {
                            *flips = lowering.builder.convert(*flips, Type::U64);
                        }
                        updates.add(&lowering, &outputs);
                    }
                    most_flips = most_flips.max(words.len());
                    changed.extend(words.iter().map(|&word| word as u32));
                    guards.push(command.guard);
                }
            }
        }
        let tests = tests_of(&guards, &mut lowering);
        let header = format!(
            "#pragma once
#include \"config.cuh\"
#include \"expression.cuh\"

struct Guards {{
    i32 enabled, fault;
}};

struct Update {{
    double weight;
    i32 trouble;
    u64 flips[{most_flips}];
}};

{}
{}",
            tests.text("Guards", "test_guards"),
            updates.text("Update", "evaluate"),
        );
        let source = cuda::add_operators(Source::new("explore.cu", include_str!("explore.cu")))
            .header("commands.cuh", include_str!("commands.cuh"))
            .header("scan.cuh", include_str!("scan.cuh"))
            .header("model.cuh", header)
            .constant("u32 BLOCK_SIZE", BLOCK_SIZE)
            .constant("u32 NARROW_SLICE", NARROW_SLICE)
            .constant("u32 SLICES_PER_LAUNCH", SLICES_PER_LAUNCH)
            .constant("u32 WORDS", model.variables.words)
            .constant("u32 COMMANDS", commands.len())
            .constant("u32 GUARD_WORDS", tests.bodies.len().max(1))
            .constant("u32 NO_ACTION", groups.len())
            .constant("bool IS_PROCESS", model.syntax.is_process)
            .constant("bool IS_CONTINUOUS", model.is_continuous())
            .constant("double MAX_WEIGHT", format_args!("{MAX_WEIGHT:e}"))
            .constant("double TOLERANCE", format_args!("{TOLERANCE:e}"))
            .constant("double EPSILON", format_args!("{:e}", f64::EPSILON));
        let none = lowering.flag(0);
        let tables = lowering.builder.finish(&[none]).tables().into();
        Ok(Self { source, commands, changed, tables })
    }
}

/// Each function gives a bit for each of 32 `guards`, and their first fault.
fn tests_of(guards: &[Term], lowering: &mut Lowering) -> Switch {
    let (mut tests, none) = (Switch::default(), lowering.flag(0));
    for word in guards.chunks(32) {
        let mut enabled = none;
        for (place, guard) in word.iter().enumerate() {
            let bit = lowering.flag(1 << place);
            let own = lowering.builder.conditional(guard.id, bit, none);
            enabled = lowering.apply(enabled, Arithmetic::Or, own);
        }
        let fault = lowering.first_fault(word.iter().map(|guard| guard.fault)).unwrap_or(none);
        tests.add(lowering, &[enabled, fault]);
    }
    tests
}
