//! The clusters and ships that a GPU knows by sight. It learns them from the host as it goes.

use bytemuck::{Pod, Zeroable};
use hashbrown::{HashMap, HashSet};
use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, from_cuda};

use crate::soups::separate::Name;
use crate::soups::settle::{QUICK_PERIOD, whole_passes};
use crate::soups::shape::{Cell, Rect, normalize};
use crate::soups::ships::Ship;
use crate::soups::tally::{Findings, SAMPLES};
use crate::tuning::soups::CATALOGUE_ENTRIES;

/// A multiple of the period of every ship that a GPU takes, so that its velocity is whole.
pub const SCALE: i64 = 3360;
/// Most slots stay empty, so that few shapes need a second look.
pub const SLOT_BITS: u32 = CATALOGUE_ENTRIES.ilog2() + 2;
/// What a ship may have in any phase.
pub const MAX_SHIP_CELLS: usize = 64;
const MAX_SHIP_SIDE: i32 = 28;
const NONE: u32 = !0;

/// The rows of live cells whose corner is at the origin. Bit 0 is the leftmost.
pub type Shape = [u32; 32];

pub fn cells_of(shape: &Shape) -> Vec<Cell> {
    let row =
        |(y, &row): (i32, &u32)| (0..32).filter(move |x| row >> x & 1 == 1).map(move |x| [x, y]);
    (0..).zip(shape).filter(|(_, row)| **row != 0).flat_map(row).collect()
}

#[from_cuda("soup.cuh")]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Entry;

pub struct Catalogue {
    slots: Vec<u32>,
    shapes: Vec<Shape>,
    entries: Vec<Entry>,
    objects: Vec<Vec<Name>>,
    known: HashSet<Shape>,
    /// How many soups have been named for each object.
    samples: HashMap<String, usize>,
}

/// The copy on a GPU.
pub struct Tables {
    pub slots: Buffer<u32>,
    pub shapes: Buffer<Shape>,
    pub entries: Buffer<Entry>,
    pub is_common: Buffer<u8>,
    /// The entries that it has.
    pub len: usize,
}

impl Tables {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            slots: Buffer::from_slice(gpu, &vec![NONE; 1 << SLOT_BITS])?,
            shapes: Buffer::zeroed(gpu, CATALOGUE_ENTRIES)?,
            entries: Buffer::zeroed(gpu, CATALOGUE_ENTRIES)?,
            is_common: Buffer::zeroed(gpu, CATALOGUE_ENTRIES)?,
            len: 0,
        })
    }
}

impl Catalogue {
    pub fn new() -> Self {
        Self {
            slots: vec![NONE; 1 << SLOT_BITS],
            shapes: Vec::new(),
            entries: Vec::new(),
            objects: Vec::new(),
            known: HashSet::new(),
            samples: HashMap::new(),
        }
    }

    pub fn objects(&self) -> &[Vec<Name>] {
        &self.objects
    }

    /// Learns the samples of soups that come before all that the GPU is yet to run.
    pub fn add_samples(&mut self, findings: &Findings) {
        for (name, found) in &findings.objects {
            *self.samples.entry_ref(name).or_default() += found.samples.len();
        }
    }

    fn is_common(&self, objects: &[Name]) -> bool {
        objects.iter().all(|name| self.samples.get(&**name).is_some_and(|&count| count >= SAMPLES))
    }

    /// Learns a cluster that stays in its place, if the GPU may count it without showing it.
    pub fn add_cluster(&mut self, shape: Shape, objects: Vec<Name>) {
        // The last entries are kept for ships.
        let has_room = self.entries.len() < CATALOGUE_ENTRIES - CATALOGUE_ENTRIES / 16;
        if has_room && self.is_common(&objects) && !self.known.contains(&shape) {
            self.add(shape, Entry::default(), objects);
        }
    }

    /// Learns all phases of `ship`, if it is one small object that the host is sure to find too.
    pub fn add_ship(&mut self, ship: &Ship) {
        let phases = &ship.cycle.phases;
        let is_small = |cells: &Vec<Cell>| {
            cells.len() <= MAX_SHIP_CELLS
                && Rect::around(cells).is_some_and(|bounds| bounds.longer_side() <= MAX_SHIP_SIDE)
        };
        if ship.objects.len() != 1
            || whole_passes(ship.period()) > QUICK_PERIOD
            || !phases.iter().all(is_small)
            || self.entries.len() + phases.len() > CATALOGUE_ENTRIES
            || self.known.contains(&shape_of(&phases[0]).0)
        {
            return;
        }
        let unit = SCALE / ship.period() as i64;
        let [low, high] = ship.hull;
        let velocity = ship.cycle.shift.map(|step| i64::from(step) * unit);
        for (phase, cells) in (0..).zip(phases) {
            let (shape, corner) = shape_of(cells);
            let inset = |axis: usize| {
                i64::from(corner[axis]) * SCALE
                    - low[axis] * unit
                    - velocity[axis] * i64::from(phase)
            };
            let entry = Entry {
                period: phases.len() as u32,
                phase,
                velocity: velocity.map(|speed| speed as i32),
                extent: [0, 1].map(|axis| ((high[axis] - low[axis]) * unit) as i32),
                inset: [0, 1].map(|axis| inset(axis) as i32),
            };
            self.add(shape, entry, ship.objects.clone());
        }
    }

    fn add(&mut self, shape: Shape, entry: Entry, objects: Vec<Name>) {
        let mut slot = first_slot(&shape);
        while self.slots[slot] != NONE {
            slot = (slot + 1) % self.slots.len();
        }
        self.slots[slot] = self.entries.len() as u32;
        self.known.insert(shape);
        self.shapes.push(shape);
        self.entries.push(entry);
        self.objects.push(objects);
    }

    /// Brings `tables` up to date.
    pub fn upload(&self, tables: &mut Tables) -> Result<()> {
        let old = std::mem::replace(&mut tables.len, self.entries.len());
        if old < tables.len {
            tables.slots.write_at(0, &self.slots)?;
            tables.shapes.write_at(old, &self.shapes[old..])?;
            tables.entries.write_at(old, &self.entries[old..])?;
        }
        let is_common = |(entry, objects): (&Entry, &Vec<Name>)| {
            u8::from(entry.period == 0 || self.is_common(objects))
        };
        let flags = Vec::from_iter(self.entries.iter().zip(&self.objects).map(is_common));
        if flags.is_empty() { Ok(()) } else { tables.is_common.write_at(0, &flags) }
    }
}

/// The shape of `cells`, and where its corner is.
fn shape_of(cells: &[Cell]) -> (Shape, Cell) {
    let mut cells = cells.to_vec();
    let corner = normalize(&mut cells);
    let mut shape = [0; 32];
    cells.iter().for_each(|&[x, y]| shape[y as usize] |= 1 << x);
    (shape, corner)
}

/// `look_up` in `clusters.cuh` has the same hash.
fn first_slot(shape: &Shape) -> usize {
    let sum = (0u32..).zip(shape).fold(0u32, |sum, (y, row)| {
        let mixed = row.wrapping_mul(0x9e37_79b1);
        sum.wrapping_add((mixed ^ mixed >> 15).wrapping_mul(2 * y + 1))
    });
    (sum.wrapping_mul(0x85eb_ca6b) >> (32 - SLOT_BITS)) as usize
}
