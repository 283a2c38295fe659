//! Tables with titles, totals, notes and other people's numbers.

use statemill_markov::{Chain, Layout, Question, Reading, Solve, Source};
use statemill_runtime::{Context, Job, Result};

use crate::common::refusal;

const WEAR: &str = ",good,worn,failed\ngood,0.9,0.08,0.02\nworn,0.1,0.7,0.2\nfailed,0,0,1\n";
const COUNTS: &str = "good,9000,800,200\nworn,1000,7000,2000\n";

fn read(file: impl AsRef<[u8]>, reading: &Reading) -> Result<Chain> {
    crate::common::read("in", file.as_ref(), reading)
}

fn counts() -> Reading {
    Reading::new().with_normalize(true)
}

fn columns(columns: &str) -> Reading {
    Reading::new().with_layout(Layout::default().with_columns(columns))
}

#[track_caller]
fn assert_is_wear(file: impl AsRef<[u8]>, reading: &Reading, [start, target]: [&str; 2]) {
    println!("{}", String::from_utf8_lossy(file.as_ref()));
    let job = Solve::new(Question::new(start, [target])).with_exact(true);
    let solution = job.run(&Context::new(), &read(file, reading).unwrap()).unwrap().answer;
    assert_eq!((solution.mean_steps.to_string(), solution.states), ("190/11".into(), 3));
}

#[test]
fn titles_margins_and_notes_are_no_part_of_a_matrix() {
    let indented = String::from_iter(WEAR.lines().map(|line| format!(",,{line}\n")));
    for file in [
        format!("Wear model, 2024\n{WEAR}"),
        format!("2024\n\nPump 7, 12, 3\n\n{WEAR}"),
        format!("\"An open quote\n{WEAR}"),
        format!("Wear; by day, 2024\n{}", WEAR.replace(',', ";").replace('.', ",")),
        format!("{WEAR}\nSource: plant records,,,\nRevised, 2023\n"),
        format!("{WEAR}* estimated\n"),
        format!(",Title\n{indented},,Note: none\n"),
        WEAR.replace(",0,0,", ",-,–,"),
        WEAR.replace("failed,0,0,1\n", ""),
        WEAR.replace("failed,0,0,1", "failed,,,"),
        WEAR.replace("failed,0,0,1", "failed,0.00,0.00,0.00"),
        WEAR.replace("worn", "#2"),
        WEAR.replace("worn", "a bit worn").replace(',', "\t"),
        format!("{WEAR}All,0.4,0.3,0.3\n"),
        format!("{WEAR}Total,1,0.78,1.22\n"),
        ",good,worn,failed,Total\ngood,90%,8%,2%,100%\nworn,10%,70%,20%,100%\n".into(),
    ] {
        assert_is_wear(file, &Reading::new(), ["good", "failed"]);
    }
}

#[test]
fn numbered_columns_go_by_their_names() {
    for file in [
        ",3,1,2\n1,0.02,0.9,0.08\n2,0.2,0.1,0.7\n3,1.0,0.0,0.0\n",
        "from,3.0,1.0,2.0\n2,0.2,0.1,0.7\n1,0.02,0.9,0.08\n",
        "Wear, 2024\n,X3,X1,X2\n1,0.02,0.9,0.08\n2,0.2,0.1,0.7\n3,1,0,0\n",
        "Wear, 2024\n,1,2,3\n1,0.9,0.08,0.02\n2,0.1,0.7,0.2\n",
        "3 1 2\n1 0.02 0.9 0.08\n2 0.2 0.1 0.7\n3 1 0 0\n",
    ] {
        assert_is_wear(file, &Reading::new(), ["1", "3"]);
    }
    let crosstab = "row_0,1,2,3,All\n1,90,8,2,100\n2,10,70,20,100\nAll,100,78,22,200\n";
    assert_is_wear(crosstab, &counts(), ["1", "3"]);
}

