//! Errors as exceptions, in the words of keywords.

use pyo3::create_exception;
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use statemill::{Error, ErrorKind};
use statemill_runtime::message::Spelling;
use statemill_runtime::text::printable;

create_exception!(
    statemill,
    LimitError,
    PyValueError,
    "The job is sound, but past a limit of size, memory or time."
);

pub fn exception(error: Error) -> PyErr {
    let message = printable(&error.spelled(Spelling::Keywords)).into_owned();
    match error.kind() {
        ErrorKind::Limit => LimitError::new_err(message),
        ErrorKind::Input => PyValueError::new_err(message),
        ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}
