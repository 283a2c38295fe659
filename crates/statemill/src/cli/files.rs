//! Opening users' files, and replacing them whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

use super::plot::{self, Chart};
use super::session::{Describe, Session};
use super::signals::chores;
use crate::{Error, Result};

/// What messages call the file at `path`, and its contents. `-` is standard input.
pub fn open(session: &Session, path: &Path) -> Result<(String, Box<dyn Read>)> {
    if let Some(bytes) = session.given_file(path) {
        return Ok((path.display().to_string(), Box::new(io::Cursor::new(bytes))));
    }
    if path == Path::new("-") {
        return Ok(("standard input".into(), Box::new(io::stdin().lock())));
    }
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| Error::from(error).at(&name))?;
    Ok((name, Box::new(file)))
}

/// A file to be written once the job is done. A name that ends in `.gz` is compressed.
pub struct Output {
    path: PathBuf,
}

impl Output {
    /// Fails now, not after the job, if the file cannot be made.
    pub fn new(path: PathBuf) -> Result<Self> {
        let output = Self { path };
        if output.path.is_dir() {
            return Err(Error::input("it is a folder").at(output.path.display()));
        }
        if !output.is_stream() {
            output.temporary().map_err(|error| Error::from(error).at(output.path.display()))?;
        }
        Ok(output)
    }

    /// The choice whose extension the name has. A name without one, such as a pipe's, gets the first.
    pub fn choose<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let unpacked =
            if self.is_compressed() { self.path.with_extension("") } else { self.path.clone() };
        let Some(extension) = unpacked.extension() else { return Ok(choices[0].1) };
        let found = choices.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known));
        found.map(|&(_, choice)| choice).ok_or_else(|| {
            let known: Vec<_> = choices.iter().map(|(known, _)| format!(".{known}")).collect();
            Error::input(format!("the name must end in {}", known.join(" or ")))
                .at(self.path.display())
        })
    }

    pub fn write(&self, contents: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let written = if self.is_stream() {
            File::options()
                .append(true)
                .open(&self.path)
                .map_err(Error::from)
                .and_then(|file| self.fill(&file, contents))
        } else {
            self.replace(contents)
        };
        written.map_err(|error| error.at(self.path.display()))
    }

    fn replace(&self, contents: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let (temporary, target) = self.temporary()?;
        chores().temporary_files.push(temporary.path().into());
        if let Ok(existing) = fs::metadata(&target) {
            temporary.as_file().set_permissions(existing.permissions())?;
        }
        self.fill(temporary.as_file(), contents)?;
        temporary.as_file().sync_all()?;
        temporary.persist(target).map(drop).map_err(|failure| failure.error.into())
    }

    fn fill(&self, file: &File, contents: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let mut buffered = BufWriter::new(file);
        if self.is_compressed() {
            let mut encoder = GzEncoder::new(&mut buffered, Compression::default());
            contents(&mut encoder)?;
            encoder.finish()?;
        } else {
            contents(&mut buffered)?;
        }
        Ok(buffered.flush()?)
    }

    /// An empty file beside the one that the path leads to, and that one's own path.
    fn temporary(&self) -> io::Result<(NamedTempFile, PathBuf)> {
        let target = self.path.canonicalize().or_else(|_| std::path::absolute(&self.path))?;
        let create = |path: &Path| File::create_new(path);
        let temporary = tempfile::Builder::new()
            .prefix(".statemill-")
            .make_in(target.parent().unwrap_or(&target), create)?;
        Ok((temporary, target))
    }

    /// A pipe or a device cannot be replaced, only written to.
    fn is_stream(&self) -> bool {
        self.path.starts_with("/dev/stdout")
            || fs::metadata(&self.path).is_ok_and(|existing| !existing.is_file())
    }

    fn is_compressed(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
    }
}

/// The files of `--csv` and `--plot`.
pub struct Exhibits {
    csv: Option<Output>,
    plot: Option<(Output, plot::Format)>,
}

impl Exhibits {
    pub fn new(csv: Option<PathBuf>, plot: Option<PathBuf>) -> Result<Self> {
        let with_format = |path| {
            Output::new(path)
                .and_then(|output| output.choose(&plot::FORMATS).map(|format| (output, format)))
        };
        Ok(Self {
            csv: csv.map(Output::new).transpose()?,
            plot: plot.map(with_format).transpose()?,
        })
    }

    pub fn any(&self) -> bool {
        self.csv.is_some() || self.plot.is_some()
    }

    pub fn save_answer(&self, answer: &impl Describe) -> Result<()> {
        self.save(|target| answer.write_csv(target), || answer.chart())
    }

    pub fn save(
        &self,
        table: impl FnOnce(&mut dyn Write) -> Result<()>,
        chart: impl FnOnce() -> Result<Chart>,
    ) -> Result<()> {
        self.csv.as_ref().map_or(Ok(()), |csv| csv.write(table))?;
        self.plot
            .as_ref()
            .map_or(Ok(()), |(plot, format)| plot.write(|target| chart()?.write(*format, target)))
    }
}
