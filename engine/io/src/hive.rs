//! Columns whose values are in the names of folders, as in `year=2024/city=Oslo/part-0.parquet`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use arrow::datatypes::{DataType, Schema};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use shardframe_kernels::{cast, is_text, plain_type};

use crate::Cause;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A column's name, and a value of it for each of some rows or files.
pub(crate) type Column = (String, ArrayRef);

/// The values of such columns, as they are written.
pub(crate) type Key = Vec<Option<String>>;

/// The key of each row.
pub(crate) fn keys(columns: &[Column], rows: usize) -> Result<impl Iterator<Item = Key>, Cause> {
    const OPTIONS: FormatOptions = FormatOptions::new();
    let mut texts = Vec::new();
    for (_, values) in columns {
        texts.push((values.logical_nulls(), ArrayFormatter::try_new(values, &OPTIONS)?));
    }
    Ok((0..rows).map(move |row| {
        let values = texts.iter().map(|(nulls, text)| {
            let is_valid = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            is_valid.then(|| text.value(row).to_string())
        });
        values.collect()
    }))
}

/// The folder for a key, which `row` of `columns` has.
pub(crate) fn folder(columns: &[Column], row: usize, key: &Key) -> Result<PathBuf, Cause> {
    let mut folder = PathBuf::new();
    for ((name, values), text) in columns.iter().zip(key) {
        let text = text.as_deref().unwrap_or(NULL);
        let read_back = parse(&[text], values.data_type());
        // Arrow compares bits, in which the NaN of 0 / 0 differs from the one that it parses.
        let is_nan = values.data_type().is_floating() && text == "NaN";
        if !is_nan && !read_back.is_some_and(|read_back| *read_back == *values.slice(row, 1)) {
            return Err(format!(
                "the value {text} of `{name}`, which is {}, would not come back from a folder's \
                 name; partition on another column",
                values.data_type()
            )
            .into());
        }
        folder.push(format!("{}={}", escaped_name(name), utf8_percent_encode(text, ESCAPED)));
    }
    Ok(folder)
}

/// Polars and DuckDB do not decode a column's name, so no more of it is escaped than must be.
fn escaped_name(name: &str) -> String {
    let escape = |(at, c): (usize, char)| {
        // pyarrow would skip the folder.
        let hides = at == 0 && "._".contains(c);
        match hides || c.is_ascii_control() || "/\\=%:*?[]\"<>|".contains(c) {
            true => format!("%{:02X}", c as u32),
            false => c.to_string(),
        }
    };
    name.char_indices().map(escape).collect()
}

/// The names and values in the folders of a file.
pub(crate) fn pairs(file: &Path) -> impl Iterator<Item = [String; 2]> {
    file.parent().into_iter().flatten().filter_map(|folder| {
        let folder = folder.to_string_lossy();
        let (name, value) = folder.split_once('=')?;
        Some([name, value].map(|text| percent_decode_str(text).decode_utf8_lossy().into()))
    })
}

/// Each such column, with its value for each of `files`, in the type from `saved` if that fits.
pub(crate) fn columns<'a>(
    files: impl ExactSizeIterator<Item = &'a Path>,
    saved: Option<&Schema>,
) -> Vec<Column> {
    let (count, mut columns) = (files.len(), IndexMap::<String, Vec<String>>::new());
    for (file, path) in files.enumerate() {
        for [name, value] in pairs(path) {
            columns.entry(name).or_insert_with(|| vec![NULL.into(); count])[file] = value;
        }
    }
    let typed = |(name, texts): (String, Vec<String>)| {
        let texts = Vec::from_iter(texts.iter().map(String::as_str));
        let field = saved.and_then(|schema| schema.field_with_name(&name).ok());
        let values = field.and_then(|field| parse(&texts, plain_type(field.data_type())));
        (name, values.unwrap_or_else(|| infer(&texts)))
    };
    columns.into_iter().map(typed).collect()
}

/// As other writers spell null. In a column of text it may as well be the word.
fn may_mean_null(text: &str) -> bool {
    ["", "null", "none", "nan", "<na>"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

fn with_nulls(texts: &[&str], is_null: impl Fn(&str) -> bool) -> ArrayRef {
    let values = texts.iter().map(|&text| (text != NULL && !is_null(text)).then_some(text));
    Arc::new(StringArray::from_iter(values))
}

fn parse(texts: &[&str], data_type: &DataType) -> Option<ArrayRef> {
    let is_value = |text: &str| is_text(data_type) || (data_type.is_floating() && text == "NaN");
    let parsed = cast(&with_nulls(texts, |text| may_mean_null(text) && !is_value(text)), data_type);
    parsed.ok()
}

/// Integers only if they would be written the same way again, so `007` stays text.
fn infer(texts: &[&str]) -> ArrayRef {
    let mut values = texts.iter().filter(|&&text| text != NULL && !may_mean_null(text)).peekable();
    let is_integer = |text: &&str| text.parse::<i64>().is_ok_and(|n| n.to_string() == **text);
    let has_words = match values.peek() {
        Some(_) => values.clone().any(|text| !is_number_or_date(text)),
        None => texts.iter().any(|&text| text != NULL),
    };
    let texts = with_nulls(texts, |text| !has_words && may_mean_null(text));
    let integers = (!has_words && values.all(is_integer)).then(|| cast(&texts, &DataType::Int64));
    integers.and_then(Result::ok).unwrap_or(texts)
}

fn is_number_or_date(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_digit() || "+-.: TZ".contains(c))
        && text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit())
}
