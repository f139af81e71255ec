//! The same questions for polars, so that the two engines, or two of its releases, can be compared.

use polars::prelude::*;

use super::Workload;

/// A workload's plan over its [`tables`](Workload::tables). `None` for one that reads files.
pub fn plan(workload: &Workload, tables: &[LazyFrame]) -> Option<LazyFrame> {
    let x = tables[0].clone();
    let by = |keys: &[&str]| x.clone().group_by(keys.iter().map(|&k| col(k)).collect::<Vec<_>>());
    let join =
        |key, how: JoinType| x.clone().join(tables[1].clone(), [col(key)], [col(key)], how.into());
    let stable = SortMultipleOptions::new().with_maintain_order(true).with_nulls_last(true);
    let values = ["v1", "v2", "v3"].map(col);
    Some(match workload.name {
        "q1" => by(&["id1"]).agg([col("v1").sum()]),
        "q2" => by(&["id1", "id2"]).agg([col("v1").sum()]),
        "q3" => by(&["id3"]).agg([col("v1").sum(), col("v3").mean()]),
        "q4" => by(&["id4"]).agg(values.map(|value| value.mean())),
        "q5" => by(&["id6"]).agg(values.map(|value| value.sum())),
        "q6" => {
            by(&["id4", "id5"]).agg([col("v3").median().alias("m"), col("v3").std(1).alias("s")])
        }
        "q7" => by(&["id3"]).agg([(col("v1").max() - col("v2").min()).alias("r")]),
        "q8" | "groupby_apply_nlargest" => {
            let groups = x.filter(col("v3").is_not_null()).group_by([col("id6")]);
            let options = ExplodeOptions { empty_as_null: false, keep_nulls: false };
            groups.agg([col("v3").top_k(lit(2))]).explode(cols(["v3"]), options)
        }
        "q9" => by(&["id2", "id4"]).agg([pearson_corr(col("v1"), col("v2")).pow(2).alias("r2")]),
        "q10" => {
            by(&["id1", "id2", "id3", "id4", "id5", "id6"]).agg([col("v3").sum(), len().alias("n")])
        }
        "assign_pow" => x.with_column(col("v3").pow(2)),
        "j1" => join("id1", JoinType::Inner),
        "j2" => join("id2", JoinType::Inner),
        "j3" => join("id2", JoinType::Left),
        "j4" => join("id5", JoinType::Inner),
        "j5" => join("id3", JoinType::Inner),
        "set_index" => x.sort(["id6"], stable),
        "sort" => x.sort(["id4", "v3"], stable),
        "group_median" => by(&["id6"]).agg([col("v3").median()]),
        _ => return None,
    })
}
