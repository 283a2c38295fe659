//! A file that a job will write.

use std::convert::Infallible;
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, LineWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::STANDARD_STREAM;
use super::atomic::{self, Draft};
use crate::text::printable;
use crate::{Error, ErrorKind, Result};

/// Extensions that tell a reader what a file holds. Others, such as `.txt` and `.out`, do not.
const PROMISING_EXTENSIONS: &str = "7z arrow bmp bz2 c cells cpp csv cu db doc docx dot eps \
    feather gif gv h5 htm html jani jpeg jpg json jsonl kiss kiss2 mat mc md mp4 mtx nm npy npz \
    ods odt parquet pdf pickle pkl pm png pptx prism ps py rds rle rs rule sbml sm so sqlite svg \
    tar tex tgz tif tiff toml tra tsv webp xls xlsb xlsm xlsx xml xz yaml yml zip zst";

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
            // A name that is too long shows here, and not in a temporary one.
            let draft = fs::exists(path).map_err(Error::from).and_then(|_| Draft::beside(path));
            draft.map_err(|error| error.at(output.name()))?;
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
        let Some(extension) = self.extension() else { return Ok(choices[0].1) };
        let found = choices.iter().find(|(known, _)| extension == *known);
        found.map(|&(_, choice)| choice).ok_or_else(|| {
            let known: Vec<_> = choices.iter().map(|(known, _)| format!(".{known}")).collect();
            Error::input(format!("the name must end in {}", known.join(" or "))).at(self.name())
        })
    }

    /// Fails if the name promises another format than those with these `extensions`.
    pub fn require(&self, extensions: &[&str]) -> Result<()> {
        let is_false = |extension: &String| {
            !extensions.contains(&extension.as_str())
                && PROMISING_EXTENSIONS.split_whitespace().any(|known| known == extension)
        };
        let Some(promised) = self.extension().filter(is_false) else { return Ok(()) };
        let known = Vec::from_iter(extensions.iter().map(|known| format!(".{known}")));
        Err(Error::input(format!("this output cannot be written as .{promised}"))
            .at(self.name())
            .with_help(format!("end its name in {}", known.join(" or "))))
    }

    /// Writes `contents`. If they fail, a file stays as it was.
    pub fn write<T>(&self, contents: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        self.write_so_far(|target| contents(target).map(Ok))
    }

    /// Writes what a job had done when `stop` ended it, under a name such as `a.partial.csv`.
    /// Returns `stop`, which now says what became of the file.
    #[must_use]
    pub fn write_part(
        &self,
        stop: Error,
        contents: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Error {
        match self.write_or_set_aside(|target| contents(target).map(|()| Err(stop.clone()))) {
            Ok(Err::<Infallible, _>(stop)) => stop,
            Err(error) => {
                let why = error.unspelled();
                stop.with_more_help(format_args!("{} was not saved: {why}", self.name()))
            }
        }
    }

    /// Writes `contents` while a job makes them. They return the job's outcome inside their own,
    /// and if the job has failed they are kept as [`Self::write_part`] keeps them.
    pub fn write_so_far<T>(
        &self,
        contents: impl FnOnce(&mut dyn Write) -> Result<Result<T>>,
    ) -> Result<T> {
        // A bad input that shows only now is not the output's fault.
        self.write_or_set_aside(contents).map_err(|error| match error.kind() {
            ErrorKind::System => error.at(self.name()),
            _ => error,
        })?
    }

    fn write_or_set_aside<T>(
        &self,
        contents: impl FnOnce(&mut dyn Write) -> Result<Result<T>>,
    ) -> Result<Result<T>> {
        let packed = |target: &mut dyn Write| self.pack(target, contents);
        if self.is_stream() {
            return self.stream(packed);
        }
        let draft = Draft::beside(&self.path)?;
        match draft.fill(packed)? {
            Ok(value) => draft.rename(&self.path).map(|()| Ok(value)),
            Err(stop) => {
                let path = self.path_for_part()?;
                draft.rename(&path)?;
                let saved = format!("the part that was done is in {}", path.display());
                Ok(Err(stop.with_more_help(saved)))
            }
        }
    }

    /// The first of `a.partial.csv`, `a.partial-2.csv` and so on that is free.
    fn path_for_part(&self) -> io::Result<PathBuf> {
        // A link may lead to another file system, and the draft is there.
        let whole = if self.path.is_symlink() {
            atomic::destination(&self.path)?
        } else {
            self.path.clone()
        };
        let unpacked = if self.is_compressed() { whole.with_extension("") } else { whole };
        let mut mark = String::from("partial");
        for number in 2.. {
            let mut path = unpacked.with_extension(mark);
            path.add_extension(unpacked.extension().unwrap_or_default());
            path.add_extension(if self.is_compressed() { "gz" } else { "" });
            if path.symlink_metadata().is_err() {
                return Ok(path);
            }
            mark = format!("partial-{number}");
        }
        unreachable!("a folder holds only so many files")
    }

    /// In lower case, and without any `.gz`.
    fn extension(&self) -> Option<String> {
        let unpacked =
            if self.is_compressed() { &self.path.with_extension("") } else { &self.path };
        Some(unpacked.extension()?.to_string_lossy().to_ascii_lowercase())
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
