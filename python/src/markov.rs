//! `statemill._native.markov`.

use std::collections::HashMap;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict};
use statemill::exhibits::markov::{SimulationExhibits, StudyTable};
use statemill::markov::{
    Chain, Check, Describe, Fitting, Opener, Point, Policy, Question, Race, Reading, Simulation,
    Solve, Source, Study, Trace, Walk,
};
use statemill::{Error, Job, Result};
use statemill_runtime::memory;
use statemill_runtime::monitor::Monitor;

use crate::call::Call;
use crate::plot::KeptChart;
use crate::values::{Json, from_keywords};
use crate::work::{Order, Work};

/// About what a walk takes once it is Python's objects.
const BYTES_PER_STATE: usize = 64;
const BYTES_PER_PATH: usize = 512;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Loaded>()?;
    add_functions!(module: load, amend, build, states, entries);
    add_functions!(module: solve, simulate, simulate_part, check, describe, walk, race, fit);
    Ok(())
}

/// The contents of files, by their names.
type Copies = HashMap<PathBuf, Vec<u8>>;

/// A source, and what it was read from.
#[pyclass(frozen, from_py_object, module = "statemill._native.markov")]
#[derive(Clone)]
struct Loaded {
    source: Arc<Source>,
    /// No output may replace these.
    paths: Vec<PathBuf>,
    /// What another process needs to read it again, if that was asked for.
    copies: Arc<Copies>,
    /// Whether it belongs to a `markov.Chain`.
    is_built: bool,
}

/// Opens the files that Python holds, and else those on the disk.
struct Inputs<'a> {
    work: &'a Work,
    /// Whether to keep a copy of each.
    keeps: bool,
    opened: Mutex<(Vec<PathBuf>, Copies)>,
}

impl Opener for Inputs<'_> {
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

