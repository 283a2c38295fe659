//! C's statements. Both branches of an `if` are followed, and their effects are then selected.

use statemill_runtime::Result;
use statemill_runtime::message::field;
use statemill_runtime::text::quote;

use super::arguments::Arguments;
use super::ctype::{CType, QUALIFIERS};
use super::definition::Definition;
use super::parser::{Meaning, Parser, is_assignment};
use super::scope::Variable;
use super::token::{Token, is_name};
use crate::tree::{Arithmetic, Comparison, Id, Operator};
use crate::value::Type;

const UNSUPPORTED: [&str; 11] = [
    "for", "while", "do", "switch", "goto", "break", "continue", "struct", "enum", "typedef", "asm",
];

impl<'a> Parser<'a> {
    /// The value of a whole text, and the arguments that it is a function of.
    pub fn program(&mut self, given: Option<&Arguments>) -> Result<(Id, Option<Arguments>)> {
        if let Some(Meaning::Input(ty)) = (self.names)("x") {
            let value = self.builder.add(Operator::Input, &[], ty);
            self.bind("x", value, CType::Full(ty));
        }
        if let Some(wide) = given.filter(|given| given.are_wide() && given.bits() <= u64::BITS) {
            let value = self.builder.wide_input(wide);
            self.bind("x", value, CType::Full(Type::U64));
        }
        for argument in given.map_or(&[][..], Arguments::all) {
            let value = self.builder.argument(argument);
            self.bind(&argument.name, value, argument.ty);
        }
        let mut last = None;
        loop {
            if Definition::is_next(self.cursor()) {
                let definition = Definition::read(self.cursor())?;
                self.definitions.extend(definition.clone().map(|known| (known.name.text, known)));
                last = definition.or(last);
            } else if let Some(entry) = last.as_ref().filter(|_| self.frame.cursor.is_at_end()) {
                return self.enter(entry, given);
            } else if self.outermost_statement()? {
                return Ok((self.returned(), given.cloned()));
            }
        }
    }

    /// The value of a text that uses the `variables`.
    pub fn formula(&mut self, variables: &[(&str, Id)]) -> Result<Id> {
        for &(name, value) in variables {
            self.bind(name, value, CType::Full(self.builder.type_of(value)));
        }
        while !self.outermost_statement()? {}
        Ok(self.returned())
    }

    fn bind(&mut self, name: &str, value: Id, ty: CType) {
        self.frame.scopes.declare(name, Variable::new(Some(value), ty));
    }

    /// Applies the text's last function to the input.
    fn enter(
        &mut self,
        entry: &Definition<'a>,
        given: Option<&Arguments>,
    ) -> Result<(Id, Option<Arguments>)> {
        let parameters = Vec::from_iter(entry.parameters.iter().map(|&(ty, name)| (ty, name.text)));
        let arguments = match given {
            Some(given) => Some(given.clone()),
            None => Arguments::for_parameters(&parameters)
                .map_err(|error| self.error(entry.name, error))?,
        };
        let values = match arguments.as_ref().map(Arguments::all) {
            None => vec![self.builder.add(Operator::Input, &[], Type::U32)],
            Some(all) if all.len() != parameters.len() => {
                let message =
                    format!("it does not have one parameter for each of {}", field("arguments"));
                return Err(self.error(entry.name, message));
            }
            Some(all) => (all.iter().zip(&parameters))
                .map(|(argument, (ty, _))| match argument.ty.is_float() && !ty.is_float() {
                    true => self.builder.bits_of_argument(argument),
                    false => self.builder.argument(argument),
                })
                .collect(),
        };
        Ok((self.apply(entry, &values, self.frame.scopes.for_call())?, arguments))
    }

    /// Reads a statement, or else the last value. Returns whether the text has its result.
    fn outermost_statement(&mut self) -> Result<bool> {
        if self.is_statement_next() {
            if !self.statement()? {
                return Ok(false);
            }
        } else {
            let value = self.expression()?;
            self.note_return(value);
        }
        while self.cursor().accept(";") {}
        self.cursor().expect_as("", "an operator").map(|()| true)
    }

