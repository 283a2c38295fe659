//! The worst errors of a function, and how it is judged.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use statemill_expr::c::{Arguments, CType};
use statemill_expr::real::RealFunction;
use statemill_expr::{Grid, Rounding};
use statemill_runtime::counting::Tally;

use super::witness::{Extreme, Marked};

/// The most signs and exponents: those of a `float`.
pub const BINADES: usize = 512;

/// `Measure` in `error.cu`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Ulp,
    Relative,
    Absolute,
}

impl Measure {
    pub const ALL: [Self; 3] = [Self::Ulp, Self::Relative, Self::Absolute];
}

/// `Fault` in `error.cu`.
#[derive(Clone, Copy)]
pub enum Fault {
    Misrounded,
    Nan,
    Infinity,
}

/// Where an input has the sign and the exponent of its first argument.
#[derive(Clone, Copy)]
pub struct Binades {
    /// The bits below them.
    pub shift: u32,
    /// None for an integer, which has no table by exponent.
    pub exponent_bits: Option<u32>,
}

impl Binades {
    /// Without arguments the input is read as a `float`.
    pub fn of(arguments: Option<&Arguments>) -> Self {
        let of_float = Self { shift: f32::MANTISSA_DIGITS - 1, exponent_bits: Some(8) };
        match arguments.map(|arguments| (arguments.all()[0].ty, arguments.all()[0].shift)) {
            Some((CType::NarrowFloat(format), shift)) => Self {
                shift: shift + format.fraction_bits(),
                exponent_bits: Some(format.width() - 1 - format.fraction_bits()),
            },
            Some((ty, _)) if !ty.is_float() => Self { exponent_bits: None, ..of_float },
            _ => of_float,
        }
    }
}

/// What a function's values are held against.
pub struct Standard {
    pub grid: Grid,
    pub rounding: Rounding,
    pub binades: Binades,
    /// The reference, if it is exact. The second function is then its bounds.
    pub real: Option<RealFunction>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Record {
    /// The key is the error's bits.
    pub error: Extreme,
    /// The function's and the reference's.
    pub values: [f64; 2],
}

/// Inputs may come in any order, since those that are settled come late.
#[derive(Default, Serialize, Deserialize)]
pub struct ErrorTally {
    pub worst: [Option<Record>; 3],
    pub faults: [Marked; 3],
    /// The bits of the worst error in ULP, by the input's sign and exponent.
    pub by_binade: BTreeMap<u32, u64>,
}

impl ErrorTally {
    pub fn note_error(&mut self, measure: Measure, error: Extreme, values: [f64; 2]) {
        let worst = &mut self.worst[measure as usize];
        if worst.is_none_or(|worst| (error.key, worst.error.input) > (worst.error.key, error.input))
        {
            *worst = Some(Record { error, values });
        }
    }

    pub fn note_binade(&mut self, binade: u32, ulp_bits: u64) {
        let worst = self.by_binade.entry(binade).or_default();
        *worst = ulp_bits.max(*worst);
    }
}

impl Tally for ErrorTally {
    fn merge(&mut self, later: Self) {
        for (measure, record) in Measure::ALL.into_iter().zip(later.worst) {
            if let Some(Record { error, values }) = record {
                self.note_error(measure, error, values);
            }
        }
        self.faults.iter_mut().zip(later.faults).for_each(|(marked, more)| marked.merge(more));
        later.by_binade.into_iter().for_each(|(binade, bits)| self.note_binade(binade, bits));
    }
}
