//! Reads CSV.
//!
//! The delimiter and the types are settled once, from a sample whose size has nothing to do with
//! the blocks. Every later value must fit, so a file gives one result at any block size, or an
//! error that says where it does not and what to do.

mod column;
mod header;
mod infer;
mod records;
mod values;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use encoding_rs::Encoding;
use shardframe_kernels::batch_of;

use crate::files::{Reader, table};
use crate::storage::find;
use crate::text::{BLOCK_BYTES, Blocks};
use crate::{Cause, Format, Location, Opened, Result};
use column::{Builder, Column};
use header::Head;
use records::{Dialect, Records};

/// Rows are split and then converted this many at a time, which stays within the cache.
const ROWS_AT_ONCE: usize = 512;

/// How to read CSV. By default the first line has the names, and the rest is found out.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[must_use]
pub struct Csv {
    delimiter: Option<u8>,
    has_header: bool,
    skip_lines: usize,
    #[serde(with = "shardframe_kernels::as_ipc")]
    types: HashMap<String, DataType>,
    null_values: Vec<String>,
    decimal_comma: Option<bool>,
    encoding: Option<String>,
    block_bytes: u64,
    sample_bytes: u64,
}

impl Default for Csv {
    fn default() -> Self {
        Self {
            delimiter: None,
            has_header: true,
            skip_lines: 0,
            types: HashMap::new(),
            null_values: Vec::new(),
            decimal_comma: None,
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

    /// Whether the first row has the names. If not, they are `column_1` and so on.
    pub fn header(self, has_header: bool) -> Self {
        Self { has_header, ..self }
    }

    /// Leaves out so many lines at the start of each file, such as a title.
    pub fn skip_lines(self, skip_lines: usize) -> Self {
        Self { skip_lines, ..self }
    }

    /// The type of a column, in place of the one that the sample suggests.
    pub fn dtype(mut self, column: impl Into<String>, data_type: DataType) -> Self {
        self.types.insert(column.into(), data_type);
        self
    }

    /// More ways to write null, in any column. An empty field always is, and so are `NA`, `N/A`,
    /// `#N/A`, `NULL`, `None` and `\N` in a column that is not text.
    pub fn null_values(self, values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { null_values: values.into_iter().map(Into::into).collect(), ..self }
    }

    /// Whether numbers are written like `1.234,5`, or else like `1,234.5`.
    pub fn decimal_comma(self, decimal_comma: bool) -> Self {
        Self { decimal_comma: Some(decimal_comma), ..self }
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
            Encoding::for_label(label.as_bytes()).ok_or(format!("`{label}` is no encoding"))
        };
        Ok(self.encoding.as_ref().map(find).transpose()?)
    }
}

/// Reads each file's header, and the sample.
pub fn read_csv(location: &Location, options: &Csv) -> Result<Opened> {
    let found = find(location, Format::Csv)?;
    let columns = infer::columns(found.each(), options)?;
    if let Some(name) = options.types.keys().filter(|name| !columns.contains_key(*name)).min() {
        return Err(
            location.cannot_read(format!("it has no column `{name}`, for which a dtype is given"))
        );
    }
    table((Format::Csv, location), found, (options.clone(), columns), |(options, columns), file| {
        let head = Head::read(file, options, 0)?;
        let column = |name: &String| {
            columns.get(name).cloned().unwrap_or_else(|| Column::text(name, options))
        };
        let columns: Vec<_> = head.names.iter().map(column).collect();
        let fields =
            columns.iter().map(|column| Field::new(&column.name, column.data_type.clone(), true));
        Ok(Box::new(CsvFile {
            schema: Arc::new(Schema::new(fields.collect::<Vec<_>>())),
            rows: head.text.decoded_size() / head.bytes_per_row(),
            blocks: Blocks::new(head.text, head.body as u64, options.block_bytes)?,
            dialect: head.dialect,
            columns,
        }))
    })
}

struct CsvFile {
    schema: SchemaRef,
    rows: u64,
    blocks: Blocks,
    dialect: Dialect,
    columns: Vec<Column>,
}

impl Reader for CsvFile {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn blocks(&self) -> usize {
        self.blocks.count()
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn read(&self, block: usize, columns: &[usize]) -> Result<RecordBatch, Cause> {
        let block = self.blocks.read(block, |bytes, from| self.dialect.record_end(bytes, from))?;
        let located =
            |Fault { position, message }| format!("line {}{message}", block.line_of(position));
        let (mut records, width) =
            (Records::new(&block.bytes, 0, self.dialect), self.columns.len());
        let mut builders: Vec<_> =
            columns.iter().map(|&at| Builder::new(&self.columns[at])).collect();
        let (mut fields, mut starts) = (Vec::new(), Vec::new());
        loop {
            fields.clear();
            while fields.len() < ROWS_AT_ONCE * width
                && records.next_of(width, &mut fields).map_err(located)?
            {
                starts.push(fields[fields.len() - width].start);
            }
            if fields.is_empty() {
                break;
            }
            // The fault that comes first in the file, wherever this run of rows began.
            let faults = builders.iter_mut().zip(columns).filter_map(|(builder, &at)| {
                builder.extend(&block.bytes, fields[at..].iter().step_by(width)).err()
            });
            if let Some(fault) = faults.min_by_key(|fault| fault.position) {
                return Err(located(fault).into());
            }
        }
        let arrays = builders.into_iter().map(|builder| builder.finish(&starts).map_err(located));
        Ok(batch_of(
            self.schema.project(columns)?.into(),
            arrays.collect::<Result<_, _>>()?,
            starts.len(),
        )?)
    }
}

/// Something wrong at a position of the text. The message goes on from "line 12".
struct Fault {
    position: usize,
    message: String,
}