impl Inputs<'_> {
    fn into_loaded(self, source: Source, is_built: bool) -> Loaded {
        let (paths, copies) = self.opened.into_inner().unwrap_or_else(PoisonError::into_inner);
        Loaded { source: source.into(), paths, copies: copies.into(), is_built }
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
    /// The source, for a job that may not write over its files.
    fn source(&self, work: &Work) -> Result<&Source> {
        self.paths.iter().try_for_each(|path| work.files.input(path))?;
        if self.is_built {
            // Its notes were heard when it was built, so now they only go into the results.
            let unheard = work.context.clone().with_warnings(drop);
            Monitor::of(&unheard).note_all(self.source.warnings());
        }
        Ok(&self.source)
    }

    /// Its chain, whose notes have been heard.
    fn built(&self, work: &Work) -> Result<Chain> {
        self.source.chain(&work.context.clone().with_warnings(drop))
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
    /// Each transition's state, action and next state; and its probability and reward.
    Process(usize, [PyReadonlyArray1<'py, usize>; 3], [PyReadonlyArray1<'py, f64>; 2]),
    File(PathBuf),
}

type Load = Box<dyn FnOnce(&Inputs, &Reading, [bool; 2]) -> Result<Source> + Send>;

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
            Self::File(path) => Box::new(move |inputs, reading, [has_labels, has_rewards]| {
                Source::open(inputs, &path, reading, has_labels, has_rewards)
            }),
            Self::Numbered(states, entries) => {
                let (entries, _) = owned(entries);
                Box::new(move |_, reading, _| {
                    Chain::from_entries(states, entries, reading).map(Source::from)
                })
            }
            Self::Process(states, places, numbers) => {
                let [from, action, to] = places.map(|own| own.as_array().to_vec());
                let [weight, reward] = numbers.map(|own| own.as_array().to_vec());
                Box::new(move |_, reading, _| {
                    let entry = |n: usize| (from[n], action[n], to[n], weight[n], reward[n]);
                    Chain::from_actions(states, (0..from.len()).map(entry), reading)
                        .map(Source::from)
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
    let reading: Reading = from_keywords(keywords)?;
    let load = given.into_load();
    call.run(move |work| {
        let inputs = Inputs { work, keeps, opened: Mutex::new((Vec::new(), copies)) };
        let source = load(&inputs, &reading, amendments)?;
        Ok(inputs.into_loaded(source, false))
    })
}

/// Constants, a file of labels, names or files of rewards, rewards by state, and a policy.
type Amendment = (
    Vec<(String, String)>,
    Option<PathBuf>,
    Vec<String>,
    Option<Vec<(String, f64)>>,
    Option<GivenPolicy>,
);

#[derive(FromPyObject)]
enum GivenPolicy {
    Table(PyBackedBytes),
    File(PathBuf),
}

#[pyfunction]
fn amend(call: Call, loaded: Loaded, amendment: Amendment, keeps: bool) -> PyResult<Loaded> {
    let (constants, labels, named_rewards, listed_rewards, policy) = amendment;
    call.run(move |work| {
        let Loaded { source, paths, copies, is_built } = loaded;
        let mut source = Arc::unwrap_or_clone(source);
        let copies = if keeps { Arc::unwrap_or_clone(copies) } else { Copies::new() };
        let inputs = Inputs { work, keeps, opened: Mutex::new((paths, copies)) };
        constants.iter().for_each(|(name, value)| source.set_constant(name, value));
        labels.iter().try_for_each(|path| source.open_labels(&inputs, path))?;
        source.open_rewards(&inputs, &named_rewards)?;
        listed_rewards.iter().try_for_each(|rewards| source.set_rewards("the rewards", rewards))?;
        match policy {
            Some(GivenPolicy::Table(table)) => {
                source.set_policy(Policy::read("the policy", &*table)?)
            }
            Some(GivenPolicy::File(path)) => source.open_policy(&inputs, &path)?,
            None => {}
        }
        Ok(inputs.into_loaded(source, is_built))
    })
}

/// The same with its states, which it keeps; their number, that of its transitions, and whether it has rates.
#[pyfunction]
fn build(call: Call, loaded: Loaded) -> PyResult<(Loaded, usize, usize, bool)> {
    call.run(move |work| {
        let chain = loaded.source(work)?.chain(&work.context)?;
        Ok((
            Loaded { is_built: true, ..loaded },
            chain.states().len(),
            chain.transitions(),
            chain.is_continuous(),
        ))
    })
}

#[pyfunction]
fn states(call: Call, loaded: Loaded) -> PyResult<Vec<String>> {
    call.run(move |work| Ok(loaded.built(work)?.states().map(String::from).collect()))
}

type Array<'py, T> = Bound<'py, PyArray1<T>>;
type Arrays<'py> = (Array<'py, usize>, Array<'py, usize>, Array<'py, f64>);

/// The rows, the columns and the numbers of the chain's matrix.
#[pyfunction]
fn entries<'py>(py: Python<'py>, call: Call, loaded: Loaded) -> PyResult<Arrays<'py>> {
    let (rows, columns, numbers): (Vec<_>, Vec<_>, Vec<_>) =
        call.run(move |work| match loaded.built(work)? {
            chain if chain.is_decision_process() => {
                Err(Error::input("a decision process only has a matrix under a policy"))
            }
            chain => Ok(chain.entries().collect()),
        })?;
    Ok((rows.into_pyarray(py), columns.into_pyarray(py), numbers.into_pyarray(py)))
}

#[pyfunction]
fn solve(
    call: Call,
    keywords: &Bound<PyDict>,
    loaded: Loaded,
    within: Option<String>,
) -> PyResult<(Json, KeptChart)> {
    let mut job: Solve = from_keywords(keywords)?;
    loaded.choose_rewards(&mut job.question);
    call.run(move |work| {
        within.iter().try_for_each(|within| job.set_within(within))?;
        let exhibits = work.exhibits()?;
        let mut table = StudyTable::over_horizons(&job, &exhibits)?;
        table.keep_for_plot();
        let report = job.run_each(&work.context, loaded.source(work)?)?;
        report.answer.iter().for_each(|solution| table.add_solution(solution));
        table.save(&exhibits, Ok(()))?;
        let solutions = report.answer.iter().map(|solution| report.with_answer(solution));
        Ok((Json::of(&Vec::from_iter(solutions))?, KeptChart::of(&table)))
    })
}

