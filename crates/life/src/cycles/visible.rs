//! Finding when one part of a pattern repeats, such as a gun without its stream.

use std::collections::HashMap;

use statemill_runtime::Result;
use statemill_runtime::stored::fingerprint;

use crate::cells::BoundingBox;
use crate::universe::Universe;

/// Runs until the cells of `area` have gone through the same generations twice, and returns how
/// many those are. Once is not enough, since what lies outside may yet come in.
pub fn find_repeat(universe: &mut Universe, area: BoundingBox, most: u128) -> Result<Option<u128>> {
    let mut numbers = HashMap::new();
    let mut seen = Vec::new();
    while seen.len() as u128 <= 2 * most && universe.stopped().is_none() {
        let sha256 = fingerprint([universe.pattern()?.states(area)?]);
        let times: &mut Vec<usize> = numbers.entry(sha256).or_default();
        let now = seen.len();
        seen.push(times.first().copied().unwrap_or(now));
        let repeats = |&period: &usize| {
            2 * period <= now && seen[now - 2 * period..=now - period] == seen[now - period..]
        };
        if let Some(period) = times.iter().rev().map(|earlier| now - earlier).find(repeats) {
            return Ok(Some(period as u128));
        }
        times.push(now);
        universe.advance(1)?;
    }
    Ok(None)
}
