//! Columns whose values are in the names of folders, as in `year=2024/city=Oslo/part-0.parquet`.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use arrow::datatypes::{DataType, Schema};
use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use shardframe_kernels::{cast, plain_type};

use crate::Cause;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub(crate) fn folder_name(column: &str, value: Option<&str>) -> String {
    let [column, value] =
        [column, value.unwrap_or(NULL)].map(|text| utf8_percent_encode(text, ESCAPED));
    // A name that starts with a dot would be hidden.
    format!("{}={value}", column.to_string().replace('.', "%2E"))
}

/// Each such column, with its value for each of `files`, in the type that `saved` gives, if any.
pub(crate) fn columns<'a>(
    files: impl ExactSizeIterator<Item = &'a Path>,
    saved: Option<&Schema>,
) -> Result<Vec<(String, ArrayRef)>, Cause> {
    let (count, mut columns) = (files.len(), IndexMap::<String, Vec<Option<String>>>::new());
    for (file, path) in files.enumerate() {
        for folder in path.parent().into_iter().flatten() {
            if let Some((name, value)) = folder.to_string_lossy().split_once('=') {
                let [name, value] =
                    [name, value].map(|text| percent_decode_str(text).decode_utf8_lossy());
                let values = columns.entry(name.into()).or_insert_with(|| vec![None; count]);
                values[file] = (value != NULL).then(|| value.into());
            }
        }
    }
    let typed = |(name, values): (String, Vec<Option<String>>)| {
        let field = saved.and_then(|schema| schema.field_with_name(&name).ok());
        let data_type =
            field.map_or_else(|| type_of(&values), |field| plain_type(field.data_type()).clone());
        let values: ArrayRef = Arc::new(StringArray::from(values));
        Ok((name, cast(&values, &data_type)?))
    };
    columns.into_iter().map(typed).collect()
}

/// Only integers that would be written the same way again, so `007` stays text.
fn type_of(values: &[Option<String>]) -> DataType {
    let is_integer =
        |text: &String| text.parse::<i64>().is_ok_and(|number| number.to_string() == *text);
    if values.iter().flatten().all(is_integer) { DataType::Int64 } else { DataType::Utf8 }
}
