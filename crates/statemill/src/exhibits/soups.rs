//! A census as a table, and as a page with a picture of each object.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::Write;

use statemill_runtime::files::Table;
use statemill_runtime::text::printable;

use super::numbers::{count, counted, rounded};
use super::{Exhibit, Form, Forms};
use crate::Result;
use crate::life::{Ash, Haul, Pattern, Rule, Search};

/// A larger picture would make the page slow, and show nothing at its size.
const MAX_PICTURED_CELLS: u128 = 1 << 20;
const STYLE: &str = include_str!("soups.css");

/// What a search can save.
pub const OF_A_SEARCH: &Forms =
    &[("csv", Form::Table), ("html", Form::Page), ("htm", Form::Page), ("rle", Form::Patterns)];
/// A page shows so many soups of an object.
const MAX_SEEDS: usize = 1000;

/// What a search found, with the job, which can make its soups again.
pub struct Searched<'a>(pub &'a Search, pub &'a Haul);

impl Exhibit for Searched<'_> {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        self.1.write_csv(target)
    }

    fn write_html(&self, target: &mut dyn Write) -> Result<()> {
        self.1.write_html(target)
    }

    fn write_rle(&self, target: &mut dyn Write) -> Result<()> {
        self.0.write_samples(self.1, target)
    }
}

/// One kind of object.
pub struct Row<'a> {
    pub apgcode: &'a str,
    pub name: Option<&'a str>,
    pub count: u64,
    /// Of all objects.
    pub share: f64,
    pub seeds: Vec<String>,
}

/// What one pattern or a search has left.
pub struct Listing<'a> {
    title: String,
    /// A label and a value each.
    pub facts: Vec<(&'static str, String)>,
    /// The commonest first.
    pub rows: Vec<Row<'a>>,
    /// Each one's seed, and what is known.
    pub unsettled: Vec<(String, String)>,
    /// A command that takes a seed.
    replay: Option<String>,
    /// It decides what the pictures of an apgcode mean.
    rule: &'a str,
}

impl<'a> From<&'a Ash> for Listing<'a> {
    fn from(ash: &'a Ash) -> Self {
        let mut facts = Vec::new();
        if let (Some(lifespan), Some(population)) = (ash.lifespan, ash.population) {
            facts.push(("lifespan", counted(lifespan, "generation")));
            facts.push(("population", count(population)));
            facts.push(("objects", count(ash.objects)));
        }
        if let Some(state) = ash.unsettled {
            let cells = counted(state.population, "cell");
            let generation = count(state.generation);
            facts.push(("unsettled", format!("{state}, with {cells} at generation {generation}")));
        }
        facts.push(("rule", ash.rule.clone()));
        Self {
            title: "The census of a pattern".into(),
            facts,
            rows: rows(&ash.census, &ash.names, |_| Vec::new()),
            unsettled: Vec::new(),
            replay: None,
            rule: &ash.rule,
        }
    }
}

impl<'a> From<&'a Haul> for Listing<'a> {
    fn from(haul: &'a Haul) -> Self {
        let Haul { rule, symmetry, root, .. } = haul;
        let seed = |index: &u64| format!("{root}{index}");
        let is_random = haul.patterns.is_empty();
        let soup = |index: &u64| if is_random { seed(index) } else { format!("soup {index}") };
        let mut facts = vec![
            ("soups", format!("{} from {} on", count(haul.soups), soup(&haul.first))),
            (
                "objects",
                format!("{} of {}", count(haul.objects), counted(haul.census.len(), "kind")),
            ),
        ];
        facts.extend(haul.longest_lived.map(|longest| {
            let lifespan = counted(longest.lifespan, "generation");
            ("longest-lived", format!("{}, {lifespan}", soup(&longest.index)))
        }));
        facts.push(("unsettled", counted(haul.unsettled_soups, "soup")));
        let (kind, flags) = if is_random {
            facts.push(("rule", format!("{rule}, symmetry {symmetry}")));
            facts.push(("root", root.clone()));
            (symmetry.to_string(), format!("--symmetry {symmetry} --soup SEED"))
        } else {
            let sizes = Vec::from_iter(haul.patterns.iter().map(count)).join(" x ");
            facts.extend([("rule", rule.clone()), ("patterns", sizes.clone())]);
            (
                format!("from {sizes} patterns"),
                "--patterns FILE ".repeat(haul.patterns.len()) + "--soup INDEX",
            )
        };
        let seeds = |code: &str| haul.samples.get(code).into_iter().flatten().map(seed).collect();
        let unsettled =
            haul.unsettled.iter().map(|soup| (seed(&soup.index), soup.state.to_string()));
        Self {
            title: format!("A census of {} in {rule}, {kind}", counted(haul.soups, "soup")),
            facts,
            rows: rows(&haul.census, &haul.names, seeds),
            unsettled: unsettled.collect(),
            replay: Some(format!("statemill life watch --rule {rule} {flags}")),
            rule,
        }
    }
}

fn rows<'a>(
    census: &'a BTreeMap<String, u64>,
    names: &'a BTreeMap<String, String>,
    seeds: impl Fn(&str) -> Vec<String>,
) -> Vec<Row<'a>> {
    let total: u64 = census.values().sum();
    let mut rows = Vec::from_iter(census.iter().map(|(apgcode, &count)| Row {
        apgcode,
        name: names.get(apgcode).map(String::as_str),
        count,
        share: count as f64 / total as f64,
        seeds: seeds(apgcode),
    }));
    rows.sort_by_key(|row| std::cmp::Reverse(row.count));
    rows
}

