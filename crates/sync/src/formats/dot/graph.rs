//! The grammar of DOT: from statements to the nodes and edges that Graphviz would draw.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use statemill_runtime::Error;

use super::tokens::{Fault, Token, Tokens};

const MAX_NESTING: usize = 100;
/// As many as an automaton may have transitions. Two short sets of nodes can spell more.
const MAX_EDGES: usize = 1 << 24;
/// The attributes that can change what a drawing means.
const MEANINGFUL: [&str; 5] = ["label", "xlabel", "shape", "style", "dir"];

#[derive(Clone, Default)]
pub struct Attributes([Option<Rc<Token>>; MEANINGFUL.len()]);

impl Attributes {
    pub fn get(&self, name: &str) -> Option<&Token> {
        self.0[MEANINGFUL.iter().position(|known| *known == name)?].as_deref()
    }

    /// The value if it is no HTML, and otherwise nothing.
    pub fn text(&self, name: &str) -> &str {
        if let Some(Token::Id(text)) = self.get(name) { text } else { "" }
    }

    fn set(&mut self, name: &str, value: Token) {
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

pub struct Edge {
    pub offset: usize,
    pub ends: [usize; 2],
    pub attributes: Rc<Attributes>,
}

#[derive(Default)]
pub struct Graph {
    pub offset: usize,
    pub is_strict: bool,
    pub nodes: IndexMap<String, Node>,
    pub edges: Vec<Edge>,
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
    is_legend: bool,
}

struct Parser<'t, 'a> {
    tokens: &'t mut Tokens<'a>,
    graph: Graph,
    named: HashMap<String, Subgraph>,
    depth: usize,
}

/// The next graph, if there is one.
pub fn parse(tokens: &mut Tokens) -> Result<Option<Graph>, Fault> {
    if tokens.next == Token::End {
        return Ok(None);
    }
    let offset = tokens.offset;
    let is_strict = tokens.take_keyword("strict")?;
    if tokens.take_keyword("graph")? {
        return Err((
            offset,
            Error::input("an automaton is a `digraph`, not an undirected `graph`"),
        ));
    }
    if !tokens.take_keyword("digraph")? {
        return Err(tokens.unexpected("`digraph`"));
    }
    if tokens.next != Token::Symbol("{") {
        tokens.name()?;
    }
    let graph = Graph { offset, is_strict, ..Graph::default() };
    let mut parser = Parser { tokens, graph, named: HashMap::new(), depth: 0 };
    parser.body(&mut Subgraph::default(), &Defaults::default())?;
    parser.tokens.take_symbol(";")?;
    Ok(Some(parser.graph))
}

fn names_a_legend(text: &str) -> bool {
    text.to_lowercase().contains("legend")
}

impl Parser<'_, '_> {
    /// The statements between two braces.
    fn body(&mut self, scope: &mut Subgraph, outer: &Defaults) -> Result<(), Fault> {
        self.tokens.expect("{")?;
        while !self.tokens.take_symbol("}")? {
            if self.tokens.take_keyword("node")? {
                scope.defaults.node.overlay(&self.attributes()?);
            } else if self.tokens.take_keyword("edge")? {
                scope.defaults.edge.overlay(&self.attributes()?);
            } else if self.tokens.take_keyword("graph")? {
                scope.is_legend |= names_a_legend(self.attributes()?.text("label"));
            } else if !self.tokens.take_symbol(";")? && !self.tokens.take_symbol(",")? {
                let mut defaults = outer.clone();
                defaults.node.overlay(&scope.defaults.node);
                defaults.edge.overlay(&scope.defaults.edge);
                self.statement(scope, &defaults)?;
            }
        }
        Ok(())
    }

    /// Nodes, a subgraph, edges between those, or an attribute of the graph.
    fn statement(&mut self, scope: &mut Subgraph, defaults: &Defaults) -> Result<(), Fault> {
        let offset = self.tokens.offset;
        let subgraph = self.subgraph(defaults)?;
        let is_subgraph = subgraph.is_some();
        let first = match subgraph {
            Some(members) => members,
            None => {
                let name = self.tokens.name()?;
                if self.tokens.take_symbol("=")? {
                    let mut attributes = Attributes::default();
                    attributes.set(&name, self.tokens.value()?);
                    scope.is_legend |= names_a_legend(attributes.text("label"));
                    return Ok(());
                }
                self.nodes(offset, name, defaults)?
            }
        };
        let mut groups = vec![first];
        while self.tokens.take_symbol("->")? {
            groups.push(match self.subgraph(defaults)? {
                Some(members) => members,
                None => self.tokens.name().and_then(|name| self.nodes(offset, name, defaults))?,
            });
        }
        scope.members.extend(groups.iter().flatten());
        let own = self.attributes()?;
        if groups.len() == 1 && !is_subgraph {
            groups[0].iter().for_each(|&node| self.graph.nodes[node].attributes.overlay(&own));
        }
        let mut attributes = defaults.edge.clone();
        attributes.overlay(&own);
        self.join(offset, &groups, attributes.into())
    }

    /// Adds an edge from each node of each group to each of the next.
    fn join(
        &mut self,
        offset: usize,
        groups: &[Vec<usize>],
        attributes: Rc<Attributes>,
    ) -> Result<(), Fault> {
        for [tails, heads] in groups.array_windows() {
            if self.graph.edges.len() + tails.len().saturating_mul(heads.len()) > MAX_EDGES {
                return Err((
                    offset,
                    Error::limit(format!("a graph may have at most {MAX_EDGES} edges")),
                ));
            }
            let pairs = tails.iter().flat_map(|&tail| heads.iter().map(move |&head| [tail, head]));
            self.graph.edges.extend(pairs.map(|ends| Edge {
                offset,
                ends,
                attributes: attributes.clone(),
            }));
        }
        Ok(())
    }

    /// The nodes of the subgraph that comes next, if one does.
    fn subgraph(&mut self, defaults: &Defaults) -> Result<Option<Vec<usize>>, Fault> {
        let has_keyword = self.tokens.take_keyword("subgraph")?;
        let is_open = self.tokens.next == Token::Symbol("{");
        if !has_keyword && !is_open {
            return Ok(None);
        }
        if self.depth == MAX_NESTING {
            let error = Error::limit(format!("subgraphs may be nested at most {MAX_NESTING} deep"));
            return Err((self.tokens.offset, error));
        }
        let name = (!is_open).then(|| self.tokens.name()).transpose()?;
        let mut scope = name.as_ref().and_then(|name| self.named.remove(name)).unwrap_or_default();
        let earlier_nodes = self.graph.nodes.len();
        self.depth += 1;
        self.body(&mut scope, defaults)?;
        self.depth -= 1;
        if scope.is_legend || name.as_deref().is_some_and(names_a_legend) {
            self.graph.nodes[earlier_nodes..]
                .values_mut()
                .for_each(|node| node.is_in_legend = true);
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
    ) -> Result<Vec<usize>, Fault> {
        let mut nodes = Vec::new();
        loop {
            let entry = self.graph.nodes.entry(name);
            nodes.push(entry.index());
            entry.or_insert_with(|| Node {
                offset,
                attributes: defaults.node.clone(),
                is_in_legend: false,
            });
            while self.tokens.take_symbol(":")? {
                self.tokens.name()?;
            }
            if !self.tokens.take_symbol(",")? {
                return Ok(nodes);
            }
            name = self.tokens.name()?;
        }
    }

    fn attributes(&mut self) -> Result<Attributes, Fault> {
        let mut attributes = Attributes::default();
        while self.tokens.take_symbol("[")? {
            while !self.tokens.take_symbol("]")? {
                let name = self.tokens.name()?;
                self.tokens.expect("=")?;
                attributes.set(&name, self.tokens.value()?);
                while self.tokens.take_symbol(",")? || self.tokens.take_symbol(";")? {}
            }
        }
        Ok(attributes)
    }
}
