//! A program run one operation at a time, over as many lanes as stay in the first-level cache.
//!
//! Each operation is a plain loop, which the Rust compiler vectorizes. These loops also say what the
//! operations mean, so generated code is tested against them.

use std::ops::Range;

use bytemuck::Pod;
use fearless_simd::Simd;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::simd::SimdTask;

use crate::program::{
    Address, Arguments, Binary, Comparison, Fold, Lane, Node, Operation, Program, Unary,
};

/// The lanes that a loop takes at once. A value that is the same in all lanes is one such group.
const GROUP: usize = 32;
/// The lanes that go through the whole program together.
const CHUNK: usize = 16 * GROUP;
/// Slots that lay a multiple of 4 KiB apart would have their loads and stores mistaken for each other's.
const SLOT_WORDS: usize = CHUNK + GROUP;

/// Where a value lies in the scratch.
#[derive(Clone, Copy)]
struct Slot {
    word: usize,
    /// 0 if all its groups are the first, and otherwise 1.
    stride: usize,
}

pub struct Interpreter {
    /// The slot of each node.
    slots: Vec<Slot>,
    pub scratch_len: usize,
}

fn is_uniform(node: &Node) -> bool {
    matches!(node.operation, Operation::Constant(_) | Operation::Parameter(_))
}

impl Interpreter {
    pub fn new(program: &Program) -> Self {
        let mut last_uses = program.last_uses();
        let mut slots: Vec<Slot> = Vec::new();
        let mut free = Vec::new();
        let mut scratch_len = 0;
        for (index, node) in program.nodes.iter().enumerate() {
            let stride = usize::from(!is_uniform(node));
            let word = free.pop_if(|_| stride == 1).unwrap_or(scratch_len);
            scratch_len = scratch_len.max(word + [GROUP, SLOT_WORDS][stride]);
            slots.push(Slot { word, stride });
            for used in node.inputs().iter().map(|input| input.index()).chain([index]) {
                if last_uses[used] == index && slots[used].stride == 1 {
                    free.push(slots[used].word);
                    last_uses[used] = usize::MAX;
                }
            }
        }
        Self { slots, scratch_len }
    }
}

/// Some `lanes` of a run, which are taken into its `totals`.
pub struct Run<'a> {
    pub program: &'a Program,
    pub interpreter: &'a Interpreter,
    pub memory: &'a mut [u8],
    pub scratch: &'a mut [u64],
    pub arguments: &'a Arguments<'a>,
    pub lanes: Range<usize>,
    pub totals: &'a mut [u64],
}

impl Run<'_> {
    pub fn on(self, cpu: &Cpu) {
        cpu.vectorized(self);
    }
}

impl SimdTask for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, _: S) {
        let slots = &self.interpreter.slots;
        for first in self.lanes.clone().step_by(CHUNK) {
            let lanes = first..self.lanes.end.min(first + CHUNK);
            for (node, &result) in self.program.nodes.iter().zip(slots) {
                if first == self.lanes.start || result.stride == 1 {
                    let [a, b, c] = node.inputs;
                    let inputs = [slots[a.index()], slots[b.index()], slots[c.index()]];
                    self.step(node, result, inputs, lanes.clone());
                }
            }
        }
    }
}

impl Run<'_> {
    #[inline(always)]
    fn step(&mut self, node: &Node, result: Slot, inputs: [Slot; 3], lanes: Range<usize>) {
        let Self { program, arguments, .. } = *self;
        let width = node.lane.bytes();
        let bytes_at = |Address { stream, bytes }| {
            let start = 8 * arguments.places[usize::from(stream)] + width * lanes.start;
            let start = start.wrapping_add_signed(bytes as isize);
            start..start + width * lanes.len()
        };
        let groups = lanes.len().div_ceil(GROUP);
        let mut step = Step { scratch: self.scratch, result, inputs, groups };
        match node.operation {
            Operation::Constant(bits) => step.fill(node.lane, bits),
            Operation::Parameter(number) => step.fill(node.lane, arguments.parameters[number]),
            Operation::Counter => {
                let mut next = arguments.first.wrapping_add(lanes.start as u32);
                for lane in bytemuck::cast_slice_mut(step.bytes_mut(result, 4 * lanes.len())) {
                    *lane = next;
                    next = next.wrapping_add(1);
                }
            }
            Operation::Load(address) => step
                .bytes_mut(result, width * lanes.len())
                .copy_from_slice(&self.memory[bytes_at(address)]),
            Operation::Store(address) => {
                let source = step.spread(node.lane);
                self.memory[bytes_at(address)]
                    .copy_from_slice(step.bytes_mut(source, width * lanes.len()));
            }
            Operation::Fold(number) => {
                let total = program.totals[number];
                let mut source = result;
                match (total.fold, node.lane.is_wide()) {
                    (Fold::Count, true) => step.map(|truth: u64, _: u64| truth & 1),
                    (Fold::Count, false) => step.map(|truth: u32, _: u32| truth & 1),
                    _ => source = step.spread(node.lane),
                }
                let values = step.bytes_mut(source, width * lanes.len());
                self.totals[number] = total.merge(self.totals[number], values);
            }
            Operation::Lookup => {
                // Lanes that are not wanted hold anything.
                let word = |index: u32| program.tables.get(index as usize).copied().unwrap_or(0);
                if node.lane.is_wide() {
                    step.map(|index, _: u32| word(index));
                } else {
                    step.map(|index, _: u32| word(index) as u32);
                }
            }
            Operation::Call(function) => {
                for group in 0..groups {
                    let len = width * GROUP.min(lanes.len() - group * GROUP);
                    let [mut a, mut b] = [[0u64; GROUP]; 2];
                    for (copy, slot) in [(&mut a, inputs[0]), (&mut b, inputs[1])] {
                        let start = slot.word + group * slot.stride * GROUP * width / 8;
                        copy.copy_from_slice(&step.scratch[start..][..GROUP]);
                    }
                    let values = &mut bytemuck::bytes_of_mut(&mut a)[..len];
                    function.apply(values, bytemuck::bytes_of(&b));
                    step.bytes_mut(result, width * lanes.len())[group * GROUP * width..][..len]
                        .copy_from_slice(values);
                }
            }
            _ => step.compute(node.operation, node.lane),
        }
    }
}

