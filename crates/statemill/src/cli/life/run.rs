//! `statemill life run`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::animation::Filming;
use super::{Start, check_memory, parse_generations};
use crate::cli::session::Session;
use crate::cli::signals::shutdown;
use crate::cli::values::parse_size;
use crate::exhibits::chart::{self, Chart, Marks};
use crate::life::{Checkpoint, Format, Population, Universe};
use crate::{Error, ErrorKind, Result};
use statemill_runtime::files::{Files, Output};

const DEFAULT_SAMPLES: u128 = 2000;
const MAX_SAMPLES: u128 = 10_000_000;
const MAX_PICTURE_SIDE: u16 = 16384;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    start: Start,
    /// How many generations to run, such as 100, 1e12 or 2^40
    #[arg(long, short, value_name = "N", value_parser = parse_generations)]
    generations: u128,
    /// Save the last generation (.rle, .mc, .cells, .png) or the whole run (.gif); may be repeated
    #[arg(long, short, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Save the population over time as a table (.csv) or a plot (.svg, .png); may be repeated
    #[arg(long, value_name = "FILE")]
    population: Vec<PathBuf>,
    /// The generations between two counts of the population [default: for 2000 counts at most]
    #[arg(long, value_name = "N", value_parser = parse_generations)]
    every: Option<u128>,
    /// The most pixels in a picture
    #[arg(long, value_name = "WxH", default_value = "1024x1024", value_parser = parse_size::<u16>)]
    picture_size: [u16; 2],
    #[command(flatten)]
    filming: Filming,
    /// Save the cells in this file now and then, and resume from it if it exists
    #[arg(long, value_name = "FILE", conflicts_with = "population")]
    checkpoint: Option<PathBuf>,
}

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

impl Run {
    pub fn run(self, session: &Session) -> Result<()> {
        let outputs = self.outputs(session)?;
        let stride = self.stride()?;
        let job = self.start.job(session, self.generations, self.checkpoint.as_deref())?;
        let (checkpoint, mut universe) = match &self.checkpoint {
            Some(path) => Checkpoint::open(&session.context, &job, path)
                .map(|(checkpoint, universe)| (Some(checkpoint), universe))?,
            None => (None, Universe::new(&session.context, &job)?),
        };
        shutdown().is_saving = checkpoint.is_some();
        session.warn(universe.warnings());

        let mut history = Vec::new();
        let outcome = match (stride, checkpoint) {
            (Some(stride), _) => in_strides(&mut universe, self.generations, stride, |universe| {
                history.push((universe.generation(), universe.summary()?.answer.population));
                Ok(())
            }),
            (_, Some(checkpoint)) => checkpoint.finish(&mut universe),
            _ => universe.advance(self.generations),
        };
        if let Err(error) = &outcome
            && (error.kind() != ErrorKind::Interrupted || outputs.is_empty())
        {
            return outcome;
        }

        shutdown().is_saving = true;
        let report = universe.summary()?;
        let (films, stills): (Vec<_>, Vec<_>) =
            outputs.iter().partition(|(_, product)| *product == Product::Gif);
        // One file that cannot be written must not cost the others, or the report.
        let saved: Vec<_> = stills
            .iter()
            .map(|(output, product)| {
                output.write(|target| self.save(*product, &mut universe, &history, target))
            })
            .collect();
        session.report(&report)?;
        saved.into_iter().collect::<Result<()>>()?;
        outcome.map_err(|error| {
            error.with_help(format!("generation {} was saved", universe.generation()))
        })?;
        shutdown().is_saving = false;

        let verdict = check_memory(&universe);
        match session.outcome() {
            Some(mut outcome) => outcome.universe = Some(Box::new(universe)),
            // The films need its memory.
            None => drop(universe),
        }
        for (output, _) in films {
            output.write(|target| {
                self.filming.write(
                    &session.context,
                    &job,
                    report.answer.generations,
                    self.picture_size,
                    target,
                )
            })?;
        }
        verdict
    }

    fn outputs(&self, session: &Session) -> Result<Vec<(Output, Product)>> {
        if self.picture_size.iter().any(|&side| side > MAX_PICTURE_SIDE) {
            return Err(Error::input(format!(
                "a picture's side may be at most {MAX_PICTURE_SIDE} pixels"
            )));
        }
        self.checkpoint.iter().try_for_each(|path| session.files.checkpoint(path))?;
        let wanted = self
            .output
            .iter()
            .map(|path| (path, &OUTPUTS[..]))
            .chain(self.population.iter().map(|path| (path, &POPULATIONS[..])));
        wanted
            .map(|(path, choices)| {
                let product = Files::default().output(path)?.choose(choices)?;
                let output = match product {
                    Product::Cells(_) => session.files.output_in_place(path),
                    _ => session.files.output(path),
                };
                Ok((output?, product))
            })
            .collect()
    }

    /// The generations between two counts of the population, if it is wanted.
    fn stride(&self) -> Result<Option<u128>> {
        // HashLife is quickest with a power of two.
        let stride =
            self.every.unwrap_or(self.generations.div_ceil(DEFAULT_SAMPLES).next_power_of_two());
        if stride == 0 || self.generations / stride > MAX_SAMPLES {
            return Err(Error::input(format!(
                "--every {stride} would take more than {MAX_SAMPLES} counts"
            )));
        }
        Ok((!self.population.is_empty()).then_some(stride))
    }

    fn save(
        &self,
        product: Product,
        universe: &mut Universe,
        history: &[(u128, Population)],
        target: &mut dyn Write,
    ) -> Result<()> {
        match product {
            Product::Cells(format) => universe.pattern()?.write(format, target),
            Product::Png | Product::Gif => {
                let area = universe.area()?;
                universe.picture(universe.view_of(area, self.picture_size))?.write_png(target)
            }
            Product::Table => {
                writeln!(target, "generation,population")?;
                Ok(history.iter().try_for_each(|(generation, population)| {
                    writeln!(target, "{generation},{population}")
                })?)
            }
            Product::Plot(format) => {
                let points: Vec<_> = history
                    .iter()
                    .map(|(generation, population)| (*generation as f64, population.to_f64()))
                    .collect();
                Chart::new(
                    universe.summary()?.answer.rule,
                    ["generation", "population"],
                    Marks::Line(points),
                )
                .write(format, target)
            }
        }
    }
}

/// Runs `generations`, and calls `look` at the start, after each `stride` of them and at the end.
pub fn in_strides(
    universe: &mut Universe,
    generations: u128,
    stride: u128,
    mut look: impl FnMut(&mut Universe) -> Result<()>,
) -> Result<()> {
    let end = universe.generation() + generations;
    look(universe)?;
    while universe.generation() < end && universe.stopped().is_none() {
        let before = universe.generation();
        universe.advance(stride.min(end - before))?;
        if universe.generation() > before {
            look(universe)?;
        }
    }
    Ok(())
}
