//! Expressions as CUDA C. The text is printed from the tree, so none of a user's text reaches it.

mod branches;

use statemill_runtime::gpu::Source;

pub use self::branches::definitions_over;
use crate::tree::{Arithmetic, Comparison, Expression, Id, Node, Operator, Table, Unary};
use crate::value::{DOUBLE_NAN, FLOAT_NAN, Type};

/// Gives `source` the header `"expression.cuh"`, which [`definitions`] need.
pub fn add_operators(source: Source) -> Source {
    source
        .constant("u32 FLOAT_NAN", format_args!("{FLOAT_NAN:#x}"))
        .constant("u64 DOUBLE_NAN", format_args!("{DOUBLE_NAN:#x}"))
        .header("expression.cuh", include_str!("../operators.cuh"))
}

/// Any multiple of this that is a `u32` is exactly a `float` too.
pub const LOW_VALUES: u64 = 1 << (u32::BITS - f32::MANTISSA_DIGITS);

/// The statements of a function that returns the value of `expression`, or several in braces.
///
/// Its input is `high + low`: either `low` is 0, or it is the remainder by [`LOW_VALUES`]. An unrolled
/// loop over `low` then does once what only depends on `high`. It may also read the arrays
/// `columns`, `parameters` and `tables`.
pub fn definitions(expression: &Expression) -> String {
    let expression = &*expression.expanded();
    let column = |number| format!("columns[{number}]");
    let statement = |(id, node): (Id, &Node)| {
        let value = operation(&expression.nodes, node, &column);
        format!("    const {} v{id} = {value};\n", type_name(node.ty))
    };
    String::from_iter(expression.nodes.iter().enumerate().map(statement)) + &returned(expression)
}

fn returned(expression: &Expression) -> String {
    let outputs = Vec::from_iter(expression.outputs.iter().map(|id| format!("v{id}"))).join(", ");
    match expression.outputs.len() {
        1 => format!("    return {outputs};\n"),
        _ => format!("    return {{{outputs}}};\n"),
    }
}

/// The number of values that the statements of [`definitions`] return.
pub fn outputs(expression: &Expression) -> usize {
    expression.outputs.len()
}

/// Roughly how many instructions one evaluation takes.
pub fn cost(expression: &Expression) -> u64 {
    let nodes = &expression.nodes;
    nodes.iter().map(|node| digit_of_input(nodes, node).map_or(cost_of(node), |_| 1)).sum()
}

fn cost_of(node: &Node) -> u64 {
    match node.operator {
        Operator::Input | Operator::Constant(_) | Operator::FromBits | Operator::RawBits => 0,
        Operator::Arithmetic(Arithmetic::Divide | Arithmetic::Remainder) => {
            20 * u64::from(node.ty.width() / 32).pow(2)
        }
        Operator::Call(_) | Operator::Unary(Unary::SquareRoot) => u64::from(node.ty.width()),
        Operator::Narrow(_) | Operator::Widen(_) | Operator::Bound(_) => 10,
        _ => u64::from(node.ty.width() / 32),
    }
}

/// What kernels call `ty`.
pub fn type_name(ty: Type) -> &'static str {
    ["i32", "u32", "i64", "u64", "float", "double"][ty as usize]
}

/// The bits of the input that `node` keeps, if that is all that it does.
fn input_mask(nodes: &[Node], node: &Node) -> Option<u64> {
    let operand = |place: usize| nodes[node.operands[place]].operator;
    match node.operator {
        Operator::Input => Some(u32::MAX.into()),
        Operator::Arithmetic(Arithmetic::And) => match (operand(0), operand(1)) {
            (Operator::Input, Operator::Constant(mask))
            | (Operator::Constant(mask), Operator::Input) => Some(mask),
            _ => None,
        },
        _ => None,
    }
}

/// The text of `node` if it divides the input by a radix into which `low` cannot carry.
fn digit_of_input(nodes: &[Node], node: &Node) -> Option<String> {
    let &[input, radix] = &node.operands[..] else { return None };
    let (Operator::Input, Operator::Constant(radix @ 1..)) =
        (nodes[input].operator, nodes[radix].operator)
    else {
        return None;
    };
    match node.operator {
        _ if node.ty != Type::U32 || !radix.is_multiple_of(LOW_VALUES) => None,
        Operator::Arithmetic(Arithmetic::Divide) => Some(format!("high / {radix}u")),
        Operator::Arithmetic(Arithmetic::Remainder) => Some(format!("high % {radix}u + low")),
        _ => None,
    }
}

fn operation(nodes: &[Node], node: &Node, column: &dyn Fn(usize) -> String) -> String {
    let ty = type_name(node.ty);
    let operands: Vec<_> = node.operands.iter().map(|id| format!("v{id}")).collect();
    let function = match node.operator {
        _ if let Some(digit) = digit_of_input(nodes, node) => return digit,
        Operator::Column(number) => return column(number),
        Operator::Parameter(number) => return format!("from_bits<{ty}>(parameters[{number}])"),
        Operator::Lookup(Table { start, last }) => {
            return format!(
                "from_bits<{ty}>(tables[{start}ull + min(u32({}), {last}u)])",
                operands[0]
            );
        }
        Operator::Input => return "high + low".into(),
        // One addition rounds just as the conversion would, and leaves the busier integer units alone.
        Operator::Convert
            if node.ty == Type::F32
                && let Some(mask) = input_mask(nodes, &nodes[node.operands[0]]) =>
        {
            return format!("add(float(high & {mask:#x}u), float(low & {mask:#x}u))");
        }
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
        // C++ picks the version for floats by the type of the operands.
        Operator::Unary(Unary::Absolute) => "fabs",
        Operator::Unary(Unary::SquareRoot) => "sqrt",
        Operator::Unary(Unary::Floor) => "floor",
        Operator::Unary(Unary::Ceiling) => "ceil",
        Operator::Unary(Unary::Truncate) => "trunc",
        Operator::Unary(Unary::Round) => "round",
        Operator::Unary(Unary::RoundToEven) => "rint",
        Operator::Unary(Unary::PopulationCount) => "population_count",
        Operator::Unary(Unary::LeadingZeros) => "leading_zeros",
        Operator::Unary(Unary::TrailingZeros) => "trailing_zeros",
        Operator::MultiplyAdd => "fma",
        // CUDA lacks it. The quotient of two doubles is far finer than a float.
        Operator::Call(routine) if routine.name == "tanpi" => {
            return format!("divide(sinpi(double({0})), cospi(double({0})))", operands[0]);
        }
        Operator::Call(routine) if node.ty == Type::F64 || routine.is_intrinsic() => routine.name,
        Operator::Call(routine) => &format!("{}f", routine.name),
        Operator::Convert => &format!("convert<{ty}>"),
        Operator::FromBits => &format!("from_bits<{ty}>"),
        Operator::ToBits => "canonical_bits",
        Operator::RawBits => "to_bits",
        Operator::Narrow(_) | Operator::Widen(_) | Operator::Bound(_) => {
            unreachable!("it is expanded")
        }
    };
    format!("{function}({})", operands.join(", "))
}
