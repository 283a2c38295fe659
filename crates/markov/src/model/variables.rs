//! A model's variables, and how a state packs their values into words.

use std::ops::Deref;

use indexmap::IndexMap;
use statemill_runtime::text::quote;

use super::syntax::Kind;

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
    /// Whether it is an `int` without a range.
    pub fn is_unbounded(&self) -> bool {
        [self.low, self.high] == [i32::MIN, i32::MAX].map(i64::from)
    }

    pub fn value_in(&self, state: &[u64]) -> i64 {
        (state[self.word] >> self.shift & self.mask) as i64 + self.low
    }

    /// `value` at its place in its word.
    pub fn packed(&self, value: i64) -> u64 {
        ((value - self.low) as u64) << self.shift
    }
}

/// The variables by name, in the order of their declarations.
#[derive(Clone, Debug)]
pub struct Variables {
    by_name: IndexMap<String, Variable>,
    /// The words of a state.
    pub words: usize,
    bits_in_last_word: u32,
}

impl Default for Variables {
    fn default() -> Self {
        Self { by_name: IndexMap::new(), words: 1, bits_in_last_word: 0 }
    }
}

impl Deref for Variables {
    type Target = IndexMap<String, Variable>;

    fn deref(&self) -> &Self::Target {
        &self.by_name
    }
}

impl Variables {
    pub fn add(
        &mut self,
        name: &str,
        kind: Kind,
        [low, high, initial]: [i64; 3],
        owner: Option<usize>,
    ) {
        let bits = (high - low).max(1).ilog2() + 1;
        if self.bits_in_last_word + bits > u64::BITS {
            self.words += 1;
            self.bits_in_last_word = 0;
        }
        let (word, shift, mask) = (self.words - 1, self.bits_in_last_word, (1 << bits) - 1);
        self.bits_in_last_word += bits;
        let variable = Variable { kind, low, high, initial, owner, word, shift, mask };
        self.by_name.insert(name.into(), variable);
    }

    /// Says what is wrong with giving the variable numbered `number` this `value`, if anything.
    pub fn admit(&self, number: usize, value: i64) -> Result<i64, String> {
        let (name, Variable { low, high, .. }) = self.get_index(number).expect("it is declared");
        if (low..=high).contains(&&value) {
            return Ok(value);
        }
        Err(format!("{} becomes {value}, outside its range [{low}..{high}]", quote(name)))
    }

    /// The state in which the variables have these `values`.
    pub fn pack(&self, values: &[i64]) -> Vec<u64> {
        let mut words = vec![0; self.words];
        for (variable, &value) in self.values().zip(values) {
            words[variable.word] |= variable.packed(value);
        }
        words
    }

    /// The values of the variables in `state`.
    pub fn unpack(&self, state: &[u64]) -> impl Iterator<Item = i64> {
        self.values().map(|variable| variable.value_in(state))
    }

    /// A state as a formula that holds for it alone.
    pub fn describe(&self, state: &[u64]) -> String {
        let equation = |(name, variable): (&String, &Variable)| match variable.value_in(state) {
            value if variable.kind == Kind::Bool => format!("{name}={}", value == 1),
            value => format!("{name}={value}"),
        };
        Vec::from_iter(self.iter().map(equation)).join(" & ")
    }
}
