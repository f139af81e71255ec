//! The first rows of the first files, from which types and conventions are found.

use super::Csv;
use super::footer::FooterSearch;
use super::header::{HEAD_BYTES, Head};
use super::kind::{Kind, is_missing};
use super::records::{Field, Records};
use crate::parse::{Marks, shown};
use crate::rejects::Fault;
use crate::storage::File;
use crate::{Cause, Error, Result};

/// A header has at most so many more rows, of units and the like.
const MAX_SUBHEADER_ROWS: usize = 3;

/// The sampled rows of one file.
pub(super) struct Sample {
    pub head: Head,
    /// Row after row.
    fields: Vec<Field>,
}

/// A field of a sample that is not null.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub text: &'a [u8],
    pub column: &'a str,
    row: usize,
    field: Field,
    sample: &'a Sample,
}

/// The sample runs on into later files until it has its size.
pub(super) fn samples<'a>(
    files: impl Iterator<Item = &'a File>,
    options: &Csv,
    is_strict: bool,
) -> Result<Vec<Sample>> {
    let (mut samples, mut missing) = (Vec::new(), options.sample_bytes.max(1));
    for file in files {
        let sample = Sample::read(file, options, missing, is_strict);
        let sample = sample.map_err(|cause| file.cannot_read(cause))?;
        if is_strict && options.has_header() && options.skip_rows_after_header.is_none() {
            sample.check_for_subheader(options)?;
        }
        if is_strict {
            sample.check_for_row_of_words(options)?;
        }
        missing = missing.saturating_sub(sample.head.bytes.len() as u64);
        samples.push(sample);
        if missing == 0 {
            break;
        }
    }
    Ok(samples)
}

impl Sample {
    fn read(file: &File, options: &Csv, size: u64, is_strict: bool) -> Result<Self, Cause> {
        // More is read than is used, lest the sample end inside the footer.
        let size = size.max(HEAD_BYTES as u64);
        let head = Head::read(file, options, size.saturating_add(HEAD_BYTES as u64))?;
        let (mut end, mut suspect) = (head.bytes.len(), None);
        if head.is_all {
            let search = FooterSearch::new(&head, options.skip_footer);
            let footer = search.find(&file.holding(head.bytes.clone()), u64::MAX)?;
            suspect = footer.suspect.map(|(position, cause)| Fault::new(position as usize, cause));
            end = suspect.as_ref().map_or(footer.end as usize, |fault| fault.position);
        }
        let mut records = Records::new(&head.bytes[..end], head.body, head.dialect);
        let mut fields = Vec::new();
        while fields.is_empty() || (records.position as u64) < size {
            let whole = fields.len();
            let found = records.next_of(head.names.len(), &mut fields);
            if !head.is_all && records.position == end {
                fields.truncate(whole);
                break;
            }
            match found {
                Ok(false) => break,
                Err(bad) if is_strict || bad.is_endless => return Err(head.located(&bad.fault)),
                _ => {}
            }
        }
        match suspect {
            Some(fault) if is_strict => Err(head.located(&fault)),
            _ => Ok(Self { head, fields }),
        }
    }

