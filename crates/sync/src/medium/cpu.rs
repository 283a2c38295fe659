//! The search on one core.

use fearless_simd::Simd;
use statemill_runtime::simd::SimdTask;

use super::{MAX_STATES, Outcome};
use crate::automaton::Automaton;
use crate::tuning::medium::{LETTERS_PER_STATE, REMEMBERED_SETS, WIDEST_LEVEL};

/// For four states, where two letters take each of their sixteen subsets.
type Table = [[u64; 2]; 16];

/// The memory of a search, which serves one automaton after another.
#[derive(Default)]
pub struct Workspace {
    forward: Side,
    backward: Side,
    /// The preimages that are large enough to hold an image.
    large: Vec<u64>,
}

pub struct MediumSearch<'a> {
    pub automaton: &'a Automaton,
    pub workspace: &'a mut Workspace,
}

impl SimdTask for MediumSearch<'_> {
    type Output = Outcome;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> Outcome {
        let Self { automaton, workspace } = self;
        let states = automaton.states();
        let step = |state: usize, letter| automaton.step(state as u32, letter) as usize;
        workspace.forward.begin(automaton, |state, letter| [state, step(state, letter)]);
        workspace.backward.begin(automaton, |state, letter| [step(state, letter), state]);
        workspace.forward.sets.push(all(states));
        workspace.backward.sets.extend((0..states).map(|state| 1 << state));
        let mut may_be_impossible = true;
        for _ in 0..=LETTERS_PER_STATE * states {
            if let Some(word) = workspace.meet() {
                return Outcome::Word(word);
            }
            let Workspace { forward, backward, .. } = workspace;
            // By now the test of all pairs costs less than the search has.
            if may_be_impossible && 2 * (forward.sets.len() + backward.sets.len()) > states * states
            {
                if !backward.merges_all_pairs(automaton) {
                    return Outcome::Impossible;
                }
                may_be_impossible = false;
            }
            let (side, least_size) = match backward.level().len() < forward.level().len() {
                // All single states were there at the start.
                true => (backward, 2),
                false => (forward, 1),
            };
            if side.level().len() * automaton.letters() > 2 * WIDEST_LEVEL {
                break;
            }
            side.grow(least_size);
            if side.level().is_empty() {
                return Outcome::Impossible;
            }
        }
        Outcome::GaveUp
    }
}

fn all(states: usize) -> u64 {
    u64::MAX >> (MAX_STATES - states)
}

impl Workspace {
    /// A word through an image of the last level that lies inside a preimage of the last level.
    #[inline(always)]
    fn meet(&mut self) -> Option<Vec<u32>> {
        let Self { forward, backward, large } = self;
        let sizes = |side: &Side| {
            let sizes = side.level().iter().map(|set| set.count_ones());
            sizes.fold([u32::MAX, 0], |[least, most], size| [least.min(size), most.max(size)])
        };
        let [least, _] = sizes(forward);
        let [_, most] = sizes(backward);
        if least > most {
            return None;
        }
        large.clear();
        large.extend(backward.level().iter().filter(|set| set.count_ones() >= least));
        for (place, &image) in (forward.level_start..).zip(forward.level()) {
            let holds = |preimage: &u64| image & !preimage == 0;
            // Without an early exit, the test is done in vectors.
            if image.count_ones() <= most && large.iter().fold(false, |any, one| any | holds(one)) {
                let other = backward.level_start + backward.level().iter().position(holds)?;
                let mut word = Vec::from_iter(forward.letters_back_from(place));
                word.reverse();
                word.extend(backward.letters_back_from(other));
                return Some(word);
            }
        }
        None
    }
}

struct Side {
    /// For each two letters, a table for each four states.
    tables: Vec<Table>,
    nibbles: usize,
    /// All levels, one after another.
    sets: Vec<u64>,
    level_start: usize,
    /// For each set after the first level, its parent's place and the letter.
    origins: Vec<[u32; 2]>,
    remembered: Box<[u64; REMEMBERED_SETS]>,
}

impl Default for Side {
    fn default() -> Self {
        Self {
            tables: Vec::new(),
            nibbles: 0,
            sets: Vec::new(),
            level_start: 0,
            origins: Vec::new(),
            remembered: bytemuck::zeroed_box(),
        }
    }
}

#[inline(always)]
fn slot_of(set: u64) -> usize {
    (set.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - REMEMBERED_SETS.ilog2())) as usize
}

