//! Observations as people keep them.

use statemill_markov::{Fit, Fitting, Layout};
use statemill_runtime::{Context, Job, Result};

use crate::common::refusal;

fn fit(file: &str, layout: Layout) -> Result<Fit> {
    let job = Fitting::default().with_layout(layout);
    Ok(job.run(&Context::new(), ("in", &mut file.as_bytes()))?.answer)
}

/// Each step as often as it was seen, in the order of the alphabet.
fn steps(file: &str, layout: Layout) -> String {
    let fit = fit(file, layout).unwrap_or_else(|error| panic!("{file}: {error}"));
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
        "Ward 3, 2024\nPatientID;Date;Status;note\n2;2024-10-01;b;x, y\n1;2024-02-01;b\n2;2024-9-30;a\n1;2023-12-31;a\n2;2024-01-05;a\n\nSource: us\n",
        "year,month,weather\n2024,1,a\n2023,12,a\n2024,2,b\n2024,3,NA\n2024,4,a\n2024,10,b\n",
        "id state time\n7 b t10\n7 a t2\n7 a t1\n8 a t1\n8 b t3\n",
        "state\na\nb\nnull\na\na\nb\n",
        "a b N/A a a b NaN\n",
        "id,t1,t2,t3\np1,a,b,\np2,a,a,b\n",
        "# two walks\na,b,,a,a,b\n",
    ] {
        assert_eq!(steps(file, Layout::default()), "a>a a>b a>b", "{file}");
    }
    assert_eq!(steps("state\nlight rain\n#2\n", Layout::default()), "light rain>#2");
}

#[test]
fn the_report_names_the_columns() {
    let fit = fit("note,id,day,state\nx,1,1,a\n,1,2,b\n", Layout::default()).unwrap();
    let used =
        Vec::from_iter(fit.used_columns.iter().map(|(role, title)| format!("{role}={title}")));
    assert_eq!(
        (used.join(","), fit.ignored_columns),
        ("state=state,id=id,time=day".into(), vec!["note".into()])
    );
}

#[test]
fn what_can_be_read_in_two_ways_is_refused_until_it_is_settled() {
    let layout = Layout::default;
    for (file, cause, settled, expected) in [
        (
            "pump,state\nA,a\nA,b\nB,a\nB,a\n",
            "`pump` looks as if",
            layout().with_columns("id=pump"),
            "a>a a>b",
        ),
        (
            "pump,state\nm1,a\nm2,a\nm1,b\nm2,a\n",
            "`pump` looks as if",
            layout().with_columns("state,pump"),
            "a>a a>b",
        ),
        ("day,state\n1,a\n1,b\n", "two observations", layout().with_columns("state"), "a>b"),
        ("a_id,b_id,state\n1,1,a\n1,2,b\n", "any of", layout().with_columns("id=a_id"), "a>b"),
        (
            "light rain\nsun\nlight rain\n",
            "one state, or a sequence",
            layout().with_separator("none"),
            "light rain>sun sun>light rain",
        ),
        ("weather\na\nb\na\n", "a title", layout().with_header(true), "a>b b>a"),
        ("new\na\na\n", "a title", layout().with_header(false), "a>a new>a"),
        (
            "2024-01-02,a\n2024-01-01,b\n2024-01-03,a\n",
            "a date",
            layout().with_columns("state=2,time=1"),
            "a>a b>a",
        ),
        (
            "p1,a,b\np2,a,a\np3,b,b\np4,a,b\n",
            "an id",
            layout().with_columns("state=2").with_header(false),
            "a>a a>b b>a",
        ),
    ] {
        let message = refusal(fit(file, layout()));
        assert!(message.contains(cause), "{message}");
        assert_eq!(steps(file, settled), expected);
    }
}

#[test]
fn two_spellings_of_a_word_are_warned_of() {
    let (sender, warnings) = std::sync::mpsc::channel();
    let context = Context::new().with_warnings(move |text| sender.send(text.to_string()).unwrap());
    for file in ["AA Aa aa\n", "ill well Ill.\n"] {
        statemill_markov::fit(&context, "in", file.as_bytes()).unwrap();
    }
    assert_eq!(Vec::from_iter(warnings.try_iter()), ["`ill` and `Ill.` are taken for two states"]);
}
