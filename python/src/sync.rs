//! `statemill._native.sync`.

use std::io::Cursor;
use std::path::PathBuf;

use numpy::{PyArray1, PyArray3, PyArrayMethods, PyReadonlyArray3};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use statemill::exhibits::sync::save_automata;
use statemill::sync::{
    Automaton, Batch, Builder, Census, Drawing, Format, Generation, HomingSearch, Reader, Sample,
    Solved, Stop, WordCheck,
};
use statemill::{Error, Job, Result};

use crate::call::Call;
use crate::errors::exception;
use crate::plot::{KeptChart, with_chart};
use crate::values::{Json, from_keywords};
use crate::work::{Order, Work};

/// Stands in an array for a transition that is not defined.
const UNDEFINED: u32 = u32::MAX;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("UNDEFINED", UNDEFINED)?;
    add_functions!(module: solve, homing, verify, generate, sample, sample_part, census, census_part);
    Ok(())
}

/// By automaton, state and letter.
type Tables<'py> = Bound<'py, PyArray3<u32>>;
/// A state with its output, and a transition as its two states, its input and its output.
type State = (String, Option<String>);
type Transition = (String, String, String, Option<String>);

/// What `_sync_inputs.source` makes of automata.
#[derive(FromPyObject)]
enum Given<'py> {
    /// By automaton, state and letter.
    Tables(PyReadonlyArray3<'py, u32>),
    Text(Bound<'py, PyBytes>),
    Machine(Vec<State>, Vec<Transition>),
    File(PathBuf),
    Several(Vec<Given<'py>>),
}

enum Source {
    Automata(Vec<Automaton>),
    Text(Vec<u8>, Drawing),
    File(PathBuf, Drawing),
}

impl<'py> FromPyObject<'_, 'py> for Source {
    type Error = PyErr;

    /// From what is given, and the fields of a [`Drawing`].
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (given, drawing): (Given, Bound<PyAny>) = object.extract()?;
        let drawing = from_keywords(&drawing)?;
        Ok(match given {
            Given::File(path) => Source::File(path, drawing),
            Given::Text(text) => Source::Text(text.as_bytes().into(), drawing),
            given => {
                let mut automata = Vec::new();
                given.add_to(&mut automata).map_err(exception)?;
                Source::Automata(automata)
            }
        })
    }
}

impl Given<'_> {
    fn add_to(self, automata: &mut Vec<Automaton>) -> Result<()> {
        match self {
            Self::Machine(states, transitions) => automata.push(machine(&states, &transitions)?),
            Self::Tables(tables) => {
                for table in tables.as_array().outer_iter() {
                    let targets = table.iter().map(|&to| (to != UNDEFINED).then_some(to));
                    let automaton = Automaton::partial(table.ncols(), targets)
                        .map_err(|error| error.at(format_args!("tables[{}]", automata.len())))?;
                    automata.push(automaton);
                }
            }
            Self::Several(list) => list.into_iter().try_for_each(|one| one.add_to(automata))?,
            Self::Text(_) | Self::File(_) => {
                return Err(Error::input("a list may hold tables and machines, but no files"));
            }
        }
        Ok(())
    }
}

fn machine(states: &[State], transitions: &[Transition]) -> Result<Automaton> {
    let mut builder = Builder::default();
    for (name, output) in states {
        builder.state(name, output.as_deref())?;
    }
    for (from, to, input, output) in transitions {
        builder.transition([from, to], input, output.as_deref())?;
    }
    builder.finish()
}

impl Source {
    fn batches(self, work: &Work) -> Result<Box<dyn Iterator<Item = Result<Vec<Automaton>>>>> {
        let ((name, source), drawing) = match self {
            Self::Automata(automata) => return Ok(Box::new(std::iter::once(Ok(automata)))),
            Self::File(path, drawing) => (work.files.open(&path)?, drawing),
            Self::Text(text, drawing) => {
                (("the text".into(), Box::new(Cursor::new(text)) as _), drawing)
            }
        };
        Ok(Box::new(Reader::new(&work.context, &name, source)?.with_drawing(drawing)))
    }

    fn only(self, work: &Work) -> Result<Automaton> {
        let automata = self.batches(work)?.collect::<Result<Vec<_>>>()?.concat();
        let count = automata.len();
        let [only] = automata
            .try_into()
            .map_err(|_| Error::input(format!("this takes one automaton, not {count}")))?;
        Ok(only)
    }
}

/// The solutions that are kept. They stay JSON until Python asks for one.
#[derive(Default)]
struct Kept {
    indices: Vec<i64>,
    lengths: Vec<i64>,
    json: Vec<u8>,
    /// Where each one ends in `json`.
    ends: Vec<i64>,
}

impl Kept {
    fn add(&mut self, solved: Solved) -> Result<()> {
        for (number, _, solution) in solved.kept() {
            serde_json::to_writer(&mut self.json, solution).map_err(Error::system)?;
            self.ends.push(self.json.len() as i64);
            self.indices.push(number as i64 - 1);
            self.lengths.push(solution.length.map_or(-1, |length| length as i64));
        }
        Ok(())
    }

