//! Golly's suffixes for bounded grids: `P30,20`, `T30+5,20`, `K30*,20`, `C30,20` and `S30`.

use std::fmt;

use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::{MAX_SIDE, Seam, Surface, Topology};

const FORM: &str = "grids look like P30,20, T30,20, T30+5,20, T0,20, K30*,20, C30,20 or S30";

impl Topology {
    /// The grid that follows the colon in `rule`, if it has one.
    pub fn of_rule(rule: &str) -> Result<Option<Self>> {
        let Some((_, suffix)) = rule.split_once(':') else { return Ok(None) };
        let compact: String = suffix.split_whitespace().collect();
        let refuse = |why| Error::input(format!("cannot use the grid {}: {why}", quote(suffix)));
        parse(&compact.to_ascii_uppercase()).and_then(Self::checked).map(Some).map_err(refuse)
    }

    /// The same grid with its shifts reduced as Golly reduces them, unless it is impossible.
    pub fn checked(mut self) -> Result<Self, &'static str> {
        if self.size.iter().any(|&side| side > MAX_SIDE) {
            return Err("it is larger than any memory");
        }
        if ![Surface::Plane, Surface::TORUS].contains(&self.surface) && !self.is_finite() {
            return Err("only a plane or a torus without a shift may be unbounded");
        }
        match &mut self.surface {
            Surface::Sphere if self.size[0] != self.size[1] => {
                return Err("a sphere must be square");
            }
            Surface::Joined(seams) => {
                for (seam, side) in
                    seams.iter_mut().zip(self.size).filter(|(seam, _)| seam.shift != 0)
                {
                    seam.shift %= side as i64;
                    if seam.twisted {
                        seam.shift = i64::from(seam.shift != 0 && side % 2 == 0);
                    }
                }
            }
            _ => {}
        }
        Ok(self)
    }
}

fn parse(text: &str) -> Result<Topology, &'static str> {
    let (letter, sides) = text.split_at_checked(1).ok_or(FORM)?;
    let (first, second) = sides.split_once(',').unwrap_or((sides, ""));
    let (width, across) = parse_side(first).ok_or(FORM)?;
    let (height, down) = if second.is_empty() {
        (width, Seam::default())
    } else {
        parse_side(second).ok_or(FORM)?
    };
    let twisted = Seam { twisted: true, shift: 0 };
    let is_plain = [across, down] == [Seam::default(); 2];
    let surface = match (letter, across.twisted, down.twisted) {
        ("P", ..) if is_plain => Surface::Plane,
        ("S", ..) if is_plain => Surface::Sphere,
        ("C", ..) if is_plain => Surface::Joined([twisted; 2]),
        ("T", false, false) if across.shift == 0 || down.shift == 0 => {
            Surface::Joined([across, down])
        }
        ("K", true, false) if down.shift == 0 => Surface::Joined([across, down]),
        ("K", false, _) if across.shift == 0 => {
            Surface::Joined([across, Seam { twisted: true, ..down }])
        }
        _ => return Err(FORM),
    };
    Ok(Topology { size: [width, height], surface })
}

fn parse_side(text: &str) -> Option<(u64, Seam)> {
    let (digits, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let shift = rest.strip_prefix('*').unwrap_or(rest);
    let seam = Seam {
        twisted: rest.starts_with('*'),
        shift: if shift.is_empty() {
            0
        } else {
            shift.parse().ok().filter(|_| shift.starts_with(['+', '-']))?
        },
    };
    Some((if digits.is_empty() { 0 } else { digits.parse().unwrap_or(u64::MAX) }, seam))
}

impl fmt::Display for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [width, height] = self.size;
        match self.surface {
            Surface::Plane => write!(f, "P{width},{height}"),
            Surface::Sphere => write!(f, "S{width}"),
            Surface::Joined([across, down]) if across.twisted && down.twisted => {
                write!(f, "C{width},{height}")
            }
            Surface::Joined([across, down]) => {
                let letter = if across.twisted || down.twisted { 'K' } else { 'T' };
                write!(f, "{letter}{width}{across},{height}{down}")
            }
        }
    }
}

impl fmt::Display for Seam {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.twisted { "*" } else { "" })?;
        if self.shift == 0 { Ok(()) } else { write!(f, "{:+}", self.shift) }
    }
}
