//! `life search` and `life census`, with their files and parts.

use crate::common::Folder;

const SEARCH: &str = "life search --root k_statemill --first 5 --soups 60";

#[test]
fn shards_merge_into_the_same_answer_and_files() {
    let folder = Folder::new();
    let whole = folder.answer(&format!("{SEARCH} -o whole.csv -o whole.html"));
    let shard = |number| folder.output(&format!("{SEARCH} --shard {number}/3"));
    folder.write("parts", [3, 1, 2].map(shard).concat());
    assert_eq!(folder.answer("merge parts --csv merged.csv -o merged.html"), whole);
    assert_eq!(folder.text("merged.csv"), folder.text("whole.csv"));
    assert_eq!(folder.text("merged.html"), folder.text("whole.html"));
    assert!(
        folder.text("whole.csv").starts_with("apgcode,name,count,share,samples\nxs4_33,block,")
    );
    folder.run("life search --shard 1/2").fails(2, "--shard needs --root");
}

#[test]
fn a_search_of_patterns_splits_and_writes_its_finds_back() {
    const JOB: &str = "life search --patterns block.rle --patterns gliders.rle --find block";
    let folder = Folder::new();
    let glider = |x: i32| format!("#CXRLE Pos={x},-9\nx = 3, y = 3\nbo$2bo$3o!\n");
    folder.write("block.rle", "2o$2o!");
    folder.write("gliders.rle", (-30..10).map(glider).collect::<String>());
    let whole = folder.answer(&format!("{JOB} -o finds.rle --checkpoint saved"));
    let finds = whole["samples"]["xs4_33"].as_array().unwrap();
    assert!((11..40).contains(&finds.len()));
    let shard = |number| folder.output(&format!("{JOB} --shard {number}/3"));
    folder.write("parts", [3, 1, 2].map(shard).concat());
    assert_eq!(folder.answer("merge parts"), whole);

    let again = folder.answer("life search --patterns finds.rle");
    assert_eq!(
        (&again["soups"], &again["census"]["xs4_33"]),
        (&finds.len().into(), &whole["census"]["xs4_33"])
    );
    let first = folder.answer("life census --patterns block.rle --patterns gliders.rle --soup 0");
    assert_eq!(first["objects"], 2);

    folder.write("block.rle", "b2o$b2o!");
    folder.run(&format!("{JOB} --checkpoint saved")).fails(2, "its patterns_sha256 is");
    folder.run(&format!("{JOB} --first 40")).fails(2, "from 0 to 39");
}

#[test]
fn a_search_without_a_root_takes_its_checkpoints() {
    let folder = Folder::new();
    let first = folder.answer("life search --soups 3 --checkpoint saved");
    assert_eq!(folder.answer("life search --soups 3 --checkpoint saved"), first);
    assert_ne!(folder.answer("life search --soups 3")["root"], first["root"]);
    folder.run("life search --soups 3 --root k_ --checkpoint saved").fails(2, "its root is");
}

#[test]
fn a_root_stays_text() {
    let folder = Folder::new();
    folder.output("life search --soups 2 --root '=<b>,\"&' -o a.csv -o a.html");
    assert!(folder.text("a.csv").contains(",\"'=<b>,\"\"&0"));
    let page = folder.text("a.html");
    assert!(page.contains("=&lt;b&gt;,\"&amp;0") && !page.contains("=<b>"));
}

#[test]
fn a_soup_or_a_code_stands_for_a_file() {
    let folder = Folder::new();
    assert_eq!(folder.answer("life run --soup k_statemill1 -g 0")["population"], 148);
    assert_eq!(folder.answer("life census --soup k_statemill83")["lifespan"], 4906);
    assert_eq!(
        folder.answer("life identify --apgcode xq1_03_3 --rule /2/3")["apgcode"],
        "xq1_03_3"
    );
    assert!(folder.output("life identify --soup k_statemill1").contains("life census"));
    for (flags, message) in [
        ("--apgcode xs5_33", "claims 5 cells"),
        ("--apgcode ov_p30", "holds no picture"),
        ("--apgcode xp2_7y", "middle of a gap"),
        ("--soup l_1 --symmetry C2_2", "another way"),
        ("--soup k_1 --rule WireWorld", "no Generations rule"),
        ("--soup k_1 --size 99", "bounded"),
        ("--soup k_1 -o a.png", "must end in .csv"),
    ] {
        folder.run(&format!("life census {flags}")).fails(2, message);
    }
}
