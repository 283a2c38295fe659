//! How long a census would take, roughly. docs/performance.md has the rates that this goes by.

use super::population::{Method, Population};

pub const DAY: f64 = 86_400.0;
pub const WEEK: f64 = 7.0 * DAY;
pub const YEAR: f64 = 365.0 * DAY;

pub struct Cost {
    /// About how many automata there are, up to states and letters.
    pub classes: f64,
    pub core_seconds: f64,
    pub gpu_seconds: f64,
}

impl Cost {
    pub fn of(population: &Population) -> Self {
        // Logarithms keep any size finite for longer, and no size takes long.
        let [states, letters] =
            [population.states, population.letters].map(|count| count.min(100) as f64);
        let ln_factorial =
            |count: f64| (2..=count as u32).map(|factor| f64::from(factor).ln()).sum::<f64>();
        let classes =
            (states * letters * states.ln() - ln_factorial(states) - ln_factorial(letters)).exp();
        // Classes a second on one core, and on an H100.
        let [core, gpu] = match population.method() {
            Method::Pairs => [5e6, 5e9],
            Method::Tail => [4e8, 2e11],
            Method::Tuples if population.min_length.is_some() => [2e8, 1e11],
            Method::Tuples => [2e7, 1e10],
        };
        Self { classes, core_seconds: classes / core, gpu_seconds: classes / gpu }
    }
}

/// Such as "3 days", to one or two digits.
pub fn roughly(seconds: f64) -> String {
    let units = [(YEAR, "years"), (DAY, "days"), (3600.0, "hours"), (60.0, "minutes")];
    let (length, unit) =
        units.into_iter().find(|(length, _)| seconds >= 2.0 * length).unwrap_or((1.0, "seconds"));
    match seconds / length {
        count if count < 1000.0 => format!("{count:.0} {unit}"),
        count if count.is_finite() => format!("{count:.0e} {unit}"),
        _ => "countless years".into(),
    }
}
