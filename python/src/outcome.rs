//! What a command made. Cells and words stay in Rust until Python asks for them.

use std::sync::Mutex;

use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use statemill::life::Universe;
use statemill::{Error, Result, cli};

use crate::exception;

#[pyclass(frozen, module = "statemill._native")]
pub struct Outcome {
    #[pyo3(get)]
    output: Vec<u8>,
    #[pyo3(get)]
    warnings: Vec<String>,
    universe: Mutex<Option<Box<Universe>>>,
}

impl From<cli::Outcome> for Outcome {
    fn from(cli::Outcome { output, warnings, universe }: cli::Outcome) -> Self {
        Self { output, warnings, universe: universe.into() }
    }
}

impl Outcome {
    pub fn with_universe<T: Send>(
        &self,
        py: Python,
        look: impl FnOnce(&mut Universe) -> Result<T> + Send,
    ) -> PyResult<T> {
        let locked = || {
            let mut universe = self.universe.lock().map_err(Error::system)?;
            look(universe.as_mut().ok_or_else(|| Error::input("this command left no cells"))?)
        };
        py.detach(locked).map_err(exception)
    }
}

#[pymethods]
impl Outcome {
    fn origin(&self, py: Python) -> PyResult<(i128, i128)> {
        self.with_universe(py, Universe::area).map(|area| (area.x, area.y))
    }

    fn cells<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<u8>>> {
        let area = self.with_universe(py, Universe::area)?;
        let states = self.with_universe(py, |universe| universe.pattern()?.states(area))?;
        PyArray1::from_vec(py, states).reshape([area.height as usize, area.width as usize])
    }

    fn png(&self, py: Python, size: [u16; 2]) -> PyResult<Vec<u8>> {
        self.with_universe(py, |universe| {
            let (area, mut png) = (universe.area()?, Vec::new());
            universe.picture(universe.view_of(area, size))?.write_png(&mut png).map(|()| png)
        })
    }
}
