//! Properties as trees: formulas about states and about paths, which may hold each other.
//!
//! Whatever the variables and the labels decide by themselves is one atom, which is then evaluated
//! as a model's expressions are.

use indexmap::IndexMap;
use statemill_runtime::{Error, Result};

use crate::model::syntax::{Definitions, Expr, Operation, Place, Shape};

/// All that a file of properties holds.
#[derive(Clone, Debug, Default)]
pub struct Properties {
    pub list: Vec<Property>,
    /// The places in `list` of those that have a name.
    pub named: IndexMap<String, usize>,
    pub formulas: IndexMap<String, Formula>,
    pub labels: IndexMap<String, Formula>,
    /// The constants, and those of the formulas and labels that are atoms.
    pub definitions: Definitions,
}

#[derive(Clone, Debug)]
pub struct Property {
    pub name: Option<String>,
    pub text: String,
    pub formula: Formula,
}

/// A truth value or a number for each state.
#[derive(Clone, Debug)]
pub enum Formula {
    Atom(Expr),
    /// A function or some signs, with an operator among their operands.
    Apply(Place, Operation, Vec<Formula>),
    Operator(Box<Operator>),
    Filter(Box<Filter>),
}

impl Formula {
    pub fn place(&self) -> &Place {
        match self {
            Self::Atom(Expr { place, .. }) | Self::Apply(place, ..) => place,
            Self::Operator(operator) => &operator.place,
            Self::Filter(filter) => &filter.place,
        }
    }

    /// The result of `operation`, which is an atom if all the `operands` are.
    pub fn apply(place: Place, operation: Operation, operands: Vec<Self>) -> Self {
        if !operands.iter().all(|operand| matches!(operand, Self::Atom(_))) {
            return Self::Apply(place, operation, operands);
        }
        let atoms = operands.into_iter().filter_map(|operand| match operand {
            Self::Atom(expr) => Some(expr),
            _ => None,
        });
        Self::Atom(Expr { place, shape: Shape::Apply(operation, atoms.collect()) })
    }

    pub fn atom(&self) -> Result<&Expr> {
        match self {
            Self::Atom(expr) => Ok(expr),
            _ => Err(self.place().error("an operator cannot stand here")),
        }
    }

    /// What it measures, if it is an operator with `=?`.
    pub fn measure(&self) -> Option<&Measure> {
        match self {
            Self::Operator(operator) if operator.bound.is_none() => Some(&operator.measure),
            _ => None,
        }
    }
}

/// `P`, `R`, `T`, `S`, `E` or `A`.
#[derive(Clone, Debug)]
pub struct Operator {
    pub place: Place,
    pub measure: Measure,
    /// Which policy of a decision process is meant. A chain has only one.
    pub optimum: Option<Optimum>,
    /// A comparison and its right side, or none for `=?`.
    pub bound: Option<(&'static str, Formula)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Optimum {
    Min,
    Max,
}

impl Optimum {
    pub fn opposite(self) -> Self {
        if self == Self::Min { Self::Max } else { Self::Min }
    }

    /// Whether `one` is strictly better than `other`.
    #[inline(always)]
    pub fn prefers<T: PartialOrd>(self, one: &T, other: &T) -> bool {
        if self == Self::Min { one < other } else { one > other }
    }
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
    LongRun(Formula),
    Reward(Rewards, Horizon),
}

impl Measure {
    /// Whether a policy for it would have to remember more than the step.
    pub fn needs_memory(&self) -> bool {
        match self {
            Self::Probability(path) => !path.is_simple(),
            _ => matches!(self, Self::Reward(_, Horizon::Path(_))),
        }
    }

    /// Whether it has a bound on steps or time.
    pub fn has_bound(&self) -> bool {
        match self {
            Self::Probability(Path::Until(until)) => {
                until.window.first.is_some() || until.window.last.is_some()
            }
            _ => matches!(self, Self::Reward(_, Horizon::Within(_) | Horizon::At(_))),
        }
    }

