//! What a user says about a table.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::message::field;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result, lenient};

use super::cells::plain;

/// What a table does not show by itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option, into)]
#[non_exhaustive]
pub struct Layout {
    /// Columns by their titles or their numbers from 1, as in `from=old,to=new,probability=3`.
    ///
    /// An edge list has `from`, `to` and `probability` or `rate`; observations have `state`, `id` and
    /// `time`; and rewards `state` and `reward`. In that order the roles may be left out.
    /// A decision process also has `action` and perhaps `reward`. These and the roles of observations
    /// take `none` if no column has them, whatever the titles say.
    pub columns: Option<String>,
    /// `comma`, `semicolon`, `tab`, `bar`, `space`, or `none` for one cell a line.
    pub separator: Option<String>,
    /// The decimal mark: `point` or `comma`.
    pub decimal: Option<String>,
    /// The sheet of a workbook, by its name or its number from 1.
    #[serde(deserialize_with = "lenient::optional_text")]
    pub sheet: Option<String>,
    /// Whether the first row of observations holds titles.
    pub header: Option<bool>,
    /// The rows and columns that hold totals and are no states, as in `Sum,N`; or `none`.
    pub totals: Option<String>,
    /// Names that look alike, such as `Good` and `good`, are different states.
    pub distinct_names: bool,
}

impl Layout {
    /// The names in [`Self::totals`].
    pub(crate) fn totals(&self) -> impl Iterator<Item = &str> {
        let names = self.totals.iter().flat_map(|names| names.split(','));
        names.map(str::trim).filter(|&name| name != "none")
    }
}

const ALL_ROLES: [&str; 12] = [
    "from",
    "to",
    "action",
    "probability",
    "rate",
    "weight",
    "count",
    "p",
    "state",
    "id",
    "time",
    "reward",
];

/// For each of a reader's roles, the column that the user has named.
pub struct Roles<const N: usize> {
    named: [Option<String>; N],
    are_none: [bool; N],
}

impl<const N: usize> Roles<N> {
    /// Each of `roles` has some names. Those of other readers are passed over.
    pub fn new(layout: &Layout, roles: [&[&str]; N]) -> Result<Self> {
        let mut named = [const { None }; N];
        let items = layout.columns.iter().flat_map(|columns| columns.split(','));
        for (place, item) in items.enumerate() {
            let (role, column) = match item.split_once('=') {
                Some((role, column)) if ALL_ROLES.contains(&&*plain(role)) => {
                    (roles.iter().position(|names| names.contains(&&*plain(role))), column)
                }
                None if place < N => (Some(place), item),
                _ => {
                    return Err(Error::input(format!(
                        "{} does not take {}; its roles are {}",
                        field("columns"),
                        quote(item),
                        list(roles.iter().map(|names| names[0]))
                    )));
                }
            };
            if let Some(role) = role {
                named[role] = Some(column.trim().to_owned()).filter(|column| !column.is_empty());
            }
        }
        let are_none = named.each_mut().map(|name| name.take_if(|name| name == "none").is_some());
        Ok(Self { named, are_none })
    }

    /// Whether the user has said that no column has this role.
    pub fn is_none(&self, role: usize) -> bool {
        self.are_none[role]
    }

    pub fn any(&self) -> bool {
        self.named.iter().any(Option::is_some)
    }

    /// Whether they are all given by number, so that a table needs no header.
    pub fn are_numbers(&self) -> bool {
        self.any() && self.named.iter().flatten().all(|column| column.parse::<usize>().is_ok())
    }

    /// Where the named columns are, if `titles` has them all.
    pub fn find(&self, titles: &[&str]) -> Option<[Option<usize>; N]> {
        let mut columns = [None; N];
        for (column, name) in columns.iter_mut().zip(&self.named) {
            let Some(name) = name else { continue };
            let by_number = name.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            let exactly = || titles.iter().position(|title| title == name);
            let loosely = || titles.iter().position(|title| plain(title) == plain(name));
            let found = by_number.or_else(exactly).or_else(loosely);
            *column = Some(found.filter(|&column| column < titles.len())?);
        }
        Some(columns)
    }

    /// The columns as the user has named them.
    pub fn names(&self) -> Vec<&String> {
        self.named.iter().flatten().collect()
    }
}
