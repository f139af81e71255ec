//! Gives a column of text a dictionary that is known beforehand.

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::datatypes::DataType;

use crate::concat::{dictionary_of, is_same_array};
use crate::gather::gather;
use crate::keys::Dictionary;
use crate::types::cast;
use crate::views::to_views;
use crate::{Error, Result};

/// The type that columns of text are given when they become categorical.
pub fn categorical() -> DataType {
    DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8))
}

/// The same values as codes into `categories`, which are distinct and not null.
pub fn recode(column: &ArrayRef, categories: &ArrayRef, code_type: &DataType) -> Result<ArrayRef> {
    let dictionary = column.as_any_dictionary_opt();
    let codes = match dictionary {
        Some(own) if is_same_array(own.values(), categories) || own.values() == categories => {
            own.keys().slice(0, own.len())
        }
        Some(own) => {
            let own_codes = cast(own.keys(), &DataType::UInt32)?;
            gather(&codes_of(own.values(), categories)?, own_codes.as_primitive())?
        }
        None => std::sync::Arc::new(codes_of(column, categories)?),
    };
    if codes.null_count() > column.logical_null_count() {
        let (texts, known) = (to_views(column)?, codes.nulls());
        let is_stray = |&row: &usize| texts.is_valid(row) && known.is_some_and(|k| k.is_null(row));
        let stray = (0..texts.len()).find(is_stray).map(|row| texts.value(row)).unwrap_or_default();
        return Err(Error::UnknownCategory(String::from_utf8_lossy(stray).into_owned()));
    }
    Ok(dictionary_of(&cast(&codes, code_type)?, categories)?)
}

/// Null for a value that is not among the categories.
fn codes_of(values: &ArrayRef, categories: &ArrayRef) -> Result<UInt32Array> {
    if values.is_empty() {
        return Ok(UInt32Array::new_null(0));
    }
    let mut dictionary = Dictionary::new()?;
    dictionary.add(&to_views(categories)?)?;
    Ok(dictionary.find(&to_views(values)?))
}
