//! One automaton of any size, perhaps partial, from any subset of its states.

mod beam;
mod containment;
mod exact;
mod greedy;
mod level;
mod sets;
mod slices;

use std::time::Instant;

use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Error, Result, memory};

use crate::{Automaton, Method, Search, Stop};

/// What is known so far about the words that synchronize some states.
#[derive(Default)]
pub struct Findings {
    pub word: Option<Vec<u32>>,
    pub lower_bound: usize,
    pub is_impossible: bool,
    pub unmergeable: Option<[u32; 2]>,
    pub stopped: Option<Stop>,
}

/// Why a search ended early.
pub enum Halt {
    Stopped(Stop),
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What a search may use.
pub struct Budget<'a> {
    pub cpu: Cpu,
    pub monitor: Monitor<'a>,
    deadline: Option<Instant>,
    memory: memory::Limit,
}

impl<'a> Budget<'a> {
    pub fn new(context: &'a Context, search: &Search) -> Result<Self> {
        let (deadline, memory) =
            (Instant::now().checked_add(search.time_limit), memory::Limit::new(search.max_memory));
        Ok(Self { cpu: Cpu::of(context)?, monitor: Monitor::of(context), deadline, memory })
    }

    pub fn check(&self) -> Result<(), Halt> {
        self.monitor.check()?;
        if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            Err(Halt::Stopped(Stop::TimeLimit))
        } else {
            Ok(())
        }
    }

    pub fn require(&self, bytes: usize) -> Result<(), Halt> {
        if self.memory.allows(bytes as u128) { Ok(()) } else { Err(Halt::Stopped(Stop::MaxMemory)) }
    }
}

pub fn search(automaton: &Automaton, search: &Search, budget: &Budget) -> Result<Findings> {
    let from = automaton.subset(&search.from)?;
    if search.beam_width == Some(0) {
        return Err(Error::input("a beam needs a width of at least 1"));
    }
    let mut findings = Findings { lower_bound: usize::from(from.len() > 1), ..Findings::default() };
    match budget.cpu.in_parallel(|| improve(automaton, &from, search, budget, &mut findings)) {
        Ok(()) => Ok(findings),
        Err(Halt::Stopped(stop)) => Ok(Findings { stopped: Some(stop), ..findings }),
        Err(Halt::Failed(error)) => Err(error),
    }
}

/// Each method starts from the word of the quicker ones.
fn improve(
    automaton: &Automaton,
    from: &[u32],
    search: &Search,
    budget: &Budget,
    findings: &mut Findings,
) -> Result<(), Halt> {
    if from.len() == 1 {
        findings.word = Some(Vec::new());
        return Ok(());
    }
    if automaton.is_complete() {
        match greedy::merge_all(automaton, from, budget)? {
            Ok(word) => findings.word = Some(word),
            // From a subset, the greedy search may only have taken a wrong turn.
            Err(pair)
                if pair.iter().all(|state| from.contains(state))
                    && (from.len() == automaton.states() || from.len() == 2) =>
            {
                (findings.is_impossible, findings.unmergeable) = (true, Some(pair));
                return Ok(());
            }
            Err(_) => {}
        }
    }
    if let Some(length) =
        findings.word.as_ref().map(Vec::len).filter(|_| search.method != Method::Greedy)
    {
        let width = search.beam_width.unwrap_or(beam::width_for(automaton, search.method));
        findings.word =
            beam::shorter_than(length, automaton, from, width, budget)?.or(findings.word.take());
    }
    if search.method == Method::Exact || findings.word.is_none() {
        exact::close_the_gap(automaton, from, budget, findings)?;
    }
    Ok(())
}
