//! A run as an animated GIF.

use std::io::Write;
use std::time::Duration;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::message::field;
use statemill_runtime::{Context, Error, Report, Result, lenient};

use crate::picture::Animation;
use crate::setup::{Job, size};
use crate::universe::{Summary, Universe};

const MAX_PICTURE_SIDE: u16 = 16384;

/// Writes the generations of a [`Job`] as a looping GIF, in one view that shows them all.
///
/// On the open plane it runs the job twice, which costs less than keeping every frame's cells.
///
/// ```
/// use statemill_life::{Film, Job, Pattern};
/// use statemill_runtime::{Context, Job as _};
///
/// let run = Job::new(Pattern::read("glider", "bo$2bo$3o!".as_bytes())?, 40);
/// let mut gif = Vec::new();
/// Film::default().with_frames(10).run(&Context::new(), (&run, &mut gif))?;
/// assert!(gif.starts_with(b"GIF89a"));
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_")]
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
}

impl Default for Film {
    fn default() -> Self {
        Self { frames: 200, delay: 50, picture_size: [1024; 2] }
    }
}

impl Film {
    /// Fails if no film could have these fields.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        if self.picture_size.iter().any(|&side| side > MAX_PICTURE_SIDE) {
            let message = format!("a picture's side may be at most {MAX_PICTURE_SIDE} pixels");
            return Err(Error::limit(message));
        }
        if self.frames == 0 {
            return Err(Error::input(format!("{} must be at least 1", field("frames"))));
        }
        Ok(())
    }
}

impl statemill_runtime::Job for Film {
    type Input<'a> = (&'a Job, &'a mut dyn Write);
    type Answer = Summary;

    fn run(&self, context: &Context, (job, target): Self::Input<'_>) -> Result<Report<Summary>> {
        self.check()?;
        let stride = job.generations.div_ceil(self.frames.into()).max(1);
        let mut universe = Universe::new(context, job)?;
        let mut area = universe.area()?;
        if universe.grid().is_none() {
            universe.in_strides(job.generations, stride, |scout| {
                area = scout.measures()?.bounds.map_or(area, |bounds| bounds.union(area));
                Ok(())
            })?;
            universe = Universe::new(context, job)?;
        }
        let mut animation = Animation::new(target, Duration::from_millis(self.delay.into()));
        let view = universe.view_of(area, self.picture_size);
        universe.in_strides(job.generations, stride, |now| animation.push(&now.picture(view)?))?;
        animation.finish()?;
        universe.summary()
    }
}
