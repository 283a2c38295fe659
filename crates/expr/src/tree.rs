//! Expressions as lists of typed operations, and the builder that simplifies them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;

use crate::format::{Format, Grid, Rounding};
use crate::library::Maths;
pub use crate::operator::{Arithmetic, Comparison, Id, Node, Operator, Table, Unary};
use crate::reference;
use crate::value::{Type, Value};

/// Some outputs, and the nodes that they need.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression {
    pub(crate) nodes: Vec<Node>,
    pub(crate) outputs: Vec<Id>,
    pub(crate) tables: Arc<Vec<u64>>,
    /// The columns that are promised to be 0 or 1.
    pub(crate) truth_columns: HashSet<usize>,
}

/// The value of each of `nodes`.
fn evaluate<'a>(
    nodes: impl ExactSizeIterator<Item = &'a Node>,
    tables: &[u64],
    columns: &[u64],
) -> Vec<Value> {
    let mut values: Vec<Value> = Vec::with_capacity(nodes.len());
    for node in nodes {
        let operand = |place: usize| values[node.operands[place]];
        values.push(reference::apply(node, operand, columns, tables));
    }
    values
}

impl Expression {
    /// The outputs, given the bits of each column. The input counts as column 0.
    pub fn evaluate_all(&self, columns: &[u64]) -> impl Iterator<Item = Value> + use<'_> {
        let values = evaluate(self.nodes.iter(), &self.tables, columns);
        self.outputs.iter().map(move |&id| values[id])
    }

    /// The first output for the input with the bits `x`.
    pub fn evaluate(&self, x: impl Into<u64>) -> Value {
        self.evaluate_all(&[x.into()]).next().expect("there is an output")
    }

    /// Adds the nodes to `builder`, and returns the outputs there. For a node and its operands there,
    /// `replace` may give another to stand for it.
    pub fn rewrite_into(
        &self,
        builder: &mut Builder,
        mut replace: impl FnMut(&mut Builder, &Node, &[Id]) -> Option<Id>,
    ) -> Vec<Id> {
        self.copy_into(builder, |builder, copies| {
            let node = &self.nodes[copies.len() - 1];
            replace(builder, node, &Vec::from_iter(node.operands.iter().map(|&id| copies[id])))
        })
    }

    /// Adds the nodes to `builder`, with `columns` in place of its own, and returns the outputs
    /// there. The input counts as column 0.
    pub fn applied_to(&self, builder: &mut Builder, columns: &[Id]) -> Vec<Id> {
        self.rewrite_into(builder, |_, node, _| match node.operator {
            Operator::Input => Some(columns[0]),
            Operator::Column(column) => Some(columns[column]),
            _ => None,
        })
    }

    /// [`Self::rewrite_into`] for a new expression.
    pub fn rewritten(&self, replace: impl FnMut(&mut Builder, &Node, &[Id]) -> Option<Id>) -> Self {
        let mut builder = Builder::default();
        let outputs = self.rewrite_into(&mut builder, replace);
        Self { truth_columns: self.truth_columns.clone(), ..builder.finish(&outputs) }
    }

    /// The expression whose outputs are these nodes.
    pub(crate) fn of_nodes(&self, outputs: &[Id]) -> Self {
        let (nodes, outputs) = needed(|id| &self.nodes[id], outputs);
        Self {
            nodes,
            outputs,
            tables: self.tables.clone(),
            truth_columns: self.truth_columns.clone(),
        }
    }

    /// Adds the nodes to `builder`, and returns the outputs there. After each node, `replace` gets
    /// the copies so far, and may name another to stand for the last.
    pub(crate) fn copy_into(
        &self,
        builder: &mut Builder,
        mut replace: impl FnMut(&mut Builder, &[Id]) -> Option<Id>,
    ) -> Vec<Id> {
        let mut copies: Vec<Id> = Vec::new();
        for (id, node) in self.nodes.iter().enumerate() {
            let operands = Vec::from_iter(node.operands.iter().map(|&id| copies[id]));
            let operator = match node.operator {
                Operator::Lookup(table) => {
                    Operator::Lookup(builder.shared_table(table.entries(&self.tables)))
                }
                operator => operator,
            };
            copies.push(builder.add(operator, &operands, node.ty));
            copies[id] = replace(builder, &copies).unwrap_or(copies[id]);
        }
        self.outputs.iter().map(|&id| copies[id]).collect()
    }

    /// The type of the first output.
    pub fn ty(&self) -> Type {
        self.nodes[self.outputs[0]].ty
    }

    /// The type of each output.
    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.outputs.iter().map(|&id| self.nodes[id].ty)
    }

    /// Whether any of its nodes has this `operator`.
    pub fn has(&self, operator: Operator) -> bool {
        self.nodes.iter().any(|node| node.operator == operator)
    }

    /// Whether it takes the input, as it is, for the bits of a `float`.
    pub fn reads_input_as_float(&self) -> bool {
        self.nodes.iter().any(|node| {
            node.operator == Operator::FromBits
                && self.nodes[node.operands[0]].operator == Operator::Input
        })
    }

    /// The columns that it reads.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().filter_map(|node| match node.operator {
            Operator::Column(column) => Some(column),
            _ => None,
        })
    }

    /// The bits of the entries of all its tables.
    pub fn tables(&self) -> &[u64] {
        &self.tables
    }

    /// The narrow format that the first output was last rounded to or read from, if any.
    pub fn format(&self) -> Option<Format> {
        let mut formats: Vec<Option<Format>> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let fits = |format: Format, id: Id| match self.nodes[id].operator {
                Operator::Constant(bits) => {
                    let number = node.ty.value(bits).to_f64();
                    let rounded = Grid::of(node.ty, Some(format)).round(number, Rounding::Nearest);
                    rounded == number || number.is_nan()
                }
                _ => formats[id] == Some(format),
            };
            let format = match (node.operator, &node.operands[..]) {
                (Operator::Narrow(format), _) => Some(format),
                (Operator::FromBits, &[bits]) => match self.nodes[bits].operator {
                    Operator::Widen(format) => Some(format),
                    _ => None,
                },
                (Operator::Negate | Operator::Unary(Unary::Absolute), &[number]) => formats[number],
                (Operator::Select, &[_, then, otherwise]) => formats[then]
                    .or(formats[otherwise])
                    .filter(|&format| fits(format, then) && fits(format, otherwise)),
                _ => None,
            };
            formats.push(format);
        }
        formats[self.outputs[0]]
    }

    /// The least reliable maths that the expression uses, with the name of a function that does.
    pub fn maths(&self) -> (Maths, &'static str) {
        let of_node = |node: &Node| match node.operator {
            Operator::Call(routine) => (routine.maths, routine.name),
            _ => (Maths::Exact, ""),
        };
        self.nodes.iter().map(of_node).fold((Maths::Exact, ""), Ord::max)
    }
}

