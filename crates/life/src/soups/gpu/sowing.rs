//! What a GPU makes the soups of.

use bytemuck::{Pod, Zeroable};
use statemill_runtime::Result;
use statemill_runtime::gpu::{self, Buffer, Gpu, Kernel, Pointer, from_cuda};

use super::packing::Packing;
use crate::soups::shape::Cell;
use crate::soups::source::Source;

pub fn source() -> gpu::Source {
    gpu::Source::new("seeds.cu", include_str!("seeds.cu"))
}

#[from_cuda("seeds.cu")]
#[derive(Clone, Copy)]
struct Hashing<'a>;

#[from_cuda("soup.cuh")]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Placement {
    cell: u32,
}

#[from_cuda("soup.cuh")]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct List;

#[from_cuda("soup.cuh")]
#[derive(Clone, Copy)]
pub struct Sowing<'a> {
    cells: Pointer<'a, Cell>,
}

pub enum Sower {
    Seeds {
        kernel: Kernel,
        root: (Buffer<u8>, u32),
        placements: (Buffer<Placement>, u32),
        hashes: Buffer<u32>,
    },
    Unions {
        lists: (Buffer<List>, u32),
        starts: Buffer<u32>,
        cells: Buffer<Cell>,
    },
}

impl Sower {
    /// For launches of up to `capacity` soups.
    pub fn new(gpu: &Gpu, soups: &Source, packing: Packing, capacity: u64) -> Result<Self> {
        match soups {
            Source::Seeds(seeds) => {
                let placement =
                    |&(bit, cell): &(u32, Cell)| Placement { bit, cell: packing.pack(cell) };
                Ok(Self::Seeds {
                    kernel: gpu.load(&source())?.kernel("hash_seeds")?,
                    root: counted(gpu, seeds.root.as_bytes())?,
                    placements: counted(
                        gpu,
                        &Vec::from_iter(seeds.placements.iter().map(placement)),
                    )?,
                    hashes: Buffer::zeroed(gpu, 8 * capacity as usize)?,
                })
            }
            Source::Unions { lists, .. } => {
                let mut starts =
                    Buffer::zeroed(gpu, lists.iter().map(|list| list.starts().len()).sum())?;
                let mut cells =
                    Buffer::zeroed(gpu, lists.iter().map(|list| list.cells().len()).sum())?;
                let mut placed = Vec::new();
                let [mut first_start, mut first_cell] = [0; 2];
                for list in lists {
                    starts.write_at(first_start as usize, list.starts())?;
                    if !list.cells().is_empty() {
                        cells.write_at(first_cell as usize, list.cells())?;
                    }
                    placed.push(List { patterns: list.len(), first_start, first_cell });
                    first_start += list.starts().len() as u64;
                    first_cell += list.cells().len() as u64;
                }
                Ok(Self::Unions { lists: counted(gpu, &placed)?, starts, cells })
            }
        }
    }

    /// Prepares `soups` from index `first` on, which must be within its capacity.
    pub fn sow(&self, first: u64, soups: u32) -> Result<Sowing<'_>> {
        let none = Sowing {
            hashes: Pointer::NULL,
            placements: Pointer::NULL,
            lists: Pointer::NULL,
            starts: Pointer::NULL,
            cells: Pointer::NULL,
            first,
            placement_count: 0,
            list_count: 0,
        };
        Ok(match self {
            Self::Seeds {
                kernel,
                root: (root, root_bytes),
                placements: (placements, count),
                hashes,
            } => {
                let hashes = hashes.pointer();
                let job =
                    Hashing { root: root.pointer(), hashes, first, root_bytes: *root_bytes, soups };
                // SAFETY: the kernel takes this struct, and there is room for that many hashes.
                unsafe { kernel.enqueue(kernel.blocks_for(soups.into()), job) }?;
                Sowing { hashes, placements: placements.pointer(), placement_count: *count, ..none }
            }
            Self::Unions { lists: (lists, count), starts, cells } => Sowing {
                lists: lists.pointer(),
                starts: starts.pointer(),
                cells: cells.pointer(),
                list_count: *count,
                ..none
            },
        })
    }
}

fn counted<T: Pod>(gpu: &Gpu, values: &[T]) -> Result<(Buffer<T>, u32)> {
    let buffer =
        if values.is_empty() { Buffer::zeroed(gpu, 0) } else { Buffer::from_slice(gpu, values) };
    Ok((buffer?, values.len() as u32))
}
