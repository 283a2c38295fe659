//! Conditions on an answer, in C, over its JSON keys.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value as Json;
use statemill_expr::c::{self, Meaning};
use statemill_expr::tree::Reading;
use statemill_expr::{Expression, Maths, Type, Value};
use statemill_runtime::message::field;
use statemill_runtime::text::quote;
use statemill_runtime::{Context, Device, Error, Result};

use crate::environment::Environment;

/// The counts and extremes whose witnesses have keys of their own.
const WITNESSES: [(&str, &str); 18] = [
    ("zeros", "first_zero"),
    ("ones", "first_one"),
    ("nan", "first_nan"),
    ("inf", "first_inf"),
    ("below", "first_below"),
    ("above", "first_above"),
    ("rises", "first_rise"),
    ("falls", "first_fall"),
    ("min", "min_input"),
    ("max", "max_input"),
    ("distinct", "collision.inputs"),
    ("differ", "first_difference"),
    ("misrounded", "first_misrounded"),
    ("nan_mismatches", "first_nan_mismatch"),
    ("inf_mismatches", "first_inf_mismatch"),
    ("max_ulp.error", "max_ulp.input"),
    ("max_relative.error", "max_relative.input"),
    ("max_absolute.error", "max_absolute.input"),
];
/// Counts of inputs that other keys leave out, each with the starts of those keys.
const LEFT_OUT: [(&str, &[&str]); 3] = [
    ("nan_mismatches", &[""]),
    ("inf_mismatches", &[""]),
    ("nan", &["min", "max", "below", "above", "distance", "rises", "falls"]),
];
/// Only an exact sweep proves these.
const PROVED_IF_EXACT: [&str; 3] = ["misrounded", "first_misrounded", "correctly_rounded"];

/// Conditions that an answer should meet, such as `max_ulp.error <= 0.5`.
///
/// A condition fails if its keys leave out inputs, as an error does NaN mismatches, and no condition
/// mentions those. It also fails if it needs a proof that the sweep does not give.
///
/// ```
/// use statemill_runtime::{Context, Job};
/// use statemill_sweep::{Expectations, Histogram};
///
/// let job = Histogram::new("curand".parse()?).with_inputs(0xffff_0000..=u32::MAX);
/// let expectations = Expectations::new(["ones == 0"])?;
/// expectations.check_job(&Context::new(), &job)?;
/// let outcomes = expectations.judge(&job.run(&Context::new(), ())?.answer)?;
/// assert!(!outcomes[0].holds && outcomes[0].values["first_one"] == "0xffffff80");
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Expectations(Vec<String>);

/// A job that knows what its answer will say.
pub trait Expectable {
    /// The keys that may have a number, with `#` for a place in a list.
    #[doc(hidden)]
    fn keys(&self) -> Vec<String>;

    /// Whether the answer's counts may differ between the CPU and a GPU.
    #[doc(hidden)]
    fn depends_on_device(&self) -> bool;
}

/// What became of one condition.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The condition.
    pub condition: String,
    /// Whether it holds. It does not if one of its keys has no value.
    pub holds: bool,
    /// The keys that decided it, and their witnesses.
    pub values: BTreeMap<String, Json>,
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let values = self
            .values
            .iter()
            .map(|(key, value)| format!("{key} = {}", value.to_string().replace('"', "")));
        f.write_str(&Vec::from_iter(values).join(", "))
    }
}

impl Expectations {
    /// Fails unless each of the `conditions` is well formed.
    pub fn new(conditions: impl IntoIterator<Item: Into<String>>) -> Result<Self> {
        let expectations = Self(conditions.into_iter().map(Into::into).collect());
        for condition in &expectations.0 {
            let (expression, _) = parse(condition, |_| Some(Meaning::Input(Type::I64)))?;
            if condition.contains('^') || !c::is_condition(&expression) {
                return Err(Error::input(format!(
                    "{} is no plain comparison in C",
                    quote(condition)
                ))
                .at(field("expect"))
                .with_help("join comparisons with && or ||, and write 0x1p-20 for 2^-20"));
            }
        }
        Ok(expectations)
    }

