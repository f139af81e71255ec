//! A conversion that the user did not ask for is exact, or it is an error.

use std::time::Duration;

use shardframe::arrow::datatypes::DataType::{self, *};
use shardframe::arrow::datatypes::TimeUnit::{Millisecond, Nanosecond, Second};
use shardframe::arrow::datatypes::{Field, Schema};
use shardframe::chrono::NaiveDate;
use shardframe::{Bag, DataFrame, Expr, How, col, lit, when};

use crate::{assert_fails, frame, rows, sorted_rows};

/// The first integer that no float holds.
const ODD: i64 = (1 << 53) + 1;

/// The column `v`, parsed from text.
fn parsed(text: &str, to: DataType) -> DataFrame {
    frame!(1; ("v", Utf8, [text])).cast([("v", to)]).unwrap()
}

#[track_caller]
fn value(frame: &DataFrame, expr: Expr) -> String {
    rows(frame.select([expr])).join(",")
}

/// The comparisons of `v` that hold, in one string.
#[track_caller]
fn order(frame: &DataFrame, other: Expr) -> String {
    type Test = fn(Expr, Expr) -> Expr;
    let tests: [(_, Test); 3] = [("<", Expr::lt), ("=", Expr::eq), (">", Expr::gt)];
    let holds = |test: fn(_, _) -> Expr| value(frame, test(col("v"), other.clone())) == "true";
    tests.into_iter().filter(|(_, test)| holds(*test)).map(|(sign, _)| sign).collect()
}

#[test]
fn concat_keeps_every_digit_or_refuses() {
    let signed = frame!(1; ("v", Int64, [ODD, -1]));
    let unsigned = frame!(1; ("v", UInt64, [1, u64::MAX]));
    assert_eq!(
        rows(DataFrame::concat([&signed, &unsigned])),
        ["9007199254740993", "-1", "1", "18446744073709551615"]
    );

    let floats = frame!(1; ("v", Float64, [0.5]));
    let both = DataFrame::concat([&signed, &floats]).unwrap();
    assert_fails(both.compute(), &["`v`", "9007199254740993 (Int64)", "Float64", "`cast`"]);
    let small = frame!(1; ("v", Int64, [3]));
    assert_eq!(rows(DataFrame::concat([&small, &floats])), ["3.0", "0.5"]);

    let nanos = parsed("2024-01-01", Timestamp(Nanosecond, None));
    let both = DataFrame::concat([&parsed("9999-12-31", Date32), &nanos]).unwrap();
    assert_fails(both.compute(), &["9999-12-31 (Date32)", "Timestamp(ns)"]);
}

#[test]
fn arithmetic_on_mixed_signs_is_exact() {
    let frame = frame!(1; ("u", UInt64, [(1 << 60) + 1]), ("i", Int64, [2]), ("n", Int8, [-3]));
    assert_eq!(value(&frame, col("u") * "i"), "2305843009213693954");
    assert_eq!(value(&frame, col("n") - "u"), "-1152921504606846980");
    assert_eq!(value(&frame, col("u") + -2), "1152921504606846975");
    assert_eq!(value(&frame, col("u") % "n"), "-1");
    assert_eq!(value(&frame, col("u").pow(col("i") - 1)), "1152921504606846977");
    assert_eq!(value(&frame, when(col("i").gt(0)).then("u").otherwise("n")), "1152921504606846977");
    let product = frame.select([col("u") * "i"]).unwrap().compute().unwrap();
    assert_eq!(product.column::<i64>("u").unwrap(), [Some((1 << 61) + 2)]);
}

#[test]
fn an_integer_meets_a_float_only_if_the_float_holds_it() {
    let frame = frame!(1; ("v", Int64, [ODD]), ("x", Float64, [0.0]));
    for expr in [col("v") + "x", col("v") * 1.0, col("v") % 2.0, col("v").fill_null(0.5)] {
        assert_fails(frame.select([expr]).unwrap().compute(), &["9007199254740993", "`cast`"]);
    }
    assert_fails(frame.column("v").rolling(1).max().compute::<f64>(), &["9007199254740993"]);
    assert_eq!(value(&frame, col("v").cast(Float64) + "x"), "9007199254740992.0");
    assert_eq!(value(&frame, col("x").fill_null("v")), "0.0");
    assert_eq!(value(&frame, when(col("x").gt(0)).then("v").otherwise("x")), "0.0");
}

