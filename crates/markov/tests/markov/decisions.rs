//! Decision processes, against all their policies one by one.

use std::fmt::Write;

use proptest::collection::vec;
use proptest::strategy::Strategy;
use statemill_markov::{Check, CheckResult, Policy, Question, Reading, Simulation, Solve, Source};
use statemill_runtime::testing::for_all;
use statemill_runtime::{Context, Job, Result};

/// For each state and each of its choices: a reward, and some targets with their weights.
type Process = Vec<Vec<(u8, Vec<(usize, u8)>)>>;

fn processes() -> impl Strategy<Value = Process> {
    (2..6usize).prop_flat_map(|states| {
        let reward = (0..6u8).prop_map(|reward| reward.saturating_sub(2));
        vec(vec((reward, vec((0..states, 1..4u8), 1..3)), 1..3), states)
    })
}

fn model(process: &Process) -> String {
    let mut text = format!("mdp module m s : [0..{}];\n", process.len() - 1);
    let mut rewards = String::new();
    for (state, choices) in process.iter().enumerate() {
        for (action, (reward, targets)) in choices.iter().enumerate() {
            let total: u8 = targets.iter().map(|(_, weight)| weight).sum();
            let updates =
                targets.iter().map(|(to, weight)| format!("{weight}/{total} : (s'={to})"));
            writeln!(text, "[a{action}] s={state} -> {};", Vec::from_iter(updates).join(" + "))
                .unwrap();
            writeln!(rewards, "[a{action}] s={state} : {reward};").unwrap();
        }
    }
    let signed = format!("rewards \"signed\" true : -1; {rewards} endrewards");
    format!("{text} endmodule init true endinit rewards {rewards} endrewards {signed}")
}

fn source(name: &str, text: &str) -> Source {
    Source::read(name, text.as_bytes(), &Reading::new()).unwrap()
}

fn following(source: &Source, policy: Policy) -> Source {
    let mut chain = source.clone();
    chain.set_policy(policy);
    chain
}

fn policy(text: &str) -> Policy {
    Policy::read("policy.csv", text.as_bytes()).unwrap()
}

/// The value of each state, with its margin.
fn values(result: &CheckResult) -> Vec<[f64; 2]> {
    let printed = result.printed.as_ref().unwrap().iter();
    printed.map(|(_, value)| [value.to_f64(), value.absolute_error()]).collect()
}

fn everywhere(
    context: &Context,
    source: &Source,
    property: &str,
    wants_policy: bool,
) -> CheckResult {
    let job = Check::new(format!("filter(printall, {property})")).with_policy(wants_policy);
    job.run(context, source).unwrap_or_else(|error| panic!("{property}: {error}")).answer.remove(0)
}

fn assert_same(found: &[[f64; 2]], truth: &[[f64; 2]], what: &str) {
    assert_eq!(found.len(), truth.len());
    for (&[value, margin], &[truth, more]) in found.iter().zip(truth) {
        let is_near = value == truth || (value - truth).abs() <= margin + more;
        assert!(
            is_near && (margin <= 1e-9 * value.abs().max(1.0)),
            "{what}: {value} ± {margin}, not {truth}"
        );
    }
}

#[test]
fn an_optimum_is_that_of_all_policies_and_its_own_policy_achieves_it() {
    let context = Context::new();
    let properties = [
        "P#=? [ F s=0 ]",
        "P#=? [ s!=1 U s=0 ]",
        "P#=? [ G s>0 ]",
        "P#=? [ X s=0 ]",
        "R#=? [ F s=0 ]",
        "T#=? [ F s<2 ]",
        "R#=? [ C ]",
        "R#=? [ S ]",
        "S#=? [ s<2 ]",
        "R#=? [ Cdiscount=0.999 ]",
        "R{\"signed\"}#=? [ Cdiscount=0.5 ]",
        "R{\"signed\"}#=? [ S ]",
    ];
    for_all(60, processes(), |process| {
        let text = model(&process);
        let whole = source("random.nm", &text);
        let chains =
            Vec::from_iter((0..process.iter().map(Vec::len).product()).map(|mut number: usize| {
                let mut table = "s,action\n".to_owned();
                for (state, choices) in process.iter().enumerate() {
                    writeln!(table, "{state},a{}", number % choices.len()).unwrap();
                    number /= choices.len();
                }
                following(&whole, policy(&table))
            }));
        for property in properties {
            let plain = property.replace('#', "");
            let all = Vec::from_iter(
                chains.iter().map(|own| values(&everywhere(&context, own, &plain, false))),
            );
            for (optimum, sign) in [("min", 1.0), ("max", -1.0)] {
                let best = |state: usize| {
                    let order =
                        |a: &[f64; 2], b: &[f64; 2]| (sign * a[0]).total_cmp(&(sign * b[0]));
                    all.iter().map(|own| own[state]).min_by(order).unwrap()
                };
                let truth = Vec::from_iter((0..process.len()).map(best));
                let property = property.replace('#', optimum);
                let what = format!("{property} of {text}");
                let found = everywhere(&context, &whole, &property, true);
                assert_same(&values(&found), &truth, &what);
                assert_eq!(values(&found), values(&everywhere(&context, &whole, &property, false)));
                let chain = following(&whole, found.policy.unwrap());
                assert_same(&values(&everywhere(&context, &chain, &plain, false)), &truth, &what);
            }
        }
    });
}

