//! Keywords into jobs, and answers into dictionaries.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use serde::Serialize;
use serde::de::DeserializeOwned;
use statemill::{Error, Result};

use crate::errors::exception;

/// The value whose fields the dictionary `keywords` has. An error names the keyword.
pub fn from_keywords<T: DeserializeOwned>(keywords: &Bound<PyAny>) -> PyResult<T> {
    let mut source = pythonize::Depythonizer::from_object(keywords);
    serde_path_to_error::deserialize(&mut source).map_err(|error| {
        let path = error.path().to_string();
        let keyword = path.rsplit('.').next().unwrap_or(&path).to_owned();
        exception(Error::input(error.into_inner()).at(keyword))
    })
}

/// An answer as the command's `--json` has it. Python gets what `json.loads` makes of it.
pub struct Json(String);

impl Json {
    pub fn of(answer: &impl Serialize) -> Result<Self> {
        serde_json::to_string(answer).map(Self).map_err(Error::system)
    }
}

impl<'py> IntoPyObject<'py> for Json {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        static LOADS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        LOADS.import(py, "json", "loads")?.call1((self.0,))
    }
}
