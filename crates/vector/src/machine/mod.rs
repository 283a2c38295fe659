//! A program as machine code: one loop, each round of which takes a few vectors of lanes.
//!
//! `select` chooses the instructions with the back end's help, `registers` places their values, and
//! the back end has asmkit encode them.

#[cfg_attr(target_arch = "x86_64", path = "x86/mod.rs")]
#[cfg_attr(not(target_arch = "x86_64"), path = "arm/mod.rs")]
mod backend;
mod executable;
mod instruction;
mod registers;
mod select;

use std::sync::{Arc, OnceLock};

use memmap2::Mmap;
use statemill_runtime::simd::InstructionSet;
use statemill_runtime::{Error, Result};

use self::executable::Entry;
use self::instruction::{Base, Call, Loop};
use self::registers::Allocation;
use self::select::{Frame, Reach, Selection};
use crate::program::{Arguments, Lane, Operation, Program, STREAMS, Total};
use crate::target::Target;

/// A round has as many parts as keep it within this many instructions, up to four. The processor
/// caches that much code already decoded.
const UNROLLED_INSTRUCTIONS: usize = 640;
const MAX_COPIES: usize = 4;
/// Code starts on a line of the cache.
const LINE_BYTES: usize = 64;

/// Whether there is a generator for `set`, and the system lets its code run.
pub fn can_generate(set: InstructionSet) -> bool {
    static IS_ALLOWED: OnceLock<bool> = OnceLock::new();
    Target::of(set).is_some() && *IS_ALLOWED.get_or_init(|| executable::map(&[0]).is_ok())
}

/// A program's machine code.
pub struct Code {
    /// The constants, and then the instructions from `entry` on.
    memory: Mmap,
    entry: usize,
    frame: Frame,
    frame_bytes: usize,
    reaches: [Reach; STREAMS],
    /// The number and the lane of each parameter that is read.
    parameters: Vec<(usize, Lane)>,
    has_counter: bool,
    totals: Vec<Total>,
    tables: Arc<Vec<u64>>,
    /// The instructions hold their addresses.
    _calls: Vec<Call>,
}

impl Code {
    /// Code for `set` whose rounds take one vector of the program's narrowest lanes.
    pub fn new(program: &Program, set: InstructionSet) -> Result<Self> {
        Self::with_copies(program, set, 1)
    }

    /// The same with longer rounds, if the program is small enough to gain by them.
    pub fn unrolled(program: &Program, set: InstructionSet) -> Result<Self> {
        Self::with_copies(program, set, MAX_COPIES)
    }

    fn with_copies(program: &Program, set: InstructionSet, most_copies: usize) -> Result<Self> {
        let target = Target::of(set).filter(|_| InstructionSet::available().contains(&set));
        let target =
            target.ok_or_else(|| failure(format_args!("there is no generator for {set}")))?;
        if i32::try_from(program.tables.len()).is_err() {
            return Err(failure("its tables are too large"));
        }
        let parameters =
            Vec::from_iter(program.nodes.iter().filter_map(|node| match node.operation {
                Operation::Parameter(number) => Some((number, node.lane)),
                _ => None,
            }));
        let step_parameter = parameters.iter().map(|&(number, _)| number + 1).max().unwrap_or(0);
        let has_counter = program.nodes.iter().any(|node| node.operation == Operation::Counter);
        let program = program.for_target(target, step_parameter);
        let has_lookups = program.nodes.iter().any(|node| node.operation == Operation::Lookup);
        let free = backend::registers(target, has_lookups);
        let narrowest = program.nodes.iter().map(|node| node.lane.bytes()).min().unwrap_or(8);
        let copies = copies(&program, narrowest, free[0].len()).min(most_copies);
        let frame = Frame {
            vector_bytes: target.vector_bytes(),
            lanes: copies * target.vector_bytes() / narrowest,
            parameters: step_parameter + 1,
            kept: program.totals.len() + 1,
        };
        let Selection { list, reaches, calls, frame_bytes, .. } =
            Selection::new(&program, target, frame);
        let Allocation { before, round, after, frame_bytes } =
            registers::allocate(&list, free, frame_bytes);
        let strides = reaches.each_ref().map(|reach| 8 * reach.stride);
        let code = backend::encode(target, &Loop { before, round, after, strides, calls: &calls });

        let constants = list.constants.iter().map(|words| &words[..frame.vector_bytes / 8]);
        let mut bytes = Vec::from_iter(constants.flat_map(bytemuck::cast_slice).copied());
        let entry = bytes.len().next_multiple_of(LINE_BYTES);
        bytes.resize(entry, 0);
        bytes.extend(code.map_err(failure)?);
        Ok(Self {
            memory: executable::map(&bytes).map_err(failure)?,
            entry,
            frame,
            frame_bytes,
            reaches,
            parameters,
            has_counter,
            totals: program.totals,
            tables: program.tables,
            _calls: calls,
        })
    }

