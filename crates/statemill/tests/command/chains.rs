//! What only the Markov commands do with their flags and their reports.

use crate::common::Folder;

fn folder() -> Folder {
    let folder = Folder::new();
    let model =
        "dtmc const double p; module m x : bool; [] !x -> p : (x'=true) + 1-p : true; endmodule";
    folder.write("m.pm", model);
    folder
}

#[test]
fn a_slip_in_the_flags_is_named() {
    let folder = folder();
    folder.run("markov check m.pm P=?[F(x)] --const p=1").fails(2, "--property");
    folder.run("markov solve m.pm --target x --const p=0.5 --const p=1").fails(2, "set twice");
    folder.run("markov simulate m.pm --target x --const p=1 --reward-range 9").fails(2, "0:1000");
}

#[test]
fn a_mean_of_trials_that_were_cut_off_is_only_an_interval() {
    let line = "markov simulate m.pm --target x --const p=0.1 --max-steps 5 --trials 99 --seed 1";
    let folder = folder();
    assert_eq!(folder.answer(line)["steps"]["high"], "inf");
    assert!(folder.output(line).contains("mean unknown"));
}

#[test]
fn a_study_that_stops_early_leaves_the_old_table() {
    let folder = folder();
    folder.write("old.csv", "kept");
    let line = "markov check m.pm --property S=?[x] --const p=0.5,2 --csv old.csv";
    assert!(folder.command(line).output().unwrap().status.code() == Some(2));
    assert_eq!(folder.text("old.csv"), "kept");
    assert_eq!(folder.text("old.partial.csv").lines().count(), 2);
}
