//! A chain as its files give it, before its constants have values.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use statemill_runtime::files::Files;
use statemill_runtime::message::{field, job};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::text::quote;
use statemill_runtime::{Context, Error, Progress, Result};

use super::ranges;
use crate::chain::{Chain, Matrix, Names, Time};
use crate::explore::explore;
use crate::formats::prism::parse_constants;
use crate::formats::{self, Found, Reading, has_extension};
use crate::model::syntax::ModelSyntax;
use crate::model::{Given, Model};

pub(super) type Constants = Vec<(String, String)>;

/// A build is slow once it has taken this long and has this many states.
const SLOW_BUILD: Duration = Duration::from_secs(2);
const MANY_STATES: u128 = 100_000;

/// Where files come from.
pub trait Opener {
    /// What messages call the file, and its contents.
    fn open(&self, path: &Path) -> Result<(String, Box<dyn Read + Send>)>;

    /// Whether there is such a file.
    fn has(&self, path: &Path) -> bool;
}

impl Opener for Files {
    fn open(&self, path: &Path) -> Result<(String, Box<dyn Read + Send>)> {
        Files::open(self, path)
    }

    fn has(&self, path: &Path) -> bool {
        path.is_file()
    }
}

/// A listed chain, or a PRISM model that gives one for each setting of its constants.
///
/// ```
/// use statemill_markov::{Reading, Source};
/// use statemill_runtime::Context;
///
/// let text = "dtmc const int N; module m x : [0..N]; [] true -> (x'=min(x+1, N)); endmodule";
/// let mut source = Source::read("count.pm", text.as_bytes(), &Reading::new())?;
/// source.set_constant("N", "9");
/// assert_eq!(source.chain(&Context::new())?.states().len(), 10);
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Source {
    model: Option<Arc<ModelSyntax>>,
    /// The listed chain, or the latest that the model gave, with the constants that it had.
    built: Option<(Chain, Constants)>,
    pub(super) reading: Reading,
    rewards: Option<String>,
}

impl From<Chain> for Source {
    fn from(chain: Chain) -> Self {
        Self {
            model: None,
            built: Some((chain, Vec::new())),
            reading: Reading::new(),
            rewards: None,
        }
    }
}

impl Source {
    /// Reads what [`Chain::read`] does, but leaves a model's states for later.
    pub fn read(name: &str, source: impl Read, reading: &Reading) -> Result<Self> {
        let (model, built) = match formats::read(name, source, reading)? {
            Found::Model(syntax) => (Some(syntax), None),
            Found::Chain(chain) => (None, Some((*chain, Vec::new()))),
        };
        Ok(Self { model, built, reading: reading.clone(), rewards: None })
    }

    /// Reads the file at `path`, and for a `.tra` file the labels and rewards beside it.
    #[doc(hidden)]
    pub fn open(
        files: &dyn Opener,
        path: &Path,
        reading: &Reading,
        has_labels: bool,
        has_rewards: bool,
    ) -> Result<Self> {
        if path == Path::new("nokotan") {
            return Ok(Self { reading: reading.clone(), ..Chain::nokotan().into() });
        }
        let (name, contents) = files.open(path)?;
        let mut source = Self::read(&name, contents, reading)?;
        let is_packed =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
        let beside = |extension: &str| {
            let plain = if is_packed { path.with_extension("") } else { path.into() }
                .with_extension(extension);
            let found = [plain.clone(), plain.with_added_extension("gz")]
                .into_iter()
                .find(|path| files.has(path));
            found.filter(|_| has_extension(&name, "tra"))
        };
        if let Some(labels) = beside("lab").filter(|_| !has_labels) {
            source.open_labels(files, &labels)?;
        }
        let rewards = ["srew", "trew"].into_iter().filter_map(beside).filter(|_| !has_rewards);
        source
            .open_rewards(files, &Vec::from_iter(rewards.map(|path| path.display().to_string())))?;
        // They are there for properties, and a walk only adds up those that it is given.
        source.rewards = None;
        Ok(source)
    }

