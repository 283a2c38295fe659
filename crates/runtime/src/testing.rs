//! What the engines' tests share.

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::gpu::{Compiler, Source};
use crate::{Context, Device};

/// Turns each `fn NAME(&Context)` into one test for every fast path.
///
/// A test that needs particular hardware is ignored by default, and fails without that hardware.
#[macro_export]
macro_rules! on_every_device {
    ($($name:ident),+ $(,)?) => {$(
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
            fn gpu() {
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

/// Panics unless NVRTC compiles `source` for Turing and for Hopper.
pub fn assert_compiles(source: &Source) {
    let compiler = Compiler::find().unwrap_or_else(|error| panic!("{error}"));
    for capability in [(7, 5), (9, 0)] {
        let cubin = compiler.compile(source, capability).unwrap_or_else(|error| panic!("{error}"));
        assert!(cubin.starts_with(b"\x7fELF"));
        if let Some(folder) = std::env::var_os("STATEMILL_KEEP_CUBINS") {
            let (name, _) = source.files().next().expect("a source has a main file");
            let prefix = format!("{name}.sm_{}{}.", capability.0, capability.1);
            let mut builder = tempfile::Builder::new();
            let file =
                builder.prefix(&prefix).suffix(".cubin").disable_cleanup(true).tempfile_in(folder);
            std::fs::write(file.unwrap().path(), cubin).unwrap();
        }
    }
}
