//! Series, scalars, windows, and the functions of columns.

use std::time::Duration;

use shardframe::arrow::datatypes::{DataType, TimeUnit};
use shardframe::testing::{Rows, assert_frame_eq, assert_same_at_any_partitioning};
use shardframe::{DataFrame, Keep, Reducer, Scheduler, Series, Settings, col, lit, size, when};

use crate::{assert_fails, counted, frame, rows, sorted_rows, text_of};

fn table(partitions: usize) -> DataFrame {
    frame!(partitions;
        ("k", Utf8, [Some("a"), Some("b"), None, Some("a"), Some("b"), Some("a")]),
        ("x", Int32, [Some(1), None, Some(3), Some(4), Some(5), Some(10)]),
        ("y", Float64, [1.0, 2.0, 1.0, 2.0, 1.0, 2.0]))
}

#[track_caller]
fn values(series: Series) -> String {
    rows(series.to_frame()).join(" ")
}

#[test]
fn series_and_scalars_make_one_graph() {
    let (frame, loads) = counted(&table(3));
    let (x, y) = (frame.column("x"), frame.column("y"));
    assert_eq!((&x - &y).pow(2).mean().compute().unwrap(), Some(17.6));
    assert_eq!(loads(), 3);
    assert_eq!(values(&y - y.mean()), "-0.5 0.5 -0.5 0.5 -0.5 0.5");
    assert_eq!(rows(frame.filter(x.gt(x.max() / 2))), ["a 10 2.0"]);
    assert_eq!(loads(), 6);
}

#[test]
fn a_mistake_in_a_series_is_reported_by_the_next_result() {
    let frame = table(2);
    assert_fails((frame.column("z") + 1).sum().compute::<i64>(), &["no column `z`"]);
    let fewer = frame.filter(col("x").gt(1)).unwrap().column("x");
    assert_fails(frame.assign("z", fewer), &["other rows", "merge"]);
    assert_fails(frame.column("y").sum().compute::<i64>(), &["Float64", "i64"]);
}

#[test]
fn totals_of_no_rows_are_one_row() {
    let none = table(3).filter(false).unwrap();
    let totals = none.agg([col("x").sum(), col("y").median(), col("k").max(), size()]);
    assert_eq!(rows(totals), ["0 null null 0"]);
    assert!(none.is_empty().unwrap() && !table(9).is_empty().unwrap());
}

#[test]
fn equal_values_deviate_by_exactly_zero() {
    let frame = frame!(2; ("x", Float64, [0.011, 0.011, 0.011, 0.011, 0.011, 0.011, 0.011, 0.011, 0.011, 0.011]));
    assert_eq!(frame.column("x").std().compute().unwrap(), Some(0.0));
    assert_eq!(frame.column("x").rolling(7).std().last().compute().unwrap(), Some(0.0));
}

#[test]
fn head_and_tail_read_as_far_as_they_must() {
    let (frame, loads) = counted(&table(100).select(["x"]).unwrap());
    let text = |table: shardframe::Result<shardframe::Table>| {
        text_of(&table.unwrap().to_batch().unwrap()).join(" ")
    };
    assert_eq!((text(frame.head(1)), loads()), ("1".to_owned(), 1));
    assert_eq!((text(frame.head(3)), loads()), ("1 null 3".to_owned(), 16));
    assert_eq!(text(frame.tail(2)), "5 10");
    assert_eq!(text(frame.tail(99)), "1 null 3 4 5 10");
    assert_eq!(frame.head(2).unwrap().to_string(), "x\nInt32\n1\nnull\nrows=2");
}

#[test]
fn summaries() {
    let described = rows(table(4).select(["k", "x"]).unwrap().describe());
    let expected =
        "count 5.0,mean 4.6,std 3.361547262794322,min 1.0,25% 3.0,50% 4.0,75% 5.0,max 10.0";
    assert_eq!(described.join(",")[..35], expected[..35]);
    assert_eq!(described[3..].join(","), expected[41..]);
    assert_eq!(rows(table(4).column("k").value_counts()), ["a 3", "b 2", "null 1"]);
    assert_eq!(table(4).column("k").nunique().compute().unwrap(), Some(2i64));
    assert_fails(table(1).agg([col("x").quantile(1.5)]), &["1.5"]);
}

