//! Constants, variables, functions and locations, and the states that a network starts in.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use statemill_runtime::Result;
use statemill_runtime::text::quote;

use super::expressions::{Function, Role, Scope, Symbol};
use super::file::{Composition, CompoundType, Declared, Json, Location, Network};
use super::{Instance, Owner, Reader};
use crate::model::syntax::{Constant, Declaration, Expr, Kind, Shape};

impl<'a> Reader<'a> {
    pub(super) fn declare(&mut self, network: &'a Network<'a>, system: &Composition) -> Result<()> {
        self.instantiate(network, system)?;
        let of_instance = |(number, own): (usize, &Instance<'a>)| (Some(number), own.automaton);
        let automata = Vec::from_iter(self.instances.iter().enumerate().map(of_instance));
        let mut declarations = Vec::new();
        let globals = network.constants.iter().chain(&network.variables).map(|&json| (None, json));
        let locals = automata.iter().flat_map(|&(owner, automaton)| {
            automaton.variables.iter().map(move |&json| (owner, json))
        });
        let mut uses = HashMap::<String, usize>::new();
        for (owner, json) in globals.chain(locals) {
            let declared: Declared = self.parse(json)?;
            *uses.entry(declared.name.clone()).or_default() += 1;
            declarations.push((owner, json, declared));
        }
        // All are named before any value is read, since one may use another that comes later.
        for (number, (owner, json, declared)) in declarations.iter().enumerate() {
            let is_constant = number < network.constants.len();
            self.name_symbol(*owner, json, declared, is_constant, uses[&declared.name] == 1)?;
        }
        self.declare_functions(None, &network.functions)?;
        for &(owner, automaton) in &automata {
            self.declare_functions(owner, &automaton.functions)?;
        }
        for (owner, json, declared) in &declarations {
            self.define(*owner, json, declared)?;
        }
        let mut conditions = Vec::new();
        let mut cases = IndexMap::new();
        for number in 0..automata.len() {
            conditions.push(self.declare_locations(number, &mut cases)?);
        }
        self.define_transients(cases);
        let restrictions = automata.iter().map(|&(owner, own)| (owner, own.restrict_initial));
        for (owner, restriction) in restrictions.chain([(None, network.restrict_initial)]) {
            if let Some(restriction) = restriction {
                conditions.push(self.expression(restriction.exp, &Scope::of(owner))?);
            }
        }
        self.start(self.place(network.system).all(conditions));
        Ok(())
    }

    fn instantiate(&mut self, network: &'a Network<'a>, system: &Composition) -> Result<()> {
        let place = self.place(network.system);
        let by_name: HashMap<_, _> = network.automata.iter().map(|own| (&own.name, own)).collect();
        if by_name.len() < network.automata.len() {
            return Err(place.error("two automata have the same name"));
        }
        for element in &system.elements {
            if !element.input_enable.is_empty() {
                return Err(place.error("`input-enable` is not supported"));
            }
            let name = &element.automaton;
            let automaton = by_name.get(name);
            let automaton = automaton
                .ok_or_else(|| place.error(format!("there is no automaton {}", quote(name))))?;
            let size =
                automaton.variables.len() + automaton.locations.len() + automaton.edges.len();
            self.translation.spend(&place, 10 * size)?;
            self.instances.push(Instance { automaton, locations: IndexSet::new(), variable: None });
        }
        Ok(())
    }

    /// The kind of a type's values, and the bounds that it has.
    pub(super) fn kind(&self, json: Json<'a>) -> Result<(Kind, [Option<Json<'a>>; 2])> {
        let unsupported = |name: &str| {
            self.place(json).error(format!("the type {} is not supported", quote(name)))
        };
        let (mut base, mut bounds) = (json, [None; 2]);
        if json.get().starts_with('{') {
            let compound: CompoundType = self.parse(json)?;
            let own = compound.base.filter(|_| compound.kind == "bounded");
            base = own.ok_or_else(|| unsupported(&compound.kind))?;
            bounds = [compound.lower_bound, compound.upper_bound];
        }
        match self.parse::<String>(base)?.as_str() {
            "bool" => Ok((Kind::Bool, bounds)),
            "int" => Ok((Kind::Int, bounds)),
            "real" => Ok((Kind::Double, bounds)),
            other => Err(unsupported(other)),
        }
    }

