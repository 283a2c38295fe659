//! Calling a library's function. Each number travels as a word with the bits that C passes.

use bytemuck::{Pod, Zeroable};
use statemill_expr::blocks::{Block, LANES};
use statemill_expr::c::{Argument, CType};
use statemill_expr::{Format, Type};

use super::signature::{MAX_PARAMETERS, Parameter, Signature};
use crate::environment::Environment;

pub type Entry = unsafe extern "C" fn();
/// Sets each value to the function of the operands in the same place.
type Caller = unsafe fn(Entry, &[Vec<u64>], &mut [u64]);

pub struct Symbol {
    entry: Entry,
    signature: Signature,
    /// Each operand's type, and the argument that it gets.
    operands: Vec<(CType, Argument)>,
    caller: Caller,
}

/// What a kind of register holds.
trait Register: Copy {
    fn from_word(word: u64) -> Self;
    fn to_word(self) -> u64;
}

macro_rules! registers {
    ($($register:ty: $bits:ty),*) => {$(
        impl Register for $register {
            fn from_word(word: u64) -> Self {
                bytemuck::cast(word as $bits)
            }

            fn to_word(self) -> u64 {
                bytemuck::cast::<Self, $bits>(self).into()
            }
        }
    )*};
}
registers!(u64: u64, f32: u32, f64: u64);

/// Evaluates `$body` with `$register` as what carries a `$ty`. A 16-bit float is in a float's low bits.
macro_rules! with_register {
    ($ty:expr, $register:ident => $body:expr) => {
        match $ty {
            CType::Full(Type::F32) | CType::NarrowFloat(Format::Half | Format::Bfloat16) => {
                type $register = f32;
                $body
            }
            CType::Full(Type::F64) => {
                type $register = f64;
                $body
            }
            _ => {
                type $register = u64;
                $body
            }
        }
    };
}

unsafe fn call_with_one<A: Register, R: Register>(
    entry: Entry,
    operands: &[Vec<u64>],
    values: &mut [u64],
) {
    // SAFETY: the caller vouches for the signature.
    let entry = unsafe { std::mem::transmute::<Entry, extern "C" fn(A) -> R>(entry) };
    for (value, &a) in values.iter_mut().zip(&operands[0]) {
        *value = entry(A::from_word(a)).to_word();
    }
}

unsafe fn call_with_two<A: Register, B: Register, R: Register>(
    entry: Entry,
    operands: &[Vec<u64>],
    values: &mut [u64],
) {
    // SAFETY: the caller vouches for the signature.
    let entry = unsafe { std::mem::transmute::<Entry, extern "C" fn(A, B) -> R>(entry) };
    for ((value, &a), &b) in values.iter_mut().zip(&operands[0]).zip(&operands[1]) {
        *value = entry(A::from_word(a), B::from_word(b)).to_word();
    }
}

impl Symbol {
    /// # Safety
    ///
    /// `entry` must have the `signature`, and stay loaded. There must be an argument for each operand.
    pub unsafe fn new(entry: Entry, signature: Signature, arguments: &[Argument]) -> Self {
        let types = signature.operands();
        let carrier = |ty| signature.carrier(ty);
        let caller = with_register!(carrier(signature.result), R => with_register!(carrier(types[0]), A => match types.get(1) {
            None => call_with_one::<A, R> as Caller,
            Some(&second) => with_register!(carrier(second), B => call_with_two::<A, B, R> as Caller),
        }));
        let operands = types.into_iter().zip(arguments.iter().cloned()).collect();
        Self { entry, signature, operands, caller }
    }

    pub fn value_bytes(&self) -> usize {
        self.signature.result.promoted().width() as usize / 8
    }

    /// Writes the bytes of the values at up to [`LANES`] inputs. Every call starts in `environment`.
    pub fn fill(&self, environment: Environment, columns: &[&[u64]], bytes: &mut [u8]) {
        let inputs = columns[0];
        let mut changes_environment = false;
        if self.maps_floats() {
            if self.call_on_floats(environment, inputs, bytes) {
                return;
            }
            changes_environment = true;
        }
        let operands = Vec::from_iter(
            self.operands.iter().map(|(ty, argument)| words(*ty, argument, columns)),
        );
        let mut values = vec![0; inputs.len()];
        if self.signature.has_arrays() {
            self.call_with_arrays(environment, &operands, &mut values);
        } else if changes_environment || !self.call(environment, &operands, &mut values) {
            // Setting it before each call is slow, so that is only done for a function that changes it.
            for (place, value) in values.chunks_mut(1).enumerate() {
                self.call(
                    environment,
                    &Vec::from_iter(operands.iter().map(|words| vec![words[place]])),
                    value,
                );
            }
        }
        let result = self.signature.result;
        if result.width() < 32 {
            values.iter_mut().for_each(|value| *value = result.promote(*value));
        }
        pack(&values, result.promoted().width(), bytes);
    }

