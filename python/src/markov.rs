//! `statemill._native.markov`.

use std::collections::HashMap;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use statemill::exhibits::Exhibits;
use statemill::exhibits::markov::{Distribution, StudyTable, prepare_direct};
use statemill::markov::{
    Chain, Check, Describe, DirectResult, DirectSimulation, Opener, Point, Question, Race, Reading,
    Simulation, SimulationResult, Solve, Source, Walk,
};
use statemill::{Context, Error, Job, Report, Result};
use statemill_runtime::monitor::Monitor;

use crate::call::Call;
use crate::values::Json;
use crate::work::{Order, Work};

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Loaded>()?;
    module.add_function(wrap_pyfunction!(load, module)?)?;
    module.add_function(wrap_pyfunction!(amend, module)?)?;
    module.add_function(wrap_pyfunction!(build, module)?)?;
    module.add_function(wrap_pyfunction!(states, module)?)?;
    module.add_function(wrap_pyfunction!(solve, module)?)?;
    module.add_function(wrap_pyfunction!(simulate, module)?)?;
    module.add_function(wrap_pyfunction!(simulate_part, module)?)?;
    module.add_function(wrap_pyfunction!(check, module)?)?;
    module.add_function(wrap_pyfunction!(describe, module)?)?;
    module.add_function(wrap_pyfunction!(walk, module)?)?;
    module.add_function(wrap_pyfunction!(race, module)?)
}

/// The contents of files, by their names.
type Copies = HashMap<PathBuf, Vec<u8>>;

/// A source, and what it was read from.
#[pyclass(frozen, from_py_object, module = "statemill._native.markov")]
#[derive(Clone)]
struct Loaded {
    source: Source,
    /// No output may replace these.
    paths: Vec<PathBuf>,
    /// What another process needs to read it again, if that was asked for.
    copies: Arc<Copies>,
    /// Whether the chain's warnings have been given.
    has_warned: bool,
}

/// Opens the files that Python holds, and else those on the disk.
struct Shelf<'a> {
    work: &'a Work,
    /// Whether to keep a copy of each.
    keeps: bool,
    opened: Mutex<(Vec<PathBuf>, Copies)>,
}

impl Opener for Shelf<'_> {
    fn open(&self, path: &Path) -> Result<(String, Box<dyn Read + Send>)> {
        let (paths, copies) = &mut *self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bytes) = copies.get(path) {
            return Ok((path.display().to_string(), Box::new(Cursor::new(bytes.clone()))));
        }
        let (name, mut contents) = self.work.files.open(path)?;
        paths.push(std::path::absolute(path)?);
        if !self.keeps {
            return Ok((name, contents));
        }
        let mut bytes = Vec::new();
        contents.read_to_end(&mut bytes).map_err(|error| Error::from(error).at(&name))?;
        copies.insert(path.into(), bytes.clone());
        Ok((name, Box::new(Cursor::new(bytes))))
    }

    fn has(&self, path: &Path) -> bool {
        let opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        opened.1.contains_key(path) || path.is_file()
    }
}

impl Shelf<'_> {
    fn into_loaded(self, source: Source, has_warned: bool) -> Loaded {
        let (paths, copies) = self.opened.into_inner().unwrap_or_else(PoisonError::into_inner);
        Loaded { source, paths, copies: copies.into(), has_warned }
    }
}

#[pymethods]
impl Loaded {
    fn copies<'py>(&self, py: Python<'py>) -> HashMap<&Path, Bound<'py, PyBytes>> {
        self.copies.iter().map(|(path, bytes)| (&**path, PyBytes::new(py, bytes))).collect()
    }

    /// Whether some constant has a list or a range.
    fn is_study(&self) -> bool {
        self.source.varied().next().is_some()
    }
}

impl Loaded {
    fn claim(&self, work: &Work) -> Result<()> {
        self.paths.iter().try_for_each(|path| work.files.input(path))
    }

    fn chain(&mut self, work: &Work) -> Result<Chain> {
        self.chain_in(work, &work.context)
    }

    fn chain_for_trials(&mut self, work: &Work) -> Result<Chain> {
        Source::suggesting_direct(&work.context, |context| self.chain_in(work, context))
    }

