//! What the graph of a decision process says about its best and its worst policy.
//!
//! A chain is a process with one choice in each state.

use statemill_runtime::Result;

use super::{MAY_HIT, MAY_MISS, Until};
use crate::property::Optimum;

/// When a state joins those that lead to a target.
#[derive(Clone, Copy)]
pub enum Joins<'a> {
    /// Some choice of it may lead to them.
    BySome,
    /// Every choice may.
    ByEvery,
    /// Some choice may, and never leaves these states.
    Within(&'a [bool]),
}

/// A graph on some device.
pub trait Attracting {
    /// The `targets`, and the `open` states that join them.
    fn attractor(&self, open: &[bool], targets: &[bool], joins: Joins) -> Result<Vec<bool>>;

    /// The states from which some policy surely comes to a `goal` state through `open` ones.
    /// From the `hopeful` ones some policy may.
    fn surely(&self, open: &[bool], goal: &[bool], mut hopeful: Vec<bool>) -> Result<Vec<bool>> {
        loop {
            let safe = not(&self.attractor(open, &not(&hopeful), Joins::ByEvery)?);
            hopeful = self.attractor(&both(open, &safe), goal, Joins::Within(&safe))?;
            if hopeful == safe {
                return Ok(safe);
            }
        }
    }

    /// For each state, how a `path` without bounds may end under an optimal policy.
    fn endings(&self, path: &Until, optimum: Optimum) -> Result<Vec<u8>> {
        let (open, goal) = (&path.undecided(), &path.goal);
        let (may_hit, may_miss);
        if (optimum == Optimum::Max) != path.is_negated {
            may_hit = self.attractor(open, goal, Joins::BySome)?;
            may_miss = not(&self.surely(open, goal, may_hit.clone())?);
        } else {
            may_hit = self.attractor(open, goal, Joins::ByEvery)?;
            may_miss = self.attractor(open, &not(&may_hit), Joins::BySome)?;
        }
        let flags =
            |(&hit, &miss)| path.asked((u8::from(hit) * MAY_HIT) | (u8::from(miss) * MAY_MISS));
        Ok(may_hit.iter().zip(&may_miss).map(flags).collect())
    }
}

pub fn not(marks: &[bool]) -> Vec<bool> {
    marks.iter().map(|mark| !mark).collect()
}

pub fn both(one: &[bool], other: &[bool]) -> Vec<bool> {
    one.iter().zip(other).map(|(one, other)| one & other).collect()
}
