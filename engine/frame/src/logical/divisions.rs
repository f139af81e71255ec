//! The index of a frame, and the values at which its partitions meet.

use std::ops::{Bound, Range};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, new_null_array};
use arrow::datatypes::Field;
use arrow::util::display::array_value_to_string;
use shardframe_graph::TaskError;
use shardframe_kernels::{SortKey, SortOrder, convert, plain_type};

use crate::{Error, Result};

/// A column by which all rows are sorted, with nulls last.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Index {
    pub column: usize,
    pub divisions: Arc<Divisions>,
}

/// One more key than there are partitions. A partition holds the keys from its own division up
/// to the next. The last one also holds the last division, which may repeat, and the nulls.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Divisions {
    #[serde(with = "shardframe_kernels::as_ipc")]
    pub values: ArrayRef,
    pub keys: Vec<SortKey>,
    pub order: Arc<SortOrder>,
    pub null: SortKey,
}

impl Divisions {
    /// Those of a frame that has no keys, which are two nulls. Others are made from these.
    pub fn empty(field: &Field) -> Result<Self> {
        let order = Arc::new(SortOrder::new([(field, false)]).map_err(Error::from_kernel)?);
        let values = new_null_array(plain_type(field.data_type()), 2);
        let keys = order.encode(std::slice::from_ref(&values)).map_err(Error::from_kernel)?;
        Ok(Self { null: keys[0].clone(), values, keys, order })
    }

    /// From the first key of each partition, in order, and the largest of all. A start that
    /// repeats begins no partition, and neither does null.
    pub fn of_starts(&self, mut keys: Vec<SortKey>, largest: Option<SortKey>) -> Result<Self> {
        keys.retain(|key| *key != self.null);
        keys.dedup();
        match largest.filter(|key| *key != self.null) {
            Some(largest) if keys.is_empty() => keys = vec![largest; 2],
            Some(largest) => keys.push(largest),
            None => keys = vec![self.null.clone(); 2],
        }
        let values = self.order.decode(&keys).map_err(Error::from_kernel)?.remove(0);
        Ok(Self { values, keys, order: self.order.clone(), null: self.null.clone() })
    }

    /// From keys that ascend, of which the last is the largest of all and begins no partition.
    pub fn of_keys(&self, mut keys: Vec<SortKey>) -> Result<Self> {
        let largest = keys.pop();
        keys.retain(|key| Some(key) != largest.as_ref());
        self.of_starts(keys, largest)
    }

    /// From values of the index's type, which are checked.
    pub fn of_values(&self, values: &ArrayRef) -> Result<Self> {
        let mut keys = self.encode(values)?;
        let largest = keys.pop();
        let ascend = keys.is_sorted_by(|a, b| a < b) && keys.last() <= largest.as_ref();
        if keys.is_empty() || values.null_count() > 0 || !ascend {
            return Err(Error::InvalidArgument(
                "divisions must be two or more values that ascend, of which only the last may repeat"
                    .to_owned(),
            ));
        }
        self.of_starts(keys, largest)
    }

    /// The same divisions for a column that has the same values in another type.
    pub fn for_field(&self, field: &Field) -> Result<Self> {
        let empty = Self::empty(field)?;
        let values = convert(&self.values, empty.values.data_type()).map_err(Error::from_kernel)?;
        Ok(Self { keys: empty.encode(&values)?, values, ..empty })
    }

    pub fn encode(&self, values: &ArrayRef) -> Result<Vec<SortKey>> {
        self.order.encode(std::slice::from_ref(values)).map_err(Error::from_kernel)
    }

    pub fn key_at(&self, column: &ArrayRef, row: usize) -> Result<SortKey> {
        Ok(self.encode(&column.slice(row, 1))?.remove(0))
    }

    pub fn partitions(&self) -> usize {
        self.keys.len() - 1
    }

    pub fn smallest(&self) -> &SortKey {
        &self.keys[0]
    }

    pub fn largest(&self) -> &SortKey {
        &self.keys[self.partitions()]
    }

    /// The first key of each partition but the first.
    pub fn borders(&self) -> &[SortKey] {
        &self.keys[1..self.partitions()]
    }

    /// The partition that a key belongs in, or the keys just below an excluded one.
    pub fn partition_of(&self, key: Bound<&SortKey>) -> usize {
        self.borders().partition_point(|border| match key {
            Bound::Included(key) => border <= key,
            Bound::Excluded(key) => border < key,
            Bound::Unbounded => true,
        })
    }

    /// The rows of a sorted column whose keys lie within `bounds`.
    pub fn rows_within(&self, column: &ArrayRef, bounds: &Bounds) -> Result<Range<usize>> {
        let rows_before = |key: &SortKey, or_equal: bool| {
            let (mut low, mut high) = (0, column.len());
            while low < high {
                let middle = low.midpoint(high);
                let found = self.key_at(column, middle)?;
                if found < *key || (or_equal && found == *key) {
                    low = middle + 1
                } else {
                    high = middle
                }
            }
            Ok::<_, Error>(low)
        };
        let start = match &bounds.0 {
            Bound::Included(key) => rows_before(key, false)?,
            Bound::Excluded(key) => rows_before(key, true)?,
            Bound::Unbounded => 0,
        };
        let end = match &bounds.1 {
            Bound::Included(key) => rows_before(key, true)?,
            Bound::Excluded(key) => rows_before(key, false)?,
            Bound::Unbounded => column.len(),
        };
        Ok(start..end.max(start))
    }

    /// Fails if a sorted column has a value outside the divisions.
    pub fn check_covers(&self, column: &ArrayRef) -> Result<(), TaskError> {
        let values = column.len() - column.logical_null_count();
        for row in [0, values.saturating_sub(1)].into_iter().filter(|_| values > 0) {
            let key = self.key_at(column, row)?;
            if key < *self.smallest() || key > *self.largest() {
                let (value, range) = (array_value_to_string(column, row)?, self.range_text());
                return Err(format!("the index has {value}, outside its divisions, {range}").into());
            }
        }
        Ok(())
    }

    pub fn text(&self, division: usize) -> String {
        array_value_to_string(&self.values, division).unwrap_or_default()
    }

    pub fn range_text(&self) -> String {
        format!("{} to {}", self.text(0), self.text(self.partitions()))
    }
}

/// The lower and the upper end of a range of keys.
pub(crate) type Bounds = (Bound<SortKey>, Bound<SortKey>);
