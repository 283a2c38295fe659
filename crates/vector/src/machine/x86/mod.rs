//! The instructions of AVX2 and AVX-512 for each operation.

mod encode;

use asmkit::x86::InstId::{self, *};

pub use self::encode::encode;
use super::instruction::{File, Form, Id, List, Symmetry};
use crate::program::Lane::{self, *};
use crate::program::{Binary, Comparison, Node, Operation, Unary};
use crate::target::Target;

/// A look-up's result and its mask must not share a register with its indices, so it has these.
const LOOKUP_RESULT: u8 = 14;
const LOOKUP_MASK: u8 = 15;
const LOOKUP_MASK_REGISTER: u8 = 7;

/// How the operands are written. By default the result and the inputs are whole vectors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Layout {
    #[default]
    Plain,
    /// The last input is half a vector.
    FromHalf,
    /// The result is half a vector.
    ToHalf,
    /// The first input is a mask. AVX2 writes it last, and AVX-512 as a prefix.
    Masked,
    /// The same, and the other lanes become zero.
    Zeroing,
    /// The second input is a mask, and the first keeps its other lanes.
    Merging,
    /// The input holds the indices of words in the tables.
    Lookup,
}

/// The registers of each file that a function may use without saving them.
pub fn registers(target: Target, has_lookups: bool) -> [Vec<u8>; 2] {
    let is_free = |number: &u8| !has_lookups || ![LOOKUP_RESULT, LOOKUP_MASK].contains(number);
    let vectors = if target == Target::Avx512 { 0..32 } else { 0..16 };
    let masks = if has_lookups { 1..LOOKUP_MASK_REGISTER } else { 1..8 };
    [vectors.rev().filter(is_free).collect(), masks.collect()]
}

fn form(opcode: InstId) -> Form {
    Form { opcode: opcode as u32, reads_memory: true, ..Form::default() }
}

fn with_immediate(opcode: InstId, immediate: u32) -> Form {
    Form { immediate: Some(immediate as u8), ..form(opcode) }
}

fn in_registers(form: Form, layout: Layout) -> Form {
    Form { layout, reads_memory: false, ..form }
}

fn on_masks(form: Form) -> Form {
    Form { result: File::Mask, reads_memory: false, ..form }
}

/// One of the opcodes for `I32`, `U32`, `I64`, `U64`, `F32` and `F64`.
fn typed(lane: Lane, opcodes: [InstId; 6]) -> InstId {
    opcodes[lane as usize]
}

/// The instructions for one vector of a node whose inputs have its own width.
pub fn select(target: Target, list: &mut List, node: &Node, [a, b, c]: [Id; 3]) -> Id {
    let lane = node.lane;
    let shift = |opcode, count| in_registers(with_immediate(opcode, count), Layout::Plain);
    // The immediate also silences the exception for an inexact result.
    let round = |mode: u32| match target {
        Target::Avx512 => with_immediate(lane.by_width(Vrndscaleps, Vrndscalepd), mode | 8),
        _ => with_immediate(lane.by_width(Vroundps, Vroundpd), mode | 8),
    };
    let overwriting = |form, symmetry| Form { overwrites: true, symmetry, ..form };
    let form = match node.operation {
        Operation::Binary(function) => return binary(target, list, function, lane, [a, b]),
        Operation::Compare(comparison) => return compare(target, list, comparison, lane, [a, b]),
        Operation::Select => return choose(target, list, lane, [a, b, c]),
        Operation::Increment => {
            let add = Form { layout: Layout::Merging, ..form(lane.by_width(Vpaddd, Vpaddq)) };
            let one = list.splat(lane, 1);
            return list.compute(overwriting(add, Symmetry::None), &[a, b, one]);
        }
        Operation::Unary(Unary::SquareRoot) => form(lane.by_width(Vsqrtps, Vsqrtpd)),
        Operation::Unary(Unary::RoundToEven) => round(0),
        Operation::Unary(Unary::Floor) => round(1),
        Operation::Unary(Unary::Ceiling) => round(2),
        Operation::Unary(Unary::Truncate) => round(3),
        Operation::Unary(Unary::PopulationCount) => form(lane.by_width(Vpopcntd, Vpopcntq)),
        Operation::Unary(Unary::LeadingZeros) => form(lane.by_width(Vplzcntd, Vplzcntq)),
        Operation::ShiftLeft(count) => shift(lane.by_width(Vpslld, Vpsllq), count),
        Operation::ShiftRight(count) if lane.is_signed() => {
            shift(lane.by_width(Vpsrad, Vpsraq), count)
        }
        Operation::ShiftRight(count) => shift(lane.by_width(Vpsrld, Vpsrlq), count),
        // With an input in memory, it takes Life twice as long on Zen 5.
        Operation::Funnel(count) => shift(lane.by_width(Vpshrdd, Vpshrdq), count),
        Operation::Gate(table) => {
            overwriting(with_immediate(Vpternlogq, table.into()), Symmetry::Gate)
        }
        Operation::MultiplyAdd => {
            overwriting(form(lane.by_width(Vfmadd213ps, Vfmadd213pd)), Symmetry::Addend(2))
        }
        Operation::Lookup => in_registers(form(Vpgatherdd), Layout::Lookup),
        _ => form(conversion(node)),
    };
    list.compute(form, &[a, b, c][..node.inputs().len()])
}

