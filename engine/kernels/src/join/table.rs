//! The built side of a join.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray};
use arrow::compute::{max, min};
use arrow::datatypes::{ArrowNumericType, DataType, Int32Type, Int64Type};
use shardframe_morsels::{self as morsels, MORSEL_ROWS};

use super::lists::Lists;
use super::ranks::Ranks;
use super::{JoinKeys, Matches};
use crate::keys::Grouper;
use crate::nulls::{for_each_null, if_any};
use crate::types::{cast, number_type};
use crate::{Error, Result};

/// An array indexed by key is no larger than a hash table up to this many slots a row.
const DENSE_SLOTS_PER_ROW: u64 = 8;

/// The same for ranks.
const RANKED_SLOTS_PER_ROW: u64 = 128;

/// An array this short is cheap to clear, however few rows there are.
const ALWAYS_DENSE_SLOTS: u64 = 1 << 12;

/// Finds the rows that have a key. Rows are numbered from 1, and 0 is none.
pub struct JoinTable {
    keys: Arc<JoinKeys>,
    slots: Slots,
    lists: Lists,
}

enum Slots {
    Dense { min: i64, span: u64 },
    Ranked { min: i64, span: u64, ranks: Ranks },
    Hashed(Grouper),
}

impl JoinTable {
    /// Indexes the rows of the key `columns`.
    pub fn new(keys: Arc<JoinKeys>, columns: &[ArrayRef]) -> Result<Self> {
        let rows = columns[0].len();
        if rows >= u32::MAX as usize {
            return Err(Error::TooManyRows);
        }
        let columns = keys.convert(columns)?;
        let (slots, mut of_rows, end) = match dense_range(&keys, &columns)? {
            Some((min, span)) => {
                let mut of_rows = vec![0; rows];
                let parts = of_rows.chunks_mut(MORSEL_ROWS).zip(morsels::ranges(rows));
                morsels::try_map(parts, |(slots, rows)| {
                    let key = columns[0].slice(rows.start, rows.len());
                    slots.copy_from_slice(&dense_slots(&key, min, span, |slot| slot as u32)?);
                    Ok::<_, Error>(())
                })?;
                if span <= (rows as u64 * DENSE_SLOTS_PER_ROW).max(ALWAYS_DENSE_SLOTS) {
                    (Slots::Dense { min, span }, of_rows, span as usize + 1)
                } else {
                    let (ranks, end) = Ranks::of(&of_rows, span as usize + 1);
                    morsels::map(of_rows.chunks_mut(MORSEL_ROWS), |slots| {
                        slots.iter_mut().for_each(|slot| *slot = ranks.rank(*slot as usize));
                    });
                    (Slots::Ranked { min, span, ranks }, of_rows, end)
                }
            }
            None => {
                let (grouper, of_rows) =
                    Grouper::of_all(keys.layout(), &keys.layout().pack(&columns)?)?;
                let end = grouper.end();
                (Slots::Hashed(grouper), of_rows, end)
            }
        };
        let table = Self { keys, slots, lists: Lists { first: Vec::new(), rows: Vec::new() } };
        table.clear_nulls(&columns, &mut of_rows);
        Ok(Self { lists: Lists::of(&of_rows, end)?, ..table })
    }

