//! A part as it travels between machines.

use std::fmt::{self, Display};
use std::io::Read;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::stored::Envelope;
use crate::text::Text;
use crate::{Error, Result};

/// A part with a million bins takes a fiftieth of this.
const MAX_FILE_BYTES: usize = 1 << 30;

/// What one shard of a job counted. It displays as one line, which every later release can read.
#[derive(Clone, Debug)]
pub struct Part {
    /// What messages call it.
    pub(super) name: String,
    pub(super) envelope: Envelope,
}

impl Part {
    /// Reads a part from each line of `source`, which messages call `name`. There must be some.
    pub fn read_all(name: &str, source: impl Read) -> Result<Vec<Self>> {
        let text = Text::new(name, source).read_to_bytes(MAX_FILE_BYTES)?;
        let lines = (1..).zip(text.split(|&byte| byte == b'\n'));
        let lines = lines.filter(|(_, line)| !line.trim_ascii().is_empty());
        match Vec::from_iter(lines.clone().take(2))[..] {
            [] => Err(Error::input("it is empty, so its shard did not finish").at(name)),
            [(_, line)] => Ok(vec![Self::parse(name.into(), line)?]),
            _ => {
                lines.map(|(number, line)| Self::parse(format!("{name}:{number}"), line)).collect()
            }
        }
    }

    pub(super) fn parse(name: String, line: &[u8]) -> Result<Self> {
        let envelope = Envelope::parse(line).map_err(|error| error.at(&name))?;
        Ok(Self { name, envelope })
    }

    /// The job whose part this is, such as `sync census`.
    pub fn kind(&self) -> &str {
        self.envelope.kind()
    }

    /// What messages call the part: its file, or else its shard.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.envelope.to_line().trim_end())
    }
}

/// As its line, since the checksum covers the very bytes.
impl Serialize for Part {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        target.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let line = String::deserialize(source)?;
        Self::parse("a part".into(), line.as_bytes()).map_err(de::Error::custom)
    }
}
