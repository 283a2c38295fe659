//! Eliminating states without a subtraction (Grassmann, Taksar and Heyman, 1985), in dense fronts.
//!
//! Every result is a ratio of polynomials that have positive terms and one factor from each row.
//! So a relative change of e in one row moves it by at most 2e, which bounds the rounding error
//! however stiff the chain is. On a large chain the residual often proves a narrower bound.

mod dense;
mod fronts;

use statemill_runtime::Result;

pub use self::fronts::Ordering;
use self::fronts::Shape;
use super::system::{Bounded, System};
use crate::number::Number;
use crate::solver::resources::Effort;
use crate::space::Rows;

/// What eliminating one state can add to the error for each other state in its front, in roundings.
const ROUNDINGS_PER_ENTRY: f64 = 14.0;
/// A bound that is narrower than this many roundings is not worth a second solution.
const NARROW_ENOUGH: f64 = 1e3;

/// Some states that are eliminated together, and what is kept of them.
struct Front<N> {
    /// The places of the pivots in their order, and then of the later states that they touch.
    places: Vec<u32>,
    /// For each pivot, what its row was divided by.
    totals: Vec<N>,
    /// For each pivot, what it sent to the earlier pivots, and its shares of all later states and the exit.
    rows: Vec<N>,
    /// For each later state, what it sent to each pivot.
    columns: Vec<N>,
}

impl<N: Number> Front<N> {
    /// What the state at `index` sent to each of the pivots before it.
    fn sent(&self, index: usize) -> &[N] {
        let pivots = self.totals.len();
        match index.checked_sub(pivots) {
            None => &self.rows[index * (self.places.len() + 1)..][..index],
            Some(later) => &self.columns[later * pivots..][..pivots],
        }
    }

    /// The places after `pivot`, each with its share of where that leads.
    fn onward(&self, pivot: usize) -> impl Iterator<Item = (usize, &N)> {
        let row = &self.rows[pivot * (self.places.len() + 1)..][pivot + 1..];
        self.places[pivot + 1..].iter().map(|&place| place as usize).zip(row)
    }
}

pub struct Factors<N> {
    fronts: Vec<Front<N>>,
    states: usize,
    error: f64,
}

impl<N: Number> Factors<N> {
    pub fn new(effort: &Effort, system: &System<N>, ordering: &Ordering) -> Result<Self> {
        let columns = system.rows.transposed();
        let mut assembly = Assembly {
            system,
            columns: &columns,
            indices: vec![UNPLACED; system.len()],
            leftovers: Vec::new(),
            matrix: Vec::new(),
        };
        let mut fronts = Vec::<Front<N>>::new();
        let mut entries = 0.0;
        for shape in ordering.fronts(&system.rows, &columns) {
            effort.monitor.check()?;
            assembly.gather(&shape, &fronts);
            let size = shape.places.len();
            let totals = dense::eliminate(effort, &mut assembly.matrix, size, shape.pivots)?;
            entries += (shape.pivots * (2 * size + 5 - shape.pivots)) as f64 / 2.0;
            fronts.push(assembly.split(shape, totals, fronts.len()));
        }
        let error = entries * ROUNDINGS_PER_ENTRY * N::ROUNDING
            + 2.0 * system.len() as f64 * system.input_error;
        let mut factors = Self { fronts, states: system.len(), error };
        if N::FLOOR > 0.0
            && !factors.solve(vec![N::of(1.0); system.len()]).iter().all(N::is_moderate)
        {
            factors.error = f64::INFINITY;
        }
        Ok(factors)
    }

    fn solve(&self, mut values: Vec<N>) -> Vec<N> {
        let mut own = Vec::new();
        for front in &self.fronts {
            own.clear();
            for (index, &place) in front.places.iter().enumerate() {
                let value = &mut values[place as usize];
                front
                    .sent(index)
                    .iter()
                    .zip(&own)
                    .for_each(|(sent, gain)| value.add_product(sent, gain));
                if let Some(total) = front.totals.get(index) {
                    *value = value.over(total);
                    own.push(value.clone());
                }
            }
        }
        for front in self.fronts.iter().rev() {
            for pivot in (0..front.totals.len()).rev() {
                let mut value = values[front.places[pivot] as usize].clone();
                front
                    .onward(pivot)
                    .for_each(|(place, share)| value.add_product(share, &values[place]));
                values[front.places[pivot] as usize] = value;
            }
        }
        values
    }

