//! JANI's expressions as PRISM's, with their functions written out.

use std::collections::BTreeMap;
use std::f64::consts::{E, PI};

use indexmap::IndexMap;
use statemill_runtime::Result;
use statemill_runtime::text::quote;

use super::file::{Json, is_remark};
use super::{Owner, Reader};
use crate::formats::prism::text_of;
use crate::model::syntax::{Expr, Kind, Operation, Place, Shape};

/// Each level of a row is read past once for each level above it.
const LONGEST_ROW: usize = 10_000;

/// The operators of two operands that PRISM has too, with its signs.
const SIGNS: [(&str, &str); 13] = [
    ("∧", "&"),
    ("∨", "|"),
    ("⇒", "=>"),
    ("=", "="),
    ("≠", "!="),
    ("<", "<"),
    ("≤", "<="),
    (">", ">"),
    ("≥", ">="),
    ("+", "+"),
    ("-", "-"),
    ("*", "*"),
    ("/", "/"),
];
/// The same for its functions.
const FUNCTIONS: [(&str, &str); 5] =
    [("%", "mod"), ("pow", "pow"), ("log", "log"), ("min", "min"), ("max", "max")];

#[derive(Clone)]
pub struct Symbol {
    /// What the model calls it.
    pub name: String,
    pub kind: Kind,
    pub role: Role,
}

#[derive(Clone)]
pub enum Role {
    Constant,
    Variable,
    /// With the value that it has unless it is given another.
    Transient(Expr),
}

#[derive(Clone)]
pub struct Function<'a> {
    pub kind: Kind,
    pub parameters: Vec<(String, Kind)>,
    pub body: Json<'a>,
}

/// New values, by the numbers of their symbols.
pub type Assigned = IndexMap<usize, Expr>;

/// What names mean in an expression.
#[derive(Clone, Default)]
pub struct Scope<'s> {
    pub owner: Owner,
    /// What a step has assigned so far.
    pub assigned: Option<&'s Assigned>,
    /// Whether this is the reward of a step, during which locations give no transient values.
    pub is_step: bool,
    /// Whether its value is used as a real number, so that a power of integers need not be one.
    pub is_real: bool,
    /// The name of the property, if this is one.
    pub property: Option<&'s str>,
    pub arguments: IndexMap<String, Expr>,
}

impl Scope<'_> {
    pub fn real(owner: Owner) -> Self {
        Self { is_real: true, ..Self::of(owner) }
    }

    pub fn of(owner: Owner) -> Self {
        Self { owner, ..Self::default() }
    }
}

/// An operator, with the members that have not been taken from it yet.
pub struct Object<'a> {
    pub place: Place,
    pub operator: String,
    members: BTreeMap<String, Json<'a>>,
}

impl<'a> Object<'a> {
    pub fn optional(&mut self, member: &str) -> Option<Json<'a>> {
        self.members.remove(member)
    }

    pub fn peek(&self, member: &str) -> Result<Json<'a>> {
        let found = self.members.get(member).copied();
        found.ok_or_else(|| self.place.error(format!("this lacks `{member}`")))
    }

    pub fn take(&mut self, member: &str) -> Result<Json<'a>> {
        self.optional(member).map_or_else(|| self.peek(member), Ok)
    }

    /// Fails if a member is left.
    pub fn finish(&self) -> Result<()> {
        match self.members.keys().find(|member| !is_remark(member)) {
            Some(member) => {
                Err(self.place.error(format!("{} is not supported here", quote(member))))
            }
            None => Ok(()),
        }
    }
}

impl<'a> Reader<'a> {
    pub(super) fn object(&self, json: Json<'a>) -> Result<Object<'a>> {
        let mut members: BTreeMap<String, Json> = self.parse(json)?;
        let operator = members.remove("op").map(|operator| self.parse(operator)).transpose()?;
        Ok(Object { place: self.place(json), operator: operator.unwrap_or_default(), members })
    }

    /// The object that `json` is, if its operator is one of `operators`.
    pub(super) fn object_of(
        &self,
        json: Json<'a>,
        operators: &[&str],
    ) -> Result<Option<Object<'a>>> {
        let object = json.get().starts_with('{').then(|| self.object(json)).transpose()?;
        Ok(object.filter(|object| operators.contains(&&*object.operator)))
    }

