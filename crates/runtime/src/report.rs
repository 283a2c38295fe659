//! An answer, kept apart from the circumstances in which it was computed.

use serde::{Deserialize, Serialize};

/// What a job returns.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report<T> {
    /// The part that is the same on every device.
    #[serde(flatten)]
    pub answer: T,
    /// What was assumed or left out on the way, such as a footnote. This too is the same on
    /// every device.
    pub warnings: Vec<String>,
    /// The part that may differ between two runs.
    pub run: Run,
}

impl<T> Report<T> {
    /// Joins an answer to the run that produced it.
    pub fn new(answer: T, run: Run) -> Self {
        Self { answer, warnings: Vec::new(), run }
    }

    /// The report of what `change` makes of the answer.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Report<U> {
        Report { answer: change(self.answer), warnings: self.warnings, run: self.run }
    }

    /// A report with the same warnings and run, for `answer`, which is a piece of this one's.
    pub fn with_answer<U>(&self, answer: U) -> Report<U> {
        Report { answer, warnings: self.warnings.clone(), run: self.run.clone() }
    }
}

/// The kind of device that a job ran on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DeviceKind {
    /// The CPU's cores and vector units.
    Cpu,
    /// A CUDA device.
    Gpu,
    /// The plain algorithm on one core.
    Reference,
}

/// Where a job ran and how long it took.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// The kind of device that finished the job.
    pub device: DeviceKind,
    /// The GPU's name, or the CPU's thread count and instruction set.
    pub hardware: String,
    /// The algorithm that finished the job, where an engine has several.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub method: Option<&'static str>,
    /// The time spent computing, without start-up and compilation.
    pub seconds: f64,
    /// The work done per second: cell updates, steps, automata or inputs.
    pub rate: f64,
}
