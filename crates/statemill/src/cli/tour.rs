//! `statemill tour`: one job of each kind, with the command that repeats it.

use serde::Serialize;

use super::session::{Describe, Session};
use super::words::describe_run;
use crate::{Job, Report, Result, life, markov, sweep, sync};

const SEED: u64 = 1;

#[derive(Serialize)]
struct Stop<'a, T> {
    command: &'a str,
    #[serde(flatten)]
    report: &'a Report<T>,
}

pub fn run(session: &Session) -> Result<()> {
    let context = &session.context;

    let race = markov::Race::new(markov::Question::default(), SEED);
    let report = race.run(context, &markov::Chain::nokotan())?;
    show(
        session,
        "`nokotan` is a built-in Markov chain, named after the anime My Deer Friend Nokotan. Its\n\
         states are the twelve syllables of the song's chant, Shi-ka-no-ko-no-ko-no-ko-ko-shi-tan-tan.\n\
         Each leads to the next one or back to the first, so one run in 512 gets through.\n\
         How many runs does it take this time?",
        "markov race nokotan --seed 1",
        &report,
    )?;

    for (question, density, name, size, edges, generations) in [
        (
            "What is left of 268 million random cells after ten generations of Life?",
            0.5,
            "0.5",
            [16364, 16364],
            "dead",
            10,
        ),
        (
            "And of a small torus after a thousand? `life watch` animates it.",
            1.0 / 3.0,
            "1/3",
            [512, 128],
            "wrap",
            1000,
        ),
    ] {
        let mut job = life::Evolution::random(density, SEED, generations);
        (job.size, job.edges) = (Some(size), Some(edges.parse()?));
        let command = format!(
            "life run --random {name} --size {}x{} --edges {edges} --generations {generations} --seed 1",
            size[0], size[1]
        );
        show(session, question, &command, &job.run(context, ())?)?;
    }

    let automata = [sync::Automaton::cerny(16)?];
    let Report { mut answer, run, .. } = sync::Search::default().run(context, &automata)?;
    let question = "What is the shortest word that resets Černý's automaton with 16 states?";
    show(
        session,
        question,
        "sync generate cerny --states 16 | statemill sync solve -",
        &Report::new(answer.remove(0), run),
    )?;

    let job = sweep::Histogram::new(sweep::Preset::named("pytorch-cpu")?.function());
    let question = "Can PyTorch's uniform sampler return 1.0, on any of its 2^32 inputs?";
    show(session, question, "sweep histogram --preset pytorch-cpu", &job.run(context, ())?)
}

fn show<T: Serialize + Describe>(
    session: &Session,
    question: &str,
    command: &str,
    report: &Report<T>,
) -> Result<()> {
    session.emit(&Stop { command, report }, || {
        let facts =
            report.answer.describe().with("time", describe_run(&report.run, T::WORK)).to_string();
        format!(
            "{question}\n$ statemill {command}\n{}\n",
            facts.lines().map(|line| format!("    {line}\n")).collect::<String>()
        )
    })
}
