//! The numbers and dates of CSV: one convention a file, and nothing rounded.

use shardframe::arrow::datatypes::{DataType, TimeUnit};
use shardframe::{Csv, DataFrame};

use crate::csv::read;
use crate::{assert_fails, rows};

#[track_caller]
fn assert_reads(text: &str, expected: &[&str]) {
    assert_eq!(read(text, Csv::default()).unwrap(), expected, "{text}");
}

/// A file in which `late` comes after the sample.
fn with_late(header: &str, early: &str, late: &str) -> (String, Csv) {
    let text = format!("{header}\n{}{late}\n", format!("{early}\n").repeat(40_000));
    (text, Csv::default().sample_size(1))
}

#[test]
fn one_column_settles_the_decimal_mark_of_the_others() {
    let expected = ["price:Float64 units:Int64", "12.5 1200"];
    assert_reads("price;units\n12,50;1.200\n", &expected);
    assert_reads("price;units\n12.50;1,200\n", &expected);
    assert_reads("price,units\n12.50,\"1,200\"\n", &expected);
    assert_reads("a;b\n1.200;1.234.567\n", &["a:Int64 b:Int64", "1200 1234567"]);
    assert_reads("a;b\n1.200;0.125\n", &["a:Float64 b:Float64", "1.2 0.125"]);
    assert_reads("a,b\n1.200,x\n", &["a:Float64 b:Utf8", "1.2 x"]);
    assert_reads("ip;x\n192.168.100.200;1.5\n", &["ip:Utf8 x:Float64", "192.168.100.200 1.5"]);
    let declared = Csv::default().dtype("units", DataType::Float64);
    assert_eq!(read("price;units\n12,50;1.200\n", declared).unwrap()[1], "12.5 1200.0");
    let headless = Csv::default().header(false);
    assert_eq!(read("12,50;3,20\n1,5;2,25\n", headless).unwrap()[1..], ["12.5 3.2", "1.5 2.25"]);
}

#[test]
fn marks_that_are_ambiguous_or_disagree_ask_for_the_option() {
    for (text, parts) in [
        ("name;units\nox;1.200\n", ["line 2", "`units`", "1.200"]),
        ("name\tunits\nox\t1.200\n", ["line 2", "`units`", "1.200"]),
        ("a;b\n1.5;7\n2;12,50\n", ["line 3", "12,50", "\"1.5\" (line 2, column `a`)"]),
        ("a,b\n\"1,2\",x\n", ["line 2", "`a`", "list"]),
    ] {
        assert_fails(read(text, Csv::default()), &[&parts[..], &["decimal_comma"]].concat());
    }
    for (decimal_comma, expected) in [(true, "ox 1200"), (false, "ox 1.2")] {
        let options = Csv::default().decimal_comma(decimal_comma);
        assert_eq!(read("name;units\nox;1.200\n", options).unwrap()[1], expected);
    }
    let (text, options) = with_late("a;b", "x;1", "x;1.200");
    for options in [options.clone(), options.dtype("b", DataType::Float64)] {
        assert_fails(read(&text, options), &["line 40002", "1.200", "decimal_comma"]);
    }
}

#[test]
fn numbers_are_read_however_they_are_grouped_and_signed() {
    for number in [
        "-1 234,5",
        "-1\u{a0}234,5",
        "\u{2212}1\u{202f}234,5",
        "\u{2212}1234.5",
        "-1'234.5",
        "-1.234,5",
        "-1,2345E+03",
        "－１２３４．５",
    ] {
        assert_reads(&format!("k;x\na;{number}\n"), &["k:Utf8 x:Float64", "a -1234.5"]);
    }
    for text in ["12 34", "1 234.567,8", "+49 301 234", "0 123", "-007", "5th", "1e999", "1-2"] {
        assert_reads(&format!("k;x\na;{text}\n"), &["k:Utf8 x:Utf8", &format!("a {text}")]);
    }
}

