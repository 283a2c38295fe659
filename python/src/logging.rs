//! The engines' log, in Python's logger `statemill`.

use log::{LevelFilter, Log, Metadata, Record};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use statemill::Message;
use statemill_runtime::message::Spelling;

/// The value of `logging.INFO`.
const INFO: u8 = 20;

struct Forwarder;

fn logger(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static LOGGER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let get = || py.import("logging")?.call_method1("getLogger", ("statemill",)).map(Bound::unbind);
    Ok(LOGGER.get_or_try_init(py, get)?.bind(py))
}

/// Takes the logger's level, so that jobs only wait for Python while someone listens.
pub fn follow_level(py: Python) -> PyResult<()> {
    let is_heard = logger(py)?.call_method1(intern!(py, "isEnabledFor"), (INFO,))?.is_truthy()?;
    if is_heard {
        // It fails from the second time on.
        log::set_logger(&Forwarder).ok();
    }
    log::set_max_level(if is_heard { LevelFilter::Info } else { LevelFilter::Off });
    Ok(())
}

impl Log for Forwarder {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("statemill")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let line = Message::new(record.args()).spelled(Spelling::Keywords);
            Python::try_attach(|py| logger(py)?.call_method1("info", ("%s", line)).map(drop));
        }
    }

    fn flush(&self) {}
}
