//! C's functions. Most are made of the tree's operators, and so are exact on every device.

use super::ctype::CType;
use crate::format::Format;
use crate::library::{Maths, Routine, routines};
use crate::tree::{Arithmetic, Builder, Comparison, Id, Operator, Reading, Unary};
use crate::value::{Type, Value};

/// A function whose arguments have been converted, as for a C prototype.
type Body = fn(&mut Builder, &[Id]) -> Id;

#[derive(Clone, Copy)]
enum Definition {
    Built(Body),
    Unary(Unary),
    Called(&'static Routine),
    /// The number of a format that has the argument's bits.
    WithBits(Format),
}

#[derive(Clone, Copy)]
pub struct Function {
    pub arity: usize,
    /// The parameters' type, unless it is the common type of the arguments.
    parameter: Option<Type>,
    definition: Definition,
    /// Whether it is a function of real numbers, and not of their bits.
    is_of_reals: bool,
}

use Definition::{Built, Called};

/// These take doubles, or floats with an `f` after the name.
const OF_REALS: [(&str, usize, Definition); 14] = [
    ("sqrt", 1, Definition::Unary(Unary::SquareRoot)),
    ("floor", 1, Definition::Unary(Unary::Floor)),
    ("ceil", 1, Definition::Unary(Unary::Ceiling)),
    ("trunc", 1, Definition::Unary(Unary::Truncate)),
    ("round", 1, Definition::Unary(Unary::Round)),
    ("rint", 1, Definition::Unary(Unary::RoundToEven)),
    ("roundeven", 1, Definition::Unary(Unary::RoundToEven)),
    ("nearbyint", 1, Definition::Unary(Unary::RoundToEven)),
    ("fabs", 1, Definition::Unary(Unary::Absolute)),
    ("fmin", 2, Built(|b, a| b.least(a[0], a[1]))),
    ("fmax", 2, Built(|b, a| b.greatest(a[0], a[1]))),
    ("copysign", 2, Built(|b, a| b.copy_sign(a[0], a[1]))),
    ("fma", 3, Built(|b, a| b.add(Operator::MultiplyAdd, a, b.type_of(a[0])))),
    ("ldexp", 2, Built(|b, a| b.scale(a[0], a[1]))),
];

/// Each has its names, its number of arguments, and their type.
const OTHERS: [(&[&str], usize, Option<Type>, Body); 24] = [
    (&["as_float", "__uint_as_float", "__int_as_float"], 1, Some(Type::U32), |b, a| {
        b.add(Operator::FromBits, a, Type::F32)
    }),
    (&["as_double"], 1, Some(Type::U64), |b, a| b.add(Operator::FromBits, a, Type::F64)),
    (&["as_uint", "__float_as_uint"], 1, Some(Type::F32), |b, a| b.bits(a[0])),
    (&["as_uint64"], 1, Some(Type::F64), |b, a| b.bits(a[0])),
    (&["f16"], 1, None, |b, a| b.narrow(a[0], Format::Half)),
    (&["bf16"], 1, None, |b, a| b.narrow(a[0], Format::Bfloat16)),
    (&["popcount"], 1, None, |b, a| b.count_bits(Unary::PopulationCount, a[0])),
    (&["__builtin_popcount", "__popc"], 1, Some(Type::U32), |b, a| {
        b.count_bits(Unary::PopulationCount, a[0])
    }),
    (&["__builtin_popcountl", "__builtin_popcountll", "__popcll"], 1, Some(Type::U64), |b, a| {
        b.count_bits(Unary::PopulationCount, a[0])
    }),
    (&["clz"], 1, None, |b, a| b.count_bits(Unary::LeadingZeros, a[0])),
    (&["__builtin_clz", "__clz"], 1, Some(Type::U32), |b, a| {
        b.count_bits(Unary::LeadingZeros, a[0])
    }),
    (&["__builtin_clzl", "__builtin_clzll", "__clzll"], 1, Some(Type::U64), |b, a| {
        b.count_bits(Unary::LeadingZeros, a[0])
    }),
    (&["ctz"], 1, None, |b, a| b.count_bits(Unary::TrailingZeros, a[0])),
    (&["__builtin_ctz"], 1, Some(Type::U32), |b, a| b.count_bits(Unary::TrailingZeros, a[0])),
    (&["__builtin_ctzl", "__builtin_ctzll"], 1, Some(Type::U64), |b, a| {
        b.count_bits(Unary::TrailingZeros, a[0])
    }),
    (&["abs"], 1, None, |b, a| b.absolute(a[0])),
    (&["labs", "llabs"], 1, Some(Type::I64), |b, a| b.absolute(a[0])),
    (&["min"], 2, None, |b, a| b.least(a[0], a[1])),
    (&["max"], 2, None, |b, a| b.greatest(a[0], a[1])),
    (&["isnan"], 1, None, |b, a| b.compare(Comparison::NotEqual, a[0], a[0])),
    (&["isinf"], 1, Some(Type::F64), |b, a| b.compare_with_infinity(Comparison::Equal, a[0])),
    (&["isfinite"], 1, Some(Type::F64), |b, a| b.compare_with_infinity(Comparison::Less, a[0])),
    (&["isnormal"], 1, None, |b, a| b.is_normal(a[0])),
    (&["signbit"], 1, None, |b, a| b.sign_bit(a[0])),
];

/// Other names for the functions here and in `builtins.c`.
const ALIASES: [(&[&str], &str); 14] = [
    (&["asfloat"], "as_float"),
    (&["asdouble", "__longlong_as_double"], "as_double"),
    (&["asuint"], "as_uint"),
    (&["asuint64"], "as_uint64"),
    (&["__float2half", "__float2half_rn"], "f16"),
    (&["__float2bfloat16", "__float2bfloat16_rn"], "bf16"),
    (&["__ushort_as_half", "__short_as_half"], "as_half"),
    (&["__ushort_as_bfloat16", "__short_as_bfloat16"], "as_bfloat16"),
    (&["_rotl", "rotateleft32"], "rotl32"),
    (&["_rotr", "rotateright32"], "rotr32"),
    (&["_rotl64", "rotateleft64"], "rotl64"),
    (&["_rotr64", "rotateright64"], "rotr64"),
    (&["__brev"], "bitreverse32"),
    (&["__ffs"], "ffs"),
];

/// The name that the function `name` is defined under.
pub fn plain_name(name: &str) -> &str {
    if Function::named(name).is_some() {
        return name;
    }
    let name = name.strip_prefix("__builtin_").unwrap_or(name);
    ALIASES.iter().find(|(aliases, _)| aliases.contains(&name)).map_or(name, |(_, plain)| plain)
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        let called = routines().map(|routine| (routine.name, routine.arity, Called(routine)));
        let of_reals = OF_REALS.into_iter().chain(called).find_map(|(known, arity, definition)| {
            let is_intrinsic = matches!(definition, Called(routine) if routine.is_intrinsic());
            let ty = match (name.strip_prefix(known)?, is_intrinsic) {
                ("", false) => Type::F64,
                ("", true) | ("f", false) => Type::F32,
                _ => return None,
            };
            Some(Self { arity, parameter: Some(ty), definition, is_of_reals: !is_intrinsic })
        });
        let format = name.strip_prefix("as_").and_then(|name| CType::named(&[name])?.format());
        if let Some(format) = format {
            let definition = Definition::WithBits(format);
            return Some(Self {
                arity: 1,
                parameter: Some(Type::U32),
                definition,
                is_of_reals: false,
            });
        }
        let other = OTHERS.into_iter().find(|(names, ..)| names.contains(&name));
        of_reals.or(other.map(|(_, arity, parameter, body)| Self {
            arity,
            parameter,
            definition: Built(body),
            is_of_reals: false,
        }))
    }

