//! An order of elimination that fills few entries, and the dense fronts that it falls into.

use crate::number::Number;
use crate::space::{Rows, State};
use crate::tuning::{DENSE_DISCOUNT, DENSE_RATIO, STATES_WITHOUT_ORDERING, ZEROS_RATIO};

const NONE: u32 = u32::MAX;

pub struct Ordering {
    /// The places in their order. Without one, all states make one front.
    order: Option<Vec<u32>>,
    /// The entries that the factors and the largest fronts hold.
    entries: u64,
    pub operations: u64,
}

pub struct Shape {
    /// The pivots in their order, and then the later states that they touch.
    pub places: Vec<u32>,
    pub pivots: usize,
    /// How many of the latest fronts without a parent leave their rest to this one.
    pub children: usize,
}

impl Ordering {
    /// That of the first `states` among themselves, by approximate minimum degree (Amestoy, Davis
    /// and Duff, 1996).
    pub fn new<N: Number>(rows: &Rows<N>, states: usize) -> Self {
        let onward = |row| rows.successors(row).iter().filter(move |&&to| (to as usize) < states);
        let is_dense = states <= STATES_WITHOUT_ORDERING
            || (0..states as State).flat_map(onward).count() * DENSE_RATIO >= states * states;
        let discount = if N::COST == 1 { DENSE_DISCOUNT } else { 1 };
        if is_dense {
            let size = states as u64;
            return Self {
                order: None,
                entries: 2 * size * size,
                operations: size.pow(3) / 3 / discount,
            };
        }
        let (mut starts, mut targets) = (vec![0], Vec::new());
        for row in 0..states as State {
            let start = targets.len();
            targets.extend(onward(row).map(|&to| i64::from(to)));
            targets[start..].sort_unstable();
            starts.push(targets.len() as i64);
        }
        let (order, _, info) =
            amd::order(states as i64, &starts, &targets, &amd::Control::default())
                .expect("the rows are a valid pattern");
        let entries = 2 * (info.lnz + states) as u64;
        Self {
            order: Some(order.into_iter().map(|place| place as u32).collect()),
            entries: entries + entries / ZEROS_RATIO as u64 + 3 * (info.d_max as u64).pow(2),
            operations: info.n_mult_subs_lu as u64 / discount + 4 * entries,
        }
    }

    pub fn bytes<N>(&self) -> u128 {
        u128::from(self.entries) * size_of::<N>() as u128
    }

    /// Each front comes after those that leave their rest to it.
    pub fn fronts<N: Number>(&self, rows: &Rows<N>, columns: &Rows<N>) -> Vec<Shape> {
        let Some(order) = &self.order else {
            return vec![Shape {
                places: (0..rows.len() as u32).collect(),
                pivots: rows.len(),
                children: 0,
            }];
        };
        let neighbours = |place: u32| {
            [rows, columns]
                .into_iter()
                .flat_map(move |side| &side.targets[side.span(place)])
                .copied()
        };
        let parents = elimination_tree(order, neighbours);
        let mut child_counts = vec![0; order.len()];
        parents
            .iter()
            .filter(|&&parent| parent != NONE)
            .for_each(|&parent| child_counts[parent as usize] += 1);
        let mut grouping = Grouping {
            shapes: Vec::new(),
            orphans: Vec::new(),
            marks: vec![NONE; order.len()],
            is_gone: vec![false; order.len()],
            open: None,
        };
        for place in postorder(order, &parents) {
            grouping.add(place, child_counts[place as usize], neighbours(place));
        }
        grouping.close();
        grouping.shapes
    }
}

/// For each place, the first later one that its elimination touches (Liu, 1986).
fn elimination_tree<I: Iterator<Item = u32>>(
    order: &[u32],
    neighbours: impl Fn(u32) -> I,
) -> Vec<u32> {
    let mut parents = vec![NONE; order.len()];
    // A place that has had its turn points to some ancestor, and a root to itself.
    let mut ancestors = vec![NONE; order.len()];
    for &place in order {
        ancestors[place as usize] = place;
        for mut below in neighbours(place) {
            while below != place && ancestors[below as usize] != NONE {
                let above = std::mem::replace(&mut ancestors[below as usize], place);
                if above == below {
                    parents[below as usize] = place;
                    break;
                }
                below = above;
            }
        }
    }
    parents
}

/// The same tree's places, with each subtree in one piece. Siblings keep their order.
fn postorder(order: &[u32], parents: &[u32]) -> Vec<u32> {
    let mut sizes = vec![1; order.len()];
    for &place in order.iter().filter(|&&place| parents[place as usize] != NONE) {
        sizes[parents[place as usize] as usize] += sizes[place as usize];
    }
    // Where the room for each place's earlier children ends, and last that for the roots.
    let mut ends = vec![order.len(); order.len() + 1];
    let mut sorted = vec![0; order.len()];
    for &place in order.iter().rev() {
        let parent = (parents[place as usize] as usize).min(order.len());
        ends[place as usize] = ends[parent] - 1;
        ends[parent] -= sizes[place as usize];
        sorted[ends[place as usize]] = place;
    }
    sorted
}

/// A front that may take more pivots.
#[derive(Default)]
struct OpenFront {
    pivots: Vec<u32>,
    /// Its pivots, and the later states that they touch, in any order.
    places: Vec<u32>,
    children: usize,
    zeros: usize,
}

struct Grouping {
    shapes: Vec<Shape>,
    /// The numbers of the fronts that have no parent yet.
    orphans: Vec<usize>,
    /// The number of the latest front that each place is in.
    marks: Vec<u32>,
    is_gone: Vec<bool>,
    open: Option<OpenFront>,
}

impl Grouping {
    /// Eliminates `place`. Its last child, if it has any, is the open front's last pivot.
    fn add(&mut self, place: u32, children: usize, neighbours: impl Iterator<Item = u32>) {
        if children == 0 {
            self.close();
        }
        let closed_children = children.saturating_sub(1);
        let mut touched = Vec::from_iter(neighbours.chain([place]));
        for number in self.orphans.drain(self.orphans.len() - closed_children..) {
            touched.extend(&self.shapes[number].places[self.shapes[number].pivots..]);
        }
        let mut front = self.open.take().unwrap_or_default();
        let known = front.places.len();
        self.include(&mut front, &touched);
        let zeros = front.zeros + (front.places.len() - known) * front.pivots.len();
        if zeros * ZEROS_RATIO
            > (front.pivots.len() + 1) * front.places.len() + ZEROS_RATIO * ZEROS_RATIO
        {
            touched = front.places.clone();
            front.places.truncate(known);
            self.open = Some(front);
            self.close();
            self.orphans.pop();
            front = OpenFront { children: 1, ..OpenFront::default() };
            self.include(&mut front, &touched);
        } else {
            front.zeros = zeros;
        }
        front.children += closed_children;
        front.pivots.push(place);
        self.is_gone[place as usize] = true;
        self.open = Some(front);
    }

    fn include(&mut self, front: &mut OpenFront, places: &[u32]) {
        let number = self.shapes.len() as u32;
        for &place in places.iter().filter(|&&place| !self.is_gone[place as usize]) {
            if std::mem::replace(&mut self.marks[place as usize], number) != number {
                front.places.push(place);
            }
        }
    }

    fn close(&mut self) {
        let Some(OpenFront { pivots: mut places, places: all, children, .. }) = self.open.take()
        else {
            return;
        };
        let pivots = places.len();
        places.extend(all.into_iter().filter(|&place| !self.is_gone[place as usize]));
        self.orphans.push(self.shapes.len());
        self.shapes.push(Shape { places, pivots, children });
    }
}
