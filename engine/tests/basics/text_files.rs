//! What is written as CSV or JSON lines comes back the same, compressed or not.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use shardframe::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use shardframe::arrow::compute::cast;
use shardframe::arrow::datatypes::{DataType, TimeUnit};
use shardframe::{DataFrame, Format, Output, Result};

use crate::{assert_fails, frame, rows};

fn read(format: Format, path: &Path) -> Result<DataFrame> {
    if format == Format::Csv { DataFrame::read_csv(path) } else { DataFrame::read_json_lines(path) }
}

#[track_caller]
fn assert_comes_back(frame: &DataFrame, format: Format, name: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    frame.write(&path, &Output::new(format)).unwrap();
    let text = fs::read_to_string(&path).unwrap_or_default();
    let back = read(format, &path).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let [before, after] = [frame, &back].map(|frame| frame.compute().unwrap().to_batch().unwrap());
    assert_eq!((back.columns(), after.columns()), (frame.columns(), before.columns()), "{text}");
}

#[test]
fn times_beyond_the_calendar_come_back() {
    let ends = frame!(1; ("v", Int64, [i64::MIN, 0, i64::MAX]));
    for (format, to) in [
        (Format::Csv, DataType::Duration(TimeUnit::Second)),
        (Format::JsonLines, DataType::Duration(TimeUnit::Millisecond)),
        (Format::JsonLines, DataType::Timestamp(TimeUnit::Microsecond, None)),
    ] {
        assert_comes_back(&ends.cast([("v", to)]).unwrap(), format, "folder");
    }
    let days = frame!(1; ("v", Int32, [i32::MIN, 20_240_131, 99_991_231, i32::MAX]));
    assert_comes_back(&days.cast([("v", DataType::Date32)]).unwrap(), Format::JsonLines, "folder");
}

#[test]
fn text_like_numbers_with_commas_comes_back() {
    let texts = frame!(2;
        ("list", Utf8, ["1,5", "2,10", "3,1"]),
        ("price", Utf8, [None, Some("1,200.50"), Some("2,000.00")]),
        ("code", Utf8, ["12", "", "13"]),
        ("x", Float64, [1.5, 2.5, 3.5]));
    for name in ["t.csv", "t.tsv", "folder"] {
        for columns in
            [&["list"][..], &["price"], &["price", "list"], &["x", "list", "code", "price"]]
        {
            assert_comes_back(&texts.select(columns.iter().copied()).unwrap(), Format::Csv, name);
        }
    }
}

#[test]
fn a_json_schema_may_have_categories() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("towns.jsonl");
    let towns = frame!(1; ("town", Utf8, [Some("Oslo"), None])).categorize(["town"]).unwrap();
    towns.to_json_lines(&path).unwrap();
    let options = shardframe::JsonLines::default().schema(towns.schema());
    assert_eq!(rows(DataFrame::read_json_lines_with(&path, &options)), ["Oslo", "null"]);
}

#[test]
fn any_text_comes_back_from_one_file() {
    let texts = [
        "",
        " ",
        " x ",
        "x",
        "NA",
        "null",
        "12",
        "007",
        "1.5",
        "1.200",
        "1,5",
        "1,200.50",
        "All",
        "1 200",
        "NaN",
        "true",
        "2024-01-31",
        "01/02/2024",
        "2024-02-30",
        "$5",
        "(5)",
        "Total",
        "Total sales",
        "#REF!",
        "-",
        "a,b",
        "a;b",
        "a|b",
        "a\tb",
        "\"",
        "5\" disk",
        "a\nb",
        "\r\n",
        "sep=x",
        "\u{feff}x",
        "kg",
        "c0",
    ];
    let names = ["c0", " c1", "c;2", "2024"];
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let rows = random.usize(1..6);
        let mut columns = Vec::<(_, ArrayRef)>::new();
        for name in &names[..random.usize(1..=4)] {
            let mut text = || random.choice(texts).filter(|_| random.u8(..4) > 0);
            columns.push((name, Arc::new(StringArray::from_iter((0..rows).map(|_| text())))));
        }
        if random.bool() {
            columns.push((&"n", Arc::new(Int64Array::from_iter_values(1..=rows as i64))));
        }
        let frame =
            DataFrame::from_batch(&RecordBatch::try_from_iter(columns).unwrap(), 2).unwrap();
        assert_comes_back(&frame, Format::Csv, ["t.csv", "t.tsv"][seed as usize % 2]);
    }
}