    fn is_statement_next(&mut self) -> bool {
        let [first, second] = [0, 1].map(|distance| self.cursor().ahead(distance));
        let is_step = |token: Token| matches!(token.text, "++" | "--");
        let ends_soon = self.cursor().ahead(2).text == ";";
        matches!(first.text, "{" | ";" | "if" | "return" | "union" | "memcpy" | "__builtin_memcpy")
            || UNSUPPORTED.contains(&first.text)
            || is_name(first) && (is_name(second) || is_assignment(second) || is_step(second))
            || is_step(first) && ends_soon
            || second.text == "*"
                && CType::named(&[first.text]).is_some()
                && self.frame.scopes.find(first.text).is_none()
    }

    /// Reads one statement. Returns whether every path through it has returned.
    pub fn statement(&mut self) -> Result<bool> {
        let [first, second] = [0, 1].map(|distance| self.cursor().ahead(distance));
        self.spend(first)?;
        match (first.text, second.text) {
            ("{", _) => return self.block(),
            ("if", _) => return self.branch(),
            ("return", _) => return self.leave().map(|()| true),
            (";", _) => {}
            (word, _) if UNSUPPORTED.contains(&word) => {
                return Err(self.frame.cursor.unsupported(first, quote(word)));
            }
            ("memcpy" | "__builtin_memcpy", _) => self.copy_bits()?,
            ("++" | "--", _) => self.step(second, first)?,
            (_, "++" | "--") => self.step(first, second)?,
            _ if self.cursor().words().contains(&"union") => self.union()?,
            _ if is_name(first) && is_assignment(second) => {
                self.assignment(true)?;
                while self.cursor().accept(",") {
                    self.expression()?;
                }
            }
            _ if is_name(first) && (is_name(second) || second.text == "*") => self.declaration()?,
            _ => {
                return Err(self
                    .frame
                    .cursor
                    .unexpected(first, "a declaration, an assignment, `if` or `return`"));
            }
        }
        let is_last = self.cursor().is_at_end() && self.frame.result.is_none();
        self.cursor().expect_as(";", if is_last { "`;` and then the result" } else { "`;`" })?;
        Ok(false)
    }

    fn block(&mut self) -> Result<bool> {
        self.cursor().skip(1);
        self.frame.scopes.open();
        let mut has_returned = false;
        while !self.cursor().accept("}") {
            has_returned |= self.nested(Self::statement)?;
        }
        self.frame.scopes.close();
        Ok(has_returned)
    }

    fn branch(&mut self) -> Result<bool> {
        self.cursor().skip(1);
        self.cursor().expect("(")?;
        let value = self.up_to_parenthesis()?;
        let [holds, fails] = [Comparison::NotEqual, Comparison::Equal]
            .map(|comparison| self.builder.compare_with_zero(comparison, value));
        let before = self.frame.scopes.clone();
        let then_returns = self.statement_if(holds)?;
        let then = std::mem::replace(&mut self.frame.scopes, before);
        let else_returns = self.cursor().accept("else") && self.statement_if(fails)?;
        match (then_returns, else_returns) {
            (true, _) => {}
            (false, true) => self.frame.scopes = then,
            (false, false) => self.frame.scopes.join(self.builder, holds, then),
        }
        Ok(then_returns && else_returns)
    }

    fn statement_if(&mut self, condition: Id) -> Result<bool> {
        let reached = match self.frame.conditions.last() {
            Some(&outer) => self.builder.arithmetic(Arithmetic::And, Type::I32, outer, condition),
            None => condition,
        };
        self.frame.conditions.push(reached);
        let has_returned = self.nested(Self::statement);
        self.frame.conditions.pop();
        has_returned
    }

    fn leave(&mut self) -> Result<()> {
        self.cursor().skip(1);
        let value = self.expression()?;
        let value = self.frame.result.map_or(value, |ty| self.builder.cast(value, ty));
        self.note_return(value);
        if self.cursor().is_at_end() { Ok(()) } else { self.cursor().expect(";") }
    }

    fn note_return(&mut self, value: Id) {
        let always = self.builder.constant(Type::I32.value(1));
        self.frame.returns.push((self.frame.conditions.last().copied().unwrap_or(always), value));
    }

    /// The value of the first `return` that is reached. One of them must be.
    pub fn returned(&mut self) -> Id {
        let (_, last) = self.frame.returns.pop().expect("every path has returned");
        let earlier = self.frame.returns.iter().rev();
        earlier
            .fold(last, |later, &(reached, value)| self.builder.conditional(reached, value, later))
    }

    /// Reads `NAME++` or the like, of which these are the two tokens.
    fn step(&mut self, name: Token, symbol: Token) -> Result<()> {
        self.cursor().skip(2);
        let old = self.name(name)?;
        let one = self.builder.constant(Type::I32.value(1));
        let new = self.operation(Token { text: &symbol.text[..1], ..symbol }, old, one)?;
        self.store(name, new).map(drop)
    }

