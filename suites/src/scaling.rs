//! Plans that grow in one direction, to show that their cost grows no faster.

use std::sync::Arc;

use shardframe::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use shardframe::{DataFrame, How, Keep, Merge, Result, Strategy, col};

/// Few, so that the cost of a partition, a step or a column is not lost in that of its rows.
const PARTITION_ROWS: usize = 100;

/// A plan of any size.
pub struct Case {
    /// What `--only` calls it.
    pub name: &'static str,
    /// Is given the number of partitions, steps or columns.
    pub plan: fn(usize) -> Result<DataFrame>,
}

/// Those of partitions, then of steps, then of columns.
pub const CASES: &[Case] = &[
    Case { name: "sort", plan: |partitions| table(partitions)?.sort_values(["key"]) },
    Case {
        name: "join",
        plan: |partitions| {
            let by_shuffle = Merge::new(["key"], How::Inner).strategy(Strategy::Shuffle);
            table(partitions)?.merge_with(&table(partitions)?, &by_shuffle)
        },
    },
    Case {
        name: "group_by",
        plan: |partitions| table(partitions)?.group_by(["key"])?.agg([col("row").sum()]),
    },
    Case {
        name: "drop_duplicates",
        plan: |partitions| table(partitions)?.drop_duplicates(["key"], Keep::First),
    },
    Case {
        name: "concat",
        plan: |steps| {
            (1..steps).try_fold(table(1)?, |all, _| DataFrame::concat([&all, &table(1)?]))
        },
    },
    Case {
        name: "filter",
        plan: |steps| {
            (0..steps)
                .try_fold(table(1)?, |rest, step| rest.filter(col("key").ne(-1 - step as i64)))
        },
    },
    Case { name: "assign", plan: wide },
    Case { name: "wide_sort", plan: |columns| wide(columns)?.sort_values(["key"]) },
];

/// The keys are distinct, and in no order.
fn table(partitions: usize) -> Result<DataFrame> {
    let rows = 0..(partitions * PARTITION_ROWS) as i64;
    let keys = rows.clone().map(|row| row.wrapping_mul(0x2545_F491_4F6C_DD1D));
    let columns = [Int64Array::from_iter_values(keys), Int64Array::from_iter_values(rows)];
    let columns = ["key", "row"].into_iter().zip(columns.map(|it| Arc::new(it) as ArrayRef));
    DataFrame::from_batch(&RecordBatch::try_from_iter(columns)?, partitions)
}

/// Each new column is made of the one before it.
fn wide(columns: usize) -> Result<DataFrame> {
    let first = table(2)?.assign("0", "row")?;
    (1..columns)
        .try_fold(first, |frame, at| frame.assign(&at.to_string(), col((at - 1).to_string()) + 1))
}
