//! A trie of the lowest members of some sets, and its walk on the CPU.
//!
//! A whole block of outer sets walks it at once, as a mask of those that hold every member on the
//! way, and turns back where the mask runs empty.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::u64x8;
use rayon::prelude::*;
use statemill_runtime::gpu::from_cuda;
use statemill_runtime::memory::pages;
use statemill_runtime::simd::SimdTask;

use crate::sets::Sets;
use crate::slices::{Slice, is_empty};
use crate::tuning::large::{FEWEST_SETS_PER_ROOT, LEAVES_AT_ONCE, MOST_ROOTS, SETS_PER_LEAF};

/// A set's lowest members after those on its way through the trie. They nearly always rule it out.
pub type Tail = [u16; 8];

#[from_cuda("walk.cu")]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Node;

impl Node {
    fn leaf(state: u16, start: u32, end: u32) -> Self {
        Self { start, end, state, is_leaf: 1 }
    }

    #[inline(always)]
    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

pub struct Trie<'a> {
    pub sets: &'a Sets,
    /// The sets are cut into runs with a root each, which threads build and walk side by side.
    pub roots: Vec<u32>,
    /// A node's children lie together.
    pub nodes: Vec<Node>,
    pub tails: Vec<Tail>,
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
    /// `sets` must be distinct, not empty, and in the order of [`Sets::sorted_places`]. No way
    /// through the trie has more than `most_depth` members.
    pub fn new(sets: &'a Sets, most_depth: usize) -> Self {
        let per_root = sets.len().div_ceil(MOST_ROOTS).max(FEWEST_SETS_PER_ROOT);
        let mut tails = pages::zeroed(sets.len());
        let runs = tails.par_chunks_mut(per_root).enumerate();
        let trees: Vec<_> =
            runs.map(|(run, tails)| build(sets, run * per_root, tails, most_depth)).collect();
        let mut nodes = pages::zeroed(trees.iter().map(Vec::len).sum());
        let (mut roots, mut rooms, mut rest) = (Vec::new(), Vec::new(), &mut nodes[..]);
        trees.iter().fold(0, |root, tree| {
            roots.push(root);
            rooms.extend(rest.split_off_mut(..tree.len()));
            root + tree.len() as u32
        });
        (rooms, trees, &roots).into_par_iter().for_each(|(room, tree, root)| {
            for (copy, node) in room.iter_mut().zip(tree) {
                let shift = if node.is_leaf == 0 { *root } else { 0 };
                *copy = Node { start: node.start + shift, end: node.end + shift, ..node };
            }
        });
        Self { sets, roots, nodes, tails }
    }
}

/// The nodes for the sets from `first` on, of which there is one for each of `tails`.
fn build(sets: &Sets, first: usize, tails: &mut [Tail], most_depth: usize) -> Vec<Node> {
    let mut nodes = vec![Node::leaf(0, first as u32, (first + tails.len()) as u32)];
    // Each with its depth, and the lowest state that its way through the trie has not settled.
    let mut pending = vec![(0, 0, 0)];
    while let Some((place, depth, unsettled)) = pending.pop() {
        let node = nodes[place];
        // A root is never a leaf.
        if depth > 0 && node.range().len() <= SETS_PER_LEAF || depth == most_depth {
            for set in node.range() {
                let (mut next, mut last) = (unsettled, node.state);
                for member in &mut tails[set - first] {
                    last = next_member(sets.get(set), next).map_or(last, |member| member as u16);
                    (*member, next) = (last, usize::from(last) + 1);
                }
            }
            continue;
        }
        let first_child = nodes.len();
        for set in node.start..node.end {
            // A set that has no more members gets a child of its own, with the same state.
            let member = next_member(sets.get(set as usize), unsettled)
                .map_or(node.state, |member| member as u16);
            match nodes[first_child..].last_mut().filter(|child| child.state == member) {
                Some(child) => child.end += 1,
                None => nodes.push(Node::leaf(member, set, set + 1)),
            }
        }
        nodes[place] =
            Node { start: first_child as u32, end: nodes.len() as u32, is_leaf: 0, ..node };
        let children = first_child..nodes.len();
        pending
            .extend(children.map(|child| (child, depth + 1, usize::from(nodes[child].state) + 1)));
    }
    nodes
}

