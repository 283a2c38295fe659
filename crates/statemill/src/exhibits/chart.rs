//! Charts as SVG or PNG.

use std::io::Write;

use plotters::coord::Shift;
use plotters::prelude::*;

use super::matrix::Matrix;
use super::numbers::rounded;
use crate::{Error, Result};

const SIZE: (u32, u32) = (800, 450);
pub(super) const FONT: &str = "sans-serif";
/// Blue and orange stay apart for every kind of colour blindness.
pub(super) const INKS: [RGBColor; 2] = [RGBColor(31, 111, 235), RGBColor(219, 109, 40)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Svg,
    Png,
}

pub const FORMATS: [(&str, Format); 2] = [("svg", Format::Svg), ("png", Format::Png)];

pub enum Marks {
    /// Points from left to right.
    Line(Vec<(f64, f64)>),
    /// Each with its left side, its right side and its height.
    Bars(Vec<[f64; 3]>),
    /// These fill a chart alone.
    Cells(Matrix),
}

/// One or two named sets of marks, over an axis that starts at 0.
pub struct Chart {
    pub title: String,
    pub axes: [&'static str; 2],
    pub layers: Vec<(&'static str, Marks)>,
    /// Whether heights are drawn by their logarithms. They must then be counts.
    pub is_logarithmic: bool,
}

impl Chart {
    pub fn new(title: impl ToString, axes: [&'static str; 2], marks: Marks) -> Self {
        Self { title: title.to_string(), axes, layers: vec![("", marks)], is_logarithmic: false }
    }

    pub fn write(&self, format: Format, target: &mut dyn Write) -> Result<()> {
        plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
            .map_err(|_| Error::system("the built-in font is damaged"))?;
        if format == Format::Svg {
            let mut svg = String::new();
            self.draw(SVGBackend::with_string(&mut svg, SIZE).into_drawing_area())
                .map_err(Error::system)?;
            return Ok(target.write_all(svg.as_bytes())?);
        }
        let mut pixels = vec![0; 3 * (SIZE.0 * SIZE.1) as usize];
        self.draw(BitMapBackend::with_buffer(&mut pixels, SIZE).into_drawing_area())
            .map_err(Error::system)?;
        let mut encoder = png::Encoder::new(target, SIZE.0, SIZE.1);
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
        let corners = self.layers.iter().flat_map(|(_, marks)| match marks {
            Marks::Cells(_) => Vec::new(),
            Marks::Line(points) => points.clone(),
            Marks::Bars(bars) => bars
                .iter()
                .flat_map(|&[left, right, height]| [(left, height), (right, height)])
                .collect(),
        });
        let extent = corners
            .map(|(x, y)| [x, x, self.height(y)])
            .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1]), a[2].max(b[2])]);
        let [left, right, top] = extent.unwrap_or_default();
        let right =
            if right > left + 1e-9 * left.abs() { right } else { left + left.abs().max(1.0) };
        let top = if top > 1e-300 { top.min(1e300) } else { 1.0 };
        area.fill(&WHITE)?;
        let title: String =
            self.title.chars().take(72).map(|c| if c.is_control() { ' ' } else { c }).collect();
        if let [(_, Marks::Cells(matrix))] = &self.layers[..] {
            return matrix.draw(&area.titled(&title, (FONT, 20))?, self.axes);
        }
        let mut chart = ChartBuilder::on(&area)
            .caption(title, (FONT, 20))
            .margin(24)
            .x_label_area_size(44)
            .y_label_area_size(84)
            .build_cartesian_2d(left..right, 0.0..1.05 * top)?;
        let height_label = |height: &f64| match self.is_logarithmic {
            true if height.fract() == 0.0 && *height > 0.0 => rounded(10f64.powf(height - 1.0), 6),
            true => String::new(),
            false => rounded(*height, 6),
        };
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .label_style((FONT, 15))
            .x_desc(self.axes[0])
            .y_desc(self.axes[1])
            // Ticks are sums of steps, which may just miss 0.
            .x_label_formatter(&|&x| {
                rounded(if x.abs() < 1e-9 * (right - left) { 0.0 } else { x }, 6)
            })
            .y_label_formatter(&height_label)
            .y_labels(if self.is_logarithmic { 16 } else { 10 })
            .draw()?;
        for ((name, marks), ink) in self.layers.iter().zip(INKS) {
            let series = match marks {
                Marks::Cells(_) => continue,
                Marks::Line(points) => chart.draw_series(LineSeries::new(
                    points.iter().map(|&(x, y)| (x, self.height(y))),
                    ink.stroke_width(2),
                )),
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
                .label(*name)
                .legend(move |(x, y)| Rectangle::new([(x, y - 4), (x + 16, y + 4)], ink.filled()));
        }
        if self.layers.len() > 1 {
            chart
                .configure_series_labels()
                .label_font((FONT, 15))
                .position(SeriesLabelPosition::UpperRight)
                .background_style(WHITE)
                .draw()?;
        }
        area.present()
    }
}
