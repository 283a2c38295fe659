//! The search of `statemill._native.life`.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use statemill::exhibits::Exhibits;
use statemill::exhibits::soups::{OF_A_SEARCH, Searched};
use statemill::life::{PatternList, Search};
use statemill::{Error, ErrorKind, Result};
use statemill_runtime::files::Files;

use crate::call::Call;
use crate::errors::exception;
use crate::pattern::{Given, Pattern, Source};
use crate::values::{Json, from_keywords};
use crate::work::Order;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Soups>()?;
    add_functions!(module: search, search_part);
    Ok(())
}

/// A list of patterns for a search: a file or a text of several, or each on its own.
#[derive(FromPyObject)]
enum GivenList<'py> {
    Each(Vec<Given<'py>>),
    Several(Given<'py>),
}

/// The same without Python.
enum ListSource {
    Each(Vec<Source>),
    Several(Source),
}

impl GivenList<'_> {
    fn into_source(self) -> PyResult<ListSource> {
        match self {
            Self::Each(all) => all
                .into_iter()
                .map(Given::into_source)
                .collect::<PyResult<_>>()
                .map(ListSource::Each),
            Self::Several(given) => given.into_source().map(ListSource::Several),
        }
    }
}

impl ListSource {
    fn read(self, files: &Files) -> Result<PatternList> {
        let each = match self {
            Self::Several(Source::File(path)) => return PatternList::open(files, &path),
            Self::Several(Source::Text(text)) => {
                return PatternList::read("the patterns", text.as_bytes());
            }
            Self::Several(one) => vec![one],
            Self::Each(each) => each,
        };
        let read = |source: Source| source.read(files, None).map(|(pattern, _)| pattern);
        PatternList::new(&each.into_iter().map(read).collect::<Result<Vec<_>>>()?)
    }
}

/// What makes the soups of a search again.
#[pyclass(frozen, module = "statemill._native.life")]
struct Soups(Search);

#[pymethods]
impl Soups {
    /// The search whose JSON `__reduce__` gave.
    #[new]
    fn unpack(json: &str) -> PyResult<Self> {
        serde_json::from_str(json).map(Self).map_err(|error| exception(Error::input(error)))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (String,))> {
        let json =
            serde_json::to_string(&self.0).map_err(|error| exception(Error::system(error)))?;
        Ok((py.get_type::<Self>(), (json,)))
    }

    /// The search with these keywords and lists.
    #[staticmethod]
    fn of(call: Call, keywords: &Bound<PyDict>, lists: Vec<GivenList>) -> PyResult<Self> {
        let job: Search = from_keywords(keywords)?;
        let lists = lists.into_iter().map(GivenList::into_source).collect::<PyResult<Vec<_>>>()?;
        call.run_here_if(lists.is_empty(), move |work| {
            let lists = lists.into_iter().map(|list| list.read(&work.files));
            Ok(Self(job.with_patterns(lists.collect::<Result<_>>()?)))
        })
    }

    fn get(&self, root: String, index: u64) -> PyResult<Pattern> {
        self.0.clone().with_root(root).soup(index).map(Pattern).map_err(exception)
    }
}

/// If it is interrupted, the exception has the report so far as its `partial`.
#[pyfunction]
fn search(call: Call, soups: &Soups, inputs: Vec<PathBuf>, output: Vec<PathBuf>) -> PyResult<Json> {
    let mut job = soups.0.clone();
    call.run_keeping_partial(move |work, so_far| {
        inputs.iter().try_for_each(|path| work.files.input(path))?;
        let files = Exhibits::by_name(&work.files, &output, OF_A_SEARCH)?;
        job.root = Some(job.root_for(&work.share)?);
        let (report, outcome) = if work.cluster.is_some() {
            (work.split(&job, ())?, Ok(()))
        } else {
            let (counted, outcome) = job.count_until_stopped(&work.context, &work.share)?;
            (counted.conclude()?, outcome)
        };
        match &outcome {
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error.clone()),
            Err(_) => drop(so_far.set(Json::of(&report)?)),
            Ok(()) => {}
        }
        files.save_after(outcome, &Searched(&job, &report.answer))?;
        Json::of(&report)
    })
}

#[pyfunction]
fn search_part(call: Call, order: Order) -> PyResult<String> {
    call.run(move |work| work.part::<Search>(&order, ()))
}