#[test]
fn a_unit_or_an_accountants_minus_is_read_only_on_request() {
    for (value, number) in
        [("$12.50", "12.5"), ("(12.50)", "-12.5"), ("12.50-", "-12.5"), ("12.5 kg", "12.5")]
    {
        let text = format!("k,net (kg)\na,3\nb,{value}\n");
        assert_fails(read(&text, Csv::default()), &["line 3", value, "DataType::Float64"]);
        let options = Csv::default().dtype("net (kg)", DataType::Float64);
        assert_eq!(read(&text, options).unwrap()[2], format!("b {number}"));
    }
    let options = Csv::default().dtype("x", DataType::Float64);
    assert_fails(read("k,x\na,$1\nb,€1\n", options), &["line 3", "€1"]);
}

#[test]
fn a_number_that_a_float_would_round_gets_a_type_that_holds_it() {
    let exact = ["x:Decimal128(38, 1)", "9007199254740993.0", "1.5"];
    assert_reads("x\n9007199254740993\n1.5\n", &exact);
    assert_reads("x\n90071992547409.93\n", &["x:Decimal128(38, 2)", "90071992547409.93"]);
    let third = "0.33333333333333333333";
    assert_reads(&format!("x\n{third}\n"), &["x:Decimal128(38, 20)", third]);
    assert_reads("x\n9007199254740993\nNaN\n", &["x:Utf8", "9007199254740993", "NaN"]);
    assert_reads("x\n18446744073709551615\n1\n", &["x:UInt64", "18446744073709551615", "1"]);
    // As C, NumPy and Python print floats.
    let printed = "x\n0.10000000000000001\n1.000000000000000056e-01\n0.30000000000000004\n5e-324\n";
    assert_reads(printed, &["x:Float64", "0.1", "0.1", "0.30000000000000004", "5e-324"]);

    let (text, options) = with_late("k,x", "a,1.5", "b,9007199254740993");
    assert_fails(read(&text, options), &["line 40002", "9007199254740993", "dtype"]);
}

#[test]
fn a_dtype_takes_only_values_that_it_holds() {
    use DataType::*;
    let oslo = Timestamp(TimeUnit::Second, Some("Europe/Oslo".into()));
    for (data_type, (good, as_read), bad) in [
        (Int64, ("1.2e3", "1200"), "1.9"),
        (UInt8, ("255", "255"), "256"),
        (UInt64, ("007", "7"), "-1"),
        (Float64, ("0.1234567890123456789012", "0.12345678901234568"), "9007199254740993"),
        (Float32, ("0.1", "0.1"), "1e39"),
        (Float16, ("0.5", "0.5"), "70000.5"),
        (Decimal128(5, 2), ("1.500", "1.50"), "1.005"),
        (Decimal128(5, 2), ("999.99", "999.99"), "1000"),
        (Date32, ("20240331", "2024-03-31"), "2024-03-31 12:00:00"),
        (Time32(TimeUnit::Second), ("10:00:01", "10:00:01"), "10:00:01.5"),
        (oslo.clone(), ("2024-03-31 12:00", "2024-03-31T12:00:00+02:00"), "2024-10-27 02:30"),
        (oslo, ("2024-03-31T10:00Z", "2024-03-31T12:00:00+02:00"), "2024-03-31 12:00:00.5"),
        (
            Timestamp(TimeUnit::Nanosecond, None),
            ("2024-03-31", "2024-03-31T00:00:00"),
            "9999-12-31",
        ),
    ] {
        let options = Csv::default().dtype("x", data_type);
        assert_eq!(read(format!("x\n{good}\n"), options.clone()).unwrap()[1], as_read);
        assert_fails(read(format!("x\n{good}\n{bad}\n"), options), &["line 3", "`x`", bad]);
    }
}

