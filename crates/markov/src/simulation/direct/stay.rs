//! What a trial's stay in one state shows its observers.

use statemill_expr::tree::Id;
use statemill_runtime::message::field;

use super::observer::Observer;
use super::system::System;
use super::trials::Finding;
use crate::simulation::tally::Ending;
use crate::space::{MAX_WEIGHT, Time};

pub struct Stay<'a> {
    pub system: &'a System,
    /// The steps before it.
    pub steps: u64,
    pub entered: f64,
    pub length: f64,
    /// When it ends, if ever.
    pub leaves: f64,
    pub is_stuck: bool,
    /// The number of the group that ends it.
    pub fired: Option<usize>,
    /// The sum of the rates, or the number of choices.
    pub total: f64,
    /// Each group's part of that.
    pub ways: &'a dyn Fn(usize) -> f64,
    /// The values of the system's nodes, as far as the observers use them.
    pub value: &'a dyn Fn(Id) -> f64,
}

impl Stay<'_> {
    /// Updates the `findings` that are still open, or says what is wrong with a reward.
    pub fn judge(&self, findings: &mut [Finding]) -> Result<(), String> {
        for (observer, finding) in self.system.observers.iter().zip(findings) {
            if finding.ending == Ending::Censored {
                *finding = self.finding(observer, *finding)?;
            }
        }
        Ok(())
    }

    fn holds(&self, id: Id) -> bool {
        (self.value)(id) != 0.0
    }

    fn finding(&self, observer: &Observer, earlier: Finding) -> Result<Finding, String> {
        let (now, leaves) = match observer.is_in_steps {
            true => (self.steps as f64, self.steps as f64 + 1.0),
            false => (self.entered, self.leaves),
        };
        let outlasts = |moment: f64| self.is_stuck || leaves > moment;
        let holds = self.holds(observer.hold);
        let is_met = self.holds(observer.goal)
            && (now >= observer.first || (holds && outlasts(observer.first)));
        let is_decided = is_met || !holds || outlasts(observer.last);
        let end = now.max(observer.first);
        let reward = earlier.reward + self.earned(observer, is_decided.then_some(end - now));
        if reward.is_nan() || reward.abs() > MAX_WEIGHT {
            return Err(format!(
                "the reward {reward:?} is not a number up to {MAX_WEIGHT:e} in size"
            ));
        }
        if is_met && observer.allowed().is_some_and(|allowed| allowed.nearest(reward) != reward) {
            return Err(format!(
                "a hit has the reward {reward:?}, outside {}",
                field("reward_range")
            ));
        }
        Ok(Finding {
            ending: match is_met != observer.is_negated {
                _ if !is_decided => Ending::Censored,
                true => Ending::Hit,
                false => Ending::Miss,
            },
            steps: self.steps.max(observer.fewest_steps()),
            visits: earlier.visits
                + u64::from(self.system.counted.is_some_and(|id| self.holds(id))),
            time: end,
            reward,
        })
    }

    /// What the state and its step earn, or else the `rest` of the time until the observer ends.
    fn earned(&self, observer: &Observer, rest: Option<f64>) -> f64 {
        let Some(earnings) = &observer.earnings else { return 0.0 };
        let Self { total, ways, value, .. } = self;
        let rate = value(earnings.rate);
        let Some(rest) = rest else {
            let action = earnings.actions.iter().find(|(group, _)| Some(*group) == self.fired);
            let whole = rate * self.length + action.map_or(0.0, |&(_, earned)| value(earned));
            return if observer.is_instant { 0.0 } else { whole };
        };
        if observer.is_instant {
            return rate;
        }
        if observer.first == 0.0 {
            return 0.0;
        }
        // The loops of a state that cannot be left are not drawn, and earn their mean.
        let loops =
            earnings.actions.iter().filter(|(group, _)| self.is_stuck && ways(*group) > 0.0);
        let means = loops.map(|&(group, earned)| match self.system.time() {
            Time::Discrete => ways(group) / total * value(earned),
            Time::Continuous => ways(group) * value(earned),
        });
        means.fold(rate, |sum, mean| sum + mean) * rest
    }
}
