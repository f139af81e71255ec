//! Splits text into records and fields.
//!
//! A quote is special only at the start of a field, so `5" disk` is plain text. Any of `\n`,
//! `\r\n` and `\r` ends a record, and blank lines are skipped.

use std::borrow::Cow;

use memchr::{memchr, memchr2};

use super::Fault;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    /// Spaces after a delimiter are not part of the field.
    pub is_spaced: bool,
}

/// Where a field's text is, without its quotes.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub start: usize,
    end: usize,
    has_doubled_quotes: bool,
}

impl Field {
    #[inline]
    pub fn raw(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start..self.end]
    }

    #[inline]
    pub fn text(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        if !self.has_doubled_quotes {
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

/// The position of the quote that closes a field whose text starts at `from`, and whether there
/// are doubled quotes before it.
#[inline]
fn closing_quote(bytes: &[u8], mut from: usize) -> Option<(usize, bool)> {
    let mut has_doubled = false;
    loop {
        let quote = find(bytes, from, [b'"']);
        if bytes.get(quote + 1) != Some(&b'"') {
            return (quote < bytes.len()).then_some((quote, has_doubled));
        }
        (from, has_doubled) = (quote + 2, true);
    }
}

/// The position of the first of `wanted` from `from` on, or the length. It looks at eight bytes
/// at a time, since most fields end before `memchr` has paid for its call.
#[inline(always)]
fn find<const N: usize>(bytes: &[u8], mut from: usize, wanted: [u8; N]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    while let Some(word) = bytes[from..].first_chunk() {
        let zeros = |byte: u8| {
            let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
            differences.wrapping_sub(ONES) & !differences & (ONES << 7)
        };
        match wanted.into_iter().fold(0, |found, byte| found | zeros(byte)) {
            0 => from += 8,
            found => return from + found.trailing_zeros() as usize / 8,
        }
    }
    from + bytes[from..].iter().take_while(|byte| !wanted.contains(byte)).count()
}

impl Dialect {
    #[inline]
    fn is_padding(self, byte: u8) -> bool {
        byte == b' ' && byte != self.delimiter
    }

    /// The end of the first record that ends after `from`, by going from quote to quote.
    pub fn record_end(self, bytes: &[u8], from: usize) -> Option<usize> {
        let mut outside = 0;
        loop {
            let quote = match bytes.get(outside + 1) {
                Some(b'"') if bytes[outside] != b'"' => outside + 1,
                _ => memchr(b'"', &bytes[outside..]).map_or(bytes.len(), |at| outside + at),
            };
            let start = outside.max(from);
            if let Some(at) =
                bytes.get(start..quote).and_then(|between| memchr2(b'\n', b'\r', between))
            {
                return Some(start + at + 1);
            }
            bytes.get(quote)?;
            let before = bytes[..quote].iter().rfind(|&&byte| !self.is_padding(byte));
            let opens = before.is_none_or(|byte| [self.delimiter, b'\n', b'\r'].contains(byte));
            outside = 1 + if opens { closing_quote(bytes, quote + 1)?.0 } else { quote };
        }
    }
}

pub(super) struct Records<'a> {
    bytes: &'a [u8],
    pub position: usize,
    dialect: Dialect,
}

impl<'a> Records<'a> {
    pub fn new(bytes: &'a [u8], position: usize, dialect: Dialect) -> Self {
        Self { bytes, position, dialect }
    }

    /// Appends the fields of the next record, and says whether there was one.
    #[inline]
    pub fn next(&mut self, fields: &mut Vec<Field>) -> Result<bool, Fault> {
        let (bytes, dialect, mut at) = (self.bytes, self.dialect, self.position);
        let skip_padding =
            |at: usize| at + bytes[at..].iter().take_while(|&&b| dialect.is_padding(b)).count();
        loop {
            match bytes.get(skip_padding(at)) {
                None => return Ok(false),
                Some(b'\n' | b'\r') => at = skip_padding(at) + 1,
                Some(_) => break,
            }
        }
        loop {
            let first = skip_padding(at);
            if bytes.get(first) == Some(&b'"') {
                let fault = |message: &str| Fault { position: first, message: message.to_owned() };
                let closing = closing_quote(bytes, first + 1);
                let (end, has_doubled_quotes) =
                    closing.ok_or_else(|| fault(" opens a quote that is never closed"))?;
                fields.push(Field { start: first + 1, end, has_doubled_quotes });
                at = skip_padding(end + 1);
                if bytes
                    .get(at)
                    .is_some_and(|byte| ![dialect.delimiter, b'\n', b'\r'].contains(byte))
                {
                    return Err(fault(
                        " has text after a closing quote; a quote within quotes is written twice",
                    ));
                }
            } else {
                let start = if dialect.is_spaced { first } else { at };
                at = find(bytes, first, [dialect.delimiter, b'\n', b'\r']);
                fields.push(Field { start, end: at, has_doubled_quotes: false });
            }
            if bytes.get(at) != Some(&dialect.delimiter) {
                self.position = bytes.len().min(at + 1);
                return Ok(true);
            }
            at += 1;
        }
    }

    /// The same for a record that must have `width` fields, not counting empty ones after those.
    #[inline]
    pub fn next_of(&mut self, width: usize, fields: &mut Vec<Field>) -> Result<bool, Fault> {
        let before = fields.len();
        let is_record = self.next(fields)?;
        let count = fields.len() - before;
        if is_record && count != width {
            let is_blank = |field: &Field| field.raw(self.bytes).trim_ascii().is_empty();
            if count < width || !fields[before + width..].iter().all(is_blank) {
                let message = format!(
                    " has {count} fields, but the first row has {width}; if that is a title, use \
                     `skip_lines`, and if not, check the `delimiter` and the quotes"
                );
                return Err(Fault { position: fields[before].start, message });
            }
            fields.truncate(before + width);
        }
        Ok(is_record)
    }
}
