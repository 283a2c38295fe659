//! Answers as tables and plots, which the command and Python save alike.

#![allow(missing_docs, reason = "only the two front ends use it")]

pub mod chart;
pub mod life;
pub mod markov;
pub mod matrix;
pub mod numbers;
pub mod soups;
mod style;
pub mod sweep;
pub mod sync;

use std::io::Write;
use std::path::{Path, PathBuf};

use statemill_runtime::files::{Files, Output};

use self::chart::{Chart, Format, Size};
use crate::{Error, Result};

/// An answer that may have a table, a plot and a page.
pub trait Exhibit {
    fn write_csv(&self, _: &mut dyn Write) -> Result<()> {
        Err(Error::input("this job has no table to save"))
    }

    fn chart(&self) -> Result<Chart> {
        Err(Error::input("this job has no plot to save"))
    }

    fn write_html(&self, _: &mut dyn Write) -> Result<()> {
        Err(Error::input("this job has no page to save"))
    }

    fn write_rle(&self, _: &mut dyn Write) -> Result<()> {
        Err(Error::input("this job has no patterns to save"))
    }
}

/// What a file shows of an answer.
#[derive(Clone, Copy)]
pub enum Form {
    Table,
    Plot(Format),
    Page,
    Patterns,
}

/// The forms that a flag offers, by the extensions that choose them.
pub type Forms = [(&'static str, Form)];
pub const TABLE_OR_PLOT: &Forms =
    &[("csv", Form::Table), ("svg", Form::Plot(Format::Svg)), ("png", Form::Plot(Format::Png))];
pub const TABLE_OR_PAGE: &Forms =
    &[("csv", Form::Table), ("html", Form::Page), ("htm", Form::Page)];

/// Where a job's tables, plots and pages are to go. They are claimed before the job, so that it
/// fails at once if any could not be saved.
#[derive(Default)]
pub struct Exhibits {
    pub files: Vec<(Output, Form)>,
    pub size: Size,
}

impl Exhibits {
    pub fn new(files: &Files, csv: Option<&Path>, plot: Option<&Path>) -> Result<Self> {
        let csv = files.optional_output(csv, &["csv"])?.map(|csv| (csv, Form::Table));
        let plot = Vec::from_iter(plot.map(PathBuf::from));
        let mut exhibits = Self::by_name(files, &plot, &TABLE_OR_PLOT[1..])?;
        exhibits.files.splice(..0, csv);
        Ok(exhibits)
    }

    pub fn by_name(files: &Files, paths: &[PathBuf], forms: &Forms) -> Result<Self> {
        let claimed = paths.iter().map(|path| files.output_by_name(path, forms, |_| false));
        Ok(Self { files: claimed.collect::<Result<_>>()?, size: Size::default() })
    }

    pub fn has_plot(&self) -> bool {
        self.files.iter().any(|(_, form)| matches!(form, Form::Plot(_)))
    }

    pub fn any(&self) -> bool {
        !self.files.is_empty()
    }

    /// Saves all, even if one fails.
    pub fn save(&self, answer: &dyn Exhibit) -> Result<()> {
        self.save_after(Ok(()), answer)
    }

    /// Saves all after a job with this `outcome`. If the job stopped early, `answer` is only a
    /// part, which goes into files of its own that the error names.
    pub fn save_after(&self, outcome: Result<()>, answer: &dyn Exhibit) -> Result<()> {
        let write = |form, target: &mut dyn Write| match form {
            Form::Table => answer.write_csv(target),
            Form::Plot(format) => answer.chart()?.write(format, self.size, target),
            Form::Page => answer.write_html(target),
            Form::Patterns => answer.write_rle(target),
        };
        let files = self.files.iter();
        let Err(stop) = outcome else {
            let saved = files.map(|(output, form)| output.write(|target| write(*form, target)));
            return saved.fold(Ok(()), Result::and);
        };
        Err(files.fold(stop, |stop, (output, form)| output.write_part(stop, |to| write(*form, to))))
    }
}
