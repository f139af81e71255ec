//! The start of a file: its dialect and its names.

use std::collections::HashSet;

use bytes::Bytes;

use super::Csv;
use super::delimiter::{best_delimiter, check_for_title, is_column_of_decimals};
use super::headless::check_for_data;
use super::kind::{DELIMITERS, Kind, is_number_with_comma, needs_quotes};
use super::records::{Dialect, Field, Records};
use crate::Cause;
use crate::rejects::Fault;
use crate::storage::File;
use crate::text::{Text, line_breaks, line_end, mark_len};

/// At least this much is read. The rows in it show how the file is written.
pub(super) const HEAD_BYTES: usize = 1 << 16;

const MAX_HEADER_BYTES: u64 = 1 << 28;

pub(super) struct Head {
    pub text: Text,
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// The start of the text, and whether that is all of it.
    pub bytes: Bytes,
    pub is_all: bool,
    /// Where the rows start.
    pub body: usize,
    /// The file has quotes only where they matter, so that `"12"` is text.
    pub quotes_sparingly: bool,
    /// The columns in which `"1,200"` is text too, which quotes around their names show.
    pub text_columns: Vec<String>,
}

impl Head {
    /// Reads at least `limit` bytes, if there are so many.
    pub fn read(file: &File, options: &Csv, limit: u64) -> Result<Self, Cause> {
        let text = Text::open(file, options.find_encoding()?)?;
        let mut limit = limit.max(HEAD_BYTES as u64);
        loop {
            let (bytes, is_all) = text.start(limit)?;
            let mut head = Self {
                text: text.clone(),
                dialect: Dialect::new(b','),
                names: Vec::new(),
                bytes,
                is_all,
                body: 0,
                quotes_sparingly: false,
                text_columns: Vec::new(),
            };
            let is_last_try = is_all || limit >= MAX_HEADER_BYTES;
            match head.read_header(options) {
                Ok(Some(end)) if is_all || end < head.bytes.len() => return Ok(head),
                Ok(None) if is_all => return Err("there is no row, not even a header".into()),
                Err((fault, is_cut)) if is_last_try || !is_cut => return Err(head.located(&fault)),
                _ if is_last_try => return Err("its first row is over 256 MiB".into()),
                _ => limit *= 16,
            }
        }
    }

    pub fn line_of(&self, position: usize) -> usize {
        1 + line_breaks(&self.bytes[..position])
    }

    pub fn located(&self, fault: &Fault) -> Cause {
        fault.at_line(self.line_of(fault.position))
    }

    /// Returns where the header ends. A fault comes with whether more text might mend it.
    fn read_header(&mut self, options: &Csv) -> Result<Option<usize>, (Fault, bool)> {
        let bytes = self.bytes.clone();
        let next_line = |at| line_end(&bytes, at).unwrap_or(bytes.len());
        let mut start = mark_len(&bytes);
        // Excel takes the delimiter from such a line, so some programs write one.
        let mut named = options.delimiter;
        if let [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] = bytes[start..] {
            (named, start) = (named.or(Some(delimiter)), next_line(start));
        }
        start = (0..options.skip_lines.min(bytes.len())).fold(start, |at, _| next_line(at));
        if named.is_none() && options.decimal_comma == Some(true) {
            named = is_column_of_decimals(&bytes, start).then_some(b';');
        }
        let delimiter = named.map_or_else(|| best_delimiter(&bytes, start), Ok);
        self.dialect = Dialect::new(delimiter.map_err(|fault| (fault, false))?);

        let (mut records, mut first) = (Records::new(&bytes, start, self.dialect), Vec::new());
        if !records.next(&mut first).map_err(|bad| (bad.fault, bad.is_endless))? {
            return Ok(None);
        }
        let header_end = records.position;
        if header_end == bytes.len() && !self.is_all {
            return Ok(None);
        }
        let is_spaced = |field: &Field| match field.is_quoted() {
            true => bytes[..field.start].ends_with(b" \""),
            false => field.raw(&bytes).starts_with(b" "),
        };
        self.dialect.is_spaced = first.len() > 1 && first[1..].iter().all(is_spaced);
        self.dialect.has_one_column = first.len() == 1;

        let below = if options.has_header() { header_end } else { start };
        let mut records = Records::new(&bytes, below, self.dialect);
        for _ in 0..options.skip_rows_after_header.unwrap_or(0) {
            if !records.next(&mut Vec::new()).map_err(|bad| (bad.fault, bad.is_endless))? {
                break;
            }
        }
        self.body = records.position;
        self.read_names(&first, start, named, options).map_err(|fault| (fault, false))?;
        Ok(Some(header_end.max(self.body)))
    }