    /// Whether it is about the first visit to some states, from the start on.
    pub fn is_reachability(&self) -> bool {
        match self {
            Self::Probability(path @ Path::Until(until)) => {
                path.is_simple() && !until.is_negated && until.window.first.is_none()
            }
            _ => matches!(self, Self::Reward(_, Horizon::Until(_))),
        }
    }
}

/// A truth value for each path.
#[derive(Clone, Debug)]
pub enum Path {
    /// It holds in the path's first state.
    State(Formula),
    /// Signs such as `&`, with a temporal operator among their operands.
    Apply(Operation, Vec<Path>),
    Next(Box<Path>),
    Until(Box<Until>),
    /// One whose goal only counts while what has been gathered so far is within some bounds.
    Bounded(Box<Until>, Vec<Bound>),
}

/// A bound on the rewards that a path has gathered, or without any on its steps.
#[derive(Clone, Debug)]
pub struct Bound {
    pub rewards: Option<Rewards>,
    pub window: Window,
}

impl Path {
    /// The result of `operation`, which is about a state if all the `operands` are.
    pub fn apply(place: Place, operation: Operation, mut operands: Vec<Self>) -> Self {
        if matches!(operation, Operation::Call("!")) {
            return operands.remove(0).negated();
        }
        if operands.iter().any(|operand| operand.state().is_err()) {
            return Self::Apply(operation, operands);
        }
        let formulas = operands.into_iter().filter_map(|operand| match operand {
            Self::State(formula) => Some(formula),
            _ => None,
        });
        Self::State(Formula::apply(place, operation, formulas.collect()))
    }

    pub fn negated(self) -> Self {
        let not = Operation::Call("!");
        match self {
            Self::State(formula) => {
                Self::State(Formula::apply(formula.place().clone(), not, vec![formula]))
            }
            Self::Apply(..) => Self::Apply(not, vec![self]),
            Self::Next(path) => Self::Next(Box::new(path.negated())),
            Self::Until(until) => Self::Until(until.negated()),
            Self::Bounded(until, bounds) => Self::Bounded(until.negated(), bounds),
        }
    }

    pub fn until(until: Until, bounds: Vec<Bound>) -> Self {
        if bounds.is_empty() {
            Self::Until(until.into())
        } else {
            Self::Bounded(until.into(), bounds)
        }
    }

    /// Whether it is one temporal operator over states, with no bound but one on steps or time.
    pub fn is_simple(&self) -> bool {
        match self {
            Self::Next(goal) => matches!(**goal, Self::State(_)),
            Self::Until(until) => until.is_of_states(),
            _ => false,
        }
    }

    /// All the bounds within it, but for plain ones on steps or time.
    pub fn bounds(&self) -> Vec<&Bound> {
        match self {
            Self::State(_) => Vec::new(),
            Self::Apply(_, operands) => operands.iter().flat_map(Self::bounds).collect(),
            Self::Next(path) => path.bounds(),
            Self::Until(until) => [until.hold.bounds(), until.goal.bounds()].concat(),
            Self::Bounded(until, own) => {
                [own.iter().collect(), until.hold.bounds(), until.goal.bounds()].concat()
            }
        }
    }

    /// The number of its temporal operators.
    pub fn size(&self) -> usize {
        match self {
            Self::State(_) => 0,
            Self::Apply(_, operands) => operands.iter().map(Self::size).sum(),
            Self::Next(path) => 1 + path.size(),
            Self::Until(until) | Self::Bounded(until, _) => {
                1 + until.hold.size() + until.goal.size()
            }
        }
    }

    /// The formula about a state that an operand of a [simple](Self::is_simple) path is.
    pub fn state(&self) -> Result<&Formula> {
        match self {
            Self::State(formula) => Ok(formula),
            _ => Err(Error::input("LTL is not supported here")),
        }
    }
}

/// `hold U goal`, or that it fails. `F`, `G`, `W` and `R` are written with it.
#[derive(Clone, Debug)]
pub struct Until {
    pub hold: Path,
    pub goal: Path,
    pub window: Window,
    pub is_negated: bool,
}

impl Until {
    pub fn is_of_states(&self) -> bool {
        matches!([&self.hold, &self.goal], [Path::State(_), Path::State(_)])
    }

    fn negated(mut self: Box<Self>) -> Box<Self> {
        self.is_negated = !self.is_negated;
        self
    }
}

/// The first and last moment that count, each with what a number of steps needs added to it. That
/// is 0 unless the end itself is left out.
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
    Until(Formula),
    /// Until a path is sure to be like this.
    Path(Path),
    Within(Expr),
    At(Expr),
    ForEver,
    /// For ever, with each step worth this share of the one before.
    Discounted(Expr),
    LongRun,
}

#[derive(Clone, Debug)]
pub struct Filter {
    pub place: Place,
    pub reduction: Reduction,
    pub property: Formula,
    pub states: Option<Formula>,
}

/// What a filter makes of its property's values.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Reduction {
    Min,
    Max,
    Avg,
    #[strum(to_string = "sum", serialize = "+")]
    Sum,
    Count,
    #[strum(to_string = "forall", serialize = "&")]
    Forall,
    #[strum(to_string = "exists", serialize = "|")]
    Exists,
    First,
    State,
    Range,
    Argmin,
    Argmax,
    Print,
    Printall,
}
