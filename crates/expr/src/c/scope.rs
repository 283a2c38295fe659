//! Variables, and what a branch does to them.

use std::collections::BTreeMap;

use super::arrays::Array;
use super::ctype::CType;
use crate::tree::{Builder, Id};

#[derive(Clone)]
pub struct Variable {
    /// None until it is set on every path.
    pub value: Option<Id>,
    /// The type that assignments convert to.
    pub ty: CType,
    /// The entries of an array, which has no value of its own.
    pub array: Option<Array>,
}

impl Variable {
    pub fn new(value: Option<Id>, ty: CType) -> Self {
        Self { value, ty, array: None }
    }
}

/// The variables of each open block, the outermost first. A union's members are `union.member`.
#[derive(Clone)]
pub struct Scopes(Vec<BTreeMap<String, Variable>>);

impl Scopes {
    pub fn new() -> Self {
        Self(vec![BTreeMap::new()])
    }

    /// What a function sees when it starts: the outermost variables, and a block of its own.
    pub fn for_call(&self) -> Self {
        Self(vec![self.0[0].clone(), BTreeMap::new()])
    }

    pub fn open(&mut self) {
        self.0.push(BTreeMap::new());
    }

    pub fn close(&mut self) {
        self.0.pop();
    }

    /// Adds a variable to the innermost block.
    pub fn declare(&mut self, name: &str, variable: Variable) {
        self.declare_at(self.0.len() - 1, name, variable);
    }

    pub fn declare_at(&mut self, depth: usize, name: &str, variable: Variable) {
        self.0[depth].insert(name.into(), variable);
    }

    /// The variable `name`, and the depth of its block.
    pub fn find(&self, name: &str) -> Option<(usize, &Variable)> {
        let mut blocks = self.0.iter().enumerate().rev();
        blocks.find_map(|(depth, block)| Some((depth, block.get(name)?)))
    }

    /// The members of the union that has the member `name` at `depth`, but for that one.
    pub fn other_members(&mut self, depth: usize, name: &str) -> Vec<&mut Variable> {
        let Some((union, _)) = name.split_once('.') else { return Vec::new() };
        let is_other =
            |other: &str| other != name && other.split_once('.').is_some_and(|(of, _)| of == union);
        self.0[depth]
            .iter_mut()
            .filter(|(other, _)| is_other(other))
            .map(|(_, member)| member)
            .collect()
    }

    /// Takes the variables of `then` where `condition` holds.
    pub fn join(&mut self, builder: &mut Builder, condition: Id, then: Self) {
        for (block, then) in self.0.iter_mut().zip(then.0) {
            for (_, variable) in block.iter_mut().filter(|(name, _)| !then.contains_key(*name)) {
                variable.value = None;
            }
            for (name, then) in then {
                let variable = block.entry(name).or_insert(Variable { value: None, ..then });
                let values = then.value.zip(variable.value);
                variable.value =
                    values.map(|(then, otherwise)| builder.conditional(condition, then, otherwise));
                if let Some(value) = variable.value.filter(|_| variable.ty != then.ty) {
                    variable.ty = CType::Full(builder.type_of(value));
                }
            }
        }
    }
}
