//! The search on one core.

use fearless_simd::Simd;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::simd::SimdTask;

use super::meeting::Meeting;
use super::{MAX_STATES, Outcome};
use crate::automaton::Automaton;
use crate::sets::{contains_all, size};
use crate::tuning::medium::{LETTERS_PER_STATE, remembered_sets, widest_level};

/// For four states, where two letters take each of their sixteen subsets.
type Table<const W: usize> = [[[u64; W]; 2]; 16];

/// The memory of a search, which serves one automaton after another.
#[derive(Default)]
pub struct Workspace {
    one_word: Sides<1>,
    two_words: Sides<2>,
}

impl Workspace {
    pub fn search(&mut self, cpu: &Cpu, automaton: &Automaton) -> Outcome {
        if automaton.states() <= 64 {
            cpu.vectorized(Search { automaton, sides: &mut self.one_word })
        } else {
            cpu.vectorized(Search { automaton, sides: &mut self.two_words })
        }
    }
}

#[derive(Default)]
struct Sides<const W: usize> {
    forward: Side<W>,
    backward: Side<W>,
    meeting: Meeting<W>,
}

struct Search<'a, const W: usize> {
    automaton: &'a Automaton,
    sides: &'a mut Sides<W>,
}

impl<const W: usize> SimdTask for Search<'_, W> {
    type Output = Outcome;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Outcome {
        let Self { automaton, sides: Sides { forward, backward, meeting } } = self;
        let states = automaton.states();
        let step = |state: usize, letter| automaton.step(state as u32, letter) as usize;
        forward.begin(automaton, |state, letter| [state, step(state, letter)]);
        backward.begin(automaton, |state, letter| [step(state, letter), state]);
        forward.sets.push(all(states));
        backward.sets.extend((0..states).map(single));
        // The states that some image still holds. No others matter in a preimage.
        let mut occupied = all(states);
        let mut may_be_impossible = true;
        for _ in 0..=LETTERS_PER_STATE * states {
            if let Some(image) = meeting.find(simd, forward.level(), backward.level()) {
                let holds = |preimage: &[u64; W]| contains_all(preimage, &forward.level()[image]);
                let preimage = backward.level().iter().position(holds).expect("they have met");
                let mut word = Vec::from_iter(forward.letters_back_from(image));
                word.reverse();
                word.extend(backward.letters_back_from(preimage));
                return Outcome::Word(word);
            }
            let sets = forward.sets.len() + backward.sets.len();
            // By now the test of all pairs costs less than the search has.
            if may_be_impossible && 2 * sets > states * states {
                if !backward.merges_all_pairs(automaton) {
                    return Outcome::Impossible;
                }
                may_be_impossible = false;
            }
            let narrower = backward.level().len().min(forward.level().len());
            if narrower * automaton.letters() > 2 * widest_level(states)
                || sets > 16 * widest_level(states)
            {
                break;
            }
            let (side, within, least_size) = if narrower < forward.level().len() {
                // All single states were there at the start.
                (&mut *backward, occupied, 2)
            } else {
                occupied = forward.under_any_letter(occupied);
                (&mut *forward, occupied, 1)
            };
            side.grow(within, least_size);
            if side.level().is_empty() {
                return Outcome::Impossible;
            }
        }
        Outcome::GaveUp
    }
}

#[inline(always)]
fn all<const W: usize>(states: usize) -> [u64; W] {
    std::array::from_fn(|word| ((u128::MAX >> (MAX_STATES - states)) >> (64 * word)) as u64)
}

#[inline(always)]
fn single<const W: usize>(state: usize) -> [u64; W] {
    let mut set = [0; W];
    set[state / 64 % W] = 1 << (state % 64);
    set
}

#[inline(always)]
fn union<const W: usize>(mut one: [u64; W], other: [u64; W]) -> [u64; W] {
    for word in 0..W {
        one[word] |= other[word];
    }
    one
}

#[derive(Default)]
struct Side<const W: usize> {
    /// For each two letters, a table for each four states.
    tables: Vec<Table<W>>,
    nibbles: usize,
    /// All levels, one after another.
    sets: Vec<[u64; W]>,
    level_start: usize,
    /// For each set after the first level, its parent's place and the letter.
    origins: Vec<[u32; 2]>,
    remembered: Vec<[u64; W]>,
}

