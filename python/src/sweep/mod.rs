//! `statemill._native.sweep`.

mod callable;

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use statemill::exhibits::Exhibit;
use statemill::exhibits::sweep::Plotted;
use statemill::sweep::{
    Arguments, Avalanche, Comparison, ErrorSweep, Expectable, Expectations, Function, Histogram,
    Inputs, Preset, PresetSweep, Sources,
};
use statemill::{Error, Job, Result, SplitJob};
use statemill_runtime::lenient;

use crate::call::Call;
use crate::plot::{KeptChart, with_chart};
use crate::values::{Json, from_keywords};
use crate::work::{Order, Work};

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module: sweep, sweep_part, are_floats, presets);
    Ok(())
}

/// A `sweep._Request`: all that a worker needs to make the job, since code cannot travel in one.
#[derive(FromPyObject)]
struct Request<'py> {
    kind: String,
    keywords: Bound<'py, PyDict>,
    sources: Bound<'py, PyDict>,
    choices: Bound<'py, PyDict>,
    callables: Vec<Py<PyAny>>,
    reference: Option<Py<PyAny>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choices {
    #[serde(deserialize_with = "lenient::optional_parsed")]
    inputs: Option<Inputs>,
    across_devices: bool,
    /// Whether an expression comes before a callable.
    is_reversed: bool,
    has_range: bool,
    /// The arguments whose inputs were a `range`, which does not show whether it was written in
    /// hexadecimal. An empty name is that of the only one.
    ranges: Vec<String>,
    /// A file that no output may replace.
    inputs_from: Option<PathBuf>,
    fingerprint: Option<String>,
}

/// What a job's functions are made from.
struct Code {
    sources: Sources,
    choices: Choices,
    callables: Vec<Py<PyAny>>,
    reference: Option<Py<PyAny>>,
}

