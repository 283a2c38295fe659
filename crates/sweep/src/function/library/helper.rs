//! A child process that loads a function and calls it, so that nothing it does can reach ours.
//!
//! It is forked, since a library has no program of its own to start. A request and its values lie in
//! shared memory, and one byte on a socket says when each is ready.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};
use std::time::Duration;

use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Error, Result};

use super::loaded::{Code, Crash, Description, Loaded, Request};
use super::signature::MAX_OPERANDS;
use crate::tuning::HELPER_BATCH;

/// How often a thread that waits for its helper looks for Ctrl-C.
const POLL: Duration = Duration::from_millis(100);

struct Shared {
    values: [u64; HELPER_BATCH as usize],
    columns: [[u64; HELPER_BATCH as usize]; MAX_OPERANDS],
    request: Request,
    reached: AtomicU64,
}

pub struct Helper {
    /// Until the child has been waited for.
    process: Option<libc::pid_t>,
    socket: UnixStream,
    shared: NonNull<Shared>,
}

// SAFETY: the mapping belongs to this value, and the child only uses it during `call`.
unsafe impl Send for Helper {}
// SAFETY: a shared reference only reads the values.
unsafe impl Sync for Helper {}

/// What the child says first: its description, or an error with its advice.
type Greeting = Result<Description, (String, Option<String>)>;

impl Helper {
    /// # Safety
    ///
    /// This runs the code, with the user's permissions.
    pub unsafe fn start(code: &Code, monitor: Monitor) -> Result<(Self, Description)> {
        let (socket, childs_end) = UnixStream::pair()?;
        socket.set_read_timeout(Some(POLL))?;
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANON);
        // SAFETY: this makes a new mapping.
        let memory =
            unsafe { libc::mmap(ptr::null_mut(), size_of::<Shared>(), access, flags, -1, 0) };
        let shared = NonNull::new(memory.cast()).filter(|_| memory != libc::MAP_FAILED);
        let mut helper =
            Self { process: None, socket, shared: shared.ok_or_else(io::Error::last_os_error)? };
        let parent = std::process::id() as libc::pid_t;
        // SAFETY: the child takes no lock but those of the allocator and the loader, which the C
        // library resets in it, and it never returns.
        match unsafe { libc::fork() } {
            -1 => return Err(io::Error::last_os_error().into()),
            // SAFETY: the caller vouches for the code.
            0 => unsafe {
                let work = || serve(code, &childs_end, helper.shared, parent);
                drop(std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)));
                libc::_exit(1)
            },
            process => helper.process = Some(process),
        }
        drop(childs_end);
        let Some(greeting) = helper.read_line(monitor)? else {
            let message = format!("it {} while it was being loaded", helper.end());
            return Err(Error::input(message).at(code.path.display()));
        };
        match serde_json::from_slice::<Greeting>(&greeting).map_err(Error::system)? {
            Ok(description) => Ok((helper, description)),
            Err((message, help)) => {
                Err(help.into_iter().fold(Error::input(message), Error::with_help))
            }
        }
    }

    /// Fills [`Self::values`]. After any failure the helper must be dropped.
    pub fn call(
        &mut self,
        request: Request,
        columns: &[&[u64]],
        monitor: Monitor,
    ) -> Result<Result<(), Crash>> {
        #[cfg(target_os = "linux")]
        let _together = self.process.and_then(super::affinity::Together::with);
        let shared = self.shared.as_ptr();
        // SAFETY: the child is waiting for the byte.
        let reached = unsafe {
            (*shared).reached.store(request.indices.start, Ordering::Relaxed);
            for (own, column) in (*shared).columns.iter_mut().zip(columns) {
                own[..column.len()].copy_from_slice(column);
            }
            (&raw mut (*shared).request).write(request);
            &(*shared).reached
        };
        if self.socket.write_all(b"\n").is_ok() && self.read_line(monitor)?.is_some() {
            return Ok(Ok(()));
        }
        Ok(Err(Crash { manner: self.end(), index: reached.load(Ordering::Relaxed) }))
    }

    pub fn values(&self) -> &[u8] {
        // SAFETY: the child is waiting.
        bytemuck::cast_slice(unsafe { &(*self.shared.as_ptr()).values })
    }

    /// The child's next line, unless it is gone.
    fn read_line(&mut self, monitor: Monitor) -> Result<Option<Vec<u8>>> {
        let (mut line, mut piece) = (Vec::new(), [0; 256]);
        while !line.ends_with(b"\n") {
            match self.socket.read(&mut piece).map_err(|error| error.kind()) {
                Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) => monitor.check()?,
                Ok(0) | Err(_) => return Ok(None),
                Ok(length) => line.extend(&piece[..length]),
            }
        }
        Ok(Some(line))
    }

    /// Ends the child if it still runs, and says how it ended.
    fn end(&mut self) -> String {
        let mut status = 0;
        // SAFETY: until it is waited for, the number is that of our child.
        let is_known = self.process.take().is_some_and(|process| unsafe {
            libc::kill(process, libc::SIGKILL);
            while libc::waitpid(process, &mut status, 0) == -1 {
                if io::Error::last_os_error().kind() != ErrorKind::Interrupted {
                    return false;
                }
            }
            true
        });
        let status = ExitStatus::from_raw(status);
        match status.code() {
            _ if !is_known => "ended the process".into(),
            Some(code) => format!("ended the process with exit code {code}"),
            None => format!("crashed with {}", status.to_string().replace(':', "")),
        }
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.end();
        // SAFETY: nothing borrows the mapping any more.
        unsafe { libc::munmap(self.shared.as_ptr().cast(), size_of::<Shared>()) };
    }
}

