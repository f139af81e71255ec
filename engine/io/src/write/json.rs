//! Writes JSON lines.

use std::io::Write;
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, AsArray, Float64Array, Int64Array, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::DataType::{self, Date32, Date64, Duration, Timestamp};
use arrow::datatypes::{FieldRef, Float64Type, Int64Type};
use arrow::error::ArrowError;
use arrow::json::WriterBuilder;
use arrow::json::writer::{
    Encoder, EncoderFactory, EncoderOptions, LineDelimited, NullableEncoder, make_encoder,
};
use arrow::util::display::{ArrayFormatter, FormatOptions};

use super::text::INVALID_DURATION;
use crate::Cause;
use crate::parse::COMPACT_DATE_LEN;

pub(super) fn write(batch: &RecordBatch, sink: &mut dyn Write) -> Result<(), Cause> {
    let builder = WriterBuilder::new().with_explicit_nulls(true);
    let builder = builder.with_encoder_factory(Arc::new(ExactFactory));
    Ok(builder.build::<_, LineDelimited>(sink).write(batch)?)
}

/// Has encoders for the values that Arrow's own would lose.
#[derive(Debug)]
struct ExactFactory;

/// Writes a time beyond the calendar as a count of its units. Arrow would write an error's text.
struct TimeEncoder<'a> {
    formatter: ArrayFormatter<'a>,
    counts: Int64Array,
    text: String,
}

/// Writes NaN and the infinities as Python does. Arrow would write null, which is another value.
struct NonFiniteEncoder<'a> {
    values: Float64Array,
    finite: NullableEncoder<'a>,
}

impl EncoderFactory for ExactFactory {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        _: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        static DEFAULTS: LazyLock<EncoderOptions> = LazyLock::new(Default::default);
        if let Date32 | Date64 | Timestamp(..) | Duration(_) = array.data_type() {
            let encoder = TimeEncoder {
                formatter: ArrayFormatter::try_new(array, &FormatOptions::new())?,
                counts: cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().clone(),
                text: String::new(),
            };
            return Ok(Some(NullableEncoder::new(Box::new(encoder), array.nulls().cloned())));
        }
        if !array.data_type().is_floating() {
            return Ok(None);
        }
        let values = cast(array, &DataType::Float64)?.as_primitive::<Float64Type>().clone();
        let encoder = NonFiniteEncoder { values, finite: make_encoder(field, array, &DEFAULTS)? };
        Ok(Some(NullableEncoder::new(Box::new(encoder), array.nulls().cloned())))
    }
}

impl Encoder for TimeEncoder<'_> {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        self.text.clear();
        if self.formatter.value(row).write(&mut self.text).is_err() || self.text == INVALID_DURATION
        {
            let count = self.counts.value(row).to_string();
            // Without it, 99991231 would be read as a year, a month and a day.
            let fraction = if count.len() == COMPACT_DATE_LEN { ".0" } else { "" };
            return out.extend(count.bytes().chain(fraction.bytes()));
        }
        out.push(b'"');
        out.extend_from_slice(self.text.as_bytes());
        out.push(b'"');
    }
}

impl Encoder for NonFiniteEncoder<'_> {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        match self.values.value(row) {
            f64::INFINITY => out.extend_from_slice(b"Infinity"),
            f64::NEG_INFINITY => out.extend_from_slice(b"-Infinity"),
            value if value.is_nan() => out.extend_from_slice(b"NaN"),
            _ => self.finite.encode(row, out),
        }
    }
}