#[test]
fn a_bounded_optimum_is_that_of_backward_induction() {
    let context = Context::new();
    for_all(40, (processes(), 1..6usize), |(process, steps)| {
        let whole = source("random.nm", &model(&process));
        for (optimum, best) in [("min", f64::min as fn(f64, f64) -> f64), ("max", f64::max)] {
            let back = |later: &Vec<f64>, earns: f64| {
                let worth = |(reward, targets): &(u8, Vec<(usize, u8)>)| {
                    let total: f64 = targets.iter().map(|&(_, weight)| f64::from(weight)).sum();
                    let mean: f64 =
                        targets.iter().map(|&(to, weight)| f64::from(weight) * later[to]).sum();
                    earns * f64::from(*reward) + mean / total
                };
                Vec::from_iter(
                    process.iter().map(|own| own.iter().map(worth).reduce(best).unwrap()),
                )
            };
            let at_goal = Vec::from_iter((0..process.len()).map(|state| f64::from(state == 0)));
            let hit = |later: Vec<f64>, _| [&[1.0], &back(&later, 0.0)[1..]].concat();
            let soon = (0..steps).fold(at_goal, hit);
            let earned = (0..steps).fold(vec![0.0; process.len()], |later, _| back(&later, 1.0));
            let cases = [
                (format!("P#=? [ F[2,{}] s=0 ]", steps + 2), back(&back(&soon, 0.0), 0.0)),
                (format!("P#=? [ F<={steps} s=0 ]"), soon),
                (
                    format!("R{{\"signed\"}}#=? [ C<={steps} ]"),
                    earned.iter().map(|own| own - steps as f64).collect(),
                ),
                (format!("R#=? [ C<={steps} ]"), earned),
            ];
            for (property, truth) in cases {
                let truth = Vec::from_iter(truth.into_iter().map(|value| [value, 1e-13]));
                let found = everywhere(&context, &whole, &property.replace('#', optimum), true);
                assert_same(&values(&found), &truth, &property);
                let mut saved = Vec::new();
                found.policy.unwrap().write_csv(&mut saved).unwrap();
                assert!(saved.starts_with(b"s,step,action\n"));
                let chain = following(&whole, policy(str::from_utf8(&saved).unwrap()));
                assert_same(
                    &values(&everywhere(&context, &chain, &property.replace('#', ""), false)),
                    &truth,
                    &property,
                );
            }
        }
    });
}

/// From one state, the solver leaves out those that a walk cannot have reached.
#[test]
fn a_bounded_optimum_from_one_state_is_the_same_as_from_all() {
    let context = Context::new();
    for_all(60, (processes(), 0..3u8, 0..4u8), |(process, first, more)| {
        let text = model(&process);
        let whole = source("random.nm", &text);
        let from_one = source("random.nm", &text.replace("init true", "init s=0"));
        let last = first + more;
        for property in [
            format!("Pmax=? [ F<={last} s=1 ]"),
            format!("Pmin=? [ s!=2 U[{first},{last}] s=1 ]"),
            format!("Pmax=? [ s!=2 U>={first} s=1 ]"),
            format!("Rmin=? [ C<={last} ]"),
            "Pmax=? [ X s=1 ]".into(),
        ] {
            let truth = values(&everywhere(&context, &whole, &property, false))[0];
            let found = [value(&from_one, &property).unwrap(), 1e-12];
            assert_same(&[found], &[truth], &format!("{property} of {text}"));
        }
    });
}

