//! The files that chains are read from and written to.

pub mod builder;
pub mod decisions;
mod dot;
mod edge_list;
mod explicit;
mod jani;
mod market;
mod matrix;
pub mod observations;
pub mod policy;
pub mod prism;
mod rewards;
mod sbml;
pub mod spellings;
pub mod table;
mod totals;
mod translation;

use std::io::Read;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::message::field;
use statemill_runtime::{Error, Result, lenient};

use self::builder::{ChainBuilder, Meaning};
use self::decisions::Decisions;
pub use self::table::Layout;
use self::table::{Contents, Table};
use crate::model::syntax::{ModelSyntax, Time};
use crate::space::{Space, State};

/// How to make a chain of a file.
#[derive(Clone, Debug, Default, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Reading {
    /// Scale every row to sum to 1, however far off it is.
    pub normalize: bool,
    /// Take a matrix's columns as the sources.
    pub transpose: bool,
    /// The numbers are rates in continuous time. A matrix may have a generator's diagonal.
    pub rates: bool,
    /// What a table does not show by itself.
    pub layout: Layout,
    /// Names and values for the open constants of a PRISM model and its properties.
    pub constants: Vec<(String, String)>,
    /// The bytes that a PRISM model's states and transitions may take. By default, half of what is free.
    #[serde(deserialize_with = "lenient::optional_bytes")]
    pub max_memory: Option<u64>,
}

impl Reading {
    /// Takes the file as it is.
    pub fn new() -> Self {
        Self::default()
    }

    /// The chain of a table, without its totals.
    fn finish(&self, mut builder: ChainBuilder) -> Result<Space> {
        let totals = self.layout.totals.as_ref().map(|_| Vec::from_iter(self.layout.totals()));
        builder.remove_totals(totals.as_deref())?;
        if let Some(names) = builder.listed_names().filter(|_| !self.layout.distinct_names) {
            spellings::check(names)?;
        }
        builder.finish(self.transpose)
    }

    fn finish_process(&self, builder: ChainBuilder, decisions: Decisions) -> Result<Space> {
        if self.transpose {
            return Err(Error::input(format!(
                "a decision process cannot go with {}",
                field("transpose").on()
            )));
        }
        decisions.finish(builder, self.layout.distinct_names)
    }

    fn meaning(&self) -> Result<Meaning> {
        match (self.rates, self.normalize) {
            (false, false) => Ok(Meaning::Probabilities),
            (false, true) => Ok(Meaning::Weights),
            (true, false) => Ok(Meaning::Rates),
            (true, true) => Err(Error::input(format!(
                "rates that are scaled make another chain, so {} excludes {}",
                field("rates").on(),
                field("normalize").on()
            ))),
        }
    }
}

/// What a file holds.
#[derive(Clone, Debug)]
pub enum Found {
    Space(Box<Space>),
    Model(std::sync::Arc<ModelSyntax>),
}

/// A language of models.
struct Language {
    /// Whether a file is in it, by its name and its start.
    is_model: fn(&str, &str) -> bool,
    /// From a file's text and its name.
    parse: fn(&str, &str) -> Result<ModelSyntax>,
    max_length: usize,
}

/// The remarks in the others may look like PRISM's language, so it comes last.
const LANGUAGES: [Language; 3] = [
    Language {
        is_model: jani::is_model,
        parse: jani::parse_model,
        max_length: translation::MAX_LENGTH,
    },
    Language {
        is_model: sbml::is_model,
        parse: sbml::parse_model,
        max_length: translation::MAX_LENGTH,
    },
    Language {
        is_model: prism::is_model,
        parse: prism::parse_model,
        max_length: prism::MAX_LENGTH,
    },
];

/// Whether `name` ends in `extension`, before any `.gz`.
pub fn has_extension(name: &str, extension: &str) -> bool {
    name.to_lowercase().trim_end_matches(".gz").ends_with(&format!(".{extension}"))
}

