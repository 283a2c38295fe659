//! Pictures in a terminal, two pixels to a character.

use std::io::{self, Write};

use crossterm::style::{Color, Print, ResetColor, SetBackgroundColor, SetForegroundColor};
use crossterm::terminal::{
    self, BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate, EnterAlternateScreen,
    LeaveAlternateScreen,
};
use crossterm::{cursor, execute, queue};

use crate::cli::signals::shutdown;
use crate::life::Picture;

/// The terminal, taken over until this is dropped.
pub struct Screen(());

impl Screen {
    pub fn take() -> io::Result<Self> {
        shutdown().restore_terminal = Some(restore);
        let screen = Self(());
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, cursor::Hide).map(|()| screen)
    }

    /// The pixels above the line for the status.
    pub fn pixels(&self) -> io::Result<[u16; 2]> {
        let (columns, rows) = terminal::size()?;
        Ok([columns.max(1), rows.saturating_sub(1).max(1).saturating_mul(2)])
    }

    /// Shows `text` in place of any picture.
    pub fn draw_text(&self, text: &str) -> io::Result<()> {
        let lines = text.replace('\n', "\r\n");
        execute!(
            io::stdout(),
            ResetColor,
            Clear(ClearType::All),
            cursor::MoveTo(0, 0),
            Print(lines)
        )
    }

    pub fn draw(&self, picture: &Picture, status: &str) -> io::Result<()> {
        let mut frame = Vec::new();
        let [width, height] = picture.size();
        queue!(frame, BeginSynchronizedUpdate)?;
        for row in 0..height.div_ceil(2) {
            queue!(frame, cursor::MoveTo(0, row))?;
            let mut pen = None;
            for x in 0..width {
                let [upper, lower] =
                    [2 * row, 2 * row + 1].map(|y| picture.colour(x, y).map(nearest_colour));
                let paper = upper.and(lower).unwrap_or(nearest_colour(picture.background()));
                let colours = (upper.or(lower).unwrap_or(paper), paper);
                if pen.replace(colours) != Some(colours) {
                    queue!(frame, SetForegroundColor(colours.0), SetBackgroundColor(colours.1))?;
                }
                queue!(frame, Print(glyph(upper, lower)))?;
            }
        }
        let status: String = status.chars().take(usize::from(width) - 1).collect();
        queue!(
            frame,
            ResetColor,
            cursor::MoveTo(0, height.div_ceil(2)),
            Print(status),
            Clear(ClearType::UntilNewLine),
            EndSynchronizedUpdate
        )?;
        io::stdout().write_all(&frame).and_then(|()| io::stdout().flush())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        shutdown().restore_terminal.take().inspect(|restore| restore());
    }
}

fn restore() {
    // A terminal that has gone needs no restoring.
    terminal::disable_raw_mode().ok();
    execute!(io::stdout(), ResetColor, cursor::Show, LeaveAlternateScreen).ok();
}

/// The picture without colours, for a file or a pipe.
pub fn plain_text(picture: &Picture) -> String {
    let [width, height] = picture.size();
    let line = |y: u16| {
        (0..width)
            .map(|x| glyph(picture.colour(x, y).map(drop), picture.colour(x, y + 1).map(drop)))
            .collect::<String>()
            .trim_end()
            .to_owned()
            + "\n"
    };
    (0..height).step_by(2).map(line).collect()
}

fn glyph<T: PartialEq>(upper: Option<T>, lower: Option<T>) -> char {
    match (upper, lower) {
        (None, None) => ' ',
        (None, Some(_)) => '▄',
        (upper, lower) if upper == lower => '█',
        _ => '▀',
    }
}

/// A colour of the 6x6x6 cube, which more terminals have than have true colour.
fn nearest_colour(colour: [u8; 3]) -> Color {
    let [red, green, blue] =
        colour.map(|level| if level < 48 { 0 } else { ((level - 35) / 40).max(1) });
    Color::AnsiValue(16 + 36 * red + 6 * green + blue)
}
