//! The equations of one strongly connected component.

use std::sync::OnceLock;

use super::elimination::Ordering;
use crate::number::{Number, row_error, sum};
use crate::space::{Matrix, Rows, State};
use crate::tuning::{ANCHOR_ENTRIES, ANCHOR_WALK, FEWEST_STATES_ORDERED};

const OUTSIDE: u32 = u32::MAX;

/// Some numbers, and a bound on their relative error.
pub type Bounded<N> = (Vec<N>, f64);

/// A walk among some states, which goes from each to another or leaves.
///
/// Each member's value is its gain, plus its row times the members' values.
pub struct System<N> {
    /// By their numbers from the last, since most transitions lead to later states and a sweep
    /// should come to those first. Only if most exits are among the early ones do those lead.
    pub members: Vec<State>,
    pub rows: Rows<N>,
    /// The probability of leaving.
    pub exits: Vec<N>,
    /// What each member's weights were divided by.
    pub totals: Vec<N>,
    /// A bound on the relative error of any share, exit or gain.
    pub input_error: f64,
    /// Those of all the members, of a quarter of them, and so on.
    orderings: Vec<OnceLock<Ordering>>,
}

impl<N: Number> System<N> {
    /// The system of a component. `places` is room to work in.
    pub fn of(matrix: &Matrix, weights: &[N], members: &[State], places: &mut Vec<u32>) -> Self {
        Self::new(matrix, weights, members, None, places)
    }

    /// The system of a closed class with a leak at one member, the anchor, whose place comes too.
    ///
    /// A walk from the anchor spends its time as one in the class does in the long run.
    pub fn leaking(
        matrix: &Matrix,
        weights: &[N],
        members: &[State],
        places: &mut Vec<u32>,
    ) -> (Self, usize) {
        let anchor = common_state(matrix, members);
        let system = Self::new(matrix, weights, members, Some(anchor), places);
        let place = system.members.iter().position(|&member| member == anchor);
        (system, place.expect("a walk stays in a closed class"))
    }

    fn new(
        matrix: &Matrix,
        weights: &[N],
        members: &[State],
        leak: Option<State>,
        places: &mut Vec<u32>,
    ) -> Self {
        places.resize(matrix.len(), OUTSIDE);
        let mut members = members.to_vec();
        members.sort_unstable();
        members.iter().for_each(|&member| places[member as usize] = 0);
        let has_exit = |member: &&State| match leak {
            Some(leak) => leak == **member,
            None => matrix.successors(**member).iter().any(|&to| places[to as usize] == OUTSIDE),
        };
        let (early, late) = members.split_at(members.len() / 2);
        let [early, late] = [early, late].map(|half| half.iter().filter(has_exit).count());
        if early <= 2 * late {
            members.reverse();
        }
        (0..).zip(&members).for_each(|(place, &member)| places[member as usize] = place);
        let lengths = || members.iter().map(|&member| matrix.span(member).len());
        let mut rows = Rows::with_capacity(members.len(), lengths().sum());
        let [mut exits, mut totals] = [0; 2].map(|_| Vec::with_capacity(members.len()));
        for &member in &members {
            let mut total = weight_to(matrix, weights, member, |to| to != member);
            let mut exit = weight_to(matrix, weights, member, |to| places[to as usize] == OUTSIDE);
            if leak == Some(member) {
                exit = total.clone();
                total = total.plus(&exit);
            }
            for entry in matrix.span(member) {
                let to = matrix.targets[entry];
                if to != member && places[to as usize] != OUTSIDE {
                    rows.push(places[to as usize], weights[entry].over(&total));
                }
            }
            rows.end_row();
            exits.push(exit.over(&total));
            totals.push(total);
        }
        members.iter().for_each(|&member| places[member as usize] = OUTSIDE);
        let is_safe = totals.iter().all(|total| N::of(1.0).over(total).is_moderate());
        let input_error = match is_safe {
            true => 2.0 * row_error::<N>(lengths().max().unwrap_or(0)),
            false => f64::INFINITY,
        };
        let quarterings = (members.len() / FEWEST_STATES_ORDERED).max(1).ilog(4);
        let orderings = (0..=quarterings).map(|_| OnceLock::new()).collect();
        Self { members, rows, exits, totals, input_error, orderings }
    }

