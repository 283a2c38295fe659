//! What is known of each library function, in C over its arguments `x` and `y`.

/// Every bound on a size is strict wherever the function is not exact.
pub struct Facts {
    pub name: &'static str,
    /// Where a library's result is the true value. It need not name every such place.
    pub is_exact: &'static str,
    pub least_size: &'static str,
    pub greatest_size: &'static str,
    /// Whether, from `x` to `x1` and from `y` to `y1`, the function is defined everywhere or
    /// nowhere, and has its extremes at the corners. `value` is its value at the first.
    pub is_steady: &'static str,
}

const AT_ZERO: &str = "x == 0";
const AT_ZERO_AND_INFINITY: &str = "x == 0 | isinf(x)";
const KEEPS_ITS_SIGN: &str = "x >= 0 | x1 <= 0";
/// A sine that is this far from 1 does not turn so soon.
const BETWEEN_CRESTS: &str = "x1 - x < 0x1p-24 & fabs(value) < 1 - 0x1p-40";
const BETWEEN_CRESTS_OF_COSINE: &str = "x1 - x < 0x1p-24 & fabs(value) < 1 - 0x1p-40 \
                                        | x >= 0 & x1 < 0.25 | x > -0.25 & x1 <= 0";
const SHORTER_THAN_THE_DOMAIN: &str = "x1 - x < 1 | x >= 1 | x1 <= -1";

const fn monotonic(name: &'static str, is_exact: &'static str) -> Facts {
    Facts { name, is_exact, least_size: "0", greatest_size: "INFINITY", is_steady: "1" }
}

const fn exponential(name: &'static str) -> Facts {
    monotonic(name, AT_ZERO_AND_INFINITY).at_least("x > 0").at_most("x < 0 ? 1 : INFINITY")
}

const fn logarithm(name: &'static str) -> Facts {
    monotonic(name, "x == 0 | x == 1 | isinf(x)")
}

impl Facts {
    const fn at_least(self, least_size: &'static str) -> Self {
        Self { least_size, ..self }
    }

    const fn at_most(self, greatest_size: &'static str) -> Self {
        Self { greatest_size, ..self }
    }

    const fn steady_if(self, is_steady: &'static str) -> Self {
        Self { is_steady, ..self }
    }

    pub fn of(name: &str) -> Option<&'static Self> {
        FACTS.iter().find(|facts| facts.name == name)
    }
}

const BELOW_X_AND_ONE: &str = "fabs(x) < 1 ? fabs(x) : 1";

static FACTS: &[Facts] = &[
    exponential("exp"),
    exponential("exp2"),
    exponential("exp10"),
    monotonic("expm1", AT_ZERO_AND_INFINITY)
        .at_least("x > 0 ? x : 0")
        .at_most("x > 0 ? INFINITY : x > -1 ? -x : 1"),
    logarithm("log"),
    logarithm("log2"),
    logarithm("log10"),
    monotonic("log1p", "x == 0 | x == -1 | isinf(x)")
        .at_least("x < 0 ? -x : 0")
        .at_most("x > 0 ? x : INFINITY"),
    monotonic("cbrt", AT_ZERO_AND_INFINITY),
    monotonic("rsqrt", AT_ZERO_AND_INFINITY).steady_if("x > 0 | x1 < 0"),
    monotonic("rcbrt", AT_ZERO_AND_INFINITY).steady_if("x > 0 | x1 < 0"),
    monotonic("sin", AT_ZERO).at_most(BELOW_X_AND_ONE).steady_if(BETWEEN_CRESTS),
    monotonic("cos", AT_ZERO).at_most("1").steady_if(BETWEEN_CRESTS_OF_COSINE),
    monotonic("tan", AT_ZERO)
        .at_least("fabs(x) < 1 ? fabs(x) : 0")
        .steady_if("x1 - x < 0x1p-24 & fabs(value) < 0x1p20"),
    monotonic("sinpi", "2 * x == floor(2 * x)").at_most("1").steady_if(BETWEEN_CRESTS),
    monotonic("cospi", "2 * x == floor(2 * x)").at_most("1").steady_if(BETWEEN_CRESTS_OF_COSINE),
    monotonic("tanpi", "2 * x == floor(2 * x)").steady_if("x1 - x < 0x1p-24 & fabs(value) < 0x1p20"),
    monotonic("asin", AT_ZERO).at_least("fabs(x)").steady_if(SHORTER_THAN_THE_DOMAIN),
    monotonic("acos", "x == 1").steady_if(SHORTER_THAN_THE_DOMAIN),
    monotonic("atan", AT_ZERO).at_most("fabs(x)"),
    monotonic("sinh", AT_ZERO_AND_INFINITY).at_least("fabs(x)"),
    monotonic("cosh", AT_ZERO_AND_INFINITY).at_least("1").steady_if(KEEPS_ITS_SIGN),
    monotonic("tanh", AT_ZERO_AND_INFINITY).at_most(BELOW_X_AND_ONE),
    monotonic("asinh", AT_ZERO_AND_INFINITY).at_most("fabs(x)"),
    monotonic("acosh", "x == 1 | isinf(x)"),
    monotonic("atanh", "x == 0 | fabs(x) == 1").at_least("fabs(x)").steady_if(SHORTER_THAN_THE_DOMAIN),
    monotonic("erf", AT_ZERO_AND_INFINITY).at_most("1"),
    monotonic("erfc", AT_ZERO_AND_INFINITY).at_least("x < 0").at_most("x < 0 ? 2 : 1"),
    monotonic("normcdf", AT_ZERO_AND_INFINITY)
        .at_least("x > 0 ? 0.5 : 0")
        .at_most("x < 0 ? 0.5 : 1"),
    monotonic("pow", "x == 0 | fabs(x) == 1 | y == 0 | isinf(x) | isinf(y)")
        .at_least("fabs(x) > 1 == y > 0")
        .at_most("fabs(x) > 1 == y > 0 ? INFINITY : 1")
        .steady_if(
            "x > 0 | (x == x1 | x1 < 0 & isfinite(x)) & (y == y1 | y > floor(y1) | x == 0 & y * y1 > 0) \
             | isnan(x) & y * y1 > 0 | isnan(y)",
        ),
    monotonic("hypot", "x == 0 | y == 0 | isinf(x) | isinf(y)")
        .at_least("fmax(fabs(x), fabs(y))")
        .steady_if("(x >= 0 | x1 <= 0) & (y >= 0 | y1 <= 0) | isnan(value)"),
    monotonic("atan2", "value == 0 & (x == 0 | isinf(y))")
        .steady_if("(x == x1 | x * x1 > 0) & (y == y1 | y * y1 > 0) | isnan(value)"),
];
