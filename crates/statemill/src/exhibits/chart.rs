//! Charts as SVG or PNG.

use std::io::Write;
use std::ops::{Range, RangeInclusive};
use std::str::FromStr;

use plotters::coord::Shift;
use plotters::prelude::*;
use serde::{Deserialize, Serialize};
use statemill_runtime::text::quote;

use super::matrix::Matrix;
use super::numbers::ticks;
use super::style::{FONT, INKS};
use crate::{Error, Result};

const SIDES: RangeInclusive<u32> = 300..=8000;
/// Curves after the first round of inks are dashed.
pub const MAX_CURVES: usize = 2 * INKS.len();
const LONGEST_LABEL: usize = 72;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Svg,
    Png,
}

/// The width and the height of a plot, in pixels.
#[derive(Clone, Copy, Debug)]
pub struct Size(u32, u32);

impl Default for Size {
    fn default() -> Self {
        Self(800, 450)
    }
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let sides = crate::life::parse_size::<u32>(text).ok();
        let fitting = sides.filter(|sides| sides.iter().all(|side| SIDES.contains(side)));
        fitting.map(|[width, height]| Self(width, height)).ok_or_else(|| {
            let (least, most) = SIDES.into_inner();
            Error::input(format!(
                "{} is not a size like 800x450, with sides from {least} to {most}",
                quote(text)
            ))
        })
    }
}

#[derive(Serialize, Deserialize)]
pub enum Marks {
    /// Points in any order, which are alone in their chart. Its axis is fitted to their heights.
    Dots(Vec<(f64, f64)>),
    /// Points from left to right.
    Line(Vec<(f64, f64)>),
    /// Each with its left side, its right side and its height.
    Bars(Vec<[f64; 3]>),
    /// These fill a chart alone.
    Cells(Matrix),
    /// Named lines, which are alone in their chart but for bands and samples. Its axis is fitted to their heights.
    Curves { across: String, curves: Vec<(String, Vec<(f64, f64)>)> },
    /// Outlines to shade, each with the number of the curve that it belongs to.
    Bands(Vec<(usize, Vec<(f64, f64)>)>),
    /// Thin lines, each with the number of the curve that it belongs to.
    Samples(Vec<(usize, Vec<(f64, f64)>)>),
}

/// One or two named sets of marks, over an axis that starts at 0.
#[derive(Serialize, Deserialize)]
pub struct Chart {
    pub title: String,
    pub axes: [String; 2],
    pub layers: Vec<(String, Marks)>,
    /// Whether heights are drawn by their logarithms. They must then be counts.
    pub is_logarithmic: bool,
    /// A second chart, which takes the lower part of the picture.
    pub below: Option<Box<Chart>>,
}

impl Chart {
    pub fn new(title: impl ToString, axes: [&str; 2], marks: Marks) -> Self {
        Self {
            title: title.to_string(),
            axes: axes.map(String::from),
            layers: vec![(String::new(), marks)],
            is_logarithmic: false,
            below: None,
        }
    }

    /// Names the marks so far, and lays `more` over them, if there are any.
    pub fn beside(mut self, names: [&str; 2], more: Option<Marks>) -> Self {
        self.layers[0].0 = names[0].into();
        self.layers.extend(more.map(|marks| (names[1].into(), marks)));
        self
    }

    pub fn write(
        &self,
        format: Format,
        Size(width, height): Size,
        target: &mut dyn Write,
    ) -> Result<()> {
        plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
            .map_err(|_| Error::system("the built-in font is damaged"))?;
        if format == Format::Svg {
            let mut svg = String::new();
            self.draw(SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area())
                .map_err(Error::system)?;
            return Ok(target.write_all(svg.as_bytes())?);
        }
        let mut pixels = vec![0; 3 * (width * height) as usize];
        self.draw(BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area())
            .map_err(Error::system)?;
        let mut encoder = png::Encoder::new(target, width, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(&pixels).and_then(|()| writer.finish()))
            .map_err(Error::system)
    }

    /// A count of 1 is drawn one step above the axis.
    fn height(&self, value: f64) -> f64 {
        if self.is_logarithmic { (value.log10() + 1.0).max(0.0) } else { value }
    }

