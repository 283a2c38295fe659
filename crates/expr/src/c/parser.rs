//! C's grammar of expressions, by precedence climbing.

use std::collections::HashMap;

use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::ctype::CType;
use super::cursor::Cursor;
use super::definition::Definition;
use super::limits::{MAX_NESTING, MAX_NODES, MAX_TOKENS};
use super::literal;
use super::scope::{Scopes, Variable};
use super::token::{Token, is_name, starts_number};
use crate::tree::{Builder, Id, Operator, Reading};
use crate::value::{Type, Value};

/// The binary operators, from the loosest to the tightest.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];

/// What a name that C does not know stands for.
#[derive(Clone, Copy)]
pub enum Meaning {
    /// The input, which has this type.
    Input(Type),
    /// A constant.
    Value(Value),
    /// The parameter with this number and type.
    Parameter(usize, Type),
    /// An array of doubles, as their bits.
    Doubles(&'static [u64]),
    /// A function of the `uint32_t x`, in C. Without an argument it is applied to the input.
    Formula(&'static str),
}

pub type Names<'a> = &'a dyn Fn(&str) -> Option<Meaning>;

/// Adds the expression `formula` to `builder`, with a name for each of the `variables`.
pub fn inline(builder: &mut Builder, formula: &str, variables: &[(&str, Id)]) -> Result<Id> {
    Parser::new(formula, &|_| None, builder)?.formula(variables)
}

/// Every path of the text is followed, so each value is a node of `builder`.
pub struct Parser<'a> {
    pub names: Names<'a>,
    pub builder: &'a mut Builder,
    pub frame: Frame<'a>,
    pub definitions: HashMap<&'a str, Definition<'a>>,
    nesting: usize,
    operands: usize,
    /// The builder's size before this text.
    pub earlier_nodes: usize,
}

/// What is particular to the text or the function that is being read.
pub struct Frame<'a> {
    pub cursor: Cursor<'a>,
    pub scopes: Scopes,
    /// The function's type, if this is a call.
    pub result: Option<CType>,
    /// The conditions of the open branches.
    pub conditions: Vec<Id>,
    /// Each value that is returned, and the condition for reaching it.
    pub returns: Vec<(Id, Id)>,
    /// Whether C might skip what is being read, as after `&&`.
    is_optional: bool,
}

impl<'a> Frame<'a> {
    pub fn new(cursor: Cursor<'a>, scopes: Scopes, result: Option<CType>) -> Self {
        Self {
            cursor,
            scopes,
            result,
            conditions: Vec::new(),
            returns: Vec::new(),
            is_optional: false,
        }
    }
}

