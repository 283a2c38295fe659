//! One trial at a time, one command at a time. This is what a step means, and what says why a
//! model is at fault.

use std::ops::Range;

use statemill_expr::Value;
use statemill_expr::tree::Id;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Error, Result};

use super::draws::{self, CHOICE, STAY};
use super::stay::Stay;
use super::system::{Alarm, System};
use super::trials::{DirectTrials, Finding};
use crate::model::commands::{Command, Group, Update, total_weight};
use crate::model::syntax::Place;
use crate::simulation::tally::{Ending, SimulationTally};
use crate::space::{Matrix, State, Time};

/// A trial on its way.
pub struct Walker<'a> {
    system: &'a System,
    seed: u64,
    trial: u64,
    pub steps: u64,
    /// When the state was entered.
    pub time: f64,
    /// When it will be left, if ever.
    pub leaves: f64,
    /// The values of the variables.
    pub state: Vec<i64>,
    /// One for each observer. It counts as censored until it is decided.
    pub findings: Vec<Finding>,
    /// The values of the system's nodes.
    values: Vec<Value>,
    prospect: Prospect<'a>,
}

/// What may happen in a state, and what will.
#[derive(Default)]
struct Prospect<'a> {
    /// The sum of the rates, or the number of choices.
    total: f64,
    /// Each group's part of that.
    ways: Vec<f64>,
    can_leave: bool,
    stay: f64,
    /// The number of the group that fires, and its updates.
    fired: Option<usize>,
    updates: Vec<(&'a Command, &'a Update)>,
    /// In a listed chain, the next state.
    successor: Option<State>,
}

/// The place of the first weight at which their sum passes `draw` times their total, and by how
/// much that product passes the sum before it.
fn pick(weights: &[f64], draw: f64) -> (usize, f64) {
    let target = draw * weights.iter().sum::<f64>();
    let mut before = 0.0;
    for (place, weight) in weights[..weights.len() - 1].iter().enumerate() {
        if target < before + weight {
            return (place, target - before);
        }
        before += weight;
    }
    (weights.len() - 1, target - before)
}

/// Two or more `weights` as the sides of a binary tree. The left one has a power of 2 of them.
fn sides(weights: &[f64]) -> (&[f64], &[f64]) {
    weights.split_at(weights.len().next_power_of_two() / 2)
}

fn sum_in_pairs(weights: &[f64]) -> f64 {
    if let [only] = weights {
        return *only;
    }
    let (left, right) = sides(weights);
    sum_in_pairs(left) + sum_in_pairs(right)
}

/// The place of the weight that `target` falls into. Rounding never leads to one that is 0.
fn pick_in_pairs(weights: &[f64], target: f64) -> usize {
    if weights.len() == 1 {
        return 0;
    }
    let (left, right) = sides(weights);
    if target < sum_in_pairs(left) || sum_in_pairs(right) == 0.0 {
        return pick_in_pairs(left, target);
    }
    left.len() + pick_in_pairs(right, target - sum_in_pairs(left))
}

impl<'a> Walker<'a> {
    pub fn new(system: &'a System, seed: u64, trial: u64) -> Self {
        Self {
            system,
            seed,
            trial,
            steps: 0,
            time: 0.0,
            leaves: 0.0,
            state: system.variables.iter().map(|variable| variable.start).collect(),
            findings: vec![Finding::OPEN; system.observers.len()],
            values: Vec::new(),
            prospect: Prospect::default(),
        }
    }

    fn number(&self, id: Id) -> f64 {
        self.values[id].to_f64()
    }

    fn holds(&self, id: Id) -> bool {
        self.number(id) != 0.0
    }

    fn draw(&self, number: usize) -> f64 {
        let first = self.steps * self.system.draws_per_step as u64;
        draws::draw(self.seed, self.trial, first + number as u64)
    }

    fn check(&self, fault: Option<Id>) -> Result<()> {
        let code = fault.map_or(0, |fault| self.values[fault].to_bits() as i32);
        self.system.faults.check(code, || self.circumstances())
    }

    fn circumstances(&self) -> String {
        format!("{}, in trial {}", self.system.describe(&self.state), self.trial)
    }

    fn error(&self, place: Option<&Place>, message: &str) -> Error {
        let message = format!("{message}, in the state {}", self.circumstances());
        place.map_or_else(|| Error::input(&message), |place| place.error(&message))
    }