#[test]
fn totals_and_thousands_are_seen_in_counts() {
    let totalled = |name: &str| {
        format!(
            ",good,worn,failed,{name}\ngood,90,8,2,100\nworn,10,70,20,100\n{name},100,78,22,200\n"
        )
    };
    for file in [
        totalled("Grand Total"),
        totalled("Gesamt"),
        format!(",good,worn,failed\n{COUNTS}Total,10000,7800,2200\n"),
        format!(
            ";good;worn;failed\n{}",
            COUNTS.replace(',', ";").replace("9000", "9.000,0").replace("7000", "7.000")
        ),
        format!("\tgood\tworn\tfailed\n{}", COUNTS.replace(',', "\t").replace("000", "\u{a0}000")),
    ] {
        assert_is_wear(file, &counts(), ["good", "failed"]);
    }
    let unclear = format!(",good,worn,failed\n{}", COUNTS.replace("9000", "\"9,000\""));
    assert!(
        refusal(read(&unclear, &counts())).contains("thousands separator; name the file's decimal")
    );
    assert_is_wear(
        &unclear,
        &counts().with_layout(Layout::default().with_decimal("point")),
        ["good", "failed"],
    );
    let real_state = read(",a,Total\na,0.5,0.5\nTotal,0.5,0.5\n", &Reading::new()).unwrap();
    assert_eq!(real_state.states().len(), 2);
}

#[test]
fn a_decimal_mark_that_shows_late_is_not_missed() {
    let file = format!("from\tto\tcount\na\tb\t1.200\n{}a\ta\t0,5\n", "b\tb\t1\n".repeat(50_000));
    assert!(refusal(read(file, &counts())).contains("`1.200` may have"));
}

#[test]
fn the_columns_of_an_edge_list_may_be_named() {
    let rows = "good,good,.9\ngood,#2,.08\ngood,failed,.02\n#2,good,.1\n#2,#2,.7\n#2,failed,.2\n";
    let ends = ["good", "failed"];
    assert_is_wear(
        format!("state,next_state,probability\n{rows}\nSource: us\n"),
        &Reading::new(),
        ends,
    );
    assert_is_wear(
        format!("Log\nAlt,Neu,Anteil\n{rows}"),
        &columns("to=neu,from=Alt,probability=Anteil"),
        ends,
    );
    assert_is_wear(format!("Alt,Neu,Anteil\n{rows}"), &columns("1,2,3"), ends);
    assert_is_wear(rows, &columns("1,2,3"), ends);
    assert!(
        refusal(read(format!("a,b,c\n{rows}"), &columns("a,b,d")))
            .contains("titles seem to be `a`, `b`, `c`")
    );
    assert!(
        refusal(read("from,to,p\na,b,1\n#a,a,1\n", &Reading::new())).contains("or start a comment")
    );
    assert!(
        refusal(read("from,to,p\na,b,1\nPage 2\nb,a,1\n", &Reading::new()))
            .contains("goes on after")
    );
}

#[test]
fn two_spellings_of_a_word_are_refused_but_symbols_keep_their_case() {
    let chain = |one: &str, other: &str, reading: &Reading| {
        read(format!("from,to,p\n{one},{other},1\n{other},{one},1\n"), reading)
    };
    let distinct = Reading::new().with_layout(Layout::default().with_distinct_names(true));
    for [one, other] in [
        ["Good", "good"],
        ["OK", "ok"],
        ["good", "good."],
        ["us\u{e9}", "use\u{301}"],
        ["in use", "in\u{a0}use"],
        ["1", "1.0"],
        ["Aa", "Aa."],
    ] {
        assert!(refusal(chain(one, other, &Reading::new())).contains("two spellings"), "{one}");
        assert_eq!(chain(one, other, &distinct).unwrap().states().len(), 2);
    }
    for [one, other] in
        [["Aa", "aa"], ["AaBb", "AABB"], ["aB", "AB"], ["S1", "s1"], ["0", "00"], ["A+", "A-"]]
    {
        assert_eq!(chain(one, other, &Reading::new()).unwrap().states().len(), 2);
    }
    assert!(
        refusal(read(",good,worn\ngood,9,1\nwron,2,2\n", &counts())).contains("`wron` and `worn`")
    );
    assert_eq!(read(",active,gone\nactive,9,1\nnew,2,2\n", &counts()).unwrap().states().len(), 3);
}

