//! The worst errors of a function, and how it is judged.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use statemill_expr::c::{Arguments, CType};
use statemill_expr::real::RealFunction;
use statemill_expr::{Grid, Rounding, Type};
use statemill_runtime::counting::Tally;

use super::Located;
use super::witness::{Extreme, Marked};
use crate::space::page::Page;

/// `Measure` in `error.cu`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Ulp,
    Relative,
    Absolute,
}

impl Measure {
    pub const ALL: [Self; 3] = [Self::Ulp, Self::Relative, Self::Absolute];

    /// The key of its worst error in an answer.
    pub fn key(self) -> &'static str {
        ["max_ulp.error", "max_relative.error", "max_absolute.error"][self as usize]
    }
}

/// The bits after the leading one of a floating-point type.
pub fn fraction_bits(ty: CType) -> Option<u32> {
    match ty {
        CType::NarrowFloat(format) => Some(format.fraction_bits()),
        CType::Full(Type::F32) => Some(f32::MANTISSA_DIGITS - 1),
        CType::Full(Type::F64) => Some(f64::MANTISSA_DIGITS - 1),
        _ => None,
    }
}

/// Where an input has the sign and the exponent of its first argument.
#[derive(Clone, Copy)]
pub struct Binades {
    /// The bits below them. An integer has no table by exponent, so all bits are.
    pub shift: u32,
    ty: CType,
}

impl Binades {
    /// Without arguments the input is read as a `float`.
    pub fn of(arguments: Option<&Arguments>) -> Self {
        let first = arguments.map(|arguments| &arguments.all()[0]);
        let (ty, shift) =
            first.map_or((CType::Full(Type::F32), 0), |first| (first.ty, first.shift));
        Self { shift: fraction_bits(ty).map_or(u128::BITS, |bits| shift + bits), ty }
    }

    pub fn count(self) -> usize {
        fraction_bits(self.ty).map_or(1, |bits| 1 << (self.ty.width() - bits))
    }

    pub fn at(self, input: u128) -> u32 {
        input.unbounded_shr(self.shift) as u32
    }

    /// That of all the inputs of a `page` of a space, unless that is a sample.
    pub fn of_page(self, page: &Page) -> Option<u32> {
        let is_of_one = page.feed.decoder().is_some() && !page.feed.is_sampled();
        is_of_one.then(|| self.at(page.input(page.lanes.start as u32)))
    }

    /// Whether the numbers of `binade` are negative, and their exponent.
    pub fn sign_and_exponent(self, binade: u32) -> Option<(bool, i32)> {
        fraction_bits(self.ty)?;
        let format = self.ty.format();
        let exponents =
            self.count() as u32 >> u32::from(format.is_none_or(|format| format.has_sign()));
        let bias = format.map_or(exponents / 2 - 1, |format| format.bias());
        Some((binade >= exponents, (binade % exponents) as i32 - bias as i32))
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

impl Standard {
    /// Whether the reference has digits beyond those of a double, in a fourth output.
    pub fn has_rest(&self) -> bool {
        self.real.is_some() && self.grid.is_of_doubles()
    }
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
    /// The misrounded values, the NaN mismatches and those of infinities. `Fault` in `error.cu`.
    pub faults: [Marked; 3],
    /// The bits of the worst error in ULP, by the input's sign and exponent.
    pub by_binade: BTreeMap<u32, u64>,
    /// The centre of each round of a climb, which follows all else.
    #[serde(default)]
    pub climbs: Vec<Vec<u64>>,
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

impl Located for ErrorTally {
    fn move_by(&mut self, origin: u64) {
        self.worst.iter_mut().flatten().for_each(|record| record.error.input += origin);
        self.faults.iter_mut().for_each(|marked| marked.move_by(origin));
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
