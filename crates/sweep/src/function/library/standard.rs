//! The signatures of the C library's own names, which no other function may have.

use super::signature::Signature;

/// `T` is `double`, or `float` with an `f` after the name.
const OF_MATHS: [(&str, &str); 6] = [
    (
        "T(T)",
        "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc \
         exp exp10 exp10m1 exp2 exp2m1 expm1 fabs floor j0 j1 lgamma log log10 log10p1 log1p log2 \
         log2p1 logb logp1 nearbyint nextdown nextup rint round roundeven rsqrt sin sinh sinpi sqrt \
         tan tanh tanpi tgamma trunc y0 y1",
    ),
    ("T(T, T)", "atan2 atan2pi copysign fdim fmax fmin fmod hypot nextafter pow powr remainder"),
    ("T(T, int)", "ldexp scalbn"),
    ("T(int, T)", "jn yn"),
    ("int(T)", "ilogb"),
    ("long long(T)", "llrint llround"),
];
const OF_INTEGERS: [(&str, &str); 3] = [
    ("int(int)", "abs ffs"),
    ("uint32_t(uint32_t)", "htonl ntohl"),
    ("uint16_t(uint16_t)", "htons ntohs"),
];

pub fn signature_of(name: &str) -> Option<Signature> {
    let find = |table: &[(&str, &str)], name: &str, ty: &str| {
        let (signature, _) =
            table.iter().find(|(_, names)| names.split(' ').any(|known| known == name))?;
        signature.replace('T', ty).parse().ok()
    };
    // A `long` has 32 bits on Windows.
    let of_longs = [(if cfg!(windows) { "int(T)" } else { "long(T)" }, "lrint lround")];
    let of_maths = |name, ty| find(&OF_MATHS, name, ty).or_else(|| find(&of_longs, name, ty));
    of_maths(name, "double")
        .or_else(|| of_maths(name.strip_suffix('f')?, "float"))
        .or_else(|| find(&OF_INTEGERS, name, ""))
}
