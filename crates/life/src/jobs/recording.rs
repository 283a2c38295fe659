//! A run with the files that it leaves: a checkpoint, cells, pictures and films.

use std::io::Write;
use std::path::{Path, PathBuf};

use statemill_runtime::files::{Files, Output};
use statemill_runtime::message::field;
use statemill_runtime::{Context, Error, ErrorKind, Job, Report, Result};

use super::film::Film;
use super::history::{History, Populations};
use crate::evolution::Evolution;
use crate::formats::Format;
use crate::universe::{Checkpoint, Stop, Universe};

#[derive(Clone, Copy, PartialEq)]
enum Product {
    Cells(Format),
    Png,
    Gif,
}

const PRODUCTS: [(&str, Product); 6] = [
    ("rle", Product::Cells(Format::Rle)),
    ("mc", Product::Cells(Format::Macrocell)),
    ("cells", Product::Cells(Format::Plaintext)),
    ("txt", Product::Cells(Format::Plaintext)),
    ("png", Product::Png),
    ("gif", Product::Gif),
];

/// What a run is to count and to save, in files that are known to be writable.
pub struct Recording {
    outputs: Vec<(Output, Product)>,
    checkpoint: Option<PathBuf>,
    history: Option<History>,
    /// Its size and framing are also those of a picture.
    film: Film,
}

/// The end of a run, whose cells and pictures have been saved.
pub struct Ending {
    /// Its counts are empty unless a history was asked for.
    pub report: Report<Populations>,
    /// The cells.
    pub universe: Universe,
    /// Why the run stopped early, if it did, with what became of each file.
    pub outcome: Result<()>,
}

impl Recording {
    /// Fails now, not after the run, if any output could not be saved.
    pub fn new(
        files: &Files,
        outputs: &[PathBuf],
        checkpoint: Option<&Path>,
        history: Option<History>,
        film: Film,
    ) -> Result<Self> {
        film.check()?;
        if checkpoint.is_some() && history.is_some() {
            let [checkpoint, population] = ["checkpoint", "population"].map(field);
            let why = format!("{checkpoint} keeps no counts, so it cannot go with {population}");
            return Err(Error::input(why));
        }
        let may_replace_pattern = |product| matches!(product, Product::Cells(_));
        let claim = |path: &PathBuf| files.output_by_name(path, &PRODUCTS, may_replace_pattern);
        let outputs = outputs.iter().map(claim).collect::<Result<Vec<_>>>()?;
        if film.one_period && !outputs.iter().any(|(_, product)| *product == Product::Gif) {
            let [one_period, output] = ["one_period", "output"].map(field);
            return Err(Error::input(format!("{one_period} needs a .gif file as an {output}")));
        }
        Ok(Self { outputs, checkpoint: checkpoint.map(Into::into), history, film })
    }

    /// Runs `job` and saves its files, also if it is interrupted.
    ///
    /// `set_saving` hears whether ending the process would now lose work. `conclude` gets the end
    /// of the run before any film is made, since that needs its memory and may take long. It
    /// returns the ending's outcome, unless it fails itself.
    pub fn run(
        &self,
        context: &Context,
        job: &Evolution,
        set_saving: impl Fn(bool),
        conclude: impl FnOnce(Ending) -> Result<()>,
    ) -> Result<()> {
        self.history.map(|history| history.stride(job.generations)).transpose()?;
        self.film.check_job(job)?;
        let (checkpoint, mut universe) = match &self.checkpoint {
            Some(path) => Checkpoint::open(context, job, path)
                .map(|(checkpoint, universe)| (Some(checkpoint), universe))?,
            None => (None, Universe::new(context, job)?),
        };
        self.check_formats(job, &mut universe)?;

        set_saving(checkpoint.is_some());
        let mut counts = Vec::new();
        let outcome = match (checkpoint, self.history) {
            (Some(checkpoint), _) => checkpoint.finish(&mut universe),
            (_, Some(history)) => history.record(&mut universe, job.generations, &mut counts),
            _ => universe.advance(job.generations),
        };
        let is_interrupted = match &outcome {
            Ok(()) => false,
            Err(error) if error.kind() == ErrorKind::Interrupted && self.has_products() => true,
            Err(_) => return outcome,
        };

        set_saving(true);
        let mut report = universe.summary()?.map(|end| Populations { counts, end });
        let end = &mut report.answer.end;
        end.stopped = end.stopped.or(is_interrupted.then_some(Stop::Interrupted));
        let filmed = job.clone().with_generations(end.generations);
        let mut stop = outcome.and(universe.check_memory()).err();
        // One file that cannot be written must not cost the others, or the report.
        let mut saved = Ok(());
        for (output, product) in &self.outputs {
            saved = saved.and(self.save(output, *product, &mut universe, &mut stop));
        }
        let has_stopped = stop.is_some();
        let mut outcome = conclude(Ending { report, universe, outcome: stop.map_or(Ok(()), Err) });
        set_saving(false);

        for (output, _) in self.outputs.iter().filter(|(_, product)| *product == Product::Gif) {
            let film = |target: &mut dyn Write| self.film.run(context, (&filmed, target)).map(drop);
            outcome = match outcome {
                Ok(()) => output.write(film),
                Err(stop) if has_stopped && !is_interrupted => Err(output.write_part(stop, film)),
                Err(error) => Err(error.with_more_help(format!("{} was not made", output.name()))),
            };
        }
        saved.and(outcome)
    }

    fn has_products(&self) -> bool {
        !self.outputs.is_empty() || self.history.is_some()
    }

    /// Fails if a format cannot hold such cells as the run starts with, or as its rule makes.
    fn check_formats(&self, job: &Evolution, universe: &mut Universe) -> Result<()> {
        for (output, product) in &self.outputs {
            if let Product::Cells(format @ Format::Plaintext) = product {
                let states = if job.generations > 0 { universe.rule().states() } else { 2 };
                let size = universe.measures()?.bounds.unwrap_or_default().size();
                format.check_fit(states, size).map_err(|error| error.at(output.name()))?;
            }
        }
        Ok(())
    }

    /// Saves anything but a film. If the run has a `stop`, that then says where the file is.
    fn save(
        &self,
        output: &Output,
        product: Product,
        universe: &mut Universe,
        stop: &mut Option<Error>,
    ) -> Result<()> {
        match product {
            // A pattern says which generation it is, and a run can go on from it.
            Product::Cells(format) => {
                output.write(|target| universe.pattern()?.write(format, target))?;
                let saved = format!("generation {} is in {}", universe.generation(), output.name());
                *stop = stop.take().map(|stop| stop.with_more_help(saved));
            }
            Product::Png => {
                let png = |target: &mut dyn Write| self.film.still(universe)?.write_png(target);
                match stop.take() {
                    Some(earlier) => *stop = Some(output.write_part(earlier, png)),
                    None => output.write(png)?,
                }
            }
            Product::Gif => {}
        }
        Ok(())
    }
}
