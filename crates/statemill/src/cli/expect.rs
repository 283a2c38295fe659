//! `--expect`: conditions on an answer, in C, over its JSON keys.

use std::cell::RefCell;
use std::collections::BTreeMap;

use clap::Args;
use serde::Serialize;
use serde_json::Value as Json;
use statemill_expr::c::{self, Meaning};
use statemill_expr::{Maths, Type, Value};
use statemill_runtime::text::{list, quote};

use super::Verdict;
use super::session::{Describe, Session};
use super::words::describe_run;
use crate::exhibits::{Exhibit, Exhibits};
use crate::{Device, Error, Report, Result};

/// The counts and extremes whose witnesses have keys of their own.
const WITNESSES: [(&str, &str); 15] = [
    ("zeros", "first_zero"),
    ("ones", "first_one"),
    ("nan", "first_nan"),
    ("inf", "first_inf"),
    ("below", "first_below"),
    ("above", "first_above"),
    ("min", "min_input"),
    ("max", "max_input"),
    ("differ", "first_difference"),
    ("misrounded", "first_misrounded"),
    ("nan_mismatches", "first_nan_mismatch"),
    ("inf_mismatches", "first_inf_mismatch"),
    ("max_ulp.error", "max_ulp.input"),
    ("max_relative.error", "max_relative.input"),
    ("max_absolute.error", "max_absolute.input"),
];

#[derive(Args)]
pub struct Expectations {
    /// Exit with 1 unless this holds of the JSON keys, as in 'ones == 0'; may be repeated
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true)]
    expect: Vec<String>,
}

#[derive(Serialize)]
struct Outcome<'a> {
    condition: &'a str,
    holds: bool,
    /// The keys that it names, and their witnesses.
    values: BTreeMap<String, Json>,
}

#[derive(Serialize)]
struct Checked<'a, T> {
    #[serde(flatten)]
    report: &'a Report<T>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    expectations: &'a Vec<Outcome<'a>>,
}

impl Expectations {
    pub fn any(&self) -> bool {
        !self.expect.is_empty()
    }

    /// Refuses now what could only be refused after the job.
    pub fn prepare(&self, session: &Session, uses_device_maths: bool) -> Result<()> {
        if self.any() && uses_device_maths && session.settings.device == Device::Auto {
            return Err(Error::input("this result depends on the device's maths library, so --expect needs an explicit --device")
                .with_help("add --device cpu or --device gpu"));
        }
        let any_name = |_: &str| Some(Meaning::Value(Type::I64.value(0)));
        self.expect.iter().try_for_each(|condition| {
            c::parse(condition, &any_name).map(drop).map_err(|error| error.at("--expect"))
        })
    }

    /// Prints `report` with the outcome of each condition, and saves its exhibits.
    pub fn present<T: Serialize + Describe + Exhibit>(
        &self,
        session: &Session,
        report: &Report<T>,
        exhibits: &Exhibits,
    ) -> Result<Verdict> {
        let checked = self.check(&report.answer);
        let outcomes = checked.as_ref().map_or(const { &Vec::new() }, |outcomes| outcomes);
        session.emit(&Checked { report, expectations: outcomes }, || {
            let facts = report.answer.describe().with("time", describe_run(&report.run, T::WORK));
            outcomes
                .iter()
                .fold(facts, |facts, Outcome { condition, holds, values }| {
                    let values = values.iter().map(|(key, value)| {
                        format!(
                            "{key} = {}",
                            value.as_str().map_or_else(|| value.to_string(), String::from)
                        )
                    });
                    facts.with(
                        if *holds { "holds" } else { "FAILED" },
                        format!("{condition}, with {}", Vec::from_iter(values).join(", ")),
                    )
                })
                .to_string()
        })?;
        exhibits.save(&report.answer)?;
        let all_hold = checked?.iter().all(|outcome| outcome.holds);
        Ok(if self.any() { Verdict::passed_if(all_hold) } else { report.answer.verdict() })
    }

    fn check(&self, answer: &impl Serialize) -> Result<Vec<Outcome<'_>>> {
        if !self.any() {
            return Ok(Vec::new());
        }
        let answer: Json = serde_json::to_vec(answer)
            .and_then(|text| serde_json::from_slice(&text))
            .map_err(Error::system)?;
        self.expect
            .iter()
            .map(|condition| outcome(condition, &answer).map_err(|error| error.at("--expect")))
            .collect()
    }
}

fn outcome<'a>(condition: &'a str, answer: &Json) -> Result<Outcome<'a>> {
    let (find, values) = (
        |key: &str| answer.pointer(&format!("/{}", key.replace('.', "/"))),
        RefCell::new(BTreeMap::new()),
    );
    let names = |key: &str| {
        let number = number_of(find(key)?)?;
        let witness = WITNESSES
            .into_iter()
            .find(|&(of, _)| of == key)
            .and_then(|(_, witness)| Some((witness, find(witness)?)));
        let shown =
            [(key, find(key)?)].into_iter().chain(witness.filter(|(_, input)| !input.is_null()));
        values.borrow_mut().extend(shown.map(|(key, value)| (key.to_owned(), value.clone())));
        Some(Meaning::Value(number))
    };
    let numbers = answer
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| value.is_number())
        .map(|(key, _)| key);
    let expression = c::parse(condition, &names).map_err(|error| {
        error.with_help(format!(
            "--json shows all the keys; a key that is null has no value; some are {}",
            list(Vec::from_iter(numbers).into_iter())
        ))
    })?;
    if expression.maths().0 == Maths::GpuOnly || values.borrow().is_empty() {
        return Err(Error::input(format!(
            "{} is no condition on the answer's keys",
            quote(condition)
        )));
    }
    Ok(Outcome {
        condition,
        holds: expression.evaluate(0u32).to_f64().abs() > 0.0,
        values: values.into_inner(),
    })
}

fn number_of(json: &Json) -> Option<Value> {
    let (integer, real) =
        (|whole: i64| Type::I64.value(whole as u64), |real: f64| Type::F64.value(real.to_bits()));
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
