//! Paths without bounds and long-run means on a GPU, for a space that is there whole.
//!
//! It has no components and no elimination. What it cannot bound within its budget, or has no room
//! for, ends in an [`Error::limit`], and the host then takes it.

mod attract;
mod enclose;
mod linear;
#[cfg(test)]
mod tests;

use std::cell::Cell;

use statemill_runtime::gpu::{Buffer, Source};
use statemill_runtime::{Error, Result};

use self::enclose::Enclosure;
use self::linear::{Equations, OnCard};
use super::digits::Digits;
use super::krylov::{self, Linear};
use super::qualitative::{Attracting, Joins};
use super::query::{Gathered, Query, Wanted};
use super::resources::Effort;
use super::{EITHER, MAY_HIT, MAY_MISS, Until};
use crate::property::Optimum;
use crate::quantity::Quantity;
use crate::space::State;
use crate::space::card::{CardRows, with_rows};
use crate::tuning::{
    CARD_DISCOUNT, CARD_SWEEPS, CARD_SWEEPS_PER_LEVEL, ENTRIES_PER_LAUNCH, LAZINESS,
    ROUNDS_BEFORE_KRYLOV,
};

fn source(name: &'static str, text: &'static str) -> Source {
    with_rows(Source::new(name, text))
        .constant("u32 BLOCK_SIZE", 256)
        .constant("u8 MAY_HIT", MAY_HIT)
        .constant("u8 EITHER", EITHER)
}

pub struct Card<'a> {
    rows: &'a CardRows,
    effort: &'a Effort<'a>,
    digits: Digits,
    /// The sweeps so far, or what has taken as long.
    sweeps: Cell<u64>,
}

/// What is earned until the states with the flags [`EITHER`] are left.
struct Totals {
    flags: Buffer<u8>,
    /// For each row.
    gains: Option<Buffer<f64>>,
    /// The values of the other states.
    of_hit: f64,
    of_miss: f64,
}

impl<'a> Card<'a> {
    pub fn new(rows: &'a CardRows, effort: &'a Effort<'a>) -> Self {
        Self { rows, effort, digits: Digits::for_precision(effort.promise), sweeps: 0.into() }
    }

    /// The roots' values, with the digits that the host would give them.
    pub fn solve(&self, query: &Query, wanted: Wanted) -> Result<Vec<Quantity>> {
        let mean = |rewards: &[f64], is_share| {
            Ok(vec![self.long_run_mean(rewards, is_share)?; wanted.roots.len()])
        };
        match query {
            Query::Until(path) => self.until(path, None, wanted),
            Query::Reward { rewards, gathered: Gathered::UntilHit(path), .. } => {
                self.until(path, Some(rewards), wanted)
            }
            Query::LongRun(states) => {
                mean(&Vec::from_iter(states.iter().copied().map(f64::from)), true)
            }
            Query::Reward { rewards, gathered: Gathered::LongRun, .. } => mean(rewards, false),
            _ => Err(Error::limit("it has no method for this")),
        }
    }

    /// For each state, how `path` may end. In a chain, the cheaper of the two searches will do.
    pub fn flags(&self, path: &Until, optimum: Optimum) -> Result<Vec<u8>> {
        let avoiding = if path.is_negated { Optimum::Max } else { Optimum::Min };
        self.endings(path, if self.rows.choices.is_some() { optimum } else { avoiding })
    }