    fn listed(&mut self, what: &str) -> Result<&mut Chain> {
        match (&self.model, &mut self.built) {
            (None, Some((chain, _))) => Ok(chain),
            _ => Err(Error::input(format!("a PRISM model defines its own {what}"))),
        }
    }

    #[doc(hidden)]
    pub fn open_labels(&mut self, files: &dyn Opener, path: &Path) -> Result<()> {
        let (name, contents) = files.open(path)?;
        self.listed("labels")?.read_labels(&name, contents)
    }

    /// Chooses rewards by their name, or adds up those of some files.
    #[doc(hidden)]
    pub fn open_rewards(&mut self, files: &dyn Opener, names: &[String]) -> Result<()> {
        let Some(first) = names.first() else { return Ok(()) };
        self.rewards = Some(first.clone());
        if let Some(model) = &self.model {
            if names.len() == 1 && model.rewards.iter().any(|(name, _)| name == first) {
                return Ok(());
            }
            let known = statemill_runtime::text::list(model.rewards.iter().map(|(name, _)| name));
            let error =
                Error::input(format!("the model has no rewards {}", quote(&names.join(", "))));
            return Err(if known.is_empty() {
                error
            } else {
                error.with_help(format!("it has {known}"))
            });
        }
        let layout = self.reading.layout.clone();
        let chain = self.listed("rewards")?;
        if names.len() == 1 && chain.has_rewards(first) {
            return Ok(());
        }
        chain.rewards.shift_remove(first);
        names.iter().try_for_each(|path| {
            let (name, contents) = files.open(Path::new(path))?;
            chain.merge_rewards(first, &name, contents, &layout)
        })?;
        // They become the ones that `R=?` means.
        chain.rewards.move_index(chain.rewards.len() - 1, 0);
        Ok(())
    }

    /// Gives a listed chain rewards by the names of its states. The others earn 0.
    #[doc(hidden)]
    pub fn set_rewards(&mut self, name: &str, rewards: &[(String, f64)]) -> Result<()> {
        let chain = self.listed("rewards")?;
        let mut all = vec![0.0; chain.matrix.len()];
        for (state, reward) in rewards {
            all[chain.find(state).ok_or_else(|| chain.no_such_state(state))? as usize] += reward;
        }
        chain.rewards.shift_remove(name);
        chain.add_rewards(name, all)?;
        chain.rewards.move_index(chain.rewards.len() - 1, 0);
        self.rewards = Some(name.into());
        Ok(())
    }

    /// The name of the rewards that were chosen last.
    #[doc(hidden)]
    pub fn rewards(&self) -> Option<&str> {
        self.rewards.as_deref()
    }

    /// Gives a constant a value. For a [`crate::Study`] it may be a list or a range, such as `1,2,5`
    /// or `0.1:0.1:0.5`.
    pub fn set_constant(&mut self, name: &str, value: &str) {
        self.reading.constants.retain(|(known, _)| known != name);
        self.reading.constants.push((name.into(), value.into()));
    }

    /// The constants that have a list or a range.
    pub fn varied(&self) -> impl Iterator<Item = &str> {
        let varied = self.reading.constants.iter().filter(|(_, text)| ranges::is_several(text));
        varied.map(|(name, _)| name.as_str())
    }

    /// Whether its transitions have rates, and not probabilities.
    pub fn is_continuous(&self) -> bool {
        match &self.model {
            Some(syntax) => syntax.time == Time::Continuous,
            None => self.built.as_ref().is_some_and(|(chain, _)| chain.is_continuous()),
        }
    }

    /// What was assumed in reading a listed chain.
    #[doc(hidden)]
    pub fn warnings(&self) -> &[String] {
        self.built
            .as_ref()
            .filter(|_| self.model.is_none())
            .map_or(&[], |(chain, _)| chain.warnings())
    }