    fn read_names(
        &mut self,
        first: &[Field],
        start: usize,
        named_delimiter: Option<u8>,
        options: &Csv,
    ) -> Result<(), Fault> {
        let bytes = self.bytes.clone();
        let has_needless_quotes =
            |field: &Field| field.is_quoted() && !needs_quotes(field.raw(&bytes), "");
        let rows = self.first_rows();
        let (marked, unmarked): (Vec<_>, Vec<_>) =
            (0..first.len()).partition(|&at| self.marks_text(first[at], at, &rows, options));
        let quotes_names = unmarked.iter().any(|&at| has_needless_quotes(&first[at]));
        let mut names = Vec::new();
        for field in first {
            let text = field.text(&bytes);
            let name = str::from_utf8(&text).ok().filter(|name| !name.contains('\0'));
            let cause = "it is not UTF-8 text; if this is CSV, name its `encoding`";
            let name = name.ok_or_else(|| Fault::new(start, cause))?;
            let keeps_spaces = field.is_quoted() && !quotes_names;
            names.push(if keeps_spaces { name } else { name.trim() }.to_owned());
        }

        self.text_columns = marked.iter().map(|&at| names[at].clone()).collect();
        let unit_of = |at: usize| names.get(at).map_or("", String::as_str);
        let quotes_values = rows
            .iter()
            .flat_map(|row| row.iter().enumerate())
            .any(|(at, field)| field.is_quoted() && !needs_quotes(field.raw(&bytes), unit_of(at)));
        self.quotes_sparingly =
            !quotes_names && !quotes_values && b",\t".contains(&self.dialect.delimiter);
        self.dialect.quotes_all =
            quotes_names && first.iter().chain(rows.iter().flatten()).all(|f| f.is_quoted());

        if options.has_header() {
            names.truncate(self.used_width(&names, &rows));
            if names[0].starts_with("```") {
                let cause = "it is a code fence; use `skip_lines(1)` and `skip_footer(1)`";
                return Err(Fault::new(start, cause));
            }
            let tried = match named_delimiter.is_none() && first.len() == 1 {
                true => &DELIMITERS[..],
                false => &[self.dialect.delimiter],
            };
            check_for_title(&bytes, start, tried)?;
            check_for_data(self, first, &rows, options)
                .map_err(|cause| Fault::new(start, cause))?;
            self.check_names(&names, start, &rows, options)?;
        }
        let name = |(at, name): (usize, String)| {
            if name.is_empty() || !options.has_header() {
                format!("column_{}", at + 1)
            } else {
                name
            }
        };
        self.names = names.into_iter().enumerate().map(name).collect();
        Ok(())
    }

    /// Whether a name has quotes to say that the numbers with commas below it are text.
    fn marks_text(&self, name: Field, at: usize, rows: &[Vec<Field>], options: &Csv) -> bool {
        let text = name.raw(&self.bytes);
        let needs_them = text.iter().any(|byte| b",\t\"\r\n".contains(byte));
        if !name.is_quoted() || needs_them || !b",\t".contains(&self.dialect.delimiter) {
            return false;
        }
        let name = String::from_utf8_lossy(text);
        let expects_numbers =
            options.decimal_comma.is_some() && !options.types.contains_key(&*name);
        let is_in_doubt = |field: &Field| {
            field.is_quoted() && is_number_with_comma(field.raw(&self.bytes), &name)
        };
        options.has_header()
            && !expects_numbers
            && rows.iter().filter_map(|row| row.get(at)).any(is_in_doubt)
    }

    /// The same rows however much has been read, so that the sample's size changes no dialect.
    fn first_rows(&self) -> Vec<Vec<Field>> {
        let end = self.bytes.len().min(HEAD_BYTES * (1 + self.body / HEAD_BYTES));
        let mut records = Records::new(&self.bytes[..end], self.body, self.dialect);
        let (mut rows, mut fields) = (Vec::new(), Vec::new());
        while records.next(&mut fields).unwrap_or(true) {
            rows.push(std::mem::take(&mut fields));
        }
        if end < self.bytes.len() || !self.is_all {
            rows.pop();
        }
        rows
    }

    /// Spreadsheets leave columns at the end that have neither a name nor a value.
    fn used_width(&self, names: &[String], rows: &[Vec<Field>]) -> usize {
        let named = names.iter().rposition(|name| !name.is_empty());
        let is_filled = |field: &Field| !field.trimmed(&self.bytes).is_empty();
        let filled = rows.iter().filter_map(|row| row.iter().rposition(is_filled));
        1 + filled.chain(named).max().unwrap_or(0)
    }

    /// A spreadsheet pads a title, or the names of groups of columns, with empty fields.
    fn check_names(
        &self,
        names: &[String],
        start: usize,
        rows: &[Vec<Field>],
        options: &Csv,
    ) -> Result<(), Fault> {
        if options.skip_rows_after_header.is_some() {
            return Ok(());
        }
        let named = names.iter().filter(|name| !name.is_empty()).count();
        let has_gap = names.iter().skip_while(|name| name.is_empty()).any(String::is_empty);
        let is_name = |field: &Field| {
            let text = field.trimmed(&self.bytes);
            !text.is_empty() && Kind::of(text, "") == Kind::Text
        };
        let is_empty = |field: &Field| field.trimmed(&self.bytes).is_empty();
        // A first name that spans both rows leaves the only empty field, as in `,2023,2024`.
        let is_under_span = |row: &[Field]| row.iter().rposition(is_empty) == Some(0);
        let continues_names = match rows {
            [next, ..] if next.iter().all(is_name) => true,
            [next, after, ..] => is_under_span(next) && !after.first().is_some_and(is_empty),
            _ => false,
        };
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
            let cause = format!(
                "there would be two columns named `{name}`; rename one in the file, or if this is \
                 the top of a header of two rows, leave it out with `skip_lines`"
            );
            return Err(Fault::new(start, cause));
        }
        let cause = if has_gap && continues_names {
            "it names few of the columns, and the next row names the rest; if it is a title or the \
             top of a header of two rows, leave it out with `skip_lines`, and if the next row is \
             data, say so with `skip_rows_after_header(0)`"
        } else if named <= 1 && names.len() > 2 {
            "it names few of the columns; if it is a title, use `skip_lines`, and if it is the \
             header, say so with `skip_rows_after_header(0)`"
        } else {
            return Ok(());
        };
        Err(Fault::new(start, cause))
    }

    /// Rather too few.
    pub fn bytes_per_row(&self) -> u64 {
        (self.bytes.len() / (1 + line_breaks(&self.bytes))).max(1) as u64
    }
}
