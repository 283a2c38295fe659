//! From edges and their vectors of synchronisation to commands.
//!
//! The automata of a vector keep their own commands, unless one reads what another assigns in the
//! same step or both assign one variable. Then each way to pick their edges is a command of one
//! more module.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use statemill_runtime::Result;
use statemill_runtime::text::quote;

use super::Reader;
use super::expressions::{Assigned, Role, Scope};
use super::file::{Composition, Destination, Edge, Json};
use crate::formats::prism::text_of;
use crate::model::syntax::*;

/// What a step assigns to transient variables. If that depends on its destination, there is one
/// entry for each, with the factors of its probability.
pub type Passes = Vec<(Vec<Expr>, Assigned)>;

/// An instance by its number, with one of its edges.
type Taken<'e, 'a> = (usize, &'e Edge<'a>);

/// Some commands of one module that share their action and their passes.
#[derive(Clone)]
struct Class {
    module: usize,
    action: String,
    passes: Passes,
}

fn signature(passes: &Passes) -> String {
    let mut text = String::new();
    for (factors, assigned) in passes {
        text.extend(factors.iter().map(|factor| text_of(factor) + "*"));
        text.extend(assigned.iter().map(|(number, value)| format!("{number}={},", text_of(value))));
    }
    text
}

impl<'a> Reader<'a> {
    pub(super) fn location(&self, instance: usize, json: Json<'a>) -> Result<usize> {
        let name: String = self.parse(json)?;
        let found = self.instances[instance].locations.get_index_of(&name);
        found
            .ok_or_else(|| self.place(json).error(format!("there is no location {}", quote(&name))))
    }

    pub(super) fn is_at(&self, place: &Place, instance: usize, location: usize) -> Expr {
        match &self.instances[instance].variable {
            Some(name) => place.row("=", [place.name(name), place.int(location as i64)]),
            None => place.truth(true),
        }
    }

    pub(super) fn assigned_symbol(&self, instance: usize, json: Json<'a>) -> Result<usize> {
        let place = self.place(json);
        let number = self.symbol_number(&place, Some(instance), &self.parse::<String>(json)?)?;
        match self.symbols[number].role {
            Role::Constant => Err(place.error("a constant cannot be assigned to")),
            _ => Ok(number),
        }
    }

    pub(super) fn compose(&mut self, system: &Composition, place: &Place) -> Result<()> {
        let mut edges = IndexMap::<(usize, Option<String>), Vec<Edge>>::new();
        for (number, instance) in self.instances.iter().enumerate() {
            for &json in &instance.automaton.edges {
                let edge: Edge = self.parse(json)?;
                edges.entry((number, edge.action.clone())).or_default().push(edge);
            }
        }
        let count = self.instances.len();
        let mut bodies = Vec::from_iter((0..=count).map(|_| Body::default()));
        let mut own_classes = HashMap::new();
        let mut names = HashMap::new();
        for (result, parts) in self.vectors(system, place, &edges)? {
            let taken = |&part: &usize| {
                let ((instance, _), own) = edges.get_index(part).expect("it has edges");
                Vec::from_iter(own.iter().map(|edge| (*instance, edge)))
            };
            let options = Vec::from_iter(parts.iter().map(taken));
            let mut classes = Vec::new();
            if self.are_entangled(&options)? {
                let ways = self.product(place, &options)?;
                classes.push(self.classify(ways, count, &mut bodies[count])?);
            } else {
                for (part, own) in parts.into_iter().zip(options) {
                    if let Entry::Vacant(class) = own_classes.entry(part) {
                        let module = own[0].0;
                        let ways = own.into_iter().map(|taken| vec![taken]).collect();
                        class.insert(self.classify(ways, module, &mut bodies[module])?);
                    }
                    classes.push(own_classes[&part].clone());
                }
            }
            for classes in self.product(place, &classes)? {
                self.synchronize(place, &result, classes, &mut names)?;
            }
        }
        let names = self.instances.iter().map(|own| own.automaton.name.clone());
        let module =
            |(name, body)| Module { name, body: Arc::new(body), renaming: Renaming::new() };
        self.model.modules = names.chain(["system".into()]).zip(bodies).map(module).collect();
        Ok(())
    }