    /// The chain. A model is only explored again once a constant that shapes it has changed.
    pub fn chain(&mut self, context: &Context) -> Result<Chain> {
        self.require_one_setting()?;
        self.chain_with(context, self.reading.constants.clone())
    }

    /// The listed chain, or a model's chain without any of its states.
    pub(crate) fn unexplored(&self) -> Result<Chain> {
        self.require_one_setting()?;
        let given = parse_constants(&self.reading.constants)?;
        let Some(syntax) = self.model.clone() else { return Ok(self.built_with(given)) };
        let mut chain = Chain::new(Matrix::default(), syntax.time, Names::Valuations);
        chain.labels = ["init", "deadlock"].map(|name| (name.into(), Vec::new())).into();
        Ok(chain.of_model(Model::new(syntax, given)?))
    }

    /// Lets `build` find a model's states for some trials. If that is slow or refused, the user
    /// hears that trials need none.
    #[doc(hidden)]
    pub fn suggesting_direct<T>(
        context: &Context,
        build: impl FnOnce(&Context) -> Result<T>,
    ) -> Result<T> {
        let advice = format!("{} runs trials without building the states", field("direct").on());
        let warning = format!("this model is large; {advice}");
        let outer = context.clone();
        let start = Instant::now();
        let warned = Once::new();
        let watched =
            context.clone().with_progress(move |Progress { done, total, unit, .. }| {
                Monitor::of(&outer).report(done, total, unit);
                if start.elapsed() > SLOW_BUILD && done > MANY_STATES {
                    warned.call_once(|| Monitor::of(&outer).warn(&warning));
                }
            });
        build(&watched).map_err(|error| match error.is_limit() && error.help().is_some() {
            true => {
                error.with_help(format!("{advice}, and {} sets the limit", field("max_memory")))
            }
            false => error,
        })
    }

    fn require_one_setting(&self) -> Result<()> {
        if let Some(name) = self.varied().next() {
            return Err(Error::input(format!(
                "{} gives {} several values",
                field("const"),
                quote(name)
            ))
            .with_help(format!(
                "{} and {} take lists and ranges",
                job("markov check"),
                job("markov simulate")
            )));
        }
        Ok(())
    }

    /// The constants that shape the chain, given some values for all.
    pub(super) fn structural(&self, constants: &Constants) -> Result<HashSet<String>> {
        let Some(syntax) = &self.model else { return Ok(HashSet::new()) };
        Model::new(syntax.clone(), parse_constants(constants)?)?.structural_constants()
    }

    pub(super) fn chain_with(&mut self, context: &Context, constants: Constants) -> Result<Chain> {
        let given = parse_constants(&constants)?;
        if let Some(syntax) = self.model.clone() {
            let is_current = match &self.built {
                Some((_, earlier)) if *earlier == constants => true,
                Some((_, earlier)) => {
                    let structural = self.structural(&constants)?;
                    constants
                        .iter()
                        .all(|pair| !structural.contains(&pair.0) || earlier.contains(pair))
                }
                None => false,
            };
            if !is_current {
                self.built = None;
                let chain =
                    explore(context, Model::new(syntax, given.clone())?, self.reading.max_memory)?;
                self.built = Some((chain, constants));
            }
        }
        Ok(self.built_with(given))
    }

    fn built_with(&self, given: Given) -> Chain {
        let mut chain = self.built.as_ref().expect("a source has a model or a chain").0.clone();
        chain.model.given.extend(given);
        chain
    }
}

impl Chain {
    /// Reads an edge list or a matrix, as text or in a workbook, a Matrix Market or `.tra` file, or a
    /// PRISM model.
    ///
    /// The contents tell which it is. Messages call it `name`.
    pub fn read(
        context: &Context,
        name: &str,
        source: impl Read,
        reading: &Reading,
    ) -> Result<Self> {
        Source::read(name, source, reading)?.chain(context)
    }
}
