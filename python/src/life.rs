//! `statemill._native.life`.

use std::path::PathBuf;
use std::sync::Mutex;

use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use statemill::exhibits::life::{Recording, Wishes, write_png};
use statemill::exhibits::soups::CensusFiles;
use statemill::life::{Census, Evolution, Identify, Pattern, Search, Universe};
use statemill::{Context, Device, Error, Job, Result};
use statemill_runtime::monitor::Monitor;

use crate::call::Call;
use crate::errors::exception;
use crate::values::Json;
use crate::work::{Order, Work};

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Cells>()?;
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(census, module)?)?;
    module.add_function(wrap_pyfunction!(search, module)?)?;
    module.add_function(wrap_pyfunction!(search_part, module)?)?;
    module.add_function(wrap_pyfunction!(identify, module)?)
}

/// The cells at the end of a run. They stay where they are until Python asks for them.
#[pyclass(frozen, module = "statemill._native.life")]
struct Cells(Mutex<Universe>);

impl Cells {
    fn with_universe<T: Send>(
        &self,
        py: Python,
        look: impl FnOnce(&mut Universe) -> Result<T> + Send,
    ) -> PyResult<T> {
        py.detach(|| look(&mut *self.0.lock().map_err(Error::system)?)).map_err(exception)
    }
}

#[pymethods]
impl Cells {
    /// The cells that `__reduce__` packed.
    #[new]
    fn unpack(py: Python, packed: &[u8]) -> PyResult<Self> {
        // They are only looked at, which needs no threads and no second grid.
        let context = Context::new().with_device(Device::Reference);
        let universe =
            || Universe::new(&context, &Evolution::new(Pattern::from_packed(packed)?, 0));
        py.detach(universe).map(|universe| Self(universe.into())).map_err(exception)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (Vec<u8>,))> {
        let packed = self.with_universe(py, |universe| universe.pattern()?.to_packed())?;
        Ok((py.get_type::<Self>(), (packed,)))
    }

    fn same_as(&self, py: Python, other: &Self) -> PyResult<bool> {
        let others = other.with_universe(py, Universe::pattern)?;
        self.with_universe(py, |universe| universe.pattern()?.has_same_cells(&others))
    }

    fn origin(&self, py: Python) -> PyResult<(i128, i128)> {
        self.with_universe(py, Universe::area).map(|area| (area.x, area.y))
    }

    fn states<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<u8>>> {
        let area = self.with_universe(py, Universe::area)?;
        Pattern::states_len(area).map_err(exception)?;
        // NumPy asks for huge pages, which spares a large array most of its page faults.
        let zeros = py.import("numpy")?.call_method1("zeros", ((area.height, area.width), "u1"))?;
        let array = zeros.cast_into::<PyArray2<u8>>()?;
        let mut writable = array.readwrite();
        let states = writable.as_slice_mut()?;
        self.with_universe(py, |universe| universe.pattern()?.read_states(area, states))?;
        Ok(array)
    }

    fn png(&self, py: Python, size: [u16; 2]) -> PyResult<Vec<u8>> {
        let mut png = Vec::new();
        self.with_universe(py, |universe| write_png(universe, size, &mut png)).map(|()| png)
    }
}

