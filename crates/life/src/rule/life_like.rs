//! Rules on a 3x3 block: B/S with Hensel's letters, MAP and Wolfram's, each with Generations.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::dynamics::{
    CENTRE, Condition, Dynamics, HEXAGONAL, MOORE, Parsed, Table, VON_NEUMANN, parse_states,
};
use super::hensel;

/// For each block of neighbours, whether a cell is born, or whether it survives.
type Half = [bool; 512];

/// `B3/S23`, `23/3`, `B2-a/S12`, `B2/S34H`, `345/2/4`, `B2/S/C3` or `g3b2s`.
pub fn parse_counts(text: &str) -> Parsed {
    let lowercase = text.to_ascii_lowercase();
    let (body, neighbours, suffix) =
        match lowercase.split_at_checked(lowercase.len().saturating_sub(1)) {
            Some((body, "v")) => (body, VON_NEUMANN, "V"),
            Some((body, "h")) => (body, HEXAGONAL, "H"),
            _ => (&*lowercase, MOORE, ""),
        };
    let [birth, survival, states] = split_fields(body).ok_or(UNKNOWN)?;
    let states = states.map_or(Ok(2), parse_states)?;
    let birth = parse_half(birth.unwrap_or(""), neighbours)?;
    let survival = parse_half(survival.unwrap_or(""), neighbours)?;
    let table = std::array::from_fn(|block| {
        (if block & CENTRE == 0 { birth } else { survival })[block & neighbours]
    });
    let [birth, survival] = [birth, survival].map(|half| spell_half(&half, neighbours));
    let name = match states {
        2 => format!("B{birth}/S{survival}{suffix}"),
        _ => format!("{survival}/{birth}/{states}{suffix}"),
    };
    Ok((name, dynamics(table, states)?))
}

pub const UNKNOWN: &str = "it is in no notation that statemill reads";

/// The birth, survival and states fields. Unlabelled ones come in the order survival, birth, states.
fn split_fields(body: &str) -> Option<[Option<&str>; 3]> {
    let mut fields = [None; 3];
    let mut unlabelled = Vec::new();
    for part in body.split(['/', '_']) {
        let starts =
            part.match_indices(['b', 's', 'g']).map(|(start, _)| start).filter(|&start| start > 0);
        let cuts: Vec<_> = [0].into_iter().chain(starts).chain([part.len()]).collect();
        for field in cuts.windows(2).map(|cut| &part[cut[0]..cut[1]]) {
            let place = match field.chars().next() {
                Some('b') => 0,
                Some('s') => 1,
                Some('c' | 'g') => 2,
                _ => {
                    unlabelled.push(field);
                    continue;
                }
            };
            if fields[place].replace(&field[1..]).is_some() {
                return None;
            }
        }
    }
    // A lone number says neither what is born nor what survives.
    if fields[..2] == [None; 2] && unlabelled.len() < 2 {
        return None;
    }
    for field in unlabelled {
        let place = [1, 0, 2].into_iter().find(|&place| fields[place].is_none())?;
        fields[place] = Some(field);
    }
    fields
        .iter()
        .flatten()
        .all(|field| field.is_empty() || field.starts_with(|c: char| c.is_ascii_digit()))
        .then_some(fields)
}

fn parse_half(mut text: &str, neighbours: usize) -> Result<Half, String> {
    let mut half = [false; 512];
    while let Some(digit) = text.chars().next() {
        let count = digit.to_digit(10).filter(|&count| count <= neighbours.count_ones());
        let count = count.ok_or(format!(
            "a cell cannot have {digit} of {} neighbours",
            neighbours.count_ones()
        ))?;
        let letters;
        (letters, text) = text[1..]
            .split_at(text[1..].find(|c: char| c.is_ascii_digit()).unwrap_or(text.len() - 1));
        let (is_inverted, letters) =
            letters.strip_prefix('-').map_or((letters.is_empty(), letters), |rest| (true, rest));
        let mut listed = Vec::new();
        for letter in letters.chars() {
            let blocks = hensel::blocks(count, letter).filter(|_| neighbours == MOORE);
            listed.extend(blocks.ok_or(format!(
                "{count}{} is no arrangement of neighbours",
                letter.escape_default()
            ))?);
        }
        for block in
            (0..512).filter(|&block| block & !neighbours == 0 && usize::count_ones(block) == count)
        {
            half[block] |= listed.contains(&block) != is_inverted;
        }
    }
    Ok(half)
}

