//! What the engines' tests share.

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::gpu::{Nvrtc, OLDEST_ARCHITECTURE, Source, Target};
use crate::{Context, Device};

/// Turns each `fn NAME(&Context)` into one test for every fast path.
///
/// A test that needs particular hardware is ignored by default, and fails without that hardware.
/// A list that starts with `unemulated:` holds tests that are too large for the GPU emulator.
#[macro_export]
macro_rules! on_every_device {
    (unemulated: $($name:ident),+ $(,)?) => {
        $crate::on_every_device!(@gpu_unemulated $($name)+);
    };
    ($($name:ident),+ $(,)?) => {
        $crate::on_every_device!(@gpu $($name)+);
    };
    (@$gpu:ident $($name:ident)+) => {$(
        mod $name {
            use $crate::simd::InstructionSet;
            use $crate::{Context, Device};

            fn forced(set: InstructionSet, threads: usize) {
                let context = Context::new().with_device(Device::Cpu).with_instruction_set(set);
                super::$name(&context.with_threads(threads.try_into().unwrap()));
            }

            #[test]
            fn native() {
                forced(InstructionSet::available()[0], 3);
            }

            #[test]
            fn portable() {
                forced(InstructionSet::Portable, 1);
            }

            #[test]
            #[cfg(target_arch = "x86_64")]
            #[ignore = "needs AVX2"]
            fn avx2() {
                forced(InstructionSet::Avx2, 2);
            }

            #[test]
            #[cfg(target_arch = "x86_64")]
            #[ignore = "needs AVX-512"]
            fn avx512() {
                forced(InstructionSet::Avx512, 2);
            }

            #[test]
            #[cfg(target_arch = "aarch64")]
            fn neon() {
                forced(InstructionSet::Neon, 2);
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn $gpu() {
                super::$name(&Context::new().with_device(Device::Gpu(0)));
            }
        }
    )+};
}

/// A context that runs the plain algorithms.
pub fn reference() -> Context {
    Context::new().with_device(Device::Reference)
}

/// Runs `check` on `cases` values of `strategy`, the same ones every time.
pub fn for_all<S: Strategy>(cases: u32, strategy: S, check: impl Fn(S::Value)) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        check(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// Panics unless NVRTC compiles `source` for the oldest GPU that it and we support, and for Hopper.
///
/// If `STATEMILL_KEEP_KERNELS` names a folder, the files and Hopper's machine code stay there.
pub fn assert_compiles(source: &Source) {
    let nvrtc = Nvrtc::installed().next().expect("NVRTC is installed");
    let oldest = nvrtc.architectures[0].max(OLDEST_ARCHITECTURE);
    let [_, cubin] = [oldest, 90].map(|architecture| {
        let cubin = nvrtc.compile(source, Target::Cubin(architecture));
        let cubin = cubin.unwrap_or_else(|error| panic!("{error}"));
        assert!(cubin.starts_with(b"\x7fELF"));
        cubin
    });
    if let Some(parent) = std::env::var_os("STATEMILL_KEEP_KERNELS") {
        let name = source.name;
        let folder = tempfile::TempDir::with_prefix_in(format!("{name}."), parent).unwrap().keep();
        let files = source.files().map(|(name, text)| (name, text.as_bytes()));
        for (name, bytes) in files.chain([("sm_90.cubin", &cubin[..])]) {
            std::fs::write(folder.join(name), bytes).unwrap();
        }
    }
}