/// What arithmetic on floating-point numbers means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reading {
    /// It rounds, as in C.
    #[default]
    Rounded,
    /// It is all in doubles, and formulas that would cancel there are written so that they do not.
    Wide,
    /// It is that of the real numbers. It is then all in `double` nodes, which only [`crate::real`]
    /// evaluates truly.
    Real,
}

/// Folds constants, and gives a repeated subexpression a single node.
#[derive(Clone, Debug, Default)]
pub struct Builder {
    nodes: IndexSet<Node>,
    bits_of: HashMap<Id, Id>,
    pub(crate) tables: Arc<Vec<u64>>,
    shared_tables: Vec<Table>,
    pub(crate) reading: Reading,
    /// Whether the bits of a number get a node of their own, even if the number was made of bits.
    pub(crate) keeps_bit_casts: bool,
    /// Whether the bits of a NaN are those that it has, which only our own C may ask for.
    pub(crate) reads_raw_bits: bool,
}

impl Builder {
    pub(crate) fn reading(reading: Reading) -> Self {
        Self { reading, ..Self::default() }
    }

    /// The number of nodes so far.
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn node(&self, id: Id) -> &Node {
        &self.nodes[id]
    }

    /// The type of a node's values.
    pub fn type_of(&self, id: Id) -> Type {
        self.nodes[id].ty
    }

    /// The value of every node so far, given the bits of each column.
    pub fn evaluate(&self, columns: &[u64]) -> Vec<Value> {
        evaluate(self.nodes.iter(), &self.tables, columns)
    }

    /// A table with the bits of `entries`, of which there must be from 1 to 2^31.
    pub fn table(&mut self, entries: impl IntoIterator<Item = u64>) -> Table {
        let tables = Arc::make_mut(&mut self.tables);
        let start = tables.len();
        tables.extend(entries);
        Table { start, last: (tables.len() - start - 1) as u32 }
    }