fn conversion(node: &Node) -> InstId {
    let (Operation::Convert(from) | Operation::ConvertUnchecked(from)) = node.operation else {
        unreachable!("{node:?} is no instruction")
    };
    match (from, node.lane) {
        (F32, F64) => Vcvtps2pd,
        (F64, F32) => Vcvtpd2ps,
        (_, F32) => [Vcvtdq2ps, Vcvtudq2ps, Vcvtqq2ps, Vcvtuqq2ps][from as usize],
        (_, F64) => [Vcvtdq2pd, Vcvtudq2pd, Vcvtqq2pd, Vcvtuqq2pd][from as usize],
        (F32, to) => [Vcvttps2dq, Vcvttps2udq, Vcvttps2qq, Vcvttps2uqq][to as usize],
        (F64, to) => [Vcvttpd2dq, Vcvttpd2udq, Vcvttpd2qq, Vcvttpd2uqq][to as usize],
        (U32, _) => Vpmovzxdq,
        _ => Vpmovsxdq,
    }
}

fn binary(target: Target, list: &mut List, function: Binary, lane: Lane, [a, b]: [Id; 2]) -> Id {
    let is_mask = target == Target::Avx512 && lane.is_truth();
    let logic = |[of_avx2, of_avx512, of_masks]: [InstId; 3]| match target {
        _ if is_mask => of_masks,
        Target::Avx512 => of_avx512,
        _ => of_avx2,
    };
    let opcode = match function {
        Binary::Add => typed(lane, [Vpaddd, Vpaddd, Vpaddq, Vpaddq, Vaddps, Vaddpd]),
        Binary::Subtract => typed(lane, [Vpsubd, Vpsubd, Vpsubq, Vpsubq, Vsubps, Vsubpd]),
        Binary::Multiply => typed(lane, [Vpmulld, Vpmulld, Vpmullq, Vpmullq, Vmulps, Vmulpd]),
        Binary::MultiplyHigh => return multiply_high(target, list, [a, b]),
        Binary::MultiplyHalves => Vpmuludq,
        Binary::Divide => lane.by_width(Vdivps, Vdivpd),
        Binary::And => logic([Vpand, Vpandq, Kandw]),
        Binary::Or => logic([Vpor, Vporq, Korw]),
        Binary::Xor => logic([Vpxor, Vpxorq, Kxorw]),
        Binary::AndNot => logic([Vpandn, Vpandnq, Kandnw]),
        Binary::Least => typed(lane, [Vpminsd, Vpminud, Vpminsq, Vpminuq, Vminps, Vminpd]),
        Binary::Greatest => typed(lane, [Vpmaxsd, Vpmaxud, Vpmaxsq, Vpmaxuq, Vmaxps, Vmaxpd]),
        Binary::ShiftLeft => lane.by_width(Vpsllvd, Vpsllvq),
        Binary::ShiftRight if lane.is_signed() => lane.by_width(Vpsravd, Vpsravq),
        Binary::ShiftRight => lane.by_width(Vpsrlvd, Vpsrlvq),
    };
    let symmetry = if function.commutes(lane) { Symmetry::Commutes } else { Symmetry::None };
    let form = Form { symmetry, ..form(opcode) };
    // The processor inverts the first input.
    let inputs = if function == Binary::AndNot { [b, a] } else { [a, b] };
    list.compute(if is_mask { on_masks(form) } else { form }, &inputs)
}

/// The even lanes and the odd ones are multiplied apart.
fn multiply_high(target: Target, list: &mut List, inputs: [Id; 2]) -> Id {
    let odd_lanes = with_immediate(Vpshufd, 0xf5);
    let odd = inputs.map(|id| match list.words_of(id) {
        Some(_) => id,
        _ => list.compute(odd_lanes, &[id]),
    });
    let [even, odd] =
        [inputs, odd].map(|pair| binary(target, list, Binary::MultiplyHalves, U64, pair));
    if target == Target::Avx512 {
        return permute(list, [even, odd], |lane| lane % 2 * 16 + (lane | 1));
    }
    let even = list.compute(odd_lanes, &[even]);
    list.compute(with_immediate(Vpblendd, 0xaa), &[even, odd])
}

