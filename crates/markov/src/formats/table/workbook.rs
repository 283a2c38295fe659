//! One sheet of an Excel or OpenDocument workbook, as CSV.

use std::io::{Cursor, Read};

use calamine::{Data, Reader, Sheets};
use statemill_runtime::message::field;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

const MAX_BYTES: u64 = 256 << 20;
/// Empty cells between those that are filled count too.
const MAX_CELLS: u64 = 100_000_000;

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;
/// A cell's row and column, and its text.
type Cell = ((u32, u32), String);

/// By the signature of a zip archive, or of the older Excel's container.
pub fn is_workbook(start: &[u8]) -> bool {
    start == b"PK\x03\x04" || start == b"\xd0\xcf\x11\xe0"
}

/// The `wanted` sheet, or the only one that is not empty. A row keeps its number as a line.
pub fn to_csv(source: impl Read, wanted: Option<&str>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(MAX_BYTES).read_to_end(&mut bytes)? as u64 == MAX_BYTES {
        return Err(Error::limit(format!("a workbook may have {} MiB", MAX_BYTES >> 20)));
    }
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(&bytes[..]))
        .map_err(|_| Error::input("this is no .xlsx or .ods workbook, or it is damaged"))?;
    let names = workbook.sheet_names();
    let choices = format!("{} picks one of {}", field("sheet"), list(names.iter()));
    if let Some(wanted) = wanted {
        let by_name = names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase());
        let by_number = || names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
        let name = by_name.or_else(by_number).ok_or_else(|| {
            Error::input(format!("there is no sheet {}", quote(wanted))).with_help(choices)
        })?;
        return write_csv(&cells(&mut workbook, name)?);
    }
    let mut only = Vec::new();
    for name in &names {
        let cells = cells(&mut workbook, name)?;
        if only.is_empty() {
            only = cells;
        } else if !cells.is_empty() {
            return Err(Error::input("several sheets have contents").with_help(choices));
        }
    }
    write_csv(&only)
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::input(format!("the workbook cannot be read: {error}"))
}

/// The cells that are not empty, row by row.
fn cells(workbook: &mut Workbook, sheet: &str) -> Result<Vec<Cell>> {
    let mut cells = Vec::new();
    if let Sheets::Xlsx(workbook) = workbook {
        // Cell by cell, since one stray cell far away would make the whole range huge.
        let mut reader = match workbook.worksheet_cells_reader(sheet) {
            Err(calamine::XlsxError::NotAWorksheet(_)) => return Ok(cells),
            other => other.map_err(damaged)?,
        };
        while let Some(cell) = reader.next_cell().map_err(damaged)? {
            let text = text(&cell.get_value().clone().into());
            cells.extend((!text.is_empty()).then(|| (cell.get_position(), text)));
            check_size(cells.len() as u64)?;
        }
        cells.sort_by_key(|&(place, _)| place);
    } else {
        let range = workbook.worksheet_range(sheet).map_err(damaged)?;
        let (top, left) = range.start().unwrap_or_default();
        let place = |row: usize, column: usize| (top + row as u32, left + column as u32);
        cells.extend(
            range.used_cells().map(|(row, column, value)| (place(row, column), text(value))),
        );
    }
    Ok(cells)
}

fn check_size(cells: u64) -> Result<()> {
    if cells > MAX_CELLS {
        return Err(Error::limit(format!("a sheet may span {MAX_CELLS} cells")));
    }
    Ok(())
}

fn text(value: &Data) -> String {
    match value {
        Data::DateTime(date) if date.is_datetime() => {
            let (year, month, day, hour, minute, second, milli) = date.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
        }
        other => other.to_string().replace(['\n', '\r'], " "),
    }
}

fn write_csv(cells: &[Cell]) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    let mut written = 0;
    let mut next_row = 0;
    for row in cells.chunk_by(|a, b| a.0.0 == b.0.0) {
        let (number, last_column) = row[row.len() - 1].0;
        written += u64::from(number - next_row) + u64::from(last_column) + 1;
        check_size(written)?;
        let mut record = vec![""; last_column as usize + 1];
        row.iter().for_each(|((_, column), text)| record[*column as usize] = text);
        (next_row..number).try_for_each(|_| writer.write_record([""])).map_err(Error::system)?;
        writer.write_record(record).map_err(Error::system)?;
        next_row = number.saturating_add(1);
    }
    writer.into_inner().map_err(Error::system)
}