impl Code {
    fn functions<const N: usize>(&mut self, work: &Work) -> Result<[Function; N]> {
        let all = self.sources.arguments.as_ref().map_or(&[][..], Arguments::all);
        let has_range = |name: &String| {
            self.choices.ranges.iter().any(|own| own == name || own.is_empty() && all.len() == 1)
        };
        if let Some(argument) = all.iter().find(|one| one.ty.is_float() && has_range(&one.name)) {
            return Err(Error::input(format!(
                "a range could be values or bits of the {}",
                argument.ty.name()
            ))
            .with_help(r#"give values as inputs=(0, 10), or bits as inputs="0x3c00..0x4000""#));
        }
        let callables = std::mem::take(&mut self.callables).into_iter();
        let callables = callables.map(|one| self.function_of(work, one));
        let callables = callables.collect::<Result<_>>()?;
        // SAFETY: running this code is what the user asked for.
        unsafe { self.sources.functions(&work.context, &work.files, callables) }
    }

    fn function_of(&self, work: &Work, callable: Py<PyAny>) -> Result<Function> {
        let function = callable::function(work, callable, &self.sources)?;
        Ok(self.choices.fingerprint.iter().fold(function, Function::with_fingerprint))
    }

    fn inputs(&self) -> Inputs {
        self.choices.inputs.clone().unwrap_or((0..=u32::MAX).into())
    }
}

trait Sweep:
    for<'a> SplitJob<Input<'a> = (), Answer: Exhibit + Serialize>
    + Expectable
    + Plotted
    + Serialize
    + DeserializeOwned
    + Send
    + 'static
{
    /// The job with its functions and inputs.
    fn with_code(self, work: &Work, code: Code) -> Result<Self>;
}

impl Sweep for Histogram {
    fn with_code(mut self, work: &Work, mut code: Code) -> Result<Self> {
        let [function] = code.functions(work)?;
        if !code.choices.has_range {
            self.range = Self::new(function.clone()).range;
        }
        Ok(self.with_function(function).with_inputs(code.inputs()))
    }
}

impl Sweep for Comparison {
    fn with_code(self, work: &Work, mut code: Code) -> Result<Self> {
        let mut functions = if code.choices.across_devices {
            let [expression] = code.functions(work)?;
            Self::across_devices(&expression)?.functions
        } else {
            code.functions(work)?
        };
        if code.choices.is_reversed {
            functions.reverse();
        }
        Ok(self.with_functions(functions).with_inputs(code.inputs()))
    }
}

impl Sweep for ErrorSweep {
    fn with_code(self, work: &Work, mut code: Code) -> Result<Self> {
        let [function] = code.functions(work)?;
        let callable = code.reference.take().map(|one| code.function_of(work, one));
        // SAFETY: running this code is what the user asked for.
        let reference = unsafe { code.sources.reference(&function, callable.transpose()?) }?;
        Ok(self.with_function(function).with_reference(reference).with_inputs(code.inputs()))
    }
}

impl Sweep for Avalanche {
    fn with_code(self, work: &Work, mut code: Code) -> Result<Self> {
        let [function] = code.functions(work)?;
        Ok(self.with_function(function))
    }
}

impl Request<'_> {
    fn open<J: Sweep>(self) -> PyResult<(J, Code)> {
        let code = Code {
            sources: from_keywords(&self.sources)?,
            choices: from_keywords(&self.choices)?,
            callables: self.callables,
            reference: self.reference,
        };
        Ok((from_keywords(&self.keywords)?, code))
    }
}

/// Calls `$function` with the job that `$request` names.
macro_rules! by_kind {
    ($function:ident($call:ident, $request:ident $(, $more:expr)*)) => {
        match $request.kind.as_str() {
            "histogram" => $function::<Histogram>($call, $request $(, $more)*),
            "compare" => $function::<Comparison>($call, $request $(, $more)*),
            "error" => $function::<ErrorSweep>($call, $request $(, $more)*),
            _ => $function::<Avalanche>($call, $request $(, $more)*),
        }
    };
}

/// The report and its chart, and a message for the first condition that fails.
type Judged = ((Json, KeptChart), Option<String>);

#[pyfunction]
fn sweep(call: Call, request: Request, expect: Vec<String>) -> PyResult<Judged> {
    by_kind!(whole(call, request, expect))
}

#[pyfunction]
fn sweep_part(call: Call, order: Order, request: Request) -> PyResult<String> {
    by_kind!(part(call, request, order.1))
}

fn whole<J: Sweep>(call: Call, request: Request, expect: Vec<String>) -> PyResult<Judged> {
    let (job, code) = request.open::<J>()?;
    call.run(move |work| {
        let exhibits = work.exhibits()?;
        let expectations = Expectations::new(expect)?;
        code.sources.claim_files(&work.files)?;
        code.choices.inputs_from.iter().try_for_each(|path| work.files.input(path))?;
        // A callable is slow for single inputs, and may count its calls.
        let has_callable = !code.callables.is_empty() || code.reference.is_some();
        let prepares_plot = work.cluster.is_none() && (exhibits.has_plot() || !has_callable);
        // The client of a cluster may have neither the code nor the device for it.
        let job = if work.cluster.is_some() { job } else { job.with_code(work, code)? };
        expectations.check_job(&work.context, &job)?;
        let mut report = work.split(&job, ())?;
        if prepares_plot {
            job.prepare_plot(&work.context, &mut report)?;
        }
        exhibits.save(&report.answer)?;
        let failed = expectations.judge(&report.answer)?.into_iter().find(|outcome| !outcome.holds);
        let failure = failed.map(|outcome| format!("{} fails, with {outcome}", outcome.condition));
        Ok((with_chart(&report)?, failure))
    })
}

fn part<J: Sweep>(call: Call, request: Request, share: String) -> PyResult<String> {
    let (job, code) = request.open::<J>()?;
    call.run(move |work| {
        let share = serde_json::from_str(&share).map_err(Error::system)?;
        Ok(job.with_code(work, code)?.run_part(&work.context, (), &share)?.to_string())
    })
}

/// Whether `inputs` names a range of numbers, and not of bits.
#[pyfunction]
fn are_floats(inputs: &str) -> bool {
    matches!(inputs.parse(), Ok(Inputs::Numbers(_)))
}

#[pyfunction]
fn presets(call: Call, keywords: Bound<PyDict>) -> PyResult<Vec<Json>> {
    let job: PresetSweep = from_keywords(&keywords)?;
    call.run(move |work| {
        Preset::all().iter().map(|&preset| Json::of(&job.run(&work.context, preset)?)).collect()
    })
}