    /// There must be [`Self::arity`] arguments.
    pub fn apply(self, builder: &mut Builder, arguments: &[Id]) -> Id {
        let common = arguments.iter().map(|&id| builder.type_of(id)).max();
        let ty = self.parameter.or(common).expect("every function has an argument");
        // `nextafterf` and its kin mean something else for doubles.
        let is_of_format =
            matches!(self.definition, Called(routine) if routine.maths == Maths::Exact);
        let ty = if self.is_of_reals && !is_of_format { builder.promoted(ty) } else { ty };
        let arguments: Vec<Id> = arguments.iter().map(|&id| builder.convert(id, ty)).collect();
        match self.definition {
            Built(body) => body(builder, &arguments),
            Definition::Unary(unary) => builder.add(Operator::Unary(unary), &arguments, ty),
            Definition::WithBits(format) => {
                builder.with_bits(arguments[0], CType::NarrowFloat(format))
            }
            Called(routine) => builder.add(Operator::Call(routine), &arguments, ty),
        }
    }
}

impl Builder {
    /// The lesser of two numbers of one type. A NaN loses, and of equal ones the first wins.
    pub fn least(&mut self, first: Id, second: Id) -> Id {
        if self.is_plain_bound(second) {
            let first_wins = self.compare(Comparison::Less, first, second);
            return self.conditional(first_wins, first, second);
        }
        let second_wins = self.compare(Comparison::Less, second, first);
        self.choose_number(second_wins, first, second)
    }

