//! A model and the questions about it, as terms over its variables.

use std::mem::take;
use std::sync::Arc;

use statemill_expr::tree::{Builder, Id, Operator};
use statemill_expr::{Expression, Type};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::random::{SEED_VERSION, Stream};
use statemill_runtime::stored::fingerprint;
use statemill_runtime::text::quote;
use statemill_runtime::{Context, Error, Result};

use super::draws;
use super::observer::Observer;
use super::traced::Traced;
use super::vocabulary::{OfModel, OfRows, Terms, Variable, Vocabulary};
use crate::check::{Checker, Question, Scope};
use crate::model::Model;
use crate::model::commands::Group;
use crate::model::lower::Faults;
use crate::model::syntax::Kind;
use crate::property::Rewards;
use crate::simulation::interval::Interval;
use crate::simulation::trace::Tracing;
use crate::space::{Space, State, Time};

/// Each has its own registers and its own sums.
const MAX_PROPERTIES: usize = 1000;

/// In continuous time, the rates of more commands and synchronized actions than this are added in
/// pairs, so that a step need not add them all. Seeds depend on it.
const MOST_IN_ROW: usize = 100;
/// The version of the mapping from seeds to steps that began to do so.
const PAIRWISE_VERSION: u32 = 2;

/// The group that fires at a set `time`, and not at a rate.
#[derive(Clone, Copy)]
pub struct Alarm {
    pub time: Id,
    pub group: usize,
}

/// What a job asks of its trials.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub question: &'a Question,
    pub tracing: &'a Tracing,
    pub max_steps: u64,
    pub reward_range: Option<Interval>,
}

pub struct System {
    pub model: Model,
    /// A listed chain steps by these, and has no commands.
    pub rows: Option<Arc<Space>>,
    pub builder: Builder,
    pub faults: Faults,
    pub variables: Vec<Variable>,
    /// In continuous time each update is a command of its own.
    pub groups: Vec<Group>,
    pub alarm: Option<Alarm>,
    /// Whether rates are added as a binary tree, and not in a row.
    pub is_pairwise: bool,
    pub observers: Vec<Observer>,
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
    /// `scope` has the properties of the request's question.
    pub fn new(
        context: &Context,
        scope: &Scope,
        rows: Option<Arc<Space>>,
        request: Request,
    ) -> Result<Self> {
        if scope.properties.list.len() > MAX_PROPERTIES {
            return Err(Error::limit(format!(
                "at most {MAX_PROPERTIES} properties share their trials"
            )));
        }
        let Request { question, tracing, .. } = request;
        if let Some(space) = &rows {
            let mut vocabulary = OfRows::new(Checker::on_cpu(context, scope, space)?, question)?;
            return Self::with(&mut vocabulary, rows.clone(), request);
        }
        let no_label = |name: &str| Err(scope.no_such_label(name, []));
        let mut vocabulary = OfModel::new(scope, question, &no_label, Monitor::of(context))?;
        vocabulary.define_own_labels(|name| {
            question.texts().chain(&tracing.variables).any(|text| text.contains(name))
        });
        Self::with(&mut vocabulary, None, request)
    }

    fn with(
        vocabulary: &mut dyn Vocabulary,
        rows: Option<Arc<Space>>,
        request: Request,
    ) -> Result<Self> {
        let observers = observers(vocabulary, request)?;
        let counted =
            request.question.count_visits.as_ref().map(|states| vocabulary.states(states));
        let traced = Traced::new(vocabulary, request.tracing, &observers)?;
        let Terms { scope, lowering, variables, groups, fault } = vocabulary.terms();
        let alarm = scope.model.syntax.timed.as_ref().map(|timed| {
            let time = lowering.lower(&timed.time, Kind::Double)?;
            *fault = lowering.first_fault([*fault, time.fault]);
            Ok::<_, Error>(Alarm { time: time.id, group: timed.vector })
        });
        let entries = |group: &Group| if let [only] = &group.modules[..] { only.len() } else { 1 };
        let is_pairwise =
            scope.model.is_continuous() && groups.iter().map(entries).sum::<usize>() > MOST_IN_ROW;
        let draws_per_step = draws::per_step(scope.model.syntax.time, groups);
        // Past this a trial would run out of draws, after decades.
        let most_steps = (1 << Stream::POSITION_BITS) / draws_per_step as u64 - 1;
        Ok(Self {
            model: scope.model.clone(),
            rows,
            builder: take(&mut lowering.builder),
            faults: take(&mut lowering.faults),
            variables: take(variables),
            groups: take(groups),
            alarm: alarm.transpose()?,
            is_pairwise,
            observers,
            counted: counted.transpose()?,
            traced,
            fault: *fault,
            draws_per_step,
            unit_stay: unit_stay(),
            max_steps: request.max_steps.min(most_steps),
        })
    }