    /// The same, or else an earlier such table with the same entries.
    pub fn shared_table(&mut self, entries: &[u64]) -> Table {
        let is_same = |table: &Table| table.entries(&self.tables) == entries;
        self.shared_tables.iter().copied().find(is_same).unwrap_or_else(|| {
            let table = self.table(entries.iter().copied());
            self.shared_tables.push(table);
            table
        })
    }

    /// The entry of `table` that an integer numbers, as a `ty`.
    pub fn look_up(&mut self, table: Table, index: Id, ty: Type) -> Id {
        let index = self.convert(index, Type::I32);
        self.add(Operator::Lookup(table), &[index], ty)
    }

    /// Whether a node is a number of a narrow format.
    pub(crate) fn is_narrow(&self, id: Id) -> bool {
        self.type_of(id) == Type::F32 && self.finish(&[id]).format().is_some()
    }

    /// The node that is always `value`.
    pub fn constant(&mut self, value: Value) -> Id {
        self.add(Operator::Constant(value.bits), &[], value.ty)
    }

    /// The node for `operator`, whose operands must have the types that it takes.
    pub fn add(&mut self, operator: Operator, operands: &[Id], ty: Type) -> Id {
        let node = Node { operator, operands: operands.to_vec(), ty };
        let constants: Option<Vec<Value>> = operands.iter().map(|&id| self.value_of(id)).collect();
        // What the device's own maths makes of a constant is for the device to say.
        let is_exact =
            !matches!(operator, Operator::Call(routine) if routine.maths != Maths::Exact);
        let stays_real = self.reading == Reading::Real && node.is_real();
        match constants {
            Some(values) if is_exact && !stays_real && !values.is_empty() => {
                self.constant(reference::apply(&node, |operand| values[operand], &[], &self.tables))
            }
            _ => self.nodes.insert_full(node).0,
        }
    }

    /// A node's value, if it is a constant.
    pub fn value_of(&self, id: Id) -> Option<Value> {
        let Node { operator: Operator::Constant(bits), ty, .. } = self.nodes[id] else {
            return None;
        };
        Some(ty.value(bits))
    }

    /// C's conversion to `ty`.
    pub fn convert(&mut self, id: Id, ty: Type) -> Id {
        let from = self.type_of(id);
        if from == ty {
            return id;
        }
        if self.reading == Reading::Rounded || ty != Type::F64 || from.width() == 32 {
            return self.add(Operator::Convert, &[id], ty);
        }
        // A double holds either half of a 64-bit integer.
        let half_width = self.constant(from.value(32));
        let upper = self.arithmetic(Arithmetic::ShiftRight, from, id, half_width);
        let upper = self.add(Operator::Convert, &[upper], ty);
        let weight = self.constant(Value::double(2f64.powi(32)));
        let upper = self.arithmetic(Arithmetic::Multiply, ty, upper, weight);
        let lower = self.convert(id, Type::U32);
        self.arithmetic(Arithmetic::Add, ty, upper, lower)
    }

    /// The type that operations on a `ty` are done in.
    pub(crate) fn promoted(&self, ty: Type) -> Type {
        if self.reading != Reading::Rounded && ty.is_float() { Type::F64 } else { ty }
    }

    /// The type that two operands are converted to.
    pub(crate) fn common_type(&self, left: Id, right: Id) -> Type {
        let (left, right) = (self.type_of(left), self.type_of(right));
        if left == right { left } else { self.promoted(left.max(right)) }
    }

    /// C's `?:`.
    pub fn conditional(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        let ty = self.common_type(then, otherwise);
        let is_int = self.type_of(condition) == Type::I32;
        let condition = if is_int {
            condition
        } else {
            self.compare_with_zero(Comparison::NotEqual, condition)
        };
        let operands = [condition, self.convert(then, ty), self.convert(otherwise, ty)];
        match self.value_of(condition) {
            Some(known) => operands[if known.bits != 0 { 1 } else { 2 }],
            None if operands[1] == operands[2] => operands[1],
            None => self.add(Operator::Select, &operands, ty),
        }
    }

