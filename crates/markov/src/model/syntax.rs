//! Models as their files declare them, in any language.

use std::fmt::Display;
use std::sync::Arc;

use indexmap::IndexMap;
use statemill_runtime::text::{Position, quote};
use statemill_runtime::{Error, Result};

/// The most levels of brackets, signs and conditions inside one another, and of formulas that use one another.
pub const MAX_NESTING: usize = 200;

/// Weights, rates and rewards are below this in size.
pub const MAX_WEIGHT: f64 = 1e100;

/// Where something is written.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: Arc<str>,
    pub position: Position,
}

impl Place {
    pub fn error(&self, message: impl Display) -> Error {
        self.locate(Error::input(message))
    }

    pub fn locate(&self, error: Error) -> Error {
        error.at(format_args!("{}:{}", self.file, self.position))
    }
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub place: Place,
    pub shape: Shape,
}

impl Expr {
    /// The parts that `&` joins, however they are bracketed.
    pub fn conjuncts(&self) -> Vec<&Self> {
        let mut conjuncts = Vec::new();
        let mut pending = vec![self];
        while let Some(part) = pending.pop() {
            match &part.shape {
                Shape::Apply(operation, operands) if operation.is_row_of("&") => {
                    pending.extend(operands)
                }
                _ => conjuncts.push(part),
            }
        }
        conjuncts
    }

    pub fn operands(&self) -> &[Self] {
        if let Shape::Apply(_, operands) = &self.shape { operands } else { &[] }
    }
}

#[derive(Clone, Debug)]
pub enum Shape {
    Int(i64),
    Double(f64),
    /// A number that was written with more digits than a double gives back.
    Decimal(f64, Box<str>),
    Bool(bool),
    Name(String),
    Label(String),
    /// A number that has no value, with the cause. It is a fault wherever it matters.
    Undefined(Arc<str>),
    Apply(Operation, Vec<Expr>),
}

impl Shape {
    /// The `value` that was written as `text`.
    pub fn number(value: f64, text: &str) -> Self {
        let digits =
            text.bytes().take_while(|byte| !b"eE".contains(byte)).filter(u8::is_ascii_digit);
        if digits.count() > f64::DIGITS as usize {
            Self::Decimal(value, text.into())
        } else {
            Self::Double(value)
        }
    }
}

