//! `statemill sweep histogram`.

use std::ops::Range;
use std::path::PathBuf;

use clap::Args;

use super::Subject;
use crate::Result;
use crate::cli::files::Output;
use crate::cli::session::{Describe, Session};
use crate::cli::values::{parse_count, parse_interval};
use crate::cli::words::{Facts, count, counted};
use crate::sweep::{Histogram, HistogramResult, Value, histogram};

#[derive(Args)]
pub struct Count {
    #[command(flatten)]
    subject: Subject,
    /// The number of equal bins
    #[arg(long, value_name = "N", default_value_t = Histogram::DEFAULT_BINS, value_parser = parse_count::<usize>)]
    bins: usize,
    /// The values that the bins cover, without the end
    #[arg(long, default_value = "0..1", value_parser = parse_interval, allow_hyphen_values = true)]
    range: Range<f64>,
    /// Write each bin's count on a line of this file
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

impl Count {
    pub fn run(self, session: &Session) -> Result<()> {
        let mut job = Histogram::new(self.subject.function()?);
        (job.bins, job.range, job.inputs) = (self.bins, self.range, self.subject.inputs);
        let csv = self.csv.map(Output::new).transpose()?;
        let report = histogram(&session.context, &job)?;
        if let Some(csv) = csv {
            csv.write(|target| {
                Ok(report.answer.counts.iter().try_for_each(|count| writeln!(target, "{count}"))?)
            })?;
        }
        session.report(&report)
    }
}

impl Describe for HistogramResult {
    const WORK: &'static str = "inputs";

    fn describe(&self) -> Facts {
        let marked = |inputs: u64, first: Option<u32>| {
            count(inputs) + &first.map(|x| format!(", first at x = {x:#010x}")).unwrap_or_default()
        };
        let extreme = |value: Option<Value>, bits: &Option<String>, input: Option<u32>| {
            Some(format!("{} ({}) at x = {:#010x}", value?, bits.as_ref()?, input?))
        };
        let [start, end] = self.range;
        Facts::default()
            .with("inputs", format!("{}, giving {}", count(self.inputs), self.output_type))
            .maybe("least", extreme(self.min, &self.min_bits, self.min_input))
            .maybe("greatest", extreme(self.max, &self.max_bits, self.max_input))
            .with("zeros", marked(self.zeros, self.first_zero))
            .with("ones", marked(self.ones, self.first_one))
            .with("NaN", marked(self.nan, self.first_nan))
            .with("infinite", marked(self.inf, self.first_inf))
            .with(format!("below {start:?}"), marked(self.below, self.first_below))
            .with(format!("{end:?} or above"), marked(self.above, self.first_above))
            .with(
                counted(self.counts.len(), "bin"),
                format!("{} to {} in each", count(self.bin_min), count(self.bin_max)),
            )
    }
}
