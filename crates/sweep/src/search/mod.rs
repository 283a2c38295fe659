//! Finding the constants that make one key of an answer least.
//!
//! Each candidate has a lower bound on its score. The one with the least is swept, and the input
//! that hurt it most then raises the bounds of all the others. Few are ever swept.

mod screen;

use std::collections::VecDeque;
use std::time::Instant;

use rayon::prelude::*;
use serde::Serialize;
use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

pub use self::screen::Hurt;
use self::screen::Screen;
use crate::environment::Environment;
use crate::expect::{self, Expectable};
use crate::function::Function;
use crate::inputs::Constant;
use crate::stored::Best;
use crate::subject::Subject;
use crate::tuning::{
    CANDIDATES_AT_ONCE, INPUTS_PER_ROUND, MOST_HURTS, SWEEPS_PER_SEARCH, SWEEPS_PER_THREAD,
};

/// To hold so many against one input takes a core some minutes.
const MAX_CANDIDATES: u64 = 1 << 36;

/// Finds the input that did most to a key of a tally, if the key is one that such an input bounds.
pub type FindHurt<'a, T> = &'a (dyn Fn(&Subject, &str, &T) -> Result<Option<Hurt<'a>>> + Sync);

/// What a job says of its search.
pub struct Goal<'a, T> {
    pub job: &'a (dyn Expectable + Sync),
    pub minimize: Option<&'a str>,
    pub default_key: Option<&'static str>,
    pub find_hurt: Option<FindHurt<'a, T>>,
}

/// The constants of the `functions`, and the number of their combinations.
pub fn candidates<'a>(functions: &[&'a Function]) -> Result<(&'a [Constant], u64)> {
    let mut lists =
        functions.iter().map(|function| &function.constants[..]).filter(|list| !list.is_empty());
    let constants = lists.next().unwrap_or_default();
    if lists.any(|other| other != constants) {
        return Err(Error::input("both functions must have the same constants, if both have any"));
    }
    for (number, constant) in constants.iter().enumerate() {
        if !functions.iter().any(|function| function.uses_constant(number)) {
            let name = quote(&constant.argument.name);
            return Err(Error::input(format!("no expression uses {name}, or that name is taken"))
                .at(field("vary")));
        }
    }
    let count = constants.iter().map(|constant| constant.axis.len()).fold(1, u128::saturating_mul);
    if count > MAX_CANDIDATES.into() {
        let message =
            format!("there are {:.1e} candidates, and a search takes up to 2^36", count as f64);
        return Err(Error::limit(message).at(field("vary")));
    }
    Ok((constants, count as u64))
}

/// The bits of each constant of the candidate with this `number`. The last changes fastest.
fn bits_of(constants: &[Constant], mut number: u64) -> impl Iterator<Item = (usize, u64)> {
    constants.iter().enumerate().rev().map(move |(place, Constant { argument, axis, .. })| {
        let len = axis.len() as u64;
        let digit = if place == 0 { number } else { number % len };
        number = if place == 0 { 0 } else { number / len };
        (place, axis.bits(argument, digit))
    })
}

impl<T> Goal<'_, T> {
    /// The key to minimize, if the `subject` has constants.
    pub fn key(&self, subject: &Subject, share: &Share) -> Result<Option<&str>> {
        let [vary, minimize] = [field("vary"), field("minimize")];
        if subject.constants.is_empty() {
            return self
                .minimize
                .map_or(Ok(None), |_| Err(Error::input(format!("{minimize} needs {vary}"))));
        }
        if share.shard.is_some() || share.checkpoint.is_some() {
            return Err(Error::input(format!(
                "a sweep with {vary} has no shards and no checkpoint"
            ))
            .with_help("give each run a part of a constant's range"));
        }
        let key = self.minimize.or(self.default_key);
        let key = key.ok_or_else(|| Error::input(format!("{vary} needs {minimize}")))?;
        expect::require_key(self.job, key).map(|()| Some(key)).map_err(|error| error.at(minimize))
    }

    /// About how many sweeps the search of `subject` takes.
    pub fn sweeps(&self, subject: &Subject) -> f64 {
        let most = if self.find_hurt.is_some() { SWEEPS_PER_SEARCH } else { f64::MAX };
        most.min(subject.candidates as f64)
    }
}

/// A number of a candidate, and its score or a lower bound on that. The lesser is the better.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Candidate {
    score: f64,
    number: u64,
}

struct Search<'a, 'b, P: Plan, C> {
    subject: Subject<'b>,
    key: &'b str,
    count: C,
    /// Without one, every candidate is swept.
    screen: Option<(Screen<'b>, FindHurt<'a, P::Tally>)>,
    /// The latest first.
    hurts: VecDeque<Hurt<'a>>,
    best: Candidate,
    sweeps: u64,
}

