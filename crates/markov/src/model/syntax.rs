//! Models and properties as they are written.

use std::fmt::Display;
use std::sync::Arc;

use indexmap::IndexMap;
use statemill_runtime::Error;
use statemill_runtime::text::Position;

/// The most levels of brackets, signs and conditions inside one another, and of formulas that use one another.
pub const MAX_NESTING: usize = 200;

/// Where something is written.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: Arc<str>,
    pub position: Position,
}

impl Place {
    pub fn error(&self, message: impl Display) -> Error {
        Error::input(message).at(format_args!("{}:{}", self.file, self.position))
    }
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub place: Place,
    pub shape: Shape,
}

impl Expr {
    /// A function or a sign with one argument, which stands where that does.
    pub fn inside(self, name: &'static str) -> Self {
        Self { place: self.place.clone(), shape: Shape::Call(name, vec![self]) }
    }

    /// The parts that `&` joins, however they are bracketed.
    pub fn conjuncts(&self) -> Vec<&Self> {
        let mut conjuncts = Vec::new();
        let mut pending = vec![self];
        while let Some(part) = pending.pop() {
            match &part.shape {
                Shape::Chain(_, rest) if rest[0].0 == "&" => pending.extend(part.operands()),
                _ => conjuncts.push(part),
            }
        }
        conjuncts
    }

    /// The arguments of a function or of a row of signs.
    pub fn operands(&self) -> Vec<&Self> {
        match &self.shape {
            Shape::Call(_, arguments) => arguments.iter().collect(),
            Shape::Chain(first, rest) => {
                [&**first].into_iter().chain(rest.iter().map(|(_, operand)| operand)).collect()
            }
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Shape {
    Int(i64),
    Double(f64),
    Bool(bool),
    Name(String),
    Label(String),
    /// A function or a sign, with its arguments. `?` has three.
    Call(&'static str, Vec<Expr>),
    /// Operators of one precedence in a row. A tree of them could overflow the stack.
    Chain(Box<Expr>, Vec<(&'static str, Expr)>),
    Operator(Box<Operator>),
    Filter(Box<Filter>),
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
}

/// What models and property files can both define.
#[derive(Clone, Debug, Default)]
pub struct Definitions {
    pub constants: IndexMap<String, Constant>,
    pub formulas: IndexMap<String, Expr>,
    pub labels: IndexMap<String, Expr>,
    /// The properties that have a name.
    pub properties: IndexMap<String, Expr>,
}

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
    pub body: Arc<Body>,
    pub renaming: Renaming,
}

#[derive(Clone, Debug)]
pub struct RewardItem {
    /// None for a reward of the state itself.
    pub action: Option<String>,
    pub guard: Expr,
    pub value: Expr,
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
    pub definitions: Definitions,
    pub globals: Vec<Declaration>,
    pub modules: Vec<Module>,
    pub initial: Option<Expr>,
    pub rewards: Vec<(String, Vec<RewardItem>)>,
}

/// `P`, `R`, `T`, `S`, `E` or `A`.
#[derive(Clone, Debug)]
pub struct Operator {
    pub measure: Measure,
    /// A comparison and its right side, or none for `=?`.
    pub bound: Option<(&'static str, Expr)>,
}

#[derive(Clone, Debug)]
pub enum Measure {
    Probability(Path),
    /// The probability of the first, given the second.
    Conditional(Path, Path),
    /// Whether some path is like this, however unlikely; or that none is.
    Exists {
        path: Path,
        is_negated: bool,
    },
    LongRun(Expr),
    Reward(Rewards, Horizon),
}

#[derive(Clone, Debug)]
pub enum Path {
    Next(Expr),
    Until(Box<Until>),
}

impl Path {
    pub fn negated(self) -> Self {
        match self {
            Self::Next(goal) => Self::Next(goal.inside("!")),
            Self::Until(until) => {
                Self::Until(Box::new(Until { is_negated: !until.is_negated, ..*until }))
            }
        }
    }
}

/// `hold U goal`, or that it fails.
#[derive(Clone, Debug)]
pub struct Until {
    pub hold: Expr,
    pub goal: Expr,
    pub window: Window,
    pub is_negated: bool,
}

impl Until {
    /// Whether it is just `F goal`.
    pub fn is_plain_eventually(&self) -> bool {
        matches!(self.hold.shape, Shape::Bool(true))
            && matches!(self.window, Window { first: None, last: None })
            && !self.is_negated
    }
}

/// The first and last moment that count, each with what a number of steps needs added to it.
#[derive(Clone, Debug, Default)]
pub struct Window {
    pub first: Option<(Expr, i64)>,
    pub last: Option<(Expr, i64)>,
}

#[derive(Clone, Debug)]
pub enum Rewards {
    /// One for each step, or for each unit of time.
    Time,
    Named(String),
    /// From 1.
    Numbered(Expr),
    First,
}

#[derive(Clone, Debug)]
pub enum Horizon {
    Until(Expr),
    Within(Expr),
    At(Expr),
    ForEver,
    LongRun,
}

#[derive(Clone, Debug)]
pub struct Filter {
    pub operation: &'static str,
    pub property: Expr,
    pub states: Option<Expr>,
}

impl Filter {
    /// Whether its value depends on the state.
    pub fn varies(&self) -> bool {
        matches!(self.operation, "argmin" | "argmax" | "print" | "printall")
    }
}

#[derive(Clone, Debug)]
pub struct Property {
    pub name: Option<String>,
    pub text: String,
    /// Whether it has a bound on steps or time.
    pub has_bounds: bool,
    pub expr: Expr,
}
