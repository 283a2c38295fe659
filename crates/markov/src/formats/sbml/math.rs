//! MathML as PRISM's expressions. Every number is a double, as it is in SBML.

use std::collections::HashMap;
use std::f64::consts::{E, PI};

use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::Reader;
use super::symbols::Role;
use super::xml::Element;
use crate::model::syntax::{Expr, Place};

/// The value that SBML's level 3 gives it.
const AVOGADRO: f64 = 6.022_141_79e23;
/// The factorial of the next number is past a double's range.
const LAST_FACTORIAL: i64 = 170;

const RELATIONS: [(&str, &str); 6] =
    [("eq", "="), ("neq", "!="), ("lt", "<"), ("leq", "<="), ("gt", ">"), ("geq", ">=")];

/// A reaction's own parameters, or a function's arguments.
pub type Locals<'a> = HashMap<&'a str, Expr>;

/// The last part of the address that defines a `csymbol`.
fn meaning(symbol: &Element) -> &str {
    let address = symbol.attribute("definitionURL").filter(|_| symbol.name == "csymbol");
    address.and_then(|address| address.rsplit('/').next()).unwrap_or(&symbol.name)
}

/// Whether `math` is time, perhaps in sums and differences.
fn follows_time(math: &Element) -> bool {
    match (meaning(math), &math.children[..]) {
        ("apply", [operator, first, second]) if ["plus", "minus"].contains(&&*operator.name) => {
            follows_time(first) || follows_time(second)
        }
        (name, children) => name == "time" && children.is_empty(),
    }
}

fn unsupported(element: &Element) -> Error {
    match meaning(element) {
        "time" => element
            .place
            .error("a formula that depends on time is not supported")
            .with_help("time may only be compared with a constant, as in a trigger"),
        name => element.place.error(format!("{} is not supported in a formula", quote(name))),
    }
}

fn number(element: &Element) -> Result<f64> {
    let parts = Vec::from_iter(element.text.split_whitespace());
    let value = match (element.attribute("type"), &parts[..]) {
        _ if element.attribute("base").is_some_and(|base| base != "10") => None,
        (Some("e-notation"), [digits, power]) => format!("{digits}e{power}").parse().ok(),
        (Some("rational"), [above, below]) => above
            .parse::<f64>()
            .ok()
            .zip(below.parse::<f64>().ok())
            .map(|(above, below)| above / below),
        (_, [only]) => only.parse().ok(),
        _ => None,
    };
    value.ok_or_else(|| element.place.error(format!("{} is no number", quote(&element.text))))
}

impl<'a> Reader<'a> {
    pub(super) fn expression(&mut self, math: &'a Element, locals: &Locals) -> Result<Expr> {
        self.translation.enter(&math.place)?;
        let at = &math.place;
        let expr = match (meaning(math), &math.children[..]) {
            ("cn", _) => at.double(number(math)?),
            ("ci", _) => self.name(at, math.text.trim(), locals)?,
            ("true", _) => at.truth(true),
            ("false", _) => at.truth(false),
            ("pi", _) => at.double(PI),
            ("exponentiale", _) => at.double(E),
            ("avogadro", _) => at.double(AVOGADRO),
            ("infinity", _) => at.double(f64::INFINITY),
            ("notanumber", _) => at.double(f64::NAN),
            ("semantics" | "degree" | "logbase" | "otherwise", [inner]) => {
                self.expression(inner, locals)?
            }
            ("piecewise", _) => self.cases(math, locals)?,
            ("apply", [operator, operands @ ..]) => self.application(operator, operands, locals)?,
            _ => return Err(unsupported(math)),
        };
        self.translation.leave();
        Ok(expr)
    }

    pub(super) fn name(&self, at: &Place, id: &str, locals: &Locals) -> Result<Expr> {
        if let Some(local) = locals.get(id) {
            return Ok(local.clone());
        }
        let symbol = self.symbol(at, id)?;
        Ok(match self.divisor(symbol.element)? {
            Some(size) => at.row("/", [at.name(&symbol.name), size]),
            None if let Role::Count = symbol.role => at.real(at.name(&symbol.name)),
            None => at.name(&symbol.name),
        })
    }

    fn cases(&mut self, math: &'a Element, locals: &Locals) -> Result<Expr> {
        let mut parts = Vec::new();
        for piece in math.children.iter().filter(|piece| piece.name != "otherwise") {
            let [value, condition] = &piece.children[..] else { return Err(unsupported(piece)) };
            parts.extend([self.expression(condition, locals)?, self.expression(value, locals)?]);
        }
        parts.push(match math.child("otherwise") {
            Some(otherwise) => self.expression(otherwise, locals)?,
            None => math.place.undefined("none of these pieces holds"),
        });
        Ok(math.place.call("?", parts))
    }

    fn application(
        &mut self,
        operator: &'a Element,
        mut operands: &'a [Element],
        locals: &Locals,
    ) -> Result<Expr> {
        let (at, name) = (&operator.place, &*operator.name);
        let sign = RELATIONS.iter().find(|pair| pair.0 == name).map(|pair| pair.1);
        if let (Some(sign), [left, right]) = (sign, operands)
            && let Some(place) = operands.iter().position(follows_time)
        {
            let moment = self.expression([right, left][place], locals)?;
            let (moment, rises) = self.solve_for_time(&operands[place], moment, locals)?;
            return Ok(self.compare_time(sign, moment, (place == 0) == rises));
        }
        // A sum that is nested to the left becomes one row.
        let mut later = Vec::new();
        while let ("plus" | "times" | "and" | "or", [first, others @ ..]) = (name, operands)
            && let ("apply", [inner, inner_operands @ ..]) = (&*first.name, &first.children[..])
            && inner.name == name
        {
            later.extend(others.iter().rev());
            operands = inner_operands;
        }
        let operands = operands.iter().chain(later.into_iter().rev());
        let operands: Vec<Expr> =
            operands.map(|own| self.expression(own, locals)).collect::<Result<_>>()?;
        match sign {
            _ if name == "ci" => self.call(operator, operands),
            Some(sign) => {
                let sides =
                    Vec::from_iter(operands.into_iter().map(|own| self.translation.share(own)));
                Ok(at.all(sides.windows(2).map(|pair| at.row(sign, pair)).collect()))
            }
            None => self.operation(at, name, operands).ok_or_else(|| unsupported(operator)),
        }
    }

