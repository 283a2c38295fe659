//! Comparing two functions on one core.

use statemill_expr::Type;
use statemill_expr::blocks::{Fold, Program};
use statemill_expr::c::Library;
use statemill_runtime::Result;

use super::{Blocks, Outputs};
use crate::tally::compare::{Differences, Equality, Example};
use crate::tuning::COUNTED_SPAN_BITS;

const DIFFERENCES: &str = "
    bool words(uint32_t a, uint32_t b) { return a != b; }
    bool integers(uint64_t a, uint64_t b) { return a != b; }
    bool floats(float a, float b) { return as_uint(a) != as_uint(b) & (a == a | b == b); }
    bool float_bits(float a, float b) { return as_uint(a) != as_uint(b); }
    bool first_is_nan(float a, float b) { return a != a; }
    bool doubles(double a, double b) { return as_uint64(a) != as_uint64(b) & (a == a | b == b); }
    bool float_values(float a, float b) { return a != b & (a == a | b == b); }
    bool double_values(double a, double b) { return a != b & (a == a | b == b); }";

pub struct Comparer {
    /// For two floats, it counts where their bits differ and where the first is NaN. Only a span
    /// with NaNs then needs the slower count.
    screen: Option<Program>,
    count: Program,
    /// It stores both values, and whether they differ.
    details: Program,
}

impl Comparer {
    pub fn new(mut outputs: Outputs, equality: Equality) -> Self {
        let Outputs { builder, ids, .. } = &mut outputs;
        let are_floats = ids.iter().all(|&id| builder.type_of(id) == Type::F32);
        let function = match (equality, are_floats) {
            (Equality::Words, _) => "words",
            (Equality::Integers, _) => "integers",
            (Equality::Reals, true) => "floats",
            (Equality::Reals, false) => "doubles",
            (Equality::RealsWithOneZero, true) => "float_values",
            (Equality::RealsWithOneZero, false) => "double_values",
        };
        let library = Library::new(&[DIFFERENCES]);
        let differs = library.call(builder, function, ids);
        let screen = (function == "floats").then(|| {
            ["float_bits", "first_is_nan"]
                .map(|name| (Fold::Count, library.call(builder, name, ids)))
        });
        Self {
            screen: screen.map(|totals| outputs.program(&[], &totals)),
            count: outputs.program(&[], &[(Fold::Count, differs)]),
            details: outputs.program(&[outputs.ids[0], outputs.ids[1], differs], &[]),
        }
    }

    /// Counts the differences, and keeps the first `room` of them.
    pub fn compare(&self, blocks: Blocks, room: usize) -> Result<Differences> {
        let mut blocks = blocks.aligned(COUNTED_SPAN_BITS);
        let mut differences = Differences { room, ..Differences::default() };
        let mut screen = self.screen.as_ref();
        while let Some(span) = blocks.advance()? {
            let count = match screen.map(|screen| blocks.run(screen, span)).transpose()? {
                Some([count, nans]) if count == 0 || nans == 0 => count,
                _ => {
                    screen = None;
                    blocks.run::<1>(&self.count, span)?[0]
                }
            };
            differences.count += count;
            let wanted = room.min(differences.examples.len() + count as usize);
            for span in span.blocks() {
                let missing = wanted - differences.examples.len();
                if missing == 0 {
                    break;
                }
                let [] = blocks.run(&self.details, span)?;
                let differs = |&lane: &usize| blocks.output(2).lanes::<i32>()[lane] != 0;
                for lane in (0..span.len).filter(differs).take(missing) {
                    let values =
                        [0, 1].map(|function| blocks.value(function, blocks.ty(function), lane));
                    differences.examples.push(Example::new(span.first + lane as u32, values));
                }
            }
        }
        Ok(differences)
    }
}
