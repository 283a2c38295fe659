//! Reactions as commands.

use indexmap::IndexMap;
use statemill_runtime::Result;
use statemill_runtime::text::quote;

use super::Reader;
use super::math::Locals;
use super::xml::Element;
use crate::model::syntax::{Command, Expr, Operation, Shape, Update};

/// What `reaction` uses up and what it makes, each with the sign of its change.
pub fn participants(reaction: &Element) -> impl Iterator<Item = (&Element, f64)> + Clone {
    let side = |(list, sign)| reaction.items(list).map(move |reference| (reference, sign));
    [("listOfReactants", -1.0), ("listOfProducts", 1.0)].into_iter().flat_map(side)
}

/// Whether `law` takes one flow from another, as some do that are not marked as reversible. The
/// `x - 1` of mass action is no such difference.
fn is_net_flow(law: &Expr) -> bool {
    match &law.shape {
        Shape::Apply(operation, operands) if operation.is_row_of("-") => {
            !matches!(operands[1].shape, Shape::Double(_))
        }
        _ => law.operands().iter().any(is_net_flow),
    }
}

impl<'a> Reader<'a> {
    /// The species of `reference`, unless reactions leave it as it is.
    pub(super) fn changed_species(&self, reference: &'a Element) -> Result<Option<&'a str>> {
        let id = reference.required("species")?;
        let species = self.symbol(&reference.place, id)?.element;
        if species.name != "species" {
            return Err(reference.place.error(format!("{} is no species", quote(id))));
        }
        let is_fixed =
            species.flag("boundaryCondition", false)? || species.flag("constant", false)?;
        Ok((!is_fixed).then_some(id))
    }

    /// A command for each reaction that changes anything.
    pub(super) fn reactions(&mut self) -> Result<Vec<Command>> {
        let mut commands = Vec::new();
        for reaction in self.model.items("listOfReactions") {
            let (at, id) = (&reaction.place, reaction.required("id")?);
            let law = self.kinetic_law(reaction, id)?;
            let is_reversible = reaction.flag("reversible", true)?;
            let may_be_negative =
                if is_reversible { self.may_subtract(&law) } else { is_net_flow(&law) };
            let mut weight = at.name(&self.symbols[id].name);
            self.translation.definitions.formulas.insert(self.symbols[id].name.clone(), law);
            let (mut guards, mut assignments) = (Vec::new(), Vec::new());
            for (species, change) in self.changes(reaction)? {
                let new = at.row("+", [at.name(species.as_str()), change.clone()]);
                // No law can use up molecules that are not there.
                match change.shape {
                    Shape::Int(0) => continue,
                    Shape::Int(1..) => {}
                    Shape::Int(loss) => {
                        guards.push(at.row(">=", [at.name(&species), at.int(-loss)]))
                    }
                    _ => guards.push(at.row(">=", [new.clone(), at.int(0)])),
                }
                assignments.push((species, new));
            }
            let mut guard = at.all(guards);
            if may_be_negative {
                let is_negative = at.row("<", [weight.clone(), at.double(0.0)]);
                let cause = format!(
                    "the law of the {}reaction {} is negative, so its two directions must be two reactions",
                    if is_reversible { "reversible " } else { "" },
                    quote(id)
                );
                guard = at.row("|", [guard, is_negative.clone()]);
                weight = at.call("?", [is_negative, at.undefined(cause), weight]);
            }
            if !assignments.is_empty() {
                let updates = vec![Update { weight, assignments }];
                commands.push(Command { place: at.clone(), action: String::new(), guard, updates });
            }
        }
        Ok(commands)
    }

    fn kinetic_law(&mut self, reaction: &'a Element, id: &str) -> Result<Expr> {
        let law = reaction.child("kineticLaw");
        let Some((law, math)) = law.zip(law.and_then(Element::math)) else {
            return Err(reaction
                .place
                .error(format!("the reaction {} has no kinetic law", quote(id))));
        };
        let mut locals = Locals::new();
        for parameter in law.items("listOfParameters").chain(law.items("listOfLocalParameters")) {
            let own = parameter.required("id")?;
            let name = self.translation.fresh(&format!("{id}_{own}"));
            self.define_constant(&name, self.declared_value(parameter, &name)?);
            locals.insert(own, parameter.place.name(&name));
        }
        self.expression(math, &locals)
    }

    fn may_subtract(&self, expr: &Expr) -> bool {
        match &expr.shape {
            Shape::Name(name) => self.translation.definitions.formulas.contains_key(name),
            Shape::Apply(Operation::Call("-" | "log"), _) => true,
            Shape::Apply(operation, _) if operation.is_row_of("-") => true,
            _ => expr.operands().iter().any(|operand| self.may_subtract(operand)),
        }
    }

    /// The variables of the species of `reaction`, each with the integer that it adds to them.
    fn changes(&mut self, reaction: &'a Element) -> Result<Vec<(String, Expr)>> {
        let at = &reaction.place;
        // For each species, the sum of its plain numbers, and the other terms.
        let mut sums = IndexMap::<&str, (f64, Vec<Expr>)>::new();
        for (reference, sign) in participants(reaction) {
            let Some(id) = self.changed_species(reference)? else { continue };
            let math = reference.child("stoichiometryMath").and_then(Element::math);
            let stoichiometry = match (math, reference.attribute("id")) {
                (Some(math), _) => self.expression(math, &Locals::new())?,
                (_, Some(id)) => self.name(at, id, &Locals::new())?,
                _ => self.declared_value(reference, "stoichiometry")?,
            };
            let (plain, others) = sums.entry(id).or_default();
            match stoichiometry.shape {
                Shape::Double(number) => *plain += sign * number,
                _ => others.push(at.row("*", [stoichiometry, at.double(sign)])),
            }
        }
        let mut changes = Vec::new();
        for (id, (plain, mut terms)) in sums {
            let symbol = self.symbols[id].clone();
            let factor = symbol.element.attribute("conversionFactor");
            let factor = factor.or(self.model.attribute("conversionFactor"));
            let cause =
                format!("this reaction changes {} by no whole number of molecules", quote(id));
            if terms.is_empty() && factor.is_none() {
                let whole = Some(plain as i32).filter(|&whole| f64::from(whole) == plain);
                changes.push((symbol.name, at.int(whole.ok_or_else(|| at.error(cause))?.into())));
                continue;
            }
            terms.push(at.double(plain));
            let mut factors = vec![at.row("+", terms)];
            factors.extend(factor.map(|id| self.name(at, id, &Locals::new())).transpose()?);
            changes.push((symbol.name, self.whole(at.row("*", factors), f64::NEG_INFINITY, cause)));
        }
        Ok(changes)
    }
}
