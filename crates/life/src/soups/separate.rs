//! Cutting a cluster of ash into objects.
//!
//! Its islands are the cells that touch, in one generation or from one to the next. Two islands can
//! then only meet at a dead cell, where together they prevent a birth. The objects are the finest
//! grouping of islands in which no group would give such a birth alone. Of several, the one with
//! the most objects wins, and then the one whose sorted apgcodes come first.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hashbrown::HashMap;
use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use super::rule::{DYING, SoupRule, block_of};
use super::shape::{Cell, Rect, displacement, moved, normalize, place_of};
use crate::cycles::apgcode;
use crate::rule::dynamics::CENTRE;
use crate::tuning::soups::REMEMBERED_SHAPES;

/// A cluster with more cells in all its phases stays whole, and is only named by its class.
const MAX_CELLS: usize = 1 << 22;
/// After looking at this many contacts, the search takes the best grouping that it has.
const MAX_LOOKS: usize = 1 << 24;
/// The equally fine groupings that are compared.
const MAX_TIES: usize = 64;

/// An apgcode.
pub type Name = Arc<str>;

/// What is known of some shapes, each sorted and with its corner at the origin.
pub type Known<T> = HashMap<Vec<Cell>, T>;

pub fn remember<T>(known: &mut Known<T>, shape: Vec<Cell>, value: T) {
    // Large shapes do not come back, and would take the most memory.
    const MOST_CELLS: usize = 256;
    if known.len() == REMEMBERED_SHAPES {
        known.clear();
    }
    if shape.len() <= MOST_CELLS {
        known.insert(shape, value);
    }
}

/// One period of something that repeats.
pub struct Cycle {
    /// The sorted cells of each generation.
    pub phases: Vec<Vec<Cell>>,
    /// How far it moves in a period.
    pub shift: [i32; 2],
}

impl Cycle {
    /// The period of the sorted `cells`, which must repeat. If it is too large to keep, its name.
    pub fn of(rule: &SoupRule, cells: &[Cell], monitor: Monitor) -> Result<Result<Self, Name>> {
        let mut phases = Vec::new();
        let mut total = 0;
        let mut period = 0;
        let mut now = cells.to_vec();
        loop {
            monitor.check()?;
            let next = rule.step(&now);
            period += 1;
            total += now.len();
            phases.extend((total <= MAX_CELLS).then_some(now));
            match displacement(cells, &next) {
                Some(shift) if total <= MAX_CELLS => return Ok(Ok(Self { phases, shift })),
                Some(shift) => {
                    return Ok(Err(oversized(&apgcode::class(
                        period,
                        shift != [0; 2],
                        cells.len(),
                    ))));
                }
                None => now = next,
            }
        }
    }

    /// The objects, sorted.
    pub fn objects(
        &self,
        rule: &SoupRule,
        known: &mut Known<Name>,
        monitor: Monitor,
    ) -> Result<Vec<Name>> {
        // Devices meet a cluster in different phases, and a search that gives up must not notice.
        let cycle = self.starting_at_least_phase();
        let (islands, contacts) = cycle.islands(rule, monitor)?;
        let mut objects = Vec::new();
        for tangle in Tangle::all(&cycle, &islands, contacts) {
            let mut best = None;
            for grouping in tangle.finest_groupings(rule) {
                monitor.check()?;
                let mut names = Vec::from_iter(
                    tangle.groups(&cycle, &grouping).map(|group| group.known_name(rule, known)),
                );
                names.sort_unstable();
                best = best.into_iter().chain([names]).min();
            }
            objects.extend(best.into_iter().flatten());
        }
        objects.sort_unstable();
        Ok(objects)
    }

    /// Whether all its cells are of one island.
    pub fn is_island(&self, rule: &SoupRule, monitor: Monitor) -> Result<bool> {
        Ok(self.islands(rule, monitor)?.0.iter().all(|&island| island == 0))
    }

    fn starting_at_least_phase(&self) -> Self {
        let shape = |&phase: &usize| {
            let mut cells = self.phases[phase].clone();
            normalize(&mut cells);
            cells
        };
        let start = (0..self.phases.len()).min_by_key(shape).unwrap_or(0);
        let mut phases = self.phases.clone();
        phases[..start].iter_mut().flatten().for_each(|cell| *cell = moved(*cell, self.shift));
        phases.rotate_left(start);
        Self { phases, shift: self.shift }
    }

