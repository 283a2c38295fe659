//! `statemill._native.plot`. A result keeps its chart as plain data, and draws it when asked.

use pyo3::prelude::*;
use serde::Serialize;
use statemill::exhibits::chart::{Chart, Format, Size};
use statemill::exhibits::{Exhibit, Form};
use statemill::{Error, Report, Result};

use crate::call::Call;
use crate::errors::exception;
use crate::values::{Json, from_keywords};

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

/// A report, and the chart of its answer.
pub fn with_chart(report: &Report<impl Serialize + Exhibit>) -> Result<(Json, KeptChart)> {
    Ok((Json::of(report)?, KeptChart::of(&report.answer)))
}

impl<'py> IntoPyObject<'py> for KeptChart {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(pythonize::pythonize(py, &self.0)?)
    }
}

/// The chart as SVG. It is also saved, if the call has a file for a plot.
#[pyfunction]
fn draw(call: Call, chart: &Bound<PyAny>, size: Option<&str>) -> PyResult<String> {
    let chart: Chart = from_keywords(chart)?;
    let size = size.map_or(Ok(Size::default()), str::parse).map_err(exception)?;
    call.run(move |work| {
        if let [(output, Form::Plot(format))] = &work.exhibits()?.files[..] {
            output.write(|target| chart.write(*format, size, target))?;
        }
        let mut svg = Vec::new();
        chart.write(Format::Svg, size, &mut svg)?;
        String::from_utf8(svg).map_err(Error::system)
    })
}
