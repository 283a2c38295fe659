//! C's grammar of expressions, by precedence climbing.

use std::collections::HashMap;
use std::fmt::Display;

use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::functions::Function;
use super::token::{Token, tokenize};
use super::typing::CastType;
use super::{MAX_NESTING, MAX_NODES, Meaning, error_at, literal};
use crate::tree::{Builder, Expression, Id, Operator};
use crate::value::Type;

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

type Names<'a> = &'a dyn Fn(&str) -> Option<Meaning>;

pub fn parse(text: &str, names: Names) -> Result<Expression> {
    let mut builder = Builder::default();
    let result = Parser::new(text, names, &mut builder).body()?;
    Ok(builder.finish(&[result]))
}

struct Parser<'a> {
    text: &'a str,
    names: Names<'a>,
    /// Each variable's value, and the type that assignments convert to.
    variables: HashMap<&'a str, (Id, CastType)>,
    tokens: Vec<Token<'a>>,
    next: usize,
    nesting: usize,
    builder: &'a mut Builder,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, names: Names<'a>, builder: &'a mut Builder) -> Self {
        Self {
            text,
            names,
            variables: HashMap::new(),
            tokens: tokenize(text),
            next: 0,
            nesting: 0,
            builder,
        }
    }

    fn body(&mut self) -> Result<Id> {
        while self.assignment()? {}
        self.next += usize::from(self.peek().text == "return");
        let result = self.conditional()?;
        self.next += usize::from(self.peek().text == ";");
        self.expect("", "an operator").map(|()| result)
    }

    /// Reads `TYPE NAME = VALUE;` if it comes next. The type is optional, and `+=` and the like work.
    fn assignment(&mut self) -> Result<bool> {
        let words = self.tokens[self.next..].iter().take_while(|token| token.is_name()).count();
        let symbol = self.tokens[self.next + words];
        let is_comparison = PRECEDENCE.iter().any(|level| level.contains(&symbol.text));
        let Some(operator) = symbol.text.strip_suffix('=').filter(|_| words > 0 && !is_comparison)
        else {
            return Ok(false);
        };
        let (start, name) = (self.peek(), self.tokens[self.next + words - 1]);
        let type_words = self.tokens[self.next..][..words - 1].iter().map(|token| token.text);
        let type_words: Vec<_> =
            type_words.filter(|word| !["const", "constexpr", "auto"].contains(word)).collect();
        let declared = CastType::named(&type_words);
        if declared.is_none() && !type_words.is_empty() {
            return Err(
                self.error(start, format!("{} is no known type", quote(&type_words.join(" "))))
            );
        }
        self.next += words + 1;
        let mut value = self.conditional()?;
        self.expect(";", "`;` and then the result")?;
        if !operator.is_empty() {
            let old = self.name(name)?;
            value = self
                .builder
                .binary(operator, old, value)
                .map_err(|error| self.error(symbol, error))?;
        }
        let earlier = match (self.variables.get(name.text), (self.names)(name.text)) {
            (Some(&(_, ty)), _) => Some(ty),
            (_, Some(Meaning::Input(ty))) => Some(CastType::Full(ty)),
            _ => None,
        };
        let ty = declared
            .or(earlier.filter(|_| words == 1))
            .unwrap_or(CastType::Full(self.builder.type_of(value)));
        self.variables.insert(name.text, (self.builder.cast(value, ty), ty));
        Ok(true)
    }

    fn conditional(&mut self) -> Result<Id> {
        let condition = self.binary(0)?;
        if self.peek().text != "?" {
            return Ok(condition);
        }
        self.take();
        let then = self.nested(Self::conditional)?;
        self.expect(":", "`:`")?;
        let otherwise = self.nested(Self::conditional)?;
        Ok(self.builder.conditional(condition, then, otherwise))
    }

    fn binary(&mut self, loosest: usize) -> Result<Id> {
        let mut left = self.unary()?;
        while let Some(level) =
            (loosest..PRECEDENCE.len()).find(|&level| PRECEDENCE[level].contains(&self.peek().text))
        {
            let symbol = self.take();
            let right = self.binary(level + 1)?;
            left = self
                .builder
                .binary(symbol.text, left, right)
                .map_err(|error| self.error(symbol, error))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Id> {
        let token = self.take();
        if self.builder.size() > MAX_NODES {
            return Err(
                self.error(token, format!("the expression has more than {MAX_NODES} operations"))
            );
        }
        match token.text {
            "+" | "-" | "~" | "!" => {
                let operand = self.nested(Self::unary)?;
                self.builder.unary(token.text, operand).map_err(|error| self.error(token, error))
            }
            "(" => match self.cast_type() {
                Some(ty) => self.nested(Self::unary).map(|operand| self.builder.cast(operand, ty)),
                None => self.up_to_parenthesis(),
            },
            _ if token.is_number() => match literal::number(token.text) {
                Some(value) => Ok(self.builder.constant(value)),
                None => Err(self.error(
                    token,
                    format!("{} is not a number that a C type holds", quote(token.text)),
                )),
            },
            _ if token.is_name() && self.peek().text == "(" => self.call(token),
            _ if token.is_name() => self.name(token),
            _ => Err(self.unexpected(token, "a value")),
        }
    }

    /// Reads a type and its closing parenthesis, if those come next.
    fn cast_type(&mut self) -> Option<CastType> {
        let names = self.tokens[self.next..].iter().take_while(|token| token.is_name());
        let words: Vec<_> = names.map(|token| token.text).collect();
        let ty =
            CastType::named(&words).filter(|_| self.tokens[self.next + words.len()].text == ")")?;
        self.next += words.len() + 1;
        Some(ty)
    }

    fn up_to_parenthesis(&mut self) -> Result<Id> {
        let inner = self.nested(Self::conditional)?;
        self.expect(")", "`)`").map(|()| inner)
    }

    fn call(&mut self, name: Token) -> Result<Id> {
        self.take();
        if let Some(ty) = CastType::named(&[name.text]) {
            return self.up_to_parenthesis().map(|operand| self.builder.cast(operand, ty));
        }
        if let Some(Meaning::Formula(formula)) = (self.names)(name.text) {
            return self.up_to_parenthesis().and_then(|x| self.inline(formula, x));
        }
        let Some(function) = Function::named(name.text) else {
            let error = self.error(name, format!("there is no function {}", quote(name.text)));
            return Err(error.with_help("docs/sweep.md lists the functions"));
        };
        let mut arguments = Vec::new();
        for _ in 1..function.arity {
            arguments.push(self.nested(Self::conditional)?);
            self.expect(
                ",",
                &format!("`,` for the {} arguments of `{}`", function.arity, name.text),
            )?;
        }
        arguments.push(self.up_to_parenthesis()?);
        Ok(function.apply(self.builder, &arguments))
    }

    fn inline(&mut self, formula: &str, argument: Id) -> Result<Id> {
        let x = self.builder.convert(argument, Type::U32);
        let mut parser = Parser::new(formula, self.names, self.builder);
        parser.variables.insert("x", (x, CastType::Full(Type::U32)));
        parser.body()
    }

    fn name(&mut self, name: Token) -> Result<Id> {
        if let Some(&(value, _)) = self.variables.get(name.text) {
            return Ok(value);
        }
        match (self.names)(name.text).or(literal::named(name.text).map(Meaning::Value)) {
            Some(Meaning::Input(ty)) => Ok(self.builder.add(Operator::Input, &[], ty)),
            Some(Meaning::Value(value)) => Ok(self.builder.constant(value)),
            Some(Meaning::Formula(formula)) => {
                self.name(Token { text: "x", ..name }).and_then(|x| self.inline(formula, x))
            }
            None => {
                Err(self.error(name, format!("{} is no known value or type", quote(name.text))))
            }
        }
    }

    fn nested(&mut self, rule: fn(&mut Self) -> Result<Id>) -> Result<Id> {
        if self.nesting == MAX_NESTING {
            return Err(self.error(
                self.peek(),
                format!("the expression is nested more than {MAX_NESTING} deep"),
            ));
        }
        self.nesting += 1;
        let inner = rule(self);
        self.nesting -= 1;
        inner
    }

    fn peek(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    /// The empty last token is never used up.
    fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        self.next += usize::from(!token.text.is_empty());
        token
    }

    fn expect(&mut self, text: &str, description: &str) -> Result<()> {
        let token = self.take();
        if token.text == text { Ok(()) } else { Err(self.unexpected(token, description)) }
    }

    fn unexpected(&self, token: Token, expected: &str) -> Error {
        let found = if token.text.is_empty() { "the end".into() } else { quote(token.text) };
        self.error(token, format!("expected {expected}, not {found}"))
    }

    fn error(&self, token: Token, message: impl Display) -> Error {
        error_at(self.text, token.offset, message)
    }
}