    fn chain_in(&mut self, work: &Work, context: &Context) -> Result<Chain> {
        self.claim(work)?;
        let chain = self.source.chain(context)?;
        if !std::mem::replace(&mut self.has_warned, true) {
            chain.warnings().iter().for_each(|warning| Monitor::of(context).warn(warning));
        }
        Ok(chain)
    }

    fn warn_of_reading(&self, work: &Work) {
        let warnings = self.source.warnings().iter().filter(|_| !self.has_warned);
        warnings.for_each(|warning| Monitor::of(&work.context).warn(warning));
    }

    fn choose_rewards(&self, question: &mut Question) {
        question.rewards = self.source.rewards().map(String::from);
    }
}

/// A matrix's entries: rows, columns and numbers, and their texts if they are fractions.
type Entries<'py> = (
    PyReadonlyArray1<'py, usize>,
    PyReadonlyArray1<'py, usize>,
    PyReadonlyArray1<'py, f64>,
    Vec<String>,
);

/// What `markov._given` makes of a chain.
#[derive(FromPyObject)]
enum Given<'py> {
    Numbered(usize, Entries<'py>),
    Labelled(Vec<String>, Vec<String>, Entries<'py>),
    File(PathBuf),
}

type Load = Box<dyn FnOnce(&Shelf, &Reading, [bool; 2]) -> Result<Source> + Send>;

impl Given<'_> {
    fn into_load(self) -> Load {
        let owned = |(rows, columns, numbers, texts): Entries| {
            let places = rows.as_array().into_iter().zip(columns.as_array());
            let entries = places
                .zip(numbers.as_array())
                .map(|((&row, &column), &number)| (row, column, number));
            (Vec::from_iter(entries), texts)
        };
        match self {
            Self::File(path) => Box::new(move |shelf, reading, [has_labels, has_rewards]| {
                Source::open(shelf, &path, reading, has_labels, has_rewards)
            }),
            Self::Numbered(states, entries) => {
                let (entries, _) = owned(entries);
                Box::new(move |_, reading, _| {
                    Chain::from_entries(states, entries, reading).map(Source::from)
                })
            }
            Self::Labelled(rows, columns, entries) => {
                let (entries, texts) = owned(entries);
                Box::new(move |_, reading, _| {
                    let [rows, columns] = [&rows, &columns]
                        .map(|names| Vec::from_iter(names.iter().map(String::as_str)));
                    let texts = texts.iter().map(String::as_str).chain(std::iter::repeat(""));
                    let entries = entries
                        .into_iter()
                        .zip(texts)
                        .map(|((row, column, number), text)| (row, column, number, text));
                    Chain::from_labelled_entries(&rows, &columns, entries, reading)
                        .map(Source::from)
                })
            }
        }
    }
}

/// `amendments` says whether labels and rewards will follow.
#[pyfunction]
fn load(
    call: Call,
    keywords: &Bound<PyDict>,
    given: Given,
    amendments: [bool; 2],
    copies: Copies,
    keeps: bool,
) -> PyResult<Loaded> {
    let reading: Reading = call.job(keywords)?;
    let load = given.into_load();
    call.run(move |work| {
        let shelf = Shelf { work, keeps, opened: Mutex::new((Vec::new(), copies)) };
        let source = load(&shelf, &reading, amendments)?;
        Ok(shelf.into_loaded(source, false))
    })
}

/// Constants, a file of labels, names or files of rewards, and rewards by state.
type Amendment = (Vec<(String, String)>, Option<PathBuf>, Vec<String>, Option<Vec<(String, f64)>>);

#[pyfunction]
fn amend(call: Call, loaded: Loaded, amendment: Amendment, keeps: bool) -> PyResult<Loaded> {
    let (constants, labels, named_rewards, listed_rewards) = amendment;
    call.run(move |work| {
        let Loaded { mut source, paths, copies, has_warned } = loaded;
        let copies = if keeps { Arc::unwrap_or_clone(copies) } else { Copies::new() };
        let shelf = Shelf { work, keeps, opened: Mutex::new((paths, copies)) };
        constants.iter().for_each(|(name, value)| source.set_constant(name, value));
        labels.iter().try_for_each(|path| source.open_labels(&shelf, path))?;
        source.open_rewards(&shelf, &named_rewards)?;
        listed_rewards.iter().try_for_each(|rewards| source.set_rewards("the rewards", rewards))?;
        Ok(shelf.into_loaded(source, has_warned))
    })
}

