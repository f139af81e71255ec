//! Writes batches into one file of CSV or JSON lines.

use std::fs::File;
use std::io::{BufWriter, Write};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::json::writer::LineDelimited;
use flate2::write::GzEncoder;

use super::Format;
use crate::Cause;

pub(super) struct TextEncoder {
    /// `None` for JSON lines.
    delimiter: Option<u8>,
    sink: Sink,
}

enum Sink {
    Plain(BufWriter<File>),
    Gzip(GzEncoder<File>),
}

impl Sink {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(writer) => writer,
            Self::Gzip(writer) => writer,
        }
    }
}

impl TextEncoder {
    /// `name` is the file's, in lower case.
    pub fn create(
        file: File,
        name: &str,
        format: Format,
        schema: &SchemaRef,
    ) -> Result<Self, Cause> {
        let mut sink = match name.ends_with(".gz") {
            true => Sink::Gzip(GzEncoder::new(file, flate2::Compression::default())),
            false => Sink::Plain(BufWriter::new(file)),
        };
        if format == Format::JsonLines {
            return Ok(Self { delimiter: None, sink });
        }
        let delimiter = if name.trim_end_matches(".gz").ends_with(".tsv") { b'\t' } else { b',' };
        write_csv(&mut sink, delimiter, &RecordBatch::new_empty(schema.clone()), true)?;
        Ok(Self { delimiter: Some(delimiter), sink })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<(), Cause> {
        if let Some(delimiter) = self.delimiter {
            return write_csv(&mut self.sink, delimiter, batch, false);
        }
        let builder = arrow::json::WriterBuilder::new().with_explicit_nulls(true);
        Ok(builder.build::<_, LineDelimited>(self.sink.writer()).write(batch)?)
    }

    pub fn finish(self) -> Result<(), Cause> {
        match self.sink {
            Sink::Plain(mut writer) => writer.flush()?,
            Sink::Gzip(mut writer) => writer.try_finish()?,
        }
        Ok(())
    }
}

fn write_csv(
    sink: &mut Sink,
    delimiter: u8,
    batch: &RecordBatch,
    header: bool,
) -> Result<(), Cause> {
    let builder = arrow::csv::WriterBuilder::new().with_delimiter(delimiter).with_header(header);
    Ok(builder.build(sink.writer()).write(batch)?)
}
