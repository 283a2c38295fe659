//! `system ... endsystem`, which says how modules synchronize.

use indexmap::{IndexMap, IndexSet};
use statemill_runtime::Result;
use statemill_runtime::text::quote;

use super::parser::Parser;
use crate::model::syntax::{MAX_NESTING, Module, Place, Renaming, Synchronization, define};

/// Each composition multiplies the ways in which an action can be taken.
const MAX_VECTORS: usize = 1_000_000;

/// A process, as a `system` block writes it.
pub enum Process {
    Module(Place, String),
    /// Another block, by its name.
    System(Place, String),
    /// They take these actions together, or without a list all those that they share.
    Parallel(Place, Vec<Process>, Option<Vec<String>>),
    /// An action that is hidden gets the empty name.
    Renamed(Box<Process>, Renaming),
}

/// The steps of a process, and the actions that it knows even if it can never take them.
#[derive(Default)]
struct Steps {
    vectors: Vec<Synchronization>,
    alphabet: IndexSet<String>,
}

struct Composer<'a> {
    systems: &'a IndexMap<String, Process>,
    /// By their names, the modules that have not been used yet, with their numbers.
    unused: IndexMap<&'a str, (usize, &'a Module)>,
}

/// The vectors of the first of `systems`, which must use each of `modules` once.
pub fn compose<'a>(
    place: &Place,
    systems: &'a IndexMap<String, Process>,
    modules: impl Iterator<Item = (&'a String, &'a Module)>,
) -> Result<Vec<Synchronization>> {
    let unused = modules.enumerate().map(|(number, (name, module))| (&**name, (number, module)));
    let mut composer = Composer { systems, unused: unused.collect() };
    let steps = composer.steps(&systems[0], 0)?;
    match composer.unused.first() {
        Some((name, _)) => Err(place.error(format!("the system lacks the module {}", quote(name)))),
        None => Ok(steps.vectors),
    }
}

impl Composer<'_> {
    fn steps(&mut self, process: &Process, depth: usize) -> Result<Steps> {
        match process {
            Process::Module(place, name) => {
                let (number, module) = self.unused.swap_remove(&**name).ok_or_else(|| {
                    place.error(format!("{} is no module, or is used twice", quote(name)))
                })?;
                let actions = module.body.commands.iter().map(|own| module.renamed(&own.action));
                let alphabet = IndexSet::from_iter(actions.map(String::from));
                let alone = |action: &String| Synchronization {
                    action: action.clone(),
                    parts: vec![(number, action.clone())],
                };
                Ok(Steps { vectors: alphabet.iter().map(alone).collect(), alphabet })
            }
            Process::System(place, name) => match self.systems.get(name) {
                Some(process) if depth < MAX_NESTING => self.steps(process, depth + 1),
                Some(_) => Err(place.error("this system is defined in terms of itself")),
                None => Err(place.error(format!("there is no system {}", quote(name)))),
            },
            Process::Parallel(place, processes, actions) => {
                let mut all = self.steps(&processes[0], depth + 1)?;
                for process in &processes[1..] {
                    all = all.beside(self.steps(process, depth + 1)?, actions.as_deref(), place)?;
                }
                Ok(all)
            }
            Process::Renamed(process, renaming) => {
                let Steps { mut vectors, alphabet } = self.steps(process, depth + 1)?;
                let renamed = |action: &String| renaming.get(action).unwrap_or(action).clone();
                vectors.iter_mut().for_each(|vector| vector.action = renamed(&vector.action));
                Ok(Steps { vectors, alphabet: alphabet.iter().map(renamed).collect() })
            }
        }
    }
}

impl Steps {
    fn beside(self, other: Self, actions: Option<&[String]>, place: &Place) -> Result<Self> {
        let is_shared = |action: &String| match actions {
            Some(actions) => actions.contains(action),
            None => {
                !action.is_empty()
                    && self.alphabet.contains(action)
                    && other.alphabet.contains(action)
            }
        };
        let mut partners = IndexMap::<&str, Vec<&Synchronization>>::new();
        other.vectors.iter().for_each(|own| partners.entry(&own.action).or_default().push(own));
        let mut vectors = Vec::new();
        for own in &self.vectors {
            if !is_shared(&own.action) {
                vectors.push(own.clone());
                continue;
            }
            for partner in partners.get(&*own.action).into_iter().flatten() {
                let parts = [&own.parts[..], &partner.parts].concat();
                vectors.push(Synchronization { action: own.action.clone(), parts });
            }
            if vectors.len() > MAX_VECTORS {
                return Err(place.error(format!("this has over {MAX_VECTORS} ways to synchronize")));
            }
        }
        vectors.extend(other.vectors.iter().filter(|own| !is_shared(&own.action)).cloned());
        Ok(Self { vectors, alphabet: &self.alphabet | &other.alphabet })
    }
}

impl Parser<'_> {
    /// Reads a block from after its `system`, and adds it to `systems`.
    pub fn system(&mut self, systems: &mut IndexMap<String, Process>) -> Result<()> {
        let place = self.place();
        let is_named = self.text(1) == "("
            || self.text(1).starts_with(['"', '“', '_'])
            || (self.text(1).starts_with(char::is_alphabetic) && self.text(1) != "endsystem");
        let name = is_named.then(|| self.take_string()).flatten().unwrap_or_default();
        let process = self.until("endsystem", Self::process)?;
        define(systems, &place, &name, process)
    }

    /// From the loosest to the tightest, the signs are `||`, `|||` and `|[a,b]|`.
    fn process(&mut self) -> Result<Process> {
        let place = self.place();
        let processes = self.separated("||", Self::interleaving)?;
        Ok(Process::Parallel(place, processes, None))
    }

    fn interleaving(&mut self) -> Result<Process> {
        let place = self.place();
        let mut processes = vec![self.pair()?];
        while [self.text(0), self.text(1)] == ["||", "|"] {
            self.skip(2);
            processes.push(self.pair()?);
        }
        Ok(Process::Parallel(place, processes, Some(Vec::new())))
    }

    fn pair(&mut self) -> Result<Process> {
        let place = self.place();
        let left = self.operand()?;
        if !self.accept("|") {
            return Ok(left);
        }
        self.expect("[")?;
        let actions = self.until("]", |parser| parser.separated(",", Self::name))?;
        self.expect("|")?;
        Ok(Process::Parallel(place, vec![left, self.operand()?], Some(actions)))
    }

    fn operand(&mut self) -> Result<Process> {
        let place = self.place();
        let process = match self.take_string() {
            Some(name) => Process::System(place, name),
            None if self.accept("(") => self.nested(|parser| parser.until(")", Self::process))?,
            None => Process::Module(place, self.name()?),
        };
        self.renamings(process)
    }

    /// Reads any `/ {a,b}` and `{a<-b,c<-d}` after `process`.
    fn renamings(&mut self, process: Process) -> Result<Process> {
        let hides = self.accept("/");
        if !hides && self.text(0) != "{" {
            return Ok(process);
        }
        let place = self.place();
        let pair = |parser: &mut Self| {
            let old = parser.name()?;
            if hides {
                return Ok((old, String::new()));
            }
            parser.expect("<").and_then(|()| parser.expect("-"))?;
            Ok((old, parser.name()?))
        };
        self.expect("{")?;
        let mut renaming = Renaming::new();
        for (old, new) in self.until("}", |parser| parser.separated(",", pair))? {
            define(&mut renaming, &place, &old, new)?;
        }
        self.nested(|parser| parser.renamings(Process::Renamed(process.into(), renaming)))
    }
}
