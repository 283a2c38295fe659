//! The grammar of DOT: from statements to the nodes and edges that Graphviz would draw.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use statemill_runtime::{Error, Result};

use super::tokens::{Tokens, Value};

const MAX_NESTING: usize = 100;
/// The nodes that all sets of a graph may have together. A subgraph's name can repeat a large one.
const MAX_MEMBERS: usize = 1 << 26;
/// The attributes that can change what a drawing means.
const MEANINGFUL: [&str; 6] = ["label", "xlabel", "shape", "style", "dir", "openbits"];

#[derive(Clone, Default)]
pub struct Attributes([Option<Rc<Value>>; MEANINGFUL.len()]);

impl Attributes {
    pub fn get(&self, name: &str) -> Option<&Rc<Value>> {
        self.0[MEANINGFUL.iter().position(|known| *known == name)?].as_ref()
    }

    /// The value if it is no HTML, and otherwise nothing.
    pub fn text(&self, name: &str) -> &str {
        if let Some(Value::Text(text)) = self.get(name).map(|value| &**value) { text } else { "" }
    }

    fn set(&mut self, name: &str, value: Value) {
        if let Some(place) = MEANINGFUL.iter().position(|known| name.eq_ignore_ascii_case(known)) {
            self.0[place] = Some(value.into());
        }
    }

    fn overlay(&mut self, later: &Self) {
        for (value, later) in self.0.iter_mut().zip(&later.0).filter(|(_, later)| later.is_some()) {
            value.clone_from(later);
        }
    }
}

pub struct Node {
    /// Where it is first named.
    pub offset: usize,
    pub attributes: Attributes,
    /// Whether it is first named in a subgraph that is called a legend.
    pub is_in_legend: bool,
}

/// One from each tail to each head. Two short sets of nodes can spell millions.
pub struct Edges {
    pub offset: usize,
    pub tails: Rc<[usize]>,
    pub heads: Rc<[usize]>,
    pub attributes: Attributes,
}

#[derive(Default)]
pub struct Graph {
    pub offset: usize,
    pub is_strict: bool,
    pub nodes: IndexMap<String, Node>,
    pub edges: Vec<Edges>,
    pub attributes: Attributes,
}

/// What the `node` and `edge` statements of a graph or subgraph have set.
#[derive(Clone, Default)]
struct Defaults {
    node: Attributes,
    edge: Attributes,
}

#[derive(Default)]
struct Subgraph {
    /// Its own, which hold when it is opened again.
    defaults: Defaults,
    members: IndexSet<usize>,
    attributes: Attributes,
}

struct Parser<'t, 'a> {
    tokens: &'t mut Tokens<'a>,
    graph: Graph,
    named: HashMap<String, Subgraph>,
    depth: usize,
    members: usize,
}

/// The next graph.
pub fn parse(tokens: &mut Tokens) -> Result<Graph> {
    let first = tokens.peek();
    let is_strict = tokens.keyword("strict");
    if tokens.keyword("graph") {
        return Err(tokens.error(first, "an automaton is a `digraph`, not an undirected `graph`"));
    }
    if !tokens.keyword("digraph") {
        return Err(tokens.unexpected("`digraph`"));
    }
    if tokens.peek().text != "{" {
        tokens.name()?;
    }
    let graph = Graph { offset: first.offset, is_strict, ..Graph::default() };
    let mut parser = Parser { tokens, graph, named: HashMap::new(), depth: 0, members: 0 };
    let mut scope = Subgraph::default();
    parser.body(&mut scope, &Defaults::default())?;
    parser.tokens.accept(";");
    Ok(Graph { attributes: scope.attributes, ..parser.graph })
}

fn names_a_legend(text: &str) -> bool {
    text.to_lowercase().contains("legend")
}

impl Parser<'_, '_> {
    /// The statements between two braces.
    fn body(&mut self, scope: &mut Subgraph, outer: &Defaults) -> Result<()> {
        self.tokens.expect("{")?;
        while !self.tokens.accept("}") {
            if self.tokens.keyword("node") {
                scope.defaults.node.overlay(&self.attributes()?);
            } else if self.tokens.keyword("edge") {
                scope.defaults.edge.overlay(&self.attributes()?);
            } else if self.tokens.keyword("graph") {
                scope.attributes.overlay(&self.attributes()?);
            } else if !self.tokens.accept(";") && !self.tokens.accept(",") {
                let mut defaults = outer.clone();
                defaults.node.overlay(&scope.defaults.node);
                defaults.edge.overlay(&scope.defaults.edge);
                self.statement(scope, &defaults)?;
            }
        }
        Ok(())
    }