/// One operation on some groups of lanes.
struct Step<'a> {
    scratch: &'a mut [u64],
    result: Slot,
    inputs: [Slot; 3],
    groups: usize,
}

/// Evaluates `$body` with `$name` as the Rust type that the list gives for `$lane`.
macro_rules! with_type {
    ($lane:expr, $name:ident => $body:expr) => {
        with_type!($lane, $name => $body, I32 i32, U32 u32, I64 i64, U64 u64, F32 f32, F64 f64)
    };
    ($lane:expr, $name:ident => $body:expr, $($variant:ident $rust:ty),+) => {
        match $lane {
            $(Lane::$variant => {
                type $name = $rust;
                $body
            })+
            lane => unreachable!("it does not take {lane:?}"),
        }
    };
}

impl Step<'_> {
    #[inline(always)]
    fn bytes_mut(&mut self, slot: Slot, len: usize) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.scratch[slot.word..])[..len]
    }

    #[inline(always)]
    fn fill(&mut self, lane: Lane, bits: u64) {
        let word = if lane.is_wide() { bits } else { bits << 32 | bits & lane.ones() };
        self.scratch[self.result.word..][..GROUP].fill(word);
    }

    /// A slot that has the first input in every group.
    #[inline(always)]
    fn spread(&mut self, lane: Lane) -> Slot {
        let source = self.inputs[0];
        if source.stride == 1 {
            return source;
        }
        let word = self.scratch[source.word];
        self.scratch[self.result.word..][..self.groups * GROUP * lane.bytes() / 8].fill(word);
        self.result
    }

    #[inline(always)]
    fn group<T: Pod>(&mut self, slot: Slot, group: usize) -> &mut [T; GROUP] {
        let words = GROUP * size_of::<T>() / 8;
        let words = &mut self.scratch[slot.word + group * slot.stride * words..][..words];
        bytemuck::from_bytes_mut(bytemuck::cast_slice_mut(words))
    }

    #[inline(always)]
    fn map_three<A: Pod, B: Pod, R: Pod>(&mut self, function: impl Fn(A, B, B) -> R) {
        for group in 0..self.groups {
            let a = *self.group::<A>(self.inputs[0], group);
            let b = *self.group::<B>(self.inputs[1], group);
            let c = *self.group::<B>(self.inputs[2], group);
            let out = self.group(self.result, group);
            for lane in 0..GROUP {
                out[lane] = function(a[lane], b[lane], c[lane]);
            }
        }
    }

    /// A function of one number ignores the second.
    #[inline(always)]
    fn map<T: Pod, R: Pod>(&mut self, function: impl Fn(T, T) -> R) {
        self.inputs[2] = self.inputs[1];
        self.map_three(
            #[inline(always)]
            |a, b, _| function(a, b),
        );
    }

    #[inline(always)]
    fn compute(&mut self, operation: Operation, lane: Lane) {
        use Binary::{Greatest, Least, ShiftRight};
        match operation {
            Operation::Binary(Least) => {
                with_type!(lane, T => self.map(|a: T, b| if a < b { a } else { b }))
            }
            Operation::Binary(Greatest) => {
                with_type!(lane, T => self.map(|a: T, b| if a > b { a } else { b }))
            }
            Operation::Compare(comparison) => with_type!(lane, T => match lane.is_wide() {
                true => self.compare::<T, i64>(comparison),
                false => self.compare::<T, i32>(comparison),
            }),
            Operation::Convert(Lane::NarrowTruth) => self.map(|truth: i32, _| i64::from(truth)),
            Operation::Convert(Lane::WideTruth) => self.map(|truth: i64, _| truth as i32),
            Operation::Convert(from) => with_type!(from, From => {
                with_type!(lane, To => self.map(|value: From, _| value as To))
            }),
            Operation::Binary(ShiftRight) if lane.is_signed() => with_type!(lane, T => {
                self.map(|a: T, count| a.wrapping_shr(count as u32))
            }, I32 i32, I64 i64),
            Operation::ShiftRight(count) if lane.is_signed() => {
                with_type!(lane, T => self.map(|a: T, _| a >> count), I32 i32, I64 i64)
            }
            _ if lane == Lane::F32 && operation != Operation::Select => self.on_floats(operation),
            _ if lane == Lane::F64 && operation != Operation::Select => self.on_doubles(operation),
            _ if lane.is_wide() => self.on_wide_bits(operation),
            _ => self.on_narrow_bits(operation),
        }
    }

    #[inline(always)]
    fn compare<T: Pod + PartialOrd, Mask: Pod + From<i8>>(&mut self, comparison: Comparison) {
        if size_of::<T>() == size_of::<Mask>() {
            let mask = |holds: bool| Mask::from(-i8::from(holds));
            match comparison {
                Comparison::Equal => self.map(|a: T, b| mask(a == b)),
                Comparison::Less => self.map(|a: T, b| mask(a < b)),
                _ => self.map(|a: T, b| mask(a <= b)),
            }
        }
    }
}