#[test]
fn numbers_of_any_two_types_compare_exactly() {
    let even = (ODD - 1) as f64;
    for (text, to, other, expected) in [
        ("9007199254740993", Int64, lit(even), ">"),
        ("9007199254740992", Float64, lit(ODD), "<"),
        ("18446744073709551615", UInt64, lit(2f64.powi(64)), "<"),
        ("18446744073709551615", UInt64, lit(-1), ">"),
        ("9223372036854775807", Int64, lit(f64::NAN), "<"),
        ("16777216", Float32, lit(16_777_217), "<"),
        ("0.1", Float32, lit(0.1), "="),
        ("0.5", Float32, lit(0.500_000_000_1), "<"),
        ("2", Int8, lit(2.5), "<"),
        ("0.07", Decimal128(15, 2), lit(0.07), "="),
        ("0.07", Decimal128(15, 2), lit(0.065), ">"),
        ("0.07", Decimal128(38, 37), lit(1e300), "<"),
        ("0.07", Decimal128(38, 37), lit(100), "<"),
    ] {
        assert_eq!(order(&parsed(text, to), other.clone()), expected, "{text} and {other}");
    }
    assert_eq!(value(&parsed("9007199254740992", Float64), col("v").is_in([ODD])), "false");
    assert_eq!(value(&parsed("0.07", Decimal128(9, 2)), col("v").is_in([0.065])), "false");
}

#[test]
fn a_literal_that_is_finer_than_its_column_is_not_cut_short() {
    let day = NaiveDate::from_ymd_opt(2024, 3, 31).unwrap();
    let oslo = Timestamp(Second, Some("Europe/Oslo".into()));
    for (to, other, expected) in [
        (Date32, lit("2024-03-31 12:00:00"), "<"),
        (Date32, lit("2024-03-31 00:00:00"), "="),
        (Date32, lit(day.and_hms_opt(12, 0, 0).unwrap()), "<"),
        (Date64, lit("2024-03-31 00:00:00.000001"), "<"),
        (Timestamp(Second, None), lit("2024-03-31 00:00:00.5"), "<"),
        (Timestamp(Millisecond, None), lit(day.and_hms_nano_opt(0, 0, 0, 1).unwrap()), "<"),
        (Timestamp(Nanosecond, None), lit("9999-12-31"), "<"),
        (oslo.clone(), lit(day), "="),
        (oslo.clone(), lit("2024-03-31 00:00:00.5"), "<"),
        (oslo.clone(), lit("2024-03-30T23:00:00Z"), "="),
    ] {
        assert_eq!(
            order(&parsed("2024-03-31", to.clone()), other.clone()),
            expected,
            "{to} {other}"
        );
    }
    assert_eq!(order(&parsed("12:00:00", Time32(Second)), lit("12:00:00.5")), "<");

    let (dates, noon) = (parsed("2024-03-31", Date32), "2024-03-31 12:00:00");
    assert_eq!(value(&dates, col("v").is_in([noon])), "false");
    assert_eq!(value(&dates, when(false).then("v").otherwise(lit(noon))), "2024-03-31T12:00:00");
    assert_fails(dates.set_index("v").unwrap().loc(noon..), &[noon, "Date32"]);
    assert_fails(dates.select([col("v") + Duration::MAX]), &["cannot hold"]);
}

#[test]
fn a_time_that_could_be_two_instants_is_refused() {
    let oslo = parsed("2024-10-27", Timestamp(Second, Some("Europe/Oslo".into())));
    assert_fails(oslo.filter(col("v").lt(lit("2024-10-27 02:30:00"))), &["twice", "offset"]);
    assert_fails(oslo.filter(col("v").lt(lit("2024-03-31 02:30:00"))), &["at no time"]);
    let local = parsed("2024-10-27", Timestamp(Second, None));
    assert_fails(local.filter(col("v").lt(lit("2024-10-27 02:30:00+02:00"))), &["no time zone"]);
    assert_eq!(order(&local, lit("2024-10-27T00:00:00Z")), "=");
}