    fn draw<B: DrawingBackend>(
        &self,
        area: DrawingArea<B, Shift>,
    ) -> Result<(), DrawingAreaErrorKind<B::ErrorType>> {
        area.fill(&WHITE)?;
        match &self.below {
            Some(below) => {
                let (upper, lower) = area.split_vertically(55.percent_height());
                self.draw_panel(&upper, 8)?;
                below.draw_panel(&lower, 8)?;
            }
            None => self.draw_panel(&area, 24)?,
        }
        area.present()
    }

    fn draw_panel<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
        margin: u32,
    ) -> Result<(), DrawingAreaErrorKind<B::ErrorType>> {
        let (width, height) = area.dim_in_pixel();
        let corners = self.layers.iter().flat_map(|(_, marks)| match marks {
            Marks::Cells(_) => Vec::new(),
            Marks::Line(points) | Marks::Dots(points) => points.clone(),
            Marks::Curves { curves, .. } => {
                curves.iter().flat_map(|curve| curve.1.clone()).collect()
            }
            Marks::Bands(bands) | Marks::Samples(bands) => {
                bands.iter().flat_map(|band| band.1.clone()).collect()
            }
            Marks::Bars(bars) => bars
                .iter()
                .flat_map(|&[left, right, height]| [(left, height), (right, height)])
                .collect(),
        });
        let extent = corners
            .map(|(x, y)| [x, x, self.height(y), self.height(y)])
            .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1]), a[2].max(b[2]), a[3].min(b[3])]);
        let [left, right, top, lowest] = extent.unwrap_or_default();
        let right =
            if right > left + 1e-9 * left.abs() { right } else { left + left.abs().max(1.0) };
        let (across, heights) = match self.layers.first() {
            Some((_, Marks::Curves { across, .. })) => (&**across, fitted(lowest, top)),
            Some((_, Marks::Dots(_))) => (&*self.axes[0], fitted(lowest, top)),
            _ => (&*self.axes[0], 0.0..1.05 * if top > 1e-300 { top.min(1e300) } else { 1.0 }),
        };
        let top = heights.end;
        let digits = (top.abs() / (top - heights.start)).log10().clamp(3.0, 12.0) as usize + 3;
        let title = label(&self.title, width as usize / 10);
        if let [(_, Marks::Cells(matrix))] = &self.layers[..] {
            return matrix.draw(&area.titled(&title, (FONT, 20))?, &self.axes);
        }
        let mut chart = ChartBuilder::on(area)
            .caption(title, (FONT, 20))
            .margin(margin)
            .margin_right(24)
            .x_label_area_size(44)
            .y_label_area_size(84 + 9 * (digits as u32 - 6))
            .build_cartesian_2d(left..right, heights.clone())?;
        let height_label = |height: &f64| {
            if !self.is_logarithmic {
                ticks(heights.start, top, digits)(height)
            } else if height.fract() == 0.0 && *height > 0.0 {
                let power = |height: f64| 10f64.powf(height.floor() - 1.0);
                ticks(power(top), power(top), 6)(&power(*height))
            } else {
                String::new()
            }
        };
        let across_digits = (right.abs() / (right - left)).log10().clamp(3.0, 12.0) as usize + 3;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .label_style((FONT, 15))
            .x_desc(label(across, LONGEST_LABEL))
            .y_desc(&self.axes[1])
            .x_label_formatter(&ticks(left, right, across_digits))
            .x_labels(width as usize / if across_digits > 6 { 160 } else { 80 })
            .y_label_formatter(&height_label)
            .y_labels(if self.is_logarithmic { 16 } else { (height as usize / 45).max(4) })
            .draw()?;
        let mut has_legend = self.layers.len() > 1;
        let mut corner = SeriesLabelPosition::UpperRight;
        for ((name, marks), ink) in self.layers.iter().zip(INKS) {
            let series = match marks {
                Marks::Cells(_) => continue,
                Marks::Dots(points) => chart.draw_series(
                    points.iter().map(|&point| Circle::new(point, 1, ink.mix(0.6).filled())),
                ),
                Marks::Line(points) => chart.draw_series(LineSeries::new(
                    points.iter().map(|&(x, y)| (x, self.height(y))),
                    ink.stroke_width(2),
                )),
                Marks::Curves { curves, .. } => {
                    for (number, (name, points)) in curves.iter().enumerate() {
                        let style = INKS[number % INKS.len()].stroke_width(2);
                        let is_dashed = number >= INKS.len();
                        let series = match is_dashed {
                            true => chart.draw_series(DashedLineSeries::new(
                                points.clone(),
                                6,
                                4,
                                style,
                            )),
                            false => chart.draw_series(LineSeries::new(points.clone(), style)),
                        };
                        let length = if is_dashed { 6 } else { 16 };
                        series?.label(label(name, LONGEST_LABEL)).legend(move |(x, y)| {
                            PathElement::new([(x, y), (x + length, y)], style)
                        });
                    }
                    has_legend = curves.len() > 1;
                    corner = free_corner(curves, left..right, &heights);
                    continue;
                }
                Marks::Bands(bands) => {
                    chart.draw_series(bands.iter().map(|(curve, outline)| {
                        Polygon::new(outline.clone(), INKS[curve % INKS.len()].mix(0.15))
                    }))?;
                    continue;
                }
                Marks::Samples(lines) => {
                    chart.draw_series(lines.iter().map(|(curve, points)| {
                        PathElement::new(points.clone(), INKS[curve % INKS.len()].mix(0.6))
                    }))?;
                    continue;
                }
                Marks::Bars(bars) => {
                    let drawn = bars.iter().filter(|bar| bar[2] > 0.0);
                    chart.draw_series(drawn.map(|&[left, right, height]| {
                        Rectangle::new(
                            [(left, 0.0), (right, self.height(height).min(top))],
                            ink.filled(),
                        )
                    }))
                }
            };
            series?
                .label(name)
                .legend(move |(x, y)| Rectangle::new([(x, y - 4), (x + 16, y + 4)], ink.filled()));
        }
        if has_legend {
            chart
                .configure_series_labels()
                .label_font((FONT, 15))
                .position(corner)
                .background_style(WHITE)
                .draw()?;
        }
        Ok(())
    }
}

