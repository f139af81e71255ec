//! The rows of a text file that cannot be read: an error, or a table of their own.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use crate::blocks::Block;
use crate::files::Reader;
use crate::storage::{File, Found};
use crate::{Cause, Opened, Result};

static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
    let text = |name| Field::new(name, DataType::Utf8, true);
    let line = Field::new("line", DataType::Int64, true);
    Arc::new(Schema::new(vec![text("file"), line, text("column"), text("cause"), text("text")]))
});

/// Something wrong at a position of some text.
#[derive(Clone)]
pub(crate) struct Fault {
    pub position: usize,
    pub column: Option<String>,
    pub cause: String,
}

impl Fault {
    pub fn new(position: usize, cause: impl Into<String>) -> Self {
        Self { position, column: None, cause: cause.into() }
    }

    pub fn in_column(self, name: &str) -> Self {
        Self { column: Some(name.to_owned()), ..self }
    }

    pub fn at_line(&self, line: usize) -> Cause {
        match &self.column {
            Some(name) => format!("line {line}, column `{name}`: {}", self.cause).into(),
            None => format!("line {line}: {}", self.cause).into(),
        }
    }
}

/// What a scan gives.
#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Mode {
    /// All rows, or an error for the first bad one.
    Strict,
    GoodRows,
    Rejects,
}

/// Opens the same files for their good rows, and for their rejects.
pub(crate) fn open_both(
    found: Found,
    open: impl Fn(Found, Mode) -> Result<Opened>,
) -> Result<(Opened, Opened)> {
    // The manifest describes the rows, and not the rejects.
    let rejects = open(Found { files: found.files.clone(), ..Found::default() }, Mode::Rejects)?;
    Ok((open(found, Mode::GoodRows)?, rejects))
}

/// One block, parsed.
pub(crate) struct Parsed {
    pub block: Block,
    pub good_rows: RecordBatch,
    /// In order, each at the start of its row and with the row's end.
    pub faults: Vec<(Fault, usize)>,
}

/// One open file of CSV or JSON lines. The first three methods are those of [`Reader`].
pub(crate) trait TextFile: Send + Sync + 'static {
    fn schema(&self) -> &SchemaRef;
    fn blocks(&self) -> usize;
    fn rows(&self) -> u64;

    /// With `is_strict`, it may stop soon after the first fault.
    fn parse(&self, block: usize, columns: &[usize], is_strict: bool) -> Result<Parsed, Cause>;
}

pub(crate) fn reader(file: &File, text: impl TextFile, mode: Mode) -> Box<dyn Reader> {
    Box::new(TextReader { place: file.place(), text, mode })
}

struct TextReader<T> {
    place: String,
    text: T,
    mode: Mode,
}

impl<T: TextFile> Reader for TextReader<T> {
    fn schema(&self) -> &SchemaRef {
        if self.mode == Mode::Rejects { &SCHEMA } else { self.text.schema() }
    }

    fn blocks(&self) -> usize {
        self.text.blocks()
    }

    fn rows(&self) -> u64 {
        self.text.rows()
    }

    fn read(&self, block: usize, columns: &[usize]) -> Result<RecordBatch, Cause> {
        if self.mode == Mode::Strict {
            let Parsed { block, good_rows, faults } = self.text.parse(block, columns, true)?;
            return match faults.first() {
                Some((fault, _)) => Err(fault.at_line(block.line_of(fault.position)?)),
                None => Ok(good_rows),
            };
        }
        // Which rows are bad must not depend on which columns are wanted.
        let all = Vec::from_iter(0..self.text.schema().fields().len());
        let parsed = self.text.parse(block, &all, false)?;
        let batch =
            if self.mode == Mode::GoodRows { parsed.good_rows } else { self.rejects(&parsed)? };
        Ok(batch.project(columns)?)
    }
}

impl<T> TextReader<T> {
    fn rejects(&self, Parsed { block, faults, .. }: &Parsed) -> Result<RecordBatch, Cause> {
        let lines = block.lines_of(faults.iter().map(|(fault, _)| fault.position))?;
        let text = |(fault, end): &(Fault, usize)| {
            let row = String::from_utf8_lossy(&block.bytes[fault.position..*end]);
            row.trim_end_matches(['\r', '\n']).to_owned()
        };
        let columns: Vec<ArrayRef> = vec![
            Arc::new(StringArray::from_iter_values(faults.iter().map(|_| &self.place))),
            Arc::new(Int64Array::from_iter_values(lines.into_iter().map(|line| line as i64))),
            Arc::new(StringArray::from_iter(faults.iter().map(|(fault, _)| fault.column.as_ref()))),
            Arc::new(StringArray::from_iter_values(faults.iter().map(|(fault, _)| &fault.cause))),
            Arc::new(StringArray::from_iter_values(faults.iter().map(text))),
        ];
        Ok(RecordBatch::try_new(SCHEMA.clone(), columns)?)
    }
}