#[test]
fn a_margin_that_may_be_a_state_is_refused_until_it_is_named() {
    let totals = |names: &str| counts().with_layout(Layout::default().with_totals(names));
    for (name, file) in [
        ("N", ",good,worn,failed,N\ngood,90,8,2,100\nworn,20,140,40,200\n"),
        ("N", ",N,good,worn,failed\ngood,100,90,8,2\nworn,200,20,140,40\n"),
        ("Firms", ",good,worn,failed,Firms\ngood,90,8,2,512\nworn,10,70,20,77\n"),
        ("Total", ",good,worn,failed,Total\ngood,90,8,2,130\nworn,20,140,40,260\n"),
        ("Summe", ",good,worn,failed\ngood,90,8,2\nworn,10,70,20\nSumme,100,78,22\n"),
    ] {
        assert!(refusal(read(file, &counts())).contains(&format!("`totals: {name}`")), "{file}");
        assert_is_wear(file, &totals(name), ["good", "failed"]);
        assert_eq!(read(file, &totals("none")).unwrap().states().len(), 4);
    }
    let rare_defaults = ",A,B,D\nA,90.5,9.49,0.01\nB,10,89.8,0.2\n";
    assert_eq!(read(rare_defaults, &counts()).unwrap().states().len(), 3);
}

#[test]
fn an_edge_list_leaves_no_doubt_about_its_numbers() {
    let grouped = "from,to,count\na,a,1.200\na,b,300\n";
    assert!(refusal(read(grouped, &counts())).contains("`1.200` may have"));
    for rates in ["from,to,rate\na,b,1.200\nb,a,3.000\n", "from,to,rate\na,b,1.125\nb,a,3\n"] {
        assert!(read(rates, &Reading::new().with_rates(true)).unwrap().is_continuous());
    }
    let rows = "good,good,1,90\ngood,worn,1,8\ngood,failed,1,2\nworn,good,1,1\nworn,worn,1,7\nworn,failed,1,2\n";
    let both = format!("from,to,value,count\n{rows}").repeat(2);
    assert!(refusal(read(&both, &counts())).contains("`value` or in `count`"));
    assert_is_wear(&both, &columns("weight=count").with_normalize(true), ["good", "failed"]);
    for (file, advice) in [
        ("Alt,Neu,Anteil\na,a,.5\na,b,.5\n", "from=Alt,to=Neu,probability=Anteil"),
        ("0,0,.5\n0,1,.5\n1,2,1\n2,0,.5\n2,1,.5\n", "from=1,to=2,probability=3"),
    ] {
        assert!(refusal(read(file, &Reading::new())).contains(advice), "{file}");
    }
}