#[inline(always)]
fn slot_of<const W: usize>(set: [u64; W]) -> usize {
    let mixed =
        set.iter().fold(0, |mixed: u64, word| (mixed ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    (mixed >> (64 - remembered_sets(W).ilog2())) as usize
}

#[inline(always)]
fn look_up<const W: usize>(tables: &[Table<W>], set: [u64; W]) -> [[u64; W]; 2] {
    let mut images = [[0; W]; 2];
    for (place, &(mut word)) in set.iter().enumerate() {
        for table in &tables[16 * place..tables.len().min(16 * place + 16)] {
            let entry = table[word as usize % 16];
            images = [union(images[0], entry[0]), union(images[1], entry[1])];
            word >>= 4;
        }
    }
    images
}

impl<const W: usize> Side<W> {
    /// `arrow` gives the member of a set that each transition starts from, and the one it leads to.
    #[inline(always)]
    fn begin(&mut self, automaton: &Automaton, arrow: impl Fn(usize, u32) -> [usize; 2]) {
        if self.sets.len() > self.remembered.len() {
            self.remembered.clear();
            self.sets.clear();
        }
        self.remembered.resize(remembered_sets(W), [0; W]);
        self.sets.drain(..).for_each(|set| self.remembered[slot_of(set)] = [0; W]);
        self.origins.clear();
        self.level_start = 0;
        self.nibbles = automaton.states().div_ceil(4);
        self.tables.clear();
        for first in automaton.alphabet().step_by(2) {
            let mut rows = [[[[0; W]; 2]; 64]; W];
            let rows = rows.as_flattened_mut();
            for (half, letter) in automaton.alphabet().skip(first as usize).take(2).enumerate() {
                for state in 0..automaton.states() {
                    let [from, to] = arrow(state, letter);
                    rows[from][half] = union(rows[from][half], single(to));
                }
            }
            self.tables.extend(rows.as_chunks::<4>().0[..self.nibbles].iter().map(table_of));
        }
    }

    #[inline(always)]
    fn level(&self) -> &[[u64; W]] {
        &self.sets[self.level_start..]
    }

    #[inline(always)]
    fn under_any_letter(&self, set: [u64; W]) -> [u64; W] {
        let images = self.tables.chunks_exact(self.nibbles).flat_map(|tables| look_up(tables, set));
        images.fold([0; W], union)
    }

    /// Moves on to the sets that one more letter gives, if they have `least_size` states `within` these.
    #[inline(always)]
    fn grow(&mut self, within: [u64; W], least_size: u32) {
        let parents = self.level_start..self.sets.len();
        let room = 2 * self.tables.len() / self.nibbles * parents.len();
        let earlier_origins = self.origins.len();
        self.sets.resize(parents.end + room, [0; W]);
        self.origins.resize(earlier_origins + room, [0; 2]);
        let (earlier, sets) = self.sets.split_at_mut(parents.end);
        let origins = &mut self.origins[earlier_origins..];
        let remembered = &mut self.remembered[..remembered_sets(W)];
        let mut count = 0;
        for (first, tables) in (0..).step_by(2).zip(self.tables.chunks_exact(self.nibbles)) {
            for (parent, &set) in (parents.start as u32..).zip(&earlier[parents.clone()]) {
                let mut images = look_up(tables, set);
                for (letter, image) in (first..).zip(&mut images) {
                    (0..W).for_each(|word| image[word] &= within[word]);
                    let image = *image;
                    let is_wanted = size(&image) >= least_size;
                    // Only what stays in `sets` may be remembered, since they are what is cleared.
                    let slot = &mut remembered[slot_of(image)];
                    let is_new = is_wanted
                        & ((0..W).fold(0, |any, word| any | slot[word] ^ image[word]) != 0);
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

    /// The way to the set at `place` in the last level.
    fn letters_back_from(&self, place: usize) -> impl Iterator<Item = u32> {
        let roots = self.sets.len() - self.origins.len();
        let origin = move |place: usize| place.checked_sub(roots).map(|later| self.origins[later]);
        let path = std::iter::successors(origin(self.level_start + place), move |[parent, _]| {
            origin(*parent as usize)
        });
        path.map(|[_, letter]| letter)
    }

    /// For the backward side. Two states merge if a letter takes them to two that do.
    #[inline(always)]
    fn merges_all_pairs(&self, automaton: &Automaton) -> bool {
        let states = automaton.states();
        let mut partners: [[u64; W]; MAX_STATES] = std::array::from_fn(single);
        loop {
            let mut has_grown = false;
            for (letter, tables) in automaton.alphabet().map(|letter| (letter, letter as usize / 2))
            {
                let tables = &self.tables[tables * self.nibbles..][..self.nibbles];
                for state in 0..states {
                    let target = automaton.step(state as u32, letter) as usize;
                    let more = look_up(tables, partners[target])[letter as usize % 2];
                    has_grown |= !contains_all(&partners[state], &more);
                    partners[state] = union(partners[state], more);
                }
            }
            if !has_grown {
                return partners[..states].iter().all(|&set| set == all(states));
            }
        }
    }
}

#[inline(always)]
fn table_of<const W: usize>(rows: &[[[u64; W]; 2]; 4]) -> Table<W> {
    let mut table = [[[0; W]; 2]; 16];
    for (member, row) in rows.iter().enumerate() {
        for subset in 0..1 << member {
            table[subset | 1 << member] =
                [union(table[subset][0], row[0]), union(table[subset][1], row[1])];
        }
    }
    table
}
