//! C's operators and casts in terms of the tree's few operators.

use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::functions::{BFLOAT, HALF, Narrow};
use crate::tree::{Arithmetic, Builder, Comparison, Id, Operator};
use crate::value::Type;

/// A type that a value can be cast to. The narrow ones are promoted to `int` at once.
#[derive(Clone, Copy)]
pub enum CastType {
    Full(Type),
    Narrow {
        bits: u32,
        signed: bool,
    },
    Bool,
    /// Promoted to `float` at once.
    NarrowFloat(Narrow),
}

impl CastType {
    /// The type that `words` spell, such as `unsigned long long`.
    pub fn named(words: &[&str]) -> Option<Self> {
        let mut words = words.to_vec();
        words.sort_unstable();
        Some(match words.join(" ").as_str() {
            "int32_t" | "int" | "signed" | "int signed" => Self::Full(Type::I32),
            "uint32_t" | "unsigned" | "int unsigned" => Self::Full(Type::U32),
            "int64_t" | "long" | "int long" | "long long" | "int long long" => {
                Self::Full(Type::I64)
            }
            "uint64_t"
            | "size_t"
            | "long unsigned"
            | "int long unsigned"
            | "long long unsigned"
            | "int long long unsigned" => Self::Full(Type::U64),
            "float" => Self::Full(Type::F32),
            "double" => Self::Full(Type::F64),
            "int8_t" | "char signed" => Self::Narrow { bits: 8, signed: true },
            "uint8_t" | "char unsigned" => Self::Narrow { bits: 8, signed: false },
            "int16_t" | "short" | "int short" => Self::Narrow { bits: 16, signed: true },
            "uint16_t" | "short unsigned" | "int short unsigned" => {
                Self::Narrow { bits: 16, signed: false }
            }
            "_Float16" | "half" | "__half" => Self::NarrowFloat(HALF),
            "__bf16" | "bfloat16" | "__nv_bfloat16" => Self::NarrowFloat(BFLOAT),
            "bool" | "_Bool" => Self::Bool,
            _ => return None,
        })
    }
}

impl Builder {
    pub(super) fn cast(&mut self, operand: Id, to: CastType) -> Id {
        match to {
            CastType::Full(ty) => self.convert(operand, ty),
            CastType::NarrowFloat(format) => self.narrow(operand, format),
            CastType::Bool => self.compare_with_zero(Comparison::NotEqual, operand),
            CastType::Narrow { bits, signed } => {
                let spare = self.constant(Type::I32.value((32 - bits).into()));
                let raised = self.arithmetic(Arithmetic::ShiftLeft, Type::I32, operand, spare);
                let ty = if signed { Type::I32 } else { Type::U32 };
                let lowered = self.arithmetic(Arithmetic::ShiftRight, ty, raised, spare);
                self.convert(lowered, Type::I32)
            }
        }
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
        let common = self.type_of(left).max(self.type_of(right));
        let (operation, ty) = match symbol {
            "+" => (Add, common),
            "-" => (Subtract, common),
            "*" => (Multiply, common),
            "/" => (Divide, common),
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
                let [left, right] = [left, right].map(|side| self.cast(side, CastType::Bool));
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
}

fn require_integer(symbol: &str, ty: Type) -> Result<Type> {
    if ty.is_float() {
        Err(Error::input(format!("{} takes integers, not a {}", quote(symbol), ty.name())))
    } else {
        Ok(ty)
    }
}
