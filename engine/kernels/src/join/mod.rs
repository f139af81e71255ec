//! Joins by equal keys: one side is built into a table, and the other probes it.
//!
//! ```text
//! probe key --> slot --> first[slot] --> lists: 0 row row row 0 row 0
//! ```
//!
//! A key's slot is its distance from the smallest key if the keys are dense integers, its rank if
//! they have wider gaps, and its group in a hash table otherwise. Rows with equal keys form a list in their own order. With
//! unique keys there are no lists, and if no probing row is dropped, its columns are not copied.

mod lists;
mod pairs;
mod ranks;
mod table;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field};

pub use pairs::{Matches, Pairs};
pub use table::JoinTable;

use crate::convert::convert_key;
use crate::keys::{KeyLayout, PackedKeys};
use crate::types::{is_bytes, plain};
use crate::{Domain, Result};

/// The types in which both sides' keys are compared.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct JoinKeys {
    #[serde(with = "crate::as_ipc")]
    types: Vec<DataType>,
    nulls_equal: bool,
    /// Has a code for null.
    nullable: KeyLayout,
    /// Has none, which for a 64-bit key halves its width.
    non_null: KeyLayout,
}

impl JoinKeys {
    /// `fields` have plain types. Unless `nulls_equal`, a key with a null matches nothing.
    pub fn new(fields: &[Field], nulls_equal: bool) -> Result<Self> {
        let layout = |nullable| {
            let fields = fields.iter().map(|field| field.clone().with_nullable(nullable));
            KeyLayout::new(fields.collect::<Vec<_>>().iter().map(|field| (field, &Domain::Unknown)))
        };
        let types = fields.iter().map(|field| field.data_type().clone()).collect();
        Ok(Self { types, nulls_equal, nullable: layout(true)?, non_null: layout(false)? })
    }

    /// Equal keys of either side are packed alike.
    pub fn pack(&self, keys: &[ArrayRef]) -> Result<PackedKeys> {
        self.nullable.pack(&self.convert(keys)?)
    }

    fn layout(&self) -> &KeyLayout {
        if self.nulls_equal { &self.nullable } else { &self.non_null }
    }

    fn convert(&self, keys: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        let convert = |(key, to): (&ArrayRef, &DataType)| {
            Ok(if is_bytes(to) { key.clone() } else { convert_key(&plain(key)?, to)? })
        };
        keys.iter().zip(&self.types).map(convert).collect()
    }
}
