//! Rules that go by a name.

use super::dynamics::{Condition, Dynamics, MOORE, Test};

pub fn find(name: &str) -> Option<(String, Dynamics)> {
    match name.to_ascii_lowercase().as_str() {
        "life" | "conway" => Some(("B3/S23".into(), Dynamics::conway())),
        "wireworld" => Some(("WireWorld".into(), wire_world())),
        "lifehistory" => Some(("LifeHistory".into(), life_history())),
        _ => None,
    }
}

fn wire_world() -> Dynamics {
    const HEAD: usize = 1;
    const TAIL: usize = 2;
    const WIRE: usize = 3;
    let excited =
        Test { counted: vec![HEAD as u8], condition: Condition::totalistic(&[1, 2], &[1, 2]) };
    Dynamics::new(4, vec![excited], |state, excited| match state {
        HEAD => TAIL,
        WIRE if excited == 1 => HEAD,
        TAIL | WIRE => WIRE,
        _ => state,
    })
}

/// Life on the odd states, which leaves a trail, keeps marks, and dies next to a boundary cell.
fn life_history() -> Dynamics {
    const EMPTY: usize = 0;
    const ALIVE: usize = 1;
    const TRAIL: usize = 2;
    const MARKED_ALIVE: usize = 3;
    const MARKED_DEAD: usize = 4;
    const FIRST_ALIVE: usize = 5;
    const BOUNDARY: usize = 6;
    let alive = [ALIVE, MARKED_ALIVE, FIRST_ALIVE].map(|state| state as u8).to_vec();
    let tests = vec![
        Test { counted: alive, condition: Condition::totalistic(&[3], &[2, 3]) },
        Test {
            counted: vec![BOUNDARY as u8],
            condition: Condition::block(|block| block & MOORE != 0),
        },
    ];
    Dynamics::new(7, tests, |state, answers| {
        let lives = answers & 1 == 1;
        let survives = answers == 1;
        match state {
            EMPTY | TRAIL if lives => ALIVE,
            MARKED_DEAD if lives => MARKED_ALIVE,
            ALIVE if !survives => TRAIL,
            MARKED_ALIVE | FIRST_ALIVE if !survives => MARKED_DEAD,
            _ => state,
        }
    })
}