/// The same with its states, which it keeps; their number, that of its transitions, and whether it has rates.
#[pyfunction]
fn build(call: Call, mut loaded: Loaded) -> PyResult<(Loaded, usize, usize, bool)> {
    call.run(move |work| {
        let chain = loaded.chain(work)?;
        Ok((loaded, chain.states().len(), chain.transitions(), chain.is_continuous()))
    })
}

#[pyfunction]
fn states(call: Call, mut loaded: Loaded) -> PyResult<Vec<String>> {
    call.run(move |work| {
        Ok(loaded.source.chain(&work.context)?.states().map(String::from).collect())
    })
}

type Outputs = (Option<PathBuf>, Option<PathBuf>);

fn exhibits(work: &Work, (csv, plot): &Outputs) -> Result<Exhibits> {
    Exhibits::new(&work.files, csv.as_deref(), plot.as_deref())
}

#[pyfunction]
fn solve(
    call: Call,
    keywords: &Bound<PyDict>,
    mut loaded: Loaded,
    within: Option<String>,
    outputs: Outputs,
) -> PyResult<Json> {
    let mut job: Solve = call.job(keywords)?;
    loaded.choose_rewards(&mut job.question);
    call.run(move |work| {
        within.iter().try_for_each(|within| job.set_within(within))?;
        let exhibits = exhibits(work, &outputs)?;
        let mut table = StudyTable::over_horizons(&job, &exhibits)?;
        let Report { answer, run, .. } = job.run_each(&work.context, &loaded.chain(work)?)?;
        answer.iter().for_each(|solution| table.add_solution(solution));
        table.save(&exhibits, Ok(()))?;
        Json::of(&Vec::from_iter(answer.iter().map(|solution| Report::new(solution, run.clone()))))
    })
}

/// Properties, a file of more, and whether a direct simulation was asked for.
type Asked = (Vec<String>, Option<PathBuf>, bool);

#[pyfunction]
fn simulate(
    call: Call,
    keywords: &Bound<PyDict>,
    tracing: &Bound<PyDict>,
    loaded: Loaded,
    asked: Asked,
    outputs: Outputs,
) -> PyResult<Json> {
    let (inline, file, is_direct) = asked;
    let mut job = DirectSimulation::new(call.seeded_job(keywords)?);
    job.trace = call.job(tracing)?;
    let has_trials = keywords.contains("trials")?;
    loaded.choose_rewards(&mut job.simulation.question);
    inline.iter().for_each(|property| job.add_property(property));
    call.run(move |work| {
        if let Some(path) = file {
            let (name, contents) = work.files.open(&path)?;
            job.read_properties(&name, contents)?;
        }
        if !has_trials {
            job.simulation.trials = job.default_trials();
        }
        let exhibits = exhibits(work, &outputs)?;
        loaded.claim(work)?;
        loaded.source.require_one_chain_for(&work.share)?;
        if is_direct || job.is_needed_for(&loaded.source) {
            Json::of(&simulate_directly(work, job, loaded, &exhibits)?)
        } else {
            Json::of(&walk_table(work, job.simulation, loaded, &exhibits)?)
        }
    })
}

fn walk_table(
    work: &Work,
    mut job: Simulation,
    mut loaded: Loaded,
    exhibits: &Exhibits,
) -> Result<Vec<Point<SimulationResult>>> {
    if !loaded.is_study() {
        let chain = loaded.chain_for_trials(work)?;
        job.distribution |= exhibits.any();
        let report = work.split(&job, &chain)?;
        if exhibits.any() {
            exhibits.save(&Distribution::new(&work.context, &chain, &job, &report.answer)?)?;
        }
        return Ok(vec![Point::new(&[], report)]);
    }
    let mut table = StudyTable::over_constants(&loaded.source, exhibits)?;
    let mut points = Vec::new();
    let outcome = Source::suggesting_direct(&work.context, |building| {
        loaded.source.for_each_chain(building, |constants, chain| {
            let report = job.run(&work.context, chain)?;
            table.add_simulation(constants, &job, &report.answer);
            points.push(Point::new(constants, report));
            Ok(())
        })
    });
    table.save(exhibits, outcome).map(|()| points)
}

