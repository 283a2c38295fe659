//! How many automata have each reset length, and the automata that a census saves.

use std::collections::BTreeMap;
use std::io::Write;

use statemill_runtime::files::Output;

use super::Exhibit;
use super::chart::{Chart, Marks};
use super::numbers::{count, counted};
use crate::Result;
use crate::sync::{CensusResult, Format, SampleResult, UpTo};

impl Exhibit for CensusResult {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        write_csv(&self.histogram, target)
    }

    fn chart(&self) -> Result<Chart> {
        Ok(chart(&self.histogram, population(self)))
    }
}

impl Exhibit for SampleResult {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        write_csv(&self.histogram, target)
    }

    fn chart(&self) -> Result<Chart> {
        let title =
            format!("{} random automata with {}", count(self.total), counted(self.states, "state"));
        Ok(chart(&self.histogram, title))
    }
}

pub fn save_automata(output: Option<&Output>, census: &CensusResult) -> Result<()> {
    let Some(output) = output else { return Ok(()) };
    let format = Format::of(output);
    output.write(|target| census.slowest.iter().try_for_each(|one| format.write(one, &mut *target)))
}

pub fn population(result: &CensusResult) -> String {
    let connected = if result.strongly_connected { ", strongly connected" } else { "" };
    let up_to = match result.up_to {
        UpTo::Nothing => "",
        UpTo::States => ", up to states",
        _ => ", up to states and letters",
    };
    format!("{} with {}{connected}{up_to}", count(result.total), counted(result.states, "state"))
}

fn write_csv(histogram: &BTreeMap<usize, u128>, target: &mut dyn Write) -> Result<()> {
    writeln!(target, "length,automata")?;
    Ok(histogram
        .iter()
        .try_for_each(|(length, automata)| writeln!(target, "{length},{automata}"))?)
}

fn chart(histogram: &BTreeMap<usize, u128>, title: String) -> Chart {
    let bars = histogram
        .iter()
        .map(|(&length, &automata)| [length as f64 - 0.4, length as f64 + 0.4, automata as f64]);
    Chart {
        is_logarithmic: true,
        ..Chart::new(
            title,
            ["length of the shortest reset word", "automata"],
            Marks::Bars(bars.collect()),
        )
    }
}