    /// The words that a run needs for itself. They should start on a line of the cache.
    pub fn frame_len(&self) -> usize {
        self.frame_bytes / 8
    }

    /// The lanes of as many whole rounds as `lanes` fill.
    pub(crate) fn whole_rounds(&self, lanes: usize) -> usize {
        lanes & !(self.frame.lanes - 1)
    }

    /// Runs whole rounds until the lanes are done, and takes them into the `totals`.
    #[inline(always)]
    pub fn run(
        &self,
        memory: &mut [u64],
        frame: &mut [u64],
        arguments: &Arguments,
        totals: &mut [u64],
    ) {
        let Some(last_lane) = arguments.lanes.checked_sub(1) else { return };
        let rounds = (last_lane >> self.frame.lanes.trailing_zeros()) + 1;
        assert!(rounds >> 32 == 0 && frame.len() >= self.frame_len());
        if self.has_counter || !self.parameters.is_empty() || !self.totals.is_empty() {
            self.prepare(bytemuck::cast_slice_mut(frame), arguments);
        }
        let mut registers = [0; Base::COUNT];
        let start = memory.as_mut_ptr().expose_provenance();
        for (stream, Reach { words, stride }) in self.reaches.iter().enumerate() {
            let place = arguments.places[stream];
            assert!(place <= memory.len() && place as isize + words.start >= 0);
            assert!(place + (rounds - 1) * stride + words.end as usize <= memory.len());
            registers[stream] = start + 8 * place;
        }
        registers[Base::FRAME.0] = frame.as_mut_ptr().expose_provenance();
        registers[Base::CONSTANTS.0] = self.memory.as_ptr().expose_provenance();
        registers[Base::TABLES.0] = self.tables.as_ptr().expose_provenance();
        registers[Base::ROUNDS.0] = rounds;
        // SAFETY: the memory holds a function of this type, for an instruction set that the processor
        // has. Its reaches were taken from its own instructions, and lie within `memory`. The frame is
        // long enough, and the builder keeps every look-up within the tables.
        unsafe {
            std::mem::transmute::<*const u8, Entry>(self.memory.as_ptr().add(self.entry))(
                &registers,
            );
        }
        for (number, (bits, total)) in totals.iter_mut().zip(&self.totals).enumerate() {
            let lanes = &bytemuck::cast_slice(frame)[self.frame.kept(number)..];
            *bits = total.merge(*bits, &lanes[..self.frame.lanes * total.lane.bytes()]);
        }
    }

    /// Writes the parameters, the totals of no lanes, and the counter with its step.
    fn prepare(&self, bytes: &mut [u8], arguments: &Arguments) {
        let frame = self.frame;
        let mut fill = |start: usize, len: usize, lane: Lane, bits: u64| {
            let word = lane.by_width(bits << 32 | bits & lane.ones(), bits);
            bytemuck::cast_slice_mut(&mut bytes[start..][..len]).fill(word);
        };
        for &(number, lane) in &self.parameters {
            fill(frame.parameter(number), frame.vector_bytes, lane, arguments.parameters[number]);
        }
        for (number, total) in self.totals.iter().enumerate() {
            fill(frame.kept(number), frame.lanes * total.lane.bytes(), total.lane, total.start());
        }
        if self.has_counter {
            let step = frame.parameter(frame.parameters - 1);
            fill(step, frame.vector_bytes, Lane::U32, frame.lanes as u64);
            let counters = &mut bytes[frame.kept(self.totals.len())..][..4 * frame.lanes];
            for (lane, counter) in bytemuck::cast_slice_mut(counters).iter_mut().enumerate() {
                *counter = arguments.first.wrapping_add(lane as u32);
            }
        }
    }
}

fn failure(reason: impl std::fmt::Display) -> Error {
    Error::system(format!("cannot generate machine code: {reason}"))
}

/// How many vectors of its narrowest lanes a round of `program` should take.
fn copies(program: &Program, narrowest: usize, registers: usize) -> usize {
    // Around a call everything goes to memory anyway, and a longer round makes fewer calls.
    if program.nodes.iter().any(|node| matches!(node.operation, Operation::Call(_))) {
        return MAX_COPIES;
    }
    let parts = |index: usize| match program.nodes[index].operation {
        Operation::Constant(_) | Operation::Parameter(_) | Operation::Recall(_) => 0,
        _ => program.nodes[index].lane.bytes() / narrowest,
    };
    let mut ending = vec![0; program.nodes.len()];
    let (mut alive, mut pressure, mut instructions) = (0, 1, 1);
    for (index, last_use) in program.last_uses().into_iter().enumerate() {
        ending[last_use] += parts(index);
        alive = alive + parts(index) - ending[index];
        pressure = pressure.max(alive);
        instructions += parts(index);
    }
    // A few spills cost less than waiting for one long chain of results.
    let fitting = 3 * registers / (2 * pressure);
    1 << fitting.min(UNROLLED_INSTRUCTIONS / instructions).clamp(1, MAX_COPIES).ilog2()
}
