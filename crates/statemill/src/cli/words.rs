//! Reports as people read them.

use std::fmt::{self, Display};

use crate::Run;
pub use crate::exhibits::numbers::{count, counted, rounded};

/// The rate of a shorter job would mostly measure its start.
const SHORTEST_RATED_SECONDS: f64 = 0.01;

/// A short report: a label and a value on each line.
#[derive(Default)]
pub struct Facts {
    headline: Option<String>,
    lines: Vec<(String, String)>,
}

impl Facts {
    pub fn under(headline: impl Display) -> Self {
        Self { headline: Some(headline.to_string()), lines: Vec::new() }
    }

    pub fn with(mut self, label: impl Display, value: impl Display) -> Self {
        self.lines.push((label.to_string(), value.to_string()));
        self
    }

    pub fn with_all(self, lines: impl IntoIterator<Item = (impl Display, impl Display)>) -> Self {
        lines.into_iter().fold(self, |facts, (label, value)| facts.with(label, value))
    }

    pub fn maybe(self, label: &str, value: Option<impl Display>) -> Self {
        self.with_all(value.map(|value| (label, value)))
    }
}

impl Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.lines.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
        self.headline.iter().try_for_each(|headline| writeln!(f, "{headline}"))?;
        self.lines.iter().try_for_each(|(label, value)| writeln!(f, "{label:width$}  {value}"))
    }
}

/// Each of `rows` as a line, with its cells under those of the others.
pub fn aligned(rows: &[Vec<String>]) -> impl Iterator<Item = String> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths = (0..rows[0].len()).filter_map(width).map(|width| width.min(u16::MAX.into()));
    let widths = Vec::from_iter(widths);
    rows.iter().map(move |row| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
        String::from_iter(cells).trim_end().into()
    })
}

pub fn duration(seconds: f64) -> String {
    let (scale, unit) = [(1.0, "s"), (1e-3, "ms")]
        .into_iter()
        .find(|&(scale, _)| seconds >= scale)
        .unwrap_or((1e-6, "µs"));
    format!("{} {unit}", rounded(seconds / scale, 3))
}

/// How long `run` took and where. Its rate counts `work`.
pub fn describe_run(run: &Run, work: &str) -> String {
    let Run { hardware, seconds, rate, method, .. } = run;
    let method = method.map(|method| format!(", {method}")).unwrap_or_default();
    let has_rate =
        *rate > 0.0 && *seconds >= SHORTEST_RATED_SECONDS && run.method != Some("hashlife");
    let rate = if has_rate { format!(", {} {work}/s", rounded(*rate, 3)) } else { String::new() };
    format!("{} on {hardware}{method}{rate}", duration(*seconds))
}

/// A bar of up to `width` characters. Any share above 0 shows.
pub fn bar(share: f64, width: usize) -> String {
    let eighths = (share * 8.0 * width as f64).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tiny_job_prints_no_rate() {
        let described = |seconds: f64| {
            let run = serde_json::json!({"device": "cpu", "hardware": "a core", "seconds": seconds, "rate": 125.0});
            describe_run(&serde_json::from_value(run).unwrap(), "steps")
        };
        assert_eq!(described(0.002), "2 ms on a core");
        assert_eq!(described(2.0), "2 s on a core, 125 steps/s");
    }
}