    /// Whether it is a `float(float)` of the whole input.
    fn maps_floats(&self) -> bool {
        const FLOAT: CType = CType::Full(Type::F32);
        matches!(self.operands[..], [(FLOAT, Argument { ty: FLOAT, .. })])
            && self.signature.result == FLOAT
            && !self.signature.has_arrays()
    }

    /// As [`Self::call`]. A maths function is so quick that words would cost it a tenth.
    fn call_on_floats(&self, environment: Environment, inputs: &[u64], bytes: &mut [u8]) -> bool {
        // SAFETY: this is its signature.
        let entry = unsafe { std::mem::transmute::<Entry, extern "C" fn(f32) -> f32>(self.entry) };
        let _entered = environment.enter();
        for (value, &input) in bytemuck::cast_slice_mut(bytes).iter_mut().zip(inputs) {
            *value = entry(f32::from_bits(input as u32));
        }
        Environment::current() == environment
    }

    /// Returns whether the function left the environment alone.
    fn call(&self, environment: Environment, operands: &[Vec<u64>], values: &mut [u64]) -> bool {
        let _entered = environment.enter();
        // SAFETY: the caller was chosen for the signature.
        unsafe { (self.caller)(self.entry, operands, values) };
        Environment::current() == environment
    }

    fn call_with_arrays(
        &self,
        environment: Environment,
        operands: &[Vec<u64>],
        values: &mut [u64],
    ) {
        assert!(values.len() <= LANES);
        let mut arrays = [Block::zeroed(); MAX_PARAMETERS];
        let mut registers = [0; MAX_PARAMETERS];
        let mut operands = operands.iter();
        let mut target = 0;
        for (place, (parameter, array)) in self.signature.parameters().zip(&mut arrays).enumerate()
        {
            if let Parameter::Source(ty) | Parameter::InPlace(ty) = parameter {
                pack(
                    operands.next().expect("each source is an operand"),
                    ty.stored_width(),
                    bytemuck::bytes_of_mut(array),
                );
            }
            if let Parameter::Target(_) | Parameter::InPlace(_) = parameter {
                target = place;
            }
            registers[place] = match parameter {
                Parameter::Length(_) => values.len(),
                _ => std::ptr::from_mut(array).expose_provenance(),
            };
        }
        let [a, b, c, d] = registers;
        let entered = environment.enter();
        // SAFETY: pointers and lengths travel in the same registers, and a callee ignores spare ones.
        unsafe {
            std::mem::transmute::<Entry, extern "C" fn(usize, usize, usize, usize)>(self.entry)(
                a, b, c, d,
            )
        };
        drop(entered);
        match self.signature.result.width() {
            64 => unpack::<u64>(&arrays[target], values),
            32 => unpack::<u32>(&arrays[target], values),
            16 => unpack::<u16>(&arrays[target], values),
            _ => unpack::<u8>(&arrays[target], values),
        }
    }
}

/// What a parameter of type `ty` gets of `argument`. An integer gets the bits of a float.
fn words(ty: CType, argument: &Argument, columns: &[&[u64]]) -> Vec<u64> {
    let all = argument.bits_in(columns);
    let number = |bits| argument.value(bits).to_f64();
    let spare = u64::BITS - argument.ty.width();
    match (argument.ty, ty) {
        (CType::Full(Type::F32), CType::Full(Type::F64)) => {
            all.map(|bits| f64::from(f32::from_bits(bits as u32)).to_bits()).collect()
        }
        (from, CType::Full(Type::F64)) if from != ty => {
            all.map(|bits| number(bits).to_bits()).collect()
        }
        (from, CType::Full(Type::F32)) if from != ty => {
            all.map(|bits| (number(bits) as f32).to_bits().into()).collect()
        }
        (from, _) if from.is_signed_integer() => {
            all.map(|bits| ((bits << spare) as i64 >> spare) as u64).collect()
        }
        _ => all.collect(),
    }
}

/// Writes the low `width` bits of each word.
fn pack(words: &[u64], width: u32, bytes: &mut [u8]) {
    fn each<T: Pod>(words: &[u64], bytes: &mut [u8], low_bits: impl Fn(u64) -> T) {
        bytemuck::cast_slice_mut(bytes)
            .iter_mut()
            .zip(words)
            .for_each(|(out, &word)| *out = low_bits(word));
    }
    match width {
        64 => each(words, bytes, |word| word),
        32 => each(words, bytes, |word| word as u32),
        16 => each(words, bytes, |word| word as u16),
        _ => each(words, bytes, |word| word as u8),
    }
}

fn unpack<T: Pod + Into<u64>>(array: &Block, words: &mut [u64]) {
    words.iter_mut().zip(array.lanes::<T>()).for_each(|(word, &bits)| *word = bits.into());
}
