//! How many automata have each reset length, and the automata that a census saves.

use std::collections::BTreeMap;
use std::io::Write;

use statemill_runtime::files::{Output, Table};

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
        let unit = if self.up_to == UpTo::Nothing { "automata" } else { "classes" };
        let title = population(self).replacen(" with", &format!(" {unit} with"), 1);
        Ok(chart(&self.histogram, title, unit))
    }
}

impl Exhibit for SampleResult {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        write_csv(&self.histogram, target)
    }

    fn chart(&self) -> Result<Chart> {
        let size = size(self.states, self.letters);
        let title = format!("{} random automata with {size}", count(self.total));
        Ok(chart(&self.histogram, title, "automata"))
    }
}

pub fn save_automata(output: Option<&Output>, census: &CensusResult) -> Result<()> {
    let Some(output) = output else { return Ok(()) };
    let format = Format::of(output);
    output.write(|target| {
        census.to_save()?.iter().try_for_each(|one| format.write(one, &mut *target))
    })
}

pub fn size(states: usize, letters: usize) -> String {
    let letters =
        if letters == 2 { String::new() } else { format!(" and {}", counted(letters, "letter")) };
    counted(states, "state") + &letters
}

pub fn population(census: &CensusResult) -> String {
    let mut words =
        vec![format!("{} with {}", count(census.total), size(census.states, census.letters))];
    words.extend(census.min_length.map(|length| format!("of length {length} or more")));
    let traits = [
        (census.strongly_connected, "strongly connected"),
        (census.basic, "basic"),
        (census.irreducible, "irreducible"),
        (census.up_to == UpTo::States, "up to states"),
        (census.up_to == UpTo::StatesAndLetters, "up to states and letters"),
    ];
    words.extend(traits.into_iter().filter(|(holds, _)| *holds).map(|(_, name)| name.into()));
    words.join(", ")
}

fn write_csv(histogram: &BTreeMap<usize, u128>, target: &mut dyn Write) -> Result<()> {
    let mut table = Table::new(target, ["length", "automata"])?;
    for (length, automata) in histogram {
        table.row(&[length, automata])?;
    }
    table.finish()
}

fn chart(histogram: &BTreeMap<usize, u128>, title: String, unit: &str) -> Chart {
    let bars = histogram
        .iter()
        .map(|(&length, &automata)| [length as f64 - 0.4, length as f64 + 0.4, automata as f64]);
    Chart {
        is_logarithmic: true,
        ..Chart::new(
            title,
            ["length of the shortest reset word", unit],
            Marks::Bars(bars.collect()),
        )
    }
}
