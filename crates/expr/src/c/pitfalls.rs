//! Texts that are valid C, but hardly what their authors meant.

use statemill_runtime::Result;

use super::arguments::Arguments;
use super::parser::{Names, Parser};
use crate::Expression;
use crate::tree::{Arithmetic, Builder, Comparison, Operator};

/// Whether `text` makes a floating-point number of the input's value as an integer.
///
/// What comes out of an operation on bits, or out of `as_uint`, no longer counts as that value.
pub fn converts_input(text: &str, names: Names, arguments: Option<&Arguments>) -> Result<bool> {
    use Arithmetic::{Add, Divide, Multiply, Subtract};
    let mut builder = Builder::default();
    builder.keeps_bit_casts = true;
    let (result, arguments) = Parser::new(text, names, &mut builder)?.program(arguments)?;
    let mut is_input: Vec<bool> = Vec::new();
    for node in &builder.finish(&[result]).nodes {
        let any_is = |operands: &[usize]| operands.iter().any(|&id| is_input[id]);
        let holds_it = match node.operator {
            Operator::Input => true,
            Operator::Column(column) => {
                arguments.as_ref().is_some_and(|wide| wide.all()[column].ty.is_float())
            }
            Operator::Select => any_is(&node.operands[1..]),
            Operator::Convert | Operator::Arithmetic(Add | Subtract | Multiply | Divide) => {
                any_is(&node.operands)
            }
            _ => false,
        };
        if holds_it && node.ty.is_float() {
            return Ok(true);
        }
        is_input.push(holds_it);
    }
    Ok(false)
}

/// Whether `expression` is a lone name, or is true or false by comparisons. `0 <= a <= 1` is not,
/// since it compares a comparison's 0 or 1.
pub fn is_condition(expression: &Expression) -> bool {
    let mut is_truth: Vec<bool> = Vec::new();
    for node in &expression.nodes {
        let truths = Vec::from_iter(node.operands.iter().map(|&id| is_truth[id]));
        is_truth.push(match node.operator {
            Operator::Compare(Comparison::Equal | Comparison::NotEqual) => true,
            Operator::Compare(_) if truths.contains(&true) => return false,
            Operator::Compare(_) => true,
            Operator::Arithmetic(Arithmetic::And | Arithmetic::Or) => truths.contains(&true),
            Operator::Select => truths[1..].contains(&true),
            Operator::Convert => truths[0],
            _ => false,
        });
    }
    is_truth[expression.outputs[0]] || expression.nodes.len() == 1
}