    /// The greater of two numbers, likewise.
    pub fn greatest(&mut self, first: Id, second: Id) -> Id {
        if self.is_plain_bound(second) {
            let first_wins = self.compare(Comparison::Less, second, first);
            return self.conditional(first_wins, first, second);
        }
        let second_wins = self.compare(Comparison::Less, first, second);
        self.choose_number(second_wins, first, second)
    }

    /// Whether a node is a constant that only equals itself, so that one comparison with it will do.
    fn is_plain_bound(&self, id: Id) -> bool {
        self.value_of(id).is_some_and(|value| value.ty.is_float() && value.to_f64().abs() > 0.0)
    }

    fn choose_number(&mut self, mut second_wins: Id, first: Id, second: Id) -> Id {
        if self.type_of(first).is_float() {
            let is_nan = self.compare(Comparison::NotEqual, first, first);
            second_wins = self.arithmetic(Arithmetic::Or, Type::I32, second_wins, is_nan);
        }
        self.conditional(second_wins, second, first)
    }

    /// C's `abs` takes an `int`, so an unsigned number becomes one. Other types are kept, as in C++.
    fn absolute(&mut self, number: Id) -> Id {
        let ty = match self.type_of(number) {
            ty @ (Type::F32 | Type::F64) => {
                return self.add(Operator::Unary(Unary::Absolute), &[number], ty);
            }
            Type::I64 => Type::I64,
            _ => Type::I32,
        };
        let number = self.convert(number, ty);
        let zero = self.constant(ty.value(0));
        let is_negative = self.compare(Comparison::Less, number, zero);
        let negated = self.arithmetic(Arithmetic::Subtract, ty, zero, number);
        self.conditional(is_negative, negated, number)
    }

    fn is_normal(&mut self, number: Id) -> Id {
        let is_float = self.type_of(number) == Type::F32;
        let least = self.constant(Value::double(if is_float {
            f32::MIN_POSITIVE.into()
        } else {
            f64::MIN_POSITIVE
        }));
        self.formula(
            "isfinite(number) & fabs(number) >= least",
            &[("number", number), ("least", least)],
        )
    }

    /// The C text `formula`, in which the `variables` have names.
    pub fn formula(&mut self, formula: &'static str, variables: &[(&str, Id)]) -> Id {
        super::parser::inline(self, formula, variables).expect("our own formulas are well formed")
    }