    /// Compares in the operands' common type.
    pub fn compare(&mut self, comparison: Comparison, left: Id, right: Id) -> Id {
        let ty = self.common_type(left, right);
        let operands = [self.convert(left, ty), self.convert(right, ty)];
        self.add(Operator::Compare(comparison), &operands, Type::I32)
    }

    /// Compares with a zero on the right.
    pub fn compare_with_zero(&mut self, comparison: Comparison, operand: Id) -> Id {
        let zero = self.constant(Type::I32.value(0));
        self.compare(comparison, operand, zero)
    }

    /// Both operands are converted to `ty` first.
    pub fn arithmetic(&mut self, operation: Arithmetic, ty: Type, left: Id, right: Id) -> Id {
        use Arithmetic::*;
        let mut operands = [self.convert(left, ty), self.convert(right, ty)];
        // A constant goes on the right, where the rules below and those of others look for it.
        if matches!(operation, Add | Multiply | And | Or | Xor)
            && self.value_of(operands[0]).is_some()
        {
            operands.reverse();
        }
        let is_zero = !ty.is_float() && self.value_of(operands[1]) == Some(ty.value(0));
        if is_zero && matches!(operation, Add | Subtract | Or | Xor | ShiftLeft | ShiftRight) {
            return operands[0];
        }
        let is_one = self.value_of(operands[1]) == Some(ty.value(1));
        let is_comparison = matches!(self.nodes[operands[0]].operator, Operator::Compare(_));
        match operation {
            And if is_zero => operands[1],
            And if is_one && is_comparison => operands[0],
            _ => self.add(Operator::Arithmetic(operation), &operands, ty),
        }
    }

    /// The bits of a floating-point node. A NaN that was only moved or negated keeps its own.
    pub(crate) fn bits(&mut self, id: Id) -> Id {
        if self.reads_raw_bits {
            return self.raw_bits(id);
        }
        if let Some(&bits) = self.bits_of.get(&id) {
            return bits;
        }
        let Node { operator, operands, ty: float } = self.nodes[id].clone();
        let ty = if float == Type::F32 { Type::U32 } else { Type::U64 };
        let bits = match operator {
            _ if self.keeps_bit_casts => self.add(Operator::ToBits, &[id], ty),
            Operator::Constant(bits) => self.constant(ty.value(bits)),
            Operator::FromBits => operands[0],
            Operator::Negate => {
                let bits = self.bits(operands[0]);
                let sign = self.constant(ty.value(ty.sign_bit()));
                self.arithmetic(Arithmetic::Xor, ty, bits, sign)
            }
            Operator::Unary(Unary::Absolute) => {
                let bits = self.bits(operands[0]);
                let size = self.constant(ty.value(!ty.sign_bit()));
                self.arithmetic(Arithmetic::And, ty, bits, size)
            }
            Operator::Select => {
                let choices = [operands[0], self.bits(operands[1]), self.bits(operands[2])];
                self.add(Operator::Select, &choices, ty)
            }
            _ => self.add(Operator::ToBits, &[id], ty),
        };
        self.bits_of.insert(id, bits);
        bits
    }

    fn raw_bits(&mut self, id: Id) -> Id {
        let ty = if self.type_of(id) == Type::F32 { Type::U32 } else { Type::U64 };
        self.add(Operator::RawBits, &[id], ty)
    }

    /// The expression for `outputs`, without the nodes that they do not need.
    pub fn finish(&self, outputs: &[Id]) -> Expression {
        let (nodes, outputs) = needed(|id| &self.nodes[id], outputs);
        Expression { nodes, outputs, tables: self.tables.clone(), truth_columns: HashSet::new() }
    }
}

/// The nodes that `outputs` need, numbered anew, and the outputs among them.
fn needed<'a>(node: impl Fn(Id) -> &'a Node, outputs: &[Id]) -> (Vec<Node>, Vec<Id>) {
    let mut needed = HashSet::new();
    let mut pending = outputs.to_vec();
    while let Some(id) = pending.pop() {
        if needed.insert(id) {
            pending.extend(&node(id).operands);
        }
    }
    let mut kept = Vec::from_iter(needed);
    kept.sort_unstable();
    let renumber =
        |ids: &[Id]| ids.iter().map(|id| kept.partition_point(|earlier| earlier < id)).collect();
    let nodes = kept.iter().map(|&id| Node { operands: renumber(&node(id).operands), ..*node(id) });
    (nodes.collect(), renumber(outputs))
}
