//! JSON lines, with every value exact.

use shardframe::arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use shardframe::{DataFrame, JsonLines, Result};

use crate::{assert_fails, rows, text_of};

/// The type of `x`, and then its values, from a line for each.
fn read(values: &[&str], data_type: Option<DataType>) -> Result<Vec<String>> {
    let lines = values.iter().map(|value| format!("{{\"x\": {value}}}\n"));
    read_text(&lines.collect::<String>(), data_type)
}

fn read_text(text: &str, data_type: Option<DataType>) -> Result<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.jsonl"), text).unwrap();
    let schema = data_type.map(|data_type| Schema::new(vec![Field::new("x", data_type, true)]));
    let options = schema.map_or_else(JsonLines::default, |s| JsonLines::default().schema(&s));
    let batch = DataFrame::read_json_lines_with(folder.path(), &options)?.compute()?.to_batch()?;
    Ok([vec![batch["x"].data_type().to_string()], text_of(&batch)].concat())
}

#[test]
fn large_numbers_keep_every_digit() {
    for (values, data_type) in [
        (["9223372036854775809", "9007199254740993"], "UInt64"),
        (["-1", "9007199254740993"], "Int64"),
        (["-1", "9223372036854775809"], "Decimal128(38, 0)"),
        (["1.5", "9007199254740993.0"], "Decimal128(38, 1)"),
        (["1e300", "9007199254740993"], "Utf8"),
        (["[9223372036854775809]", "[1]"], "List(UInt64)"),
        (["0.30000000000000004", "1e300"], "Float64"),
    ] {
        assert_eq!(read(&values, None).unwrap(), [data_type, values[0], values[1]]);
    }
    let nested = read(&["{\"id\": 9007199254740993}", "{\"id\": 0.5}"], None).unwrap();
    assert_eq!(nested[1..], ["{id: 9007199254740993.0}", "{id: 0.5}"]);
}

#[test]
fn a_schema_takes_only_values_that_it_holds() {
    use DataType::*;
    for (data_type, (good, as_read), bad) in [
        (Int64, ("2.0", "2"), "1.9"),
        (Int64, ("9007199254740993.0", "9007199254740993"), "\"1.9\""),
        (UInt8, ("\"255\"", "255"), "-1"),
        (Float64, ("1", "1.0"), "9007199254740993"),
        (Float32, ("0.1", "0.1"), "1e39"),
        (Decimal128(5, 2), ("1.5", "1.50"), "1.005"),
        (Date32, ("20240131", "2024-01-31"), "\"2024-03-31T12:00:00\""),
        (Date32, ("\"31 Dec 2024\"", "2024-12-31"), "\"01/02/2024\""),
        (
            Timestamp(TimeUnit::Second, None),
            ("\"1970-01-01 00:01\"", "1970-01-01T00:01:00"),
            "60.5",
        ),
        (DataType::new_list(Int32, true), ("[1]", "[1]"), "[1.9]"),
    ] {
        assert_eq!(read(&[good], Some(data_type.clone())).unwrap()[1], as_read);
        let value = bad.trim_matches(['[', ']']);
        assert_fails(read(&[good, bad], Some(data_type)), &["line 2", "`x`", value]);
    }
}

#[test]
fn what_python_writes_is_read() {
    let found = read(&["NaN", "Infinity", "-Infinity", "1"], None).unwrap();
    assert_eq!(found, ["Float64", "NaN", "inf", "-inf", "1.0"]);
    assert_fails(read(&["NaN"], Some(DataType::Int64)), &["line 1", "NaN"]);
    let escaped = read(&[r#""\ud842\udfb7\ud83d\ude00 \\ud842\\udfb7""#], None).unwrap();
    assert_eq!(escaped[1], "\u{20bb7}\u{1f600} \\ud842\\udfb7");
}

#[test]
fn a_line_that_is_not_one_object_is_named_with_or_without_a_schema() {
    let deep = format!("{{\"y\": {}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    for (line, cause) in [
        ("{\"x\": 1} {\"x\": 2}", "more text"),
        ("{\"x\":\n2}", "ends before"),
        ("[{\"x\": 1}]", "array"),
        ("{\"x\": 1, \"x\": 2}", "twice"),
        ("{\"x\": 1.2.3}", "1.2.3"),
        ("{\"x\": [1]}", "`x`"),
        (&deep, "128 deep"),
    ] {
        for data_type in [None, Some(DataType::Int64)] {
            let text = format!("{{\"x\": 0}}\n{line}\n{{\"x\": 3}}\n");
            assert_fails(read_text(&text, data_type), &["line 2", cause]);
        }
    }
}

#[test]
fn bad_lines_are_set_aside_at_any_block_size() {
    let folder = tempfile::tempdir().unwrap();
    let text = "{\"x\": 1}\r{\"x\": \n\n{\"x\": [2]}\r\n{\"x\": 3}";
    std::fs::write(folder.path().join("t.jsonl"), text).unwrap();
    for bytes in 1..=text.len() as u64 {
        let options = JsonLines::default().block_size(bytes);
        let (good, bad) = DataFrame::read_json_lines_with_rejects(folder.path(), &options).unwrap();
        assert_eq!((good.len().unwrap(), rows(Ok(good))), (2, vec!["1".into(), "3".into()]));
        let rejects = rows(bad.select(["line", "column", "text"]));
        assert_eq!(rejects, ["2 null {\"x\": ", "4 x {\"x\": [2]}"]);
    }
}

#[test]
fn a_time_is_neither_a_count_of_unknown_units_nor_shifted() {
    let local = DataType::Timestamp(TimeUnit::Microsecond, None);
    assert_fails(read(&["null", "1704067200000"], Some(local.clone())), &["line 2", "unit"]);
    assert_fails(read(&["19753"], Some(DataType::Date32)), &["line 1", "unit"]);
    assert_eq!(read(&["99991231"], Some(DataType::Date32)).unwrap()[1], "9999-12-31");
    let times = ["\"2024-01-01 10:00\"", "\"2024-01-01 10:00+02:00\""];
    assert_fails(read(&times, Some(local)), &["line 2", "zone"]);
}
