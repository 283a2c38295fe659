//! Zip files, in which Golly's users pass on a pattern with its rule.

use std::io::{self, Cursor, Read};
use std::path::Path;

use statemill_runtime::text::{Text, list, printable, quote};
use statemill_runtime::{Error, Result};
use zip::ZipArchive;

use super::read_text;
use crate::pattern::{Header, Pattern};
use crate::rule::file::MAX_FILE_BYTES;

/// What a zip file with any member starts with.
pub const SIGNATURE: [u8; 4] = *b"PK\x03\x04";
/// Its index comes last, so it is read whole.
const MAX_BYTES: u64 = 1 << 30;
const PATTERN_EXTENSIONS: [&str; 7] = ["rle", "mc", "mcl", "lif", "life", "l", "cells"];

/// The zip file that `path` leads into, as `all.zip/gun.rle` does, and the member's name.
pub fn split(path: &Path) -> Option<(&Path, String)> {
    let is_zip = |it: &&Path| has_extension(&it.to_string_lossy(), &["zip"]) && it.is_file();
    let archive = path.ancestors().skip(1).find(is_zip)?;
    let parts = path.strip_prefix(archive).ok()?.iter().map(|part| part.to_string_lossy());
    Some((archive, Vec::from_iter(parts).join("/")))
}

/// The pattern `member`, or else the only one.
pub fn read(name: &str, source: impl Read, member: Option<&str>) -> Result<Pattern> {
    let mut bytes = Vec::new();
    if source.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(Error::limit(format!("a zip file may have {} GiB", MAX_BYTES >> 30)).at(name));
    }
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|why| unreadable(name, why))?;
    // macOS adds a hidden file for each real one.
    let members = archive.file_names().filter_map(Result::ok).map(String::from);
    let members = Vec::from_iter(members.filter(|member| !last_part(member).starts_with('.')));
    let chosen = choose(name, &members, member)?;

    let name_of = |member: &str| format!("{name}:{}", printable(last_part(member)));
    let mut header = Header { has_more: true, ..Header::new(&name_of(chosen)) };
    let mut room = MAX_FILE_BYTES;
    for member in members.iter().filter(|member| has_extension(member, &["rule"])) {
        let file = Member(archive.by_name(member).map_err(|why| unreadable(name, why))?, name);
        let text = Text::new(&name_of(member), file).read_to_string(room)?;
        room = room.saturating_sub(text.len());
        header.declared.beside.push((name_of(member), text));
    }
    let file = Member(archive.by_name(chosen).map_err(|why| unreadable(name, why))?, name);
    read_text(&mut Text::new(&name_of(chosen), file), header)
}

fn choose<'a>(name: &str, members: &'a [String], wanted: Option<&str>) -> Result<&'a str> {
    let patterns =
        Vec::from_iter(members.iter().filter(|it| has_extension(it, &PATTERN_EXTENSIONS)));
    let why = match (wanted, &patterns[..]) {
        (None, [only]) => return Ok(only),
        (None, []) => return Err(Error::input("there is no pattern in this zip file").at(name)),
        (None, _) => "this zip file has several patterns".into(),
        (Some(wanted), _) => match members.iter().find(|&member| member == wanted) {
            Some(member) => return Ok(member),
            None => format!("this zip file has no {}", quote(wanted)),
        },
    };
    let choices = list(patterns.iter());
    Err(Error::input(why)
        .at(name)
        .with_help(format!("add a `/` to its path, and one of {choices}")))
}

fn last_part(member: &str) -> &str {
    member.rsplit(['/', '\\']).next().unwrap_or(member)
}

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    let name = name.to_ascii_lowercase();
    name.trim_end_matches(".gz").rsplit_once('.').is_some_and(|(_, own)| extensions.contains(&own))
}

fn unreadable(name: &str, why: impl std::fmt::Display) -> Error {
    Error::input(format!("cannot unpack this zip file, which may be damaged ({why})")).at(name)
}

/// A member and the name of its archive. That is in memory, so any failure is the input's fault.
struct Member<'a, R>(R, &'a str);

impl<R: Read> Read for Member<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).map_err(|why| io::Error::other(unreadable(self.1, why)))
    }
}
