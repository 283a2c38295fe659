//! PRISM's signs and functions, and where they have no value.

use statemill_expr::Type;
use statemill_expr::library::{PORTABLE_LOGARITHM, PORTABLE_POWER, Routine};
use statemill_expr::tree::{Arithmetic, Comparison, Id, Operator, Unary};
use statemill_runtime::Result;

use super::{Lowering, Term};
use crate::model::syntax::{Kind, Place};

/// Numbers below this in size fit an integer.
const INTEGER_LIMIT: f64 = (1u64 << 63) as f64;

impl Lowering<'_> {
    pub(super) fn call(&mut self, place: &Place, name: &str, terms: &[Term]) -> Result<Term> {
        if name == "?" {
            return self.cases(place, terms);
        }
        let kind = self.kind_of_operands(name, terms);
        let terms: Vec<Term> =
            terms.iter().map(|&term| self.require(place, term, kind)).collect::<Result<_>>()?;
        let ids = terms.iter().map(|term| term.id);
        let result = match (name, &terms[..]) {
            ("&" | "|" | "=>", &[left, right]) => return Ok(self.logic(name, left, right)),
            ("min", _) => ids.reduce(|a, b| self.builder.least(a, b)).map(Term::from),
            ("max", _) => ids.reduce(|a, b| self.builder.greatest(a, b)).map(Term::from),
            (_, &[operand]) => Some(self.unary(place, name, operand.id)),
            _ => Some(self.binary(place, name, terms[0].id, terms[1].id)),
        };
        let result = result.expect("a function has arguments");
        let fault = self.first_fault(terms.iter().chain([&result]).map(|term| term.fault));
        Ok(Term { fault, ..result })
    }

    fn kind_of_operands(&self, name: &str, terms: &[Term]) -> Kind {
        let is_negative =
            |term: &Term| self.builder.value_of(term.id).is_some_and(|value| value.to_f64() < 0.0);
        match name {
            "!" | "&" | "|" | "=>" | "<=>" => Kind::Bool,
            "=" | "!=" if self.kind_of(terms[0].id) == Kind::Bool => Kind::Bool,
            "mod" => Kind::Int,
            "/" | "log" => Kind::Double,
            "pow" | "^" if is_negative(&terms[1]) => Kind::Double,
            _ if terms.iter().all(|term| self.kind_of(term.id) == Kind::Int) => Kind::Int,
            _ => Kind::Double,
        }
    }

    /// Conditions and values in turn, and then the value for when no condition holds.
    fn cases(&mut self, place: &Place, terms: &[Term]) -> Result<Term> {
        let (pairs, last) = terms.as_chunks::<2>();
        pairs.iter().try_rfold(last[0], |otherwise, &[condition, then]| {
            if (self.kind_of(then.id) == Kind::Bool) != (self.kind_of(otherwise.id) == Kind::Bool) {
                return Err(place.error("one side of the `:` is a Boolean, and the other a number"));
            }
            let condition = self.require(place, condition, Kind::Bool)?;
            Ok(self.choose(condition, then, otherwise))
        })
    }

    /// A side that settles the result makes up for another that has no value.
    fn logic(&mut self, name: &str, mut left: Term, right: Term) -> Term {
        if name == "=>" {
            left.id = self.builder.compare_with_zero(Comparison::Equal, left.id);
        }
        let (operation, settling) = match name {
            "&" => (Arithmetic::And, Comparison::Equal),
            _ => (Arithmetic::Or, Comparison::NotEqual),
        };
        let fault = self.first_fault([left.fault, right.fault]).map(|fault| {
            let none = self.flag(0);
            [left, right].into_iter().fold(fault, |fault, side| {
                let settles = self.builder.compare_with_zero(settling, side.id);
                let settles = self.builder.conditional(side.fault.unwrap_or(none), none, settles);
                self.builder.conditional(settles, none, fault)
            })
        });
        Term { id: self.apply(left.id, operation, right.id), fault }
    }

    /// The node for a new fault that occurs unless `holds`.
    pub fn fault_unless(&mut self, holds: Id, place: &Place, cause: &str) -> Option<Id> {
        if self.builder.value_of(holds).is_some_and(|holds| holds.to_bits() != 0) {
            return None;
        }
        self.faults.0.push((place.clone(), cause.into()));
        let [none, code] = [0, self.faults.0.len() as u32].map(|code| self.flag(code));
        Some(self.builder.conditional(holds, none, code))
    }

    /// A whole `number` as an integer.
    fn as_integer(&mut self, number: Id, place: &Place, cause: &'static str) -> Term {
        let [low, high] = [-INTEGER_LIMIT, INTEGER_LIMIT].map(|limit| self.number(limit));
        let is_above = self.builder.compare(Comparison::Less, low, number);
        let is_below = self.builder.compare(Comparison::Less, number, high);
        let fits = self.apply(is_above, Arithmetic::And, is_below);
        let fault = self.fault_unless(fits, place, cause);
        Term { id: self.builder.convert(number, Type::I64), fault }
    }

    fn unary(&mut self, place: &Place, name: &str, operand: Id) -> Term {
        let zero = self.integer(0);
        let rounded = match name {
            "!" => return self.builder.compare_with_zero(Comparison::Equal, operand).into(),
            "-" => return self.apply(zero, Arithmetic::Subtract, operand).into(),
            _ if self.kind_of(operand) == Kind::Int => return operand.into(),
            "ceil" => self.builder.add(Operator::Unary(Unary::Ceiling), &[operand], Type::F64),
            "floor" => self.builder.add(Operator::Unary(Unary::Floor), &[operand], Type::F64),
            _ => self.nearest(operand),
        };
        self.as_integer(rounded, place, "this rounds a number that is undefined or too large")
    }

    fn nearest(&mut self, number: Id) -> Id {
        let half = self.number(0.5);
        let raised = self.apply(number, Arithmetic::Add, half);
        self.builder.add(Operator::Unary(Unary::Floor), &[raised], Type::F64)
    }

    fn binary(&mut self, place: &Place, name: &str, left: Id, right: Id) -> Term {
        Term::from(match name {
            "+" => self.apply(left, Arithmetic::Add, right),
            "-" => self.apply(left, Arithmetic::Subtract, right),
            "*" => self.apply(left, Arithmetic::Multiply, right),
            "/" => self.apply(left, Arithmetic::Divide, right),
            "=" | "<=>" => self.builder.compare(Comparison::Equal, left, right),
            "!=" => self.builder.compare(Comparison::NotEqual, left, right),
            "<" => self.builder.compare(Comparison::Less, left, right),
            "<=" => self.builder.compare(Comparison::LessOrEqual, left, right),
            ">" => self.builder.compare(Comparison::Less, right, left),
            ">=" => self.builder.compare(Comparison::LessOrEqual, right, left),
            "log" => self.logarithm(left, right),
            "mod" => return self.modulo(place, left, right),
            _ => return self.power(place, left, right),
        })
    }

    fn routine(&mut self, routine: &'static Routine, operands: [Id; 2]) -> Id {
        let operands = operands.map(|id| self.builder.convert(id, Type::F64));
        let varies = operands.iter().any(|&id| self.builder.value_of(id).is_none());
        if varies && self.is_portable {
            return self.builder.spelled_out(routine, operands);
        }
        self.calls_library |= varies;
        self.builder.add(Operator::Call(routine), &operands, Type::F64)
    }

    /// The logarithm of a whole power is that whole number, whatever rounding makes of it.
    fn logarithm(&mut self, number: Id, base: Id) -> Id {
        let quotient = self.routine(&PORTABLE_LOGARITHM, [number, base]);
        let whole = self.nearest(quotient);
        let power = self.routine(&PORTABLE_POWER, [base, whole]);
        let is_power = self.builder.compare(Comparison::Equal, power, number);
        self.builder.conditional(is_power, whole, quotient)
    }

    /// C's remainder has the sign of the left side, and PRISM's that of the right.
    fn modulo(&mut self, place: &Place, left: Id, right: Id) -> Term {
        let remainder = self.apply(left, Arithmetic::Remainder, right);
        let raised = self.apply(remainder, Arithmetic::Add, right);
        let is_defined = self.builder.compare_with_zero(Comparison::NotEqual, right);
        Term {
            id: self.apply(raised, Arithmetic::Remainder, right),
            fault: self.fault_unless(is_defined, place, "`mod` by 0 has no value"),
        }
    }

    fn power(&mut self, place: &Place, base: Id, exponent: Id) -> Term {
        let power = self.routine(&PORTABLE_POWER, [base, exponent]);
        if self.kind_of(base) == Kind::Double {
            return power.into();
        }
        let floor = self.builder.add(Operator::Unary(Unary::Floor), &[power], Type::F64);
        let is_whole = self.builder.compare(Comparison::Equal, floor, power);
        let fraction = self.fault_unless(
            is_whole,
            place,
            "`pow` of two integers is no integer here; write its base as in 2.0",
        );
        let whole = self.as_integer(
            power,
            place,
            "`pow` of two integers is too large an integer; write its base as in 2.0",
        );
        Term { fault: self.first_fault([fraction, whole.fault]), ..whole }
    }
}