macro_rules! float_operations {
    ($($name:ident: $float:ty),*) => {$(
        #[inline(always)]
        fn $name(&mut self, operation: Operation) {
            match operation {
                Operation::Binary(Binary::Add) => self.map(|a: $float, b| a + b),
                Operation::Binary(Binary::Subtract) => self.map(|a: $float, b| a - b),
                Operation::Binary(Binary::Multiply) => self.map(|a: $float, b| a * b),
                Operation::Binary(Binary::Divide) => self.map(|a: $float, b| a / b),
                Operation::Unary(Unary::SquareRoot) => self.map(|a: $float, _| a.sqrt()),
                Operation::Unary(Unary::Floor) => self.map(|a: $float, _| a.floor()),
                Operation::Unary(Unary::Ceiling) => self.map(|a: $float, _| a.ceil()),
                Operation::Unary(Unary::Truncate) => self.map(|a: $float, _| a.trunc()),
                Operation::Unary(Unary::RoundToEven) => self.map(|a: $float, _| a.round_ties_even()),
                Operation::MultiplyAdd => self.map_three(|a: $float, b, c| a.mul_add(b, c)),
                _ => unreachable!("{operation:?} takes no floats"),
            }
        }
    )*};
}

macro_rules! bit_operations {
    ($($name:ident: $bits:ty, $twice:ty);*) => {$(
        #[inline(always)]
        fn $name(&mut self, operation: Operation) {
            use Binary::*;
            const WIDTH: u32 = <$bits>::BITS;
            let choose = |mask: $bits, a: $bits, b: $bits| a & mask | b & !mask;
            match operation {
                Operation::Binary(Add) => self.map(<$bits>::wrapping_add),
                Operation::Binary(Subtract) => self.map(<$bits>::wrapping_sub),
                Operation::Binary(Multiply) => self.map(<$bits>::wrapping_mul),
                Operation::Binary(MultiplyHigh) => {
                    self.map(|a: $bits, b| ((a as $twice * b as $twice) >> WIDTH) as $bits)
                }
                Operation::Binary(MultiplyHalves) => {
                    self.map(|a: u64, b| u64::from(a as u32) * u64::from(b as u32))
                }
                Operation::Binary(And) => self.map(|a: $bits, b| a & b),
                Operation::Binary(Or) => self.map(|a: $bits, b| a | b),
                Operation::Binary(Xor) => self.map(|a: $bits, b| a ^ b),
                Operation::Binary(AndNot) => self.map(|a: $bits, b| a & !b),
                Operation::Binary(ShiftLeft) => self.map(|a: $bits, b| a.wrapping_shl(b as u32)),
                Operation::Binary(ShiftRight) => self.map(|a: $bits, b| a.wrapping_shr(b as u32)),
                Operation::ShiftLeft(count) => self.map(|a: $bits, _| a << count),
                Operation::ShiftRight(count) => self.map(|a: $bits, _| a >> count),
                Operation::Funnel(count) => self.map(|a: $bits, b| a >> count | b << (WIDTH - count)),
                Operation::Unary(Unary::PopulationCount) => {
                    self.map(|a: $bits, _| a.count_ones() as $bits)
                }
                Operation::Unary(Unary::LeadingZeros) => {
                    self.map(|a: $bits, _| a.leading_zeros() as $bits)
                }
                Operation::Select => self.map_three(choose),
                Operation::Gate(table) => {
                    let row = |row: u8| <$bits>::from(table >> row & 1).wrapping_neg();
                    self.map_three(
                        #[inline(always)]
                        |a, b, c| {
                            let by_c = |first| choose(c, row(first + 1), row(first));
                            choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)))
                        },
                    );
                }
                _ => unreachable!("{operation:?} takes no integers"),
            }
        }
    )*};
}

impl Step<'_> {
    float_operations!(on_floats: f32, on_doubles: f64);
    bit_operations!(on_narrow_bits: u32, u64; on_wide_bits: u64, u128);
}
