//! Inputs that may stand for several letters, or for none.

use hashbrown::HashSet;
use statemill_runtime::message::field;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::labels::split_outside_brackets;
use crate::automaton::MAX_LETTERS;
use crate::formats::drawing::EdgeLabels;

const SILENT: [&str; 10] =
    ["ε", "ϵ", "ɛ", "λ", "τ", "eps", "epsilon", "varepsilon", "lambda", "tau"];
const WILDCARDS: [&str; 9] = ["*", ".", "_", "σ", "∑", "any", "else", "other", "otherwise"];
/// These are common in names too, so they only join what are letters by themselves.
const WEAK_SIGNS: [&str; 7] = [" or ", " OR ", "∨", "∪", ";", "+", " "];

/// The inputs of a whole drawing, as they are written.
pub struct Inputs<'a> {
    pub written: HashSet<&'a str>,
    /// Whether every state has every one of them. Then none is a shorthand for those that it lacks.
    pub is_complete: bool,
    pub choice: Option<EdgeLabels>,
}

impl Inputs<'_> {
    /// The letters that `input` stands for.
    pub fn letters(&self, input: &str) -> Result<Vec<String>> {
        if self.choice == Some(EdgeLabels::Literal) {
            return Ok(vec![input.into()]);
        }
        let [sets, literal] =
            [EdgeLabels::Sets, EdgeLabels::Literal].map(|choice| field("labels").is(choice));
        let refuse = |meaning: &str, advice: &str| {
            Err(Error::input(format!("the label {} may be one letter, or {meaning}", quote(input)))
                .with_help(format!("{advice}; {literal} takes it for one letter")))
        };
        let word = input.trim_matches('$').to_lowercase();
        if SILENT.contains(&&*word) {
            return refuse("a silent move", "a deterministic machine has no silent moves");
        }
        if WILDCARDS.contains(&&*word) && !self.is_complete && self.written.len() > 1 {
            return refuse("stand for others", "list the letters with commas between them");
        }
        let alternatives = pieces(input, "|").unwrap_or_else(|| vec![input]);
        let letters = Vec::from_iter(alternatives.iter().flat_map(|&piece| {
            range(piece).or_else(|| self.union(piece)).unwrap_or_else(|| vec![piece.into()])
        }));
        match self.choice {
            Some(_) => Ok(letters),
            None if letters.len() == 1 || self.is_complete && alternatives.len() == 1 => {
                Ok(vec![input.into()])
            }
            None => refuse("several", &format!("{sets} takes it for {} letters", letters.len())),
        }
    }

    /// The members of `a+b`, `a b`, `{a, b}`, `(a|b)` or `[ab]`.
    fn union(&self, input: &str) -> Option<Vec<String>> {
        let inside = |[open, close]: [char; 2]| input.strip_prefix(open)?.strip_suffix(close);
        let is_letter = |piece: &&str| self.written.contains(piece) || piece.chars().count() == 1;
        // `[0,1]` is also a common name for a letter that is a vector.
        let class = inside(['[', ']']).map(|class| {
            pieces(class, ",").unwrap_or_else(|| class.split_inclusive(|_| true).collect())
        });
        let class = class.filter(|members| members.iter().any(|one| self.written.contains(one)));
        let listed = inside(['{', '}']).and_then(|set| pieces(set, ","));
        let grouped = inside(['(', ')']).and_then(|group| pieces(group, "|"));
        let joined = WEAK_SIGNS.iter().map(|sign| pieces(input, sign));
        let mut splits = [class, listed, grouped].into_iter().chain(joined).flatten();
        let members = splits.find(|pieces| pieces.iter().all(is_letter))?;
        Some(members.into_iter().map(String::from).collect())
    }
}

/// What stands between the `sign`s, if that is several things.
fn pieces<'a>(input: &'a str, sign: &str) -> Option<Vec<&'a str>> {
    let pieces = split_outside_brackets(input, sign).into_iter().map(str::trim);
    let pieces = Vec::from_iter(pieces.filter(|piece| !piece.is_empty()));
    (pieces.len() > 1).then_some(pieces)
}

/// The members of `a-c`, `[a-c]` or `8..12`.
fn range(input: &str) -> Option<Vec<String>> {
    let bare = input.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(input);
    let (first, last) =
        ["...", "..", "…", "–", "-"].iter().find_map(|sign| bare.split_once(sign))?;
    let [first, last] = [first, last].map(str::trim);
    // One more than an automaton may have shows that there are too many.
    let members: Vec<String> = match (first.parse::<u64>(), last.parse::<u64>()) {
        (Ok(first), Ok(last)) => {
            (first..=last).take(MAX_LETTERS + 1).map(|n| n.to_string()).collect()
        }
        _ => {
            let [first, last] =
                [first, last].map(|end| end.parse().ok().filter(|c: &char| c.is_alphabetic()));
            (first?..=last?).take(MAX_LETTERS + 1).map(String::from).collect()
        }
    };
    (members.len() > 1).then_some(members)
}
