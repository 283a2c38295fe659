//! Counting values in bins, and surveying their range and sum.

use statemill_expr::blocks::Program;
use statemill_expr::{Type, Value};
use statemill_runtime::Result;

use super::Reduction;
use crate::cpu::histogram::{self, CountBins};
use crate::cpu::survey::TakeSurvey;
use crate::cpu::{Blocks, Outputs};
use crate::gpu::histogram::BinCounter;
use crate::gpu::survey::Surveyor;
use crate::gpu::{Launch, Launcher};
use crate::reference;
use crate::space::page::Page;
use crate::tally::binning::Binning;
use crate::tally::histogram::Counts;
use crate::tally::survey::Survey;

pub struct Counting {
    pub binning: Binning,
    pub ty: Type,
    pub mean: bool,
}

impl Reduction for Counting {
    type Tally = Counts;
    type OnCpu = (Program, Option<Program>);
    type OnGpu = (BinCounter, Option<Surveyor>);

    fn count_plainly(
        &self,
        counts: &mut Counts,
        _: &Page,
        input: u32,
        values: &[Value],
    ) -> Result<()> {
        reference::count_value(counts, self.binning, self.ty, input, values[0]);
        if self.mean && values[0].to_f64().is_finite() {
            counts.sum.add(values[0].to_f64());
        }
        Ok(())
    }

    fn prepare_cpu(&self, outputs: Outputs) -> Self::OnCpu {
        (histogram::program(outputs.clone()), self.mean.then(|| Surveying.prepare_cpu(outputs)))
    }

    fn count_on_cpu(&self, (program, surveyor): &Self::OnCpu, blocks: Blocks) -> Result<Counts> {
        let survey =
            surveyor.as_ref().map(|program| Surveying.count_on_cpu(program, blocks.again()));
        let survey = survey.transpose()?;
        let counts = blocks.cpu.vectorized(CountBins { program, blocks, binning: self.binning })?;
        Ok(Counts { sum: survey.unwrap_or_default().sum, ..counts })
    }

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<Self::OnGpu> {
        Ok((
            BinCounter::new(launcher, self.binning)?,
            self.mean.then(|| Surveyor::new(launcher)).transpose()?,
        ))
    }

    fn count_on_gpu(
        &self,
        (counter, surveyor): &mut Self::OnGpu,
        launch: &Launch,
    ) -> Result<Counts> {
        let survey = surveyor.as_mut().map(|surveyor| surveyor.survey(launch)).transpose()?;
        Ok(Counts { sum: survey.unwrap_or_default().sum, ..counter.count(launch)? })
    }
}

pub struct Surveying;

impl Reduction for Surveying {
    type Tally = Survey;
    type OnCpu = Program;
    type OnGpu = Surveyor;

    fn count_plainly(&self, survey: &mut Survey, _: &Page, _: u32, values: &[Value]) -> Result<()> {
        reference::survey_value(survey, values[0]);
        Ok(())
    }

    fn prepare_cpu(&self, outputs: Outputs) -> Program {
        outputs.storing("(double)value")
    }

    fn count_on_cpu(&self, program: &Program, blocks: Blocks) -> Result<Survey> {
        blocks.cpu.vectorized(TakeSurvey(blocks, program))
    }

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<Surveyor> {
        Surveyor::new(launcher)
    }

    fn count_on_gpu(&self, surveyor: &mut Surveyor, launch: &Launch) -> Result<Survey> {
        surveyor.survey(launch)
    }
}
