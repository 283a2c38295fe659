//! Observations as people keep them.

use statemill_markov::{DateOrder, Fit, Fitting, Gaps, Layout};
use statemill_runtime::{Context, Job, Result};

use crate::common::refusal;

fn fit(file: &str, job: &Fitting) -> Result<Fit> {
    Ok(job.run(&Context::new(), ("in", &mut file.as_bytes()))?.answer)
}

fn laid_out(change: impl Fn(Layout) -> Layout) -> Fitting {
    Fitting::default().with_layout(change(Layout::default()))
}

fn columns(columns: &str) -> Fitting {
    laid_out(|layout| layout.with_columns(columns))
}

fn gaps(gaps: Gaps) -> Fitting {
    Fitting::default().with_gaps(gaps)
}

/// Each step as often as it was seen, in the order of the alphabet.
fn steps(file: &str, job: &Fitting) -> String {
    let fit = fit(file, job).unwrap_or_else(|error| panic!("{file}: {error}"));
    let step = |&(from, to, count): &(usize, usize, u64)| {
        vec![format!("{}>{}", fit.states[from], fit.states[to]); count as usize]
    };
    let mut steps = Vec::from_iter(fit.counts.iter().flat_map(step));
    steps.sort();
    steps.join(" ")
}

#[test]
fn ids_times_and_gaps_part_and_order_the_steps() {
    for file in [
        "patient_id,visit,state\n1,1,a\n1,2,b\n2,1,a\n2,2,a\n2,3,b\n",
        "Ward 3, 2024\nPatientID;Date;Status;note\n2;2024-10-01;b;x, y\n1;2024-01-01;b\n2;2024-9-30;a\n1;2023-12-31;a\n2;2024-09-29;a\n\nSource: us\n",
        "year,month,weather\n2024,1,a\n2023,12,a\n2024,2,b\n2024,3,NA\n2024,4,a\n2024,5,b\n",
        "id state time\n7 b t10\n7 a t9\n7 a t8\n8 a t1\n8 b t2\n",
        "seen_at,state\n2024-01-06,b\n2024-01-05,a\n2024-01-04,a\n2024-01-03,NA\n2024-01-02,b\n2024-01-01,a\n",
        "id,born,state\n1,1990-05-20,a\n1,1990-05-20,b\n2,1980-01-30,a\n2,1980-01-30,a\n2,1980-01-30,b\n",
        "state\na\nb\nnull\na\na\nb\n",
        "a b N/A a a b NaN\n",
        "id,t1,t2,t3\np1,a,b,\np2,a,a,b\n",
        "id,state\n1,a\n1,b\n\u{feff}id,state\n2,a\n2,a\n2,b\n",
        "id,t1,t2,t3\np1,a,b,\nid,t1,t2,t3\np2,a,a,b\n",
        "day,status\n1,a\n2,b\n3,#REF!\nday,status\n4,a\n5,a\n6,b\n",
        "a\n\nb\n\nNA\n\na\n\na\n\nb\n",
        "day,temp,state\n1,7,a\n2,8,b\n3,7,\n4,8,a\n5,7,a\n6,8,b\n",
        "# two walks\na,b,,a,a,b\n",
    ] {
        assert_eq!(steps(file, &Fitting::default()), "a>a a>b a>b", "{file}");
    }
    assert_eq!(steps("state\nlight rain\n#2\n", &Fitting::default()), "light rain>#2");
}

#[test]
fn the_report_names_the_columns() {
    let fit = fit("note,id,day,state\nx,1,1,a\n,1,2,b\n", &Fitting::default()).unwrap();
    let used =
        Vec::from_iter(fit.used_columns.iter().map(|(role, title)| format!("{role}={title}")));
    assert_eq!(
        (used.join(","), fit.ignored_columns),
        ("state=state,id=id,time=day".into(), vec!["note".into()])
    );
}

