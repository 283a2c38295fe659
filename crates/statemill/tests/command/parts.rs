//! Shards, merging, and checkpoints.

use std::process::Stdio;
use std::time::Duration;

use crate::common::Folder;

const COUNTING_JOBS: [&str; 6] = [
    "markov simulate nokotan --trials 3000 --seed 1 --distribution",
    "sync sample --states 9 --count 5000 --seed 1",
    "sync census --states 5",
    "sweep histogram 'x * 1e-5f' --inputs ..90000 --bins 8 --mean --distinct",
    "sweep compare 'x / 7' 'x * 9363 >> 16' --inputs ..90000 --expect 'differ > 0'",
    "sweep error '1.0f / x' --reference '1.0 / x' --inputs ..90000",
];

fn save_shards(folder: &Folder, job: &str, name: &str, count: u32) {
    let job = job.split(" --expect").next().unwrap();
    for number in 1..=count {
        folder.write(
            &format!("{name}{number}"),
            folder.output(&format!("{job} --shard {number}/{count}")),
        );
    }
}

#[test]
fn merged_shards_give_the_whole_answer() {
    let folder = Folder::new();
    for job in COUNTING_JOBS {
        save_shards(&folder, job, "p", 3);
        let expectation = job.find(" --expect").map_or("", |start| &job[start..]);
        assert_eq!(
            folder.answer(&format!("merge p3 p1 p2 {expectation}")),
            folder.answer(job),
            "{job}"
        );
    }
}

#[test]
fn wrong_parts_are_refused_by_name() {
    let folder = Folder::new();
    save_shards(&folder, "sync sample --states 5 --count 99 --seed 1", "p", 3);
    save_shards(&folder, "sync sample --states 5 --count 99 --seed 2", "seed", 3);
    save_shards(&folder, "sync census --states 3", "census", 3);
    folder.write("cut", &folder.read("p3")[..100]);
    folder.write("empty", "");
    for (parts, message) in [
        ("p1 p3", "missing: 2/3"),
        ("p1 p2 p3 p2", "shard 2/3 is repeated"),
        ("p1 p2 seed3", "seed3, beside p1: it belongs to another job: its seed"),
        ("p1 p2 census3", "census3: it belongs to another job"),
        ("p1 p2 cut", "cut: it is damaged"),
        ("p1 p2 empty", "empty: it is empty"),
    ] {
        folder.run(&format!("merge {parts}")).fails(2, message);
    }
}

#[test]
fn a_killed_job_resumes_to_the_same_answer() {
    for (job, first_leg) in [
        (
            "life run --random 0.4 --size 512x512 --edges wrap -g 30000 --seed 1",
            "\"generation\":0,",
        ),
        ("markov simulate nokotan --trials 400000 --seed 1", "\"reached\":0,"),
    ] {
        // The reference is slow enough to be caught midway, and shows that any device resumes.
        let folder = Folder::new();
        let mut child = folder
            .command(&format!("{job} --checkpoint saved --device reference"))
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let has_progress = |bytes: Vec<u8>| !String::from_utf8_lossy(&bytes).contains(first_leg);
        while !std::fs::read(folder.path("saved")).is_ok_and(has_progress) {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(20));
        }
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success());
        let without_seed = job.strip_suffix(" --seed 1").unwrap();
        assert_eq!(
            folder.answer(&format!("{without_seed} --checkpoint saved")),
            folder.answer(job)
        );
    }
}

#[test]
fn a_damaged_or_foreign_checkpoint_is_refused_and_left_alone() {
    let folder = Folder::new();
    for job in ["life run --random 0.4 --size 64 -g 9", "sync sample --states 5 --count 99"] {
        let name = &job[..4];
        folder.output(&format!("{job} --seed 1 --checkpoint {name}"));
        let whole = folder.read(name);
        let mut flipped = whole.clone();
        flipped[whole.len() - 9] ^= 1;
        for (bytes, seed, message) in [
            (&whole[..], 2, "another job"),
            (&flipped, 1, "damaged"),
            (&whole[..whole.len() - 9], 1, "damaged"),
        ] {
            folder.write("saved", bytes);
            folder.run(&format!("{job} --seed {seed} --checkpoint saved")).fails(2, message);
            assert_eq!(folder.read("saved"), bytes);
        }
    }
    folder.run("sync census --states 3 --checkpoint life").fails(2, "life: it");
}
