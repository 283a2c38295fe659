//! Filling in the second letter state by state, depth first. `tail.cu` has the same rules.

use std::ops::Range;

use fearless_simd::Simd;
use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::SimdTask;

use super::first_letter::FirstLetter;
use super::{MAX_STATES, Tail};
use crate::census::maps::Map;
use crate::census::tally::CensusTally;

const SETS: usize = 1 << MAX_STATES;

pub struct Branches<'a> {
    pub tail: &'a Tail,
    pub range: Range<u64>,
    pub monitor: Monitor<'a>,
}

impl SimdTask for Branches<'_> {
    type Output = Result<CensusTally>;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> Result<CensusTally> {
        let Self { tail, range, monitor } = self;
        let mut tally = CensusTally::default();
        let mut sets = bytemuck::zeroed_box::<Sets>();
        for (first, second) in range.map(|index| tail.start(index)) {
            monitor.check()?;
            if first.is_promising {
                Branch { tail, first, sets: &mut sets }.explore(second, &mut tally);
            }
        }
        Ok(tally)
    }
}

#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Sets {
    /// Where each letter takes each set. The second's are only those of the states that it has.
    images: [[u16; SETS]; 2],
    /// A set has been visited if its stamp is the current one, so nothing is cleared between searches.
    stamps: [u32; SETS],
    stamp: u32,
    queue: [u16; 2 * SETS],
}

/// What the words of a partial automaton show.
enum Verdict {
    RuledOut,
    /// Its shortest reset word has this length, which is in the tail.
    Slow(usize),
    NoWord,
}

struct Branch<'a> {
    tail: &'a Tail,
    first: &'a FirstLetter,
    sets: &'a mut Sets,
}

impl Branch<'_> {
    #[inline(always)]
    fn explore(&mut self, mut second: Map, tally: &mut CensusTally) {
        let states = self.tail.population.states;
        let given = self.tail.given();
        if (1..=given).any(|defined| self.is_passed_over(second, defined)) {
            return;
        }
        self.first.map.tabulate(&mut self.sets.images[0][..1 << states]);
        second.tabulate(&mut self.sets.images[1][..1 << given]);
        if matches!(self.judge(given), Verdict::RuledOut) {
            return;
        }
        let mut state = given;
        loop {
            let defined = state + 1;
            if !self.is_passed_over(second, defined) {
                second.tabulate_state(state, &mut self.sets.images[1]);
                match self.judge(defined) {
                    Verdict::RuledOut => {}
                    _ if defined < states => {
                        state = defined;
                        continue;
                    }
                    Verdict::Slow(length) => self.tail.record(self.first, second, length, tally),
                    Verdict::NoWord => {}
                }
            }
            while second.at(state) + 1 == states {
                if state == given {
                    return;
                }
                second = second.with(state, 0);
                state -= 1;
            }
            second = second.with(state, second.at(state) + 1);
        }
    }

    /// Whether the last target makes a sink, or a symmetry makes the targets so far less.
    #[inline(always)]
    fn is_passed_over(&self, second: Map, defined: usize) -> bool {
        let last = defined - 1;
        if self.first.map.at(last) == last && second.at(last) == last && self.tail.rules_out_sinks()
        {
            return true;
        }
        self.first.pruning.iter().any(|renaming| {
            let known = (0..defined).take_while(|&state| renaming.backward.at(state) < defined);
            let mut orders =
                known.map(|state| renaming.applied(second, state).cmp(&second.at(state)));
            orders.find(|order| order.is_ne()).is_some_and(|order| order.is_lt())
        })
    }

    #[inline(always)]
    fn judge(&mut self, defined: usize) -> Verdict {
        if self.most_cyclic(defined) < self.first.cyclic {
            Verdict::RuledOut
        } else {
            self.search(defined)
        }
    }

    /// The most states that the second letter can come to have on its cycles: those that it has,
    /// and the longest path into each state that it lacks.
    #[inline(always)]
    fn most_cyclic(&self, defined: usize) -> u32 {
        let mut set = (1usize << self.tail.population.states) - 1;
        let mut on_paths = 0;
        loop {
            let image = self.sets.images[1][set % (1 << defined) % SETS].into();
            if image == set {
                return on_paths + set.count_ones();
            }
            on_paths += (set >> defined).count_ones();
            set = image;
        }
    }

    /// Breadth-first search through the words that use only defined transitions.
    #[inline(always)]
    fn search(&mut self, defined: usize) -> Verdict {
        let Sets { images, stamps, stamp, queue } = self.sets;
        *stamp = stamp.wrapping_add(1);
        if *stamp == 0 {
            stamps.fill(0);
            *stamp = 1;
        }
        let all = (1 << self.tail.population.states) - 1;
        queue[0] = all;
        stamps[usize::from(all) % SETS] = *stamp;
        let mut level = 0..1;
        let mut length = 0;
        while !level.is_empty() {
            length += 1;
            let mut end = level.end;
            let mut least = u32::MAX;
            for place in level.clone() {
                let set = usize::from(queue[place % (2 * SETS)]) % SETS;
                let by_first = images[0][set];
                // Where the second letter is not defined, the first is simply tried again.
                let by_second = if set >> defined == 0 { images[1][set] } else { by_first };
                for image in [by_first, by_second] {
                    least = least.min(image.count_ones());
                    queue[end % (2 * SETS)] = image;
                    let before = std::mem::replace(&mut stamps[usize::from(image) % SETS], *stamp);
                    end += usize::from(before != *stamp);
                }
            }
            if self.tail.deadlines.is_early((1 << least) - 1, length) {
                return Verdict::RuledOut;
            }
            if least == 1 {
                return Verdict::Slow(length);
            }
            level = level.end..end;
        }
        Verdict::NoWord
    }
}
