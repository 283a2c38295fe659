//! Launching `product.cu`.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, from_cuda};

use super::sliced::{SLICE, Sliced};

#[from_cuda("product.cu", Product)]
#[derive(Clone, Copy)]
struct Arguments<'a> {
    targets: Pointer<'a, [u32; SLICE]>,
    shares: Pointer<'a, [f64; SLICE]>,
}

pub struct OnGpu {
    pub gpu: Gpu,
    kernel: Kernel,
    starts: Buffer<u64>,
    targets: Buffer<[u32; SLICE]>,
    shares: Buffer<[f64; SLICE]>,
    vectors: [Buffer<f64>; 2],
    probes: Buffer<u32>,
    totals: Buffer<f64>,
    spans: usize,
}

fn source() -> Source {
    Source::new("product.cu", include_str!("product.cu")).constant("u32 SLICE", SLICE)
}

impl OnGpu {
    pub fn new(
        gpu: &Gpu,
        matrix: &Sliced,
        rows: usize,
        probes: &[u32],
        spans: usize,
    ) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            kernel: gpu.load(&source())?.kernel("product")?,
            starts: Buffer::from_slice(gpu, &matrix.starts)?,
            targets: Buffer::from_slice(gpu, &matrix.targets)?,
            shares: Buffer::from_slice(gpu, &matrix.shares)?,
            vectors: [Buffer::zeroed(gpu, rows)?, Buffer::zeroed(gpu, rows)?],
            probes: Buffer::from_slice(gpu, probes)?,
            totals: Buffer::zeroed(gpu, spans * probes.len())?,
            spans,
        })
    }

    /// `Products::take`. If it fails, the `vector` and the `totals` stay as they were.
    pub fn take(&mut self, weights: &[f64], vector: &mut [f64], totals: &mut [f64]) -> Result<()> {
        self.vectors[0].write_at(0, vector)?;
        self.totals.write_at(0, totals)?;
        let weight_buffer = Buffer::from_slice(&self.gpu, weights)?;
        let blocks = self.kernel.blocks_for(vector.len().max(totals.len()) as u64);
        for first_weight in (0..weights.len()).step_by(self.spans) {
            let arguments = Arguments {
                starts: self.starts.pointer(),
                targets: self.targets.pointer(),
                shares: self.shares.pointer(),
                vector: self.vectors[0].pointer(),
                products: self.vectors[1].pointer(),
                probes: self.probes.pointer(),
                weights: weight_buffer.pointer().offset(first_weight),
                totals: self.totals.pointer(),
                rows: vector.len() as u64,
                probe_count: (totals.len() / self.spans) as u64,
                total_count: totals.len() as u64,
            };
            // SAFETY: the arguments follow `Product`, and every target and probe is a row.
            unsafe { self.kernel.enqueue(blocks, arguments) }?;
            self.vectors.swap(0, 1);
        }
        let last = self.vectors[0].read(vector.len())?;
        totals.copy_from_slice(&self.totals.read(totals.len())?);
        vector.copy_from_slice(&last);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_the_product() {
        statemill_runtime::testing::assert_compiles(&super::source());
    }
}
