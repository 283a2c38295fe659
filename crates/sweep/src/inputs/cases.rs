//! Files of known hard cases, with the arguments of one on each line.

use std::path::Path;

use statemill_expr::Type;
use statemill_expr::c::CType;
use statemill_expr::c::{Argument, Arguments};
use statemill_runtime::text::{Text, quote};
use statemill_runtime::{Error, Result};

use super::bound::Bound;
use super::{Between, parse_number};

const MAX_BYTES: usize = 256 << 20;
const MAX_CASES: usize = 1 << 24;

/// The bits of each argument in each case, one case after another.
pub fn read(path: &Path, arguments: &Arguments) -> Result<Vec<u64>> {
    let name = path.display().to_string();
    let file = std::fs::File::open(path).map_err(|error| Error::from(error).at(&name))?;
    let text = Text::new(&name, file).read_to_string(MAX_BYTES)?;
    let (mut header, mut cases) = (None, Vec::new());
    for (number, line) in (1..).zip(text.lines()) {
        add_line(line, arguments, &mut header, &mut cases)
            .map_err(|error| error.at(format_args!("{name}:{number}")))?;
        if cases.len() > MAX_CASES * arguments.all().len() {
            return Err(Error::limit(format!("it has more than {MAX_CASES} cases")).at(name));
        }
    }
    if cases.is_empty() { Err(Error::input("it has no case").at(name)) } else { Ok(cases) }
}

/// The columns that a line of titles gives the arguments, and how many it has in all.
struct Header {
    columns: Vec<usize>,
    width: usize,
}

impl Header {
    fn of(titles: &[&str], arguments: &Arguments) -> Option<Self> {
        let column = |Argument { name, .. }: &Argument| {
            let exact = titles.iter().position(|title| title == name);
            exact.or_else(|| titles.iter().position(|title| title.eq_ignore_ascii_case(name)))
        };
        let columns = arguments.all().iter().map(column).collect::<Option<_>>()?;
        Some(Self { columns, width: titles.len() })
    }
}

fn add_line(
    line: &str,
    arguments: &Arguments,
    header: &mut Option<Header>,
    cases: &mut Vec<u64>,
) -> Result<()> {
    let all = arguments.all();
    let fields = line.split('#').next().unwrap_or_default();
    let fields = fields.split(|c: char| c.is_whitespace() || ",;\"".contains(c));
    let mut fields = Vec::from_iter(fields.filter(|field| !field.is_empty()));
    if fields.is_empty() {
        return Ok(());
    }
    if let Some(titles) = Header::of(&fields, arguments) {
        *header = Some(titles);
        return Ok(());
    }
    if let Some(Header { columns, width }) = header {
        if fields.len() != *width {
            let line = quote(line.trim());
            return Err(Error::input(format!("{line} does not have the header's {width} values")));
        }
        fields = columns.iter().map(|&column| fields[column]).collect();
    }
    // A word after the numbers is a remark, such as CORE-MATH's ERANGE.
    let has_more = fields.get(all.len()).is_some_and(|field| number(field).is_some());
    if fields.len() < all.len() || has_more {
        return Err(Error::input(format!(
            "{} does not have one number for each of `{arguments}`",
            quote(line.trim())
        )));
    }
    for (field, argument) in fields.iter().zip(all) {
        let refusal = || Error::input(format!("{} is no {}", quote(field), argument.ty.name()));
        cases.push(bits(field, argument).ok_or_else(refusal)?);
    }
    Ok(())
}

/// A reference knows no signalling NaN, so that is read as a quiet one.
fn number(field: &str) -> Option<f64> {
    parse_number(field)
        .or_else(|| parse_number(&format!("{field}p0")))
        .or_else(|| parse_number(&field.to_ascii_lowercase().replace("snan", "nan")))
}

/// A number is rounded to the argument's type, as `strtof` would.
fn bits(field: &str, argument: &Argument) -> Option<u64> {
    let is_hexadecimal = field.contains(['x', 'X']);
    if !argument.ty.is_float() || is_hexadecimal && !field.contains(['.', 'p', 'P']) {
        let bound = field
            .parse::<Bound>()
            .ok()
            .filter(|_| !field.contains("..") && !field.contains('='))?;
        return Some(bound.axis(argument).ok()?.bits(argument, 0));
    }
    let number = number(field)?;
    Some(match argument.ty {
        CType::Full(Type::F64) => number.to_bits(),
        CType::Full(_) => field.parse().unwrap_or(number as f32).to_bits().into(),
        _ if number.is_nan() => {
            (0..=argument.mask()).rfind(|&bits| argument.value(bits).to_f64().is_nan())?
        }
        _ => {
            let axis = Between::from(number..=number).axis(argument);
            (!axis.is_empty()).then(|| axis.bits(argument, 0))?
        }
    })
}