    fn declaration(&mut self) -> Result<()> {
        let start = self.cursor().peek();
        let words = self.cursor().words();
        let is_constant = words.iter().any(|word| word.starts_with("const"));
        if words.contains(&"static") && !is_constant && self.frame.result.is_some() {
            return Err(self.error(start, "a swept function cannot keep a `static` variable"));
        }
        let type_words = &words[..words.len() - 1];
        let is_inferred =
            type_words.iter().all(|word| *word == "auto" || QUALIFIERS.contains(word));
        let (declared, mut name) = if is_inferred && self.cursor().ahead(words.len()).text == "=" {
            self.cursor().skip(type_words.len());
            (None, self.cursor().take())
        } else {
            self.cursor().typed_name().map(|(ty, name)| (Some(ty), name))?
        };
        loop {
            match declared.filter(|_| self.cursor().peek().text == "[") {
                Some(ty) => self.declare_array(name, ty)?,
                None => self.declare(name, declared)?,
            }
            if !self.cursor().accept(",") {
                return Ok(());
            }
            name = self.cursor().name()?;
        }
    }

    /// Reads the value of the new variable `name`, if it has one.
    fn declare(&mut self, name: Token, declared: Option<CType>) -> Result<()> {
        let value = self.cursor().accept("=").then(|| self.expression()).transpose()?;
        let inferred = value.map(|value| CType::Full(self.builder.type_of(value)));
        let ty = declared.or(inferred).ok_or_else(|| self.error(name, "it has no type"))?;
        let value = value.map(|value| self.builder.cast(value, ty));
        self.frame.scopes.declare(name.text, Variable::new(value, ty));
        Ok(())
    }

    /// Reads `union { MEMBERS } NAME`, and a value for its first member or a named one.
    fn union(&mut self) -> Result<()> {
        let count = self.cursor().words().len();
        self.cursor().skip(count);
        self.cursor().expect("{")?;
        let mut members = Vec::new();
        while members.is_empty() || !self.cursor().accept("}") {
            members.push(self.cursor().typed_name()?);
            self.cursor().expect(";")?;
        }
        loop {
            let name = self.cursor().name()?;
            let full_name = |member: Token| format!("{}.{}", name.text, member.text);
            for &(ty, member) in &members {
                self.frame.scopes.declare(&full_name(member), Variable::new(None, ty));
            }
            if self.cursor().accept("=") {
                self.cursor().expect("{")?;
                let mut member = members[0].1;
                if self.cursor().accept(".") {
                    member = self.cursor().name()?;
                    self.cursor().expect("=")?;
                }
                let value = self.expression()?;
                self.store(Token { text: &full_name(member), ..member }, value)?;
                self.cursor().expect("}")?;
            }
            if !self.cursor().accept(",") {
                return Ok(());
            }
        }
    }

    /// Reads `memcpy(&TO, &FROM, SIZE)`, where the size is that of both.
    fn copy_bits(&mut self) -> Result<()> {
        self.cursor().skip(1);
        let mut variable_after = |symbol| {
            self.cursor().expect(symbol)?;
            self.cursor().expect("&")?;
            self.cursor().name()
        };
        let to = variable_after("(")?;
        let from = variable_after(",")?;
        self.cursor().expect(",")?;
        let Some((_, &Variable { ty, .. })) = self.frame.scopes.find(to.text) else {
            return Err(self.error(to, format!("{} is no variable", quote(to.text))));
        };
        let size = self.cursor().take();
        let is_bracketed = size.text == "sizeof" && self.cursor().accept("(");
        let words = self.cursor().words();
        let of_variable = words.first().and_then(|name| self.frame.scopes.find(name));
        let sized = of_variable.map(|(_, variable)| variable.ty).or(CType::named(&words));
        let width = sized.map(CType::stored_width).or(size
            .text
            .parse::<u8>()
            .ok()
            .map(|bytes| 8 * u32::from(bytes)));
        if width != Some(ty.stored_width()) {
            return Err(self
                .frame
                .cursor
                .unsupported(size, "a copy of another size than its target's"));
        }
        self.cursor().skip(words.len() + usize::from(is_bracketed));
        self.cursor().expect(")")?;
        let value = self.bits_as(from, ty)?;
        self.store(to, value).map(drop)
    }
}
