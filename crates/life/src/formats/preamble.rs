//! The lines above a pattern's cells, and the format that those cells are in.

use statemill_runtime::message::field;
use statemill_runtime::text::{LOOKAHEAD, Position, Text, quote};
use statemill_runtime::{Error, Result};

use super::notes::labelled_rule;
use super::titles::{Title, is_rle_header};
use super::{attached, notes};
use crate::cells::MAX_COORDINATE;
use crate::pattern::{Declared, Header, too_far};
use crate::rule::Rule;
use crate::rule::file::Sections;
use crate::topology::Topology;

/// With more lines than this that are neither comments nor cells, the file is something else.
const MAX_TITLE_LINES: usize = 100;
const CODE_TAG: &[u8] = b"[code]";
const FORMATS: &str = "statemill reads RLE, macrocell, plaintext, MCell, Life 1.05 and Life 1.06";

pub enum Body {
    Rle,
    Macrocell,
    MCell,
    /// Plaintext or Life 1.05, from this corner on.
    Rows([i128; 2]),
    /// Life 1.06.
    Points,
}

impl Body {
    /// What people write such cells with, rightly or not.
    fn symbols(&self) -> &'static str {
        match self {
            Self::Rle => "0123456789bo.$ABCDEFGHIJKLMNOPQRSTUVWX",
            Self::Rows(_) => ".oO*xX01-_■□",
            Self::Points => "0123456789-,;.()",
            Self::Macrocell | Self::MCell => "",
        }
    }
}

/// What a comment says about where the cells lie.
pub enum Placement {
    /// The corner of the whole pattern.
    Whole([i128; 2]),
    /// The corner of the rows that follow.
    Block([i128; 2]),
}

/// Reads up to the first line of cells, or to the header of an RLE file.
pub fn read(text: &mut Text, header: &mut Header) -> Result<Body> {
    let mut titles = Vec::<Title>::new();
    let mut block = None;
    let mut is_life_file = false;
    while text.peek()?.is_some() && titles.len() <= MAX_TITLE_LINES {
        // Forums put this tag in front of what people post.
        if text
            .lookahead()?
            .get(..CODE_TAG.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(CODE_TAG))
        {
            CODE_TAG.iter().for_each(|_| text.advance());
        }
        let position = text.position();
        let whole_line = text.rest_of_line()?;
        let line = whole_line.trim().to_ascii_lowercase();
        is_life_file |= line.starts_with("#life 1.0");
        if line.starts_with("#mcell") {
            return Ok(Body::MCell);
        } else if Sections::start_at(&whole_line) {
            return Err(text
                .error_at(position, "a rule starts here, before any pattern")
                .with_help(format!(
                    "give a rule file with {}, or put it after the `!` of RLE",
                    field("rule")
                )));
        } else if line.starts_with("[m2]") {
            return text.skip_line().map(|()| Body::Macrocell);
        } else if line.is_empty() || line.starts_with(['#', '!']) {
            match comment(text, header)? {
                Some(Placement::Whole(corner)) => header.corner = Some(corner),
                Some(Placement::Block(corner)) => block = Some(corner),
                None => {}
            }
            // Blank rows at the top of a block are part of it.
            if let Some([_, y]) = block.as_mut().filter(|_| line.is_empty()) {
                *y += 1;
            }
            continue;
        } else if let Some(rule) = labelled_rule(&whole_line) {
            declare_rule(text, position.line, header, rule);
            text.skip_line()?;
            continue;
        }
        let is_title = !is_rle_header(&line)
            && !line.contains('$')
            && !line.ends_with("o!")
            && rle_header_follows(text)?;
        match body_of(whole_line.trim(), block).filter(|_| !is_title) {
            Some(body) => {
                // A header says where the cells start.
                let symbols = if is_rle_header(&line) { "" } else { body.symbols() };
                titles.into_iter().try_for_each(|title| title.keep(text, header, symbols))?;
                if matches!(body, Body::Rows(_)) && block.is_some() {
                    header.corner.get_or_insert([0; 2]);
                }
                return Ok(body);
            }
            None => titles.push(Title { position, line: whole_line.trim().into() }),
        }
        text.skip_line()?;
    }
    refuse_hash_rows(text, header, false)?;
    match titles.first() {
        None if is_life_file => Ok(Body::Points),
        None => Err(Error::input("there is no pattern in it").at(text.name()).with_help(FORMATS)),
        Some(Title { position, line }) => Err(text
            .error_at(*position, format!("{} does not start a pattern", quote(line)))
            .with_help(FORMATS)),
    }
}

/// Fails if the comments of a drawing may be its cells. Beside other cells, `####` is a ruler.
pub fn refuse_hash_rows(text: &Text, header: &Header, has_cells: bool) -> Result<()> {
    let Declared { hash_row, dotted_hash_row, .. } = header.declared;
    let Some(line) = (if has_cells { dotted_hash_row } else { hash_row }) else { return Ok(()) };
    let why = "its cells seem to be drawn with `#`, which starts a comment";
    Err(text.error_at(Position { line, column: 1 }, why).with_help("draw live cells with O or *"))
}

