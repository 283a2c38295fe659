//! Pictures of cells: their states from close by, and their density from afar.

mod tally;
mod view;
pub(crate) mod viewport;

use std::io::Write;
use std::time::Duration;

use statemill_runtime::{Error, Result};

use self::tally::Tally;
pub use self::view::View;
use crate::cells::Cells;
use crate::rule::Rule;

const BACKGROUND: [u8; 3] = [13, 17, 23];
const ALIVE: [u8; 3] = [240, 246, 252];
/// Colour scales are cut short at their dark end, so that a lone cell still shows.
const DARKEST: f64 = 0.25;
/// Grid lines lie this far from the background's colour towards its opposite.
const LINE_CONTRAST: f64 = 0.2;
/// Between smaller cells than this, grid lines would be most of the picture.
const MIN_LINED_CELL_PIXELS: usize = 4;
const MAX_COLOURS: usize = 256;

/// The pixels of a [`View`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    size: [u16; 2],
    /// Places in the palette, row by row. 0 is empty.
    pixels: Vec<u8>,
    palette: Vec<[u8; 3]>,
}

impl Picture {
    pub(crate) fn new(cells: &Cells, rule: &Rule, view: View) -> Self {
        let states = rule.states();
        let values = Tally::new(cells, view).values;
        let shows_states = view.shrinking() == 0;
        let block_cells = 4f64.powi(view.shrinking() as i32);
        let shade = |value: f64| match shows_states || value == 0.0 {
            true => value as u8,
            // The root spreads out the low densities, where most patterns are.
            false => 1 + (254.0 * (value / block_cells).sqrt()) as u8,
        };
        let [width, height] = view.size().map(usize::from);
        let block_of = |pixel: usize| {
            ((pixel / width) >> view.magnifying()) * view.blocks()[0]
                + ((pixel % width) >> view.magnifying())
        };
        let pixels = (0..width * height).map(|pixel| shade(values[block_of(pixel)])).collect();
        let along = |scale: colorous::Gradient, share: f64| {
            scale.eval_continuous(DARKEST + (1.0 - DARKEST) * share).into_array()
        };
        let palette = if shows_states {
            let dying = (2..states).map(|state| {
                along(colorous::PLASMA, 0.8 * (states - state) as f64 / (states - 2) as f64)
            });
            let usual = [BACKGROUND, ALIVE].into_iter().chain(dying).enumerate();
            usual.map(|(state, usual)| rule.colour(state).unwrap_or(usual)).collect()
        } else {
            [BACKGROUND]
                .into_iter()
                .chain((0..255).map(|shade| along(colorous::VIRIDIS, f64::from(shade) / 254.0)))
                .collect()
        };
        Self { size: view.size(), pixels, palette }
    }

    /// Draws lines around the cells of `view`, if they are large enough.
    pub(crate) fn draw_grid_lines(&mut self, view: View) {
        let cell = 1 << view.magnifying();
        if cell < MIN_LINED_CELL_PIXELS {
            return;
        }
        // If the states take all colours, the lines are gaps.
        let line = (self.palette.len() % MAX_COLOURS) as u8;
        if line != 0 {
            let away = |level: u8| if level < 128 { 255.0 } else { -255.0 } * LINE_CONTRAST;
            self.palette.push(self.background().map(|it| (f64::from(it) + away(it)) as u8));
        }
        let [width, height] = self.size.map(usize::from);
        let is_on_a_line =
            |place: usize, side: usize| place.is_multiple_of(cell) || place == side - 1;
        for (place, pixel) in self.pixels.iter_mut().enumerate() {
            if is_on_a_line(place % width, width) || is_on_a_line(place / width, height) {
                *pixel = line;
            }
        }
    }

    /// The red, green and blue of empty space.
    pub fn background(&self) -> [u8; 3] {
        self.palette[0]
    }

    /// The width and height in pixels.
    pub fn size(&self) -> [u16; 2] {
        self.size
    }

    /// The red, green and blue of a pixel, unless it is outside the picture or shows no live cell.
    pub fn colour(&self, x: u16, y: u16) -> Option<[u8; 3]> {
        let is_inside = x < self.size[0] && y < self.size[1];
        let shade = if is_inside {
            self.pixels[usize::from(y) * usize::from(self.size[0]) + usize::from(x)]
        } else {
            0
        };
        (shade != 0).then(|| self.palette[usize::from(shade)])
    }

    /// Writes the picture as a PNG file.
    pub fn write_png(&self, target: impl Write) -> Result<()> {
        let mut encoder = png::Encoder::new(target, self.size[0].into(), self.size[1].into());
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(self.palette.as_flattened());
        let mut writer = encoder.write_header().map_err(Error::system)?;
        writer.write_image_data(&self.pixels).and_then(|()| writer.finish()).map_err(Error::system)
    }
}

/// A looping GIF file that is being written.
pub struct Animation<W: Write> {
    /// Until the first picture gives the size and the palette.
    target: Option<W>,
    encoder: Option<gif::Encoder<W>>,
    centiseconds: u16,
}

impl<W: Write> Animation<W> {
    /// Shows each picture for `delay`, or for 20 ms, below which browsers slow down.
    pub fn new(target: W, delay: Duration) -> Self {
        Self {
            target: Some(target),
            encoder: None,
            centiseconds: (delay.as_millis() / 10).clamp(2, u16::MAX.into()) as u16,
        }
    }

    /// Adds a picture at the end. All of them must have the same view.
    pub fn push(&mut self, picture: &Picture) -> Result<()> {
        let [width, height] = picture.size;
        if let Some(target) = self.target.take() {
            let encoder = gif::Encoder::new(target, width, height, picture.palette.as_flattened())
                .map_err(Error::system)?;
            self.encoder
                .insert(encoder)
                .set_repeat(gif::Repeat::Infinite)
                .map_err(Error::system)?;
        }
        let frame = gif::Frame {
            width,
            height,
            delay: self.centiseconds,
            buffer: picture.pixels[..].into(),
            ..gif::Frame::default()
        };
        self.encoder.as_mut().ok_or_else(no_pictures)?.write_frame(&frame).map_err(Error::system)
    }

    /// Ends the file.
    pub fn finish(self) -> Result<()> {
        self.encoder.ok_or_else(no_pictures)?.into_inner().map(drop).map_err(Error::system)
    }
}

fn no_pictures() -> Error {
    Error::input("the animation has no pictures")
}
