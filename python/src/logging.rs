//! The engines' log, in Python's logger `statemill`.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use statemill_runtime::message::{Spelling, listen_to_log};

/// The value of `logging.INFO`.
const INFO: u8 = 20;

fn logger(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static LOGGER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let get = || py.import("logging")?.call_method1("getLogger", ("statemill",)).map(Bound::unbind);
    Ok(LOGGER.get_or_try_init(py, get)?.bind(py))
}

/// Takes the logger's level, so that jobs only wait for Python while someone listens.
pub fn follow_level(py: Python) -> PyResult<()> {
    let is_heard = logger(py)?.call_method1(intern!(py, "isEnabledFor"), (INFO,))?.is_truthy()?;
    listen_to_log(is_heard, |line| {
        let line = line.spelled(Spelling::Keywords);
        Python::try_attach(|py| logger(py)?.call_method1("info", ("%s", line)).map(drop));
    });
    Ok(())
}
