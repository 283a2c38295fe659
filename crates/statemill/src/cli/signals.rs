//! Ctrl-C: jobs are asked to stop, and a process that cannot hear that, as in a read, is ended.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use std::{process, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use statemill_runtime::files;

use crate::Result;

pub const EXIT_CODE: u8 = 130;
/// How long a job has to stop by itself.
const GRACE: Duration = Duration::from_millis(700);
const POLL: Duration = Duration::from_millis(50);

/// What to respect if the process has to be ended.
pub struct Shutdown {
    pub restore_terminal: Option<fn()>,
    /// Set while the job has work to save, which only a second signal may cut short.
    pub is_saving: bool,
}

pub fn shutdown() -> MutexGuard<'static, Shutdown> {
    static SHUTDOWN: Mutex<Shutdown> =
        Mutex::new(Shutdown { restore_terminal: None, is_saving: false });
    SHUTDOWN.lock().expect("nothing panics while it is held")
}

/// A flag that SIGINT and SIGTERM set.
pub fn cancel_flag() -> Result<Arc<AtomicBool>> {
    let cancel = Arc::new(AtomicBool::new(false));
    let signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, cancel.clone())?;
        signal_hook::flag::register(signal, signalled.clone())?;
    }
    thread::Builder::new().spawn(move || {
        while !signalled.swap(false, Ordering::Relaxed) {
            thread::sleep(POLL);
        }
        thread::sleep(GRACE);
        // Some senders, such as `timeout`, signal twice at once.
        signalled.store(false, Ordering::Relaxed);
        while shutdown().is_saving && !signalled.load(Ordering::Relaxed) {
            thread::sleep(POLL);
        }
        shutdown().restore_terminal.inspect(|restore| restore());
        files::abandon_unfinished();
        process::exit(EXIT_CODE.into());
    })?;
    Ok(cancel)
}
