//! The loop for each operator and type.

use bytemuck::Pod;

use super::block::{Block, Inputs};
use super::lane::{Cast, IntegerLane, Lane};
use super::plan::{Left, Step};
use crate::bounding::{Bounding, Side};
use crate::format::{Format, Grid, Rounding};
use crate::tree::{Arithmetic, Comparison, Operator, Unary};
use crate::value::{DOUBLE_NAN, FLOAT_NAN, Type};

/// Evaluates `$body` with `$lane` naming the Rust type that stands for `$ty`.
macro_rules! with_lane {
    ($ty:expr, $lane:ident => $body:expr) => {
        with_lane!($ty, $lane => $body, I32 i32, U32 u32, I64 i64, U64 u64, F32 f32, F64 f64)
    };
    ($ty:expr, $lane:ident => $body:expr, $($variant:ident $rust:ty),*) => {
        match $ty {
            $(Type::$variant => {
                type $lane = $rust;
                $body
            })*
        }
    };
}

/// The loops for the functions of one number of type `$float`, or of its bits `$unsigned`.
macro_rules! unary {
    ($function:expr, $values:expr, $out:expr, $float:ty, $unsigned:ty) => {
        match $function {
            Unary::Absolute => map($values, $out, <$float>::abs),
            Unary::SquareRoot => map($values, $out, <$float>::sqrt),
            Unary::Floor => map($values, $out, <$float>::floor),
            Unary::Ceiling => map($values, $out, <$float>::ceil),
            Unary::Truncate => map($values, $out, <$float>::trunc),
            Unary::Round => map($values, $out, <$float>::round),
            Unary::RoundToEven => map($values, $out, <$float>::round_ties_even),
            Unary::PopulationCount => {
                map($values, $out, |n: $unsigned| n.count_ones() as $unsigned)
            }
            Unary::LeadingZeros => {
                map($values, $out, |n: $unsigned| n.leading_zeros() as $unsigned)
            }
            Unary::TrailingZeros => {
                map($values, $out, |n: $unsigned| n.trailing_zeros() as $unsigned)
            }
        }
    };
}

/// Evaluates `$body` with `$name` as a constant that equals `$value`, so that each has its own loop.
macro_rules! specialized {
    ($value:expr, $name:ident: $ty:ty => $body:expr, $($($part:ident)::+ $(($($inner:tt)+))?),+) => {
        match $value {
            $($($part)::+ $(($($inner)+))? => {
                const $name: $ty = $($part)::+ $(($($inner)+))?;
                $body
            })+
        }
    };
}

macro_rules! with_format {
    ($format:expr, $name:ident => $body:expr) => {
        specialized!($format, $name: Format => $body,
            Format::Half, Format::Bfloat16, Format::E4m3, Format::E5m2)
    };
}

/// A step's result, of which only the first `lanes` are wanted.
pub(super) struct Out<'a> {
    pub block: &'a mut Block,
    pub lanes: usize,
}

impl Out<'_> {
    #[inline(always)]
    fn lanes<T: Pod>(&mut self) -> &mut [T] {
        &mut self.block.lanes_mut()[..self.lanes]
    }
}

/// The two operands of a step, the second of which may be a constant.
#[derive(Clone, Copy)]
struct Pair<'a> {
    left: &'a Block,
    right: Right<'a>,
}

#[derive(Clone, Copy)]
enum Right<'a> {
    Block(&'a Block),
    Constant(u64),
}

#[inline(always)]
pub(super) fn run<'a>(
    step: &Step,
    inputs: Inputs,
    tables: &[u64],
    operand: impl Fn(usize) -> &'a Block,
    mut out: Out,
) {
    let pair = || Pair {
        left: operand(0),
        right: step.constant.map_or_else(|| Right::Block(operand(1)), Right::Constant),
    };
    let is_wide = step.ty.width() == 64;
    match step.operator {
        Operator::Input => inputs.write(out.lanes()),
        Operator::Arithmetic(operation) if let Left::Input(shift) = step.left => {
            let constant = step.constant.unwrap_or_default() as u32;
            match operation {
                Arithmetic::And => inputs.map(out.lanes(), |x| (x >> shift).and(constant)),
                Arithmetic::Multiply => {
                    inputs.map(out.lanes(), |x| (x >> shift).multiply(constant))
                }
                _ => inputs.map(out.lanes(), |x| (x >> shift).shift_right(constant)),
            }
        }
        Operator::Arithmetic(_) if step.left == Left::Converted => {
            let factor = f32::from_bits(step.constant.unwrap_or_default() as u32);
            map(operand(0), out, |whole: i32| whole as f32 * factor);
        }
        Operator::Arithmetic(operation) => match step.ty {
            Type::I32 => integer_arithmetic::<i32>(operation, pair(), out),
            Type::U32 => integer_arithmetic::<u32>(operation, pair(), out),
            Type::I64 => integer_arithmetic::<i64>(operation, pair(), out),
            Type::U64 => integer_arithmetic::<u64>(operation, pair(), out),
            Type::F32 => arithmetic::<f32>(operation, pair(), out),
            Type::F64 => arithmetic::<f64>(operation, pair(), out),
        },
        Operator::Compare(comparison) => {
            with_lane!(step.operand_type, T => compare::<T>(comparison, pair(), out))
        }
        Operator::Convert => with_lane!(step.operand_type, From => {
            with_lane!(step.ty, To => map(operand(0), out, <From as Cast<To>>::cast))
        }),
        Operator::Select => unreachable!("it takes a mask"),
        Operator::Negate if is_wide => map(operand(0), out, |value: f64| -value),
        Operator::Negate => map(operand(0), out, |value: f32| -value),
        Operator::FromBits => unreachable!("it has no step"),
        Operator::ToBits if is_wide => {
            map(
                operand(0),
                out,
                |value: f64| if value.is_nan() { DOUBLE_NAN } else { value.to_bits() },
            );
        }
        Operator::ToBits => {
            map(
                operand(0),
                out,
                |value: f32| if value.is_nan() { FLOAT_NAN } else { value.to_bits() },
            );
        }
        Operator::Unary(function) if is_wide => unary!(function, operand(0), out, f64, u64),
        Operator::Unary(function) => unary!(function, operand(0), out, f32, u32),
        Operator::MultiplyAdd if is_wide => fuse([0, 1, 2].map(&operand), out, f64::mul_add),
        Operator::MultiplyAdd => fuse([0, 1, 2].map(&operand), out, f32::mul_add),
        Operator::Call(routine) => {
            let (of_floats, of_doubles) =
                routine.on_cpu.expect("only a GPU is given CUDA's functions");
            let pair = Pair { left: operand(0), right: Right::Block(operand(routine.arity - 1)) };
            if is_wide { combine(pair, out, of_doubles) } else { combine(pair, out, of_floats) }
        }
        Operator::Constant(bits) if is_wide => out.lanes().fill(bits),
        Operator::Constant(bits) => out.lanes().fill(bits as u32),
        Operator::Column(_) => {}
        Operator::Lookup(table) if is_wide => {
            map(operand(0), out, |index| table.entry(tables, index));
        }
        Operator::Lookup(table) => map(operand(0), out, |index| table.entry(tables, index) as u32),
        Operator::Narrow(format) if step.operand_type == Type::F32 => {
            with_format!(format, FORMAT => map(operand(0), out, |number| FORMAT.narrow(number)))
        }
        Operator::Narrow(format) => {
            let grid = Grid::of(Type::F32, Some(format));
            map(operand(0), out, |number| grid.round(number, Rounding::Nearest) as f32);
        }
        Operator::Widen(format) if let Left::Input(shift) = step.left => {
            with_format!(format, FORMAT => inputs.map(out.lanes(), |x| FORMAT.widen(x >> shift)))
        }
        Operator::Widen(format) => {
            with_format!(format, FORMAT => map(operand(0), out, |bits| FORMAT.widen(bits)))
        }
        Operator::Bound(bounding) => bound(bounding, [0, 1, 2].map(&operand), out),
    }
}

