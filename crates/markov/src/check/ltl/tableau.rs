//! Whether any path at all satisfies a formula, by the tableau of Lichtenstein and Pnueli.
//!
//! A state is paired with a guess of what each `X` and `U` finds in the next one. A pair settles the
//! guess before it, so the graph of the pairs is built backwards. Some path bears a guess out if it
//! leads to a component in which no `U` is put off for ever.

use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Error, Result};

use super::formula::{Id, Ltl, Node};
use crate::check::Checker;
use crate::solver::Components;
use crate::space::{Graph, State};

const MAX_OPERATORS: usize = 20;
const BYTES_PER_PAIR: u128 = 48;

/// What follows from a letter and a guess.
struct Reading {
    holds: bool,
    /// The only guess that fits the state before.
    earlier: u32,
    /// A bit for each `U` that is said to hold, though its goal has not come.
    put_off: u32,
}

fn read(ltl: &Ltl, root: Id, state: State, guess: u32, truths: &mut Vec<bool>) -> Reading {
    let (mut bit, mut earlier, mut put_off) = (1, 0, 0);
    truths.clear();
    for node in &ltl.nodes[..=root] {
        let is_guessed = guess & bit != 0;
        let (holds, for_earlier) = match *node {
            Node::Constant(holds) => (holds, None),
            Node::Atom(atom) => (ltl.atoms[atom][state as usize], None),
            Node::Choice([condition, then, otherwise]) => {
                (truths[if truths[condition] { then } else { otherwise }], None)
            }
            Node::Next(goal) => (is_guessed, Some(truths[goal])),
            Node::Until { hold, goal, .. } => {
                let holds = truths[goal] || truths[hold] && is_guessed;
                put_off |= bit * u32::from(holds && !truths[goal]);
                (holds, Some(holds))
            }
        };
        truths.push(holds);
        if let Some(is_found) = for_earlier {
            earlier |= bit * u32::from(is_found);
            bit <<= 1;
        }
    }
    Reading { holds: truths[root], earlier, put_off }
}

/// Whether some path from each of `roots` satisfies the node `root`.
pub fn exists(checker: &Checker, ltl: &Ltl, root: Id, roots: &[State]) -> Result<Vec<bool>> {
    let (graph, monitor) = (checker.space()?.graph(), Monitor::of(checker.driver.context));
    if ltl
        .nodes
        .iter()
        .any(|node| matches!(node, Node::Until { windows, .. } if !windows.is_empty()))
    {
        return Err(Error::input(
            "in E and A, bounds are only supported if the path is safe or co-safe",
        ));
    }
    let operators =
        ltl.nodes.iter().filter(|node| matches!(node, Node::Next(_) | Node::Until { .. })).count();
    if operators > MAX_OPERATORS {
        return Err(Error::limit(format!(
            "E and A take at most {MAX_OPERATORS} temporal operators"
        )));
    }
    let (pairs, memory) = ((graph.len() as u128) << operators, checker.driver.memory());
    let bytes = BYTES_PER_PAIR * pairs + ((4 * graph.targets.len() as u128) << operators);
    if !memory.allows(bytes) || pairs >= State::MAX.into() {
        return Err(memory.refusal(format!("the tableau of this path has {pairs} states")));
    }
    let (letters, mut truths) = (ltl.letters(graph.len()), Vec::new());
    let mut readings = Vec::new();
    for &example in &letters.examples {
        monitor.check()?;
        readings
            .extend((0..1 << operators).map(|guess| read(ltl, root, example, guess, &mut truths)));
    }
    let reading = |pair: State| {
        let letter = letters.of_states[pair as usize >> operators];
        &readings[((letter << operators) | (pair % (1 << operators))) as usize]
    };
    let mut sources = vec![Vec::new(); graph.len()];
    for state in graph.states() {
        graph.successors(state).iter().for_each(|&to| sources[to as usize].push(state));
    }
    let (all, mut starts, mut targets) = (Vec::from_iter(0..pairs as State), vec![0], Vec::new());
    for &pair in &all {
        let earlier = reading(pair).earlier;
        targets.extend(
            sources[pair as usize >> operators].iter().map(|from| from << operators | earlier),
        );
        starts.push(targets.len());
    }
    monitor.check()?;
    let backwards = Graph { choices: None, starts: &starts, targets: &targets };
    let is_fair = |members: &&[State]| {
        (members.len() > 1 || backwards.successors(members[0]).contains(&members[0]))
            && members.iter().fold(u32::MAX, |always, &own| always & reading(own).put_off) == 0
    };
    let components = Components::find(backwards, |_| true, &all);
    let fair = Vec::from_iter(components.iter().filter(is_fair).map(|members| members[0]));
    let mut exists = vec![false; graph.len()];
    for &pair in Components::find(backwards, |_| true, &fair).states() {
        exists[pair as usize >> operators] |= reading(pair).holds;
    }
    Ok(roots.iter().map(|&root| exists[root as usize]).collect())
}
