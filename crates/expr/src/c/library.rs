//! C files of our own, whose functions are written out in an expression where they are called.

use std::collections::HashMap;

use super::cursor::Cursor;
use super::definition::Definition;
use super::parser::{Meaning, Parser};
use super::scope::Scopes;
use crate::tree::{Builder, Id, Reading};
use crate::value::Value;

/// Some functions, and the constants that they name.
///
/// They see the bits that a NaN really has, which differ between devices. So none of them may let
/// those bits decide anything but the bits of another NaN.
pub struct Library {
    definitions: HashMap<&'static str, Definition<'static>>,
    names: HashMap<&'static str, Meaning>,
}

impl Library {
    /// The functions that the `texts` define.
    pub fn new(texts: &[&'static str]) -> Self {
        let mut definitions = HashMap::new();
        for text in texts {
            let mut cursor = Cursor::new(text).expect("our own C is well formed");
            while !cursor.is_at_end() {
                let definition = Definition::read(&mut cursor).expect("it only has functions");
                definitions.extend(definition.map(|known| (known.name.text, known)));
            }
        }
        Self { definitions, names: HashMap::new() }
    }

    /// Gives `name` a value for the calls that follow.
    pub fn define(&mut self, name: &'static str, value: Value) {
        self.names.insert(name, Meaning::Value(value));
    }

    pub(crate) fn define_doubles(&mut self, name: &'static str, entries: &'static [u64]) {
        self.names.insert(name, Meaning::Doubles(entries));
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.definitions.contains_key(name)
    }

    /// The node for the function `name` of the `arguments`.
    pub fn call(&self, builder: &mut Builder, name: &str, arguments: &[Id]) -> Id {
        let reading = std::mem::replace(&mut builder.reading, Reading::Rounded);
        let read_raw_bits = std::mem::replace(&mut builder.reads_raw_bits, true);
        let names = |name: &str| self.names.get(name).copied();
        let result = Parser::new("", &names, builder).and_then(|mut parser| {
            parser.definitions = self.definitions.clone();
            parser.apply(&self.definitions[name], arguments, Scopes::new().for_call())
        });
        (builder.reading, builder.reads_raw_bits) = (reading, read_raw_bits);
        result.unwrap_or_else(|error| panic!("our own C is well formed: {error}"))
    }
}