    /// Looks up each row of the key `columns`.
    pub fn probe(&self, columns: &[ArrayRef]) -> Result<Matches<'_>> {
        if columns[0].len() >= u32::MAX as usize {
            return Err(Error::TooManyRows);
        }
        let first = match (columns, columns[0].as_any_dictionary_opt()) {
            // Each category is looked up once.
            ([_], Some(key)) if key.values().len() < key.len() && !self.keys.nulls_equal => {
                let of_values = self.first_rows(std::slice::from_ref(key.values()))?;
                let codes = cast(key.keys(), &DataType::Int32)?;
                let codes = codes.as_primitive::<Int32Type>().values().iter();
                let mut first: Vec<_> =
                    codes.map(|&code| of_values.get(code as usize).map_or(0, |row| *row)).collect();
                self.clear_nulls(columns, &mut first);
                first
            }
            _ => self.first_rows(columns)?,
        };
        Ok(Matches { first, lists: &self.lists.rows })
    }

    fn first_rows(&self, columns: &[ArrayRef]) -> Result<Vec<u32>> {
        let (columns, first) = (self.keys.convert(columns)?, self.lists.first.as_slice());
        let mut rows = match &self.slots {
            Slots::Dense { min, span } => {
                dense_slots(&columns[0], *min, *span, |slot| first[slot])?
            }
            Slots::Ranked { min, span, ranks } => {
                dense_slots(&columns[0], *min, *span, |slot| first[ranks.rank(slot) as usize])?
            }
            Slots::Hashed(grouper) => {
                let mut rows = grouper.find(&self.keys.layout().pack(&columns)?);
                rows.iter_mut().for_each(|group| *group = first[*group as usize]);
                rows
            }
        };
        self.clear_nulls(&columns, &mut rows);
        Ok(rows)
    }

    fn clear_nulls(&self, columns: &[ArrayRef], rows: &mut [u32]) {
        if self.keys.nulls_equal && matches!(self.slots, Slots::Hashed(_)) {
            return;
        }
        for column in columns {
            if let Some(nulls) = if_any(column.logical_nulls().as_ref()) {
                for_each_null(nulls, 0..rows.len(), |row| rows[row] = 0);
            }
        }
    }
}

/// The smallest key and the number of slots from there on, if an array should serve.
fn dense_range(keys: &JoinKeys, columns: &[ArrayRef]) -> Result<Option<(i64, u64)>> {
    fn ends<T: ArrowNumericType<Native: Into<i64>>>(key: &ArrayRef) -> Result<Option<(i64, i64)>> {
        let key = cast(key, &T::DATA_TYPE)?;
        let key = key.as_primitive::<T>();
        let ends = morsels::map(morsels::ranges(key.len()), |rows| {
            let key = key.slice(rows.start, rows.len());
            min(&key).zip(max(&key)).map(|(min, max)| (min.into(), max.into()))
        });
        Ok(ends.into_iter().flatten().reduce(|a: (i64, i64), b| (a.0.min(b.0), a.1.max(b.1))))
    }
    let ends = match (columns, number_type(columns[0].data_type())) {
        ([key], _) if keys.nulls_equal && key.null_count() > 0 => None,
        ([key], Some(DataType::Int32)) => ends::<Int32Type>(key)?,
        ([key], Some(DataType::Int64)) => ends::<Int64Type>(key)?,
        _ => None,
    };
    let limit = (columns[0].len() as u64 * RANKED_SLOTS_PER_ROW).max(ALWAYS_DENSE_SLOTS);
    let fits = |&(min, max): &(i64, i64)| max.abs_diff(min) < limit.min(u64::from(u32::MAX) - 1);
    Ok(ends.filter(fits).map(|(min, max)| (min, max.abs_diff(min) + 1)))
}

/// What `read` makes of each key's slot.
fn dense_slots(
    key: &ArrayRef,
    min: i64,
    span: u64,
    read: impl Fn(usize) -> u32,
) -> Result<Vec<u32>> {
    let slot = |key: i64| {
        let distance = key.wrapping_sub(min).cast_unsigned();
        read(std::hint::select_unpredictable(distance < span, distance.wrapping_add(1), 0) as usize)
    };
    Ok(if number_type(key.data_type()) == Some(DataType::Int32) {
        let key = cast(key, &DataType::Int32)?;
        let key: &PrimitiveArray<Int32Type> = key.as_primitive();
        key.values().iter().map(|&key| slot(key.into())).collect()
    } else {
        let key = cast(key, &DataType::Int64)?;
        key.as_primitive::<Int64Type>().values().iter().map(|&key| slot(key)).collect()
    })
}
