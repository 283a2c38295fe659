//! What all plots share.

use plotters::style::RGBColor;

pub const FONT: &str = "sans-serif";
/// Blue, orange, and others of Okabe and Ito's, which stay apart for every kind of colour blindness.
pub const INKS: [RGBColor; 8] = [
    RGBColor(31, 111, 235),
    RGBColor(219, 109, 40),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(0, 0, 0),
    RGBColor(86, 180, 233),
    RGBColor(230, 190, 0),
    RGBColor(130, 130, 130),
];
