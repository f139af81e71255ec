//! Packs one key column of fixed width into its bits of a key, and unpacks it again.
//!
//! Every such column is read as unsigned integers of its own width. Subtracting the minimum
//! wraps, which makes signed and unsigned types one case.

use std::ops::{BitAnd, BitOrAssign, Not, Range, Shl};

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, UInt64Array, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::datatypes::{ArrowNativeTypeOp, DataType};

use crate::concat::dictionary_of;
use crate::nulls::{for_each_null, if_any};
use crate::prefetch::stream;
use crate::ranks::canonical_floats;
use crate::types::{cast, plain_type};
use crate::{Domain, Result};

/// An unsigned integer that keys are read from or packed into.
pub(super) trait Bits:
    ArrowNativeTypeOp
    + Into<u64>
    + BitAnd<Output = Self>
    + BitOrAssign
    + Not<Output = Self>
    + Shl<u32, Output = Self>
{
    fn truncate(bits: u64) -> Self;
}

macro_rules! impl_bits {
    ($($unsigned:ty),*) => {$(
        impl Bits for $unsigned {
            #[inline]
            fn truncate(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}
impl_bits!(u8, u16, u32, u64);

/// Some bits of one word of a key.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct Place {
    pub word: usize,
    pub shift: u32,
    pub mask: u64,
}

impl Place {
    #[inline]
    fn read(self, word: u64) -> u64 {
        (word >> self.shift) & self.mask
    }
}

#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct FixedColumn {
    /// The dictionary that all partitions share. The column's codes are then its values.
    #[serde(with = "crate::as_ipc")]
    pub categories: Option<ArrayRef>,
    pub min: u64,
    pub place: Place,
    /// Where a null leaves its mark, and the mark.
    pub null: Option<(Place, u64)>,
    /// A range that only statistics vouch for. A key outside it would pass for another.
    pub claimed: Option<(i128, i128)>,
}

impl FixedColumn {
    /// The column as primitive values that are equal exactly where their bits are.
    pub fn prepare(&self, array: &ArrayRef) -> Result<ArrayData> {
        if self.categories.is_some() {
            return Ok(array.as_any_dictionary().keys().to_data());
        }
        let plain = cast(array, plain_type(array.data_type()))?;
        self.claimed.map(|range| Domain::check(&plain, range)).transpose()?;
        Ok(canonical_floats(cast(&plain, stored_type(plain.data_type()))?).to_data())
    }

    /// Adds `rows` of a prepared column to `words`, in which its places are still zero.
    pub fn pack<W: Bits>(&self, column: &ArrayData, rows: Range<usize>, words: &mut [Vec<W>]) {
        let out = &mut words[self.place.word];
        match column.data_type().primitive_width() {
            Some(1) => self.pack_values(&column.buffer::<u8>(0)[rows.clone()], out),
            Some(2) => self.pack_values(&column.buffer::<u16>(0)[rows.clone()], out),
            Some(4) => self.pack_values(&column.buffer::<u32>(0)[rows.clone()], out),
            _ => self.pack_values(&column.buffer::<u64>(0)[rows.clone()], out),
        }
        if let (Some(nulls), Some((place, mark))) = (if_any(column.nulls()), self.null) {
            let others = !W::truncate(self.place.mask << self.place.shift);
            for_each_null(nulls, rows, |row| {
                let value = &mut words[self.place.word][row];
                *value = *value & others;
                words[place.word][row] |= W::truncate(mark << place.shift);
            });
        }
    }

    fn pack_values<V: Bits, W: Bits>(&self, values: &[V], out: &mut [W]) {
        // The mask keeps whatever lies under a null out of the other columns' bits.
        let (min, mask) = (V::truncate(self.min), V::truncate(self.place.mask));
        let shift = self.place.shift;
        stream(
            values,
            #[inline(always)]
            |first, values| {
                for (out, &value) in out[first..first + values.len()].iter_mut().zip(values) {
                    *out |= W::truncate((value.sub_wrapping(min) & mask).into()) << shift;
                }
            },
        );
    }

    pub fn unpack(&self, words: &[UInt64Array], data_type: &DataType) -> Result<ArrayRef> {
        let values = words[self.place.word].values();
        let nulls = self.null.and_then(|(place, mark)| {
            let marks = words[place.word].values();
            let valid =
                BooleanBuffer::collect_bool(marks.len(), |row| place.read(marks[row]) != mark);
            if_any(Some(&NullBuffer::new(valid))).cloned()
        });
        let stored = match self.categories {
            Some(_) => &DataType::Int32,
            None => stored_type(plain_type(data_type)),
        };
        let buffer = match stored.primitive_width() {
            Some(1) => self.unpack_values::<u8>(values, nulls.as_ref()),
            Some(2) => self.unpack_values::<u16>(values, nulls.as_ref()),
            Some(4) => self.unpack_values::<u32>(values, nulls.as_ref()),
            _ => self.unpack_values::<u64>(values, nulls.as_ref()),
        };
        let data = ArrayData::builder(stored.clone()).len(values.len()).add_buffer(buffer);
        let array = make_array(data.nulls(nulls).build()?);
        Ok(match &self.categories {
            Some(categories) => dictionary_of(&array, categories)?,
            None => cast(&cast(&array, plain_type(data_type))?, data_type)?,
        })
    }

    fn unpack_values<V: Bits>(&self, words: &[u64], nulls: Option<&NullBuffer>) -> Buffer {
        let (place, min) = (self.place, self.min);
        let mut values: Vec<V> =
            words.iter().map(|&word| V::truncate(place.read(word).wrapping_add(min))).collect();
        if let Some(nulls) = nulls {
            // The mark is not a valid dictionary code, and some readers look under nulls.
            for_each_null(nulls, 0..words.len(), |row| values[row] = V::ZERO);
        }
        Buffer::from_vec(values)
    }
}

/// Arrow keeps booleans as bits, which have no width in bytes.
fn stored_type(plain: &DataType) -> &DataType {
    if *plain == DataType::Boolean { &DataType::UInt8 } else { plain }
}
