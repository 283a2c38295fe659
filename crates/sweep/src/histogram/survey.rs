//! The sum and the range of the finite values.

use statemill_expr::Value;
use statemill_runtime::Result;
use statemill_runtime::counting::Tally;
use statemill_runtime::exact_sum::ExactSum;

use crate::cpu::Blocks;
use crate::cpu::survey::TakeSurvey;
use crate::gpu::survey::Surveyor;
use crate::gpu::{Launch, Launcher};
use crate::reference;
use crate::subject::Task;

#[derive(Default)]
pub struct Survey {
    pub sum: ExactSum,
    /// The least and the greatest.
    pub ends: Option<[f64; 2]>,
}

impl Survey {
    /// Takes in some values from `least` to `greatest`, unless there are none between those.
    pub fn widen(&mut self, [least, greatest]: [f64; 2]) {
        if least <= greatest {
            let [low, high] = self.ends.unwrap_or([least, greatest]);
            // Adding 0 leaves one zero, whichever came first.
            self.ends = Some([low.min(least) + 0.0, high.max(greatest) + 0.0]);
        }
    }
}

impl Tally for Survey {
    fn merge(&mut self, later: Self) {
        self.sum.merge(later.sum);
        later.ends.into_iter().for_each(|ends| self.widen(ends));
    }
}

pub struct Surveying;

impl Task for Surveying {
    type Tally = Survey;
    type OnGpu = Surveyor;

    fn count_plainly(&self, survey: &mut Survey, _: u32, values: &[Value]) {
        reference::survey_value(survey, values[0]);
    }

    fn count_on_cpu(&self, blocks: Blocks) -> Result<Survey> {
        blocks.cpu.vectorized(TakeSurvey(blocks))
    }

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<Surveyor> {
        Surveyor::new(launcher)
    }

    fn count_on_gpu(&self, surveyor: &mut Surveyor, launch: &Launch) -> Result<Survey> {
        surveyor.survey(launch)
    }
}
