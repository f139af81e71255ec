//! The start of a file: its delimiter and its names.

use bytes::Bytes;

use super::records::{Dialect, Field, Records};
use super::{Csv, Fault};
use crate::Cause;
use crate::storage::File;
use crate::text::{Text, mark_len};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// So many rows decide the delimiter.
const TRIED_ROWS: usize = 20;

/// At least this much is read, and more if the header is longer, up to that.
const HEAD_BYTES: (u64, u64) = (1 << 16, 1 << 28);

pub(super) struct Head {
    pub text: Text,
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// The start of the text, and whether that is all of it.
    pub bytes: Bytes,
    is_all: bool,
    /// Where the rows start.
    pub body: usize,
}

impl Head {
    /// Reads at least `limit` bytes, if there are so many.
    pub fn read(file: &File, options: &Csv, limit: u64) -> Result<Self, Cause> {
        let (text, mut limit) =
            (Text::open(file, options.find_encoding()?)?, limit.max(HEAD_BYTES.0));
        loop {
            let (bytes, is_all) = text.start(limit)?;
            let (dialect, names, body) =
                (Dialect { delimiter: b',', is_spaced: false }, Vec::new(), 0);
            let mut head = Self { text: text.clone(), dialect, names, bytes, is_all, body };
            match head.read_names(options) {
                Ok(end) if is_all || end < head.bytes.len() => return Ok(head),
                Err(fault) if is_all || limit >= HEAD_BYTES.1 => return Err(head.located(fault)),
                _ if limit >= HEAD_BYTES.1 => return Err("its first row is over 256 MiB".into()),
                _ => limit *= 16,
            }
        }
    }

    pub fn located(&self, Fault { position, message }: Fault) -> Cause {
        let count = |byte| memchr::memchr_iter(byte, &self.bytes[..position]).count();
        format!("line {}{message}", 1 + count(b'\n').max(count(b'\r'))).into()
    }

    /// Returns where the first row ends.
    fn read_names(&mut self, options: &Csv) -> Result<usize, Fault> {
        let bytes = self.bytes.clone();
        let mut start = mark_len(&bytes);
        // Excel takes the delimiter from such a line, so some programs write one.
        let mut delimiter = options.delimiter;
        if let [b's', b'e', b'p', b'=', named, b'\r' | b'\n', ..] = bytes[start..] {
            (delimiter, start) = (delimiter.or(Some(named)), line_end(&bytes, start));
        }
        start = (0..options.skip_lines.min(bytes.len())).fold(start, |at, _| line_end(&bytes, at));
        self.dialect.delimiter = delimiter.unwrap_or_else(|| best_delimiter(&bytes, start));

        let (mut records, mut fields) = (Records::new(&bytes, start, self.dialect), Vec::new());
        let fault = |position, message: &str| Err(Fault { position, message: message.to_owned() });
        if !records.next(&mut fields)? {
            return fault(start, " is the end of the file, and there is no row");
        }
        let is_spaced = |field: &Field| {
            bytes[..=field.start.min(bytes.len() - 1)].ends_with(b" ")
                || bytes[..field.start].ends_with(b" \"")
        };
        self.dialect.is_spaced = fields.len() > 1 && fields[1..].iter().all(is_spaced);
        self.body = if options.has_header { records.position } else { start };

        let names = fields.iter().map(|field| match str::from_utf8(&field.text(&bytes)) {
            Ok(name) if name.contains('\0') => Err(()),
            name => name.map(|name| name.trim().to_owned()).map_err(drop),
        });
        let Ok(mut names) = names.collect::<Result<Vec<_>, ()>>() else {
            return fault(start, " is not UTF-8 text; if this is CSV, name its `encoding`");
        };
        if options.has_header {
            let named = names.iter().filter(|name| !name.is_empty()).count();
            names.truncate(self.used_width(&names));
            let splits_later =
                || DELIMITERS.iter().any(|&other| fit(&bytes, self.body, other).is_even());
            let is_alone = fields.len() == 1 && delimiter.is_none() && splits_later();
            if is_alone || (named <= 1 && names.len() > 2) {
                return fault(
                    start,
                    " names few of the columns; if it is a title, use `skip_lines`, and if not, name the `delimiter`",
                );
            }
        }
        let name = |(at, name): (usize, String)| {
            if name.is_empty() || !options.has_header { format!("column_{}", at + 1) } else { name }
        };
        self.names = names.into_iter().enumerate().map(name).collect();
        Ok(records.position)
    }

    /// Spreadsheets leave columns at the end that have neither a name nor a value.
    fn used_width(&self, names: &[String]) -> usize {
        let mut width = names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1);
        let bytes = &self.bytes[..self.bytes.len().min(self.body + HEAD_BYTES.0 as usize)];
        let (mut records, mut fields) = (Records::new(bytes, self.body, self.dialect), Vec::new());
        while width < names.len() && records.next(&mut fields).unwrap_or(false) {
            let last =
                fields.drain(..).rposition(|field| !field.raw(bytes).trim_ascii().is_empty());
            width = width.max(last.map_or(0, |last| last + 1));
        }
        width
    }

    /// The fields of the whole rows that have been read, row after row.
    pub fn fields(&self) -> Result<Vec<Field>, Cause> {
        let (mut records, mut fields) =
            (Records::new(&self.bytes, self.body, self.dialect), Vec::new());
        loop {
            let (start, whole) = (records.position, fields.len());
            let found = records.next_of(self.names.len(), &mut fields);
            let is_cut = || match &found {
                Ok(_) => records.position == self.bytes.len(),
                Err(fault) => {
                    self.dialect.record_end(&self.bytes[start..], fault.position - start).is_none()
                }
            };
            if !self.is_all && is_cut() {
                fields.truncate(whole);
                return Ok(fields);
            }
            if !found.map_err(|fault| self.located(fault))? {
                return Ok(fields);
            }
        }
    }

    /// Rather too few.
    pub fn bytes_per_row(&self) -> u64 {
        let lines = 1 + memchr::memchr2_iter(b'\n', b'\r', &self.bytes).count();
        (self.bytes.len() / lines).max(1) as u64
    }
}

fn line_end(bytes: &[u8], from: usize) -> usize {
    let Some(at) = memchr::memchr2(b'\n', b'\r', &bytes[from..]) else { return bytes.len() };
    from + at + if bytes[from + at..].starts_with(b"\r\n") { 2 } else { 1 }
}

/// The number of fields in each of the first rows.
struct Fit(Vec<usize>);

fn fit(bytes: &[u8], start: usize, delimiter: u8) -> Fit {
    let mut records = Records::new(bytes, start, Dialect { delimiter, is_spaced: false });
    let (mut fields, mut widths) = (Vec::new(), Vec::new());
    while widths.len() < TRIED_ROWS && records.next(&mut fields).unwrap_or(false) {
        widths.push(fields.drain(..).count());
    }
    Fit(widths)
}

impl Fit {
    /// How many rows are split like the first, and into how many fields.
    fn score(&self) -> Option<(usize, usize)> {
        let first = *self.0.first().filter(|&&width| width > 1)?;
        Some((self.0.iter().filter(|&&width| width == first).count(), first))
    }

    fn is_even(&self) -> bool {
        self.score().is_some_and(|(rows, _)| rows == self.0.len())
    }
}

/// The one that splits the most rows alike, into the most fields.
fn best_delimiter(bytes: &[u8], start: usize) -> u8 {
    let score = |delimiter: &u8| fit(bytes, start, *delimiter).score();
    DELIMITERS.into_iter().rev().max_by_key(score).unwrap_or(b',')
}
