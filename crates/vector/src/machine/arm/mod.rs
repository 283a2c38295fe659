//! The instructions of NEON for each operation.

mod encode;

use asmkit::aarch64::InstId::{self, *};

pub use self::encode::encode;
use super::instruction::{Form, Id, List};
use crate::program::Lane::{self, *};
use crate::program::{Binary, Comparison, Node, Operation, Unary};
use crate::target::Target;

/// A look-up fills this register lane by lane, since its result may replace its indices.
const LOOKUP_RESULT: u8 = 31;

/// How the lanes of the operands are arranged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Layout {
    #[default]
    Bytes,
    Narrow,
    Wide,
    /// The same for a rounding, a root or a conversion.
    OneDouble,
    /// A wide result from the lower half of narrow inputs, or from the upper.
    FromLower,
    FromUpper,
    /// A wide last input goes to the lower half of a narrow result, or to the upper.
    ToLower,
    ToUpper,
    /// The input numbers words of the tables, from this lane on, for a narrow or a wide result.
    Lookup {
        first: u8,
        is_wide: bool,
    },
}

/// The registers of each file that a function may use without saving them.
pub fn registers(_: Target, has_lookups: bool) -> [Vec<u8>; 2] {
    let vectors = (0..8).chain(16..32).filter(|&number| !has_lookups || number != LOOKUP_RESULT);
    [vectors.rev().collect(), Vec::new()]
}

fn form(opcode: InstId, layout: Layout) -> Form {
    Form { opcode: opcode as u32, layout, ..Form::default() }
}

fn on_lanes(opcode: InstId, lane: Lane) -> Form {
    form(opcode, lane.by_width(Layout::Narrow, Layout::Wide))
}

fn on_one_float(opcode: InstId, lane: Lane) -> Form {
    form(opcode, lane.by_width(Layout::Narrow, Layout::OneDouble))
}

fn overwriting(form: Form) -> Form {
    Form { overwrites: true, ..form }
}

/// One of the opcodes for signed integers, unsigned ones and floats.
fn typed(lane: Lane, [signed, unsigned, float]: [InstId; 3]) -> Form {
    let of_integers = if lane.is_signed() { signed } else { unsigned };
    on_lanes(if lane.is_float() { float } else { of_integers }, lane)
}

/// The instructions for one vector of a node whose inputs have its own width.
pub fn select(_: Target, list: &mut List, node: &Node, [a, b, c]: [Id; 3]) -> Id {
    let lane = node.lane;
    let shift =
        |opcode, count: u32| Form { immediate: Some(count as u8), ..on_lanes(opcode, lane) };
    let (form, inputs) = match node.operation {
        Operation::Binary(function) => return binary(list, function, lane, [a, b]),
        Operation::Compare(Comparison::Equal) => {
            (typed(lane, [Cmeq_v, Cmeq_v, Fcmeq_v]), &[a, b][..])
        }
        Operation::Compare(Comparison::Less) => {
            (typed(lane, [Cmgt_v, Cmhi_v, Fcmgt_v]), &[b, a][..])
        }
        Operation::Compare(_) => (on_lanes(Fcmge_v, lane), &[b, a][..]),
        Operation::Select if list.is_constant(c, 0) && list.is_constant(b, u64::MAX) => return a,
        Operation::Select if list.is_constant(c, 0) => (form(And_v, Layout::Bytes), &[a, b][..]),
        Operation::Select if list.is_constant(b, 0) => (form(Bic_v, Layout::Bytes), &[c, a][..]),
        Operation::Select => (overwriting(form(Bsl_v, Layout::Bytes)), &[a, b, c][..]),
        Operation::MultiplyAdd => (overwriting(on_lanes(Fmla_v, lane)), &[c, a, b][..]),
        Operation::Unary(function) => {
            let opcode = match function {
                Unary::SquareRoot => Fsqrt_v,
                Unary::Floor => Frintm_v,
                Unary::Ceiling => Frintp_v,
                Unary::Truncate => Frintz_v,
                _ => Frintn_v,
            };
            (on_one_float(opcode, lane), &[a][..])
        }
        Operation::ShiftLeft(count) => (shift(Shl_v, count), &[a][..]),
        Operation::ShiftRight(count) => {
            (shift(if lane.is_signed() { Sshr_v } else { Ushr_v }, count), &[a][..])
        }
        Operation::Convert(from) if from.is_float() => {
            (on_one_float(if lane.is_signed() { Fcvtzs_v } else { Fcvtzu_v }, lane), &[a][..])
        }
        Operation::Convert(from) => {
            (on_one_float(if from.is_signed() { Scvtf_v } else { Ucvtf_v }, lane), &[a][..])
        }
        Operation::Lookup => (form(Ins_v, Layout::Lookup { first: 0, is_wide: false }), &[a][..]),
        _ => unreachable!("{node:?} is no instruction"),
    };
    list.compute(form, inputs)
}

