//! Which nodes of a drawing are states, and which edges are transitions.

use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

use super::graph::{Attributes, Edges, Graph, Node};
use super::inputs::Inputs;
use super::labels::{self, Action};
use super::tokens::{File, Value};
use crate::automaton::{Automaton, Builder};
use crate::formats::drawing::{Drawing, LoneNodes};

/// Words that show a node to be a remark on the machine.
const REMARKS: [&str; 6] = ["legend", "title", "caption", "note", "key", "comment"];

/// Some edges that are drawn, with the place of their label among the distinct ones.
struct Arrows<'a> {
    edges: &'a Edges,
    tails: Vec<usize>,
    label: usize,
}

/// A graph on its way to being a machine.
pub struct Picture<'a> {
    file: File<'a>,
    graph: &'a Graph,
    arrows: Vec<Arrows<'a>>,
    /// What each label says. Many edges may share a default one.
    labels: Vec<Vec<Action>>,
}

impl<'a> Picture<'a> {
    pub fn new(file: File<'a>, graph: &'a Graph) -> Result<Self> {
        let mut picture = Self { file, graph, arrows: Vec::new(), labels: Vec::new() };
        let mut places = HashMap::new();
        for edges in &graph.edges {
            let mut ends = edges.tails.iter().chain(&*edges.heads);
            if ends.all(|&end| graph.nodes[end].is_in_legend)
                || edges.attributes.text("style").contains("invis")
            {
                continue;
            }
            let value = labels::of_edge(&edges.attributes);
            let label = *places.entry(value.map(Rc::as_ptr)).or_insert(picture.labels.len());
            if label == picture.labels.len() {
                let actions = value.map_or(Ok(Vec::new()), |value| labels::actions(value));
                picture.labels.push(actions.map_err(|error| file.locate(edges.offset, error))?);
            }
            picture.arrows.push(Arrows { edges, tails: edges.tails.to_vec(), label });
        }
        Ok(picture)
    }

    /// `spend` is told the number of transitions before they are spelled out.
    pub fn machine(
        mut self,
        drawing: Drawing,
        monitor: Monitor,
        mut spend: impl FnMut(usize) -> Result<()>,
    ) -> Result<Automaton> {
        let is_start_marker = self.start_markers();
        for arrows in &mut self.arrows {
            arrows.tails.retain(|&tail| !is_start_marker[tail]);
        }
        self.arrows.retain(|arrows| !arrows.tails.is_empty());
        self.refuse_probabilities()?;
        let mut builder = Builder::default();
        builder.has_open_bits = self.graph.attributes.text("openbits") == "true";
        let states =
            self.add_states(&mut builder, &is_start_marker, drawing.lone_nodes, monitor)?;
        let written = HashSet::from_iter(self.actions().map(|(_, (input, _))| &**input));
        let drawn =
            self.arrows.iter().map(|arrows| arrows.tails.len() * self.labels[arrows.label].len());
        let is_complete = drawn.sum::<usize>() >= states.iter().flatten().count() * written.len();
        let inputs = Inputs { written, is_complete, choice: drawing.labels };
        let mut numbered = vec![None; self.labels.len()];
        let mut strict_labels = HashMap::new();
        for Arrows { edges, tails, label } in &self.arrows {
            let mut add = || {
                monitor.check()?;
                self.check_drawing(edges, tails[0], *label)?;
                let steps = match &mut numbered[*label] {
                    Some(steps) => steps,
                    unknown => unknown.insert(number(&self.labels[*label], &inputs, &mut builder)?),
                };
                for (&tail, &head) in
                    tails.iter().flat_map(|tail| edges.heads.iter().map(move |head| (tail, head)))
                {
                    spend(steps.len())?;
                    if self.graph.is_strict
                        && self.labels[*strict_labels.entry([tail, head]).or_insert(*label)]
                            != self.labels[*label]
                    {
                        let what = "replaces an earlier one, since the graph is strict";
                        return Err(self
                            .refusal(tail, what)
                            .with_help("leave out `strict` if both are meant"));
                    }
                    let ends = [tail, head].map(|node| states[node].expect("it has an edge"));
                    steps.iter().try_for_each(|&step| builder.link(ends, step))?;
                }
                Ok(())
            };
            add().map_err(|error| self.file.locate(edges.offset, error))?;
        }
        builder.finish().map_err(|error| self.file.locate(self.graph.offset, error))
    }

