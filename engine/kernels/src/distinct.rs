//! Finds one row for each distinct key.

use arrow::array::{ArrayRef, UInt32Array};

use crate::Result;
use crate::keys::{Grouper, KeyLayout, blocks};

/// Which of the rows with equal keys stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Keep {
    /// The earliest in the frame's order.
    First,
    /// The latest in the frame's order.
    Last,
}

/// The positions of the rows that stay, ascending.
pub fn distinct_rows(layout: &KeyLayout, keys: &[ArrayRef], keep: Keep) -> Result<UInt32Array> {
    let keys = layout.pack(keys)?;
    let mut grouper = Grouper::new(layout);
    let (mut kept, mut groups) = (Vec::new(), Vec::new());
    for rows in blocks(0..keys.len()) {
        grouper.assign(&keys, rows.clone(), &mut groups)?;
        for (row, &group) in rows.zip(&groups) {
            match kept.get_mut(group as usize - 1) {
                None => kept.push(row as u32),
                Some(earlier) if keep == Keep::Last => *earlier = row as u32,
                Some(_) => {}
            }
        }
    }
    kept.sort_unstable();
    Ok(kept.into())
}