#[derive(Clone, Debug)]
pub enum Operation {
    /// A function, or a sign before its operand. `?` has conditions and values in turn.
    Call(&'static str),
    /// Signs of one precedence, between their operands. A tree of them could overflow the stack.
    Row(Vec<&'static str>),
}

impl Operation {
    pub fn is_row_of(&self, sign: &str) -> bool {
        matches!(self, Self::Row(signs) if signs[0] == sign)
    }

    /// Its result, given a way to `call` one function or sign. `a => b => c` is `a => (b => c)`.
    pub fn fold<T: Clone>(
        &self,
        operands: &[T],
        mut call: impl FnMut(&str, &[T]) -> Result<T>,
    ) -> Result<T> {
        match (self, operands) {
            (Self::Call(name), _) => call(name, operands),
            (_, [premises @ .., last]) if self.is_row_of("=>") => premises
                .iter()
                .try_rfold(last.clone(), |later, premise| call("=>", &[premise.clone(), later])),
            (Self::Row(signs), _) => signs
                .iter()
                .zip(&operands[1..])
                .try_fold(operands[0].clone(), |left, (sign, right)| {
                    call(sign, &[left, right.clone()])
                }),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Int,
    Double,
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub place: Place,
    pub kind: Kind,
    pub value: Option<Expr>,
    /// Whether the user may give it another.
    pub is_default: bool,
}

impl Constant {
    /// What stands for it if the user has `given` it this.
    pub fn body<'a>(&'a self, given: Option<&'a Expr>) -> Option<&'a Expr> {
        given.filter(|_| self.is_default || self.value.is_none()).or(self.value.as_ref())
    }
}

/// What models and property files can both define.
#[derive(Clone, Debug, Default)]
pub struct Definitions {
    pub constants: IndexMap<String, Constant>,
    pub formulas: IndexMap<String, Expr>,
    pub labels: IndexMap<String, Expr>,
}

impl Definitions {
    /// Adds those of `other`.
    pub fn extend(&mut self, other: &Self) -> Result<()> {
        for (name, constant) in &other.constants {
            define(&mut self.constants, &constant.place, name, constant.clone())?;
        }
        for (own, more) in
            [(&mut self.formulas, &other.formulas), (&mut self.labels, &other.labels)]
        {
            more.iter()
                .try_for_each(|(name, body)| define(own, &body.place, name, body.clone()))?;
        }
        Ok(())
    }
}

pub fn define<T>(
    defined: &mut IndexMap<String, T>,
    place: &Place,
    name: &str,
    value: T,
) -> Result<()> {
    let earlier = defined.insert(name.into(), value);
    earlier.map_or(Ok(()), |_| Err(place.error(format!("{} is defined twice", quote(name)))))
}

/// The values that the user gave to constants.
pub type Given = IndexMap<String, Expr>;

#[derive(Clone, Debug)]
pub struct Declaration {
    pub place: Place,
    pub name: String,
    /// A Boolean has none, and an `int` has all that 32 bits hold.
    pub range: Option<[Expr; 2]>,
    pub initial: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Update {
    /// A probability or a rate.
    pub weight: Expr,
    pub assignments: Vec<(String, Expr)>,
}

#[derive(Clone, Debug)]
pub struct Command {
    pub place: Place,
    /// Empty for a command that does not synchronize.
    pub action: String,
    pub guard: Expr,
    pub updates: Vec<Update>,
}

#[derive(Debug, Default)]
pub struct Body {
    pub variables: Vec<Declaration>,
    pub commands: Vec<Command>,
}

pub type Renaming = IndexMap<String, String>;

#[derive(Clone, Debug)]
pub struct Module {
    pub name: String,
    pub body: Arc<Body>,
    pub renaming: Renaming,
}

impl Module {
    /// What `name` in its body stands for.
    pub fn renamed<'a>(&'a self, name: &'a str) -> &'a str {
        self.renaming.get(name).map_or(name, String::as_str)
    }
}

/// A vector of synchronisation: a way for some modules to take a step together. No two of them
/// assign the same variable in it.
#[derive(Clone, Debug)]
pub struct Synchronization {
    /// What the step is called in rewards. It may be empty.
    pub action: String,
    /// The modules that take part, by their numbers, each with the action of its commands.
    pub parts: Vec<(usize, String)>,
}

#[derive(Clone, Debug)]
pub struct RewardItem {
    /// None for a reward of the state itself.
    pub action: Option<String>,
    pub guard: Expr,
    pub value: Expr,
    /// Whether the outcomes of its action earn different amounts, of which this is the mean.
    pub is_mean: bool,
}

/// A step that is taken at a set time, and not at a rate.
#[derive(Clone, Debug)]
pub struct Timed {
    /// When it is next due, or infinity.
    pub time: Expr,
    /// The number of its vector, whose one command has one update and the rate 0.
    pub vector: usize,
}

/// What the weights of transitions are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Time {
    /// Probabilities, of which each step takes one.
    #[default]
    Discrete,
    /// Rates, which race against each other.
    Continuous,
}

#[derive(Clone, Debug, Default)]
pub struct ModelSyntax {
    pub name: String,
    /// Of its text.
    pub digest: String,
    pub time: Time,
    /// Whether a policy picks among a state's choices, which a chain mixes.
    pub is_process: bool,
    pub definitions: Definitions,
    pub globals: Vec<Declaration>,
    pub modules: Vec<Module>,
    pub synchronizations: Vec<Synchronization>,
    pub initial: Option<Expr>,
    pub rewards: Vec<(String, Vec<RewardItem>)>,
    pub timed: Option<Timed>,
    /// The file's own by their names: each in PRISM's language, or why it cannot be.
    pub properties: IndexMap<String, Result<String>>,
}
