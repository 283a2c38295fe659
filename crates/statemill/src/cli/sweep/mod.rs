//! `statemill sweep`.

mod histogram;

use std::ops::RangeInclusive;

use clap::{Args, Subcommand};

use super::session::Session;
use super::values::parse_inputs;
use crate::Result;
use crate::sweep::{Expression, Preset};

#[derive(Subcommand)]
pub enum Command {
    /// Count a function's values in bins, with its zeros, ones, NaNs and extremes
    Histogram(histogram::Count),
}

impl Command {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Histogram(command) => command.run(session),
        }
    }
}

/// A function and the inputs to try it on.
#[derive(Args)]
struct Subject {
    /// A C expression in the uint32_t x; put -- before one that starts with a minus
    #[arg(required_unless_present = "preset", conflicts_with = "preset")]
    expression: Option<String>,
    /// A library's sampler, such as pytorch-cpu
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    /// The inputs to try, as in 0..1000 or 0x00800000..=0x7f7fffff
    #[arg(long, value_name = "RANGE", default_value = "0..=0xffffffff", value_parser = parse_inputs)]
    inputs: RangeInclusive<u32>,
}

impl Subject {
    fn function(&self) -> Result<Expression> {
        match &self.preset {
            Some(name) => Ok(Preset::named(name)?.expression()),
            None => self.expression.as_deref().unwrap_or_default().parse(),
        }
    }
}