    pub(super) fn symbol_number(&self, place: &Place, owner: Owner, name: &str) -> Result<usize> {
        let find = |owner| self.symbols.get_index_of(&(owner, name.to_owned()));
        find(owner)
            .or_else(|| find(None))
            .ok_or_else(|| place.error(format!("{} is not defined", quote(name))))
    }

    pub(super) fn value_of_symbol(&self, place: &Place, number: usize, scope: &Scope) -> Expr {
        match (scope.assigned.and_then(|all| all.get(&number)), &self.symbols[number]) {
            (Some(value), _) => value.clone(),
            (None, Symbol { role: Role::Transient(initial), .. }) if scope.is_step => {
                initial.clone()
            }
            (None, Symbol { name, .. }) => place.name(name),
        }
    }

    pub(super) fn expression(&mut self, json: Json<'a>, scope: &Scope) -> Result<Expr> {
        let place = self.place(json);
        self.translation.enter(&place)?;
        let expr = match json.get().starts_with('{') {
            true => self.object(json).and_then(|object| self.operation(object, scope)),
            false => self.leaf(&place, json, scope),
        };
        self.translation.leave();
        expr
    }

    fn leaf(&self, place: &Place, json: Json<'a>, scope: &Scope) -> Result<Expr> {
        let text = json.get();
        if text.starts_with('"') {
            let name: String = self.parse(json)?;
            if let Some(argument) = scope.arguments.get(&name) {
                return Ok(argument.clone());
            }
            let number = self.symbol_number(place, scope.owner, &name)?;
            return Ok(self.value_of_symbol(place, number, scope));
        }
        match (text.parse(), text.parse(), text.parse::<f64>()) {
            (Ok(truth), ..) => Ok(place.truth(truth)),
            (_, Ok(whole), _) => Ok(place.int(whole)),
            (.., Ok(number)) if number.is_finite() => Ok(place.expr(Shape::number(number, text))),
            _ => Err(place.error(format!("expected an expression, not {}", quote(text)))),
        }
    }

    pub(super) fn member(
        &mut self,
        object: &mut Object<'a>,
        name: &str,
        scope: &Scope,
    ) -> Result<Expr> {
        self.expression(object.take(name)?, scope)
    }

    fn operation(&mut self, mut object: Object<'a>, scope: &Scope) -> Result<Expr> {
        let (at, operator) = (object.place.clone(), object.operator.clone());
        let own = &mut object;
        let expr = match &*operator {
            "∧" | "∨" | "+" | "-" | "*" | "/" => return self.row(object, scope),
            "ite" => return self.cases(object, scope),
            "call" => self.call(own, scope)?,
            "" => match &*self.parse::<String>(own.take("constant")?)? {
                "e" => at.double(E),
                "π" => at.double(PI),
                other => return Err(at.error(format!("there is no constant {}", quote(other)))),
            },
            "¬" | "floor" | "ceil" | "abs" | "trc" | "sgn" => {
                let operand = self.member(own, "exp", scope)?;
                self.unary(&at, &operator, operand)
            }
            _ if let Some(sign) = translated(&SIGNS, &operator) => {
                let sides = [self.member(own, "left", scope)?, self.member(own, "right", scope)?];
                super::properties::bounded(sign, &sides).unwrap_or_else(|| at.row(sign, sides))
            }
            "pow" if scope.is_real => at.call(
                "pow",
                [at.real(self.member(own, "left", scope)?), self.member(own, "right", scope)?],
            ),
            _ if let Some(name) = translated(&FUNCTIONS, &operator) => {
                let scope = &Scope { is_real: scope.is_real && name != "mod", ..scope.clone() };
                at.call(name, [self.member(own, "left", scope)?, self.member(own, "right", scope)?])
            }
            _ => self.property_operator(own, scope)?,
        };
        object.finish().map(|()| expr)
    }

    fn unary(&mut self, at: &Place, operator: &str, operand: Expr) -> Expr {
        match operator {
            "¬" => at.call("!", [operand]),
            "floor" => at.call("floor", [operand]),
            "ceil" => at.call("ceil", [operand]),
            "abs" => self.translation.absolute(operand),
            "trc" => self.translation.truncated(operand),
            _ => {
                let operand = self.translation.share(operand);
                let [above, below] =
                    [">", "<"].map(|sign| at.row(sign, [operand.clone(), at.int(0)]));
                at.call("?", [above, at.int(1), below, at.int(-1), at.int(0)])
            }
        }
    }

