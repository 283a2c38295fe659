//! Golly's suffixes, which give a rule of two states some more.

use super::diagram::{Diagram, Symmetry};
use super::dynamics::{Condition, Dynamics, HEXAGONAL, MOORE, VON_NEUMANN, block_offsets, weight};
use super::{Rule, history, investigator, super_states};

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Suffix {
    History,
    Super,
    Investigator,
}

impl Suffix {
    /// What stands before the suffix of `name`, and the suffix, if it has one.
    pub fn split(name: &str) -> Option<(&str, Self)> {
        [Self::History, Self::Super, Self::Investigator].into_iter().find_map(|suffix| {
            let word = suffix.to_string();
            let (base, end) = name.split_at_checked(name.len().checked_sub(word.len())?)?;
            (end.eq_ignore_ascii_case(&word) && !base.is_empty()).then_some((base, suffix))
        })
    }

    /// The dynamics of `base` with this suffix.
    pub fn extend(self, base: &Rule) -> Result<Dynamics, String> {
        if base.states() != 2 {
            return Err(format!("{self} needs a rule with two states"));
        }
        if base.dynamics.alternates() {
            return Err(format!(
                "{self} is not defined for B0 unless a full neighbourhood survives"
            ));
        }
        let neighbours = neighbours_of(&base.name);
        let condition = &base.dynamics.tests[0].condition;
        let (of_base, table): (fn(&Diagram) -> Diagram, _) = match (self, condition) {
            (Self::History, _) => return history::of(condition.clone(), neighbours),
            (Self::Super, Condition::Block(tables)) => (super_states::of, &tables[0]),
            (Self::Investigator, Condition::Block(tables)) => (investigator::of, &tables[0]),
            _ => return Err(format!("{self} needs a rule of range 1")),
        };
        let is_neighbour = |&(dx, dy): &(i32, i32)| neighbours & weight(dx, dy) != 0;
        let offsets =
            Vec::from_iter([(0, 0)].into_iter().chain(block_offsets().filter(is_neighbour)));
        let see = |block: usize, level: usize, state: u8| {
            let (dx, dy) = offsets[level];
            block + usize::from(state) * weight(dx, dy)
        };
        let plain = Diagram::of_summaries(2, offsets.clone(), 0, see, |block| table[block].into());
        let orders = base.symmetries().into_iter().filter_map(|turned| {
            let level_of = |&(x, y): &_| offsets.iter().position(|&it| it == turned.apply(x, y));
            offsets.iter().map(level_of).collect()
        });
        let symmetry = Symmetry::Listed(orders.collect());
        Ok(Dynamics::of_diagram(Diagram { symmetry, ..of_base(&plain) }))
    }
}

/// The cells that touch one in the rule `name`, as weights in a block.
fn neighbours_of(name: &str) -> usize {
    match (name.strip_prefix("MAP").map(str::len), name.starts_with('B')) {
        (Some(6), _) => VON_NEUMANN,
        (Some(22), _) => HEXAGONAL,
        (_, true) if name.contains('/') && name.ends_with('V') => VON_NEUMANN,
        (_, true) if name.contains('/') && name.ends_with('H') => HEXAGONAL,
        _ => MOORE,
    }
}
