//! A run as an animated GIF.

use std::io::Write;
use std::time::Duration;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::message::field;
use statemill_runtime::{Context, Error, Job, Report, Result, lenient};

use crate::cells::BoundingBox;
use crate::cycles::find_cycle;
use crate::cycles::visible::find_repeat;
use crate::evolution::{Evolution, size};
use crate::picture::viewport::Viewport;
use crate::picture::{Animation, Picture, View};
use crate::setup::rule_and_grid;
use crate::universe::{Summary, Universe};

const MAX_PICTURE_SIDE: u16 = 16384;
/// A period is sought for this many generations, or for those of the job if they are more.
const SEARCHED_GENERATIONS: u128 = 8192;
/// But never for more than this, since each is looked at.
const MAX_SEARCHED_GENERATIONS: u128 = 1 << 20;

/// Writes the generations of an [`Evolution`] as a looping GIF, in one view that shows them all.
///
/// On the open plane it runs the job twice, which costs less than keeping every frame's cells.
///
/// ```
/// use statemill_life::{Film, Evolution, Pattern};
/// use statemill_runtime::{Context, Job};
///
/// let run = Evolution::new(Pattern::read("glider", "bo$2bo$3o!".as_bytes())?, 40);
/// let mut gif = Vec::new();
/// Film::default().with_frames(10).run(&Context::new(), (&run, &mut gif))?;
/// assert!(gif.starts_with(b"GIF89a"));
///
/// let for_a_forum = Film::default().with_one_period(true).with_margin(2).with_grid_lines(true);
/// for_a_forum.run(&Context::new(), (&run, &mut Vec::new()))?;
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Film {
    /// The most frames after the first.
    #[serde(deserialize_with = "lenient::count")]
    pub frames: u16,
    /// The milliseconds that each frame is shown.
    #[serde(deserialize_with = "lenient::count")]
    pub delay: u16,
    /// The most pixels in a frame, across and down.
    #[serde(deserialize_with = "size")]
    pub picture_size: [u16; 2],
    /// The cells to show, in place of the grid or all live cells.
    pub viewport: Option<Viewport>,
    /// So many more cells are shown on every side.
    #[serde(deserialize_with = "lenient::count")]
    pub margin: u32,
    /// Whether to draw lines between cells that are at least 4 pixels wide.
    pub grid_lines: bool,
    /// Whether the view moves with a spaceship.
    pub follow: bool,
    /// Whether to show one period of what the job ends with, so that the loop has no seam. A
    /// spaceship is followed. Only what lies in a viewport has to repeat, which suits a gun.
    pub one_period: bool,
}

impl Default for Film {
    fn default() -> Self {
        Self {
            frames: 200,
            delay: 50,
            picture_size: [1024; 2],
            viewport: None,
            margin: 0,
            grid_lines: false,
            follow: false,
            one_period: false,
        }
    }
}

impl Film {
    /// Fails if no film could have these fields.
    pub(super) fn check(&self) -> Result<()> {
        if self.picture_size.iter().any(|&side| side > MAX_PICTURE_SIDE) {
            let message = format!("a picture's side may be at most {MAX_PICTURE_SIDE} pixels");
            return Err(Error::limit(message));
        }
        if self.frames == 0 {
            return Err(Error::input(format!("{} must be at least 1", field("frames"))));
        }
        Ok(())
    }

    /// Fails if `job` cannot be filmed so, as far as that shows before it runs.
    pub(super) fn check_job(&self, job: &Evolution) -> Result<()> {
        if self.follow && rule_and_grid(job)?.1.is_finite() {
            let why = format!("{} needs a grid that is unbounded", field("follow"));
            return Err(Error::input(why));
        }
        Ok(())
    }

    /// One picture of `universe` as it is, with this film's size, viewport, margin and lines.
    pub fn still(&self, universe: &mut Universe) -> Result<Picture> {
        self.check()?;
        // A viewport that follows a spaceship has left the place that it names.
        let viewport = self.viewport.filter(|_| !self.follow);
        let area = viewport.map_or_else(|| universe.area(), |viewport| Ok(viewport.0))?;
        self.picture(universe, self.view_of(universe, area))
    }

    fn view_of(&self, universe: &Universe, area: BoundingBox) -> View {
        universe.view_of(self.with_its_margin(area), self.picture_size)
    }

    fn with_its_margin(&self, area: BoundingBox) -> BoundingBox {
        let margin = i128::from(self.margin);
        area.moved([-margin; 2]).union(area.moved([margin; 2]))
    }

