//! Judging the observers in one state, as `reference.rs` does.

use statemill_expr::Type;
use statemill_expr::ranges::Range;
use statemill_expr::tree::{Id, Unary};

use super::code::Code;
use super::motion::{Firing, Motion};
use crate::simulation::direct::observer::Observer;
use crate::simulation::direct::system::System;
use crate::simulation::direct::vocabulary::Earnings;
use crate::simulation::tally::Ending;
use crate::space::{MAX_WEIGHT, Time};

/// The parts of an observer's finding that are wanted.
#[derive(Clone, Copy)]
pub struct Fields<T> {
    pub ending: T,
    pub steps: T,
    pub visits: Option<T>,
    pub time: Option<T>,
    pub reward: Option<T>,
}

impl<T> Fields<T> {
    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Fields<U> {
        Fields {
            ending: change(self.ending),
            steps: change(self.steps),
            visits: self.visits.map(&mut change),
            time: self.time.map(&mut change),
            reward: self.reward.map(&mut change),
        }
    }
}

/// A trial's stay in one state.
pub struct Judge<'a> {
    pub system: &'a System,
    pub motion: &'a Motion,
    /// The steps so far.
    pub steps: Id,
    /// These three are doubles.
    pub entered: Id,
    pub stay: Id,
    pub leaves: Id,
}

pub struct Verdict {
    pub fields: Fields<Id>,
    pub is_open: Id,
    pub is_unsound: Id,
}

impl Judge<'_> {
    /// Whether the trial is still here after `moment`.
    pub fn outlasts(&self, code: &mut Code, moment: f64, is_in_steps: bool) -> Id {
        let is_later = if moment.is_infinite() {
            code.truth(false)
        } else if is_in_steps {
            let moment = code.integer(moment as i64);
            code.at_most(moment, self.steps)
        } else {
            let moment = code.number(moment);
            code.less(moment, self.leaves)
        };
        code.or(self.motion.is_stuck, is_later)
    }

    /// An observer that `is_alone` ends its trial, and so need not remember what it has found.
    pub fn judge(&self, code: &mut Code, observer: &Observer, is_alone: bool) -> Verdict {
        let has_begun = if observer.first == 0.0 {
            code.truth(true)
        } else if observer.is_in_steps {
            let first = code.integer(observer.first as i64);
            code.at_most(first, self.steps)
        } else {
            let first = code.number(observer.first);
            code.at_most(first, self.entered)
        };
        let [reaches_first, passes_last] = [observer.first, observer.last]
            .map(|end| self.outlasts(code, end, observer.is_in_steps));
        let waits = code.and(observer.hold, reaches_first);
        let counts = code.or(has_begun, waits);
        let is_met = code.and(observer.goal, counts);
        let breaks = code.not(observer.hold);
        let is_decided = code.any([is_met, breaks, passes_last]);

        let [hit, miss, open] = [Ending::Hit, Ending::Miss, Ending::Censored]
            .map(|ending| Type::I32.value(ending as u64));
        let [if_met, otherwise, undecided] =
            if observer.is_negated { [miss, hit, open] } else { [hit, miss, open] }
                .map(|ending| code.builder.constant(ending));
        let decision = code.select(is_met, if_met, otherwise);
        let mut ending = code.select(is_decided, decision, undecided);
        let mut was_open = code.truth(true);
        if !is_alone {
            let (register, earlier) = code.register(open, Some(Range::new(0, 2)));
            was_open = code.equal(earlier, undecided);
            ending = keep(code, was_open, (register, earlier), ending);
        }
        let remember = |code: &mut Code, value: Id| {
            let ty = if code.is_narrow(value) { Type::I32 } else { code.builder.type_of(value) };
            let value = code.builder.convert(value, ty);
            if is_alone {
                return value;
            }
            let register = code.register(ty.value(0), None);
            keep(code, was_open, register, value)
        };

        let fewest = code.integer(observer.fewest_steps() as i64);
        let steps = code.builder.greatest(self.steps, fewest);
        let first = code.number(observer.first);
        let end = code.select(has_begun, self.entered, first);
        let visits = self.system.counted.map(|is_counted| {
            let (register, earlier) = code.counter(self.system.max_steps + 1);
            let is_visit = code.and(was_open, is_counted);
            let visits = code.add(earlier, is_visit);
            code.set(register, visits)
        });
        let reward = observer.earnings.as_ref().map(|earnings| {
            let register = code.register(Type::F64.value(0), None);
            let [at_end, on_the_way] = self.earned(code, observer, earnings, end);
            let earned = code.select(is_decided, at_end, on_the_way);
            let reward = code.add(register.1, earned);
            keep(code, was_open, register, reward)
        });
        let is_sound = reward.map(|reward| {
            let size = code.unary(Unary::Absolute, reward);
            let most = code.number(MAX_WEIGHT);
            code.at_most(size, most)
        });
        let is_allowed = reward.zip(observer.allowed()).map(|(reward, allowed)| {
            let [low, high] = [allowed.low, allowed.high].map(|end| code.number(end));
            let sides = [code.less(reward, low), code.less(high, reward)];
            let is_outside = code.any(sides);
            let is_wrong = code.all([was_open, is_met, is_outside]);
            code.not(is_wrong)
        });
        let is_sound = code.all(is_sound.into_iter().chain(is_allowed));
        let is_undecided = code.not(is_decided);
        Verdict {
            fields: Fields {
                ending,
                steps: remember(code, steps),
                visits,
                time: observer.is_timed().then(|| remember(code, end)),
                reward,
            },
            is_open: code.and(was_open, is_undecided),
            is_unsound: code.not(is_sound),
        }
    }

    /// What is earned if the observer ends here at the time `end`, and if it goes on.
    fn earned(
        &self,
        code: &mut Code,
        observer: &Observer,
        earnings: &Earnings,
        end: Id,
    ) -> [Id; 2] {
        let zero = code.number(0.0);
        if observer.is_instant {
            return [earnings.rate, zero];
        }
        let groups = &self.motion.groups;
        let actions = earnings.actions.iter().map(|&(group, earned)| (groups[group], earned));
        let by_action =
            code.one_of(actions.clone().map(|(group, earned)| (group.fires, earned)), zero);
        let by_state = code.multiply(earnings.rate, self.stay);
        let on_the_way = match code.constant(by_state) {
            _ if by_action == zero => by_state,
            Some(0.0) => by_action,
            _ => code.add(by_state, by_action),
        };
        if observer.first == 0.0 {
            return [zero, on_the_way];
        }
        let mut with_loops = earnings.rate;
        for (Firing { ways, .. }, earned) in actions {
            let frequency = match self.system.time() {
                Time::Discrete => code.quotient(ways, self.motion.total),
                Time::Continuous => ways,
            };
            let mean = code.multiply(frequency, earned);
            let happens = code.is_positive(ways);
            let mean = code.select(happens, mean, zero);
            with_loops = code.add(with_loops, mean);
        }
        let rate = code.select(self.motion.is_stuck, with_loops, earnings.rate);
        let rest = code.subtract(end, self.entered);
        [code.multiply(rate, rest), on_the_way]
    }
}

/// Gives a register a `new` value while its observer `is_open`.
fn keep(code: &mut Code, is_open: Id, (register, old): (usize, Id), new: Id) -> Id {
    let next = code.select(is_open, new, old);
    code.set(register, next)
}
