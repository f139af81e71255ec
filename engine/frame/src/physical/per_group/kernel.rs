//! What can be computed from groups whose rows are in order.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, RecordBatch, UInt32Array};
use arrow::datatypes::UInt32Type;
use shardframe_graph::TaskError;
use shardframe_kernels::gather;

use crate::logical::{Kernel, Numbering, Ordering};

/// The row that each result stands for, unless that is each row in turn, and the computed columns.
pub(super) type Results = (Option<UInt32Array>, Vec<ArrayRef>);

impl Kernel {
    /// `borders` are where each group starts, and where the last one ends.
    pub(super) fn run(
        self,
        operands: &[ArrayRef],
        borders: &[usize],
        ordering: Option<&Ordering>,
    ) -> Result<Results, TaskError> {
        match self {
            Self::Window(window) => {
                let rows = RecordBatch::try_from_iter(operands.iter().map(|it| ("", it.clone())))?;
                Ok((None, vec![window.values(&rows, borders)?]))
            }
            Self::Number(numbering) => {
                let ordering = ordering.filter(|_| numbering != Numbering::RowNumber);
                let repeats = ordering.map(|by| by.order.repeats(operands)).transpose()?;
                Ok((None, vec![number(numbering, &repeats.unwrap_or_default(), borders)]))
            }
            Self::AsOf { is_forward } => as_of(&operands[0], &operands[1], borders, is_forward),
            Self::Pivot { columns } => {
                pivot(&operands[0], operands[1].as_primitive::<UInt32Type>(), borders, columns)
            }
        }
    }
}

fn number(numbering: Numbering, repeats: &[bool], borders: &[usize]) -> ArrayRef {
    let mut numbers = Vec::with_capacity(borders[borders.len() - 1]);
    for ends in borders.windows(2) {
        let mut number = 0;
        for row in ends[0]..ends[1] {
            number = match numbering {
                _ if row > ends[0] && repeats.get(row) == Some(&true) => number,
                Numbering::DenseRank => number + 1,
                Numbering::RowNumber | Numbering::Rank => (row - ends[0]) as i64 + 1,
            };
            numbers.push(number);
        }
    }
    Arc::new(Int64Array::from(numbers))
}

fn as_of(
    tags: &ArrayRef,
    times: &ArrayRef,
    borders: &[usize],
    is_forward: bool,
) -> Result<Results, TaskError> {
    let (mut own, mut matched, nulls) = (Vec::new(), Vec::new(), times.logical_nulls());
    for ends in borders.windows(2) {
        let mut nearest = None;
        for step in 0..ends[1] - ends[0] {
            let row = if is_forward { ends[1] - 1 - step } else { ends[0] + step };
            if tags.is_null(row) {
                nearest = Some(row as u32);
            } else {
                own.push(row as u32);
                matched.push(nearest.filter(|_| nulls.as_ref().is_none_or(|it| it.is_valid(row))));
            }
        }
    }
    Ok((Some(matched.into()), vec![gather(tags, &own.into())?]))
}

fn pivot(
    values: &ArrayRef,
    places: &UInt32Array,
    borders: &[usize],
    columns: usize,
) -> Result<Results, TaskError> {
    let groups = borders.len() - 1;
    let mut rows = vec![vec![None; groups]; columns];
    for (group, ends) in borders.windows(2).enumerate() {
        for row in (ends[0]..ends[1]).filter(|&row| places.is_valid(row)) {
            rows[places.value(row) as usize][group] = Some(row as u32);
        }
    }
    let columns = rows.into_iter().map(|rows| gather(values, &rows.into()));
    let firsts = borders[..groups].iter().map(|&row| row as u32).collect();
    Ok((Some(firsts), columns.collect::<Result<_, _>>()?))
}
