//! Functions of a string.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array, StringViewArray};
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use regex::Regex;
use shardframe_kernels::is_text;

use super::typing::Signature;
use super::{Expr, Term, Unary};

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(super) enum Text {
    Length,
    Lower,
    Upper,
    Strip,
    Contains(String),
    StartsWith(String),
    EndsWith(String),
    Matches(String),
    Extract(String, usize),
    Replace(String, String),
    Slice(isize, usize),
}

methods! {
    Text;
    /// The number of characters, as `Int64`.
    str_len() Text::Length;
    /// In lower case.
    lower() Text::Lower;
    /// In upper case.
    upper() Text::Upper;
    /// Without white space at either end.
    strip() Text::Strip;
    /// Whether it contains this text, which is not a pattern.
    contains(text: &str) Text::Contains(text.to_owned());
    /// Whether it starts with this text.
    starts_with(text: &str) Text::StartsWith(text.to_owned());
    /// Whether it ends with this text.
    ends_with(text: &str) Text::EndsWith(text.to_owned());
    /// Whether a regular expression matches anywhere in it.
    matches(pattern: &str) Text::Matches(pattern.to_owned());
    /// A group of the first match of a regular expression, or null. Group 0 is the whole match.
    extract(pattern: &str, group: usize) Text::Extract(pattern.to_owned(), group);
    /// With each occurrence of `from`, which is not a pattern, replaced.
    replace(from: &str, to: &str) Text::Replace(from.to_owned(), to.to_owned());
    /// Up to `length` characters from `start` on. A negative start counts from the end.
    str_slice(start: isize, length: usize) Text::Slice(start, length);
}

fn compile(pattern: &str) -> Result<Regex, ArrowError> {
    Regex::new(pattern).map_err(|error| ArrowError::InvalidArgumentError(error.to_string()))
}

impl Text {
    pub fn signature(&self, plain: &DataType) -> Option<Signature> {
        let output = match self {
            Self::Length => DataType::Int64,
            Self::Contains(_) | Self::StartsWith(_) | Self::EndsWith(_) | Self::Matches(_) => {
                DataType::Boolean
            }
            _ => plain.clone(),
        };
        is_text(plain).then(|| Signature::new(DataType::Utf8View, output))
    }

    pub fn check(&self) -> Result<(), ArrowError> {
        match self {
            Self::Matches(pattern) => compile(pattern).map(drop),
            Self::Extract(pattern, group) if *group >= compile(pattern)?.captures_len() => {
                Err(ArrowError::InvalidArgumentError(format!("`{pattern}` has no group {group}")))
            }
            _ => Ok(()),
        }
    }

    pub fn evaluate(&self, input: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        let texts = input.as_string_view();
        let test = |test: &dyn Fn(&str) -> bool| Arc::new(BooleanArray::from_unary(texts, test));
        Ok(match self {
            Self::Length => {
                Arc::new(Int64Array::from_unary(texts, |text| text.chars().count() as i64))
            }
            Self::Contains(part) => {
                let part = StringViewArray::new_scalar(part);
                Arc::new(arrow::compute::contains(texts, &part)?)
            }
            Self::StartsWith(part) => test(&|text| text.starts_with(part)),
            Self::EndsWith(part) => test(&|text| text.ends_with(part)),
            Self::Matches(pattern) => {
                let pattern = compile(pattern)?;
                test(&|text| pattern.is_match(text))
            }
            Self::Lower => map(texts, |text| Some(text.to_lowercase().into())),
            Self::Upper => map(texts, |text| Some(text.to_uppercase().into())),
            Self::Strip => map(texts, |text| Some(text.trim().into())),
            Self::Replace(from, to) => map(texts, |text| Some(text.replace(from, to).into())),
            Self::Extract(pattern, group) => {
                let pattern = compile(pattern)?;
                map(texts, |text| Some(pattern.captures(text)?.get(*group)?.as_str().into()))
            }
            Self::Slice(start, length) => map(texts, |text| {
                let from_end = || text.chars().count().saturating_sub(start.unsigned_abs());
                let start = usize::try_from(*start).unwrap_or_else(|_| from_end());
                Some(text.chars().skip(start).take(*length).collect())
            }),
        })
    }
}

fn map(texts: &StringViewArray, map: impl Fn(&str) -> Option<Cow<str>>) -> ArrayRef {
    Arc::new(texts.iter().map(|text| map(text?)).collect::<StringViewArray>())
}
