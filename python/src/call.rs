//! One call from Python: its job runs on a thread of its own, since only the calling one hears
//! signals, shows progress and issues warnings.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::de::DeserializeOwned;
use statemill::{ErrorKind, Result, Share};
use statemill_runtime::files::Files;
use statemill_runtime::message::Spelling;
use statemill_runtime::text::printable;

use crate::contexts::Settings;
use crate::errors::exception;
use crate::logging;
use crate::values::{Json, from_keywords};
use crate::work::{Mailbox, Work};

const POLL: Duration = Duration::from_millis(50);
/// As much as a main thread has, for the parsers' deepest nesting.
const STACK_BYTES: usize = 8 << 20;

/// A `_call.Call`.
pub struct Call<'py> {
    object: Bound<'py, PyAny>,
    settings: Settings,
    share: Share,
}

impl<'py> FromPyObject<'_, 'py> for Call<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let settings: Settings = from_keywords(&object.getattr(intern!(object.py(), "settings"))?)?;
        if settings.threads == Some(0) {
            return Err(PyValueError::new_err("threads must be at least 1"));
        }
        let mut share = Share::default();
        share.checkpoint =
            object.getattr(intern!(object.py(), "checkpoint"))?.extract::<Option<PathBuf>>()?;
        Ok(Self { object: object.to_owned(), settings, share })
    }
}

impl<'py> Call<'py> {
    pub fn py(&self) -> Python<'py> {
        self.object.py()
    }

    /// The job whose fields `keywords` has. Without a seed of its own it gets the checkpoint's, or a new one.
    pub fn seeded_job<J: DeserializeOwned>(&self, keywords: &Bound<PyDict>) -> PyResult<J> {
        if !keywords.contains("seed")? {
            keywords.set_item("seed", self.share.seed(None).map_err(exception)?)?;
        }
        from_keywords(keywords)
    }

    pub fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Work) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let cancel = Arc::new(AtomicBool::new(false));
        let mailbox = Mailbox::default();
        let work = self.work(&cancel, &mailbox)?;
        let (sender, receiver) = mpsc::channel::<()>();
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let _hangs_up_at_the_end = sender;
            work.share.checkpoint.iter().try_for_each(|path| work.files.checkpoint(path))?;
            job(&work)
        })?;
        let receiver = Mutex::new(receiver);
        let is_running = || {
            let heard = receiver.lock().map(|receiver| receiver.recv_timeout(POLL));
            matches!(heard, Ok(Err(mpsc::RecvTimeoutError::Timeout)))
        };
        let mut raised = Ok(());
        let mut has_ended = true;
        while self.py().detach(is_running) {
            let heard = self.py().check_signals();
            if raised.is_ok() {
                raised = heard.and_then(|()| self.deliver(&mailbox));
                cancel.store(raised.is_err(), Ordering::Relaxed);
            } else if heard.is_err() {
                // A second signal leaves behind a job that cannot stop, as in a read from a pipe.
                has_ended = false;
                break;
            }
        }
        self.object.call_method0("end")?;
        if let Err(raised) = raised {
            // The job's own error says what became of its files.
            if has_ended
                && let Ok(Err(error)) = self.py().detach(|| thread.join())
                && error.help().is_some()
            {
                raised
                    .add_note(self.py(), printable(&error.spelled(Spelling::Keywords)).as_ref())?;
            }
            return Err(raised);
        }
        let outcome = self.py().detach(|| thread.join());
        self.finish(&mailbox, outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }

    /// As [`Self::run`]. What the job leaves in its second argument becomes the `partial` of the
    /// exception, if there is one.
    pub fn run_keeping_partial(
        &self,
        job: impl FnOnce(&Work, &OnceLock<Json>) -> Result<Json> + Send + 'static,
    ) -> PyResult<Json> {
        let partial = Arc::new(OnceLock::new());
        let so_far = partial.clone();
        let outcome = self.run(move |work| job(work, &so_far));
        let partial = Arc::into_inner(partial).and_then(OnceLock::into_inner);
        if let (Err(raised), Some(report)) = (&outcome, partial) {
            raised.value(self.py()).setattr("partial", report)?;
        }
        outcome
    }

    /// As [`Self::run`]. A job that `is_brief` runs on this thread and hears no signal, since
    /// starting another would take longer than the job.
    pub fn run_here_if<T: Send + 'static>(
        &self,
        is_brief: bool,
        job: impl FnOnce(&Work) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        if !is_brief || self.share.checkpoint.is_some() {
            return self.run(job);
        }
        let mailbox = Mailbox::default();
        let work = self.work(&Arc::default(), &mailbox)?;
        self.finish(&mailbox, self.py().detach(|| job(&work)))
    }

    fn finish<T>(&self, mailbox: &Mailbox, outcome: Result<T>) -> PyResult<T> {
        self.warn(mailbox)?;
        outcome.map_err(|error| {
            if error.kind() == ErrorKind::System {
                self.settings.close_context();
            }
            mailbox.open().raised.take().unwrap_or_else(|| exception(error))
        })
    }

    fn work(&self, cancel: &Arc<AtomicBool>, mailbox: &Mailbox) -> PyResult<Work> {
        logging::follow_level(self.py())?;
        let [for_progress, for_warnings] = [mailbox; 2].map(Mailbox::clone);
        let context = (self.settings.context())
            .keeping_notes()
            .with_cancel_flag(cancel.clone())
            .with_progress(move |progress| for_progress.open().progress = Some(progress))
            .with_warnings(move |warning| for_warnings.open().warnings.push(warning));
        let cluster = self.object.getattr(intern!(self.py(), "cluster"))?;
        Ok(Work {
            context,
            files: Files::default(),
            share: self.share.clone(),
            table_and_plot: self.object.getattr(intern!(self.py(), "exhibits"))?.extract()?,
            cluster: (!cluster.is_none()).then(|| cluster.unbind()),
            mailbox: mailbox.clone(),
        })
    }

    fn warn(&self, mailbox: &Mailbox) -> PyResult<()> {
        let warnings = std::mem::take(&mut mailbox.open().warnings);
        for warning in warnings {
            self.object.call_method1("warn", (printable(&warning.spelled(Spelling::Keywords)),))?;
        }
        Ok(())
    }

    fn deliver(&self, mailbox: &Mailbox) -> PyResult<()> {
        self.warn(mailbox)?;
        let progress = mailbox.open().progress.take();
        let progress = progress.map(|progress| (progress.done, progress.total, progress.unit));
        self.object.call_method1("watch", (progress,)).map(drop)
    }
}
