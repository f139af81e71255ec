//! Splits text into records and fields.
//!
//! A quote is special only at the start of a field, so `5" disk` is plain text. Any of `\n`,
//! `\r\n` and `\r` ends a record.

use std::borrow::Cow;

use memchr::{memchr, memchr3};

use super::scan::Positions;
use crate::blocks::Quoting;
use crate::rejects::Fault;
use crate::text::line_end;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    /// Spaces after a delimiter are not part of the field.
    pub is_spaced: bool,
    /// With one column, a blank line is a row. With more, it is skipped.
    pub has_one_column: bool,
    /// The file quotes every field, so `""` is how it writes null.
    pub quotes_all: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Quotes {
    #[default]
    None,
    Around,
    /// Around it, and doubled ones within.
    Within,
}

/// Where a field's text is, without its quotes.
#[derive(Clone, Copy, Default)]
pub(super) struct Field {
    pub start: usize,
    pub end: usize,
    pub quotes: Quotes,
}

impl Field {
    pub fn is_quoted(self) -> bool {
        self.quotes != Quotes::None
    }

    #[inline]
    pub fn raw(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start..self.end]
    }

    pub fn trimmed(self, bytes: &[u8]) -> &[u8] {
        self.raw(bytes).trim_ascii()
    }

    pub fn text(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        if self.quotes != Quotes::Within {
            return self.raw(bytes).into();
        }
        let mut is_second = true;
        let is_kept = |byte: &u8| {
            is_second ^= *byte == b'"';
            *byte != b'"' || is_second
        };
        self.raw(bytes).iter().copied().filter(is_kept).collect()
    }
}

/// The field whose text starts at `start`, after a quote.
fn quoted_field(bytes: &[u8], start: usize) -> Option<Field> {
    let (mut from, mut quotes) = (start, Quotes::Around);
    loop {
        let end = from + memchr(b'"', &bytes[from..])?;
        if bytes.get(end + 1) != Some(&b'"') {
            return Some(Field { start, end, quotes });
        }
        (from, quotes) = (end + 2, Quotes::Within);
    }
}

/// Where the line that has `position` starts.
pub(super) fn line_start(bytes: &[u8], position: usize) -> usize {
    memchr::memrchr2(b'\n', b'\r', &bytes[..position]).map_or(0, |at| at + 1)
}

impl Dialect {
    pub fn new(delimiter: u8) -> Self {
        Self { delimiter, is_spaced: false, has_one_column: false, quotes_all: false }
    }

    #[inline]
    fn is_padding(self, byte: u8) -> bool {
        byte == b' ' && byte != self.delimiter
    }

    #[inline]
    fn ends_field(self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\n' || byte == b'\r'
    }

    /// Whether a quote that is outside of any quotes is the first byte of a field.
    fn opens(self, bytes: &[u8], quote: usize) -> bool {
        let before = bytes[..quote].iter().rfind(|&&byte| !self.is_padding(byte));
        before.is_none_or(|&byte| self.ends_field(byte))
    }

    /// The end of the first record that ends after `from`, by going from quote to quote.
    pub fn record_end(self, bytes: &[u8], from: usize) -> Option<usize> {
        let end = line_end(bytes, from)?;
        let Some(first) = memchr(b'"', &bytes[..end]) else { return Some(end) };
        self.end_past_quotes(bytes, Positions::new(bytes, first, [b'"']), end)
    }

    /// `quotes` are outside of any, and `end` is that of a line.
    fn end_past_quotes(
        self,
        bytes: &[u8],
        mut quotes: Positions<1>,
        mut end: usize,
    ) -> Option<usize> {
        while let Some(quote) = quotes.next().filter(|&quote| quote < end) {
            if self.opens(bytes, quote) {
                let closing = closing(bytes, &mut quotes)?;
                if closing >= end {
                    end = line_end(bytes, closing)?;
                }
            }
        }
        Some(end)
    }
}

/// The first of `quotes` that is not doubled.
fn closing(bytes: &[u8], quotes: &mut Positions<1>) -> Option<usize> {
    let mut closing = quotes.next()?;
    while bytes.get(closing + 1) == Some(&b'"') {
        closing = quotes.nth(1)?;
    }
    Some(closing)
}

fn quotes_in(bytes: &[u8]) -> Positions<'_, 1> {
    Positions::new(bytes, memchr(b'"', bytes).unwrap_or(bytes.len()), [b'"'])
}

impl Quoting for Dialect {
    fn ends_inside(&self, lines: &[u8], begins_inside: bool) -> Option<bool> {
        let mut quotes = quotes_in(lines);
        if begins_inside {
            closing(lines, &mut quotes)?;
        }
        while quotes.any(|quote| self.opens(lines, quote)) {
            if closing(lines, &mut quotes).is_none() {
                return Some(true);
            }
        }
        Some(false)
    }

    fn end_from_inside(&self, bytes: &[u8]) -> Option<usize> {
        let mut quotes = quotes_in(bytes);
        let end = line_end(bytes, closing(bytes, &mut quotes)?)?;
        self.end_past_quotes(bytes, quotes, end)
    }
}

pub(super) struct Records<'a> {
    bytes: &'a [u8],
    pub position: usize,
    dialect: Dialect,
}

/// A record that cannot be read. The fault is at its start.
pub(super) struct BadRecord {
    pub fault: Fault,
    /// A quote is left open, so it has no end.
    pub is_endless: bool,
}

