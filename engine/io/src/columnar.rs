//! A source whose blocks can be read a column at a time, and at some of their rows.

use arrow::array::{ArrayRef, UInt32Array};

use crate::Result;

/// Reading costs only as much as the columns and rows that are asked for.
pub trait Columnar: Sync {
    /// The number of rows in a block.
    fn rows_in(&self, block: usize) -> Result<usize>;

    /// If it `is_shared` by several morsels, it keeps the bytes that it has fetched.
    fn open(&self, block: usize, is_shared: bool) -> Result<Box<dyn RowGroup + '_>>;
}

/// One open block.
pub trait RowGroup: Send + Sync {
    /// Some `columns`, at these `rows` or at all. Both ascend. A column that the block keeps in a
    /// dictionary may come as one, with `UInt32` codes.
    fn read(&self, columns: &[usize], rows: Option<&UInt32Array>) -> Result<Vec<ArrayRef>>;
}
