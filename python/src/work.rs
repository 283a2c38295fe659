//! What a job's thread works with, and how it hands shards to Dask.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use statemill::exhibits::Exhibits;
use statemill::{Context, Error, Message, Part, Progress, Report, Result, Share, SplitJob};
use statemill_runtime::files::Files;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::parts::{Cluster, run_on_cluster};

pub struct Work {
    pub context: Context,
    pub files: Files,
    /// The whole job, with the call's checkpoint, which is claimed already.
    pub share: Share,
    pub(crate) table_and_plot: [Option<PathBuf>; 2],
    /// A `_cluster.Cluster`.
    pub(crate) cluster: Option<Py<PyAny>>,
    pub(crate) mailbox: Mailbox,
}

/// What the job's thread has for the calling one.
#[derive(Clone, Default)]
pub struct Mailbox(Arc<Mutex<Mail>>);

#[derive(Default)]
pub struct Mail {
    pub progress: Option<Progress>,
    pub warnings: Vec<Message>,
    /// What Python code that the job called has raised.
    pub raised: Option<PyErr>,
}

impl Mailbox {
    pub fn open(&self) -> MutexGuard<'_, Mail> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs Python code. What it raises becomes the exception of the call.
    pub fn in_python<T>(&self, code: impl FnOnce(Python) -> PyResult<T>) -> Result<T> {
        Python::attach(code).map_err(|raised| {
            self.open().raised.get_or_insert(raised);
            Error::input("Python raised an exception")
        })
    }
}

/// A job and a share of it, as JSON, on their way to a worker.
pub type Order = (String, String);

impl Work {
    /// Claims the files for the call's table and plot.
    pub fn exhibits(&self) -> Result<Exhibits> {
        let [csv, plot] = &self.table_and_plot;
        Exhibits::new(&self.files, csv.as_deref(), plot.as_deref())
    }

    /// Runs `job` here or on the call's cluster, with the call's checkpoint.
    pub fn split<J: SplitJob + Serialize>(
        &self,
        job: &J,
        input: J::Input<'_>,
    ) -> Result<Report<J::Answer>> {
        let Some(cluster) = &self.cluster else {
            return job.count(&self.context, input, &self.share)?.conclude();
        };
        let (threads, wanted): (u64, Option<u64>) =
            self.mailbox.in_python(|py| cluster.bind(py).call_method0("size")?.extract())?;
        let shards = wanted.filter(|_| !job.is_adaptive()).unwrap_or(job.shards_for(threads));
        let mut dask = Dask { work: self, cluster, job: to_json(job)? };
        let checkpoint = self.share.checkpoint.as_deref();
        let outcome = run_on_cluster::<J::Plan>(&self.context, &mut dask, shards, checkpoint);
        let stopped = self.mailbox.in_python(|py| cluster.call_method0(py, "stop").map(drop));
        outcome.and_then(|report| stopped.map(|()| report))
    }

    /// Carries out on a worker what [`Self::split`] ordered, and returns the part's line.
    pub fn part<J: SplitJob + DeserializeOwned>(
        &self,
        (job, share): &Order,
        input: J::Input<'_>,
    ) -> Result<String> {
        let part = from_json::<J>(job)?.run_part(&self.context, input, &from_json(share)?)?;
        Ok(part.to_string())
    }
}

struct Dask<'a> {
    work: &'a Work,
    cluster: &'a Py<PyAny>,
    job: String,
}

impl Cluster for Dask<'_> {
    fn start(&mut self, shares: Vec<Share>) -> Result<()> {
        let shares = shares.iter().map(to_json).collect::<Result<Vec<_>>>()?;
        self.work
            .mailbox
            .in_python(|py| self.cluster.call_method1(py, "start", (&self.job, shares)).map(drop))
    }

    fn finished(&mut self) -> Result<Vec<Part>> {
        let (lines, warnings): (Vec<String>, Vec<String>) = self
            .work
            .mailbox
            .in_python(|py| self.cluster.bind(py).call_method0("finished")?.extract())?;
        warnings.iter().for_each(|warning| Monitor::of(&self.work.context).warn(warning));
        let mut parts = Vec::new();
        for line in lines {
            parts.extend(Part::read_all("a worker's part", line.as_bytes())?);
        }
        Ok(parts)
    }
}

fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::system)
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        Error::system(format!("a worker cannot read its job: {error}"))
            .with_help("install the same release of statemill on every machine")
    })
}
