//! An expression's nodes as vector operations.

use statemill_vector::{Address, Binary, Builder, Fold, Lane, Program, Scalar, Truth, Value};

use super::Block;
use crate::tree::{Arithmetic, Comparison, Expression, Id, Node, Operator, Unary};
use crate::value::{DOUBLE_NAN, FLOAT_NAN, Type};

/// Which block is which: the `stored` outputs, and then the `columns`, which are sorted.
pub struct Layout<'a> {
    pub columns: &'a [usize],
    pub stored: usize,
    /// For each of the other outputs.
    pub folds: &'a [Fold],
}

pub fn lower(expression: &Expression, layout: Layout) -> Program {
    let expression = &*expression.expanded();
    let builder = Builder::with_tables(expression.tables.clone());
    let mut lowering = Lowering { expression, layout, builder, forms: Vec::new() };
    let mut outputs = Vec::from_iter(expression.outputs.iter().copied().zip(0..));
    outputs[..lowering.layout.stored].sort_unstable();
    let mut outputs = outputs.into_iter().peekable();
    for (id, node) in expression.nodes.iter().enumerate() {
        let form = lowering.node(node);
        lowering.forms.push(form);
        // The sooner an output is written, the sooner its register is free.
        while let Some((id, output)) = outputs.next_if(|&(ready, _)| ready <= id) {
            lowering.write(id, output);
        }
    }
    lowering.builder.finish()
}

fn lane_of(ty: Type) -> Lane {
    [Lane::I32, Lane::U32, Lane::I64, Lane::U64, Lane::F32, Lane::F64][ty as usize]
}

/// Narrow and wide lanes go through their blocks at different speeds, so each has its stream.
fn address(block: usize, lane: Lane) -> Address {
    let bytes = i32::try_from(block * size_of::<Block>()).expect("the blocks fit in 2 GiB");
    Address { stream: lane.is_wide().into(), bytes }
}

/// What has become of a node.
#[derive(Clone, Copy)]
enum Form {
    Number(Value),
    /// It is 1 where this holds, and 0 elsewhere. Most such nodes are never needed as numbers.
    Truth(Truth),
    /// A column that is promised to be 0 or 1.
    Flag(Value),
}

struct Lowering<'a> {
    expression: &'a Expression,
    layout: Layout<'a>,
    builder: Builder,
    forms: Vec<Form>,
}

