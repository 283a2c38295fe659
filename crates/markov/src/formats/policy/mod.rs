//! Policies as tables that people can read, edit and write.

mod follow;

use std::io::{Read, Write};

use statemill_runtime::files;
use statemill_runtime::{Error, Result};

use super::table::{Contents, Layout, Table, plain, unescape};
use crate::model::syntax::Kind;
use crate::space::{MAX_PLAN_ROWS, NameSet, Names, Plan, Space};

/// What to do in each state of a decision process.
///
/// It is a table with a column for each of a model's variables, or the column `state`, and then the
/// column `action`. If it has the column `step` too, the rows of the last step hold from then on.
///
/// ```
/// use statemill_markov::{Check, Reading, Source};
/// use statemill_runtime::{Context, Job};
///
/// let text = "mdp module m s : [0..2];
///     [wait] s=0 -> true;
///     [jump] s=0 -> 0.75 : (s'=1) + 0.25 : (s'=2);
/// endmodule";
/// let mut source = Source::read("gap.nm", text.as_bytes(), &Reading::new())?;
/// let job = Check::new("Pmax=? [ F s=1 ]").with_policy(true);
/// let policy = job.run(&Context::new(), &source)?.answer.remove(0).policy.unwrap();
/// assert_eq!(Vec::from_iter(policy.rows().next().unwrap()), ["0", "jump"]);
///
/// source.set_policy(policy);
/// let followed = Check::new("P=? [ F s=1 ]").run(&Context::new(), &source)?.answer.remove(0);
/// assert_eq!(followed.value.unwrap().to_f64(), 0.75);
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    /// What messages call it.
    name: String,
    titles: Vec<String>,
    texts: NameSet,
    /// Row after row, as places in `texts`.
    cells: Vec<u32>,
    /// The line of each row, if it was read.
    lines: Vec<u64>,
}

/// The title of a column that is no variable, which gives way to one that is.
fn free_title(title: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut title = title.to_owned();
    while is_taken(&title) {
        title.push('_');
    }
    title
}

impl Policy {
    /// Reads a table, as text or in a workbook. Messages call it `name`.
    pub fn read(name: &str, source: impl Read) -> Result<Self> {
        let layout = Layout::default();
        let is_header =
            |cells: &[&str]| cells.len() > 1 && cells.iter().any(|cell| plain(cell) == "action");
        let table = Table::open(Contents::open(name, source, &layout)?, &layout, false, is_header)?;
        let Some(header) = table.top().iter().find(|row| is_header(&row.cells())) else {
            let error = Error::input("a policy needs a header with the column `action`").at(name);
            return Err(error
                .with_help("the others are `state` or a model's variables, and perhaps `step`"));
        };
        let (titles, first) = (header.cells.clone(), header.line + 1);
        let mut policy = Self { name: name.into(), titles, ..Self::default() };
        table.for_each_row(first, |line, _| {
            if line.repeats(&policy.titles) || line.cells[0].starts_with('#') {
                return Ok(());
            }
            if line.cells.len() > policy.titles.len() {
                return Err(Error::input(format!(
                    "{} has more cells than the header",
                    line.quoted()
                )));
            }
            if policy.lines.len() as u64 == MAX_PLAN_ROWS {
                return Err(Error::limit(format!("a policy has at most {MAX_PLAN_ROWS} rows")));
            }
            (0..policy.titles.len()).for_each(|column| policy.push(unescape(line.cell(column))));
            policy.lines.push(line.number);
            Ok(())
        })?;
        Ok(policy)
    }

    /// That of a `plan` for `space`. If it `counts_steps`, it has a column for them.
    pub(crate) fn of(space: &Space, plan: &Plan, counts_steps: bool) -> Self {
        let variables = if let Names::Valuations(variables, _) = &*space.names {
            Some(variables)
        } else {
            None
        };
        let mut titles =
            variables.map_or(vec!["state".into()], |all| Vec::from_iter(all.keys().cloned()));
        let free =
            |title| free_title(title, |title| variables.is_some_and(|all| all.contains_key(title)));
        titles.extend(counts_steps.then(|| free("step")).into_iter().chain([free("action")]));
        let mut policy = Self { name: "the policy".into(), titles, ..Self::default() };
        let actions = space.actions.as_ref().expect("a process has actions");
        for state in space.graph().states() {
            let (rows, start) = (space.graph().rows(state), policy.cells.len());
            let labels = actions.labels(rows.clone());
            match variables {
                None => policy.push(&space.name(state)),
                Some(variables) => {
                    for (variable, value) in
                        variables.values().zip(variables.unpack(space.names.valuation(state)))
                    {
                        policy.push(&if variable.kind == Kind::Bool {
                            (value == 1).to_string()
                        } else {
                            value.to_string()
                        });
                    }
                }
            }
            let own = start..policy.cells.len();
            // With no step to take, any row will do.
            for step in 0..plan.len().max(1) {
                if step > 0 {
                    policy.cells.extend_from_within(own.clone());
                }
                if counts_steps {
                    policy.push(&step.to_string());
                }
                policy.push(
                    &labels
                        [plan.get(step).map_or(0, |own| own[state as usize] as usize - rows.start)],
                );
            }
        }
        policy
    }

    fn push(&mut self, text: &str) {
        let place =
            self.texts.get_index_of(text).unwrap_or_else(|| self.texts.insert_full(text.into()).0);
        self.cells.push(place as u32);
    }

    /// The titles of its columns.
    pub fn titles(&self) -> &[String] {
        &self.titles
    }

    /// The cells of each row.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = impl Iterator<Item = &str>> {
        self.cells
            .chunks(self.titles.len())
            .map(|row| row.iter().map(|&cell| &*self.texts[cell as usize]))
    }

    /// The different texts in its cells, and row after row the place of each cell among them.
    #[doc(hidden)]
    pub fn coded(&self) -> (impl Iterator<Item = &str>, &[u32]) {
        (self.texts.iter().map(AsRef::as_ref), &self.cells)
    }

    /// Writes it as CSV.
    pub fn write_csv(&self, target: impl Write) -> Result<()> {
        let mut table = files::Table::new(target, &self.titles)?;
        self.rows().try_for_each(|row| table.row_of(row))?;
        table.finish()
    }
}
