//! Writes JSON lines.

use std::io::Write;
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, AsArray, Float64Array, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, FieldRef, Float64Type};
use arrow::error::ArrowError;
use arrow::json::WriterBuilder;
use arrow::json::writer::{
    Encoder, EncoderFactory, EncoderOptions, LineDelimited, NullableEncoder, make_encoder,
};

use crate::Cause;

pub(super) fn write(batch: &RecordBatch, sink: &mut dyn Write) -> Result<(), Cause> {
    let builder = WriterBuilder::new().with_explicit_nulls(true);
    let builder = builder.with_encoder_factory(Arc::new(NonFiniteFactory));
    Ok(builder.build::<_, LineDelimited>(sink).write(batch)?)
}

/// Writes NaN and the infinities as Python does. Arrow would write null, which is another value.
#[derive(Debug)]
struct NonFiniteFactory;

struct NonFiniteEncoder<'a> {
    values: Float64Array,
    finite: NullableEncoder<'a>,
}

impl EncoderFactory for NonFiniteFactory {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        _: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        static DEFAULTS: LazyLock<EncoderOptions> = LazyLock::new(Default::default);
        if !array.data_type().is_floating() {
            return Ok(None);
        }
        let values = cast(array, &DataType::Float64)?.as_primitive::<Float64Type>().clone();
        let encoder = NonFiniteEncoder { values, finite: make_encoder(field, array, &DEFAULTS)? };
        Ok(Some(NullableEncoder::new(Box::new(encoder), array.nulls().cloned())))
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