    fn picture(&self, universe: &mut Universe, view: View) -> Result<Picture> {
        let mut picture = universe.picture(view)?;
        if self.grid_lines {
            picture.draw_grid_lines(view);
        }
        Ok(picture)
    }

    /// The frames of all of `job`.
    fn whole_run(&self, context: &Context, job: &Evolution) -> Result<Shots> {
        let stride = job.generations.div_ceil(self.frames.into()).max(1);
        let times = (0..=job.generations.div_ceil(stride)).map(|n| job.generations.min(n * stride));
        let mut shots = Shots { times: times.collect(), period: 1, displacement: [0; 2] };
        if self.follow {
            let cycle = find_cycle(&mut Universe::new(context, job)?, searched(job))?;
            (shots.period, shots.displacement) = cycle.ok_or_else(|| no_period("follow", job))?;
        }
        Ok(shots)
    }

    /// The frames of one period of `end`, from when it has settled.
    fn period(&self, context: &Context, end: &Evolution) -> Result<Shots> {
        let mut universe = Universe::new(context, end)?;
        let fixed = self.viewport.map(|it| self.with_its_margin(it.0)).or(universe.grid());
        let cycle = match fixed.filter(|_| !self.follow) {
            Some(area) => find_repeat(&mut universe, area, searched(end))?.map(|it| (it, [0; 2])),
            None => find_cycle(&mut universe, searched(end))?,
        };
        let (period, displacement) = cycle.ok_or_else(|| no_period("one_period", end))?;
        let start = universe.summary()?.answer.generations - period;
        let frames = period.min(u128::from(self.frames) + 1);
        let times = (0..frames).map(|frame| start + frame * period / frames).collect();
        Ok(Shots { times, period, displacement })
    }
}

/// When the frames are taken, and how the view moves.
struct Shots {
    /// In generations after the start.
    times: Vec<u128>,
    period: u128,
    displacement: [i128; 2],
}

impl Shots {
    /// Calls `look` at each time, with how far the view has moved by then.
    fn take(
        &self,
        universe: &mut Universe,
        mut look: impl FnMut(&mut Universe, [i128; 2]) -> Result<()>,
    ) -> Result<()> {
        let start = universe.generation();
        for time in &self.times {
            let before = universe.generation();
            universe.advance(start + time - before)?;
            if universe.stopped().is_some() && universe.generation() == before {
                break;
            }
            let time = (universe.generation() - start) as i128;
            let period = self.period as i128;
            let moved = |cells: i128| time / period * cells + time % period * cells / period;
            look(universe, self.displacement.map(moved))?;
        }
        Ok(())
    }
}

fn searched(job: &Evolution) -> u128 {
    job.generations.clamp(SEARCHED_GENERATIONS, MAX_SEARCHED_GENERATIONS)
}

fn no_period(flag: &'static str, job: &Evolution) -> Error {
    let why = format!(
        "{} needs a pattern that repeats, and this does not within {} generations",
        field(flag),
        searched(job)
    );
    Error::input(why).with_help(format!(
        "for a gun, choose the cells to show with {}; a larger {} searches further",
        field("viewport"),
        field("generations")
    ))
}

impl Job for Film {
    type Input<'a> = (&'a Evolution, &'a mut dyn Write);
    type Answer = Summary;

    fn compute(
        &self,
        context: &Context,
        (job, target): Self::Input<'_>,
    ) -> Result<Report<Summary>> {
        self.check()?;
        self.check_job(job)?;
        let mut job = job.clone();
        let shots = if self.one_period {
            let mut universe = Universe::new(context, &job)?;
            universe.advance(job.generations)?;
            job = job.with_pattern(universe.pattern()?);
            self.period(context, &job)?
        } else {
            self.whole_run(context, &job)?
        };
        let mut universe = Universe::new(context, &job)?;
        let mut area = self.viewport.map(|viewport| viewport.0).or(universe.grid());
        if area.is_none() {
            shots.take(&mut universe, |scout, moved| {
                let bounds = scout.measures()?.bounds.map(|it| it.moved(moved.map(|by| -by)));
                area = area.into_iter().chain(bounds).reduce(BoundingBox::union);
                Ok(())
            })?;
            universe = Universe::new(context, &job)?;
        }
        let mut animation = Animation::new(target, Duration::from_millis(self.delay.into()));
        let view = self.view_of(&universe, area.unwrap_or_default());
        shots.take(&mut universe, |now, by| animation.push(&self.picture(now, view.moved(by))?))?;
        animation.finish()?;
        universe.summary()
    }
}
