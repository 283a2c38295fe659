//! Expressions as CUDA C. The text is printed from the tree, so none of a user's text reaches it.

use statemill_runtime::gpu::Source;

use crate::reference::{DOUBLE_NAN, FLOAT_NAN};
use crate::tree::{Arithmetic, Comparison, Expression, Node, Operator};
use crate::value::Type;

/// Gives `source` a header `"function.cuh"` with `Output evaluate(u32 x)`.
pub fn add_function(source: Source, expression: &Expression) -> Source {
    let statements: String = (expression.nodes.iter().enumerate())
        .map(|(id, node)| {
            format!("    const {} v{id} = {};\n", type_name(node.ty), operation(node))
        })
        .collect();
    let function = format!(
        "#pragma once\n#include \"operators.cuh\"\nusing Output = {};\n\
         __device__ inline Output evaluate(u32 x) {{\n{statements}    return v{};\n}}\n",
        type_name(Type::of(expression)),
        expression.nodes.len() - 1,
    );
    source
        .constant("u32 FLOAT_NAN", format_args!("{FLOAT_NAN:#x}"))
        .constant("u64 DOUBLE_NAN", format_args!("{DOUBLE_NAN:#x}"))
        .header("operators.cuh", include_str!("operators.cuh"))
        .header("function.cuh", function)
}

/// Roughly how many instructions one evaluation takes.
pub fn cost(expression: &Expression) -> u64 {
    let cost = |node: &Node| match node.operator {
        Operator::Input | Operator::Constant(_) | Operator::FromBits => 0,
        Operator::Arithmetic(Arithmetic::Divide | Arithmetic::Remainder) => {
            20 * u64::from(node.ty.width() / 32).pow(2)
        }
        _ => u64::from(node.ty.width() / 32),
    };
    expression.nodes.iter().map(cost).sum()
}

fn type_name(ty: Type) -> &'static str {
    ["i32", "u32", "i64", "u64", "float", "double"][ty as usize]
}

fn operation(node: &Node) -> String {
    let ty = type_name(node.ty);
    let operands: Vec<_> = node.operands.iter().map(|id| format!("v{id}")).collect();
    let function = match node.operator {
        Operator::Input => return "x".into(),
        Operator::Constant(bits) => return format!("from_bits<{ty}>({bits:#x}u)"),
        Operator::Select => return format!("{} ? {} : {}", operands[0], operands[1], operands[2]),
        Operator::Compare(Comparison::Equal) => return operands.join(" == "),
        Operator::Compare(Comparison::NotEqual) => return operands.join(" != "),
        Operator::Compare(Comparison::Less) => return operands.join(" < "),
        Operator::Compare(Comparison::LessOrEqual) => return operands.join(" <= "),
        Operator::Arithmetic(Arithmetic::And) => return operands.join(" & "),
        Operator::Arithmetic(Arithmetic::Or) => return operands.join(" | "),
        Operator::Arithmetic(Arithmetic::Xor) => return operands.join(" ^ "),
        Operator::Arithmetic(Arithmetic::Add) => "add",
        Operator::Arithmetic(Arithmetic::Subtract) => "subtract",
        Operator::Arithmetic(Arithmetic::Multiply) => "multiply",
        Operator::Arithmetic(Arithmetic::Divide) => "divide",
        Operator::Arithmetic(Arithmetic::Remainder) => "modulo",
        Operator::Arithmetic(Arithmetic::ShiftLeft) => "shift_left",
        Operator::Arithmetic(Arithmetic::ShiftRight) => "shift_right",
        Operator::Negate => "-",
        Operator::Convert => &format!("convert<{ty}>"),
        Operator::FromBits => &format!("from_bits<{ty}>"),
        Operator::ToBits => "canonical_bits",
    };
    format!("{function}({})", operands.join(", "))
}
