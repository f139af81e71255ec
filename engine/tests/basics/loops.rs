//! Frames that a loop builds up.

use shardframe::{DataFrame, Result, col, lit};

use crate::{assert_fails, frame, rows};

#[test]
fn concat_in_a_loop_has_a_few_tasks_for_each_frame() -> Result<()> {
    let one = |n: i64| frame!(1; ("n", Int64, [0])).assign("n", lit(n));
    let all = (1..500).try_fold(one(0)?, |all, n| DataFrame::concat([&all, &one(n)?]))?;
    assert!(all.to_graph()?.task_count() <= 5 * 500);
    assert!(all.compute()?.column::<i64>("n")?.into_iter().eq((0..500).map(Some)));
    Ok(())
}

#[test]
fn each_frame_of_a_loop_of_assigns_keeps_its_own_columns() -> Result<()> {
    let mut frames = vec![frame!(2; ("0", Int64, [1, 2, 3])).set_index_sorted("0")?];
    for at in 1..500 {
        frames.push(frames[at - 1].assign(&at.to_string(), col((at - 1).to_string()) + 1)?);
    }
    let last = frames[499].assign("100", col("499") * 2)?.assign("499", col("100") + col("101"))?;
    assert!(last.to_graph()?.task_count() < 200);
    assert_eq!((last.index(), last.columns().len()), (Some("0"), 500));
    assert_eq!(rows(last.filter(col("0").gt(2))?.select(["100", "101", "499"])), ["1004 104 1108"]);

    let branch = frames[300].assign("301", lit("other"))?;
    assert_eq!(rows(branch.select(["100", "301"])), ["101 other", "102 other", "103 other"]);
    assert_eq!(rows(frames[301].select(["301"])), ["302", "303", "304"]);
    assert_eq!(last.assign("0", col("1"))?.index(), None);
    assert_fails(frames[300].assign("x", col("301") + 1), &["`301`"]);
    Ok(())
}
