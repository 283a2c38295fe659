//! `statemill sweep presets`.

use std::ops::RangeInclusive;

use clap::Args;
use serde::Serialize;

use crate::cli::session::Session;
use crate::cli::values::parse_inputs;
use crate::cli::words::count;
use crate::sweep::{Histogram, HistogramResult, Preset, Value, histogram};
use crate::{Report, Result};

#[derive(Args)]
pub struct List {
    /// The inputs to try
    #[arg(long, value_name = "RANGE", default_value = "0..=0xffffffff", value_parser = parse_inputs)]
    inputs: RangeInclusive<u32>,
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    preset: Preset,
    min: Option<Value>,
    max: Option<Value>,
    zeros: u64,
    ones: u64,
    distinct: Option<u64>,
}

fn line([name, min, max, zeros, ones, distinct, source]: [&str; 7]) -> String {
    format!("{name:16}{min:15}{max:11}{zeros:>6}{ones:>6}{distinct:>12}  {source}\n")
}

impl List {
    pub fn run(self, session: &Session) -> Result<()> {
        if !session.settings.json {
            session.print(&line([
                "preset", "least", "greatest", "zeros", "ones", "distinct", "source",
            ]))?;
        }
        Preset::all().iter().try_for_each(|&preset| {
            let mut job = Histogram::new(preset.function());
            (job.inputs, job.distinct) = (self.inputs.clone(), true);
            let Report {
                answer: HistogramResult { min, max, zeros, ones, distinct, .. }, run, ..
            } = histogram(&session.context, &job)?;
            session.emit(&Report::new(Row { preset, min, max, zeros, ones, distinct }, run), || {
                let [min, max] = [min, max]
                    .map(|value| value.map(|value| value.to_string()).unwrap_or_default());
                line([
                    preset.name,
                    &min,
                    &max,
                    &count(zeros),
                    &count(ones),
                    &count(distinct.unwrap_or(0)),
                    preset.source,
                ])
            })
        })
    }
}