fn zipped(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut archive, text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_formula_needs_a_saved_value() {
    let book = |calculation: &str, value: &str| {
        let workbook = format!(
            r#"<workbook><sheets><sheet name="S" sheetId="1" r:id="s"/></sheets><calcPr {calculation}/></workbook>"#
        );
        let sheet = format!(
            "<worksheet><sheetData><row><c><f>1-1</f>{value}</c><c><v>1</v></c></row>\
             <row><c><v>1</v></c><c><v>0</v></c></row></sheetData></worksheet>"
        );
        let relation = |kind: &str, target: &str| {
            let kind = format!(
                "http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}"
            );
            format!(
                r#"<Relationships><Relationship Id="s" Type="{kind}" Target="{target}"/></Relationships>"#
            )
        };
        let file = zipped(&[
            ("_rels/.rels", &relation("officeDocument", "xl/workbook.xml")),
            ("xl/workbook.xml", &workbook),
            ("xl/_rels/workbook.xml.rels", &relation("worksheet", "worksheets/s.xml")),
            ("xl/worksheets/s.xml", &sheet),
        ]);
        read(file, &Reading::new())
    };
    assert_eq!(book("", "<v>0</v>").unwrap().transitions(), 2);
    for (calculation, value) in [("", ""), ("", "<v/>"), (r#"fullCalcOnLoad="1""#, "<v>0</v>")] {
        assert!(refusal(book(calculation, value)).contains("row 1, column 1 has no saved value"));
    }
}

#[test]
fn a_far_cell_is_refused_before_its_sheet_is_held() {
    let content = r#"<table:table><table:table-row table:number-rows-repeated="900000">
        <table:table-cell table:number-columns-repeated="99"/><table:table-cell office:value="1"/>
        </table:table-row></table:table>"#;
    let message = refusal(read(zipped(&[("content.xml", content)]), &Reading::new()));
    assert!(message.contains("900000 rows and 100 columns"), "{message}");
}

#[test]
fn a_header_may_be_longer_than_any_lookahead() {
    let names = Vec::from_iter((0..300).map(|state| format!("{}{state}", "s".repeat(500))));
    let row = |state: usize| format!("{}{}1\n", names[state], ",".repeat((state + 1) % 300 + 1));
    let file = format!(",{}\n{}", names.join(","), String::from_iter((0..300).map(row)));
    let job = Solve::new(Question::new(&names[0], [&names[299]]));
    let solution = job.run(&Context::new(), &read(file, &Reading::new()).unwrap()).unwrap().answer;
    assert_eq!(solution.mean_steps.to_f64(), 299.0);
}

#[test]
fn rates_are_never_scaled() {
    for (file, reading) in [
        ("from,to,rate\nup,down,0.001\ndown,up,0.5\n", Reading::new()),
        ("from,to,Rate\nup,down,3\ndown,up,0.5\n", Reading::new()),
        ("from,to,failure rate\nup,down,0.001\ndown,up,0.5\n", counts()),
        ("-1,1\n2,-2\n", Reading::new()),
    ] {
        let message = refusal(read(file, &reading));
        assert!(message.contains("`rates`") && !message.contains("normalize"), "{message}");
    }
}

#[test]
fn workbooks_are_tables() {
    let ends = ["good", "failed"];
    assert_is_wear(include_bytes!("data/wear.ods"), &Reading::new(), ends);
    let two_sheets = include_bytes!("data/wear.xlsx");
    assert!(
        refusal(read(two_sheets, &Reading::new()))
            .contains("`sheet` picks one of `Matrix`, `Counts`")
    );
    assert_is_wear(
        two_sheets,
        &Reading::new().with_layout(Layout::default().with_sheet("matrix")),
        ends,
    );
    assert_is_wear(two_sheets, &counts().with_layout(Layout::default().with_sheet("2")), ends);
    assert!(refusal(read(&two_sheets[..900], &Reading::new())).contains("damaged"));
}

#[test]
fn rewards_share_the_reader() {
    let mean_reward = |name: &str, file: &str| {
        let mut chain =
            Source::from(read("from,to,p\n0,1,0.5\n0,2,0.5\n1,2,1\n2,2,1\n", &Reading::new())?);
        chain.read_rewards(name, file.as_bytes())?;
        let job = Solve::new(Question::new("0", ["2"]).with_rewards(name));
        job.run(&Context::new(), &chain).map(|report| report.answer.mean_reward.unwrap().to_f64())
    };
    for (name, file) in [
        ("r", "state,cost\n0,\"1,200\"\n1,0.5\n"),
        ("r", "Costs, 2024\n;state;cost\n;0;1.200\n;1;0,5\n;Total;1.200,5\n"),
        ("r", ",0\n0,1201\n1,-1.5\n2,-\n\nSource: us\n"),
        ("r.srew", "# State rewards\n3 2\n0 1200\n1 0.5\n"),
        ("r.trew", "3 2\n0 2 2400\n1 2 0.5\n"),
    ] {
        assert!((mean_reward(name, file).unwrap() - 1200.25).abs() < 1e-9, "{file}");
    }
    assert!(refusal(mean_reward("r", "0,\"1,200\"\n")).contains("thousands"));
    assert!(refusal(mean_reward("r", "0,3\n1,4\n0,3\n")).contains("in line 1 already"));
    assert!(refusal(mean_reward("r", "O,3\n1,4\n")).contains("no state `O`"));
    assert!(refusal(mean_reward("r.srew", "3 2\n0 1\n")).contains("header says 2"));
    assert!(refusal(mean_reward("r.trew", "1 0 1\n")).contains("no transition"));
    assert!(
        refusal(mean_reward("r.trew", "0 2 1\n0 2 5\n")).contains("0 to 2 has a reward already")
    );
    assert!(refusal(mean_reward("r.srew", "0 1\n0 5\n")).contains("0 has a reward already"));
}

#[test]
fn a_reward_must_not_be_for_either_of_two_actions() {
    let file = "# Transitions (CTMC)\n3 3\n0 1 2 a\n0 1 3 b\n1 2 1\n";
    let mut source = Source::read("in.tra", file.as_bytes(), &Reading::new()).unwrap();
    source.read_rewards("in.trew", &b"1 2 10\n"[..]).unwrap();
    assert!(
        refusal(source.read_rewards("in.trew", &b"0 1 10\n"[..])).contains("several transitions")
    );
}
