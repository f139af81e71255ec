//! Formats, calendar months, time zones and durations.

use shardframe::{DataFrame, Expr, Result, col};

use crate::{assert_fails, frame, rows};

fn of(text: &str, expression: Expr) -> Result<DataFrame> {
    frame!(2; ("t", Utf8, [Some(text), None])).select([expression])
}

#[track_caller]
fn assert_gives(text: &str, expression: Expr, expected: &str) {
    assert_eq!(rows(of(text, expression)), [expected, "null"]);
}

fn time() -> Expr {
    col("t").to_datetime("%d.%m.%Y %H:%M")
}

fn in_oslo() -> Expr {
    time().replace_time_zone(Some("Europe/Oslo"))
}

#[test]
fn times_are_read_and_written_by_a_format() {
    assert_gives("29.02.2024", col("t").to_date("%d.%m.%Y"), "2024-02-29");
    assert_gives("29.02.2024", col("t").to_datetime("%d.%m.%Y"), "2024-02-29T00:00:00");
    assert_gives("2024-03", col("t").to_date("%Y-%m"), "2024-03-01");
    assert_gives("31.12.1969 23:59", time().strftime("%A %-d %b %y"), "Wednesday 31 Dec 69");
    let logged = col("t").to_datetime("%d/%b/%Y:%T %z");
    assert_gives("10/Oct/2000:13:55:36 -0700", logged, "2000-10-10T20:55:36Z");
}

#[test]
fn a_wrong_format_or_text_is_named() {
    assert_fails(of("", col("t").to_date("%Q")), &["\"%Q\" is no format"]);
    assert_fails(of("", col("t").to_datetime("%F %R %Z")), &["%Z cannot be read"]);
    assert_fails(of("", time().strftime("%z")), &["time zone"]);
    assert_fails(of("", time().replace_time_zone(Some("Mars/Base"))), &["Mars/Base"]);
    assert_fails(of("", time().convert_time_zone("UTC")), &["replace_time_zone"]);
    assert_fails(of("30.02.2024 00:00", time()).unwrap().compute(), &["30.02.2024", "%d.%m.%Y"]);
}

#[test]
fn months_follow_the_calendar_and_the_zones_clock() {
    assert_gives("31.01.2024 08:00", time().add_months(1), "2024-02-29T08:00:00");
    assert_gives("31.01.2024 08:00", time().add_months(-14), "2022-11-30T08:00:00");
    assert_gives("15.03.2024 08:00", in_oslo().add_months(1), "2024-04-15T08:00:00+02:00");
    assert_gives("01.04.2024 00:30", in_oslo().month_start(), "2024-04-01T00:00:00+02:00");
    assert_fails(
        of("01.01.2024 00:00", time().add_months(i32::MAX)).unwrap().compute(),
        &["range"],
    );
}

#[test]
fn a_zone_is_converted_or_replaced() {
    let in_lima = in_oslo().convert_time_zone("America/Lima");
    assert_gives("01.07.2024 05:00", in_lima.clone(), "2024-06-30T22:00:00-05:00");
    assert_gives("01.07.2024 05:00", in_lima.replace_time_zone(None), "2024-06-30T22:00:00");
    assert_fails(of("27.10.2024 02:30", in_oslo()).unwrap().compute(), &["twice"]);
    assert_fails(of("31.03.2024 02:30", in_oslo()).unwrap().compute(), &["at no time"]);
}

#[test]
fn durations_scale_and_divide() {
    let elapsed = || time() - time().month_start();
    assert_gives("01.01.2024 00:03", (-elapsed() * 2).total_seconds(), "-360.0");
    assert_gives("01.01.2024 00:03", (elapsed() + elapsed()) / elapsed(), "2.0");
    assert_fails(of("01.01.2024 00:03", elapsed() * i64::MAX).unwrap().compute(), &["verflow"]);
}
