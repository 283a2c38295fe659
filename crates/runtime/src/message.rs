//! Errors and warnings name a job's fields, and each front end spells them its own way.
//!
//! A mention is written into the text between noncharacters, which Unicode sets aside for a
//! program's own use. So it passes through `format!` like any other value.

use std::fmt::{self, Display};

use log::{LevelFilter, Log, Metadata, Record};

const START: char = '\u{fdd0}';
const SEPARATOR: char = '\u{fdd1}';
const END: char = '\u{fdd2}';

/// Whose words a [`Message`] is put in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// `max_steps`
    Fields,
    /// `--max-steps`
    Flags,
    /// `max_steps=`
    Keywords,
}

/// What a job has to say to its user.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Message(String);

/// A field or a job, as a value for `format!`.
#[derive(Clone, Debug)]
pub struct Mention {
    form: &'static str,
    name: &'static str,
    value: String,
}

/// Mentions the field with this Rust name, which the flag and the keyword share.
pub fn field(name: &'static str) -> Mention {
    Mention { form: "field", name, value: String::new() }
}

/// Mentions a job by its engine and its name, as in `sync solve`.
pub fn job(name: &'static str) -> Mention {
    Mention { form: "job", name, value: String::new() }
}

impl Mention {
    /// The field set to `value`.
    pub fn is(self, value: impl Display) -> Self {
        Self { form: "value", value: value.to_string(), ..self }
    }

    /// The switch turned on.
    pub fn on(self) -> Self {
        Self { form: "switch", ..self }
    }
}

impl Display for Mention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { form, name, value } = self;
        write!(f, "{START}{form}{SEPARATOR}{name}{SEPARATOR}{value}{END}")
    }
}

impl Message {
    #[doc(hidden)]
    pub fn new(text: impl Display) -> Self {
        Self(text.to_string())
    }

    /// The text with its mentions unspelled, to become part of another message.
    #[doc(hidden)]
    pub fn unspelled(&self) -> &str {
        &self.0
    }

    #[doc(hidden)]
    pub fn spelled(&self, spelling: Spelling) -> String {
        let mut pieces = self.0.split(START);
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (mention, rest) = piece.split_once(END).unwrap_or(("", piece));
            if let [form, name, value] = Vec::from_iter(mention.split(SEPARATOR))[..] {
                text += &spell(spelling, form, name, value);
            }
            text += rest;
        }
        text
    }
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(Spelling::Fields))
    }
}

/// Hands the engines' log to `listener` for as long as it `is_wanted`. A process keeps its first
/// listener, or any logger that it had before.
pub fn listen_to_log(is_wanted: bool, listener: impl Fn(Message) + Send + Sync + 'static) {
    struct Logger<F>(F);
    impl<F: Fn(Message) + Send + Sync> Log for Logger<F> {
        fn enabled(&self, metadata: &Metadata) -> bool {
            metadata.target().starts_with("statemill")
        }

        fn log(&self, record: &Record) {
            if self.enabled(record.metadata()) {
                self.0(Message::new(record.args()));
            }
        }

        fn flush(&self) {}
    }
    if is_wanted {
        log::set_boxed_logger(Box::new(Logger(listener))).ok();
    }
    log::set_max_level(if is_wanted { LevelFilter::Info } else { LevelFilter::Off });
}

fn spell(spelling: Spelling, form: &str, name: &str, value: &str) -> String {
    let flag = name.replace('_', "-");
    let keyword = if name == "from" { "from_" } else { name };
    let is_number = value.parse::<f64>().is_ok_and(f64::is_finite);
    let needs_shell_quotes =
        value.contains(|c: char| !c.is_alphanumeric() && !"-_.,:/=".contains(c));
    match (spelling, form) {
        (Spelling::Fields, "job") => format!("`{}`", name.replace(' ', "::")),
        (Spelling::Fields, "value") => format!("`{name}: {value}`"),
        (Spelling::Fields, _) => format!("`{name}`"),
        (Spelling::Flags, "job") => format!("`statemill {name}`"),
        (Spelling::Flags, "value") if needs_shell_quotes => {
            format!("--{flag} '{}'", value.replace('\'', r"'\''"))
        }
        (Spelling::Flags, "value") => format!("--{flag} {value}"),
        (Spelling::Flags, _) => format!("--{flag}"),
        (Spelling::Keywords, "job") => format!("`{}`", name.replace(' ', ".")),
        (Spelling::Keywords, "value") if is_number => format!("{keyword}={value}"),
        (Spelling::Keywords, "value") => format!("{keyword}={value:?}"),
        (Spelling::Keywords, "switch") => format!("{keyword}=True"),
        (Spelling::Keywords, _) => format!("{keyword}="),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_front_end_has_its_own_words() {
        let message = Message::new(format!(
            "{}, {}, {}, {} or {}",
            field("max_steps"),
            field("from").is("a b"),
            field("bins").is(8),
            field("normalize").on(),
            job("sync solve"),
        ));
        assert_eq!(
            message.to_string(),
            "`max_steps`, `from: a b`, `bins: 8`, `normalize` or `sync::solve`"
        );
        assert_eq!(
            message.spelled(Spelling::Flags),
            "--max-steps, --from 'a b', --bins 8, --normalize or `statemill sync solve`"
        );
        assert_eq!(
            message.spelled(Spelling::Keywords),
            "max_steps=, from_=\"a b\", bins=8, normalize=True or `sync.solve`"
        );
    }

    #[test]
    fn a_stray_noncharacter_costs_no_text() {
        assert_eq!(Message::new(format!("a{START}b {}", field("c"))).to_string(), "ab `c`");
    }
}
