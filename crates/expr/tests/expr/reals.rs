//! Expressions in real numbers: the bounds in doubles against high precision, and both against known values.

use statemill_expr::c::{self, Meaning};
use statemill_expr::real::RealFunction;
use statemill_expr::tree::Reading;
use statemill_expr::{Grid, Rounding, Type};
use statemill_runtime::Result;

pub const MODES: [Rounding; 4] = [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::Zero];
pub const FUNCTIONS: &str = "sqrt exp exp2 exp10 expm1 log log2 log10 log1p cbrt rsqrt rcbrt sin cos tan sinpi cospi asin \
                         acos atan sinh cosh tanh asinh acosh atanh erf erfc normcdf";

/// `text` in the float `v`.
pub fn real(text: &str, rounding: Rounding) -> Result<RealFunction> {
    let names = |name: &str| (name == "x").then_some(Meaning::Input(Type::U32));
    let arguments = "float v".parse()?;
    let (expression, _) = c::parse_function(text, &names, Some(&arguments), Reading::Real)?;
    RealFunction::new(expression, Grid::of(Type::F32, None), rounding)
}

fn settled(text: &str, v: f32, rounding: Rounding) -> Option<f32> {
    let value = real(text, rounding).unwrap().settle(&[v.to_bits().into()]);
    value.map(|value| value.rounded as f32)
}

fn samples() -> impl Iterator<Item = f32> {
    let sizes = [
        0.0,
        1e-45,
        1e-20,
        3e-8,
        0.1,
        0.5,
        0.75,
        1.0,
        1.5,
        3.0,
        8.0,
        27.5,
        100.0,
        9000.0,
        1e30,
        f32::INFINITY,
    ];
    sizes.into_iter().flat_map(|size| [size, -size]).chain([f32::NAN])
}

/// Returns the samples that the bounds decide.
fn assert_bounds_agree_with_high_precision(text: &str, rounding: Rounding) -> usize {
    let function = real(text, rounding).unwrap();
    let grid = Grid::of(Type::F32, None);
    let is_decided = |v: &f32| {
        let bounds = Vec::from_iter(
            function.bounds().evaluate_all(&[v.to_bits().into()]).map(|value| value.to_f64()),
        );
        let (rounded, is_decided) = grid.round_all([bounds[1], bounds[2]], rounding);
        let truth = function.settle_precisely(&[v.to_bits().into()]);
        if let Some((quick, truth)) = function.settle_quickly(&[v.to_bits().into()]).zip(truth) {
            assert_eq!(
                quick.rounded.to_bits(),
                truth.rounded.to_bits(),
                "{text} at {v:e}, {rounding}"
            );
        }
        match truth {
            Some(truth) if is_decided => {
                let agree = truth.rounded.to_bits() == rounded.to_bits()
                    || truth.rounded.is_nan() && rounded.is_nan();
                assert!(agree, "{text} at {v:e}, {rounding}: {bounds:?} for {truth:?}");
            }
            // Only numbers of thousands of digits are out of reach.
            None => {
                assert!(is_decided && v.abs() > 1000.0, "{text} at {v:e}, {rounding}: {bounds:?}")
            }
            Some(_) => {}
        }
        is_decided
    };
    samples().filter(is_decided).count()
}

#[test]
fn bounds_decide_nearly_every_input_and_never_wrongly() {
    for rounding in [Rounding::Nearest, Rounding::Up] {
        for name in FUNCTIONS.split(' ') {
            assert!(
                assert_bounds_agree_with_high_precision(&format!("{name}(v)"), rounding) >= 22,
                "{name}, {rounding}"
            );
            assert!(
                assert_bounds_agree_with_high_precision(&format!("{name}(v / 7)"), rounding) >= 22,
                "{name}, {rounding}"
            );
        }
    }
    for text in [
        "v * 0.1 + 1 / v",
        "fma(v, v, -1.0 / 3)",
        "v - v",
        "M_PI * sqrt(fabs(v + 1)) / v",
        "1 / (1 + exp(-v))",
        "fabs(v / 3 - 1) * M_PI",
        "pow(v, 2.4)",
        "pow(v, 3)",
        "pow(0.3, v)",
        "hypot(v, 0.1)",
        "atan2(v, -0.1)",
        "atan2(1, v)",
        "v / 3 < 0.1 ? v : sqrt(v)",
        "copysign(log(fabs(v)), v / 3)",
        "fmax(v / 3, 0.7)",
        "f16(v / 3) + (float)(v / 7)",
        "v < 1e9 & v > -1e9 ? floor(v / 7) : 0",
    ] {
        for rounding in MODES {
            assert!(
                assert_bounds_agree_with_high_precision(text, rounding) >= 14,
                "{text}, {rounding}"
            );
        }
    }
}

#[test]
fn high_precision_agrees_with_the_c_library() {
    for name in FUNCTIONS.split(' ') {
        let function = real(&format!("{name}(v)"), Rounding::Nearest).unwrap();
        let plain: statemill_expr::Expression = format!("{name}(as_float(x))").parse().unwrap();
        for v in samples().chain([-30.25]).filter(|v| v.abs() < 1000.0) {
            let truth = function.settle(&[v.to_bits().into()]).unwrap().nearby;
            let found = plain.evaluate(v.to_bits()).to_f64();
            let is_near = (found - truth).abs() <= 8.0 * f64::EPSILON * truth.abs() + 1e-320;
            assert!(
                is_near || found == truth || found.is_nan() && truth.is_nan(),
                "{name}({v:e}): {found:e} for {truth:e}"
            );
        }
    }
}