#[test]
fn extreme_numbers_and_rows_of_nulls_come_back_from_one_file() {
    let numbers = frame!(2;
        ("x", Float64, [Some(1.234), Some(f64::INFINITY), Some(f64::NAN), Some(-0.0), None, None]),
        ("u", UInt64, [Some(u64::MAX), Some(0), None, Some(1), None, None]),
        ("i", Int64, [Some(i64::MIN), Some(i64::MAX), Some(0), None, None, None]));
    for (format, name) in
        [(Format::Csv, "t.csv"), (Format::Csv, "t.tsv"), (Format::JsonLines, "t.jsonl")]
    {
        assert_comes_back(&numbers, format, name);
        assert_comes_back(&numbers.select(["x"]).unwrap(), format, name);
    }
}

#[test]
fn a_folder_keeps_its_types() {
    use DataType::*;
    let counts = Int64Array::from(vec![Some(-2_000_000_000), Some(1), None, Some(86_399)]);
    let small = Int64Array::from(vec![Some(3_000_000), Some(-800_000), None, Some(0)]);
    let via_int32 = |to| cast(&cast(&small, &Int32).unwrap(), to).unwrap();
    let mut columns = vec![via_int32(&Date32)];
    for data_type in [
        Int32,
        Float32,
        Decimal128(38, 3),
        Timestamp(TimeUnit::Second, Some("Europe/Amsterdam".into())),
        Timestamp(TimeUnit::Nanosecond, None),
        Duration(TimeUnit::Millisecond),
        Boolean,
        Utf8,
    ] {
        columns.push(cast(&counts, &data_type).unwrap());
    }
    columns.push(Arc::new(StringArray::from(vec![Some("1,200"), Some(""), None, Some("NA")])));
    let named = columns.into_iter().enumerate().map(|(at, column)| (format!("c{at}"), column));
    let frame = DataFrame::from_batch(&RecordBatch::try_from_iter(named).unwrap(), 3).unwrap();
    for format in [Format::Csv, Format::JsonLines] {
        assert_comes_back(&frame, format, "parts");
    }
}

#[test]
fn compressed_text_is_read_beside_plain_and_a_cut_stream_is_an_error() {
    for (format, extension) in [(Format::Csv, "csv"), (Format::JsonLines, "jsonl")] {
        let folder = tempfile::tempdir().unwrap();
        let suffixes = ["", ".zst", ".gz", ".bz2", ".xz"];
        let path = |at: usize| folder.path().join(format!("{at}.{extension}{}", suffixes[at]));
        for at in 0..suffixes.len() {
            frame!(1; ("n", Int64, [at as i64])).write(path(at), &Output::new(format)).unwrap();
        }
        assert_eq!(rows(read(format, folder.path())), ["0", "1", "2", "3", "4"]);
        for (at, suffix) in suffixes.iter().enumerate().skip(1) {
            let bytes = fs::read(path(at)).unwrap();
            fs::write(path(at), &bytes[..bytes.len() - 5]).unwrap();
            assert_fails(read(format, &path(at)).and_then(|frame| frame.compute()), &[suffix]);
        }
    }
}

#[test]
fn other_compressions_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    assert_fails(frame!(1; ("n", Int64, [1])).to_csv(path("t.csv.lz4")), &[".lz4", "zstd"]);
    fs::write(path("a.csv"), "n\n1\n").unwrap();
    for (name, bytes, cause) in
        [("b.csv.zip", &b"PK\x03\x04"[..], "zip"), ("b.csv.br", b"\x0b", ".br")]
    {
        fs::write(path(name), bytes).unwrap();
        assert_fails(DataFrame::read_csv(folder.path()), &[name, cause, "zstd"]);
        fs::remove_file(path(name)).unwrap();
    }
}
