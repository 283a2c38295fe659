//! From PRISM's expressions to the shared tree, with their types checked.
//!
//! The tree's columns are a state's words. A Boolean is an `int32_t`, and an integer an `int64_t`.

use std::collections::HashMap;

use statemill_expr::library::{PORTABLE_LOGARITHM, PORTABLE_POWER};
use statemill_expr::tree::{Arithmetic, Builder, Comparison, Id, Operator, Unary};
use statemill_expr::{Type, Value};
use statemill_runtime::Result;
use statemill_runtime::text::quote;

use super::model::{Model, Variable};
use super::parse_formula;
use super::syntax::{Definitions, Expr, Kind, Place, Renaming, Shape};
use super::token::MAX_NESTING;

/// What finds the truth, in each state, of a part that the variables do not decide.
pub type Oracle<'a> = &'a dyn Fn(&Expr) -> Result<Vec<bool>>;

/// Renaming can multiply a model's size.
const MAX_NODES: usize = 20_000_000;

pub struct Lowering<'a> {
    pub builder: Builder,
    model: &'a Model,
    definitions: &'a Definitions,
    renaming: Option<&'a Renaming>,
    /// The formulas, constants and labels so far. One that is being lowered has no node yet.
    known: HashMap<String, Option<Id>>,
    depth: usize,
    /// The number of the last variable that was used since [`Self::rename`].
    pub last_variable: Option<usize>,
    pub oracle: Option<Oracle<'a>>,
    /// The oracle's answers, which are the columns after the words.
    pub truths: Vec<Vec<bool>>,
}

impl Kind {
    fn ty(self) -> Type {
        [Type::I32, Type::I64, Type::F64][self as usize]
    }

    fn name(self) -> &'static str {
        ["a Boolean", "an integer", "a number"][self as usize]
    }
}

impl<'a> Lowering<'a> {
    pub fn new(model: &'a Model, definitions: &'a Definitions) -> Self {
        let (builder, known, truths) = Default::default();
        Self {
            builder,
            model,
            definitions,
            renaming: None,
            known,
            depth: 0,
            last_variable: None,
            oracle: None,
            truths,
        }
    }

    /// Applies `renaming` to all that follows, and to the formulas that it uses.
    pub fn rename(&mut self, renaming: &'a Renaming) {
        self.known.clear();
        (self.renaming, self.last_variable) = (Some(renaming), None);
    }

    pub fn kind_of(&self, id: Id) -> Kind {
        [Kind::Bool, Kind::Int]
            .into_iter()
            .find(|kind| kind.ty() == self.builder.type_of(id))
            .unwrap_or(Kind::Double)
    }

    /// The node for `expr`, which must be of `kind`. An integer will do for a number.
    pub fn lower(&mut self, expr: &Expr, kind: Kind) -> Result<Id> {
        self.any(expr).and_then(|id| self.require(&expr.place, id, kind))
    }

    /// The value of `expr`, which must be a constant.
    pub fn constant(&mut self, expr: &Expr, kind: Kind) -> Result<Value> {
        let id = self.lower(expr, kind)?;
        self.builder.value_of(id).ok_or_else(|| expr.place.error("this must be a constant"))
    }

    pub fn whole(&mut self, expr: &Expr, kind: Kind) -> Result<i64> {
        self.constant(expr, kind).map(|value| value.to_bits() as i64)
    }

    pub fn integer(&mut self, value: i64) -> Id {
        self.builder.constant(Type::I64.value(value as u64))
    }

    pub fn number(&mut self, value: f64) -> Id {
        self.builder.constant(Type::F64.value(value.to_bits()))
    }

    /// `operation` in the operands' common type.
    pub fn apply(&mut self, left: Id, operation: Arithmetic, right: Id) -> Id {
        self.builder.arithmetic(
            operation,
            self.builder.type_of(left).max(self.builder.type_of(right)),
            left,
            right,
        )
    }

    /// A variable's value less its lowest, as an integer.
    pub fn field(&mut self, variable: &Variable) -> Id {
        let word = self.builder.add(Operator::Column(variable.word), &[], Type::I64);
        let [shift, mask] =
            [variable.shift.into(), variable.mask as i64].map(|value| self.integer(value));
        let shifted = self.apply(word, Arithmetic::ShiftRight, shift);
        self.apply(shifted, Arithmetic::And, mask)
    }