    fn into_python(self, py: Python) -> PyResult<Bound<PyDict>> {
        let fields = PyDict::new(py);
        fields.set_item("_indices", PyArray1::from_vec(py, self.indices))?;
        fields.set_item("_lengths", PyArray1::from_vec(py, self.lengths))?;
        fields.set_item("_ends", PyArray1::from_vec(py, self.ends))?;
        fields.set_item("_json", PyBytes::new(py, &self.json))?;
        Ok(fields)
    }
}

#[pyfunction]
fn solve<'py>(
    call: Call<'py>,
    keywords: Bound<PyDict>,
    source: Source,
    keeps_solutions: bool,
    output: Option<PathBuf>,
) -> PyResult<(Json, Bound<'py, PyDict>)> {
    let job: Batch = from_keywords(&keywords)?;
    let (summary, kept) = call.run(move |work| {
        let output = work.files.optional_output(output.as_deref(), Format::EXTENSIONS)?;
        let mut batches = source.batches(work)?;
        let mut kept = Kept::default();
        let mut keep = |solved: Solved| if keeps_solutions { kept.add(solved) } else { Ok(()) };
        let report = match &output {
            Some(output) => job.run_saving(&work.context, (&mut batches, &mut keep), output),
            None => job.run(&work.context, (&mut batches, &mut keep)),
        };
        Ok((Json::of(&report?)?, kept))
    })?;
    Ok((summary, kept.into_python(call.py())?))
}

#[pyfunction]
fn homing(call: Call, keywords: Bound<PyDict>, source: Source) -> PyResult<Json> {
    let job: HomingSearch = from_keywords(&keywords)?;
    call.run_keeping_partial(move |work, so_far| {
        let report = job.run_until_cancelled(&work.context, &source.only(work)?)?;
        if report.answer.stopped == Some(Stop::Interrupted) {
            so_far.set(Json::of(&report)?).ok();
        }
        Json::of(&report)
    })
}

#[pyfunction]
fn verify(call: Call, keywords: Bound<PyDict>, source: Source) -> PyResult<Json> {
    let job: WordCheck = from_keywords(&keywords)?;
    call.run(move |work| Json::of(&job.run(&work.context, &source.only(work)?)?))
}

#[pyfunction]
fn generate<'py>(call: Call<'py>, keywords: Bound<PyDict>) -> PyResult<Tables<'py>> {
    let job: Generation = call.seeded_job(&keywords)?;
    let size = [job.states.unwrap_or(0), job.letters];
    let automata = call.run(move |work| job.run(&work.context, ()))?.answer;
    tables(call.py(), &automata, size)
}

/// `automata` are complete and of one size. If there are none, it is `size`.
fn tables<'py>(py: Python<'py>, automata: &[Automaton], size: [usize; 2]) -> PyResult<Tables<'py>> {
    let [states, letters] =
        automata.first().map_or(size, |first| [first.states(), first.letters()]);
    let mut targets = Vec::with_capacity(automata.len() * states * letters);
    for automaton in automata {
        for state in 0..states {
            let row = (0..letters).filter_map(|letter| automaton.target(state, letter));
            targets.extend(row.map(|target| target as u32));
        }
    }
    PyArray1::from_vec(py, targets).reshape([automata.len(), states, letters])
}

#[pyfunction]
fn sample(call: Call, keywords: Bound<PyDict>) -> PyResult<(Json, KeptChart)> {
    let job: Sample = call.seeded_job(&keywords)?;
    call.run(move |work| {
        let exhibits = work.exhibits()?;
        let report = work.split(&job, ())?;
        exhibits.save(&report.answer)?;
        with_chart(&report)
    })
}

#[pyfunction]
fn sample_part(call: Call, order: Order) -> PyResult<String> {
    call.run(move |work| work.part::<Sample>(&order, ()))
}

#[pyfunction]
fn census<'py>(
    call: Call<'py>,
    keywords: Bound<PyDict>,
    output: Option<PathBuf>,
) -> PyResult<(Json, KeptChart, Tables<'py>, Option<Tables<'py>>)> {
    let job: Census = from_keywords(&keywords)?;
    let (json, census) = call.run(move |work| {
        let output = work.files.optional_output(output.as_deref(), Format::EXTENSIONS)?;
        output.iter().try_for_each(|_| job.require_listed())?;
        let exhibits = work.exhibits()?;
        let report = work.split(&job, ())?;
        save_automata(output.as_ref(), &report.answer).and(exhibits.save(&report.answer))?;
        Ok((Json::of(&report)?, report.answer))
    })?;
    let batch = |automata: &Vec<_>| tables(call.py(), automata, [job.states, job.letters]);
    let tail = census.tail.as_ref().map(batch).transpose()?;
    Ok((json, KeptChart::of(&census), batch(&census.slowest)?, tail))
}

#[pyfunction]
fn census_part(call: Call, order: Order) -> PyResult<String> {
    call.run(move |work| work.part::<Census>(&order, ()))
}