impl<Census> Exhibit for Census
where
    for<'a> Listing<'a>: From<&'a Census>,
{
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        let mut table = Table::new(target, ["apgcode", "name", "count", "share", "samples"])?;
        for Row { apgcode, name, count, share, seeds } in &Listing::from(self).rows {
            let share = format!("{share:e}");
            table.row(&[apgcode, &name.unwrap_or_default(), count, &share, &seeds.join(" ")])?;
        }
        table.finish()
    }

    /// The page needs no other file and runs no script.
    fn write_html(&self, target: &mut dyn Write) -> Result<()> {
        let Listing { title, facts, rows, unsettled, replay, rule } = Listing::from(self);
        let title = escaped(&title);
        writeln!(target, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">")?;
        writeln!(target, "<meta name=\"viewport\" content=\"width=device-width\">")?;
        writeln!(target, "<title>{title}</title>\n<style>\n{STYLE}</style>\n<h1>{title}</h1>")?;
        writeln!(target, "<table>")?;
        for (label, value) in facts {
            writeln!(target, "<tr><th>{label}</th><td>{}</td></tr>", escaped(&value))?;
        }
        writeln!(target, "</table>")?;
        if let Some(replay) = &replay {
            writeln!(target, "<p>To see a soup: <code>{}</code></p>", escaped(replay))?;
        }
        let kinds = [("Spaceships", "q"), ("Oscillators", "p"), ("Still lifes", "s")];
        let kinds = [("Guns and puffers", "yl"), ("Other growth", "zz")].into_iter().chain(kinds);
        let rule = rule.parse().unwrap_or_default();
        for (heading, letter) in kinds {
            let is_of_kind = |row: &&Row| {
                row.apgcode.trim_start_matches("ov_").trim_start_matches('x').starts_with(letter)
            };
            let rows = Vec::from_iter(rows.iter().rev().filter(is_of_kind));
            if !rows.is_empty() {
                let kinds = counted(rows.len(), "kind");
                writeln!(
                    target,
                    "<h2>{heading} <small>{kinds}, the rare ones first</small></h2>\n<ul>"
                )?;
                rows.into_iter().try_for_each(|row| write_card(row, &rule, target))?;
                writeln!(target, "</ul>")?;
            }
        }
        if !unsettled.is_empty() {
            writeln!(target, "<h2>Unsettled soups</h2>")?;
            let mut kinds = BTreeMap::<String, Vec<String>>::new();
            for (seed, state) in unsettled {
                kinds.entry(state).or_default().push(seed);
            }
            for (state, seeds) in kinds {
                let listed = count(seeds.len());
                writeln!(
                    target,
                    "<details><summary>{state}: {listed} listed</summary>{}</details>",
                    codes(&seeds)
                )?;
            }
        }
        Ok(writeln!(target, "</html>")?)
    }
}

fn write_card(row: &Row, rule: &Rule, target: &mut dyn Write) -> Result<()> {
    write!(target, "<li>{}", picture(row.apgcode, rule).unwrap_or_default())?;
    if let Some(name) = row.name {
        write!(target, "<b>{}</b>", escaped(name))?;
    }
    let share = match row.share {
        0.01.. => format!("{}%", rounded(100.0 * row.share, 3)),
        rare => format!("1 in {}", count((1.0 / rare).round())),
    };
    write!(target, "<code>{}</code>", escaped(row.apgcode))?;
    write!(target, "<p><strong>{}</strong> · {share}</p>", count(row.count))?;
    match &row.seeds[..row.seeds.len().min(MAX_SEEDS)] {
        [] => {}
        [_] => write!(target, "{}", codes(&row.seeds))?,
        [first, rest @ ..] => {
            let first = escaped(first);
            write!(
                target,
                "<details><summary><code>{first}</code></summary>{}</details>",
                codes(rest)
            )?;
        }
    }
    Ok(writeln!(target, "</li>")?)
}

fn codes(texts: &[String]) -> String {
    Vec::from_iter(texts.iter().map(|text| format!("<code>{}</code>", escaped(text)))).join(" ")
}

/// The object as SVG, unless its code has no picture.
fn picture(apgcode: &str, rule: &Rule) -> Option<String> {
    // Small objects share a scale.
    const FEWEST_CELLS: u128 = 12;
    let pattern = Pattern::from_apgcode_in(apgcode, rule).ok()?;
    let area =
        pattern.bounding_box().filter(|area| area.width * area.height <= MAX_PICTURED_CELLS)?;
    let side = (area.width.max(area.height) + 2).max(FEWEST_CELLS);
    let [left, top] = [area.width, area.height].map(|own| (side - own) / 2);
    let mut paths = [String::new(), String::new()];
    for (place, state) in (0..).zip(pattern.states(area).ok()?).filter(|&(_, state)| state != 0) {
        let (x, y) = (left + place % area.width, top + place / area.width);
        write!(paths[usize::from(state > 1)], "M{x} {y}h.9v.9h-.9z").ok()?;
    }
    let [alive, dying] = paths;
    let dying =
        if dying.is_empty() { dying } else { format!("<path opacity=\".4\" d=\"{dying}\"/>") };
    Some(format!("<svg viewBox=\"0 0 {side} {side}\"><path d=\"{alive}\"/>{dying}</svg>"))
}

fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