pub fn is_assignment(token: Token) -> bool {
    ASSIGNMENTS.contains(&token.text)
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, names: Names<'a>, builder: &'a mut Builder) -> Result<Self> {
        Ok(Self {
            names,
            earlier_nodes: builder.size(),
            builder,
            frame: Frame::new(Cursor::new(text)?, Scopes::new(), None),
            definitions: HashMap::new(),
            nesting: 0,
            operands: 0,
        })
    }

    pub fn cursor(&mut self) -> &mut Cursor<'a> {
        &mut self.frame.cursor
    }

    pub fn error(&self, token: Token, message: impl std::fmt::Display) -> Error {
        self.frame.cursor.error(token, message)
    }

    /// An expression, which may assign to a variable.
    pub fn expression(&mut self) -> Result<Id> {
        if is_name(self.cursor().peek()) && is_assignment(self.cursor().ahead(1)) {
            return self.assignment(false);
        }
        let condition = self.binary(0)?;
        if !self.cursor().accept("?") {
            return Ok(condition);
        }
        let then = self.optionally(|parser| parser.nested(Self::expression))?;
        self.cursor().expect(":")?;
        let otherwise = self.optionally(|parser| parser.nested(Self::expression))?;
        Ok(self.builder.conditional(condition, then, otherwise))
    }

    /// Reads `NAME = VALUE`, `NAME += VALUE` or the like. The first may make a new variable.
    pub fn assignment(&mut self, may_declare: bool) -> Result<Id> {
        let name = self.cursor().take();
        let symbol = self.cursor().take();
        let mut value = self.nested(Self::expression)?;
        if symbol.text != "=" {
            let old = self.name(name)?;
            value = self.operation(
                Token { text: symbol.text.trim_end_matches('='), ..symbol },
                old,
                value,
            )?;
        }
        if may_declare && self.frame.scopes.find(name.text).is_none() {
            let ty = CType::Full(self.builder.promoted(self.builder.type_of(value)));
            let depth = usize::from(self.frame.result.is_some());
            self.frame.scopes.declare_at(depth, name.text, Variable::new(None, ty));
        }
        self.store(name, value)
    }

    /// Sets a variable, and returns its new value.
    pub fn store(&mut self, name: Token, value: Id) -> Result<Id> {
        let Some((depth, &Variable { ty, array: None, .. })) = self.frame.scopes.find(name.text)
        else {
            return Err(
                self.error(name, format!("{} is no variable; `==` compares", quote(name.text)))
            );
        };
        if self.frame.is_optional {
            return Err(self
                .frame
                .cursor
                .unsupported(name, "an assignment within `?:`, `&&` or `||`"));
        }
        if depth == 0 && self.frame.result.is_some() {
            return Err(self.error(name, "a swept function cannot change a global variable"));
        }
        let value = self.builder.cast(value, ty);
        for member in self.frame.scopes.other_members(depth, name.text) {
            member.value = self.builder.reinterpret(value, ty, member.ty);
        }
        self.frame.scopes.declare_at(depth, name.text, Variable::new(Some(value), ty));
        Ok(value)
    }

    pub fn operation(&mut self, symbol: Token, left: Id, right: Id) -> Result<Id> {
        self.builder.binary(symbol.text, left, right).map_err(|error| self.error(symbol, error))
    }

    fn binary(&mut self, loosest: usize) -> Result<Id> {
        let mut left = self.unary()?;
        loop {
            let symbol = self.cursor().peek();
            let mut levels = loosest..PRECEDENCE.len();
            let Some(level) = levels.find(|&level| PRECEDENCE[level].contains(&symbol.text)) else {
                return Ok(left);
            };
            self.cursor().skip(1);
            let right = match symbol.text {
                "&&" | "||" => self.optionally(|parser| parser.binary(level + 1))?,
                _ => self.binary(level + 1)?,
            };
            left = self.operation(symbol, left, right)?;
        }
    }

    fn unary(&mut self) -> Result<Id> {
        let token = self.cursor().take();
        self.spend(token)?;
        match token.text {
            "+" | "-" | "~" | "!" => {
                let operand = self.nested(Self::unary)?;
                self.builder.unary(token.text, operand).map_err(|error| self.error(token, error))
            }
            "(" => match self.cast_type() {
                Some(ty) => {
                    self.nested(Self::unary).map(|operand| self.builder.written_cast(operand, ty))
                }
                None => self.up_to_parenthesis(),
            },
            "*" if self.cursor().peek().text == "(" => self.pun(token),
            _ if starts_number(token.text) => self.number(token),
            _ if is_name(token) && self.cursor().peek().text == "(" => self.call(token),
            _ if is_name(token) && self.cursor().peek().text == "[" => self.element(token),
            _ if is_name(token) => self.name(token),
            _ => Err(self.frame.cursor.unexpected(token, "a value")),
        }
    }

    /// Counts a step at `token` against the limits.
    pub fn spend(&mut self, token: Token) -> Result<()> {
        self.operands += 1;
        if self.builder.size() - self.earlier_nodes > MAX_NODES || self.operands > MAX_TOKENS {
            return Err(
                self.error(token, format!("the expression has more than {MAX_NODES} operations"))
            );
        }
        Ok(())
    }

    #[inline(never)]
    fn number(&mut self, token: Token) -> Result<Id> {
        let Some(value) = literal::number(token.text) else {
            return Err(self.error(
                token,
                format!("{} is not a number that a C type holds", quote(token.text)),
            ));
        };
        let is_real = self.builder.reading == Reading::Real && value.ty == Type::F64;
        match is_real.then(|| literal::as_fraction(token.text, value.to_f64())).flatten() {
            Some(fraction) => inline(self.builder, &fraction, &[]),
            None => Ok(self.builder.constant(value)),
        }
    }

    /// Reads a type and its closing parenthesis, if those come next.
    #[inline(never)]
    fn cast_type(&mut self) -> Option<CType> {
        let words = self.cursor().words();
        let ty = CType::named(&words)?;
        if self.cursor().ahead(words.len()).text != ")"
            || self.frame.scopes.find(words[0]).is_some()
        {
            return None;
        }
        self.cursor().skip(words.len() + 1);
        Some(ty)
    }

    /// Reads the rest of `*(TYPE*)&NAME`.
    #[inline(never)]
    fn pun(&mut self, star: Token) -> Result<Id> {
        self.cursor().skip(1);
        let count = self.cursor().words().len();
        let symbols = [0, 1, 2].map(|distance| self.cursor().ahead(count + distance).text);
        if symbols != ["*", ")", "&"] {
            return Err(self.frame.cursor.unsupported(star, "a pointer"));
        }
        let ty = self.cursor().type_of(count)?;
        self.cursor().skip(symbols.len());
        let name = self.cursor().name()?;
        self.bits_as(name, ty)
    }

    /// The value of type `to` with the bits of the variable `name`.
    pub fn bits_as(&mut self, name: Token, to: CType) -> Result<Id> {
        let value = self.name(name)?;
        let from = self.frame.scopes.find(name.text).map(|(_, variable)| variable.ty);
        let from = from.unwrap_or(CType::Full(self.builder.type_of(value)));
        self.builder.reinterpret(value, from, to).ok_or_else(|| {
            self.error(
                name,
                format!("the bits of a {} cannot be read as a {}", from.name(), to.name()),
            )
        })
    }

    pub fn up_to_parenthesis(&mut self) -> Result<Id> {
        let inner = self.nested(Self::expression)?;
        self.cursor().expect(")").map(|()| inner)
    }

    #[inline(never)]
    pub fn name(&mut self, name: Token) -> Result<Id> {
        if let Some((_, variable)) = self.frame.scopes.find(name.text) {
            let fault =
                if variable.array.is_some() { "needs an index" } else { "may have no value here" };
            let unset = || self.error(name, format!("{} {fault}", quote(name.text)));
            return variable.value.ok_or_else(unset);
        }
        match ((self.names)(name.text), literal::named(name.text)) {
            (Some(Meaning::Input(ty)), _) => Ok(self.builder.add(Operator::Input, &[], ty)),
            (Some(Meaning::Value(value)), _) => Ok(self.builder.constant(value)),
            (Some(Meaning::Parameter(number, ty)), _) => {
                Ok(self.builder.add(Operator::Parameter(number), &[], ty))
            }
            (Some(Meaning::Formula(formula)), _) => {
                let x = self.name(Token { text: "x", ..name })?;
                self.apply_formula(formula, x)
            }
            (None, Some(value)) => match literal::real_formula(name.text) {
                Some(formula) if self.builder.reading == Reading::Real => {
                    inline(self.builder, formula, &[])
                }
                _ => Ok(self.builder.constant(value)),
            },
            (None, None) | (Some(Meaning::Doubles(_)), _) => {
                Err(self.error(name, format!("{} is no known value or type", quote(name.text))))
            }
        }
    }

    fn optionally(&mut self, rule: impl FnOnce(&mut Self) -> Result<Id>) -> Result<Id> {
        let was_optional = std::mem::replace(&mut self.frame.is_optional, true);
        let inner = rule(self);
        self.frame.is_optional = was_optional;
        inner
    }

    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.too_deep());
        }
        self.nesting += 1;
        let inner = rule(self);
        self.nesting -= 1;
        inner
    }

    #[inline(never)]
    fn too_deep(&self) -> Error {
        self.error(
            self.frame.cursor.peek(),
            format!("the expression is nested more than {MAX_NESTING} deep"),
        )
    }
}