fn binary(list: &mut List, function: Binary, lane: Lane, mut inputs: [Id; 2]) -> Id {
    let form = match function {
        Binary::Add => typed(lane, [Add_v, Add_v, Fadd_v]),
        Binary::Subtract => typed(lane, [Sub_v, Sub_v, Fsub_v]),
        Binary::Multiply => typed(lane, [Mul_v, Mul_v, Fmul_v]),
        Binary::MultiplyHigh => {
            inputs = [(Umull_v, Layout::FromLower), (Umull2_v, Layout::FromUpper)]
                .map(|(opcode, layout)| list.compute(form(opcode, layout), &inputs));
            form(Uzp2_v, Layout::Narrow)
        }
        Binary::MultiplyHalves => {
            inputs = inputs.map(|id| match list.words_of(id) {
                Some(words) => list.splat(U32, words[0] & U32.ones()),
                _ => list.compute(form(Xtn_v, Layout::ToLower), &[id]),
            });
            form(Umull_v, Layout::FromLower)
        }
        Binary::Divide => on_lanes(Fdiv_v, lane),
        Binary::And => form(And_v, Layout::Bytes),
        Binary::Or => form(Orr_v, Layout::Bytes),
        Binary::Xor => form(Eor_v, Layout::Bytes),
        Binary::AndNot => form(Bic_v, Layout::Bytes),
        Binary::Least => on_lanes(if lane.is_signed() { Smin_v } else { Umin_v }, lane),
        Binary::Greatest => on_lanes(if lane.is_signed() { Smax_v } else { Umax_v }, lane),
        Binary::ShiftLeft => on_lanes(Ushl_v, lane),
        // A negative count shifts to the right.
        Binary::ShiftRight => {
            inputs[1] = list.compute(on_lanes(Neg_v, lane), &inputs[1..]);
            on_lanes(if lane.is_signed() { Sshl_v } else { Ushl_v }, lane)
        }
    };
    list.compute(form, &inputs)
}

/// The two vectors of a wide node, from one of its narrow input.
pub fn widen(_: Target, list: &mut List, node: &Node, input: Id) -> [Id; 2] {
    let halves = |lower, upper| [form(lower, Layout::FromLower), form(upper, Layout::FromUpper)];
    let forms = match node.operation {
        Operation::Lookup => {
            [0, 2].map(|first| form(Ins_v, Layout::Lookup { first, is_wide: true }))
        }
        Operation::Convert(F32) => halves(Fcvtl_v, Fcvtl2_v),
        Operation::Convert(U32) => halves(Uxtl_v, Uxtl2_v),
        _ => halves(Sxtl_v, Sxtl2_v),
    };
    forms.map(|form| list.compute(form, &[input]))
}

/// One vector of a narrow node, from two of its wide input.
pub fn narrow(_: Target, list: &mut List, node: &Node, [low, high]: [Id; 2]) -> Id {
    if node.lane != F32 {
        return list.compute(form(Uzp1_v, Layout::Narrow), &[low, high]);
    }
    let lower = list.compute(form(Fcvtn_v, Layout::ToLower), &[low]);
    list.compute(overwriting(form(Fcvtn2_v, Layout::ToUpper)), &[lower, high])
}