    /// The probability of `path`, or the `rewards` until its end.
    fn until(
        &self,
        path: &Until,
        rewards: Option<&[f64]>,
        Wanted { roots, optimum, .. }: Wanted,
    ) -> Result<Vec<Quantity>> {
        let mut flags =
            self.flags(path, if rewards.is_some() { optimum.opposite() } else { optimum })?;
        let (mut of_hit, mut of_miss) = (1.0, 0.0);
        if rewards.is_some() {
            // As in PRISM, a policy that may miss the goal earns without end.
            (of_hit, of_miss) = (0.0, f64::INFINITY);
            for (flags, &is_goal) in flags.iter_mut().zip(&path.goal) {
                let finite = if is_goal { MAY_HIT } else { EITHER };
                *flags = if *flags == MAY_HIT { finite } else { MAY_MISS };
            }
        }
        let open =
            Vec::from_iter(roots.iter().copied().filter(|&own| flags[own as usize] == EITHER));
        let mut bounds = Vec::new().into_iter();
        if !open.is_empty() {
            let gains = rewards.map(|own| self.upload(own)).transpose()?;
            let seeks_goal = match rewards {
                Some(_) => optimum == Optimum::Min,
                None => (optimum == Optimum::Max) != path.is_negated,
            };
            if seeks_goal && self.rows.choices.is_some() {
                let open = Vec::from_iter(flags.iter().map(|&flags| flags == EITHER));
                if self.has_end_component(&open, gains.as_ref())? {
                    return Err(Error::limit("an end component earns nothing"));
                }
            }
            let flags = Buffer::from_slice(&self.rows.gpu, &flags)?;
            bounds =
                self.totals(&Totals { flags, gains, of_hit, of_miss }, optimum, &open)?.into_iter();
        }
        let value = |&root: &State| match flags[root as usize] {
            MAY_HIT => Ok(Quantity::certain(of_hit)),
            MAY_MISS => Ok(Quantity::certain(of_miss)),
            _ => self.rounded(bounds.next().expect("it is open"), rewards.is_none()),
        };
        roots.iter().map(value).collect()
    }

    fn totals(&self, totals: &Totals, optimum: Optimum, roots: &[State]) -> Result<Vec<[f64; 2]>> {
        log::info!("value iteration on the GPU, from both sides");
        let mut enclosure = Enclosure::new(self, totals, optimum)?;
        if let Some(bounds) = enclosure.run(roots, ROUNDS_BEFORE_KRYLOV)? {
            return Ok(bounds);
        }
        if self.rows.choices.is_none()
            && let Some(bounds) = self.totals_by_krylov(totals, roots)?
        {
            return Ok(bounds);
        }
        Ok(enclosure.run(roots, usize::MAX)?.expect("the budget ends first"))
    }

    fn totals_by_krylov(&self, totals: &Totals, roots: &[State]) -> Result<Option<Vec<[f64; 2]>>> {
        log::info!("BiCGSTAB on the GPU, since value iteration is slow");
        let linear = OnCard::new(self, Equations::Totals(totals))?;
        let bounds = |values: &Buffer<f64>, steps: &Buffer<f64>, factor: f64| {
            let of_root = |&root: &State| {
                let value = linear.entry(values, root as usize)?;
                let margin = factor * linear.entry(steps, root as usize)? * (1.0 + f64::EPSILON);
                Ok([(value - margin).next_down(), (value + margin).next_up()])
            };
            roots.iter().map(of_root).collect::<Result<Vec<_>>>()
        };
        let enough =
            |values: &_, steps: &_, factor| self.are_enough(&bounds(values, steps, factor)?);
        let found = krylov::totals(&linear, enough, &|more| self.allows_krylov(more))?;
        found.map(|own| bounds(&own.values, &own.steps, own.factor)).transpose()
    }

