//! Reads CSV.
//!
//! The types, and the conventions of numbers and dates, are settled once, from a sample whose size
//! has nothing to do with the blocks. Every later value must fit, so a file gives one result at any
//! block size, or an error that says where it does not and what to do.

mod column;
mod convention;
mod delimiter;
mod file;
mod footer;
mod header;
mod headless;
mod infer;
mod kind;
mod records;
mod sample;
mod scan;
mod short;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use chrono::format::{Fixed, Item, StrftimeItems};
use encoding_rs::Encoding;

pub(crate) use kind::{is_number_with_comma, needs_quotes};

use crate::blocks::BLOCK_BYTES;
use crate::files::table;
use crate::rejects::{self, Mode};
use crate::saved_schema::saved_fields;
use crate::storage::{File, Found, find};
use crate::{Cause, Format, Location, Opened, Result};
use column::Column;
use file::CsvFile;
use header::Head;

/// How to read CSV. By default the first line has the names, and the rest is found out.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[must_use]
pub struct Csv {
    delimiter: Option<u8>,
    header: Option<bool>,
    skip_lines: usize,
    skip_rows_after_header: Option<usize>,
    skip_footer: Option<usize>,
    #[serde(with = "shardframe_kernels::as_ipc")]
    types: HashMap<String, DataType>,
    null_values: Vec<String>,
    decimal_comma: Option<bool>,
    day_first: Option<bool>,
    date_formats: HashMap<String, String>,
    encoding: Option<String>,
    block_bytes: u64,
    sample_bytes: u64,
}

impl Default for Csv {
    fn default() -> Self {
        Self {
            delimiter: None,
            header: None,
            skip_lines: 0,
            skip_rows_after_header: None,
            skip_footer: None,
            types: HashMap::new(),
            null_values: Vec::new(),
            decimal_comma: None,
            day_first: None,
            date_formats: HashMap::new(),
            encoding: None,
            block_bytes: BLOCK_BYTES,
            sample_bytes: 1 << 20,
        }
    }
}

impl Csv {
    /// What separates fields. By default it is whichever of `,`, `;`, tab and `|` fits the file.
    pub fn delimiter(self, delimiter: u8) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// Whether the first row has the names. If not, they are `column_1` and so on. By default it
    /// has, and one that looks like the rows below it is an error.
    pub fn header(self, has_header: bool) -> Self {
        Self { header: Some(has_header), ..self }
    }

    /// Leaves out so many lines at the start of each file, such as a title.
    pub fn skip_lines(self, skip_lines: usize) -> Self {
        Self { skip_lines, ..self }
    }

    /// Leaves out so many rows below the header of each file, such as units. By default such a row
    /// is an error, and 0 says that there is none.
    pub fn skip_rows_after_header(self, rows: usize) -> Self {
        Self { skip_rows_after_header: Some(rows), ..self }
    }

    /// Leaves out so many lines at the end of each file, not counting blank ones. By default a row
    /// of totals there is an error, and 0 says that there is none.
    pub fn skip_footer(self, lines: usize) -> Self {
        Self { skip_footer: Some(lines), ..self }
    }

    /// The type of a column, in place of the one that the sample suggests.
    pub fn dtype(mut self, column: impl Into<String>, data_type: DataType) -> Self {
        self.types.insert(column.into(), data_type);
        self
    }

    /// More ways to write null, in any column. An empty field without quotes always is, and so are `NA`, `N/A`,
    /// `#N/A`, `NULL`, `None` and `\N` in a column that is not text.
    pub fn null_values(self, values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { null_values: values.into_iter().map(Into::into).collect(), ..self }
    }

    /// Whether numbers are written like `1.234,5`, or else like `1,234.5`.
    pub fn decimal_comma(self, decimal_comma: bool) -> Self {
        Self { decimal_comma: Some(decimal_comma), ..self }
    }

    /// Whether `01/02/2024` is the first of February, or else the second of January.
    pub fn day_first(self, day_first: bool) -> Self {
        Self { day_first: Some(day_first), ..self }
    }

    /// Reads a column as dates or timestamps in a `strftime` format, such as `%d.%m.%y %H:%M`.
    pub fn date_format(mut self, column: impl Into<String>, format: impl Into<String>) -> Self {
        self.date_formats.insert(column.into(), format.into());
        self
    }

    /// The encoding, as in `windows-1252`. By default UTF-8, or what a byte order mark says.
    pub fn encoding(self, label: impl Into<String>) -> Self {
        Self { encoding: Some(label.into()), ..self }
    }

    /// About this many bytes of a file make a partition. By default 16 MiB.
    pub fn block_size(self, bytes: u64) -> Self {
        Self { block_bytes: bytes, ..self }
    }

    /// The types are found from this many bytes at the start. By default 1 MiB.
    pub fn sample_size(self, bytes: u64) -> Self {
        Self { sample_bytes: bytes, ..self }
    }