    /// The actions of each label that is in use, with the place where it first is.
    fn actions(&self) -> impl Iterator<Item = (usize, &Action)> {
        let mut is_seen = vec![false; self.labels.len()];
        let firsts = self
            .arrows
            .iter()
            .filter(move |arrows| !std::mem::replace(&mut is_seen[arrows.label], true));
        firsts.flat_map(|arrows| {
            self.labels[arrows.label].iter().map(|action| (arrows.edges.offset, action))
        })
    }

    fn refusal(&self, tail: usize, what: &str) -> Error {
        let name = self.graph.nodes.get_index(tail).map_or("", |(name, _)| name);
        Error::input(format!("the edge from {} {what}", quote(name)))
    }

    fn check_drawing(&self, edges: &Edges, tail: usize, label: usize) -> Result<()> {
        if self.labels[label].is_empty() {
            return Err(self.refusal(tail, "has no label"));
        }
        if matches!(edges.attributes.text("dir"), "back" | "both") {
            return Err(self
                .refusal(tail, "is drawn another way than it is written")
                .with_help("write each direction as an edge without `dir`"));
        }
        Ok(())
    }

    /// For each node, its number if it is a state: if it has an edge, or is drawn like one that has.
    fn add_states(
        &self,
        builder: &mut Builder,
        is_start_marker: &[bool],
        lone_nodes: Option<LoneNodes>,
        monitor: Monitor,
    ) -> Result<Vec<Option<u32>>> {
        let nodes = &self.graph.nodes;
        let mut has_edge = vec![false; nodes.len()];
        for Arrows { edges, tails, .. } in &self.arrows {
            tails.iter().chain(&*edges.heads).for_each(|&end| has_edge[end] = true);
        }
        let joined = nodes.iter().zip(&has_edge).filter(|(_, has_edge)| **has_edge);
        let looks: HashSet<_> = joined.map(|((name, node), _)| look(name, node)).collect();
        let mut notes = Vec::new();
        let state = |(place, (name, node)): (usize, (&'a String, &Node))| {
            let locate = |error| self.file.locate(node.offset, error);
            let is_state = match lone_nodes {
                _ if has_edge[place] => true,
                _ if is_start_marker[place] => return Ok(None),
                Some(LoneNodes::Notes) => false,
                _ if looks.contains(&look(name, node)) => true,
                _ if is_unseen(name, node) => return Ok(None),
                Some(LoneNodes::States) => !node.is_in_legend,
                None if is_remark(name, node) => false,
                None => return Err(locate(lone_node(name))),
            };
            if !is_state {
                notes.push(name);
                return Ok(None);
            }
            let output = labels::state_output(&node.attributes);
            builder.state(name, output.as_deref()).map(Some).map_err(locate)
        };
        let states = nodes.iter().enumerate().map(state).collect();
        if !notes.is_empty() {
            let notes = list(notes.iter());
            monitor.note(format_args!("these nodes are taken for notes, not states: {notes}"));
        }
        states
    }

    /// Whether each node only holds the tail of an arrow to the initial state.
    ///
    /// Nothing leads to such a node, and it has no outline. If its arrow has a label, the node must
    /// also look unlike the states, and be unseen or have a label that is no input of theirs.
    fn start_markers(&self) -> Vec<bool> {
        let nodes = &self.graph.nodes;
        let mut is_entered = vec![false; nodes.len()];
        let heads = self.arrows.iter().flat_map(|arrows| &*arrows.edges.heads);
        heads.for_each(|&head| is_entered[head] = true);
        let entered = || nodes.iter().zip(&is_entered).filter(|(_, is_entered)| **is_entered);
        let states_are_seen = entered().any(|((name, node), _)| !is_unseen(name, node));
        let states_have_outlines =
            entered().any(|((_, node), _)| !has_no_outline(&node.attributes));
        let of_states =
            self.arrows.iter().filter(|arrows| arrows.tails.iter().any(|&tail| is_entered[tail]));
        let labels: HashSet<usize> = of_states.map(|arrows| arrows.label).collect();
        let inputs: HashSet<_> = labels
            .into_iter()
            .flat_map(|label| &self.labels[label])
            .map(|(input, _)| input)
            .collect();
        let is_input = |(input, _): &Action| !states_have_outlines || inputs.contains(input);
        let has_input = Vec::from_iter(self.labels.iter().map(|label| label.iter().any(is_input)));
        let mut has_arrow = vec![false; nodes.len()];
        let mut acts_as_state = vec![false; nodes.len()];
        for Arrows { tails, label, .. } in &self.arrows {
            for &tail in tails {
                has_arrow[tail] = true;
                acts_as_state[tail] |= has_input[*label];
            }
        }
        let is_marker = |(place, (name, node)): (usize, (&String, &Node))| {
            let is_decoration = (states_are_seen && is_unseen(name, node))
                || (has_no_outline(&node.attributes) && !acts_as_state[place]);
            !is_entered[place] && (name.starts_with("__start") || has_arrow[place] && is_decoration)
        };
        nodes.iter().enumerate().map(is_marker).collect()
    }

    /// Markov chains and decision processes label every edge with `0.9`, `go:0.9` or `go/out:0.9`.
    fn refuse_probabilities(&self) -> Result<()> {
        let mut fractional = None;
        for (offset, (input, output)) in self.actions() {
            let number = match output {
                Some(output) => output.rsplit_once(':').map(|(_, number)| number),
                None => input.rsplit(':').next(),
            };
            let probability = number.and_then(|number| number.trim().parse::<f64>().ok());
            match probability.filter(|probability| (0.0..=1.0).contains(probability)) {
                None => return Ok(()),
                Some(0.0 | 1.0) => {}
                Some(_) => fractional = fractional.or(Some((offset, input))),
            }
        }
        let Some((offset, input)) = fractional else { return Ok(()) };
        let message =
            format!("{} has a probability, so this is no deterministic machine", quote(input));
        Err(self.file.locate(offset, Error::input(message)))
    }
}

/// The numbers of the letters and the outputs of a label.
fn number(actions: &[Action], inputs: &Inputs, builder: &mut Builder) -> Result<Vec<[u32; 2]>> {
    let mut steps = Vec::new();
    for (input, output) in actions {
        for letter in inputs.letters(input)? {
            steps.push(builder.action(&letter, output.as_deref())?);
        }
    }
    Ok(steps)
}

fn lone_node(name: &str) -> Error {
    let [states, notes] =
        [LoneNodes::States, LoneNodes::Notes].map(|to| field("lone_nodes").is(to));
    Error::input(format!("the node {} has no edge, and may be a state or a note", quote(name)))
        .with_help(format!("say {states} or {notes}"))
}

fn has_no_outline(attributes: &Attributes) -> bool {
    matches!(attributes.text("shape"), "none" | "plaintext" | "plain" | "point")
        || attributes.text("style").contains("invis")
}

/// Whether the node is drawn as a dot at most.
fn is_unseen(name: &str, Node { attributes, .. }: &Node) -> bool {
    let is_blank = match attributes.get("label").map(|label| &**label) {
        Some(Value::Text(label)) => label.trim().is_empty(),
        label => label.is_none() && name.trim().is_empty(),
    };
    attributes.text("shape") == "point"
        || attributes.text("style").contains("invis")
        || (is_blank && has_no_outline(attributes))
}

fn is_remark(name: &str, node: &Node) -> bool {
    let name = name.trim_matches(|c: char| !c.is_alphabetic());
    node.is_in_legend
        || has_no_outline(&node.attributes)
        || node.attributes.text("shape") == "note"
        || REMARKS.iter().any(|remark| name.eq_ignore_ascii_case(remark))
}

/// What sets a node apart in the picture.
fn look<'a>(name: &str, node: &'a Node) -> (&'a str, [bool; 3]) {
    let shape = match node.attributes.text("shape") {
        "circle" | "doublecircle" | "ellipse" | "oval" => "",
        other => other,
    };
    // Graphviz itself writes `\N` for the node's name.
    let is_plain =
        |label: &Rc<Value>| matches!(&**label, Value::Text(text) if text == name || text == "N");
    let has_plain_label = node.attributes.get("label").is_none_or(is_plain);
    (shape, [has_plain_label, is_unseen(name, node), node.is_in_legend])
}