    /// It is the same from every state, since all lead to one.
    fn long_run_mean(&self, rewards: &[f64], is_share: bool) -> Result<Quantity> {
        let states = self.rows.states;
        let all = vec![true; states];
        let mut anchors = [0, states - 1].into_iter();
        let anchor = loop {
            let anchor =
                anchors.next().ok_or(Error::limit("it may have several closed classes"))?;
            let mut marks = vec![false; states];
            marks[anchor] = true;
            if !self.attractor(&all, &marks, Joins::BySome)?.contains(&false) {
                break anchor;
            }
        };
        if rewards[anchor] == 0.0 {
            let earning = Vec::from_iter(rewards.iter().map(|&own| own > 0.0));
            if !self.attractor(&all, &earning, Joins::BySome)?[anchor] {
                return Ok(Quantity::certain(0.0));
            }
        }
        log::info!("BiCGSTAB on the GPU, for the one closed class");
        let rewards = self.upload(rewards)?;
        let linear = OnCard::new(self, Equations::Mean(&rewards))?;
        let enough = |bounds| self.are_enough(&[bounds]).unwrap_or(true);
        let mut bounds = krylov::mean(&linear, anchor, &enough, &|more| self.allows_krylov(more))?;
        if bounds.is_none() {
            log::info!("plain sweeps on the GPU, since BiCGSTAB is slow");
            bounds = krylov::mean_by_sweeps(&linear, anchor, LAZINESS, &enough, &|_| true)?;
        }
        match bounds {
            Some(bounds) if !is_share || bounds[1] < 1.0 => self.rounded(bounds, is_share),
            _ => Err(Error::limit("only the graph can say whether the share is 1")),
        }
    }

    /// Whether all these `bounds` settle their digits. Fails for a value that only the host can bound.
    fn are_enough(&self, bounds: &[[f64; 2]]) -> Result<bool> {
        let is_outside =
            |&[low, high]: &[f64; 2]| high < Digits::RANGE.start || low >= Digits::RANGE.end;
        if bounds.iter().any(is_outside) {
            return Err(Error::limit("a value is 0, tiny or huge"));
        }
        Ok(bounds.iter().all(|&bounds| self.rounded(bounds, false).is_ok()))
    }

    fn rounded(&self, [low, high]: [f64; 2], is_probability: bool) -> Result<Quantity> {
        let value =
            Quantity::within_margin((low + high) / 2.0, (high - low) / 2.0 + high * f64::EPSILON);
        let is_inside = [low, high].iter().all(|bound| Digits::RANGE.contains(bound));
        let rounded = self.digits.round(&value, is_probability).filter(|_| is_inside);
        rounded.ok_or_else(|| Error::limit("the digits of a value are open"))
    }

    /// A bound on the relative error of a sum over a row. The host's weights, which are merged, differ too.
    fn row_error(&self) -> f64 {
        4.0 * (self.rows.widest + 4) as f64 * f64::EPSILON
    }

    fn vector(&self, length: usize) -> Result<Buffer<f64>> {
        let gpu = &self.rows.gpu;
        gpu.wait()?;
        gpu.require_memory("a vector", 8 * length as u128)?;
        Buffer::zeroed(gpu, length)
    }

    fn upload(&self, numbers: &[f64]) -> Result<Buffer<f64>> {
        let mut vector = self.vector(numbers.len())?;
        vector.write_at(0, numbers).map(|()| vector)
    }

    /// What a pass with a launch for each level costs.
    fn sweeps_per_pass(&self) -> u64 {
        let CardRows { entries, level_ends, .. } = self.rows;
        ((entries + level_ends.len() * ENTRIES_PER_LAUNCH) / (entries + ENTRIES_PER_LAUNCH)) as u64
    }

    /// Values must cross the levels, so a deep space gets more.
    fn most_sweeps(&self) -> u64 {
        CARD_SWEEPS + CARD_SWEEPS_PER_LEVEL * self.rows.level_ends.len() as u64
    }

    fn allows_krylov(&self, more: f64) -> bool {
        self.sweeps.get() as f64 + more < self.most_sweeps() as f64 / 8.0
    }

    fn spend(&self, sweeps: u64) -> Result<()> {
        self.sweeps.set(self.sweeps.get() + sweeps);
        self.effort.spend(sweeps * self.rows.entries as u64 / CARD_DISCOUNT);
        self.effort.monitor.check()?;
        if self.sweeps.get() <= self.most_sweeps() && self.effort.can_afford(0) {
            return Ok(());
        }
        Err(Error::limit(format!("{} sweeps were not enough", self.sweeps.get())))
    }
}
