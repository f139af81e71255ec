use fastrand::Rng;
use polars::prelude as pl;
use shardframe::arrow::array::RecordBatch;
use shardframe::arrow::datatypes::DataType::{self, *};
use shardframe::{col, corr, size};
use suites_oracle::{Expected, nlargest, to_polars};

use crate::tables::{FLOATS, INTEGERS, Values, any_type, column, partition, pick, texts};

const KEYS: [&str; 4] = ["a", "b", "c", "d"];

fn table(rng: &mut Rng, rows: usize, key_types: &[DataType], distinct: usize) -> RecordBatch {
    let numbers = [&INTEGERS[..], &FLOATS].concat();
    let mut columns = Vec::new();
    for (name, kind) in KEYS.into_iter().zip(key_types) {
        let values = pick(rng, &[Values::Special, Values::Extreme]);
        let values = if distinct > 100 { Values::Extreme } else { values };
        columns.push((name, column(rng, kind, rows, distinct, values), true));
    }
    for (name, kinds, values) in [
        ("x", &numbers[..], Values::Small),
        ("y", &[Float64], Values::Small),
        ("special", &[Float64], Values::Special),
        ("extreme", &numbers, Values::Extreme),
        ("text", &texts(), Values::Small),
        ("flag", &[Boolean], Values::Small),
    ] {
        let kind = pick(rng, kinds);
        columns.push((name, column(rng, &kind, rows, 50, values), true));
    }
    RecordBatch::try_from_iter_with_nullable(columns).unwrap()
}

macro_rules! in_both {
    ($($column:literal.$ours:ident() == $theirs:ident($($argument:expr)?)),* $(,)?) => {
        [$({
            let name = concat!($column, "_", stringify!($ours));
            (col($column).$ours().alias(name), pl::col($column).$theirs($($argument)?).alias(name))
        }),*]
    };
}

fn check(rng: &mut Rng, batch: &RecordBatch, keys: &[&str], case: &str) {
    let (mut ours, mut theirs): (Vec<_>, Vec<_>) = in_both![
        "x".sum() == sum(),
        "x".mean() == mean(),
        "x".count() == count(),
        "x".var() == var(1),
        "x".std() == std(1),
        "x".median() == median(),
        "special".sum() == sum(),
        "special".mean() == mean(),
        "special".var() == var(1),
        "extreme".min() == min(),
        "extreme".max() == max(),
        "text".min() == min(),
        "text".max() == max(),
        "text".count() == count(),
        "flag".sum() == sum(),
        "flag".max() == max(),
    ]
    .into_iter()
    .unzip();
    ours.extend([size(), corr("y", col("x").cast(Float64))]);
    let x = pl::col("x").cast(pl::DataType::Float64);
    theirs.extend([pl::len().alias("size"), pl::pearson_corr(pl::col("y"), x)]);

    let dropna = rng.usize(..4) == 0;
    let mut rows = to_polars(batch);
    for &key in keys.iter().filter(|_| dropna) {
        rows = rows.filter(pl::col(key).is_not_null());
    }
    let groups = partition(rng, batch).group_by(keys).unwrap().dropna(dropna);

    let by = keys.iter().map(|&key| pl::col(key)).collect::<Vec<_>>();
    let answer = groups.agg(ours).unwrap().compute().unwrap();
    let expected = Expected::in_any_order(rows.clone().group_by(by.clone()).agg(theirs));
    assert_eq!(expected.difference(&answer), None, "agg, {case}");

    let n = pick(rng, &[0, 1, 2, 5, 17, 1000]);
    let answer = groups.nlargest(n as usize, "extreme").unwrap().compute().unwrap();
    let expected = Expected::in_any_order(nlargest(rows.clone(), keys, n, "extreme"));
    assert_eq!(expected.difference(&answer), None, "nlargest({n}), {case}");

    // The first rows of each group show both that it is whole and that it is in order.
    let first_two = |group: RecordBatch| Ok(group.slice(0, group.num_rows().min(2)));
    let answer = groups.group_keys(false).apply(batch.schema_ref(), first_two).unwrap();
    let expected = Expected::in_any_order(rows.group_by(by).head(Some(2)));
    assert_eq!(expected.difference(&answer.compute().unwrap()), None, "apply, {case}");
}

#[test]
fn few_groups_of_any_key_types() {
    for seed in crate::seeds() {
        let mut rng = Rng::with_seed(seed);
        let mut key_types: Vec<_> = (0..rng.usize(1..=4)).map(|_| any_type(&mut rng)).collect();
        // polars takes a lone decimal key only with another of its features.
        if matches!(&key_types[..], [only] if only.is_decimal()) {
            key_types.push(Boolean);
        }
        let (rows, distinct) = (pick(&mut rng, &[0, 1, 30, 300]), pick(&mut rng, &[1, 3, 40]));
        let batch = table(&mut rng, rows, &key_types, distinct);
        check(&mut rng, &batch, &KEYS[..key_types.len()], &format!("seed {seed}, {key_types:?}"));
    }
}

#[test]
fn nearly_unique_keys_of_two_words_and_text() {
    let mut rng = Rng::with_seed(1);
    let batch = table(&mut rng, 3_000, &[Int64, Float64, Utf8, Utf8View], 3_000);
    check(&mut rng, &batch, &KEYS, "nearly unique");
}
