//! Golly's History rules: a rule on the odd states, which leaves a trail, keeps marks, and dies
//! next to a boundary cell.

use super::dynamics::{Condition, Dynamics, Test};

const EMPTY: usize = 0;
const ALIVE: usize = 1;
const TRAIL: usize = 2;
const MARKED_ALIVE: usize = 3;
const MARKED_DEAD: usize = 4;
const FIRST_ALIVE: usize = 5;
const BOUNDARY: usize = 6;

/// The History rule of one whose cells live by `condition`. `neighbours` are weights in a block.
pub fn of(condition: Condition, neighbours: usize) -> Result<Dynamics, String> {
    if matches!(&condition, Condition::Total(total) if !total.suits_gates()) {
        let why = "History is not supported with negative weights, weights of states or triangles";
        return Err(why.into());
    }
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
