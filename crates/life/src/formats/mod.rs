//! Pattern files.

mod archive;
mod attached;
mod macrocell;
mod mcell;
mod notes;
pub mod packed;
mod plaintext;
mod preamble;
mod rle;
mod separators;
pub mod several;
mod titles;

use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use statemill_runtime::files::Files;
use statemill_runtime::text::Text;
use statemill_runtime::{Error, Result};

use self::preamble::Body;
use crate::cells::{Cells, Store};
use crate::pattern::{Header, Note, Pattern, too_far};

/// A format that patterns can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Run-length encoding, with Golly's line for the position and generation.
    Rle,
    /// Golly's quadtree, which suits huge and regular patterns.
    Macrocell,
    /// A picture in `.` and `O`, for rules with two states.
    Plaintext,
}

impl Format {
    /// The one that holds `cells` best.
    pub(crate) fn suiting(cells: &Cells) -> Self {
        if matches!(cells.store, Store::Tree(_)) { Self::Macrocell } else { Self::Rle }
    }

    /// Fails if cells that may be in `states` states, in a rectangle of `size`, cannot be written.
    pub(crate) fn check_fit(self, states: usize, size: [u128; 2]) -> Result<()> {
        if self == Self::Plaintext { plaintext::check_fit(states, size) } else { Ok(()) }
    }
}

impl Pattern {
    /// Reads RLE, macrocell, plaintext, MCell, Life 1.05 or Life 1.06, gzipped or not, or a
    /// zip file with one such pattern and its rule.
    ///
    /// The contents decide the format. Messages call the file `name`, and a rule file is sought
    /// beside it.
    pub fn read(name: &str, mut source: impl Read) -> Result<Self> {
        let mut start = Vec::new();
        let signature = (&mut source).take(archive::SIGNATURE.len() as u64).read_to_end(&mut start);
        signature.map_err(|error| Error::from(error).at(name))?;
        let source: &mut dyn Read = &mut start.as_slice().chain(source);
        if start == archive::SIGNATURE {
            return archive::read(name, source, None);
        }
        read_text(&mut Text::new(name, source), Header::new(name))
    }

    /// Reads the input at `path`. No output may replace it if that would lose a part of it.
    #[doc(hidden)]
    pub fn open(files: &Files, path: &Path) -> Result<Self> {
        let (path, member) = archive::split(path).map_or((path, None), |(zip, it)| (zip, Some(it)));
        let (name, source) = files.open(path)?;
        let pattern = match member {
            Some(member) => archive::read(&name, source, Some(&member))?,
            None => Self::read(&name, source)?,
        };
        if pattern.header.has_more {
            files.input_with_more(path)?;
        }
        Ok(pattern)
    }

    /// Writes the cells with their position, generation and rule, and the comments of their file.
    ///
    /// A rule from a rule file is written whole, so that the pattern needs no other file.
    pub fn write(&self, format: Format, target: impl Write) -> Result<()> {
        write(self, format, true, target)
    }

    /// The text by which a checkpoint knows these cells. It must never change.
    pub(crate) fn identifying_text(&self) -> Result<Vec<u8>> {
        let bare = Self { cells: self.cells.clone(), header: Header::new("") };
        let mut text = Vec::new();
        write(&bare, Format::suiting(&bare.cells), false, &mut text)?;
        Ok(text)
    }
}

fn read_text(text: &mut Text, mut header: Header) -> Result<Pattern> {
    let body = preamble::read(text, &mut header)?;
    let pattern = read_body(text, header, body)?;
    // A checksum comes last.
    io::copy(text, &mut io::sink())?;
    Ok(pattern)
}

fn read_body(text: &mut Text, mut header: Header, body: Body) -> Result<Pattern> {
    let store = match body {
        Body::Rle => rle::read(text, &mut header)?,
        Body::Macrocell => macrocell::read(text, &mut header)?,
        Body::MCell => mcell::read(text, &mut header)?,
        Body::Rows(corner) => plaintext::read_rows(text, &mut header, corner)?,
        Body::Points => plaintext::read_points(text, &mut header)?,
    };
    attached::settle(&mut header);
    let cells = Cells { store, origin: header.corner.unwrap_or([0; 2]) };
    if cells.is_too_far() {
        return Err(Error::limit(too_far()).at(text.name()));
    }
    Ok(Pattern { cells, header })
}

fn write(
    pattern: &Pattern,
    format: Format,
    counts_squares: bool,
    target: impl Write,
) -> Result<()> {
    let rule = pattern.rule()?;
    let cells = pattern.cells_on_own_grid()?;
    let has_states = rule.states() > 2 || cells.highest_state() > 1;
    let contents = Contents {
        cells,
        rule: rule.to_string(),
        rule_file: rule.file.as_ref().map_or("", |file| &file.text),
        generation: pattern.generation(),
        has_states,
        notes: &pattern.header.notes,
    };
    let mut target = BufWriter::new(target);
    match format {
        Format::Rle => rle::write(&contents, &mut target),
        Format::Macrocell => macrocell::write(&contents, counts_squares, &mut target),
        Format::Plaintext => plaintext::write(&contents, &mut target),
    }?;
    Ok(target.flush()?)
}

/// What goes into a file.
struct Contents<'a> {
    cells: Cells,
    rule: String,
    /// Empty if the rule needs none.
    rule_file: &'a str,
    generation: u128,
    /// Whether cells need more than "dead" and "alive".
    has_states: bool,
    notes: &'a [Note],
}
