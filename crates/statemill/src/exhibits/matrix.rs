//! A square of signed numbers as coloured cells.

use plotters::coord::Shift;
use plotters::prelude::*;
use serde::{Deserialize, Serialize};

use super::numbers::{rounded, ticks};
use super::style::{FONT, INKS};

const KEY_STEPS: i32 = 50;

/// Rows from the bottom up. White is 0, and the greatest size has a full ink.
#[derive(Serialize, Deserialize)]
pub struct Matrix {
    pub rows: Vec<Vec<f64>>,
    /// What the numbers are.
    pub name: String,
}

/// The ink for `share`, from -1 to 1.
fn shade(share: f64) -> RGBColor {
    let RGBColor(red, green, blue) = INKS[usize::from(share > 0.0)];
    let mixed = |ink: u8| 255 - (f64::from(255 - ink) * share.abs()).round() as u8;
    RGBColor(mixed(red), mixed(green), mixed(blue))
}

impl Matrix {
    pub(super) fn draw<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
        axes: &[String; 2],
    ) -> Result<(), DrawingAreaErrorKind<B::ErrorType>> {
        let side = self.rows.len() as f64;
        let greatest =
            self.rows.iter().flatten().fold(f64::MIN_POSITIVE, |most, cell| cell.abs().max(most));
        let (for_cells, for_key) = area.split_horizontally(70.percent_width());
        let mut cells = ChartBuilder::on(&for_cells)
            .margin(16)
            .margin_left(100)
            .x_label_area_size(44)
            .y_label_area_size(60)
            .build_cartesian_2d(-0.5..side - 0.5, -0.5..side - 0.5)?;
        let whole = |place: &f64| {
            if place.fract() == 0.0 { rounded(place.abs(), 6) } else { String::new() }
        };
        cells
            .configure_mesh()
            .disable_mesh()
            .label_style((FONT, 15))
            .x_desc(&axes[0])
            .y_desc(&axes[1])
            .x_label_formatter(&whole)
            .y_label_formatter(&whole)
            .draw()?;
        for (row, numbers) in (0..).map(f64::from).zip(&self.rows) {
            cells.draw_series((0..).map(f64::from).zip(numbers).map(|(column, number)| {
                Rectangle::new(
                    [(column - 0.5, row - 0.5), (column + 0.5, row + 0.5)],
                    shade(number / greatest).filled(),
                )
            }))?;
        }
        let mut key = ChartBuilder::on(&for_key)
            .margin(16)
            .margin_right(90)
            .margin_bottom(60)
            .y_label_area_size(110)
            .build_cartesian_2d(0.0..1.0, -1.0..1.0)?;
        key.configure_mesh()
            .disable_mesh()
            .label_style((FONT, 15))
            .y_desc(&self.name)
            .y_labels(5)
            .y_label_formatter(&|share| ticks(-greatest, greatest, 2)(&(share * greatest)))
            .draw()?;
        let share = |step: i32| f64::from(step) / f64::from(KEY_STEPS);
        key.draw_series((-KEY_STEPS..KEY_STEPS).map(|step| {
            Rectangle::new(
                [(0.0, share(step)), (1.0, share(step + 1))],
                shade(share(step)).filled(),
            )
        }))?;
        Ok(())
    }
}
