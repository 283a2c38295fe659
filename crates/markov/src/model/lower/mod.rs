//! From PRISM's expressions to the shared tree, with their types checked.
//!
//! The tree's columns are a state's words, or for a direct simulation its variables. A Boolean is an `int32_t`, and an integer an `int64_t`.

mod functions;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use statemill_expr::tree::{Arithmetic, Builder, Id, Operator};
use statemill_expr::{Type, Value};
use statemill_runtime::Result;
use statemill_runtime::message::field;
use statemill_runtime::text::quote;

use super::syntax::{
    Definitions, Expr, Given, Kind, MAX_NESTING, Operation, Place, Renaming, Shape,
};
use super::variables::{Variable, Variables};

/// What finds the states of a label that the variables do not decide.
pub type Oracle<'a> = &'a dyn Fn(&str) -> Result<Vec<bool>>;

/// Renaming can multiply a model's size.
const MAX_NODES: usize = 20_000_000;

/// An expression's node, and the node that says where it has no value.
#[derive(Clone, Copy)]
pub struct Term {
    pub id: Id,
    /// Its values are codes of [`Faults`], or 0. An expression that cannot fail has none.
    pub fault: Option<Id>,
}

impl From<Id> for Term {
    fn from(id: Id) -> Self {
        Self { id, fault: None }
    }
}

/// What may go wrong in some expressions, and where. Codes count from 1.
#[derive(Default)]
pub struct Faults(Vec<(Place, Arc<str>)>);

impl Faults {
    /// Fails unless `code` is 0.
    pub fn check(&self, code: i32, state: impl FnOnce() -> String) -> Result<()> {
        let Some(number) = (code as usize).checked_sub(1) else { return Ok(()) };
        let (place, cause) = &self.0[number];
        Err(match state().as_str() {
            "" => place.error(cause),
            state => place.error(format!("{cause}, in the state {state}")),
        })
    }
}

