//! What the commands print and save.

use crate::common::{Folder, GLIDER};

#[test]
fn the_tour_visits_every_engine() {
    let tour = Folder::new().output("tour --device cpu");
    for stop in ["It took", "16364", "length 225", "pytorch-cpu"] {
        assert!(tour.contains(stop), "{tour}");
    }
}

#[test]
fn a_saved_run_goes_on_where_it_stopped() {
    let folder = Folder::new();
    folder.write("glider.rle", GLIDER);
    let whole = folder.answer("life run glider.rle -g 100");
    folder.output("life run glider.rle -g 41 -o a.rle -o a.mc.gz");
    for file in ["a.rle", "a.mc.gz"] {
        let rest = folder.answer(&format!("life run {file} -g 59"));
        assert_eq!(
            [&rest["generation"], &rest["bounding_box"]],
            [&whole["generation"], &whole["bounding_box"]]
        );
    }
}

#[test]
fn pictures_and_tables_have_their_formats() {
    let folder = Folder::new();
    folder.write("glider.rle", GLIDER);
    folder.output("life run glider.rle -g 8 -o a.png -o a.gif --population a.csv --every 4 --population a.svg");
    assert!(
        folder.read("a.png").starts_with(b"\x89PNG") && folder.read("a.gif").starts_with(b"GIF89a")
    );
    assert_eq!(folder.text("a.csv"), "generation,population\n0,5\n4,5\n8,5\n");
    folder.output("sweep histogram 'x < 9 && x > 2' --inputs 0..100 --plot b.svg --csv b.csv");
    assert!(folder.text("b.svg").contains("x &lt; 9 &amp;&amp; x &gt; 2"));
    assert_eq!(folder.text("b.csv"), "94\n6\n");
}

#[test]
fn a_fitted_chain_can_be_solved() {
    let folder = Folder::new();
    folder.write("seen.txt", "=a,=a,b\n=a,=a,=a,b\n");
    folder.output("markov fit seen.txt -o chain.csv");
    assert!(!folder.text("chain.csv").contains("\n="), "a spreadsheet would take it for a formula");
    assert_eq!(
        folder.answer("markov solve chain.csv --start =a --target b --exact")["mean_steps"],
        "5/2"
    );
}

#[test]
fn generated_automata_are_those_of_a_sample() {
    let folder = Folder::new();
    folder.output("sync generate random --states 7 --count 500 --seed 3 -o all.txt");
    let listed = folder.answer("sync solve all.txt --summary");
    assert_eq!(
        listed["histogram"],
        folder.answer("sync sample --states 7 --count 500 --seed 3")["histogram"]
    );
    let kept = folder.output("sync solve all.txt --min-length 9 -o slow.txt").lines().count();
    assert!((1..250).contains(&kept));
    assert_eq!(folder.answer("sync solve slow.txt --summary")["total"], kept);
}

#[test]
fn a_failed_check_exits_with_1_and_shows_its_witness() {
    let folder = Folder::new();
    folder.output("sync generate cerny --states 3 -o c.dot");
    for (line, code, shown) in [
        (
            "sweep histogram curand --inputs 0xffff0000.. --expect 'ones == 0'",
            1,
            "first_one = 0xffffff80",
        ),
        ("sweep histogram curand --inputs 0xffff0000.. --expect 'zeros == 0'", 0, "holds"),
        ("sweep compare x 'x | x == 76' --inputs ..100", 1, "0x0000004c"),
        ("sync verify c.dot 1 0 0 1", 0, "Yes"),
        ("sync verify c.dot 1 0 1", 1, "No"),
    ] {
        let ran = folder.run(line);
        assert!(ran.code == Some(code) && ran.out.contains(shown), "{line}: {ran:?}");
    }
    folder.run("sweep histogram 'expf(x)' --expect 'nan == 0'").fails(2, "explicit --device");
}

#[test]
fn completions_know_the_commands() {
    assert!(Folder::new().output("completions bash").contains("--strongly-connected"));
}