    /// Orders of elimination for more and more of the members, and last for all.
    ///
    /// An order that fills many entries can take far longer to find than iteration takes. A part
    /// costs less to eliminate than the whole, and often shows that even that is too much.
    pub fn orderings(&self) -> impl Iterator<Item = &Ordering> {
        self.orderings.iter().enumerate().rev().map(|(quarterings, ordering)| {
            ordering.get_or_init(|| Ordering::new(&self.rows, self.len() >> (2 * quarterings)))
        })
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// What a visit to each member earns, given its `gain` in a step or in a unit of time.
    pub fn gains(&self, gain: impl Fn(State) -> N) -> Vec<N> {
        self.members
            .iter()
            .zip(&self.totals)
            .map(|(&member, total)| gain(member).over(total))
            .collect()
    }

    /// For each member, a bound on how far `values` are from satisfying its equation.
    pub fn residuals(&self, gains: &[N], values: &[N]) -> Vec<N> {
        let residual = |row: usize| {
            // Differences of neighbours round far less than the values themselves.
            let difference = |entry: usize| {
                let theirs = &values[self.rows.targets[entry] as usize];
                self.rows.weights[entry].times(&theirs.minus(&values[row]))
            };
            let span = self.rows.span(row as State);
            let zero = N::of(0.0);
            let lost = self.exits[row].times(&values[row]);
            let earned = gains[row].plus(&sum(span.clone(), &difference));
            let size =
                sum(span, &|entry| difference(entry).distance(&zero)).plus(&gains[row]).plus(&lost);
            earned.distance(&lost).plus(&size.times(&N::of(2.0 * self.input_error)))
        };
        (0..self.len()).map(residual).collect()
    }
}

/// The sum of the `weights` of the transitions from `state` to those that are `counted`.
#[inline]
pub fn weight_to<N: Number>(
    matrix: &Matrix,
    weights: &[N],
    state: State,
    counted: impl Fn(State) -> bool,
) -> N {
    sum(matrix.span(state), &|entry| {
        if counted(matrix.targets[entry]) { weights[entry].clone() } else { N::of(0.0) }
    })
}

/// Where a long walk in a closed class ends up. Rare states would make poor anchors, since the
/// times to reach them overflow.
pub fn common_state(matrix: &Matrix, members: &[State]) -> State {
    let size: usize = members.iter().map(|&member| matrix.span(member).len()).sum();
    let mut state = *members.iter().min().expect("a class has members");
    let mut random = 1u64;
    let mut work = 0;
    while work < (ANCHOR_WALK * size).min(size / 2 + ANCHOR_ENTRIES) {
        let onward = matrix.row(state).filter(|&(to, _)| to != state);
        random = random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let total: f64 = onward.clone().map(|(_, weight)| weight).sum();
        let mut draw = total * (random >> 11) as f64 / (1u64 << 53) as f64;
        work += matrix.span(state).len();
        let passes = |&(_, weight): &(State, f64)| {
            draw -= weight;
            draw < 0.0
        };
        state = onward.clone().find(passes).map_or(state, |(to, _)| to);
    }
    state
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_bounds_the_cost_of_elimination_before_the_whole_is_ordered() {
        let (side, states) = (21, 21 * 21 * 21);
        let mut torus = Matrix::with_capacity(0, 0);
        for state in 0..states {
            let onward = [1, side, side * side].map(|step| (state + step) % states);
            torus.push_merged(&onward, &[1.0; 3], &mut Vec::new());
        }
        let members = Vec::from_iter(torus.states());
        let system = System::of(&torus, &torus.weights, &members, &mut Vec::new());
        let part = system.orderings().next().unwrap();
        assert!(system.orderings[0].get().is_none());
        let whole = system.orderings().last().unwrap();
        assert!(100 * system.rows.size() < part.operations && part.operations < whole.operations);
        let fronts = whole.fronts(&system.rows, &system.rows.transposed());
        assert_eq!(fronts.iter().map(|front| front.pivots).sum::<usize>(), system.len());
    }
}
