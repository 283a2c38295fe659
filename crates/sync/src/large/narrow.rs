//! Plain breadth-first search through sets of any size, one at a time.
//!
//! The slow series and partial machines have very long words but few sets for each length, and
//! there the bookkeeping of the exact search would cost far more than it saves.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::level::Direction;
use super::task::Task;
use crate::automaton::{Automaton, NOWHERE};
use crate::budget::{Budget, Halt, Stop};
use crate::findings::Findings;
use crate::sets::{contains_all, digest, members, size};
use crate::tuning::large::{NARROW_LEVEL, NARROW_TABLE_BYTES};

/// A set is a whole number of these, which are combined in one step.
type Block = [u64; 4];
const BLOCK_STATES: usize = 256;
const SETS_PER_CHECK: usize = 1024;
/// Its origin and its place in the hash table, with room for both to double.
const OVERHEAD_PER_SET: usize = 32;

/// Settles `findings` if either direction stays narrow, and within `most_sets`. It leaves half of
/// the time to the others. Returns whether more sets might do.
pub fn try_both_ways(
    task: Task,
    most_sets: usize,
    budget: &Budget,
    findings: &mut Findings,
) -> Result<bool, Halt> {
    let automaton = task.automaton;
    if table_bytes(automaton) > NARROW_TABLE_BYTES {
        return Ok(false);
    }
    let budget = budget.halved();
    let start = set_of(automaton, task.from);
    let goals = set_of(automaton, &Vec::from_iter(task.goals()));
    let mut wants_more = false;
    for direction in [Direction::Forward, Direction::Backward] {
        let outcome = Walk::new(automaton, direction, &budget).and_then(|walk| match direction {
            Direction::Forward => {
                let is_goal = |set: &[u64]| size(set) == 1 && contains_all(&goals, set);
                walk.run([start.clone()], [NARROW_LEVEL, most_sets], is_goal)
            }
            Direction::Backward => {
                let singles = task.goals().map(|state| set_of(automaton, &[state]));
                let widest = NARROW_LEVEL + automaton.states();
                walk.run(singles, [widest, most_sets], |set| contains_all(set, &start))
            }
        });
        match outcome {
            Ok(Outcome::Found(word, _)) => {
                findings.lower_bound = word.len();
                findings.word = Some(word);
                break;
            }
            Ok(Outcome::Exhausted) => {
                findings.is_impossible = true;
                break;
            }
            Ok(Outcome::TooMany) => wants_more = true,
            Ok(Outcome::TooWide) | Err(Halt::Stopped(Stop::TimeLimit | Stop::MaxMemory)) => {}
            Err(halt) => return Err(halt),
        }
    }
    Ok(wants_more)
}

/// The greedy method of a partial machine: the shortest word that makes the set smaller, again and
/// again. It finds none if it reaches a set that cannot shrink.
pub fn shrink_to_one(
    automaton: &Automaton,
    from: &[u32],
    budget: &Budget,
) -> Result<Option<Vec<u32>>, Halt> {
    let walk = Walk::new(automaton, Direction::Forward, budget)?;
    let mut set = set_of(automaton, from);
    let mut word = Vec::new();
    while let states @ 2.. = size(&set) {
        let Outcome::Found(piece, smaller) =
            walk.run([set], [usize::MAX; 2], |set| size(set) < states)?
        else {
            return Ok(None);
        };
        word.extend(piece);
        set = smaller;
    }
    Ok(Some(word))
}

fn blocks_for(automaton: &Automaton) -> usize {
    automaton.states().div_ceil(BLOCK_STATES)
}

fn table_bytes(automaton: &Automaton) -> usize {
    automaton.letters()
        * blocks_for(automaton)
        * automaton.states().div_ceil(4)
        * size_of::<[Block; 16]>()
}

fn set_of(automaton: &Automaton, states: &[u32]) -> Vec<u64> {
    let mut set = vec![0; 4 * blocks_for(automaton)];
    states.iter().for_each(|&state| set[state as usize / 64] |= 1 << (state % 64));
    set
}

enum Outcome {
    /// A shortest word, and the set that it gives.
    Found(Vec<u32>, Vec<u64>),
    Exhausted,
    TooWide,
    TooMany,
}

struct Walk<'a> {
    direction: Direction,
    budget: &'a Budget<'a>,
    letters: Vec<Letter>,
}

struct Letter {
    /// For each block of the result and each four states, what their sixteen subsets add to it.
    tables: Vec<Vec<[Block; 16]>>,
    /// The states in which an image under the letter is defined, unless those are all.
    domain: Option<Vec<u64>>,
}

