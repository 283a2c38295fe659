//! Von Neumann's automaton of 29 states, and Nobili's and Hutton's of 32, in Golly's numbering.
//!
//! Arrows, or transmission states, carry pulses. Confluent cells join and split them. A pulse into
//! empty space makes a sensitized cell, which the next few turn into an arrow or a confluent cell.

use super::diagram::Diagram;
use super::dynamics::Dynamics;

#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Original,
    /// Pulses can cross in a confluent cell, and one with no way out keeps its pulses.
    Nobili,
    /// They can also cross, and a single line of arrows can build and retract, in any direction.
    Hutton,
}

/// East, north, west and south, as the states number them.
const SIDES: [(i32, i32); 4] = [(1, 0), (0, -1), (-1, 0), (0, 1)];
const GROUND: u8 = 0;
const SENSITIZED: u8 = 1;
const FIRST_ARROW: u8 = 9;
/// It is 1 more if it will be excited next, and 2 more if it is now.
const CONFLUENT: u8 = 25;
/// A confluent cell that a pulse crosses along a row. The next has one along a column, and then both.
const CROSSED: u8 = 29;
/// What each sensitized state becomes without a pulse, and with one.
const CONSTRUCTION: [[u8; 2]; 8] =
    [[2, 3], [4, 5], [6, 7], [8, 11], [12, 17], [18, 19], [20, CONFLUENT], [9, 10]];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Arrow {
    side: u8,
    is_special: bool,
    is_excited: bool,
}

impl Arrow {
    fn of(state: u8) -> Option<Self> {
        let number = state.checked_sub(FIRST_ARROW).filter(|_| state < CONFLUENT)?;
        Some(Self { side: number % 4, is_excited: number & 4 != 0, is_special: number & 8 != 0 })
    }

    fn state(self) -> u8 {
        FIRST_ARROW + self.side + 4 * u8::from(self.is_excited) + 8 * u8::from(self.is_special)
    }

    /// The state of an arrow that points the same way.
    fn with(self, is_special: bool, is_excited: bool) -> u8 {
        Self { is_special, is_excited, ..self }.state()
    }
}

/// What a neighbour is to a cell.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Neighbour {
    /// An arrow that points at it.
    Input(Arrow),
    /// Any other arrow.
    Output,
    /// A confluent cell that sends it a pulse.
    Pulse,
    Inert,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Surroundings {
    state: u8,
    neighbours: [Neighbour; 4],
    /// In Hutton's rule, the state that an arrow points at.
    ahead: u8,
}

pub fn dynamics(variant: Variant) -> Dynamics {
    let states = if variant == Variant::Original { CROSSED.into() } else { 32 };
    let start = Surroundings { state: GROUND, neighbours: [Neighbour::Inert; 4], ahead: GROUND };
    let see = |seen: Surroundings, level: usize, state| match level.checked_sub(1) {
        None => Surroundings { state, ..seen },
        Some(side) => seen.with(variant, side as u8, state),
    };
    let offsets = [(0, 0)].into_iter().chain(SIDES).collect();
    Dynamics::of_diagram(Diagram::of_summaries(states, offsets, start, see, |it| it.next(variant)))
}

/// What `state` is built into by a pulse or by none, if it is sensitized.
fn built(state: u8, has_pulse: bool) -> Option<u8> {
    Some(CONSTRUCTION.get(usize::from(state.checked_sub(SENSITIZED)?))?[usize::from(has_pulse)])
}

impl Surroundings {
    fn with(mut self, variant: Variant, side: u8, state: u8) -> Self {
        let pulsing = [CONFLUENT + 2, CONFLUENT + 3, CROSSED + side % 2, CROSSED + 2];
        self.neighbours[usize::from(side)] = match Arrow::of(state) {
            Some(arrow) if arrow.side == side ^ 2 => Neighbour::Input(arrow),
            Some(_) if self.state >= CONFLUENT => Neighbour::Output,
            None if pulsing.contains(&state) && Arrow::of(self.state).is_some() => Neighbour::Pulse,
            _ => Neighbour::Inert,
        };
        if variant == Variant::Hutton && Arrow::of(self.state).is_some_and(|own| own.side == side) {
            self.ahead = state;
        }
        self
    }

    /// In the order of their directions, which is that of precedence.
    fn inputs(self) -> impl Iterator<Item = Arrow> + Clone {
        [2, 3, 0, 1].into_iter().filter_map(move |side| match self.neighbours[side] {
            Neighbour::Input(arrow) => Some(arrow),
            _ => None,
        })
    }

    fn is_hit(self, is_special: bool) -> bool {
        self.inputs().any(|arrow| arrow.is_excited && arrow.is_special == is_special)
    }

