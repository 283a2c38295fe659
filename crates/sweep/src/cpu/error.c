// What reference.rs makes of one input, without branches. A `real` holds the function's values, and
// `as_bits` gives its bits.

real rounded(double low) {
    return round_to_grid(low, ROUNDING);
}

bool is_decided(double low, double high) {
    real first = rounded(low), last = rounded(high);
    // A float keeps its sign, and only comes of a NaN if both ends are that.
    if (EPSILON == FLT_EPSILON && ROUNDING == 0)
        return as_bits(first) == as_bits(last);
    return (first == last | isnan(first) & isnan(last)) & !(is_negative(low) ^ is_negative(high));
}

bool is_finite(real number) {
    return number - number == 0;
}

bool is_misrounded(real value, real rounded) {
    return as_bits(value) != as_bits(rounded) & (value == value | rounded == rounded);
}

bool has_one_nan(real value, real rounded) {
    return isnan(value) ^ isnan(rounded);
}

bool has_one_infinity(real value, real rounded) {
    return (value<rounded | value> rounded) & !(is_finite(value) & is_finite(rounded));
}

// The errors are NaN where they are not measured.
double absolute(real value, real rounded, bool is_decided, double reference) {
    bool is_measured =
        is_decided & is_finite(value) & is_finite(rounded) & (!SATURATES | reaches(reference));
    return as_double(as_uint64(fabs(value - reference)) | (is_measured ? 0 : ~0ull));
}

double in_ulps(double absolute, double reference) {
    if (EPSILON != DBL_EPSILON)
        return absolute * density(reference);
    return absolute / gap(reference);
}

// An error of 0 at a reference of 0 is NaN here too.
double relative(double absolute, double reference) {
    return absolute / fabs(reference);
}

// The next four are for a reference that is a double and a `rest` in ULP.

double own_gap(double reference, double rest) {
    bool is_inward = rest != 0 & (is_negative(rest) ^ is_negative(reference));
    return gap(as_double(as_uint64(reference) - is_inward));
}

double fine_absolute(double absolute, double value, double reference, double rest) {
    return isnan(absolute) ? absolute : fabs(value - reference - rest * own_gap(reference, rest));
}

double fine_ulps(double absolute, double value, double reference, double rest) {
    return isnan(absolute) ? absolute : fabs((value - reference) / own_gap(reference, rest) - rest);
}

double fine_relative(double ulps, double reference, double rest) {
    return ulps / fabs(reference / own_gap(reference, rest) + rest);
}

// The next four are for floats whose errors are all finite, and whose references are in range.

double size(double number) {
    return fabs(number);
}

double distance(double value, double reference) {
    return fabs(value - reference);
}

double in_ulps_of_floats(double absolute, double reference) {
    double binade = as_double(as_uint64(reference) & 0x7ffull << 52);
    binade = binade > LEAST_BINADE ? binade : LEAST_BINADE;
    return absolute * as_double((2046ull + 23 << 52) - as_uint64(binade));
}

bool differ(real value, real rounded) {
    return as_bits(value) != as_bits(rounded);
}
