//! The lines above a pattern's cells, and the format that those cells are in.

use statemill_runtime::message::field;
use statemill_runtime::text::{LOOKAHEAD, Text, quote};
use statemill_runtime::{Error, Result};

use super::{attached, notes};
use crate::cells::MAX_COORDINATE;
use crate::pattern::Header;
use crate::rule::Rule;
use crate::rule::file::Sections;
use crate::topology::Topology;

/// With more lines than this that are neither comments nor cells, the file is something else.
const MAX_TITLE_LINES: usize = 100;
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

/// What a comment says about where the cells lie.
pub enum Placement {
    /// The corner of the whole pattern.
    Whole([i128; 2]),
    /// The corner of the rows that follow.
    Block([i128; 2]),
}

/// Reads up to the first line of cells, or to the header of an RLE file.
pub fn read(text: &mut Text, header: &mut Header) -> Result<Body> {
    let mut titles = Vec::new();
    let mut block = None;
    let mut is_life_file = false;
    while text.peek()?.is_some() && titles.len() <= MAX_TITLE_LINES {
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
        }
        let is_title = !is_rle_header(&line)
            && !line.contains('$')
            && !line.ends_with("o!")
            && rle_header_follows(text)?;
        match body_of(whole_line.trim(), block).filter(|_| !is_title) {
            Some(body) => {
                if let Some((position, title)) = titles.first().filter(|_| !is_rle_header(&line)) {
                    header
                        .warnings
                        .push(format!("{}:{position}: {title} was taken for a title", text.name()));
                }
                if matches!(body, Body::Rows(_)) && block.is_some() {
                    header.corner.get_or_insert([0; 2]);
                }
                return Ok(body);
            }
            None => titles.push((position, quote(&whole_line))),
        }
        text.skip_line()?;
    }
    match titles.first() {
        None if is_life_file => Ok(Body::Points),
        None => Err(Error::input("there is no pattern in it").at(text.name()).with_help(FORMATS)),
        Some((position, title)) => Err(text
            .error_at(*position, format!("{title} does not start a pattern"))
            .with_help(FORMATS)),
    }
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

pub fn is_rle_header(line: &str) -> bool {
    line.trim_start()
        .strip_prefix(['x', 'X'])
        .is_some_and(|rest| rest.trim_start().starts_with('='))
}

fn rle_header_follows(text: &mut Text) -> Result<bool> {
    let ahead = text.lookahead()?;
    Ok(String::from_utf8_lossy(&ahead[..ahead.len().min(LOOKAHEAD)]).lines().any(is_rle_header))
}

pub fn too_far() -> String {
    format!("no cell may lie further than 2^{} from the origin", MAX_COORDINATE.ilog2())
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
        // XLife gives a position after `#R`, which Golly ignores.
        "#r" | "!rule:" if pair(value).is_none() && !value.is_empty() => {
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
        "#g" | "!generation:" => header.generation = generation(value).unwrap_or(header.generation),
        _ => notes::keep(text, header, line.trim()),
    }
    text.skip_line()?;
    Ok(placement)
}

/// Notes `rule`, which stands on `line`. If it needs a file, that is sought when all has been read.
pub fn declare_rule(text: &Text, line: u64, header: &mut Header, rule: &str) {
    let place = |error: Error| error.at(format_args!("{}:{line}", text.name()));
    header.declared.rule = Some((line, rule.into()));
    header.topology = Topology::of_rule(rule).map_err(place);
    header.rule = header.topology.clone().map(|topology| {
        let mut known = Rule::of_notation(&rule.split_whitespace().collect::<String>())?;
        known.topology = topology;
        Some(known)
    });
}
