//! Turning an expression in real numbers into one that encloses its value in doubles.

use statemill_runtime::{Error, Result};

use super::conditioning;
use super::facts::Facts;
use super::precise::{COARSE_DOUBLES, Real};
use crate::bounding::Bounding;
use crate::bounding::Side::{self, High, Low};
use crate::format::Rounding;
use crate::library::Routine;
use crate::tree::{Arithmetic, Builder, Comparison, Expression, Id, Node, Operator, Unary};
use crate::value::{Type, Value};

/// The nodes that enclose one value.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub low: Id,
    pub high: Id,
    /// What plain arithmetic in doubles gives, which is between the ends or at one.
    plain: Id,
    /// Not zero where the ends cannot be trusted.
    pub doubt: Id,
}

impl Bounds {
    /// Whether the value is exact for every input.
    pub fn is_exact(self) -> bool {
        self.low == self.high
    }
}

/// The bounds of each node of `expression`, and the builder that has theirs.
pub fn of_nodes(
    expression: &Expression,
    constants: &[Option<Real>],
) -> Result<(Builder, Vec<Bounds>)> {
    let mut encloser = Encloser(Builder::default());
    encloser.0.tables = expression.tables.clone();
    let mut all: Vec<Bounds> = Vec::new();
    for (node, constant) in expression.nodes.iter().zip(constants) {
        let operands: Vec<_> = node.operands.iter().map(|&id| all[id]).collect();
        all.push(match constant {
            Some(value) => encloser.constant(value.ends(), value.nearby()),
            None => encloser.node(node, &operands)?,
        });
    }
    Ok((encloser.0, all))
}

/// The expression that [`super::RealFunction::bounds`] describes, for a format narrower than `double`.
pub fn of(
    expression: &Expression,
    constants: &[Option<Real>],
    rounding: Rounding,
) -> Result<Expression> {
    let (builder, all) = of_nodes(expression, constants)?;
    let mut encloser = Encloser(builder);
    let is_exact = Vec::from_iter(all.iter().map(|bounds| bounds.is_exact()));
    let constants = all.iter().map(|bounds| encloser.0.value_of(bounds.plain).map(Value::to_f64));
    let constants = Vec::from_iter(constants);
    let value = all[expression.outputs[0]];
    // Open ends only matter where a boundary is a value that functions cling to, such as 1. And a
    // rational value may be a tie, which only exact ends would decide.
    let is_rarely_rational = expression.nodes.iter().any(|node| {
        node.is_real()
            && matches!(node.operator, Operator::Call(_) | Operator::Unary(Unary::SquareRoot))
            && !node.operands.iter().all(|&id| constants[id].is_some())
    });
    let outputs = match conditioning::relative_error(expression, &is_exact, &constants) {
        Some(error) if rounding == Rounding::Nearest && is_rarely_rational && !value.is_exact() => {
            encloser.within(value.plain, error)
        }
        _ => encloser.outputs(value),
    };
    Ok(encloser.0.finish(&outputs))
}

struct Encloser(Builder);

impl Encloser {
    /// The outputs for a `plain` value that has a relative `error` at most.
    fn within(&mut self, plain: Id, error: f64) -> [Id; 3] {
        let [inner, outer] = [1.0 - error, 1.0 + error].map(|factor| {
            let factor = self.0.constant(Value::double(factor));
            self.0.arithmetic(Arithmetic::Multiply, Type::F64, plain, factor)
        });
        [plain, inner, outer]
    }

    fn outputs(&mut self, value: Bounds) -> [Id; 3] {
        let [low, high] = self.inside(value);
        let nearby = self.0.convert(value.plain, Type::F64);
        // No rounding takes these two to one number.
        let [below, above] = [-1.0, 1.0].map(|end| self.0.constant(Value::double(end)));
        [
            nearby,
            self.0.conditional(value.doubt, below, low),
            self.0.conditional(value.doubt, above, high),
        ]
    }

