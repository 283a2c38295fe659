//! Which nodes of a drawing are states, and which edges are transitions.

use std::collections::{HashMap, HashSet};

use statemill_runtime::Error;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::text::{list, quote};

use super::graph::{Attributes, Edge, Graph, Node};
use super::labels::{self, Action};
use super::tokens::{Fault, Token};
use crate::automaton::{Automaton, Builder};

/// An edge that is drawn, with what its label says.
struct Arrow<'a> {
    edge: &'a Edge,
    actions: Vec<Action>,
}

pub fn machine(graph: &Graph, monitor: Monitor) -> Result<Automaton, Fault> {
    let mut arrows = Vec::new();
    for edge in &graph.edges {
        let is_in_legend = edge.ends.iter().all(|&end| graph.nodes[end].is_in_legend);
        if !is_in_legend && !edge.attributes.text("style").contains("invis") {
            let actions =
                labels::actions(&edge.attributes).map_err(|error| (edge.offset, error))?;
            arrows.push(Arrow { edge, actions });
        }
    }
    let is_start_marker = start_markers(graph, &arrows);
    arrows.retain(|arrow| !is_start_marker[arrow.edge.ends[0]]);
    refuse_probabilities(&arrows)?;

    let name = |node: usize| graph.nodes.get_index(node).map_or("", |(name, _)| name);
    let mut builder = Builder::default();
    let mut notes = Vec::new();
    let is_state = states(graph, &arrows);
    for (place, (name, node)) in graph.nodes.iter().enumerate() {
        if is_state[place] && !is_start_marker[place] {
            let output = labels::state_output(&node.attributes);
            builder.state(name, output.as_deref()).map_err(|error| (node.offset, error))?;
        } else if !is_start_marker[place] && !is_unseen(name, node) {
            notes.push(name);
        }
    }
    let mut drawn = HashMap::new();
    for Arrow { edge, actions } in &arrows {
        let ends = edge.ends.map(name);
        let refusal = |what: &str| Error::input(format!("the edge from {} {what}", quote(ends[0])));
        let added = if actions.is_empty() {
            Err(refusal("has no label"))
        } else if matches!(edge.attributes.text("dir"), "back" | "both") {
            Err(refusal("is drawn another way than it is written")
                .with_help("write each direction as an edge without `dir`"))
        } else if graph.is_strict && *drawn.entry(edge.ends).or_insert(actions) != actions {
            Err(refusal("replaces an earlier one, since the graph is strict")
                .with_help("leave out `strict` if both are meant"))
        } else {
            actions
                .iter()
                .try_for_each(|(input, output)| builder.transition(ends, input, output.as_deref()))
        };
        added.map_err(|error| (edge.offset, error))?;
    }
    if !notes.is_empty() {
        monitor.warn(format_args!(
            "these nodes are taken for notes, not states: {}",
            list(notes.iter())
        ));
    }
    builder.finish().map_err(|error| (graph.offset, error))
}

fn has_no_outline(attributes: &Attributes) -> bool {
    matches!(attributes.text("shape"), "none" | "plaintext" | "plain" | "point")
        || attributes.text("style").contains("invis")
}

/// Whether the node is drawn as a dot at most.
fn is_unseen(name: &str, Node { attributes, .. }: &Node) -> bool {
    let is_blank = match attributes.get("label") {
        Some(Token::Id(label)) => label.trim().is_empty(),
        label => label.is_none() && name.trim().is_empty(),
    };
    attributes.text("shape") == "point"
        || attributes.text("style").contains("invis")
        || (is_blank && has_no_outline(attributes))
}

/// Whether each node only holds the tail of an arrow to the initial state.
///
/// Nothing leads to such a node, and it has no outline. If its arrow has a label, the node must
/// also look unlike the states, and be unseen or have a label that is no input of theirs.
fn start_markers(graph: &Graph, arrows: &[Arrow]) -> Vec<bool> {
    let mut is_entered = vec![false; graph.nodes.len()];
    arrows.iter().for_each(|arrow| is_entered[arrow.edge.ends[1]] = true);
    let entered = || graph.nodes.iter().zip(&is_entered).filter(|(_, is_entered)| **is_entered);
    let states_are_seen = entered().any(|((name, node), _)| !is_unseen(name, node));
    let states_have_outlines = entered().any(|((_, node), _)| !has_no_outline(&node.attributes));
    let inputs: HashSet<_> = arrows
        .iter()
        .filter(|arrow| is_entered[arrow.edge.ends[0]])
        .flat_map(|arrow| arrow.actions.iter().map(|(input, _)| input))
        .collect();
    let mut has_arrow = vec![false; graph.nodes.len()];
    let mut acts_as_state = vec![false; graph.nodes.len()];
    for Arrow { edge: Edge { ends: [tail, _], .. }, actions } in arrows {
        has_arrow[*tail] = true;
        acts_as_state[*tail] |=
            actions.iter().any(|(input, _)| !states_have_outlines || inputs.contains(input));
    }
    let is_marker = |(place, (name, node)): (usize, (&String, &Node))| {
        let is_decoration = (states_are_seen && is_unseen(name, node))
            || (has_no_outline(&node.attributes) && !acts_as_state[place]);
        name.starts_with("__start") || (has_arrow[place] && !is_entered[place] && is_decoration)
    };
    graph.nodes.iter().enumerate().map(is_marker).collect()
}

/// Whether each node has a transition, or else is drawn like one that has.
fn states(graph: &Graph, arrows: &[Arrow]) -> Vec<bool> {
    let look = |place: usize| {
        let (name, node) = graph.nodes.get_index(place).expect("an edge joins known nodes");
        let shape = match node.attributes.text("shape") {
            "circle" | "doublecircle" | "ellipse" | "oval" => "",
            other => other,
        };
        // Graphviz itself writes `\N` for the node's name.
        let is_plain =
            |label: &Token| matches!(label, Token::Id(text) if text == name || text == "N");
        (
            shape,
            node.attributes.get("label").is_none_or(is_plain),
            is_unseen(name, node),
            node.is_in_legend,
        )
    };
    let looks: HashSet<_> = arrows.iter().flat_map(|arrow| arrow.edge.ends).map(look).collect();
    (0..graph.nodes.len()).map(|place| looks.contains(&look(place))).collect()
}

/// Markov chains and decision processes label every edge with `0.9`, `go:0.9` or `go/out:0.9`.
fn refuse_probabilities(arrows: &[Arrow]) -> Result<(), Fault> {
    let mut fractional = None;
    for Arrow { edge, actions } in arrows {
        for (input, output) in actions {
            let number = match output {
                Some(output) => output.rsplit_once(':').map(|(_, number)| number),
                None => input.rsplit(':').next(),
            };
            let probability = number.and_then(|number| number.trim().parse::<f64>().ok());
            match probability.filter(|probability| (0.0..=1.0).contains(probability)) {
                None => return Ok(()),
                Some(0.0 | 1.0) => {}
                Some(_) => fractional = fractional.or(Some((edge.offset, input))),
            }
        }
    }
    let Some((offset, input)) = fractional else { return Ok(()) };
    let message =
        format!("{} has a probability, so this is no deterministic machine", quote(input));
    Err((offset, Error::input(message)))
}
