//! Seeded random programs, interpreted and generated, against Rust's own operators lane by lane.

use std::sync::Arc;

use proptest::prelude::*;
use statemill_runtime::Context;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::simd::InstructionSet;
use statemill_runtime::testing::for_all;
use statemill_vector::Lane::{self, *};
use statemill_vector::{
    Address, Arguments, Binary, Builder, Comparison, Fold, Kernel, Scalar, Truth, Unary, Value,
};

/// No multiple of a round, so that totals have some lanes left over.
const LANES: usize = 150;
const ROW_WORDS: usize = 200;
const FIRST: u32 = u32::MAX - 70;
const NUMBERS: [Lane; 6] = [I32, U32, I64, U64, F32, F64];
const EDGES: [f64; 14] = [
    0.0,
    0.5,
    1.0,
    2.5,
    3.0,
    7.0,
    641.0,
    2147483647.0,
    2147483648.0,
    4294967296.0,
    9.3e18,
    2e19,
    f64::INFINITY,
    f64::NAN,
];

fn mix(seed: u64) -> u64 {
    let round = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    round(round(round(seed.wrapping_add(1)))) >> 1 ^ round(seed) << 63
}

fn ones(lane: Lane) -> u64 {
    u64::MAX >> (64 - lane.bits())
}

fn is_float(lane: Lane) -> bool {
    matches!(lane, F32 | F64)
}

/// Evaluates `$body` with `$name` as the Rust type of `$lane`.
macro_rules! typed {
    ($lane:expr, $name:ident => $body:expr) => {
        typed!($lane, $name => $body, I32 i32, U32 u32, I64 i64, U64 u64, F32 f32, F64 f64)
    };
    ($lane:expr, $name:ident => $body:expr, $($variant:ident $rust:ty),+) => {
        match $lane {
            $($variant => {
                type $name = $rust;
                $body
            })+
            _ => unreachable!(),
        }
    };
}

fn read<T: bytemuck::Pod>(bits: u64) -> T {
    bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()])
}

