//! The inputs on which two functions differ.

use serde::{Deserialize, Serialize};
use statemill_expr::{Type, Value};
use statemill_runtime::counting::Tally;

/// When two values count as the same. `Equality` in `compare.cu`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Equality {
    Words,
    Integers,
    Reals,
    RealsWithOneZero,
}

impl Equality {
    pub fn of(types: [Type; 2], ignore_zero_sign: bool) -> Self {
        match (types.iter().any(|ty| ty.is_float()), types.map(Type::width)) {
            (true, _) if ignore_zero_sign => Self::RealsWithOneZero,
            (true, _) => Self::Reals,
            (false, [32, 32]) => Self::Words,
            (false, _) => Self::Integers,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Example {
    pub input: u64,
    pub bits: [u64; 2],
}

impl Example {
    pub fn new(input: u32, values: [Value; 2]) -> Self {
        Self { input: input.into(), bits: values.map(|value| value.with_canonical_nan().to_bits()) }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Differences {
    pub count: u64,
    pub examples: Vec<Example>,
    /// The most examples to keep.
    pub room: usize,
}

impl super::Located for Differences {
    fn move_by(&mut self, origin: u64) {
        self.examples.iter_mut().for_each(|example| example.input += origin);
    }
}

impl Tally for Differences {
    fn merge(&mut self, later: Self) {
        self.count += later.count;
        self.room = self.room.max(later.room);
        self.examples.extend(later.examples);
        self.examples.truncate(self.room);
    }
}