    /// Nodes, a subgraph, edges between those, or an attribute of the graph.
    fn statement(&mut self, scope: &mut Subgraph, defaults: &Defaults) -> Result<()> {
        let offset = self.tokens.peek().offset;
        let subgraph = self.subgraph(defaults)?;
        let is_subgraph = subgraph.is_some();
        let first = match subgraph {
            Some(members) => members,
            None => {
                let name = self.tokens.name()?;
                if self.tokens.accept("=") {
                    scope.attributes.set(&name, self.tokens.value()?);
                    return Ok(());
                }
                self.nodes(offset, name, defaults)?
            }
        };
        let mut groups: Vec<Rc<[usize]>> = vec![first.into()];
        while self.tokens.accept("->") {
            let group = match self.subgraph(defaults)? {
                Some(members) => members,
                None => self.tokens.name().and_then(|name| self.nodes(offset, name, defaults))?,
            };
            groups.push(group.into());
        }
        scope.members.extend(groups.iter().flat_map(|group| &**group));
        let own = self.attributes()?;
        if groups.len() == 1 && !is_subgraph {
            groups[0].iter().for_each(|&node| self.graph.nodes[node].attributes.overlay(&own));
        }
        let mut attributes = defaults.edge.clone();
        attributes.overlay(&own);
        let joined = groups
            .array_windows()
            .filter(|pair: &&[_; 2]| pair.iter().all(|group| !group.is_empty()));
        for [tails, heads] in joined.cloned() {
            self.graph.edges.push(Edges { offset, tails, heads, attributes: attributes.clone() });
        }
        Ok(())
    }

    /// The nodes of the subgraph that comes next, if one does.
    fn subgraph(&mut self, defaults: &Defaults) -> Result<Option<Vec<usize>>> {
        let has_keyword = self.tokens.keyword("subgraph");
        let is_open = self.tokens.peek().text == "{";
        if !has_keyword && !is_open {
            return Ok(None);
        }
        if self.depth == MAX_NESTING {
            let error = Error::limit(format!("subgraphs may be nested at most {MAX_NESTING} deep"));
            return Err(self.tokens.file.locate(self.tokens.peek().offset, error));
        }
        let name = (!is_open).then(|| self.tokens.name()).transpose()?;
        let mut scope = name.as_ref().and_then(|name| self.named.remove(name)).unwrap_or_default();
        let earlier_nodes = self.graph.nodes.len();
        self.depth += 1;
        self.body(&mut scope, defaults)?;
        self.depth -= 1;
        if names_a_legend(scope.attributes.text("label"))
            || name.as_deref().is_some_and(names_a_legend)
        {
            self.graph.nodes[earlier_nodes..]
                .values_mut()
                .for_each(|node| node.is_in_legend = true);
        }
        self.members += scope.members.len();
        if self.members > MAX_MEMBERS {
            let error =
                Error::limit(format!("all subgraphs together may have {MAX_MEMBERS} nodes"));
            return Err(self.tokens.file.locate(self.tokens.previous().offset, error));
        }
        let members = scope.members.iter().copied().collect();
        self.named.extend(name.map(|name| (name, scope)));
        Ok(Some(members))
    }

    /// The node `name` and those that follow it after commas, without their ports.
    fn nodes(
        &mut self,
        offset: usize,
        mut name: String,
        defaults: &Defaults,
    ) -> Result<Vec<usize>> {
        let mut nodes = Vec::new();
        loop {
            let entry = self.graph.nodes.entry(name);
            nodes.push(entry.index());
            entry.or_insert_with(|| Node {
                offset,
                attributes: defaults.node.clone(),
                is_in_legend: false,
            });
            while self.tokens.accept(":") {
                self.tokens.name()?;
            }
            if !self.tokens.accept(",") {
                return Ok(nodes);
            }
            name = self.tokens.name()?;
        }
    }

    fn attributes(&mut self) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        while self.tokens.accept("[") {
            while !self.tokens.accept("]") {
                let name = self.tokens.name()?;
                self.tokens.expect("=")?;
                attributes.set(&name, self.tokens.value()?);
                while self.tokens.accept(",") || self.tokens.accept(";") {}
            }
        }
        Ok(attributes)
    }
}
