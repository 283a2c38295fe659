//! C's operators and casts in terms of the tree's few operators.

use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::arguments::{Argument, Arguments};
use super::ctype::CType;
use super::library::Library;
use crate::format::Format;
use crate::tree::{Arithmetic, Builder, Comparison, Id, Operator, Reading};
use crate::value::{Type, Value};

impl Builder {
    /// C's conversion, as on assignment.
    pub(super) fn cast(&mut self, operand: Id, to: CType) -> Id {
        match to {
            CType::Full(ty) => self.convert(operand, ty),
            CType::NarrowFloat(format) => self.narrow(operand, format),
            CType::Bool => self.compare_with_zero(Comparison::NotEqual, operand),
            CType::Narrow { bits, signed: false } => {
                let mask = self.constant(Type::I32.value((1 << bits) - 1));
                self.arithmetic(Arithmetic::And, Type::I32, operand, mask)
            }
            CType::Narrow { bits, signed: true } => {
                let spare = self.constant(Type::I32.value((32 - bits).into()));
                let raised = self.arithmetic(Arithmetic::ShiftLeft, Type::I32, operand, spare);
                self.arithmetic(Arithmetic::ShiftRight, Type::I32, raised, spare)
            }
        }
    }

    /// The same, but `(float)` also makes a narrow result count as a `float`.
    pub(super) fn written_cast(&mut self, operand: Id, to: CType) -> Id {
        if to == CType::Full(Type::F32) && self.is_narrow(operand) {
            return self.add(Operator::Convert, &[operand], Type::F32);
        }
        self.cast(operand, to)
    }

    /// The value of type `to` whose bits are the low ones of the integer `bits`.
    pub(super) fn with_bits(&mut self, bits: Id, to: CType) -> Id {
        match to {
            CType::NarrowFloat(format) => {
                let bits = self.convert(bits, Type::U32);
                let widened = self.add(Operator::Widen(format), &[bits], Type::U32);
                self.add(Operator::FromBits, &[widened], Type::F32)
            }
            CType::Full(ty @ (Type::F32 | Type::F64)) => {
                let bits = self.convert(bits, if ty == Type::F32 { Type::U32 } else { Type::U64 });
                self.add(Operator::FromBits, &[bits], ty)
            }
            _ => self.cast(bits, to),
        }
    }

    /// The value of type `to` with the bits of `value`, if the two types allow that.
    pub(super) fn reinterpret(&mut self, value: Id, from: CType, to: CType) -> Option<Id> {
        if from == to {
            return Some(value);
        }
        if from.stored_width() != to.stored_width() || [from, to].contains(&CType::Bool) {
            return None;
        }
        let bits = match from.format() {
            Some(format) => self.narrow_bits(value, format),
            None if from.is_float() => self.bits(value),
            None => value,
        };
        Some(self.with_bits(bits, to))
    }

    /// The bits of a number of `format`. As in a `float`, a NaN that was only moved keeps its own.
    fn narrow_bits(&mut self, number: Id, format: Format) -> Id {
        let mut source = number;
        while self.node(source).operator == Operator::Narrow(format) {
            source = self.node(source).operands[0];
        }
        let source = self.convert(source, Type::F32);
        let source = self.bits(source);
        if self.node(source).operator == Operator::Widen(format) {
            let mask = self.constant(Type::U32.value((1 << format.width()) - 1));
            return self.arithmetic(
                Arithmetic::And,
                Type::U32,
                self.node(source).operands[0],
                mask,
            );
        }
        let mut library = Library::with_expansions("");
        library.use_format(format);
        library.call(self, "encode", &[number, source])
    }

    /// The input's bits from those of `argument` up.
    fn bits_from(&mut self, argument: &Argument) -> Id {
        if let Some(column) = argument.column {
            return self.add(Operator::Column(column), &[], argument.word_type());
        }
        let input = self.add(Operator::Input, &[], Type::U32);
        let shift = self.constant(Type::U32.value(argument.shift.into()));
        self.arithmetic(Arithmetic::ShiftRight, Type::U32, input, shift)
    }

    /// The bits of `argument`, as an unsigned integer.
    pub fn bits_of_argument(&mut self, argument: &Argument) -> Id {
        let bits = self.bits_from(argument);
        let mask = self.constant(argument.word_type().value(argument.mask()));
        self.arithmetic(Arithmetic::And, argument.word_type(), bits, mask)
    }

