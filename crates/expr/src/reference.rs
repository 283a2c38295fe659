//! What each operator means, including the cases that C leaves undefined.

use std::cmp::Ordering;

use crate::format::{Grid, Rounding};
use crate::operator::{Arithmetic, Comparison, Node, Operator, Unary};
use crate::value::{DOUBLE_NAN, FLOAT_NAN, Type, Value};

/// The value of `node`, given its operands' values and the bits of the columns and tables.
pub fn apply(
    node: &Node,
    operand: impl Fn(usize) -> Value,
    columns: &[u64],
    tables: &[u64],
) -> Value {
    let ty = node.ty;
    match node.operator {
        Operator::Input => ty.value(columns[0]),
        Operator::Column(column) | Operator::Parameter(column) => ty.value(columns[column]),
        Operator::Lookup(table) => ty.value(table.entry(tables, operand(0).bits as u32)),
        Operator::Constant(bits) => ty.value(bits),
        Operator::Arithmetic(operation) if ty.is_float() => {
            rounded(ty, float_arithmetic(operation, operand(0).to_f64(), operand(1).to_f64()))
        }
        Operator::Arithmetic(operation) => {
            ty.value(integer_arithmetic(operation, operand(0).integer(), operand(1).integer(), ty)
                as u64)
        }
        Operator::Compare(comparison) => {
            ty.value(compare(comparison, operand(0), operand(1)).into())
        }
        Operator::Select => operand(if operand(0).bits != 0 { 1 } else { 2 }),
        Operator::Negate => ty.value(operand(0).bits ^ ty.sign_bit()),
        Operator::Unary(function) => unary(function, operand(0)),
        Operator::MultiplyAdd => {
            let [a, b, c] = [0, 1, 2].map(|place| operand(place).to_f64());
            let in_floats = || (a as f32).mul_add(b as f32, c as f32).into();
            rounded(ty, if ty == Type::F32 { in_floats() } else { a.mul_add(b, c) })
        }
        Operator::Call(routine) => {
            let (of_floats, of_doubles) =
                routine.on_cpu.expect("only a GPU is given CUDA's functions");
            let (a, b) = (operand(0), operand(routine.arity - 1));
            // Going through a double would quieten a signalling NaN, which `powf` can tell.
            let in_floats =
                || of_floats(f32::from_bits(a.bits as u32), f32::from_bits(b.bits as u32)).into();
            rounded(
                ty,
                if ty == Type::F32 { in_floats() } else { of_doubles(a.to_f64(), b.to_f64()) },
            )
        }
        Operator::Convert => convert(operand(0), ty),
        Operator::FromBits | Operator::RawBits => ty.value(operand(0).bits),
        Operator::ToBits => ty.value(rounded(operand(0).ty, operand(0).to_f64()).bits),
        Operator::Narrow(format) => {
            rounded(ty, Grid::of(ty, Some(format)).round(operand(0).to_f64(), Rounding::Nearest))
        }
        Operator::Widen(format) => ty.value(format.widen(operand(0).bits as u32).into()),
        Operator::Bound(bounding) => {
            let [a, b, c] = [0, 1, 2].map(|place| operand(place.min(node.operands.len() - 1)));
            rounded(ty, bounding.apply(a.to_f64(), b.to_f64(), c.to_f64()))
        }
    }
}

fn unary(function: Unary, value: Value) -> Value {
    let ty = value.ty;
    let number = value.to_f64();
    match function {
        Unary::Absolute => ty.value(value.bits & !ty.sign_bit()),
        Unary::SquareRoot => rounded(ty, number.sqrt()),
        Unary::Floor => rounded(ty, number.floor()),
        Unary::Ceiling => rounded(ty, number.ceil()),
        Unary::Truncate => rounded(ty, number.trunc()),
        Unary::Round => rounded(ty, number.round()),
        Unary::RoundToEven => rounded(ty, number.round_ties_even()),
        Unary::PopulationCount => ty.value(value.bits.count_ones().into()),
        Unary::LeadingZeros => ty.value((value.bits.leading_zeros() + ty.width() - 64).into()),
        Unary::TrailingZeros => ty.value(value.bits.trailing_zeros().min(ty.width()).into()),
    }
}

/// A double has over twice a float's digits, so rounding to it first changes no float result.
fn float_arithmetic(operation: Arithmetic, a: f64, b: f64) -> f64 {
    match operation {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a * b,
        Arithmetic::Divide => a / b,
        _ => unreachable!("{operation:?} takes integers"),
    }
}

/// The exact result, which the caller wraps to the type.
fn integer_arithmetic(operation: Arithmetic, a: i128, b: i128, ty: Type) -> i128 {
    let shift = b.rem_euclid(ty.width().into());
    match operation {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a.wrapping_mul(b),
        Arithmetic::Divide => a.checked_div(b).unwrap_or(-1),
        Arithmetic::Remainder => a.checked_rem(b).unwrap_or(a),
        Arithmetic::And => a & b,
        Arithmetic::Or => a | b,
        Arithmetic::Xor => a ^ b,
        Arithmetic::ShiftLeft => a << shift,
        Arithmetic::ShiftRight => a >> shift,
    }
}

fn compare(comparison: Comparison, a: Value, b: Value) -> bool {
    let order = if a.ty.is_float() {
        a.to_f64().partial_cmp(&b.to_f64())
    } else {
        Some(a.integer().cmp(&b.integer()))
    };
    match comparison {
        Comparison::Equal => order == Some(Ordering::Equal),
        Comparison::NotEqual => order != Some(Ordering::Equal),
        Comparison::Less => order == Some(Ordering::Less),
        Comparison::LessOrEqual => order.is_some_and(Ordering::is_le),
    }
}

fn convert(value: Value, to: Type) -> Value {
    match (value.ty.is_float(), to) {
        (false, Type::F32) => Value::float(value.integer() as f32),
        (_, Type::F32 | Type::F64) => rounded(to, value.to_f64()),
        (false, _) => to.value(value.integer() as u64),
        (true, _) => {
            let least = if to.is_signed_integer() { -i128::from(to.sign_bit()) } else { 0 };
            let greatest = least + (1 << to.width()) - 1;
            to.value((value.to_f64() as i128).clamp(least, greatest) as u64)
        }
    }
}

fn rounded(ty: Type, number: f64) -> Value {
    match (ty, number.is_nan()) {
        (Type::F32, true) => ty.value(FLOAT_NAN.into()),
        (Type::F32, false) => Value::float(number as f32),
        (_, true) => ty.value(DOUBLE_NAN),
        (_, false) => Value::double(number),
    }
}
