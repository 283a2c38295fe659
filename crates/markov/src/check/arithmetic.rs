//! PRISM's signs and functions on values that have errors.

use std::cmp::Ordering;

use statemill_runtime::Result;

use crate::model::syntax::Place;
use crate::quantity::Quantity;

/// What `pow` and `log` may add to the relative error.
const LIBRARY_ERROR: f64 = 4.0 * f64::EPSILON;

/// Applies signs, and keeps the first comparison that the errors left open.
#[derive(Default)]
pub struct Arithmetic {
    pub tie: Option<[Quantity; 2]>,
}

pub fn holds(symbol: &str, order: Ordering) -> bool {
    match order {
        Ordering::Less => matches!(symbol, "<" | "<=" | "!="),
        Ordering::Equal => matches!(symbol, "<=" | ">=" | "="),
        Ordering::Greater => matches!(symbol, ">" | ">=" | "!="),
    }
}

impl Arithmetic {
    /// Where there is a tie, the order means nothing.
    pub fn order(&mut self, left: &Quantity, right: &Quantity) -> Ordering {
        left.compare(right).unwrap_or_else(|| {
            self.tie.get_or_insert_with(|| [left.clone(), right.clone()]);
            Ordering::Equal
        })
    }

    pub fn apply(&mut self, place: &Place, name: &str, operands: &[Quantity]) -> Result<Quantity> {
        let truth = |operand: &Quantity| {
            operand.to_bool().ok_or_else(|| {
                place
                    .error("expected a Boolean, not a number")
                    .with_help("an operator with a bound is one, as in P>0.5 [ ... ]")
            })
        };
        let are_truths = operands[0].to_bool().is_some();
        Ok(Quantity::truth(match (name, operands) {
            ("?", _) => {
                let (cases, last) = operands.as_chunks::<2>();
                for [condition, then] in cases {
                    if truth(condition)? {
                        return Ok(then.clone());
                    }
                }
                return Ok(last[0].clone());
            }
            ("!", [operand]) => !truth(operand)?,
            ("&", [left, right]) => truth(left)? & truth(right)?,
            ("|", [left, right]) => truth(left)? | truth(right)?,
            ("=>", [left, right]) => truth(left)? <= truth(right)?,
            ("<=>", [left, right]) => truth(left)? == truth(right)?,
            ("=" | "!=", [left, right]) if are_truths => {
                holds(name, truth(left)?.cmp(&truth(right)?))
            }
            _ if operands.iter().any(|operand| operand.to_bool().is_some()) => {
                return Err(place.error("expected a number, not a Boolean"));
            }
            ("=" | "!=" | "<" | "<=" | ">" | ">=", [left, right]) => {
                holds(name, self.order(left, right))
            }
            _ => {
                let value = self.number(name, operands);
                let is_defined = !value.value.is_nan() && value.margin.is_finite();
                return is_defined.then_some(value).ok_or_else(|| {
                    let shown =
                        Vec::from_iter(operands.iter().map(ToString::to_string)).join(" and ");
                    place.error(format!("`{name}` of {shown} has no value that could be bounded"))
                });
            }
        }))
    }

    fn number(&mut self, name: &str, operands: &[Quantity]) -> Quantity {
        match (name, operands) {
            ("min" | "max", _) => extreme(operands.iter(), name == "max"),
            ("-", [operand]) => operand.negated(),
            (_, [operand]) => self.rounded(name, operand),
            ("+", [left, right]) => left.plus(right),
            ("-", [left, right]) => left.minus(right),
            ("*", [left, right]) => left.times(right),
            ("/", [left, right]) => left.over(right),
            ("mod", [left, right]) => {
                let are_whole = operands
                    .iter()
                    .all(|operand| operand.margin == 0.0 && operand.value.fract() == 0.0);
                let remainder = (left.value % right.value + right.value) % right.value;
                Quantity::certain(if are_whole { remainder } else { f64::NAN })
            }
            ("log", _) => {
                by_corners(operands, |number, base| libm::log2(number) / libm::log2(base))
            }
            _ => by_corners(operands, libm::pow),
        }
    }

    fn rounded(&mut self, name: &str, operand: &Quantity) -> Quantity {
        let shifted =
            if name == "round" { &operand.plus(&Quantity::certain(0.5)) } else { operand };
        let nearest = shifted.value.round();
        Quantity::certain(match (self.order(shifted, &Quantity::certain(nearest)), name) {
            (Ordering::Greater, "ceil") => nearest + 1.0,
            (Ordering::Less, "floor" | "round") => nearest - 1.0,
            _ => nearest,
        })
    }
}

/// A function that is monotone in each of two operands, except perhaps across 0 or a base of 1.
fn by_corners(operands: &[Quantity], function: impl Fn(f64, f64) -> f64) -> Quantity {
    let value = function(operands[0].value, operands[1].value);
    if operands.iter().all(|operand| operand.margin == 0.0 && !operand.is_fraction()) {
        return Quantity::certain(value);
    }
    let [firsts, seconds] = [&operands[0], &operands[1]].map(|operand| {
        let [low, high] = [operand.value - operand.margin, operand.value + operand.margin];
        let [low, high] =
            if operand.margin > 0.0 { [low.next_down(), high.next_up()] } else { [low, high] };
        [low, high, 0f64.max(low).min(high), 1f64.max(low).min(high)]
    });
    let corners = firsts.into_iter().flat_map(|first| seconds.map(|second| (first, second)));
    let gaps = corners.map(|(first, second)| (function(first, second) - value).abs());
    let margin = gaps.map(|gap| if gap.is_nan() { f64::INFINITY } else { gap }).fold(0.0, f64::max);
    Quantity::derived(value, margin + LIBRARY_ERROR * value.abs())
}

/// The least or the greatest of some `values`. Any other whose error reaches past it widens its own.
pub fn extreme<'a>(
    values: impl Iterator<Item = &'a Quantity> + Clone,
    is_greatest: bool,
) -> Quantity {
    let order = |a: &&Quantity, b: &&Quantity| {
        let by_form =
            || a.compare(b).filter(|_| a.is_fraction()).unwrap_or(a.is_text().cmp(&b.is_text()));
        a.value.total_cmp(&b.value).then_with(by_form)
    };
    let best =
        if is_greatest { values.clone().max_by(order) } else { values.clone().min_by(order) };
    let best = best.expect("there is a value");
    // The graph has settled that the others are on the near side of a 0 or a 1.
    let is_settled =
        best.margin == 0.0 && (best.value == f64::from(is_greatest) || best.value.is_infinite());
    let reach =
        values.map(|other| other.margin - (other.value - best.value).abs()).fold(0.0, f64::max);
    if is_settled || best.is_text() {
        best.clone()
    } else {
        best.clone().widened((reach - best.margin).max(0.0))
    }
}