    /// The `bits` of each of the `arguments` side by side, in a `ty` that holds them all.
    pub fn joined(&mut self, arguments: &Arguments, bits: &[Id], ty: Type) -> Id {
        let mut joined = self.constant(ty.value(0));
        for (argument, &bits) in arguments.all().iter().zip(bits) {
            let shift = self.constant(ty.value(argument.shift.into()));
            let moved = self.arithmetic(Arithmetic::ShiftLeft, ty, bits, shift);
            joined = self.arithmetic(Arithmetic::Or, ty, joined, moved);
        }
        joined
    }

    /// The `uint64_t x` of wide arguments.
    pub(super) fn wide_input(&mut self, arguments: &Arguments) -> Id {
        let bits = Vec::from_iter(arguments.all().iter().map(|argument| self.bits_from(argument)));
        self.joined(arguments, &bits, Type::U64)
    }

    /// The value of `argument`.
    pub fn argument(&mut self, argument: &Argument) -> Id {
        let bits = match argument.ty {
            CType::Bool => self.bits_of_argument(argument),
            _ => self.bits_from(argument),
        };
        self.with_bits(bits, argument.ty)
    }

    pub(crate) fn negated(&mut self, number: Id, ty: Type) -> Id {
        let number = self.convert(number, ty);
        self.add(Operator::Negate, &[number], ty)
    }

    pub(super) fn unary(&mut self, symbol: &str, operand: Id) -> Result<Id> {
        let ty = self.type_of(operand);
        Ok(match symbol {
            "+" => operand,
            "!" => self.compare_with_zero(Comparison::Equal, operand),
            "-" if ty.is_float() => self.add(Operator::Negate, &[operand], ty),
            "-" => {
                let zero = self.constant(ty.value(0));
                self.arithmetic(Arithmetic::Subtract, ty, zero, operand)
            }
            _ => {
                let ones = self.constant(require_integer(symbol, ty)?.value(u64::MAX));
                self.arithmetic(Arithmetic::Xor, ty, operand, ones)
            }
        })
    }

    pub(super) fn binary(&mut self, symbol: &str, left: Id, right: Id) -> Result<Id> {
        use Arithmetic::*;
        let common = self.promoted(self.common_type(left, right));
        let (operation, ty) = match symbol {
            "+" => (Add, common),
            "-" => (Subtract, common),
            "*" => (Multiply, common),
            "/" => {
                self.refuse_a_cut_fraction(left, right)?;
                (Divide, common)
            }
            "%" => (Remainder, require_integer(symbol, common)?),
            "&" => (And, require_integer(symbol, common)?),
            "|" => (Or, require_integer(symbol, common)?),
            "^" => (Xor, require_integer(symbol, common)?),
            "<<" => (ShiftLeft, require_integer(symbol, common).map(|_| self.type_of(left))?),
            ">>" => (ShiftRight, require_integer(symbol, common).map(|_| self.type_of(left))?),
            "==" => return Ok(self.compare(Comparison::Equal, left, right)),
            "!=" => return Ok(self.compare(Comparison::NotEqual, left, right)),
            "<" => return Ok(self.compare(Comparison::Less, left, right)),
            ">" => return Ok(self.compare(Comparison::Less, right, left)),
            "<=" => return Ok(self.compare(Comparison::LessOrEqual, left, right)),
            ">=" => return Ok(self.compare(Comparison::LessOrEqual, right, left)),
            // Nothing can trap or has an effect, so both sides may be evaluated.
            _ => {
                let [left, right] = [left, right].map(|side| self.cast(side, CType::Bool));
                return Ok(self.arithmetic(
                    if symbol == "&&" { And } else { Or },
                    Type::I32,
                    left,
                    right,
                ));
            }
        };
        Ok(self.arithmetic(operation, ty, left, right))
    }

    /// Where real numbers are meant, `1 / 3` is more likely a third than C's zero.
    fn refuse_a_cut_fraction(&self, above: Id, below: Id) -> Result<()> {
        let whole = |id| self.value_of(id).filter(|value| !value.ty.is_float()).map(Value::integer);
        match (whole(above), whole(below)) {
            (Some(above), Some(below))
                if self.reading != Reading::Rounded && below != 0 && above % below != 0 =>
            {
                Err(Error::input(format!(
                    "C divides whole numbers, so {above} / {below} is {}; for the fraction, put `(double)` in front",
                    above / below
                )))
            }
            _ => Ok(()),
        }
    }
}

fn require_integer(symbol: &str, ty: Type) -> Result<Type> {
    if ty.is_float() {
        Err(Error::input(format!("{} takes integers, not a {}", quote(symbol), ty.name())))
    } else {
        Ok(ty)
    }
}