#[test]
fn short_numbers_are_those_that_rust_parses() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut text, mut expected) = ("n,x\n".to_owned(), vec!["n:Int64 x:Float64".to_owned()]);
    for _ in 0..5000 {
        let mut digits = |most| {
            let limit = 10i64.pow(random.u32(1..=most));
            random.i64(1 - limit..limit)
        };
        let (integer, whole, fraction) = (digits(18), digits(8), digits(7).abs());
        let float = format!("{whole}.{fraction:0places$}", places = random.usize(1..=7));
        text += &format!("{integer},{float}\n");
        expected.push(format!("{integer} {}", float.parse::<f64>().unwrap()));
    }
    let as_rust_prints =
        |row: &String| match row.split_once(' ').map(|(n, x)| (n, x.parse::<f64>())) {
            Some((integer, Ok(float))) => format!("{integer} {float}"),
            _ => row.clone(),
        };
    let rows = read(text, Csv::default()).unwrap();
    assert_eq!(Vec::from_iter(rows.iter().map(as_rust_prints)), expected);
}

#[test]
fn dates_are_read_however_they_are_spelled() {
    for date in [
        "31.12.2024",
        "12/31/2024",
        "31/12/2024",
        "31-12-2024",
        "2024/12/31",
        "31 Dec 2024",
        "31-DEC-2024",
        "December 31, 2024",
        "Tuesday, December 31, 2024",
        "Tue, 31 Dec 2024",
        "31st December 2024",
        "Dec 31st, 2024",
        "2024-Dec-31",
        "2024年12月31日",
    ] {
        assert_reads(&format!("k;d\na;{date}\n"), &["k:Utf8 d:Date32", "a 2024-12-31"]);
        for time in ["13:05", "13:05:00.000", "1:05 PM"] {
            let expected = ["k:Utf8 d:Timestamp(µs)", "a 2024-12-31T13:05:00"];
            assert_reads(&format!("k;d\na;{date} {time}\n"), &expected);
        }
    }
    assert_eq!(
        read("d\n31.12.2024 00:30 +0100\n", Csv::default()).unwrap()[1],
        "2024-12-30T23:30:00Z"
    );
    assert_reads("a,b\n1234-56-78,2024.1.2\n", &["a:Utf8 b:Utf8", "1234-56-78 2024.1.2"]);
}

#[test]
fn one_column_settles_the_order_of_day_and_month_or_the_option_does() {
    assert_reads("a,b\n01/02/2024,31/12/2024\n", &["a:Date32 b:Date32", "2024-02-01 2024-12-31"]);
    assert_reads("a,b\n01/02/2024,12/31/2024\n", &["a:Date32 b:Date32", "2024-01-02 2024-12-31"]);
    for (text, parts) in [
        ("d\n01/02/2024\n", ["line 2", "01/02/2024", "day_first"]),
        ("d\n01.02.2024\n", ["line 2", "01.02.2024", "day_first"]),
        ("a,b\n31/12/2024,12/31/2024\n", ["12/31/2024", "column `a`", "day_first"]),
        ("d\n31/12/24\n", ["line 2", "two digits", "date_format"]),
        ("d\n2024-02-28\n2024-02-30\n2024-03-01\n", ["line 3", "2024-02-30", "no date"]),
    ] {
        assert_fails(read(text, Csv::default()), &parts);
    }
    let (text, options) = with_late("d", "01/01/2024", "02/01/2024");
    assert_fails(read(text, options), &["line 40002", "day_first"]);
    let (text, options) = with_late("d", "31/01/2024", "01/31/2024");
    assert_fails(read(text, options), &["line 40002", "01/31/2024"]);

    assert_eq!(read("d\n01/02/2024\n", Csv::default().day_first(true)).unwrap()[1], "2024-02-01");
    let formats = Csv::default().date_format("d", "%y%m%d").date_format("t", "%d/%m/%y %Hh");
    let expected = ["d:Date32 t:Timestamp(µs)", "2024-02-01 2024-02-01T09:00:00"];
    assert_eq!(read("d,t\n240201,01/02/24 09h\n", formats.clone()).unwrap(), expected);
    assert_fails(read("d,t\n241301,\n", formats), &["line 2", "241301", "%y%m%d"]);
    assert_fails(read("d\n1\n", Csv::default().date_format("d", "%Q")), &["%Q", "strftime"]);
}