#[test]
fn keys_of_mixed_signs_join_by_value() {
    let signed = frame!(2; ("k", Int64, [ODD - 1, ODD, -1]));
    let unsigned = frame!(2; ("k", UInt64, [ODD as u64, u64::MAX]));
    assert_eq!(rows(signed.merge(&unsigned, ["k"], How::Inner)), ["9007199254740993"]);
    assert_eq!(
        sorted_rows(signed.merge(&unsigned, ["k"], How::Outer)),
        ["-1", "18446744073709551615", "9007199254740992", "9007199254740993"]
    );
}

#[test]
fn a_key_that_the_other_side_cannot_hold_matches_nothing() {
    for (keys, coarse, fine) in [
        (["9999-12-31", "2024-01-01"], Date32, Timestamp(Nanosecond, None)),
        (["100", "1"], Int64, Decimal128(38, 37)),
    ] {
        let (left, right) = (frame!(1; ("v", Utf8, [keys[0], keys[1]])), parsed(keys[1], fine));
        let left = left.cast([("v", coarse)]).unwrap();
        assert_eq!(rows(left.merge(&right, ["v"], How::Inner)), [keys[1]]);
        assert_eq!(rows(left.merge(&right, ["v"], How::Anti)), [keys[0]]);
        assert_eq!(rows(right.merge(&left, ["v"], How::Right)).len(), 2);
        // Here the keys of both sides share one column.
        assert_fails(
            left.merge(&right, ["v"], How::Outer).unwrap().compute(),
            &[keys[0], "`cast`"],
        );
    }
}

#[test]
fn a_time_beyond_the_calendar_has_no_year() {
    let end = frame!(1; ("v", Int64, [i64::MAX])).cast([("v", Timestamp(Millisecond, None))]);
    assert_fails(end.unwrap().select([col("v").year()]).unwrap().compute(), &["`v`", "years away"]);
}

#[test]
fn the_items_of_a_bag_are_not_cut_to_fit_their_columns() {
    let column = |value: serde_json::Value, to: DataType| {
        let bag = Bag::from_sequence([serde_json::json!({ "v": value })], 1).unwrap();
        DataFrame::from_bag(&bag, &Schema::new(vec![Field::new("v", to, true)]))
    };
    assert_eq!(rows(column(1.25.into(), Decimal128(9, 2))), ["1.25"]);
    assert_eq!(rows(column("2024-03-31".into(), Date32)), ["2024-03-31"]);
    assert_eq!(rows(column(60.into(), Timestamp(Second, None))), ["1970-01-01T00:01:00"]);
    for (value, to) in [
        ("1.005", Decimal128(9, 2)),
        ("2024-03-31T12:00:00", Date32),
        ("2024-03-31T12:00:00.5", Timestamp(Second, None)),
    ] {
        assert_fails(column(value.into(), to).unwrap().compute(), &["`v`", value]);
    }
}

#[test]
fn an_index_of_any_layout_of_text_survives_becoming_categories() {
    for layout in [LargeUtf8, Utf8View] {
        let texts = frame!(2; ("s", Utf8, ["c", "a", "b"])).cast([("s", layout)]).unwrap();
        let categories = texts.set_index("s").unwrap().categorize(["s"]).unwrap();
        assert_eq!(rows(categories.loc("b"..)), ["b", "c"]);
    }
}

#[test]
fn a_cast_does_not_fail_on_a_category_that_no_row_has() {
    let texts = frame!(1; ("s", Utf8, ["none", "12"])).categorize(["s"]).unwrap();
    assert_eq!(rows(texts.filter(col("s").ne(lit("none"))).unwrap().cast([("s", Int64)])), ["12"]);
}

#[test]
fn a_cast_to_a_narrow_float_refuses_what_is_out_of_range() {
    let cast = |number: f64, to: DataType| frame!(1; ("v", Float64, [number])).cast([("v", to)]);
    assert_fails(cast(1e300, Float32).unwrap().compute(), &["1e300", "Float32"]);
    assert_fails(cast(-7e4, Float16).unwrap().compute(), &["-7e4", "Float16"]);
    assert_fails(parsed("1e300", Float32).compute(), &["1e300", "Float32"]);
    assert_eq!(rows(cast(f64::INFINITY, Float32)), ["inf"]);
}
