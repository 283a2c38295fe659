//! What a command made.

use pyo3::prelude::*;
use statemill::cli;

#[pyclass(frozen, module = "statemill._native")]
pub struct Outcome {
    #[pyo3(get)]
    output: Vec<u8>,
    #[pyo3(get)]
    warnings: Vec<String>,
}

impl From<cli::Outcome> for Outcome {
    fn from(cli::Outcome { output, warnings }: cli::Outcome) -> Self {
        Self { output, warnings }
    }
}
