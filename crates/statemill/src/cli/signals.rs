//! Ctrl-C: jobs are asked to stop, and a process that cannot hear that, as in a read, is ended.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use std::{fs, process, thread};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::Result;

pub const EXIT_CODE: u8 = 130;
/// How long a job has to stop by itself.
const GRACE: Duration = Duration::from_millis(700);
const POLL: Duration = Duration::from_millis(50);

/// What must be undone if the process is ended.
pub struct Chores {
    pub temporary_files: Vec<PathBuf>,
    pub restore_terminal: Option<fn()>,
    /// Set while the job has work to save, which only a second signal may cut short.
    pub is_saving: bool,
}

pub fn chores() -> MutexGuard<'static, Chores> {
    static CHORES: Mutex<Chores> = Mutex::new(Chores {
        temporary_files: Vec::new(),
        restore_terminal: None,
        is_saving: false,
    });
    CHORES.lock().expect("nothing panics while it is held")
}

/// A flag that SIGINT and SIGTERM set.
pub fn cancel_flag() -> Result<Arc<AtomicBool>> {
    let [cancel, signalled] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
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
        while chores().is_saving && !signalled.load(Ordering::Relaxed) {
            thread::sleep(POLL);
        }
        let chores = chores();
        chores.restore_terminal.inspect(|restore| restore());
        chores.temporary_files.iter().for_each(|path| drop(fs::remove_file(path)));
        process::exit(EXIT_CODE.into());
    })?;
    Ok(cancel)
}