    /// The island of each cell, phase after phase, and the contacts between islands.
    fn islands(&self, rule: &SoupRule, monitor: Monitor) -> Result<(Vec<u32>, BTreeSet<Contact>)> {
        let mut islands = Partition::new(self.phases.iter().map(Vec::len).sum());
        let mut meetings = Vec::new();
        let mut first = 0;
        for (number, phase) in self.phases.iter().enumerate() {
            monitor.check()?;
            let end = first + phase.len() as u32;
            // Births come in the order of the next phase, which after the last is the first.
            let mut child = if number + 1 < self.phases.len() { end } else { 0 };
            for touches in rule.touches(phase).chunk_by(|a, b| a.touched == b.touched) {
                let block = block_of(touches);
                let sources = touches.iter().map(|touch| (first + touch.source, touch.weight));
                if rule.next_touched(phase, touches) != 0 {
                    sources.for_each(|(source, _)| islands.join(source, child));
                    child += 1;
                } else if block & (CENTRE | DYING) != 0 {
                    sources.for_each(|(source, _)| islands.join(source, first + touches[0].source));
                } else if touches.len() > 1 {
                    meetings.push(Vec::from_iter(sources.filter(|&(_, weight)| weight != 0)));
                }
            }
            first = end;
        }
        let islands = islands.labels();
        let contact = |cells: &Contact| merged(cells, |cell| islands[cell as usize]);
        let contacts =
            meetings.iter().map(contact).filter(|contact| matters(rule, contact)).collect();
        Ok((islands, contacts))
    }

    /// Naming takes far longer than separating, and most clusters are made of a few objects.
    fn known_name(mut self, rule: &SoupRule, known: &mut Known<Name>) -> Name {
        normalize(&mut self.phases[0]);
        if let Some(name) = known.get(&self.phases[0]) {
            return name.clone();
        }
        let name = self.name(rule);
        for mut phase in self.phases {
            normalize(&mut phase);
            remember(known, phase, name.clone());
        }
        name
    }

    fn name(&self, rule: &SoupRule) -> Name {
        let first = &self.phases[0];
        let returns = |&period: &usize| displacement(first, &self.phases[period]).is_some();
        let period = (1..self.phases.len()).find(returns).unwrap_or(self.phases.len());
        let class = apgcode::class(period as u128, self.shift != [0; 2], first.len());
        let mut best = None;
        for phase in &self.phases[..period] {
            let side = Rect::around(phase).map_or(0, Rect::longer_side);
            if side as u128 > apgcode::MAX_SIDE || phase.len() as u128 > apgcode::MAX_POPULATION {
                return oversized(&class);
            }
            let point = |&cell: &Cell| (place_of(cell), rule.layers[cell[2] as usize]);
            let points = Vec::from_iter(phase.iter().map(point));
            best = apgcode::shortest(&points, &rule.orientations, best);
        }
        format!("x{class}_{}", best.unwrap_or_default()).into()
    }
}

fn oversized(class: &str) -> Name {
    format!("ov_{class}").into()
}

/// The parties around a cell that stays dead, each with the part of the block that it fills.
type Contact = Vec<(u32, u16)>;

/// `contact` with each party replaced by its `group`.
fn merged(contact: &Contact, group: impl Fn(u32) -> u32) -> Contact {
    let mut groups = Contact::new();
    for &(party, part) in contact {
        let group = group(party);
        match groups.iter_mut().find(|(known, _)| *known == group) {
            Some((_, block)) => *block |= part,
            None => groups.push((group, part)),
        }
    }
    groups
}

/// Whether some of the parties would give a birth without the others.
fn matters(rule: &SoupRule, contact: &Contact) -> bool {
    (1..1u32 << contact.len()).any(|chosen| {
        let parts = (0..).zip(contact).filter(|(place, _)| chosen >> place & 1 == 1);
        rule.table[parts.map(|(_, &(_, part))| usize::from(part)).sum::<usize>()]
    })
}

/// Islands that are linked by contacts, numbered from 0.
#[derive(Default)]
struct Tangle {
    islands: usize,
    /// Each cell with its phase and its island.
    cells: Vec<(usize, Cell, u32)>,
    contacts: Vec<Contact>,
}