    /// What a walk from each member of `system` earns until it leaves.
    pub fn values(&self, system: &System<N>, gains: &[N]) -> Bounded<N> {
        let values = self.solve(gains.into());
        if self.error <= NARROW_ENOUGH * N::ROUNDING || self.error >= 0.5 {
            return (values, self.error);
        }
        // What a walk earns of the residuals bounds how far each value is off.
        let margins = self.solve(system.residuals(gains, &values));
        let floor = N::of(N::FLOOR);
        let share = |(margin, value): (&N, &N)| match value.plus(&floor) {
            size if size.is_zero() => 0.0,
            size => margin.over(&size).to_double(),
        };
        let proven =
            margins.iter().zip(&values).map(share).fold(0.0, f64::max) * (1.0 + 2.0 * self.error);
        (values, self.error.min(proven / (1.0 - proven).max(0.0)))
    }

    /// The visits that a walk from the member at `start` pays to each.
    pub fn visits(&self, start: usize) -> Bounded<N> {
        let mut visits = vec![N::of(0.0); self.states];
        visits[start] = N::of(1.0);
        for front in &self.fronts {
            for pivot in 0..front.totals.len() {
                let mass = visits[front.places[pivot] as usize].clone();
                if !mass.is_zero() {
                    front
                        .onward(pivot)
                        .for_each(|(place, share)| visits[place].add_product(&mass, share));
                }
            }
        }
        for front in self.fronts.iter().rev() {
            for (index, &place) in front.places.iter().enumerate().rev() {
                if let Some(total) = front.totals.get(index) {
                    visits[place as usize] = visits[place as usize].over(total);
                }
                let own = visits[place as usize].clone();
                for (sent, &pivot) in front.sent(index).iter().zip(&front.places) {
                    visits[pivot as usize].add_product(&own, sent);
                }
            }
        }
        (visits, self.error)
    }
}

const UNPLACED: u32 = u32::MAX;

/// The front that is being built: a row for each of its states, with a last column for the exit.
struct Assembly<'a, N> {
    system: &'a System<N>,
    columns: &'a Rows<N>,
    /// Each member's index in the front.
    indices: Vec<u32>,
    /// What earlier fronts, by their numbers, have left among their later states.
    leftovers: Vec<(usize, Vec<N>)>,
    matrix: Vec<N>,
}

impl<N: Number> Assembly<'_, N> {
    fn gather(&mut self, shape: &Shape, fronts: &[Front<N>]) {
        let size = shape.places.len();
        let width = size + 1;
        self.matrix.clear();
        self.matrix.resize(size * width, N::of(0.0));
        (0..).zip(&shape.places).for_each(|(index, &place)| self.indices[place as usize] = index);
        // A state that has been eliminated is in no front, and has taken its entries along.
        let index_of = |place: usize| Some(self.indices[place]).filter(|&index| index != UNPLACED);
        for (pivot, &place) in shape.places[..shape.pivots].iter().enumerate() {
            for (to, share) in self.system.rows.entries(place as usize) {
                if let Some(index) = index_of(to) {
                    self.matrix[pivot * width + index as usize] = share.clone();
                }
            }
            for (from, share) in self.columns.entries(place as usize) {
                if let Some(index) = index_of(from) {
                    self.matrix[index as usize * width + pivot] = share.clone();
                }
            }
            self.matrix[pivot * width + size] = self.system.exits[place as usize].clone();
        }
        for (number, leftover) in self.leftovers.drain(self.leftovers.len() - shape.children..) {
            let later = &fronts[number].places[fronts[number].totals.len()..];
            let indices = later.iter().map(|&place| self.indices[place as usize] as usize);
            let indices = Vec::from_iter(indices.chain([size]));
            for (&index, entries) in indices.iter().zip(leftover.chunks(indices.len())) {
                let row = &mut self.matrix[index * width..][..width];
                indices.iter().zip(entries).for_each(|(&to, entry)| row[to] = row[to].plus(entry));
            }
        }
        shape.places.iter().for_each(|&place| self.indices[place as usize] = UNPLACED);
    }

    /// Parts what is kept of the front with this `number` from what it leaves to a later one.
    fn split(
        &mut self,
        Shape { places, pivots, .. }: Shape,
        totals: Vec<N>,
        number: usize,
    ) -> Front<N> {
        let width = places.len() + 1;
        let (rows, later_rows) = self.matrix.split_at(pivots * width);
        let later = places.len() - pivots;
        let mut columns = Vec::with_capacity(later * pivots);
        let mut leftover = Vec::with_capacity(later * (later + 1));
        for row in later_rows.chunks(width) {
            columns.extend_from_slice(&row[..pivots]);
            leftover.extend_from_slice(&row[pivots..]);
        }
        self.leftovers.push((number, leftover));
        Front { places, totals, rows: rows.into(), columns }
    }
}
