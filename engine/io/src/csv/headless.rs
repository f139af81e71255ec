//! Tells a first row of data from a header.

use super::Csv;
use super::header::Head;
use super::kind::{Kind, is_missing};
use super::records::Field;

/// So many rows show the kinds of the columns.
const TRIED_ROWS: usize = 100;

const YEARS: std::ops::RangeInclusive<f64> = 1500.0..=2200.0;

/// Refuses a first row that has a number above each column of numbers and a date above each one of
/// dates, unless the options show that it is the header.
pub(super) fn check_for_data(
    head: &Head,
    first: &[Field],
    rows: &[Vec<Field>],
    options: &Csv,
) -> Result<(), &'static str> {
    let text = |field: &Field| field.trimmed(&head.bytes);
    let is_named = |field: &Field| {
        let name = String::from_utf8_lossy(text(field));
        options.types.contains_key(&*name) || options.date_formats.contains_key(&*name)
    };
    let is_told = options.header.is_some() || options.skip_rows_after_header.is_some();
    // pandas numbers the columns that have no names, whatever they hold.
    let is_numbered = first.iter().enumerate().all(|(at, f)| text(f) == at.to_string().as_bytes());
    if is_told || is_numbered || first.iter().any(is_named) {
        return Ok(());
    }
    let kind_of = |field: &Field| match field.is_quoted() && head.quotes_sparingly {
        true => Kind::Text,
        false => Kind::of(text(field), ""),
    };
    let mut alike = Vec::new();
    // Only pandas' index has no name and is first. Elsewhere an empty field shows nothing.
    for (at, name) in first.iter().enumerate().filter(|(at, f)| *at == 0 || !is_missing(text(f))) {
        let below = rows.iter().take(TRIED_ROWS).filter_map(|row| row.get(at));
        let mut below = below.filter(|field| !is_missing(text(field)));
        let Some(top) = below.next() else { continue };
        let kind = kind_of(top);
        if !kind.is_typed() || below.any(|field| kind_of(field) != kind) {
            continue;
        }
        if kind_of(name) != kind || (name.is_quoted() && !top.is_quoted()) {
            return Ok(());
        }
        alike.push((at, text(name)));
    }
    if alike.is_empty() || are_labels(&alike) {
        return Ok(());
    }
    Err("it looks like the rows below it; if it is data, use `header(false)`, and if it has the \
         names, `header(true)`")
}

/// Whether fields, each with its position, are numbers that name columns: years, or
/// a rising series side by side. Two fractions rise too often by chance.
fn are_labels(fields: &[(usize, &[u8])]) -> bool {
    let number = |(_, text): &(usize, &[u8])| {
        String::from_utf8_lossy(text).replace(',', ".").parse::<f64>().ok()
    };
    let Some(numbers) = fields.iter().map(number).collect::<Option<Vec<_>>>() else { return false };
    let are_whole = fields.iter().all(|(_, text)| text.iter().all(u8::is_ascii_digit));
    let fewest = if are_whole { 2 } else { 3 };
    let is_series = fields.len() >= fewest
        && fields.windows(2).all(|pair| pair[0].0 + 1 == pair[1].0)
        && numbers.is_sorted_by(|a, b| a < b);
    is_series || (are_whole && numbers.iter().all(|number| YEARS.contains(number)))
}
