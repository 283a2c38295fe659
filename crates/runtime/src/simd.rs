//! Run-time choice of an instruction set for code that is written once.

use fearless_simd::prelude::*;
use fearless_simd::{Fallback, Level};
use serde::Serialize;
use strum::{Display, EnumString, VariantNames};

use crate::Error;
use crate::text::not_one_of;

/// The vector instructions that a CPU job may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = not_one_of::<InstructionSet>)]
#[non_exhaustive]
pub enum InstructionSet {
    /// 512-bit x86 vectors, as Ice Lake, Zen 4 and later processors have them.
    #[strum(to_string = "avx512", serialize = "avx-512")]
    Avx512,
    /// 256-bit x86 vectors.
    #[strum(to_string = "avx2", serialize = "avx-2")]
    Avx2,
    /// 128-bit Arm vectors.
    Neon,
    /// Plain code that runs anywhere.
    Portable,
}

impl InstructionSet {
    const BEST_FIRST: [Self; 4] = [Self::Avx512, Self::Avx2, Self::Neon, Self::Portable];

    /// The instruction sets that this processor can run, fastest first.
    pub fn available() -> Vec<Self> {
        Self::BEST_FIRST.into_iter().filter(|set| set.level().is_some()).collect()
    }

    pub(crate) fn best() -> Self {
        Self::available()[0]
    }

    /// Proof that the processor has this instruction set.
    pub(crate) fn level(self) -> Option<Level> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => Level::new().as_avx512().map(Level::Avx512),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => Level::new().as_avx2().map(Level::Avx2),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => Level::new().as_neon().map(Level::Neon),
            Self::Portable => Some(Level::Fallback(Fallback::new())),
            _ => None,
        }
    }
}

/// Work that is compiled once for each instruction set.
///
/// `run` and everything hot that it calls must be `#[inline(always)]`: only code inlined into the
/// dispatcher is compiled with the wider instructions.
pub trait SimdTask {
    /// What the work returns.
    type Output;

    /// Does the work with the vectors of `simd`.
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

pub(crate) fn dispatch<T: SimdTask>(level: Level, task: T) -> T::Output {
    fn run_with<S: Simd, T: SimdTask>(simd: S, task: T) -> T::Output {
        simd.vectorize(
            #[inline(always)]
            || task.run(simd),
        )
    }
    match level {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(simd) => run_with(simd, task),
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(simd) => run_with(simd, task),
        #[cfg(target_arch = "aarch64")]
        Level::Neon(simd) => run_with(simd, task),
        _ => run_with(Fallback::new(), task),
    }
}

/// Whether [`gate`] is one instruction.
#[inline(always)]
pub fn has_three_input_gates<S: Simd>(simd: S) -> bool {
    match simd.level() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => true,
        _ => false,
    }
}

/// Any function of three bits: each result is bit `4a + 2b + c` of `TABLE`.
#[inline(always)]
pub fn gate<const TABLE: i32, S: Simd>(simd: S, a: S::u64s, b: S::u64s, c: S::u64s) -> S::u64s {
    // LLVM often spends two instructions where the intrinsic needs one.
    #[cfg(target_arch = "x86_64")]
    if let Level::Avx512(avx512) = simd.level() {
        use fearless_simd::u64x8;
        let a = u64x8::from_slice(avx512, a.as_slice()).into();
        let b = u64x8::from_slice(avx512, b.as_slice()).into();
        let c = u64x8::from_slice(avx512, c.as_slice()).into();
        // SAFETY: the token proves that the processor has AVX-512.
        let result = unsafe { std::arch::x86_64::_mm512_ternarylogic_epi64::<TABLE>(a, b, c) };
        let result: u64x8<_> = result.simd_into(avx512);
        return S::u64s::from_slice(simd, result.as_slice());
    }
    let (when_clear, when_set) = (TABLE & 15, TABLE >> 4);
    let difference = two_input_gate(simd, when_clear ^ when_set, b, c);
    two_input_gate(simd, when_clear, b, c) ^ (a & difference)
}

/// Bit `2b + c` of `table`, which must be a constant for this to be quick.
#[inline(always)]
fn two_input_gate<S: Simd>(simd: S, table: i32, b: S::u64s, c: S::u64s) -> S::u64s {
    let (is_inverted, table) = (table & 1 == 1, if table & 1 == 1 { 15 - table } else { table });
    let result = match table {
        0b0000 => S::u64s::splat(simd, 0),
        0b0010 => !b & c,
        0b0100 => b & !c,
        0b0110 => b ^ c,
        0b1000 => b & c,
        0b1010 => c,
        0b1100 => b,
        _ => b | c,
    };
    if is_inverted { !result } else { result }
}
