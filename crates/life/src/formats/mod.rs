//! Pattern files.

mod macrocell;
mod plaintext;
mod preamble;
mod rle;

use std::io::{self, BufWriter, Read, Write};

use statemill_runtime::text::Text;
use statemill_runtime::{Error, Result};

use self::preamble::Body;
use crate::cells::{Cells, MAX_COORDINATE};
use crate::pattern::{Header, Pattern};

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

pub fn read(name: &str, source: impl Read) -> Result<Pattern> {
    let mut text = Text::new(name, source);
    let pattern = read_text(&mut text)?;
    // The checksum of gzip comes last.
    io::copy(&mut text, &mut io::sink())?;
    Ok(pattern)
}

fn read_text(text: &mut Text) -> Result<Pattern> {
    let mut header = Header::new(text.name());
    let store = match preamble::read(text, &mut header)? {
        Body::Rle => rle::read(text, &mut header)?,
        Body::Macrocell => macrocell::read(text, &mut header)?,
        Body::Rows(corner) => plaintext::read_rows(text, &mut header, corner)?,
        Body::Points => plaintext::read_points(text, &mut header)?,
    };
    let cells = Cells { store, origin: header.corner.unwrap_or([0; 2]) };
    let corners = cells.bounds().into_iter().flat_map(|bounds| [bounds.first(), bounds.last()]);
    if corners.flatten().any(|coordinate| coordinate.abs() > MAX_COORDINATE) {
        return Err(Error::input(too_far()).at(text.name()));
    }
    Ok(Pattern { cells, header })
}

fn too_far() -> String {
    format!("no cell may lie further than 2^{} from the origin", MAX_COORDINATE.ilog2())
}

pub fn write(pattern: &Pattern, format: Format, target: impl Write) -> Result<()> {
    let mut rule = pattern.header.rule.clone()?.unwrap_or_default();
    rule.topology = pattern.header.topology.clone()?;
    // A file without a position means the one that its grid gives it.
    let (cells, _) = rule
        .topology
        .map_or(Ok((pattern.cells.clone(), None)), |grid| pattern.place(grid, true))?;
    let has_states = rule.states() > 2 || cells.highest_state() > 1;
    let contents =
        Contents { cells, rule: rule.to_string(), generation: pattern.generation(), has_states };
    let mut target = BufWriter::new(target);
    match format {
        Format::Rle => rle::write(&contents, &mut target),
        Format::Macrocell => macrocell::write(&contents, &mut target),
        Format::Plaintext => plaintext::write(&contents, &mut target),
    }?;
    Ok(target.flush()?)
}

/// What goes into a file.
struct Contents {
    cells: Cells,
    rule: String,
    generation: u128,
    /// Whether cells need more than "dead" and "alive".
    has_states: bool,
}
