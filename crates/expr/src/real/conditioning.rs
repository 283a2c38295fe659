//! Expressions whose error in doubles has one relative bound for all inputs.

use crate::bounding::LIBRARY_ERROR;
use crate::tree::{Arithmetic, Expression, Operator, Unary};
use crate::value::Type;

/// No product of factors whose exponents add up to less overflows or underflows.
const SAFE_EXPONENTS: u32 = 1000;
/// The exponents of floats and integers reach this far from 0.
const FLOAT_EXPONENTS: u32 = 150;
/// A sum's exponent is at most this far past those of its terms.
const CANCELLED_DIGITS: u32 = f64::MANTISSA_DIGITS;

/// Whether doubles compute `expression` to some dozens of their ULP at every input, as they do
/// unless something cancels, or a function magnifies the error of its argument.
pub fn is_well_conditioned(expression: &Expression) -> bool {
    let nodes = &expression.nodes;
    let mut is_exact: Vec<bool> = Vec::new();
    for node in nodes {
        is_exact.push(!node.is_real() && node.operands.iter().all(|&id| is_exact[id]));
    }
    let constants = Vec::from_iter(nodes.iter().map(|node| match node.operator {
        Operator::Constant(bits) => Some(node.ty.value(bits).to_f64()),
        _ => None,
    }));
    is_exact[expression.outputs[0]] || relative_error(expression, &is_exact, &constants).is_some()
}

/// A bound on the relative error of `expression`, if it has one.
///
/// That is so for roots, products and quotients of exact numbers and their sums, and for one library
/// function of exact numbers. What overflows or underflows there does so in any narrower format.
pub fn relative_error(
    expression: &Expression,
    is_exact: &[bool],
    constants: &[Option<f64>],
) -> Option<f64> {
    let nodes = &expression.nodes;
    let root = &nodes[expression.outputs[0]];
    if matches!(root.operator, Operator::Call(_)) && root.operands.iter().all(|&id| is_exact[id]) {
        return Some(LIBRARY_ERROR + 2.0 * f64::EPSILON);
    }
    // For each node, how far its exponent may be from 0, and the roundings behind it.
    let mut all: Vec<Option<[u32; 2]>> = Vec::new();
    for (id, node) in nodes.iter().enumerate() {
        let combined = |more: u32| {
            let mut operands = node.operands.iter().map(|&id| all[id]);
            operands.try_fold([more, 1], |[reach, roundings], operand| {
                operand.map(|operand| [reach + operand[0], roundings + operand[1]])
            })
        };
        let is_widened =
            node.operator == Operator::Convert && nodes[node.operands[0]].ty != Type::F64;
        let found = match (node.operator, constants[id]) {
            (_, Some(constant)) => {
                constant.is_normal().then(|| [constant.abs().log2().abs() as u32 + 1, 1])
            }
            _ if is_widened && is_exact[id] => Some([FLOAT_EXPONENTS, 0]),
            _ if node.ty != Type::F64 => None,
            (Operator::Negate | Operator::Unary(Unary::Absolute), _) => combined(0),
            (Operator::Arithmetic(Arithmetic::Multiply | Arithmetic::Divide), _) => combined(0),
            (Operator::Arithmetic(_), _) if node.operands.iter().all(|&id| is_exact[id]) => {
                combined(CANCELLED_DIGITS)
            }
            (Operator::Unary(Unary::SquareRoot), _) => combined(0),
            _ => None,
        };
        all.push(found.filter(|&[reach, roundings]| reach.max(roundings) < SAFE_EXPONENTS));
    }
    let [_, roundings] = all[expression.outputs[0]]?;
    Some(f64::from(roundings + 2) * f64::EPSILON)
}
