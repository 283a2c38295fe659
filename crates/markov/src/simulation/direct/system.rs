//! A chain and the questions about it, as terms over its variables.

use statemill_expr::Expression;
use statemill_expr::Type;
use statemill_expr::ranges::Range;
use statemill_expr::tree::{Arithmetic, Builder, Comparison, Id, Operator};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::random::Stream;
use statemill_runtime::stored::fingerprint;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Context, Error, Result};

use super::draws;
use super::measure::Measure;
use super::start::start;
use super::trace::{Traced, Tracing};
use super::vocabulary::Vocabulary;
use crate::chain::{Chain, State, Time};
use crate::check::{Checker, Question, Starts, define_given, states_formula};
use crate::formats::prism::parse_properties;
use crate::model::commands::{Command, Group, all_ways};
use crate::model::lower::{Faults, Lowering};
use crate::model::syntax::{Definitions, Property, Renaming, Rewards};
use crate::solver::Workshop;

/// Each has its own registers and its own sums.
const MAX_PROPERTIES: usize = 1000;

/// What a job asks of its trials.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub question: &'a Question,
    /// What messages call the text of the properties.
    pub name: &'a str,
    pub tracing: &'a Tracing,
    pub max_steps: u64,
}

/// The column with its number holds it, as an `int32_t`.
pub struct Variable {
    pub node: Id,
    pub range: Range,
    pub start: i64,
}

pub struct System {
    /// A model's chain may have no states.
    pub chain: Chain,
    pub builder: Builder,
    pub faults: Faults,
    pub variables: Vec<Variable>,
    /// None for a listed chain. In continuous time each update is a command of its own.
    pub groups: Vec<Group>,
    pub measures: Vec<Measure>,
    /// The states whose visits are counted.
    pub counted: Option<Id>,
    pub traced: Traced,
    /// The code of the first fault in a guard or a formula.
    pub fault: Option<Id>,
    pub draws_per_step: usize,
    /// The stay at the rate 1, for the draw in column 0.
    pub unit_stay: Expression,
    pub max_steps: u64,
}

impl System {
    pub fn new(context: &Context, chain: &Chain, request: Request) -> Result<Self> {
        let Request { question, tracing, .. } = request;
        let (definitions, properties) = read(context, chain, request)?;
        let workshop = Workshop::on_cpu(context, chain)?;
        let checker = Checker::new(&workshop, &definitions)?;
        let no_renaming = Renaming::new();
        let no_label = |name: &str| Err(no_such_label(name, &definitions));
        let mut lowering = Lowering::direct(&chain.model, &definitions);
        let mut groups = Group::all(&chain.model, &mut lowering)?;
        if chain.is_continuous() {
            groups.iter_mut().flat_map(|group| &mut group.modules).for_each(split_updates);
        }
        lowering.rename(&no_renaming);
        lowering.oracle = Some(&no_label);
        let guards = groups.iter().flat_map(|group| group.modules.iter().flatten());
        let fault = lowering.first_fault(guards.map(|command| command.guard.fault));
        let mut vocabulary = Vocabulary { lowering, checker: &checker, groups, fault };

        let variables = variables(&mut vocabulary, question, Monitor::of(context))?;
        if !chain.is_listed() {
            define_own_labels(&mut vocabulary, &variables, request);
        }
        let measures = measures(&mut vocabulary, question, &properties)?;
        let counted = question.count_visits.as_ref().map(|states| vocabulary.states(states));
        let traced = Traced::new(&mut vocabulary, tracing, &measures)?;
        let Vocabulary { lowering, groups, fault, .. } = vocabulary;
        let draws_per_step = draws::per_step(chain.time, &groups);
        // Past this a trial would run out of draws, after decades.
        let most_steps = (1 << Stream::POSITION_BITS) / draws_per_step as u64 - 1;
        Ok(Self {
            chain: chain.clone(),
            builder: lowering.builder,
            faults: lowering.faults,
            variables,
            groups,
            measures,
            counted: counted.transpose()?,
            traced,
            fault,
            draws_per_step,
            unit_stay: unit_stay(),
            max_steps: request.max_steps.min(most_steps),
        })
    }