impl<'a> Records<'a> {
    pub fn new(bytes: &'a [u8], position: usize, dialect: Dialect) -> Self {
        Self { bytes, position, dialect }
    }

    /// Appends the fields of the next record, and says whether there was one. It moves past a
    /// bad record too.
    pub fn next(&mut self, fields: &mut Vec<Field>) -> Result<bool, BadRecord> {
        let (bytes, dialect, mut at) = (self.bytes, self.dialect, self.position);
        let skip_padding =
            |at: usize| at + bytes[at..].iter().take_while(|&&b| dialect.is_padding(b)).count();
        if !dialect.has_one_column {
            while let Some(b'\n' | b'\r') = bytes.get(skip_padding(at)) {
                at = skip_padding(at) + 1;
            }
        }
        if skip_padding(at) == bytes.len() {
            return Ok(false);
        }
        let (record, count) = (at, fields.len());
        loop {
            let first = skip_padding(at);
            if bytes.get(first) == Some(&b'"') {
                let field = quoted_field(bytes, first + 1);
                at = field.map_or(bytes.len(), |field| skip_padding(field.end + 1));
                let is_ended = bytes.get(at).is_none_or(|&byte| dialect.ends_field(byte));
                let Some(field) = field.filter(|_| is_ended) else {
                    fields.truncate(count);
                    return Err(self.skip_misquoted(record, field.is_some()));
                };
                fields.push(field);
            } else {
                let start = if dialect.is_spaced { first } else { at };
                let len = memchr3(dialect.delimiter, b'\n', b'\r', &bytes[first..]);
                at = len.map_or(bytes.len(), |len| first + len);
                fields.push(Field { start, end: at, quotes: Quotes::None });
            }
            if bytes.get(at) != Some(&dialect.delimiter) {
                self.position = line_end(bytes, at).unwrap_or(bytes.len());
                return Ok(true);
            }
            at += 1;
        }
    }

    fn skip_misquoted(&mut self, record: usize, is_closed: bool) -> BadRecord {
        let len = self.dialect.record_end(&self.bytes[record..], 0);
        self.position = len.map_or(self.bytes.len(), |len| record + len);
        let cause = match is_closed {
            true => "there is text after a closing quote; a quote within quotes is written twice",
            false => "it opens a quote that is never closed",
        };
        BadRecord { fault: Fault::new(record, cause), is_endless: !is_closed }
    }

    /// The same for a record that must have `width` fields, not counting empty ones after those.
    pub fn next_of(&mut self, width: usize, fields: &mut Vec<Field>) -> Result<bool, BadRecord> {
        let before = fields.len();
        if !self.next(fields)? {
            return Ok(false);
        }
        let (count, start) = (fields.len() - before, fields[before].start);
        let is_blank = |field: &Field| field.trimmed(self.bytes).is_empty();
        if count >= width && fields[before + width..].iter().all(is_blank) {
            fields.truncate(before + width);
            return Ok(true);
        }
        fields.truncate(before);
        let delimiter = char::from(self.dialect.delimiter);
        let reason = match count < width {
            true => format!("a missing value still needs its {delimiter:?}"),
            false => format!("a value with {delimiter:?} in it needs quotes"),
        };
        let footer =
            if count == 1 { ", leave out notes at the end with `skip_footer`" } else { "" };
        let cause = format!(
            "it has {count} fields, but the first row has {width}, and {reason}; mend the \
             row{footer}, or set bad rows aside with `read_csv_with_rejects`"
        );
        Err(BadRecord {
            fault: Fault::new(line_start(self.bytes, start), cause),
            is_endless: false,
        })
    }

    /// Splits records for as long as they are regular, and `fields` has room for their `width`.
    /// Returns how many there were. The next one is then left to [`next_of`](Self::next_of).
    pub fn next_regular(&mut self, width: usize, fields: &mut [Field]) -> usize {
        let (bytes, delimiter) = (self.bytes, self.dialect.delimiter);
        // Without a delimiter in it, a record may be a blank line.
        if self.dialect.is_spaced || (width == 1 && !self.dialect.has_one_column) {
            return 0;
        }
        let mut marks = Positions::new(bytes, self.position, [delimiter, b'\n', b'\r', b'"']);
        let (mut start, mut rows) = (self.position, 0);
        for record in fields.chunks_exact_mut(width) {
            let mut mark = delimiter;
            for field in record {
                let (true, Some(mut end)) = (mark == delimiter, marks.next()) else { return rows };
                *field = Field { start, end, quotes: Quotes::None };
                mark = bytes[end];
                if mark == b'"' {
                    let closing = marks.find(|&at| bytes[at] == b'"');
                    match (closing, marks.next()) {
                        (Some(closing), Some(next)) if end == start && next == closing + 1 => {
                            *field =
                                Field { start: start + 1, end: closing, quotes: Quotes::Around };
                            (end, mark) = (next, bytes[next]);
                        }
                        _ => return rows,
                    }
                }
                start = end + 1;
            }
            match mark {
                b'\n' => {}
                b'\r' if bytes.get(start) == Some(&b'\n') => {
                    start = marks.next().unwrap_or(start) + 1
                }
                b'\r' => {}
                _ => return rows,
            }
            (self.position, rows) = (start, rows + 1);
        }
        rows
    }
}
