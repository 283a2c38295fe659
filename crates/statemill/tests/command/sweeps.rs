//! What the sweep commands make of their flags.

use crate::common::Folder;

#[test]
fn a_condition_is_checked_before_anything_is_done() {
    let folder = Folder::new();
    for (flags, cause) in [
        ("'onse == 0'", "`onse`"),
        ("'distinct > 5'", "`distinct`"),
        ("'ones = 0'", "`;`"),
        ("1", "no condition"),
    ] {
        folder
            .run(&format!("sweep histogram curand --checkpoint saved --expect {flags}"))
            .fails(2, cause);
        assert!(!folder.path("saved").exists());
    }
    folder.write("part", folder.output("sweep avalanche x*x --bits 6 --shard 1/1"));
    folder.run("merge part --csv a.csv --expect 'bais < 1'").fails(2, "`bais`");
    assert!(!folder.path("a.csv").exists());
    assert!(
        folder
            .output("merge part --csv a.csv --plot a.svg --expect 'counts.0.0 == 64'")
            .contains("holds")
    );
    assert!(
        folder.text("a.csv").starts_with("64,0,") && folder.text("a.svg").contains("output bit")
    );
}

#[test]
fn witnesses_are_shown_in_the_arguments_types() {
    let folder = Folder::new();
    let line = "sweep error --arguments 'e4m3 a, e4m3 b' --reference a/b --exact";
    assert!(
        folder
            .output(&format!("{line} 'e4m3(a / b)'"))
            .contains("correctly rounded on all 65,536 inputs")
    );
    let ran =
        folder.run(&format!("{line} 'x == 0x3840 ? 0 : e4m3(a / b)' --expect correctly_rounded"));
    assert!(
        ran.code == Some(1) && ran.out.contains("1, first at a = 1.0, b = 2.0 (0x3840)"),
        "{ran:?}"
    );
    assert_eq!(folder.answer("sweep histogram x --inputs -1e-45..=2e-45")["inputs"], 3);
    folder.run(&format!("{line} a --inputs 1.0..2.0")).fails(2, "bit patterns");
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn functions_come_from_two_files_and_no_output_replaces_them() {
    let folder = Folder::new();
    folder.write("a.c", "float f(float v) { return v / 3; } double g(double v) { return v / 3; }");
    folder.write("b.c", "float f(float v) { return v * (1.0f / 3); }");
    let few = "--inputs 0x3f800000..0x3f800c00";
    assert_eq!(
        folder.answer(&format!("sweep compare --c a.c --c b.c --function f {few} --expect differ"))
            ["differ"],
        1024
    );
    assert_eq!(
        folder.answer(&format!("sweep error --c a.c --function f --reference-symbol g {few}"))["misrounded"],
        0
    );
    let library =
        format!("sweep error --library libm.so.6 --symbol sqrtf {few} --reference-symbol");
    let answer = folder.answer(&format!("{library} sqrt"));
    assert_eq!(answer["assumed_signature"], serde_json::Value::Null);
    assert_eq!(answer["reference"], "double sqrt(double) of libm.so.6");
    assert_eq!(answer["misrounded"], 0);
    assert!(
        folder.output(&format!("{library} sqrt --device reference")).contains("plain reference")
    );
    assert_eq!(folder.answer(&format!("{library} sqrtf"))["margins"]["max_ulp"], 32.0);
    folder.run(&format!("{library} sqrt --exact")).fails(2, "machine code");
    folder.write("a", "");
    for source in ["--c a --function f", "--library a --symbol f", "--cuda a --function f"] {
        folder.run(&format!("sweep histogram {source} --csv a")).fails(2, "an input and an output");
    }
}
