//! `statemill devices`.

use serde_json::json;
use statemill_runtime::gpu::{self, Compiler};
use statemill_runtime::{cpu, memory};

use super::session::Session;
use super::words::{Facts, counted};
use crate::{Error, InstructionSet, Result};

pub fn run(session: &Session) -> Result<()> {
    let (name, threads, sets) = (cpu::model_name(), cpu::core_count(), InstructionSet::available());
    let (gpus, compiler, cache) =
        (gpu::list(), Compiler::find().map(Compiler::version), gpu::cache_directory());
    let problems = [gpus.as_ref().err(), compiler.as_ref().err()].into_iter().flatten();
    let value = json!({
        "cpu": { "name": name, "threads": threads, "instruction_sets": sets },
        "gpus": gpus.as_deref().unwrap_or_default(),
        "nvrtc": compiler.as_ref().ok(),
        "kernel_cache": cache.as_ref().map(|folder| folder.display().to_string()),
        "missing": problems.map(|error| json!({ "problem": error.to_string(), "help": error.help() })).collect::<Vec<_>>(),
    });
    session.emit(&value, || {
        let missing = |facts: Facts, label: &str, error: &Error| {
            facts.with(label, error).maybe("", error.help())
        };
        let sets = sets.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        let facts = Facts::default().with(
            "cpu",
            format!(
                "{}, {}: {sets}",
                name.as_deref().unwrap_or("unnamed"),
                counted(threads, "thread")
            ),
        );
        let facts = match &gpus {
            Ok(gpus) => gpus.iter().fold(facts, |facts, gpu| {
                let (size, (major, minor)) =
                    (memory::describe(gpu.memory_bytes.into()), gpu.compute_capability);
                facts.with(
                    format!("gpu:{}", gpu.number),
                    format!("{}, {size}, compute capability {major}.{minor}", gpu.name),
                )
            }),
            Err(error) => missing(facts, "gpu", error),
        };
        let facts = match &compiler {
            Ok(version) => facts.with("compiler", format!("NVRTC {version}")),
            Err(error) => missing(facts, "compiler", error),
        };
        facts.maybe("kernel cache", cache.as_ref().map(|folder| folder.display())).to_string()
    })
}