#[test]
fn first_and_last_follow_the_input_under_any_schedule() {
    let threads = |count: usize| Scheduler::Threaded(count.try_into().unwrap());
    for (partitions, scheduler) in
        [(1, threads(1)), (6, threads(1)), (6, threads(8)), (40, threads(8))]
    {
        for limit in [1, 1 << 30] {
            let frame = table(partitions)
                .with_settings(Settings::default().scheduler(scheduler).memory_limit(limit));
            assert_eq!(
                rows(frame.drop_duplicates(["k"], Keep::First)),
                ["a 1 1.0", "b null 2.0", "null 3 1.0"]
            );
            assert_eq!(
                rows(frame.drop_duplicates(["k"], Keep::Last)),
                ["null 3 1.0", "b 5 1.0", "a 10 2.0"]
            );
            let ends = frame.group_by(["y"]).unwrap().agg([col("x").first(), col("k").last()]);
            assert_eq!(sorted_rows(ends), ["1.0 1 b", "2.0 4 a"]);
        }
    }
}

#[derive(Clone)]
struct Digits(String);

impl Reducer for Digits {
    fn add(&mut self, value: f64) {
        self.0 += &value.to_string();
    }

    fn merge(&mut self, later: &Self) {
        self.0 += &later.0;
    }

    fn finish(&self) -> Option<f64> {
        self.0.parse().ok()
    }
}

#[test]
fn groups_have_quantiles_distinct_counts_transforms_and_aggregates_of_ones_own() {
    let groups = table(5).group_by(["k"]).unwrap();
    let own = col("x").reduce(Digits(String::new())).alias("own");
    let answer = groups.agg([col("x").quantile(0.75), col("y").nunique(), own]);
    assert_eq!(sorted_rows(answer), ["a 7.0 2 1410.0", "b 5.0 2 5.0", "null 3.0 1 3.0"]);
    assert_eq!(values(groups.transform(col("x").sum())), "15 5 3 15 5 15");
    assert_eq!(values(groups.dropna(true).transform(size())), "3 2 null 3 2 3");
}

#[test]
fn windows_cross_short_and_empty_partitions() {
    for partitions in [1, 4, 13] {
        let x = table(partitions).column("x");
        assert_eq!(values(x.shift(2)), "null null 1 null 3 4");
        assert_eq!(values(x.shift(-4)), "5 10 null null null null");
        assert_eq!(values(x.shift(i64::MIN)), ["null"; 6].join(" "));
        assert_eq!(values(x.diff(1)), "null null null 1 1 5");
        assert_eq!(values(x.cumsum()), "1 null 4 8 13 23");
        assert_eq!(values((-&x).cummin()), "-1 null -3 -4 -5 -10");
        assert_eq!(values(x.rolling(3).mean()), "null null null null 4.0 6.333333333333333");
        assert_eq!(values(x.rolling(3).min_periods(1).min()), "1.0 1.0 1.0 3.0 3.0 4.0");
    }
    let spikes = frame!(2; ("x", Float64, [1e30, f64::NAN, 1.0, 2.0])).column("x");
    assert_eq!(values(spikes.rolling(2).sum()), "null NaN NaN 3.0");
}

#[test]
fn columns_are_renamed_cast_filled_and_chosen() {
    let frame = table(2).rename([("x", "n")]).unwrap().drop(["y"]).unwrap();
    let filled =
        frame.fill_null([("k", lit("?")), ("n", lit(0))]).unwrap().cast([("n", DataType::Float32)]);
    assert_eq!(rows(filled)[1..3], ["b 0.0", "? 3.0"]);
    assert_eq!(frame.drop_nulls(frame.columns()).unwrap().len().unwrap(), 4);
    assert_eq!(
        values(frame.column(col("n").is_in([1.0, 4.5, 1e20]))),
        "true null false false false false"
    );
    assert_fails(frame.filter(col("n").is_in(["one"])), &["\"one\"", "`n`"]);
    let sized = when(col("n").lt(2))
        .then(lit("small"))
        .when(col("n").lt(5))
        .then("k")
        .otherwise(lit("other"));
    assert_eq!(values(frame.column(sized)), "small other null a other other");
    assert_eq!(values(frame.column((col("n") / -3).abs().round(1))), "0.3 null 1.0 1.3 1.7 3.3");
}

