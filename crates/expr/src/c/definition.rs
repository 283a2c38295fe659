//! Definitions of functions, which are read again at each call.

use statemill_runtime::Result;

use super::ctype::CType;
use super::cursor::Cursor;
use super::token::Token;

#[derive(Clone)]
pub struct Definition<'a> {
    pub name: Token<'a>,
    pub result: CType,
    pub parameters: Vec<(CType, Token<'a>)>,
    /// At the opening brace.
    pub body: Cursor<'a>,
}

impl<'a> Definition<'a> {
    /// Whether a type, a name and a parenthesis come next.
    pub fn is_next(cursor: &Cursor) -> bool {
        let words = cursor.words();
        words.len() >= 2
            && !["return", "else"].contains(&words[0])
            && cursor.ahead(words.len()).text == "("
    }

    /// Takes a definition, or a mere prototype.
    pub fn read(cursor: &mut Cursor<'a>) -> Result<Option<Self>> {
        let (result, name) = cursor.typed_name()?;
        cursor.expect("(")?;
        let mut after = cursor.clone();
        after.close(["(", ")"])?;
        if after.accept(";") {
            *cursor = after;
            return Ok(None);
        }
        let mut parameters = vec![cursor.typed_name()?];
        while cursor.accept(",") {
            parameters.push(cursor.typed_name()?);
        }
        cursor.expect(")")?;
        let body = cursor.clone();
        cursor.expect("{")?;
        cursor.close(["{", "}"])?;
        Ok(Some(Self { name, result, parameters, body }))
    }

    /// The function `name` of `builtins.c`.
    pub fn built_in(name: &str) -> Option<Self> {
        let mut cursor = Cursor::new(include_str!("builtins.c")).ok()?;
        let mut all = std::iter::from_fn(|| Self::read(&mut cursor).ok()?);
        all.find(|definition| definition.name.text == name)
    }
}