impl Tangle {
    fn all(cycle: &Cycle, islands: &[u32], contacts: BTreeSet<Contact>) -> Vec<Self> {
        let mut linked = Partition::new(islands.len());
        for contact in &contacts {
            contact.iter().for_each(|&(island, _)| linked.join(island, contact[0].0));
        }
        let linked = linked.labels();
        let mut tangles = BTreeMap::<u32, Self>::new();
        let mut numbers = vec![None; islands.len()];
        let phases = cycle.phases.iter().enumerate();
        let cells = phases.flat_map(|(phase, cells)| cells.iter().map(move |&cell| (phase, cell)));
        for ((phase, cell), &island) in cells.zip(islands) {
            let tangle = tangles.entry(linked[island as usize]).or_default();
            let number = *numbers[island as usize].get_or_insert_with(|| {
                tangle.islands += 1;
                tangle.islands as u32 - 1
            });
            tangle.cells.push((phase, cell, number));
        }
        for contact in contacts {
            let tangle = tangles.entry(linked[contact[0].0 as usize]).or_default();
            tangle.contacts.push(merged(&contact, |island| numbers[island as usize].unwrap_or(0)));
        }
        tangles.into_values().collect()
    }

    /// The groupings with the most groups, as the label of each island.
    ///
    /// A group that would give a birth must join another party to that contact. Trying each of
    /// those reaches every grouping that cannot be made finer.
    fn finest_groupings(&self, rule: &SoupRule) -> BTreeSet<Vec<u32>> {
        let mut best = BTreeSet::from([vec![0; self.islands]]);
        let mut most = 1;
        let mut looks = 0;
        let mut open = vec![Partition::new(self.islands)];
        while let Some(mut groups) = open.pop().filter(|_| looks < MAX_LOOKS) {
            match self.next_choice(rule, &mut groups, &mut looks) {
                Some((needy, helpers)) if groups.count > most => {
                    looks += helpers.len() * self.islands;
                    open.extend(helpers.into_iter().map(|helper| {
                        let mut joined = groups.clone();
                        joined.join(needy, helper);
                        joined
                    }));
                }
                None if groups.count > most => {
                    most = groups.count;
                    best = BTreeSet::from([groups.labels()]);
                }
                None if groups.count == most && best.len() < MAX_TIES => {
                    best.insert(groups.labels());
                }
                _ => {}
            }
        }
        best
    }

    /// Joins the groups that have no choice. Then returns one that has, with its possible helpers.
    fn next_choice(
        &self,
        rule: &SoupRule,
        groups: &mut Partition,
        looks: &mut usize,
    ) -> Option<(u32, Vec<u32>)> {
        loop {
            let before = groups.count;
            let mut choice = None;
            *looks += self.contacts.len();
            for contact in &self.contacts {
                let parties = merged(contact, |island| groups.root(island));
                let needy = parties.iter().find(|&&(_, block)| rule.table[usize::from(block)]);
                let Some(&(needy, _)) = needy else { continue };
                let others =
                    parties.iter().map(|&(group, _)| group).filter(|&group| group != needy);
                match Vec::from_iter(others) {
                    helpers if helpers.len() == 1 => groups.join(needy, helpers[0]),
                    helpers => choice = choice.or(Some((needy, helpers))),
                }
            }
            if groups.count == before {
                return choice;
            }
        }
    }

    fn groups(&self, whole: &Cycle, labels: &[u32]) -> impl Iterator<Item = Cycle> {
        let mut groups = BTreeMap::new();
        let empty = || Cycle { phases: vec![Vec::new(); whole.phases.len()], shift: whole.shift };
        for &(phase, cell, island) in &self.cells {
            groups.entry(labels[island as usize]).or_insert_with(empty).phases[phase].push(cell);
        }
        groups.into_values()
    }
}

/// Sets of numbers that can be joined.
#[derive(Clone)]
struct Partition {
    /// Each number's parent is no larger, so the root of a set is its least member.
    parents: Vec<u32>,
    count: usize,
}

impl Partition {
    fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect(), count }
    }

    fn root(&self, mut member: u32) -> u32 {
        while self.parents[member as usize] != member {
            member = self.parents[member as usize];
        }
        member
    }

    fn join(&mut self, a: u32, b: u32) {
        let roots = [self.root(a), self.root(b)];
        let least = roots[0].min(roots[1]);
        self.count -= usize::from(roots[0] != roots[1]);
        for mut member in [a, b] {
            while member != least {
                let parent = std::mem::replace(&mut self.parents[member as usize], least);
                member = if parent == member { least } else { parent };
            }
        }
    }

    /// The least member of each number's set.
    fn labels(mut self) -> Vec<u32> {
        for member in 0..self.parents.len() {
            self.parents[member] = self.parents[self.parents[member] as usize];
        }
        self.parents
    }
}
