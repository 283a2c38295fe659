//! From a program to the instructions of one round of its loop.
//!
//! A value takes one register for each part of the round's lanes. So a wide value has twice the parts
//! of a narrow one, and a small program has more, whose instructions do not wait for each other.

use std::ops::Range;

use super::backend;
use super::instruction::{Base, Call, Id, Kind, List, Place};
use crate::program::{Address, Lane, Node, Operation, Program, STREAMS};
use crate::target::Target;

/// The words that a stream's first round touches, counted from its start.
#[derive(Clone, Default)]
pub struct Reach {
    pub words: Range<isize>,
    /// The words that it moves on by in a round, or 0 if it is not used.
    pub stride: usize,
}

/// What the frame starts with: a vector for each parameter, and a round's lanes for all that is kept.
#[derive(Clone, Copy)]
pub struct Frame {
    pub vector_bytes: usize,
    pub lanes: usize,
    pub parameters: usize,
    pub kept: usize,
}

impl Frame {
    #[inline(always)]
    pub fn parameter(self, number: usize) -> usize {
        number * self.vector_bytes
    }

    #[inline(always)]
    pub fn kept(self, number: usize) -> usize {
        self.parameter(self.parameters) + number * 8 * self.lanes
    }
}

pub struct Selection {
    pub list: List,
    pub reaches: [Reach; STREAMS],
    pub calls: Vec<Call>,
    /// The bytes of the frame so far, in which the calls' lanes come last.
    pub frame_bytes: usize,
    target: Target,
    frame: Frame,
}

impl Selection {
    pub fn new(program: &Program, target: Target, frame: Frame) -> Self {
        let mut selection = Self {
            list: List { vector_bytes: frame.vector_bytes, ..List::default() },
            reaches: Default::default(),
            calls: Vec::new(),
            frame_bytes: frame.kept(frame.kept),
            target,
            frame,
        };
        let mut parts: Vec<Vec<Id>> = Vec::new();
        for node in &program.nodes {
            let inputs =
                Vec::from_iter(node.inputs().iter().map(|input| &parts[input.index()][..]));
            parts.push(selection.parts_of(node, &inputs));
        }
        selection
    }

    fn parts_of(&mut self, node: &Node, inputs: &[&[Id]]) -> Vec<Id> {
        let Self { target, frame, .. } = *self;
        let lane = node.lane;
        let count = frame.lanes * lane.bytes() / frame.vector_bytes;
        let in_frame = |bytes: usize| Place { base: Base::FRAME, bytes: bytes as i32 };
        let list = &mut self.list;
        match node.operation {
            Operation::Constant(bits) => vec![list.splat(lane, bits); count],
            Operation::Parameter(number) => {
                vec![list.add(Kind::Load(in_frame(frame.parameter(number))), &[]); count]
            }
            Operation::Recall(number) => self.load(in_frame(frame.kept(number)), count),
            Operation::Keep(number) => self.store(in_frame(frame.kept(number)), inputs[0]),
            Operation::Load(address) => {
                let place = self.reach(address, lane);
                self.load(place, count)
            }
            Operation::Store(address) => {
                let place = self.reach(address, lane);
                self.store(place, inputs[0])
            }
            Operation::Call(function) => {
                let call =
                    Call { function, start: self.frame_bytes, bytes: frame.lanes * lane.bytes() };
                self.frame_bytes += 2 * call.bytes;
                self.store(in_frame(call.start), inputs[0]);
                self.store(in_frame(call.start + call.bytes), inputs[1]);
                self.list.add(Kind::Call(self.calls.len()), &[]);
                self.calls.push(call);
                self.load(in_frame(call.start), count)
            }
            _ if inputs[0].len() < count => {
                inputs[0].iter().flat_map(|&id| backend::widen(target, list, node, id)).collect()
            }
            _ if inputs[0].len() > count => (inputs[0].as_chunks().0.iter())
                .map(|&pair| backend::narrow(target, list, node, pair))
                .collect(),
            _ => Vec::from_iter((0..count).map(|part| {
                let own = std::array::from_fn(|place| inputs.get(place).map_or(0, |ids| ids[part]));
                backend::select(target, list, node, own)
            })),
        }
    }

    fn reach(&mut self, Address { stream, bytes }: Address, lane: Lane) -> Place {
        let reach = &mut self.reaches[usize::from(stream)];
        let stride = self.frame.lanes * lane.bytes() / 8;
        assert!([0, stride].contains(&reach.stride), "a stream has one width");
        reach.stride = stride;
        reach.words.start = reach.words.start.min((bytes as isize).div_euclid(8));
        reach.words.end = reach.words.end.max((bytes as isize + 7).div_euclid(8) + stride as isize);
        Place { base: Base(stream.into()), bytes }
    }

    fn part(&self, place: Place, part: usize) -> Place {
        Place { bytes: place.bytes + (part * self.frame.vector_bytes) as i32, ..place }
    }

    fn load(&mut self, place: Place, count: usize) -> Vec<Id> {
        (0..count).map(|part| self.list.add(Kind::Load(self.part(place, part)), &[])).collect()
    }

    fn store(&mut self, place: Place, parts: &[Id]) -> Vec<Id> {
        for (part, &id) in parts.iter().enumerate() {
            self.list.add(Kind::Store(self.part(place, part)), &[id]);
        }
        Vec::new()
    }
}