    /// Those of one column, from a row on.
    pub fn values<'a>(
        &'a self,
        (column, first_row): (usize, usize),
        options: &'a Csv,
    ) -> impl Iterator<Item = Value<'a>> + Clone {
        let (width, name) = (self.head.names.len(), &self.head.names[column]);
        let fields = self.fields.iter().skip(first_row * width + column).step_by(width);
        let values = fields.zip(first_row..).map(move |(&field, row)| Value {
            text: field.trimmed(&self.head.bytes),
            column: name,
            row,
            field,
            sample: self,
        });
        values.filter(|value| !is_missing(value.text) && !options.is_null_value(value.text))
    }

    /// Refuses rows of words between the header and columns of numbers or dates.
    fn check_for_subheader(&self, options: &Csv) -> Result<()> {
        let Head { names, bytes, .. } = &self.head;
        let has_no_data = |row: &&[Field]| {
            row.iter()
                .zip(names)
                .all(|(field, name)| !Kind::of(field.trimmed(bytes), name).is_typed())
        };
        let rows = self.fields.chunks(names.len());
        let count = rows.take(MAX_SUBHEADER_ROWS + 1).take_while(has_no_data).count();
        if count == 0 || count > MAX_SUBHEADER_ROWS {
            return Ok(());
        }
        let (mut word, mut typed_values) = (None, 0);
        for column in (0..names.len()).filter(|&at| !options.types.contains_key(&names[at])) {
            let below = Vec::from_iter(self.values((column, count), options));
            let first = self.values((column, 0), options).next();
            let Some(first) = first.filter(|first| !first.kind().is_typed()) else { continue };
            let kind = below.first().map(Value::kind).filter(|kind| kind.is_typed());
            if below.iter().all(|value| Some(value.kind()) == kind) && !is_quoted_text(&below) {
                word = word.or(kind.map(|_| first));
                typed_values += below.len();
            }
        }
        let Some(word) = word.filter(|_| typed_values > count) else { return Ok(()) };
        Err(word.error(format!(
            "{} stands above values of another type; if the row has units or more names, use \
             `skip_rows_after_header({count})`, if it is the real header, `skip_lines`, and if it \
             is data, {}",
            shown(word.text),
            word.as_text(),
        )))
    }

    /// Refuses a row that has the only word of two columns, which would make text of both.
    fn check_for_row_of_words(&self, options: &Csv) -> Result<()> {
        let names = &self.head.names;
        let mut words = Vec::<Value>::new();
        for column in (0..names.len()).filter(|&at| !options.types.contains_key(&names[at])) {
            let Some(word) = only_word(self.values((column, 0), options)) else { continue };
            if let Some(other) = words.iter().find(|other| other.row == word.row) {
                return Err(other.error(format!(
                    "{} and {} are the only text in their columns; if the row has totals, units \
                     or names, leave it out with `skip_footer`, `skip_rows_after_header` or \
                     `read_csv_with_rejects`, and if it is data, use {}",
                    shown(other.text),
                    shown(word.text),
                    other.as_text(),
                )));
            }
            words.push(word);
        }
        Ok(())
    }
}

/// The one value that is text, among at least two numbers, dates or booleans.
fn only_word<'a>(values: impl Iterator<Item = Value<'a>> + Clone) -> Option<Value<'a>> {
    let mut words = values.clone().filter(|value| !value.kind().is_typed());
    let word = words.next().filter(|_| words.next().is_none())?;
    let values = Vec::from_iter(values);
    let is_code = Marks::Point.fit(word.text);
    (values.len() > 2 && !is_code && !is_quoted_text(&values)).then_some(word)
}

/// Whether a column's numbers or dates are all in quotes that have no other purpose, or its
/// name is.
pub(super) fn is_quoted_text(values: &[Value]) -> bool {
    let is_marked = |value: &Value| {
        let head = &value.sample.head;
        let is_named_text = || head.text_columns.iter().any(|name| name == value.column);
        value.field.is_quoted()
            && head.quotes_sparingly
            && (!value.text.contains(&b',') || is_named_text())
    };
    values.iter().any(is_marked)
        && values.iter().all(|value| value.field.is_quoted() || !value.kind().is_typed())
}

impl Value<'_> {
    /// A name among the values is a header again, as in files that were joined.
    pub fn kind(&self) -> Kind {
        match Kind::of(self.text, self.column) {
            Kind::Text if self.text == self.column.as_bytes() => Kind::Stray,
            kind => kind,
        }
    }

    pub fn error(&self, cause: String) -> Error {
        let head = &self.sample.head;
        let fault = Fault::new(self.field.start, cause).in_column(self.column);
        head.text.file.cannot_read(head.located(&fault))
    }

    /// The value and its place, for a message about another.
    pub fn described(&self) -> String {
        let line = self.sample.head.line_of(self.field.start);
        format!("{} (line {line}, column `{}`)", shown(self.text), self.column)
    }

    /// The option that keeps its column as text.
    pub fn as_text(&self) -> String {
        format!("`dtype({:?}, DataType::Utf8)`", self.column)
    }
}
