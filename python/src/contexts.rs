//! Threads and GPUs that stay open between calls.

use std::cell::RefCell;
use std::num::NonZeroUsize;

use serde::Deserialize;
use statemill::{Context, Device, InstructionSet};
use statemill_runtime::lenient;

/// Enough for a loop that compares some devices. Each holds a pool of threads.
const MOST_KEPT: usize = 4;

/// The keywords that every job takes.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Settings {
    #[serde(deserialize_with = "lenient::parsed")]
    device: Device,
    #[serde(deserialize_with = "lenient::optional_count")]
    pub threads: Option<usize>,
    #[serde(deserialize_with = "lenient::optional_parsed")]
    instruction_set: Option<InstructionSet>,
}

struct Kept {
    process: u32,
    settings: Settings,
    context: Context,
}

thread_local! {
    /// Each of Python's threads has its own, so that their jobs do not queue in one pool.
    static KEPT: RefCell<Vec<Kept>> = RefCell::default();
}

impl Settings {
    pub fn context(&self) -> Context {
        KEPT.with_borrow_mut(|kept| {
            let process = std::process::id();
            // A forked process lacks the threads and the GPU, so it cannot even close them.
            kept.extract_if(.., |one| one.process != process).for_each(std::mem::forget);
            let known = kept.extract_if(.., |one| one.settings == *self).next();
            let context = known.map_or_else(|| self.new_context(), |one| one.context);
            kept.truncate(MOST_KEPT - 1);
            kept.insert(0, Kept { process, settings: self.clone(), context: context.clone() });
            context
        })
    }

    /// After a device has failed, the next call starts afresh.
    pub fn close_context(&self) {
        KEPT.with_borrow_mut(|kept| kept.retain(|one| one.settings != *self));
    }

    fn new_context(&self) -> Context {
        let mut context = Context::new().with_device(self.device);
        if let Some(threads) = self.threads.and_then(NonZeroUsize::new) {
            context = context.with_threads(threads);
        }
        if let Some(instruction_set) = self.instruction_set {
            context = context.with_instruction_set(instruction_set);
        }
        context
    }
}
