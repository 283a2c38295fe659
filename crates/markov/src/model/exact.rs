//! A model's expressions and choices in fractions, one state at a time.
//!
//! The lowering has checked their types already. A Boolean is 0 or 1.

use std::collections::{BTreeMap, HashMap};

use dashu_ratio::RBig;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::Model;
use super::syntax::{Command, Definitions, Expr, Operation, Renaming, Shape};
use crate::number::{length_in_bits, parse_fraction};

/// Names can square a number again and again.
const MAX_BITS: usize = 100_000;

/// The values of the variables after a step, each with its probability or rate.
pub type Outcomes = BTreeMap<Vec<i64>, RBig>;

type Listed<'a> = &'a dyn Fn(&str) -> Result<bool>;

pub struct Exact<'a> {
    model: &'a Model,
    definitions: &'a Definitions,
    /// Without them, only constants have values.
    variables: Vec<i64>,
    renaming: Option<&'a Renaming>,
    /// Whether the state has a label that the variables do not decide.
    pub listed: Option<Listed<'a>>,
    /// The formulas, labels and constants so far, by their bodies.
    known: HashMap<*const Expr, RBig>,
}

impl<'a> Exact<'a> {
    /// `state` has the words of a state, or none.
    pub fn new(model: &'a Model, definitions: &'a Definitions, state: &[u64]) -> Self {
        let variables =
            if state.is_empty() { Vec::new() } else { model.variables.unpack(state).collect() };
        Self { model, definitions, variables, renaming: None, listed: None, known: HashMap::new() }
    }

    pub fn holds(&mut self, expr: &Expr) -> Result<bool> {
        Ok(!self.value(expr)?.is_zero())
    }

    pub fn value(&mut self, expr: &Expr) -> Result<RBig> {
        let no_fraction =
            |what: String| expr.place.error(format!("{what} cannot be kept as a fraction"));
        match &expr.shape {
            &Shape::Int(whole) => Ok(whole.into()),
            &Shape::Bool(holds) => Ok(truth(holds)),
            // A double gives back up to 15 digits just as they were written.
            Shape::Double(number) => parse_fraction(&format!("{number:e}"))
                .filter(|_| format!("{number:.14e}").parse() == Ok(*number))
                .ok_or_else(|| no_fraction(number.to_string())),
            Shape::Decimal(_, text) => parse_fraction(text).ok_or_else(|| no_fraction(quote(text))),
            Shape::Undefined(cause) => Err(expr.place.error(cause)),
            Shape::Label(name) => match self.definitions.labels.get(name) {
                Some(body) => self.once(body),
                None => self.listed.ok_or_else(|| no_fraction(quote(name)))?(name).map(truth),
            },
            Shape::Name(name) => self.name(name)?.ok_or_else(|| no_fraction(quote(name))),
            Shape::Apply(Operation::Call("?"), operands) => {
                let (cases, last) = operands.as_chunks::<2>();
                for [condition, then] in cases {
                    if self.holds(condition)? {
                        return self.value(then);
                    }
                }
                self.value(&last[0])
            }
            Shape::Apply(operation, operands)
                if operation.is_row_of("&") || operation.is_row_of("|") =>
            {
                // A side that settles the result makes up for another that has no value.
                let (settling, mut others) = (operation.is_row_of("|"), Ok(()));
                for operand in operands {
                    match self.holds(operand) {
                        Ok(holds) if holds == settling => return Ok(truth(settling)),
                        result => others = others.and(result.map(drop)),
                    }
                }
                others.map(|()| truth(!settling))
            }
            Shape::Apply(operation, operands) => {
                let operands =
                    operands.iter().map(|own| self.value(own)).collect::<Result<Vec<_>>>()?;
                operation.fold(&operands, |name, operands| {
                    let value = apply(name, operands).filter(|own| length_in_bits(own) <= MAX_BITS);
                    value.ok_or_else(|| no_fraction(format!("this `{name}`")))
                })
            }
        }
    }

    fn name(&mut self, name: &str) -> Result<Option<RBig>> {
        let Self { model, definitions, .. } = *self;
        let name = self.renaming.and_then(|own| own.get(name)).map_or(name, String::as_str);
        if let Some(body) = definitions.formulas.get(name) {
            return self.once(body).map(Some);
        }
        if let Some(number) = model.variables.get_index_of(name) {
            return Ok(self.variables.get(number).map(|&own| own.into()));
        }
        let body = definitions.constants.get(name).and_then(|own| own.body(model.given.get(name)));
        let renaming = self.renaming.take();
        let value = body.map(|body| self.once(body)).transpose();
        self.renaming = renaming;
        value
    }

    fn once(&mut self, body: &Expr) -> Result<RBig> {
        if let Some(known) = self.known.get(&std::ptr::from_ref(body)) {
            return Ok(known.clone());
        }
        let value = self.value(body)?;
        self.known.insert(body, value.clone());
        Ok(value)
    }

