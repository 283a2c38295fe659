//! Each limit of docs/limits.md, crossed.

use crate::common::{Folder, GLIDER};

/// Each case is the contents of the file `in`, a command, and a part of its message.
#[track_caller]
fn refuses(cases: &[(&str, &str, &str)]) {
    let folder = Folder::new();
    for (contents, line, message) in cases {
        folder.write("in", contents);
        folder.run(line).fails(2, message);
    }
}

fn repeated(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

fn nested(depth: usize, open: &str, core: &str, close: &str) -> String {
    open.repeat(depth) + core + &close.repeat(depth)
}

#[test]
fn runtime() {
    refuses(&[
        ("", "sync census --states 3 --threads 1025", "limit of 1024"),
        ("", "sync census --states 3 --shard 1/1000001", "at most 1000000"),
    ]);
}

#[test]
fn life() {
    let run = "life run in -g 0";
    let solid = format!("[M2]\n{}\n", "********$".repeat(8))
        + &repeated(14, |line| format!("{} {1} {1} {1} {1}\n", line + 4, line + 1));
    refuses(&[
        (GLIDER, &format!("life run in -g {}", (1u128 << 110) + 1), "2^110"),
        (&format!("x = 0, y = 0\n{}b2o!", 1u128 << 112), run, "2^112"),
        (GLIDER, "life run in -g 0 --size 281474976710657x9", "281474976710657"),
        (GLIDER, "life run in -g 0 --rule /2/257", "256"),
        (GLIDER, "life run in -g 0 --rule R501,C0,M1,S3..4,B3..4,NM", "500"),
        (GLIDER, &format!("life run in -g 0 --rule B3/S{}", "2".repeat(4093)), "4096 bytes"),
        (&("A title\n".repeat(101) + GLIDER), run, "in:"),
        ("x = 0, y = 0\n268435457o!", run, "limit of 268435456"),
        ("[M2]\n*$\n121 0 0 0 1\n", run, "from 1 to 120"),
        (&solid, "life run in -g 0 -o out.rle", "too many for RLE"),
        (
            "x = 0, y = 0\no30000$30000bo!",
            "life run in -g 0 -o out.cells",
            "too many for plaintext",
        ),
        (GLIDER, "life run in -g 0 -o out.png --picture-size 16385", "16384"),
        (GLIDER, "life run in -g 10000001 --every 1 --population out.csv", "10000000 counts"),
    ]);
}

#[test]
fn markov() {
    let ring = |states: usize| {
        "from,to,p\n".to_owned()
            + &repeated(states, |state| format!("{state},{},1\n", (state + 1) % states))
    };
    let model =
        |body: &str| format!("dtmc\nmodule m\nx : bool;\n{body}\n[] true -> (x'=!x);\nendmodule\n");
    let market = "%%MatrixMarket matrix coordinate real general\n";
    let (describe, solve) = ("markov describe in", "markov solve in --start 0 --target 1");
    let query = nested(201, "P>0 [ X ", "x", " ]");
    refuses(&[
        (&format!("{market}100000001 100000001 1\n1 1 1\n"), describe, "limit of 100000000"),
        (&format!("{market}9 9 100000001\n1 1 1\n"), describe, "limit of 100000000"),
        (&format!("{market}1000003 1000003 1\n1 1 1\n"), describe, "1000003"),
        (&ring(100_001), &format!("{solve} --exact"), "100000"),
        (&ring(2), &format!("{solve} --exact --within 10001"), "10000 steps"),
        (&ring(5001), "markov describe in --dot out.dot", "5000"),
        (&("A title\n".repeat(101) + &ring(2)), describe, "in"),
        ("Shi_1,1e101\n", "markov solve nokotan --rewards in", "1e100"),
        (&ring(2), "markov walk in --start 0 --steps 5e7", "50000000 states"),
        (&model(&" ".repeat(32 << 20)), describe, "32 MiB"),
        (
            &model(&repeated(10_000, |number| format!("v{number} : bool;"))),
            describe,
            "limit of 10000",
        ),
        (
            &model(&format!("y : bool init {};", nested(201, "(", "true", ")"))),
            describe,
            "200 deep",
        ),
        (&model(""), &format!("markov check in --property '{query}'"), "200 deep"),
    ]);
}

#[test]
fn sync() {
    refuses(&[
        ("2 65537\n", "sync solve in", "65536 states"),
        ("4097 2\n", "sync solve in", "4096 letters"),
        ("4096 4097\n", "sync solve in", "16777216 transitions"),
        ("", "sync sample --states 601", "1 to 600 states"),
        ("", "sync census --states 12", "1 to 11 states"),
    ]);
}

#[test]
fn sweep() {
    let histogram = |expression: &str| format!("sweep histogram '{expression}'");
    refuses(&[
        ("", &histogram(&format!("x{}", " ".repeat(100_000))), "100000 bytes"),
        ("", &histogram(&nested(257, "(", "x", ")")), "256"),
        ("", &histogram(&(repeated(2001, |number| format!("{number} * x ^ ")) + "x")), "4000"),
        ("", "sweep histogram x --bins 1048577", "1048576"),
        ("", "sweep histogram x --inputs 0..=2^32", "--inputs"),
        ("", "sweep compare x x --examples 1001", "1000"),
        (&" ".repeat((16 << 20) + 1), "sweep histogram --cuda in --function f", "16 MiB"),
    ]);
}

#[test]
#[cfg(unix)]
#[ignore = "pipes gigabytes"]
fn endless_files() {
    for (source, line, message) in [
        ("echo 'digraph {'; yes", "sync solve -", "256 MiB"),
        ("echo 2 2; yes ' '", "sync solve -", "256 MiB"),
        ("echo '[M2]'; yes '*$'", "life run - -g 0", "134217728 squares"),
        ("echo '#Life 1.06'; yes '0 0'", "life run - -g 0", "more live cells"),
        ("echo 'x = 0, y = 0'; yes obobobobobobobobobobobobobobobob", "life run - -g 0", "8 GiB"),
        ("yes", "merge -", "1 GiB"),
    ] {
        Folder::new().shell(&format!("({source}) | \"$0\" {line}")).fails(2, message);
    }
}
