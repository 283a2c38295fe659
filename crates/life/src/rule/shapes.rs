//! Golly's neighbourhoods for Larger than Life: what follows the `N`.

use super::weights::Weights;

const MAX_TRIANGULAR_RANGE: i32 = 250;
const MAX_GAUSSIAN_RANGE: i32 = 50;
const KNOWN: &str = "the neighbourhoods are NM, NN, NC, N2, NB, ND, N+, NX, N*, N#, NH, NA, N3, NL, \
                     NG, NW and N@";

/// How the cell itself comes into its total.
#[derive(Clone, Copy, PartialEq)]
pub enum Centre {
    /// Only with `M1`. Its weight is 1 all the same, since that makes most shapes simpler.
    Optional,
    /// By its weight, and once more with `M1`.
    WeightedAndOptional,
    /// By its weight alone.
    Weighted,
}

pub struct Shape {
    pub weights: Weights,
    pub centre: Centre,
    pub is_triangular: bool,
}

impl Shape {
    pub fn parse(text: &str, range: i32) -> Result<Self, String> {
        if let Some(digits) = text.strip_prefix('@') {
            return custom(digits, range);
        }
        if let Some(digits) = text.strip_prefix('W') {
            return weighted(digits, range);
        }
        let has: fn(i32, i32, i32) -> bool = match text {
            "M" => |_, _, _| true,
            "N" => |x, y, range| x.abs() + y.abs() <= range,
            "C" => |x, y, range| x * x + y * y <= range * range + range,
            "2" => |x, y, range| x * x + y * y <= range * range,
            "B" => |x, y, _| (x + y) % 2 != 0,
            "D" => |x, y, _| (x + y) % 2 == 0,
            "+" => |x, y, _| x == 0 || y == 0,
            "X" => |x, y, _| x.abs() == y.abs(),
            "*" => |x, y, _| x == 0 || y == 0 || x.abs() == y.abs(),
            "#" => |x, y, _| x.abs() == 1 || y.abs() == 1,
            "H" => |x, y, range| (x - y).abs() <= range,
            "A" => |x, y, _| x == 0 || y == 0 || x == y,
            "3" => |x, y, _| (x == y && x > 0) || (x == 0 && y < 0) || (y == 0 && x < 0),
            "L" => return triangular(range),
            "G" => return gaussian(range),
            _ => return Err(KNOWN.into()),
        };
        Ok(Self::of_members([range; 2], false, |x, y| has(x, y, range)))
    }

    fn of_members(reach: [i32; 2], is_triangular: bool, has: impl Fn(i32, i32) -> bool) -> Self {
        let weights = Weights::new(reach, |x, y| ((x, y) == (0, 0) || has(x, y)).into());
        Self { weights, centre: Centre::Optional, is_triangular }
    }
}

fn triangular(range: i32) -> Result<Shape, String> {
    if range > MAX_TRIANGULAR_RANGE {
        return Err(format!("with NL the range may be at most {MAX_TRIANGULAR_RANGE}"));
    }
    // The two widest rows are the cell's own and the one above it.
    let has = |x: i32, y: i32| x.abs() + y.max(-1 - y) <= 2 * range;
    Ok(Shape::of_members([2 * range, range], true, has))
}

fn gaussian(range: i32) -> Result<Shape, String> {
    if range > MAX_GAUSSIAN_RANGE {
        return Err(format!("with NG the range may be at most {MAX_GAUSSIAN_RANGE}"));
    }
    let weight = |x: i32, y: i32| ((range + 1 - x.abs()) * (range + 1 - y.abs())) as i16;
    let weights = Weights::new([range; 2], weight);
    Ok(Shape { weights, centre: Centre::WeightedAndOptional, is_triangular: false })
}

/// A bit for each cell but the centre.
fn custom(text: &str, range: i32) -> Result<Shape, String> {
    let (digits, is_triangular) = hexadecimal(text)?;
    let cells = cells_within(range);
    if 4 * digits.len() != cells - 1 {
        return Err(format!("at this range N@ takes {} digits, not {}", cells / 4, digits.len()));
    }
    Ok(Shape::of_members([range; 2], is_triangular, |x, y| {
        let place = place_of(x, y, range);
        let bit = place - usize::from(place > cells / 2);
        digits[bit / 4] >> (3 - bit % 4) & 1 == 1
    }))
}

/// One or two digits for each cell, whose highest bit is the sign.
fn weighted(text: &str, range: i32) -> Result<Shape, String> {
    let (digits, is_triangular) = hexadecimal(text)?;
    let cells = cells_within(range);
    if digits.len() != cells && digits.len() != 2 * cells {
        let [short, long, given] = [cells, 2 * cells, digits.len()];
        return Err(format!("at this range NW takes {short} or {long} digits, not {given}"));
    }
    let width = digits.len() / cells;
    let sign = 1 << (4 * width - 1);
    let weights = Weights::new([range; 2], |x, y| {
        let own = &digits[width * place_of(x, y, range)..][..width];
        let value = own.iter().fold(0, |value, digit| 16 * value + i16::from(*digit));
        if value >= sign { sign - value } else { value }
    });
    Ok(Shape { weights, centre: Centre::Weighted, is_triangular })
}

fn cells_within(range: i32) -> usize {
    (2 * range as usize + 1).pow(2)
}

fn place_of(x: i32, y: i32, range: i32) -> usize {
    ((y + range) * (2 * range + 1) + x + range) as usize
}

/// The digits of `text`, and whether `L` follows them. An `H` there only says how to draw the grid.
pub fn hexadecimal(text: &str) -> Result<(Vec<u8>, bool), String> {
    let digit = |c: char| match c.to_digit(16) {
        Some(digit) => Ok(digit as u8),
        None => Err(format!("{} is no hexadecimal digit", c.escape_default())),
    };
    let digits = text.strip_suffix(['H', 'L']).unwrap_or(text).chars().map(digit);
    Ok((digits.collect::<Result<_, _>>()?, text.ends_with('L')))
}