    /// Whether there is no condition.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Refuses, before `job` runs in `context`, what could not be judged after it.
    pub fn check_job(&self, context: &Context, job: &impl Expectable) -> Result<()> {
        if !self.is_empty() && job.depends_on_device() && context.device() == Device::Auto {
            let [cpu, gpu] = ["cpu", "gpu"].map(|device| field("device").is(device));
            return Err(Error::input(format!(
                "this result depends on the device's maths library, so {} needs an explicit {}",
                field("expect"),
                field("device")
            ))
            .with_help(format!("add {cpu} or {gpu}")));
        }
        let keys = job.keys();
        let known = |key: &str| is_among(key, &keys).then_some(Meaning::Input(Type::I64));
        for condition in &self.0 {
            parse(condition, known).map_err(|error| with_keys(error, &keys))?;
        }
        Ok(())
    }

    /// The outcome of each condition for `answer`, which may be any job's.
    pub fn judge(&self, answer: &impl Serialize) -> Result<Vec<Outcome>> {
        if self.is_empty() {
            return Ok(Vec::new());
        }
        let answer = as_json(answer)?;
        let outcomes = self.0.iter().map(|condition| outcome(condition, &answer));
        let mut outcomes = outcomes.collect::<Result<Vec<_>>>()?;
        for (key, starts) in LEFT_OUT {
            let is_mentioned = outcomes.iter().any(|outcome| outcome.values.contains_key(key));
            if !is_mentioned && answer[key].as_u64().is_some_and(|count| count > 0) {
                let leaves_out = |own: &String| starts.iter().any(|start| own.starts_with(start));
                for outcome in outcomes.iter_mut().filter(|one| one.values.keys().any(leaves_out)) {
                    outcome.holds = false;
                    outcome.values.extend(with_witness(&answer, key));
                }
            }
        }
        Ok(outcomes)
    }
}

fn as_json(answer: &impl Serialize) -> Result<Json> {
    // Through text, since a `Json` takes no 128-bit integers.
    let text = serde_json::to_vec(answer).map_err(Error::system)?;
    serde_json::from_slice(&text).map_err(Error::system)
}

fn is_among(key: &str, keys: &[String]) -> bool {
    let pattern = key.split('.').map(|part| if part.parse::<usize>().is_ok() { "#" } else { part });
    keys.contains(&Vec::from_iter(pattern).join("."))
}

fn with_keys(error: Error, keys: &[String]) -> Error {
    error.with_help(format!("this job's keys are {}", keys.join(", ")))
}

pub(crate) fn require_key(job: &dyn Expectable, key: &str) -> Result<()> {
    let keys = job.keys();
    let unknown =
        || with_keys(Error::input(format!("the answer has no number {}", quote(key))), &keys);
    is_among(key, &keys).then_some(()).ok_or_else(unknown)
}

/// The number under `key`. It is infinite if there is none, or if it leaves out inputs.
pub(crate) fn score(answer: &impl Serialize, key: &str) -> Result<f64> {
    let answer = serde_json::to_value(answer).map_err(Error::system)?;
    let counts_them = key == "misrounded" || key.ends_with("_mismatches");
    let leaves_out = |(count, starts): (&str, &[&str])| {
        answer[count].as_u64() > Some(0) && starts.iter().any(|start| key.starts_with(start))
    };
    let is_whole = counts_them || !LEFT_OUT.into_iter().any(leaves_out);
    let number = find(&answer, key).and_then(number_of).map(Value::to_f64);
    Ok(number.filter(|number| is_whole && !number.is_nan()).unwrap_or(f64::INFINITY))
}

/// `condition`, where `find` says what its keys stand for, and those keys.
fn parse(
    condition: &str,
    find: impl Fn(&str) -> Option<Meaning>,
) -> Result<(Expression, Vec<String>)> {
    let _standard = Environment::STANDARD.enter();
    let keys = RefCell::new(Vec::new());
    let names = |key: &str| {
        let meaning = find(key).filter(|_| key != "x")?;
        keys.borrow_mut().push(key.to_owned());
        Some(meaning)
    };
    let (expression, _) = c::parse_function(condition, &names, None, Reading::Wide)
        .map_err(|error| error.at(field("expect")))?;
    if expression.maths().0 == Maths::GpuOnly || keys.borrow().is_empty() {
        return Err(Error::input(format!(
            "{} is no condition on the answer's keys",
            quote(condition)
        ))
        .at(field("expect")));
    }
    Ok((expression, keys.into_inner()))
}

