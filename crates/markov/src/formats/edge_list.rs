//! A table with one transition a row.

use std::collections::HashSet;

use statemill_runtime::message::field;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::decisions::Decisions;
use super::table::{
    Footnotes, Layout, Line, Numbers, Roles, Row, Table, find_title, is_number, plain, unescape,
};
use crate::formats::builder::{ChainBuilder, Meaning, rate_advice};

/// What the columns may be called, best name first.
const FROM: [&str; 4] = ["from", "fromstate", "source", "src"];
const TO: [&str; 6] = ["to", "tostate", "target", "destination", "dest", "dst"];
const PROBABILITY: [&str; 4] = ["probability", "transitionprobability", "prob", "p"];
const WEIGHT: [&str; 7] = ["weight", "value", "count", "freq", "frequency", "counts", "n"];
const RATE: [&str; 5] = ["rate", "transitionrate", "rates", "intensity", "lambda"];
/// A matrix might have these in its header too, so they need a known title for the numbers.
const LOOSE_FROM: [&str; 6] =
    ["state", "currentstate", "current", "statefrom", "origin", "oldstate"];
const LOOSE_TO: [&str; 4] = ["nextstate", "next", "stateto", "newstate"];
const ACTION: [&str; 3] = ["action", "choice", "decision"];
const REWARD: [&str; 4] = ["reward", "rewards", "cost", "costs"];

/// The column of the actions with whether it was named, and those of the rewards.
type ChoiceColumns = (Option<(usize, bool)>, Vec<usize>);

/// What finds the from, to and probability columns.
pub struct Columns {
    named: Roles<3>,
    /// The action and the reward, which are never named by their order.
    of_choices: Roles<2>,
    meaning: Meaning,
}

/// How the rows under a header are laid out.
pub struct Header {
    first_line: u64,
    columns: [usize; 3],
    /// Columns that are given by number may have none.
    titles: Option<Vec<String>>,
    is_called_rate: bool,
    /// The column of the actions, and whether the user has named it.
    action: Option<(usize, bool)>,
    rewards: Vec<usize>,
}

impl Columns {
    pub fn new(layout: &Layout, meaning: Meaning) -> Result<Self> {
        let roles = [&["from"][..], &["to"], &["probability", "rate", "weight", "count", "p"]];
        let by_role =
            layout.columns.iter().flat_map(|all| all.split(',')).filter(|own| own.contains('='));
        let columns = Some(Vec::from_iter(by_role).join(",")).filter(|own| !own.is_empty());
        let named = Roles::new(layout, roles)?;
        let of_choices =
            Roles::new(&Layout { columns, ..Layout::default() }, [&["action"][..], &["reward"]])?;
        Ok(Self { named, of_choices, meaning })
    }