    fn find_encoding(&self) -> Result<Option<&'static Encoding>, Cause> {
        let find = |label: &String| {
            Encoding::for_label_no_replacement(label.as_bytes())
                .ok_or(format!("`{label}` is no encoding"))
        };
        Ok(self.encoding.as_ref().map(find).transpose()?)
    }

    fn has_header(&self) -> bool {
        self.header != Some(false)
    }

    fn is_null_value(&self, text: &[u8]) -> bool {
        self.null_values.iter().any(|null| null.as_bytes() == text)
    }

    fn check(&self) -> Result<(), Cause> {
        if let Some(byte @ (b'"' | b'\n' | b'\r')) = self.delimiter {
            return Err(format!("{:?} cannot be the delimiter", char::from(byte)).into());
        }
        if let Some(format) = self.date_formats.values().filter(|format| drops_zone(format)).min() {
            let cause = format!(
                "the `date_format` {format:?} has `%Z`, but a name such as CST does not tell the \
                 offset; use `%z` for offsets, or if all rows have one name, put that in its place"
            );
            return Err(cause.into());
        }
        let is_wrong = |format: &&String| StrftimeItems::new(format).parse().is_err();
        match self.date_formats.values().filter(is_wrong).min() {
            Some(format) => {
                Err(format!("the `date_format` {format:?} is no strftime format").into())
            }
            None => Ok(()),
        }
    }

    /// Nothing needs to be guessed about files that Shardframe wrote with these columns.
    fn for_own_files(mut self, fields: Vec<Field>) -> Self {
        for field in fields.iter().filter(|field| !self.date_formats.contains_key(field.name())) {
            let data_type = match field.data_type() {
                DataType::Interval(_) => DataType::Utf8,
                binary if binary.is_binary() => DataType::Utf8,
                other => other.clone(),
            };
            self.types.entry(field.name().clone()).or_insert(data_type);
        }
        self.delimiter.get_or_insert(b',');
        self.decimal_comma.get_or_insert(false);
        self.skip_rows_after_header.get_or_insert(0);
        self.skip_footer.get_or_insert(0);
        self
    }
}

/// Chrono skips the name of a zone, so an offset must stand beside it.
fn drops_zone(format: &str) -> bool {
    let has = |wanted: Fixed| {
        let wanted = Item::Fixed(wanted);
        StrftimeItems::new(format)
            .take_while(|item| *item != Item::Error)
            .any(|item| item == wanted)
    };
    has(Fixed::TimezoneName) && !has(Fixed::TimezoneOffset) && !has(Fixed::TimezoneOffsetColon)
}

/// The options as they apply to some files, and the columns that the sample shows.
type Settled = (Csv, HashMap<String, Column>);

/// Reads each file's header, and the sample.
pub fn read_csv(location: &Location, options: &Csv) -> Result<Opened> {
    let found = find(location, Format::Csv)?;
    let settled = settle(location, &found, options, true)?;
    open(location, found, settled, Mode::Strict)
}

/// The same for the good rows, and for a table of the others.
pub fn read_csv_with_rejects(location: &Location, options: &Csv) -> Result<(Opened, Opened)> {
    let found = find(location, Format::Csv)?;
    let settled = settle(location, &found, options, false)?;
    rejects::open_both(found, |found, mode| open(location, found, settled.clone(), mode))
}

/// The columns of another program's files, if they are written as new parts would be.
pub(crate) fn schema_for_append(files: &[(PathBuf, File)]) -> Result<SchemaRef, Cause> {
    let (options, mut names) = (Csv::default(), None);
    let fix = "write to another folder, or read this one and write it anew";
    for (name, file) in files {
        let head = Head::read(file, &options, 0).map_err(|cause| file.cannot_read(cause))?;
        if head.dialect.delimiter != b',' {
            let (name, delimiter) = (name.display(), char::from(head.dialect.delimiter));
            let cause =
                format!("{name} has {delimiter:?} between fields, but new parts have commas");
            return Err(format!("{cause}; {fix}").into());
        }
        names.get_or_insert(head.names);
    }
    let columns = infer::columns(files.iter().map(|(_, file)| file), &options, true)?;
    if columns.values().any(Column::has_local_notation) {
        let cause = "its files have decimal commas or dates with the year last, unlike new parts";
        return Err(format!("{cause}; {fix}").into());
    }
    let in_order = names.iter().flatten().filter_map(|name| columns.get(name));
    let fields = in_order.map(|column| Field::new(&column.name, column.data_type.clone(), true));
    Ok(Arc::new(Schema::new(Vec::from_iter(fields))))
}

fn settle(location: &Location, found: &Found, given: &Csv, is_strict: bool) -> Result<Settled> {
    given.check().map_err(|cause| location.cannot_read(cause))?;
    let mut options = match saved_fields(found) {
        Some(fields) => given.clone().for_own_files(fields),
        None => given.clone(),
    };
    // Only release 0.1 gave text a manifest, and it wrote a null that is alone in its row as `""`.
    if found.manifest.is_some() {
        options.null_values.push(String::new());
    }
    let columns = infer::columns(found.each(), &options, is_strict)?;
    let named = given.types.keys().chain(given.date_formats.keys());
    if let Some(name) = named.filter(|name| !columns.contains_key(*name)).min() {
        let cause = format!("it has no column `{name}`, for which a dtype or a format is given");
        return Err(location.cannot_read(cause));
    }
    Ok((options, columns))
}

fn open(location: &Location, found: Found, settled: Settled, mode: Mode) -> Result<Opened> {
    table((Format::Csv, location), found, (settled, mode), |((options, columns), mode), file| {
        Ok(rejects::reader(file, CsvFile::open(file, options, columns)?, *mode))
    })
}
