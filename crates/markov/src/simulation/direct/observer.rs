//! Properties as a trial judges them. Each is `hold U[first, last] goal`, perhaps with rewards.

use statemill_expr::tree::Id;
use statemill_runtime::Result;
use statemill_runtime::message::{field, job};

use super::vocabulary::{Earnings, Terms, Vocabulary};
use crate::property::{Formula, Horizon, Measure, Operator, Path, Property, Rewards};
use crate::simulation::interval::Interval;
use crate::simulation::plan::{Bound, Reporting};
use crate::simulation::result::Aim;

/// The steps of later hits would overflow their sums.
const LATEST_COUNTED_START: f64 = u32::MAX as f64;
/// A sum of rewards may pass a stated range by this share of its size, since it is rounded.
const ROUNDING: f64 = 1e-9;

pub struct Observer {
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
    pub reporting: Reporting,
}

/// Whether a hit is an event, as it is not for `G` or `C<=t`.
pub fn has_hitting_time(Property { formula, .. }: &Property) -> bool {
    let Formula::Operator(operator) = formula else { return false };
    match &operator.measure {
        Measure::Probability(Path::Until(until)) => !until.is_negated,
        measure => matches!(measure, Measure::Reward(_, Horizon::Until(_))),
    }
}

impl Observer {
    /// `hold U goal`.
    pub fn until(terms: &Terms, [hold, goal]: [Id; 2]) -> Self {
        let is_continuous = terms.scope.model.is_continuous();
        Self {
            hold,
            goal,
            first: 0.0,
            last: f64::INFINITY,
            is_in_steps: !is_continuous,
            is_negated: false,
            earnings: None,
            is_instant: false,
            reporting: Reporting {
                property: None,
                name: None,
                aim: Aim::Probability,
                bound: None,
                has_hitting_time: true,
                is_continuous,
                stated_range: None,
            },
        }
    }

    /// With a `stated` range, even a time is added up as a reward, and so is held against it.
    pub fn new(
        vocabulary: &mut dyn Vocabulary,
        property: &Property,
        stated: Option<Interval>,
    ) -> Result<Self> {
        let place = property.formula.place();
        let unsupported = || {
            let message = "a simulated property is P of one path without LTL or reward bounds, or R or T of F, C<=t or I=t";
            place.error(message).with_help(format!("{} takes the others", job("markov check")))
        };
        let Formula::Operator(operator) = &property.formula else { return Err(unsupported()) };
        let Operator { measure, bound, .. } = &**operator;
        let scope = vocabulary.terms().scope;
        let always = vocabulary.terms().lowering.flag(1);
        let mut own = Self::until(vocabulary.terms(), [always; 2]);
        match measure {
            Measure::Probability(path) if !path.is_simple() => return Err(unsupported()),
            Measure::Probability(Path::Next(goal)) => {
                own.goal = vocabulary.formula(goal.state()?)?;
                (own.first, own.last, own.is_in_steps) = (1.0, 1.0, true);
            }
            Measure::Probability(Path::Until(until)) => {
                let (first, last) = scope.window(&until.window)?;
                [own.hold, own.goal] =
                    vocabulary.until(Some(until.hold.state()?), until.goal.state()?)?;
                (own.first, own.last) =
                    (first.to_f64(), last.map_or(own.last, |last| last.to_f64()));
                own.is_negated = until.is_negated;
            }
            Measure::Reward(_, Horizon::Until(goal)) => {
                [own.hold, own.goal] = vocabulary.until(None, goal)?
            }
            Measure::Reward(_, horizon @ (Horizon::Within(end) | Horizon::At(end))) => {
                [own.first, own.last] = [scope.span(end, 0)?.to_f64(); 2];
                own.is_instant = matches!(horizon, Horizon::At(_));
            }
            _ => return Err(unsupported()),
        }
        if let Measure::Reward(which, horizon) = measure {
            own.earnings = match (which, horizon) {
                (Rewards::Time, Horizon::Until(_)) if stated.is_none() => None,
                (Rewards::Time, _) => Some(Earnings {
                    rate: vocabulary.terms().lowering.number(1.0),
                    actions: Vec::new(),
                    ranges: [Interval::new(1.0, 1.0), Interval::ZERO],
                }),
                _ => Some(vocabulary.earnings(which, !own.is_instant)?),
            };
            own.reporting.aim = match own.earnings {
                Some(_) => Aim::Reward,
                None if own.is_in_steps => Aim::Steps,
                None => Aim::Time,
            };
        }
        own.reporting.property = Some(property.text.clone());
        own.reporting.name.clone_from(&property.name);
        own.reporting.has_hitting_time = has_hitting_time(property)
            && (own.reporting.is_continuous || own.first <= LATEST_COUNTED_START);
        let Some((symbol, bound)) = bound else { return Ok(own) };
        let value = scope.number(bound.atom()?)?;
        let is_probability = own.reporting.aim == Aim::Probability;
        if !value.is_finite() || (is_probability && !(0.0..=1.0).contains(&value)) {
            let wanted = if is_probability { "a probability" } else { "a finite number" };
            return Err(bound.place().error(format!("the bound {value} is not {wanted}")));
        }
        if !is_probability && stated.is_none() && !own.range().is_bounded() {
            return Err(place
                .error("nothing limits the reward or the time of a trial here, so a rare, large one could make any test wrong")
                .with_help(format!(
                    "state its range, as in {}, or ask for an estimate with =?; {} decides it without trials",
                    field("reward_range").is("0:1000"),
                    job("markov check")
                )));
        }
        own.reporting.bound =
            Some(Bound { value, is_lower: symbol.starts_with('>'), is_strict: symbol.len() == 1 });
        Ok(own)
    }

    /// What the model shows the reward of a hit to lie in.
    pub fn range(&self) -> Interval {
        let Some(Earnings { ranges: [rate, action], .. }) = self.earnings else {
            return Interval::ANY;
        };
        let length = Interval::new(self.first, self.last);
        let steps =
            if self.is_in_steps || self.last == 0.0 { length } else { Interval::NOT_NEGATIVE };
        if self.is_instant { rate } else { rate.times(length).plus(action.times(steps)) }
    }

    /// A hit whose reward is outside this shows that the stated range is wrong.
    pub fn allowed(&self) -> Option<Interval> {
        let stated = self.reporting.stated_range?;
        let slack = ROUNDING * stated.low.abs().max(stated.high.abs());
        Some(stated.plus(Interval::new(-slack, slack)))
    }

    /// Whether the time of a hit is wanted.
    pub fn is_timed(&self) -> bool {
        self.reporting.has_hitting_time && self.reporting.is_continuous
    }

    /// Whether the steps to a hit are wanted in its place.
    pub fn is_counted(&self) -> bool {
        self.reporting.has_hitting_time && self.is_in_steps
    }

    /// A trial that is stuck at the goal only hits after this many steps.
    pub fn fewest_steps(&self) -> u64 {
        if self.is_counted() { self.first as u64 } else { 0 }
    }
}
