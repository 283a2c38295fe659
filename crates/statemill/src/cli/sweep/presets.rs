//! `statemill sweep presets`.

use std::ops::RangeInclusive;

use clap::Args;

use crate::cli::session::Session;
use crate::cli::words::count;
use crate::sweep::{Preset, PresetResult, PresetSweep, parse_bits};
use crate::{Job, Result};

#[derive(Args)]
pub struct List {
    /// The inputs to try
    #[arg(long, value_name = "RANGE", default_value = "0..=0xffffffff", value_parser = parse_bits)]
    inputs: RangeInclusive<u32>,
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
        let job = PresetSweep::default().with_inputs(self.inputs);
        Preset::all().iter().try_for_each(|&preset| {
            let report = job.run(&session.context, preset)?;
            session.emit(&report, || {
                let PresetResult { min, max, zeros, ones, distinct, .. } = report.answer;
                let [min, max] = [min, max]
                    .map(|value| value.map(|value| value.to_string()).unwrap_or_default());
                line([
                    preset.name,
                    &min,
                    &max,
                    &count(zeros),
                    &count(ones),
                    &count(distinct),
                    preset.source,
                ])
            })
        })
    }
}