    fn require(&mut self, place: &Place, id: Id, kind: Kind) -> Result<Id> {
        match self.kind_of(id) {
            found if found == kind || (found, kind) == (Kind::Int, Kind::Double) => {
                Ok(self.builder.convert(id, kind.ty()))
            }
            found => Err(place.error(format!("expected {}, not {}", kind.name(), found.name()))),
        }
    }

    /// The node for `expr`, whatever its kind.
    pub fn any(&mut self, expr: &Expr) -> Result<Id> {
        if self.depth == 2 * MAX_NESTING || self.builder.size() > MAX_NODES {
            return Err(expr
                .place
                .error("with its formulas written out, this is nested too deep or is too long"));
        }
        self.depth += 1;
        let id = match &expr.shape {
            &Shape::Int(value) => Ok(self.integer(value)),
            &Shape::Double(value) => Ok(self.number(value)),
            &Shape::Bool(value) => Ok(self.builder.constant(Type::I32.value(value.into()))),
            Shape::Name(name) => self.name(&expr.place, name),
            Shape::Label(name) if let Some(body) = self.definitions.labels.get(name) => {
                self.once(&expr.place, &format!("\"{name}\""), |this| this.lower(body, Kind::Bool))
            }
            Shape::Call(name, arguments) => {
                let ids =
                    arguments.iter().map(|argument| self.any(argument)).collect::<Result<Vec<_>>>();
                ids.and_then(|ids| self.call(&expr.place, name, &ids))
            }
            Shape::Chain(first, rest) => self.any(first).and_then(|first| {
                rest.iter().try_fold(first, |left, (symbol, right)| {
                    self.any(right).and_then(|id| self.call(&right.place, symbol, &[left, id]))
                })
            }),
            Shape::Label(_) | Shape::Operator(_) | Shape::Filter(_) => self.ask(expr),
        };
        self.depth -= 1;
        id
    }

    fn ask(&mut self, expr: &Expr) -> Result<Id> {
        let oracle = self
            .oracle
            .ok_or_else(|| expr.place.error("a label or an operator cannot stand here"))?;
        self.truths.push(oracle(expr)?);
        Ok(self.builder.add(
            Operator::Column(self.model.words + self.truths.len() - 1),
            &[],
            Type::I32,
        ))
    }

    fn name(&mut self, place: &Place, name: &str) -> Result<Id> {
        let (model, definitions) = (self.model, self.definitions);
        let name =
            self.renaming.and_then(|renaming| renaming.get(name)).map_or(name, String::as_str);
        if let Some(body) = definitions.formulas.get(name) {
            return self.once(place, name, |this| this.any(body));
        }
        if let Some((number, _, variable)) = model.variables.get_full(name) {
            self.last_variable = self.last_variable.max(Some(number));
            let (field, low) = (self.field(variable), self.integer(variable.low));
            let value = self.apply(field, Arithmetic::Add, low);
            return Ok(self.builder.convert(value, variable.kind.ty()));
        }
        let constant = definitions
            .constants
            .get(name)
            .ok_or_else(|| place.error(format!("{} is not defined", quote(name))))?;
        self.once(place, name, |this| {
            let given = model
                .given
                .get(name)
                .map(|text| parse_formula(text, &format!("--const {name}")))
                .transpose()?;
            let lacks = || {
                place
                    .error(format!("the constant {} has no value", quote(name)))
                    .with_help(format!("set it, as in --const {name}=1"))
            };
            // Renaming swaps one constant for another, and does not reach into their values.
            let renaming = this.renaming.take();
            let value = this.constant(
                constant.value.as_ref().or(given.as_ref()).ok_or_else(lacks)?,
                constant.kind,
            );
            this.renaming = renaming;
            value.map(|value| this.builder.constant(value))
        })
    }

    fn once(
        &mut self,
        place: &Place,
        name: &str,
        lower: impl FnOnce(&mut Self) -> Result<Id>,
    ) -> Result<Id> {
        if let Some(known) = self.known.get(name) {
            return known.ok_or_else(|| {
                place.error(format!("{} is defined in terms of itself", quote(name)))
            });
        }
        self.known.insert(name.into(), None);
        let id = lower(self)?;
        self.known.insert(name.into(), Some(id));
        Ok(id)
    }

