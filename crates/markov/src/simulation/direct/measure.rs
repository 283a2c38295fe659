//! Properties as a trial judges them. Each is `hold U[first, last] goal`, perhaps with rewards.

use statemill_expr::tree::Id;
use statemill_runtime::message::job;
use statemill_runtime::{Error, Result};

use super::vocabulary::{Earnings, Vocabulary};
use crate::formats::prism::parse_properties;
use crate::model::syntax::{
    self, Definitions, Expr, Horizon, Operator, Path, Place, Property, Rewards, Shape,
};
use crate::simulation::plan::{Aim, Bound, Particulars};

/// The steps of later hits would overflow their sums.
const LATEST_COUNTED_START: f64 = u32::MAX as f64;

pub struct Measure {
    pub hold: Id,
    pub goal: Id,
    pub first: f64,
    pub last: f64,
    /// Whether those two count steps, and not time.
    pub is_in_steps: bool,
    pub is_negated: bool,
    pub earnings: Option<Earnings>,
    /// Whether the reward is that of the last state alone.
    pub is_instant: bool,
    pub particulars: Particulars,
}

/// What the text of a property shows.
#[derive(Clone, Copy)]
pub struct Form {
    pub is_test: bool,
    pub has_hitting_time: bool,
}

/// The forms of the properties in `text`, which messages call `name`.
pub fn forms(text: &str, name: &str) -> Result<Vec<Form>> {
    let properties = parse_properties(text, name, &mut Definitions::default())?;
    properties.iter().map(|property| operator_of(&property.expr).map(form_of)).collect()
}

fn operator_of(expr: &Expr) -> Result<&Operator> {
    use syntax::Measure::{Probability, Reward};
    if let Shape::Operator(operator) = &expr.shape
        && let Probability(_) | Reward(_, Horizon::Until(_) | Horizon::Within(_) | Horizon::At(_)) =
            operator.measure
    {
        return Ok(operator);
    }
    let message = "a simulated property is P of one path, or R or T of F, C<=t or I=t";
    Err(expr.place.error(message).with_help(format!("{} takes the others", job("markov check"))))
}

fn form_of(operator: &Operator) -> Form {
    let has_hitting_time = match &operator.measure {
        syntax::Measure::Probability(Path::Until(until)) => !until.is_negated,
        measure => matches!(measure, syntax::Measure::Reward(_, Horizon::Until(_))),
    };
    Form { is_test: operator.bound.is_some(), has_hitting_time }
}

impl Measure {
    /// `hold U goal`.
    pub fn until(vocabulary: &Vocabulary, [hold, goal]: [Id; 2]) -> Self {
        let is_continuous = vocabulary.chain().is_continuous();
        Self {
            hold,
            goal,
            first: 0.0,
            last: f64::INFINITY,
            is_in_steps: !is_continuous,
            is_negated: false,
            earnings: None,
            is_instant: false,
            particulars: Particulars {
                property: None,
                name: None,
                aim: Aim::Probability,
                bound: None,
                has_hitting_time: true,
                is_continuous,
            },
        }
    }

    pub fn new(vocabulary: &mut Vocabulary, property: &Property) -> Result<Self> {
        let operator = operator_of(&property.expr)?;
        let place = &property.expr.place;
        let mut measure = match &operator.measure {
            syntax::Measure::Probability(path) => Self::of_path(vocabulary, path)?,
            syntax::Measure::Reward(which, horizon) => {
                Self::of_reward(vocabulary, which, horizon, place)?
            }
            _ => unreachable!("the others are refused"),
        };
        let particulars = &mut measure.particulars;
        particulars.property = Some(property.text.clone());
        particulars.name.clone_from(&property.name);
        particulars.has_hitting_time = form_of(operator).has_hitting_time
            && (particulars.is_continuous || measure.first <= LATEST_COUNTED_START);
        if let Some((symbol, expr)) = &operator.bound {
            let value = vocabulary.checker.scope().number(expr)?;
            let is_probability = particulars.aim == Aim::Probability;
            if !value.is_finite() || (is_probability && !(0.0..=1.0).contains(&value)) {
                return Err(unfit_bound(expr, value, is_probability));
            }
            let is_lower = symbol.starts_with('>');
            particulars.bound = Some(Bound { value, is_lower, is_strict: symbol.len() == 1 });
        }
        Ok(measure)
    }

    fn of_path(vocabulary: &mut Vocabulary, path: &Path) -> Result<Self> {
        match path {
            Path::Next(goal) => {
                let sides = [vocabulary.lowering.flag(1), vocabulary.formula(goal)?];
                let until = Self::until(vocabulary, sides);
                Ok(Self { first: 1.0, last: 1.0, is_in_steps: true, ..until })
            }
            Path::Until(until) => {
                let (first, last) = vocabulary.checker.scope().window(&until.window)?;
                let sides = vocabulary.until(&until.hold, &until.goal)?;
                Ok(Self {
                    first: first.to_f64(),
                    last: last.map_or(f64::INFINITY, |last| last.to_f64()),
                    is_negated: until.is_negated,
                    ..Self::until(vocabulary, sides)
                })
            }
        }
    }

    fn of_reward(
        vocabulary: &mut Vocabulary,
        which: &Rewards,
        horizon: &Horizon,
        place: &Place,
    ) -> Result<Self> {
        let mut measure = match horizon {
            Horizon::Until(goal) => {
                let always = Expr { place: place.clone(), shape: Shape::Bool(true) };
                let sides = vocabulary.until(&always, goal)?;
                Self::until(vocabulary, sides)
            }
            Horizon::Within(end) | Horizon::At(end) => {
                let end = vocabulary.checker.scope().span(end, 0)?.to_f64();
                let always = vocabulary.lowering.flag(1);
                Self { first: end, last: end, ..Self::until(vocabulary, [always; 2]) }
            }
            _ => unreachable!("the others are refused"),
        };
        measure.is_instant = matches!(horizon, Horizon::At(_));
        measure.earnings = match (which, horizon) {
            (Rewards::Time, Horizon::Until(_)) => None,
            (Rewards::Time, _) => {
                Some(Earnings { rate: vocabulary.lowering.number(1.0), actions: Vec::new() })
            }
            _ => Some(vocabulary.earnings(which, !measure.is_instant)?),
        };
        measure.particulars.aim = match measure.earnings {
            Some(_) => Aim::Reward,
            None if measure.is_in_steps => Aim::Steps,
            None => Aim::Time,
        };
        Ok(measure)
    }

    /// Whether the time of a hit is wanted.
    pub fn is_timed(&self) -> bool {
        self.particulars.has_hitting_time && self.particulars.is_continuous
    }

    /// Whether the steps to a hit are wanted in its place.
    pub fn is_counted(&self) -> bool {
        self.particulars.has_hitting_time && self.is_in_steps
    }

    /// A trial that is stuck at the goal only hits after this many steps.
    pub fn fewest_steps(&self) -> u64 {
        if self.is_counted() { self.first as u64 } else { 0 }
    }
}

fn unfit_bound(expr: &Expr, value: f64, is_probability: bool) -> Error {
    let wanted = if is_probability { "a probability" } else { "a finite number" };
    expr.place.error(format!("the bound {value} is not {wanted}"))
}
