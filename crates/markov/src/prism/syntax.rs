//! Models and properties as they are written.

use std::fmt::Display;
use std::sync::Arc;

use indexmap::IndexMap;
use statemill_runtime::Error;
use statemill_runtime::text::Position;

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

#[derive(Clone, Debug)]
pub enum Shape {
    Int(i64),
    Double(f64),
    Bool(bool),
    Name(String),
    Label(String),
    /// A function or a sign, with its arguments. `?` has three.
    Call(&'static str, Vec<Expr>),
    /// Operators of one precedence, from left to right. A tree of them could overflow the stack.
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
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub place: Place,
    pub name: String,
    /// A Boolean has none.
    pub range: Option<[Expr; 2]>,
    pub initial: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Update {
    pub probability: Expr,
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

#[derive(Clone, Debug, Default)]
pub struct ModelSyntax {
    pub name: String,
    pub definitions: Definitions,
    pub globals: Vec<Declaration>,
    pub modules: Vec<Module>,
    pub initial: Option<Expr>,
    pub rewards: Vec<(String, Vec<RewardItem>)>,
}

/// `P`, `R`, `T` or `S`.
#[derive(Clone, Debug)]
pub struct Operator {
    pub measure: Measure,
    /// A comparison and its right side, or none for `=?`.
    pub bound: Option<(&'static str, Expr)>,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "it lies in a boxed query")]
pub enum Measure {
    Next(Expr),
    /// The probability of `hold U goal`, or that it fails.
    Until {
        hold: Expr,
        goal: Expr,
        steps: Steps,
        is_negated: bool,
    },
    LongRun(Expr),
    Reward(Rewards, Horizon),
}

/// The first and last step that count, each with what must be added to it.
#[derive(Clone, Debug, Default)]
pub struct Steps {
    pub first: Option<(Expr, i64)>,
    pub last: Option<(Expr, i64)>,
}

#[derive(Clone, Debug)]
pub enum Rewards {
    /// One for each step.
    Steps,
    Named(String),
    /// From 1.
    Numbered(usize),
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

#[derive(Clone, Debug)]
pub struct Property {
    pub name: Option<String>,
    pub text: String,
    pub expr: Expr,
}
