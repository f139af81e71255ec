//! What is known of a step's result before anything runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::datatypes::{DataType, Schema, SchemaRef};
use shardframe_kernels::{Domain, KeyLayout};

use super::Index;
use crate::{Error, Result};

/// Enough to balance the cores of a large machine, and few enough that a small result is not all
/// overhead.
const SHUFFLED_PARTITIONS: usize = 64;

/// There are more if each would have more rows than this, which a worker could not hold.
const SHUFFLED_PARTITION_ROWS: u64 = 1 << 20;

/// A guess at a string or a list, with its offset.
const VARIABLE_WIDTH: usize = 32;

/// When a large result of a shuffle gets more partitions than usual.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Split {
    /// Only if its rows have been counted.
    ByCount,
    /// Also if they are only guessed.
    ByGuess,
}

#[derive(Clone)]
pub(crate) struct Properties {
    pub schema: SchemaRef,
    pub partitions: usize,
    pub domains: Arc<[Domain]>,
    /// A guess that errs high, and that no rewrite changes, since partitions follow from it.
    pub rows: u64,
    pub index: Option<Index>,
    /// Equal for frames that have the same rows in the same partitions, whatever their columns.
    pub row_identity: u64,
    /// The rows of each partition, with the `row_identity` that they hold for.
    pub lengths: Option<(u64, Arc<[usize]>)>,
}

impl Properties {
    /// Of new rows, of which nothing more is known.
    pub fn new(schema: SchemaRef, partitions: usize, rows: u64) -> Self {
        static IDENTITIES: AtomicU64 = AtomicU64::new(0);
        let domains = schema.fields().iter().map(|_| Domain::Unknown).collect();
        let row_identity = IDENTITIES.fetch_add(1, Ordering::Relaxed);
        Self { schema, partitions, domains, rows, index: None, row_identity, lengths: None }
    }

    pub fn with_lengths(self, lengths: Arc<[usize]>) -> Self {
        Self { lengths: Some((self.row_identity, lengths)), ..self }
    }

    /// The number of rows in each partition, if that is known.
    pub fn lengths(&self) -> Option<&[usize]> {
        let (identity, lengths) = self.lengths.as_ref()?;
        (*identity == self.row_identity).then_some(lengths)
    }

    /// Of some of the same rows, in another arrangement.
    pub fn rearranged(&self, partitions: usize, index: Option<Index>) -> Self {
        let domains = self.domains.clone();
        Self { domains, index, ..Self::new(self.schema.clone(), partitions, self.rows) }
    }

    pub fn width(&self) -> usize {
        self.schema.fields().len()
    }

    pub fn key_layout(&self, keys: &[usize]) -> Result<Arc<KeyLayout>> {
        let keys = keys.iter().map(|&key| (self.schema.field(key), &self.domains[key]));
        Ok(Arc::new(KeyLayout::new(keys).map_err(Error::from_kernel)?))
    }

    /// Whether rows with equal `keys` are sure to be in one partition.
    pub(super) fn keeps_together(&self, keys: &[usize]) -> bool {
        self.index.as_ref().is_some_and(|index| keys.contains(&index.column))
    }

    pub fn all_columns(&self) -> Vec<usize> {
        (0..self.width()).collect()
    }

    /// The partitions of a result for which up to so many `rows` are shuffled by key.
    pub(super) fn shuffled_partitions(&self, rows: u64, split: Split) -> usize {
        let is_sized = self.lengths().is_some() || split == Split::ByGuess;
        let by_size = if is_sized { rows / SHUFFLED_PARTITION_ROWS } else { 0 };
        self.partitions.min(SHUFFLED_PARTITIONS.max(by_size as usize))
    }
}

/// A guess at the size of a row.
pub(crate) fn row_bytes(schema: &Schema) -> usize {
    let widths = schema.fields().iter().map(|field| match field.data_type() {
        DataType::Dictionary(codes, _) => codes.primitive_width(),
        other => other.primitive_width(),
    });
    widths.map(|width| width.unwrap_or(VARIABLE_WIDTH)).sum::<usize>().max(1)
}