/// The shortest spelling, as Golly writes it.
fn spell_half(half: &Half, neighbours: usize) -> String {
    let spell_count = |count: u32| {
        if !(0..512).any(|block| half[block] && block.count_ones() == count) {
            return String::new();
        }
        let (present, absent): (String, String) =
            hensel::letters(count).filter(|_| neighbours == MOORE).partition(|&letter| {
                hensel::blocks(count, letter).is_some_and(|blocks| half[blocks[0]])
            });
        match absent.len() {
            0 => count.to_string(),
            fewer if fewer + 1 < present.len() => format!("{count}-{absent}"),
            _ => format!("{count}{present}"),
        }
    };
    (0..=8).map(spell_count).collect()
}

/// What follows `MAP`: a table in base 64, and perhaps `/STATES`.
pub fn parse_map(text: &str) -> Parsed {
    // A slash is also a digit in base 64, so the table is known by its length.
    let split = |(digits, neighbours): (usize, usize)| {
        let (table, rest) = text.split_at_checked(digits)?;
        let rest = rest.strip_prefix("==").unwrap_or(rest);
        let states = if rest.is_empty() { Some("2") } else { rest.strip_prefix('/') };
        Some((table, neighbours, states.filter(|states| states.len() <= 3)?))
    };
    let (digits, neighbours, states) = [(86, MOORE), (22, HEXAGONAL), (6, VON_NEUMANN)]
        .into_iter()
        .find_map(split)
        .ok_or("a MAP table has 86, 22 or 6 characters")?;
    let lenient = GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true);
    let bytes = GeneralPurpose::new(&STANDARD, lenient)
        .decode(digits)
        .map_err(|_| "its table is not in base 64")?;
    let table = std::array::from_fn(|block| {
        let members = (0..9).rev().filter(|bit| (neighbours | CENTRE) >> bit & 1 == 1);
        let index = members.fold(0, |index, bit| 2 * index + (block >> bit & 1));
        bytes[index / 8] << (index % 8) >= 0x80
    });
    let states = parse_states(states)?;
    let name = if states == 2 { format!("MAP{digits}") } else { format!("MAP{digits}/{states}") };
    Ok((name, dynamics(table, states)?))
}

/// Wolfram's rule `number`, drawn downwards: each row stays, and gives birth to the next.
pub fn wolfram(number: u8) -> Parsed {
    if number % 2 == 1 {
        return Err("an odd Wolfram rule would fill the whole plane".into());
    }
    let table = std::array::from_fn(|block| block & CENTRE != 0 || number >> (block >> 6) & 1 == 1);
    Ok((format!("W{number}"), dynamics(table, 2)?))
}

/// With B0 the background comes alive. As in Golly, what is stored is the difference from it.
fn dynamics(table: Table, states: usize) -> Result<Dynamics, String> {
    let phase = |before: bool, after: bool| {
        std::array::from_fn(|block| table[if before { 511 - block } else { block }] != after)
    };
    let tables = match (table[0], table[511]) {
        (false, _) => [table; 2],
        _ if states > 2 => return Err("B0 is not defined for a Generations rule".into()),
        (true, true) => [phase(true, true); 2],
        (true, false) => [phase(false, true), phase(true, false)],
    };
    Ok(Dynamics::generations(states, Condition::Block(Box::new(tables))))
}