fn label(text: &str, longest: usize) -> String {
    let words = Vec::from_iter(
        text.split(|c: char| c.is_control() || c == ' ').filter(|word| !word.is_empty()),
    );
    let line = words.join(" ");
    match line.char_indices().nth(longest) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// An axis for heights from `low` to `high`, which starts at 0 if that wastes little of it.
fn fitted(low: f64, high: f64) -> Range<f64> {
    let [low, high] = [low, high].map(|height| height.clamp(-1e300, 1e300));
    let span = high - low;
    let room =
        0.05 * if span > 1e-12 * high.abs().max(1e-280) { span } else { high.abs().max(1e-280) };
    let start = if (0.0..span / 2.0).contains(&low) { 0.0 } else { low - room };
    start..high + room
}

/// The corner that has the fewest points near it.
fn free_corner(
    curves: &[(String, Vec<(f64, f64)>)],
    widths: Range<f64>,
    heights: &Range<f64>,
) -> SeriesLabelPosition {
    use SeriesLabelPosition::*;
    let share = |value: f64, axis: &Range<f64>| (value - axis.start) / (axis.end - axis.start);
    let crowd = |[across, up]: [f64; 2]| {
        let points = curves.iter().flat_map(|(_, points)| points);
        points
            .filter(|&&(x, y)| {
                (share(x, &widths) - across).abs() < 0.3 && (share(y, heights) - up).abs() < 0.4
            })
            .count()
    };
    let corners = [
        (UpperRight, [1.0, 1.0]),
        (UpperLeft, [0.0, 1.0]),
        (LowerRight, [1.0, 0.0]),
        (LowerLeft, [0.0, 0.0]),
    ];
    corners
        .into_iter()
        .min_by_key(|(_, place)| crowd(*place))
        .map_or(UpperRight, |(corner, _)| corner)
}
