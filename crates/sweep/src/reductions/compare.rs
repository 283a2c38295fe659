//! Finding differences.

use statemill_expr::{Type, Value};
use statemill_runtime::Result;
use statemill_runtime::counting::Tally;

use super::Reduction;
use crate::cpu::{self, Blocks, Outputs};
use crate::gpu::compare::Comparer;
use crate::gpu::{Launch, Launcher};
use crate::reference;
use crate::search::Hurt;
use crate::space::page::Page;
use crate::subject::Subject;
use crate::tally::compare::{Differences, Equality, Example};

#[derive(Clone, Copy)]
pub struct Comparing {
    pub equality: Equality,
    pub types: [Type; 2],
    pub examples: usize,
}

impl Comparing {
    /// The first input that differs, if that bounds `key`.
    pub fn find_hurt(
        self,
        subject: &Subject,
        key: &str,
        differences: &Differences,
    ) -> Result<Option<Hurt<'static>>> {
        let penalty = move |values| {
            u8::from(!reference::are_equal(self.equality, &self.types, values)).into()
        };
        let first = differences.examples.first().filter(|_| key == "differ");
        first.map(|example| Hurt::at(subject, example.input, |_, _, _| Ok(penalty))).transpose()
    }
}

impl Reduction for Comparing {
    type Tally = Differences;
    type OnCpu = cpu::compare::Comparer;
    type OnGpu = Comparer;

    fn count_plainly(
        &self,
        differences: &mut Differences,
        _: &Page,
        input: u32,
        values: &[Value],
    ) -> Result<()> {
        let values = [values[0], values[1]];
        if !reference::are_equal(self.equality, &self.types, values) {
            differences.merge(Differences {
                count: 1,
                examples: vec![Example::new(input, values)],
                room: self.examples,
            });
        }
        Ok(())
    }

    fn prepare_cpu(&self, outputs: Outputs) -> Self::OnCpu {
        Self::OnCpu::new(outputs, self.equality)
    }

    fn count_on_cpu(&self, comparer: &Self::OnCpu, blocks: Blocks) -> Result<Differences> {
        comparer.compare(blocks, self.examples)
    }

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<Comparer> {
        Comparer::new(launcher, self.equality, self.examples)
    }

    fn count_on_gpu(&self, comparer: &mut Comparer, launch: &Launch) -> Result<Differences> {
        comparer.compare(launch)
    }
}