    fn node(&mut self, node: &Node, operands: &[Bounds]) -> Result<Bounds> {
        let are_exact = operands.iter().all(|operand| operand.is_exact());
        let bounds = match (node.operator, operands) {
            (Operator::Select, &[condition, then, otherwise]) => {
                return Ok(self.select(condition, then, otherwise));
            }
            (Operator::Call(routine), _) if routine.is_intrinsic() => {
                return Err(no_real_function(routine));
            }
            _ if are_exact && !node.is_real() => {
                let operands = Vec::from_iter(operands.iter().map(|operand| operand.low));
                let id = self.0.add(node.operator, &operands, node.ty);
                self.exact(id)
            }
            (Operator::Arithmetic(Arithmetic::Add), &[a, b]) => self.sum(a, b),
            (Operator::Arithmetic(Arithmetic::Subtract), &[a, b]) => {
                let negated = self.negated(b);
                self.sum(a, negated)
            }
            (Operator::Arithmetic(operation), &[a, b]) => self.scaled(operation, a, b),
            (Operator::MultiplyAdd, &[a, b, c]) => {
                let product = self.scaled(Arithmetic::Multiply, a, b);
                let sum = self.sum(product, c);
                self.doubting(sum, product.doubt)
            }
            (Operator::Unary(Unary::SquareRoot), &[a]) => {
                let plain = self.0.add(node.operator, &[a.plain], Type::F64);
                self.enclosed(Bounding::Root, &[a.low], &[a.high], plain)
            }
            (Operator::Negate, &[a]) => self.negated(a),
            (Operator::Unary(Unary::Absolute), &[a]) => self.absolute(a),
            (Operator::Compare(comparison), &[a, b]) => self.compare(comparison, a, b),
            (Operator::Call(routine), _) => self.call(
                routine,
                Facts::of(routine.name).ok_or_else(|| no_real_function(routine))?,
                operands,
            ),
            (Operator::Unary(_) | Operator::Convert | Operator::Narrow(_), &[a]) => {
                self.step(node, a)
            }
            _ => return Err(Error::input("`as_uint64` has no meaning for a real number")),
        };
        Ok(operands.iter().fold(bounds, |bounds, operand| self.doubting(bounds, operand.doubt)))
    }

    fn exact(&mut self, id: Id) -> Bounds {
        Bounds { low: id, high: id, plain: id, doubt: self.0.constant(Type::I32.value(0)) }
    }

    fn constant(&mut self, [low, high]: [f64; 2], nearby: f64) -> Bounds {
        let [low, high, plain] = [low, high, nearby].map(|end| self.0.constant(Value::double(end)));
        Bounds { low, high, ..self.exact(plain) }
    }

    fn doubting(&mut self, bounds: Bounds, doubt: Id) -> Bounds {
        Bounds {
            doubt: self.0.arithmetic(Arithmetic::Or, Type::I32, bounds.doubt, doubt),
            ..bounds
        }
    }

    fn bound(&mut self, bounding: Bounding, operands: &[Id]) -> Id {
        self.0.add(Operator::Bound(bounding), operands, Type::F64)
    }

    /// The ends that `bounding` makes of the operands for each.
    fn enclosed(
        &mut self,
        bounding: fn(Side) -> Bounding,
        for_low: &[Id],
        for_high: &[Id],
        plain: Id,
    ) -> Bounds {
        let low = self.bound(bounding(Low), for_low);
        let high = self.bound(bounding(High), for_high);
        let bounds = Bounds { low, high, ..self.exact(plain) };
        if for_low == for_high { bounds } else { self.unless_void(bounds) }
    }

    fn unless_void(&mut self, bounds: Bounds) -> Bounds {
        let is_void = self.bound(Bounding::Void, &[bounds.low, bounds.high]);
        let doubt = self.0.compare_with_zero(Comparison::NotEqual, is_void);
        self.doubting(bounds, doubt)
    }

