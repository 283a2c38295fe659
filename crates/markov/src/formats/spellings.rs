//! Names that may be two spellings of one state.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap};
use statemill_runtime::message::field;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};
use unicode_normalization::UnicodeNormalization;

use crate::space::NameSet;

/// Fails if two `names` differ only in case, in blanks, in a final `.` or `.0`, or in how Unicode
/// writes them.
pub fn check(names: &NameSet) -> Result<()> {
    let hasher = DefaultHashBuilder::default();
    let mut buffer = String::new();
    let mut hash = |name: &str| {
        buffer.clear();
        if name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'.') {
            buffer.push_str(name);
            buffer.make_ascii_lowercase();
        } else {
            buffer = tidy(name).to_lowercase();
        }
        hasher.hash_one(&buffer)
    };
    let mut keys = Vec::from_iter(names.iter().map(|name| hash(name)).zip(0..));
    keys.sort_unstable();
    let mut groups = Vec::from_iter(keys.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() > 1));
    groups.sort_by_key(|same| same[0].1);
    for same in groups {
        let group = Vec::from_iter(same.iter().map(|&(_, place)| &*names[place]));
        let has_cases = group.iter().any(|name| case_matters(name));
        let mut seen = HashMap::new();
        for name in group {
            if let Some(earlier) =
                seen.insert(if has_cases { tidy(name) } else { tidy(name).to_lowercase() }, name)
            {
                return Err(refusal(earlier, name));
            }
        }
    }
    Ok(())
}

fn tidy(name: &str) -> String {
    let is_invisible = |c: &char| matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{feff}');
    let name = String::from_iter(name.nfkc().filter(|c| !is_invisible(c)));
    let whole =
        name.trim_end_matches('0').strip_suffix('.').filter(|rest| rest.parse::<i64>().is_ok());
    let stem =
        whole.or(name.strip_suffix('.').filter(|rest| rest.ends_with(char::is_alphanumeric)));
    Vec::from_iter(stem.unwrap_or(&name).split_whitespace()).join(" ")
}

/// Whether `name` is no word but a symbol, such as `A`, `S1`, the genotype `AaBb` or the gamete `aB`.
fn case_matters(name: &str) -> bool {
    let letters = Vec::from_iter(name.chars().filter(|c| c.is_alphabetic()));
    let is_same = |a: &char, b: &char| a.to_lowercase().eq(b.to_lowercase());
    let runs = Vec::from_iter(letters.chunk_by(is_same));
    runs.len() == 1
        || runs.iter().all(|run| run.len() == 2)
        || matches!(letters[..], [a, b] if a.is_lowercase() && b.is_uppercase())
}

fn refusal(one: &str, other: &str) -> Error {
    let [one, other] = [one, other].map(|name| {
        let is_unseen =
            one.nfkc().eq(other.nfkc()) || name.escape_debug().to_string().contains("\\u");
        if is_unseen && !name.is_ascii() {
            format!("{} ({})", quote(name), quote(&name.escape_default().to_string()))
        } else {
            quote(name)
        }
    });
    Error::input(format!("{one} and {other} may be two spellings of one state")).with_help(format!(
        "spell them alike; or if they are two states, say {}",
        field("distinct_names").on()
    ))
}