fn written<T: bytemuck::Pod>(value: T) -> u64 {
    bytemuck::bytes_of(&value).iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

fn converted(from: Lane, to: Lane, bits: u64) -> u64 {
    typed!(from, From => typed!(to, To => written(read::<From>(bits) as To)))
}

/// Often a number at which some conversion or division changes its ways.
fn sample(lane: Lane, seed: u64) -> u64 {
    let edge = EDGES[(mix(seed) % 14) as usize] * if seed & 4 == 0 { 1.0 } else { -1.0 };
    let bits = match seed % 4 {
        0 => mix(seed),
        1 => converted(I64, lane, (mix(seed) as i64 >> (mix(!seed) % 64)) as u64),
        _ => converted(F64, lane, edge.to_bits()).wrapping_sub(u64::from(seed & 24 == 0)),
    };
    bits & ones(lane)
}

fn binary(function: Binary, lane: Lane, a: u64, b: u64) -> u64 {
    use Binary::*;
    match function {
        Least => typed!(lane, T => if read::<T>(a) < read::<T>(b) { a } else { b }),
        Greatest => typed!(lane, T => if read::<T>(a) > read::<T>(b) { a } else { b }),
        _ if is_float(lane) => typed!(lane, T => {
            let (a, b): (T, T) = (read(a), read(b));
            written([a + b, a - b, a * b, a / b][(function as usize).min(3)])
        }, F32 f32, F64 f64),
        MultiplyHigh => ((u128::from(a) * u128::from(b)) >> lane.bits()) as u64,
        MultiplyHalves => (a & ones(U32)) * (b & ones(U32)),
        _ => typed!(lane, T => {
            let (a, count, b): (T, u32, T) = (read(a), b as u32, read(b));
            written(match function {
                Add => a.wrapping_add(b),
                Subtract => a.wrapping_sub(b),
                Multiply => a.wrapping_mul(b),
                Divide => if b == 0 { !0 } else { a.wrapping_div(b) },
                And => a & b,
                Or => a | b,
                Xor => a ^ b,
                AndNot => a & !b,
                ShiftLeft => a << count,
                _ => a >> count,
            })
        }, I32 i32, U32 u32, I64 i64, U64 u64),
    }
}

/// A value, with the bits that it should have in each lane.
#[derive(Clone)]
struct Known {
    value: Value,
    lane: Lane,
    bits: Vec<u64>,
}

struct Maker {
    builder: Builder,
    memory: Vec<u64>,
    tables: Arc<Vec<u64>>,
    parameters: Vec<u64>,
    known: Vec<Known>,
    truths: Vec<(Truth, Vec<bool>)>,
    seed: u64,
}

impl Maker {
    fn draw(&mut self, choices: usize) -> usize {
        self.seed += 1;
        (mix(self.seed) % choices as u64) as usize
    }

    fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.draw(choices.len())].clone()
    }

    /// A new row of the memory. Narrow and wide lanes have a stream each.
    fn row(&mut self, lane: Lane) -> Address {
        let bytes = 8 * self.memory.len() as i32 + 4 * self.draw(2) as i32;
        self.memory.extend([0; ROW_WORDS]);
        Address { stream: lane.is_wide().into(), bytes }
    }

    fn lane_at(&mut self, address: Address, lane: Lane, place: usize) -> &mut [u8] {
        let width = lane.bits() as usize / 8;
        &mut bytemuck::cast_slice_mut(&mut self.memory)[address.bytes as usize + width * place..]
            [..width]
    }

    fn constant(&mut self, lane: Lane, bits: u64) -> Known {
        Known {
            value: self.builder.constant(lane, bits),
            lane,
            bits: vec![bits & ones(lane); LANES],
        }
    }

    /// An earlier value, or else a new constant, parameter or load.
    fn operand(&mut self, lane: Lane) -> Known {
        // The bits of a computed NaN are not defined, so a float stays one.
        let fits = |known: &&Known| {
            known.lane == lane || !is_float(known.lane) && known.lane.bits() == lane.bits()
        };
        let earlier = Vec::from_iter(self.known.iter().rev().filter(fits).take(30).cloned());
        let seed = self.draw(1 << 40) as u64;
        match self.draw(8) {
            0 | 1 => self.constant(lane, sample(lane, seed)),
            2 => {
                let value = self.builder.parameter(lane, self.parameters.len());
                self.parameters.push(sample(lane, seed));
                Known { value, lane, bits: vec![sample(lane, seed); LANES] }
            }
            3..=6 if !earlier.is_empty() => {
                let recent = if seed & 1 == 0 { 1 } else { earlier.len() };
                Known { lane, ..self.one_of(&earlier[..recent]) }
            }
            _ => {
                let address = self.row(lane);
                let bits =
                    Vec::from_iter((0..LANES as u64).map(|place| sample(lane, mix(seed + place))));
                for (place, bits) in bits.iter().enumerate() {
                    let bytes = self.lane_at(address, lane, place);
                    bytes.copy_from_slice(&bits.to_le_bytes()[..bytes.len()]);
                }
                Known { value: self.builder.load(lane, address), lane, bits }
            }
        }
    }

    fn binary(&mut self, function: Binary, lane: Lane, a: &Known, b: &Known) -> Known {
        let bits = a.bits.iter().zip(&b.bits).map(|(&a, &b)| binary(function, lane, a, b));
        Known {
            value: self.builder.binary(function, lane, a.value, b.value),
            lane,
            bits: bits.collect(),
        }
    }

    fn comparison(&mut self, lane: Lane, a: &Known, b: &Known) -> (Truth, Vec<bool>) {
        use Comparison::*;
        let comparison = self.one_of(&[Equal, NotEqual, Less, Less, LessOrEqual]);
        let holds = a.bits.iter().zip(&b.bits).map(|(&a, &b)| {
            typed!(lane, T => {
                let (a, b): (T, T) = (read(a), read(b));
                [a == b, a != b, a < b, a <= b][comparison as usize]
            })
        });
        let (mut truth, mut holds) =
            (self.builder.compare(comparison, lane, a.value, b.value), Vec::from_iter(holds));
        if !self.truths.is_empty() && self.draw(2) == 0 {
            let (other, other_holds) = self.one_of(&self.truths.clone());
            let function = self.one_of(&[Binary::And, Binary::Or, Binary::Xor]);
            truth = !self.builder.logic(function, truth, other);
            for (own, other) in holds.iter_mut().zip(other_holds) {
                *own = binary(function, U32, (*own).into(), other.into()) == 0;
            }
        }
        self.truths.push((truth, holds.clone()));
        (truth, holds)
    }

    fn operation(&mut self) -> Known {
        use Binary::*;
        let lane = self.one_of(&NUMBERS);
        let [a, b, c] = [(); 3].map(|()| self.operand(lane));
        let each = |lane, value, function: &dyn Fn(u64, u64, u64) -> u64| {
            let bits =
                (0..LANES).map(|at| function(a.bits[at], b.bits[at], c.bits[at]) & ones(lane));
            Known { value, lane, bits: bits.collect() }
        };
        let unsigned = lane.unsigned();
        match (self.draw(12), is_float(lane)) {
            (0..=2, _) => {
                let to = self.one_of(&NUMBERS);
                each(to, self.builder.convert(lane, to, a.value), &|a, _, _| converted(lane, to, a))
            }
            (3 | 4, _) => {
                let (mut truth, mut holds) = self.comparison(lane, &a, &b);
                if self.draw(3) == 0 {
                    (truth, holds) = self.one_of(&self.truths.clone());
                }
                let (other, zero) = (self.one_of(&NUMBERS), self.constant(lane, 0));
                let others = [(); 2].map(|()| self.operand(other));
                let [then, otherwise] =
                    self.one_of(&[[&a, &b], [&b, &a], [&zero, &c], [&c, &zero], others.each_ref()]);
                let bits =
                    (0..LANES).map(|at| if holds[at] { then.bits[at] } else { otherwise.bits[at] });
                let value = self.builder.select(then.lane, truth, then.value, otherwise.value);
                Known { value, lane: then.lane, bits: bits.collect() }
            }
            (5, true) => each(
                lane,
                self.builder.multiply_add(lane, [a.value, b.value, c.value]),
                &|a, b, c| typed!(lane, T => written(read::<T>(a).mul_add(read(b), read(c))), F32 f32, F64 f64),
            ),
            (6 | 7, true) => {
                use Unary::*;
                let function = self.one_of(&[SquareRoot, Floor, Ceiling, Truncate, RoundToEven]);
                each(lane, self.builder.unary(function, lane, a.value), &|a, _, _| {
                    typed!(lane, T => {
                    written([T::sqrt, T::floor, T::ceil, T::trunc, T::round_ties_even][function as usize](read(a)))
                }, F32 f32, F64 f64)
                })
            }
            (8, true) if self.draw(8) == 0 => {
                let function = if lane == F32 {
                    Scalar::Floats(|a, b| b - a)
                } else {
                    Scalar::Doubles(|a, b| b - a)
                };
                each(lane, self.builder.call(function, [a.value, b.value]), &|a, b, _| {
                    binary(Subtract, lane, b, a)
                })
            }
            (_, true) => {
                let function = self.one_of(&[Add, Subtract, Multiply, Divide, Least, Greatest]);
                self.binary(function, lane, &a, &b)
            }
            (5, _) => {
                let mask = self.constant(lane, (lane.bits() - 1).into());
                let fixed = self.constant(lane, b.bits[0] & mask.bits[0]);
                let varying = self.binary(And, lane, &b, &mask);
                let (function, count) =
                    (self.one_of(&[ShiftLeft, ShiftRight]), self.one_of(&[fixed, varying]));
                self.binary(function, lane, &a, &count)
            }
            (6, _) => match self.draw(5) {
                0 => each(
                    unsigned,
                    self.builder.unary(Unary::PopulationCount, unsigned, a.value),
                    &|a, _, _| a.count_ones().into(),
                ),
                1 => each(
                    unsigned,
                    self.builder.unary(Unary::LeadingZeros, unsigned, a.value),
                    &|a, _, _| (a.leading_zeros() + lane.bits() - 64).into(),
                ),
                2 => {
                    let table = self.draw(256) as u8;
                    each(
                        lane,
                        self.builder.gate(lane, table, [a.value, b.value, c.value]),
                        &|a, b, c| {
                            let row =
                                |bit: u64| (a >> bit & 1) << 2 | (b >> bit & 1) << 1 | c >> bit & 1;
                            (0..64).map(|bit| u64::from(table >> row(bit) & 1) << bit).sum()
                        },
                    )
                }
                3 => {
                    let count = 1 + self.draw(lane.bits() as usize - 1) as u64;
                    let [down, up] = [count, u64::from(lane.bits()) - count]
                        .map(|count| self.constant(lane, count));
                    let [low, high] = [
                        self.binary(ShiftRight, lane, &a, &down),
                        self.binary(ShiftLeft, lane, &b, &up),
                    ];
                    self.binary(Or, lane, &low, &high)
                }
                _ => {
                    let (index, tables) = (self.operand(U32), self.tables.clone());
                    let bits = index
                        .bits
                        .iter()
                        .map(|&index| tables[3 + index.min(700) as usize] & ones(lane));
                    Known {
                        value: self.builder.look_up(lane, 3, 700, index.value),
                        lane,
                        bits: bits.collect(),
                    }
                }
            },
            (7, _) => {
                let function = if lane == U64 { MultiplyHalves } else { MultiplyHigh };
                self.binary(function, unsigned, &a, &b)
            }
            _ => {
                let function = self.one_of(&[
                    Add, Subtract, Multiply, Divide, Divide, And, Or, Xor, AndNot, Least, Greatest,
                ]);
                self.binary(function, lane, &a, &b)
            }
        }
    }
}

