//! For `#[serde(deserialize_with)]`: a job's field takes any value whose text its flag would take.
//!
//! So a count may be `1000`, `1e3` or `"2^10"`, and a state `3` or `"3"`. Each function has a
//! twin for an `Option`.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};
use serde::ser::Serializer;

use crate::number::{parse_count, parse_probability};
use crate::text::quote;
use crate::{Error, Result};

/// The text of one value or of each in a list. Null has none.
struct Texts(Vec<String>);

struct TextsVisitor;

/// Defines the methods that take one value, whose text is how it displays.
macro_rules! visit_as_text {
    ($($method:ident: $type:ty),+) => {$(
        fn $method<E>(self, value: $type) -> Result<Texts, E> {
            Ok(Texts(vec![value.to_string()]))
        }
    )+};
}

impl<'de> Visitor<'de> for TextsVisitor {
    type Value = Texts;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number or a text")
    }

    visit_as_text!(visit_bool: bool, visit_str: &str);
    visit_as_text!(visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128);

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Texts, E> {
        // A whole number keeps all its digits, so that 2.0 ** 80 is 2^80.
        self.visit_str(&if value.fract() == 0.0 {
            format!("{value:.0}")
        } else {
            format!("{value:?}")
        })
    }

    fn visit_unit<E>(self) -> Result<Texts, E> {
        Ok(Texts(Vec::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Texts, A::Error> {
        let mut texts = Vec::new();
        while let Some(Texts(more)) = items.next_element()? {
            texts.extend(more);
        }
        Ok(Texts(texts))
    }
}

impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(TextsVisitor)
    }
}

/// One value or a list of them, each as `parse` reads its text.
pub fn many_with<'de, D: Deserializer<'de>, T>(
    source: D,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<Vec<T>, D::Error> {
    let Texts(texts) = Texts::deserialize(source)?;
    let read = |text: &String| parse(text).map_err(|error| de::Error::custom(error.unspelled()));
    texts.iter().map(read).collect()
}

/// A value as `parse` reads its text, or null.
pub fn optional_with<'de, D: Deserializer<'de>, T>(
    source: D,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<Option<T>, D::Error> {
    let mut values = many_with(source, parse)?;
    if values.len() > 1 {
        return Err(de::Error::custom(format!("it takes one value, not {}", values.len())));
    }
    Ok(values.pop())
}

/// A value as `parse` reads its text.
pub fn with<'de, D: Deserializer<'de>, T>(
    source: D,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<T, D::Error> {
    optional_with(source, parse)?.ok_or_else(|| de::Error::custom("it needs a value"))
}

/// Defines the reader of a kind of value, and its twin for an `Option`.
macro_rules! readers {
    ($what:literal, $name:ident, $optional:ident, $parse:expr, $value:ty $(, T: $($bound:tt)+)?) => {
        #[doc = concat!($what, ".")]
        pub fn $name<'de, D: Deserializer<'de> $(, T: $($bound)+)?>(
            source: D,
        ) -> Result<$value, D::Error> {
            with(source, $parse)
        }

        #[doc = concat!($what, ", or null.")]
        pub fn $optional<'de, D: Deserializer<'de> $(, T: $($bound)+)?>(
            source: D,
        ) -> Result<Option<$value>, D::Error> {
            optional_with(source, $parse)
        }
    };
}

readers!("A whole number", count, optional_count, parse_count, T, T: TryFrom<u128>);
readers!("A probability", probability, optional_probability, parse_probability, f64);
readers!("Any number", real, optional_real, parse_real, f64);
readers!("A number of bytes", bytes, optional_bytes, crate::memory::parse_bytes, u64);
readers!("A name", text, optional_text, |text| Ok(text.to_owned()), String);
readers!("What parses itself", parsed, optional_parsed, str::parse, T, T: FromStr<Err = Error>);

/// One name or a list of them.
pub fn texts<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    many_with(source, |text| Ok(text.to_owned()))
}

/// For `serialize_with`: the text that [`parsed`] reads back. JSON also needs it for a `u128`.
pub fn as_text<S: Serializer>(value: &impl fmt::Display, target: S) -> Result<S::Ok, S::Error> {
    target.collect_str(value)
}

/// [`as_text`] for an `Option`.
pub fn as_optional_text<S: Serializer>(
    value: &Option<impl fmt::Display>,
    target: S,
) -> Result<S::Ok, S::Error> {
    match value {
        Some(value) => target.collect_str(value),
        None => target.serialize_none(),
    }
}

fn parse_real(text: &str) -> Result<f64> {
    text.trim().parse().map_err(|_| Error::input(format!("{} is not a number", quote(text))))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_count_is_any_whole_number() {
        for value in [json!(1024), json!(1024.0), json!("2^10"), json!([1024])] {
            assert_eq!(count::<_, u64>(value).unwrap(), 1024);
        }
        assert_eq!(count::<_, u128>(json!(2f64.powi(80))).unwrap(), 1 << 80);
        assert_eq!(optional_count::<_, u64>(json!(null)).unwrap(), None);
        for value in [json!(1.5), json!(-1), json!(true), json!(null), json!([1, 2]), json!({})] {
            assert!(count::<_, u64>(value).is_err());
        }
    }

    #[test]
    fn names_come_alone_or_in_lists() {
        assert_eq!(texts(json!(3)).unwrap(), ["3"]);
        assert_eq!(texts(json!(["a b", 3.0, 1e-7])).unwrap(), ["a b", "3", "1e-7"]);
    }
}
