//! The end of a file, where people put what is no data: totals, notes and empty rows.

use std::ops::Range;

use super::header::Head;
use super::kind::{Kind, MARGIN_LABEL, has_summary_word, is_missing, is_number, is_total_label};
use super::records::{Dialect, Field, Records, line_start};
use crate::Cause;
use crate::parse::{Marks, shown};
use crate::storage::File;

/// A total may differ from the sum by this share, since both were rounded.
const TOTAL_TOLERANCE: f64 = 1e-4;

/// Where the rows of a file end.
pub(super) struct Footer {
    /// What `skip_footer` leaves out starts here.
    pub end: u64,
    /// Where rows start that look like no data, and why.
    pub suspect: Option<(u64, String)>,
}

/// What it takes to find a file's footer.
pub(super) struct FooterSearch {
    dialect: Dialect,
    body: u64,
    quotes_sparingly: bool,
    skip_lines: Option<usize>,
}

impl FooterSearch {
    pub fn new(head: &Head, skip_lines: Option<usize>) -> Self {
        let Head { dialect, quotes_sparingly, .. } = *head;
        Self { dialect, body: head.body as u64, quotes_sparingly, skip_lines }
    }

    /// `text` is the decoded file. The search starts with its last `window` bytes.
    pub fn find(&self, text: &File, mut window: u64) -> Result<Footer, Cause> {
        if self.skip_lines == Some(0) {
            return Ok(Footer { end: text.size, suspect: None });
        }
        loop {
            let start = text.size.saturating_sub(window).max(self.body);
            let (bytes, is_whole) = (text.read(start..text.size)?, start == self.body);
            let mut lines = last_lines(&bytes, is_whole);
            let at = |position: usize| start + position as u64;
            window = window.saturating_mul(16);
            if let Some(count) = self.skip_lines {
                match lines.nth(count - 1) {
                    Some(line) => return Ok(Footer { end: at(line.start), suspect: None }),
                    None if is_whole => return Ok(Footer { end: start, suspect: None }),
                    None => continue,
                }
            }
            let is_empty = |line: &Range<usize>| {
                bytes[line.clone()].iter().all(|&byte| byte == self.dialect.delimiter)
            };
            let (empty, first_empty) = (lines.clone().take_while(is_empty))
                .fold((0, 0), |(count, _), line| (count + 1, line.start));
            let last = lines.nth(empty);
            if last.is_none() && !is_whole {
                continue;
            }
            let total =
                last.and_then(|line| Some((line.start, self.total(&bytes, line, is_whole)?)));
            let advice = |count, data| {
                format!(
                    "leave it out with `skip_footer({count})`, or keep {data} with `skip_footer(0)`"
                )
            };
            let suspect = match total {
                Some((position, label)) => {
                    let advice = advice(empty + 1, "it");
                    Some((at(position), format!("{label} looks like a row of totals; {advice}")))
                }
                // Spreadsheets end every row. Our writer does not end such a last one.
                None if empty > 1 && matches!(bytes.last(), Some(b'\n' | b'\r')) => {
                    let advice = advice(empty, "its rows of nulls");
                    let cause = format!("the end of the file has {empty} empty rows; {advice}");
                    Some((at(first_empty), cause))
                }
                None => None,
            };
            return Ok(Footer { end: text.size, suspect });
        }
    }

    /// The label of the last row, if that is a row of totals.
    ///
    /// A label such as "Total" shows it, if the row has only numbers besides. Otherwise two of
    /// these must hold: the label has such a word, it stands under numbers or dates, and the row
    /// adds up.
    fn total(&self, bytes: &[u8], line: Range<usize>, is_whole: bool) -> Option<String> {
        let mut last = Vec::new();
        Records::new(&bytes[..line.end], line.start, self.dialect).next(&mut last).ok()?;
        let mut filled = last.iter().enumerate().filter(|(_, f)| !is_missing(f.trimmed(bytes)));
        let (column, label_field) = filled.next()?;
        let label = label_field.trimmed(bytes);
        let (numbers, notes): (Vec<_>, Vec<_>) =
            filled.partition(|(_, field)| Kind::of(field.trimmed(bytes), "") == Kind::Number);
        let is_text = |field: &Field| field.is_quoted() && self.quotes_sparingly;
        if is_text(label_field) || is_number(label) || numbers.is_empty() {
            return None;
        }

        let (mut records, mut above) =
            (Records::new(&bytes[..line.start], 0, self.dialect), Vec::new());
        while records.next_of(last.len(), &mut above).unwrap_or(true) {}
        let column_above = |at: usize| above.iter().skip(at).step_by(last.len());
        // A label that recurs is a category.
        if above.is_empty() || column_above(column).any(|field| field.trimmed(bytes) == label) {
            return None;
        }
        if (is_total_label(label) || label == MARGIN_LABEL) && notes.is_empty() {
            return Some(shown(label));
        }
        let is_typed =
            |field: &Field| !is_text(field) && Kind::of(field.trimmed(bytes), "").is_typed();
        let is_odd = !is_typed(label_field) && column_above(column).all(is_typed);
        let adds_up = |&(at, total): &(usize, &Field)| {
            is_sum(total.trimmed(bytes), column_above(at).map(|field| field.trimmed(bytes)))
        };
        let has_rows = above.len() >= 2 * last.len();
        let signs = [has_summary_word(label), is_odd, is_whole && numbers.iter().any(adds_up)];
        (has_rows && signs.into_iter().filter(|&holds| holds).count() >= 2).then(|| shown(label))
    }
}

/// With either decimal mark.
fn is_sum<'a>(total: &[u8], parts: impl Iterator<Item = &'a [u8]> + Clone) -> bool {
    [Marks::Point, Marks::Comma].into_iter().any(|marks| {
        let value = |text: &[u8]| lexical_core::parse::<f64>(&marks.to_plain(text)?).ok();
        let sum: f64 = parts.clone().filter_map(value).sum();
        value(total).is_some_and(|total| (total - sum).abs() < TOTAL_TOLERANCE * sum.abs())
    })
}

/// The lines that are not blank, from the last to the first whole one.
fn last_lines(bytes: &[u8], is_whole: bool) -> impl Iterator<Item = Range<usize>> + Clone {
    let line_before = |end: usize| {
        let last = bytes[..end].iter().rposition(|byte| !b" \r\n".contains(byte))?;
        Some(line_start(bytes, last)..last + 1)
    };
    let lines =
        std::iter::successors(line_before(bytes.len()), move |line| line_before(line.start));
    lines.take_while(move |line| is_whole || line.start > 0)
}