    /// The bits of a floating-point number that are in `mask`.
    fn masked_bits(&mut self, number: Id, mask: u64) -> Id {
        let bits = self.bits(number);
        let mask = self.constant(self.type_of(bits).value(mask));
        self.arithmetic(Arithmetic::And, self.type_of(bits), bits, mask)
    }

    fn copy_sign(&mut self, size: Id, sign: Id) -> Id {
        if self.reading != Reading::Rounded {
            return self.formula(
                "signbit(sign) ? -fabs(size) : fabs(size)",
                &[("size", size), ("sign", sign)],
            );
        }
        let ty = self.type_of(size);
        let size = self.masked_bits(size, !ty.sign_bit());
        let sign = self.masked_bits(sign, ty.sign_bit());
        let bits = self.arithmetic(Arithmetic::Or, self.type_of(size), size, sign);
        self.add(Operator::FromBits, &[bits], ty)
    }

    fn sign_bit(&mut self, number: Id) -> Id {
        if self.reading != Reading::Rounded {
            // A real number has no bits, but a zero has a sign.
            return self
                .formula("number == 0 ? 1.0 / number < 0 : number < 0", &[("number", number)]);
        }
        let ty = self.type_of(number).max(Type::F32);
        let number = self.convert(number, ty);
        let sign = self.masked_bits(number, ty.sign_bit());
        self.compare_with_zero(Comparison::NotEqual, sign)
    }

    fn compare_with_infinity(&mut self, comparison: Comparison, number: Id) -> Id {
        let size = self.absolute(number);
        let infinity = self.constant(Value::double(f64::INFINITY));
        self.compare(comparison, size, infinity)
    }

    fn count_bits(&mut self, count: Unary, number: Id) -> Id {
        let ty = if self.type_of(number).width() == 32 { Type::U32 } else { Type::U64 };
        let number = self.convert(number, ty);
        let count = self.add(Operator::Unary(count), &[number], ty);
        self.convert(count, Type::I32)
    }

    /// `number` times two to the `power`, rounded once.
    fn scale(&mut self, number: Id, power: Id) -> Id {
        // Three factors reach from the least double past the greatest. The one that is furthest
        // from 1 comes last, so only it can round.
        let [low, high, bias, shift] =
            [-1022i64, 1022, 1023, 52].map(|n| self.constant(Type::I64.value(n as u64)));
        let mut left = self.convert(power, Type::I64);
        let mut factors = Vec::new();
        for _ in 0..3 {
            let raised = self.greatest(left, low);
            let part = self.least(raised, high);
            left = self.arithmetic(Arithmetic::Subtract, Type::I64, left, part);
            let exponent = self.arithmetic(Arithmetic::Add, Type::U64, part, bias);
            let bits = self.arithmetic(Arithmetic::ShiftLeft, Type::U64, exponent, shift);
            factors.push(self.add(Operator::FromBits, &[bits], Type::F64));
        }
        let scaled = factors.into_iter().rev().fold(number, |product, factor| {
            self.arithmetic(Arithmetic::Multiply, Type::F64, product, factor)
        });
        self.convert(scaled, self.type_of(number))
    }

    /// The nearest number in `format`, ties to even, as a `float`.
    pub(super) fn narrow(&mut self, number: Id, format: Format) -> Id {
        let from = self.type_of(number);
        let number = match from {
            // One sticky bit stands for those that a double would round, so only the format rounds.
            Type::I64 | Type::U64 if self.reading != Reading::Real => self.formula(
                "fabs(n) < 0x1p53 ? n : n >> 11 << 11 | (n % 2048 != 0) << 11",
                &[("n", number)],
            ),
            _ => number,
        };
        let number = self.convert(number, if from == Type::F32 { from } else { Type::F64 });
        self.add(Operator::Narrow(format), &[number], Type::F32)
    }
}