    fn call(&mut self, place: &Place, name: &str, ids: &[Id]) -> Result<Id> {
        if name == "?" {
            return self.cases(place, ids);
        }
        let takes_booleans = matches!(name, "!" | "&" | "|" | "=>" | "<=>")
            || matches!(name, "=" | "!=") && self.kind_of(ids[0]) == Kind::Bool;
        let kind = match name {
            _ if takes_booleans => Kind::Bool,
            "mod" => Kind::Int,
            "/" | "log" => Kind::Double,
            _ if ids.iter().all(|&id| self.kind_of(id) == Kind::Int) => Kind::Int,
            _ => Kind::Double,
        };
        let ids =
            ids.iter().map(|&id| self.require(place, id, kind)).collect::<Result<Vec<_>>>()?;
        Ok(match (name, &ids[..]) {
            ("min", _) => ids[1..].iter().fold(ids[0], |least, &id| self.builder.least(least, id)),
            ("max", _) => {
                ids[1..].iter().fold(ids[0], |greatest, &id| self.builder.greatest(greatest, id))
            }
            (_, &[operand]) => self.unary(name, operand),
            _ => self.binary(name, ids[0], ids[1]),
        })
    }

    /// Conditions and values in turn, and then the value for when no condition holds.
    fn cases(&mut self, place: &Place, ids: &[Id]) -> Result<Id> {
        let (pairs, last) = ids.as_chunks::<2>();
        pairs.iter().try_rfold(last[0], |otherwise, &[condition, then]| {
            if (self.kind_of(then) == Kind::Bool) != (self.kind_of(otherwise) == Kind::Bool) {
                return Err(place.error("one side of the `:` is a Boolean, and the other a number"));
            }
            self.require(place, condition, Kind::Bool)
                .map(|condition| self.builder.conditional(condition, then, otherwise))
        })
    }

    fn unary(&mut self, name: &str, operand: Id) -> Id {
        let [zero, half] = [self.integer(0), self.number(0.5)];
        let (rounding, number) = match name {
            "!" => return self.builder.compare_with_zero(Comparison::Equal, operand),
            "-" => return self.apply(zero, Arithmetic::Subtract, operand),
            _ if self.kind_of(operand) == Kind::Int => return operand,
            "ceil" => (Unary::Ceiling, operand),
            "floor" => (Unary::Floor, operand),
            _ => (Unary::Floor, self.apply(operand, Arithmetic::Add, half)),
        };
        let rounded = self.builder.add(Operator::Unary(rounding), &[number], Type::F64);
        self.builder.convert(rounded, Type::I64)
    }

    fn binary(&mut self, name: &str, left: Id, right: Id) -> Id {
        match name {
            "+" => self.apply(left, Arithmetic::Add, right),
            "-" => self.apply(left, Arithmetic::Subtract, right),
            "*" => self.apply(left, Arithmetic::Multiply, right),
            "/" => self.apply(left, Arithmetic::Divide, right),
            "&" => self.apply(left, Arithmetic::And, right),
            "|" => self.apply(left, Arithmetic::Or, right),
            "=" | "<=>" => self.builder.compare(Comparison::Equal, left, right),
            "!=" => self.builder.compare(Comparison::NotEqual, left, right),
            "<" => self.builder.compare(Comparison::Less, left, right),
            "<=" | "=>" => self.builder.compare(Comparison::LessOrEqual, left, right),
            ">" => self.builder.compare(Comparison::Less, right, left),
            ">=" => self.builder.compare(Comparison::LessOrEqual, right, left),
            "mod" => {
                // C's remainder has the sign of the left side, and PRISM's that of the right.
                let remainder = self.apply(left, Arithmetic::Remainder, right);
                let raised = self.apply(remainder, Arithmetic::Add, right);
                self.apply(raised, Arithmetic::Remainder, right)
            }
            _ => {
                let routine = if name == "log" { &PORTABLE_LOGARITHM } else { &PORTABLE_POWER };
                let operands = [left, right].map(|id| self.builder.convert(id, Type::F64));
                let result = self.builder.add(Operator::Call(routine), &operands, Type::F64);
                self.builder.convert(result, self.builder.type_of(left))
            }
        }
    }
}
