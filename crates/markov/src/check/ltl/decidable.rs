//! Any formula on a chain as one that almost every path decides in finite time.
//!
//! Almost every path ends in a closed component, and there meets all that has some probability. So
//! within it `a U b` either comes to a `b` sooner or later, or never does, and the graph says which.
//! Where it never does, the `U` may as well fail at once. That changes no probability, and leaves
//! nothing waiting for ever. The operators are treated one at a time from the inside, as by
//! Courcoubetis and Yannakakis, but the chain keeps its weights, and the solver its bounds.

use hashbrown::HashMap;
use statemill_runtime::Result;

use super::formula::{ALWAYS, Id, Ltl, NEVER, Node, Window};
use super::product::{Product, SATISFIED};
use super::steps::Steps;
use crate::check::Checker;
use crate::solver::{Components, Until};
use crate::space::State;

/// A formula that agrees with the node `root` of `ltl` on almost all paths from `roots`.
pub fn decidable(
    checker: &Checker,
    steps: &Steps,
    ltl: &Ltl,
    root: Id,
    roots: &[State],
) -> Result<(Ltl, Id)> {
    let (matrix, states) = (&*checker.space()?.matrix, checker.held.len());
    let components = Components::find(matrix, |_| true, roots);
    let closed = Vec::from_iter(components.closed(matrix));
    let members = closed.concat();
    // Whether some member of a state's closed component is marked, or `elsewhere` outside them.
    let spread = |marks: &[bool], elsewhere: bool| {
        let (mut spread, mut marks) = (vec![elsewhere; states], marks);
        for component in &closed {
            let any = marks.split_off(..component.len()).is_some_and(|own| own.contains(&true));
            component.iter().for_each(|&member| spread[member as usize] = any);
        }
        spread
    };
    let mut new = Ltl { atoms: ltl.atoms.clone(), ..Ltl::default() };
    let mut ids = Vec::<Id>::new();
    // For each `U`, where its goal may still come.
    let mut hopes = HashMap::new();
    for (id, node) in ltl.nodes[..=root].iter().enumerate() {
        let node = match *node {
            Node::Constant(_) | Node::Atom(_) => node.clone(),
            Node::Choice(operands) => Node::Choice(operands.map(|own| ids[own])),
            Node::Next(goal) => Node::Next(ids[goal]),
            Node::Until { hold, goal, ref windows } if windows.iter().any(Window::is_deadline) => {
                Node::Until { hold: ids[hold], goal: ids[goal], windows: windows.clone() }
            }
            Node::Until { hold, goal, ref windows } => {
                let is_eventually = ltl.eventual_goal(id).is_some();
                let mut goal = match ltl.nodes[goal] {
                    // In `F G a` and `G F a` only the end matters, so nothing need be remembered before it.
                    Node::Choice([inner, NEVER, ALWAYS])
                        if is_eventually && ltl.eventual_goal(inner).is_some() =>
                    {
                        new.not(hopes[&inner])
                    }
                    _ => ids[goal],
                };
                let product = Product::new(checker, steps, &new, goal, &members)?;
                let satisfied = Until::eventually(product.space.marks(&[SATISFIED]));
                let is_possible = satisfied.is_possible(product.space.graph(), &product.roots);
                let hope = new.atom(spread(&is_possible, true));
                hopes.insert(id, hope);
                if is_eventually {
                    let is_sure = new.atom(spread(&is_possible, false));
                    goal = new.or(is_sure, goal);
                }
                let with_growth = |window: &Window| {
                    let grows = Vec::from_iter(
                        members.iter().map(|&own| steps.may_grow(window.counter, own)),
                    );
                    Window { may_grow: new.atom(spread(&grows, true)), ..*window }
                };
                let windows = windows.iter().map(with_growth).collect();
                Node::Until { hold: new.and(hope, ids[hold]), goal, windows }
            }
        };
        ids.push(new.add(node));
    }
    Ok((new, ids[root]))
}
