//! `statemill._native.fit`.

use std::collections::HashMap;
use std::io::{Cursor, Read};
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use statemill::Job;
use statemill::markov::Fitting;

use crate::call::Call;
use crate::values::Json;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit, module)?)
}

#[pyfunction]
fn fit(
    call: Call,
    keywords: &Bound<PyDict>,
    path: PathBuf,
    mut copies: HashMap<PathBuf, Vec<u8>>,
    output: Option<PathBuf>,
) -> PyResult<Json> {
    let job: Fitting = call.job(keywords)?;
    call.run(move |work| {
        let output = work.files.optional_output(output.as_deref(), &["csv"])?;
        let (name, mut contents): (_, Box<dyn Read + Send>) = match copies.remove(&path) {
            Some(bytes) => (path.display().to_string(), Box::new(Cursor::new(bytes))),
            None => work.files.open(&path)?,
        };
        let report = job.run(&work.context, (&name, &mut contents))?;
        output
            .iter()
            .try_for_each(|output| output.write(|target| report.answer.write_csv(target)))?;
        Json::of(&report)
    })
}
