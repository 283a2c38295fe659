//! A chain as its files give it, before its constants have values.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use statemill_runtime::cpu::Cpu;
use statemill_runtime::files::Files;
use statemill_runtime::message::{field, job};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Context, Device, Error, Result};

use super::chain::Chain;
use super::ranges;
use super::subject::Subject;
use crate::check::Neighbours;
use crate::explore::{Extent, explore};
use crate::formats::policy::Policy;
use crate::formats::prism::parse_constants;
use crate::formats::{self, Found, Reading, has_extension};
use crate::model::Model;
use crate::model::syntax::ModelSyntax;
use crate::space::{Built, Space, State};
use crate::tuning::TRANSITIONS_FOR_CARD;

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
    origin: Origin,
    pub(super) reading: Reading,
    rewards: Option<String>,
    /// What the files of rewards beside a `.tra` file start with, if others were to take their place.
    unread: Option<PathBuf>,
    policy: Option<Arc<Policy>>,
    pub(super) neighbours: Option<Arc<Neighbours>>,
}

#[derive(Clone, Debug)]
enum Origin {
    Chain(Box<Chain>),
    Model(Arc<ModelSyntax>, Latest),
}

#[derive(Clone, Debug)]
struct Kept {
    space: Built,
    constants: Vec<(String, String)>,
    is_for_gpu: bool,
}

/// The latest space that a model gave, with the constants that it had.
#[derive(Debug, Default)]
struct Latest(Mutex<Option<Kept>>);

impl Latest {
    fn lock(&self) -> MutexGuard<'_, Option<Kept>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Clone for Latest {
    fn clone(&self) -> Self {
        Self(self.lock().clone().into())
    }
}

/// The file that is called `stem` and then `ending`, perhaps packed.
fn beside(files: &dyn Opener, stem: &Path, ending: &str) -> Option<PathBuf> {
    let mut plain = stem.to_owned();
    plain.as_mut_os_string().push(ending);
    [plain.clone(), plain.with_added_extension("gz")].into_iter().find(|path| files.has(path))
}

impl From<Chain> for Source {
    fn from(chain: Chain) -> Self {
        Self {
            origin: Origin::Chain(chain.into()),
            reading: Reading::new(),
            rewards: None,
            unread: None,
            policy: None,
            neighbours: None,
        }
    }
}

impl Source {
    /// Reads an edge list or a matrix, as text or in a workbook, a Matrix Market or `.tra` file, or a
    /// model in PRISM's language, JANI or SBML, whose states are left for later.
    ///
    /// The contents tell which it is. Messages call it `name`.
    pub fn read(name: &str, source: impl Read, reading: &Reading) -> Result<Self> {
        let origin = match formats::read(name, source, reading)? {
            Found::Model(syntax) => Origin::Model(syntax, Latest::default()),
            Found::Space(space) => Origin::Chain(Chain::listed(*space).into()),
        };
        Ok(Self {
            origin,
            reading: reading.clone(),
            rewards: None,
            unread: None,
            policy: None,
            neighbours: None,
        })
    }

