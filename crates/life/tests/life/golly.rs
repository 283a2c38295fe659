//! Golly as an oracle. These tests need `bgolly` on the path, and Golly's `Patterns` and `Rules`
//! in the folder `GOLLY_HOME`, which is `/usr/share/golly` by default.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{outcome, pattern, soup, written};
use rayon::prelude::*;
use statemill_life::{Edges, Engine, Evolution, Format, Pattern};
use statemill_runtime::{Context, Device};

const GENERATIONS: u128 = 64;
/// What is refused on purpose.
const REFUSALS: [&str; 1] = ["timelines"];

fn golly_home() -> PathBuf {
    std::env::var_os("GOLLY_HOME").map_or("/usr/share/golly".into(), PathBuf::from)
}

fn cpu() -> Context {
    Context::new().with_device(Device::Cpu)
}

fn is_macrocell(file: &Path) -> bool {
    file.to_string_lossy().trim_end_matches(".gz").ends_with(".mc")
}

/// What bgolly makes of `file` by `generation`, in a file with `extension`.
fn bgolly(file: &Path, rule: &str, generation: u128, extension: &str) -> Pattern {
    let algorithm = match rule.split(':').next().unwrap() {
        name if golly_home().join(format!("Rules/{name}.rule")).exists() => "RuleLoader",
        "JvN29" | "Nobili32" | "Hutton32" => "JvN",
        rule if rule.starts_with('R') => "Larger than Life",
        rule if rule.parse::<statemill_life::Rule>().unwrap().states() > 2 => "Generations",
        _ if extension == "mc" || is_macrocell(file) => "HashLife",
        _ => "QuickLife",
    };
    let folder = tempfile::tempdir().unwrap();
    let result = folder.path().join("out").with_extension(extension);
    let mut command = Command::new("bgolly");
    command
        .args(["-q", "-q", "-a", algorithm, "-m", &generation.to_string(), "-s"])
        .arg(golly_home().join("Rules/"));
    let output = command.arg("-o").args([&result, file]).output().expect("bgolly is installed");
    Pattern::read(
        "bgolly's result",
        File::open(result).unwrap_or_else(|_| panic!("{file:?}: {output:?}")),
    )
    .unwrap()
}

/// The rows of an RLE file, which say nothing of where they lie.
fn rows(rle: &str) -> &str {
    rle.split_once("\nx = ").unwrap().1.split_once('\n').unwrap().1
}

fn rule_of(rle: &str) -> &str {
    rle.lines().find(|line| line.starts_with("x = ")).unwrap().split_once("rule = ").unwrap().1
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .expect("Golly's patterns are installed")
        .map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// Whether `file` is in a rule of ours. Panics if it is and we differ from bgolly.
fn matches_bgolly(file: &Path) -> bool {
    let started =
        Pattern::read(&file.to_string_lossy(), File::open(file).unwrap()).and_then(|start| {
            let job = Evolution::new(start, GENERATIONS);
            let mut universe = statemill_life::Universe::new(&cpu(), &job)?;
            universe.advance(GENERATIONS).map(|()| universe)
        });
    let mut universe = match started {
        Err(error) if REFUSALS.iter().any(|refusal| error.to_string().contains(refusal)) => {
            return false;
        }
        other => other.unwrap_or_else(|error| panic!("{file:?}: {error}")),
    };
    let ours = universe.pattern().unwrap();
    let rule = universe.summary().unwrap().answer.rule;
    // Only macrocell files from bgolly keep the position, and only they can hold the largest patterns.
    if is_macrocell(file) {
        let theirs = bgolly(file, &rule, ours.generation(), "mc");
        assert!(ours.has_same_cells(&theirs).unwrap(), "{file:?}");
    } else {
        let theirs = bgolly(file, &rule, ours.generation(), "rle");
        assert!(
            rows(&written(&ours, Format::Rle)) == rows(&written(&theirs, Format::Rle)),
            "{file:?}"
        );
    }
    true
}

#[test]
#[ignore = "needs Golly"]
fn golly_collection_matches_bgolly() {
    let is_pattern = |file: &PathBuf| {
        [".rle", ".mc", ".mcl", ".lif", ".cells"]
            .iter()
            .any(|extension| file.to_string_lossy().trim_end_matches(".gz").ends_with(extension))
    };
    let files: Vec<_> =
        files_under(&golly_home().join("Patterns")).into_iter().filter(is_pattern).collect();
    let matched = files.par_iter().filter(|file| matches_bgolly(file)).count();
    println!("{matched} of {} patterns are in our rules, and match", files.len());
    assert!(matched > 300);
}

#[test]
#[ignore = "needs Golly"]
fn golly_runs_our_files_as_we_do() {
    let hensel = ["c", "e", "k", "a", "i", "n", "y", "q", "j", "r", "t", "w", "z"]
        .into_iter()
        .enumerate()
        .map(|(place, letter)| {
            let counts = [(2, "1"), (6, "2"), (10, "3"), (13, "4"), (10, "5"), (6, "6"), (2, "7")]
                .into_iter()
                .filter(|&(letters, _)| place < letters);
            let half: String = counts.map(|(_, count)| format!("{count}{letter}")).collect();
            format!("B{half}/S{half}:T40,40")
        });
    let grids = [
        "P30,20",
        "T30,20",
        "T30+7,20",
        "T31,20-3",
        "K30*,20",
        "K31,21*",
        "K30*+1,20",
        "K30,20*+1",
        "C30,21",
        "S25",
    ];
    let families = [
        "B2/S013V",
        "B2/S34H",
        "B03/S23",
        "B0123478/S01234678",
        "B01/S2V",
        "B02/S3H",
        "W110",
        "345/2/40",
        "LifeHistory",
        "Evoloop",
        "Sand-Margolus-emulated",
        "R3,C4,M0,S6..14,B7..11,NN",
        "R4,C0,M1,S20..40,B22..30,NC",
    ];
    let rules =
        hensel.chain(grids.map(|grid| format!("B3/S23:{grid}"))).chain(families.map(String::from));
    let folder = tempfile::tempdir().unwrap();
    for rule in rules {
        let mut start = soup(&rule, 0.4, 1, 3);
        if !rule.contains(':') {
            start.size = Some([20, 20]);
            start.edges = Some(Edges::Unbounded);
        }
        let start = pattern(&outcome(&cpu(), &start));
        let mut job = Evolution::new(start.clone(), 18);
        job.engine = Engine::Dense;
        let ours = outcome(&cpu(), &job);
        // Golly's HashLife cannot run these, and so cannot open their macrocell files.
        let formats = if rule.starts_with('R') || rule.starts_with("B0") {
            &[("in.rle", Format::Rle)][..]
        } else {
            &[("in.rle", Format::Rle), ("in.mc", Format::Macrocell)]
        };
        for &(name, format) in formats {
            fs::write(folder.path().join(name), written(&start, format)).unwrap();
            let theirs = bgolly(&folder.path().join(name), rule_of(&ours), 21, "rle");
            assert_eq!(rows(&ours), rows(&written(&theirs, Format::Rle)), "{rule} in {name}");
        }
    }
}

#[test]
#[ignore = "needs Golly"]
fn golly_reads_our_plaintext() {
    let ours = outcome(&cpu(), &Evolution::new(pattern(crate::common::ACORN), 300));
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.cells"), written(&pattern(&ours), Format::Plaintext)).unwrap();
    assert_eq!(
        rows(&ours),
        rows(&written(&bgolly(&folder.path().join("in.cells"), "B3/S23", 0, "rle"), Format::Rle))
    );
}