impl Letter {
    fn new(automaton: &Automaton, letter: u32, direction: Direction) -> Self {
        let states = 0..automaton.states() as u32;
        let defined =
            Vec::from_iter(states.filter(|&state| automaton.step(state, letter) != NOWHERE));
        let mut tables =
            vec![vec![[[0; 4]; 16]; automaton.states().div_ceil(4)]; blocks_for(automaton)];
        for &state in &defined {
            let mut arrow = [state, automaton.step(state, letter)].map(|state| state as usize);
            if direction == Direction::Backward {
                arrow.reverse();
            }
            let [from, to] = arrow;
            for subset in members(&[[0xaaaa, 0xcccc, 0xf0f0, 0xff00][from % 4]]) {
                tables[to / BLOCK_STATES][from / 4][subset][to % BLOCK_STATES / 64] |=
                    1 << (to % 64);
            }
        }
        let has_gaps = direction == Direction::Forward && defined.len() < automaton.states();
        Self { tables, domain: has_gaps.then(|| set_of(automaton, &defined)) }
    }

    /// Fills `image`, unless the letter is not defined in all of `set`.
    fn apply(&self, set: &[u64], image: &mut [u64]) -> bool {
        if self.domain.as_ref().is_some_and(|domain| !contains_all(domain, set)) {
            return false;
        }
        for (block, tables) in image.as_chunks_mut::<4>().0.iter_mut().zip(&self.tables) {
            let mut union = [0; 4];
            for (&word, tables) in set.iter().zip(tables.chunks(16)).filter(|(word, _)| **word != 0)
            {
                for (nibble, table) in tables.iter().enumerate() {
                    let entry = &table[(word >> (4 * nibble)) as usize % 16];
                    union = std::array::from_fn(|place| union[place] | entry[place]);
                }
            }
            *block = union;
        }
        true
    }
}

impl<'a> Walk<'a> {
    fn new(
        automaton: &Automaton,
        direction: Direction,
        budget: &'a Budget<'a>,
    ) -> Result<Self, Halt> {
        budget.require(table_bytes(automaton))?;
        let letters = automaton.alphabet().map(|letter| Letter::new(automaton, letter, direction));
        Ok(Self { direction, budget, letters: letters.collect() })
    }

    /// Looks for a set that `is_goal`, from `roots`, which are not.
    fn run(
        &self,
        roots: impl IntoIterator<Item = Vec<u64>>,
        [widest, most_sets]: [usize; 2],
        is_goal: impl Fn(&[u64]) -> bool,
    ) -> Result<Outcome, Halt> {
        let mut image = vec![0; 4 * self.letters[0].tables.len()];
        let mut visited = Visited { words: image.len(), ..Visited::default() };
        roots.into_iter().for_each(|root| visited.add(&root, None));
        let mut level_end = visited.origins.len();
        let mut parent = 0;
        while parent < visited.origins.len() {
            if parent == level_end {
                level_end = visited.origins.len();
            }
            if parent % SETS_PER_CHECK == 0 {
                self.budget.check()?;
                self.budget
                    .require(visited.origins.len() * (16 * image.len() + OVERHEAD_PER_SET))?;
            }
            for (number, letter) in (0..).zip(&self.letters) {
                if !letter.apply(visited.get(parent), &mut image) {
                    continue;
                }
                if is_goal(&image) {
                    return Ok(Outcome::Found(self.word(&visited, parent, number), image));
                }
                visited.add(&image, Some((parent as u32, number)));
            }
            if visited.origins.len() - level_end > widest {
                return Ok(Outcome::TooWide);
            }
            if visited.origins.len() > most_sets {
                return Ok(Outcome::TooMany);
            }
            if visited.origins.len() > i32::MAX as usize {
                return Err(Halt::Stopped(Stop::MaxMemory));
            }
            parent += 1;
        }
        Ok(Outcome::Exhausted)
    }

    fn word(&self, visited: &Visited, parent: usize, last: u32) -> Vec<u32> {
        let earlier = |&(parent, _): &(u32, u32)| visited.origins[parent as usize];
        let path = std::iter::successors(Some((parent as u32, last)), earlier);
        let mut word = Vec::from_iter(path.map(|(_, letter)| letter));
        if self.direction == Direction::Forward {
            word.reverse();
        }
        word
    }
}

#[derive(Default)]
struct Visited {
    words: usize,
    bits: Vec<u64>,
    /// For each set but the roots, its parent's place and the letter.
    origins: Vec<Option<(u32, u32)>>,
    /// Each set's place, with enough of its digest to find it again as the table grows.
    places: HashTable<(u32, u32)>,
}

impl Visited {
    fn get(&self, place: usize) -> &[u64] {
        &self.bits[place * self.words..][..self.words]
    }

    fn add(&mut self, set: &[u64], origin: Option<(u32, u32)>) {
        let Self { words, bits, origins, places } = self;
        let short = digest(set) as u32;
        let hash = |short: u32| u64::from(short) << 32 | u64::from(short);
        let is_same = |&(place, other): &(u32, u32)| {
            other == short && bits[place as usize * *words..][..*words] == *set
        };
        if let Entry::Vacant(entry) = places.entry(hash(short), is_same, |&(_, short)| hash(short))
        {
            entry.insert((origins.len() as u32, short));
            origins.push(origin);
            bits.extend_from_slice(set);
        }
    }
}
