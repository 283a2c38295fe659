//! Our own library functions, which `estimates.c` has, in place of the system's.

use std::sync::LazyLock;

use crate::c::Library;
use crate::tree::{Expression, Operator};
use crate::value::Type;

/// The bits of 2 / pi after the point.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_6bab,
];
const WORD_BITS: i32 = 52;

/// For the last place of each binade from a half up, four doubles that add up to its quarter turns,
/// less a multiple of 4.
static TURNS: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let limb = |place: i32| usize::try_from(place).ok().and_then(|place| TWO_OVER_PI.get(place));
    let word = |last_place: i32, number: i32| {
        let skipped = last_place - 2 + WORD_BITS * number;
        let [high, low] = [0, 1]
            .map(|next| limb(skipped.div_euclid(64) + next).map_or(0, |&bits| u128::from(bits)));
        let bits = (high << 64 | low) << skipped.rem_euclid(64) >> (128 - WORD_BITS);
        libm::ldexp(bits as u64 as f64, 2 - WORD_BITS * (number + 1)).to_bits()
    };
    (-53..=971).flat_map(|last_place| (0..4).map(move |number| word(last_place, number))).collect()
});

pub fn library(has_waves: bool) -> Library {
    let mut library = Library::with_expansions(include_str!("estimates.c"));
    if has_waves {
        library.define_doubles("TURNS", &TURNS);
    }
    library
}

pub fn has_waves(expression: &Expression) -> bool {
    let is_wave = |operator| matches!(operator, Operator::Call(routine) if ["sin", "cos", "tan"].contains(&routine.name));
    expression.nodes.iter().any(|node| is_wave(node.operator))
}

/// `bounds` with no call of a library that its real function made.
pub fn without_calls(bounds: &Expression) -> Expression {
    if !bounds.nodes.iter().any(|node| matches!(node.operator, Operator::Call(_))) {
        return bounds.clone();
    }
    let library = library(has_waves(bounds));
    bounds.rewritten(|builder, node, operands| {
        let Operator::Call(routine) = node.operator else { return None };
        let name = format!("estimate_{}", routine.name);
        (node.ty == Type::F64 && library.has(&name)).then(|| library.call(builder, &name, operands))
    })
}

#[cfg(test)]
mod tests {
    use statemill_runtime::random::Stream;

    use super::*;
    use crate::library::routines;
    use crate::real::facts::Facts;
    use crate::tree::Builder;

    const EDGES: [f64; 21] = [
        0.0,
        5e-324,
        1e-300,
        1e-17,
        0.25,
        0.5,
        1.0,
        1.5,
        2.0,
        3.0,
        27.0,
        1e3,
        709.7,
        710.4,
        711.0,
        745.0,
        1e15,
        1e22,
        f64::MAX,
        f64::INFINITY,
        f64::NAN,
    ];

    /// Edges, any bits, numbers near 1, and numbers of each size up to where exponentials end.
    fn number(index: u64, position: u64) -> f64 {
        let [high, low, kind, sign] = Stream::Cells.block(1, index, position);
        let bits = u64::from(high) << 32 | u64::from(low);
        let unit = bits as f64 / u64::MAX as f64;
        let size = match kind % 8 {
            0 => f64::from_bits(bits),
            1 => EDGES[low as usize % EDGES.len()],
            2 => 1.0 + (unit - 0.5) * 0.5f64.powi((kind >> 8) as i32 % 50),
            _ => unit * 2f64.powi((kind >> 8) as i32 % 15 - 4),
        };
        // A signalling NaN is no value of an expression.
        if sign & 1 == 0 { size + 0.0 } else { -(size + 0.0) }
    }

    /// No double is nearer to a zero of the cosine, and glibc is 8 ULP off there.
    #[test]
    fn the_hardest_angle_is_reduced_in_full() {
        let cosine = without_calls(&"cos(as_double(0x7506ac5b262ca1ffull + x))".parse().unwrap());
        assert_eq!(cosine.evaluate(0u32).to_f64(), -4.687165924254628e-19);
    }

    #[test]
    fn each_is_far_nearer_to_the_library_than_bounds_trust_it_to_be() {
        let edges = EDGES.into_iter().flat_map(|edge| [edge, -edge]);
        for routine in routines().filter(|routine| Facts::of(routine.name).is_some()) {
            let mut builder = Builder::default();
            let [x, y] = [0, 1].map(|column| builder.add(Operator::Column(column), &[], Type::F64));
            let call = builder.add(Operator::Call(routine), &[x, y][..routine.arity], Type::F64);
            let is_exact = Facts::of(routine.name).unwrap().is_exact;
            let is_exact = builder.formula(is_exact, &[("x", x), ("y", y), ("value", call)]);
            let called = builder.finish(&[call, is_exact]);
            let estimated = without_calls(&called);
            assert!(estimated.maths().1.is_empty(), "{} has no estimate", routine.name);
            let seconds =
                Vec::from_iter(edges.clone().take(if routine.arity == 2 { 99 } else { 1 }));
            let pairs = edges.clone().flat_map(|x| seconds.iter().map(move |&y| [x, y]));
            for pair in pairs.chain((0..3000).map(|index| [0, 1].map(|place| number(index, place))))
            {
                let [theirs, ours] = [&called, &estimated]
                    .map(|one| Vec::from_iter(one.evaluate_all(&pair.map(f64::to_bits))));
                let (truth, found) = (theirs[0].to_f64(), ours[0].to_f64());
                let is_close = (found - truth).abs() <= 5.0 * f64::EPSILON * truth.abs() + 1e-320
                    && found.is_sign_negative() == truth.is_sign_negative();
                let is_same = theirs[0].with_canonical_nan() == ours[0].with_canonical_nan();
                assert!(
                    is_same || is_close && truth.is_finite() && ours[1].to_bits() == 0,
                    "{}{pair:?} is {found:e}, not {truth:e}",
                    routine.name
                );
            }
        }
    }
}