#[test]
fn a_file_with_another_delimiter_does_not_inherit_the_decimal_mark() {
    for (first, second) in [("k,x\na,1.5\n", "k;x\nb;1.200\n"), ("k;x\na;1,5\n", "k,x\nb,1.200\n")]
    {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.csv"), first).unwrap();
        std::fs::write(folder.path().join("b.csv"), second).unwrap();
        let rows = DataFrame::read_csv(folder.path()).and_then(|frame| frame.compute());
        assert_fails(rows, &["b.csv", "line 2", "1.200", "decimal_comma"]);
    }
}

#[test]
fn each_value_that_a_narrow_type_lacks_is_set_aside() {
    let folder = tempfile::tempdir().unwrap();
    let numbers: String = (-500..500).map(|n| format!("{n}\n")).collect();
    std::fs::write(folder.path().join("t.csv"), format!("n\n{numbers}")).unwrap();
    let options = Csv::default().dtype("n", DataType::Int8);
    let (good, bad) = DataFrame::read_csv_with_rejects(folder.path(), &options).unwrap();
    assert_eq!(rows(Ok(good)), Vec::from_iter((-128..128).map(|n| n.to_string())));
    assert_eq!(bad.len().unwrap(), 744);
}

#[test]
fn a_dash_among_numbers_asks_whether_it_is_null() {
    let text = "k,x\na,1.5\nb,-\nc,2\n";
    assert_fails(read(text, Csv::default()), &["line 3", "`x`", "null_values"]);
    assert_eq!(read(text, Csv::default().null_values(["-"])).unwrap()[2], "b null");
}

#[test]
fn a_date_format_loses_neither_the_century_nor_the_zone() {
    let with =
        |text: &str, format| read(format!("d\n{text}\n"), Csv::default().date_format("d", format));
    assert_fails(with("30.12.24", "%d.%m.%Y"), &["line 2", "30.12.24", "`%y`"]);
    assert_eq!(with("30.12.0024", "%d.%m.%Y").unwrap()[1], "0024-12-30");
    assert_fails(with("2024-01-01 10:00 PST", "%F %R %Z"), &["`%Z`", "`%z`"]);
    assert_eq!(
        with("2024-01-01 10:00 +0100 CET", "%F %R %z %Z").unwrap()[1],
        "2024-01-01T09:00:00Z"
    );
}

#[test]
fn a_dtype_without_a_zone_shifts_no_time() {
    let with = |time: &str, zone: Option<&str>| {
        let data_type = DataType::Timestamp(TimeUnit::Second, zone.map(Into::into));
        read(
            format!("t\n2024-01-01 10:00\n2024-01-01 {time}\n"),
            Csv::default().dtype("t", data_type),
        )
    };
    for time in ["10:00+02:00", "10:00:00 Europe/Athens"] {
        assert_fails(with(time, None), &["line 3", "with a zone"]);
        assert_eq!(with(time, Some("+00:00")).unwrap()[2], "2024-01-01T08:00:00Z");
    }
    assert_eq!(with("10:00Z", None).unwrap()[2], "2024-01-01T10:00:00");
}

#[test]
fn what_excel_writes_in_other_languages_is_read() {
    for missing in ["#NV", "#N/D", "#N/B", "#Н/Д"] {
        assert_reads(
            &format!("k;x\na;1,5\nb;{missing}\n"),
            &["k:Utf8 x:Float64", "a 1.5", "b null"],
        );
    }
    let options = Csv::default().decimal_comma(true);
    for text in ["price\n1,5\n2,25\n", "\"price\"\n\"1,5\"\n\"2,25\"\n"] {
        assert_eq!(read(text, options.clone()).unwrap(), ["price:Float64", "1.5", "2.25"]);
    }
    assert_fails(read("Prices\na,b\n1,5\n", options), &["skip_lines"]);
}
