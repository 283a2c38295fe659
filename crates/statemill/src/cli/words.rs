//! Numbers and reports as people read them.

use std::fmt::{self, Display};

use crate::Run;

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

    pub fn maybe(self, label: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |facts, value| facts.with(label, value))
    }
}

impl Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.lines.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
        self.headline.iter().try_for_each(|headline| writeln!(f, "{headline}"))?;
        self.lines.iter().try_for_each(|(label, value)| writeln!(f, "{label:width$}  {value}"))
    }
}

/// A whole number with commas between its thousands.
pub fn count(number: impl Display) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `number` of a `thing` whose plural adds an s.
pub fn counted(number: impl Display, thing: &str) -> String {
    let number = count(number);
    format!("{number} {thing}{}", if number == "1" { "" } else { "s" })
}

/// `value` rounded to `digits` significant digits, without trailing zeros.
pub fn rounded(value: f64, digits: usize) -> String {
    let value: f64 = format!("{value:.0$e}", digits - 1).parse().unwrap_or(value);
    if value == 0.0 || (1e-4..1e6).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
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
    let has_rate = *rate > 0.0 && run.method != Some("hashlife");
    let rate = if has_rate { format!(", {} {work}/s", rounded(*rate, 3)) } else { String::new() };
    format!("{} on {hardware}{method}{rate}", duration(*seconds))
}

/// A bar of up to `width` characters. Any share above 0 shows.
pub fn bar(share: f64, width: usize) -> String {
    let eighths = (share * 8.0 * width as f64).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
