//! Checking a period that the user states, in leaps that HashLife can take.

use statemill_runtime::message::field;
use statemill_runtime::{Context, Error, Result};

use super::Snapshot;
use crate::evolution::Evolution;
use crate::universe::Universe;

/// Factors are sought by trial up to here, so any period up to its square can be checked.
const LARGEST_TRIAL: u128 = 1 << 24;

/// Runs `universe`, which is at the start of `job`, for `period` generations. If it comes back,
/// returns its least period and its displacement in that.
pub fn check_period(
    context: &Context,
    job: &Evolution,
    universe: &mut Universe,
    period: u128,
) -> Result<Option<(u128, [i128; 2])>> {
    // A shorter period would divide one of these. The run passes them on its way.
    let mut ages = Vec::from_iter(prime_factors(period)?.iter().rev().map(|prime| period / prime));
    ages.push(period);
    let start = Snapshot::of(universe)?;
    for age in ages {
        universe.advance(start.generation + age - universe.generation())?;
        if universe.stopped().is_some() {
            break;
        }
        let measures = universe.measures()?;
        match start.displacement_to(universe, &measures)? {
            Some(displacement) if age == period => return Ok(Some((period, displacement))),
            Some(_) => return check_period(context, job, &mut Universe::new(context, job)?, age),
            None => {}
        }
    }
    Ok(None)
}

/// Each once, from the least.
fn prime_factors(period: u128) -> Result<Vec<u128>> {
    if period == 0 {
        return Err(Error::input(format!("{} must be at least 1", field("period"))));
    }
    let mut primes = Vec::new();
    let mut rest = period;
    let mut trial = 2;
    while trial * trial <= rest {
        if trial > LARGEST_TRIAL {
            return Err(Error::limit(format!(
                "without its prime factors up to 2^{}, {} must be below 2^{}",
                LARGEST_TRIAL.ilog2(),
                field("period"),
                2 * LARGEST_TRIAL.ilog2()
            )));
        }
        primes.extend(rest.is_multiple_of(trial).then_some(trial));
        while rest.is_multiple_of(trial) {
            rest /= trial;
        }
        trial += 1;
    }
    primes.extend((rest > 1).then_some(rest));
    Ok(primes)
}