    fn inside(&mut self, value: Bounds) -> [Id; 2] {
        [Low, High].map(|side| match value.is_exact() {
            true => self.0.convert(value.low, Type::F64),
            false => self.bound(Bounding::Inside(side), &[value.low, value.high]),
        })
    }

    fn select(&mut self, condition: Bounds, then: Bounds, otherwise: Bounds) -> Bounds {
        let mut choose = |then, otherwise| self.0.conditional(condition.low, then, otherwise);
        let chosen = Bounds {
            low: choose(then.low, otherwise.low),
            high: choose(then.high, otherwise.high),
            plain: choose(then.plain, otherwise.plain),
            doubt: choose(then.doubt, otherwise.doubt),
        };
        self.doubting(chosen, condition.doubt)
    }

    fn negated(&mut self, a: Bounds) -> Bounds {
        let [low, high, plain] =
            [a.high, a.low, a.plain].map(|id| self.0.add(Operator::Negate, &[id], Type::F64));
        Bounds { low, high, plain, doubt: a.doubt }
    }

    /// The ends of `a`, swapped where `condition` holds.
    fn swapped_if(&mut self, condition: Id, a: Bounds) -> [Id; 2] {
        [self.0.conditional(condition, a.high, a.low), self.0.conditional(condition, a.low, a.high)]
    }

    fn is_negative(&mut self, a: Bounds) -> Id {
        self.0.compare_with_zero(Comparison::Less, a.low)
    }

    fn unless_it_spans_zero(&mut self, bounds: Bounds, a: Bounds) -> Bounds {
        if a.is_exact() {
            return bounds;
        }
        let doubt = self.0.formula("low < 0 & high > 0", &[("low", a.low), ("high", a.high)]);
        self.doubting(bounds, doubt)
    }

    fn absolute(&mut self, a: Bounds) -> Bounds {
        let is_negative = self.is_negative(a);
        let [inner, outer] = self.swapped_if(is_negative, a);
        let [low, high, plain] = [inner, outer, a.plain]
            .map(|id| self.0.add(Operator::Unary(Unary::Absolute), &[id], Type::F64));
        self.unless_it_spans_zero(Bounds { low, high, plain, doubt: a.doubt }, a)
    }

    fn sum(&mut self, a: Bounds, b: Bounds) -> Bounds {
        let plain = self.0.arithmetic(Arithmetic::Add, Type::F64, a.plain, b.plain);
        self.enclosed(Bounding::Sum, &[a.low, b.low], &[a.high, b.high], plain)
    }

    /// A product or a quotient. Each operand's sign says which end of the other gives which end.
    fn scaled(&mut self, operation: Arithmetic, a: Bounds, b: Bounds) -> Bounds {
        let plain = self.0.arithmetic(operation, Type::F64, a.plain, b.plain);
        let [a_is_negative, b_is_negative] = [a, b].map(|operand| self.is_negative(operand));
        let [a_for_low, a_for_high] = self.swapped_if(b_is_negative, a);
        let [b_first, b_second] = self.swapped_if(a_is_negative, b);
        let bounds = if operation == Arithmetic::Multiply {
            self.enclosed(Bounding::Product, &[a_for_low, b_first], &[a_for_high, b_second], plain)
        } else {
            self.enclosed(Bounding::Quotient, &[a_for_low, b_second], &[a_for_high, b_first], plain)
        };
        let bounds = self.unless_it_spans_zero(bounds, a);
        self.unless_it_spans_zero(bounds, b)
    }

