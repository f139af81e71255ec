//! A mistake in an expression is reported with its real cause and its fix.

use shardframe::arrow::datatypes::DataType::{Date32, Int64};
use shardframe::{DataFrame, Error, col, lit, when};

use crate::{assert_fails, frame, rows};

fn orders() -> DataFrame {
    let texts =
        frame!(1; ("a", Utf8, ["1998-09-03"]), ("b", Utf8, ["1998-09-02"]), ("land", Utf8, ["NO"]));
    texts.cast([("a", Date32), ("b", Date32)]).unwrap().persist().unwrap()
}

#[test]
fn a_day_that_does_not_exist_is_named() {
    let parts = ["\"1998-09-31\" is not a valid date"];
    assert_fails(orders().filter(col("a").le(lit("1998-09-31"))), &parts);
    assert_fails(orders().filter(col("a").is_in(["1998-09-31"])), &parts);
    assert_fails(orders().set_index("a").unwrap().loc(.."1998-09-31"), &parts);
    assert_fails(orders().filter(col("a").le(lit("1998-09-30 25:00:00"))), &["not a valid"]);
}

#[test]
fn a_string_that_may_be_meant_as_text_gets_a_hint() {
    for expr in [
        col("land").eq("NO"),
        col("land").fill_null("NO"),
        col("a").lt("NO"),
        when(true).then("NO").otherwise(lit("")),
        when(true).then("land").otherwise("NO"),
    ] {
        assert_fails(orders().select([expr]), &["no column `NO`", "lit(\"NO\")", "`land`"]);
    }
    assert!(matches!(orders().select(["NO"]), Err(Error::UnknownColumn { .. })));
    assert!(matches!(orders().filter(col("NO").gt(1)), Err(Error::UnknownColumn { .. })));
}

#[test]
fn an_aggregate_names_the_expression_that_it_does_not_take() {
    let (frame, days) = (orders(), col("a") - col("b"));
    let parts = ["does not take (`a` - `b`), which is Duration", "Int64", "milliseconds"];
    assert_fails(frame.agg([days.clone().mean()]), &parts);
    let series = frame.column("a") - frame.column("b");
    assert_fails(series.mean().compute::<f64>(), &parts);
    assert_fails(series.cumsum().compute::<i64>(), &parts);
    assert_eq!(rows(frame.agg([days.cast(Int64).mean()])), ["86400000.0"]);
    assert_fails(frame.agg([col("a").mean()]), &["mean does not take `a`, which is Date32"]);
}

#[test]
fn a_password_in_an_address_is_refused_and_not_shown() {
    for address in ["s3://id:s3cr/et@bucket/t", "https://id:s3cr@example.com/t.parquet"] {
        let message = shardframe::DataFrame::read_parquet(address).unwrap_err().to_string();
        assert!(message.contains("Location::keys") && !message.contains("s3cr"), "{message}");
        assert!(
            !format!("{:?}", shardframe::Location::new("s3://b").endpoint(address))
                .contains("s3cr")
        );
    }
}