    pub fn time(&self) -> Time {
        self.chain.time
    }

    /// The words of a model's state whose variables have these `values`.
    pub fn packed(&self, values: &[i64]) -> Vec<u64> {
        let model = &self.chain.model;
        let mut words = vec![0; model.words];
        for (variable, &value) in model.variables.values().zip(values) {
            words[variable.word] |= variable.packed(value);
        }
        words
    }

    pub fn describe(&self, values: &[i64]) -> String {
        match self.chain.is_listed() {
            true => quote(&self.chain.name(values[0] as State)),
            false => self.chain.model.describe(&self.packed(values)),
        }
    }

    /// A digest of the chain and of what `request` asks.
    pub fn fingerprint(&self, request: Request) -> String {
        let Chain { model, matrix, .. } = &self.chain;
        let Question { targets, property, rewards, count_visits, .. } = request.question;
        let mut lowering = Lowering::direct(model, &model.syntax.definitions);
        let mut constants = Vec::from_iter(model.given.iter().map(|(name, expr)| {
            let value = lowering.any(expr).ok().and_then(|term| lowering.builder.value_of(term.id));
            format!("{name}={}", value.map_or(f64::NAN, |value| value.to_f64()))
        }));
        constants.sort();
        let options =
            [property, rewards, count_visits].map(|text| text.clone().unwrap_or_default());
        let texts = [&constants[..], targets, &options, std::slice::from_ref(&model.syntax.digest)];
        let starts = self.variables.iter().map(|variable| variable.start as u64);
        let states = matrix.states().filter(|_| self.chain.is_listed());
        let rows = states.flat_map(|state| {
            matrix
                .row(state)
                .flat_map(move |(to, weight)| [state.into(), to.into(), weight.to_bits()])
        });
        let tables = self.builder.finish(&[]);
        let numbers = starts.chain(rows).chain(tables.tables().iter().copied());
        let numbers = fingerprint(numbers.map(u64::to_le_bytes));
        fingerprint([texts.map(|texts| texts.join("\0")).join("\n"), numbers])
    }
}

/// The properties, and all that they may mention.
fn read(
    context: &Context,
    chain: &Chain,
    request: Request,
) -> Result<(Definitions, Vec<Property>)> {
    let Question { start, targets, property, count_visits, .. } = request.question;
    let mut definitions = chain.model.syntax.definitions.clone();
    let properties = match property {
        Some(_) if !targets.is_empty() => {
            return Err(Error::input("a walk has targets or a property, not both"));
        }
        Some(text) => parse_properties(text, request.name, &mut definitions)?,
        None => Vec::new(),
    };
    if properties.len() > MAX_PROPERTIES {
        return Err(Error::limit(format!(
            "at most {MAX_PROPERTIES} properties share their trials"
        )));
    }
    let texts = targets.iter().chain(start).chain(property).chain(count_visits);
    let texts = Vec::from_iter(texts.chain(&request.tracing.variables).map(String::as_str));
    if let Some(name) = define_given(&mut definitions, &chain.model.given, &texts) {
        Monitor::of(context).warn(format!("nothing uses the constant {}", quote(name)));
    }
    Ok((definitions, properties))
}

fn no_such_label(name: &str, definitions: &Definitions) -> Error {
    let error = Error::input(format!("there is no label {}", quote(name)));
    match definitions.labels.is_empty() {
        true => error,
        false => error.with_help(format!("the labels are {}", list(definitions.labels.keys()))),
    }
}

fn split_updates(commands: &mut Vec<Command>) {
    for Command { place, guard, updates, .. } in std::mem::take(commands) {
        commands.extend(updates.into_iter().map(|update| Command {
            place: place.clone(),
            guard,
            equalities: Vec::new(),
            updates: vec![update],
        }));
    }
}

