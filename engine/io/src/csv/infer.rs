//! Finds the type of each column from a sample.

use std::collections::HashMap;

use arrow::array::{Array, StringArray};
use arrow::datatypes::{DataType, TimeUnit};
use indexmap::IndexMap;

use super::Csv;
use super::column::Column;
use super::header::Head;
use super::values::{Style, has_form, is_missing, number};
use crate::storage::File;
use crate::{Cause, Result};

/// The sample runs on into later files until it has its size.
pub(super) fn columns<'a>(
    files: impl Iterator<Item = &'a File>,
    options: &Csv,
) -> Result<HashMap<String, Column>> {
    let (mut samples, mut missing) = (Vec::new(), options.sample_bytes.max(1));
    for file in files {
        let sample = Head::read(file, options, missing).and_then(|head| Ok((head.fields()?, head)));
        let (fields, head) = sample.map_err(|cause| file.cannot_read(cause))?;
        missing = missing.saturating_sub(head.bytes.len() as u64);
        samples.push((file, head, fields));
        if missing == 0 {
            break;
        }
    }
    let mut values = IndexMap::<_, Vec<&[u8]>>::new();
    for (_, head, fields) in &samples {
        for (at, name) in head.names.iter().enumerate() {
            let own = fields.iter().skip(at).step_by(head.names.len());
            values
                .entry(name)
                .or_default()
                .extend(own.map(|field| field.raw(&head.bytes).trim_ascii()));
        }
    }
    let column = |(name, values): (&String, _)| {
        let (file, head, _) = &samples[0];
        let column = guess(name, values, head.dialect.delimiter, options);
        Ok((name.clone(), column.map_err(|cause| file.cannot_read(cause))?))
    };
    values.into_iter().map(column).collect()
}

fn guess(
    name: &str,
    mut values: Vec<&[u8]>,
    delimiter: u8,
    options: &Csv,
) -> Result<Column, Cause> {
    let mut column = Column::text(name, options);
    values.retain(|value| !column.is_null(value) && !is_missing(value));
    let declared = options.types.get(name);
    column.is_guessed = declared.is_none();
    let style = match declared.is_none_or(DataType::is_numeric) {
        true => style_of(&column, &values, delimiter, options.decimal_comma)?,
        false => None,
    };
    column.style = style.unwrap_or(Style::Plain);
    column.data_type = match (declared, style) {
        (Some(declared), _) => declared.clone(),
        _ if values.is_empty() => DataType::Utf8,
        (None, Some(style)) if values.iter().all(|v| number::<i64>(v, style, true).is_some()) => {
            DataType::Int64
        }
        (None, Some(_)) => DataType::Float64,
        (None, None) => other_type(&values),
    };
    Ok(column)
}

/// `None` if the values are not numbers.
fn style_of(
    column: &Column,
    values: &[&[u8]],
    delimiter: u8,
    decimal_comma: Option<bool>,
) -> Result<Option<Style>, Cause> {
    let fits =
        |style| values.iter().all(|value| number::<f64>(value, style, column.is_guessed).is_some());
    if decimal_comma == Some(true) {
        return Ok(fits(Style::DecimalComma).then_some(Style::DecimalComma));
    }
    if fits(Style::Plain) {
        return Ok(Some(Style::Plain));
    }
    match (fits(Style::Grouped), decimal_comma.is_none() && fits(Style::DecimalComma)) {
        (true, false) => Ok(Some(Style::Grouped)),
        (false, true) if delimiter != b',' => Ok(Some(Style::DecimalComma)),
        (false, false) => Ok(None),
        // Between commas, "1,5" may as well be a list.
        _ => {
            let example = values.iter().find(|value| value.contains(&b',')).unwrap_or(&values[0]);
            let (name, example) = (&column.name, String::from_utf8_lossy(example));
            Err(format!(
                "column `{name}` has values like {example:?}, which can be read in several ways; use \
                 `decimal_comma(true)`, `decimal_comma(false)` or `dtype({name:?}, DataType::Utf8)`"
            )
            .into())
        }
    }
}

fn other_type(values: &[&[u8]]) -> DataType {
    let times = [TimeUnit::Microsecond, TimeUnit::Nanosecond].map(|unit| {
        [DataType::Timestamp(unit, None), DataType::Timestamp(unit, Some("+00:00".into()))]
    });
    let fits = |data_type: &DataType| {
        let texts = || {
            StringArray::from_iter_values(values.iter().map(|value| String::from_utf8_lossy(value)))
        };
        values.iter().all(|value| has_form(value, data_type))
            && arrow::compute::cast(&texts(), data_type).is_ok_and(|cast| cast.null_count() == 0)
    };
    let mut candidates =
        [DataType::Boolean, DataType::Date32].into_iter().chain(times.into_iter().flatten());
    candidates.find(fits).unwrap_or(DataType::Utf8)
}
