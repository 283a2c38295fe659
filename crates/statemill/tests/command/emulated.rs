//! Other NVIDIA setups than ours, played by the emulator. `tools/emulator/check` runs these.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

use crate::common::{Folder, Ran};

const SAMPLE: &str = "sync sample --states 6 --count 3000 --seed 1";
const CHAIN: &str = "0.5 0.4 0.1\n0.3 0.3 0.4\n0 0 1\n";
const SIMULATION: &str = "markov simulate chain.txt --start 0 --target 2 --trials 2e4 --seed 1";
/// Each ends in an amount of work.
const GROWING_JOBS: [&str; 3] = [
    "sync sample --states 12 --seed 1 --count ",
    "sweep histogram x%1000/1e3 --inputs ..",
    "life run --random 0.3 --rule B2/S --size 2048 --edges wrap --seed 1 -g ",
];

/// A machine with some GPUs, as `EMULATOR_GPUS` describes them. Its toolkit has NVRTC 13.0.
struct Machine {
    folder: Folder,
    variables: Vec<(&'static str, String)>,
}

impl Machine {
    fn with_gpus(gpus: &str) -> Self {
        let folder = Folder::new();
        let log = folder.path("launches").display().to_string();
        Self { folder, variables: vec![("EMULATOR_GPUS", gpus.into()), ("EMULATOR_LOG", log)] }
    }

    fn with(mut self, variable: &'static str, value: impl ToString) -> Self {
        self.variables.push((variable, value.to_string()));
        self
    }

    /// Installs NVRTC `major.minor` in a toolkit of its own, and returns that folder.
    fn install(&self, major: u32, minor: u32) -> PathBuf {
        let toolkit = self.folder.path(&format!("cuda-{major}.{minor}"));
        let library = toolkit.join(format!("lib/libnvrtc.so.{major}.{minor}"));
        fs::create_dir_all(toolkit.join("lib")).unwrap();
        fs::copy(emulator().join("lib/libnvrtc.so.13"), &library).unwrap();
        for name in [format!("libnvrtc.so.{major}"), "libnvrtc.so".into()] {
            symlink(&library, toolkit.join("lib").join(name)).unwrap();
        }
        toolkit
    }

    fn with_toolkit(self, variable: &'static str, major: u32, minor: u32) -> Self {
        let toolkit = self.install(major, minor);
        self.with(variable, toolkit.display())
    }

    fn with_system_nvrtc(self, major: u32, minor: u32) -> Self {
        let folders = [emulator().join("driver"), self.install(major, minor).join("lib")];
        self.with("LD_LIBRARY_PATH", env::join_paths(folders).unwrap().display())
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.folder.command(line);
        command.envs(self.variables.iter().cloned());
        command
    }

    fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// The JSON of `line`, and its warnings.
    #[track_caller]
    fn json(&self, line: &str) -> (Value, String) {
        let ran = self.run(&format!("--json {line}"));
        assert_eq!(ran.code, Some(0), "{line}: {ran:?}");
        (serde_json::from_str(&ran.out).unwrap(), ran.err)
    }

    /// Checks that `job` with `flags` has the CPU's answer. Returns its run and its warnings.
    #[track_caller]
    fn agrees(&self, job: &str, flags: &str) -> (Value, String) {
        let (mut answer, warnings) = self.json(&format!("{job} {flags}"));
        let run = answer.as_object_mut().unwrap().remove("run").unwrap();
        assert_eq!(answer, self.folder.answer(&format!("{job} --device cpu")), "{job} {flags}");
        (run, warnings)
    }

    /// Checks that the first GPU runs jobs, with code from this compiler.
    #[track_caller]
    fn works_with(&self, nvrtc: &str, ptx: bool) {
        let (devices, _) = self.json("devices");
        let gpu = &devices["gpus"][0];
        assert!(gpu["works"] == true && gpu["nvrtc"] == nvrtc && gpu["ptx"] == ptx, "{devices}");
        assert!(devices["nvrtc"] == nvrtc && devices["missing"][0].is_null(), "{devices}");
        assert_eq!(self.agrees(SAMPLE, "--device gpu").0["device"], "gpu");
    }

    /// Checks that a job and `devices` both give the `problem` and the `advice`.
    #[track_caller]
    fn is_refused(&self, problem: &str, advice: &str) {
        let ran = self.run(&format!("{SAMPLE} --device gpu"));
        ran.fails(3, problem);
        ran.fails(3, advice);
        let listing = self.run("devices").out;
        for words in ["does not work", problem, advice] {
            assert!(listing.contains(words), "{listing}");
        }
    }

