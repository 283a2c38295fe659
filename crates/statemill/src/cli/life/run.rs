//! `statemill life run`.

use std::path::PathBuf;

use clap::Args;

use super::Start;
use crate::Result;
use crate::cli::session::Session;
use crate::cli::signals::shutdown;
use crate::cli::values::parse_count;
use crate::exhibits::TABLE_OR_PLOT;
use crate::life::{Ending, Film, History, Recording, Viewport, parse_size};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    start: Start,
    /// How many generations to run, such as 100, 1e12 or 2^40
    #[arg(long, short, value_name = "N", value_parser = parse_count::<u128>, required_unless_present = "one_period")]
    generations: Option<u128>,
    /// Save the last generation (.rle, .mc, .cells, .png) or the whole run (.gif); may be repeated
    #[arg(long, short, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Save the population over time as a table (.csv) or a plot (.svg, .png); may be repeated
    #[arg(long, value_name = "FILE")]
    population: Vec<PathBuf>,
    /// The generations between two counts of the population [default: for 2000 counts at most]
    #[arg(long, value_name = "N", value_parser = parse_count::<u128>)]
    every: Option<u128>,
    /// The most pixels in a picture
    #[arg(long, value_name = "WxH", default_value = "1024x1024", value_parser = parse_size::<u16>)]
    picture_size: [u16; 2],
    /// The cells that a picture shows, from their top left corner [default: the grid, or all]
    #[arg(long, value_name = "X,Y,WxH", allow_hyphen_values = true)]
    viewport: Option<Viewport>,
    /// Show this many more cells on every side of a picture
    #[arg(long, value_name = "CELLS", default_value_t = 0)]
    margin: u32,
    /// Draw lines between the cells of a picture
    #[arg(long)]
    grid_lines: bool,
    /// Move a GIF's view with a spaceship
    #[arg(long)]
    follow: bool,
    /// Make the GIF one period of what the run ends with, so that it loops without a seam
    #[arg(long)]
    one_period: bool,
    /// The most frames in a GIF, after the first
    #[arg(long, value_name = "N", default_value_t = Film::default().frames)]
    frames: u16,
    /// The milliseconds that a GIF shows each frame
    #[arg(long, value_name = "MS", default_value_t = Film::default().delay)]
    delay: u16,
    /// Save the cells in this file now and then, and resume from it if it exists
    #[arg(long, value_name = "FILE", conflicts_with = "population")]
    checkpoint: Option<PathBuf>,
}

impl Run {
    pub fn run(self, session: &Session) -> Result<()> {
        let mut history = History::default();
        history.every = self.every;
        let mut film = Film::default()
            .with_frames(self.frames)
            .with_delay(self.delay)
            .with_picture_size(self.picture_size)
            .with_margin(self.margin)
            .with_grid_lines(self.grid_lines)
            .with_follow(self.follow)
            .with_one_period(self.one_period);
        film.viewport = self.viewport;
        let checkpoint = self.checkpoint.as_deref();
        checkpoint.iter().try_for_each(|path| session.files.checkpoint(path))?;
        let history = (!self.population.is_empty()).then_some(history);
        let recording = Recording::new(&session.files, &self.output, checkpoint, history, film)?;
        let populations = session.exhibits_by_name(&self.population, TABLE_OR_PLOT)?;
        let job = self.start.job(session, self.generations.unwrap_or(0), checkpoint)?;
        let set_saving = |is_saving| shutdown().is_saving = is_saving;
        recording.run(&session.context, &job, set_saving, |Ending { report, outcome, .. }| {
            let saved = populations.save_after(outcome, &report.answer);
            session.report(&report.map(|populations| populations.end)).and(saved)
        })
    }
}
