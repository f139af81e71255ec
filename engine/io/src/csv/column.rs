//! Turns the fields of a column into an array.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, BooleanBufferBuilder, Float64Array, Int64Array, StringArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::DataType;
use arrow::util::display::array_value_to_string;
use shardframe_kernels::is_text;

use super::kind::{is_missing, is_number};
use super::records::{Field, Quotes};
use super::{Csv, short};
use crate::Cause;
use crate::parse::{Marks, Notation, Spelling, misfits, narrowed, shown};

/// Text of up to this length is copied as one fixed piece, which needs no call.
const SHORT_TEXT: usize = 16;

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(super) struct Column {
    pub name: String,
    #[serde(with = "shardframe_kernels::as_ipc")]
    pub data_type: DataType,
    notation: Notation,
    null_values: Vec<String>,
    /// If the decimal mark was guessed, the delimiter of the file that started the sample.
    pub sampled_delimiter: Option<u8>,
}

impl Column {
    pub fn new(name: &str, data_type: DataType, notation: Notation, options: &Csv) -> Self {
        Self {
            name: name.to_owned(),
            data_type,
            notation,
            null_values: options.null_values.clone(),
            sampled_delimiter: None,
        }
    }

    /// A file with another delimiter comes from another program, which may have other marks too.
    pub fn in_file_with(&self, delimiter: u8) -> Self {
        let mut column = self.clone();
        if self.sampled_delimiter.is_some_and(|sampled| sampled != delimiter) {
            column.notation.marks = Marks::Unknown;
        }
        column
    }

    /// Whether its files have decimal commas, or dates that do not start with the year.
    pub fn has_local_notation(&self) -> bool {
        self.notation.marks == Marks::Comma || self.notation.day_first.is_some()
    }

    fn is_null_value(&self, text: &[u8]) -> bool {
        self.null_values.iter().any(|null| null.as_bytes() == text)
    }

    /// Why `text` is not of the column's type, and what to do.
    fn misfit(&self, text: &[u8]) -> String {
        let Self { name, data_type, notation, .. } = self;
        let origin =
            if notation.is_guessed { "the start of the file suggests" } else { "its dtype says" };
        let dtype = |data_type: &str| format!("`dtype({name:?}, DataType::{data_type})`");
        let is_float =
            Notation { is_guessed: false, ..notation.clone() }.float::<f64>(text).is_some();
        let fix = match Spelling::of(text) {
            _ if !notation.is_guessed && notation.needs_zone(text, data_type) => {
                format!("a dtype with a zone, {}", dtype("Utf8"))
            }
            _ if notation.date_format.is_some() => "another `date_format`".to_owned(),
            Some(date) if data_type.is_temporal() && date.has_short_year => "`date_format`".into(),
            Some(date)
                if data_type.is_temporal() && date.exists() && notation.moment(text).is_none() =>
            {
                "`day_first` or `date_format`".to_owned()
            }
            _ if !data_type.is_numeric() || !is_number(text) => dtype("Utf8"),
            _ if !is_float && !notation.marks.fit(text) => {
                format!("`decimal_comma`, {}", dtype("Utf8"))
            }
            _ if is_float && data_type.is_integer() => dtype("Float64"),
            _ if is_float => format!("{} to round it, a decimal dtype", dtype("Float64")),
            _ => format!("a decimal dtype, {}", dtype("Utf8")),
        };
        let text = shown(text);
        format!(
            "{text} is not {data_type}, as {origin}; use {fix}, or `null_values` if it means null"
        )
    }
}

pub(super) struct Builder<'a> {
    column: &'a Column,
    /// Whether `""` is null, and not empty text.
    quotes_all: bool,
    values: Values,
    gaps: Gaps,
}

enum Values {
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    /// Text, or any other type, which is parsed at the end.
    Texts {
        bytes: Vec<u8>,
        ends: Vec<i32>,
    },
}

/// The rows that have no value.
#[derive(Default)]
struct Gaps {
    /// It ends at the last of them, so that a row with a value costs nothing.
    is_valid: Option<BooleanBufferBuilder>,
    /// Those whose text did not fit, each with the cause.
    misfits: Vec<(usize, String)>,
}

impl Gaps {
    fn add(&mut self, row: usize) {
        let is_valid = self.is_valid.get_or_insert_with(|| BooleanBufferBuilder::new(0));
        is_valid.append_n(row - is_valid.len(), true);
        is_valid.append(false);
    }

    fn nulls(&mut self, rows: usize) -> Option<NullBuffer> {
        let mut is_valid = self.is_valid.take()?;
        is_valid.append_n(rows - is_valid.len(), true);
        Some(is_valid.finish().into())
    }
}

impl<'a> Builder<'a> {
    pub fn new(column: &'a Column, quotes_all: bool) -> Self {
        let values = match &column.data_type {
            DataType::Float64 => Values::Floats(Vec::new()),
            narrow if narrow.is_integer() && *narrow != DataType::UInt64 => {
                Values::Integers(Vec::new())
            }
            _ => Values::Texts { bytes: Vec::new(), ends: vec![0] },
        };
        Self { column, quotes_all, values, gaps: Gaps::default() }
    }

    pub fn has_misfits(&self) -> bool {
        !self.gaps.misfits.is_empty()
    }

    /// Makes room for `times` as much as it has.
    pub fn reserve(&mut self, times: usize) {
        match &mut self.values {
            Values::Integers(values) => values.reserve(times * values.len()),
            Values::Floats(values) => values.reserve(times * values.len()),
            Values::Texts { bytes, ends } => {
                bytes.reserve(times * bytes.len());
                ends.reserve(times * ends.len());
            }
        }
    }

