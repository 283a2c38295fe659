//! A model in the PRISM language, before any of its states is known.
//!
//! A state packs the values of the variables into words.

pub mod commands;
pub mod lower;
pub mod syntax;

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use statemill_runtime::message::field;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

use self::commands::Group;
use self::lower::Lowering;
use self::syntax::{Declaration, Expr, Kind, ModelSyntax, Renaming};

/// The values that the user gave to constants.
pub type Given = IndexMap<String, Expr>;

const MAX_VARIABLES: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Variable {
    pub kind: Kind,
    pub low: i64,
    pub high: i64,
    pub initial: i64,
    /// The module that may change it. Any may change a global one.
    pub owner: Option<usize>,
    /// Its value, less `low`, is the bits `mask << shift` of the word numbered `word`.
    pub word: usize,
    pub shift: u32,
    pub mask: u64,
}

impl Variable {
    pub fn value_in(&self, state: &[u64]) -> i64 {
        (state[self.word] >> self.shift & self.mask) as i64 + self.low
    }

    /// `value` at its place in its word.
    pub fn packed(&self, value: i64) -> u64 {
        ((value - self.low) as u64) << self.shift
    }
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub syntax: Arc<ModelSyntax>,
    pub given: Given,
    pub variables: IndexMap<String, Variable>,
    /// The words of a state.
    pub words: usize,
    bits_in_last_word: u32,
    /// The constants that the variables' declarations use.
    shaping_constants: HashSet<String>,
}

impl Model {
    pub fn new(syntax: Arc<ModelSyntax>, given: Given) -> Result<Self> {
        let mut model = Self { syntax: syntax.clone(), given, words: 1, ..Self::default() };
        model.check_constants()?;
        let ModelSyntax { globals, modules, .. } = &*syntax;
        for declaration in globals {
            model.declare(declaration, &Renaming::new(), None)?;
        }
        for (number, module) in modules.iter().enumerate() {
            module.body.variables.iter().try_for_each(|declaration| {
                model.declare(declaration, &module.renaming, Some(number))
            })?;
        }
        Ok(model)
    }

    fn check_constants(&self) -> Result<()> {
        let constants = &self.syntax.definitions.constants;
        if let Some((name, constant)) = constants
            .iter()
            .find(|(name, constant)| constant.value.is_some() && self.given.contains_key(*name))
        {
            return Err(constant.place.error(format!(
                "{} already has a value, so {} cannot set it",
                quote(name),
                field("const")
            )));
        }
        let is_open =
            |name: &&String| constants[*name].value.is_none() && !self.given.contains_key(*name);
        let open: Vec<_> = constants.keys().filter(is_open).collect();
        let Some(first) = open.first() else { return Ok(()) };
        Err(Error::input(format!("constants without a value: {}", list(open.iter())))
            .at(&self.syntax.name)
            .with_help(format!("set each, as in {}", field("const").is(format!("{first}=1")))))
    }

    fn declare(
        &mut self,
        declaration: &Declaration,
        renaming: &Renaming,
        owner: Option<usize>,
    ) -> Result<()> {
        let Declaration { place, name, range, initial } = declaration;
        let name = renaming.get(name).unwrap_or(name);
        let definitions = &self.syntax.definitions;
        let refuse = |why: String| Err(place.error(format!("the variable {} {why}", quote(name))));
        if self.variables.contains_key(name)
            || definitions.constants.contains_key(name)
            || definitions.formulas.contains_key(name)
        {
            return refuse(
                "has a name that is taken; a renamed module must rename all its variables".into(),
            );
        }
        if self.variables.len() == MAX_VARIABLES {
            return refuse(format!("is past the limit of {MAX_VARIABLES}"));
        }
        if initial.is_some() && self.syntax.initial.is_some() {
            return refuse("has an initial value, though there is an `init` block".into());
        }
        let mut lowering = Lowering::new(self, definitions);
        lowering.rename(renaming);
        let (kind, low, high) = match range {
            Some([low, high]) => {
                (Kind::Int, lowering.whole(low, Kind::Int)?, lowering.whole(high, Kind::Int)?)
            }
            None => (Kind::Bool, 0, 1),
        };
        let is_unbounded = [low, high] == [i32::MIN, i32::MAX].map(i64::from);
        let default = if is_unbounded { 0 } else { low };
        let initial =
            initial.as_ref().map_or(Ok(default), |initial| lowering.whole(initial, kind))?;
        if low > high || i32::try_from(low).and(i32::try_from(high)).is_err() {
            return refuse(format!(
                "has the range [{low}..{high}], which is empty or wider than 32 bits"
            ));
        }
        if !(low..=high).contains(&initial) {
            return refuse(format!("starts at {initial}, outside its range [{low}..{high}]"));
        }
        let used = lowering.used_constants;
        self.shaping_constants.extend(used);
        let bits = (high - low).max(1).ilog2() + 1;
        if self.bits_in_last_word + bits > u64::BITS {
            self.words += 1;
            self.bits_in_last_word = 0;
        }
        let word = self.words - 1;
        let shift = self.bits_in_last_word;
        let mask = (1 << bits) - 1;
        self.bits_in_last_word += bits;
        self.variables
            .insert(name.clone(), Variable { kind, low, high, initial, owner, word, shift, mask });
        Ok(())
    }

    /// The constants that the states and transitions depend on.
    pub fn structural_constants(&self) -> Result<HashSet<String>> {
        let mut lowering = Lowering::new(self, &self.syntax.definitions);
        if let Some(condition) = &self.syntax.initial {
            lowering.lower(condition, Kind::Bool)?;
        }
        Group::all(self, &mut lowering)?;
        Ok(&lowering.used_constants | &self.shaping_constants)
    }

    /// The values of the variables in `state`.
    pub fn values(&self, state: &[u64]) -> impl Iterator<Item = i64> {
        self.variables.values().map(|variable| variable.value_in(state))
    }

    /// A state as a formula that holds for it alone.
    pub fn describe(&self, state: &[u64]) -> String {
        let equation = |((name, variable), value): ((&String, &Variable), i64)| {
            if variable.kind == Kind::Bool {
                format!("{name}={}", value == 1)
            } else {
                format!("{name}={value}")
            }
        };
        self.variables.iter().zip(self.values(state)).map(equation).collect::<Vec<_>>().join(" & ")
    }
}