    /// Finds out when and how the state will be left, and judges the observers by that.
    pub fn look(&mut self) -> Result<()> {
        let system = self.system;
        self.values = system.builder.evaluate(bytemuck::cast_slice(&self.state));
        self.check(system.fault)?;
        self.prospect = match &system.rows {
            Some(space) => self.by_row(&space.matrix),
            None => self.by_commands()?,
        };
        self.prospect.stay = match system.time() {
            Time::Discrete => 1.0,
            Time::Continuous => {
                system.unit_stay.evaluate(self.draw(STAY).to_bits()).to_f64()
                    / self.prospect.total.abs()
            }
        };
        self.leaves = self.time + self.prospect.stay;
        system.alarm.into_iter().for_each(|alarm| self.heed(alarm));
        if self.is_stuck() {
            self.leaves = f64::INFINITY;
        }
        let Prospect { total, ref ways, stay: length, fired, can_leave, .. } = self.prospect;
        let stay = Stay {
            system,
            steps: self.steps,
            entered: self.time,
            length,
            leaves: self.leaves,
            is_stuck: !can_leave,
            fired,
            total,
            ways: &|group| ways[group],
            value: &|id| self.values[id].to_f64(),
        };
        stay.judge(&mut self.findings).map_err(|cause| self.error(None, &cause))
    }

    /// An alarm that is due before the step that was drawn takes its place.
    fn heed(&mut self, Alarm { time, group }: Alarm) {
        let due = self.number(time);
        self.prospect.can_leave |= due < f64::INFINITY;
        if due < self.leaves {
            let command = &self.system.groups[group].modules[0][0];
            self.prospect.updates = vec![(command, &command.updates[0])];
            (self.prospect.fired, self.prospect.stay, self.leaves) =
                (Some(group), due - self.time, due);
        }
    }

    pub fn is_stuck(&self) -> bool {
        !self.prospect.can_leave
    }

    pub fn is_decided(&self) -> bool {
        self.findings.iter().all(|finding| finding.ending != Ending::Censored)
    }

    /// Takes the step that [`Self::look`] has drawn.
    pub fn go(&mut self) -> Result<()> {
        let mut next = self.prospect.successor.map_or(self.state.clone(), |to| vec![to.into()]);
        for (command, update) in &self.prospect.updates {
            for &(number, value) in &update.assignments {
                self.check(value.fault)?;
                let admitted = self
                    .system
                    .model
                    .variables
                    .admit(number, self.values[value.id].to_bits() as i64);
                next[number] =
                    admitted.map_err(|cause| self.error(Some(&command.place), &cause))?;
            }
        }
        self.state = next;
        self.time = self.leaves;
        self.steps += 1;
        Ok(())
    }

