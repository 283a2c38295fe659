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
        let title = format!(
            "{} random automata with {}",
            count(self.total),
            size(self.states, self.letters)
        );
        Ok(chart(&self.histogram, title))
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