    /// Programs nest a long sum or conjunction to one side, and here it becomes one flat row.
    fn row(&mut self, mut object: Object<'a>, scope: &Scope) -> Result<Expr> {
        let (at, operator) = (object.place.clone(), object.operator.clone());
        let peers: &[&str] = match &*operator {
            "+" | "-" => &["+", "-"],
            "*" | "/" => &["*", "/"],
            _ => &[&operator],
        };
        let (mut signs, mut firsts, mut lasts) = (Vec::new(), Vec::new(), Vec::new());
        while signs.len() < LONGEST_ROW {
            let [left, right] = [object.take("left")?, object.take("right")?];
            object.finish()?;
            signs.extend(translated(&SIGNS, &object.operator));
            if let Some(inner) = self.object_of(left, peers)? {
                lasts.push(right);
                object = inner;
                continue;
            }
            firsts.push(left);
            // Only logic gives the same value however it is bracketed.
            if let Some(inner) = self.object_of(right, peers)?.filter(|_| peers.len() == 1) {
                object = inner;
                continue;
            }
            signs.reverse();
            let operands = firsts.into_iter().chain([right]).chain(lasts.into_iter().rev());
            let operands =
                operands.map(|json| self.expression(json, scope)).collect::<Result<_>>()?;
            return Ok(at.expr(Shape::Apply(Operation::Row(signs), operands)));
        }
        Err(at.error(format!("this row has more than {LONGEST_ROW} operands")))
    }

    fn cases(&mut self, mut object: Object<'a>, scope: &Scope) -> Result<Expr> {
        let at = object.place.clone();
        let mut parts = Vec::new();
        while parts.len() < 2 * LONGEST_ROW {
            parts.push(self.member(&mut object, "if", scope)?);
            parts.push(self.member(&mut object, "then", scope)?);
            let otherwise = object.take("else")?;
            object.finish()?;
            match self.object_of(otherwise, &["ite"])? {
                Some(inner) => object = inner,
                None => {
                    parts.push(self.expression(otherwise, scope)?);
                    return Ok(at.call("?", parts));
                }
            }
        }
        Err(at.error(format!("this has more than {LONGEST_ROW} cases")))
    }

    /// The owner of the function that `json` names in `scope`, and that function.
    pub(super) fn function(&self, json: Json<'a>, scope: &Scope) -> Result<(Owner, Function<'a>)> {
        let name: String = self.parse(json)?;
        let find = |owner| Some((owner, self.functions.get(&(owner, name.clone()))?.clone()));
        let found = find(scope.owner).or_else(|| find(None));
        found
            .ok_or_else(|| self.place(json).error(format!("there is no function {}", quote(&name))))
    }

    fn call(&mut self, object: &mut Object<'a>, scope: &Scope) -> Result<Expr> {
        let name = object.take("function")?;
        let (owner, Function { parameters, body, .. }) = self.function(name, scope)?;
        let given: Vec<Json> = self.parse(object.take("args")?)?;
        if given.len() != parameters.len() {
            let counts = format!("{} arguments, not {}", parameters.len(), given.len());
            return Err(object.place.error(format!("{name} takes {counts}")));
        }
        let mut inner = Scope { owner, property: None, arguments: IndexMap::new(), ..*scope };
        let mut text = format!("{name} {}", scope.is_real);
        for ((parameter, kind), json) in parameters.into_iter().zip(given) {
            let mut argument =
                self.expression(json, &Scope { is_real: kind == Kind::Double, ..scope.clone() })?;
            if kind == Kind::Double {
                argument = object.place.real(argument);
            }
            let argument = self.translation.share(argument);
            text += &format!(" {}", text_of(&argument));
            inner.arguments.insert(parameter, argument);
        }
        let is_plain = scope.assigned.is_none() && !scope.is_step;
        let key = (owner, text);
        if let Some(known) = self.calls.get(&key).filter(|_| is_plain) {
            return Ok(known.clone());
        }
        let value = self.expression(body, &inner)?;
        let value = self.translation.share(value);
        if is_plain {
            self.calls.insert(key, value.clone());
        }
        Ok(value)
    }
}

fn translated(table: &[(&str, &'static str)], operator: &str) -> Option<&'static str> {
    table.iter().find(|pair| pair.0 == operator).map(|pair| pair.1)
}
