//! RLE patterns that follow one another in a file.

use std::io::{self, Read};

use statemill_runtime::Result;
use statemill_runtime::text::{Text, quote};

use super::preamble::{self, Body, Placement};
use super::{attached, read_body, rle};
use crate::cells::Cells;
use crate::pattern::{Header, Pattern};

/// Calls `visit` with each pattern. A file of another format has just one.
pub fn read(
    name: &str,
    source: impl Read,
    mut visit: impl FnMut(Pattern) -> Result<()>,
) -> Result<()> {
    let mut text = Text::new(name, source);
    let mut header = Header::new(name);
    match preamble::read(&mut text, &mut header)? {
        Body::Rle => {}
        other => {
            visit(read_body(&mut text, header, other)?)?;
            return Ok(io::copy(&mut text, &mut io::sink()).map(drop)?);
        }
    }
    // Finding a rule by its name takes far longer than reading a pattern.
    let mut last_named = None;
    loop {
        let store = rle::read_cells(&mut text, &mut header)?;
        let named = header.declared.rule.as_ref().map(|(_, rule)| rule.clone());
        match &last_named {
            Some((same, rule)) if named.as_ref() == Some(same) => header.rule.clone_from(rule),
            _ => {
                attached::settle(&mut header);
                last_named = named.map(|named| (named, header.rule.clone()));
            }
        }
        if text.peek()?.is_none() {
            let why = "it was cut short: its last pattern has no `!`";
            return Err(text.error_at(text.position(), why).with_help("if it is whole, add one"));
        }
        text.advance();
        let cells = Cells { store, origin: header.corner.unwrap_or([0; 2]) };
        visit(Pattern { cells, header })?;
        header = Header::new(name);
        if !find_next(&mut text, &mut header)? {
            return Ok(());
        }
    }
}

/// Reads up to the cells of the next pattern, and says whether there is one.
fn find_next(text: &mut Text, header: &mut Header) -> Result<bool> {
    while let Some(byte) = text.skip_while(|byte| byte.is_ascii_whitespace())? {
        if byte == b'#' {
            if let Some(Placement::Whole(corner)) = preamble::comment(text, header)? {
                header.corner = Some(corner);
            }
        } else if byte == b'[' && text.rest_of_line()?.trim().eq_ignore_ascii_case("[/code]") {
            text.skip_line()?;
        } else if byte == b'!' {
            // It is an empty pattern, and not the comment of a plaintext file.
            return Ok(true);
        } else if matches!(preamble::read(text, header)?, Body::Rle) {
            return Ok(true);
        } else {
            let line = quote(&text.rest_of_line()?);
            return Err(text.error_at(text.position(), format!("expected more RLE, not {line}")));
        }
    }
    Ok(false)
}