impl Lowering<'_> {
    fn lane(&self, id: Id) -> Lane {
        lane_of(self.expression.nodes[id].ty)
    }

    fn is_constant(&self, id: Id, bits: u64) -> bool {
        self.expression.nodes[id].operator == Operator::Constant(bits)
    }

    fn is_truth(&self, id: Id) -> bool {
        !matches!(self.forms[id], Form::Number(_))
    }

    /// The constant with these `bits` where `truth` holds, and 0 elsewhere.
    fn where_true(&mut self, lane: Lane, truth: Truth, bits: u64) -> Value {
        let [then, zero] = [bits, 0].map(|bits| self.builder.constant(lane, bits));
        self.builder.select(lane, truth, then, zero)
    }

    fn number(&mut self, id: Id) -> Value {
        match self.forms[id] {
            Form::Number(value) | Form::Flag(value) => value,
            Form::Truth(truth) => self.where_true(self.lane(id), truth, 1),
        }
    }

    /// Where the node is not 0.
    fn truth(&mut self, id: Id) -> Truth {
        match self.forms[id] {
            Form::Number(value) | Form::Flag(value) => {
                let zero = self.builder.constant(self.lane(id), 0);
                self.builder.compare(Comparison::NotEqual, self.lane(id), value, zero)
            }
            Form::Truth(truth) => truth,
        }
    }

    fn write(&mut self, id: Id, output: usize) {
        let lane = self.lane(id);
        let fold = output.checked_sub(self.layout.stored).map(|total| self.layout.folds[total]);
        if fold == Some(Fold::Count) {
            let truth = self.truth(id);
            return self.builder.count(truth);
        }
        let value = self.number(id);
        match fold {
            Some(fold) => self.builder.fold(fold, lane, value),
            None => self.builder.store(lane, address(output, lane), value),
        }
    }

    fn node(&mut self, node: &Node) -> Form {
        if let Some(truth) = self.as_truth(node) {
            return Form::Truth(truth);
        }
        let value = self.as_number(node);
        match node.operator {
            Operator::Column(column)
                if node.ty == Type::I32 && self.expression.truth_columns.contains(&column) =>
            {
                Form::Flag(value)
            }
            _ => Form::Number(value),
        }
    }

    fn as_truth(&mut self, node: &Node) -> Option<Truth> {
        use Arithmetic::{And, Or, Xor};
        use Comparison::{Equal, NotEqual};
        Some(match (node.operator, &node.operands[..]) {
            _ if node.ty.is_float() => return None,
            (Operator::Compare(comparison @ (Equal | NotEqual)), &[a, b])
                if self.is_truth(a) && self.is_constant(b, 0) =>
            {
                if comparison == Equal {
                    !self.truth(a)
                } else {
                    self.truth(a)
                }
            }
            (Operator::Compare(comparison), &[a, b]) => {
                let [left, right] = [a, b].map(|id| self.number(id));
                self.builder.compare(comparison, self.lane(a), left, right)
            }
            (Operator::Arithmetic(operation @ (And | Or | Xor)), &[a, b])
                if self.is_truth(a) && self.is_truth(b) =>
            {
                let [a, b] = [a, b].map(|id| self.truth(id));
                self.builder.logic(binary(operation), a, b)
            }
            (Operator::Convert, &[a]) if self.is_truth(a) => self.truth(a),
            (Operator::Select, &[condition, then, otherwise]) => {
                let condition = self.truth(condition);
                let is_bit =
                    |id| self.is_truth(id) || self.is_constant(id, 0) || self.is_constant(id, 1);
                if !is_bit(then) || !is_bit(otherwise) {
                    return None;
                }
                match [then, otherwise].map(|id| (self.is_truth(id), self.is_constant(id, 1))) {
                    [(false, is_one), (false, _)] => {
                        if is_one {
                            condition
                        } else {
                            !condition
                        }
                    }
                    [(false, is_one), _] => self.unless(condition, is_one, otherwise),
                    [_, (false, is_one)] => self.unless(!condition, is_one, then),
                    _ => {
                        let first = self.unless(!condition, false, then);
                        let second = self.unless(condition, false, otherwise);
                        self.builder.logic(Binary::Or, first, second)
                    }
                }
            }
            _ => return None,
        })
    }

    /// The truth of the node `id`, unless `condition` holds and makes it `forced`.
    fn unless(&mut self, condition: Truth, forced: bool, id: Id) -> Truth {
        let own = self.truth(id);
        if forced {
            self.builder.logic(Binary::Or, condition, own)
        } else {
            self.builder.logic(Binary::And, !condition, own)
        }
    }

    fn as_number(&mut self, node: &Node) -> Value {
        let lane = lane_of(node.ty);
        let truth_at = |place: usize| match node.operands.get(place).map(|&id| self.forms[id]) {
            Some(Form::Truth(truth)) => Some(truth),
            _ => None,
        };
        match (node.operator, truth_at(0), truth_at(1)) {
            (Operator::Select, ..) => {
                let condition = self.truth(node.operands[0]);
                let [then, otherwise] = [1, 2].map(|place| self.number(node.operands[place]));
                return self.builder.select(lane, condition, then, otherwise);
            }
            (Operator::Convert, Some(truth), _) => {
                let one = if lane.is_wide() { 1f64.to_bits() } else { 1f32.to_bits().into() };
                return self.where_true(lane, truth, one);
            }
            // A mask is -1 as it stands.
            (Operator::Arithmetic(Arithmetic::Add), _, Some(truth)) => {
                let sum = self.number(node.operands[0]);
                let minus_one = self.where_true(lane, truth, u64::MAX);
                return self.builder.binary(Binary::Subtract, lane, sum, minus_one);
            }
            _ => {}
        }
        let operands = Vec::from_iter(node.operands.iter().map(|&id| self.number(id)));
        let from = node.operands.first().map_or(lane, |&id| self.lane(id));
        let builder = &mut self.builder;
        match (node.operator, &operands[..]) {
            (Operator::Input, _) => builder.counter(),
            (Operator::Parameter(number), _) => builder.parameter(lane, number),
            (Operator::Constant(bits), _) => builder.constant(lane, bits),
            (Operator::Column(column), _) => {
                let place = self.layout.columns.partition_point(|&earlier| earlier < column);
                builder.load(lane, address(self.layout.stored + place, lane))
            }
            (Operator::Arithmetic(operation), &[a, b]) => {
                arithmetic(builder, operation, lane, [a, b])
            }
            (Operator::Negate, &[a]) => {
                builder.with_constant(Binary::Xor, lane, a, node.ty.sign_bit())
            }
            (Operator::Unary(function), &[a]) => unary(builder, function, node.ty, a),
            (Operator::MultiplyAdd, &[a, b, c]) => builder.multiply_add(lane, [a, b, c]),
            (Operator::Convert, &[a]) => builder.convert(from, lane, a),
            (Operator::FromBits | Operator::RawBits, &[a]) => a,
            (Operator::ToBits, &[a]) => {
                let is_number = builder.compare(Comparison::Equal, from, a, a);
                let nan = builder
                    .constant(lane, if lane.is_wide() { DOUBLE_NAN } else { FLOAT_NAN.into() });
                builder.select(lane, is_number, a, nan)
            }
            (Operator::Call(routine), _) => {
                let (of_floats, of_doubles) =
                    routine.on_cpu.expect("only a GPU is given CUDA's functions");
                let function = if lane.is_wide() {
                    Scalar::Doubles(of_doubles)
                } else {
                    Scalar::Floats(of_floats)
                };
                builder.call(function, [operands[0], operands[routine.arity - 1]])
            }
            (Operator::Lookup(table), &[index]) => {
                builder.look_up(lane, table.start, table.last, index)
            }
            _ => unreachable!("{node:?} is expanded, or is a truth"),
        }
    }
}