#[inline(always)]
fn look_up(tables: &[Table], mut set: u64) -> [u64; 2] {
    let mut images = [0; 2];
    for table in tables {
        let entry = table[set as usize % 16];
        images = [images[0] | entry[0], images[1] | entry[1]];
        set >>= 4;
    }
    images
}

impl Side {
    /// `arrow` gives the member of a set that each transition starts from, and the one it leads to.
    #[inline(always)]
    fn begin(&mut self, automaton: &Automaton, arrow: impl Fn(usize, u32) -> [usize; 2]) {
        self.sets.drain(..).for_each(|set| self.remembered[slot_of(set)] = 0);
        self.origins.clear();
        self.level_start = 0;
        self.nibbles = automaton.states().div_ceil(4);
        self.tables.clear();
        for first in automaton.alphabet().step_by(2) {
            let mut rows = [[0; 2]; MAX_STATES];
            for (half, letter) in automaton.alphabet().skip(first as usize).take(2).enumerate() {
                for state in 0..automaton.states() {
                    let [from, to] = arrow(state, letter);
                    rows[from % MAX_STATES][half] |= 1 << to;
                }
            }
            self.tables.extend(rows.as_chunks::<4>().0[..self.nibbles].iter().map(table_of));
        }
    }

    fn level(&self) -> &[u64] {
        &self.sets[self.level_start..]
    }

    /// Moves on to the sets that one more letter gives, if they have at least `least_size` states.
    #[inline(always)]
    fn grow(&mut self, least_size: u32) {
        let parents = self.level_start..self.sets.len();
        let room = 2 * self.tables.len() / self.nibbles * parents.len();
        let earlier_origins = self.origins.len();
        self.sets.resize(parents.end + room, 0);
        self.origins.resize(earlier_origins + room, [0; 2]);
        let (earlier, sets) = self.sets.split_at_mut(parents.end);
        let origins = &mut self.origins[earlier_origins..];
        let mut count = 0;
        for (first, tables) in (0..).step_by(2).zip(self.tables.chunks_exact(self.nibbles)) {
            for (parent, &set) in (parents.start as u32..).zip(&earlier[parents.clone()]) {
                for (letter, image) in (first..).zip(look_up(tables, set)) {
                    let is_wanted = image.count_ones() >= least_size;
                    // Only what stays in `sets` may be remembered, since they are what is cleared.
                    let slot = &mut self.remembered[slot_of(image)];
                    let is_new = is_wanted & (*slot != image);
                    *slot = if is_wanted { image } else { *slot };
                    sets[count] = image;
                    origins[count] = [parent, letter];
                    count += usize::from(is_new);
                }
            }
        }
        self.sets.truncate(parents.end + count);
        self.origins.truncate(earlier_origins + count);
        self.level_start = parents.end;
    }

    fn letters_back_from(&self, place: usize) -> impl Iterator<Item = u32> {
        let roots = self.sets.len() - self.origins.len();
        let origin = move |place: usize| place.checked_sub(roots).map(|later| self.origins[later]);
        let path =
            std::iter::successors(origin(place), move |[parent, _]| origin(*parent as usize));
        path.map(|[_, letter]| letter)
    }

    /// For the backward side. Two states merge if a letter takes them to two that do.
    #[inline(always)]
    fn merges_all_pairs(&self, automaton: &Automaton) -> bool {
        let states = automaton.states();
        let mut partners: [u64; MAX_STATES] = std::array::from_fn(|state| 1 << state);
        loop {
            let mut has_grown = false;
            for (letter, tables) in automaton.alphabet().map(|letter| (letter, letter as usize / 2))
            {
                let tables = &self.tables[tables * self.nibbles..][..self.nibbles];
                for state in 0..states {
                    let target = automaton.step(state as u32, letter) as usize;
                    let more = look_up(tables, partners[target])[letter as usize % 2];
                    has_grown |= more & !partners[state] != 0;
                    partners[state] |= more;
                }
            }
            if !has_grown {
                return partners[..states].iter().all(|&set| set == all(states));
            }
        }
    }
}

#[inline(always)]
fn table_of(rows: &[[u64; 2]; 4]) -> Table {
    let mut table = [[0; 2]; 16];
    for (member, row) in rows.iter().enumerate() {
        for subset in 0..1 << member {
            table[subset | 1 << member] = [table[subset][0] | row[0], table[subset][1] | row[1]];
        }
    }
    table
}
