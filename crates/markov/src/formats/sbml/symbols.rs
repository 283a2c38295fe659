//! Species, compartments and parameters as constants, variables and formulas.
//!
//! The name of a species stands for its number of molecules in the model, whatever it means in
//! SBML's own formulas.

use std::collections::{HashMap, HashSet};

use statemill_runtime::Result;
use statemill_runtime::message::field;
use statemill_runtime::text::quote;

use super::Reader;
use super::math::Locals;
use super::reactions::participants;
use super::xml::Element;
use crate::model::syntax::{Constant, Expr, Kind, Place};

/// A number within this share of a whole one is that one, as 0.1 times 30 is 3.
const ROUNDING: f64 = 1e-9;

#[derive(Clone)]
pub struct Symbol<'a> {
    pub element: &'a Element,
    /// What the model calls it.
    pub name: String,
    pub role: Role<'a>,
}

#[derive(Clone)]
pub enum Role<'a> {
    Constant,
    Rule(&'a Element),
    /// A reaction's name stands for its rate.
    Reaction,
    /// A whole number that reactions or events change.
    Count,
    /// A number that events only set to constants. This variable says which of them it has.
    Switched(String),
}

impl<'a> Reader<'a> {
    pub(super) fn symbol(&self, place: &Place, id: &str) -> Result<&Symbol<'a>> {
        self.symbols.get(id).ok_or_else(|| place.error(format!("{} is not defined", quote(id))))
    }

    pub(super) fn name_symbols(&mut self) -> Result<()> {
        let model = self.model;
        for function in model.items("listOfFunctionDefinitions") {
            let lambda = function.math().map(|math| math.child("lambda").unwrap_or(math));
            self.functions.extend(Some(function.required("id")?).zip(lambda));
        }
        let lists = ["listOfSpecies", "listOfParameters", "listOfCompartments", "listOfReactions"];
        let references = model.items("listOfReactions").flat_map(participants).map(|pair| pair.0);
        let references = references.filter(|reference| reference.attribute("id").is_some());
        for element in lists.into_iter().flat_map(|list| model.items(list)).chain(references) {
            let id = element.required("id")?;
            let role = if element.name == "reaction" { Role::Reaction } else { Role::Constant };
            let symbol = Symbol { element, name: self.translation.fresh(id), role };
            if self.symbols.insert(id, symbol).is_some() {
                return Err(element.place.error(format!("{} is defined twice", quote(id))));
            }
        }
        for (reference, _) in model.items("listOfReactions").flat_map(participants) {
            if let Some(id) = self.changed_species(reference)? {
                self.symbols[id].role = Role::Count;
            }
        }
        for rule in model.items("listOfRules") {
            let id = rule.required("variable")?;
            if !matches!(self.symbol(&rule.place, id)?.role, Role::Constant) {
                return Err(rule
                    .place
                    .error(format!("a reaction or another rule sets {}", quote(id))));
            }
            self.symbols[id].role = rule.math().map_or(Role::Constant, Role::Rule);
        }
        self.name_targets_of_events()
    }

    fn name_targets_of_events(&mut self) -> Result<()> {
        let events = self.model.items("listOfEvents");
        let assignments = events.flat_map(|event| event.items("listOfEventAssignments"));
        let mut targets = HashSet::new();
        for assignment in assignments.clone() {
            let id = assignment.required("variable")?;
            if let Role::Rule(_) | Role::Reaction = self.symbol(&assignment.place, id)?.role {
                return Err(assignment.place.error(format!("an event cannot set {}", quote(id))));
            }
            targets.insert(id);
        }
        for assignment in assignments {
            let varies = |part: &Element| {
                let (id, own) = (part.text.trim(), self.symbols.get(part.text.trim()));
                part.name == "ci"
                    && own.is_some_and(|own| {
                        targets.contains(id)
                            || own.element.name == "species"
                            || !matches!(own.role, Role::Constant)
                    })
            };
            let is_computed = assignment.has(&varies);
            let symbol = &mut self.symbols[assignment.required("variable")?];
            if is_computed || symbol.element.name == "species" {
                symbol.role = Role::Count;
            } else if let Role::Constant = symbol.role {
                symbol.role = Role::Switched(self.translation.fresh(&format!("_{}", symbol.name)));
            }
        }
        Ok(())
    }

    pub(super) fn define_symbols(&mut self) -> Result<()> {
        let mut assigned = HashMap::new();
        for assignment in self.model.items("listOfInitialAssignments") {
            let id = assignment.required("symbol")?;
            self.symbol(&assignment.place, id)?;
            assigned.extend(assignment.math().map(|math| (id, math)));
        }
        for (id, Symbol { element, name, role }) in self.symbols.clone() {
            let at = &element.place;
            let start = match (&role, assigned.get(id)) {
                (Role::Reaction, _) => continue,
                (Role::Rule(math), _) | (_, Some(math)) => self.assigned_value(element, math)?,
                _ => self.declared_value(element, &name)?,
            };
            match role {
                Role::Rule(_) => _ = self.translation.definitions.formulas.insert(name, start),
                Role::Count => {
                    let constant = self.translation.fresh(&format!("{name}_initial"));
                    self.define_constant(&constant, start);
                    let count = self.count(element, &name, at.name(&constant), Some(&constant));
                    self.starts.insert(name, count);
                }
                Role::Switched(variable) => {
                    let constant = self.translation.fresh(&format!("{name}_initial"));
                    self.define_constant(&constant, start);
                    self.translation.definitions.formulas.insert(name, at.name(&constant));
                    self.starts.insert(variable, at.int(0));
                }
                _ => self.define_constant(&name, start),
            }
        }
        Ok(())
    }

    /// The user may give it another value.
    pub(super) fn define_constant(&mut self, name: &str, value: Expr) {
        let place = value.place.clone();
        let constant = Constant { place, kind: Kind::Double, value: Some(value), is_default: true };
        self.translation.definitions.constants.insert(name.into(), constant);
    }

    /// Where a constant is given in terms of variables, those are what they start as.
    pub(super) fn fix_constants(&mut self) -> Result<()> {
        let starts = self.starts.clone();
        for number in 0..self.translation.definitions.constants.len() {
            let value = self.translation.definitions.constants[number].value.take();
            let value = value.map(|value| self.evaluated(&value, &starts)).transpose()?;
            self.translation.definitions.constants[number].value = value;
        }
        Ok(())
    }

    /// What the attributes of `element` give it. One that has nothing is only a fault if it is used.
    pub(super) fn declared_value(&self, element: &Element, name: &str) -> Result<Expr> {
        let at = &element.place;
        if let Some(concentration) = element.number("initialConcentration")? {
            return Ok(at.row("*", [at.double(concentration), self.size_around(element)?]));
        }
        let value = match &*element.name {
            "species" => element.number("initialAmount")?,
            "compartment" => element.number("size")?,
            "speciesReference" => element.number("stoichiometry")?.or(Some(1.0)),
            _ => element.number("value")?,
        };
        Ok(value.filter(|value| !value.is_nan()).map(|value| at.double(value)).unwrap_or_else(
            || {
                let is_variable =
                    |own: &Symbol| matches!(own.role, Role::Count | Role::Switched(_));
                let own = self.symbols.get(name).filter(|own| is_variable(own));
                let setting =
                    field("const").is(format!("{name}{}=1", own.map_or("", |_| "_initial")));
                at.undefined(format!(
                    "{} has no value, so it needs one, as in {setting}",
                    quote(name)
                ))
            },
        ))
    }

    fn size_around(&self, species: &Element) -> Result<Expr> {
        let compartment = self.symbol(&species.place, species.required("compartment")?)?;
        Ok(species.place.name(&compartment.name))
    }

    /// The size of its compartment, if `element` is a species whose name stands for a concentration.
    pub(super) fn divisor(&self, element: &Element) -> Result<Option<Expr>> {
        if element.name != "species" || element.flag("hasOnlySubstanceUnits", false)? {
            return Ok(None);
        }
        let compartment = self.symbol(&element.place, element.required("compartment")?)?.element;
        let has_size = compartment.number("spatialDimensions")? != Some(0.0);
        has_size.then(|| self.size_around(element)).transpose()
    }

    /// What the model holds for `element` once it is set to `math`.
    pub(super) fn assigned_value(&mut self, element: &Element, math: &'a Element) -> Result<Expr> {
        let factors =
            [self.expression(math, &Locals::new())?].into_iter().chain(self.divisor(element)?);
        Ok(math.place.row("*", Vec::from_iter(factors)))
    }

    /// `value` as the integer that the variable `name` of `element` can hold. The user may be able to
    /// change it by a `constant`.
    pub(super) fn count(
        &mut self,
        element: &Element,
        name: &str,
        value: Expr,
        constant: Option<&str>,
    ) -> Expr {
        let name = quote(name);
        if element.name == "species" {
            let setting = constant.map(|own| field("const").is(format!("{own}=100")));
            let remedy = setting.map(|own| format!(", so it needs another, as in {own}"));
            let cause = format!(
                "the amount of {name} is no whole number of molecules{}",
                remedy.unwrap_or_default()
            );
            return self.whole(value, 0.0, cause);
        }
        let cause =
            format!("events compute {name}, which is only supported while it is a whole number");
        self.whole(value, f64::NEG_INFINITY, cause)
    }

    /// `value` as an integer. If it is none, or is below `least`, that is a fault with this `cause`.
    pub(super) fn whole(&mut self, value: Expr, least: f64, cause: String) -> Expr {
        let value = self.translation.share(value);
        let at = value.place.clone();
        let nearest = self.translation.share(at.call("round", [value.clone()]));
        let gap = self.translation.absolute(at.row("-", [value.clone(), nearest.clone()]));
        let allowed = at.row("*", [self.translation.absolute(value.clone()), at.double(ROUNDING)]);
        let fits =
            at.all(vec![at.row("<=", [gap, allowed]), at.row(">=", [value, at.double(least)])]);
        self.translation.share(at.call("?", [fits, nearest, at.undefined(cause)]))
    }
}
