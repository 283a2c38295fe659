//! `statemill life watch`.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use clap::Args;
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};

use super::Start;
use super::screen::{Screen, plain_text};
use crate::cli::session::Session;
use crate::cli::values::parse_count;
use crate::cli::words::count;
use crate::life::{Universe, View};
use crate::{Error, ErrorKind, Result};

const KEYS: &str = "\
Keys:
  space          pause, or go on
  n              take one step
  arrows, hjkl   pan
  + -            zoom in and out
  f              fit the pattern in the view
  ] [            go faster and slower
  ?              show these keys
  q              quit";
const HINT: &str = "? for keys";
/// The pixels of a frame that does not go to a terminal.
const PLAIN_PIXELS: [u16; 2] = [128, 64];
/// The longest wait before a signal is noticed.
const POLL: Duration = Duration::from_millis(50);
const FASTEST_FRAME: Duration = Duration::from_millis(25);
const MAX_STEP: u128 = 1 << 64;

#[derive(Args)]
#[command(after_help = KEYS)]
pub struct Watch {
    #[command(flatten)]
    start: Start,
    /// Stop after this many generations
    #[arg(long, short, value_name = "N", value_parser = parse_count::<u128>)]
    generations: Option<u128>,
    /// The milliseconds that each frame is shown
    #[arg(long, value_name = "MS", default_value_t = 100)]
    delay: u16,
    /// The generations between two frames
    #[arg(long, value_name = "N", default_value = "1", value_parser = parse_count::<u128>)]
    step: u128,
}

struct Player {
    universe: Universe,
    view: View,
    end: Option<u128>,
    delay: Duration,
    step: u128,
    is_paused: bool,
    /// Whether the keys are on the screen, in place of the cells.
    shows_keys: bool,
    /// Whether the view widens to keep all the cells in it. Moving it by hand ends that.
    follows: bool,
}

impl Watch {
    pub fn run(self, session: &Session) -> Result<()> {
        // The screen is ours, so no progress bar may be drawn on it.
        let context = session.context.clone().with_progress(|_| {});
        let mut universe = Universe::new(
            &context,
            &self.start.job(session, self.generations.unwrap_or(0), None)?,
        )?;
        let area = universe.area()?;
        let mut player = Player {
            view: universe.view_of(area, PLAIN_PIXELS),
            end: self.generations.map(|generations| universe.generation() + generations),
            universe,
            delay: Duration::from_millis(self.delay.into()),
            step: self.step.clamp(1, MAX_STEP),
            is_paused: false,
            shows_keys: false,
            follows: true,
        };
        if io::stdout().is_terminal() && !session.settings.json {
            player.play_on_screen(&session.cancel)?;
            session.report(&player.universe.summary()?)?;
        } else {
            player.play_plainly(session)?;
        }
        player.universe.check_memory()
    }
}

impl Player {
    fn play_plainly(&mut self, session: &Session) -> Result<()> {
        loop {
            let due = Instant::now() + self.delay;
            let status = self.look(PLAIN_PIXELS)?;
            let picture = self.universe.picture(self.view)?;
            session.emit(&self.universe.summary()?, || {
                format!("{}{status}\n", plain_text(&picture))
            })?;
            if self.has_ended() {
                return Ok(());
            }
            thread::sleep(due.saturating_duration_since(Instant::now()));
            self.advance()?;
        }
    }

    fn play_on_screen(&mut self, cancel: &Arc<AtomicBool>) -> Result<()> {
        let screen = Screen::take()?;
        let events = listen(cancel.clone());
        match self.play(&screen, &events, cancel) {
            // Quitting cancels a long step, but is no failure.
            Err(error)
                if error.kind() == ErrorKind::Interrupted
                    && events.try_iter().any(|event| is_quit(&event)) =>
            {
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn play(
        &mut self,
        screen: &Screen,
        events: &Receiver<Event>,
        cancel: &AtomicBool,
    ) -> Result<()> {
        let mut due = Instant::now() + self.delay;
        let mut is_stale = true;
        while !cancel.load(Ordering::Relaxed) {
            if is_stale && self.shows_keys {
                screen.draw_text(&format!("{KEYS}\n\nPress any other key to go back."))?;
            } else if is_stale {
                let status = self.look(screen.pixels()?)?;
                screen.draw(&self.universe.picture(self.view)?, &format!("{status}  {HINT}"))?;
            }
            is_stale = false;
            let is_still = self.is_paused || self.shows_keys;
            let wait = if is_still {
                POLL
            } else {
                due.saturating_duration_since(Instant::now()).min(POLL)
            };
            if let Ok(event) = events.recv_timeout(wait) {
                if is_quit(&event) {
                    return Ok(());
                }
                event.as_key_press_event().map_or(Ok(()), |key| self.press(key.code))?;
                is_stale = true;
            } else if !is_still && Instant::now() >= due {
                if self.has_ended() {
                    return Ok(());
                }
                due = Instant::now() + self.delay;
                is_stale = true;
                self.advance()?;
            }
        }
        Err(Error::interrupted())
    }

    fn press(&mut self, key: KeyCode) -> Result<()> {
        let [across, down] = self.view.size().map(|side| (side / 8).max(1) as i16);
        let view = self.view;
        match key {
            _ if self.shows_keys => self.shows_keys = false,
            KeyCode::Char('?') => self.shows_keys = true,
            KeyCode::Left | KeyCode::Char('h') => self.view = view.panned([-across, 0]),
            KeyCode::Right | KeyCode::Char('l') => self.view = view.panned([across, 0]),
            KeyCode::Up | KeyCode::Char('k') => self.view = view.panned([0, -down]),
            KeyCode::Down | KeyCode::Char('j') => self.view = view.panned([0, down]),
            KeyCode::Char('+' | '=') => self.view = view.with_zoom(view.zoom() - 1),
            KeyCode::Char('-') => self.view = view.with_zoom(view.zoom() + 1),
            KeyCode::Char('f') => self.follows = true,
            KeyCode::Char(' ' | 'p') => self.is_paused = !self.is_paused,
            KeyCode::Char('n' | '.') => {
                self.is_paused = true;
                self.advance()?;
            }
            KeyCode::Char(']') if self.delay > FASTEST_FRAME => self.delay /= 2,
            KeyCode::Char(']') => self.step = (2 * self.step).min(MAX_STEP),
            KeyCode::Char('[') if self.step > 1 => self.step /= 2,
            KeyCode::Char('[') => {
                self.delay = (2 * self.delay).clamp(FASTEST_FRAME, Duration::from_secs(4))
            }
            _ => {}
        }
        self.follows &= self.view == view;
        Ok(())
    }

    /// Sets the view for a frame of `pixels`, and returns the line that goes under it.
    fn look(&mut self, pixels: [u16; 2]) -> Result<String> {
        let summary = self.universe.summary()?.answer;
        self.view = self.view.with_size(pixels);
        if let Some(area) = self.universe.grid().or(summary.bounding_box).filter(|_| self.follows) {
            let closest = self.universe.view_of(area, pixels).with_size(pixels);
            // Live cells get room to move, or the view would jump with every generation.
            let wanted = closest.with_zoom(if self.universe.grid().is_some() {
                closest.zoom()
            } else {
                (closest.zoom() + 1).max(0)
            });
            if !self.view.shows(area)
                || !(closest.zoom().max(wanted.zoom().min(0))..=wanted.zoom() + 1)
                    .contains(&self.view.zoom())
                || self.universe.grid().is_some()
            {
                self.view = wanted;
            }
        }
        let scale = match self.view.zoom() {
            zoom @ 0.. => format!("1:{}", 1u128 << zoom),
            zoom => format!("{}:1", 1 << -zoom),
        };
        let pace = if self.is_paused {
            "paused".into()
        } else {
            format!("{} per {} ms", count(self.step), self.delay.as_millis())
        };
        Ok(format!(
            "gen {}  pop {}  {scale}  {pace}",
            count(summary.generation),
            count(summary.population)
        ))
    }

    fn advance(&mut self) -> Result<()> {
        self.universe.advance(
            self.end.map_or(self.step, |end| self.step.min(end - self.universe.generation())),
        )
    }

    fn has_ended(&self) -> bool {
        self.end == Some(self.universe.generation()) || self.universe.stopped().is_some()
    }
}

fn is_quit(event: &Event) -> bool {
    matches!(
        event.as_key_press_event(),
        Some(KeyEvent { code: KeyCode::Char('q' | 'Q') | KeyCode::Esc, .. })
    )
}

/// Reads keys on a thread of their own, so that they can stop a step that takes long.
fn listen(cancel: Arc<AtomicBool>) -> Receiver<Event> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        while let Ok(event) = event::read() {
            // In raw mode Ctrl-C is a key, not a signal.
            let is_last = is_quit(&event)
                || event == Event::Key(KeyEvent::new(KeyCode::Char('c'), KeyModifiers::CONTROL));
            if sender.send(event).is_err() || is_last {
                break;
            }
        }
        cancel.store(true, Ordering::Relaxed);
    });
    receiver
}