    fn by_row(&self, matrix: &Matrix) -> Prospect<'a> {
        let state = self.state[0] as State;
        let weights = &matrix.weights[matrix.span(state)];
        Prospect {
            total: weights.iter().sum(),
            can_leave: matrix.successors(state) != [state],
            successor: Some(matrix.successors(state)[pick(weights, self.draw(CHOICE)).0]),
            ..Prospect::default()
        }
    }

    /// A command's rate, or in discrete time 1, if it is enabled.
    fn weight(&self, command: &Command) -> f64 {
        match self.system.time() {
            _ if !self.holds(command.guard.id) => 0.0,
            Time::Discrete => 1.0,
            Time::Continuous => self.number(command.updates[0].weight.id),
        }
    }

    fn weights(&self, commands: &[Command]) -> Vec<f64> {
        commands.iter().map(|command| self.weight(command)).collect()
    }

    fn by_commands(&self) -> Result<Prospect<'a>> {
        let groups = &self.system.groups;
        let mut prospect = Prospect::default();
        // A synchronized action is one entry, and any other command is one of its own.
        let mut entries = Vec::new();
        let mut weights = Vec::new();
        for (number, group) in groups.iter().enumerate() {
            let ways = self.ways(group)?;
            prospect.ways.push(ways);
            let mut commands = group.modules.iter().flatten();
            prospect.can_leave |= ways > 0.0 && commands.any(|command| self.can_change(command));
            if let [commands] = &group.modules[..] {
                entries.extend(commands.iter().map(|command| (number, Some(command))));
                weights.extend(self.weights(commands));
            } else {
                entries.push((number, None));
                weights.push(ways);
            }
        }
        let is_pairwise = self.system.is_pairwise;
        prospect.total = if is_pairwise { sum_in_pairs(&weights) } else { weights.iter().sum() };
        if !prospect.total.is_finite() {
            let message = "the commands that synchronize have too many ways or too high a rate";
            return Err(self.error(None, message).at(&self.system.model.syntax.name));
        }
        if prospect.total == 0.0 {
            return Ok(prospect);
        }
        let (place, fraction) = match is_pairwise {
            true => (pick_in_pairs(&weights, self.draw(CHOICE) * prospect.total), 0.0),
            false => pick(&weights, self.draw(CHOICE)),
        };
        let (number, command) = entries[place];
        prospect.fired = Some(number);
        prospect.updates = match command {
            Some(command) => vec![self.update(command, fraction)],
            None => self.one_from_each(&groups[number]),
        };
        Ok(prospect)
    }

    /// The rate of `group`, or the number of its choices.
    fn ways(&self, group: &Group) -> Result<f64> {
        let is_enabled = |command: &&Command| self.holds(command.guard.id);
        if !group.modules.iter().all(|commands| commands.iter().any(|command| is_enabled(&command)))
        {
            return Ok(0.0);
        }
        let mut enabled = group.modules.iter().flatten().filter(is_enabled);
        enabled.try_for_each(|command| self.check_weights(command))?;
        Ok(group.modules.iter().map(|module| self.weights(module).iter().sum::<f64>()).product())
    }

    fn update_weights(&self, command: &Command) -> Vec<f64> {
        command.updates.iter().map(|update| self.number(update.weight.id)).collect()
    }

    fn check_weights(&self, command: &Command) -> Result<()> {
        command.updates.iter().try_for_each(|update| self.check(update.weight.fault))?;
        let total = total_weight(self.system.time(), self.update_weights(command).into_iter());
        total.map(drop).map_err(|cause| self.error(Some(&command.place), &cause))
    }

    /// An assignment that has no value counts as a change, so that it is found out.
    fn can_change(&self, command: &Command) -> bool {
        let possible = command.updates.iter().filter(|update| self.number(update.weight.id) > 0.0);
        self.holds(command.guard.id)
            && possible.flat_map(|update| &update.assignments).any(|&(number, value)| {
                self.values[value.id].to_bits() as i64 != self.state[number]
                    || value.fault.is_some_and(|fault| self.holds(fault))
            })
    }

    fn one_from_each(&self, group: &'a Group) -> Vec<(&'a Command, &'a Update)> {
        let mut next_draw = draws::first_for_modules(self.system.time());
        let choose = |commands: &'a Vec<Command>| {
            if !draws::takes_draw(commands) {
                return (&commands[0], &commands[0].updates[0]);
            }
            let (place, fraction) = pick(&self.weights(commands), self.draw(next_draw));
            next_draw += 1;
            self.update(&commands[place], fraction)
        };
        group.modules.iter().map(choose).collect()
    }

    fn update(&self, command: &'a Command, fraction: f64) -> (&'a Command, &'a Update) {
        (command, &command.updates[pick(&self.update_weights(command), fraction).0])
    }
}

/// Adds `trial` to `tally`, unless the model is at fault in it. That error is the inner one, and
/// comes with the steps before it.
pub fn run(
    job: &DirectTrials,
    trial: u64,
    tally: &mut SimulationTally,
    monitor: Monitor,
) -> Result<Result<(), (Error, u64)>> {
    let (system, traced) = (job.system, &job.system.traced);
    let mut walker = Walker::new(system, job.seed, trial);
    let mut point = 0;
    loop {
        monitor.check()?;
        if let Err(fault) = walker.look() {
            return Ok(Err((fault, walker.steps)));
        }
        while traced.times.get(point).is_some_and(|&time| time < walker.leaves) {
            tally.sample(trial, point, traced.values.iter().map(|&id| walker.number(id) as i32));
            point += 1;
        }
        if walker.steps == system.max_steps || (walker.is_decided() && point == traced.times.len())
        {
            job.add(tally, trial, walker.steps, walker.findings);
            return Ok(Ok(()));
        }
        if let Err(fault) = walker.go() {
            return Ok(Err((fault, walker.steps)));
        }
    }
}

pub fn count(job: &DirectTrials, trials: Range<u64>, monitor: Monitor) -> Result<SimulationTally> {
    let mut tally = job.tally_for(&trials);
    for trial in trials {
        if run(job, trial, &mut tally, monitor)?.is_err() {
            return Ok(SimulationTally::of_fault(trial));
        }
    }
    Ok(tally)
}