    fn of_choices(&self, cells: &[&str], taken: &[usize]) -> Option<ChoiceColumns> {
        let [action, reward] = self.of_choices.find(cells)?;
        let titled = |role: usize, names: &'static [&str]| {
            let is_free =
                move |column: &usize| !taken.contains(column) && !self.of_choices.is_none(role);
            (0..cells.len())
                .filter(move |&column| names.contains(&&*plain(cells[column])))
                .filter(is_free)
        };
        let action = action
            .map(|column| (column, true))
            .or(titled(0, &ACTION).next().map(|column| (column, false)));
        let rewards = reward.map_or_else(|| titled(1, &REWARD).collect(), |column| vec![column]);
        Some((action, if action.is_some() { rewards } else { Vec::new() }))
    }

    /// The columns, if `cells` is a header, or for columns by number the first row.
    pub fn find(&self, cells: &[&str]) -> Option<[usize; 3]> {
        let [from, to, weight] = self.named.find(cells)?;
        if self.named.are_numbers() && weight.is_some_and(|weight| !is_number(cells[weight])) {
            return None;
        }
        let titles = Vec::from_iter(cells.iter().map(|title| plain(title)));
        let find = |names: &[&str]| find_title(&titles, names);
        let weight = weight.or_else(|| self.weight_columns(cells).first().copied());
        let from = from.or(find(&FROM)).or(weight.and(find(&LOOSE_FROM)))?;
        let to = to.or(find(&TO)).or(weight.and(find(&LOOSE_TO)))?;
        let mut others = (0..cells.len()).filter(|&n| n != from && n != to && !cells[n].is_empty());
        let weight = weight.or(others.next().filter(|_| others.next().is_none()))?;
        (from != to && weight != from && weight != to).then_some([from, to, weight])
    }

    /// The columns whose titles have the best claim to hold the transitions' numbers.
    fn weight_columns(&self, titles: &[&str]) -> Vec<usize> {
        let claims: &[&[&[&str]]] = match self.meaning {
            Meaning::Rates => &[&[&RATE], &[&PROBABILITY, &WEIGHT]],
            _ => &[&[&PROBABILITY], &[&WEIGHT], &[&RATE]],
        };
        let titles = Vec::from_iter(titles.iter().map(|title| plain(title)));
        let titled = |names: &&[&[&str]]| {
            let names = names.concat();
            Vec::from_iter((0..titles.len()).filter(|&n| names.contains(&&*titles[n])))
        };
        claims.iter().map(titled).find(|columns| !columns.is_empty()).unwrap_or_default()
    }

    /// The header, if `table` is an edge list.
    pub fn locate(&self, table: &Table) -> Result<Option<Header>> {
        let rows = table.top().iter().enumerate();
        let found = rows.filter_map(|(place, row)| Some((place, row, self.find(&row.cells())?)));
        // In a sentence such as "Probability to go from A to B" the blanks separate no columns.
        let mut found = found.filter(|&(place, row, [.., weight])| {
            let next = table.head[place + 1..].iter().find(|row| !row.cells[0].starts_with('#'));
            let fits =
                |next: &Row| next.cells.len() == row.cells.len() && is_number(&next.cells[weight]);
            !table.is_words() || self.named.any() || next.is_some_and(fits)
        });
        let Some((_, row, columns)) = found.next() else {
            return if self.named.any() { Err(table.lacks(&self.named)) } else { Ok(None) };
        };
        let title = &row.cells[columns[2]];
        let is_header = !is_number(title);
        let is_called_rate = RATE.contains(&&*plain(title)) || plain(title).ends_with("rate");
        let is_named = self.named.find(&row.cells()).is_some_and(|[.., weight]| weight.is_some());
        if let [one, other, ..] = self.weight_columns(&row.cells())[..]
            && !is_named
        {
            let role = if self.meaning == Meaning::Rates { "rate" } else { "weight" };
            let [one, other] = [one, other].map(|column| &row.cells[column]);
            let choice = field("columns").is(format!("{role}={one}"));
            return Err(Error::input(format!(
                "the transitions' numbers may be in the column {} or in {}",
                quote(one),
                quote(other)
            ))
            .at(&table.name)
            .with_help(format!("{choice} picks one")));
        }
        if is_called_rate && self.meaning == Meaning::Weights && !is_named {
            let as_weights = field("columns").is(format!("weight={title}"));
            return Err(Error::input(format!(
                "scaling the column {} would make another chain",
                quote(title)
            ))
            .at(&table.name)
            .with_help(format!("{}; if it holds weights, say {as_weights}", rate_advice())));
        }
        let (action, rewards) =
            self.of_choices(&row.cells(), &columns).ok_or_else(|| table.lacks(&self.of_choices))?;
        Ok(Some(Header {
            action,
            rewards,
            first_line: row.line + u64::from(is_header),
            columns,
            titles: is_header.then(|| row.cells.clone()),
            is_called_rate,
        }))
    }
}

/// The error for a table that is no matrix, if it has the shape of an edge list.
pub fn unknown_titles(table: &Table) -> Option<Error> {
    let is_edge =
        |row: &&Row| row.cells.len() > 2 && row.cells[2..].iter().any(|cell| is_number(cell));
    let first = table.top().iter().position(|row| is_edge(&row))?;
    let edges = Vec::from_iter(table.head.iter().filter(is_edge));
    let top = &edges[0].cells;
    let sources = HashSet::<&String>::from_iter(edges.iter().map(|row| &row.cells[0]));
    let has_names = edges.iter().all(|row| !row.cells[1].is_empty() && !is_number(&row.cells[1]));
    let is_long =
        edges.len() > top.len() + 1 && edges.iter().any(|row| sources.contains(&row.cells[1]));
    let weight = 2 + top[2..].iter().position(|cell| is_number(cell))?;
    let header = first.checked_sub(1).map(|above| &table.head[above].cells);
    let [from, to, weight] = [0, 1, weight].map(|column| match header {
        Some(titles) if titles.len() == top.len() && !titles[column].is_empty() => {
            titles[column].clone()
        }
        _ => (column + 1).to_string(),
    });
    let columns = field("columns").is(format!("from={from},to={to},probability={weight}"));
    (has_names || is_long).then(|| {
        Error::input(
            "this looks like an edge list, but no header names its `from` and `to` columns",
        )
        .at(&table.name)
        .with_help(format!("{columns} names them"))
    })
}

struct Reader<'a> {
    header: &'a Header,
    builder: ChainBuilder,
    decisions: Decisions,
    footnotes: Footnotes,
    /// The names with a `#` that a row starts with, and whether any row leads to them.
    hashed: indexmap::IndexMap<String, bool>,
}