/// Some properties, and a file of more.
type Properties = (Vec<String>, Option<PathBuf>);

#[pyfunction]
fn simulate<'py>(
    py: Python<'py>,
    call: Call,
    keywords: &Bound<PyDict>,
    loaded: Loaded,
    properties: Properties,
    save_paths: Option<PathBuf>,
) -> PyResult<(Json, KeptChart, Vec<Array<'py, f64>>)> {
    let mut job: Simulation = call.seeded_job(keywords)?;
    loaded.choose_rewards(&mut job.question);
    properties.0.iter().for_each(|property| job.add_property(property));
    let (answers, chart, paths) = call.run(move |work| {
        let paths = work.files.optional_output(save_paths.as_deref(), &["csv"])?;
        if let Some(path) = properties.1 {
            let (name, contents) = work.files.open(&path)?;
            job.read_properties(&name, contents)?;
        }
        let (source, exhibits) = (loaded.source(work)?, work.exhibits()?);
        let mut saved = SimulationExhibits::new(&mut job, source, &exhibits, paths)?;
        saved.study.iter_mut().for_each(StudyTable::keep_for_plot);
        let mut points = Vec::new();
        let mut keep = |point| {
            saved.add(&job, &point);
            points.push(point);
            Ok(())
        };
        let outcome = if work.cluster.is_some() || work.share.checkpoint.is_some() {
            keep(Point::new(&[], work.split(&job, source)?))
        } else {
            Study::new(job.clone()).for_each(&work.context, source, keep)
        };
        let chart = match (&saved.study, points.first()) {
            (Some(table), _) => KeptChart::of(table),
            (None, only) => only.map(|only| KeptChart::of(&only.report.answer)).unwrap_or_default(),
        };
        saved.save(&work.context, &job, source, outcome)?;
        let traces = points.iter_mut().map(|point| point.report.answer.trace.as_mut());
        let paths = Vec::from_iter(traces.map(|trace| trace.map(take_paths).unwrap_or_default()));
        Ok((Json::of(&points)?, chart, paths))
    })?;
    Ok((answers, chart, paths.into_iter().map(|own| own.into_pyarray(py)).collect()))
}

/// The values of all the paths in a row, with NaN from where one was cut off.
fn take_paths(trace: &mut Trace) -> Vec<f64> {
    let length = trace.times.len() * trace.series.len();
    let mut values = vec![f64::NAN; trace.paths.len() * length];
    for (path, values) in
        std::mem::take(&mut trace.paths).into_iter().zip(values.chunks_mut(length.max(1)))
    {
        values.iter_mut().zip(path.rows().flatten()).for_each(|(value, &own)| *value = own.into());
    }
    values
}

#[pyfunction]
fn simulate_part(call: Call, order: Order, loaded: Loaded) -> PyResult<String> {
    call.run(move |work| work.part::<Simulation>(&order, loaded.source(work)?))
}

/// Its titles, the different texts of its cells, and each cell's place among those.
type CodedPolicy<'py> = (Vec<String>, Vec<String>, Array<'py, u32>);