#[test]
fn exact_results_and_tiny_offsets_are_told_apart() {
    for (text, v, down, up) in [
        ("sin(v)", 1e-30, 1e-30f32.next_down(), 1e-30),
        ("exp(v)", -1e-40, 1f32.next_down(), 1.0),
        ("v * 0.1", 30.0, 3.0, 3.0),
        ("exp10(v)", 10.0, 1e10, 1e10),
        ("log10(v)", 1000.0, 3.0, 3.0),
        ("pow(v, 1.0 / 3)", 27.0, 3.0, 3.0),
        ("hypot(v, 4)", 3.0, 5.0, 5.0),
        ("M_PI + 0 * v", 0.0, std::f32::consts::PI.next_down(), std::f32::consts::PI),
        ("0x7fffffffffffffff - 0x1p63 * v", 1.0, -1.0, -1.0),
        ("v - 1", 1.0, -0.0, 0.0),
        ("sin(2 * M_PI * v)", 0.25, 1.0, 1.0),
        ("exp2(v) - 1", 3.0, 7.0, 7.0),
        ("log2(1 + v)", 3.0, 2.0, 2.0),
        ("log(1 + exp(v))", 1e30, 1e30, 1e30f32.next_up()),
        ("exp(v) / (1 + exp(v))", 1e30, 1f32.next_down(), 1.0),
        ("log(cosh(v))", -5000.0, 4999.3066, 4999.307),
    ] {
        let found = [Rounding::Down, Rounding::Up]
            .map(|rounding| settled(text, v, rounding).map(f32::to_bits));
        assert_eq!(found, [down, up].map(|end| Some(end.to_bits())), "{text}");
    }
    assert_eq!(settled("sqrt(v) * sqrt(v) - v", 2.0, Rounding::Nearest), None);
}

/// `opaque` hides a formula from the identities, and changes no value.
#[test]
fn textbook_formulas_neither_cancel_nor_overflow() {
    let with_opaque =
        |text: &str| format!("double opaque(double a) {{ return v == 77 ? 0 : a; }} {text}");
    for text in [
        "1 + opaque(erf(v))",
        "1.0 - opaque(erf(v))",
        "opaque(tanh(v)) + 1",
        "1 - opaque(tanh(v) * tanh(v))",
        "log(opaque(fabs(v) + sqrt(v * v + 1)))",
        "opaque(exp(v)) - 1",
        "1 - opaque(exp(-v))",
        "opaque(exp2(v)) - 1",
        "-1 + opaque(pow(10, v))",
        "1 - opaque(cos(v))",
        "opaque(cosh(v)) - 1",
        "opaque(sqrt(1 + v)) - 1",
        "log(opaque(1 - v))",
        "log2(opaque(1 + v))",
        "0.5 * log(opaque((1 + v) / (1 - v)))",
        "log10(opaque((1 + v) * (1 - v)))",
        "log(opaque(1 + exp(v)))",
        "log1p(opaque(exp(-v)))",
        "log(opaque(cosh(v)))",
        "log(opaque(1 / (1 + exp(-v))))",
        "v * opaque(exp(v)) / (1 + exp(v))",
        "opaque(exp(v)) / pow(1 + exp(v), 2)",
        "opaque(opaque(exp(v)) - exp(-v)) / (exp(v) + exp(-v))",
        "opaque(exp(2 * v) - 1) / (exp(2 * v) + 1)",
        "opaque(sinh(v / 2)) / sqrt(cosh(v))",
    ] {
        let (hidden, text) = (with_opaque(text), text.replace("opaque", ""));
        for rounding in [Rounding::Nearest, Rounding::Down] {
            let decided = assert_bounds_agree_with_high_precision(&text, rounding);
            let least = if rounding == Rounding::Nearest { 28 } else { 20 };
            assert!(decided >= least, "{text}, {rounding}: {decided}");
            let [rewritten, as_written] =
                [&text, &hidden].map(|text| real(text, rounding).unwrap());
            for v in samples().filter(|v| v.abs() <= 27.5) {
                let [found, expected] = [&rewritten, &as_written].map(|function| {
                    let value = function.settle(&[v.to_bits().into()]);
                    format!("{:?}", value.unwrap().rounded)
                });
                assert_eq!(found, expected, "{text} at {v:e}, {rounding}");
            }
        }
    }
}

#[test]
fn what_has_no_real_value_is_refused_by_name() {
    for (text, name) in [
        ("tgamma(v)", "tgamma"),
        ("__expf(v)", "__expf"),
        ("erfinv(0.5)", "erfinv"),
        ("fmod(v / 3, 2)", "fmod"),
        ("as_uint64(v / 3)", "as_uint64"),
    ] {
        let error = real(text, Rounding::Nearest).err().unwrap().to_string();
        assert!(error.contains(name), "{error}");
    }
}
