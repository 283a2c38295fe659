//! A network's tables on a GPU, and the memory of its lanes.

use bytemuck::{Pod, Zeroable};
use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Pointer, from_cuda};

use crate::simulation::direct::network::scalar::Scalar;
use crate::simulation::direct::network::{self, FAN};

#[from_cuda("network.cuh")]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Instance;

#[from_cuda("network.cuh")]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct NetworkEntry;

type SumBlock = [f64; FAN];

#[from_cuda("network.cuh")]
#[derive(Clone, Copy)]
pub struct NetworkTables<'a>;

pub struct NetworkBuffers {
    entries: Buffer<NetworkEntry>,
    rate_parameters: Buffer<u64>,
    effect_parameters: Buffer<u64>,
    spans: Buffer<u32>,
    dependents: Buffer<u32>,
    first_sums: Buffer<SumBlock>,
    first_counts: Buffer<i32>,
    sums: Buffer<SumBlock>,
    counts: Buffer<i32>,
    first_movers: u64,
}

/// What one lane keeps in memory.
pub fn bytes_per_lane(Scalar { start, .. }: &Scalar) -> u64 {
    (size_of_val(&start.sums.blocks[..]) + size_of::<i32>() * start.counts.len()) as u64
}

impl NetworkBuffers {
    pub fn new(gpu: &Gpu, Scalar { network, start, .. }: &Scalar, lanes: usize) -> Result<Self> {
        let instance =
            |network::Instance { shape, first_parameter }| Instance { shape, first_parameter };
        let entries = network.entries.iter().map(|entry| NetworkEntry {
            rate: instance(entry.rate),
            effect: instance(entry.effect),
            first_span: entry.spans.start as u32,
            end_span: entry.spans.end as u32,
        });
        let counts = Vec::from_iter(start.counts.iter().map(|&count| count as i32));
        Ok(Self {
            entries: Buffer::from_slice(gpu, &Vec::from_iter(entries))?,
            rate_parameters: Buffer::from_slice(gpu, &network.rates.parameters)?,
            effect_parameters: Buffer::from_slice(gpu, &network.effects.parameters)?,
            spans: Buffer::from_slice(gpu, network.spans.as_flattened())?,
            dependents: Buffer::from_slice(gpu, &network.dependents)?,
            first_sums: Buffer::from_slice(gpu, &start.sums.blocks)?,
            first_counts: Buffer::from_slice(gpu, &counts)?,
            sums: Buffer::zeroed(gpu, lanes * start.sums.blocks.len())?,
            counts: Buffer::zeroed(gpu, lanes * counts.len())?,
            first_movers: start.movers.into(),
        })
    }

    pub fn tables(&self) -> NetworkTables<'_> {
        NetworkTables {
            entries: self.entries.pointer(),
            rate_parameters: self.rate_parameters.pointer(),
            effect_parameters: self.effect_parameters.pointer(),
            spans: self.spans.pointer(),
            dependents: self.dependents.pointer(),
            first_sums: self.first_sums.pointer(),
            first_counts: self.first_counts.pointer(),
            sums: self.sums.pointer(),
            counts: self.counts.pointer(),
            first_movers: self.first_movers,
        }
    }
}

impl NetworkTables<'_> {
    /// For a step that keeps all in registers.
    pub const NONE: Self = Self {
        entries: Pointer::NULL,
        rate_parameters: Pointer::NULL,
        effect_parameters: Pointer::NULL,
        spans: Pointer::NULL,
        dependents: Pointer::NULL,
        first_sums: Pointer::NULL,
        first_counts: Pointer::NULL,
        sums: Pointer::NULL,
        counts: Pointer::NULL,
        first_movers: 0,
    };
}
