//! `statemill._native.plot`. A result keeps its chart as plain data, and draws it when asked.

use std::path::PathBuf;

use pyo3::prelude::*;
use statemill::Error;
use statemill::exhibits::Exhibit;
use statemill::exhibits::chart::{Chart, FORMATS, Format, Size};

use crate::call::Call;
use crate::errors::exception;
use crate::values::from_keywords;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(draw, module)?)
}

/// The chart of an answer, if it has one.
#[derive(Default)]
pub struct KeptChart(Option<Chart>);

impl KeptChart {
    pub fn of(answer: &impl Exhibit) -> Self {
        Self(answer.chart().ok())
    }
}

impl<'py> IntoPyObject<'py> for KeptChart {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(pythonize::pythonize(py, &self.0)?)
    }
}

/// The chart as SVG. It is also saved, if there is a `path`.
#[pyfunction]
fn draw(
    call: Call,
    chart: &Bound<PyAny>,
    path: Option<PathBuf>,
    size: Option<&str>,
) -> PyResult<String> {
    let chart: Chart = from_keywords(chart)?;
    let size = size.map_or(Ok(Size::default()), str::parse).map_err(exception)?;
    call.run(move |work| {
        if let Some(path) = path {
            let (output, format) = work.files.output_by_name(&path, &FORMATS, |_| false)?;
            output.write(|target| chart.write(format, size, target))?;
        }
        let mut svg = Vec::new();
        chart.write(Format::Svg, size, &mut svg)?;
        String::from_utf8(svg).map_err(Error::system)
    })
}
