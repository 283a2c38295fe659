//! The clusters and ships that a GPU knows by sight. It learns them from the host as it goes.

use bytemuck::{Pod, Zeroable};
use hashbrown::HashMap;
use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, from_cuda};

use super::packing::{Packing, Shape};
use crate::soups::separate::{Cycle, Name};
use crate::soups::shape::{Cell, Rect};
use crate::soups::ships::Ship;
use crate::soups::tally::{Findings, Occurrences};
use crate::tuning::soups::CATALOGUE_ENTRIES;

/// Every ship that a GPU takes has a velocity that is a whole number times this.
pub const SCALE: i64 = 10_080;
/// Most slots stay empty, so that few shapes need a second look.
pub const SLOT_BITS: u32 = CATALOGUE_ENTRIES.ilog2() + 2;
/// What a ship may have in any phase.
pub const MAX_SHIP_CELLS: usize = 256;
const MAX_SHIP_SIDE: i32 = 28;
/// The host is sure to find a ship of such a period too, whatever its budget.
const MAX_SHIP_PERIOD: u64 = 128;
const NONE: u32 = !0;
pub const ENVELOPE_MARGIN: i32 = 12;

/// See `Evolution` in `soup.cuh`.
pub type Envelope = [u32; 32];

/// That of an island whose first phase has its corner at the origin. It is empty if it does not fit.
pub fn envelope_of(island: &Cycle) -> Envelope {
    let mut rows = [0; 32];
    for &[x, y, _] in island.phases.iter().flatten() {
        let [x, y] = [x, y].map(|place| (place + ENVELOPE_MARGIN) as usize);
        if x.max(y) >= 32 {
            return [0; 32];
        }
        rows[y] |= 1 << x;
    }
    rows
}

#[from_cuda("soup.cuh")]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Entry;

pub struct Catalogue {
    packing: Packing,
    slots: Vec<u32>,
    shapes: Vec<u32>,
    entries: Vec<Entry>,
    envelopes: Vec<Envelope>,
    objects: Vec<Vec<Name>>,
    /// For each entry, whether the host has all the samples that it wants of its objects.
    is_common: Vec<u8>,
    /// How many more soups are to be named for each object that has been met.
    wanted_samples: HashMap<String, usize>,
}

/// The copy on a GPU.
pub struct Tables {
    pub slots: Buffer<u32>,
    pub shapes: Buffer<u32>,
    pub entries: Buffer<Entry>,
    pub envelopes: Buffer<Envelope>,
    pub is_common: Buffer<u8>,
    /// The entries that it has.
    pub len: usize,
}

impl Tables {
    pub fn new(gpu: &Gpu, packing: Packing) -> Result<Self> {
        Ok(Self {
            slots: Buffer::from_slice(gpu, &vec![NONE; 1 << SLOT_BITS])?,
            shapes: Buffer::zeroed(gpu, CATALOGUE_ENTRIES * packing.shape_words())?,
            entries: Buffer::zeroed(gpu, CATALOGUE_ENTRIES)?,
            envelopes: Buffer::zeroed(gpu, CATALOGUE_ENTRIES)?,
            is_common: Buffer::zeroed(gpu, CATALOGUE_ENTRIES)?,
            len: 0,
        })
    }
}

impl Catalogue {
    pub fn new(packing: Packing) -> Self {
        Self {
            packing,
            slots: vec![NONE; 1 << SLOT_BITS],
            shapes: Vec::new(),
            entries: Vec::new(),
            envelopes: Vec::new(),
            objects: Vec::new(),
            is_common: Vec::new(),
            wanted_samples: HashMap::new(),
        }
    }

    pub fn objects(&self) -> &[Vec<Name>] {
        &self.objects
    }

    /// Learns the samples of soups that come before all that the GPU is yet to run.
    pub fn add_samples(&mut self, findings: &Findings) {
        for (name, found) in findings.objects.iter().filter(|(_, found)| !found.samples.is_empty())
        {
            let all = Occurrences::most_samples(found.is_sought);
            let wanted = self.wanted_samples.entry_ref(name).or_insert(all);
            *wanted = wanted.saturating_sub(found.samples.len());
        }
    }

    /// Looks again at whether `entry` is common, after it has been shown.
    pub fn review(&mut self, entry: usize) {
        self.is_common[entry] = self.are_common(&self.objects[entry]).into();
    }