/// The best constants of `subject`, which must stay on one device. `count` sweeps a candidate.
pub fn best<P: Plan<Answer: Serialize>>(
    subject: &Subject,
    goal: &Goal<P::Tally>,
    key: &str,
    count: impl Fn(&Subject) -> Result<Counted<P>> + Sync,
) -> Result<Best> {
    let start = Instant::now();
    let context = subject.context.clone().with_progress(|_| {}).with_warnings(|_| {});
    let mut search = Search {
        subject: Subject { context, is_trial: true, ..subject.clone() },
        key,
        count,
        screen: Screen::new(subject)?.zip(goal.find_hurt),
        hurts: VecDeque::new(),
        best: Candidate { score: f64::INFINITY, number: u64::MAX },
        sweeps: 0,
    };
    // Each group is spread over all the candidates, so the first already finds a good one.
    let (total, mut done) = (subject.candidates, 0);
    let groups = total.div_ceil(CANDIDATES_AT_ONCE);
    for first in 0..groups {
        let numbers =
            (0..(total - first).div_ceil(groups)).rev().map(|place| first + place * groups);
        let group =
            Vec::from_iter(numbers.map(|number| Candidate { score: f64::NEG_INFINITY, number }));
        done += group.len() as u64;
        search.settle(group, |left| {
            Monitor::of(&subject.context).report(
                (done - left as u64).into(),
                Some(total.into()),
                "candidates",
            );
        })?;
    }
    if search.best.score == f64::INFINITY {
        return Err(Error::input(format!(
            "no candidate has a finite {key} at every input: each has a NaN or an infinity where it should not"
        ))
        .with_help(format!("narrow {}", field("inputs"))));
    }
    log::info!("{} of {total} candidates were swept", search.sweeps);
    Ok(Best {
        sweeps: search.sweeps,
        seconds: start.elapsed().as_secs_f64(),
        ..search.as_best(search.best.number)
    })
}

impl<'a, P: Plan<Answer: Serialize>, C: Fn(&Subject) -> Result<Counted<P>> + Sync>
    Search<'a, '_, P, C>
{
    fn as_best(&self, number: u64) -> Best {
        let all = self.subject.constants;
        let named = |(place, bits): (usize, u64)| {
            let argument = &all[place].argument;
            (argument.name.clone(), argument.ty.promoted(), bits)
        };
        let mut constants = Vec::from_iter(bits_of(all, number).map(named));
        constants.reverse();
        Best {
            constants,
            key: self.key.into(),
            candidates: self.subject.candidates,
            sweeps: 0,
            seconds: 0.0,
        }
    }

    /// Sweeps or drops each of the candidates that are `left`, the last ones first.
    fn settle(&mut self, mut left: Vec<Candidate>, report: impl Fn(usize)) -> Result<()> {
        let cpu = Cpu::of(&self.subject.context)?;
        let on_threads = matches!(Backend::of(&self.subject.context)?, Backend::Cpu(_));
        let per_thread =
            (INPUTS_PER_ROUND / self.subject.identity.count()).clamp(1, SWEEPS_PER_THREAD);
        let full_round = if on_threads { cpu.threads() * per_thread as usize } else { 1 };
        let mut new_hurts = self.hurts.len();
        let mut is_learning = self.screen.is_some();
        loop {
            for hurt in self.hurts.iter().take(new_hurts) {
                let (screen, _) = self.screen.as_ref().expect("it found the hurt");
                screen.hold(&cpu, &mut left, hurt)?;
                left.retain(|candidate| *candidate < self.best && candidate.score < f64::INFINITY);
            }
            if new_hurts > 0 && left.len() > 1 {
                let last = left.len() - 1;
                left.select_nth_unstable_by(last, |a, b| {
                    b.partial_cmp(a).expect("no score is NaN")
                });
            }
            report(left.len());
            let size = if is_learning { 1 } else { full_round };
            let mut round = left.split_off(left.len().saturating_sub(size));
            if round.is_empty() {
                return Ok(());
            }
            round.retain(|candidate| *candidate < self.best);
            let sweep = |candidate: &Candidate| self.sweep(*candidate);
            let swept: Result<Vec<_>> = match round.len() {
                0 | 1 => round.iter().map(sweep).collect(),
                _ => cpu.in_parallel(|| round.par_iter().map(sweep).collect()),
            };
            new_hurts = 0;
            for (candidate, hurt) in swept? {
                self.best = if candidate < self.best { candidate } else { self.best };
                self.sweeps += 1;
                // One is enough, since holding takes as long as many small sweeps.
                if let Some(hurt) = hurt.filter(|_| new_hurts == 0) {
                    self.hurts.push_front(hurt);
                    new_hurts = 1;
                }
            }
            self.hurts.truncate(MOST_HURTS);
            is_learning = new_hurts > 0;
        }
    }

    /// The candidate with its true score, and an input that tells more of it than its bound did.
    fn sweep(&self, candidate: Candidate) -> Result<(Candidate, Option<Hurt<'a>>)> {
        let _standard = Environment::STANDARD.enter();
        let mut trial = self.subject.clone();
        trial.identity.best = Some(self.as_best(candidate.number));
        let counted = (self.count)(&trial)?;
        let hurt = self.screen.as_ref().map(|(_, find)| find(&trial, self.key, &counted.tally));
        let hurt = hurt.transpose()?.flatten().filter(|hurt| hurt.own_penalty() > candidate.score);
        let score = expect::score(&counted.conclude()?.answer, self.key)?;
        Ok((Candidate { score, ..candidate }, hurt))
    }
}