    /// Each vector that can be taken: its action, and the places in `edges` of its parts.
    fn vectors(
        &self,
        system: &Composition,
        place: &Place,
        edges: &IndexMap<(usize, Option<String>), Vec<Edge>>,
    ) -> Result<Vec<(String, Vec<usize>)>> {
        let count = self.instances.len();
        let mut vectors = Vec::new();
        for (part, (_, action)) in edges.keys().enumerate() {
            match action {
                None => vectors.push((String::new(), vec![part])),
                Some(_) if !system.syncs.is_empty() => {}
                Some(action) if count == 1 => vectors.push((action.clone(), vec![part])),
                Some(action) => {
                    let message =
                        format!("no `syncs` say how the action {} is taken", quote(action));
                    return Err(place.error(message));
                }
            }
        }
        for sync in &system.syncs {
            if sync.synchronise.len() != count {
                return Err(place.error(format!("each of the `syncs` needs {count} entries")));
            }
            let takers = sync.synchronise.iter().cloned().enumerate().filter(|own| own.1.is_some());
            let parts: Option<Vec<usize>> = takers.map(|own| edges.get_index_of(&own)).collect();
            let parts = parts.filter(|parts| !parts.is_empty());
            vectors.extend(parts.map(|parts| (sync.result.clone().unwrap_or_default(), parts)));
        }
        Ok(vectors)
    }

    /// Each way to take one from each of the `lists`.
    fn product<T: Clone>(&mut self, place: &Place, lists: &[Vec<T>]) -> Result<Vec<Vec<T>>> {
        let count = lists.iter().fold(1, |count: usize, list| count.saturating_mul(list.len()));
        self.translation.spend(place, count.saturating_mul(lists.len()))?;
        let way = |mut number: usize| {
            let pick = |list: &Vec<T>| {
                let picked = list[number % list.len()].clone();
                number /= list.len();
                picked
            };
            lists.iter().map(pick).collect()
        };
        Ok((0..count).map(way).collect())
    }

