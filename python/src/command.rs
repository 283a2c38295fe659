//! A command with arrays in place of files.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use statemill::cli::{self, Inputs};

use crate::exception;
use crate::inputs::Arrays;
use crate::outcome::Outcome;

const SIGNAL_POLL: Duration = Duration::from_millis(50);
/// As much as a main thread has, for the parsers' deepest nesting.
const STACK_BYTES: usize = 8 << 20;

/// Runs a command on a thread of its own, since only the calling one hears Python's signals.
#[pyfunction]
pub fn run(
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
