//! What is known of a column's values before any task runs.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{max, min, take};
use arrow::datatypes::{ArrowNumericType, DataType, Int32Type, Int64Type, UInt64Type};

use crate::concat::{dictionary_of, is_same_array};
use crate::keys::Dictionary;
use crate::types::{cast, is_bytes, number_type};
use crate::views::{from_views, to_views};
use crate::{Error, Result};

/// The values that a column can hold, in all of its partitions. A small domain makes a short key.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub enum Domain {
    /// Any value of its type.
    Unknown,
    /// Integers, or dates and times as Arrow stores them, within a range.
    Range {
        /// No value is smaller.
        min: i128,
        /// No value is larger.
        max: i128,
        /// Whether there may be a null.
        nulls: bool,
        /// Only a file's statistics say so, and whatever relies on it must check.
        is_claimed: bool,
    },
    /// Every partition has this dictionary, so equal codes mean equal values.
    Categories {
        /// Distinct, and none of them null.
        #[serde(with = "crate::as_ipc")]
        values: ArrayRef,
        /// Whether there may be a null.
        nulls: bool,
    },
}

impl Domain {
    /// Equal for domains that are the same, without reading any categories.
    pub fn identity(&self) -> Option<(i128, i128, bool)> {
        match self {
            Self::Unknown => None,
            Self::Range { min, max, nulls, .. } => Some((*min, *max, *nulls)),
            Self::Categories { values, nulls } => {
                Some((std::sync::Arc::as_ptr(values).addr() as i128, i128::MIN, *nulls))
            }
        }
    }

    /// The same values, and null too.
    pub fn or_null(&self) -> Self {
        match self.clone() {
            Self::Unknown => Self::Unknown,
            Self::Range { min, max, is_claimed, .. } => {
                Self::Range { min, max, nulls: true, is_claimed }
            }
            Self::Categories { values, .. } => Self::Categories { values, nulls: true },
        }
    }

    /// From the smallest and the largest integer or date of each block, if none is unknown.
    pub fn claimed(ends: &[ArrayRef; 2], nulls: bool) -> Option<Self> {
        let is_known = !ends[0].is_empty() && !has_nulls(ends);
        let Self::Range { min, max, .. } = range::<Int64Type>(ends).ok()? else { return None };
        is_known.then_some(Self::Range { min, max, nulls, is_claimed: true })
    }

    /// Fails if a value of `keys` lies outside a claimed range.
    pub(crate) fn check(keys: &ArrayRef, (least, most): (i128, i128)) -> Result<()> {
        match Self::settle(keys.data_type(), &mut [keys.clone()])? {
            Self::Range { min, max, .. }
                if keys.null_count() < keys.len() && (min < least || max > most) =>
            {
                Err(Error::WrongStatistics {
                    value: if min < least { min } else { max },
                    least,
                    most,
                })
            }
            _ => Ok(()),
        }
    }

    /// Finds the domain of a column's `chunks`, and gives dictionary chunks one dictionary.
    pub fn settle(data_type: &DataType, chunks: &mut [ArrayRef]) -> Result<Self> {
        match (data_type, number_type(data_type)) {
            (DataType::Dictionary(codes, values), _) if is_bytes(values) => {
                unify(chunks, codes, values)
            }
            (DataType::Dictionary(..), _) => Ok(Self::Unknown),
            (_, Some(DataType::Int32)) => range::<Int32Type>(chunks),
            (_, Some(DataType::Int64)) => range::<Int64Type>(chunks),
            (_, Some(DataType::UInt64)) => range::<UInt64Type>(chunks),
            _ => Ok(Self::Unknown),
        }
    }
}

fn has_nulls(chunks: &[ArrayRef]) -> bool {
    chunks.iter().any(|chunk| chunk.null_count() > 0)
}

fn range<T: ArrowNumericType<Native: Into<i128>>>(chunks: &[ArrayRef]) -> Result<Domain> {
    let mut ends: Vec<i128> = Vec::new();
    for chunk in chunks {
        let numbers = cast(chunk, &T::DATA_TYPE)?;
        let numbers = numbers.as_primitive::<T>();
        ends.extend(min(numbers).into_iter().chain(max(numbers)).map(Into::into));
    }
    Ok(Domain::Range {
        min: ends.iter().copied().min().unwrap_or(0),
        max: ends.iter().copied().max().unwrap_or(0),
        nulls: has_nulls(chunks),
        is_claimed: false,
    })
}

fn unify(chunks: &mut [ArrayRef], code_type: &DataType, value_type: &DataType) -> Result<Domain> {
    let mut dictionary = Dictionary::new()?;
    let mut recoded = Vec::with_capacity(chunks.len());
    // The latest dictionary, with the new code of each of its values unless none changes.
    let mut latest: Option<(&ArrayRef, Option<ArrayRef>)> = None;
    for chunk in chunks.iter() {
        let chunk = chunk.as_any_dictionary();
        let values = chunk.values();
        if !latest.as_ref().is_some_and(|(seen, _)| is_same_array(seen, values)) {
            let codes = dictionary.add(&to_views(values)?)?;
            let unchanged = codes.iter().eq((0..codes.len() as u32).map(Some));
            // The categories of all chunks together may be too many for narrow codes.
            let Ok(codes) = cast(&codes, code_type) else { return Ok(Domain::Unknown) };
            latest = Some((values, (!unchanged).then_some(codes)));
        }
        recoded.push(match &latest {
            Some((_, Some(codes))) => take(codes, chunk.keys(), None)?,
            _ => chunk.keys().slice(0, chunk.len()),
        });
    }
    let values = from_views(dictionary.finish()?, value_type)?;
    for (chunk, codes) in chunks.iter_mut().zip(recoded) {
        *chunk = dictionary_of(&codes, &values)?;
    }
    Ok(Domain::Categories { values, nulls: has_nulls(chunks) })
}
