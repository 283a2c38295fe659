//! The types of a function's values, as the vector units see them.

use bytemuck::Pod;
use statemill_expr::Type;

pub trait Lane: Pod + Send + Sync {
    const TYPE: Type;
    /// An unsigned integer as wide as the value, so that keys fill a vector as densely as values.
    type Key: Copy + Ord + Into<u64>;

    /// [`Type::order_key`].
    fn key(self) -> Self::Key;

    /// The nearest double.
    fn number(self) -> f64;
}

/// Evaluates `$body` with `$values` as the first `$len` values of `$block`, which have the type `$ty`.
macro_rules! with_lanes {
    ($ty:expr, $block:expr, $len:expr, |$values:ident| $body:expr) => {
        with_lanes!($ty, $block, $len, $values, $body, I32 i32, U32 u32, I64 i64, U64 u64, F32 f32, F64 f64)
    };
    ($ty:expr, $block:expr, $len:expr, $values:ident, $body:expr, $($variant:ident $lane:ty),*) => {
        match $ty {
            $(statemill_expr::Type::$variant => {
                let $values = &$block.lanes::<$lane>()[..$len];
                $body
            })*
        }
    };
}
pub(crate) use with_lanes;

macro_rules! lanes {
    ($($output:ty: $ty:ident, $key:ty, |$value:ident| $formula:expr;)*) => {$(
        impl Lane for $output {
            const TYPE: Type = Type::$ty;
            type Key = $key;

            #[inline(always)]
            fn key(self) -> $key {
                let $value = self;
                $formula
            }

            #[inline(always)]
            fn number(self) -> f64 {
                self as f64
            }
        }
    )*};
}

lanes! {
    u32: U32, u32, |value| value;
    u64: U64, u64, |value| value;
    i32: I32, u32, |value| value as u32 ^ 1 << 31;
    i64: I64, u64, |value| value as u64 ^ 1 << 63;
    f32: F32, u32, |value| value.to_bits() ^ ((value.to_bits() as i32 >> 31) as u32 | 1 << 31);
    f64: F64, u64, |value| value.to_bits() ^ ((value.to_bits() as i64 >> 63) as u64 | 1 << 63);
}
