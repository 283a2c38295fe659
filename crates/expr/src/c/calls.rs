//! Calls, each of which is written out in place.

use statemill_runtime::Result;
use statemill_runtime::text::quote;

use super::ctype::CType;
use super::definition::Definition;
use super::functions::{self, Function};
use super::parser::{Frame, Meaning, Parser};
use super::scope::{Scopes, Variable};
use super::token::Token;
use crate::tree::{Id, Reading};
use crate::value::Type;

impl<'a> Parser<'a> {
    /// Reads the arguments of the function `name`.
    #[inline(never)]
    pub fn call(&mut self, name: Token<'a>) -> Result<Id> {
        self.cursor().skip(1);
        if let Some(definition) = self.definitions.get(name.text).cloned() {
            let arguments = self.arguments(name, definition.parameters.len())?;
            return self.apply(&definition, &arguments, self.frame.scopes.for_call());
        }
        if let Some(ty) = CType::named(&[name.text]) {
            return self.up_to_parenthesis().map(|operand| self.builder.written_cast(operand, ty));
        }
        if let Some(Meaning::Formula(formula)) = (self.names)(name.text) {
            return self.up_to_parenthesis().and_then(|x| self.apply_formula(formula, x));
        }
        let plain_name = functions::plain_name(name.text);
        if let Some(function) = Function::named(plain_name) {
            let arguments = self.arguments(name, function.arity)?;
            return Ok(function.apply(self.builder, &arguments));
        }
        if let Some(ty) = [("frexp", Type::F64), ("frexpf", Type::F32)]
            .into_iter()
            .find_map(|(known, ty)| (known == plain_name).then_some(ty))
        {
            return self.split_number(ty);
        }
        let Some(definition) = Definition::built_in(plain_name) else {
            let error = self.error(name, format!("there is no function {}", quote(name.text)));
            return Err(error.with_help("docs/expressions.md lists the functions"));
        };
        let arguments = self.arguments(name, definition.parameters.len())?;
        self.apply_built_in(&definition, &arguments)
    }

    fn apply_built_in(&mut self, definition: &Definition<'a>, arguments: &[Id]) -> Result<Id> {
        // The user's functions must not stand in for those that this one calls.
        let users = std::mem::take(&mut self.definitions);
        let result = self.apply(definition, arguments, Scopes::new().for_call());
        self.definitions = users;
        result
    }

    /// Reads the rest of `frexp(NUMBER, &NAME)`, whose number is a `ty`.
    fn split_number(&mut self, ty: Type) -> Result<Id> {
        let number = self.nested(Self::expression)?;
        let number = self.builder.convert(number, ty);
        self.cursor().expect(",")?;
        self.cursor().expect_as("&", "`&` and a variable for the exponent")?;
        let name = self.cursor().name()?;
        self.cursor().expect(")")?;
        let [exponent, fraction] = ["frexp_exponent", "frexp_fraction"].map(|part| {
            self.apply_built_in(&Definition::built_in(part).expect("it is there"), &[number])
        });
        self.store(name, exponent?)?;
        Ok(self.builder.convert(fraction?, ty))
    }

    fn arguments(&mut self, name: Token, arity: usize) -> Result<Vec<Id>> {
        let mut arguments = Vec::new();
        for _ in 1..arity {
            arguments.push(self.nested(Self::expression)?);
            self.cursor()
                .expect_as(",", &format!("`,` for the {arity} arguments of `{}`", name.text))?;
        }
        arguments.push(self.up_to_parenthesis()?);
        Ok(arguments)
    }

    /// What the function returns for the `arguments`, when it starts with `scopes`.
    pub fn apply(
        &mut self,
        definition: &Definition<'a>,
        arguments: &[Id],
        mut scopes: Scopes,
    ) -> Result<Id> {
        for (&(ty, name), &argument) in definition.parameters.iter().zip(arguments) {
            scopes.declare(name.text, Variable::new(Some(self.builder.cast(argument, ty)), ty));
        }
        let frame = Frame::new(definition.body.clone(), scopes, Some(definition.result));
        let caller = std::mem::replace(&mut self.frame, frame);
        let result = self.nested(Self::statement).and_then(|has_returned| match has_returned {
            true => Ok(self.returned()),
            false => Err(self.error(definition.name, "the function may end without a `return`")),
        });
        self.frame = caller;
        result
    }

    /// A preset, which is a sampler's own C in any reading.
    pub fn apply_formula(&mut self, formula: &'static str, argument: Id) -> Result<Id> {
        let x = self.builder.convert(argument, Type::U32);
        let reading = std::mem::replace(&mut self.builder.reading, Reading::Rounded);
        let result = Parser::new(formula, self.names, self.builder)
            .and_then(|mut parser| parser.formula(&[("x", x)]));
        self.builder.reading = reading;
        result
    }
}
