//! Philox on every device, against the known answers that Random123 publishes.

use fearless_simd::prelude::*;
use statemill_runtime::backend::Backend;
use statemill_runtime::gpu::{Buffer, Pointer, Source};
use statemill_runtime::random::{Stream, philox};
use statemill_runtime::simd::SimdTask;
use statemill_runtime::testing::assert_compiles;
use statemill_runtime::{Context, on_every_device};

#[test]
fn known_answers() {
    assert_eq!(philox([0; 4], 0), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
    assert_eq!(philox([!0; 4], !0), [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]);
    assert_eq!(
        philox([0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344], 0x299f31d0_a4093822),
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]
    );
}

const SEED: u64 = 0xfedc_ba98_7654_3210;
const INDEX: u64 = 0x8123_4567_89ab_cdef;
const POSITION: u64 = 0x00f1_e2d3_c4b5_a697;

struct LastLane(Stream);

impl SimdTask for LastLane {
    type Output = [u32; 4];

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> [u32; 4] {
        let ending_in =
            |last| S::u64s::from_fn(simd, |lane| last - (S::u64s::LEN - 1 - lane) as u64);
        let [words] = self.0.blocks::<S, 1>(SEED, [ending_in(INDEX)], [ending_in(POSITION)]);
        words.map(|word| word.as_slice()[S::u64s::LEN - 1] as u32)
    }
}

const KERNEL: &str = r#"
    #include "philox.cuh"
    struct Arguments { uint4* blocks; u64 seed; u64 index; u64 position; };
    extern "C" __global__ void __launch_bounds__(32) draw(const Arguments job) {
        const Stream all[] = {Stream::Cells, Stream::Steps, Stream::StepTails, Stream::Automata};
        if (threadIdx.x < 4)
            job.blocks[threadIdx.x] = random_block(all[threadIdx.x], job.seed, job.index, job.position);
    }"#;

#[derive(Clone, Copy)]
#[repr(C)]
struct Arguments<'a> {
    blocks: Pointer<'a, [u32; 4]>,
    seed: u64,
    index: u64,
    position: u64,
}

fn streams_match_the_scalar_code(context: &Context) {
    let streams = [Stream::Cells, Stream::Steps, Stream::StepTails, Stream::Automata];
    let drawn = match Backend::of(context).unwrap() {
        Backend::Cpu(cpu) => streams.map(|stream| cpu.vectorized(LastLane(stream))).to_vec(),
        Backend::Gpu(gpu) => {
            let kernel = gpu.load(&Source::new("draw.cu", KERNEL)).unwrap().kernel("draw").unwrap();
            let out = Buffer::<[u32; 4]>::zeroed(&gpu, 4).unwrap();
            let arguments =
                Arguments { blocks: out.pointer(), seed: SEED, index: INDEX, position: POSITION };
            // SAFETY: the arguments match, and the kernel writes four blocks.
            unsafe { kernel.enqueue(1, arguments) }.unwrap();
            out.read(4).unwrap()
        }
        Backend::Reference => unreachable!("the reference is what we compare with"),
    };
    assert_eq!(drawn, streams.map(|stream| stream.block(SEED, INDEX, POSITION)));
}

on_every_device!(streams_match_the_scalar_code);

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_streams() {
    assert_compiles(&Source::new("draw.cu", KERNEL));
}