fn simulate_directly(
    work: &Work,
    mut job: DirectSimulation,
    mut loaded: Loaded,
    exhibits: &Exhibits,
) -> Result<Vec<Point<DirectResult>>> {
    prepare_direct(&mut job, &loaded.source, exhibits)?;
    loaded.warn_of_reading(work);
    if !loaded.is_study() {
        let report = work.split(&job, &loaded.source)?;
        exhibits.save(&report.answer)?;
        return Ok(vec![Point::new(&[], report)]);
    }
    let mut table = StudyTable::over_constants(&loaded.source, exhibits)?;
    let mut points = Vec::new();
    let outcome = loaded.source.for_each_setting(|constants, source| {
        let report = job.run(&work.context, source)?;
        for estimate in &report.answer.estimates {
            table.add_simulation(constants, &job.simulation, estimate);
        }
        points.push(Point::new(constants, report));
        Ok(())
    });
    table.save(exhibits, outcome).map(|()| points)
}

#[pyfunction]
fn simulate_part(
    call: Call,
    order: Order,
    mut loaded: Loaded,
    is_direct: bool,
) -> PyResult<String> {
    call.run(move |work| match is_direct {
        true => work.part::<DirectSimulation>(&order, &loaded.source),
        false => work.part::<Simulation>(&order, &loaded.source.chain(&work.context)?),
    })
}

#[pyfunction]
fn check(
    call: Call,
    keywords: &Bound<PyDict>,
    mut loaded: Loaded,
    inline: Vec<String>,
    file: Option<PathBuf>,
    outputs: Outputs,
) -> PyResult<Json> {
    let mut job: Check = call.job(keywords)?;
    inline.iter().for_each(|property| job.add_property(property));
    call.run(move |work| {
        if let Some(path) = file {
            let (name, contents) = work.files.open(&path)?;
            job.read_properties(&name, contents)?;
        }
        job.validate()?;
        loaded.claim(work)?;
        let exhibits = exhibits(work, &outputs)?;
        let mut table = StudyTable::over_constants(&loaded.source, &exhibits)?;
        let mut points = Vec::new();
        let mut visit = |constants: &[_], chain: &Chain| {
            job.for_each(&work.context, chain, |report| {
                table.add_check(constants, &report.answer);
                points.push(Point::new(constants, report));
                Ok(())
            })
        };
        let outcome = match loaded.is_study() {
            true => loaded.source.for_each_chain(&work.context, visit),
            false => visit(&[], &loaded.chain(work)?),
        };
        table.save(&exhibits, outcome)?;
        Json::of(&points)
    })
}

#[pyfunction]
fn describe(
    call: Call,
    keywords: &Bound<PyDict>,
    mut loaded: Loaded,
    dot: Option<PathBuf>,
) -> PyResult<Json> {
    let job: Describe = call.job(keywords)?;
    call.run(move |work| {
        let dot = work.files.optional_output(dot.as_deref(), &["dot", "gv"])?;
        let chain = loaded.chain(work)?;
        dot.iter().try_for_each(|dot| dot.write(|target| chain.write_dot(target)))?;
        Json::of(&job.run(&work.context, &chain)?)
    })
}

#[pyfunction]
fn walk(
    call: Call,
    keywords: &Bound<PyDict>,
    mut loaded: Loaded,
    is_direct: bool,
) -> PyResult<Json> {
    let mut job: Walk = call.seeded_job(keywords)?;
    loaded.choose_rewards(&mut job.question);
    call.run(move |work| {
        let Report { answer, run, .. } = if is_direct || job.must_be_direct_for(&loaded.source) {
            loaded.warn_of_reading(work);
            job.run_directly(&work.context, &loaded.source)?
        } else {
            job.run(&work.context, &loaded.chain_for_trials(work)?)?
        };
        // An exception would lose the path that shows the way to the fault.
        answer.fault().iter().for_each(|fault| Monitor::of(&work.context).warn(fault.unspelled()));
        let paths = answer.to_vec()?;
        Json::of(&Vec::from_iter(paths.iter().map(|path| Report::new(path, run.clone()))))
    })
}

#[pyfunction]
fn race(call: Call, keywords: &Bound<PyDict>, mut loaded: Loaded) -> PyResult<Json> {
    let mut job: Race = call.seeded_job(keywords)?;
    loaded.choose_rewards(&mut job.question);
    call.run(move |work| Json::of(&job.run(&work.context, &loaded.chain(work)?)?))
}