    pub fn extend(
        &mut self,
        text: &[u8],
        fields: impl Iterator<Item = Field>,
    ) -> Result<(), Cause> {
        let (column, gaps) = (self.column, &mut self.gaps);
        let (notation, has_null_values) = (&column.notation, !column.null_values.is_empty());
        match &mut self.values {
            Values::Integers(values) => {
                let short = |field| short::integer(text, field);
                numbers((column, text), fields, short, Notation::integer, values, gaps);
            }
            Values::Floats(values) => {
                let point = if notation.marks == Marks::Comma { b',' } else { b'.' };
                let is_known = notation.marks != Marks::Unknown;
                let short = |field| short::float(text, field, point).filter(|_| is_known);
                numbers((column, text), fields, short, Notation::float, values, gaps);
            }
            Values::Texts { bytes, ends } => {
                let stays_text = is_text(&column.data_type);
                let is_verbatim = stays_text && !has_null_values;
                for field in fields {
                    let len = field.end - field.start;
                    let is_short = is_verbatim && (1..=SHORT_TEXT).contains(&len);
                    match text[field.start..].first_chunk::<SHORT_TEXT>() {
                        Some(piece) if is_short && field.quotes != Quotes::Within => {
                            bytes.extend_from_slice(piece);
                            bytes.truncate(bytes.len() - SHORT_TEXT + len);
                        }
                        _ => {
                            let value = field.text(text);
                            let (value, is_null) = match stays_text {
                                true => {
                                    (&*value, len == 0 && (self.quotes_all || !field.is_quoted()))
                                }
                                false => (value.trim_ascii(), is_missing(value.trim_ascii())),
                            };
                            match is_null || column.is_null_value(value) {
                                true => gaps.add(ends.len() - 1),
                                false => bytes.extend_from_slice(value),
                            }
                        }
                    }
                    ends.push(bytes.len() as i32);
                }
                if i32::try_from(bytes.len()).is_err() {
                    let (name, fix) =
                        (&column.name, "unpack the file, or use a smaller `block_size`");
                    return Err(
                        format!("`{name}` has over 2 GiB of text in one partition; {fix}").into()
                    );
                }
            }
        }
        Ok(())
    }

    /// The array, and the rows that are null in it because they did not fit, each with the cause.
    pub fn finish(self, rows: usize) -> Result<(ArrayRef, Vec<(usize, String)>), Cause> {
        let Self { column, values, mut gaps, .. } = self;
        let (nulls, to) = (gaps.nulls(rows), &column.data_type);
        let (read, array): (ArrayRef, _) = match values {
            Values::Floats(values) => {
                return Ok((Arc::new(Float64Array::new(values.into(), nulls)), gaps.misfits));
            }
            Values::Integers(values) => {
                let integers: ArrayRef = Arc::new(Int64Array::new(values.into(), nulls));
                let array = narrowed(&integers, to);
                (integers, array)
            }
            Values::Texts { bytes, ends } => {
                let bytes = BinaryArray::new(OffsetBuffer::new(ends.into()), bytes.into(), nulls);
                let texts = to_strings(&bytes, &mut gaps.misfits);
                let array = column.notation.parse(&texts, to);
                (Arc::new(texts), array)
            }
        };
        let array = array.map_err(|error| format!("column `{}`: {error}", column.name))?;
        for row in misfits(&read, &array) {
            gaps.misfits.push((row, column.misfit(array_value_to_string(&read, row)?.as_bytes())));
        }
        Ok((array, gaps.misfits))
    }
}

fn to_strings(bytes: &BinaryArray, misfits: &mut Vec<(usize, String)>) -> StringArray {
    StringArray::try_from_binary(bytes.clone()).unwrap_or_else(|_| {
        let to_string = |(row, value)| {
            let cause = "it is not UTF-8; use `encoding(\"windows-1252\")` or the like";
            let value: Option<&[u8]> = value;
            str::from_utf8(value?).map_err(|_| misfits.push((row, cause.to_owned()))).ok()
        };
        bytes.iter().enumerate().map(to_string).collect()
    })
}

/// `short` reads most fields, and `full` the others.
#[inline(always)]
fn numbers<N: Default>(
    (column, text): (&Column, &[u8]),
    fields: impl Iterator<Item = Field>,
    short: impl Fn(Field) -> Option<N>,
    full: fn(&Notation, &[u8]) -> Option<N>,
    values: &mut Vec<N>,
    gaps: &mut Gaps,
) {
    let (first_row, has_null_values) = (values.len(), !column.null_values.is_empty());
    values.extend(fields.enumerate().map(|(at, field)| {
        let is_null = has_null_values && column.is_null_value(field.trimmed(text));
        match short(field) {
            Some(value) if !is_null => value,
            _ => other_number(column, field.trimmed(text), full, first_row + at, gaps),
        }
    }));
}

#[inline(never)]
fn other_number<N: Default>(
    column: &Column,
    text: &[u8],
    parse: fn(&Notation, &[u8]) -> Option<N>,
    row: usize,
    gaps: &mut Gaps,
) -> N {
    if !text.is_empty() && !column.is_null_value(text) {
        match parse(&column.notation, text) {
            Some(value) => return value,
            None if is_missing(text) => {}
            None => gaps.misfits.push((row, column.misfit(text))),
        }
    }
    gaps.add(row);
    N::default()
}
