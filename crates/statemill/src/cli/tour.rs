//! `statemill tour`: one job of each kind, with the command that repeats it.

use serde::Serialize;

use super::session::{Describe, Session};
use super::values::parse_probability;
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

    let soup = |question, density: &str, [width, height]: [u64; 2], edges: &str, generations| {
        let mut job = life::Evolution::random(parse_probability(density)?, SEED, generations);
        (job.size, job.edges) = (Some([width, height]), Some(edges.parse()?));
        let command = format!(
            "life run --random {density} --size {width}x{height} --edges {edges} --generations {generations} --seed 1"
        );
        show(session, question, &command, &job.run(context, ())?)
    };
    let question = "What is left of 268 million random cells after ten generations of Life?";
    soup(question, "0.5", [16364, 16364], "dead", 10)?;
    let question = "And of a small torus after a thousand? `life watch` animates it.";
    soup(question, "1/3", [512, 128], "wrap", 1000)?;

    let automata = [sync::Automaton::cerny(16)?];
    let report = sync::Search::default().run(context, &automata)?.map(|mut all| all.remove(0));
    let question = "What is the shortest word that resets Černý's automaton with 16 states?";
    let command = "sync generate cerny --states 16 | statemill sync solve -";
    show(session, question, command, &report)?;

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
        let facts = report.answer.describe_with(&report.run).to_string();
        format!(
            "{question}\n$ statemill {command}\n{}\n",
            facts.lines().map(|line| format!("    {line}\n")).collect::<String>()
        )
    })
}