    /// Reads the file at `path`, and for a `.tra` file the variables, labels and rewards beside it.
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
        if !has_extension(&name, "tra") {
            return Ok(source);
        }
        let is_packed =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
        let stem = if is_packed { path.with_extension("") } else { path.into() }.with_extension("");
        if let Some(states) = beside(files, &stem, ".sta")
            && let Origin::Chain(chain) = &mut source.origin
        {
            let (name, contents) = files.open(&states)?;
            chain.read_states(&name, contents)?;
        }
        if let Some(labels) = beside(files, &stem, ".lab").filter(|_| !has_labels) {
            source.open_labels(files, &labels)?;
        }
        if has_rewards {
            source.unread = Some(stem);
        } else {
            source.open_exported_rewards(files, &stem)?;
        }
        Ok(source)
    }

    /// PRISM numbers its files of rewards from 1 if there are several.
    fn open_exported_rewards(&mut self, files: &dyn Opener, stem: &Path) -> Result<()> {
        let with = |number: &str| {
            let paths =
                ["srew", "trew"].map(|kind| beside(files, stem, &format!("{number}.{kind}")));
            Vec::from_iter(paths.iter().flatten().map(|path| path.display().to_string()))
        };
        let numbers = (1..).map(|number: u32| number.to_string());
        let numbers =
            numbers.take_while(|number| beside(files, stem, &format!("{number}.tra")).is_none());
        let groups = match with("") {
            plain if plain.is_empty() => {
                numbers.map(|own| with(&own)).take_while(|own| !own.is_empty()).collect()
            }
            plain => vec![plain],
        };
        groups.iter().try_for_each(|paths| self.add_up_rewards(files, paths).map(drop))
    }

    /// Adds the sum of some files' rewards, under the name that all their headers give or else the first path.
    fn add_up_rewards(&mut self, files: &dyn Opener, paths: &[String]) -> Result<String> {
        let layout = self.reading.layout.clone();
        let space = self.listed("rewards")?;
        let mut read = |path: &String| {
            let (name, contents) = files.open(Path::new(path))?;
            space.parse_rewards(&name, contents, &layout)
        };
        let (mut sum, mut title) = read(&paths[0])?;
        for path in &paths[1..] {
            let (more, own) = read(path)?;
            sum.add(&more);
            title.take_if(|title| own.as_ref() != Some(title));
        }
        let name = title
            .filter(|own| !space.rewards.contains_key(own))
            .unwrap_or_else(|| paths[0].clone());
        space.rewards.insert(name.clone(), sum);
        Ok(name)
    }

    fn listed(&mut self, what: &str) -> Result<&mut Space> {
        match &mut self.origin {
            Origin::Chain(chain) if !chain.has_commands() => Ok(Arc::make_mut(&mut chain.space)),
            _ => Err(Error::input(format!("a model defines its own {what}"))),
        }
    }

    #[doc(hidden)]
    pub fn open_labels(&mut self, files: &dyn Opener, path: &Path) -> Result<()> {
        let (name, contents) = files.open(path)?;
        self.listed("labels")?.read_labels(&name, contents)
    }

    /// Gives a listed chain rewards called `name`, from lines of `STATE,REWARD`. States that are
    /// left out earn 0.
    ///
    /// Under a header that names `state` and `reward`, the columns may have any order and company.
    /// A name that ends in `.trew` holds lines of `FROM TO REWARD`.
    pub fn read_rewards(&mut self, name: &str, source: impl Read) -> Result<()> {
        let layout = self.reading.layout.clone();
        let space = self.listed("rewards")?;
        space.rewards.shift_remove(name);
        let (rewards, _) = space.parse_rewards(name, source, &layout)?;
        space.rewards.insert(name.into(), rewards);
        Ok(())
    }

    /// Chooses rewards by their name, or adds up those of some files.
    #[doc(hidden)]
    pub fn open_rewards(&mut self, files: &dyn Opener, names: &[String]) -> Result<()> {
        let Some(first) = names.first() else { return Ok(()) };
        self.rewards = Some(first.clone());
        if let Origin::Model(model, _) = &self.origin {
            if names.len() == 1 && model.rewards.iter().any(|(name, _)| name == first) {
                return Ok(());
            }
            let known = list(model.rewards.iter().map(|(name, _)| name));
            let error =
                Error::input(format!("the model has no rewards {}", quote(&names.join(", "))));
            return Err(if known.is_empty() {
                error
            } else {
                error.with_help(format!("it has {known}"))
            });
        }
        if let Some(stem) = self.unread.take().filter(|_| !files.has(Path::new(first))) {
            self.open_exported_rewards(files, &stem)?;
        }
        if let ([_], Origin::Chain(chain)) = (names, &mut self.origin)
            && chain.space.rewards.contains_key(first)
        {
            chain.model.chosen_rewards = Some(first.clone());
            return Ok(());
        }
        let name = self.add_up_rewards(files, names)?;
        self.prefer_rewards(name)
    }

    /// Makes them the ones that `R=?` and a walk mean.
    fn prefer_rewards(&mut self, name: String) -> Result<()> {
        let rewards = &mut self.listed("rewards")?.rewards;
        rewards.move_index(rewards.get_index_of(&name).expect("they were added"), 0);
        if let Origin::Chain(chain) = &mut self.origin {
            chain.model.chosen_rewards = None;
        }
        self.rewards = Some(name);
        Ok(())
    }

    /// Gives a listed chain rewards by the names of its states. The others earn 0.
    #[doc(hidden)]
    pub fn set_rewards(&mut self, name: &str, rewards: &[(String, f64)]) -> Result<()> {
        let space = self.listed("rewards")?;
        let mut all = vec![None; space.len()];
        for (state, reward) in rewards {
            let number = space.find(state).ok_or_else(|| space.no_such_state(state))?;
            if all[number as usize].replace(*reward).is_some() {
                return Err(Error::input(format!("the state {} has two rewards", quote(state))));
            }
        }
        space.rewards.shift_remove(name);
        space.add_rewards(name, all.into_iter().map(Option::unwrap_or_default).collect())?;
        self.prefer_rewards(name.into())
    }

    /// Makes a chain of a decision process. A state that `policy` leaves out, or an action that is
    /// not enabled, is an error once the states are known.
    pub fn set_policy(&mut self, policy: Policy) {
        self.policy = Some(policy.into());
    }

    #[doc(hidden)]
    pub fn open_policy(&mut self, files: &dyn Opener, path: &Path) -> Result<()> {
        let (name, contents) = files.open(path)?;
        Policy::read(&name, contents).map(|policy| self.set_policy(policy))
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

    /// What was assumed in reading a listed chain, or in building a model's states so far.
    #[doc(hidden)]
    pub fn warnings(&self) -> Vec<String> {
        match &self.origin {
            Origin::Chain(chain) => chain.warnings().into(),
            Origin::Model(_, latest) => {
                latest.lock().iter().flat_map(|own| own.space.held().warnings().to_vec()).collect()
            }
        }
    }

    /// The chain. A model is only explored again once a constant that shapes it has changed.
    pub fn chain(&self, context: &Context) -> Result<Chain> {
        let model = self.model()?;
        Ok(Chain { space: self.space(context, &model)?, model })
    }
}