    /// A local variable keeps its name if no other has it, and then properties may use it too.
    fn name_symbol(
        &mut self,
        owner: Owner,
        json: Json<'a>,
        declared: &Declared<'a>,
        is_constant: bool,
        is_unique: bool,
    ) -> Result<()> {
        let name = match owner.filter(|_| !is_unique) {
            Some(number) => format!("{}_{}", self.instances[number].automaton.name, declared.name),
            None => declared.name.clone(),
        };
        let role = match declared.value {
            _ if is_constant => Role::Constant,
            Some(_) if declared.transient => Role::Transient(self.place(json).int(0)),
            None if declared.transient => {
                return Err(self.place(json).error("a transient variable needs an initial value"));
            }
            _ => Role::Variable,
        };
        let kind = self.kind(declared.r#type)?.0;
        let symbol = Symbol { name: self.translation.fresh(&name), kind, role };
        let key = (owner.filter(|_| !is_unique), declared.name.clone());
        match self.symbols.insert(key, symbol) {
            Some(_) => {
                Err(self.place(json).error(format!("{} is defined twice", quote(&declared.name))))
            }
            None => Ok(()),
        }
    }

    fn declare_functions(&mut self, owner: Owner, functions: &[Json<'a>]) -> Result<()> {
        for &json in functions {
            let Declared { name, r#type, value, parameters, .. } = self.parse(json)?;
            let parameter = |json| {
                let Declared { name, r#type, .. } = self.parse(json)?;
                Ok((name, self.kind(r#type)?.0))
            };
            let function = Function {
                kind: self.kind(r#type)?.0,
                parameters: parameters.into_iter().map(parameter).collect::<Result<_>>()?,
                body: value.ok_or_else(|| self.place(json).error("this function has no body"))?,
            };
            if self.functions.insert((owner, name.clone()), function).is_some() {
                return Err(self.place(json).error(format!("{} is defined twice", quote(&name))));
            }
        }
        Ok(())
    }

    fn define(&mut self, owner: Owner, json: Json<'a>, declared: &Declared<'a>) -> Result<()> {
        let (place, scope) = (self.place(json), &Scope::of(owner));
        let number = self.symbol_number(&place, owner, &declared.name)?;
        let Symbol { name, kind, role } = self.symbols[number].clone();
        let of_value = &Scope { is_real: kind == Kind::Double, ..Scope::of(owner) };
        let value = declared.value.map(|value| self.expression(value, of_value)).transpose()?;
        match (role, value) {
            (Role::Constant, value) => {
                let constant = Constant { place, kind, value, is_default: false };
                self.translation.definitions.constants.insert(name, constant);
            }
            (Role::Transient(_), Some(initial)) => {
                self.symbols[number].role = Role::Transient(self.translation.share(initial));
            }
            _ if kind == Kind::Double => {
                return Err(place
                    .error("a variable of the type `real` is only supported if it is transient"));
            }
            (_, initial) => {
                let [low, high] = self.kind(declared.r#type)?.1;
                if kind == Kind::Int && initial.is_none() && low.and(high).is_none() {
                    return Err(place.error("an integer needs both its bounds or an initial value"));
                }
                let mut end = |bound: Option<Json<'a>>, limit: i32| {
                    bound.map_or(Ok(place.int(limit.into())), |own| self.expression(own, scope))
                };
                let range = [end(low, i32::MIN)?, end(high, i32::MAX)?];
                let range = (kind == Kind::Int).then_some(range);
                self.model.globals.push(Declaration { place, name, range, initial });
            }
        }
        Ok(())
    }

    /// Returns the condition on an instance's first location, if that is not just one. The `cases`
    /// of each transient variable get the conditions and values of its locations.
    fn declare_locations(
        &mut self,
        number: usize,
        cases: &mut IndexMap<usize, Vec<Expr>>,
    ) -> Result<Expr> {
        let automaton = self.instances[number].automaton;
        let (Some(&first), [_, ..]) =
            (automaton.locations.first(), &automaton.initial_locations[..])
        else {
            let message =
                format!("the automaton {} has no initial location", quote(&automaton.name));
            return Err(self.translation.place(0).error(message));
        };
        let (place, count) = (self.place(first), automaton.locations.len());
        let variable =
            (count > 1).then(|| self.translation.fresh(&format!("{}_location", automaton.name)));
        self.instances[number].variable.clone_from(&variable);
        for &json in &automaton.locations {
            let Location { name, transient_values, .. } = self.parse(json)?;
            let (location, is_new) = self.instances[number].locations.insert_full(name);
            if !is_new {
                return Err(self.place(json).error("another location has this name"));
            }
            for assignment in transient_values {
                let symbol = self.assigned_symbol(number, assignment.r#ref)?;
                if !matches!(self.symbols[symbol].role, Role::Transient(_)) {
                    return Err(self.place(assignment.r#ref).error("this is not transient"));
                }
                let value = self.expression(assignment.value, &Scope::of(Some(number)))?;
                let is_here = self.is_at(&value.place, number, location);
                cases.entry(symbol).or_default().extend([is_here, value]);
            }
        }
        let starts = automaton.initial_locations.iter().map(|&json| self.location(number, json));
        let starts = starts.collect::<Result<Vec<_>>>()?;
        if let Some(name) = variable {
            let range = Some([place.int(0), place.int(count as i64 - 1)]);
            let initial = (starts.len() == 1).then(|| place.int(starts[0] as i64));
            self.model.globals.push(Declaration { place: place.clone(), name, range, initial });
        }
        let options = Vec::from_iter(starts.iter().map(|&start| self.is_at(&place, number, start)));
        Ok(if starts.len() == 1 { place.truth(true) } else { place.row("|", options) })
    }

    fn define_transients(&mut self, mut cases: IndexMap<usize, Vec<Expr>>) {
        for (number, Symbol { name, kind, role }) in self.symbols.values().enumerate() {
            let Role::Transient(initial) = role else { continue };
            let (at, definitions) = (&initial.place, &mut self.translation.definitions);
            let value = match cases.swap_remove(&number) {
                Some(cases) => at.call("?", [cases, vec![initial.clone()]].concat()),
                None => initial.clone(),
            };
            definitions.formulas.insert(name.clone(), value);
            if *kind == Kind::Bool && !["init", "deadlock"].contains(&&**name) {
                definitions.labels.insert(name.clone(), at.name(name));
            }
        }
    }

    /// Unless one state is given plainly, all that is known of the first becomes one condition.
    fn start(&mut self, restriction: Expr) {
        let variables = &mut self.model.globals;
        let is_free = matches!(restriction.shape, Shape::Bool(true));
        if is_free && variables.iter().all(|variable| variable.initial.is_some()) {
            return;
        }
        let equation = |Declaration { place, name, initial, .. }: &mut Declaration| {
            initial.take().map(|value| place.row("=", [place.name(name), value]))
        };
        let place = restriction.place.clone();
        let conditions = variables.iter_mut().filter_map(equation).chain([restriction]);
        self.model.initial = Some(place.all(conditions.collect()));
    }
}
