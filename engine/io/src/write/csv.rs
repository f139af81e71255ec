//! Writes CSV that reads back the same.
//!
//! Null is an empty field. Text has quotes wherever it could be taken for anything else, so empty
//! text is `""`, and the text 12 is `"12"`. The number 1,200 has quotes too, so a column with such
//! text has them around its name as well.

use std::io::Write;
use std::ops::Range;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::{DataType, Schema};
use arrow::util::display::{ArrayFormatter, FormatOptions, array_value_to_string};
use shardframe_kernels::{cast, plain_type};

use super::text::INVALID_DURATION;
use crate::Cause;
use crate::csv::{is_number_with_comma, needs_quotes};
use crate::parse::is_ambiguous;

const BUFFER_BYTES: usize = 1 << 16;

/// The rows that end within so many bytes decide which names have quotes. A reader looks further.
const DECIDING_BYTES: usize = 1 << 15;

pub(super) struct CsvWriter {
    /// Where the names are in the buffer that have no quotes so far, until the first rows are in.
    bare_names: Vec<Option<Range<usize>>>,
    delimiter: u8,
    /// What is not yet written. The last row's line break comes with the next row.
    buffer: Vec<u8>,
    /// Whether a reader can tell by now that the point is the decimal mark.
    is_point_shown: bool,
    /// How many of the latest rows had only nulls.
    empty_rows: usize,
}

impl CsvWriter {
    pub fn new(schema: &Schema, delimiter: u8) -> Result<Self, Cause> {
        let (mut buffer, mut bare_names) = (Vec::new(), Vec::new());
        for (at, field) in schema.fields().iter().enumerate() {
            let (name, data_type) = (field.name(), field.data_type());
            if data_type.is_nested() {
                let fix = "use JSON lines or Parquet";
                return Err(format!("`{name}` is {data_type}, which CSV cannot hold; {fix}").into());
            }
            if at > 0 {
                buffer.push(delimiter);
            }
            let start = buffer.len();
            push_text(&mut buffer, name.as_bytes(), "");
            bare_names.push((buffer[start] != b'"').then_some(start..buffer.len()));
        }
        Ok(Self { bare_names, delimiter, buffer, is_point_shown: delimiter == b',', empty_rows: 0 })
    }

    pub fn write(&mut self, batch: &RecordBatch, sink: &mut dyn Write) -> Result<(), Cause> {
        let (options, mut columns) = (FormatOptions::new(), Vec::new());
        for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            let formatter = ArrayFormatter::try_new(array, &options)?;
            columns.push((field, array.logical_nulls(), formatter));
        }
        let (mut value, mut in_doubt) = (String::new(), Vec::new());
        for row in 0..batch.num_rows() {
            let start = self.buffer.len();
            for (at, (field, nulls, formatter)) in columns.iter().enumerate() {
                self.buffer.push(if at == 0 { b'\n' } else { self.delimiter });
                if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                    value.clear();
                    let formatted = formatter.value(row).write(&mut value);
                    formatted.map_err(|error| format!("column `{}`: {error}", field.name()))?;
                    if value == INVALID_DURATION && plain_type(field.data_type()).is_temporal() {
                        // The reader takes a count of the type's units too.
                        let count = cast(&batch.column(at).slice(row, 1), &DataType::Int64)?;
                        value = array_value_to_string(&count, 0)?;
                    }
                    self.push_value(value.as_bytes(), field.data_type(), field.name());
                    let is_deciding = !self.bare_names.is_empty();
                    if is_deciding && is_number_with_comma(value.as_bytes(), field.name()) {
                        in_doubt.push(at);
                    }
                }
            }
            let is_empty = columns.len() > 1 && self.buffer.len() - start == columns.len();
            self.empty_rows = if is_empty { self.empty_rows + 1 } else { 0 };
            if self.buffer.len() >= DECIDING_BYTES {
                self.bare_names.clear();
            }
            while let Some(at) = in_doubt.pop() {
                self.quote_name(at);
            }
            if self.buffer.len() >= BUFFER_BYTES {
                sink.write_all(&self.buffer)?;
                self.buffer.clear();
            }
        }
        Ok(())
    }

    fn quote_name(&mut self, at: usize) {
        let Some(name) = self.bare_names.get_mut(at).and_then(Option::take) else { return };
        self.buffer.insert(name.end, b'"');
        self.buffer.insert(name.start, b'"');
        for later in self.bare_names[at..].iter_mut().flatten() {
            *later = later.start + 2..later.end + 2;
        }
    }

    fn push_value(&mut self, value: &[u8], data_type: &DataType, column: &str) {
        let is_interval = matches!(data_type, DataType::Interval(_));
        if !(data_type.is_primitive() || *data_type == DataType::Boolean) || is_interval {
            return push_text(&mut self.buffer, value, column);
        }
        self.buffer.extend_from_slice(value);
        // Between tabs, `1.234` may be a thousand. One `1.2340` settles it for the file.
        if !self.is_point_shown && data_type.is_numeric() && value.contains(&b'.') {
            if is_ambiguous(value) {
                self.buffer.push(b'0');
            }
            self.is_point_shown = true;
        }
    }

    pub fn finish(mut self, sink: &mut dyn Write) -> Result<(), Cause> {
        // Empty rows that end in a line break would look like a spreadsheet's leftovers.
        if self.empty_rows < 2 {
            self.buffer.push(b'\n');
        }
        Ok(sink.write_all(&self.buffer)?)
    }
}

fn push_text(buffer: &mut Vec<u8>, text: &[u8], column: &str) {
    if !needs_quotes(text, column) {
        return buffer.extend_from_slice(text);
    }
    buffer.push(b'"');
    for &byte in text {
        if byte == b'"' {
            buffer.push(byte);
        }
        buffer.push(byte);
    }
    buffer.push(b'"');
}