impl Subject for Source {
    fn model(&self) -> Result<Model> {
        if let Some(name) = self.varied().next() {
            let jobs = format!("{} and {}", job("markov check"), job("markov simulate"));
            return Err(Error::input(format!(
                "{} gives {} several values",
                field("const"),
                quote(name)
            ))
            .with_help(format!(
                "{jobs} take lists and ranges, but not with {} or {}",
                field("shard"),
                field("checkpoint")
            )));
        }
        let given = parse_constants(&self.reading.constants)?;
        let mut model = match &self.origin {
            Origin::Model(syntax, _) => {
                let mut model = Model::new(syntax.clone(), given)?;
                model.chosen_rewards.clone_from(&self.rewards);
                return Ok(model);
            }
            Origin::Chain(chain) => chain.model.clone(),
        };
        if let Some(name) =
            given.keys().find(|name| model.syntax.definitions.constants.contains_key(*name))
        {
            return Err(Error::input(format!(
                "this chain is built already, so {} is fixed",
                quote(name)
            )));
        }
        model.given.extend(given);
        Ok(model)
    }

    fn space(&self, context: &Context, model: &Model) -> Result<Arc<Space>> {
        let space = self.whole(context, model)?.into_host(context)?;
        self.policy.as_ref().map_or(Ok(space.clone()), |policy| policy.apply(&space).map(Arc::new))
    }

    fn built(&self, context: &Context, model: &Model) -> Result<Built> {
        if self.policy.is_some() {
            return self.space(context, model).map(Built::Host);
        }
        self.whole(context, model)
    }

    fn part(
        &self,
        context: &Context,
        model: &Model,
        extent: Extent,
    ) -> Result<Option<(Space, Vec<State>)>> {
        if !matches!(self.origin, Origin::Model(..)) || self.policy.is_some() {
            return Ok(None);
        }
        let built = self.explore(context, model, extent)?;
        let mut space = Arc::unwrap_or_clone(built.into_host(context)?);
        let cut = extent.sort_out(&Cpu::of(context)?, model, &mut space)?;
        Ok(Some((space, cut)))
    }

    fn neighbours(&self) -> Option<&Neighbours> {
        self.neighbours.as_deref()
    }

    fn is_process(&self) -> bool {
        self.policy.is_none()
            && match &self.origin {
                Origin::Chain(chain) => chain.is_decision_process(),
                Origin::Model(syntax, _) => syntax.is_process,
            }
    }

    fn has_commands(&self) -> bool {
        self.policy.is_none()
            && match &self.origin {
                Origin::Chain(chain) => chain.has_commands(),
                Origin::Model(..) => true,
            }
    }
}

impl Source {
    fn explore(&self, context: &Context, model: &Model, extent: Extent) -> Result<Built> {
        if let Some(timed) = &model.syntax.timed {
            let error = timed.time.place.error("a model that changes at a set time is no Markov chain, so building its states is not supported");
            return Err(error.with_help(format!("{} takes it", job("markov simulate"))));
        }
        explore(context, model, extent, self.reading.max_memory)
    }

    /// All the states, whatever the policy.
    fn whole(&self, context: &Context, model: &Model) -> Result<Built> {
        let mut latest = match &self.origin {
            Origin::Chain(chain) => return chain.built(context, model),
            Origin::Model(_, latest) => latest.lock(),
        };
        let constants = &self.reading.constants;
        let is_current = match &*latest {
            Some(Kept { space: Built::Card(_), .. })
                if matches!(context.device(), Device::Cpu | Device::Reference) =>
            {
                false
            }
            Some(own) if own.is_for_gpu && !model.is_for_gpu && model.calls_library()? => false,
            Some(own) if own.constants == *constants => true,
            Some(Kept { constants: earlier, .. }) => {
                let structural = model.structural_constants()?;
                constants.iter().all(|pair| !structural.contains(&pair.0) || earlier.contains(pair))
            }
            None => false,
        };
        // The old space goes before the new one takes its memory.
        let (mut space, is_for_gpu) = match latest.take().filter(|_| is_current) {
            Some(kept) => (kept.space, kept.is_for_gpu),
            None => (self.explore(context, model, Extent::default())?, model.is_for_gpu),
        };
        if !model.is_for_gpu {
            space = Built::Host(space.into_host(context)?);
        } else if space.held().transitions() < TRANSITIONS_FOR_CARD {
            // Its labels and rewards are not worth a kernel.
            space.held().host(context)?;
        }
        *latest = Some(Kept { space: space.clone(), constants: constants.clone(), is_for_gpu });
        Monitor::of(context).note_all(space.held().warnings());
        Ok(space)
    }
}