fn binary(operation: Arithmetic) -> Binary {
    match operation {
        Arithmetic::Add => Binary::Add,
        Arithmetic::Subtract => Binary::Subtract,
        Arithmetic::Multiply => Binary::Multiply,
        Arithmetic::Divide | Arithmetic::Remainder => Binary::Divide,
        Arithmetic::And => Binary::And,
        Arithmetic::Or => Binary::Or,
        Arithmetic::Xor => Binary::Xor,
        Arithmetic::ShiftLeft => Binary::ShiftLeft,
        Arithmetic::ShiftRight => Binary::ShiftRight,
    }
}

fn arithmetic(
    builder: &mut Builder,
    operation: Arithmetic,
    lane: Lane,
    [a, mut b]: [Value; 2],
) -> Value {
    match (operation, builder.bits_of(b)) {
        (Arithmetic::ShiftLeft | Arithmetic::ShiftRight, Some(count)) => {
            b = builder.constant(lane, count % u64::from(lane.bits()));
        }
        (Arithmetic::ShiftLeft | Arithmetic::ShiftRight, None) => {
            b = builder.with_constant(Binary::And, lane, b, (lane.bits() - 1).into());
        }
        (Arithmetic::Remainder, _) => return builder.remainder(lane, a, b),
        _ => {}
    }
    builder.binary(binary(operation), lane, a, b)
}

fn unary(builder: &mut Builder, function: Unary, ty: Type, a: Value) -> Value {
    use statemill_vector::Unary as Vector;
    let lane = lane_of(ty);
    let (function, a) = match function {
        Unary::Absolute => return builder.with_constant(Binary::And, lane, a, !ty.sign_bit()),
        Unary::SquareRoot => (Vector::SquareRoot, a),
        Unary::Floor => (Vector::Floor, a),
        Unary::Ceiling => (Vector::Ceiling, a),
        Unary::Truncate => (Vector::Truncate, a),
        Unary::RoundToEven => (Vector::RoundToEven, a),
        Unary::PopulationCount => (Vector::PopulationCount, a),
        Unary::LeadingZeros => (Vector::LeadingZeros, a),
        // Adding a half would carry the number just below a half up to 1.
        Unary::Round => {
            let half = if lane.is_wide() { 0.5f64.to_bits() } else { 0.5f32.to_bits().into() };
            let sign = builder.with_constant(Binary::And, lane, a, ty.sign_bit());
            let almost_half = builder.with_constant(Binary::Or, lane, sign, half - 1);
            (Vector::Truncate, builder.binary(Binary::Add, lane, a, almost_half))
        }
        Unary::TrailingZeros => {
            let below = builder.with_constant(Binary::Subtract, lane, a, 1);
            (Vector::PopulationCount, builder.binary(Binary::AndNot, lane, below, a))
        }
    };
    builder.unary(function, lane, a)
}
