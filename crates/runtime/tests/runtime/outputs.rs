//! What an output refuses, and where the part of a stopped job goes.

use std::fs;

use statemill_runtime::files::Files;
use statemill_runtime::{Error, ErrorKind};

#[test]
fn a_name_may_not_promise_another_format() {
    let folder = tempfile::tempdir().unwrap();
    let claim = |name| Files::default().output(&folder.path().join(name), &["csv"]).map(drop);
    for name in ["a", "a.CSV", "a.csv.gz", "a.txt", "a.out", "p=0.5"] {
        claim(name).unwrap();
    }
    for name in ["a.xlsx", "a.PNG", "a.tsv", "a.json.gz", "a.csv.zip"] {
        assert!(claim(name).unwrap_err().to_string().contains(name));
    }
}

#[test]
fn a_read_only_file_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.csv");
    fs::write(&path, "old").unwrap();
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    let error = Files::default().output(&path, &["csv"]).unwrap_err();
    assert!(error.kind() == ErrorKind::Input && error.to_string().contains("read-only"), "{error}");
}

#[test]
fn a_part_replaces_nothing_and_is_only_claimed_if_it_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    fs::write(folder.path().join("a.csv"), "old").unwrap();
    let output = Files::default().output(&folder.path().join("a.csv"), &["csv"]).unwrap();
    for name in ["a.partial.csv", "a.partial-2.csv"] {
        let error = output.write_part(Error::interrupted(), |file| Ok(write!(file, "{name}")?));
        assert!(error.kind() == ErrorKind::Interrupted && error.help().unwrap().ends_with(name));
        assert_eq!(read(name), name);
    }
    let error = output.write_part(Error::interrupted(), |_| Err(Error::input("no rows")));
    assert!(error.help().unwrap().ends_with("a.csv was not saved: no rows"));
    assert_eq!((read("a.csv"), folder.path().read_dir().unwrap().count()), ("old".into(), 3));
}
