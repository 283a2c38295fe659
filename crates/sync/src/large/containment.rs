//! Which sets of one list lie inside which sets of another.
//!
//! The inner sets form a trie of their lowest members. A whole block of outer sets walks it at once,
//! as a mask of those that hold every member on the way, and turns back where the mask runs empty.

use std::ops::{ControlFlow, Range};

use fearless_simd::Simd;
use statemill_runtime::simd::SimdTask;

use super::sets::Sets;
use super::slices::{BLOCK, Slice, slice};

/// A set's lowest members after those on its way through the trie. They nearly always rule it out.
const TAIL: usize = 6;
/// A node with no more sets than this tests their tails, which takes no branches.
const LEAF_SETS: usize = 4;

#[derive(Clone, Copy)]
struct Node {
    state: u16,
    is_leaf: bool,
    /// Its children, or a leaf's sets.
    start: u32,
    end: u32,
}

pub struct Trie<'a> {
    sets: &'a Sets,
    /// The root comes first, and a node's children lie together.
    nodes: Vec<Node>,
    tails: Vec<[u16; TAIL]>,
}

/// The lowest member of `set` from `first` on.
#[inline]
fn next_member(set: &[u64], first: usize) -> Option<usize> {
    let (mut word, mut bits) = (first / 64, set.get(first / 64)? >> (first % 64) << (first % 64));
    while bits == 0 {
        word += 1;
        bits = *set.get(word)?;
    }
    Some(64 * word + bits.trailing_zeros() as usize)
}

impl<'a> Trie<'a> {
    /// `sets` must be distinct, not empty, and in the order of [`Sets::sorted_places`].
    pub fn new(sets: &'a Sets) -> Self {
        let root = Node { state: 0, is_leaf: true, start: 0, end: sets.len() as u32 };
        let mut trie = Self { sets, nodes: vec![root], tails: vec![[0; TAIL]; sets.len()] };
        // Each with the lowest state that its way through the trie has not settled.
        let mut pending = vec![(0, 0)];
        while let Some((place, unsettled)) = pending.pop() {
            let Node { state, start, end, .. } = trie.nodes[place];
            if (end - start) as usize <= LEAF_SETS {
                trie.fill_tails(start as usize..end as usize, unsettled, state);
                continue;
            }
            let first_child = trie.nodes.len();
            for set in start..end {
                // A set that has no more members gets a child of its own, with the same state.
                let member = next_member(sets.get(set as usize), unsettled)
                    .map_or(state, |member| member as u16);
                match trie.nodes[first_child..].last_mut().filter(|child| child.state == member) {
                    Some(child) => child.end += 1,
                    None => trie.nodes.push(Node {
                        state: member,
                        is_leaf: true,
                        start: set,
                        end: set + 1,
                    }),
                }
            }
            trie.nodes[place] = Node {
                state,
                is_leaf: false,
                start: first_child as u32,
                end: trie.nodes.len() as u32,
            };
            pending.extend(
                (first_child..trie.nodes.len())
                    .map(|child| (child, usize::from(trie.nodes[child].state) + 1)),
            );
        }
        trie
    }

    fn fill_tails(&mut self, sets: Range<usize>, unsettled: usize, mut last: u16) {
        let on_the_way = last;
        for set in sets {
            let mut first = unsettled;
            last = on_the_way;
            for member in &mut self.tails[set] {
                last = next_member(self.sets.get(set), first).map_or(last, |next| next as u16);
                (*member, first) = (last, usize::from(last) + 1);
            }
        }
    }

    /// Calls `found` with each inner set, and the mask of the sets in `mask` that hold it.
    #[inline(always)]
    fn walk<T>(
        &self,
        slices: &[Slice],
        mask: Slice,
        stack: &mut Vec<(Slice, Node)>,
        found: &mut impl FnMut(usize, Slice) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let within = |mask: Slice, state: usize| mask.zip(&slices[state], |a, b| a & b);
        stack.resize(stack.len().max(1), (mask, self.nodes[0]));
        stack[0] = (mask, self.nodes[0]);
        let mut height = 1;
        while height > 0 {
            height -= 1;
            let (mask, Node { is_leaf, start, end, .. }) = stack[height];
            let range = start as usize..end as usize;
            if is_leaf {
                for (set, tail) in range.clone().zip(&self.tails[range]) {
                    let mut mask =
                        tail.iter().fold(mask, |mask, &member| within(mask, member.into()));
                    let mut last = usize::from(tail[TAIL - 1]);
                    while !mask.is_empty() {
                        let Some(member) = next_member(self.sets.get(set), last + 1) else {
                            found(set, mask)?;
                            break;
                        };
                        (mask, last) = (within(mask, member), member);
                    }
                }
                continue;
            }
            if stack.len() < height + range.len() {
                stack.resize(height + range.len(), stack[0]);
            }
            for child in &self.nodes[range] {
                let mask = within(mask, child.state.into());
                stack[height] = (mask, *child);
                height += usize::from(!mask.is_empty());
            }
        }
        ControlFlow::Continue(())
    }
}

/// A thread's room for a block.
#[derive(Default)]
pub struct Scratch {
    slices: Vec<Slice>,
    reordered: Vec<Slice>,
    stack: Vec<(Slice, Node)>,
}

/// One block of outer sets against a trie, in each of several views.
pub struct Test<'a, F> {
    pub trie: &'a Trie<'a>,
    pub outer: &'a Sets,
    pub block: usize,
    /// For each of the trie's states, the state that an outer set must hold for it, if any will do.
    pub views: &'a [Vec<Option<u16>>],
    pub scratch: &'a mut Scratch,
    /// Takes the view, the inner set, and the mask of the outer sets that hold it.
    pub found: F,
}

impl<T, F: FnMut(usize, usize, Slice) -> ControlFlow<T>> SimdTask for Test<'_, F> {
    type Output = ControlFlow<T>;

    #[inline(always)]
    fn run<S: Simd>(mut self, _: S) -> ControlFlow<T> {
        let (Scratch { slices, reordered, stack }, words) = (self.scratch, self.outer.words);
        let bits = self.outer.bits.chunks(BLOCK * words).nth(self.block).unwrap_or_default();
        slices.resize(64 * words, Slice::default());
        slice(bits, slices);
        for (number, view) in self.views.iter().enumerate() {
            reordered.clear();
            reordered.extend(
                view.iter().map(|state| {
                    state.map_or(Slice::default(), |state| slices[usize::from(state)])
                }),
            );
            self.trie.walk(
                reordered,
                Slice::first(bits.len() / words),
                stack,
                &mut |inner, mask| (self.found)(number, inner, mask),
            )?;
        }
        ControlFlow::Continue(())
    }
}
