//! Charts as SVG.

use std::io::Write;

use plotters::prelude::*;

use super::words::rounded;
use crate::{Error, Result};

const SIZE: (u32, u32) = (800, 450);
const INK: RGBColor = RGBColor(31, 111, 235);

/// One line through `points`, which go from left to right, over an axis that starts at 0.
pub fn write_line(
    target: &mut dyn Write,
    title: &str,
    labels: [&str; 2],
    points: &[(f64, f64)],
) -> Result<()> {
    let mut svg = String::new();
    draw_line(SVGBackend::with_string(&mut svg, SIZE), title, labels, points)
        .map_err(Error::system)?;
    Ok(target.write_all(svg.as_bytes())?)
}

fn draw_line(
    backend: SVGBackend,
    title: &str,
    labels: [&str; 2],
    points: &[(f64, f64)],
) -> Result<(), Box<dyn std::error::Error>> {
    let area = backend.into_drawing_area();
    area.fill(&WHITE)?;
    let (left, right) =
        (points.first().map_or(0.0, |point| point.0), points.last().map_or(0.0, |point| point.0));
    let top = points.iter().map(|point| point.1).fold(1.0, f64::max);
    let mut chart = ChartBuilder::on(&area)
        .caption(title, ("sans-serif", 20))
        .margin(24)
        .x_label_area_size(44)
        .y_label_area_size(72)
        .build_cartesian_2d(
            left..right.max(left + 1.0).max(left * (1.0 + 1e-9)),
            0.0..1.05 * top,
        )?;
    let tick = |value: &f64| rounded(*value, 6);
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1))
        .label_style(("sans-serif", 15))
        .x_desc(labels[0])
        .y_desc(labels[1])
        .x_label_formatter(&tick)
        .y_label_formatter(&tick)
        .draw()?;
    chart.draw_series(LineSeries::new(points.iter().copied(), INK.stroke_width(2)))?;
    Ok(area.present()?)
}