/// For each narrow lane, the one that `source` numbers among the 32 of two AVX-512 vectors.
fn permute(list: &mut List, [first, second]: [Id; 2], source: fn(u32) -> u32) -> Id {
    let sources: [u32; 16] = std::array::from_fn(|lane| source(lane as u32));
    let sources = list.constant(bytemuck::cast(sources));
    list.compute(Form { overwrites: true, ..form(Vpermt2d) }, &[first, sources, second])
}

fn compare(
    target: Target,
    list: &mut List,
    comparison: Comparison,
    lane: Lane,
    [a, b]: [Id; 2],
) -> Id {
    let (predicate, symmetry) = match comparison {
        Comparison::Equal => (0, Symmetry::Commutes),
        Comparison::Less => (1, Symmetry::None),
        _ => (2, Symmetry::None),
    };
    let opcode = typed(lane, [Vpcmpd, Vpcmpud, Vpcmpq, Vpcmpuq, Vcmpps, Vcmppd]);
    let general = Form { symmetry, ..with_immediate(opcode, predicate) };
    match comparison {
        _ if target == Target::Avx512 => {
            list.compute(Form { result: File::Mask, ..general }, &[a, b])
        }
        _ if lane.is_float() => list.compute(general, &[a, b]),
        Comparison::Equal => {
            list.compute(Form { symmetry, ..form(lane.by_width(Vpcmpeqd, Vpcmpeqq)) }, &[a, b])
        }
        _ => list.compute(form(lane.by_width(Vpcmpgtd, Vpcmpgtq)), &[b, a]),
    }
}

fn choose(target: Target, list: &mut List, lane: Lane, [mask, then, otherwise]: [Id; 3]) -> Id {
    let masked = |narrow, wide, layout| Form { layout, ..form(lane.by_width(narrow, wide)) };
    let [then_is, otherwise_is] = [then, otherwise]
        .map(|id| [0, u64::MAX].into_iter().find(|&word| list.is_constant(id, word)));
    match (target, then_is, otherwise_is) {
        (Target::Avx512, _, Some(0)) => {
            list.compute(masked(Vmovdqu32, Vmovdqu64, Layout::Zeroing), &[mask, then])
        }
        (Target::Avx512, ..) => {
            list.compute(masked(Vpblendmd, Vpblendmq, Layout::Masked), &[mask, otherwise, then])
        }
        (_, Some(u64::MAX), Some(0)) => mask,
        (_, _, Some(0)) => binary(target, list, Binary::And, U64, [mask, then]),
        (_, Some(0), _) => binary(target, list, Binary::AndNot, U64, [otherwise, mask]),
        (_, Some(u64::MAX), _) => binary(target, list, Binary::Or, U64, [mask, otherwise]),
        _ => list.compute(masked(Vblendvps, Vblendvpd, Layout::Masked), &[mask, otherwise, then]),
    }
}

/// The two vectors of a wide node, from one of its narrow input.
pub fn widen(target: Target, list: &mut List, node: &Node, input: Id) -> [Id; 2] {
    if target == Target::Avx512 && node.lane.is_truth() {
        return [input, list.compute(on_masks(with_immediate(Kshiftrw, 8)), &[input])];
    }
    let extract = if target == Target::Avx512 { Vextracti64x4 } else { Vextracti128 };
    let upper = list.compute(in_registers(with_immediate(extract, 1), Layout::ToHalf), &[input]);
    let form = match node.operation {
        Operation::Lookup => in_registers(form(Vpgatherdq), Layout::Lookup),
        _ => in_registers(form(conversion(node)), Layout::FromHalf),
    };
    [input, upper].map(|half| list.compute(form, &[half]))
}

/// One vector of a narrow node, from two of its wide input.
pub fn narrow(target: Target, list: &mut List, node: &Node, [low, high]: [Id; 2]) -> Id {
    let is_avx512 = target == Target::Avx512;
    match node.operation {
        Operation::Convert(WideTruth) if is_avx512 => {
            list.compute(on_masks(form(Kunpckbw)), &[high, low])
        }
        Operation::Convert(U64) if node.lane == U32 && is_avx512 => {
            permute(list, [low, high], |lane| 2 * lane)
        }
        Operation::Convert(U64 | WideTruth) if !node.lane.is_float() => {
            let even_lanes = list.compute(with_immediate(Vshufps, 0x88), &[low, high]);
            list.compute(with_immediate(Vpermq, 0xd8), &[even_lanes])
        }
        _ => {
            let form = in_registers(form(conversion(node)), Layout::ToHalf);
            let halves = [low, high].map(|whole| list.compute(form, &[whole]));
            let insert = if is_avx512 { Vinserti64x4 } else { Vinserti128 };
            list.compute(in_registers(with_immediate(insert, 1), Layout::FromHalf), &halves)
        }
    }
}