fn value(source: &Source, property: &str) -> Result<f64> {
    Ok(Check::new(property).run(&Context::new(), source)?.answer.remove(0).value.unwrap().to_f64())
}

#[test]
fn a_choice_that_only_shows_after_very_many_steps_is_made() {
    for rungs in [5, 40, 100, 300, 1200] {
        let ladder = source(
            "ladder.nm",
            &format!(
                "mdp const int N={rungs}; module m x : [0..2*N] init N;
                [shy] x=N -> 0.25 : (x'=N-1) + 0.75 : (x'=N+1);
                [bold] x=N -> 0.625 : (x'=N-1) + 0.375 : (x'=N+1);
                [] x>0 & x<N -> 0.5 : (x'=x-1) + 0.5 : (x'=N);
                [] x>N & x<2*N -> 0.5 : (x'=x+1) + 0.5 : (x'=N);
                endmodule"
            ),
        );
        for (property, truth) in [("Pmax=? [ F x=0 ]", 0.625), ("Pmin=? [ F x=0 ]", 0.25)] {
            assert!((value(&ladder, property).unwrap() - truth).abs() < 1e-6, "{rungs}");
        }
    }
}

const MACHINE: &str = "State;Action;Next state;Probability;Cost
good;run;good;0,9;0
good;run;worn;0,1;0
worn;run;worn;1;2
worn;mend;good;1;5
";

#[test]
fn a_table_with_actions_is_a_process_unless_they_only_label_a_chain() {
    let machine = source("machine.csv", MACHINE);
    let job = Check::new("R{\"Cost\"}min=? [ S ]; Pmax>=0.1 [ X \"worn\" ]; P>0.1 [ X \"worn\" ]")
        .with_start("good");
    let found = job.run(&Context::new(), &machine).unwrap().answer;
    assert!((found[0].value.as_ref().unwrap().to_f64() - 5.0 / 11.0).abs() < 1e-9);
    assert_eq!((found[0].states, found[0].choices), (2, Some(3)));
    assert_eq!(
        [1, 2].map(|place| found[place].value.as_ref().unwrap().to_bool()),
        [Some(true), Some(false)]
    );

    let labelled = source(
        "coin.csv",
        "from,to,probability,action\na,a,0.5,heads\na,b,0.5,tails\nb,b,1,rest\n",
    );
    let steps = Solve::new(Question::new("a", ["b"]))
        .run(&Context::new(), &labelled)
        .unwrap()
        .answer
        .mean_steps;
    assert_eq!(steps.to_f64(), 2.0);

    let error =
        Source::read("machine.csv", MACHINE.replace("0,9", "0,8").as_bytes(), &Reading::new())
            .unwrap_err();
    assert!(error.to_string().contains("`good with run` sum to 0.9"), "{error}");
}

#[test]
fn what_needs_a_policy_or_a_sound_one_is_refused_by_name() {
    let machine = source("machine.csv", MACHINE);
    let walk = Question::new("good", ["worn"]);
    let refusal = |source: &Source| {
        Simulation::new(walk.clone(), 10, 1).run(&Context::new(), source).unwrap_err().to_string()
    };
    assert!(refusal(&machine).contains("policy"));
    let error = Check::new("P=? [ F \"worn\" ]")
        .with_start("good")
        .run(&Context::new(), &machine)
        .unwrap_err();
    assert!(error.to_string().contains("depends on the policy"));
    for (table, words) in [
        ("state,action\ngood,run\n", "no row has an action for the state `worn`"),
        ("state,action\ngood,mend\nworn,run\n", "`mend` is not an action of the state `good`"),
        ("state,action\nworn,run\nworn,mend\n", "an earlier one"),
        ("state,action\nwron,run\n", "no state `wron`"),
        ("state,stpe,action\nworn,0,run\n", "no column `stpe`"),
        ("state,step,action\nworn,0,run\nworn,2,run\n", "`worn` in step 1"),
    ] {
        let message = refusal(&following(&machine, policy(table)));
        assert!(message.contains(words), "{message}");
    }
    let chain = following(&machine, policy("Our rule\n\nACTION;State\nMend;worn\n"));
    let found = Simulation::new(walk, 100_000, 1).run(&Context::new(), &chain).unwrap().answer;
    assert!((found.estimates[0].steps.as_ref().unwrap().mean - 10.0).abs() < 0.2);
}
