//! Lists and structs.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Int64Array, ListBuilder, StringViewBuilder, UInt64Array,
};
use arrow::compute::{is_null, nullif, take};
use arrow::datatypes::{DataType, FieldRef};
use arrow::error::ArrowError;
use shardframe_kernels::is_text;

use super::typing::Signature;
use super::{Expr, Term, Unary};

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(super) enum Nested {
    Split(String),
    ListLength,
    ListGet(i64),
    Field(String),
}

methods! {
    Nested;
    /// The list of the parts between each `separator`, which is not a pattern. An empty one gives the characters.
    split(separator: &str) Nested::Split(separator.to_owned());
    /// The number of a list's elements, as `Int64`.
    list_len() Nested::ListLength;
    /// A list's element, counted from 0, or from the end if `index` is negative. Null past either end.
    list_get(index: i64) Nested::ListGet(index);
}

impl Expr {
    /// A struct's field, under that name.
    pub fn field(self, name: &str) -> Self {
        self.then(Term::Unary(Unary::Nested(Nested::Field(name.to_owned())))).alias(name)
    }
}

/// The elements of any kind of list.
pub(crate) fn item_of(list: &DataType) -> Option<&FieldRef> {
    match list {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            Some(item)
        }
        _ => None,
    }
}

impl Nested {
    /// What it takes, for a message.
    pub fn operand(&self) -> &'static str {
        match self {
            Self::Split(_) => "text",
            Self::ListLength | Self::ListGet(_) => "a list",
            Self::Field(_) => "a struct with that field",
        }
    }

    pub fn signature(&self, plain: &DataType) -> Option<Signature> {
        let list = || Some(DataType::LargeList(item_of(plain)?.clone()));
        Some(match (self, plain) {
            (Self::Split(_), _) if is_text(plain) => {
                Signature::new(DataType::Utf8View, DataType::new_list(DataType::Utf8View, true))
            }
            (Self::ListLength, _) => Signature::new(list()?, DataType::Int64),
            (Self::ListGet(_), _) => Signature::new(list()?, item_of(plain)?.data_type().clone()),
            (Self::Field(name), DataType::Struct(fields)) => {
                Signature::new(plain.clone(), fields.find(name)?.1.data_type().clone())
            }
            _ => return None,
        })
    }

    pub fn evaluate(&self, input: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        match self {
            Self::Split(separator) => {
                let mut lists = ListBuilder::new(StringViewBuilder::new());
                for text in input.as_string_view() {
                    let parts = text.map(|text| text.split(separator.as_str()));
                    let is_part = |part: &&str| !(separator.is_empty() && part.is_empty());
                    lists.append_option(parts.map(|parts| parts.filter(is_part).map(Some)));
                }
                Ok(Arc::new(lists.finish()))
            }
            Self::ListLength => {
                let lengths =
                    input.as_list::<i64>().offsets().lengths().map(|length| length as i64);
                Ok(Arc::new(Int64Array::new(lengths.collect(), input.nulls().cloned())))
            }
            Self::ListGet(index) => {
                let lists = input.as_list::<i64>();
                let position = |(row, ends): (usize, &[i64])| {
                    let at = ends[usize::from(*index < 0)].checked_add(*index)?;
                    (lists.is_valid(row) && (ends[0]..ends[1]).contains(&at)).then_some(at as u64)
                };
                let positions: UInt64Array =
                    lists.offsets().windows(2).enumerate().map(position).collect();
                take(lists.values(), &positions, None)
            }
            Self::Field(name) => {
                let field = input.as_struct().column_by_name(name).expect("it was checked");
                // What lies under a null struct may be anything.
                if input.null_count() == 0 {
                    Ok(field.clone())
                } else {
                    nullif(field, &is_null(input)?)
                }
            }
        }
    }
}