    /// Fails if a variable starts with another value than it does in doubles.
    pub fn check_start(&mut self) -> Result<()> {
        let syntax = &*self.model.syntax;
        let globals = syntax.globals.iter().map(|own| (own, None));
        let locals = syntax.modules.iter().flat_map(|module| {
            module.body.variables.iter().map(|own| (own, Some(&module.renaming)))
        });
        for ((declaration, renaming), variable) in
            globals.chain(locals).zip(self.model.variables.values())
        {
            (self.renaming, self.known) = (renaming, HashMap::new());
            let start = declaration.initial.as_ref().or(declaration
                .range
                .as_ref()
                .map(|[low, _]| low)
                .filter(|_| !variable.is_unbounded()));
            if start
                .map(|own| self.value(own))
                .transpose()?
                .is_some_and(|own| own != variable.initial.into())
            {
                return Err(declaration
                    .place
                    .error("a start that depends on a rounding is not supported with fractions"));
            }
        }
        Ok(())
    }

    /// The state's choices, each with the number of its vector of synchronisation.
    pub fn choices(&mut self) -> Result<Vec<(usize, Outcomes)>> {
        let syntax = &*self.model.syntax;
        let mut enabled = HashMap::<(usize, &str), Vec<_>>::new();
        for (number, module) in syntax.modules.iter().enumerate() {
            (self.renaming, self.known) = (Some(&module.renaming), HashMap::new());
            for command in &module.body.commands {
                if self.holds(&command.guard)? {
                    // One that cannot fire need not have a value.
                    let updates = self.updates(command, &module.renaming);
                    enabled
                        .entry((number, module.renamed(&command.action)))
                        .or_default()
                        .push(updates);
                }
            }
        }
        (self.renaming, self.known) = (None, HashMap::new());
        let mut choices = Vec::new();
        for (vector, step) in syntax.synchronizations.iter().enumerate() {
            let parts =
                step.parts.iter().map(|(module, action)| enabled.get(&(*module, &**action)));
            let Some(parts) = parts.collect::<Option<Vec<_>>>() else { continue };
            let mut ways = vec![Outcomes::from([(self.variables.clone(), RBig::ONE)])];
            for commands in parts {
                let commands = commands.iter().cloned().collect::<Result<Vec<_>>>()?;
                ways = commands
                    .iter()
                    .flat_map(|own| ways.iter().map(|way| branch(way, own)))
                    .collect();
            }
            choices.extend(ways.into_iter().filter(|way| !way.is_empty()).map(|way| (vector, way)));
        }
        Ok(choices)
    }

    fn updates(&mut self, command: &Command, renaming: &Renaming) -> Result<Vec<Update>> {
        let mut updates = Vec::new();
        for update in &command.updates {
            let weight = self.value(&update.weight)?;
            if weight.is_zero() {
                continue;
            }
            let assign = |(name, value): &(String, Expr)| {
                let variable =
                    self.model.variables.get_index_of(renaming.get(name).unwrap_or(name));
                let whole = i64::try_from(self.value(value)?.floor());
                variable
                    .zip(whole.ok())
                    .ok_or_else(|| Error::input("a variable is out of its range"))
            };
            updates.push((weight, update.assignments.iter().map(assign).collect::<Result<_>>()?));
        }
        // As in doubles, probabilities that nearly sum to 1 are scaled.
        if !self.model.is_continuous() {
            let total = updates.iter().fold(RBig::ZERO, |total, (weight, _)| total + weight);
            updates.iter_mut().for_each(|(weight, _)| *weight /= &total);
        }
        Ok(updates)
    }
}

/// A weight, and variables by their numbers with their new values.
type Update = (RBig, Vec<(usize, i64)>);

fn branch(outcomes: &Outcomes, updates: &[Update]) -> Outcomes {
    let mut later = Outcomes::new();
    for (variables, weight) in outcomes {
        for (factor, assignments) in updates {
            let mut variables = variables.clone();
            assignments.iter().for_each(|&(number, value)| variables[number] = value);
            *later.entry(variables).or_default() += weight * factor;
        }
    }
    later
}

fn truth(holds: bool) -> RBig {
    u8::from(holds).into()
}

fn apply(name: &str, operands: &[RBig]) -> Option<RBig> {
    Some(match (name, operands) {
        ("min", _) => operands.iter().min()?.clone(),
        ("max", _) => operands.iter().max()?.clone(),
        ("!", [a]) => truth(a.is_zero()),
        ("-", [a]) => -a,
        ("floor", [a]) => a.floor().into(),
        ("ceil", [a]) => a.ceil().into(),
        ("round", [a]) => (a + RBig::ONE / RBig::from(2)).floor().into(),
        ("+", [a, b]) => a + b,
        ("-", [a, b]) => a - b,
        ("*", [a, b]) => a * b,
        ("/", [a, b]) if !b.is_zero() => a / b,
        ("mod", [a, b]) if !b.is_zero() => a - RBig::from((a / b).floor()) * b,
        ("=" | "<=>", [a, b]) => truth(a == b),
        ("!=", [a, b]) => truth(a != b),
        ("<", [a, b]) => truth(a < b),
        ("<=" | "=>", [a, b]) => truth(a <= b),
        (">", [a, b]) => truth(a > b),
        (">=", [a, b]) => truth(a >= b),
        ("pow" | "^", [a, b]) if b.is_int() && (!a.is_zero() || *b >= RBig::ZERO) => {
            let power = isize::try_from(b.floor()).ok()?;
            (length_in_bits(a).saturating_mul(power.unsigned_abs()) <= MAX_BITS)
                .then(|| a.pow(power))?
        }
        _ => return None,
    })
}
