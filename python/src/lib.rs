//! What Python calls: a command with arrays in place of files. The flags, and what they mean, are
//! the command line's own.

mod inputs;
mod outcome;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use statemill::cli::{self, Inputs};
use statemill::{Error, ErrorKind};

use self::inputs::Arrays;
use self::outcome::Outcome;

const SIGNAL_POLL: Duration = Duration::from_millis(50);
/// As much as a main thread has, for the parsers' deepest nesting.
const STACK_BYTES: usize = 8 << 20;

fn exception(error: Error) -> PyErr {
    let message =
        error.help().map_or_else(|| error.to_string(), |help| format!("{error}\nhelp: {help}"));
    match error.kind() {
        ErrorKind::Input => PyValueError::new_err(message),
        ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

/// Runs a command on a thread of its own, since only the calling one hears Python's signals.
#[pyfunction]
fn run(
    py: Python,
    arguments: Vec<OsString>,
    arrays: Option<Arrays>,
    files: HashMap<PathBuf, PyBackedBytes>,
) -> PyResult<Outcome> {
    let inputs = Inputs {
        main: arrays.map(Arrays::into_input).transpose()?,
        files: files.into_iter().map(|(path, bytes)| (path, bytes[..].into())).collect(),
    };
    let (cancel, (sender, receiver)) = (Arc::new(AtomicBool::new(false)), mpsc::channel::<()>());
    let job = thread::Builder::new().stack_size(STACK_BYTES).spawn({
        let cancel = cancel.clone();
        move || {
            let _hangs_up_at_the_end = sender;
            cli::embed(arguments, inputs, cancel)
        }
    })?;
    let receiver = Mutex::new(receiver);
    let is_running = || {
        receiver.lock().is_ok_and(|receiver| {
            receiver.recv_timeout(SIGNAL_POLL) == Err(mpsc::RecvTimeoutError::Timeout)
        })
    };
    let mut signal = Ok(());
    while py.detach(is_running) {
        if let Err(error) = py.check_signals() {
            // A second signal leaves behind a job that cannot stop, as in a read from a pipe.
            signal?;
            signal = Err(error);
            cancel.store(true, Ordering::Relaxed);
        }
    }
    signal?;
    job.join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        .map(Outcome::from)
        .map_err(exception)
}

/// Runs the `statemill` command, and returns its exit code.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| cli::main(arguments))
}

/// Names the folder of a CUDA toolkit that pip installed.
#[pyfunction]
fn bundle_toolkit(folder: PathBuf) {
    statemill_runtime::gpu::bundle_toolkit(folder);
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Outcome, bundle_toolkit, main, run};
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
