//! The `@TREE` of a rule file, which is a decision diagram already.

use std::collections::HashMap;

use statemill_runtime::{Error, Result};

use super::Section;
use crate::rule::diagram::{Diagram, MAX_EDGES, Symmetry};
use crate::rule::dynamics::parse_states;

/// The cells in the order of a tree's levels. One with four neighbours has the last five.
const OFFSETS: [(i32, i32); 9] =
    [(-1, -1), (1, -1), (-1, 1), (1, 1), (0, -1), (-1, 0), (1, 0), (0, 1), (0, 0)];

pub fn read(section: &Section) -> Result<Diagram> {
    let mut lines = section.lines().peekable();
    let mut settings = HashMap::new();
    while let Some(line) = lines.next_if(|line| line.setting().is_some()) {
        let (key, value) = line.setting().expect("it is a setting");
        settings.insert(key, (line, value.to_owned()));
    }
    let first = lines.peek().copied().unwrap_or(section.heading);
    let setting = |key: &str| {
        let missing = || first.error(format!("`{key}=` must come before the tree's nodes"));
        settings.get(key).ok_or_else(missing)
    };
    let (line, value) = setting("num_states")?;
    let states = parse_states(value).map_err(|why| line.error(why))?;
    let (line, value) = setting("num_neighbors")?;
    let offsets = match &**value {
        "4" => &OFFSETS[4..],
        "8" => &OFFSETS[..],
        _ => return Err(line.error("a tree has 4 or 8 neighbors")),
    };
    let (count_line, count) = setting("num_nodes")?;

    let mut tree = Tree { states, levels: vec![Vec::new(); offsets.len()], nodes: Vec::new() };
    for line in lines {
        if (tree.nodes.len() + 1) * states > MAX_EDGES {
            let why = format!("the tree passes the limit of {MAX_EDGES} edges");
            return Err(Error::limit(why).at(line.place()));
        }
        tree.add(line.text).map_err(|why| line.error(why))?;
    }
    if count.parse() != Ok(tree.nodes.len()) {
        return Err(count_line.error(format!("the tree has {} nodes", tree.nodes.len())));
    }
    if tree.nodes.last().is_none_or(|&(level, _)| level != 0) {
        let why = format!("the last node must be the root, of depth {}", offsets.len());
        return Err(section.lines().last().unwrap_or(first).error(why));
    }
    let mut levels = tree.levels;
    levels[0] = levels[0][levels[0].len() - states..].to_vec();
    let symmetry = Symmetry::Listed(vec![(0..offsets.len()).collect()]);
    Ok(Diagram { states, offsets: offsets.to_vec(), levels, symmetry })
}

struct Tree {
    states: usize,
    levels: Vec<Vec<u32>>,
    /// For each line so far, its level and its number there.
    nodes: Vec<(usize, u32)>,
}

impl Tree {
    /// A node's depth, and for each state a node, or at depth 1 the next state.
    fn add(&mut self, line: &str) -> Result<(), String> {
        let numbers: Result<Vec<usize>, _> = line.split_whitespace().map(str::parse).collect();
        let numbers = numbers.map_err(|_| "a node is made of whole numbers")?;
        if numbers.len() != self.states + 1 {
            let [wanted, given] = [self.states + 1, numbers.len()];
            return Err(format!("a node has {wanted} fields, and this has {given}"));
        }
        let depth = numbers[0];
        if !(1..=self.levels.len()).contains(&depth) {
            return Err(format!("a node's depth must be from 1 to {}", self.levels.len()));
        }
        let level = self.levels.len() - depth;
        let own_number = (self.levels[level].len() / self.states) as u32;
        for &child in &numbers[1..] {
            let edge = match (depth, self.nodes.get(child)) {
                (1, _) if child < self.states => child as u32,
                (1, _) => return Err(format!("the state {child} is out of range")),
                (_, Some(&(below, number))) if below == level + 1 => number,
                _ => return Err(format!("{child} is no earlier node of depth {}", depth - 1)),
            };
            self.levels[level].push(edge);
        }
        self.nodes.push((level, own_number));
        Ok(())
    }
}