struct View<'a> {
    slices: &'a [Slice],
    places: &'a [u32],
}

impl View<'_> {
    /// The outer sets that hold what the trie calls `state`.
    #[inline(always)]
    fn holding<S: Simd>(&self, simd: S, state: usize) -> u64x8<S> {
        // SAFETY: a view has a place for each bit of a set, and `Sliced::view` keeps those within a block.
        unsafe { self.slices.get_unchecked(*self.places.get_unchecked(state) as usize) }
            .vector(simd)
    }
}

/// One block of outer sets against some roots of a trie, in each of several views.
pub struct Walk<'a, F> {
    pub trie: &'a Trie<'a>,
    pub roots: &'a [u32],
    pub slices: &'a [Slice],
    /// For each of the trie's states, the slice of the outer sets that hold it.
    pub views: &'a [Vec<u32>],
    /// Takes the view, an inner set, and the mask of the outer sets that hold it.
    pub found: F,
}

impl<F: FnMut(usize, usize, Slice)> SimdTask for Walk<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { trie, roots, slices, views, mut found } = self;
        // Each node is written to both lists and counted in at most one, since a branch on its
        // mask or its kind could not be predicted.
        let blank = (u64x8::splat(simd, 0), Node::zeroed());
        let (mut branches, mut leaves) = (Vec::new(), Vec::new());
        for (number, view) in views.iter().enumerate() {
            assert_eq!(view.len(), 64 * trie.sets.words);
            let view = View { slices, places: view };
            let (mut height, mut waiting) = (0, 0);
            let mut roots = roots.iter();
            loop {
                let (mask, children) = if height > 0 {
                    height -= 1;
                    let (mask, node): (_, Node) = branches[height];
                    (mask, &trie.nodes[node.range()])
                } else {
                    let root =
                        roots.next().map(|&root| &trie.nodes[trie.nodes[root as usize].range()]);
                    (u64x8::splat(simd, u64::MAX), root.unwrap_or_default())
                };
                if branches.len() < height + children.len()
                    || leaves.len() < waiting + children.len()
                {
                    branches.resize(branches.len() + children.len(), blank);
                    leaves.resize(leaves.len() + children.len(), blank);
                }
                for child in children {
                    let mask = mask & view.holding(simd, child.state.into());
                    (branches[height], leaves[waiting]) = ((mask, *child), (mask, *child));
                    let is_held = usize::from(!is_empty(mask));
                    height += is_held & usize::from(child.is_leaf ^ 1);
                    waiting += is_held & usize::from(child.is_leaf);
                }
                if waiting >= LEAVES_AT_ONCE || children.is_empty() {
                    for &(mask, leaf) in &leaves[..std::mem::take(&mut waiting)] {
                        for set in leaf.range() {
                            if let Some(mask) = trie.holders_of(simd, set, mask, &view) {
                                found(number, set, mask);
                            }
                        }
                    }
                }
                if children.is_empty() {
                    break;
                }
            }
        }
    }
}

impl Trie<'_> {
    /// Those outer sets in `mask` that also hold the members of `set` below its leaf, if any do.
    #[inline(always)]
    fn holders_of<S: Simd>(
        &self,
        simd: S,
        set: usize,
        mut mask: u64x8<S>,
        view: &View,
    ) -> Option<Slice> {
        let tail = &self.tails[set];
        for &member in tail {
            mask &= view.holding(simd, member.into());
        }
        let mut last = usize::from(tail[tail.len() - 1]);
        while !is_empty(mask) {
            let Some(member) = next_member(self.sets.get(set), last + 1) else {
                return Some(Slice(*mask));
            };
            (mask, last) = (mask & view.holding(simd, member), member);
        }
        None
    }
}