fn variables(
    vocabulary: &mut Vocabulary,
    question: &Question,
    monitor: Monitor,
) -> Result<Vec<Variable>> {
    let scope = vocabulary.checker.scope();
    let Chain { model, matrix, labels, .. } = scope.chain;
    if scope.chain.is_listed() {
        let start = Starts::new(vocabulary.checker, question)?.only()?;
        let range = Range::new(0, matrix.len() as u64 - 1);
        return Ok(vec![Variable { node: vocabulary.state_number(), range, start: start.into() }]);
    }
    if !question.start_distribution.is_empty() {
        return Err(Error::input(format!("{} is one state for a walk", field("start"))));
    }
    let given = question.start.as_ref().map(|text| states_formula(scope, text)).transpose()?;
    let values = match (given, labels.get("init").map(Vec::as_slice)) {
        (None, Some(&[state])) => model.values(scope.chain.valuation(state)).collect(),
        (given, _) => start(model, scope.definitions, given.as_ref(), monitor)?,
    };
    let declared = model.variables.values().zip(values).enumerate();
    let variable =
        |(number, (declared, start)): (usize, (&crate::model::Variable, i64))| Variable {
            node: vocabulary.lowering.variable(number),
            range: Range::new(declared.low, declared.high),
            start,
        };
    Ok(declared.map(variable).collect())
}

/// Defines `"init"` and `"deadlock"`, where they may be wanted.
fn define_own_labels(vocabulary: &mut Vocabulary, variables: &[Variable], request: Request) {
    let Question { targets, property, count_visits, .. } = request.question;
    let texts = targets.iter().chain(property).chain(count_visits);
    let texts = texts.chain(&request.tracing.variables);
    let is_wanted = |name: &str| texts.clone().any(|text| text.contains(name));
    let is_continuous = vocabulary.chain().is_continuous();
    let Vocabulary { lowering, groups, .. } = vocabulary;
    if is_wanted("init") {
        let is_start = variables.iter().fold(lowering.flag(1), |all, variable| {
            let start = lowering.integer(variable.start);
            let is_same = lowering.builder.compare(Comparison::Equal, variable.node, start);
            lowering.apply(all, Arithmetic::And, is_same)
        });
        lowering.define_label("init", is_start);
    }
    if is_wanted("deadlock") {
        let weight = if is_continuous { Command::total_rate } else { Command::one };
        let ways = all_ways(groups.iter(), lowering, weight);
        let is_deadlock = lowering.builder.compare_with_zero(Comparison::Equal, ways);
        lowering.define_label("deadlock", is_deadlock);
    }
}

fn measures(
    vocabulary: &mut Vocabulary,
    question: &Question,
    properties: &[Property],
) -> Result<Vec<Measure>> {
    let measures = properties.iter().map(|property| Measure::new(vocabulary, property));
    let mut measures: Vec<Measure> = measures.collect::<Result<_>>()?;
    if properties.is_empty() {
        let sides = vocabulary.way_to(&question.targets)?;
        measures.extend(sides.map(|sides| Measure::until(vocabulary, sides)));
    }
    let Some(name) = question.rewards.clone() else { return Ok(measures) };
    let lacks_rewards =
        |measure: &&mut Measure| measure.earnings.is_none() && measure.particulars.has_hitting_time;
    for measure in measures.iter_mut().filter(lacks_rewards) {
        measure.earnings = Some(vocabulary.earnings(&Rewards::Named(name.clone()), true)?);
    }
    Ok(measures)
}

fn unit_stay() -> Expression {
    let mut builder = Builder::default();
    let draw = builder.add(Operator::Column(0), &[], Type::F64);
    let stay = draws::unit_stay(&mut builder, draw);
    builder.finish(&[stay])
}
