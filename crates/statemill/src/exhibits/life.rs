//! A Life run with the files that it leaves: cells, pictures, films and population histories.

use std::io::Write;
use std::path::{Path, PathBuf};

use statemill_runtime::files::{Files, Output};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;

use super::chart::{self, Chart, Marks};
use crate::life::{Checkpoint, Evolution, Film, Format, History, Population, Summary, Universe};
use crate::{Context, Error, ErrorKind, Job, Report, Result};

#[derive(Clone, Copy, PartialEq)]
enum Product {
    Cells(Format),
    Png,
    Gif,
    Table,
    Plot(chart::Format),
}

const OUTPUTS: [(&str, Product); 6] = [
    ("rle", Product::Cells(Format::Rle)),
    ("mc", Product::Cells(Format::Macrocell)),
    ("cells", Product::Cells(Format::Plaintext)),
    ("txt", Product::Cells(Format::Plaintext)),
    ("png", Product::Png),
    ("gif", Product::Gif),
];
const POPULATIONS: [(&str, Product); 3] = [
    ("csv", Product::Table),
    ("svg", Product::Plot(chart::Format::Svg)),
    ("png", Product::Plot(chart::Format::Png)),
];

/// What a run is to save. The film's size and framing are also those of a picture.
pub struct Wishes<'a> {
    pub output: &'a [PathBuf],
    pub population: &'a [PathBuf],
    pub checkpoint: Option<&'a Path>,
    pub history: History,
    pub film: Film,
}

/// Wishes whose files are known to be writable.
pub struct Recording<'a> {
    wishes: Wishes<'a>,
    outputs: Vec<(Output, Product)>,
}

impl<'a> Recording<'a> {
    /// Fails now, not after the run, if any output could not be saved.
    pub fn new(files: &Files, wishes: Wishes<'a>) -> Result<Self> {
        wishes.film.check()?;
        if wishes.checkpoint.is_some() && !wishes.population.is_empty() {
            let [checkpoint, population] = ["checkpoint", "population"].map(field);
            let why = format!("{checkpoint} keeps no counts, so it cannot go with {population}");
            return Err(Error::input(why));
        }
        let claim = |path: &PathBuf, choices: &[(&str, Product)]| {
            files.output_by_name(path, choices, |product| matches!(product, Product::Cells(_)))
        };
        let outputs = (wishes.output.iter().map(|path| claim(path, &OUTPUTS)))
            .chain(wishes.population.iter().map(|path| claim(path, &POPULATIONS)))
            .collect::<Result<Vec<_>>>()?;
        let has_film = outputs.iter().any(|(_, product)| *product == Product::Gif);
        if wishes.film.one_period && !has_film {
            let [one_period, output] = ["one_period", "output"].map(field);
            return Err(Error::input(format!("{one_period} needs a .gif file as an {output}")));
        }
        Ok(Self { wishes, outputs })
    }

    /// Runs `job` and saves its files, also if it is interrupted.
    ///
    /// `set_saving` hears whether ending the process would now lose work. `conclude` gets the end
    /// of the run before any film is made, since that needs its memory and may take long.
    pub fn run(
        &self,
        context: &Context,
        job: &Evolution,
        set_saving: impl Fn(bool),
        conclude: impl FnOnce(Report<Summary>, Universe) -> Result<()>,
    ) -> Result<()> {
        let Wishes { checkpoint, history, population, .. } = &self.wishes;
        history.stride(job.generations)?;
        self.wishes.film.check_job(job)?;
        let (checkpoint, mut universe) = match checkpoint {
            Some(path) => Checkpoint::open(context, job, path)
                .map(|(checkpoint, universe)| (Some(checkpoint), universe))?,
            None => (None, Universe::new(context, job)?),
        };
        universe.warnings().iter().for_each(|warning| Monitor::of(context).warn(warning));
        self.check_formats(job, &mut universe)?;

        set_saving(checkpoint.is_some());
        let mut counts = Vec::new();
        let outcome = match checkpoint {
            Some(checkpoint) => checkpoint.finish(&mut universe),
            None if population.is_empty() => universe.advance(job.generations),
            None => history.record(&mut universe, job.generations, &mut counts),
        };
        if let Err(error) = &outcome
            && (error.kind() != ErrorKind::Interrupted || self.outputs.is_empty())
        {
            return outcome;
        }

        set_saving(true);
        let report = universe.summary()?;
        let Summary { generation, generations, .. } = report.answer;
        let (films, stills): (Vec<_>, Vec<_>) =
            self.outputs.iter().partition(|(_, product)| *product == Product::Gif);
        // One file that cannot be written must not cost the others, or the report.
        let mut saved = Ok(());
        for (output, product) in stills {
            let written =
                output.write(|target| self.save(*product, &mut universe, &counts, target));
            saved = saved.and(written);
        }
        let verdict = universe.check_memory();
        conclude(report, universe)?;
        saved?;
        outcome.map_err(|error| error.with_help(format!("generation {generation} was saved")))?;
        set_saving(false);

        let filmed = job.clone().with_generations(generations);
        for (output, _) in films {
            output.write(|target| self.wishes.film.run(context, (&filmed, target)))?;
        }
        verdict
    }

    /// Fails if a format cannot hold such cells as the run starts with, or as its rule makes.
    fn check_formats(&self, job: &Evolution, universe: &mut Universe) -> Result<()> {
        for (output, product) in &self.outputs {
            if let Product::Cells(format @ Format::Plaintext) = product {
                let states = if job.generations > 0 { universe.rule().states() } else { 2 };
                let bounds = universe.summary()?.answer.bounding_box.unwrap_or_default();
                let fit = format.check_fit(states, [bounds.width, bounds.height]);
                fit.map_err(|error| error.at(output.name()))?;
            }
        }
        Ok(())
    }

    fn save(
        &self,
        product: Product,
        universe: &mut Universe,
        counts: &[(u128, Population)],
        target: &mut dyn Write,
    ) -> Result<()> {
        match product {
            Product::Cells(format) => universe.pattern()?.write(format, target),
            Product::Png | Product::Gif => self.wishes.film.still(universe)?.write_png(target),
            Product::Table => {
                writeln!(target, "generation,population")?;
                for (generation, population) in counts {
                    writeln!(target, "{generation},{population}")?;
                }
                Ok(())
            }
            Product::Plot(format) => {
                let point = |(generation, population): &(u128, Population)| {
                    (*generation as f64, population.to_f64())
                };
                let line = Marks::Line(counts.iter().map(point).collect());
                Chart::new(universe.rule(), ["generation", "population"], line)
                    .write(format, target)
            }
        }
    }
}

/// The grid, or else all live cells, in a picture of at most `size` pixels.
pub fn write_png(universe: &mut Universe, size: [u16; 2], target: &mut dyn Write) -> Result<()> {
    let area = universe.area()?;
    universe.picture(universe.view_of(area, size))?.write_png(target)
}