fn body_of(line: &str, block: Option<[i128; 2]>) -> Option<Body> {
    let only = |allowed: &str| line.chars().all(|c| allowed.contains(c));
    let is_runs = line.contains('$')
        || (only("0123456789bo \t") && line.contains(['b', 'o']))
        || (line.ends_with('!')
            && !line.contains(|c: char| c.is_ascii_lowercase() && !"bopqrstuvwxy".contains(c)))
        || (line.starts_with(|c: char| c == '.' || c.is_ascii_digit())
            && line.contains(|c: char| c.is_ascii_digit())
            && line.contains(|c: char| c.is_ascii_uppercase())
            && !line.contains(' '));
    if is_runs || is_rle_header(line) {
        Some(Body::Rle)
    } else if only(".oO* \t")
        || line.starts_with(['.', '*'])
        || line.starts_with("O.")
        || line.starts_with("OO")
    {
        Some(Body::Rows(block.unwrap_or([0; 2])))
    } else {
        pair(line).map(|_| Body::Points)
    }
}

fn rle_header_follows(text: &mut Text) -> Result<bool> {
    let ahead = text.lookahead()?;
    Ok(String::from_utf8_lossy(&ahead[..ahead.len().min(LOOKAHEAD)]).lines().any(is_rle_header))
}

/// Two whole numbers, with spaces, a comma or a semicolon between them.
pub fn pair(text: &str) -> Option<[i128; 2]> {
    let mut numbers = text
        .split([' ', '\t', ',', ';'])
        .filter(|field| !field.is_empty())
        .map(|field| field.parse().ok());
    Some([numbers.next()??, numbers.next()??]).filter(|_| numbers.next().is_none())
}

/// Reads a comment line, and notes the rule or generation that it gives, or else its words.
pub fn comment(text: &mut Text, header: &mut Header) -> Result<Option<Placement>> {
    let position = text.position();
    let line = text.rest_of_line()?;
    let (label, value) = line.trim().split_once([' ', '\t']).unwrap_or((line.trim(), ""));
    let bad = |what: &str, value: &str| {
        text.error_at(position, format!("{} is not a {what}", quote(value)))
    };
    let corner = |value: &str| match pair(value) {
        Some(corner)
            if corner
                .iter()
                .all(|coordinate| coordinate.unsigned_abs() <= MAX_COORDINATE as u128) =>
        {
            Ok(corner)
        }
        Some(_) => Err(text.error_at(position, too_far())),
        None => Err(bad("position", value)),
    };
    let generation = |value: &str| {
        value.trim().replace(',', "").parse::<u128>().map_err(|_| bad("generation", value))
    };
    let mut placement = None;
    if label.starts_with('#') && line.bytes().all(|byte| b"#.-_0 \t".contains(&byte)) {
        header.declared.hash_row.get_or_insert(position.line);
        if label.contains('.') {
            header.declared.dotted_hash_row.get_or_insert(position.line);
        }
    }
    // Without a space after its sign, a label belongs to the format and not to a comment.
    let after_sign = line.trim().get(1..).filter(|rest| !rest.starts_with([' ', '\t']));
    match label.to_ascii_lowercase().as_str() {
        "#cxrle" => {
            for (key, value) in value.split_whitespace().filter_map(|field| field.split_once('=')) {
                match key.to_ascii_lowercase().as_str() {
                    "pos" => placement = Some(Placement::Whole(corner(value)?)),
                    "gen" => header.generation = generation(value)?,
                    _ => {}
                }
            }
        }
        _ if let Some(rule) = after_sign.and_then(labelled_rule) => {
            declare_rule(text, position.line, header, rule)
        }
        // XLife gives a position after `#R`, which Golly ignores.
        "#r" | "#rule" | "!rule" if pair(value).is_none() && !value.is_empty() => {
            declare_rule(text, position.line, header, value)
        }
        _ if label
            .strip_prefix(['#', '!'])
            .is_some_and(|rest| rest.chars().eq([attached::MARK]))
            && (header.declared.file.is_some() || Sections::start_at(value)) =>
        {
            attached::keep_line(text, header, value)?
        }
        "#p" if value.is_empty() => placement = Some(Placement::Block([0; 2])),
        "#p" if pair(value).is_some() => placement = Some(Placement::Block(corner(value)?)),
        "!position:" if pair(value).is_some() => placement = Some(Placement::Whole(corner(value)?)),
        "#g" | "!generation:" if let Ok(own) = generation(value) => header.generation = own,
        _ => notes::keep(text, header, line.trim()),
    }
    text.skip_line()?;
    Ok(placement)
}

/// Notes `rule`, which stands on `line`. If it needs a file, that is sought when all has been read.
pub fn declare_rule(text: &Text, line: u64, header: &mut Header, rule: &str) {
    let place = |error: Error| error.at(format_args!("{}:{line}", text.name()));
    if let Some(earlier) = header.declared.rule.replace((line, rule.into())) {
        header.declared.overruled.get_or_insert(earlier);
    }
    header.topology = Topology::of_rule(rule).map_err(place);
    header.rule = header.topology.clone().map(|topology| {
        let mut known = Rule::of_notation(&rule.split_whitespace().collect::<String>())?;
        known.topology = topology;
        Some(known)
    });
}
