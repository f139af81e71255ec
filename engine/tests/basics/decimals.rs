//! Decimals in expressions, aggregates and keys.

use shardframe::arrow::datatypes::DataType::Decimal128;
use shardframe::{DataFrame, How, col, size};

use crate::{assert_fails, frame, rows, sorted_rows};

fn prices() -> DataFrame {
    let texts =
        frame!(3; ("p", Utf8, [Some("0.10"), Some("-2.25"), None, Some("0.10"), Some("4.35")]));
    texts.cast([("p", Decimal128(9, 2))]).unwrap()
}

#[test]
fn describe_has_decimal_columns() {
    let described = rows(prices().filter(col("p").lt(0) | col("p").is_null()).unwrap().describe());
    assert_eq!(described[..4], ["count 1.0", "mean -2.25", "std null", "min -2.25"]);
    assert_eq!(rows(prices().assign("n", 1).unwrap().describe())[7], "max 4.35 1.0");
}

#[test]
fn arithmetic_keeps_every_digit() {
    let (frame, p) = (prices(), || col("p"));
    for (expr, expected) in [
        (p() + 0.2, "0.30 -2.05 null 0.30 4.55"),
        (p() * 1.1, "0.110 -2.475 null 0.110 4.785"),
        (p() * 3, "0.30 -6.75 null 0.30 13.05"),
        (-p() % 2, "1.90 0.25 null 1.90 1.65"),
        (p() / 2, "0.05 -1.125 null 0.05 2.175"),
        (p().round(1), "0.10 -2.20 null 0.10 4.40"),
        (p().floor(), "0.00 -3.00 null 0.00 4.00"),
        (p().ceil().abs(), "1.00 2.00 null 1.00 5.00"),
        (frame.column("p").cumsum().into(), "0.10 -2.15 null -2.05 2.30"),
    ] {
        assert_eq!(rows(frame.select([expr.clone()])).join(" "), expected, "{expr}");
    }
}

#[test]
fn a_result_of_more_than_38_digits_is_an_error() {
    let large = format!("6{}", "0".repeat(37));
    let frame =
        frame!(2; ("p", Utf8, [&*large, &*large])).cast([("p", Decimal128(38, 0))]).unwrap();
    assert_fails(frame.select([col("p") + "p"]).unwrap().compute(), &["`p`", "too large"]);
    assert_fails(frame.agg([col("p").sum()]).unwrap().compute(), &["`p`", "38 digits"]);
    assert_fails(frame.column("p").cumsum().compute::<String>(), &["too large"]);
}

#[test]
fn decimals_are_keys_and_are_aggregated() {
    let p = || col("p");
    let totals = [p().sum(), p().min(), p().max(), p().last(), p().nunique(), p().median()];
    let totals = totals.into_iter().enumerate().map(|(at, total)| total.alias(at.to_string()));
    assert_eq!(rows(prices().agg(totals)), ["2.30 -2.25 4.35 4.35 3 0.1"]);
    assert_eq!(
        sorted_rows(prices().group_by(["p"]).unwrap().agg([size()])),
        ["-2.25 1", "0.10 2", "4.35 1", "null 1"]
    );
    let finer = frame!(1; ("p", Utf8, ["4.350", "0.101"])).cast([("p", Decimal128(5, 3))]).unwrap();
    assert_eq!(rows(prices().merge(&finer, ["p"], How::Inner)), ["4.35"]);
}