    fn are_common(&self, objects: &[Name]) -> bool {
        objects.iter().all(|name| self.wanted_samples.get(&**name) == Some(&0))
    }

    /// Learns a cluster that stays in its place, and that a launch has met so many `times`.
    pub fn add_cluster(
        &mut self,
        shape: &Shape,
        envelope: Envelope,
        objects: Vec<Name>,
        times: usize,
    ) {
        // Many shapes never come back, so they only get the first entries. The last are for ships.
        let room = if times > 1 { CATALOGUE_ENTRIES / 16 * 15 } else { CATALOGUE_ENTRIES / 2 };
        if self.entries.len() < room
            && let Some(slot) = self.free_slot(shape)
        {
            self.add(slot, shape, Entry::default(), envelope, objects);
        }
    }

    /// Learns all phases of `ship`, if it is small and of a short period.
    pub fn add_ship(&mut self, ship: &Ship) {
        let phases = &ship.cycle.phases;
        let period = ship.period() as i64;
        let is_small = |cells: &Vec<Cell>| {
            cells.len() <= MAX_SHIP_CELLS
                && Rect::around(cells).is_some_and(|bounds| bounds.longer_side() <= MAX_SHIP_SIDE)
        };
        if ship.period() > MAX_SHIP_PERIOD
            || ship.cycle.shift.iter().any(|&step| i64::from(step) * SCALE % period != 0)
            || !phases.iter().all(is_small)
            || self.entries.len() + phases.len() > CATALOGUE_ENTRIES
            || self.free_slot(&self.packing.shape_of(&phases[0]).0).is_none()
        {
            return;
        }
        let [low, high] = ship.hull.map(|end| end.map(|place| place * SCALE / period));
        let velocity = ship.cycle.shift.map(|step| i64::from(step) * SCALE / period);
        for (phase, cells) in (0..).zip(phases) {
            let (shape, corner) = self.packing.shape_of(cells);
            let inset = |axis: usize| {
                i64::from(corner[axis]) * SCALE - low[axis] - velocity[axis] * i64::from(phase)
            };
            let entry = Entry {
                period: phases.len() as u32,
                phase,
                velocity: velocity.map(|speed| speed as i32),
                extent: [0, 1].map(|axis| (high[axis] - low[axis]) as i32),
                inset: [0, 1].map(|axis| inset(axis) as i32),
            };
            let slot = self.free_slot(&shape).expect("no two ships share a phase");
            self.add(slot, &shape, entry, [0; 32], ship.objects.clone());
        }
    }

    /// Where `shape` would go, unless it is known.
    fn free_slot(&self, shape: &Shape) -> Option<usize> {
        let mut slot = first_slot(shape);
        while self.slots[slot] != NONE {
            if self.shapes[self.slots[slot] as usize * shape.len()..].starts_with(shape) {
                return None;
            }
            slot = (slot + 1) % self.slots.len();
        }
        Some(slot)
    }

    fn add(
        &mut self,
        slot: usize,
        shape: &Shape,
        entry: Entry,
        envelope: Envelope,
        objects: Vec<Name>,
    ) {
        self.slots[slot] = self.entries.len() as u32;
        self.shapes.extend(shape);
        self.entries.push(entry);
        self.envelopes.push(envelope);
        self.is_common.push(self.are_common(&objects).into());
        self.objects.push(objects);
    }

    /// Brings `tables` up to date.
    pub fn upload(&self, tables: &mut Tables) -> Result<()> {
        let old = std::mem::replace(&mut tables.len, self.entries.len());
        if old < tables.len {
            let old_words = old * self.packing.shape_words();
            tables.slots.write_at(0, &self.slots)?;
            tables.shapes.write_at(old_words, &self.shapes[old_words..])?;
            tables.entries.write_at(old, &self.entries[old..])?;
            tables.envelopes.write_at(old, &self.envelopes[old..])?;
        }
        if tables.len == 0 { Ok(()) } else { tables.is_common.write_at(0, &self.is_common) }
    }
}

/// `look_up` in `clusters.cuh` has the same hash.
fn first_slot(shape: &Shape) -> usize {
    let sum = (0u32..).zip(shape).fold(0u32, |sum, (place, word)| {
        let mixed = word.wrapping_mul(0x9e37_79b1);
        sum.wrapping_add((mixed ^ mixed >> 15).wrapping_mul(2 * place + 1))
    });
    (sum.wrapping_mul(0x85eb_ca6b) >> (32 - SLOT_BITS)) as usize
}