fn are_alike(lane: Lane, a: u64, b: u64) -> bool {
    a == b
        || is_float(lane)
            && [a, b].iter().all(|&bits| read::<f64>(converted(lane, F64, bits)).is_nan())
}

fn check(cpus: &[Cpu], seed: u64, operations: usize) {
    let tables = Arc::new(Vec::from_iter((0..800).map(mix)));
    let mut builder = Builder::with_tables(tables.clone());
    let bits = (0..LANES as u32).map(|lane| FIRST.wrapping_add(lane).into()).collect();
    let known = vec![Known { value: builder.counter(), lane: U32, bits }];
    let mut maker = Maker {
        builder,
        memory: Vec::new(),
        tables,
        parameters: Vec::new(),
        known,
        truths: Vec::new(),
        seed,
    };
    let (mut stored, mut totals) = (Vec::new(), Vec::new());
    for left in (0..operations).rev() {
        let known = maker.operation();
        maker.known.push(known.clone());
        if left < 3 || maker.draw(3) == 0 {
            let known = if left < 3 { known.clone() } else { maker.one_of(&maker.known.clone()) };
            let address = maker.row(known.lane);
            maker.builder.store(known.lane, address, known.value);
            stored.push((address, known));
        }
        if seed & 1 == 0 && maker.draw(5) == 0 {
            let Known { value, lane, bits } = known;
            let (fold, function, start) = maker.one_of(&[
                (Fold::Least, Binary::Least, f64::INFINITY),
                (Fold::Greatest, Binary::Greatest, f64::NEG_INFINITY),
            ]);
            maker.builder.fold(fold, lane, value);
            let start = converted(F64, lane, start.to_bits());
            totals.push((
                lane,
                bits.into_iter().fold(start, |best, bits| binary(function, lane, bits, best)),
            ));
            if let Some((truth, holds)) = maker.truths.last() {
                maker.builder.count(*truth);
                totals.push((U64, holds.iter().map(|&holds| u64::from(holds)).sum()));
            }
        }
    }
    let program = std::mem::take(&mut maker.builder).finish();
    let (memory, parameters) = (maker.memory.clone(), maker.parameters.clone());
    let arguments =
        Arguments { lanes: LANES, first: FIRST, parameters: &parameters, ..Arguments::default() };
    for (cpu, is_generated) in cpus.iter().flat_map(|cpu| [(cpu, false), (cpu, true)]) {
        let (set, kernel) = (cpu.instruction_set(), Kernel::new(program.clone()));
        assert!(!is_generated || kernel.generate(cpu) == (set != InstructionSet::Portable));
        let mut found = vec![0; totals.len()];
        maker.memory.clone_from(&memory);
        kernel.run(cpu, &mut maker.memory, &arguments, &mut found);
        for (&(lane, expected), found) in totals.iter().zip(found) {
            let are_equal = typed!(lane, T => read::<T>(found) == read::<T>(expected));
            assert!(are_equal, "{set}, {is_generated}: a total is {found:#x}, not {expected:#x}");
        }
        for (address, Known { lane, bits, value }) in &stored {
            for (place, &expected) in bits.iter().enumerate() {
                let bytes = maker.lane_at(*address, *lane, place).iter().rev();
                let found = bytes.fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                assert!(
                    are_alike(*lane, found, expected),
                    "{set}, {is_generated}: lane {place} of {value:?} is {found:#x}, not {expected:#x}, in {:?}",
                    (operations < 8).then_some(&program)
                );
            }
        }
    }
}

/// `.ci/slow` picks the tests for Arm by the name of its instruction set.
#[test]
fn random_programs_agree_on_avx2_avx512_and_neon() {
    let cpus = InstructionSet::available()
        .into_iter()
        .map(|set| Cpu::of(&Context::new().with_instruction_set(set)));
    let cpus = Vec::from_iter(cpus.map(Result::unwrap));
    for_all(2500, (any::<u32>(), 1..8usize), |(seed, operations)| {
        check(&cpus, u64::from(seed) << 20 | u64::from(seed & 1), operations)
    });
    for_all(60, (any::<u32>(), 8..300usize), |(seed, operations)| {
        check(&cpus, u64::from(seed) << 20 | u64::from(seed & 1), operations)
    });
}
