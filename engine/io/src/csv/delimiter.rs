//! Finds the delimiter, and a title above the header, from how the first rows split.

use super::kind::{DELIMITERS, Kind, is_missing};
use super::records::{Dialect, Field, Records, line_start};
use crate::rejects::Fault;
use crate::text::line_breaks;

/// So many rows decide.
const TRIED_ROWS: usize = 20;

/// The first rows, split by one delimiter.
struct Split<'a> {
    bytes: &'a [u8],
    rows: Vec<Vec<Field>>,
}

impl<'a> Split<'a> {
    fn new(bytes: &'a [u8], start: usize, delimiter: u8) -> Self {
        let mut records = Records::new(bytes, start, Dialect::new(delimiter));
        let (mut rows, mut fields) = (Vec::new(), Vec::new());
        while rows.len() < TRIED_ROWS && records.next(&mut fields).unwrap_or(false) {
            rows.push(std::mem::take(&mut fields));
        }
        Self { bytes, rows }
    }

    fn typed_fields(&self, row: &[Field]) -> usize {
        row.iter().filter(|field| Kind::of(field.trimmed(self.bytes), "").is_typed()).count()
    }

    /// Better is a first row without stray quotes, then more rows that are split like it, then a
    /// larger share of numbers and dates, and then more fields.
    fn score(&self) -> Option<(bool, usize, usize, usize)> {
        let first = self.rows.first().filter(|row| row.len() > 1)?;
        let is_clean = |field: &Field| field.is_quoted() || !field.raw(self.bytes).contains(&b'"');
        let alike = self.rows.iter().filter(|row| row.len() == first.len());
        let typed: usize = alike.clone().map(|row| self.typed_fields(row)).sum();
        Some((first.iter().all(is_clean), alike.count(), 1000 * typed / first.len(), first.len()))
    }

    /// The row at which a table starts that is wider than the rows above it.
    fn wider_table(&self) -> Option<usize> {
        let width = self.rows.last()?.len();
        let first = self.rows.iter().position(|row| row.len() >= width)?;
        let table = &self.rows[first..];
        let is_even = table.iter().all(|row| row.len() == width);
        let is_filled = !table[0][width - 1].trimmed(self.bytes).is_empty();
        let has_names = self.typed_fields(&table[0]) == 0 && table.len() > 1;
        // One column with a delimiter in all of its values is more likely a misread table.
        let is_under_one_name = first == 1 && self.rows[0].len() == 1;
        (first > 0 && is_even && ((is_filled && has_names) || is_under_one_name)).then_some(first)
    }
}

pub(super) fn best_delimiter(bytes: &[u8], start: usize) -> Result<u8, Fault> {
    let mut scores = DELIMITERS.map(|byte| (Split::new(bytes, start, byte).score(), byte));
    scores.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    let [(best, delimiter), (second, other), ..] = scores;
    if best == second && best.is_some_and(|(_, rows, ..)| rows > 1) {
        let (one, other) = (char::from(delimiter), char::from(other));
        let cause =
            format!("both {one:?} and {other:?} split the rows evenly; name the `delimiter`");
        return Err(Fault::new(start, cause));
    }
    Ok(delimiter)
}

/// Whether one name stands above numbers, if their commas are taken for decimal marks.
pub(super) fn is_column_of_decimals(bytes: &[u8], start: usize) -> bool {
    let split = Split::new(bytes, start, b';');
    let Some((first, rows)) = split.rows.split_first() else { return false };
    let is_number = |text: &[u8]| is_missing(text) || Kind::of(text, "") == Kind::Number;
    split.rows.iter().all(|row| row.len() == 1)
        && !first[0].raw(bytes).iter().any(|byte| DELIMITERS.contains(byte))
        && rows.iter().all(|row| is_number(row[0].trimmed(bytes)))
}

/// Refuses a first row that is narrower than the table below it, with any of `delimiters`.
pub(super) fn check_for_title(bytes: &[u8], start: usize, delimiters: &[u8]) -> Result<(), Fault> {
    for &delimiter in delimiters {
        let split = Split::new(bytes, start, delimiter);
        let Some(first) = split.wider_table() else { continue };
        let row = &split.rows[first];
        let above = line_breaks(&bytes[..line_start(bytes, row[0].start)]);
        let skipped = above - usize::from(bytes[..start].windows(4).take(4).any(|w| w == b"sep="));
        let (line, width, delimiter) = (above + 1, row.len(), char::from(delimiter));
        let cause = format!(
            "it names few of the columns, since {delimiter:?} splits the rows from line {line} on \
             into {width}; if it is a title, use `skip_lines({skipped})`, and if not, name the \
             `delimiter`"
        );
        return Err(Fault::new(start, cause));
    }
    Ok(())
}
