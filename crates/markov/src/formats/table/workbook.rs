//! One sheet of an Excel or OpenDocument workbook, as CSV.

use std::io::{BufReader, Cursor, Read};

use calamine::{Data, Reader, Sheets};
use jiff::SignedDuration;
use quick_xml::events::Event;
use statemill_runtime::message::field;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};
use zip::ZipArchive;

const MAX_BYTES: u64 = 256 << 20;
/// Empty cells between those that are filled count too.
const MAX_CELLS: u64 = 100_000_000;
/// An OpenDocument workbook is held whole, with all its empty and repeated cells.
const MAX_ODS_CELLS: u64 = 10_000_000;
const MAX_ODS_TEXT_BYTES: u64 = 1 << 30;

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;
/// A cell's row and column, and its text. A formula that was never calculated has none.
type Cell = ((u32, u32), Option<String>);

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
    check_ods(&bytes)?;
    let is_stale = awaits_calculation(&bytes);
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
        return write_csv(&cells(&mut workbook, name, is_stale)?);
    }
    let mut only = Vec::new();
    for name in &names {
        let cells = cells(&mut workbook, name, is_stale)?;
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

/// Whether the program that wrote an .xlsx file left its formulas for a spreadsheet to calculate.
/// XlsxWriter then saves 0 for each.
fn awaits_calculation(bytes: &[u8]) -> bool {
    let Ok(mut archive) = ZipArchive::new(Cursor::new(bytes)) else { return false };
    let Ok(settings) = archive.by_name("xl/workbook.xml") else { return false };
    let settings = std::io::read_to_string(settings.take(MAX_BYTES)).unwrap_or_default();
    ["1", "true"].iter().any(|yes| settings.contains(&format!("fullCalcOnLoad=\"{yes}\"")))
}

/// Measures an OpenDocument workbook, in which a few bytes may repeat a cell a billion times.
fn check_ods(bytes: &[u8]) -> Result<()> {
    let Ok(mut archive) = ZipArchive::new(Cursor::new(bytes)) else { return Ok(()) };
    let Ok(content) = archive.by_name("content.xml") else { return Ok(()) };
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(content));
    reader.config_mut().expand_empty_elements = true;
    // The sheets are measured as if they stood below each other.
    let [mut row, mut column, mut height, mut width] = [0u64; 4];
    let [mut rows_repeated, mut copies, mut text_bytes] = [0u64; 3];
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Start(tag) => {
                let repeats = |name: &str| {
                    let count = tag.try_get_attribute(name).ok().flatten();
                    count.map_or(1, |count| count.value.parse().unwrap_or(u32::MAX).into())
                };
                match tag.name().as_ref() {
                    "table:table" => row = height,
                    "table:table-row" => {
                        rows_repeated = repeats("table:number-rows-repeated");
                        (row, column) = (row + rows_repeated, 0);
                    }
                    "table:table-cell" | "table:covered-table-cell" => {
                        let repeated: u64 = repeats("table:number-columns-repeated");
                        column += repeated;
                        let attributes = tag.attributes_raw();
                        if attributes.contains("office:") || attributes.contains("table:formula") {
                            (height, width) = (row, width.max(column));
                            copies = rows_repeated * repeated;
                        }
                    }
                    _ => {}
                }
            }
            Event::End(tag) if tag.name().as_ref().ends_with("table-cell") => copies = 0,
            Event::Eof => return Ok(()),
            _ => {}
        }
        text_bytes = text_bytes.saturating_add(copies.saturating_mul(buffer.len() as u64));
        if height.saturating_mul(width) > MAX_ODS_CELLS || text_bytes > MAX_ODS_TEXT_BYTES {
            return Err(Error::limit(format!(
                "its cells reach over {height} rows and {width} columns, and an .ods workbook may span {MAX_ODS_CELLS} cells or 1 GiB"
            ))
            .with_help("delete stray cells far from the table, or save the sheet as CSV"));
        }
    }
}

/// The cells that are not empty, row by row. In a stale workbook, a formula's 0 is no value.
fn cells(workbook: &mut Workbook, sheet: &str, is_stale: bool) -> Result<Vec<Cell>> {
    let mut cells = Vec::new();
    if let Sheets::Xlsx(workbook) = workbook {
        // Cell by cell, since one stray cell far away would make the whole range huge.
        let mut reader = match workbook.worksheet_cells_reader(sheet) {
            Err(calamine::XlsxError::NotAWorksheet(_)) => return Ok(cells),
            other => other.map_err(damaged)?,
        };
        while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(damaged)? {
            let value = Data::from(cell.value);
            let is_blank = value == Data::Empty || is_stale && value == Data::Float(0.0);
            let text = (cell.formula.is_none() || !is_blank).then(|| text(&value));
            cells.extend((text.as_deref() != Some("")).then_some((cell.pos, text)));
            check_size(cells.len() as u64)?;
        }
    } else {
        let range = workbook.worksheet_range(sheet).map_err(damaged)?;
        cells.extend(placed(&range).map(|(place, value)| (place, Some(text(value)))));
        let formulas = workbook.worksheet_formula(sheet).unwrap_or_default();
        let is_blank =
            |place: &_| range.get_value(*place).is_none_or(|value| *value == Data::Empty);
        cells.extend(
            placed(&formulas).map(|(place, _)| place).filter(is_blank).map(|at| (at, None)),
        );
    }
    cells.sort_by_key(|&(place, _)| place);
    Ok(cells)
}

fn placed<T: calamine::CellType>(
    range: &calamine::Range<T>,
) -> impl Iterator<Item = ((u32, u32), &T)> {
    let (top, left) = range.start().unwrap_or_default();
    range
        .used_cells()
        .map(move |(row, column, value)| ((top + row as u32, left + column as u32), value))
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
            let fraction = if milli == 0 { String::new() } else { format!(".{milli:03}") };
            let clock = format!("{hour:02}:{minute:02}:{second:02}{fraction}");
            if date.as_f64() < 1.0 { clock } else { format!("{year}-{month:02}-{day:02} {clock}") }
        }
        Data::DurationIso(text)
            if let Ok(time) = text.parse::<SignedDuration>()
                && !time.is_negative() =>
        {
            let seconds = (time.as_millis() % 60_000) as f64 / 1000.0;
            let pad = if seconds < 10.0 { "0" } else { "" };
            format!("{:02}:{:02}:{pad}{seconds}", time.as_hours(), time.as_mins() % 60)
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
        for ((_, column), text) in row {
            record[*column as usize] = text.as_deref().ok_or_else(|| {
                let place = format!("row {}, column {}", u64::from(number) + 1, column + 1);
                Error::input(format!("the formula in {place} has no saved value"))
                    .with_help("recalculate the workbook in a spreadsheet program, and save it")
            })?;
        }
        (next_row..number).try_for_each(|_| writer.write_record([""])).map_err(Error::system)?;
        writer.write_record(record).map_err(Error::system)?;
        next_row = number.saturating_add(1);
    }
    writer.into_inner().map_err(Error::system)
}