    fn compare(&mut self, comparison: Comparison, a: Bounds, b: Bounds) -> Bounds {
        if (a.low, a.high) == (b.low, b.high) {
            let id = self.0.compare(comparison, a.low, a.low);
            return self.exact(id);
        }
        let is_below = self.0.compare(Comparison::LessOrEqual, a.high, b.low);
        let [_, left] = self.swapped_if(is_below, a);
        let [right, _] = self.swapped_if(is_below, b);
        let id = self.0.compare(comparison, left, right);
        let ends = [("a", a.low), ("a1", a.high), ("b", b.low), ("b1", b.high)];
        Bounds { doubt: self.0.formula("a < b1 & b < a1", &ends), ..self.exact(id) }
    }

    /// A rounding, which is known where it takes both ends to one number.
    fn step(&mut self, node: &Node, a: Bounds) -> Bounds {
        let [low, high] = self.inside(a);
        let [first, last] = [low, high].map(|end| self.0.add(node.operator, &[end], node.ty));
        let coarse = if node.ty == Type::F32 { f64::INFINITY } else { COARSE_DOUBLES };
        let coarse = self.0.constant(Value::double(coarse));
        let doubt = self.0.formula(
            "a < a1 && (first != last || signbit(low) != signbit(high) || fabs(low) >= coarse)",
            &[
                ("a", a.low),
                ("a1", a.high),
                ("low", low),
                ("high", high),
                ("first", first),
                ("last", last),
                ("coarse", coarse),
            ],
        );
        Bounds { doubt, ..self.exact(first) }
    }

    fn call(&mut self, routine: &'static Routine, facts: &Facts, operands: &[Bounds]) -> Bounds {
        let x = operands[0];
        let y = operands[operands.len() - 1];
        let mut corners = vec![[x.low, y.low], [x.high, y.high]];
        if routine.arity == 2 {
            corners.extend([[x.low, y.high], [x.high, y.low]]);
        }
        corners.sort_unstable_by_key(|&corner| (corner != [x.low, y.low], corner));
        corners.dedup();
        let first = self.call_at(routine, facts, corners[0]);
        if corners.len() == 1 {
            return first;
        }
        let mut hull = first;
        for &corner in &corners[1..] {
            let next = self.call_at(routine, facts, corner);
            let ends = [("a", hull.low), ("a1", hull.high), ("b", next.low), ("b1", next.high)];
            hull.low = self.0.formula("b < a ? b : a", &ends);
            hull.high = self.0.formula("b1 > a1 ? b1 : a1", &ends);
            let leaves_the_domain = self.0.formula("isnan(a) != isnan(b)", &ends);
            hull = self.doubting(hull, leaves_the_domain);
        }
        let ends =
            [("x", x.low), ("x1", x.high), ("y", y.low), ("y1", y.high), ("value", first.plain)];
        let is_steady = self.0.formula(facts.is_steady, &ends);
        let doubt = match self.0.value_of(is_steady) {
            Some(always) if always.bits != 0 => return self.unless_void(hull),
            _ => self.0.formula(
                "!steady & (x < x1 | y < y1)",
                &[&ends[..], &[("steady", is_steady)]].concat(),
            ),
        };
        let hull = self.unless_void(hull);
        self.doubting(hull, doubt)
    }

    fn call_at(&mut self, routine: &'static Routine, facts: &Facts, [x, y]: [Id; 2]) -> Bounds {
        let value = self.0.add(Operator::Call(routine), &[x, y][..routine.arity], Type::F64);
        let variables = [("x", x), ("y", y), ("value", value)];
        let is_exact = self.0.formula(facts.is_exact, &variables);
        let [least, greatest] = [facts.least_size, facts.greatest_size].map(|formula| {
            let size = self.0.formula(formula, &variables);
            self.0.convert(size, Type::F64)
        });
        let [low, high] = [Low, High].map(|side| {
            let end = self.bound(Bounding::Library(side), &[value, least, greatest]);
            self.0.conditional(is_exact, value, end)
        });
        Bounds { low, high, ..self.exact(value) }
    }
}

fn no_real_function(routine: &Routine) -> Error {
    Error::input(format!("`{}` cannot be computed in real numbers", routine.name))
}