#[pyfunction]
fn check<'py>(
    py: Python<'py>,
    call: Call,
    keywords: &Bound<PyDict>,
    loaded: Loaded,
    properties: Properties,
    save_policy: Option<PathBuf>,
) -> PyResult<(Json, KeptChart, Vec<Option<CodedPolicy<'py>>>)> {
    let mut job: Check = from_keywords(keywords)?;
    properties.0.iter().for_each(|property| job.add_property(property));
    let (answers, chart, policies) = call.run(move |work| {
        let saved = work.files.optional_output(save_policy.as_deref(), &["csv"])?;
        if let Some(path) = properties.1 {
            let (name, contents) = work.files.open(&path)?;
            job.read_properties(&name, contents)?;
        }
        let (source, exhibits) = (loaded.source(work)?, work.exhibits()?);
        saved.iter().try_for_each(|_| job.want_one_policy(source))?;
        let mut table = StudyTable::over_constants(source, &exhibits)?;
        table.keep_for_plot();
        let mut points = Vec::new();
        let outcome = Study::new(job).for_each_property(&work.context, source, |point| {
            table.add_check(&point);
            points.push(point);
            Ok(())
        });
        table.save(&exhibits, outcome)?;
        let policies = Vec::from_iter(points.iter_mut().map(|own| own.report.answer.policy.take()));
        for (file, policy) in saved.iter().zip(policies.iter().flatten()) {
            file.write(|target| policy.write_csv(target))?;
        }
        Ok((Json::of(&points)?, KeptChart::of(&table), policies))
    })?;
    let coded = |policy: Policy| {
        let (texts, cells) = policy.coded();
        (policy.titles().into(), texts.map(String::from).collect(), PyArray1::from_slice(py, cells))
    };
    Ok((answers, chart, policies.into_iter().map(|own| own.map(coded)).collect()))
}

#[pyfunction]
fn describe(
    call: Call,
    keywords: &Bound<PyDict>,
    loaded: Loaded,
    dot: Option<PathBuf>,
) -> PyResult<Json> {
    let job: Describe = from_keywords(keywords)?;
    call.run(move |work| {
        let dot = work.files.optional_output(dot.as_deref(), &["dot", "gv"])?;
        let (context, source) = (&work.context, loaded.source(work)?);
        dot.iter()
            .try_for_each(|dot| dot.write(|target| source.chain(context)?.write_dot(target)))?;
        Json::of(&job.run(context, source)?)
    })
}

#[pyfunction]
fn walk(call: Call, keywords: &Bound<PyDict>, loaded: Loaded) -> PyResult<Json> {
    let mut job: Walk = call.seeded_job(keywords)?;
    loaded.choose_rewards(&mut job.question);
    call.run(move |work| {
        let report = work.context.noting(|context| {
            let report = job.run(context, loaded.source(work)?)?;
            // An exception would lose the path that shows the way to the fault.
            Monitor::of(context).note_all(report.answer.fault().map(Error::unspelled));
            Ok(report)
        })?;
        let states: usize = report.answer.iter().map(|path| path.states().len()).sum();
        let bytes = states * BYTES_PER_STATE + report.answer.iter().len() * BYTES_PER_PATH;
        memory::require("a list of these paths", bytes as u128)?;
        Json::of(&Vec::from_iter(report.answer.iter().map(|path| report.with_answer(path))))
    })
}

#[pyfunction]
fn race(call: Call, keywords: &Bound<PyDict>, loaded: Loaded) -> PyResult<Json> {
    let mut job: Race = call.seeded_job(keywords)?;
    loaded.choose_rewards(&mut job.question);
    call.run(move |work| Json::of(&job.run(&work.context, loaded.source(work)?)?))
}

#[pyfunction]
fn fit(
    call: Call,
    keywords: &Bound<PyDict>,
    path: PathBuf,
    copies: Copies,
    output: Option<PathBuf>,
) -> PyResult<Json> {
    let job: Fitting = from_keywords(keywords)?;
    call.run(move |work| {
        let output = work.files.optional_output(output.as_deref(), &["csv"])?;
        let inputs = Inputs { work, keeps: false, opened: Mutex::new((Vec::new(), copies)) };
        let (name, mut contents) = inputs.open(&path)?;
        let report = job.run(&work.context, (&name, &mut contents))?;
        output.iter().try_for_each(|output| output.write(|to| report.answer.write_csv(to)))?;
        Json::of(&report)
    })
}
