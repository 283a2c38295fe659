//! Expressions without the operators that no device has, which `expansions.c` spells out.

use std::borrow::Cow;

use crate::bounding::{Bounding, LIBRARY_ERROR, Side, UNDERFLOW};
use crate::c::Library;
use crate::format::{Format, Grid, Rounding};
use crate::tree::{Builder, Expression, Id, Node, Operator};
use crate::value::{Type, Value};

impl Library {
    /// The functions of `expansions.c`, and then those of `more`, which may call them.
    pub fn with_expansions(more: &'static str) -> Self {
        let mut library = Self::new(&[include_str!("expansions.c"), more]);
        library.define("LIBRARY_ERROR", Value::double(LIBRARY_ERROR));
        library.define("UNDERFLOW", Value::double(UNDERFLOW));
        library
    }

    /// Makes those functions work on `grid`.
    pub fn use_grid(&mut self, grid: Grid) {
        for (name, field) in grid.fields() {
            self.define(name, Value::double(field));
        }
    }

    pub(crate) fn use_format(&mut self, format: Format) {
        self.use_grid(Grid::of(Type::F32, Some(format)));
        let parameters = [
            ("WIDTH", format.width()),
            ("FRACTION_BITS", format.fraction_bits()),
            ("BIAS", format.bias()),
        ];
        for (name, parameter) in parameters {
            self.define(name, Type::I32.value(parameter.into()));
        }
    }
}

impl Grid {
    /// `function` of `expansions.c` on this grid, for the double in column 0 and the `rounding`.
    pub fn function(self, function: &str, rounding: Option<Rounding>) -> Expression {
        let (mut builder, mut library) = (Builder::default(), Library::with_expansions(""));
        library.use_grid(self);
        let mut arguments = vec![builder.add(Operator::Column(0), &[], Type::F64)];
        arguments.extend(rounding.map(|mode| builder.constant(Type::I32.value(mode as u64))));
        let result = library.call(&mut builder, function, &arguments);
        builder.finish(&[result])
    }
}

impl Expression {
    /// The same without [`Operator::Narrow`], [`Operator::Widen`] and [`Operator::Bound`].
    pub(crate) fn expanded(&self) -> Cow<'_, Self> {
        let is_composite = |node: &Node| {
            matches!(node.operator, Operator::Narrow(_) | Operator::Widen(_) | Operator::Bound(_))
        };
        if !self.nodes.iter().any(is_composite) {
            return Cow::Borrowed(self);
        }
        let mut library = Library::with_expansions("");
        Cow::Owned(self.rewritten(|builder, node, operands| {
            let name = match node.operator {
                Operator::Bound(bounding) => {
                    return Some(bound(builder, &library, bounding, operands));
                }
                Operator::Widen(_) => "widen",
                Operator::Narrow(_) if builder.type_of(operands[0]) == Type::F32 => "narrow",
                Operator::Narrow(_) => "narrow_double",
                _ => return None,
            };
            if let Operator::Widen(format) | Operator::Narrow(format) = node.operator {
                library.use_format(format);
            }
            Some(library.call(builder, name, operands))
        }))
    }
}

fn bound(builder: &mut Builder, library: &Library, bounding: Bounding, operands: &[Id]) -> Id {
    let (name, side) = match bounding {
        Bounding::Sum(side) => ("sum", side),
        Bounding::Product(side) => ("product", side),
        Bounding::Quotient(side) => ("quotient", side),
        Bounding::Root(side) => ("root", side),
        Bounding::Library(side) => ("library", side),
        Bounding::Inside(side) => ("inside", side),
        Bounding::Void => return library.call(builder, "is_void", operands),
    };
    let is_low = builder.constant(Type::I32.value((side == Side::Low).into()));
    library.call(builder, name, &[&[is_low], operands].concat())
}
