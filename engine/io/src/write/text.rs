//! Writes batches into one file of CSV or JSON lines.

use std::fs::File;

use arrow::array::timezone::Tz;
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type, SchemaRef, TimeUnit};
use chrono::{DateTime, Offset, TimeZone};

use super::csv::CsvWriter;
use super::{Format, json};
use crate::Cause;
use crate::compression::{Compression, Compressor, strip_suffix};

/// What Arrow's formatter gives for a duration of over 292 million years.
pub(super) const INVALID_DURATION: &str = "<invalid>";

/// Since 1973, in seconds, every time zone has been whole minutes from UTC.
const WHOLE_MINUTES_SINCE: i64 = 94_694_400;

pub(super) struct TextEncoder {
    /// `None` for JSON lines.
    csv: Option<CsvWriter>,
    sink: Box<dyn Compressor>,
}

impl TextEncoder {
    /// `name` is the file's, in lower case.
    pub fn create(
        file: File,
        name: &str,
        format: Format,
        schema: &SchemaRef,
    ) -> Result<Self, Cause> {
        let sink = Compression::of_name(name)?.encoder(file)?;
        let delimiter = if strip_suffix(name).ends_with(".tsv") { b'\t' } else { b',' };
        let csv = (format == Format::Csv).then(|| CsvWriter::new(schema, delimiter)).transpose()?;
        Ok(Self { csv, sink })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<(), Cause> {
        let mut columns = Vec::new();
        for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            columns.push((field.name(), with_writable_offsets(column)?));
        }
        let batch = RecordBatch::try_from_iter(columns)?;
        match &mut self.csv {
            Some(csv) => csv.write(&batch, &mut self.sink),
            None => json::write(&batch, &mut self.sink),
        }
    }

    pub fn finish(mut self) -> Result<(), Cause> {
        if let Some(csv) = self.csv {
            csv.finish(&mut self.sink)?;
        }
        Ok(self.sink.close()?)
    }
}

/// ISO 8601 has no seconds in an offset, but old local times do. Such times are written in UTC.
fn with_writable_offsets(column: &ArrayRef) -> Result<ArrayRef, Cause> {
    let DataType::Timestamp(unit, Some(zone)) = column.data_type() else {
        return Ok(column.clone());
    };
    let zone: Tz = zone.parse()?;
    let per_second = match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    };
    let counts = cast(column, &DataType::Int64)?;
    let seconds =
        counts.as_primitive::<Int64Type>().iter().flatten().map(|n| n.div_euclid(per_second));
    let has_seconds = |second: i64| {
        DateTime::from_timestamp(second, 0).is_some_and(|time| {
            zone.offset_from_utc_datetime(&time.naive_utc()).fix().local_minus_utc() % 60 != 0
        })
    };
    if !seconds.filter(|&second| second < WHOLE_MINUTES_SINCE).any(has_seconds) {
        return Ok(column.clone());
    }
    Ok(cast(column, &DataType::Timestamp(*unit, Some("+00:00".into())))?)
}