/// The transitions, with their choices if they are those of a decision process.
pub fn read(
    mut table: Table,
    header: &Header,
    meaning: Meaning,
) -> Result<(ChainBuilder, Option<Decisions>)> {
    let name = table.name.clone();
    let mut builder = ChainBuilder::named(meaning);
    builder.is_called_rate = header.is_called_rate;
    let title = |&column: &usize| {
        header.titles.as_ref().map_or("reward".into(), |titles| titles[column].clone())
    };
    let decisions = Decisions::new(header.rewards.iter().map(title));
    let mut reader = Reader {
        header,
        builder,
        decisions,
        footnotes: Footnotes::default(),
        hashed: Default::default(),
    };
    table.preview(header.first_line, header.columns[2]);
    table.for_each_row(header.first_line, |line, numbers| reader.add_row(line, numbers))?;
    let Reader { mut builder, decisions, footnotes, hashed, .. } = reader;
    let is_comment = |(name, is_reached): &(&String, &bool)| {
        !**is_reached && (name.starts_with("# ") || builder.knows(&name[1..]))
    };
    if let Some((state, _)) = hashed.iter().find(is_comment) {
        return Err(Error::input(format!("{} may be a state, or start a comment", quote(state)))
            .at(name)
            .with_help("delete the row, or put an apostrophe before the state's name"));
    }
    builder.warnings.extend(footnotes.warning());
    let Some((_, is_named)) = header.action else { return Ok((builder, None)) };
    if is_named || decisions.are_real(&builder).map_err(|error| error.at(name))? {
        return Ok((builder, Some(decisions)));
    }
    decisions.forget(&mut builder);
    Ok((builder, None))
}

impl Reader<'_> {
    fn add_row(&mut self, line: Line, numbers: &mut Numbers) -> Result<()> {
        let [from, to, weight] = self.header.columns.map(|column| line.cell(column));
        if line.cells[0].starts_with('#') && !is_number(weight) && !self.builder.knows(from) {
            return Ok(());
        }
        let titles = self.header.titles.as_ref();
        if titles.is_some_and(|titles| line.repeats(titles)) {
            return Ok(());
        }
        let is_incomplete = from.is_empty() || to.is_empty() || weight.is_empty();
        let may_be_note = is_incomplete
            || (self.footnotes.have_begun() || line.is_marked_as_note()) && !is_number(weight);
        if may_be_note && self.is_note(line, [from, to]) {
            self.footnotes.add(line);
            return Ok(());
        }
        self.footnotes.forbid()?;
        if titles.is_some_and(|titles| line.cells.len() > titles.len()) {
            return Err(Error::input(format!("{} has more cells than the header", line.quoted()))
                .with_help(
                    "put quotes around a name or a decimal comma that holds the separator",
                ));
        }
        if is_incomplete {
            let row = line.quoted();
            return Err(Error::input(format!(
                "{row} lacks a from state, a to state or a probability"
            )));
        }
        if line.cells[0].starts_with('#') {
            self.hashed.entry(line.cells[0].into()).or_default();
        }
        if to.starts_with('#') {
            self.hashed.insert(to.into(), true);
        }
        let (weight, text) = numbers.weight(weight, self.builder.meaning).map_err(|error| {
            let is_mistaken = self.header.is_called_rate && self.builder.meaning != Meaning::Rates;
            if is_mistaken { error.with_help(rate_advice()) } else { error }
        })?;
        let [mut from, to] = [from, to].map(|cell| self.builder.state(unescape(cell)));
        if let Some((action, _)) = self.header.action {
            let mut reward = |&column: &usize| {
                let cell = Some(line.cell(column)).filter(|cell| !cell.is_empty())?;
                let wrong = || Error::input(format!("the reward {} is not a number", quote(cell)));
                let read = numbers.read(cell, false).and_then(|own| own.ok_or_else(wrong));
                let in_line = |error: Error| error.at(format_args!("line {}", line.number));
                read.map_err(|error| _ = self.decisions.fault.get_or_insert(in_line(error)))
                    .ok()
                    .map(|own| own.0)
            };
            let rewards = Vec::from_iter(self.header.rewards.iter().map(&mut reward));
            from = self.decisions.add(from, unescape(line.cell(action)), weight, &rewards);
        }
        self.builder.add(from, to, weight, &text)
    }

    fn is_note(&self, line: Line, ends: [&str; 2]) -> bool {
        let is_set_off = self.footnotes.have_begun()
            || line.looks_like_note()
            || super::totals::is_called_total(line.first());
        is_set_off && self.builder.has_edges() && !ends.iter().any(|name| self.builder.knows(name))
    }
}
