//! Lines the rows of a batch up by group.

use arrow::array::{ArrayRef, UInt32Array};

use crate::keys::{Grouper, KeyLayout, blocks};
use crate::{Bucketed, Error, Result};

/// An order in which each group is one run. Within a group, rows come as they do in `within`, or
/// else as they stand.
pub fn group_rows(
    layout: &KeyLayout,
    keys: &[ArrayRef],
    within: Option<&UInt32Array>,
) -> Result<Bucketed> {
    if keys[0].len() > u32::MAX as usize {
        return Err(Error::GroupTooLarge);
    }
    let (keys, mut grouper) = (layout.pack(keys)?, Grouper::new(layout));
    let (mut groups, mut block) = (Vec::with_capacity(keys.len()), Vec::new());
    for rows in blocks(0..keys.len()) {
        grouper.assign(&keys, rows, &mut block)?;
        groups.extend(block.iter().map(|&group| group - 1));
    }
    let count = grouper.end() - 1;
    let Some(within) = within.map(UInt32Array::values) else {
        return Ok(Bucketed::new(groups.iter().map(|&group| group as usize), count));
    };
    let sorted = Bucketed::new(within.iter().map(|&row| groups[row as usize] as usize), count);
    Ok(Bucketed { order: sorted.order.unary(|at| within[at as usize]), ..sorted })
}
