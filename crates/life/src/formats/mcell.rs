//! MCell's files: a setting on each line, and runs of cells on the lines that start with `#L`.

use std::sync::Arc;

use statemill_runtime::text::{LOOKAHEAD, Text, quote};
use statemill_runtime::{Error, Result};

use super::rle::{LETTERS, MAX_LIVE_RUN};
use super::{notes, preamble};
use crate::cells::{MAX_COORDINATE, Run, RunList, Store};
use crate::evolution::parse_size;
use crate::pattern::{Header, too_far};
use crate::rule::Rule;

/// The families whose rules MCell spells as Golly does.
const GAMES: [&str; 3] = ["Life", "Generations", "Larger than Life"];

#[derive(Default)]
struct Settings {
    game: Option<String>,
    rule: String,
    /// Golly's name for a rule that MCell spells in another way.
    gollys_rule: Option<String>,
    line_of_rule: u64,
    board: Option<[u64; 2]>,
    wraps: bool,
}

/// The runs so far. A line may end anywhere, even within a count.
#[derive(Default)]
struct Runs {
    list: RunList,
    cursor: [i128; 2],
    count: i128,
    /// What the letters `a` to `j` add to the next state.
    prefix: u16,
}

pub fn read(text: &mut Text, header: &mut Header) -> Result<Store> {
    let mut settings = Settings::default();
    let mut runs = Runs::default();
    let mut highest_state = None;
    while text.skip_while(|byte| byte.is_ascii_whitespace())?.is_some() {
        let position = text.position();
        let line = text.rest_of_line()?;
        let (label, value) = line.split_once([' ', '\t']).unwrap_or((&line, ""));
        let value = value.trim();
        match &*label.to_ascii_uppercase() {
            "#L" => {
                runs.read_line(
                    text,
                    *highest_state.get_or_insert_with(|| settings.highest_state()),
                )?;
            }
            "#D" | "#C" | "#N" | "#O" => notes::keep(text, header, line.trim()),
            "#GAME" => settings.game = Some(value.into()),
            "#RULE" if settings.rule.len() < LOOKAHEAD => {
                settings.rule += value;
                settings.line_of_rule = position.line;
            }
            "#GOLLY" => settings.gollys_rule = Some(value.into()),
            "#BOARD" if value == "0x0" => settings.board = None,
            "#BOARD" => {
                let size = parse_size(value).map_err(|error| text.error_at(position, error))?;
                settings.board = Some(size);
            }
            "#WRAP" => settings.wraps = value != "0",
            "#MCELL" => {}
            _ if label.starts_with('#') => header.has_more = true,
            _ => {
                let why = format!("expected a line that starts with `#`, not {}", quote(&line));
                return Err(text.error_at(position, why));
            }
        }
        text.skip_line()?;
    }
    if runs.count != 0 || runs.prefix != 0 {
        return Err(Error::input("it was cut short within a run of cells").at(text.name()));
    }
    settings.declare(text, header);
    // As in Golly, the live cells go in the middle of a board, or half a cell past it.
    if let (Some(board), Some(bounds)) = (settings.board, runs.list.bounds()) {
        header.corner = Some([0, 1].map(|axis| {
            let spare = i128::from(board[axis]) - bounds.size()[axis] as i128;
            (spare + 1) / 2 - i128::from(board[axis] / 2) - bounds.first()[axis]
        }));
    }
    Ok(Store::Runs(Arc::new(runs.list)))
}

impl Settings {
    fn rule(&self) -> &str {
        self.gollys_rule.as_deref().unwrap_or(if self.rule.is_empty() {
            "Life"
        } else {
            &self.rule
        })
    }

    fn foreign_game(&self) -> Option<&str> {
        let is_foreign = |game: &&str| !GAMES.iter().any(|known| known.eq_ignore_ascii_case(game));
        let is_named = self.gollys_rule.is_some() || self.rule.eq_ignore_ascii_case("WireWorld");
        self.game.as_deref().filter(is_foreign).filter(|_| !is_named)
    }

    /// Under a rule with two states, a higher one is only the colour of a live cell.
    fn highest_state(&self) -> u8 {
        let has_two = Rule::of_notation(self.rule()).is_some_and(|rule| rule.states() == 2);
        if has_two { 1 } else { u8::MAX }
    }

    fn declare(&self, text: &Text, header: &mut Header) {
        let surface = if self.wraps { 'T' } else { 'P' };
        let grid = self.board.filter(|_| !self.rule().contains(':'));
        let grid =
            grid.map_or(String::new(), |[width, height]| format!(":{surface}{width},{height}"));
        preamble::declare_rule(
            text,
            self.line_of_rule.max(1),
            header,
            &(self.rule().to_owned() + &grid),
        );
        if let Some(game) = self.foreign_game() {
            let why = format!("MCell's game {} is not supported", quote(game));
            header.declared.rule = None;
            header.rule = Err(Error::input(why)
                .at(text.name())
                .with_help(format!("statemill reads {}", GAMES.join(", "))));
        }
    }
}

impl Runs {
    fn read_line(&mut self, text: &mut Text, highest_state: u8) -> Result<()> {
        text.skip_while(|byte| !byte.is_ascii_whitespace())?;
        while let Some(byte) =
            text.skip_while(|byte| b" \t".contains(&byte))?.filter(|&it| it != b'\n')
        {
            self.take(byte, highest_state).map_err(|why| text.error_at(text.position(), why))?;
            text.advance();
        }
        Ok(())
    }

    fn take(&mut self, byte: u8, highest_state: u8) -> Result<(), String> {
        let [x, y] = self.cursor;
        let len = self.count.max(1);
        match byte {
            b'0'..=b'9' => self.count = 10 * self.count + i128::from(byte - b'0'),
            b'a'..=b'j' => self.prefix = u16::from(LETTERS) * u16::from(byte - b'a' + 1),
            b'$' => self.move_to([0, y + len]),
            b'.' => self.move_to([x + len, y]),
            b'A'..=b'X' if len > MAX_LIVE_RUN.into() => {
                return Err(format!(
                    "a run of {len} live cells is past the limit of {MAX_LIVE_RUN}"
                ));
            }
            b'A'..=b'X' => {
                let state = self.prefix + u16::from(byte - b'A' + 1);
                let state = u8::try_from(state)
                    .map_err(|_| format!("{state} is past the highest state, 255"))?;
                let run = Run { x, y, len: len as u64, state: state.min(highest_state) };
                self.list.push(run).map_err(|error| error.to_string())?;
                self.move_to([x + len, y]);
            }
            _ => return Err(format!("expected a cell or `$`, not `{}`", byte.escape_ascii())),
        }
        let furthest = self.count.max(self.cursor[0]).max(self.cursor[1]);
        if furthest > MAX_COORDINATE { Err(too_far()) } else { Ok(()) }
    }

    fn move_to(&mut self, cursor: [i128; 2]) {
        self.cursor = cursor;
        self.count = 0;
        self.prefix = 0;
    }
}
