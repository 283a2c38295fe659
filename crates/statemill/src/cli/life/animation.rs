//! A run as an animated GIF.

use std::io::Write;
use std::time::Duration;

use clap::Args;

use super::run::in_strides;
use crate::life::{Animation, Job, Universe};
use crate::{Context, Result};

#[derive(Args)]
pub struct Filming {
    /// The most frames in a GIF, after the first
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u16).range(1..))]
    frames: u16,
    /// The milliseconds that a GIF shows each frame
    #[arg(long, value_name = "MS", default_value_t = 50)]
    delay: u16,
}

impl Filming {
    /// Runs the first `generations` of `job` again, which costs less than keeping every frame's cells.
    pub fn write(
        &self,
        context: &Context,
        job: &Job,
        generations: u128,
        size: [u16; 2],
        target: &mut dyn Write,
    ) -> Result<()> {
        let stride = generations.div_ceil(self.frames.into()).max(1);
        let mut universe = Universe::new(context, job)?;
        let mut area = universe.area()?;
        if universe.grid().is_none() {
            in_strides(&mut Universe::new(context, job)?, generations, stride, |scout| {
                area =
                    scout.summary()?.answer.bounding_box.map_or(area, |bounds| bounds.union(area));
                Ok(())
            })?;
        }
        let mut animation = Animation::new(target, Duration::from_millis(self.delay.into()));
        let view = universe.view_of(area, size);
        in_strides(&mut universe, generations, stride, |universe| {
            animation.push(&universe.picture(view)?)
        })?;
        animation.finish()
    }
}