/// Reads the file that messages call `name`. Its contents tell its format.
pub fn read(name: &str, source: impl Read, reading: &Reading) -> Result<Found> {
    let meaning = reading.meaning()?;
    let mut contents = Contents::open(name, source, &reading.layout)?;
    let start = String::from_utf8_lossy(contents.text.lookahead()?).into_owned();
    let is_table = contents.is_workbook || reading.layout.columns.is_some();
    let language =
        LANGUAGES.iter().find(|own| !contents.is_workbook && (own.is_model)(name, &start));
    let builder = if let Some(language) = language {
        let syntax = (language.parse)(&contents.text.read_to_string(language.max_length)?, name)?;
        if reading.rates && syntax.time == Time::Discrete {
            let rates = field("rates").on();
            let kind = if syntax.is_process { "an mdp" } else { "a dtmc" };
            return Err(
                Error::input(format!("this is {kind}, so {rates} does not fit it")).at(name)
            );
        }
        return Ok(Found::Model(syntax.into()));
    } else if market::is_market(&start) {
        market::read(contents.text, meaning)?
    } else if !is_table && explicit::is_transitions(name, &start) {
        return Ok(Found::Space(explicit::read(contents.text, reading)?.into()));
    } else {
        let columns = edge_list::Columns::new(&reading.layout, meaning)?;
        let table =
            Table::open(contents, &reading.layout, true, |row| columns.find(row).is_some())?;
        match columns.locate(&table)? {
            Some(header) => match edge_list::read(table, &header, meaning)? {
                (builder, None) => builder,
                (builder, Some(decisions)) => {
                    let space = reading.finish_process(builder, decisions);
                    return Ok(Found::Space(space.map_err(|error| error.at(name))?.into()));
                }
            },
            None => {
                let doubt = edge_list::unknown_titles(&table);
                matrix::read(table, meaning, &reading.layout)
                    .map_err(|error| doubt.unwrap_or(error))?
            }
        }
    };
    Ok(Found::Space(reading.finish(builder).map_err(|error| error.at(name))?.into()))
}

impl Reading {
    pub(crate) fn of_entries(
        &self,
        states: usize,
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Result<Space> {
        let mut builder = ChainBuilder::numbered(self.meaning()?, 0, states as u128)?;
        for (row, column, weight) in entries {
            check_entry([row, column], [states; 2])?;
            builder.add_number(row as State, column as State, weight, "")?;
        }
        builder.is_matrix = true;
        self.finish(builder)
    }

    pub(crate) fn of_actions(
        &self,
        states: usize,
        entries: impl IntoIterator<Item = (usize, usize, usize, f64, f64)>,
    ) -> Result<Space> {
        let mut builder = ChainBuilder::numbered(self.meaning()?, 0, states as u128)?;
        let mut decisions = Decisions::new(["reward".into()]);
        for (from, action, to, weight, reward) in entries {
            check_entry([from, to], [states; 2])?;
            let described = || format!("{weight} from {from} to {to} with the action {action}");
            let weight = Meaning::Weights.admit(weight, described)?;
            let choice = decisions.add(from as State, &action.to_string(), weight, &[Some(reward)]);
            builder.add(choice, to as State, weight, "")?;
        }
        self.finish_process(builder, decisions)
    }

    pub(crate) fn of_labelled_entries<'a>(
        &self,
        rows: &[&str],
        columns: &[&str],
        entries: impl IntoIterator<Item = (usize, usize, f64, &'a str)>,
    ) -> Result<Space> {
        let mut builder = ChainBuilder::named(self.meaning()?);
        let [sources, targets] = matrix::name_states(&mut builder, rows, columns, &self.layout)?;
        for (row, column, weight, text) in entries {
            check_entry([row, column], [sources.len(), targets.len()])?;
            builder.add_number(sources[row], targets[column], weight, text)?;
        }
        builder.is_matrix = true;
        self.finish(builder)
    }
}

fn check_entry([row, column]: [usize; 2], [rows, columns]: [usize; 2]) -> Result<()> {
    if row >= rows || column >= columns {
        return Err(Error::input(format!(
            "entry ({row}, {column}) is outside a matrix of {rows} by {columns}"
        )));
    }
    Ok(())
}