/// Each list is in the order of time, at even steps.
#[test]
fn times_are_ordered_however_they_are_written() {
    for (titles, times) in [
        ("date", "1/30/2024|1/31/2024|2/1/2024|2/2/2024"),
        ("date", "1/1/2024|1/2/2024|1/3/2024|1/4/2024"),
        ("date", "30.12.2023|31.12.2023|01.01.2024|02.01.2024"),
        ("date", "28 Feb 2024|29 Feb 2024|1 Mar 2024|2 March 2024"),
        ("date", "Sun Sept 29th 2024|Mon Sep 30 2024|Tue Oct 1 2024|Wed October 2 2024"),
        ("date", "30-Dec-23|31-Dec-23|01-Jan-24|02-Jan-24"),
        ("date", "20231230|20231231|20240101|20240102"),
        ("date", "2023-12-29|2024-01-31|2024-02-29|2024-03-28"),
        ("date", "2024-01-03|2024-01-31|2024-02-28|2024-03-27"),
        ("month", "Nov-23|Dec-23|Jan-24|Feb-24"),
        ("month", "11/2023|12/2023|01/2024|02/2024"),
        ("period", "202311|202312|202401|202402"),
        ("quarter", "2023Q3|2023-Q4|2024 Q1|2024Q2"),
        ("quarter", "Q3 2023|Q4 2023|Q1 2024|Q2 2024"),
        ("week", "2020-W52|2020-W53|2021-W01|2021-W02"),
        (
            "time",
            "2024-10-27T02:00+02:00|2024-10-27T02:30+02:00|2024-10-27T02:00+01:00|2024-10-27T01:30Z",
        ),
        ("time", "2024-03-30 00:00+01|2024-03-31 00:00+01|2024-04-01 00:00+02|2024-04-02 00:00+02"),
        ("time", "1/20/2024 11:00 AM|1/20/2024 12:00 PM|1/20/2024 1:00 PM|1/20/2024 2:00 PM"),
        (
            "time",
            "2024/1/20 9:00 -0500|2024/1/20 15:00 UTC|2024/1/20 17:00 +01:00|2024/1/20 17:00Z",
        ),
        (
            "time",
            "2024-01-20 09:00 CET|2024-01-20 10:00 CET|2024-01-20 11:00 CET|2024-01-20 12:00 CET",
        ),
        ("time", "0 days 23:00:00|1 days 00:00:00|1 days 01:00:00|1 days 02:00:00"),
        ("time", "-0.333|0|0.333|0.667"),
        ("visit", "day -2|day -1|day 0|day 1"),
        ("visit", "T-2|T-1|T0|T+1"),
        ("date,month", "2023-11-01,11|2023-12-01,12|2024-01-01,1|2024-02-01,2"),
        (
            "date,day,visit",
            "2024-01-06,Sat,first|2024-01-07,Sun,x|2024-01-08,Mon,y|2024-01-09,Tue,z",
        ),
        ("date,time", "1/20/2024,22:00|1/20/2024,23:00|1/21/2024,0:00|1/21/2024,1:00"),
        ("date,hour", "2024-01-20,22|2024-01-20,23|2024-01-21,0|2024-01-21,1"),
        ("year,month,day", "2024,Feb,28|2024,Feb,29|2024,Mar,1|2024,Mar,2"),
        ("year,quarter", "2023,Q3|2023,Q4|2024,Q1|2024,Q2"),
        ("year,wave", "2023,1|2023,2|2024,1|2024,2"),
        ("t,month", "1,11|2,12|3,1|4,2"),
    ] {
        let rows = Vec::from_iter(times.split('|').zip("abcd".chars()));
        for order in [[0, 1, 2, 3], [3, 2, 1, 0], [1, 3, 0, 2]] {
            let rows = order.map(|place| format!("{},{}\n", rows[place].0, rows[place].1));
            let file = format!("{titles},state\n{}", rows.concat());
            assert_eq!(steps(&file, &Fitting::default()), "a>b b>c c>d", "{file}");
        }
    }
    for file in [
        "time,state\n22:00,a\n23:00,b\n00:00,c\n01:00,d\n",
        "time,state\n1:00 am,d\n12:00 am,c\n11:00 pm,b\n10:00 pm,a\n",
        "day,state\nSaturday,a\nSunday,b\nMonday,c\nTuesday,d\n",
        "visit,state\nv-1,a\nv-2,b\nv-3,c\nv-4,d\n",
    ] {
        assert_eq!(steps(file, &Fitting::default()), "a>b b>c c>d", "{file}");
    }
}