pub struct Lowering<'a> {
    pub builder: Builder,
    pub faults: Faults,
    declared: &'a Variables,
    given: &'a Given,
    definitions: &'a Definitions,
    renaming: Option<&'a Renaming>,
    /// The formulas, constants and labels so far. One that is being lowered has no term yet.
    known: HashMap<String, Option<Term>>,
    depth: usize,
    /// Whether each variable is a column.
    is_direct: bool,
    /// Whether every function is one that a GPU has too.
    pub(super) is_portable: bool,
    /// Whether one is not.
    pub calls_library: bool,
    /// The number of the variable that each of some nodes is.
    variables: HashMap<Id, usize>,
    /// The number of the last variable that was used since [`Self::restart`].
    pub last_variable: Option<usize>,
    pub used_constants: HashSet<String>,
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
    pub fn new(declared: &'a Variables, given: &'a Given, definitions: &'a Definitions) -> Self {
        Self {
            builder: Builder::default(),
            faults: Faults::default(),
            declared,
            given,
            definitions,
            renaming: None,
            known: HashMap::new(),
            depth: 0,
            is_direct: false,
            is_portable: false,
            calls_library: false,
            variables: HashMap::new(),
            last_variable: None,
            used_constants: HashSet::new(),
            oracle: None,
            truths: Vec::new(),
        }
    }

    /// The same for a direct simulation.
    pub fn direct(self) -> Self {
        Self { is_direct: true, is_portable: true, ..self }
    }

    /// Makes `id` the label `name` until the next [`Self::restart`], unless the model defines it.
    pub fn define_label(&mut self, name: &str, id: Id) {
        if !self.definitions.labels.contains_key(name) {
            self.known.insert(format!("\"{name}\""), Some(id.into()));
        }
    }

    /// Applies `renaming` to all that follows, and to the formulas that it uses.
    pub fn rename(&mut self, renaming: &'a Renaming) {
        self.restart();
        self.renaming = Some(renaming);
    }

    /// Forgets the renaming, and the names that were used so far.
    pub fn restart(&mut self) {
        self.known.clear();
        self.renaming = None;
        self.last_variable = None;
    }

    pub fn kind_of(&self, id: Id) -> Kind {
        [Kind::Bool, Kind::Int]
            .into_iter()
            .find(|kind| kind.ty() == self.builder.type_of(id))
            .unwrap_or(Kind::Double)
    }

    /// The term for `expr`, which must be of `kind`. An integer will do for a number.
    pub fn lower(&mut self, expr: &Expr, kind: Kind) -> Result<Term> {
        self.any(expr).and_then(|term| self.require(&expr.place, term, kind))
    }

    /// The value of `expr`, which must be a constant.
    pub fn constant(&mut self, expr: &Expr, kind: Kind) -> Result<Value> {
        let Term { id, fault } = self.lower(expr, kind)?;
        let value_of = |id| {
            self.builder.value_of(id).ok_or_else(|| expr.place.error("this must be a constant"))
        };
        if let Some(fault) = fault {
            self.faults.check(value_of(fault)?.to_bits() as i32, String::new)?;
        }
        value_of(id)
    }

    pub fn whole(&mut self, expr: &Expr, kind: Kind) -> Result<i64> {
        self.constant(expr, kind).map(|value| value.to_bits() as i64)
    }

    /// The variable and its value, if `expr` is like `x=3`.
    pub fn equality(&mut self, expr: &Expr) -> Option<(usize, i64)> {
        let Shape::Apply(operation, operands) = &expr.shape else { return None };
        let ([left, right], true) = (&operands[..], operation.is_row_of("=")) else { return None };
        let left = self.lower(left, Kind::Int).ok()?;
        let right = self.lower(right, Kind::Int).ok()?;
        [(left, right), (right, left)].into_iter().find_map(|(variable, value)| {
            let value = self.builder.value_of(value.id).filter(|_| value.fault.is_none())?;
            Some((*self.variables.get(&variable.id)?, value.to_bits() as i64))
        })
    }

    /// A Boolean, or the code of a fault.
    pub fn flag(&mut self, value: u32) -> Id {
        self.builder.constant(Type::I32.value(value.into()))
    }

    pub fn integer(&mut self, value: i64) -> Id {
        self.builder.constant(Type::I64.value(value as u64))
    }

    pub fn number(&mut self, value: f64) -> Id {
        self.builder.constant(Type::F64.value(value.to_bits()))
    }

    /// `operation` in the operands' common type.
    pub fn apply(&mut self, left: Id, operation: Arithmetic, right: Id) -> Id {
        let ty = self.builder.type_of(left).max(self.builder.type_of(right));
        self.builder.arithmetic(operation, ty, left, right)
    }

    /// A variable's value less its lowest, as an integer.
    pub fn field(&mut self, variable: &Variable) -> Id {
        let word = self.builder.add(Operator::Column(variable.word), &[], Type::I64);
        let [shift, mask] =
            [variable.shift.into(), variable.mask as i64].map(|value| self.integer(value));
        let shifted = self.apply(word, Arithmetic::ShiftRight, shift);
        self.apply(shifted, Arithmetic::And, mask)
    }

    /// The node for the variable numbered `number`.
    pub fn variable(&mut self, number: usize) -> Id {
        let variable = &self.declared[number];
        let value = if self.is_direct {
            self.builder.add(Operator::Column(number), &[], Type::I32)
        } else {
            let field = self.field(variable);
            let low = self.integer(variable.low);
            self.apply(field, Arithmetic::Add, low)
        };
        let value = self.builder.convert(value, variable.kind.ty());
        self.variables.insert(value, number);
        value
    }

    /// The node for the first of `faults` that is not 0.
    pub fn first_fault(&mut self, faults: impl IntoIterator<Item = Option<Id>>) -> Option<Id> {
        let faults = faults.into_iter().flatten();
        faults.reduce(|earlier, later| self.builder.conditional(earlier, earlier, later))
    }

    /// `then` where `condition` holds, and else `otherwise`. Only the one that is chosen can fail.
    pub fn choose(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        let none = self.flag(0);
        let chosen = then.fault.or(otherwise.fault).map(|_| {
            let [then, otherwise] = [then, otherwise].map(|term| term.fault.unwrap_or(none));
            self.builder.conditional(condition.id, then, otherwise)
        });
        Term {
            id: self.builder.conditional(condition.id, then.id, otherwise.id),
            fault: self.first_fault([condition.fault, chosen]),
        }
    }

    fn require(&mut self, place: &Place, term: Term, kind: Kind) -> Result<Term> {
        match self.kind_of(term.id) {
            found if found == kind || (found, kind) == (Kind::Int, Kind::Double) => {
                Ok(Term { id: self.builder.convert(term.id, kind.ty()), ..term })
            }
            found => Err(place.error(format!("expected {}, not {}", kind.name(), found.name()))),
        }
    }

    /// The term for `expr`, whatever its kind.
    pub fn any(&mut self, expr: &Expr) -> Result<Term> {
        if self.depth == 2 * MAX_NESTING || self.builder.size() > MAX_NODES {
            return Err(expr
                .place
                .error("with its formulas written out, this is nested too deep or is too long"));
        }
        self.depth += 1;
        let term = match &expr.shape {
            &Shape::Int(value) => Ok(self.integer(value).into()),
            &Shape::Double(value) | &Shape::Decimal(value, _) => Ok(self.number(value).into()),
            &Shape::Bool(value) => Ok(self.flag(value.into()).into()),
            Shape::Name(name) => self.name(&expr.place, name),
            Shape::Label(name) => self.label(&expr.place, name),
            Shape::Undefined(cause) => {
                let never = self.flag(0);
                Ok(Term {
                    id: self.integer(0),
                    fault: self.fault_unless(never, &expr.place, cause),
                })
            }
            Shape::Apply(operation, operands) => self.operation(&expr.place, operation, operands),
        };
        self.depth -= 1;
        term
    }

    fn operation(
        &mut self,
        place: &Place,
        operation: &Operation,
        operands: &[Expr],
    ) -> Result<Term> {
        let terms = operands.iter().map(|part| Ok((self.any(part)?, &part.place)));
        let terms = terms.collect::<Result<Vec<_>>>()?;
        let result = operation.fold(&terms, |name, terms| {
            // In a long row, a message points at the operand after the sign.
            let place = if let Operation::Row(_) = operation { terms[1].1 } else { place };
            Ok((self.call(place, name, &Vec::from_iter(terms.iter().map(|pair| pair.0)))?, place))
        });
        Ok(result?.0)
    }

    fn label(&mut self, place: &Place, name: &str) -> Result<Term> {
        let body = self.definitions.labels.get(name);
        self.once(place, &format!("\"{name}\""), |this| {
            if let Some(body) = body {
                return this.lower(body, Kind::Bool);
            }
            let oracle = this.oracle.ok_or_else(|| place.error("a label cannot stand here"))?;
            let column = Operator::Column(this.declared.words + this.truths.len());
            this.truths.push(oracle(name)?);
            Ok(this.builder.add(column, &[], Type::I32).into())
        })
    }

    fn name(&mut self, place: &Place, name: &str) -> Result<Term> {
        let name =
            self.renaming.and_then(|renaming| renaming.get(name)).map_or(name, String::as_str);
        if let Some(body) = self.definitions.formulas.get(name) {
            return self.once(place, name, |this| this.any(body));
        }
        let Some(number) = self.declared.get_index_of(name) else {
            return self.once(place, name, |this| this.named_constant(place, name));
        };
        self.last_variable = self.last_variable.max(Some(number));
        Ok(self.variable(number).into())
    }

    fn named_constant(&mut self, place: &Place, name: &str) -> Result<Term> {
        let constant = self.definitions.constants.get(name);
        let constant =
            constant.ok_or_else(|| place.error(format!("{} is not defined", quote(name))))?;
        let Some(expr) = constant.body(self.given.get(name)) else {
            return Err(place
                .error(format!("the constant {} has no value", quote(name)))
                .with_help(format!("set it, as in {}", field("const").is(format!("{name}=1")))));
        };
        self.used_constants.insert(name.into());
        // Renaming swaps one constant for another, and does not reach into their values.
        let renaming = self.renaming.take();
        let value = self.constant(expr, constant.kind);
        self.renaming = renaming;
        Ok(self.builder.constant(value?).into())
    }

    fn once(
        &mut self,
        place: &Place,
        name: &str,
        lower: impl FnOnce(&mut Self) -> Result<Term>,
    ) -> Result<Term> {
        if let Some(known) = self.known.get(name) {
            return known.ok_or_else(|| {
                place.error(format!("{} is defined in terms of itself", quote(name)))
            });
        }
        self.known.insert(name.into(), None);
        let term = lower(self).inspect_err(|_| _ = self.known.remove(name))?;
        self.known.insert(name.into(), Some(term));
        Ok(term)
    }
}
