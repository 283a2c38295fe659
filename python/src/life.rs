//! `statemill._native.life`.

use std::path::PathBuf;
use std::sync::Mutex;

use numpy::PyArray2;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use statemill::exhibits::{Exhibits, TABLE_OR_PAGE, TABLE_OR_PLOT};
use statemill::life::{self, Census, Ending, Evolution, Film, Identify, Recording, Universe};
use statemill::{Context, Device, Error, Job, Result};
use statemill_runtime::files::Files;
use statemill_runtime::monitor::Monitor;

use crate::call::Call;
use crate::errors::exception;
use crate::pattern::{Given, Pattern, Source, states};
use crate::values::{Json, from_keywords};

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Cells>()?;
    module.add_class::<Pattern>()?;
    add_functions!(module: pattern, run, census, identify);
    crate::soups::register(module)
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
        Self::of(py, &Pattern::unpack(py, packed)?)
    }

    #[staticmethod]
    fn of(py: Python, pattern: &Pattern) -> PyResult<Self> {
        // They are only looked at, which needs no threads and no second grid.
        let context = Context::new().with_device(Device::Reference);
        let universe = || Universe::new(&context, &Evolution::new(pattern.0.clone(), 0));
        py.detach(universe).map(|universe| Self(universe.into())).map_err(exception)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (Vec<u8>,))> {
        let packed = self.with_universe(py, |universe| universe.pattern()?.to_packed())?;
        Ok((py.get_type::<Self>(), (packed,)))
    }

    fn pattern(&self, py: Python) -> PyResult<Pattern> {
        self.with_universe(py, Universe::pattern).map(Pattern)
    }

    fn origin(&self, py: Python) -> PyResult<(i128, i128)> {
        self.with_universe(py, Universe::area).map(|area| (area.x, area.y))
    }

    fn states<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<u8>>> {
        states(py, &self.pattern(py)?.0, self.with_universe(py, Universe::area)?)
    }

    fn png(&self, py: Python, size: [u16; 2]) -> PyResult<Vec<u8>> {
        let film = Film::default().with_picture_size(size);
        let mut png = Vec::new();
        self.with_universe(py, |universe| film.still(universe)?.write_png(&mut png)).map(|()| png)
    }
}

/// A job, and the pattern and the rule that it has yet to read.
struct Start {
    job: Evolution,
    source: Option<Source>,
    rule: Option<String>,
}

impl Start {
    fn new(call: &Call, keywords: &Bound<PyDict>, pattern: Option<Given>) -> PyResult<Self> {
        let Some(pattern) = pattern else {
            return Ok(Self { job: call.seeded_job(keywords)?, source: None, rule: None });
        };
        let rule: Option<String> = keywords.get_item("rule")?.and_then(|rule| rule.extract().ok());
        if rule.is_some() {
            keywords.del_item("rule")?;
        }
        let source = pattern.into_source()?;
        let is_brief = source.is_brief(rule.as_deref());
        let start = Self { job: from_keywords(keywords)?, source: Some(source), rule };
        if !is_brief {
            return Ok(start);
        }
        let job = start.into_job(&Files::default()).map_err(exception)?;
        Ok(Self { job, source: None, rule: None })
    }

    fn into_job(self, files: &Files) -> Result<Evolution> {
        let Self { mut job, source: Some(source), rule } = self else { return Ok(self.job) };
        let (pattern, rule) = source.read(files, rule.as_deref())?;
        job.rule = rule.or(job.rule);
        Ok(job.with_pattern(pattern))
    }
}

#[pyfunction]
fn pattern(call: Call, given: Given, rule: Option<String>) -> PyResult<Pattern> {
    let source = given.into_source()?;
    call.run_here_if(source.is_brief(rule.as_deref()), move |work| {
        let (pattern, rule) = source.read(&work.files, rule.as_deref())?;
        Monitor::of(&work.context).note_all(pattern.warnings());
        let pattern = rule.into_iter().fold(pattern, life::Pattern::with_rule);
        // From here on it has a position, so that equal patterns run alike.
        pattern.rule().and_then(|_| pattern.shift(0, 0)).map(Pattern)
    })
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

/// The report, the counts of the population if any were asked for, and the cells.
#[pyfunction]
fn run(
    call: Call,
    keywords: &Bound<PyDict>,
    pattern: Option<Given>,
    saving: Saving,
) -> PyResult<(Json, Option<Json>, Cells)> {
    let start = Start::new(&call, keywords, pattern)?;
    let is_counted = !saving.history.is_empty() || !saving.population.is_empty();
    let history = is_counted.then(|| from_keywords(&saving.history)).transpose()?;
    let film = if saving.film.is_empty() { Film::default() } else { from_keywords(&saving.film)? };
    let Saving { output, population, .. } = saving;
    let is_brief = output.is_empty() && population.is_empty() && start.job.is_brief();
    call.run_here_if(is_brief && start.source.is_none(), move |work| {
        let checkpoint = work.share.checkpoint.as_deref();
        let recording = Recording::new(&work.files, &output, checkpoint, history, film)?;
        let populations = Exhibits::by_name(&work.files, &population, TABLE_OR_PLOT)?;
        let mut end = None;
        recording.run(&work.context, &start.into_job(&work.files)?, drop, |ending| {
            let Ending { report, universe, outcome } = ending;
            populations.save_after(outcome, &report.answer)?;
            let counts = is_counted.then(|| Json::of(&report.answer.counts)).transpose()?;
            end = Some((Json::of(&report.map(|it| it.end))?, counts, Cells(universe.into())));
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
    let search: Identify = from_keywords(search)?;
    call.run(move |work| Json::of(&search.run(&work.context, &start.into_job(&work.files)?)?))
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
    let job: Census = from_keywords(own)?;
    call.run(move |work| {
        let files = Exhibits::by_name(&work.files, &output, TABLE_OR_PAGE)?;
        let report = job.run(&work.context, &start.into_job(&work.files)?)?;
        files.save(&report.answer)?;
        Json::of(&report)
    })
}
