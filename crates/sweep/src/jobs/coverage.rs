//! What an answer says of how its inputs and its constants were chosen.

use std::collections::BTreeMap;

use serde::Serialize;
use statemill_expr::Value;

use crate::function::Function;
use crate::stored::Identity;

/// How the inputs and the constants of a sweep were chosen.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// Whether every input in the ranges was tried. Of a sample, a worst error is a lower bound.
    pub exhaustive: bool,
    /// The seed of a sample's draws.
    pub seed: Option<u64>,
    /// The values of the constants that vary, which the rest of the answer is about.
    pub best: BTreeMap<String, Value>,
    /// The key that those make least.
    pub minimized: Option<String>,
    /// The combinations of values that they are the best of.
    pub candidates: Option<u64>,
}

impl Coverage {
    pub(super) fn of(identity: &Identity) -> Self {
        let best = identity.best.as_ref();
        let constants = best.iter().flat_map(|best| &best.constants);
        Self {
            exhaustive: identity.sample().is_none(),
            seed: identity.seed,
            best: constants.map(|(name, ty, bits)| (name.clone(), ty.value(*bits))).collect(),
            minimized: best.map(|best| best.key.clone()),
            candidates: best.map(|best| best.candidates),
        }
    }

    /// Its keys in a sweep of `functions`, after the job's `own`, which spaces separate.
    pub(super) fn keys_after(own: &str, functions: &[&Function]) -> Vec<String> {
        let constants =
            functions.iter().map(|function| &function.constants).max_by_key(|all| all.len());
        let best = constants
            .into_iter()
            .flatten()
            .map(|constant| format!("best.{}", constant.argument.name));
        own.split_whitespace().chain(["exhaustive"]).map(String::from).chain(best).collect()
    }
}
