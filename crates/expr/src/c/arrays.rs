//! Arrays of constants, each of which is a table of the expression.

use statemill_runtime::Result;
use statemill_runtime::text::quote;

use super::ctype::CType;
use super::parser::{Meaning, Parser};
use super::scope::Variable;
use super::token::Token;
use crate::tree::{Arithmetic, Id, Table};
use crate::value::Type;

/// The most entries of one array.
const MAX_ENTRIES: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Array {
    table: Table,
    /// The entries of a row, if it has two dimensions.
    row_len: Option<usize>,
}

impl Parser<'_> {
    /// Reads the rest of `TYPE NAME[..] = {..}`, or of `TYPE NAME[..][..] = {{..}, ..}`.
    pub fn declare_array(&mut self, name: Token, ty: CType) -> Result<()> {
        let nodes = self.builder.size();
        let rows = self.dimension()?;
        let row_len = match self.cursor().peek().text {
            "[" => {
                Some(self.dimension()?.ok_or_else(|| self.error(name, "its rows have no length"))?)
            }
            _ => None,
        };
        if !self.cursor().accept("=") {
            return Err(self
                .frame
                .cursor
                .unsupported(name, "an array that is no list of constants"));
        }
        let mut entries = Vec::new();
        self.initializer(ty, row_len, &mut entries)?;
        let row = row_len.unwrap_or(1);
        let len = rows.unwrap_or(entries.len().div_ceil(row)) * row;
        if !(entries.len().max(1)..=MAX_ENTRIES).contains(&len) {
            let message =
                format!("an array has 1 to {MAX_ENTRIES} entries, and no more than it declares");
            return Err(self.error(name, message));
        }
        entries.resize(len, 0);
        // Its entries are no operations.
        self.earlier_nodes += self.builder.size() - nodes;
        let array = Some(Array { table: self.builder.shared_table(&entries), row_len });
        self.frame.scopes.declare(name.text, Variable { value: None, ty, array });
        Ok(())
    }

    fn dimension(&mut self) -> Result<Option<usize>> {
        self.cursor().expect("[")?;
        if self.cursor().accept("]") {
            return Ok(None);
        }
        let start = self.cursor().peek();
        let len = self.entry(CType::Full(Type::U64))? as usize;
        if !(1..=MAX_ENTRIES).contains(&len) {
            return Err(self.error(start, format!("an array has 1 to {MAX_ENTRIES} entries")));
        }
        self.cursor().expect("]").map(|()| Some(len))
    }

    fn entry(&mut self, ty: CType) -> Result<u64> {
        let (start, earlier_nodes, nodes) =
            (self.cursor().peek(), self.earlier_nodes, self.builder.size());
        // Only the operations of this entry count for now.
        self.earlier_nodes = nodes;
        let value = self.nested(Self::expression)?;
        self.earlier_nodes = earlier_nodes;
        let value = self.builder.cast(value, ty);
        let value = self.builder.value_of(value).map(|value| value.to_bits());
        value.ok_or_else(|| {
            self.frame.cursor.unsupported(start, "an array that is no list of constants")
        })
    }

    /// Reads a list in braces. Within it, another fills a row.
    fn initializer(
        &mut self,
        ty: CType,
        row_len: Option<usize>,
        entries: &mut Vec<u64>,
    ) -> Result<()> {
        self.cursor().expect("{")?;
        while !self.cursor().accept("}") {
            let start = self.cursor().peek();
            match row_len.filter(|_| start.text == "{") {
                Some(len) => {
                    let end = entries.len() + len;
                    self.initializer(ty, None, entries)?;
                    if entries.len() > end || !end.is_multiple_of(len) || end > MAX_ENTRIES {
                        return Err(self.error(start, format!("this is no row of {len} entries")));
                    }
                    entries.resize(end, 0);
                }
                None => entries.push(self.entry(ty)?),
            }
            if self.cursor().peek().text != "}" {
                self.cursor().expect_as(",", "`,` or `}`")?;
            }
        }
        Ok(())
    }

    /// Reads the indices after `name`. An index outside the array gives its last entry.
    #[inline(never)]
    pub fn element(&mut self, name: Token) -> Result<Id> {
        let (Array { table, row_len }, ty) =
            match (self.frame.scopes.find(name.text), (self.names)(name.text)) {
                (Some((_, &Variable { array: Some(array), ty, .. })), _) => (array, ty),
                (None, Some(Meaning::Doubles(entries))) => (
                    Array { table: self.builder.shared_table(entries), row_len: None },
                    CType::Full(Type::F64),
                ),
                _ => return Err(self.error(name, format!("{} is no array", quote(name.text)))),
            };
        let mut index = self.index()?;
        if let Some(len) = row_len {
            let len = self.builder.constant(Type::I32.value(len as u64));
            let first = self.builder.arithmetic(Arithmetic::Multiply, Type::I32, index, len);
            let place = self.index()?;
            index = self.builder.arithmetic(Arithmetic::Add, Type::I32, first, place);
        }
        let entry = self.builder.look_up(table, index, ty.promoted());
        Ok(if ty.format().is_some() { self.builder.cast(entry, ty) } else { entry })
    }

    fn index(&mut self) -> Result<Id> {
        self.cursor().expect("[")?;
        let start = self.cursor().peek();
        let index = self.nested(Self::expression)?;
        if self.builder.type_of(index).is_float() {
            return Err(self.error(start, "an index must be an integer"));
        }
        self.cursor().expect("]").map(|()| index)
    }
}
