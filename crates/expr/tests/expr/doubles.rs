//! The enclosures that judge doubles, against fractions.

use statemill_expr::c;
use statemill_expr::real::{RealFunction, Settled};
use statemill_expr::tree::Reading;
use statemill_expr::{Grid, Rounding, Type};
use statemill_runtime::random::Stream;

use crate::reals::{FUNCTIONS, MODES};

const EDGES: [f64; 14] = [
    0.0,
    5e-324,
    3e-310,
    f64::MIN_POSITIVE,
    1e-17,
    0.5,
    1.0,
    8.0,
    26.9,
    709.782712893384,
    740.0,
    5.319372648326541e255,
    f64::MAX,
    f64::INFINITY,
];

fn real(text: &str, rounding: Rounding) -> RealFunction {
    let arguments = "double a, double b".parse().unwrap();
    let (expression, _) =
        c::parse_function(text, &|_| None, Some(&arguments), Reading::Real).unwrap();
    RealFunction::new(expression, Grid::of(Type::F64, None), rounding).unwrap()
}

/// Any bits, numbers near 1, and numbers of each moderate size.
fn number(index: u64, position: u64) -> f64 {
    let [high, low, kind, sign] = Stream::Cells.block(2, index, position);
    let bits = u64::from(high) << 32 | u64::from(low);
    let unit = bits as f64 / u64::MAX as f64;
    let size = match kind % 8 {
        0 => f64::from_bits(bits % f64::INFINITY.to_bits()),
        1 => 1.0 + (unit - 0.5) * 0.5f64.powi((kind >> 8) as i32 % 50),
        _ => unit * 2f64.powi((kind >> 8) as i32 % 8 - 2),
    };
    if sign % 4 == 0 { -size } else { size }
}

fn enclosed(function: &RealFunction, pair: [f64; 2]) -> Option<Settled> {
    let outputs = function.bounds().evaluate_all(&pair.map(f64::to_bits));
    let [nearby, low, high, rest] = Vec::from_iter(outputs.map(|value| value.to_f64()))[..] else {
        panic!("there are four outputs")
    };
    ([low, high] != [-1.0, 1.0]).then_some(Settled { nearby, rest, rounded: low })
}

/// Returns how many of the drawn pairs were left undecided.
fn assert_agrees(text: &str, rounding: Rounding, draws: u64) -> usize {
    let function = real(text, rounding);
    let check = |pair: &[f64; 2]| {
        let Some(found) = enclosed(&function, *pair) else { return true };
        let Some(truth) = function.settle_precisely(&pair.map(f64::to_bits)) else {
            // Fractions are not computed that far out.
            assert!(found.nearby.is_infinite() || found.nearby == 0.0, "{text} at {pair:?}");
            return false;
        };
        let bits = |number: f64| if number.is_nan() { 1 } else { number.to_bits() };
        let agree = bits(found.rounded) == bits(truth.rounded)
            && bits(found.nearby) == bits(truth.nearby)
            && (!truth.nearby.is_finite() || (found.rest - truth.rest).abs() < 2f64.powi(-32));
        assert!(agree, "{text} at {pair:?}, rounding {rounding}: {found:?}, not {truth:?}");
        false
    };
    let edges = EDGES.into_iter().flat_map(|edge| [edge, -edge]);
    for (index, edge) in (0..).zip(edges).filter(|_| rounding != Rounding::Zero) {
        check(&[edge, number(index, 2)]);
    }
    (0..draws).map(|index| [0, 1].map(|place| number(index, place))).filter(check).count()
}

fn draws() -> u64 {
    std::env::var("PROPTEST_CASES").map_or(40, |count| count.parse().unwrap())
}

#[test]
fn each_function_is_enclosed_and_nearly_always_decided() {
    let of_one = FUNCTIONS.split_whitespace().chain(["tanpi"]).map(|name| format!("{name}(a)"));
    for text in of_one.chain(["pow", "hypot", "atan2"].map(|name| format!("{name}(a, b)"))) {
        let undecided = assert_agrees(&text, Rounding::Nearest, draws());
        assert!(undecided as u64 <= draws() / 100, "{text}: {undecided}");
    }
}

#[test]
fn formulas_are_enclosed_in_every_mode() {
    for text in [
        "a + b",
        "a * 3",
        "a / b",
        "fma(a, b, -1)",
        "a * 0.1 - sqrt(fabs(b))",
        "a < b ? exp(a / 3) : -cos(b)",
        "1 / (1 + exp(-a))",
        "a * exp(-a * a)",
        "pow(a, 3) + floor(b / 3)",
        "static const double c[] = {0.25, 3}; c[a > b] * a",
    ] {
        for rounding in MODES {
            let undecided = assert_agrees(text, rounding, draws());
            assert!(undecided as u64 <= draws() / 8, "{text}, rounding {rounding}: {undecided}");
        }
    }
}

#[test]
fn ties_and_the_sides_of_a_power_of_two_are_told() {
    let at = |text, rounding, a: f64| {
        let function = real(text, rounding);
        let found = [enclosed(&function, [a, 1.0]), function.settle(&[a, 1.0].map(f64::to_bits))];
        found.map(|found| found.map(|found| (found.rounded, found.rest < 0.0)))
    };
    let tie = f64::EPSILON / 2.0;
    assert_eq!(at("a + b", Rounding::Nearest, tie), [Some((1.0, false)); 2]);
    assert_eq!(at("a + b", Rounding::Nearest, 3.0 * tie), [Some((1.0 + 4.0 * tie, true)); 2]);
    assert_eq!(at("a / 2", Rounding::Nearest, 1.5e-323), [Some((1e-323, true)); 2]);
    assert_eq!(at("cos(a)", Rounding::Nearest, 1e-100).map(|found| found.unwrap().0), [1.0; 2]);
    assert_eq!(at("cos(a)", Rounding::Down, 1e-100), [Some((1f64.next_down(), true)); 2]);
    assert_eq!(at("exp(a)", Rounding::Up, -1e9), [Some((5e-324, false)); 2]);
}
