//! A file that a job will write.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, LineWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::{STANDARD_STREAM, atomic};
use crate::text::printable;
use crate::{Error, ErrorKind, Result};

/// A file that is known to be writable. A name that ends in `.gz` is compressed.
#[derive(Clone, Debug)]
pub struct Output {
    path: PathBuf,
}

impl Output {
    /// Fails now, not after the job, if the file cannot be made.
    pub(super) fn new(path: &Path) -> Result<Self> {
        let output = Self { path: path.into() };
        let ends_as_folder = path.to_string_lossy().ends_with(std::path::is_separator);
        if !output.is_standard_output() && (path.is_dir() || ends_as_folder) {
            return Err(Error::input("it is a folder").at(output.name()));
        }
        if !output.is_stream() {
            atomic::destination(path)
                .and_then(|destination| {
                    // A name that is too long shows here, and not in a temporary one.
                    fs::exists(&destination)?;
                    atomic::temporary_beside(&destination)
                })
                .map_err(|error| Error::from(error).at(output.name()))?;
        }
        Ok(output)
    }

    /// What messages call it.
    pub fn name(&self) -> String {
        match self.is_standard_output() {
            true => "standard output".into(),
            false => self.path.display().to_string(),
        }
    }

    /// The choice whose extension the name has. A name without one, such as `-`, gets the first.
    pub fn choose<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let unpacked =
            if self.is_compressed() { self.path.with_extension("") } else { self.path.clone() };
        let Some(extension) = unpacked.extension() else { return Ok(choices[0].1) };
        let found = choices.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known));
        found.map(|&(_, choice)| choice).ok_or_else(|| {
            let known: Vec<_> = choices.iter().map(|(known, _)| format!(".{known}")).collect();
            Error::input(format!("the name must end in {}", known.join(" or "))).at(self.name())
        })
    }

    /// Writes `contents`. If they fail, a file stays as it was.
    pub fn write<T>(&self, contents: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        let packed = |target: &mut dyn Write| self.pack(target, contents);
        let written = if self.is_stream() {
            self.stream(packed)
        } else {
            atomic::replace(&self.path, packed)
        };
        // A bad input that shows only now is not the output's fault.
        written.map_err(|error| match error.kind() {
            ErrorKind::System => error.at(self.name()),
            _ => error,
        })
    }

    fn stream<T>(&self, contents: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        let stream: Box<dyn Write> = match self.is_standard_output() {
            true if io::stdout().is_terminal() => Box::new(LineWriter::new(Terminal)),
            true => Box::new(io::stdout()),
            false => Box::new(File::options().append(true).open(&self.path)?),
        };
        let mut buffered = BufWriter::new(stream);
        let value = contents(&mut buffered)?;
        buffered.flush()?;
        Ok(value)
    }

    fn pack<T>(
        &self,
        target: &mut dyn Write,
        contents: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        if !self.is_compressed() {
            return contents(target);
        }
        let mut encoder = BufWriter::new(GzEncoder::new(target, Compression::default()));
        let value = contents(&mut encoder)?;
        encoder.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?;
        Ok(value)
    }

    pub(super) fn is_standard_output(&self) -> bool {
        self.path == Path::new(STANDARD_STREAM)
    }

    /// A pipe or a device cannot be replaced, only written to.
    pub(super) fn is_stream(&self) -> bool {
        self.is_standard_output()
            || ["/dev/stdout", "/dev/stderr"].map(Path::new).contains(&&*self.path)
            || fs::metadata(&self.path).is_ok_and(|existing| !existing.is_file())
    }

    fn is_compressed(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
    }
}

/// Standard output where users' names could steer it.
struct Terminal;

impl Write for Terminal {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write_all(printable(&String::from_utf8_lossy(bytes)).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