#[test]
fn concat_matches_columns_by_name_and_unites_categories() {
    let first = frame!(1; ("k", Utf8, ["b"]), ("x", Int32, [1])).categorize(["k"]).unwrap();
    let second = frame!(1; ("z", Boolean, [true]), ("x", Float64, [0.5]), ("k", Utf8, ["a"]));
    let both = DataFrame::concat([&first, &second.categorize(["k"]).unwrap()]).unwrap();
    assert_eq!(both.categories("k").unwrap().unwrap().len(), 2);
    assert_eq!(
        sorted_rows(both.group_by(["k"]).unwrap().agg([col("x").sum(), col("z").max()])),
        ["a 0.5 true", "b 1.0 null"]
    );
    assert_fails(DataFrame::concat([&first, &frame!(1; ("x", Utf8, ["1"]))]), &["`x`", "cast"]);
    assert_fails(
        second.set_categories("k", ["b"]).unwrap().compute(),
        &["`k`", "`a`", "categories"],
    );
}

#[test]
fn functions_of_text_and_time() {
    let frame = frame!(1; ("s", Utf8, [" Åre-12 "]), ("t", Utf8, ["2024-03-31T23:30:00"]));
    let (s, hour) = (|| col("s").strip(), Duration::from_secs(3600));
    let t = || col("t").cast(DataType::Timestamp(TimeUnit::Second, Some("Europe/Oslo".into())));
    for (value, expected) in [
        (s().upper() + lit("!"), "ÅRE-12!"),
        (s().str_len(), "6"),
        (s().str_slice(-4, 2).replace("-", "+"), "e+"),
        (s().extract(r"-(\d+)", 1).cast(DataType::Int32) + 1, "13"),
        (s().contains("e-") & s().starts_with("Å") & !s().matches("^r"), "true"),
        (t().day_of_week(), "6"),
        ((t() + hour).month(), "4"),
        // The clocks went forward that night.
        (t().truncate(hour * 24), "2024-03-31T00:00:00+01:00"),
        (t() - t().truncate(hour * 24), "PT81000S"),
        (t().between(lit("2024-03-31 23:00:00"), lit("2024-04-01")), "true"),
    ] {
        assert_eq!(values(frame.column(value.clone())), expected, "{value}");
    }
    assert_fails(frame.filter(s().matches("(")), &["unclosed"]);
    assert_fails(frame.select([s().year()]), &["date", "`s`"]);
}

#[test]
fn a_sample_depends_on_its_seed_alone() {
    let second = Duration::from_secs(1);
    let frame = shardframe::datasets::timeseries(
        "2000-01-01",
        "2000-01-01 01:00:00",
        second,
        second * 999,
        1,
    )
    .unwrap();
    assert_same_at_any_partitioning(&frame, Rows::InOrder, |frame| frame.sample(0.25, 3));
    assert!((800..1000).contains(&frame.sample(0.25, 3).unwrap().len().unwrap()));
    assert_ne!(rows(frame.sample(0.01, 3)), rows(frame.sample(0.01, 4)));
}

#[test]
#[should_panic(expected = "1 partition and 2 differ: 1 rows")]
fn a_function_that_depends_on_partitions_is_found_out() {
    assert_same_at_any_partitioning(&table(1), Rows::InAnyOrder, |frame| {
        frame.map_partitions(frame.schema(), |batch| Ok(batch.slice(0, batch.num_rows().min(1))))
    });
}

#[test]
#[should_panic(expected = "in row 0, `x` is 1, against 2")]
fn frames_are_compared_by_value() {
    assert_frame_eq(&table(1), &table(4).sort_values(["k"]).unwrap(), Rows::InAnyOrder);
    assert_frame_eq(&table(1), &table(2).assign("x", col("x") + 1).unwrap(), Rows::InOrder);
}