    /// When `math`, which follows time, has this `value`; and whether it rises with time.
    fn solve_for_time(
        &mut self,
        math: &'a Element,
        value: Expr,
        locals: &Locals,
    ) -> Result<(Expr, bool)> {
        let [operator, first, second] = &math.children[..] else { return Ok((value, true)) };
        self.translation.enter(&math.place)?;
        let is_first = follows_time(first);
        let (inner, offset) = if is_first { (first, second) } else { (second, first) };
        let (at, offset) = (&math.place, self.expression(offset, locals)?);
        let (value, keeps_sign) = match &*operator.name {
            "plus" => (at.row("-", [value, offset]), true),
            _ if is_first => (at.row("+", [value, offset]), true),
            _ => (at.row("-", [offset, value]), false),
        };
        let (moment, rises) = self.solve_for_time(inner, value, locals)?;
        self.translation.leave();
        Ok((moment, rises == keeps_sign))
    }

    fn operation(&mut self, at: &Place, name: &str, mut operands: Vec<Expr>) -> Option<Expr> {
        if !["plus", "times", "minus", "divide", "and", "or"].contains(&name) {
            operands = operands.into_iter().map(|own| self.translation.share(own)).collect();
        }
        let exponential = |power: Expr| at.call("pow", [at.double(E), power]);
        Some(match (name, &operands[..]) {
            ("plus", []) => at.double(0.0),
            ("times", []) => at.double(1.0),
            ("and", _) => at.all(operands),
            ("or" | "xor", []) => at.truth(false),
            ("plus", _) => at.row("+", operands),
            ("times", _) => at.row("*", operands),
            ("or", _) => at.row("|", operands),
            ("xor", _) => at.row("!=", operands),
            ("implies", [_, _]) => at.row("=>", operands),
            ("not", [_]) => at.call("!", operands),
            ("minus", [_]) => at.call("-", operands),
            ("minus", [_, _]) => at.row("-", operands),
            ("divide", [_, _]) => at.row("/", operands),
            ("power", [_, _]) => at.call("pow", operands),
            ("min", [_, ..]) => at.call("min", operands),
            ("max", [_, ..]) => at.call("max", operands),
            ("floor", [_]) => at.real(at.call("floor", operands)),
            ("ceiling", [_]) => at.real(at.call("ceil", operands)),
            ("abs", [number]) => self.translation.absolute(number.clone()),
            ("exp", [power]) => exponential(power.clone()),
            ("ln", [number]) => at.call("log", [number.clone(), at.double(E)]),
            ("log", [number]) => at.call("log", [number.clone(), at.double(10.0)]),
            ("log", [base, number]) => at.call("log", [number.clone(), base.clone()]),
            ("root", [number]) => at.call("pow", [number.clone(), at.double(0.5)]),
            ("root", [degree, number]) => {
                at.call("pow", [number.clone(), at.row("/", [at.double(1.0), degree.clone()])])
            }
            ("quotient" | "rem", [number, divisor]) => {
                let quotient = at.real(self.translation.truncated(at.row("/", &operands[..])));
                let taken = at.row("*", [quotient.clone(), divisor.clone()]);
                if name == "rem" { at.row("-", [number.clone(), taken]) } else { quotient }
            }
            ("tanh", [number]) => {
                let square = exponential(at.row("*", [at.double(2.0), number.clone()]));
                let rest = at.row("/", [at.double(2.0), at.row("+", [square, at.double(1.0)])]);
                at.row("-", [at.double(1.0), rest])
            }
            ("factorial", [number]) => {
                let (mut parts, mut product) = (Vec::new(), 1.0);
                for factor in 0..=LAST_FACTORIAL {
                    product *= factor.max(1) as f64;
                    parts.extend([
                        at.row("=", [number.clone(), at.int(factor)]),
                        at.double(product),
                    ]);
                }
                parts.push(at.undefined("this factorial is not of a whole number from 0 to 170"));
                at.call("?", parts)
            }
            _ => return None,
        })
    }

    fn call(&mut self, function: &Element, arguments: Vec<Expr>) -> Result<Expr> {
        let (at, id) = (&function.place, function.text.trim());
        let lambda = self.functions.get(id).and_then(|lambda| lambda.children.split_last());
        let (body, parameters) =
            lambda.ok_or_else(|| at.error(format!("there is no function {}", quote(id))))?;
        if parameters.len() != arguments.len() {
            let counts = format!("{} arguments, not {}", parameters.len(), arguments.len());
            return Err(at.error(format!("{} takes {counts}", quote(id))));
        }
        let names =
            parameters.iter().map(|own| own.child("ci").map_or("", |name| name.text.trim()));
        let locals =
            names.zip(arguments.into_iter().map(|own| self.translation.share(own))).collect();
        self.expression(body, &locals)
    }
}
