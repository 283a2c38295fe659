//! Launching `survey.cu`.

use statemill_expr::Type;
use statemill_runtime::Result;
use statemill_runtime::exact_sum::{DIGITS, ExactSum};
use statemill_runtime::gpu::{Buffer, Kernel, Pointer, Source, from_cuda};

use super::{Functions, Launch, Launcher, Values};
use crate::tally::survey::Survey;

const WORDS: usize = 2 + DIGITS;

pub(super) fn source(functions: &Functions) -> Source {
    functions.source("survey.cu", include_str!("survey.cu"))
}

#[from_cuda("survey.cu")]
#[derive(Clone, Copy)]
struct Arguments<'a> {
    functions: Values<'a>,
    totals: Pointer<'a, i64>,
}

pub struct Surveyor {
    kernel: Kernel,
    totals: Buffer<i64>,
}

impl Surveyor {
    pub fn new(Launcher { gpu, functions, .. }: &Launcher) -> Result<Self> {
        Ok(Self {
            kernel: gpu.load(&source(functions))?.kernel("survey")?,
            totals: Buffer::zeroed(gpu, WORDS)?,
        })
    }

    pub fn survey(&mut self, launch: &Launch) -> Result<Survey> {
        self.totals.clear()?;
        // SAFETY: the buffers are as long as the kernel takes them to be.
        unsafe {
            super::run(
                &self.kernel,
                Arguments { functions: launch.values(), totals: self.totals.pointer() },
            )
        }?;
        let totals = self.totals.read(WORDS)?;
        let [negated_least, greatest] =
            [0, 1].map(|word| Type::F64.value_of_key(totals[word] as u64).to_f64());
        let mut survey = Survey { sum: ExactSum::from_digits(&totals[2..]), ends: None };
        survey.widen([-negated_least, greatest]);
        Ok(survey)
    }
}
