//! From an expression back to its text.

use crate::model::syntax::{Expr, Operation, Shape};

/// It has brackets wherever they can stand, so it may be the operand of anything.
pub fn text_of(expr: &Expr) -> String {
    let operands = Vec::from_iter(expr.operands().iter().map(text_of));
    let with_signs = |signs: &mut dyn Iterator<Item = &str>| {
        let later = signs.zip(&operands[1..]).map(|(sign, operand)| format!(" {sign} {operand}"));
        format!("({}{})", operands[0], String::from_iter(later))
    };
    match &expr.shape {
        Shape::Int(value) if *value < 0 => format!("({value})"),
        Shape::Double(value) if *value < 0.0 => format!("({value:?})"),
        Shape::Int(value) => value.to_string(),
        Shape::Double(value) => format!("{value:?}"),
        Shape::Decimal(_, text) => format!("({text})"),
        Shape::Bool(value) => value.to_string(),
        Shape::Name(name) => name.clone(),
        Shape::Label(name) => format!("\"{name}\""),
        Shape::Undefined(cause) => format!("undefined({cause})"),
        Shape::Apply(Operation::Row(signs), _) => with_signs(&mut signs.iter().copied()),
        Shape::Apply(Operation::Call("?"), _) => with_signs(&mut ["?", ":"].into_iter().cycle()),
        Shape::Apply(Operation::Call(sign @ ("!" | "-")), _) => format!("({sign}{})", operands[0]),
        Shape::Apply(Operation::Call(name), _) => format!("{name}({})", operands.join(", ")),
    }
}
