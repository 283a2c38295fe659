//! A model: variables, commands and vectors of synchronisation. None of its states is known here.

pub mod commands;
pub mod exact;
pub mod lower;
pub mod syntax;
pub mod variables;

use std::collections::HashSet;
use std::sync::Arc;

use statemill_runtime::message::field;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

use self::lower::Lowering;
use self::syntax::{Declaration, Definitions, Given, Kind, ModelSyntax, Renaming, Time};
use self::variables::Variables;

const MAX_VARIABLES: usize = 10_000;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub syntax: Arc<ModelSyntax>,
    pub given: Given,
    pub variables: Variables,
    /// The name of the rewards that the user chose.
    pub chosen_rewards: Option<String>,
    /// Whether its `pow` and `log` are those that a GPU has too. The last bit may differ from that of
    /// the others, on which the seeds of a walk through a table depend.
    pub is_for_gpu: bool,
    /// The constants that the variables' declarations use.
    shaping_constants: HashSet<String>,
}

impl Model {
    pub fn new(syntax: Arc<ModelSyntax>, given: Given) -> Result<Self> {
        let mut model = Self { syntax: syntax.clone(), given, ..Self::default() };
        model.check_constants()?;
        let ModelSyntax { globals, modules, .. } = &*syntax;
        for declaration in globals {
            model.declare(declaration, &Renaming::new(), None)?;
        }
        for (number, module) in modules.iter().enumerate() {
            module.body.variables.iter().try_for_each(|declaration| {
                model.declare(declaration, &module.renaming, Some(number))
            })?;
        }
        Ok(model)
    }

    /// One without variables, which holds the constants of the properties of a listed chain.
    pub fn of_constants(time: Time, given: Given) -> Self {
        Self {
            syntax: ModelSyntax { time, ..ModelSyntax::default() }.into(),
            given,
            ..Self::default()
        }
    }

    pub fn for_gpu(self) -> Self {
        Self { is_for_gpu: true, ..self }
    }

    pub fn is_continuous(&self) -> bool {
        self.syntax.time == Time::Continuous
    }

    /// The text of the file's own properties, if `asked` is blank or just has names of some.
    pub fn own_properties(&self, asked: &str) -> Result<Option<String>> {
        let own = &self.syntax.properties;
        let names = asked
            .split(';')
            .map(|name| name.trim().trim_matches('"'))
            .filter(|name| !name.is_empty());
        let wanted = match names.map(|name| own.get_key_value(name)).collect::<Option<Vec<_>>>() {
            Some(wanted) if !wanted.is_empty() => wanted,
            Some(_) if !own.is_empty() => own.iter().collect(),
            _ => return Ok(None),
        };
        let line = |(name, text): (&String, &Result<String>)| match text {
            Ok(text) => Ok(format!("\"{name}\": {text};\n")),
            Err(error) => {
                let error = error.clone().at(format_args!("the property {}", quote(name)));
                let others = own.iter().filter(|other| other.1.is_ok()).map(|other| other.0);
                Err(match list(Vec::from_iter(others).iter()) {
                    others if others.is_empty() => error,
                    others => error.with_help(format!(
                        "{} takes the name of another: {others}",
                        field("property")
                    )),
                })
            }
        };
        wanted.into_iter().map(line).collect::<Result<_>>().map(Some)
    }

    /// A way from expressions over its variables, which may use `definitions`, to trees.
    pub fn lowering<'a>(&'a self, definitions: &'a Definitions) -> Lowering<'a> {
        let mut lowering = Lowering::new(&self.variables, &self.given, definitions);
        lowering.is_portable = self.is_for_gpu;
        lowering
    }

    fn check_constants(&self) -> Result<()> {
        let constants = &self.syntax.definitions.constants;
        if let Some((name, constant)) = constants.iter().find(|(name, constant)| {
            constant.value.is_some() && !constant.is_default && self.given.contains_key(*name)
        }) {
            return Err(constant.place.error(format!(
                "{} already has a value, so {} cannot set it",
                quote(name),
                field("const")
            )));
        }
        let is_open =
            |name: &&String| constants[*name].value.is_none() && !self.given.contains_key(*name);
        let open: Vec<_> = constants.keys().filter(is_open).collect();
        let Some(first) = open.first() else { return Ok(()) };
        Err(Error::input(format!("constants without a value: {}", list(open.iter())))
            .at(&self.syntax.name)
            .with_help(format!("set each, as in {}", field("const").is(format!("{first}=1")))))
    }

    fn declare(
        &mut self,
        declaration: &Declaration,
        renaming: &Renaming,
        owner: Option<usize>,
    ) -> Result<()> {
        let Declaration { place, name, range, initial } = declaration;
        let name = renaming.get(name).unwrap_or(name);
        let definitions = &self.syntax.definitions;
        let refuse = |why: String| Err(place.error(format!("the variable {} {why}", quote(name))));
        if self.variables.contains_key(name)
            || definitions.constants.contains_key(name)
            || definitions.formulas.contains_key(name)
        {
            return refuse(
                "has a name that is taken; a renamed module must rename all its variables".into(),
            );
        }
        if self.variables.len() == MAX_VARIABLES {
            return refuse(format!("is past the limit of {MAX_VARIABLES}"));
        }
        if initial.is_some() && self.syntax.initial.is_some() {
            return refuse("has an initial value, though there is an `init` block".into());
        }
        let mut lowering = self.lowering(definitions);
        lowering.rename(renaming);
        let (kind, low, high) = match range {
            Some([low, high]) => {
                (Kind::Int, lowering.whole(low, Kind::Int)?, lowering.whole(high, Kind::Int)?)
            }
            None => (Kind::Bool, 0, 1),
        };
        let is_unbounded = [low, high] == [i32::MIN, i32::MAX].map(i64::from);
        let default = if is_unbounded { 0 } else { low };
        let initial =
            initial.as_ref().map_or(Ok(default), |initial| lowering.whole(initial, kind))?;
        if low > high || i32::try_from(low).and(i32::try_from(high)).is_err() {
            return refuse(format!(
                "has the range [{low}..{high}], which is empty or wider than 32 bits"
            ));
        }
        if !(low..=high).contains(&initial) {
            return refuse(format!("starts at {initial}, outside its range [{low}..{high}]"));
        }
        let used = lowering.used_constants;
        self.shaping_constants.extend(used);
        self.variables.add(name, kind, [low, high, initial], owner);
        Ok(())
    }
}