/// The key that says how far the error under `key` may be from the truth, and that margin unless it is 0.
fn margin_of(answer: &Json, key: &str) -> Option<(String, f64)> {
    let worst = if key.starts_with("by_exponent") && key.ends_with(".max_ulp") {
        "max_ulp"
    } else {
        key.strip_suffix(".error")?
    };
    let key = format!("margins.{worst}");
    let margin = number_of(find(answer, &key)?)?.to_f64();
    (margin > 0.0).then_some((key, margin))
}

fn outcome(condition: &str, answer: &Json) -> Result<Outcome> {
    // Whether it holds with each error moved by so many margins.
    let holds_at = |margins: f64| {
        let meaning = |key: &str| {
            let number = match find(answer, key)? {
                Json::Null => Type::I64.value(0),
                value => number_of(value)?,
            };
            let moved = margin_of(answer, key).filter(|_| margins != 0.0).map(|(_, margin)| {
                Type::F64.value((number.to_f64() + margins * margin).max(0.0).to_bits())
            });
            Some(Meaning::Value(moved.unwrap_or(number)))
        };
        let (expression, keys) = parse(condition, meaning)?;
        let _standard = Environment::STANDARD.enter();
        Ok::<_, Error>((expression.evaluate(0u32).to_f64().abs() > 0.0, keys))
    };
    let (holds, keys) = holds_at(0.0).map_err(|error| {
        let numbers =
            answer.as_object().into_iter().flatten().filter(|(_, value)| value.is_number());
        let keys = Vec::from_iter(numbers.map(|(key, _)| key.as_str()));
        error.with_help(format!("the keys are those of the JSON, such as {}", keys.join(", ")))
    })?;
    let has_values = keys.iter().all(|key| find(answer, key) != Some(&Json::Null));
    // The keys that say why what was measured is no proof.
    let mut doubts = Vec::new();
    if answer["exact"] == false && keys.iter().any(|key| PROVED_IF_EXACT.contains(&key.as_str())) {
        doubts.push("exact".into());
    }
    if holds && !(holds_at(-1.0)?.0 && holds_at(1.0)?.0) {
        doubts.extend(keys.iter().filter_map(|key| Some(margin_of(answer, key)?.0)));
    }
    let values = keys.iter().chain(&doubts).flat_map(|key| with_witness(answer, key)).collect();
    Ok(Outcome {
        condition: condition.into(),
        holds: holds && has_values && doubts.is_empty(),
        values,
    })
}

/// The value of a key such as `max_ulp.error`. It is null within a null, or past the end of a list.
fn find<'a>(answer: &'a Json, key: &str) -> Option<&'a Json> {
    key.split('.').try_fold(answer, |value, part| match value {
        Json::Null => Some(value),
        Json::Array(items) => Some(items.get(part.parse::<usize>().ok()?).unwrap_or(&Json::Null)),
        _ => value.get(part),
    })
}

fn with_witness(answer: &Json, key: &str) -> Vec<(String, Json)> {
    let entry = |key: &str| Some((key.to_owned(), find(answer, key)?.clone()));
    let witness =
        WITNESSES.into_iter().find(|&(of, _)| of == key).and_then(|(_, witness)| entry(witness));
    entry(key).into_iter().chain(witness.filter(|(_, input)| !input.is_null())).collect()
}

fn number_of(json: &Json) -> Option<Value> {
    let integer = |whole: i64| Type::I64.value(whole as u64);
    let real = |real: f64| Type::F64.value(real.to_bits());
    match json {
        Json::Bool(truth) => Some(integer((*truth).into())),
        Json::Number(number) => number
            .as_i64()
            .map(integer)
            .or(number.as_u64().map(|whole| Type::U64.value(whole)))
            .or(number.as_f64().map(real)),
        Json::String(text) => match text.strip_prefix("0x") {
            Some(hex) => u64::from_str_radix(hex, 16).ok().map(|bits| Type::U64.value(bits)),
            None => text.parse().ok().map(real),
        },
        _ => None,
    }
}
