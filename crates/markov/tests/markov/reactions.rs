//! SBML, and networks of reactions on every device.

use std::num::NonZeroUsize;

use proptest::prelude::*;
use statemill_markov::{Check, Estimates, Question, Reading, Simulation, Source, Tracing};
use statemill_runtime::parts::{Shard, Share};
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{Context, Job, Result, SplitJob, on_every_device};

use crate::common::{assert_within_bound, refusal};

fn source(text: &str) -> Result<Source> {
    Source::read("in", text.as_bytes(), &Reading::new())
}

fn traced(variables: &str, end: f64, trials: u64) -> Simulation {
    let tracing = Tracing::new([variables], end).with_points(5).with_paths(trials);
    Simulation::new(Question::default(), trials, 1).with_trace(tracing)
}

/// The answer or the message, which must be the reference's.
#[track_caller]
fn compared(context: &Context, source: &Source, job: &Simulation) -> Result<Estimates, String> {
    let [fast, plain] = [context, &reference()].map(|context| match job.run(context, source) {
        Ok(report) => Ok(report.answer),
        error => Err(refusal(error)),
    });
    assert_eq!(fast, plain);
    fast
}

/// A reaction among `species` for each of `picks`. Some laws are mass action, and some are not.
fn network(species: usize, picks: impl Iterator<Item = [usize; 4]>) -> String {
    let laws = [
        "0.7*A",
        "A*B/8",
        "0.1*A*(A-1)/2",
        "A*0.3*B",
        "2*A/(B+3)",
        "pow(A,1.5)/9",
        "0.25",
        "A*B*A/99",
    ];
    let reaction = |[law, effect, a, b]: [usize; 4]| {
        let effects =
            ["(A'=A-1)&(B'=B+1)", "(A'=A-1)&(B'=B+1)", "(A'=A-1)", "(B'=min(A+B,9))", "true"];
        let text = format!(
            "[] A>0 -> {} : {};\n",
            laws[law % laws.len()],
            effects[effect % effects.len()]
        );
        let b = (a + 1 + b % (species - 1)) % species;
        text.replace('A', &format!("x{}", a % species)).replace('B', &format!("x{b}"))
    };
    format!(
        "ctmc module cell {} {} [pump] x0<9 -> 0.5 : (x0'=x0+1) + 1.5 : (x0'=x0+2); endmodule
        module gate open : bool; [pump] true -> 2 : (open'=!open); endmodule
        rewards x1>2 : x0; [pump] true : 3; endrewards",
        String::from_iter((0..species).map(|number| format!("x{number} : int init 5;"))),
        String::from_iter(picks.map(reaction))
    )
}

#[test]
fn a_few_paths_match_the_reference() {
    let picks = [(); 4].map(|()| 0..999usize);
    let sizes = prop_oneof![1..20usize, 97..103usize];
    let cases = (
        sizes.prop_flat_map(move |size| prop::collection::vec(picks.clone(), size)),
        2..30usize,
        0..3usize,
    );
    for_all(40, cases, |(picks, species, asked)| {
        let mut job = traced("x0,x1", 0.6, 3).with_max_steps(300);
        job.question.property =
            [None, Some("P=? [ x0>1 U[0.1,0.4] x1>5 ]"), Some("R=? [ C<=0.5 ]")][asked]
                .map(String::from);
        compared(&Context::new(), &source(&network(species, picks.into_iter())).unwrap(), &job)
            .unwrap();
    });
}

/// Many trials of reactions that only add constants, of which some leave a range or have a negative rate.
#[test]
fn packed_changes_match_the_reference() {
    let reaction = (
        0..7usize,
        1..7usize,
        -3..4i32,
        prop_oneof![9 => -2..3i32, 1 => -40_000..40_000i32],
        0..4usize,
    );
    let cases = (prop::collection::vec(reaction, 8..14), 0..3usize);
    for_all(30, cases, |(reactions, kind)| {
        let variable = ["int init 5", "[0..14] init 5", "int init 2147483640"][kind];
        let reaction = |(a, gap, first, second, law): (usize, usize, i32, i32, usize)| {
            let (b, law) = ((a + gap) % 7, ["1", "x0/(x0+2)", "(x0-4)/x0", "2"][law]);
            format!("[] x0>2 & x{a}>2 -> {law} : (x{a}'=x{a}+({first})) & (x{b}'=x{b}-({second}));")
        };
        let text = format!(
            "ctmc module cell {} {} [] true -> 1 : (x1'=x2); endmodule",
            String::from_iter((0..7).map(|number| format!("x{number} : {variable};"))),
            String::from_iter(reactions.into_iter().map(reaction))
        );
        let source = source(&text).unwrap();
        for steps in [1, 4] {
            _ = compared(
                &Context::new().with_threads(NonZeroUsize::MIN),
                &source,
                &traced("all", 0.3, 256).with_max_steps(steps),
            );
        }
    });
}

fn large(reactions: usize) -> Source {
    let picks = (0..reactions).map(|n| [n, n / 3, 7 * n, n / 2]);
    source(&network(reactions / 2, picks)).unwrap()
}

/// The largest has three levels of sums.
fn networks_match_the_reference(context: &Context) {
    for (reactions, trials, version) in [(12, 300, 1), (100, 40, 2), (530, 5, 2)] {
        let mut job = traced("x0,x1", 40.0 / reactions as f64, trials);
        job.question.property = Some("R=? [ C<=0.05 ]; P=? [ F<=0.05 x1>5 ]".into());
        let trace = compared(context, &large(reactions), &job).unwrap().trace.unwrap();
        assert_eq!((trace.paths.len() as u64, trace.seed_version), (trials, version));
        let ends = trace.paths.iter().map(|path| f64::from(path.rows().last().unwrap()[1]));
        assert!((ends.sum::<f64>() / trials as f64 - trace.series[1].mean[4]).abs() < 1e-9);
    }
}

fn math(inner: &str) -> String {
    format!("<math xmlns='http://www.w3.org/1998/Math/MathML'>{inner}</math>")
}

const TIME: &str = "<csymbol definitionURL='http://www.sbml.org/sbml/symbols/time'>t</csymbol>";

/// `X` starts as 20 molecules, and each decays at the rate `k`.
fn decay(more: &str) -> String {
    let function = math(
        "<lambda><bvar><ci>a</ci></bvar><bvar><ci>b</ci></bvar><apply><times/><ci>a</ci><ci>b</ci></apply></lambda>",
    );
    let law = math(
        "<apply><times/><ci>cell</ci><ci>one</ci><apply><ci>product</ci><ci>k</ci><ci>X</ci></apply></apply>",
    );
    let rule = math("<apply><times/><cn>2</cn><ci>X</ci><ci>cell</ci></apply>");
    format!(
        "<?xml version='1.0'?><sbml xmlns='http://www.sbml.org/sbml/level3/version1/core' level='3' version='1'><model>
        <listOfFunctionDefinitions><functionDefinition id='product'>{function}</functionDefinition></listOfFunctionDefinitions>
        <listOfCompartments><compartment id='cell' size='4'/></listOfCompartments>
        <listOfSpecies>
            <species id='X' compartment='cell' initialConcentration='5'/>
            <species id='Sink' compartment='cell' initialAmount='0' boundaryCondition='true'/>
            <species id='Twice' compartment='cell' hasOnlySubstanceUnits='true'/>
        </listOfSpecies>
        <listOfParameters><parameter id='k' value='0.5' constant='false'/></listOfParameters>
        <listOfRules><assignmentRule variable='Twice'>{rule}</assignmentRule></listOfRules>
        <listOfReactions><reaction id='decay' reversible='false'>
            <listOfReactants><speciesReference species='X' stoichiometry='1'/></listOfReactants>
            <listOfProducts><speciesReference species='Sink' stoichiometry='1'/></listOfProducts>
            <kineticLaw>{law}<listOfLocalParameters><localParameter id='one' value='1'/></listOfLocalParameters></kineticLaw>
        </reaction></listOfReactions>{more}</model></sbml>"
    )
}

/// An event that sets `variable` to `value` once `trigger` holds.
fn event(trigger: &str, variable: &str, value: f64) -> String {
    format!(
        "<listOfEvents><event><trigger>{}</trigger><listOfEventAssignments>
        <eventAssignment variable='{variable}'>{}</eventAssignment></listOfEventAssignments></event></listOfEvents>",
        math(&format!("<apply>{trigger}</apply>")),
        math(&format!("<cn>{value}</cn>"))
    )
}

#[test]
fn species_are_variables_that_count_molecules() {
    let value = |source: &Source, property: &str| {
        Check::new(property).run(&Context::new(), source).unwrap().answer.remove(0).value.unwrap()
    };
    let mut plain = source(&decay("")).unwrap();
    assert_within_bound(
        &value(&plain, "P=? [ F<=4 Twice=0 & Sink=0 ]"),
        (1.0 - (-2f64).exp()).powi(20),
    );
    plain.set_constant("k", "2");
    plain.set_constant("X_initial", "2");
    assert_within_bound(&value(&plain, "T=? [ F X=0 ]"), 0.75);
    let faster = source(&decay(&event("<lt/><ci>X</ci><cn>4.9</cn>", "k", 2.0))).unwrap();
    assert_within_bound(&value(&faster, "T=? [ F X=18 ]"), 1.0 / 10.0 + 1.0 / 38.0);
}

/// All has decayed long before the refill.
fn an_event_happens_at_its_time(context: &Context) {
    let refill = source(&decay(&event(&format!("<geq/>{TIME}<cn>75</cn>"), "X", 2.0))).unwrap();
    for trials in [2, 300] {
        let trace =
            compared(context, &refill, &traced("all", 100.0, trials)).unwrap().trace.unwrap();
        assert_eq!((&*trace.series[0].name, &trace.series[0].mean[2..4]), ("X", &[0.0, 8.0][..]));
    }
}

on_every_device!(networks_match_the_reference, an_event_happens_at_its_time);

#[test]
fn time_may_be_compared_in_a_sum_or_a_difference() {
    let means = |trigger: String| -> Result<_> {
        let refill = source(&decay(&event(&trigger, "X", 2.0)))?;
        let trace = traced("all", 100.0, 2).run(&Context::new(), &refill)?.answer.trace.unwrap();
        Ok(trace.series[0].mean[2..4].to_vec())
    };
    let before = format!("<apply><minus/><cn>80</cn>{TIME}</apply>");
    for trigger in [
        format!("<geq/><apply><minus/>{TIME}<cn>75</cn></apply><cn>0</cn>"),
        format!("<leq/><cn>80</cn><apply><plus/><cn>5</cn>{TIME}</apply>"),
        format!("<leq/>{before}<cn>5</cn>"),
        format!("<geq/><apply><minus/><cn>7</cn>{before}</apply><cn>2</cn>"),
    ] {
        assert_eq!(means(trigger).unwrap(), [0.0, 8.0]);
    }
    let twice = means(format!("<geq/><apply><plus/>{TIME}{TIME}</apply><cn>150</cn>"));
    assert!(twice.unwrap_err().to_string().contains("depends on time"));
    let deep = ["<apply><minus/>".repeat(1900), "<cn>0</cn></apply>".repeat(1900)].join(TIME);
    assert!(means(format!("<geq/>{deep}<cn>75</cn>")).unwrap_err().to_string().contains("nested"));
}

#[test]
fn shards_keep_their_paths_in_order() {
    let (context, source, job) = (Context::new(), large(110), traced("x0", 0.2, 7));
    let part = |number| {
        job.run_part(
            &context,
            &source,
            &Share::default().with_shard(Shard::new(number, 3).unwrap()),
        )
        .unwrap()
    };
    assert_eq!(
        Simulation::merge(&[3, 1, 2].map(part)).unwrap().answer,
        job.run(&context, &source).unwrap().answer
    );
}

#[test]
fn what_has_no_stochastic_meaning_is_refused_by_its_name() {
    let plain = decay("");
    let negative = plain
        .replace("reversible='false'", "reversible='true'")
        .replace("<ci>one</ci>", "<apply><minus/><ci>X</ci><cn>4.9</cn></apply>");
    let late = event("<lt/><ci>X</ci><cn>1</cn>", "k", 2.0)
        .replace("</trigger>", &format!("</trigger><delay>{}</delay>", math("<cn>1</cn>")));
    for (text, name) in [
        (plain.replace("assignmentRule", "rateRule"), "rate rules"),
        (plain.replace("reversible='false'", "fast='true'"), "fast reactions"),
        (negative, "reversible reaction `decay` is negative"),
        (
            plain
                .replace("<ci>one</ci>", "<apply><minus/><ci>Sink</ci><ci>k</ci></apply>")
                .replace("'5'", "'0'")
                .replace("<ci>X</ci></apply></apply>", "<cn>1</cn></apply></apply>"),
            "reaction `decay` is negative",
        ),
        (decay(&late), "delay"),
        (plain.replace("<ci>one</ci>", TIME), "depends on time"),
        (plain.replace("size='4'", "size='0.3'"), "no whole number"),
        (plain.replace("level='3'", "level='1'"), "level `1`"),
        (plain[..plain.len() - 9].into(), "XML"),
    ] {
        let message = refusal(
            source(&text).and_then(|source| traced("X", 9.0, 2).run(&Context::new(), &source)),
        );
        assert!(message.contains(name), "{name}: {message}");
    }
    let timed = source(&decay(&event(&format!("<geq/>{TIME}<cn>1</cn>"), "X", 2.0))).unwrap();
    assert!(
        refusal(Check::new("P=? [ F<=2 X=0 ]").run(&Context::new(), &timed))
            .contains("at a set time")
    );
}