    /// The cards that ran a kernel since the last call.
    fn busy_cards(&self) -> Vec<String> {
        let log = self.folder.text("launches");
        self.folder.write("launches", "");
        let mut cards: Vec<_> = log.lines().filter_map(|line| line.rsplit(' ').next()).collect();
        cards.sort_unstable();
        cards.dedup();
        cards.into_iter().map(String::from).collect()
    }
}

fn emulator() -> PathBuf {
    env::var_os("EMULATOR_HOME").expect("this test runs under tools/emulator/run").into()
}

/// `job` with work for about two seconds on one thread, so that `auto` looks for a GPU.
fn long_enough(job: &str) -> String {
    let machine = Machine::with_gpus("");
    let mut amount = 1u64;
    loop {
        let (result, _) = machine.json(&format!("{job}{amount} --threads 1"));
        let seconds = result["run"]["seconds"].as_f64().unwrap();
        if seconds > 0.1 {
            return format!("{job}{:.0}", amount as f64 * 2.0 / seconds);
        }
        amount *= 3;
    }
}

#[test]
#[ignore = "needs the emulator"]
fn volta_gets_a_compiler_that_still_knows_it() {
    let machine = Machine::with_gpus("sm=70");
    machine.is_refused("no longer compiles for compute capability 7.0", "statemill[cuda12]");
    machine.with_system_nvrtc(12, 6).works_with("12.6", false);
}

#[test]
#[ignore = "needs the emulator"]
fn a_card_newer_than_the_compiler_gets_ptx() {
    let machine = Machine::with_gpus("sm=120").with("EMULATOR_DRIVER", 12080);
    machine.with_toolkit("CUDA_HOME", 12, 6).works_with("12.6", true);
}

#[test]
#[ignore = "needs the emulator"]
fn the_newer_compiler_needs_driver_580() {
    let machine = Machine::with_gpus("sm=90").with("EMULATOR_DRIVER", 12000);
    machine.is_refused("needs driver 580", "statemill[cuda12]");
    machine.with_toolkit("CUDA_PATH", 12, 9).works_with("12.9", false);
}

#[test]
#[ignore = "needs the emulator"]
fn cuda_home_beats_the_systems_compiler() {
    Machine::with_gpus("sm=90").with_system_nvrtc(11, 8).works_with("13.0", false);
    let machine = Machine::with_gpus("sm=90").with_system_nvrtc(13, 1);
    machine.with_toolkit("CUDA_HOME", 12, 4).works_with("12.4", false);
}

#[test]
#[ignore = "needs the emulator"]
fn an_old_driver_is_named() {
    let machine = Machine::with_gpus("sm=80").with("EMULATOR_DRIVER", 11040);
    machine.run(&format!("{SAMPLE} --device gpu")).fails(3, "only supports CUDA 11.4");
    assert!(machine.run("devices").out.contains("install driver 525"));
}

#[test]
#[ignore = "needs the emulator"]
fn cards_that_cannot_run_a_kernel_are_named() {
    Machine::with_gpus("sm=61").is_refused("too old", "compute capability 7.0");
    Machine::with_gpus("good_launches=0").is_refused("gpu:0: CUDA failed", "LAUNCH_FAILED");
    let machine = Machine::with_gpus("sm=90").with("CUDA_HOME", "");
    machine.is_refused("was not found", "statemill[cuda]");
}

#[test]
#[ignore = "needs the emulator"]
fn auto_warns_once_and_goes_on_without_a_gpu_that_fails() {
    let without_gpus = Machine::with_gpus("");
    for job in GROWING_JOBS.map(long_enough) {
        // Only a grid is sure to take several launches, and so to fail in the middle.
        let good_launches = u8::from(job.starts_with("life"));
        let broken = [
            (Machine::with_gpus("sm=90").with("CUDA_HOME", ""), "was not found"),
            (Machine::with_gpus("sm=89").with("EMULATOR_COMPILE", "false"), "cannot compile"),
            (Machine::with_gpus(&format!("good_launches={good_launches}")), "LAUNCH_FAILED"),
        ];
        let (mut expected, warnings) = without_gpus.json(&job);
        assert_eq!(warnings, "");
        expected["run"].take();
        for (machine, cause) in &broken {
            let (mut answer, warnings) = machine.json(&format!("{job} --threads 1"));
            assert_eq!(answer["run"].take()["device"], "cpu", "{job}");
            assert_eq!(answer, expected, "{job}");
            assert_eq!(warnings.matches("warning: ").count(), 1, "{job}: {warnings}");
            assert!(warnings.contains(cause), "{job}: {warnings}");
        }
    }
}

#[test]
#[ignore = "needs the emulator"]
fn auto_warns_once_of_a_driver_that_cannot_be_used() {
    let job = long_enough(GROWING_JOBS[1]);
    for (variable, value, advice) in
        [("EMULATOR_DRIVER", 11040, "install driver 525"), ("EMULATOR_INIT_STATUS", 803, "reboot")]
    {
        let machine = Machine::with_gpus("sm=80").with(variable, value);
        let (answer, warnings) = machine.json(&format!("{job} --threads 1"));
        assert_eq!(answer["run"]["device"], "cpu");
        assert_eq!(warnings.matches("warning: ").count(), 1, "{warnings}");
        assert!(warnings.contains(advice), "{warnings}");
        assert_eq!(machine.json(SAMPLE).1, "", "a short job does not look for a GPU");
    }
}

#[test]
#[ignore = "needs the emulator"]
fn the_toolkits_stub_does_not_hide_the_driver() {
    let folders = env::join_paths(["stubs", "driver"].map(|name| emulator().join(name))).unwrap();
    Machine::with_gpus("sm=90")
        .with("LD_LIBRARY_PATH", folders.display())
        .works_with("13.0", false);
}

#[test]
#[ignore = "needs the emulator"]
fn a_stub_under_the_drivers_own_name_is_named() {
    let machine = Machine::with_gpus("sm=90");
    for name in ["libcuda.so", "libcuda.so.1"] {
        symlink(emulator().join("stubs/libcuda.so"), machine.folder.path(name)).unwrap();
    }
    let folder = machine.folder.path("");
    let machine = machine.with("LD_LIBRARY_PATH", folder.display());
    machine.run(&format!("{SAMPLE} --device gpu")).fails(3, "take its `stubs` folder off");
}

#[test]
#[ignore = "needs the emulator"]
fn counting_jobs_spread_over_unlike_cards() {
    let machine = Machine::with_gpus("multiprocessors=1 multiprocessors=4 sm=80,multiprocessors=2");
    machine.folder.write("chain.txt", CHAIN);
    for job in
        [SAMPLE, "sync census --states 4", SIMULATION, "sweep histogram x*x%1000 --inputs 0..99999"]
    {
        let (run, _) = machine.agrees(job, "--device gpu:all");
        assert_eq!(run["hardware"], "2 x emulated sm_90 + emulated sm_80", "{job}");
        assert_eq!(machine.busy_cards(), ["gpu:0", "gpu:1", "gpu:2"], "{job}");
    }
    machine.agrees(SAMPLE, "--device gpu:2,1,2");
    assert_eq!(machine.busy_cards(), ["gpu:1", "gpu:2"]);
    machine.run(&format!("{SAMPLE} --device gpu:0,3")).fails(3, "there is no gpu:3");
}

#[test]
#[ignore = "needs the emulator"]
fn jobs_that_cannot_spread_take_the_first_card() {
    let machine = Machine::with_gpus("sm=90 sm=90");
    for job in [
        "life run --random 0.5 --size 64 --seed 1 -g 3",
        "sweep histogram x*x%1000 --inputs 0..99999 --distinct",
    ] {
        machine.agrees(job, "--device gpu:1,0");
        assert_eq!(machine.busy_cards(), ["gpu:1"], "{job}");
    }
}

#[test]
#[ignore = "needs the emulator"]
fn all_leaves_out_a_card_that_a_list_insists_on() {
    let machine = Machine::with_gpus("sm=61 sm=90");
    let (run, warnings) = machine.agrees(SAMPLE, "--device gpu:all");
    assert!(run["hardware"] == "emulated sm_90" && warnings.contains("gpu:0"), "{warnings}");
    machine.run(&format!("{SAMPLE} --device gpu:1,0")).fails(3, "too old");
}

#[test]
#[ignore = "needs the emulator"]
fn a_checkpoint_outlives_one_card_of_two() {
    let machine = Machine::with_gpus("multiprocessors=1 multiprocessors=1,good_launches=1");
    machine.folder.write("chain.txt", CHAIN);
    let ran = machine.run(&format!("{SIMULATION} --device gpu:all --checkpoint saved"));
    ran.fails(3, "gpu:1: CUDA failed");
    let saved = machine.folder.text("saved");
    assert!(saved.contains("\"reached\":") && !saved.contains("\"reached\":0"), "{saved}");
    machine.agrees(SIMULATION, "--device gpu:0,0 --checkpoint saved");
}
