//! The files of every version of the stored formats still open. Never change them: add a folder.

use std::fs;
use std::path::Path;

use crate::common::Folder;
use serde_json::Value;

/// Each line of a version's `jobs.jsonl` has a command that reads its files, and the answer.
#[test]
fn every_version_gives_its_answers() {
    let mut checked = 0;
    for version in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").read_dir().unwrap() {
        let folder = Folder::new();
        for file in version.unwrap().path().read_dir().unwrap().map(Result::unwrap) {
            fs::copy(file.path(), folder.path(file.file_name().to_str().unwrap())).unwrap();
        }
        for line in folder.text("jobs.jsonl").lines() {
            let mut job: Value = serde_json::from_str(line).unwrap();
            // The first releases gave these an upper end even where trials had been cut off.
            if job["answer"]["censored"].as_u64() > Some(0) {
                job["answer"]["steps"]["high"] = "inf".into();
                job["answer"]["visits"]["high"] = "inf".into();
            }
            let answer = folder.answer(job["command"].as_str().unwrap());
            for (key, value) in job["answer"].as_object().unwrap() {
                assert_eq!(answer[key], *value, "{key} of {}", job["command"]);
            }
            checked += 1;
        }
    }
    assert!(checked >= 15);
}
