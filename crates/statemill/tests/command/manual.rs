//! Every `console` example of the README and of docs/ prints what its page shows, and every link holds.
//!
//! The `$ ` lines of a page are run in order by `sh`, in a scratch folder that has examples/. A
//! page shows standard error and then standard output, without the `time` line. A line `...` stands
//! for any lines, and `[..]` for any text in a line, such as the name of a CPU or a C library.
//!
//! `SNAPSHOTS=overwrite cargo test --test command manual` writes today's outputs into the pages.

#![cfg(unix)]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rayon::prelude::*;
use snapbox::filter::NormalizeToExpected;
use snapbox::{Assert, Data};

use crate::common::{Folder, Ran};

const PROMPT: &str = "$ ";
const FENCE: &str = "```";

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    let entries = root().join(folder).read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
}

fn folder_with_examples() -> Folder {
    let folder = Folder::new();
    let copies = folder.path("examples");
    fs::create_dir(&copies).unwrap();
    for file in files_in("examples") {
        fs::copy(&file, copies.join(file.file_name().unwrap())).unwrap();
    }
    folder
}

/// What `script` prints, with the gaps of `shown` wherever they still fit.
fn output(folder: &Folder, script: &str, shown: &str) -> String {
    let ours = Path::new(env!("CARGO_BIN_EXE_statemill")).parent().unwrap().display();
    let mut shell = Command::new("sh");
    shell.current_dir(folder.path("")).args(["-c", script]).env("CUDA_VISIBLE_DEVICES", "");
    let ran = Ran::of(shell.env("PATH", format!("{ours}:{}", env::var("PATH").unwrap())));
    let is_time = |line: &str| line.starts_with("time  ") && line.contains(" on ");
    let lines = ran.err.lines().chain(ran.out.lines()).filter(|line| !is_time(line));
    let printed: String = lines.map(|line| format!("{}\n", line.trim_end())).collect();
    // A gap must not hide a failure.
    if ran.code != Some(0) {
        return printed;
    }
    let with_gaps = NormalizeToExpected::new().redact();
    with_gaps.normalize(Data::text(printed), &Data::text(shown)).to_string()
}

/// `page` as it would be with the outputs of today.
fn rerun(page: &str) -> String {
    let folder = folder_with_examples();
    let mut lines = page.split_inclusive('\n').peekable();
    let mut fresh = String::new();
    let mut is_console = false;
    while let Some(line) = lines.next() {
        fresh += line;
        if let Some(language) = line.trim().strip_prefix(FENCE) {
            is_console = language == "console";
        } else if is_console {
            let mut script = line.strip_prefix(PROMPT).expect("an example has a prompt").to_owned();
            while script.ends_with("\\\n") {
                let more = lines.next().expect("the command goes on");
                script += more;
                fresh += more;
            }
            let is_output = |line: &&str| !line.starts_with(PROMPT) && !line.starts_with(FENCE);
            let shown: String = std::iter::from_fn(|| lines.next_if(is_output)).collect();
            fresh += &output(&folder, &script, &shown);
        }
    }
    fresh
}

fn pages() -> Vec<PathBuf> {
    let pages = files_in("docs").filter(|path| path.extension().is_some_and(|end| end == "md"));
    pages.chain([root().join("README.md")]).collect()
}

#[test]
fn links_lead_to_files_and_headings() {
    let anchor_of = |line: &str| {
        let heading = line.strip_prefix('#')?.trim_start_matches('#').trim().replace(' ', "-");
        Some(heading.to_lowercase().replace(|it: char| it != '-' && !it.is_alphanumeric(), ""))
    };
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.starts_with("http")) {
            let (name, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if name.is_empty() { page.clone() } else { page.with_file_name(name) };
            let has_anchor = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().filter_map(anchor_of).any(|own| own == anchor)
            };
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{page:?}: {link}");
        }
    }
}

#[test]
fn the_examples_print_what_the_pages_show() {
    let pages = pages();
    let differences = pages.par_iter().with_max_len(1).filter_map(|path| {
        let fresh = rerun(&fs::read_to_string(path).unwrap());
        let compare = Assert::new().action_env(snapbox::assert::DEFAULT_ACTION_ENV);
        compare.try_eq(None, Data::text(fresh).raw(), Data::read_from(path, None).raw()).err()
    });
    let differences: String = differences.map(|difference| difference.to_string()).collect();
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn a_wrong_example_is_corrected_and_a_right_one_keeps_its_gaps() {
    let page = |example: &str| format!("```sh\n$ slow\n```\n```console\n{example}```\n");
    let right = page("$ seq 1 \\\n  12\n1\n...\n11\n1[..]\n$ echo out; echo err >&2\nerr\nout\n");
    assert_eq!(rerun(&right), right);
    for (wrong, corrected) in [
        ("$ seq 2\n1\n3\n", "$ seq 2\n1\n2\n"),
        ("$ seq 2\n1\n", "$ seq 2\n1\n2\n"),
        ("$ seq 2\n...\n3\n", "$ seq 2\n1\n2\n"),
        ("$ seq 2; false\n...\n", "$ seq 2; false\n1\n2\n"),
    ] {
        assert_eq!(rerun(&page(wrong)), page(corrected));
    }
}
