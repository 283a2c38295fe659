//! Golly's Super rules: a rule on the odd states, with trails, marks, colours and labels.

use super::diagram::Diagram;

const STATES: usize = 26;
const ALIVE: u8 = 1;
const MARKED_ALIVE: u8 = 3;
const MARKED_DEAD: u8 = 4;
const FIRST_ALIVE: u8 = 5;
const BOUNDARY: u8 = 6;
/// What passes through these two leaves no more trail.
const GATE_ALIVE: u8 = 7;
const GATE_DEAD: u8 = 8;
/// Each odd state from here on is a colour. The first two leave trails.
const FIRST_COLOUR: u8 = 9;
const FIRST_TRAILLESS: u8 = 13;
const VANISHING: u8 = 14;
const REMOVABLE: u8 = 16;
/// Each of these labels turns into the next where it touches that.
const CYCLE: [u8; 4] = [18, 22, 20, 18];
const HIDDEN: u8 = 24;

/// The colours among a cell's live neighbours.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Colours {
    #[default]
    None,
    One(u8),
    SeveralTrailless,
    /// Whatever else is there, a birth will be plain.
    Mixed,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Seen {
    state: u8,
    /// The node of the two-state rule.
    node: u32,
    has_boundary: bool,
    /// Whether a neighbour changes this label.
    is_triggered: bool,
    colours: Colours,
    has_mark: bool,
    has_gate: bool,
}

/// `base` has two states, and looks at the cell itself first.
pub fn of(base: &Diagram) -> Diagram {
    let see = |seen: Seen, level: usize, state: u8| {
        let node = base.children(level, seen.node)[usize::from(state % 2)];
        Seen { node, ..if level == 0 { Seen { state, ..seen } } else { seen.with(state) } }
    };
    Diagram::of_summaries(STATES, base.offsets.clone(), Seen::default(), see, Seen::next)
}

impl Seen {
    /// What this label turns into when it is triggered.
    fn next_label(self) -> Option<u8> {
        match self.state {
            REMOVABLE => Some(VANISHING),
            HIDDEN => Some(CYCLE[0]),
            _ => CYCLE.iter().position(|&label| label == self.state).map(|at| CYCLE[at + 1]),
        }
    }

    fn with(mut self, neighbour: u8) -> Self {
        let is_alive = neighbour % 2 == 1;
        self.has_boundary |= neighbour == BOUNDARY;
        self.is_triggered |= Some(neighbour) == self.next_label()
            || ([REMOVABLE, HIDDEN].contains(&self.state) && (is_alive || neighbour == VANISHING));
        let takes_a_colour =
            self.state.is_multiple_of(2) && !(MARKED_DEAD..=GATE_DEAD).contains(&self.state);
        if !is_alive || !takes_a_colour {
            return self;
        }
        self.has_mark |= neighbour == MARKED_ALIVE;
        self.has_gate |= neighbour == GATE_ALIVE;
        self.colours = match (neighbour, self.colours) {
            (MARKED_ALIVE | GATE_ALIVE, same) => same,
            (FIRST_COLOUR.., Colours::None) => Colours::One(neighbour),
            (_, Colours::One(colour)) if colour == neighbour => self.colours,
            (FIRST_TRAILLESS.., Colours::One(FIRST_TRAILLESS..) | Colours::SeveralTrailless) => {
                Colours::SeveralTrailless
            }
            _ => Colours::Mixed,
        };
        self
    }

    fn newborn(self) -> u8 {
        match (self.colours, self.has_mark, self.has_gate) {
            (Colours::One(colour @ FIRST_TRAILLESS..), _, false) => colour,
            (Colours::One(colour @ ..FIRST_TRAILLESS), false, _) => colour,
            (Colours::One(_) | Colours::None, false, true) => FIRST_TRAILLESS,
            (Colours::SeveralTrailless, false, _) => FIRST_TRAILLESS,
            _ => ALIVE,
        }
    }

    fn next(self) -> u8 {
        let lives = self.node == 1;
        match self.state {
            BOUNDARY => BOUNDARY,
            GATE_ALIVE | GATE_DEAD | FIRST_TRAILLESS.. if self.has_boundary => 0,
            state if state % 2 == 1 && lives && !self.has_boundary => state,
            FIRST_ALIVE => MARKED_DEAD,
            state if state % 2 == 1 && state < FIRST_TRAILLESS => state + 1,
            state if state % 2 == 1 => 0,
            state @ (MARKED_DEAD | GATE_DEAD) if lives => state - 1,
            _ if lives => self.newborn(),
            VANISHING => 0,
            state => self.next_label().filter(|_| self.is_triggered).unwrap_or(state),
        }
    }
}
