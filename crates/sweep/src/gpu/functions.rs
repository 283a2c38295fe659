//! The functions of a sweep, as the CUDA C that `functions.cuh` includes.

use statemill_expr::tree::{Builder, Id};
use statemill_expr::{Expression, Type, cuda};
use statemill_runtime::gpu::Source;

use crate::function::{Body, Function, Home};
use crate::space::page::{Feed, SLOTS};

pub struct Functions {
    pub all: Vec<Function>,
    /// For each function, its expression of the lane, unless its values are stored.
    pub inlined: Vec<Option<Expression>>,
    /// A `Place`.
    pub place: Expression,
    pub is_sampled: bool,
    /// Whether the lanes are those of a space, and not `x`.
    pub is_decoded: bool,
}

impl Functions {
    pub fn new(functions: &[&Function], feed: &Feed) -> Self {
        let of_columns = |outputs: &dyn Fn(&mut Builder, &[Id]) -> Vec<Id>| {
            let mut builder = Builder::default();
            let columns = feed.nodes(&mut builder);
            let outputs = outputs(&mut builder, &columns);
            builder.finish(&outputs)
        };
        let is_decoded = feed.decoder().is_some();
        let inline = |function: &&Function| match &function.body {
            Body::Expression(parts) if function.home != Some(Home::Cpu) => Some(match is_decoded {
                true => of_columns(&|builder, columns| parts.0.applied_to(builder, columns)),
                false => parts.0.clone(),
            }),
            _ => None,
        };
        let place = of_columns(&|builder, columns| {
            let binade = feed.binade_node(builder).unwrap_or(builder.constant(Type::U32.value(0)));
            let [first, last] =
                [0, columns.len() - 1].map(|column| builder.convert(columns[column], Type::U64));
            vec![binade, first, last]
        });
        Self {
            all: functions.iter().copied().cloned().collect(),
            inlined: functions.iter().map(inline).collect(),
            place,
            is_sampled: feed.is_sampled(),
            is_decoded,
        }
    }

    pub fn are_any_stored(&self) -> bool {
        self.inlined.contains(&None)
    }

    pub fn ty(&self) -> Type {
        self.all[0].ty
    }

    /// The numbers of `First` and `Second`. A lone function stands for both.
    pub fn both(&self) -> [usize; 2] {
        [0, self.all.len() - 1]
    }

    /// Roughly the instructions for one input.
    pub fn cost(&self) -> u64 {
        self.inlined.iter().flatten().map(cuda::cost).sum::<u64>().max(1)
    }

    /// The file `name`, which finds the functions in `"functions.cuh"`.
    pub fn source(&self, name: &'static str, text: &'static str) -> Source {
        let mut definitions = definition("Place", Some(&self.place));
        for (name, number) in ["First", "Second"].into_iter().zip(self.both()) {
            let inlined = self.inlined[number].as_ref();
            let has_bounds = inlined.is_some_and(|inlined| cuda::outputs(inlined) > 1);
            let ty = if has_bounds { "Bounds" } else { cuda::type_name(self.all[number].ty) };
            definitions += &format!("using {name} = {ty};\n{}", definition(name, inlined));
        }
        cuda::add_operators(Source::new(name, text))
            .constant("u32 SLOTS", SLOTS)
            .header("definitions.cuh", definitions)
            .header("functions.cuh", include_str!("functions.cuh"))
    }
}

fn definition(ty: &str, inlined: Option<&Expression>) -> String {
    let stored = || "    return stored[high + low - first_stored];\n".into();
    format!(
        "__device__ inline {ty} evaluate_{ty}(u32 high, u32 low, const {ty}* stored, \
         u32 first_stored, const u64* parameters, const u64* tables) {{\n{}}}\n",
        inlined.map_or_else(stored, cuda::definitions)
    )
}
