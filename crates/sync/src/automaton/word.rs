//! Words over an automaton's letters.

use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::{Automaton, Labels};

/// With at most this many letters and no names, each letter is a digit.
pub(super) const MOST_DIGITS: usize = 10;

/// A sequence of letters. In JSON it is a list of their names, or else of their numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    letters: Vec<u32>,
    is_in_digits: bool,
    labels: Option<Arc<Labels>>,
}

impl Automaton {
    pub(crate) fn word(&self, letters: Vec<u32>) -> Word {
        let is_in_digits = self.labels.is_none() && self.letters <= MOST_DIGITS;
        Word { letters, is_in_digits, labels: self.labels.clone() }
    }
}

impl Word {
    /// The numbers of the letters.
    pub fn letters(&self) -> &[u32] {
        &self.letters
    }
}

/// Digits without gaps if there are at most ten letters, and otherwise names with blanks between them.
impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_in_digits {
            let digits = self.letters.iter().map(|&letter| char::from(b'0' + letter as u8));
            return f.write_str(&String::from_iter(digits));
        }
        for (place, &letter) in self.letters.iter().enumerate() {
            let gap = if place > 0 { " " } else { "" };
            match &self.labels {
                Some(labels) => {
                    let name = labels.letters[letter as usize].replace(char::is_control, "?");
                    write!(f, "{gap}{name}")?
                }
                None => write!(f, "{gap}{letter}")?,
            }
        }
        Ok(())
    }
}

impl Serialize for Word {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.labels {
            Some(labels) => serializer
                .collect_seq(self.letters.iter().map(|&letter| &labels.letters[letter as usize])),
            None => self.letters.serialize(serializer),
        }
    }
}
