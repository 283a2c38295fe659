//! Golly's History rules: a rule on the odd states, which leaves a trail, keeps marks, and dies
//! next to a boundary cell.

use super::dynamics::{Condition, Dynamics, HEXAGONAL, MOORE, Test, VON_NEUMANN};

pub const SUFFIX: &str = "History";

const EMPTY: usize = 0;
const ALIVE: usize = 1;
const TRAIL: usize = 2;
const MARKED_ALIVE: usize = 3;
const MARKED_DEAD: usize = 4;
const FIRST_ALIVE: usize = 5;
const BOUNDARY: usize = 6;

/// What stands before the suffix, if `name` has it.
pub fn base_of(name: &str) -> Option<&str> {
    let (base, suffix) = name.split_at_checked(name.len().checked_sub(SUFFIX.len())?)?;
    (suffix.eq_ignore_ascii_case(SUFFIX) && !base.is_empty()).then_some(base)
}

/// The History rule of the rule `name`, whose dynamics are `base`.
pub fn of(name: &str, base: &Dynamics) -> Result<Dynamics, String> {
    if base.states != 2 {
        return Err(format!("{SUFFIX} needs a rule with two states"));
    }
    if base.alternates() {
        return Err(format!("{SUFFIX} is not defined for B0 unless a full neighbourhood survives"));
    }
    let condition = base.tests[0].condition.clone();
    if matches!(&condition, Condition::Total(total) if !total.suits_gates()) {
        return Err(format!(
            "{SUFFIX} is not supported with negative weights, weights of states or triangles"
        ));
    }
    let neighbours = match (name.strip_prefix("MAP").map(str::len), name.starts_with('B')) {
        (Some(6), _) => VON_NEUMANN,
        (Some(22), _) => HEXAGONAL,
        (_, true) if name.contains('/') && name.ends_with('V') => VON_NEUMANN,
        (_, true) if name.contains('/') && name.ends_with('H') => HEXAGONAL,
        _ => MOORE,
    };
    let alive = [ALIVE, MARKED_ALIVE, FIRST_ALIVE].map(|state| state as u8).to_vec();
    let touches = Condition::block(|block| block & neighbours != 0);
    let tests = vec![
        Test { counted: alive, condition },
        Test { counted: vec![BOUNDARY as u8], condition: touches },
    ];
    Ok(Dynamics::new(BOUNDARY + 1, tests, |state, answers| {
        let lives = answers & 1 == 1;
        let survives = answers == 1;
        match state {
            EMPTY | TRAIL if lives => ALIVE,
            MARKED_DEAD if lives => MARKED_ALIVE,
            ALIVE if !survives => TRAIL,
            MARKED_ALIVE | FIRST_ALIVE if !survives => MARKED_DEAD,
            _ => state,
        }
    }))
}
