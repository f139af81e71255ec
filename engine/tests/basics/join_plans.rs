//! Keys that filter the other side's scan, the order of joins, and what `explain` says of them.

use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use shardframe::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use shardframe::{DataFrame, How, Merge, Result, Settings, col, size};

use crate::{partitions, rows};

fn stored(path: &Path, columns: Vec<(&str, Int64Array)>) -> DataFrame {
    let columns = columns.into_iter().map(|(name, values)| (name, Arc::new(values) as ArrayRef));
    let frame = DataFrame::from_batch(&RecordBatch::try_from_iter(columns).unwrap(), 3).unwrap();
    frame.to_parquet(path.with_extension("parquet")).unwrap();
    DataFrame::read_parquet(path.with_extension("parquet")).unwrap()
}

#[track_caller]
fn assert_same_as_written(frame: &DataFrame) {
    let plain = frame.with_settings(Settings::default().optimize(false));
    let [on, off] = [frame.clone(), plain].map(|frame| partitions(Ok(frame)));
    assert!(on == off, "the optimizer changes the answer of\n{}", frame.explain().unwrap());
}

/// The real rows of the first operator that has this text.
fn rows_at(analysis: &str, operator: &str) -> usize {
    let rest = analysis.split_once(operator).unwrap().1.split_once(" rows=").unwrap().1;
    rest.split_once(',').unwrap().0.parse().unwrap()
}

/// 20 regions, 300 shops and 40,000 customers in those, and 6,000 sales.
fn shop(folder: &Path) -> [DataFrame; 4] {
    let cycle =
        |rows: i64, levels: i64| Int64Array::from_iter_values((0..rows).map(|row| row % levels));
    [
        ("regions", vec![("region", cycle(20, 20)), ("zone", cycle(20, 10))]),
        ("shops", vec![("shop", cycle(300, 300)), ("region", cycle(300, 20))]),
        ("customers", vec![("customer", cycle(40_000, 40_000)), ("region", cycle(40_000, 20))]),
        ("sales", vec![("shop", cycle(6000, 300)), ("customer", cycle(6000, 400))]),
    ]
    .map(|(name, columns)| stored(&folder.join(name), columns))
}

#[test]
fn a_filter_on_one_table_reaches_the_scans_of_the_others() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [regions, shops, _, sales] = shop(folder.path());
    let joined =
        sales.merge(&shops, ["shop"], How::Inner)?.merge(&regions, ["region"], How::Inner)?;
    let northern = joined.filter(col("zone").eq(3))?;
    let analysis = northern.explain_analyze()?;
    let scanned =
        ["regions", "shops", "sales"].map(|it| rows_at(&analysis, &format!("{it}.parquet")));
    assert_eq!(scanned, [2, 30, 600], "{analysis}");
    assert!(northern.explain()?.contains("hash_join Inner by broadcast of the right"));
    assert_same_as_written(&northern);
    Ok(())
}

#[test]
fn joins_that_would_multiply_rows_run_in_another_order() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [_, shops, customers, sales] = shop(folder.path());
    let neighbours = customers.merge(&shops, ["region"], How::Inner)?.filter(col("shop").ne(7))?;
    let local = neighbours.merge(&sales, ["shop", "customer"], How::Inner)?;
    let counts = local.group_by(["region"])?.agg([size()])?;
    let analysis = counts.explain_analyze()?;
    assert!(rows_at(&analysis, "hash_join") <= 6000, "{analysis}");
    assert_eq!(rows(Ok(counts.clone()))[6..9], ["6 300", "7 280", "8 300"]);
    assert_same_as_written(&counts);
    // The first row depends on the order, so that stays.
    let first = local.group_by(["region"])?.agg([col("shop").first()])?;
    assert!(rows_at(&first.explain_analyze()?, "hash_join") > 6000);
    Ok(())
}

#[test]
fn no_chain_of_joins_is_changed_by_its_keys() -> Result<()> {
    let (folder, rng) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(2));
    let tables = Vec::from_iter([6, 12, 40, 90].map(|length| {
        let mut draw = |step: i64| {
            Int64Array::from_iter(
                (0..length).map(|_| Some(rng.i64(0..40) * step).filter(|_| rng.u8(..) > 20)),
            )
        };
        stored(
            &folder.path().join(length.to_string()),
            vec![("a", draw(1)), ("b", draw(1)), ("far", draw(1 << 40))],
        )
    }));
    let mut filtered_by_keys = 0;
    for _ in 0..150 {
        let table = |rng: &mut Rng| {
            // Each read is a scan of its own, which no other step shares.
            let path = folder.path().join(format!("{}.parquet", tables[rng.usize(..4)].len()?));
            let table = DataFrame::read_parquet(path)?.filter(col("a").lt(rng.i64(5..60)))?;
            if rng.u8(..4) > 0 {
                Ok(table)
            } else {
                table.group_by(["a", "far"])?.agg([col("b").max()])
            }
        };
        let mut joined = table(rng)?;
        for step in 0..rng.usize(1..4) {
            let hows =
                [How::Inner, How::Inner, How::Left, How::Right, How::Outer, How::Semi, How::Anti];
            let [left, right] =
                [["a", "a"], ["a", "b"], ["b", "a"], ["far", "far"]][rng.usize(..4)];
            let merge = Merge::new([left], hows[rng.usize(..7)])
                .right_on([right])
                .suffix(format!("{step}"));
            let other = table(rng)?;
            let [left, right] = if rng.bool() { [&joined, &other] } else { [&other, &joined] };
            joined = left.merge_with(right, &merge)?;
        }
        filtered_by_keys += usize::from(joined.explain()?.contains("by the keys of"));
        assert_same_as_written(&joined);
    }
    assert!(filtered_by_keys > 50, "{filtered_by_keys}");
    Ok(())
}