#[test]
fn what_can_be_read_in_two_ways_is_refused_until_it_is_settled() {
    let header = |has_one| laid_out(|layout| layout.with_header(has_one));
    let two_months = "date,state\n2024-01-01,a\n2024-01-02,b\n2024-03-01,a\n2024-03-02,b\n";
    let two_ways = "date,state\n1/3/2024,a\n2/2/2024,b\n3/1/2024,c\n";
    for (file, cause, settled, expected) in [
        ("pump,state\nA,a\nA,b\nB,a\nB,a\n", "`pump` looks as if", columns("id=pump"), "a>a a>b"),
        ("pump,state\nA,a\nB,a\nA,b\nB,a\n", "`pump` looks", columns("state,pump"), "a>a a>b"),
        ("t,pump,state\n1,A,a\n2,B,a\n3,A,b\n4,B,a\n", "`pump`", columns("id=pump"), "a>a a>b"),
        ("state,crew\na,x\nb,y\na,x\n", "`crew` looks", columns("id=none"), "a>b b>a"),
        ("A,a\nB,a\nA,b\nB,a\n", "no sequences", columns("state=2,id=1"), "a>a a>b"),
        ("A,a\nB,a\nB,a\n", "no sequences", columns("state=none"), "A>a B>a B>a"),
        ("day,state\n1,a\n1,b\n", "two observations", columns("time=none"), "a>b"),
        ("a_id,b_id,state\n1,1,a\n1,2,b\n", "any of", columns("id=a_id"), "a>b"),
        (two_months, "the gap from `2024-01-02`", gaps(Gaps::Break), "a>b a>b"),
        (two_months, "`gaps: step`", gaps(Gaps::Step), "a>b a>b b>a"),
        ("state\na\nb\nstate\na\nb\n", "repeated header", gaps(Gaps::Break), "a>b a>b"),
        ("a\na\n\"\"\na\nb\n", "empty line above line 4", gaps(Gaps::Break), "a>a a>b"),
        (two_ways, "two ways", Fitting::default().with_dates(DateOrder::Dmy), "b>a c>b"),
        ("month,state\n11,a\n12,b\n1,c\n", "started again", columns("time=none"), "a>b b>c"),
        ("time,state\n9:00,a\n11:00,c\n10:00,b\n", "order", columns("time=none"), "a>c c>b"),
        ("visit,state\nT-2,a\nT-1,b\n", "negative", columns("time=none"), "a>b"),
        ("visit,state\n1,a\nlast,b\n", "`last` in `visit`", columns("time=none"), "a>b"),
        ("time,step,state\n7,1,a\n5,2,b\n", "different orders", columns("time=step"), "a>b"),
        ("weather\na\nb\na\n", "a title", header(true), "a>b b>a"),
        ("new\na\na\n", "a title", header(false), "a>a new>a"),
        (
            "ill well Ill.\n",
            "`ill` and `Ill.`",
            laid_out(|layout| layout.with_distinct_names(true)),
            "ill>well well>Ill.",
        ),
        (
            "light rain\nsun\nlight rain\n",
            "one state, or a sequence",
            laid_out(|layout| layout.with_separator("none")),
            "light rain>sun sun>light rain",
        ),
        (
            "2024-01-02,a\n2024-01-01,b\n2024-01-03,a\n",
            "a date",
            columns("state=2,time=1"),
            "a>a b>a",
        ),
        (
            "p1,a,b\np2,a,a\np3,b,b\np4,a,b\n",
            "an id",
            laid_out(|layout| layout.with_columns("state=2,id=none").with_header(false)),
            "a>a a>b b>a",
        ),
    ] {
        println!("{file}");
        let message = refusal(fit(file, &Fitting::default()));
        assert!(message.contains(cause), "{message}");
        assert_eq!(steps(file, &settled), expected);
    }
}

#[test]
fn naming_one_column_leaves_the_others_their_meaning() {
    let file = "id,day,mode,load\n1,2,b,x\n1,1,a,y\n2,1,a,z\n";
    assert_eq!(steps(file, &columns("state=mode")), "a>b");
}

#[test]
fn rows_that_do_not_fit_the_header_are_refused() {
    for (file, cause) in [
        ("id,state\n1,a\n1,light, rain\n", "more cells"),
        ("id,state\n1,a\n1,b\nstate,id\na,2\n", "another order"),
        ("state\na\n#b\na\n", "or a comment"),
    ] {
        assert!(refusal(fit(file, &Fitting::default())).contains(cause), "{file}");
    }
}