/// The child's life.
unsafe fn serve(
    code: &Code,
    mut socket: &UnixStream,
    shared: NonNull<Shared>,
    parent: libc::pid_t,
) -> io::Result<()> {
    // SAFETY: this is the child, and the caller vouches for the code.
    let outcome = unsafe {
        leave_the_parents_affairs(socket, parent);
        Loaded::new(code)
    };
    let (loaded, greeting): (_, Greeting) = match outcome {
        Ok((loaded, description)) => (Some(loaded), Ok(description)),
        Err(error) => (None, Err((error.unspelled().into(), error.help().map(String::from)))),
    };
    socket.write_all((serde_json::to_string(&greeting)? + "\n").as_bytes())?;
    let Some(loaded) = loaded else { return Ok(()) };
    loop {
        socket.read_exact(&mut [0])?;
        // SAFETY: the parent has written a request, and waits for the byte.
        let Shared { values, columns, request, reached } = unsafe { &mut *shared.as_ptr() };
        let columns = columns.each_ref().map(|column| &column[..]);
        loaded.serve(request, &columns, bytemuck::cast_slice_mut(values), reached);
        socket.write_all(b"\n")?;
    }
}

/// Drops the files and the signal handlers that the child was born with.
unsafe fn leave_the_parents_affairs(socket: &UnixStream, parent: libc::pid_t) {
    static PARENT: AtomicI32 = AtomicI32::new(0);
    /// A function that never returns would otherwise outlive a parent that was killed.
    extern "C" fn end_if_orphaned(_: libc::c_int) {
        // SAFETY: a signal handler may make these three calls.
        unsafe {
            if libc::getppid() != PARENT.load(Ordering::Relaxed) {
                libc::_exit(1);
            }
            libc::alarm(1);
        }
    }
    PARENT.store(parent, Ordering::Relaxed);
    let open_files = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open_files = open_files.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    // SAFETY: the values that own those files are never used or dropped in the child.
    unsafe {
        for file in Vec::<libc::c_int>::from_iter(open_files) {
            if file > libc::STDERR_FILENO && file != socket.as_raw_fd() {
                libc::close(file);
            }
        }
        // What the function prints must stay out of the answer.
        libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGABRT] {
            libc::signal(signal, libc::SIG_DFL);
        }
        // These go to a whole group of processes, and are the parent's to answer.
        for signal in [libc::SIGINT, libc::SIGTERM] {
            libc::signal(signal, libc::SIG_IGN);
        }
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::signal(libc::SIGALRM, end_if_orphaned as *const () as libc::sighandler_t);
        libc::alarm(1);
    }
}