    fn are_entangled(&self, options: &[Vec<Taken<'_, 'a>>]) -> Result<bool> {
        let mut writers = HashMap::new();
        let mut indices = HashSet::new();
        for &(instance, edge) in options.iter().flatten().filter(|_| options.len() > 1) {
            for assignment in edge.destinations.iter().flat_map(|own| &own.assignments) {
                let symbol = self.assigned_symbol(instance, assignment.r#ref)?;
                indices.insert(assignment.index);
                if *writers.entry(symbol).or_insert(instance) != instance || indices.len() > 1 {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Adds a command to `body` for each of the `ways`. Rewards go by actions, so commands that
    /// assign different transient values get different ones.
    fn classify(
        &mut self,
        ways: Vec<Vec<Taken<'_, 'a>>>,
        module: usize,
        body: &mut Body,
    ) -> Result<Vec<Class>> {
        let mut classes = IndexMap::new();
        for edges in ways {
            let (mut command, passes) = self.command(&edges)?;
            let class = classes.entry(signature(&passes)).or_insert_with(|| Class {
                module,
                action: body.commands.len().to_string(),
                passes,
            });
            command.action.clone_from(&class.action);
            body.commands.push(command);
        }
        Ok(classes.into_values().collect())
    }

    /// `names` has the actions so far, by their results and passes.
    fn synchronize(
        &mut self,
        place: &Place,
        result: &str,
        classes: Vec<Class>,
        names: &mut HashMap<(String, String), String>,
    ) -> Result<()> {
        let lists = Vec::from_iter(classes.iter().map(|class| class.passes.clone()));
        let together = |passes: Passes| {
            let (factors, assigned): (Vec<_>, Vec<_>) = passes.into_iter().unzip();
            (factors.concat(), assigned.into_iter().flatten().collect())
        };
        let passes = Passes::from_iter(self.product(place, &lists)?.into_iter().map(together));
        let action = names.entry((result.into(), signature(&passes))).or_insert_with(|| {
            let mut name = result.to_owned();
            while self.actions.contains_key(&name) {
                name = self.translation.fresh(if result.is_empty() { "step" } else { result });
            }
            self.actions.insert(name.clone(), passes);
            name
        });
        let parts = classes.into_iter().map(|class| (class.module, class.action)).collect();
        self.model.synchronizations.push(Synchronization { action: action.clone(), parts });
        Ok(())
    }

    /// The command that takes all of `edges` at once.
    fn command(&mut self, edges: &[Taken<'_, 'a>]) -> Result<(Command, Passes)> {
        let place = self.place(edges[0].1.location);
        let (mut guards, mut rates, mut lists) = (Vec::new(), Vec::new(), Vec::new());
        for &(instance, edge) in edges {
            let (at, scope) = (self.place(edge.location), &Scope::of(Some(instance)));
            guards.push(self.is_at(&at, instance, self.location(instance, edge.location)?));
            guards.extend(edge.guard.map(|own| self.expression(own.exp, scope)).transpose()?);
            rates.extend(
                edge.rate
                    .map(|own| self.expression(own.exp, &Scope::real(Some(instance))))
                    .transpose()?,
            );
            if edge.rate.is_some() != (self.model.time == Time::Continuous) {
                return Err(at.error("an edge has a rate if the model is a ctmc, and only then"));
            }
            if edge.destinations.is_empty() {
                return Err(at.error("this edge has no destination"));
            }
            lists.push(Vec::from_iter(edge.destinations.iter().map(|own| (instance, own))));
        }
        let rate = (!rates.is_empty()).then(|| self.translation.share(place.row("*", rates)));
        let (mut updates, mut passes) = (Vec::new(), Passes::new());
        for destinations in self.product(&place, &lists)? {
            let (mut factors, mut assignments) = (Vec::new(), Vec::new());
            for &(instance, Destination { location, probability, .. }) in &destinations {
                let scope = &Scope::real(Some(instance));
                factors.extend(probability.map(|own| self.expression(own.exp, scope)).transpose()?);
                let location = place.int(self.location(instance, location)? as i64);
                assignments
                    .extend(self.instances[instance].variable.clone().map(|own| (own, location)));
            }
            let mut assigned = self.assign(&destinations)?;
            assigned.retain(|&number, value| {
                let symbol = &self.symbols[number];
                let is_kept = matches!(symbol.role, Role::Variable);
                assignments.extend(is_kept.then(|| (symbol.name.clone(), value.clone())));
                !is_kept
            });
            assigned.sort_keys();
            updates.push(Update { weight: weight(&place, rate.clone(), &factors), assignments });
            passes.push((factors, assigned));
        }
        let alone = |(_, assigned): &(_, Assigned)| vec![(Vec::new(), assigned.clone())];
        let first = alone(&passes[0]);
        if passes.iter().all(|pass| signature(&alone(pass)) == signature(&first)) {
            passes = first;
        }
        let guard = place.all(guards);
        Ok((Command { place, action: String::new(), guard, updates }, passes))
    }

    /// The assignments of one index happen at once, and see those of the lower ones.
    fn assign(&mut self, destinations: &[(usize, &Destination<'a>)]) -> Result<Assigned> {
        let all = destinations.iter().flat_map(|&(instance, destination)| {
            destination.assignments.iter().map(move |assignment| (instance, assignment))
        });
        let mut assigned = Assigned::new();
        for index in BTreeSet::from_iter(all.clone().map(|(_, own)| own.index)) {
            for value in assigned.values_mut() {
                *value = self.translation.share(value.clone());
            }
            let earlier = Some(&assigned).filter(|assigned| !assigned.is_empty());
            let mut level = Assigned::new();
            for (instance, own) in all.clone().filter(|(_, own)| own.index == index) {
                let number = self.assigned_symbol(instance, own.r#ref)?;
                let scope = Scope { assigned: earlier, ..Scope::of(Some(instance)) };
                let mut value = self.expression(own.value, &scope)?;
                if let Some(other) = level.swap_remove(&number) {
                    value = self.agreed(number, [other, value]);
                }
                level.insert(number, value);
            }
            assigned.extend(level);
        }
        Ok(assigned)
    }

    /// Two `values` for one variable are only a fault if their step is taken.
    fn agreed(&mut self, number: usize, values: [Expr; 2]) -> Expr {
        let [first, second] = values.map(|value| self.translation.share(value));
        let (at, symbol) = (second.place.clone(), &self.symbols[number]);
        let cause = format!("one step assigns two values to {}", quote(&symbol.name));
        let fault =
            if symbol.kind == Kind::Bool { at.undefined_truth(cause) } else { at.undefined(cause) };
        match symbol.role {
            // Some tools add such rewards up, and others take one of them.
            Role::Transient(_) => fault,
            _ => at.call("?", [at.row("=", [first.clone(), second]), first, fault]),
        }
    }
}

/// Converters write a probability as a share of the rate, so it may have no value where that is 0.
fn weight(place: &Place, rate: Option<Expr>, factors: &[Expr]) -> Expr {
    match (rate, factors) {
        (None, []) => place.int(1),
        (None, _) => place.row("*", factors),
        (Some(rate), []) => rate,
        (Some(rate), _) => {
            let product = place.row("*", [std::slice::from_ref(&rate), factors].concat());
            place.call("?", [place.row("=", [rate, place.int(0)]), place.int(0), product])
        }
    }
}