#[inline(always)]
fn bound(bounding: Bounding, operands: [&Block; 3], out: Out) {
    use Side::{High, Low};
    specialized!(bounding, BOUNDING: Bounding => fuse(
        operands,
        out,
        #[inline(always)]
        |a, b, c| BOUNDING.apply(a, b, c)
    ),
        Bounding::Sum(Low), Bounding::Sum(High),
        Bounding::Product(Low), Bounding::Product(High),
        Bounding::Quotient(Low), Bounding::Quotient(High),
        Bounding::Root(Low), Bounding::Root(High),
        Bounding::Library(Low), Bounding::Library(High),
        Bounding::Inside(Low), Bounding::Inside(High),
        Bounding::Void
    )
}

#[inline(always)]
fn arithmetic<T: Lane>(operation: Arithmetic, pair: Pair, out: Out) {
    match operation {
        Arithmetic::Add => combine(pair, out, T::add),
        Arithmetic::Subtract => combine(pair, out, T::subtract),
        Arithmetic::Multiply => combine(pair, out, T::multiply),
        Arithmetic::Divide => combine(pair, out, T::divide),
        _ => unreachable!("{operation:?} takes integers"),
    }
}

#[inline(always)]
fn integer_arithmetic<T: IntegerLane>(operation: Arithmetic, pair: Pair, out: Out) {
    match operation {
        Arithmetic::Remainder => combine(pair, out, T::remainder),
        Arithmetic::And => combine(pair, out, T::and),
        Arithmetic::Or => combine(pair, out, T::or),
        Arithmetic::Xor => combine(pair, out, T::xor),
        Arithmetic::ShiftLeft => combine(pair, out, T::shift_left),
        Arithmetic::ShiftRight => combine(pair, out, T::shift_right),
        _ => arithmetic::<T>(operation, pair, out),
    }
}

#[inline(always)]
fn compare<T: Lane>(comparison: Comparison, pair: Pair, out: Out) {
    match comparison {
        Comparison::Equal => combine(pair, out, |a: T, b| i32::from(a == b)),
        Comparison::NotEqual => combine(pair, out, |a: T, b| i32::from(a != b)),
        Comparison::Less => combine(pair, out, |a: T, b| i32::from(a < b)),
        Comparison::LessOrEqual => combine(pair, out, |a: T, b| i32::from(a <= b)),
    }
}

#[inline(always)]
fn fuse<T: Pod>([a, b, c]: [&Block; 3], mut out: Out, function: impl Fn(T, T, T) -> T) {
    for (((out, &a), &b), &c) in out.lanes().iter_mut().zip(a.lanes()).zip(b.lanes()).zip(c.lanes())
    {
        *out = function(a, b, c);
    }
}

#[inline(always)]
fn map<From: Pod, To: Pod>(values: &Block, mut out: Out, function: impl Fn(From) -> To) {
    for (out, &value) in out.lanes().iter_mut().zip(values.lanes()) {
        *out = function(value);
    }
}

#[inline(always)]
fn combine<T: Lane, To: Pod>(pair: Pair, mut out: Out, function: impl Fn(T, T) -> To) {
    let right = match pair.right {
        Right::Block(block) => block,
        Right::Constant(bits) => {
            return map(pair.left, out, |left| function(left, T::from_bits(bits)));
        }
    };
    for ((out, &left), &right) in out.lanes().iter_mut().zip(pair.left.lanes()).zip(right.lanes()) {
        *out = function(left, right);
    }
}