    /// Whether a pulse comes from a confluent cell or an arrow of its kind, except from ahead.
    fn feeds(self, own: Arrow) -> bool {
        let behind = (0..).zip(self.neighbours).filter(|&(side, _)| side != own.side);
        behind.into_iter().any(|(_, neighbour)| match neighbour {
            Neighbour::Input(arrow) => arrow.is_excited && arrow.is_special == own.is_special,
            other => other == Neighbour::Pulse,
        })
    }

    fn next(self, variant: Variant) -> u8 {
        let has_pulse = self.is_hit(false) || self.is_hit(true);
        match Arrow::of(self.state) {
            Some(own) => (variant == Variant::Hutton)
                .then(|| self.next_of_writer(own))
                .flatten()
                .unwrap_or_else(|| self.next_of_arrow(own)),
            None if self.state >= CONFLUENT => self.next_of_confluent(variant),
            None if variant == Variant::Hutton => self.next_when_written(),
            None => built(self.state, has_pulse).unwrap_or(has_pulse.into()),
        }
    }

    fn next_of_arrow(self, own: Arrow) -> u8 {
        if self.is_hit(!own.is_special) {
            GROUND
        } else {
            own.with(own.is_special, self.feeds(own))
        }
    }

    fn next_of_confluent(self, variant: Variant) -> u8 {
        if self.is_hit(true) {
            return GROUND;
        }
        let ordinary = self.inputs().filter(|arrow| !arrow.is_special);
        let is_fed = self.is_hit(false) && ordinary.clone().all(|arrow| arrow.is_excited);
        let outputs = self.neighbours.iter().filter(|&&it| it == Neighbour::Output).count();
        let axes = |so_far: u8, arrow: Arrow| so_far | 1 << (arrow.side % 2);
        let is_crossing = match variant {
            Variant::Original => false,
            Variant::Nobili => outputs == 2 && ordinary.clone().fold(0, axes) == 3,
            Variant::Hutton if self.state == CONFLUENT => {
                outputs == 2 && self.inputs().count() == 2
            }
            Variant::Hutton => self.state >= CROSSED,
        };
        if is_crossing {
            let crossed = ordinary.filter(|arrow| arrow.is_excited).fold(0, axes);
            return if crossed == 0 { CONFLUENT } else { CROSSED + crossed - 1 };
        }
        if variant == Variant::Nobili && outputs == 0 && !is_fed && self.state < CROSSED {
            return self.state;
        }
        let was_fed = [CONFLUENT + 1, CONFLUENT + 3].contains(&self.state);
        CONFLUENT + 2 * u8::from(was_fed) + u8::from(is_fed)
    }

    /// In Hutton's rule, the arrow at the end of a line stays excited while it writes: it is ordinary
    /// for a 1 and special for a 0. None if `own` does as any arrow does.
    fn next_of_writer(self, own: Arrow) -> Option<u8> {
        let written = built(self.ahead, own.is_excited && !own.is_special);
        let written_arrow = written.and_then(Arrow::of);
        let is_writing = written.is_some() && written_arrow.is_none();
        let retracts_if = |has_pulse| if has_pulse { GROUND } else { own.with(false, false) };
        if own.is_special {
            let has_line = self.inputs().any(|arrow| !arrow.is_special);
            let has_pulse = self.is_hit(false);
            return match written {
                _ if !own.is_excited => None,
                Some(_) if has_line && is_writing => Some(own.with(!has_pulse, true)),
                Some(_) if has_line => Some(retracts_if(has_pulse)),
                _ => (self.ahead == GROUND).then(|| own.with(true, self.is_hit(true))),
            };
        }
        let has_pulse = self.feeds(own);
        let is_blocked = Arrow::of(self.ahead).is_some_and(|it| it.is_special && !it.is_excited);
        if self.is_hit(true) {
            None
        } else if written == Some(CONFLUENT) {
            Some(if has_pulse { SENSITIZED } else { GROUND })
        } else if is_blocked || written_arrow.is_some_and(|arrow| !arrow.is_special) {
            Some(retracts_if(has_pulse))
        } else {
            let writes_zero = own.is_excited && !has_pulse && (is_writing || self.ahead == GROUND);
            writes_zero.then(|| own.with(true, true))
        }
    }

    /// In Hutton's rule, a new arrow is turned by the direction of its writer.
    fn next_when_written(self) -> u8 {
        let writer = self.inputs().find(|arrow| arrow.is_excited);
        let Some(state) = built(self.state, self.is_hit(false)) else {
            let special = writer.filter(|_| !self.is_hit(false));
            return special.map_or(self.is_hit(false).into(), |arrow| arrow.with(false, false));
        };
        // The published rule leaves out a writer that is gone, and one that has a rival. These follow Golly.
        match (Arrow::of(state), writer) {
            (None, _) => state,
            (Some(_), None) => [7, 17, 15, 8][usize::from(self.state) - 5],
            (Some(new), Some(writer)) if new.is_special && new.side == 0 => writer.state() + 4,
            (Some(new), Some(writer)) => {
                Arrow { side: (new.side + writer.side) % 4, ..new }.state()
            }
        }
    }
}