    pub fn time(&self) -> Time {
        self.model.syntax.time
    }

    pub fn seed_version(&self) -> u32 {
        if self.is_pairwise { PAIRWISE_VERSION } else { SEED_VERSION }
    }

    /// Draws as the job did that was stored with this `version`.
    pub fn follow_seed_version(&mut self, version: u64) {
        self.is_pairwise &= version >= PAIRWISE_VERSION.into();
    }

    pub fn describe(&self, values: &[i64]) -> String {
        match &self.rows {
            Some(space) => quote(&space.name(values[0] as State)),
            None => self.model.variables.describe(&self.model.variables.pack(values)),
        }
    }

    /// A digest of the chain and of `question`.
    pub fn fingerprint(&self, question: &Question) -> String {
        let model = &self.model;
        let Question { targets, property, rewards, count_visits, .. } = question;
        let mut lowering = model.lowering(&model.syntax.definitions).direct();
        let mut constants = Vec::from_iter(model.given.iter().map(|(name, expr)| {
            let value = lowering.any(expr).ok().and_then(|term| lowering.builder.value_of(term.id));
            format!("{name}={}", value.map_or(f64::NAN, |value| value.to_f64()))
        }));
        constants.sort();
        let options =
            [property, rewards, count_visits].map(|text| text.clone().unwrap_or_default());
        let texts = [&constants[..], targets, &options, std::slice::from_ref(&model.syntax.digest)];
        let starts = self.variables.iter().map(|variable| variable.start as u64);
        let rows = self
            .rows
            .iter()
            .flat_map(|space| space.matrix.states().map(|state| (state, space.matrix.row(state))));
        let rows = rows.flat_map(|(state, row)| {
            row.flat_map(move |(to, weight)| [state.into(), to.into(), weight.to_bits()])
        });
        let tables = self.builder.finish(&[]);
        let numbers = starts.chain(rows).chain(tables.tables().iter().copied());
        let numbers = fingerprint(numbers.map(u64::to_le_bytes));
        fingerprint([texts.map(|texts| texts.join("\0")).join("\n"), numbers])
    }
}

fn observers(vocabulary: &mut dyn Vocabulary, request: Request) -> Result<Vec<Observer>> {
    let Request { question, reward_range, .. } = request;
    let properties = &vocabulary.terms().scope.properties.list;
    let observers =
        properties.iter().map(|property| Observer::new(vocabulary, property, reward_range));
    let mut observers: Vec<Observer> = observers.collect::<Result<_>>()?;
    if properties.is_empty() {
        let sides = vocabulary.way_to(&question.targets)?;
        observers.extend(sides.map(|sides| Observer::until(vocabulary.terms(), sides)));
    }
    for own in &mut observers {
        if let (Some(name), None, true) =
            (&question.rewards, &own.earnings, own.reporting.has_hitting_time)
        {
            own.earnings = Some(vocabulary.earnings(&Rewards::Named(name.clone()), true)?);
        }
        own.reporting.stated_range = reward_range.filter(|_| own.earnings.is_some());
    }
    if reward_range.is_some() && observers.iter().all(|own| own.earnings.is_none()) {
        let range = field("reward_range");
        return Err(Error::input(format!(
            "{range} needs {}, or a property of R or T",
            field("rewards")
        )));
    }
    Ok(observers)
}

fn unit_stay() -> Expression {
    let mut builder = Builder::default();
    let draw = builder.add(Operator::Column(0), &[], Type::F64);
    let stay = draws::unit_stay(&mut builder, draw);
    builder.finish(&[stay])
}
