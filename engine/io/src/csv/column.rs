//! Turns the fields of a column into an array.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BinaryArray, Float64Array, Int64Array, NullBufferBuilder, StringArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::DataType;
use arrow::util::display::array_value_to_string;
use shardframe_kernels::is_text;

use super::records::Field;
use super::values::{Number, Style, has_form, is_missing, number};
use super::{Csv, Fault};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(super) struct Column {
    pub name: String,
    #[serde(with = "shardframe_kernels::as_ipc")]
    pub data_type: DataType,
    pub style: Style,
    /// The type comes from the sample, so a value must be one that would have suggested it.
    pub is_guessed: bool,
    null_values: Arc<[String]>,
}

impl Column {
    pub fn text(name: &str, options: &Csv) -> Self {
        let (name, null_values) = (name.to_owned(), options.null_values.as_slice().into());
        Self { name, data_type: DataType::Utf8, style: Style::Plain, is_guessed: true, null_values }
    }

    #[inline]
    pub fn is_null(&self, text: &[u8]) -> bool {
        text.is_empty() || self.null_values.iter().any(|null| null.as_bytes() == text)
    }

    fn misfit(&self, position: usize, text: &[u8]) -> Fault {
        let Self { name, data_type, .. } = self;
        let wider = match data_type {
            DataType::Int64 if number::<f64>(text, self.style, true).is_some() => "Float64",
            _ => "Utf8",
        };
        let text: String = String::from_utf8_lossy(text).chars().take(60).collect();
        let origin =
            if self.is_guessed { "the start of the file suggests" } else { "its dtype says" };
        let message = format!(
            ", column `{name}`: {text:?} is not {data_type}, as {origin}; use \
             `dtype({name:?}, DataType::{wider})`, or `null_values` if it means null"
        );
        Fault { position, message }
    }
}

pub(super) struct Builder<'a> {
    column: &'a Column,
    values: Values,
    valid: NullBufferBuilder,
}

enum Values {
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    /// Text, or any other type, which is cast from text at the end.
    Texts {
        bytes: Vec<u8>,
        ends: Vec<i32>,
    },
}

impl<'a> Builder<'a> {
    pub fn new(column: &'a Column) -> Self {
        let values = match &column.data_type {
            DataType::Float64 | DataType::Float32 => Values::Floats(Vec::new()),
            narrow if narrow.is_integer() && *narrow != DataType::UInt64 => {
                Values::Integers(Vec::new())
            }
            _ => Values::Texts { bytes: Vec::new(), ends: vec![0] },
        };
        Self { column, values, valid: NullBufferBuilder::new(0) }
    }

    pub fn extend<'f>(
        &mut self,
        text: &[u8],
        fields: impl Iterator<Item = &'f Field>,
    ) -> Result<(), Fault> {
        let (column, valid) = (self.column, &mut self.valid);
        let (bytes, ends) = match &mut self.values {
            Values::Integers(values) => return numbers(column, text, fields, values, valid),
            Values::Floats(values) => return numbers(column, text, fields, values, valid),
            Values::Texts { bytes, ends } => (bytes, ends),
        };
        let stays_text = is_text(&column.data_type);
        for field in fields {
            let value = field.text(text);
            let value = if stays_text { &value } else { value.trim_ascii() };
            let is_null = column.is_null(value) || (!stays_text && is_missing(value));
            if !is_null {
                if !stays_text && column.is_guessed && !has_form(value, &column.data_type) {
                    return Err(column.misfit(field.start, value));
                }
                bytes.extend_from_slice(value);
            }
            valid.append(!is_null);
            ends.push(bytes.len().try_into().map_err(|_| {
                let message = " brings one partition's text over 2 GiB; unpack the file, or use a smaller `block_size`";
                Fault { position: field.start, message: message.to_owned() }
            })?);
        }
        Ok(())
    }

    /// `starts` has the position of each row.
    pub fn finish(mut self, starts: &[usize]) -> Result<ArrayRef, Fault> {
        let (column, nulls) = (self.column, self.valid.finish());
        let read: ArrayRef = match self.values {
            Values::Integers(values) => Arc::new(Int64Array::new(values.into(), nulls)),
            Values::Floats(values) => Arc::new(Float64Array::new(values.into(), nulls)),
            Values::Texts { bytes, ends } => {
                let bytes = BinaryArray::new(OffsetBuffer::new(ends.into()), bytes.into(), nulls);
                Arc::new(StringArray::try_from_binary(bytes.clone()).map_err(|_| {
                    let row = (0..bytes.len()).find(|&row| str::from_utf8(bytes.value(row)).is_err());
                    let name = &column.name;
                    let message = format!(", column `{name}`, is not UTF-8; use `encoding(\"windows-1252\")` or the like");
                    Fault { position: starts[row.unwrap_or(0)], message }
                })?)
            }
        };
        let cast = arrow::compute::cast(&read, &column.data_type).map_err(|error| Fault {
            position: 0,
            message: format!(" on, column `{}`: {error}", column.name),
        })?;
        let lost = cast.logical_nulls().filter(|nulls| nulls.null_count() > read.null_count());
        match lost
            .and_then(|nulls| (0..read.len()).find(|&row| nulls.is_null(row) && read.is_valid(row)))
        {
            Some(row) => Err(column.misfit(
                starts[row],
                array_value_to_string(&read, row).unwrap_or_default().as_bytes(),
            )),
            None => Ok(cast),
        }
    }
}

fn numbers<'f, N: Number>(
    column: &Column,
    text: &[u8],
    fields: impl Iterator<Item = &'f Field>,
    values: &mut Vec<N>,
    valid: &mut NullBufferBuilder,
) -> Result<(), Fault> {
    for field in fields {
        let text = field.raw(text).trim_ascii();
        let value =
            if column.is_null(text) { None } else { number(text, column.style, column.is_guessed) };
        if value.is_none() && !column.is_null(text) && !is_missing(text) {
            return Err(column.misfit(field.start, text));
        }
        valid.append(value.is_some());
        values.push(value.unwrap_or_default());
    }
    Ok(())
}
