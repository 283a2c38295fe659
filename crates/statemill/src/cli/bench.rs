//! `statemill bench`: the same work on each device.

use std::hash::{DefaultHasher, Hasher};
use std::io;

use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;

use super::Verdict;
use super::session::Session;
use super::values::parse_count;
use super::words::{Facts, count, duration, rounded};
use crate::life::parse_size;
use crate::{Context, Device, Error, Job, Report, Result, Run, life, markov, sweep, sync};

const SEED: u64 = 1;
const LIFE_SIZE: &str = "512x128";
const LIFE_GENERATIONS: u64 = 1000;
/// The reference would take more than some seconds for more cell updates than this.
const MAX_REFERENCE_UPDATES: f64 = 3e8;
const TRIALS: u64 = 100_000;
const AUTOMATA: u64 = 200_000;
const LAST_INPUT: u32 = (1 << 26) - 1;

#[derive(Args)]
pub struct Bench {
    #[command(subcommand)]
    engine: Option<Engine>,
}

#[derive(Subcommand)]
enum Engine {
    /// A random torus under Conway's Life
    Life {
        /// The torus's width and height
        #[arg(long, value_name = "WxH", default_value = LIFE_SIZE, value_parser = parse_size::<u64>)]
        size: [u64; 2],
        /// How many generations to run
        #[arg(long, short, value_name = "N", default_value_t = LIFE_GENERATIONS, value_parser = parse_count::<u64>)]
        generations: u64,
    },
    /// Trials of the nokotan chain
    Markov,
    /// Random automata with 12 states
    Sync,
    /// A histogram of PyTorch's sampler
    Sweep,
}

impl Bench {
    pub fn run(self, session: &Session) -> Result<Verdict> {
        let all = [
            Engine::Life { size: parse_size(LIFE_SIZE)?, generations: LIFE_GENERATIONS },
            Engine::Markov,
            Engine::Sync,
            Engine::Sweep,
        ];
        let monitor = Monitor::of(&session.context);
        let on = |device| session.context.clone().with_device(device);
        let mut contexts = vec![on(Device::Reference), on(Device::Cpu)];
        let device = session.settings.device;
        let gpu = on(if device.is_gpu() { device } else { Device::Gpu(0) });
        match device {
            _ if device.is_gpu() => contexts.push(Gpu::of(&gpu).map(|_| gpu)?),
            Device::Auto => {
                Gpu::of(&gpu).map_or_else(|error| monitor.warn(error), |_| contexts.push(gpu))
            }
            _ => {}
        }
        let mut verdict = Verdict::Passed;
        for engine in self.engine.map_or(all.into(), |engine| vec![engine]) {
            let skips_reference = matches!(engine, Engine::Life { size, generations } if size[0] as f64 * size[1] as f64 * (generations as f64 + 1.0) > MAX_REFERENCE_UPDATES);
            if skips_reference {
                monitor.warn("this is too much work for the reference, which is left out");
            }
            let results: Vec<_> = contexts[skips_reference.into()..]
                .iter()
                .map(|context| engine.measure(context))
                .collect::<Result<_>>()?;
            let agree = (results.len() > 1)
                .then(|| results.iter().all(|(answer, _)| *answer == results[0].0));
            let runs: Vec<_> = results.into_iter().map(|(_, run)| run).collect();
            engine.show(session, agree, &runs)?;
            verdict = if agree == Some(false) { Verdict::Failed } else { verdict };
        }
        Ok(verdict)
    }
}

impl Engine {
    /// The answer, in a form that can be compared, and the run.
    fn measure(&self, context: &Context) -> Result<(String, Run)> {
        match *self {
            Self::Life { size, generations } => {
                let mut job = life::Evolution::random(1.0 / 3.0, SEED, generations.into());
                (job.size, job.edges) = (Some(size), Some(life::Edges::Wrap));
                let (mut universe, mut digest) =
                    (life::Universe::new(context, &job)?, Digest::default());
                universe.advance(job.generations)?;
                universe.pattern()?.write(life::Format::Rle, &mut digest)?;
                Ok((digest.0.finish().to_string(), universe.summary()?.run))
            }
            Self::Markov => split(
                markov::Simulation::new(markov::Question::default(), TRIALS, SEED)
                    .run(context, &markov::Chain::nokotan())?,
            ),
            Self::Sync => split(sync::Sample::new(12, AUTOMATA, SEED).run(context, ())?),
            Self::Sweep => {
                let mut job =
                    sweep::Histogram::new(sweep::Preset::named("pytorch-cpu")?.function());
                job.inputs = 0..=LAST_INPUT;
                split(job.run(context, ())?)
            }
        }
    }

    fn show(&self, session: &Session, agree: Option<bool>, runs: &[Run]) -> Result<()> {
        let (engine, work, unit) = match self {
            Self::Life { size: [width, height], generations } => (
                "life",
                format!("{} generations of a {width}x{height} torus", count(generations)),
                "cell updates",
            ),
            Self::Markov => {
                ("markov", format!("{} trials of the nokotan chain", count(TRIALS)), "steps")
            }
            Self::Sync => {
                ("sync", format!("{} automata with 12 states", count(AUTOMATA)), "automata")
            }
            Self::Sweep => {
                ("sweep", format!("{} inputs of pytorch-cpu", count(LAST_INPUT + 1)), "inputs")
            }
        };
        session.emit(
            &json!({ "engine": engine, "work": work, "agree": agree, "run": { "devices": runs } }),
            || {
                let verdict = agree.map_or("there is nothing to compare with", |agree| {
                    if agree { "the answers agree" } else { "THE ANSWERS DIFFER" }
                });
                let rows = runs.iter().map(|run| {
                    let time = duration(run.seconds);
                    let [rate, speedup] =
                        [run.rate, runs[0].seconds / run.seconds].map(|it| rounded(it, 3));
                    (
                        format!("  {}", run.hardware),
                        format!("{time:>8}  {rate:>8} {unit}/s  {speedup:>6}x"),
                    )
                });
                Facts::under(format!("{engine}, {work}: {verdict}")).with_all(rows).to_string()
            },
        )
    }
}

fn split(report: Report<impl Serialize>) -> Result<(String, Run)> {
    Ok((serde_json::to_string(&report.answer).map_err(Error::system)?, report.run))
}

/// Stands in for a file too large to keep.
#[derive(Default)]
struct Digest(DefaultHasher);

impl io::Write for Digest {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
