//! What the system can do to a command.

#![cfg(target_os = "linux")]

use crate::common::{Folder, Ran};

const SOUP: &str = "life run --random 0.5 --size 512 --seed 1 -g 1";

#[test]
fn a_full_disk_leaves_the_old_file_whole() {
    let folder = Folder::new();
    folder.write("old.rle", "old");
    // A limit on the size of files fails a write as a full disk does.
    for flag in ["-o old.rle", "--checkpoint new.saved"] {
        let name = flag.split(' ').next_back().unwrap();
        folder.shell(&format!("trap '' XFSZ; ulimit -f 8; \"$0\" {SOUP} {flag}")).fails(3, name);
    }
    assert_eq!((folder.text("old.rle"), folder.file_count()), ("old".into(), 1));
    folder.shell(&format!("\"$0\" {SOUP} > /dev/full")).fails(3, "standard output: No space left");
}

#[test]
fn a_closed_pipe_ends_the_job_quietly_unless_it_has_a_file_to_write() {
    let folder = Folder::new();
    let into_closed_pipe = |line: &str| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(folder.command(line).stdout(writer));
        assert_eq!(ran.err, "");
        ran.code
    };
    assert_eq!(into_closed_pipe("sync generate random --states 9 --count 1e9"), Some(141));
    assert_eq!(into_closed_pipe("sync generate random --states 9 --count 1e9 -o -"), Some(141));
    assert_eq!(into_closed_pipe("sync census --states 3 --csv kept.csv"), Some(0));
    assert!(folder.text("kept.csv").starts_with("length,automata"));
}

#[test]
fn ctrl_c_saves_the_generation_reached() {
    let folder = Folder::new();
    // The checkpoint appears once the run has begun.
    let script = format!(
        "\"$0\" {SOUP}e15 -o end.rle -o end.png -o run.gif --checkpoint saved & until [ -e saved ]; do sleep 0.01; done; kill -INT $!; wait $!"
    );
    folder.write("end.png", "old");
    let saved = "is in end.rle; the part that was done is in end.partial.png; run.gif was not made";
    folder.shell(&script).fails(130, saved);
    assert!(folder.text("end.png") == "old" && !folder.path("run.gif").exists());
    assert!(folder.answer("life run end.rle -g 0")["population"].as_u64() > Some(0));
}

#[test]
fn ctrl_c_shows_the_census_of_the_soups_so_far() {
    let folder = Folder::new();
    folder.write("a.csv", "old");
    let script = "\"$0\" life search --soups 1e12 --json -o a.csv --checkpoint saved & \
                  until [ -e saved ]; do sleep 0.01; done; sleep 0.1; kill -INT $!; wait $!";
    let ran = folder.shell(script);
    ran.fails(130, "the part that was done is in a.partial.csv");
    let part: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    let again = format!("life search --root {} --soups {} -o b.csv", part["root"], part["soups"]);
    assert_eq!(folder.answer(&again)["census"], part["census"]);
    assert_eq!(part["stopped"], "interrupted");
    assert_eq!(
        [folder.text("a.csv"), folder.text("a.partial.csv")],
        ["old", &folder.text("b.csv")]
    );
}

#[test]
fn ctrl_c_keeps_the_greedy_homing_sequence() {
    let folder = Folder::new();
    let quick = "digraph { p -> p [label=\"a/0\"] }\n";
    let random = folder.output("sync generate random --states 300 --seed 1 --format dot");
    folder.write("in.dot", quick.to_owned() + &random.replace("\"];", "/0\"];"));
    let script = "\"$0\" sync homing in.dot > out & until [ -s out ]; do sleep 0.01; done; \
                  sleep 1; kill -INT $!; wait $!";
    folder.shell(script).fails(130, "interrupted");
    assert!(folder.text("out").contains("not proven shortest"), "{}", folder.text("out"));
}

#[test]
fn ctrl_c_keeps_the_solved_automata_and_the_best_word() {
    let folder = Folder::new();
    let quick = folder.output("sync generate cerny --states 4");
    let endless = folder.output("sync generate random --states 900 --seed 1");
    folder.write("in.txt", format!("{quick}{endless}{quick}"));
    let script = "\"$0\" sync solve in.txt -o kept.txt > out & until [ -s out ]; do sleep 0.01; done; \
                  sleep 0.5; kill -INT $!; wait $!";
    folder.shell(script).fails(130, "kept.partial.txt");
    assert_eq!(folder.text("kept.partial.txt"), format!("{quick}{endless}"));
    assert!(folder.text("out").contains("not proven shortest"), "{}", folder.text("out"));
}

#[test]
fn a_grid_too_large_for_memory_is_refused() {
    Folder::new().run("life run --random 0.5 --size 2^24 -g 1 --device cpu").fails(2, "memory");
}

mod a_grid_too_large_for_the_gpu_is_refused {
    #[test]
    #[ignore = "needs a GPU"]
    fn gpu() {
        super::Folder::new()
            .run("life run --random 0.5 --size 2^21 -g 1 --device gpu")
            .fails(2, "GPU memory");
    }
}