/// What `life._start` makes of a pattern.
#[derive(FromPyObject)]
enum Given<'py> {
    Run(Bound<'py, Cells>),
    /// In C order.
    States(PyReadonlyArray2<'py, u8>),
    File(PathBuf),
    #[pyo3(from_item_all)]
    Soup {
        soup: String,
        symmetry: String,
    },
    #[pyo3(from_item_all)]
    Object {
        apgcode: String,
    },
}

/// A job, and the file that its pattern has yet to be read from.
struct Start {
    job: Evolution,
    file: Option<PathBuf>,
    /// The rule for a pattern, which may have the rule's file in it or beside it.
    rule: Option<String>,
}

impl Start {
    fn new(call: &Call, keywords: &Bound<PyDict>, pattern: Option<Given>) -> PyResult<Self> {
        let rule = keywords.get_item("rule")?.filter(|_| pattern.is_some());
        let rule: Option<String> = rule.and_then(|rule| rule.extract().ok());
        if rule.is_some() {
            keywords.del_item("rule")?;
        }
        let job: Evolution =
            if pattern.is_some() { call.job(keywords) } else { call.seeded_job(keywords) }?;
        let pattern = match pattern {
            None => return Ok(Self { job, file: None, rule }),
            Some(Given::File(path)) => return Ok(Self { job, file: Some(path), rule }),
            Some(Given::Run(run)) => run.get().with_universe(call.py(), Universe::pattern)?,
            Some(Given::Soup { soup, symmetry }) => (symmetry.parse())
                .and_then(|symmetry| Pattern::from_soup(&soup, symmetry))
                .map_err(exception)?,
            Some(Given::Object { apgcode }) => {
                Pattern::from_apgcode(&apgcode).map_err(exception)?
            }
            Some(Given::States(states)) => {
                Pattern::from_states(states.shape()[1], states.as_slice()?).map_err(exception)?
            }
        };
        Ok(Self { job: job.with_pattern(pattern), file: None, rule })
    }

    fn into_job(self, work: &Work) -> Result<Evolution> {
        let mut job = self.job;
        if let Some(path) = self.file {
            let (name, source) = work.files.open(&path)?;
            let pattern = Pattern::read(&name, source)?;
            pattern.warnings().iter().for_each(|warning| Monitor::of(&work.context).warn(warning));
            job = job.with_pattern(pattern);
        }
        if let (Some(rule), Some(pattern)) = (self.rule, job.pattern()) {
            job.rule = Some(pattern.find_rule(&rule)?);
        }
        Ok(job)
    }
}

/// What a run is to save, with the fields of its history and its film.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Saving<'py> {
    output: Vec<PathBuf>,
    population: Vec<PathBuf>,
    history: Bound<'py, PyDict>,
    film: Bound<'py, PyDict>,
}

#[pyfunction]
fn run(
    call: Call,
    keywords: &Bound<PyDict>,
    pattern: Option<Given>,
    saving: Saving,
) -> PyResult<(Json, Cells)> {
    let start = Start::new(&call, keywords, pattern)?;
    let history = call.job(&saving.history)?;
    let film = call.job(&saving.film)?;
    let Saving { output, population, .. } = saving;
    call.run(move |work| {
        let checkpoint = work.share.checkpoint.as_deref();
        let wishes = Wishes { output: &output, population: &population, checkpoint, history, film };
        let recording = Recording::new(&work.files, wishes)?;
        let mut end = None;
        recording.run(&work.context, &start.into_job(work)?, drop, |report, universe| {
            end = Some((Json::of(&report)?, Cells(universe.into())));
            Ok(())
        })?;
        Ok(end.expect("a run that succeeds is concluded"))
    })
}

#[pyfunction]
fn identify(
    call: Call,
    keywords: &Bound<PyDict>,
    pattern: Option<Given>,
    search: &Bound<PyDict>,
) -> PyResult<Json> {
    let start = Start::new(&call, keywords, pattern)?;
    let search: Identify = call.job(search)?;
    call.run(move |work| Json::of(&search.run(&work.context, &start.into_job(work)?)?))
}

#[pyfunction]
fn census(
    call: Call,
    keywords: &Bound<PyDict>,
    pattern: Option<Given>,
    own: &Bound<PyDict>,
    output: Vec<PathBuf>,
) -> PyResult<Json> {
    let start = Start::new(&call, keywords, pattern)?;
    let job: Census = call.job(own)?;
    call.run(move |work| {
        let files = CensusFiles::new(&work.files, &output)?;
        let report = job.run(&work.context, &start.into_job(work)?)?;
        files.save(&report.answer)?;
        Json::of(&report)
    })
}

#[pyfunction]
fn search(call: Call, keywords: &Bound<PyDict>, output: Vec<PathBuf>) -> PyResult<Json> {
    let mut job: Search = call.job(keywords)?;
    call.run(move |work| {
        let files = CensusFiles::new(&work.files, &output)?;
        job.root = Some(job.root_for(&work.share)?);
        let report = work.split(&job, ())?;
        files.save(&report.answer)?;
        Json::of(&report)
    })
}

#[pyfunction]
fn search_part(call: Call, order: Order) -> PyResult<String> {
    call.run(move |work| work.part::<Search>(&order, ()))
}
