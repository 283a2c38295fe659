//! A model's variables, and how a state packs their values into words.

use indexmap::IndexMap;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

use super::lower::Lowering;
use super::syntax::{Declaration, Kind, ModelSyntax, Renaming};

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
    /// `value` at its place in its word.
    pub fn packed(&self, value: i64) -> u64 {
        ((value - self.low) as u64) << self.shift
    }
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub syntax: ModelSyntax,
    /// The values that the user gave to constants, as text.
    pub given: IndexMap<String, String>,
    pub variables: IndexMap<String, Variable>,
    /// The words of a state.
    pub words: usize,
    bits_in_last_word: u32,
}

impl Model {
    pub fn new(syntax: ModelSyntax, given: &[(String, String)]) -> Result<Self> {
        let mut model =
            Self { syntax, given: given.iter().cloned().collect(), words: 1, ..Self::default() };
        model.check_constants()?;
        let ModelSyntax { globals, modules, .. } = model.syntax.clone();
        for declaration in &globals {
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
            return Err(constant
                .place
                .error(format!("{} already has a value, so --const cannot set it", quote(name))));
        }
        let is_open =
            |name: &&String| constants[*name].value.is_none() && !self.given.contains_key(*name);
        let open: Vec<_> = constants.keys().filter(is_open).collect();
        let Some(first) = open.first() else { return Ok(()) };
        Err(Error::input(format!("constants without a value: {}", list(open.iter())))
            .at(&self.syntax.name)
            .with_help(format!("set each, as in --const {first}=1")))
    }

    fn declare(
        &mut self,
        declaration: &Declaration,
        renaming: &Renaming,
        owner: Option<usize>,
    ) -> Result<()> {
        let Declaration { place, name, range, initial } = declaration;
        let (name, definitions) = (renaming.get(name).unwrap_or(name), &self.syntax.definitions);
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
        let initial = initial.as_ref().map_or(Ok(low), |initial| lowering.whole(initial, kind))?;
        if low > high || i32::try_from(low).and(i32::try_from(high)).is_err() {
            return refuse(format!(
                "has the range [{low}..{high}], which is empty or wider than 32 bits"
            ));
        }
        if !(low..=high).contains(&initial) {
            return refuse(format!("starts at {initial}, outside its range [{low}..{high}]"));
        }
        let bits = (high - low).max(1).ilog2() + 1;
        if self.bits_in_last_word + bits > u64::BITS {
            (self.words, self.bits_in_last_word) = (self.words + 1, 0);
        }
        let (word, shift, mask) = (self.words - 1, self.bits_in_last_word, (1 << bits) - 1);
        self.bits_in_last_word += bits;
        self.variables
            .insert(name.clone(), Variable { kind, low, high, initial, owner, word, shift, mask });
        Ok(())
    }

    /// The values of the variables in `state`.
    pub fn values(&self, state: &[u64]) -> impl Iterator<Item = i64> {
        self.variables.values().map(|variable| {
            (state[variable.word] >> variable.shift & variable.mask) as i64 + variable.low
        })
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
