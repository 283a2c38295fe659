//! An XML document as a tree of elements.

use quick_xml::events::{BytesStart, Event};
use statemill_runtime::Result;
use statemill_runtime::text::quote;

use crate::formats::translation::Translation;
use crate::model::syntax::Place;

/// Programs write a long sum as one pair inside another.
const MAX_DEPTH: usize = 2000;
/// These hold text for people and for other programs.
const REMARKS: [&str; 3] = ["notes", "annotation", "annotation-xml"];

pub struct Element {
    pub place: Place,
    /// Without the prefix of its namespace.
    pub name: String,
    pub attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
    /// The text around its children, with a blank for each.
    pub text: String,
}

/// The outermost element of `text`.
pub fn parse(text: &str, translation: &mut Translation) -> Result<Element> {
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut open = Vec::<Element>::new();
    loop {
        let place = translation.place(reader.buffer_position() as usize);
        let malformed = |error: quick_xml::Error| place.error(format!("this is not XML: {error}"));
        match reader.read_event().map_err(malformed)? {
            Event::Start(tag) if REMARKS.contains(&tag.local_name().as_ref()) => {
                reader.read_to_end(tag.name()).map_err(malformed)?;
            }
            Event::Start(_) if open.len() == MAX_DEPTH => {
                return Err(place.error(format!("this is nested more than {MAX_DEPTH} deep")));
            }
            Event::Start(tag) => {
                translation.spend(&place, 1)?;
                open.push(Element::new(&tag, place.clone()).map_err(malformed)?);
            }
            Event::Text(text) if let Some(inner) = open.last_mut() => {
                inner.text += text.into_inner().trim();
            }
            Event::End(_) => {
                let closed = open.pop().expect("the reader pairs the tags");
                let Some(outer) = open.last_mut() else { return Ok(closed) };
                outer.text.push(' ');
                outer.children.push(closed);
            }
            Event::Eof => return Err(place.error("the file ends before its elements do")),
            _ => {}
        }
    }
}

impl Element {
    fn new(tag: &BytesStart, place: Place) -> quick_xml::Result<Self> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes() {
            let attribute = attribute?;
            attributes.push((attribute.key.as_ref().into(), attribute.value.trim().into()));
        }
        let name = tag.local_name().as_ref().into();
        Ok(Self { place, name, attributes, children: Vec::new(), text: String::new() })
    }

    pub fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find(|pair| pair.0 == key).map(|pair| &*pair.1)
    }

    pub fn required(&self, key: &str) -> Result<&str> {
        self.attribute(key)
            .ok_or_else(|| self.place.error(format!("this {} lacks its `{key}`", self.name)))
    }

    pub fn flag(&self, key: &str, default: bool) -> Result<bool> {
        match self.attribute(key) {
            None => Ok(default),
            Some("true" | "1") => Ok(true),
            Some("false" | "0") => Ok(false),
            Some(other) => {
                Err(self.place.error(format!("`{key}` is true or false, not {}", quote(other))))
            }
        }
    }

    pub fn number(&self, key: &str) -> Result<Option<f64>> {
        let parse = |text: &str| {
            text.parse()
                .map_err(|_| self.place.error(format!("`{key}` is a number, not {}", quote(text))))
        };
        self.attribute(key).map(parse).transpose()
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    /// What its children called `list` hold.
    pub fn items(&self, list: &'static str) -> impl Iterator<Item = &Self> + Clone {
        self.children.iter().filter(move |child| child.name == list).flat_map(|list| &list.children)
    }

    /// The expression that its `math` holds, if there is one.
    pub fn math(&self) -> Option<&Self> {
        self.child("math")?.children.first()
    }

    /// Whether `holds` for it, or for any element within it.
    pub fn has(&self, holds: &dyn Fn(&Self) -> bool) -> bool {
        holds(self) || self.children.iter().any(|child| child.has(holds))
    }
}
