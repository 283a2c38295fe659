//! Counting flipped bits.

use std::ops::Range;
use std::sync::OnceLock;

use statemill_expr::blocks::Program;
use statemill_runtime::Result;
use statemill_runtime::counting::CountingJob;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;

use crate::cpu::avalanche::CountFlips;
use crate::cpu::{Blocks, Outputs};
use crate::environment::Environment;
use crate::gpu::Launcher;
use crate::gpu::avalanche::FlipCounter;
use crate::space::page::{Feed, Page};
use crate::subject::Subject;
use crate::tally::avalanche::{Flips, TILE, passes, whole_tiles};
use crate::{reference, tuning};

pub struct Flipping<'a> {
    subject: &'a Subject<'a>,
    bits: u32,
    constants: Vec<u64>,
    programs: &'a Programs,
}

/// Those of each pass, which all the candidates of a search share.
pub type Programs = OnceLock<Vec<Program>>;

impl<'a> Flipping<'a> {
    pub fn new(subject: &'a Subject<'a>, bits: u32, programs: &'a Programs) -> Self {
        Self { subject, bits, constants: subject.identity.variation().constants, programs }
    }
}

impl CountingJob for Flipping<'_> {
    type Tally = Flips;
    type OnGpu = (Launcher, FlipCounter);
    const UNIT: &'static str = "inputs";
    const SMALLEST_PIECE: u64 = tuning::SMALLEST_PIECE;

    fn count_plainly(&self, indices: Range<u64>, monitor: Monitor) -> Result<Flips> {
        let mut flips = Flips::default();
        let (mut values, plain) = (Vec::new(), Feed::PLAIN);
        let mut function = self.subject.functions[0].plainly(monitor);
        for pass in passes(self.bits) {
            for input in whole_tiles(indices.clone()).map(|index| pass.order.input(index as u32)) {
                monitor.check()?;
                for bit in pass.input_bits.clone().filter(|bit| input >> bit & 1 == 0) {
                    values.clear();
                    for input in [input, input | 1 << bit] {
                        let page =
                            Page::new(&plain, input.into()..u64::from(input) + 1, &self.constants);
                        function.evaluate(&page, input, &mut values)?;
                    }
                    reference::count_flips(flips.row(bit), [values[0], values[1]]);
                }
            }
        }
        Ok(flips)
    }

    fn count_on_cpu(&self, cpu: &Cpu, indices: Range<u64>, monitor: Monitor) -> Result<Flips> {
        let _standard = Environment::STANDARD.enter();
        let mut flips = Flips::default();
        let programs = self.programs.get_or_init(|| {
            let outputs = passes(self.bits)
                .map(|pass| Outputs::new(&self.subject.functions, &Feed::Rotated(pass.order)));
            outputs.map(|outputs| outputs.storing("(uint32_t)value")).collect()
        });
        for (pass, program) in passes(self.bits).zip(programs) {
            let feed = Feed::Rotated(pass.order);
            let page = Page::new(&feed, whole_tiles(indices.clone()), &self.constants);
            cpu.vectorized(CountFlips {
                blocks: Blocks::new(cpu, &self.subject.functions, page, monitor),
                program,
                input_bits: pass.input_bits,
                flips: &mut flips,
            })?;
        }
        Ok(flips)
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(Self::OnGpu, u64)> {
        let launcher =
            Launcher::new(&self.subject.context, gpu, &self.subject.functions, &Feed::PLAIN)?;
        let counter = FlipCounter::new(&launcher)?;
        // An index costs an evaluation for each bit, and a launch is for one bit.
        let smallest_batch = (launcher.smallest_batch() / 4).max(TILE);
        Ok(((launcher, counter), smallest_batch))
    }

    fn count_on_gpu(
        &self,
        (launcher, counter): &mut Self::OnGpu,
        indices: Range<u64>,
        monitor: Monitor,
    ) -> Result<Flips> {
        for indices in launcher.pieces(whole_tiles(indices)) {
            for pass in passes(self.bits) {
                monitor.check()?;
                let feed = Feed::Rotated(pass.order);
                counter.add(
                    &launcher.launch_for(Page::new(&feed, indices.clone(), &self.constants))?,
                    &pass,
                )?;
            }
        }
        counter.take()
    }
}
